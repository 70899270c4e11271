use glam::DAffine2;
use image::{Rgba, RgbaImage};

use super::*;
use crate::terrain::{Drape, Grid, MapFrame, MapUnit};

fn colour(at: UVec2) -> [u32; 3] {
    [10 * at.x + 20, 10 * at.y + 30, 200 - 5 * at.x]
}

fn terrain() -> Grid {
    open(&fixture("sparse.tif"), "").field.grid()
}

fn colour_on(drape: &Drape, sample: UVec2) -> [u8; 4] {
    let uv = drape.uv_from_sample.transform_point2(sample.as_dvec2()).as_vec2();
    image::imageops::sample_bilinear(&drape.image, uv.x, uv.y).map_or([0; 4], |pixel| pixel.0)
}

#[track_caller]
fn assert_colours(name: &str, tolerance: u32, has_hole: bool, expected: impl Fn(UVec2) -> [u32; 3]) {
    let (drape, _) = read_drape(&fixture(name), &terrain()).unwrap();
    for at in grid(SIZE - 2).map(|at| at + 1) {
        let found = colour_on(&drape, at);
        let is_close = (0..3).all(|i| expected(at)[i].abs_diff(found[i].into()) <= tolerance);
        assert!(
            if has_hole && at == HOLE { found[3] == 0 } else { is_close && found[3] > 250 },
            "{name}: {found:?} at {at}"
        );
    }
}

#[test]
fn every_kind_of_imagery_puts_its_colours_on_the_right_samples() {
    assert_colours("photo-rgb.tif", 0, false, colour);
    assert_colours("photo-rgba.tif", 0, true, colour);
    assert_colours("photo-u16.tif", 0, false, colour);
    assert_colours("photo-ycbcr.tif", 7, true, colour);
    assert_colours("photo.jpg", 7, false, colour);
    assert_colours("photo-degrees.tif", 2, false, colour);
    assert_colours("photo-grey.tif", 0, true, |at| [colour(at)[0]; 3]);
    assert_colours("photo-sensor.tif", 1, false, |at| [colour(at)[0] * 255 / 220; 3]);
    assert_colours("photo-palette.tif", 0, true, |at| [colour(at)[0], 0, colour(at)[2]]);
}

#[test]
fn colours_that_are_stored_premultiplied_are_not_darkened() {
    let (drape, _) = read_drape(&fixture("photo-premultiplied.tif"), &terrain()).unwrap();
    for at in grid(SIZE) {
        let found = drape.image[(at.x, at.y)];
        assert!(found[3] == 153 && (0..3).all(|i| colour(at)[i].abs_diff(found[i].into()) <= 1), "{found:?} at {at}");
    }
}

#[test]
fn a_terrain_may_measure_its_system_in_another_unit() {
    let in_metres = terrain();
    let in_feet = in_metres.map.map(|frame| MapFrame {
        map_from_sample: DAffine2::from_scale(DVec2::splat(1.0 / 0.3048)) * frame.map_from_sample,
        unit: MapUnit::Metres(0.3048),
        ..frame
    });
    let place = |grid: Grid| read_drape(&fixture("photo-degrees.tif"), &grid).unwrap().0.uv_from_sample;
    assert!(place(Grid { map: in_feet, ..in_metres }).abs_diff_eq(place(in_metres), 1e-6));
}

#[test]
fn an_image_with_no_place_is_stretched() {
    let folder = RasterFolder::new();
    let corners = |columns, rows| {
        let (drape, assumptions) =
            read_drape(&folder.image("a.png", RgbaImage::new(columns, rows)), &terrain()).unwrap();
        assert!(assumptions[0].contains("stretched"));
        [UVec2::ZERO, SIZE - 1].map(|corner| drape.uv_from_sample.transform_point2(corner.as_dvec2()))
    };
    assert_eq!(corners(64, 64), [DVec2::ZERO, DVec2::ONE]);
    assert!(corners(SIZE.x, SIZE.y)[1].abs_diff_eq(DVec2::new(20.5 / 21.0, 18.5 / 19.0), 1e-12));
}

#[test]
fn a_world_file_places_an_image_or_shows_that_it_misses() {
    let folder = RasterFolder::new();
    let path = folder.image("a.png", RgbaImage::new(4, 2));
    folder.file("a.pgw", "\u{feff}15,0\r\n0\r\n0\r\n-10\r\n400067,5\r\n4699975\r\n");
    let (drape, _) = read_drape(&path, &terrain()).unwrap();
    assert!(drape.uv_from_sample.transform_point2(DVec2::new(2.0, 1.0)).abs_diff_eq(DVec2::new(0.25, 0.5), 1e-9));

    folder.file("a.pgw", "15 0 0 -10 900000 4699975");
    assert!(read_drape(&path, &terrain()).unwrap_err().cause.contains("misses the terrain"));
    folder.file("a.pgw", "15 0 0");
    assert!(read_drape(&path, &terrain()).unwrap_err().cause.contains(".pgw world file"));
}

#[test]
fn an_image_in_another_system_is_resampled() {
    // Red counts twentieths of a degree from 346° east, and green counts quarters from 70° north.
    let folder = RasterFolder::new();
    let path = folder.image("a.png", RgbaImage::from_fn(256, 256, |x, y| Rgba([x as u8, y as u8, 0, 255])));
    folder.file("a.pgw", "0.05 0 0 -0.25 346 70");
    let map_from_sample = DAffine2::from_cols_array(&[1e5, 0.0, 0.0, -3e5, -2e6, 1e7]);
    let map = Some(MapFrame { map_from_sample, unit: MapUnit::Metres(1.0), epsg: Some(3857) });
    let (drape, assumptions) = read_drape(&path, &Grid { map, ..terrain() }).unwrap();
    assert!(assumptions[0].contains("longitude and latitude"));
    for at in grid(SIZE - 2).map(|at| at + 1) {
        let angles = map_from_sample.transform_point2(at.as_dvec2()) / 6_378_137.0;
        let expected =
            DVec2::new((angles.x.to_degrees() + 14.0) * 5.0, 70.0 - angles.y.sinh().atan().to_degrees()) * 4.0;
        let [red, green, _, alpha] = colour_on(&drape, at);
        let is_close = expected.abs_diff_eq(DVec2::new(red.into(), green.into()), 1.0);
        assert!(
            if !(0.0..255.0).contains(&expected.x) { alpha == 0 } else { alpha == 255 && is_close },
            "{red} {green} {alpha} ≠ {expected}"
        );
    }
}
