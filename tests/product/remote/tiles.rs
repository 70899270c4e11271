//! Web tiles of a plane, whose height is known everywhere. Each zoom is 10 m above the last, which tells them apart.

use std::f64::consts::TAU;
use std::path::Path;

use glam::{DVec2, UVec2, dvec2};
use image::RgbImage;

use super::{gdal, picture, unlike};
use crate::servers::{Nginx, Reply, Server};
use crate::{Home, assert_fails};

/// Longitude and latitude.
const PEAK: DVec2 = dvec2(1.3978, 42.6669);
const FINEST: u32 = 10;
const WORLD: &str = "world/{z}/{x}/{y}.png";

/// Shares of the way east and south across the map.
fn on_map(place: DVec2) -> DVec2 {
    dvec2(0.5 + place.x / 360.0, 0.5 - (TAU / 8.0 + place.y.to_radians() / 2.0).tan().ln() / TAU)
}

/// It has a twin in `scripts/make-slope-archive`.
fn height(zoom: u32, point: DVec2) -> f64 {
    1500.0
        + (point - dvec2(0.504, 0.369)).dot(dvec2(262_144.0, 131_072.0)).clamp(-1000.0, 1000.0)
        + f64::from(10 * zoom)
}

fn tile_at(zoom: u32, place: DVec2) -> UVec2 {
    (on_map(place) * f64::from(1 << zoom)).as_uvec2()
}

fn terrarium(metres: f64) -> f64 {
    (metres + 32768.0) * 256.0
}

fn terrain_rgb(metres: f64) -> f64 {
    (metres + 10_000.0) * 10.0
}

/// At each zoom from the first, the tile of the peak and those around it.
fn write_tiles(home: &Home, folder: &str, first_zoom: u32, code: fn(f64) -> f64) {
    for zoom in first_zoom..=FINEST {
        let near = |middle: u32| middle.saturating_sub(1)..(middle + 2).min(1 << zoom);
        let middle = tile_at(zoom, PEAK);
        for tile in near(middle.x).flat_map(|x| near(middle.y).map(move |y| UVec2::new(x, y))) {
            let pixel = |x, y| {
                let point = ((tile * 256 + UVec2::new(x, y)).as_dvec2() + 0.5) / f64::from(256 << zoom);
                let [_, colour @ ..] = (code(height(zoom, point)).round() as u32).to_be_bytes();
                image::Rgb(colour)
            };
            let name = format!("{folder}/{zoom}/{}/{}.png", tile.x, tile.y);
            home.write(&name, "");
            RgbImage::from_fn(256, 256, pixel).save(home.path(&name)).unwrap();
        }
    }
}

/// Returns the stats.
fn assert_stands_on(home: &Home, source: &str, place: DVec2, zoom: u32) -> serde_json::Value {
    let stats = home.stats(&format!("{source} --eye {}N,{}E", place.y, place.x));
    let (found, expected) = (stats["eye"][1].as_f64().unwrap(), height(zoom, on_map(place)) + 2.0);
    assert!((found - expected).abs() < 0.06, "{source}: {found} for {expected}");
    stats
}

#[test]
fn a_place_is_all_that_it_takes_to_stand_on_a_worldwide_source_offline_too() {
    let home = Home::new();
    write_tiles(&home, "world", 0, terrarium);
    let nginx = Nginx::serving(&home.path(""));
    let template = nginx.url("world/{z}/{x}/{y}.png");
    let stats = assert_stands_on(&home, &template, PEAK, FINEST);
    assert!(stats["pixel_error_guaranteed"] == true && stats["pixel_error_covers"].to_string().contains("zoom 10"));
    let served = home.picture("out.png");
    assert_fails(&mut home.billod(&format!("export {template} -o out.obj")), 1, "--crop");
    drop(nginx);
    for source in [&template, WORLD] {
        assert_stands_on(&home, source, PEAK, FINEST);
        assert!(home.picture("out.png") == served, "{source}");
    }
}

