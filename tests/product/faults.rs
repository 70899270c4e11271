//! Each way of going wrong gives one clear message and the right status, and harms nothing.

use crate::{Home, assert_fails, hills};

#[test]
fn bad_files_fail_with_their_name_and_cause() {
    let home = Home::new();
    home.write("cut.asc", &hills(1.0)[..3000]);
    home.write("void.asc", "ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1\nnodata_value 9\n9 9\n9 9\n");
    home.write("words.tif", "not a terrain at all");
    home.write("broken.obj", "v 0 0 0\nf 1 2 \u{1b}[31m3\n");
    home.write("old.billod", "BILLOD but not really, and padded out to be longer than a header is");
    for (file, words) in [
        ("gone.tif", "gone.tif: no such file"),
        ("cut.asc", "cut.asc"),
        ("void.asc", "void"),
        ("words.tif", "words.tif"),
        ("broken.obj", "broken.obj, line 2"),
        ("old.billod", "old.billod"),
    ] {
        for command in ["info", "render -o out.png", "export -o out.obj", "bench", "compile -o out.billod"] {
            let words = if command.starts_with("export") && file == "broken.obj" { "is a model" } else { words };
            assert_fails(&mut home.billod(&format!("{command} {file}")), 1, words);
        }
    }
    assert!(!home.billod("info broken.obj").output().unwrap().stderr.contains(&0x1b));
    assert!(["out.png", "out.obj", "out.billod"].iter().all(|name| !home.path(name).exists()));
}

#[test]
fn wrong_usage_is_status_two() {
    let home = Home::with_hills();
    for (arguments, words) in [
        ("render hills.asc", "--output"),
        ("render hills.asc -o out.bmp", ".png"),
        ("render -o out.png --eye 1,2", "three numbers"),
        ("render -o out.png --eye 1,2,3 --look-at 1,2,3", "same point"),
        ("render -o out.png --size 0x9", "--size"),
        ("render -o out.png --culling octtree", "the nearest is `octree`"),
        ("render -o out.png --culling all", "--culling"),
        ("render hills.asc -o out.png --pixel-error -1", "between"),
        ("info hills.asc --style slope", "`info` does not use --style"),
        ("render hills.asc -o out.png --eye 42N,1E", "give X,Y,Z"),
        ("render hills.asc -o out.png --time 2027-06-21T07:00Z", "known place on the Earth"),
        ("export hills.asc -o out.glb --style natural --time 2027-06-21T07:00Z", "known place on the Earth"),
        ("render hills.asc -o out.png --scale 2", "places a model"),
        ("config --set look.exageration=2", "`look.exaggeration`"),
        ("export hills.asc -o out.obj --eye 1,2,3 --max-error 1", "--max-error with --eye"),
        ("export hills.asc -o out.xyz", "out.xyz"),
        ("generate citadel --samples 9 -o out.obj", "does not use --samples"),
        ("render hills.asc -o out.tif --depth ./out.tif", "--depth has the name of another output"),
    ] {
        assert_fails(&mut home.billod(arguments), 2, words);
    }
    home.write("bad.toml", "[detail]\n\nnaer = 3\n");
    assert_fails(&mut home.billod("config --config bad.toml"), 1, "bad.toml, line 3");
}

#[test]
fn an_output_is_never_an_input() {
    let home = Home::with_hills();
    home.succeeds("generate terrain --samples 65 -o map.png");
    home.succeeds("compile map.png -o map.billod");
    home.write("mesh.obj.png", home.read("map.png"));
    home.write("my_mesh.obj.png", home.read("map.png"));
    home.write("box.obj", "mtllib box.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    home.write("box.mtl", "newmtl m\nmap_Kd map.png\n");
    let before = [home.read("map.png"), home.read("map.billod")];
    for arguments in [
        "render map.png -o ./map.png",
        "render hills.asc --texture map.png -o map.png",
        "render box.obj -o map.png",
        "render hills.asc -o out.png --stats hills.asc",
        "export hills.asc --texture mesh.obj.png -o mesh.obj",
        "export hills.asc --texture my_mesh.obj.png -o my-mesh.obj",
        "compile map.billod -o map.billod",
    ] {
        assert_fails(&mut home.billod(arguments), 2, "also an input");
    }
    assert!(before == [home.read("map.png"), home.read("map.billod")]);
    assert_fails(&mut home.billod("render hills.asc -o nowhere/out.png"), 1, "cannot write");
}

#[test]
fn every_command_reports_an_assumption_that_changes_the_picture() {
    let home = Home::new();
    home.write("holed.asc", hills(1.0).replacen("100.00", "32767", 1));
    for command in [
        "render holed.asc --size 9x9 -o a.png",
        "export holed.asc -o a.ply",
        "compile holed.asc -o a.billod",
        "export a.billod -o b.ply",
    ] {
        let output = home.billod(command).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && errors.contains("warning: The value 32767 is taken to mark voids"),
            "{errors}"
        );
        assert!(!errors.contains("taken as metres"), "{errors}");
    }
}

