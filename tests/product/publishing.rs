//! Large stills, projections, flights and films.

use std::f64::consts::TAU;
use std::path::Path;

use billod::glam::{DVec2, DVec3, dvec2, dvec3};
use image::RgbaImage;

use super::{Home, assert_fails, asset};

/// A square tower 10 m wide and 30 m high, standing on the origin.
const TOWER: &str = "v -5 0 -5\nv 5 0 -5\nv 5 0 5\nv -5 0 5\nv -5 30 -5\nv 5 30 -5\nv 5 30 5\nv -5 30 5\n\
    f 8 7 6 5\nf 4 3 7 8\nf 2 1 5 6\nf 3 2 6 7\nf 1 4 8 5\n";

/// Of `hills.asc`, at a point of the world.
fn ground(x: f64, z: f64) -> f64 {
    100.0 + 40.0 * (x * 0.02).sin() * (z * 0.015).cos()
}

impl Home {
    fn with_alpha(&self, name: &str) -> RgbaImage {
        image::open(self.path(name)).unwrap().into_rgba8()
    }

    fn tiff(&self, name: &str) -> tiff_reader::TiffFile {
        tiff_reader::TiffFile::from_bytes(self.read(name)).unwrap()
    }

    /// Each with its pixel's centre.
    fn depths(&self, name: &str) -> Vec<(DVec2, f64)> {
        let image = self.tiff(name).read_image::<f32>(0).unwrap();
        image.indexed_iter().map(|(at, &depth)| (dvec2(at[1] as f64, at[0] as f64) + 0.5, depth.into())).collect()
    }