#[test]
fn a_missing_tile_falls_back_on_its_parent() {
    let home = Home::new();
    write_tiles(&home, "region", 8, terrain_rgb);
    // The peak is three pixels from its tile's eastern edge.
    let (beside, gone) = (PEAK + DVec2::X * 0.1, tile_at(FINEST, PEAK) + UVec2::X);
    std::fs::remove_file(home.path(&format!("region/{FINEST}/{}/{}.png", gone.x, gone.y))).unwrap();
    let nginx = Nginx::serving(&home.path(""));
    assert_fails(&mut home.billod(&format!("info {}", nginx.url("region/{z}/{x}/{y}.png"))), 1, "add a place");
    let template = nginx.url("region/{z}/{x}/{y}.png#42.7N,1.4E");
    assert_stands_on(&home, &template, beside, FINEST - 1);

    let [south_west, north_east] = [dvec2(1.3, 42.6), dvec2(1.45, 42.7)];
    home.succeeds(&format!("compile {template} --crop 42.6N,1.3E,42.7N,1.45E -o part.billod"));
    let [first, last] = [south_west.with_y(north_east.y), north_east.with_y(south_west.y)]
        .map(|corner| on_map(corner) * f64::from(256 << FINEST) - 0.5);
    let (columns, rows) = (first.x as u32..=last.x.ceil() as u32, first.y as u32..=last.y.ceil() as u32);
    let pixels = columns.flat_map(|x| rows.clone().map(move |y| UVec2::new(x, y)));
    let heights = Vec::from_iter(pixels.map(|pixel| {
        height(FINEST - u32::from(pixel / 256 == gone), (pixel.as_dvec2() + 0.5) / f64::from(256 << FINEST))
    }));
    let part = home.json("info --json part.billod");
    assert!(part["voids"] == 0 && (part["centre"]["latitude"].as_f64().unwrap() - 42.65).abs() < 0.002, "{part}");
    assert!((part["mean"].as_f64().unwrap() - heights.iter().sum::<f64>() / heights.len() as f64).abs() < 0.06);
}

#[test]
fn a_cropped_map_of_a_worldwide_source_is_that_of_the_same_heights_in_a_file() {
    let home = Home::new();
    write_tiles(&home, "world", 0, terrarium);
    let crop = "--crop 42.6N,1.3E,42.7N,1.45E";
    home.succeeds(&format!("compile {WORLD} {crop} -o part.billod"));
    // Contours tell the zooms apart, and show a shift of a pixel.
    let map = "--projection map --style hillshade --set contours=true --set contour_interval=25";
    let [(local, local_place), (tiled, tiled_place)] = ["part.billod".into(), format!("{WORLD} {crop}")].map(|name| {
        home.succeeds(&format!("render {name} {map} -o map.tif"));
        gdal(&home, "gdal_translate -q -of PNG -co WORLDFILE=YES map.tif map.png");
        let numbers = String::from_utf8(home.read("map.wld")).unwrap();
        (home.picture("map.png"), Vec::from_iter(numbers.lines().map(|number| number.parse::<f64>().unwrap())))
    });
    assert!(local_place.iter().zip(&tiled_place).all(|(a, b)| (a - b).abs() < 1e-3), "{tiled_place:?}");
    assert!(local.pixels().any(|pixel| pixel[0].abs_diff(local[(0, 0)][0]) > 24));
    assert!(unlike(&local, &tiled) < 0.01, "{}", unlike(&local, &tiled));
}

/// With a worldwide source, and `part.billod` of the same heights around the peak.
fn home_with_world() -> Home {
    let home = Home::new();
    write_tiles(&home, "world", 0, terrarium);
    home.succeeds(&format!("compile {WORLD} --crop 42.4N,1.1E,42.9N,1.7E -o part.billod"));
    home
}

#[test]
fn a_first_view_of_a_worldwide_source_holds_what_was_opened_with_it() {
    let home = home_with_world();
    let feature = |kind: &str, coordinates: &str| {
        let properties = r##"{"stroke": "#f00", "fill": "#f00", "fill-opacity": 1}"##;
        format!(
            r#"{{"type": "Feature", "properties": {properties}, "geometry": {{"type": "{kind}", "coordinates": {coordinates}}}}}"#
        )
    };
    home.write("route.geojson", feature("LineString", "[[1.3, 42.65], [1.35, 42.68], [1.4, 42.66]]"));
    home.write("area.geojson", feature("Polygon", "[[[1.3, 42.65], [1.35, 42.68], [1.4, 42.66], [1.3, 42.65]]]"));
    home.write("red.mtl", "newmtl red\nKd 1 0 0\nKe 1 0 0\n");
    home.write("sail.obj", "mtllib red.mtl\nusemtl red\nv -9 0 0\nv 9 0 0\nv 9 30 0\nv -9 30 0\nf 1 2 3 4\n");
    for opened in ["route.geojson", "area.geojson", "sail.obj --at 42.6669N,1.3978E"] {
        let view = picture(&home, &format!("{WORLD} {opened} --style hillshade"));
        let red = view.enumerate_pixels().filter(|(.., pixel)| pixel[0].saturating_sub(pixel[1]) > 100);
        let red = Vec::from_iter(red.map(|(x, y, _)| UVec2::new(x, y)));
        let [first, last] = [UVec2::min, UVec2::max].map(|extreme| red.iter().copied().reduce(extreme).expect(opened));
        let is_within = first.min_element() > 0 && last.x < 199 && last.y < 149;
        assert!(is_within && (last - first).max_element() > 50, "{opened}: from {first} to {last}");
    }
}

