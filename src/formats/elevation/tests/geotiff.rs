use tiff_reader::{Tag, TagValue};

use super::*;

/// A TIFF of 2 × 2 bytes in one strip, but for these tags, whose every block is `data`.
pub fn tiff_file(data: &[u8], tags: impl IntoIterator<Item = (u16, TagValue)>) -> Vec<u8> {
    let usual =
        [(256, 2), (257, 2), (258, 8), (273, 8), (279, data.len() as u32)].map(|(code, value)| long(code, value));
    let tags: std::collections::BTreeMap<_, _> = usual.into_iter().chain(tags).collect();
    let (mut body, mut directory) = (data.to_vec(), (tags.len() as u16).to_le_bytes().to_vec());
    for (code, value) in tags {
        let Tag { tag_type, count, value, .. } = Tag::new(code, value);
        let mut bytes = value.encode(tiff_reader::ByteOrder::LittleEndian);
        if bytes.len() > 4 {
            let start = 8 + body.len() as u32;
            body.append(&mut bytes);
            bytes.extend(start.to_le_bytes());
        }
        bytes.resize(4, 0);
        directory.extend([code, tag_type.to_code()].map(u16::to_le_bytes).as_flattened());
        directory.extend((count as u32).to_le_bytes().into_iter().chain(bytes));
    }
    [&b"II*\0"[..], &(8 + body.len() as u32).to_le_bytes(), &body, &directory, &[0; 4]].concat()
}

pub fn long(code: u16, value: u32) -> (u16, TagValue) {
    (code, TagValue::Long(vec![value]))
}

pub fn doubles(code: u16, values: &[f64]) -> (u16, TagValue) {
    (code, TagValue::Double(values.into()))
}

pub fn keys(keys: &[[u16; 2]]) -> (u16, TagValue) {
    let entries = keys.iter().flat_map(|&[key, value]| [key, 0, 1, value]);
    (34735, TagValue::Short([1, 1, 1, keys.len() as u16].into_iter().chain(entries).collect()))
}

#[test]
fn vertical_systems_have_the_units_and_directions_that_epsg_gives_them() {
    let folder = RasterFolder::new();
    let survey_foot = 1200.0 / 3937.0;
    for (system, metres) in [
        (&[[4096, 7962]][..], 1.0),
        (&[[4096, 5754]], 0.304_800_75),
        (&[[4096, 8051]], -0.3048),
        (&[[4096, 6358]], -survey_foot),
        (&[[4096, 5715], [4099, 9002]], -0.3048),
        (&[[4096, 5703], [4099, 9003]], survey_foot),
    ] {
        let tags = [doubles(33550, &[9.0, 9.0, 0.0]), doubles(33922, &[0.0, 0.0, 0.0, 4e5, 47e5, 0.0]), keys(system)];
        let elevation = open(&folder.file("a.tif", tiff_file(&[1; 4], tags)), "");
        assert_heights(&elevation, UVec2::splat(2), 4e-8, |_| metres);
        assert_eq!(assumes(&elevation, "depths"), metres < 0.0);
    }
}

#[test]
fn a_grid_is_placed_by_whatever_is_usable() {
    let folder = RasterFolder::new();
    let first_centre = |tags: Vec<_>| {
        let elevation = open(&folder.file("a.tif", tiff_file(&[1; 4], tags)), "");
        elevation.field.map.unwrap().map_from_sample.translation.to_array()
    };
    let (size, tie) = (doubles(33550, &[10.0, 10.0, 0.0]), doubles(33922, &[1.0, 1.0, 0.0, 3600.0, 7200.0, 0.0]));
    let matrix = doubles(34264, &[2., 0., 0., 500., 0., -2., 0., 900., 0., 0., 0., 0., 0., 0., 0., 1.]);
    assert_eq!(first_centre(vec![size.clone(), tie.clone()]), [3595.0, 7205.0]);
    assert_eq!(first_centre(vec![doubles(33550, &[0.0; 3]), tie.clone(), matrix]), [501.0, 899.0]);
    let in_seconds = first_centre(vec![size.clone(), tie, keys(&[[1024, 2], [2054, 9104]])]);
    assert!((DVec2::from(in_seconds) * 3600.0).abs_diff_eq(DVec2::new(3595.0, 7205.0), 1e-9));
    assert_eq!(first_centre(vec![size.clone()]), [5.0, -5.0]);
    folder.file("a.tfw", "10 0 0 -10 700 800");
    assert_eq!(first_centre(vec![size]), [700.0, 800.0]);
}

#[test]
fn packed_samples_reach_the_top_of_a_height_range() {
    let twelve_bits = open(&fixture("same-u12-packed.tif"), "encoding = 'grey'; height_range = [0, 4095]");
    assert_heights(&twelve_bits, SIZE, 0.0, holed);
}

#[test]
fn a_sidecar_speaks_for_each_band_by_itself() {
    let folder = RasterFolder::new();
    let path = folder.file("a.tif", std::fs::read(fixture("same-bands.tif")).unwrap());
    let notes = r#"<PAMRasterBand band="2"><NoDataValue>19</NoDataValue><Offset>-1</Offset></PAMRasterBand>"#;
    folder.file("a.tif.aux.xml", format!("<PAMDataset>{notes}</PAMDataset>"));
    assert_heights(&open(&path, ""), SIZE, 0.0, holed);
    assert_heights(&open(&path, "band = 2"), SIZE, 0.0, |at| if height(at) == 18.0 { f32::NAN } else { height(at) });
}

