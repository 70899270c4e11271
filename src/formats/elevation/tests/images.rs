//! Ordinary images, web tiles and EXR.

use ::exr::prelude::{AnyChannel, AnyChannels, FlatSamples, Image, WritableImage};
use image::{GrayImage, ImageBuffer, Luma, LumaA, Rgb, RgbImage};

use super::*;

pub fn colours(pixel: impl Fn(UVec2) -> [u8; 3]) -> RgbImage {
    RgbImage::from_fn(SIZE.x, SIZE.y, |x, y| Rgb(pixel(UVec2::new(x, y))))
}

pub fn packed(code: f32) -> [u8; 3] {
    let [_, red, green, blue] = (code as u32).to_be_bytes();
    [red, green, blue]
}

pub fn exr_file(channels: Vec<(&str, FlatSamples)>) -> Vec<u8> {
    let channels = channels.into_iter().map(|(name, samples)| AnyChannel::new(name, samples)).collect();
    let mut bytes = std::io::Cursor::new(Vec::new());
    let image = Image::from_channels((SIZE.x as usize, SIZE.y as usize), AnyChannels::sort(channels));
    image.write().to_buffered(&mut bytes).unwrap();
    bytes.into_inner()
}

pub fn floats(value: impl Fn(UVec2) -> f32) -> FlatSamples {
    FlatSamples::F32(grid(SIZE).map(value).collect())
}

#[test]
fn grey_levels_are_taken_as_stored() {
    let folder = RasterFolder::new();
    for extension in ["png", "bmp", "tga", "webp", "ppm"] {
        let path = folder.image(&format!("a.{extension}"), colours(|at| [height(at) as u8; 3]));
        assert_heights(&open(&path, "height_range = [-10, 500]"), SIZE, 1.0, |at| 2.0 * height(at) - 10.0);
    }
    let pixel = |at| LumaA([40_001 + height(at) as u16, if at == HOLE { 0 } else { 256 }]);
    let deep = folder.image("b.png", ImageBuffer::from_fn(SIZE.x, SIZE.y, |x, y| pixel(UVec2::new(x, y))));
    assert_heights(&open(&deep, "height_range = [0, 65535]"), SIZE, 0.0, |at| 40_001.0 + holed(at));
    assert_heights(&open(&deep, "height_scale = 0.5"), SIZE, 0.0, |at| (40_001.0 + holed(at)) / 2.0);
    let misnamed = folder.file("b.tif", std::fs::read(deep).unwrap());
    assert_eq!(open(&misnamed, "").summary.voids, 1);

    let green = folder.image("c.png", colours(|at| [0, height(at) as u8, 0]));
    assert_heights(&open(&green, "encoding = 'metres'"), SIZE, 0.0, height);
}

#[test]
fn a_pnm_keeps_its_levels_whatever_its_highest_is() {
    let (folder, levels) = (RasterFolder::new(), grid(SIZE).map(|at| format!("{} ", height(at))).collect::<String>());
    for top in [200, 3100] {
        let path = folder.file("a.pgm", format!("P2 21 19 {top}\n{levels}"));
        assert_heights(&open(&path, "encoding = 'metres'"), SIZE, 0.0, height);
        assert_heights(
            &open(&path, &format!("height_range = [0, {top}]")),
            SIZE,
            if top > 255 { 0.0 } else { 0.5 },
            height,
        );
        assert!(open(&path, "nodata = 10").field.at(0, 0).is_nan());
    }
}

#[test]
fn a_heightmap_with_no_unit_gets_a_relief_that_suits_its_width() {
    let folder = RasterFolder::new();
    let relief = |levels: f32, options| {
        let image = ImageBuffer::from_fn(201, 201, |x, y| Luma([(hills(UVec2::new(x, y)) * levels) as u16]));
        let elevation = open(&folder.image("a.png", image), options);
        assert!(assumes(&elevation, "--height-range"));
        (elevation.summary.max - elevation.summary.min) / (200.0 * elevation.field.spacing.x as f32)
    };
    let usual = relief(65535.0, "");
    assert!((0.05..0.15).contains(&usual), "{usual}");
    assert!((relief(65535.0, "spacing = [30, 30]") / usual - 1.0).abs() < 0.1);
    assert!((relief(4095.0, "") / usual - 1.0).abs() < 0.1);
    assert_eq!(open(&folder.image("flat.png", GrayImage::new(2, 2)), "").summary.max, 0.0);
}

