//! URLs in the real window.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::SeqCst};
use std::time::Duration;

use super::secrecy::{KEY, assert_keyless, locked_server};
use super::{SURVEY, VIEW, unlike};
use crate::Home;
use crate::desktop::{Desktop, wait_for};
use crate::servers::{Reply, Server};

const SIZE: &str = "--size 560x340";

#[test]
fn a_project_asks_first_and_a_copied_view_has_no_key() {
    let (home, server) = (Home::new(), locked_server());
    let url = server.url(&format!("hills.asc?key={KEY}"));
    home.write("a.billod-project", format!("version = 1\n[[layer]]\nfiles = [\"{url}\"]\n"));
    let desktop = Desktop::open(home, &format!("a.billod-project {SIZE}"), "vulkan");
    desktop.sees("would fetch");
    desktop.click("Don't open it");
    desktop.give_path("ctrl+o", "a.billod-project");
    desktop.sees("would fetch");
    assert_eq!(server.connections(), 0);
    desktop.click("Fetch");
    wait_for("the hills", || desktop.view().contains("hills.asc?key=***").then_some(()));
    desktop.screenshot();
    let home = desktop.quit();
    std::fs::remove_file(home.path("a.billod-project")).unwrap();
    assert_keyless(&home.path(""));
}

#[test]
fn the_window_goes_on_while_tiles_are_held_up_or_fail_and_settles_when_they_come() {
    const HOLDS: u16 = 0;
    let status = Arc::new(AtomicU16::new(200));
    let server = Server::start({
        let status = status.clone();
        move |request| {
            while status.load(SeqCst) == HOLDS {
                std::thread::sleep(Duration::from_millis(10));
            }
            match status.load(SeqCst) {
                200 => Reply::from_folder(request, &SURVEY),
                status => Reply::status(status),
            }
        }
    });
    let url = server.url("land.tif");
    let desktop = Desktop::open(Home::new(), &format!("{url} {VIEW} {SIZE}"), "vulkan");
    desktop.sees("Surveyors");

    status.store(HOLDS, SeqCst);
    let asked = server.requests().len();
    desktop.xdotool("key ctrl+g");
    desktop.enter("29000,1300,3000");
    wait_for("a request", || (server.requests().len() > asked).then_some(()));
    let before = (desktop.point("--eye"), desktop.pixels());
    desktop.xdotool("keydown Up");
    wait_for("the camera to move", || (desktop.pixels() != before.1).then_some(()));
    desktop.xdotool("keyup Up");
    assert_ne!(desktop.point("--eye"), before.0);

    status.store(401, SeqCst);
    desktop.sees("401 Unauthorized");
    status.store(200, SeqCst);
    desktop.xdotool("key F5");
    desktop.loses("401 Unauthorized");
    let (settled, view) = (desktop.screenshot(), desktop.view());
    let home = Home::new();
    home.succeeds(&format!("render {} -o out.png", view.strip_prefix("billod ").unwrap().replace('\'', "")));
    assert!(unlike(&settled, &home.picture("out.png")) < 0.001);
}