#[test]
fn every_way_of_storing_gives_the_same_terrain() {
    let paths = std::fs::read_dir(fixture("")).unwrap().map(|entry| entry.unwrap().path());
    let is_raster = |path: &PathBuf| EXTENSIONS.contains(&crate::stream::file::extension(path).as_str());
    let paths: Vec<_> = paths.filter(is_raster).filter(|path| path.to_string_lossy().contains("same-")).collect();
    assert_eq!(paths.len(), 40);
    for path in paths {
        println!("{}", path.display());
        let elevation = open(&path, "");
        assert_heights(&elevation, SIZE, 0.0, holed);
        assert_spacing(&elevation, [30.0, 20.0], 0.0);
        assert_streams_alike(&path, &elevation);
        let map = elevation.field.map.unwrap();
        assert_eq!(map.map_from_sample.transform_point2(DVec2::ONE), DVec2::new(400_045.0, 4_699_970.0));
        assert_eq!(map.epsg, Some(32631));
    }
}

#[test]
fn tiles_left_out_are_voids() {
    assert_heights(&open(&fixture("sparse.tif"), ""), SIZE, 0.0, |at| if at.x < 16 { height(at) } else { f32::NAN });
}

#[test]
fn spacing_is_in_ground_metres() {
    // At 60° north, a degree of longitude is 55,800 m and one of latitude 111,412 m.
    assert_spacing(&open(&fixture("degrees.tif"), ""), [55.800, 111.412], 1e-3);
    assert_spacing(&open(&fixture("mercator.tif"), ""), [55_800.0 / 1113.195, 111_412.0 / 2226.39], 1e-3);
    assert_spacing(&open(&fixture("mercator-world.tif"), ""), [55_800.0 / 1113.195; 2], 2e-3);
    assert_spacing(&open(&fixture("feet.tif"), ""), [9.144_018, 6.096_012], 1e-6);
    assert_spacing(&open(&fixture("feet-vertical.tif"), ""), [9.144_018, 6.096_012], 1e-6);
    assert_spacing(&open(&fixture("yards.tif"), ""), [27.432, 18.288], 1e-9);
    assert_spacing(&open(&fixture("grads.tif"), ""), [0.9 * 55.800, 0.9 * 111.412], 1e-3);
    assert_spacing(&open(&fixture("rotated.tif"), ""), [30.0, 20.0], 1e-9);
    assert_spacing(&open(&fixture("moon.tif"), ""), [303.23; 2], 0.01);
}

#[test]
fn heights_are_in_feet_only_where_the_file_says_so() {
    assert_heights(&open(&fixture("feet-band.tif"), ""), SIZE, 1e-5, |at| height(at) * 0.3048);
    assert_heights(&open(&fixture("feet-vertical.tif"), ""), SIZE, 1e-5, |at| height(at) * 1200.0 / 3937.0);
    assert_heights(&open(&fixture("feet-image.png"), ""), SIZE, 1e-5, |at| height(at) * 0.3048);
    let unstated = open(&fixture("feet.tif"), "");
    assert_heights(&unstated, SIZE, 0.0, height);
    assert!(assumes(&unstated, "--height-scale 0.3048"));
}

#[test]
fn options_override_the_file_and_leave_nothing_assumed() {
    for name in ["same-bands.tif", "same-planes.tif"] {
        assert!(assumes(&open(&fixture(name), ""), "Band 1 of 2"));
        let second = open(&fixture(name), "band = 2; height_scale = 2; spacing = [4, 5]; nodata = 11");
        assert_heights(&second, SIZE, 0.0, |at| if at == UVec2::ZERO { f32::NAN } else { 2.0 * height(at) + 2.0 });
        assert_spacing(&second, [4.0, 5.0], 0.0);
        assert_eq!(second.assumptions, [""; 0]);
        assert_refused(&fixture(name), "band = 3", &["no band 3", "--band"]);
    }
    assert_heights(&open(&fixture("same-scaled.tif"), "height_scale = 1"), SIZE, 0.0, |at| holed(at) * 4.0 + 300.0);
    assert_eq!(open(&fixture("same-undeclared-void.tif"), "nodata = nan").summary.min, -9999.0);
}

#[test]
fn a_height_range_reaches_real_heights_only_when_they_are_called_grey() {
    let unused = open(&fixture("degrees.tif"), "height_range = [0, 510]");
    assert_heights(&unused, SIZE, 0.0, height);
    assert!(assumes(&unused, "--encoding grey"));
    let grey = open(&fixture("degrees.tif"), "height_range = [0, 510]; encoding = 'grey'");
    assert_heights(&grey, SIZE, 1.0, |at| 2.0 * height(at));
}

#[test]
fn unsupported_files_get_a_way_out() {
    assert_refused(&fixture("lzma.tif"), "", &["LZMA", "gdal_translate"]);
    assert_refused(&fixture("complex.tif"), "", &["gdal_translate"]);
    assert_refused(&fixture("photo-rgb.tif"), "", &["colour picture", "--texture"]);
    assert_refused(&fixture("degrees.tif"), "encoding = 'terrarium'", &["colour image"]);
}
