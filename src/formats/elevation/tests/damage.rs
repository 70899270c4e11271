//! Files that are wrong, cut short or being rewritten.

use super::grids::{gzipped, srtm_tile, zipped};
use super::images::{exr_file, floats};
use super::*;

fn one_of_each() -> Vec<(&'static str, Vec<u8>)> {
    let names = [
        "same-f32-predictor.tif",
        "same-u16-lzw-predictor.tif",
        "same-f32-lerc-nan.tif",
        "same-i32-bigtiff.tif",
        "same-mask.tif",
        "same-scaled.tif",
        "same-cog.tif",
        "same-image.png",
        "photo-ycbcr.tif",
        "photo-palette.tif",
        "photo.jpg",
        "same-classic.nc",
        "same-hdf5.nc",
        "layered.nc",
        "gmt.grd",
        "arctic.dt0",
    ];
    let made = [
        ("a.exr", exr_file(vec![("Y", floats(height))])),
        ("N00E000.hgt.gz", gzipped(&srtm_tile())),
        ("N00E000.zip", zipped(&[("N00E000.hgt", &srtm_tile())])),
    ];
    let folder = RasterFolder::new();
    let picture = image::RgbImage::from_fn(SIZE.x, SIZE.y, |x, y| [height(UVec2::new(x, y)) as u8; 3].into());
    let saved = |name| (name, std::fs::read(folder.image(name, picture.clone())).unwrap());
    let pictures = ["a.bmp", "a.tga", "a.webp", "a.ppm"].map(saved);
    names.into_iter().map(|name| (name, std::fs::read(fixture(name)).unwrap())).chain(made).chain(pictures).collect()
}

/// Files that, cut short, can pass for others.
fn without_an_end() -> Vec<(&'static str, Vec<u8>)> {
    let names = [
        "same-grid.asc",
        "same-grid.prj",
        "same-world-file.tfw",
        "same-scaled-image.png.aux.xml",
        "points.xyz",
        "quadrangle.dem",
    ];
    let made = [("N00E000.hgt", srtm_tile()), ("a.raw", srtm_tile())];
    names.into_iter().map(|name| (name, std::fs::read(fixture(name)).unwrap())).chain(made).collect()
}

#[test]
fn a_file_cut_anywhere_is_an_error_or_still_the_whole_terrain() {
    let folder = RasterFolder::new();
    for (name, bytes) in one_of_each() {
        let whole = try_open(&folder.file(name, &bytes), "band = 1").unwrap().summary;
        for len in (0..bytes.len()).step_by(bytes.len() / 150 + 1) {
            match try_open(&folder.file(name, &bytes[..len]), "band = 1") {
                Ok(elevation) => assert_eq!(elevation.summary, whole, "{name} cut to {len} bytes"),
                Err(error) => assert!(error.advice.is_some(), "{error}"),
            }
        }
    }
    for len in [2 * 120 * 120, 4096, 2 * 121 * 121 - 1] {
        assert_refused(
            &folder.file("N00E000.hgt", &srtm_tile()[..len]),
            "",
            &[&format!("{len} bytes"), "half-written"],
        );
    }
}

#[test]
fn an_exr_whose_blocks_are_not_yet_listed_is_an_error() {
    let mut bytes = exr_file(vec![("Y", floats(height))]);
    let mut after_header = &bytes[..];
    ::exr::meta::MetaData::read_from_buffered(&mut after_header, false).unwrap();
    let table = bytes.len() - after_header.len();
    bytes[table..][..8].fill(0);
    assert_refused(&RasterFolder::new().file("a.exr", bytes), "", &["half-written"]);
}

#[test]
fn flipped_bits_and_cuts_give_an_error_or_a_valid_terrain() {
    let (folder, mut random) = (RasterFolder::new(), fastrand::Rng::with_seed(7));
    let terrain = open(&fixture("sparse.tif"), "").field.grid();
    for (name, bytes) in one_of_each().into_iter().chain(without_an_end()) {
        for round in 0..80 {
            let mut bytes = bytes.clone();
            let at = random.usize(..bytes.len());
            bytes[at] ^= 1 << random.u8(..8);
            bytes.truncate(if round < 60 { bytes.len() } else { at });
            folder.file(name, bytes);
            // A sidecar is read with its raster.
            let path = folder.path(&name.replace(".prj", ".asc").replace(".tfw", ".tif").replace(".aux.xml", ""));
            if name != path.file_name().unwrap() {
                std::fs::copy(fixture("").join(path.file_name().unwrap()), &path).unwrap();
            }
            if let Ok(Elevation { field, .. }) = try_open(&path, "band = 1") {
                assert_eq!(field.heights.len(), field.size.element_product() as usize);
                assert!(field.spacing.is_finite() && !field.heights.iter().any(|height| height.is_infinite()));
            }
            assert!(read_drape(&path, &terrain).ok().is_none_or(|(drape, _)| drape.uv_from_sample.is_finite()));
        }
    }
}