#[test]
fn web_tile_encodings_are_told_apart() {
    let folder = RasterFolder::new();
    for base in [-3000.0, 0.0, 8000.0] {
        let metres = |at| base + height(at) * 2.5;
        let mapbox = folder.image("a.png", colours(|at| packed((metres(at) + 10_000.0) * 10.0)));
        let terrarium = folder.image("b.webp", colours(|at| packed((metres(at) + 32_768.0) * 256.0)));
        for (path, name) in [(&mapbox, "Terrain-RGB"), (&terrarium, "Terrarium")] {
            let elevation = open(path, "");
            assert_heights(&elevation, SIZE, 0.0, metres);
            assert!(assumes(&elevation, name) && assumes(&elevation, "natural slopes"));
        }
        assert!(open(&mapbox, "encoding = 'terrarium'").summary.max < -30_000.0);
    }
    let sea = open(&folder.image("tiles/1/0/1.png", RgbImage::from_pixel(4, 4, Rgb([128, 0, 0]))), "");
    assert_heights(&sea, UVec2::splat(4), 0.0, |_| 0.0);
    let first_centre = sea.field.map.unwrap().map_from_sample.translation;
    assert!(first_centre.abs_diff_eq(DVec2::new(-0.875, -0.125) * 20_037_508.34, 0.01));
}

#[test]
fn a_colour_picture_is_terrain_only_by_request() {
    let folder = RasterFolder::new();
    let photo = folder.image("a.png", colours(|at| [200, 90, height(at) as u8]));
    assert_refused(&photo, "", &["colour picture", "--band"]);
    assert_heights(&open(&photo, "band = 3; encoding = 'metres'"), SIZE, 0.0, height);
}

#[test]
fn exr_holds_metres_or_fractions_in_any_channel() {
    let folder = RasterFolder::new();
    let depth = folder.file("a.exr", exr_file(vec![("Z", floats(holed))]));
    assert_heights(&open(&depth, ""), SIZE, 0.0, holed);

    let halves = FlatSamples::F16(grid(SIZE).map(|at| half::f16::from_f32(height(at) / 256.0)).collect());
    let channels = vec![("R", halves), ("G", floats(height)), ("B", floats(|_| 0.0)), ("A", floats(|_| 1.0))];
    let rgba = folder.file("b.exr", exr_file(channels));
    assert!(assumes(&open(&rgba, ""), "0 to 1 is taken"));
    assert_heights(&open(&rgba, "height_range = [0, 256]"), SIZE, 0.0, height);
    assert_heights(&open(&rgba, "band = 2"), SIZE, 0.0, height);
}

#[test]
fn exr_blocks_of_any_shape_and_order_come_to_their_places() {
    use ::exr::prelude::{Blocks, Compression, Encoding, LineOrder, Vec2};
    let folder = RasterFolder::new();
    for (compression, blocks, line_order) in [
        (Compression::Uncompressed, Blocks::ScanLines, LineOrder::Decreasing),
        (Compression::ZIP16, Blocks::ScanLines, LineOrder::Increasing),
        (Compression::PIZ, Blocks::Tiles(Vec2(8, 5)), LineOrder::Unspecified),
        (Compression::RLE, Blocks::Tiles(Vec2(64, 4)), LineOrder::Decreasing),
    ] {
        let channels = AnyChannels::sort(vec![AnyChannel::new("Y", floats(height))].into());
        let encoding = Encoding { compression, blocks, line_order };
        let mut image = Image::from_encoded_channels((SIZE.x as usize, SIZE.y as usize), encoding, channels);
        image.layer_data.attributes.layer_position = Vec2(-3, 7);
        image.write().to_file(folder.path("a.exr")).unwrap();
        assert_heights(&open(&folder.path("a.exr"), ""), SIZE, 0.0, height);
        let (_, rows) =
            decode(&RasterFile::open(&folder.path("a.exr")).unwrap(), &ReadOptions::default(), &|_| {}).unwrap();
        assert_eq!(RowWindow::new(rows).get(17..18).unwrap()[9], height(UVec2::new(9, 17)));
    }
}
