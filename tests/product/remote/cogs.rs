//! COGs, and plain files by URL.

use super::{SIDE, SURVEY, VIEW, gdal, home_with_survey, land_height, picture, unlike};
use crate::servers::{Nginx, Reply, Server};
use crate::{Home, assert_fails, hills};

#[test]
fn a_view_matches_the_local_files_for_a_small_share_of_its_bytes_and_comes_again_offline() {
    let (home, nginx) = (home_with_survey(), Nginx::serving(&SURVEY));
    let local = picture(&home, &format!("land.tif {VIEW} --set attribution=Surveyors"));
    let view = format!("{} {VIEW}", nginx.url("land.tif"));
    let (stats, remote) = (home.stats(&view), home.picture("out.png"));
    assert!(unlike(&local, &remote) < 0.005, "{}", unlike(&local, &remote));
    assert!(stats["pixel_error_covers"].as_str().unwrap().contains("the full resolution"));
    assert!(nginx.bytes_served() as f64 <= 0.15 * home.read("land.tif").len() as f64);

    let asked = nginx.served().len();
    assert!(picture(&home, &view) == remote);
    assert_eq!(Vec::from_iter(nginx.served()[asked..].iter().map(|served| served.status)), [304]);
    let elsewhere = format!("render -o far.png --size 200x150 {} --eye 29000,1200,3000", nginx.url("land.tif"));
    drop(nginx);
    assert!(picture(&home, &view) == remote);
    assert_fails(&mut home.billod(&elsewhere), 1, "cannot reach the server");
    assert!(!home.path("far.png").exists());
}

#[test]
fn imagery_drapes_as_its_local_file_does_from_a_cog_and_from_tiles() {
    let home = home_with_survey();
    gdal(&home, "gdal2tiles.py -q -z 8-12 -w none -r bilinear photo.tif tiles");
    let nginx = Nginx::serving(&home.path(""));
    let view = "--eye 11000,10000,12000 --look-at 13000,900,15000 --set attribution=Surveyors";
    let local = picture(&home, &format!("land.tif --texture photo.tif {view}"));
    for files in [
        format!("{} {}", nginx.url("land.tif"), nginx.url("photo.tif")),
        format!("{} --texture photo.tif", nginx.url("land.tif")),
        format!("land.tif --texture {}", nginx.url("tiles/{z}/{x}/{-y}.png#42.67N,1.37E")),
        "land.tif tiles/{z}/{x}/{-y}.png".into(),
    ] {
        let share = unlike(&local, &picture(&home, &format!("{files} {view}")));
        // Tiles have been resampled onto another map and back, which blurs the squares' edges.
        assert!(share < if files.contains("{z}") { 0.07 } else { 0.02 }, "{files}: {share}");
    }
}

#[test]
fn no_bare_ground_shows_where_the_levels_are_joined() {
    let (home, nginx) = (Home::new(), Nginx::serving(&SURVEY));
    image::RgbImage::from_pixel(1600, 1600, [255, 0, 255].into()).save(home.path("plain.png")).unwrap();
    let view = "--eye 16000,5000,14000 --heading 120 --pitch -45 --texture plain.png";
    let draped = picture(&home, &format!("{} {view}", nginx.url("land.tif")));
    // Between the sky and the credit.
    let greenest =
        draped.rows().take(130).skip(15).flatten().map(|pixel| i32::from(pixel[1]) - i32::from(pixel[0])).max();
    assert!(greenest < Some(-100), "{greenest:?}");
}

#[test]
fn a_crop_gives_the_commands_the_files_own_heights() {
    let (home, nginx) = (home_with_survey(), Nginx::serving(&SURVEY));
    let url = nginx.url("land.tif");
    let described = home.json(&format!("info --json {url}"));
    assert_eq!([&described["width"], &described["height"]], [SIDE, SIDE]);
    assert_eq!(described["source"]["attribution"], "Surveyors");

    let crop = "--crop 11500,13000,13000,14500";
    let [local, remote] = [("land.tif", "photo.tif"), (&url, &nginx.url("photo.tif"))].map(|(land, photo)| {
        home.succeeds(&format!("export {land} {crop} -o out.ply"));
        home.succeeds(&format!("viewshed {land} {crop} --eye 12000,1200,14000 -o seen.tif"));
        gdal(&home, "gdal_translate -q -of AAIGrid seen.tif seen.asc");
        home.succeeds(&format!("export {land} {crop} --texture {photo} -o out.glb"));
        let draped = picture(&home, "land.tif out.glb --eye 12250,2000,13750 --pitch -90");
        (["out.ply", "seen.asc", "seen.prj"].map(|name| home.read(name)), draped)
    });
    assert!(local.0 == remote.0 && unlike(&local.1, &remote.1) < 0.02, "{}", unlike(&local.1, &remote.1));
    home.succeeds(&format!("compile {url} {crop} -o out.billod"));
    let heights = Vec::from_iter((1150..=1300).flat_map(|x| (1300..=1450).map(move |z| f64::from(land_height(x, z)))));
    let compiled = home.json("info --json out.billod");
    assert_eq!([&compiled["width"], &compiled["height"]], [151, 151]);
    assert!((compiled["mean"].as_f64().unwrap() - heights.iter().sum::<f64>() / heights.len() as f64).abs() < 1e-3);
    assert!(nginx.bytes_served() < home.read("land.tif").len() as u64 / 10);
}