#[test]
fn tints_and_parallel_views_of_a_worldwide_source_are_those_of_the_same_heights_in_a_file() {
    let home = home_with_world();
    let ring = "[[[1.36, 42.65], [1.38, 42.68], [1.42, 42.66], [1.36, 42.65]]]";
    home.write("area.geojson", format!(r##"{{"type": "Polygon", "coordinates": {ring}}}"##));
    let view = "--style hillshade --eye 42.6N,1.39E,9000 --look-at 42.66N,1.39E --fov 40";
    let bare = picture(&home, &format!("part.billod {view}"));
    for added in [
        "area.geojson",
        "--set viewshed.observer=42.6669N,1.3978E --set observer_height=300",
        "area.geojson --projection orthographic --set view_height=6000 --set contours=true --set contour_interval=25",
    ] {
        let [local, tiled] = ["part.billod", WORLD].map(|name| picture(&home, &format!("{name} {view} {added}")));
        let differences = [&bare, &tiled].map(|other| unlike(&local, other));
        assert!(differences[0] > 0.05 && differences[1] < 0.01, "{added}: {differences:?}");
    }
}

#[test]
fn an_archive_gives_its_heights_and_its_credit() {
    let (home, data) = (Home::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data"));
    home.write("slope.pmtiles", std::fs::read(data.join("slope.pmtiles")).unwrap());
    let nginx = Nginx::serving(&data);
    let url = nginx.url("slope.pmtiles");
    assert_eq!(home.json(&format!("info --json {url}"))["source"]["attribution"], "© The surveyors");
    assert_stands_on(&home, &url, PEAK, FINEST);
    let credited = home.picture("out.png");

    // A credit is given once, so naming the archive's own changes nothing only if it was there already.
    let with_credit = |credit: &str| {
        home.write("credit.toml", format!("[look]\nattribution = \"{credit}\"\n"));
        picture(&home, "slope.pmtiles --eye 42.6669N,1.3978E --config credit.toml")
    };
    assert!(with_credit("© The surveyors") == credited);
    assert!(unlike(&with_credit("Someone else"), &credited) > 0.01);
}

#[test]
fn a_tile_that_cannot_be_had_is_never_taken_for_ground() {
    let home = Home::new();
    write_tiles(&home, "world", 0, terrarium);
    let failing = |reply: Reply| {
        let folder = home.path("world");
        Server::start(move |request| match request.target.starts_with("/10/") {
            true => reply.clone(),
            false => Reply::from_folder(request, &folder),
        })
    };
    let mut small = std::io::Cursor::new(Vec::new());
    RgbImage::new(64, 64).write_to(&mut small, image::ImageFormat::Png).unwrap();
    for (reply, words) in [
        (Reply::status(401), "401 Unauthorized"),
        (Reply::ok("<html>Log in</html>"), "a web page"),
        (Reply::ok("{\"message\": \"no key\"}"), "not a picture"),
        (Reply::ok(&small.get_ref()[..60]), "cannot decode"),
        (Reply::ok(small.get_ref()), "64×64 pixels"),
    ] {
        let server = failing(reply);
        let compile = format!("compile {} --crop 42.6N,1.3E,42.7N,1.4E -o a.billod", server.url("{z}/{x}/{y}.png"));
        assert_fails(&mut home.billod(&compile), 1, words);
    }
    // Storage services refuse the tiles that they lack.
    let refusing = failing(Reply::status(403));
    let stats = assert_stands_on(&home, &refusing.url("{z}/{x}/{y}.png"), PEAK, FINEST - 1);
    assert!(stats["pixel_error_note"].to_string().contains("403 Forbidden"));
}
