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

#[test]
fn a_map_of_the_world_wraps_across_any_seam_and_round_a_pole() {
    // Red and green go round a circle with the longitude, and blue counts degrees from the north pole.
    let expected = |longitude: f64, latitude: f64| {
        let circle = DVec2::from_angle(longitude.to_radians()) * 100.0 + 128.0;
        [circle.x, circle.y, 90.0 - latitude, 255.0].map(|level| level.round() as u8)
    };
    let folder = RasterFolder::new();
    let pixel = |x, y| Rgba(expected(f64::from(x) / 2.0 - 179.75, 89.75 - f64::from(y) / 2.0));
    let path = folder.image("a.png", RgbaImage::from_fn(720, 360, pixel));
    folder.file("a.pgw", "0.5 0 0 -0.5 -179.75 89.75");
    for (epsg, step, first) in [
        (4326, [360.0 / 21.0, 9.0], [0.0, 81.0]),
        (4326, [360.0 / 21.0, 9.0], [20.0, 81.0]),
        (4326, [1.0, 1.0], [170.0, 10.0]),
        (4326, [1.0, 1.0], [-190.0, 10.0]),
        (3857, [1e5, 1e5], [19e6, 8e6]),
        (32660, [5e4, 5e4], [3e5, 7e6]),
        (3413, [3e5, 3e5], [-3.15e6, 2.85e6]),
    ] {
        let map_from_sample = DAffine2::from_cols_array(&[step[0], 0.0, 0.0, -step[1], first[0], first[1]]);
        let unit = if epsg == 4326 { MapUnit::Degrees } else { MapUnit::Metres(1.0) };
        let terrain = Grid { map: Some(MapFrame { map_from_sample, unit, epsg: Some(epsg) }), ..terrain() };
        let (drape, assumptions) = read_drape(&path, &terrain).unwrap();
        assert!(assumptions.iter().all(|sentence| as_important(sentence).is_none()));
        let crs = terrain.crs(&Default::default()).unwrap();
        for at in grid(SIZE - 2).map(|at| at + 1) {
            let place = crs.place(map_from_sample.transform_point2(at.as_dvec2())).unwrap();
            let (found, expected) = (colour_on(&drape, at), expected(place.longitude, place.latitude));
            // Beside the pole, meridians turn too fast for colours to be compared.
            let channels = if place.latitude > 80.0 { 2..4 } else { 0..4 };
            assert!(
                channels.into_iter().all(|i| found[i].abs_diff(expected[i]) <= 3),
                "{epsg} {place}: {found:?} ≠ {expected:?}"
            );
        }
    }
}

#[test]
fn a_small_image_on_a_coarse_terrain_keeps_its_pixels() {
    let folder = RasterFolder::new();
    let path = folder.image("a.png", RgbaImage::new(500, 500));
    folder.file("a.pgw", "1 0 0 -1 400000 4700000");
    folder.file("a.png.aux.xml", "<PAMDataset><SRS>EPSG:32631</SRS></PAMDataset>");
    let map_from_sample = DAffine2::from_cols_array(&[18.0, 0.0, 0.0, -10.0, -180.0, 90.0]);
    let map = Some(MapFrame { map_from_sample, unit: MapUnit::Degrees, epsg: None });
    let (drape, _) = read_drape(&path, &Grid { map, ..terrain() }).unwrap();
    // A degree there is 82.3 km by 111.1 km.
    let pixels = (drape.uv_from_sample.matrix2 * DVec2::new(1.0 / 18.0, 1.0 / 10.0))
        * UVec2::from(drape.image.dimensions()).as_dvec2();
    assert!(pixels.abs_diff_eq(DVec2::new(82_300.0, 111_100.0), 3000.0), "{pixels}");
}

#[test]
fn photographs_are_told_from_heights() {
    for (name, expected) in [
        ("photo.jpg", true),
        ("photo-ycbcr.tif", true),
        ("photo-u16.tif", true),
        ("photo-palette.tif", true),
        ("photo-rgb.tif", true),
        ("sparse.tif", false),
        ("missing.tif", false),
    ] {
        assert_eq!(is_photograph(&fixture(name)), expected, "{name}");
    }
    let terrain_rgb = RgbaImage::from_fn(9, 9, |x, y| Rgba([1, 150 + x as u8, 9 * y as u8, 255]));
    assert!(!is_photograph(&RasterFolder::new().image("a.png", terrain_rgb)));
}

#[test]
#[ignore = "needs the sample data"]
fn real_images_drape_across_the_date_line_and_on_an_old_datum() {
    let folder = crate::testing::sample_data("cases");
    let colours = |name: &str, shares: [f64; 2]| {
        let terrain = read(&folder.join(format!("{name}.tif")), &ReadOptions::default(), &|_| {}).unwrap().field.grid();
        let (drape, _) = read_drape(&folder.join(format!("{name}_image.tif")), &terrain).unwrap();
        shares
            .map(|share| colour_on(&drape, ((terrain.size - 1).as_dvec2() * DVec2::new(share, 0.5)).round().as_uvec2()))
    };
    let is_blue = |[red, _, blue, alpha]: [u8; 4]| blue > red.saturating_add(100) && alpha == 255;
    for [blue, other] in [colours("across_180", [0.25, 0.75]), colours("nad27", [0.5, 0.25])] {
        assert!(is_blue(blue) && !is_blue(other) && other[3] == 255, "{blue:?} {other:?}");
    }
}
