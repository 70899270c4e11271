//! Each command doing its job.

use serde_json::json;

use crate::{Home, asset};

#[test]
fn info_reports_terrains_and_models() {
    let home = Home::with_hills();
    let facts = home.json("info hills.asc --json");
    assert_eq!(
        [&facts["kind"], &facts["width"], &facts["height"], &facts["voids"]],
        [&json!("terrain"), &json!(60), &json!(50), &json!(0)]
    );
    assert_eq!(facts["spacing"], json!([10.0, 10.0]));
    assert_eq!(home.json("info hills.asc --json --spacing 2,3")["spacing"], json!([2.0, 3.0]));

    home.write("roof.OBJ", "v 0 0 0\nv 2 0 0\nv 0 3 0\nf 1 2 3\n");
    let facts = home.json("info roof.OBJ --json --up z");
    assert_eq!([&facts["kind"], &facts["triangles"], &facts["area"]], [&json!("scene"), &json!(1), &json!(3.0)]);
    assert_eq!(facts["bounds"], json!([[0.0, 0.0, -3.0], [2.0, 0.0, 0.0]]));
}

#[test]
fn render_writes_a_picture_its_depth_and_its_counts() {
    let home = Home::new();
    home.write("flat.asc", "ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1000\n-5 -5\n-5 -5\n");
    let stats = home.stats("flat.asc --eye 500,95,500 --look-at=500,-5,500 --depth depth.tif --pixel-error 0");
    assert_eq!(
        [&stats["culling"], &stats["terrain_triangles"], &stats["scene_triangles"]],
        [&json!("auto"), &json!(2), &json!(0)]
    );
    assert_eq!(home.picture("out.png").dimensions(), (200, 150));
    let depth = home.json("info depth.tif --json");
    assert!(["min", "max"].iter().all(|key| (depth[key].as_f64().unwrap() - 100.0).abs() < 1e-3), "{depth}");

    assert_eq!(stats["pixel_error_guaranteed"], true);
    assert_eq!(
        home.stats("flat.asc --set detail.height_test=false --eye -100,50,-100")["pixel_error_guaranteed"],
        false
    );
}

#[test]
fn opengl_draws_what_the_first_back_end_does() {
    let home = Home::new();
    for look in ["draw=shaded", "draw=wireframe", "draw=points"] {
        let arguments = format!("render --size 300x200 --pixel-error 6 --set {look} --set contours=on -o");
        home.succeeds(&format!("{arguments} first.png"));
        let backend = if cfg!(target_os = "linux") { "gl" } else { "metal,dx12,vulkan" };
        assert!(home.billod(&format!("{arguments} gl.png")).env("WGPU_BACKEND", backend).status().unwrap().success());
        let (first, gl) = (home.picture("first.png"), home.picture("gl.png"));
        let differing = first.iter().zip(gl.iter()).filter(|(a, b)| a.abs_diff(**b) > 60).count();
        assert!(
            differing * if look == "draw=shaded" { 100 } else { 12 } < first.len(),
            "{differing} differ with {look}"
        );
    }
}

#[test]
fn a_path_gives_numbered_frames_and_a_row_for_each_mode() {
    let home = Home::new();
    home.write("museum.plan", asset("museum.plan"));
    home.write(
        "walk.toml",
        "[[view]]\neye = [3, 1.6, 3]\nlook_at = [9, 1.6, 5]\n[[view]]\neye = [5, 1.6, 4]\nlook_at = [5, 1.6, 9]\n",
    );
    home.succeeds("render museum.plan --path walk.toml --frames 3 --size 90x60 -o film.png");
    assert_ne!(home.picture("film-0001.png"), home.picture("film-0003.png"));
    assert!(!home.path("film-0004.png").exists());

    let rows = home.json("bench museum.plan --path walk.toml --frames 5 --size 90x60 --culling all --json");
    let names: Vec<_> = rows.as_array().unwrap().iter().map(|row| row["culling"].as_str().unwrap()).collect();
    assert_eq!(names, ["auto", "none", "quadtree", "octree", "bsp", "portal"]);
    let median = |row: usize, key: &str| rows[row][key]["median"].as_f64().unwrap();
    assert!(median(5, "triangles") < median(1, "triangles") && rows[0]["frames"] == 5);
    assert!(
        ["frame_ms", "cull_ms", "lod_update_ms"]
            .iter()
            .all(|key| rows[0][key]["p99"].as_f64().unwrap() >= median(0, key))
    );
}

#[test]
fn exports_follow_their_bounds_and_read_back() {
    let home = Home::with_hills();
    let triangles = |arguments: &str, name: &str| {
        let said = home.succeeds(&format!("export hills.asc {arguments} -o {name}"));
        let count = home.json(&format!("info {name} --json"))["triangles"].as_u64().unwrap();
        assert!(said.contains(&format!(" {count} triangles")), "{said}");
        count
    };
    assert_eq!(triangles("--eye 0,0,0 --pixel-error 0", "all.obj"), 2 * 59 * 49);
    assert!(triangles("--max-error 4", "rough.glb") < triangles("--max-error 0.5", "fine.glb"));
    assert!(triangles("--eye -90000,9000,0", "far.obj") < triangles("--eye 300,200,300", "near.obj"));
}

