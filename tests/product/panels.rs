//! The panels of the real window.

use glam::{DVec3, dvec3};

use crate::Home;
use crate::desktop::{Desktop, wait_for};
use crate::window::on_hills;

#[test]
fn keys_say_what_they_change_and_the_help_scrolls_and_closes() {
    let desktop = on_hills("");
    desktop.sees("Saved");
    for (key, words) in [
        ("s", "Style: Elevation"),
        ("w", "Draw as: Wireframe"),
        ("Prior", "Largest error: 0.8 px"),
        ("shift+Next", "Full detail within: 25.6 samples"),
        ("4", "Culling: BSP"),
        ("4", "no change"),
        ("x", "Exploded view: 0.4×"),
        ("n", "Walls stop flight: Off"),
        ("f", "frozen"),
        ("f", "follow the camera again"),
        ("Home", "first view"),
        ("Tab", "Tab brings them back"),
        ("Tab", "Panels: On"),
    ] {
        desktop.xdotool(&format!("key {key}"));
        desktop.sees(words);
    }
    desktop.click("Help");
    let heading = desktop.control("Moving").at[1];
    let view = desktop.view();
    desktop.xdotool("mousemove --window WINDOW 280 200 click 5");
    wait_for("the help to scroll", || (desktop.control("Moving").at[1] < heading).then_some(()));
    desktop.xdotool("key Escape");
    desktop.loses("Mouse and keys");
    assert_eq!(desktop.view(), view);
}

#[test]
fn only_controls_that_apply_are_shown_and_using_one_leaves_it_in_place() {
    let desktop = Desktop::open(Home::with_hills(), "hills.asc --size 560x680", "vulkan");
    let sets = |words: &str| wait_for(words, || desktop.view().contains(words).then_some(()));
    desktop.click("Look");
    let contours = desktop.control("Contour lines");
    assert!(!desktop.shows("Contours every") && !desktop.shows("Cut away"));
    desktop.click("Contour lines");
    let auto = desktop.control("Contours every: auto");
    assert_eq!((desktop.control("Contour lines").at, auto.on), (contours.at, Some(true)));
    desktop.click("Contours every slider");
    sets("contour_interval=");
    let manual = wait_for("Auto to go out", || Some(desktop.control(&auto.name)).filter(|chip| chip.on == Some(false)));
    assert_eq!(manual.at, auto.at);
    desktop.click("Contours every: auto");
    wait_for("auto", || (!desktop.view().contains("contour_interval")).then_some(()));
    ["Style", "Slope"].iter().for_each(|name| desktop.click(name));
    sets("--style slope");

    desktop.click("Detail");
    desktop.control("Statistics");
    assert!(!desktop.shows("Triangles") && !desktop.shows("Tree depth"));
    desktop.click("Statistics");
    desktop.sees("Triangles");
}

#[test]
fn the_demo_offers_its_sights() {
    let desktop = Desktop::open(Home::new(), "--size 480x300", "vulkan");
    desktop.click("Views");
    let mut heights = Vec::new();
    for sight in ["The gate", "The temple", "The labyrinth"] {
        let before = desktop.point("--eye");
        desktop.click(sight);
        wait_for(sight, || (desktop.point("--eye") != before).then_some(()));
        desktop.screenshot();
        heights.push(desktop.point("--eye").y);
    }
    assert!(heights[2] < heights[0] - 4.0 && heights[0] < heights[1], "{heights:?}");
}

#[test]
fn keyframes_make_a_flight_that_plays_and_that_render_flies_alike() {
    let desktop =
        Desktop::open(Home::with_hills(), "hills.asc --size 560x680 --eye 0,300,0 --look-at 300,0,250", "vulkan");
    let arrives = |eye: DVec3| {
        wait_for("any box to let the keyboard go", || desktop.answers("ctrl+c").then_some(()));
        wait_for("the camera", || (desktop.point("--eye").distance(eye) < 0.1).then_some(()));
    };
    let eyes = [dvec3(0.0, 300.0, 0.0), dvec3(100.0, 900.0, 100.0), dvec3(600.0, 300.0, 0.0)];
    ["Views", "Flight"].iter().for_each(|name| desktop.click(name));
    for (number, eye) in (1..).zip(eyes) {
        desktop.xdotool("key ctrl+g");
        desktop.enter(&format!("{},{},{}", eye.x, eye.y, eye.z));
        arrives(eye);
        assert_eq!(desktop.shows("Play the flight"), number > 2);
        desktop.click("Add this view as a keyframe");
        desktop.control(&format!("Keyframe {number}"));
    }
    desktop.click("Remove Keyframe 2");
    desktop.loses("Keyframe 3");
    desktop.click("Flight length");
    desktop.enter("2");
    desktop.click("Keyframe 1");
    arrives(eyes[0]);
    desktop.click("Play the flight");
    arrives(eyes[2]);

    desktop.click("Save the flight");
    let saved = desktop.next_line();
    let home = desktop.quit();
    let text = String::from_utf8(home.read(&saved)).unwrap();
    assert!(text.starts_with("version = 2") && text.contains("time = 2.000") && !text.contains("900"), "{text}");
    home.succeeds(&format!("render hills.asc --path {saved} --frames 2 --size 32x32 -o a.png --stats a.json"));
    let last: serde_json::Value = serde_json::from_slice(&home.read("a-0002.json")).unwrap();
    assert!(serde_json::from_value::<DVec3>(last["eye"].clone()).unwrap().distance(eyes[2]) < 0.1, "{last}");
}