#[test]
fn no_output_replaces_a_file_that_a_vrt_names() {
    let home = Home::new();
    let source = r#"<SimpleSource><SourceFilename relativeToVRT="1">tile.png</SourceFilename></SimpleSource>"#;
    home.write(
        "all.vrt",
        format!(r#"<VRTDataset rasterXSize="9" rasterYSize="9"><VRTRasterBand>{source}</VRTRasterBand></VRTDataset>"#),
    );
    image::GrayImage::new(9, 9).save(home.path("tile.png")).unwrap();
    assert_fails(&mut home.billod("render all.vrt --size 9x9 -o tile.png"), 2, "also an input");
}

#[test]
fn an_image_with_no_place_on_a_terrain_with_one_is_pointed_out() {
    let home = Home::with_hills();
    image::RgbImage::new(8, 8).save(home.path("lost.png")).unwrap();
    image::GrayImage::new(9, 9).save(home.path("heights.png")).unwrap();
    let warns = |terrain: &str| {
        let output =
            home.billod(&format!("render {terrain} --texture lost.png --size 9x9 -o out.png")).output().unwrap();
        assert!(output.status.success());
        String::from_utf8_lossy(&output.stderr).contains("warning: The image has no georeferencing")
    };
    assert!(warns("hills.asc") && !warns("heights.png"));
    assert!(home.succeeds("info hills.asc --texture lost.png").contains("stretched over the terrain"));
}

#[test]
fn no_adapter_and_no_display_are_explained() {
    let home = Home::with_hills();
    let without_adapter = |arguments: &str| {
        let mut command = home.billod(arguments);
        command.env("WGPU_BACKEND", "webgpu");
        command
    };
    assert_fails(&mut without_adapter("render hills.asc -o out.png"), 1, "no graphics adapter");
    assert!(
        ["info hills.asc", "export hills.asc -o out.ply"].iter().all(|arguments| without_adapter(arguments)
            .output()
            .unwrap()
            .status
            .success())
    );
    if cfg!(target_os = "linux") {
        assert_fails(&mut home.billod("hills.asc"), 1, "no display");
    }
}

#[test]
fn an_output_that_cannot_be_written_is_reported_before_any_input_is_read() {
    let home = Home::new();
    home.write("junk.tif", "junk");
    for command in [
        "render junk.tif -o gone/a.png",
        "render junk.tif -o a.png --stats gone/a.json",
        "export junk.tif -o gone/a.stl",
        "compile junk.tif -o gone/a.billod",
        "generate citadel -o gone/a.obj",
    ] {
        assert_fails(&mut home.billod(command), 1, "cannot write");
    }
    assert_eq!(home.drafts(""), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn an_interrupt_leaves_no_draft() {
    let home = Home::new();
    let mut work = home.billod("generate terrain --samples 65537 -o huge.billod").spawn().unwrap();
    crate::desktop::wait_for("a draft", || (home.drafts("") > 0).then_some(()));
    home.program("sh").args(["-c", &format!("kill -INT {}", work.id())]).status().unwrap();
    assert_eq!(std::os::unix::process::ExitStatusExt::signal(&work.wait().unwrap()), Some(2));
    assert!(home.drafts("") == 0 && !home.path("huge.billod").exists());
}
