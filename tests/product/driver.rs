//! A graphics driver that fails.

use std::process::Command;

use crate::desktop::{Desktop, wait_for};
use crate::{Home, assert_fails};

/// With `driver/failing.rs` in front of the system's Vulkan loader.
fn home_with_failing_driver() -> Home {
    let home = Home::with_hills();
    let listed = Command::new("/sbin/ldconfig").arg("-p").output().unwrap().stdout;
    let listed = String::from_utf8(listed).unwrap();
    let loader = listed.split_whitespace().find(|word| word.ends_with("/libvulkan.so.1")).expect("run scripts/test");
    let mut rustc = Command::new("rustc");
    // Never unloaded, or a second opening would find the real one by its name.
    rustc.args([
        "--edition=2024",
        "--crate-type=cdylib",
        "-Clink-arg=-Wl,-z,nodelete",
        "tests/product/driver/failing.rs",
        "-o",
    ]);
    assert!(rustc.arg(home.path("libvulkan.so.1")).env("REAL_LOADER", loader).status().unwrap().success());
    home
}

#[test]
fn a_lost_surface_or_device_is_opened_again() {
    // A key makes the world be drawn again, and the mouse only the panel, which holds one of the surface's images.
    for (fault, input, errors) in
        [("lose-surface", "key w", 0), ("lose-device", "key w", 1), ("lose-device", "mousemove 9 9", 1)]
    {
        let mut desktop = Desktop::open(home_with_failing_driver(), "hills.asc --size 560x340", "vulkan");
        let home = &desktop.home;
        let picture = desktop.screenshot();
        home.write(fault, "");
        desktop.xdotool(input);
        wait_for(fault, || (!home.path(fault).exists()).then_some(()));
        assert_eq!(desktop.screenshot() == picture, input != "key w");
        let before = desktop.pixels();
        desktop.xdotool("key w");
        wait_for("the window to be drawn again", || (desktop.pixels() != before).then_some(()));
        assert_eq!(desktop.errors().matches("it was lost").count(), errors, "{}", desktop.errors());

        home.write("stay-lost", "");
        desktop.xdotool("key w");
        assert_eq!(desktop.exit_status(), Some(1));
        let errors = desktop.errors();
        assert!(errors.lines().all(|line| line.starts_with("error: the graphics device")), "{errors}");
    }
}

#[test]
fn a_device_lost_under_a_command_is_one_message_and_no_output() {
    let home = home_with_failing_driver();
    for command in ["render hills.asc -o out.png", "bench hills.asc"] {
        home.write("lose-device", "");
        assert_fails(home.billod(command).env("WGPU_BACKEND", "vulkan"), 1, "the graphics device failed");
    }
    assert!(!home.path("out.png").exists());
}
