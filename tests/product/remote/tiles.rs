//! Web tiles of a plane, whose height is known everywhere. Each zoom is 10 m above the last, which tells them apart.

use std::f64::consts::TAU;
use std::path::Path;

use glam::{DVec2, UVec2, dvec2};
use image::RgbImage;

use super::{picture, unlike};
use crate::servers::{Nginx, Reply, Server};
use crate::{Home, assert_fails};

/// Longitude and latitude.
const PEAK: DVec2 = dvec2(1.3978, 42.6669);
const FINEST: u32 = 10;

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
    for source in [&template, "world/{z}/{x}/{y}.png"] {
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
