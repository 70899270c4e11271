//! The real window, under Xvfb.

use std::time::Duration;

use crate::desktop::{Desktop, wait_for};
use crate::{Home, asset, hills};

pub const VIEW: &str = "--size 560x340 --eye 300,260,600 --look-at 300,100,250";

pub fn on_hills(more: &str) -> Desktop {
    Desktop::open(Home::with_hills(), &format!("hills.asc {VIEW} {more}"), "vulkan")
}

#[test]
fn keys_and_the_mouse_fly_the_camera() {
    let mut desktop = on_hills("");
    assert_eq!(desktop.xdotool("getwindowname WINDOW").trim(), "hills.asc — billod");
    desktop.home.succeeds(&format!("render hills.asc {VIEW} -o same.png"));
    let first = desktop.screenshot();
    assert!(first == desktop.home.picture("same.png"), "the window and `render` differ");

    let start = desktop.point("--eye");
    for (key, axis, sign) in
        [("Up", 2, -1.0), ("Down", 2, 1.0), ("Left", 0, -1.0), ("Right", 0, 1.0), ("e", 1, 1.0), ("c", 1, -1.0)]
    {
        desktop.xdotool(&format!("key Home keydown {key} sleep 0.15 keyup {key}"));
        wait_for(key, || ((desktop.point("--eye") - start)[axis] * sign > 0.1).then_some(()));
    }
    desktop.xdotool("key Home mousemove --window WINDOW 330 100 mousedown 1 mousemove_relative 20 0 mousemove_relative 100 0 mouseup 1");
    wait_for("a turn to the right", || (desktop.point("--look-at").x > 310.0).then_some(()));

    desktop.xdotool("key Home w Prior shift+Next 3");
    let view = desktop.view();
    let parts = ["look.draw=wireframe", "--pixel-error 0.8", "detail.far=1875", "detail.near=25.6", "--culling octree"];
    assert!(parts.iter().all(|part| view.contains(part)), "{view}");
    assert_ne!(desktop.screenshot(), first);
    desktop.home.succeeds(&format!("render {} -o again.png", view.trim_start_matches("billod ")));

    desktop.xdotool("key r keydown Up sleep 0.3 keyup Up");
    desktop.home.succeeds(&format!("bench hills.asc --size 64x48 --frames 2 --path {}", desktop.ask("r")));
    desktop.xdotool("key ctrl+q");
    assert_eq!((desktop.exit_status(), desktop.errors()), (Some(0), String::new()));
}

#[test]
fn a_still_view_uses_no_cpu_and_the_panel_comes_and_goes() {
    let desktop = on_hills("");
    let at_rest = || {
        wait_for("the window to rest", || {
            let before = desktop.cpu_ticks();
            std::thread::sleep(Duration::from_millis(1200));
            (desktop.cpu_ticks() == before).then(|| desktop.pixels())
        })
    };
    let with_panel = at_rest();
    desktop.xdotool("key Tab");
    let without = at_rest();
    desktop.xdotool("key h");
    assert!(with_panel != without && at_rest() != without);
}

#[test]
fn rewritten_files_reload_and_bad_ones_leave_the_view() {
    let home = Home::with_hills();
    home.write("live.toml", "");
    let desktop = Desktop::open(home, &format!("hills.asc {VIEW} --config live.toml"), "vulkan");
    let home = &desktop.home;
    let first = desktop.screenshot();
    let view = desktop.view();
    let complains_of = |words: &str| wait_for(words, || desktop.errors().contains(words).then_some(()));

    home.write("hills.asc", &hills(2.0)[..4000]);
    complains_of("hills.asc");
    home.write("junk.tif", "junk");
    desktop.drop_file("junk.tif");
    complains_of("junk.tif");
    assert!(desktop.screenshot() == first);
    home.write("hills.asc", hills(2.0));
    wait_for("the new heights", || (desktop.screenshot() != first).then_some(()));
    assert_eq!(desktop.view(), view);

    let second = desktop.screenshot();
    home.write("live.toml", "[look]\ntexture = gone.png\n");
    complains_of("gone.png");
    assert_eq!(desktop.view(), view);
    home.write("hills.asc", hills(1.5));
    wait_for("a reload after the bad image", || (desktop.screenshot() != second).then_some(()));

    home.write("live.toml", "[look]\nstlye = slope\n");
    complains_of("live.toml, line 2");
    home.write("live.toml", "[look]\nstyle = slope\n[keys]\nwireframe = j\n");
    wait_for("the new style", || desktop.view().contains("--style slope").then_some(()));
    desktop.xdotool("key j");
    assert!(desktop.view().contains("wireframe"));

    home.write("museum.plan", asset("museum.plan"));
    desktop.drop_file("museum.plan");
    wait_for("the dropped file", || desktop.xdotool("getwindowname WINDOW").starts_with("museum.plan").then_some(()));
}