    fn warnings(&self, arguments: &str) -> String {
        let output = self.billod(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }
}

/// The share of pixels that differ by more than rounding.
fn unlike(first: &RgbaImage, second: &RgbaImage) -> f64 {
    assert_eq!(first.dimensions(), second.dimensions());
    let pairs = first.pixels().zip(second.pixels());
    let count = pairs.filter(|(a, b)| a.0.iter().zip(b.0).any(|(a, b)| a.abs_diff(b) > 3)).count();
    count as f64 / f64::from(first.width() * first.height())
}

#[test]
fn a_tiled_picture_is_the_untiled_one() {
    let home = Home::with_hills();
    home.write("museum.plan", asset("museum.plan"));
    home.write("tower.obj", TOWER);
    for scene in [
        "hills.asc --size 250x141 --set look.contours=true --set picture.north_arrow=true",
        "hills.asc tower.obj --size 250x141 --projection orthographic",
        "hills.asc --size 250x141 --projection map --style slope --set picture.legend=true",
        // Wider than a tile with its margins, and from among the walls, where they shade each other.
        "museum.plan --size 960x96 --fov 12 --eye 3,1.6,3 --look-at 9,1.2,8",
    ] {
        home.succeeds(&format!("render {scene} -o whole.png"));
        let side = if scene.contains("museum") { 240 } else { 48 };
        home.succeeds(&format!("render {scene} -o tiled.png --set picture.tile_size={side}"));
        let share = unlike(&home.with_alpha("whole.png"), &home.with_alpha("tiled.png"));
        assert!(share < 0.002, "{scene}: {share}");
    }
}

#[test]
fn every_format_holds_the_picture_and_its_size_on_paper() {
    let home = Home::with_hills();
    for name in ["a.png", "a.jpg", "a.tif"] {
        home.succeeds(&format!("render hills.asc --paper A6 --dpi 40 --set picture.tile_size=48 -o {name}"));
    }
    let picture = home.picture("a.png");
    assert_eq!(picture.dimensions(), (233, 165));
    let png = png::Decoder::new(std::io::Cursor::new(home.read("a.png"))).read_info().unwrap();
    assert_eq!(png.info().pixel_dims.map(|dims| (dims.xppu, dims.unit)), Some((1575, png::Unit::Meter)));

    let errors = picture.iter().zip(home.picture("a.jpg").into_raw()).map(|(a, b)| f64::from(a.abs_diff(b)));
    assert!(errors.sum::<f64>() < 3.0 * picture.len() as f64);
    // JFIF's unit, and its densities.
    assert_eq!(home.read("a.jpg")[13..18], [1, 0, 40, 0, 40]);

    let tiff = home.tiff("a.tif");
    assert!(tiff.read_image::<u8>(0).unwrap().iter().eq(picture.iter()));
    assert_eq!(tiff.ifd(0).unwrap().tag(282).unwrap().value, tiff_reader::TagValue::Rational(vec![[4000, 100]]));
}

#[test]
fn a_picture_may_be_wider_than_any_texture() {
    let home = Home::with_hills();
    home.succeeds("render hills.asc --size 33000x8 --fov 1 --style elevation -o wide.png");
    assert_eq!(home.picture("wide.png").dimensions(), (33_000, 8));
    assert_fails(&mut home.billod("bench hills.asc --size 33000x8"), 2, "single picture");
}

#[test]
fn an_orthographic_view_has_parallel_rays_and_one_scale() {
    let home = Home::with_hills();
    home.succeeds(
        "render hills.asc --projection orthographic --set picture.view_height=300 --size 200x150 --pixel-error 0.1 \
         --eye 300,120,250 --heading 30 --pitch -50 -o a.png --depth a.tif",
    );
    let (heading, pitch) = (30_f64.to_radians(), -50_f64.to_radians());
    let forward = dvec3(heading.sin() * pitch.cos(), pitch.sin(), -heading.cos() * pitch.cos());
    let right = forward.cross(DVec3::Y).normalize();
    let seen = home.depths("a.tif").into_iter().filter(|(_, depth)| depth.is_finite());
    let mut depths = Vec::new();
    for (pixel, depth) in seen {
        let aside = (pixel - dvec2(100.0, 75.0)) * 2.0;
        let point = dvec3(300.0, 120.0, 250.0) + right * aside.x + forward.cross(right) * aside.y + forward * depth;
        assert!((point.y - ground(point.x, point.z)).abs() < 1.0, "{pixel} shows {point}");
        depths.push(depth);
    }
    assert!(depths.len() > 28_000 && depths.iter().any(|&depth| depth < -50.0), "{}", depths.len());

    home.write("tower.obj", TOWER);
    home.succeeds(
        "render tower.obj --up y --projection orthographic --set picture.view_height=60 --size 120x120 --eye 0,15,9 \
         --heading 0 -o a.png --depth a.tif",
    );
    let wall = Vec::from_iter(home.depths("a.tif").into_iter().filter(|(_, depth)| depth.is_finite()));
    assert!(wall.len() == 20 * 60 && wall.iter().all(|(_, depth)| (depth - 4.0).abs() < 1e-3));
}

#[test]
fn a_panorama_has_each_bearing_in_its_column() {
    let home = Home::with_hills();
    home.succeeds(
        "render hills.asc --projection panorama --size 720x120 --eye 300,170,250 --pitch -20 --pixel-error 0.1 \
         -o a.png --depth a.tif",
    );
    let radius = 720.0 / TAU;
    let seen = Vec::from_iter(home.depths("a.tif").into_iter().filter(|(_, depth)| depth.is_finite()));
    for &(pixel, depth) in &seen {
        let (bearing, rise) = (pixel.x / radius, (60.0 - pixel.y) / radius - 20_f64.to_radians().tan());
        let point = dvec3(300.0, 170.0, 250.0) + dvec3(bearing.sin(), rise, -bearing.cos()) * depth;
        assert!((point.y - ground(point.x, point.z)).abs() < 1.0, "{pixel} shows {point}");
    }
    assert!(seen.len() > 720 * 60);
    assert_fails(&mut home.billod("render hills.asc --projection panorama -o a.png"), 2, "needs --eye");
}

#[test]
fn a_map_has_a_pixel_for_each_sample_where_a_gis_has_it() {
    let home = Home::new();
    // A plane that rises to the east, with cells that are not square, one void and one spike.
    let height = |x, z| match (x, z) {
        (7, 4) => "-9999 ".into(),
        (20, 12) => "900 ".into(),
        _ => format!("{} ", 100 + 5 * x),
    };
    let rows: String = (0..20).map(|z| (0..30).map(|x| height(x, z)).collect::<String>() + "\n").collect();
    home.write(
        "a.asc",
        format!("ncols 30\nnrows 20\nxllcorner 5000\nyllcorner 7000\ndx 10\ndy 20\nnodata_value -9999\n{rows}"),
    );
    let plain = "--projection map --style hillshade --set light.shadows=false --set light.valley_shading=0";
    home.succeeds(&format!("render a.asc {plain} -o map.tif"));
    home.succeeds(&format!("render a.asc {plain} --size 60x80 -o fine.tif"));
    for (name, cell) in [("map.tif", [10.0, 20.0, 0.0]), ("fine.tif", [5.0, 5.0, 0.0])] {
        let tag = |code| home.tiff(name).ifd(0).unwrap().tag(code).unwrap().value.clone();
        assert_eq!(tag(33550), tiff_reader::TagValue::Double(cell.into()));
        assert_eq!(tag(33922), tiff_reader::TagValue::Double(vec![0.0, 0.0, 0.0, 5000.0, 7400.0, 0.0]));
    }
    let map = home.tiff("map.tif").read_image::<u8>(0).unwrap();
    assert_eq!(map.shape(), [20, 30, 4]);
    // Lambert's law, for a sun in the north-west and 45° high.
    let expected = 1.0 + 254.0 * dvec3(-0.5, 1.0, 0.0).normalize().dot(dvec3(-0.5, 0.5_f64.sqrt(), -0.5));
    for (x, z) in (0..30_usize).flat_map(|x| (0..20_usize).map(move |z| (x, z))) {
        assert_eq!(map[[z, x, 3]], if (x, z) == (7, 4) { 0 } else { 255 }, "at {x}, {z}");
        let is_plain = [(7, 4), (20, 12)].iter().all(|&(column, row)| x.abs_diff(column).max(z.abs_diff(row)) > 1);
        assert!(!is_plain || (f64::from(map[[z, x, 0]]) - expected).abs() < 2.0, "{} at {x}, {z}", map[[z, x, 0]]);
    }
    assert!(map[[12, 19, 0]] > 100 && map[[12, 21, 0]] < 10);
    assert_fails(&mut home.billod("render a.asc --projection map --eye 1,2,3 -o map.tif"), 2, "no camera");
}

#[test]
fn a_map_of_a_project_has_a_pixel_for_each_sample_whatever_window_saved_it() {
    let home = Home::with_hills();
    home.write("a.billod-project", "version = 1\n[[layer]]\nfiles = hills.asc\n[settings]\nwindow.size = [90, 40]");
    home.write("window.toml", "size = [200, 100]");
    for (options, size) in [
        ("", (90, 40)),
        ("--projection map --config window.toml", (60, 50)),
        ("--projection map --size 30x25", (30, 25)),
        ("--projection map --set size=30x25", (30, 25)),
    ] {
        home.succeeds(&format!("render a.billod-project {options} -o a.png"));
        assert_eq!(home.picture("a.png").dimensions(), size, "{options}");
    }
}

#[test]
fn a_cropped_map_is_that_part_of_the_whole_with_the_shadows_that_fall_into_it() {
    let home = Home::with_hills();
    let map = "render hills.asc --projection map --style elevation --set light.sun_elevation=8";
    home.succeeds(&format!("{map} -o whole.tif"));
    home.succeeds(&format!("{map} --crop 200,100,455,300 -o part.tif"));
    let [whole, part] = ["whole.tif", "part.tif"].map(|name| home.tiff(name).read_image::<u8>(0).unwrap());
    assert_eq!(part.shape(), [21, 27, 4]);
    for (at, level) in part.indexed_iter() {
        assert!(level.abs_diff(whole[[at[0] + 10, at[1] + 20, at[2]]]) <= 1, "at {at:?}");
    }
    let tie_point = home.tiff("part.tif").ifd(0).unwrap().tag(33922).unwrap().value.clone();
    assert_eq!(tie_point, tiff_reader::TagValue::Double(vec![0.0, 0.0, 0.0, 500_195.0, 4_000_395.0, 0.0]));
    assert_fails(&mut home.billod("render hills.asc --crop 200,100,455,300 -o a.png"), 2, "--projection map");

    home.write("globe.asc", format!("ncols 36 nrows 18 xllcorner 0 yllcorner -90 cellsize 10{}", " 5".repeat(648)));
    home.write("globe.prj", "EPSG:4326");
    home.succeeds("render globe.asc --projection map --crop 20N,100E,50N,150W -o a.png");
    assert_fails(&mut home.billod("render globe.asc --projection map --crop 20N,30W,50N,30E -o a.png"), 2, "each side");
}

#[test]
fn a_smooth_flight_clears_the_ground_and_a_straight_one_that_does_not_is_reported() {
    let home = Home::with_hills();
    let stored =
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/path-2.toml")).unwrap();
    home.write("smooth.toml", &stored);
    home.write("straight.toml", stored.replace("version = 2\nclearance = 20", "version = 1"));
    let film = "render hills.asc --size 16x12 --frames 21 -o a.gif --stats a.json --path";
    let eyes = || {
        let stats = (1..=21)
            .map(|number| serde_json::from_slice::<serde_json::Value>(&home.read(&format!("a-{number:04}.json"))));
        Vec::from_iter(stats.map(|stats| serde_json::from_value::<DVec3>(stats.unwrap()["eye"].clone()).unwrap()))
    };
    assert_eq!(home.warnings(&format!("{film} smooth.toml")), "");
    assert!(eyes().iter().all(|eye| eye.y > ground(eye.x, eye.z) + 5.0));

    let warning = home.warnings(&format!("{film} straight.toml"));
    let buried = eyes().iter().filter(|eye| eye.y < ground(eye.x, eye.z)).count();
    assert!(warning.contains(&format!("underground in {buried} of 21 frames")), "{warning}");
    assert!(eyes()[5].abs_diff_eq(dvec3(160.0, 125.0, 110.0), 1e-9));
    assert!(home.warnings("render hills.asc --size 16x12 --eye 0,90,0 -o a.png").contains("10.0 m underground"));
}

/// Through the real ffmpeg, under names that a shell or ffmpeg itself could take for something else.
#[cfg(unix)]
#[test]
fn films_hold_the_frames_whatever_they_are_called() {
    let home = Home::with_hills();
    home.write(
        "p.toml",
        "[[view]]\neye = 0,300,0\nlook_at = 300,0,250\n[[view]]\neye = 600,300,0\nlook_at = 300,0,250",
    );
    let film = "render hills.asc --style elevation --size 96x64 --path p.toml --frames 6 --seconds 2";
    home.succeeds(&format!("{film} -o a.png"));
    let frames = Vec::from_iter((1..=6).flat_map(|number| home.picture(&format!("a-{number:04}.png")).into_raw()));
    for name in ["-y $(touch b);%d.mp4", "pipe:1.webm", "a.gif"] {
        assert!(home.billod(film).arg(format!("--output={name}")).status().unwrap().success());
        std::fs::rename(home.path(name), home.path("film")).unwrap();
        let labels = String::from_utf8(home.program("ffmpeg").args(["-i", "film"]).output().unwrap().stderr).unwrap();
        assert!(name.ends_with("gif") || labels.contains("yuv420p(tv, bt709,"), "{labels}");
        let decode = "-v error -i film -r 3 -f rawvideo -pix_fmt rgb24 -";
        let decoded = home.program("ffmpeg").args(decode.split(' ')).output().unwrap().stdout;
        assert_eq!(decoded.len(), frames.len(), "{name}");
        let error: f64 = decoded.iter().zip(&frames).map(|(a, b)| f64::from(a.abs_diff(*b))).sum();
        assert!(error < 5.0 * frames.len() as f64, "{name}: {}", error / frames.len() as f64);
    }
    assert!(!home.path("b").exists());

    home.write("old.mp4", "old");
    assert_fails(home.billod(&format!("{film} -o old.mp4")).env("PATH", home.path("bin")), 1, "Install ffmpeg");
    home.write("bin/ffmpeg", "#!/bin/sh\necho no such codec >&2\nexit 1\n");
    std::fs::set_permissions(home.path("bin/ffmpeg"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    assert_fails(home.billod(&format!("{film} -o old.mp4")).env("PATH", home.path("bin")), 1, "no such codec");
    assert!(home.read("old.mp4") == b"old" && home.drafts("") == 0);
    assert_fails(&mut home.billod("render hills.asc -o a.mp4"), 2, "needs --path");
}

/// Level ground in degrees, 0.1° a side from 7° E, 46° N, with a track that runs north and a summit north-east of its middle.
fn with_plain() -> Home {
    let home = Home::new();
    let rows = ("500 ".repeat(100) + "\n").repeat(100);
    home.write("plain.asc", format!("ncols 100\nnrows 100\nxllcorner 7\nyllcorner 46\ncellsize 0.001\n{rows}"));
    let track = r#"<trk><trkseg><trkpt lat="46.03" lon="7.05"/><trkpt lat="46.08" lon="7.05"/></trkseg></trk>"#;
    home.write("track.gpx", format!("<gpx>{track}</gpx>"));
    home.write("top.gpx", r#"<gpx><wpt lat="46.06" lon="7.0644"><name>Grande Tête</name></wpt></gpx>"#);
    home
}

/// The columns in which two pictures differ.
fn changed_columns(first: &RgbaImage, second: &RgbaImage) -> [u32; 2] {
    let changed = || first.enumerate_pixels().filter(|&(x, y, pixel)| *pixel != second[(x, y)]).map(|(x, ..)| x);
    [changed().min().unwrap(), changed().max().unwrap()]
}

#[test]
fn a_name_stands_at_its_bearing_in_a_panorama_and_at_its_place_on_a_map() {
    let home = with_plain();
    for (picture, column) in [
        ("--projection panorama --eye 46.05N,7.05E,+50 --size 720x120", 90),
        ("--projection map --size 200x200 --set picture.tile_size=48", 129),
    ] {
        home.succeeds(&format!("render plain.asc {picture} -o bare.png"));
        home.succeeds(&format!("render plain.asc top.gpx {picture} -o named.png"));
        let [left, right] = changed_columns(&home.with_alpha("bare.png"), &home.with_alpha("named.png"));
        assert!(left.midpoint(right).abs_diff(column) <= 2 && right - left > 50, "{picture}: {left} to {right}");
    }
}

#[test]
fn a_scale_bar_is_as_long_as_it_says() {
    let home = Home::with_hills();
    // The map is 600 m wide, so the longest round length within 220 pixels is 100 m.
    home.succeeds(
        "render hills.asc --projection map --size 720x500 --style elevation --set picture.scale_bar=true -o a.png",
    );
    let picture = home.with_alpha("a.png");
    let length = |row| {
        let inked = || (0..720).filter(|&x| matches!(picture[(x, row)].0, [..50, ..50, ..50, 255]));
        inked().max().zip(inked().min()).map_or(0, |(last, first)| last + 1 - first)
    };
    // The lowest rows with ink are the bar's.
    let bar = (450..500).rev().map(length).filter(|&length| length > 0).nth(2).unwrap();
    assert!(bar.abs_diff(100 * 720 / 600) <= 2, "{bar}");
}

#[test]
fn a_flight_follows_a_track_from_behind() {
    let home = with_plain();
    home.succeeds("render plain.asc --path track.gpx --frames 2 --size 16x12 -o a.png --stats a.json");
    let [first, last] = ["a-0001.json", "a-0002.json"].map(|name| {
        let stats: serde_json::Value = serde_json::from_slice(&home.read(name)).unwrap();
        ["eye", "look_at"].map(|key| serde_json::from_value::<DVec3>(stats[key].clone()).unwrap())
    });
    for [eye, target] in [first, last] {
        assert!((eye.x - 3830.0).abs() < 20.0 && eye.y > 600.0 && target.z < eye.z - 90.0 && target.y < eye.y, "{eye}");
    }
    // Its 0.05° are 5,560 m.
    assert!((first[0].z - last[0].z - 5560.0).abs() < 200.0);
    assert_fails(&mut home.billod("render plain.asc --path top.gpx -o a.gif"), 1, "no line");
    home.write("far.gpx", String::from_utf8(home.read("track.gpx")).unwrap().replace("7.05", "9"));
    assert_fails(&mut home.billod("render plain.asc --path far.gpx -o a.gif"), 1, "lies on the ground");
}
