//! Headerless files, text grids and archives.

use std::io::Write;

use super::*;

const SQUARE: UVec2 = UVec2::splat(65);

fn stored<const N: usize>(size: UVec2, sample: impl Fn(UVec2) -> [u8; N]) -> Vec<u8> {
    grid(size).flat_map(sample).collect()
}

fn level(at: UVec2) -> u16 {
    (hills(at) * 65535.0) as u16
}

pub fn srtm_tile() -> Vec<u8> {
    stored(UVec2::splat(121), |at| if at == HOLE { i16::MIN } else { height(at) as i16 - 50 }.to_be_bytes())
}

pub fn zipped(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn srtm_tiles_are_placed_by_name_however_they_are_packed() {
    let (folder, tile) = (RasterFolder::new(), srtm_tile());
    let entries = [("__MACOSX/._S01W078.hgt", &b"?"[..]), ("preview.png", b"?"), ("tiles/S01W078.hgt", &tile)];
    for path in [
        folder.file("S01W078.hgt", &tile),
        folder.file("copy of s01w078.HGT", &tile),
        folder.file("S01W078.hgt.gz", gzipped(&tile)),
        folder.file("download.zip", zipped(&entries)),
    ] {
        let elevation = open(&path, "");
        assert_heights(&elevation, UVec2::splat(121), 0.0, |at| holed(at) - 50.0);
        assert_eq!(elevation.field.map.unwrap().map_from_sample.translation, DVec2::new(-78.0, 0.0));
        assert_spacing(&elevation, [927.6, 921.5], 0.1);
    }
    let nameless = open(&folder.file("tile.hgt", &tile), "");
    assert!(nameless.field.map.is_none() && assumes(&nameless, "equator"));
}

#[test]
fn an_archive_holds_one_raster_and_its_sidecars() {
    let folder = RasterFolder::new();
    let [text, system] = ["same-grid.asc", "same-grid.prj"].map(|name| std::fs::read(fixture(name)).unwrap());
    let elevation = open(&folder.file("one.zip", zipped(&[("a/b.asc", &text), ("a/b.prj", &system)])), "");
    assert_eq!(elevation.field.map.unwrap().epsg, Some(32631));
    assert_refused(&folder.file("two.zip", zipped(&[("a.asc", &text), ("b.asc", &text)])), "", &["a.asc and b.asc"]);
    assert_refused(&folder.file("none.zip", zipped(&[("a.prj", &system)])), "", &["no elevation file"]);
}

#[test]
fn type_and_byte_order_are_told_by_smoothness() {
    let folder = RasterFolder::new();
    for (name, bytes, kind, order) in [
        ("a.r16", stored(SQUARE, |at| level(at).to_le_bytes()), "u16", "little"),
        ("b.raw", stored(SQUARE, |at| level(at).to_be_bytes()), "u16", "big"),
        ("c.r32", stored(SQUARE, |at| hills(at).to_be_bytes()), "f32", "big"),
        ("d.raw", stored(SQUARE, |at| hills(at).to_le_bytes()), "f32", "little"),
    ] {
        let elevation = open(&folder.file(name, bytes), "height_range = [100, 200]");
        assert_heights(&elevation, SQUARE, 0.002, |at| 100.0 + 100.0 * hills(at));
        assert!(assumes(&elevation, kind) && assumes(&elevation, order) && assumes(&elevation, "65×65"), "{name}");
    }
    // As many bytes as a square of floats.
    let bytes = folder.file("e.raw", stored(UVec2::splat(64), |at| [(hills(at) * 255.0) as u8]));
    assert_heights(&open(&bytes, "height_range = [0, 255]"), UVec2::splat(64), 0.5, |at| (hills(at) * 255.0).floor());
    let signed = |at| (hills(at) * 900.0 - 400.0) as i16;
    let coast = folder.file("f.r16", stored(SQUARE, |at| signed(at).to_le_bytes()));
    assert_heights(&open(&coast, ""), SQUARE, 0.0, |at| signed(at).into());
}

#[test]
fn an_oblong_asks_for_its_width() {
    let folder = RasterFolder::new();
    let oblong = folder.file("a.r16", stored(SIZE, |at| (height(at) as u16).to_le_bytes()));
    assert_refused(&oblong, "", &["798 bytes", "--raw-width"]);
    assert_refused(&oblong, "raw_width = 20", &["798 bytes", "rows of 20"]);
    assert_heights(&open(&oblong, "raw_width = 21; encoding = 'metres'"), SIZE, 0.0, height);

    let any_name = folder.file("a.bin", stored(SIZE, |at| (height(at) as i8).to_be_bytes()));
    let told =
        open(&any_name, "raw_width = 21; raw_type = 'i8'; byte_order = 'big'; spacing = [1, 1]; height_scale = 1");
    assert_heights(&told, SIZE, 0.0, |at| height(at).min(127.0));
    assert_eq!(told.assumptions, [""; 0]);

    let quarter = folder.file("b.r16", stored(UVec2::new(128, 32), |at| level(at / 2).to_le_bytes()));
    assert_refused(&quarter, "", &["64×64", "--raw-width"]);
}

const TEXT: &str =
    "ncols 3\nnrows 2\nxllcorner 1000.5\nyllcorner 2000\ncellsize 2.5\nNODATA_value -99\n1.5 2 3.25\n4 -99 -6e1\n";

#[test]
fn text_grids_read_the_same_however_they_were_saved() {
    let folder = RasterFolder::new();
    let utf16 = format!("\u{feff}{TEXT}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let spellings = [
        TEXT.into(),
        TEXT.to_uppercase(),
        format!("\u{feff}\n# A comment\n{}\u{1a}", TEXT.replace('\n', " \r\n\r\n")),
        TEXT.replace('\n', "\r").replace(' ', "\t"),
        TEXT.replace('.', ","),
        TEXT.replace('.', ",").replace(' ', ";"),
        TEXT.replace(' ', ","),
        TEXT.replace("2.5", ",250E+01").replace("1.5", ",15e1"),
        TEXT.replace(' ', ", "),
        TEXT.replace("2 3.25\n4", "2\n3.25 4").trim_end().into(),
        TEXT.replace("-99", "NaN"),
        TEXT.replace("NODATA_value", "nodata"),
        TEXT.replace("4 -99", "4 -1.#IND"),
        TEXT.replace("NODATA_value -99\n", "").replace("-99", "-9999"),
        TEXT.replace("xllcorner 1000.5", "xllcenter 1001.75").replace("cellsize 2.5", "dy 2.5\ndx = 2.5"),
    ];
    for bytes in spellings.into_iter().map(String::into_bytes).chain([utf16]) {
        println!("{:?}", String::from_utf8_lossy(&bytes));
        let elevation = open(&folder.file("grid.txt", bytes), "");
        let rows = [[1.5, 2.0, 3.25], [4.0, f32::NAN, -60.0]];
        assert_heights(&elevation, UVec2::new(3, 2), 0.0, |at| rows[at.y as usize][at.x as usize]);
        assert_spacing(&elevation, [2.5; 2], 0.0);
        assert_eq!(elevation.field.map.unwrap().map_from_sample.translation, DVec2::new(1001.75, 2003.75));
    }
}

#[test]
fn faults_in_text_grids_are_named() {
    let folder = RasterFolder::new();
    for (right, wrong, message) in [
        ("-6e1", "6o", "line 8: \"6o\" is not a number"),
        ("cellsize", "celsize", "line 5: \"celsize\""),
        ("cellsize 2.5", "cellsize 0", "cell size is 0"),
        ("nrows 2", "nrows 2\nnrows 3", "given twice"),
        ("nrows 2", "", "no nrows"),
        (" -6e1", "", "5 values, but 3×2 needs 6"),
        ("-6e1", "6 7", "7 values"),
        ("1.5 2 3.25\n4 -99 -6e1", "1,5 2,5 3,5", "3 values"),
        ("nrows 2", "nrows 1000000", "needs 3000000"),
        ("3.25", "3,250", "thousands"),
    ] {
        assert_refused(&folder.file("grid.asc", TEXT.replace(right, wrong)), "", &[message]);
    }
}

#[test]
fn a_long_text_grid_loses_nothing_between_pieces() {
    let size = UVec2::new(400, 300);
    let folder = RasterFolder::new();
    for separator in [' ', ','] {
        let body: String = grid(size).map(|at| format!("{}{separator}", height(at) / 8.0)).collect();
        let path = folder.file("a.asc", format!("ncols 400 nrows 300 {body}"));
        assert_heights(&open(&path, ""), size, 0.0, |at| height(at) / 8.0);
    }
}

#[test]
fn degrees_are_recognised_without_being_stated() {
    let folder = RasterFolder::new();
    let spacing = |corner: &str, cell: f64| {
        let text = format!("ncols 2\nnrows 2\nxllcorner {corner}\nyllcorner {corner}\ncellsize {cell}\n0 100 200 300");
        open(&folder.file("a.asc", text), "").field.spacing.y
    };
    assert!((spacing("45", 0.001) - 111.13).abs() < 0.01);
    assert!((spacing("44.75", 0.25) - 27_783.0).abs() < 1.0);
    assert_eq!([spacing("0", 0.5), spacing("45", 1.0), spacing("5000", 0.001)], [0.5, 1.0, 0.001]);
    folder.file("a.prj", r#"PROJCS["Site",GEOGCS["G",UNIT["Degree",0.017]],UNIT["Foot",0.3048]]"#);
    assert_eq!(spacing("45", 0.25), 0.0762);
}

#[test]
fn numbers_may_begin_with_a_decimal_comma() {
    let text = "ncols 2\nnrows 2\nxllcorner ,1E+06\nyllcorner -,65E+06\ncellsize ,500E+02\n,5 ,25\n,75 2";
    let elevation = open(&RasterFolder::new().file("a.asc", text), "");
    assert_eq!(elevation.field.heights, [0.5, 0.25, 0.75, 2.0]);
    assert_eq!(elevation.field.map.unwrap().map_from_sample.translation, DVec2::new(100_025.0, -649_925.0));
}