#[test]
fn a_map_is_on_the_files_own_grid() {
    let home = home_with_survey();
    gdal(&home, "gdal_translate -q -of COG -co BLOCKSIZE=256 -srcwin 0 0 1100 150 land.tif strip.tif");
    let nginx = Nginx::serving(&home.path(""));
    let [local, remote] = ["strip.tif", &nginx.url("strip.tif")].map(|name| {
        home.succeeds(&format!("render {name} --projection map --style slope --set attribution=Surveyors -o map.png"));
        home.picture("map.png")
    });
    assert!(local.dimensions() == (1100, 150) && unlike(&local, &remote) < 0.001, "{}", unlike(&local, &remote));
}

#[test]
fn a_changed_file_is_read_anew_and_never_mixed_with_the_old() {
    let home = home_with_survey();
    gdal(&home, "gdal_translate -q -of COG -co COMPRESS=NONE -srcwin 0 0 900 900 land.tif old.tif");
    gdal(&home, "gdal_translate -q -of COG -co COMPRESS=NONE -scale 0 1 100 101 old.tif new.tif");
    let (old, new) = (home.read("old.tif"), home.read("new.tif"));
    let lowest = |name: &str| {
        home.succeeds(&format!("compile {name} --crop 0,0,8000,8000 -o out.billod"));
        home.json("info --json out.billod")["min"].as_f64().unwrap()
    };
    let served = home.path("land.tif");
    let server = Server::start(move |request| Reply::file(request, &std::fs::read(&served).unwrap()));
    for (bytes, expected) in [(&old, 600.0), (&new, 700.0)] {
        home.write("land.tif", bytes);
        assert_eq!(lowest(&server.url("land.tif")), expected);
    }
    let fickle = Server::start(move |request| Reply::file(request, if request.number < 2 { &old } else { &new }));
    let compile = format!("compile {} --crop 0,0,8000,8000 -o mixed.billod", fickle.url("land.tif"));
    assert_fails(&mut home.billod(&compile), 1, "has changed on the server");
    assert!(!home.path("mixed.billod").exists());
}

#[test]
fn a_passing_fault_changes_nothing_and_a_lasting_one_is_told() {
    let home = home_with_survey();
    let export = |name: &str| format!("export {name} --crop 11500,13000,13000,14500 -o out.ply");
    home.succeeds(&export("land.tif"));
    let expected = home.read("out.ply");
    let unsteady = Server::start(|request| match (request.number, Reply::from_folder(request, &SURVEY)) {
        (0, _) => Reply::reset(),
        (2, _) => Reply::status(503),
        (4, sound) => sound.cut_at(1000),
        (6, _) => Reply::status(429).header("Retry-After", 0),
        (_, sound) => sound,
    });
    let rangeless = Server::start(|_| Reply::ok(std::fs::read(SURVEY.join("land.tif")).unwrap()));
    for server in [unsteady, rangeless] {
        home.succeeds(&export(&server.url("land.tif")));
        assert!(home.read("out.ply") == expected);
    }
    for (reply, words) in [
        (Reply::status(403), "403 Forbidden"),
        (Reply::status(404), "404 Not Found"),
        (Reply::status(429).header("Retry-After", 3600), "asks for no requests"),
        (Reply::ok("<!DOCTYPE html><form>Log in</form>"), "a web page in place of the data"),
    ] {
        let server = Server::start(move |request| match request.number {
            0 => Reply::from_folder(request, &SURVEY),
            _ => reply.clone(),
        });
        assert_fails(&mut home.billod(&export(&server.url("land.tif"))), 1, words);
        assert!(server.requests().iter().all(|request| request.header("user-agent").unwrap().starts_with("billod/")));
    }
}

#[test]
fn other_files_are_downloaded_whole_over_tls_from_a_trusted_server_only() {
    let home = Home::with_hills();
    let nginx = Nginx::with(&home.path(""), "location = /moved.asc { return 302 $plain/hills.asc; }");
    let info = |name: &str| home.billod(&format!("info --json {}", nginx.tls_url(name)));
    assert_fails(&mut info("hills.asc"), 1, "no secure connection");
    assert_fails(info("moved.asc").env("SSL_CERT_FILE", nginx.authority()), 1, "from https to http");
    for relief in [1.0, 30.0] {
        home.write("hills.asc", hills(relief));
        let fetched = info("hills.asc").env("SSL_CERT_FILE", nginx.authority()).output().unwrap();
        assert_eq!(String::from_utf8(fetched.stdout).unwrap(), home.succeeds("info --json hills.asc"));
    }
    assert!(home.succeeds("cache list").contains(&nginx.tls_url("hills.asc")));
}