#[test]
fn a_solid_has_its_bridges_unless_holes_are_kept_and_never_what_is_absent() {
    // One void inside and one on the border. Each takes the triangles around it: 8 and 4, of 50 m² each.
    let row =
        |z| (0..20).map(|x| if [(10, 10), (0, 4)].contains(&(x, z)) { "-9999 " } else { "7 " }).collect::<String>();
    let home = Home::new();
    let rows: Vec<_> = (0..20).map(row).collect();
    home.write("lake.asc", format!("ncols 20\nnrows 20\ncellsize 10\nnodata_value -9999\n{}", rows.join("\n")));
    for (setting, missing) in [("", 200.0), ("--set voids=holes", 600.0)] {
        home.succeeds(&format!("export lake.asc -o lake.stl {setting}"));
        let (mut top, mut open_edges) = (0.0, std::collections::HashSet::new());
        for face in home.read("lake.stl")[84..].chunks(50) {
            let [a, b, c] = [12, 24, 36].map(|start| <[u8; 12]>::try_from(&face[start..start + 12]).unwrap());
            for edge in [[a, b], [b, c], [c, a]] {
                assert!(open_edges.remove(&[edge[1], edge[0]]) || open_edges.insert(edge));
            }
            let [a, b, c] = [a, b, c].map(bytemuck::cast::<_, billod::glam::Vec3>);
            top += (b - a).cross(c - a).z.max(0.0) / 2.0;
        }
        assert!(open_edges.is_empty() && top == 190.0 * 190.0 - missing, "{top} m² with {setting:?}");
    }
}

#[test]
fn settings_are_layered() {
    let home = Home::new();
    home.write("config/billod/config.toml", "[camera]\nfov = 50\nspeed = 2\nfast = 3\n");
    home.write("more.toml", "[camera]\nspeed = 4\nfast = 6\n");
    let has = |arguments: &str, lines: &[&str]| {
        lines.iter().all(|line| home.succeeds(arguments).lines().any(|own| own == *line))
    };
    assert!(has("config --config more.toml --set camera.fast=7", &["speed = 4.0", "fast = 7.0"]));
    assert!(!cfg!(target_os = "linux") || has("config --config more.toml", &["fov = 50.0"]));
    assert!(has("--no-config config --size 30x20", &["fov = 60.0", "size = [30, 20]"]));
    home.write("saved.toml", home.succeeds("config --fov 33"));
    assert_eq!(home.succeeds("config --no-config --config saved.toml").as_bytes(), home.read("saved.toml"));
}

#[test]
fn compiled_and_streamed_files_give_the_pictures_of_their_sources() {
    let home = Home::new();
    home.write("museum.plan", asset("museum.plan"));
    home.succeeds("generate terrain --samples 1500 --seed 4 -o range.tif");
    for source in ["museum.plan", "range.tif"] {
        home.succeeds(&format!("compile {source} -o made.billod"));
        let shown = |file: &str| (home.stats(&format!("{file} --culling portal")), home.picture("out.png"));
        assert!(shown(source) == shown("made.billod"), "{source}");
    }
    assert!(!home.succeeds("cache list").contains("range.tif"));
    let tight = "--set memory.budget=30 --set cache_folder=tiles";
    assert_eq!(
        home.stats(&format!("range.tif {tight}"))["terrain_triangles"],
        home.stats("range.tif")["terrain_triangles"]
    );
    assert_eq!(home.stats(&format!("range.tif {tight} --pixel-error 0"))["pixel_error_guaranteed"], false);
    assert!(home.succeeds(&format!("cache list {tight}")).contains("range.tif"));
    home.succeeds(&format!("cache clear {tight}"));
    assert!(!home.succeeds(&format!("cache list {tight}")).contains("range.tif"));
}

#[test]
fn a_model_in_map_coordinates_stands_on_its_terrain() {
    let home = Home::with_hills();
    // A roof at 300 m over sample (20, 30), which is 200 m east and 190 m north of the south-west one.
    home.write("up_z.obj", "v 500190 4000180 300\nv 500220 4000180 300\nv 500190 4000210 300\nf 1 2 3\n");
    home.write("up_y.obj", "v 500190 300 -4000180\nv 500220 300 -4000180\nv 500190 300 -4000210\nf 1 2 3\n");
    for model in ["up_z.obj", "up_z.obj --up z", "up_y.obj"] {
        home.stats(&format!("hills.asc {model} --eye 200,310,300 --look-at 200,0,300 --fov 20 --depth depth.tif"));
        assert!((home.json("info depth.tif --json")["max"].as_f64().unwrap() - 10.0).abs() < 1e-3, "{model}");
    }
}