#[test]
fn escape_stops_an_opening_and_neither_it_nor_quitting_leaves_a_draft() {
    let mut desktop = on_hills("--set memory.cache_folder=tiles");
    let (view, first) = (desktop.view(), desktop.screenshot());
    // A level plain of a billion samples, which takes long to compile and no room on the disk.
    std::fs::File::create(desktop.home.path("huge.r16")).unwrap().set_len(2 << 30).unwrap();
    let begin = || {
        desktop.drop_file("huge.r16");
        wait_for("a draft", || (desktop.home.drafts("tiles") > 0).then_some(()));
    };
    begin();
    desktop.xdotool("key Escape");
    wait_for("the draft to go", || (desktop.home.drafts("tiles") == 0).then_some(()));
    assert!(desktop.view() == view && desktop.screenshot() == first);

    begin();
    desktop.xdotool("key ctrl+q");
    assert_eq!((desktop.exit_status(), desktop.errors()), (Some(0), String::new()));
    assert_eq!(std::fs::read_dir(desktop.home.path("tiles")).unwrap().count(), 0);
}

/// `BILLOD_SOAK` multiplies its length.
#[test]
fn random_use_raises_no_fault_and_holds_no_memory() {
    /// These end the run, open something large, or lead to settings that ask for any amount of memory.
    const LEFT_ALONE: [&str; 5] = ["File", "Open it", "How the files are read", "Memory", "Settings"];
    let rounds: u32 = std::env::var("BILLOD_SOAK").map_or(1, |times| times.parse().unwrap());
    let keys: Vec<_> =
        "Up Down Left Right e c w v s l f g n o m b x k h 0 1 2 3 4 5 comma period Prior Next Home Tab F5 a d q i u t Delete Escape Escape ctrl+b ctrl+g ctrl+o ctrl+v"
            .split(' ')
            .collect();
    for backend in ["vulkan", "gl"] {
        let home = Home::with_hills();
        let mut random = fastrand::Rng::with_seed(7);
        home.write("museum.plan", asset("museum.plan"));
        home.write("bad.obj", "f 1 2 3");
        let arguments = "hills.asc museum.plan --size 480x300 --eye 9,104,9 --look-at 0,0,0";
        let validate = home.validating();
        let adjust = |viewer: &mut std::process::Command| validate(viewer.env("WGPU_BACKEND", backend));
        let mut desktop = Desktop::launch_with(home, arguments, adjust).settled();
        let mut play = |events: u32| {
            for event in 0..events {
                let key = keys[random.usize(..keys.len())];
                let (x, y) = (random.u32(1..600), random.u32(1..400));
                desktop.xdotool(&match random.u32(..20) {
                    0 => format!("windowsize WINDOW {x} {y}"),
                    1 => "windowunmap --sync WINDOW windowmap --sync WINDOW".into(),
                    5..7 => {
                        let drag = ["keydown shift mousedown 1", "keydown ctrl mousedown 1", "mousedown 2", "mousedown 3 key w", "click --repeat 2 1"];
                        let (x, drag) = (x + 380, drag[y as usize % drag.len()]);
                        format!("mousemove {x} {y} {drag} mousemove_relative 30 {} mouseup 1 mouseup 2 mouseup 3 keyup shift keyup ctrl", y / 9)
                    }
                    7..13 => {
                        let mut controls = desktop.controls();
                        controls.retain(|control| !control.is_text && !LEFT_ALONE.contains(&control.name.as_str()));
                        let [x, y] = random.choice(controls).map_or([400, 200], |control| control.at.map(|at| at.max(0)));
                        format!("mousemove {x} {y} sleep 0.02 click 1")
                    }
                    2..5 => format!(
                        "mousemove {} {y} mousedown 1 mousemove_relative {} 9 mouseup 1 click {}",
                        x + 380,
                        y / 4,
                        4 + x % 2
                    ),
                    _ => format!("windowfocus WINDOW key {key}"),
                });
                if event % 50 == 49 {
                    desktop.drop_file("bad.obj");
                }
            }
            desktop.xdotool("windowsize --sync WINDOW 480 300 windowfocus --sync WINDOW");
            // A box that is being typed in takes every key.
            wait_for("the keyboard to be free", || desktop.answers("Escape ctrl+c").then_some(()));
            desktop.screenshot();
            desktop.resident_pages()
        };
        let (warm, later) = (play(150 * rounds), play(150 * rounds));
        println!("{backend}: {warm} pages, then {later}");
        assert!(later < warm * 3 / 2, "{warm} pages grew to {later} on {backend}");
        desktop.xdotool("key ctrl+q");
        assert_eq!(desktop.exit_status(), Some(0));
        if backend == "vulkan" {
            assert_eq!(desktop.home.validation_faults().first(), None);
        }
        let errors = desktop.errors();
        assert!(
            errors
                .lines()
                .filter(|line| line.contains("error") || line.contains("panic"))
                .all(|line| line.contains("bad.obj")),
            "{errors}"
        );
    }
}