#[test]
fn a_file_that_changes_while_it_is_read_is_an_error() {
    let folder = RasterFolder::new();
    let path = folder.file("N00E000.hgt", srtm_tile());
    let rewrite = |_| std::fs::write(&path, [srtm_tile(), srtm_tile()].concat()).unwrap();
    let error = read(&path, &ReadOptions::default(), &rewrite).map(drop).unwrap_err();
    assert!(error.cause.contains("changed while"), "{error}");
}

#[test]
fn what_is_no_terrain_is_refused_with_its_cause() {
    let folder = RasterFolder::new();
    assert_refused(&folder.path("absent.tif"), "", &["absent.tif", "no such file"]);
    assert_refused(&folder.path(""), "", &["not a regular file"]);
    assert_refused(&folder.file("empty.png", ""), "", &["empty"]);
    assert_refused(&folder.file("page.tif", "<html>Not found</html>"), "", &["not that of a .tif"]);
    assert_refused(&folder.file("notes.doc", "Notes"), "", &["not a kind of elevation file"]);
    assert_refused(&folder.file("N00E000.hgt", [0x80, 0].repeat(9)), "", &["every sample is a void"]);
    assert_refused(
        &folder.file("void.asc", "ncols 2 nrows 2 -9999 -9999 -9999 -9999"),
        "",
        &["every sample is a void"],
    );
    assert_refused(&folder.image("line.png", image::GrayImage::new(9, 1)), "", &["9×1", "2×2"]);
    for options in ["spacing = [0, 1]", "height_range = [1, 1]", "height_scale = nan", "band = 0", "raw_width = 1"] {
        assert_refused(&fixture("degrees.tif"), options, &[&options[..3]]);
    }
}

#[test]
fn any_part_of_a_raster_in_several_files_may_be_altered_or_cut() {
    let (folder, mut random) = (RasterFolder::new(), fastrand::Rng::with_seed(11));
    let mut opened = 0;
    for names in [
        &["same-esri.bil", "same-esri.hdr", "same-esri.prj"][..],
        &["same-envi-bip.bip", "same-envi-bip.hdr"],
        &["same-mosaic.vrt", "part-west.tif", "part-east.tif"],
        &["same-outer-mask.tif", "same-outer-mask.tif.msk"],
        &["scale-conic.tif"],
    ] {
        for round in 0..300 {
            let path = folder.copy(names);
            let name = names[round % names.len()];
            let mut bytes = std::fs::read(fixture(name)).unwrap();
            let at = random.usize(..bytes.len());
            match round % 5 {
                0 => bytes.truncate(at),
                1 => _ = bytes.splice(at..at, *b"99999999999"),
                _ => bytes[at] ^= 1 << random.u8(..8),
            }
            folder.file(name, bytes);
            if let Ok(Elevation { field, .. }) = try_open(&path, "") {
                assert!(field.spacing.is_finite() && !field.heights.iter().any(|height| height.is_infinite()));
                opened += 1;
            }
        }
    }
    assert!((300..1400).contains(&opened), "{opened}");
}

#[cfg(feature = "network")]
#[test]
fn a_server_that_fails_within_a_tiff_is_blamed_and_not_the_file() {
    use crate::testing::servers::{Reply, Server};
    // Its directory lies beyond what the first request fetches.
    let mut tiff = [&b"II*\0"[..], &100_000_u32.to_le_bytes()].concat();
    tiff.resize(200_000, 0);
    let server = Server::start(
        move |request| if request.number == 0 { Reply::file(request, &tiff) } else { Reply::status(403) },
    );
    let resolved = pyramid::resolve(Path::new(&server.url("a.tif")), &crate::stream::Web::new(None, 0), &|_| ());
    let Ok(pyramid::Resolved::Tiled(source)) = resolved else { panic!("it is not taken for a TIFF") };
    let error = source.heights(&ReadOptions::default(), &|_| ()).map(drop).unwrap_err();
    assert_eq!(error.cause, "the server answers 403 Forbidden");
}