#[test]
fn the_generated_citadel_opens() {
    let home = Home::new();
    home.succeeds("generate citadel --seed 2 -o town.obj");
    let facts = home.json("info town.obj --json");
    assert!(
        facts["triangles"].as_u64().unwrap() > 60_000
            && facts["textures"].as_u64().unwrap() > 3
            && facts["warnings"] == json!([])
    );
}

/// These files are never made again: they stand for what users have stored.
#[test]
fn files_stored_by_each_format_version_still_open() {
    let home = Home::new();
    home.copy_files(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored").as_ref());
    let terrain = home.json("info terrain-1.billod --json");
    assert_eq!([&terrain["max"], &terrain["mean"], &terrain["voids"]], [&json!(5.0), &json!(3.1), &json!(1)]);
    assert_eq!(home.stats("terrain-1.billod --pixel-error 0 --culling none")["terrain_triangles"], 4);
    assert_eq!(home.json("info model-1.billod --json")["area"], 9.0);
    let config = home.succeeds("config --config config-1.toml");
    assert!(config.contains("\nfov = 42.0\n") && config.contains("\nforward = [\"W\"]\n"));
    home.succeeds(
        "render model-1.billod --culling portal --path path-1.toml --size 40x30 -o film.png --stats film.json",
    );
    let last: serde_json::Value = serde_json::from_slice(&home.read("film-0004.json")).unwrap();
    assert_eq!([&last["eye"], &last["scene_triangles"]], [&json!([1.0, 1.0, 7.0]), &json!(2)]);
}

#[test]
fn a_stored_project_is_its_files_settings_and_view_and_options_go_over_it() {
    let home = Home::new();
    home.copy_files(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored").as_ref());
    let stats = home.stats("project-1.billod-project --style elevation");
    assert!(stats["eye"] == json!([4.0, 14.0, 16.0]) && stats["scene_triangles"] == 0);
    let from_project = home.picture("out.png");
    let look_at = stats["look_at"].to_string().replace(['[', ']'], "");
    home.stats(&format!("terrain-1.billod --style elevation --exaggeration 1.5 --eye 4,14,16 --look-at {look_at}"));
    assert!(from_project == home.picture("out.png"));
    let mut viewer = billod::viewer::Viewer::open(&[home.path("project-1.billod-project")], &[]).unwrap();
    assert_eq!((viewer.camera().eye.y, viewer.picture().unwrap().dimensions()), (14.0, (320, 200)));
}

#[test]
fn the_lesson_shows_every_mode_culling_the_floor_plan() {
    let home = Home::new();
    home.write("museum.plan", asset("museum.plan"));
    let rows =
        home.json("bench museum.plan --set leaf_faces=4 --set leaf_triangles=4 --culling all --size 64x36 --json");
    let sent = |mode: &str| {
        let row = rows.as_array().unwrap().iter().find(|row| row["culling"] == mode).unwrap();
        row["triangles"]["median"].as_f64().unwrap()
    };
    for mode in ["quadtree", "octree", "bsp"] {
        assert!(sent("portal") < sent(mode) && sent(mode) < sent("none") * 0.8, "{rows:#}");
    }
}

#[test]
fn places_times_and_drapes_reach_the_picture() {
    let home = Home::new();
    home.write(
        "a.asc",
        format!("ncols 3 nrows 3 xllcenter 1.3878 yllcenter 42.6569 cellsize 0.01{}", " 900".repeat(9)),
    );
    home.write("a.prj", "Projection GEOGRAPHIC\nDatum WGS84\nUnits DD");
    for (name, colour) in [("red.png", [220, 0, 0]), ("blue.png", [0, 0, 220])] {
        image::RgbImage::from_pixel(4, 4, colour.into()).save(home.path(name)).unwrap();
    }
    let render = "render a.asc --size 32x32 -o a.png --stats a.json --eye 42.6669N,1.3978E,+50 --pitch -90";
    home.succeeds(&format!("{render} --time 2027-06-21T07:00+02:00"));
    let stats: serde_json::Value = serde_json::from_slice(&home.read("a.json")).unwrap();
    // The sun is pvlib's.
    for (found, expected) in [(&stats["sun"][0], 63.532), (&stats["sun"][1], 6.084), (&stats["eye"][1], 950.0)] {
        assert!((found.as_f64().unwrap() - expected).abs() < 0.05, "{stats}");
    }
    for (opacities, is_blue) in [("1,0.9", true), ("1,0.1", false)] {
        home.succeeds(&format!("{render} --texture red.png --texture blue.png --texture-opacity {opacities}"));
        let [red, _, blue] = home.picture("a.png")[(16, 16)].0;
        assert_eq!(blue > red, is_blue, "{red} {blue}");
    }
}
