//! Moving with the mouse in the real window, checked against a pinhole camera over a level plain.

use glam::{DVec2, DVec3, dvec2};

use crate::desktop::{Desktop, wait_for};
use crate::{Home, asset};

const SIZE: DVec2 = dvec2(560.0, 340.0);
const LEVEL: f64 = 100.0;

fn plain(corner_and_cell: &str) -> Home {
    let home = Home::new();
    home.write("plain.asc", format!("ncols 60\nnrows 60\n{corner_and_cell}\n{}", "100 ".repeat(3600)));
    home
}

#[derive(Clone, Copy, PartialEq)]
struct Pinhole {
    eye: DVec3,
    forward: DVec3,
}

impl Pinhole {
    /// Once it has come to rest.
    fn of(desktop: &Desktop) -> Self {
        desktop.screenshot();
        let eye = desktop.point("--eye");
        Self { eye, forward: (desktop.point("--look-at") - eye).normalize() }
    }

    fn ground_at(&self, pixel: DVec2) -> DVec3 {
        let right = self.forward.cross(DVec3::Y).normalize();
        let offset = (pixel - SIZE / 2.0) / (SIZE.y / 2.0) * 30_f64.to_radians().tan();
        let ray = self.forward + right * offset.x - right.cross(self.forward) * offset.y;
        self.eye + ray * (LEVEL - self.eye.y) / ray.y
    }
}

#[test]
fn the_pointer_zooms_pans_orbits_and_travels_by_the_point_under_it() {
    let home = plain("xllcenter 500000\nyllcenter 4000000\ncellsize 10");
    let desktop = Desktop::open(home, "plain.asc --size 560x340 --eye 300,300,520 --look-at 300,100,300", "vulkan");
    let (start, pixel) = (Pinhole::of(&desktop), dvec2(330.0, 200.0));
    let held = start.ground_at(pixel);
    let after = |gesture: &str, has_ended: &dyn Fn(&Pinhole) -> bool| {
        desktop.xdotool(&format!("key Home mousemove --window WINDOW 330 200 {gesture}"));
        wait_for(gesture, || Some(Pinhole::of(&desktop)).filter(|camera| *camera != start && has_ended(camera)))
    };
    let holds = |pixel| move |camera: &Pinhole| camera.ground_at(pixel).distance(held) < 0.1;
    let share = |camera: &Pinhole| camera.eye.distance(held) / start.eye.distance(held);
    desktop.xdotool("mousemove --window WINDOW 330 200");
    desktop.sees("Scale 50 m");
    desktop.sees(&format!("E {:.1}", 500_000.0 + held.x));

    let zoomed = after("click 4 click 4", &|camera| share(camera) < 0.7);
    assert!(holds(pixel)(&zoomed));
    let panned = after(
        "keydown shift mousedown 1 mousemove_relative -- -90 40 mouseup 1 keyup shift",
        &holds(dvec2(240.0, 240.0)),
    );
    assert!(panned.eye.y == start.eye.y && panned.forward.abs_diff_eq(start.forward, 1e-4));
    for (down, up) in [("mousedown 2", "mouseup 2"), ("keydown ctrl mousedown 1", "mouseup 1 keyup ctrl")] {
        let orbited = after(&format!("{down} mousemove_relative 100 0 {up}"), &holds(pixel));
        assert!((share(&orbited) - 1.0).abs() < 1e-3);
        desktop.sees("30° NE");
    }
    desktop.click("Face north");
    desktop.sees("0° N");
    let arrived = after("click --repeat 2 --delay 30 1", &holds(SIZE / 2.0));
    assert!(share(&arrived) < 0.5);

    // W, A and S have other work when the right button is up.
    let flown = after("mousedown 3 key w a mouseup 3", &|camera| camera.eye.x < start.eye.x);
    assert!(flown.eye.z < start.eye.z && !desktop.view().contains("wireframe"));
    desktop.xdotool("mousedown 3 click 4 mouseup 3");
    desktop.sees("Speed: 1.");
}

#[test]
fn the_go_to_box_takes_places_points_and_bookmarks() {
    let home = plain("xllcenter 1.3\nyllcenter 42.6\ncellsize 0.001");
    let desktop = Desktop::open(home, "plain.asc --size 560x340", "vulkan");
    let go_to = |text: &str| {
        desktop.xdotool("key ctrl+g");
        desktop.enter(text);
    };
    let start = desktop.point("--eye");
    desktop.xdotool("key ctrl+b mousemove --window WINDOW 280 170");
    go_to("42.6155, 1.3455");
    let is_there = |name: &str| name.starts_with("42.615") && name.contains("° N, 1.345");
    wait_for("the place in the middle", || desktop.controls().into_iter().find(|control| is_there(&control.name)));
    go_to("nowhere");
    desktop.sees("Can't go there");
    for (text, eye) in [("1000,900,2000", DVec3::new(1000.0, 900.0, 2000.0)), ("view 1", start)] {
        go_to(text);
        wait_for("the box to let the keyboard go", || desktop.answers("ctrl+c").then_some(()));
        wait_for(text, || (desktop.point("--eye") == eye).then_some(()));
    }
}

#[test]
fn a_lone_object_opens_in_orbit_and_the_toolbar_changes_the_way_of_moving() {
    let home = Home::new();
    home.write("museum.plan", asset("museum.plan"));
    let desktop = Desktop::open(home, "museum.plan --size 560x340", "vulkan");
    let is_chosen = |way: &str| wait_for(way, || desktop.control(way).on.filter(|&on| on));
    let drag = |button: u8| {
        let before = Pinhole::of(&desktop);
        desktop.xdotool(&format!(
            "mousemove --window WINDOW 300 200 mousedown {button} mousemove_relative 60 0 mouseup {button}"
        ));
        wait_for("a turn", || Some(Pinhole::of(&desktop)).filter(|after| *after != before)).eye != before.eye
    };
    is_chosen("Orbit");
    assert!(drag(1) && !drag(3));
    desktop.click("Fly");
    is_chosen("Fly");
    assert!(!drag(1));
    for way in ["Orbit", "Walk", "Measure"] {
        desktop.click(way);
        is_chosen(way);
    }
    desktop.sees("Click the first point");
    desktop.xdotool("key Escape");
    desktop.loses("Click the first point");
}
