//! Lessons, inspecting, placing and walking, in the real window and from the command line.

use crate::desktop::{Desktop, wait_for};
use crate::{Home, assert_fails};

const SIZE: &str = "--size 860x640";

/// A red wall in front of a green one, on a floor.
fn with_walls() -> Home {
    let home = Home::with_hills();
    home.write("walls.mtl", "newmtl Brick\nKd 1 0 0\nnewmtl Moss\nKd 0 1 0\nnewmtl Slate\nKd 0.3 0.3 0.3\n");
    let wall = |name, material, z| {
        format!("o {name}\nusemtl {material}\nv -9 0 {z}\nv 9 0 {z}\nv 9 6 {z}\nv -9 6 {z}\nf -4 -3 -2 -1\n")
    };
    let floor = "o Floor\nusemtl Slate\nv -9 0 -9\nv -9 0 19\nv 9 0 19\nv 9 0 -9\nf -4 -3 -2 -1\n";
    home.write(
        "walls.obj",
        format!("mtllib walls.mtl\n{}{}{floor}", wall("Front wall", "Brick", 2), wall("Back wall", "Moss", -2)),
    );
    home
}

fn middle(picture: &image::RgbImage) -> [u8; 3] {
    picture.get_pixel(picture.width() / 2, picture.height() / 2).0
}

fn sets(desktop: &Desktop, words: &str) {
    wait_for(words, || desktop.view().contains(words).then_some(()));
}

#[test]
fn info_names_the_materials_and_the_objects() {
    let home = with_walls();
    let facts = home.json("info walls.obj --json");
    assert_eq!(facts["material_names"], serde_json::json!(["Brick", "Moss", "Slate"]));
    assert_eq!(facts["object_names"], serde_json::json!(["Front wall", "Back wall", "Floor"]));
    assert!(home.succeeds("info walls.obj").contains(r#"materials "Brick", "Moss", "Slate""#));
}

#[test]
fn a_lesson_is_rendered_with_any_other_option_over_it() {
    let home = Home::with_hills();
    let triangles = |arguments: &str| home.stats(arguments)["scene_triangles"].as_u64().unwrap();
    let [quadtree, octree] = ["--lesson quadtree", "--lesson OCTREE"].map(triangles);
    assert!(octree < quadtree * 2 / 3 && triangles("--lesson quadtree --culling octree --eye 30,9,9") == octree);
    assert_fails(&mut home.billod("render --lesson kd-tree -o a.png"), 2, "height-test, normal-test");
    assert_fails(&mut home.billod("render hills.asc --lesson bsp -o a.png"), 2, "leave out the files");
}

#[test]
fn lessons_are_followed_in_the_window_and_leaving_puts_back_what_was_open() {
    let desktop = Desktop::open(Home::with_hills(), &format!("hills.asc {SIZE} --style slope"), "vulkan");
    desktop.xdotool("key l");
    sets(&desktop, "contours");
    let (view, picture) = (desktop.view(), desktop.screenshot());
    ["Lessons", "The octree", "Fold this page away"].iter().for_each(|name| desktop.click(name));
    desktop.is_titled("The octree");
    desktop.sees("of 8\u{2009}246 triangles");
    desktop.sees("Outside it: skipped");
    desktop.choose("Culling", "None");
    desktop.sees("8\u{2009}246 of 8\u{2009}246 triangles");

    desktop.click("Next");
    desktop.sees("Third");
    desktop.xdotool("key comma");
    desktop.sees("Levels shown: 2");
    desktop.loses("Third");
    desktop.click("Be the eye");
    wait_for("the frozen eye", || (desktop.point("--eye").y == 1.65).then_some(()));
    desktop.click("Look on");
    desktop.click("Leave the lesson");
    desktop.is_titled("hills.asc");
    assert_eq!(desktop.view(), view);
    assert!(desktop.screenshot() == picture && desktop.errors().is_empty());
}

#[test]
fn a_click_names_a_part_which_can_be_hidden_isolated_cut_and_walked_past() {
    let desktop = Desktop::open(with_walls(), &format!("walls.obj {SIZE} --eye 0,3,18 --look-at 0,3,0"), "vulkan");
    let shows_in_middle = |channel: usize| {
        let is_strongest =
            |colour: [u8; 3]| (0..3).all(|other| other == channel || colour[other] < colour[channel] / 2);
        wait_for("the wall's colour", || is_strongest(middle(&desktop.screenshot())).then_some(()))
    };
    desktop.xdotool("mousemove --window WINDOW 430 320 click 1");
    desktop.sees("Front wall");
    desktop.sees("Material: Brick");
    desktop.click("Hide");
    shows_in_middle(1);
    // The copied view carries a name with a space in it to `render`.
    let line = desktop.view().replacen("billod", &format!("{} render -o same.png", env!("CARGO_BIN_EXE_billod")), 1);
    assert!(desktop.home.program("sh").args(["-c", &line]).status().unwrap().success(), "{line}");
    assert!(desktop.home.picture("same.png") == desktop.screenshot());

    desktop.xdotool("key g");
    wait_for("the floor", || (desktop.point("--eye").y == 1.65).then_some(()));
    desktop.xdotool("keydown shift keydown Up");
    wait_for("the back wall", || (desktop.point("--eye").z < -1.6).then_some(()));
    desktop.xdotool("keyup Up keyup shift key g Home");

    desktop.click("Show everything");
    shows_in_middle(0);
    desktop.xdotool("mousemove --window WINDOW 420 330 click 1");
    desktop.choose("Cut away", "South");
    sets(&desktop, "section=south");
    desktop.xdotool("key i");
    sets(&desktop, "cutaway.isolate");
    desktop.xdotool("key u");
    wait_for("everything", || (!desktop.view().contains("cutaway")).then_some(()));
    assert_eq!(desktop.errors(), "");
}

#[test]
fn handles_move_turn_and_scale_a_model_on_the_ground() {
    let arguments = format!("hills.asc walls.obj {SIZE} --eye 295,260,330 --look-at 295,100,245");
    let desktop = Desktop::open(with_walls(), &arguments, "vulkan");
    desktop.xdotool("key t");
    for (handle, [right, down], setting) in
        [("Turn", [70, 20], "rotate"), ("Scale", [40, 30], "scale"), ("Move", [-90, 0], "at")]
    {
        // A screenshot waits for a frame, so each step is seen by itself however slow the machine is.
        desktop.screenshot();
        desktop.screenshot();
        let [x, y] = desktop.control(&format!("{handle} handle")).at;
        for step in [format!("mousemove --window WINDOW {x} {y}"), "mousedown 1".into()] {
            desktop.xdotool(&step);
            desktop.screenshot();
        }
        desktop.xdotool(&format!("mousemove_relative -- {right} {down}"));
        sets(&desktop, &format!("--{setting} "));
        desktop.xdotool("mouseup 1");
    }
    assert!(desktop.point("--at").x < 280.0 && desktop.point("--look-at").x == 295.0, "the camera must stay");
    desktop.click("Put it back");
    wait_for("its own place", || (!desktop.view().contains("--at")).then_some(()));
}
