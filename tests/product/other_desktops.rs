//! The real window at another scale, on Wayland, on another keyboard, and out of sight.

use std::time::Duration;

use x11rb::protocol::xproto::{self, ConnectionExt as _};

use crate::Home;
use crate::desktop::{Desktop, wait_for};
use crate::window::on_hills;

#[test]
fn at_twice_the_scale_sizes_and_drags_are_the_same() {
    let arguments = "hills.asc --size 440x300 --eye 300,260,600 --look-at 300,100,250";
    let [plain, doubled] = [1, 2].map(|scale| {
        let adjust = |viewer: &mut std::process::Command| _ = viewer.env("WINIT_X11_SCALE_FACTOR", scale.to_string());
        let desktop = Desktop::launch_with(Home::with_hills(), arguments, adjust).settled();
        assert_eq!(desktop.screenshot().dimensions(), (440 * scale, 300 * scale));
        let [x, y, drag] = [150, 150, 80].map(|logical| logical * scale);
        desktop
            .xdotool(&format!("mousemove --window WINDOW {x} {y} mousedown 1 mousemove_relative {drag} 0 mouseup 1"));
        desktop.sees("12° N");
        desktop.view()
    });
    assert!(plain == doubled && plain.contains("--size 440,300"), "{plain}\n{doubled}");
}

#[test]
fn under_weston_at_twice_the_scale_the_picture_and_the_pointer_are_right() {
    let view = "hills.asc --eye 300,260,600 --look-at 300,100,250";
    for backend in ["vulkan", "gl"] {
        let home = Home::with_hills();
        let validate = home.validating();
        let adjust = |viewer: &mut std::process::Command| validate(viewer.env("WGPU_BACKEND", backend));
        let desktop = Desktop::launch_under_weston(home, view, adjust).settled();
        let picture = desktop.screenshot();
        assert_eq!(picture.dimensions(), (900, 700));
        assert!(desktop.view().contains("--size 450,350"));

        // Between the controls, the compositor shows that picture pixel for pixel.
        wait_for("the picture to be shown", || {
            let shown = desktop.pixels();
            let is_alike = |(x, y): (u32, u32)| {
                let blue_first = &shown[4 * (900 * y + x) as usize..][..3];
                blue_first.iter().rev().zip(picture[(x, y)].0).all(|(shown, drawn)| shown.abs_diff(drawn) <= 4)
            };
            let alike = (340..600).flat_map(|y| (450..650).map(move |x| (x, y))).filter(|&at| is_alike(at)).count();
            (alike > 260 * 200 * 99 / 100).then_some(())
        });
        desktop.xdotool("mousemove 300 400 sleep 0.1 mousedown 1 mousemove_relative 160 0 sleep 0.1 mouseup 1");
        desktop.sees("12° N");
        desktop.click("Measure");
        wait_for("the tool to be on", || desktop.control("Measure").on.filter(|&on| on));
        assert_eq!(desktop.errors(), "");
        let home = desktop.quit();
        if backend == "vulkan" {
            assert_eq!(home.validation_faults().first(), None);
        }
    }
}

#[test]
fn letter_keys_work_on_a_russian_keyboard_and_super_is_left_to_the_desktop() {
    let desktop = on_hills("");
    let view = desktop.view();
    desktop.xdotool("key super+c super+w");
    assert_eq!(desktop.view(), view);
    assert!(desktop.program("setxkbmap").arg("ru").status().unwrap().success());
    // X's numbers for the keys that are W and O in America.
    desktop.xdotool("key 25");
    desktop.sees("Draw as: Wireframe");
    desktop.xdotool("key ctrl+32");
    desktop.sees("Open a file");
}

#[test]
fn the_window_has_an_app_id_and_draws_nothing_while_it_is_covered() {
    let desktop = on_hills("");
    let (x, window) = desktop.connect();
    let class = x.get_property(false, window, xproto::AtomEnum::WM_CLASS, xproto::AtomEnum::STRING, 0, 99);
    assert_eq!(class.unwrap().reply().unwrap().value, b"billod\0billod\0");

    let root = x.get_geometry(window).unwrap().reply().unwrap().root;
    let cover = x11rb::connection::Connection::generate_id(&x).unwrap();
    x.create_window(0, cover, root, 0, 0, 900, 700, 0, xproto::WindowClass::INPUT_OUTPUT, 0, &Default::default())
        .unwrap();
    x.map_window(cover).unwrap().check().unwrap();
    let before = desktop.point("--eye");
    let frames = desktop.frames_drawn();
    desktop.xdotool("keydown Up key w");
    std::thread::sleep(Duration::from_millis(700));
    desktop.xdotool("keyup Up");
    assert_eq!((desktop.point("--eye"), desktop.frames_drawn()), (before, frames));
    x.unmap_window(cover).unwrap().check().unwrap();
    wait_for("a frame", || (desktop.frames_drawn() > frames).then_some(()));
}
