//! Opening, arranging and saving in the real window.

use std::os::unix::fs::PermissionsExt;

use crate::desktop::{Desktop, wait_for};
use crate::window::{VIEW, on_hills};
use crate::{Home, asset, hills};

/// A post that stands on the hills, in the middle of [`VIEW`].
const POST: &str = "v 280 0 250\nv 320 0 250\nv 300 220 250\nv 300 0 290\nf 1 2 3\nf 2 4 3\nf 4 1 3\n";

#[test]
fn layers_are_added_arranged_and_saved_as_a_project_that_render_and_the_window_reopen() {
    let desktop = on_hills("--up y");
    let home = &desktop.home;
    home.write("post.obj", POST);
    home.write("spire.obj", POST.replace("300 220", "380 190"));
    image::RgbImage::from_pixel(8, 8, [200, 40, 80].into()).save(home.path("photo.png")).unwrap();
    let bare = desktop.screenshot();
    let becomes =
        |what, is_so: &dyn Fn(&image::RgbImage) -> bool| wait_for(what, || Some(desktop.screenshot()).filter(is_so));

    desktop.give_path("ctrl+shift+o", "psot.obj");
    desktop.sees("There is no psot.obj");
    desktop.enter("post.obj");
    desktop.is_titled("hills.asc, post.obj");
    let with_post = becomes("the post", &|picture| *picture != bare);
    desktop.give_path("ctrl+shift+o", "spire.obj");
    desktop.is_titled("hills.asc, post.obj, spire.obj");
    desktop.click("Layers");
    desktop.click("Hide spire.obj");
    becomes("the spire to go", &|picture| *picture == with_post);
    desktop.click("Lower spire.obj");
    wait_for("the new order", || {
        (desktop.control("Show spire.obj").at[1] > desktop.control("Hide post.obj").at[1]).then_some(())
    });

    desktop.drop_file("photo.png");
    let draped = becomes("the photograph", &|picture| *picture != with_post);
    desktop.click("photo.png slider");
    desktop.sees("50%");
    desktop.xdotool("key ctrl+b l");
    let saved = becomes("the fainter photograph", &|picture| *picture != draped);
    let eye = desktop.point("--eye");
    std::fs::create_dir(home.path("work")).unwrap();
    desktop.give_path("ctrl+s", "work/trip");
    desktop.is_titled("trip.billod-project");

    let text = String::from_utf8(home.read("work/trip.billod-project")).unwrap();
    assert!(text.contains("files = [\"../spire.obj\"]\nshown = false") && text.contains("\"../photo.png\""), "{text}");
    home.succeeds("render work/trip.billod-project -o same.png");
    assert!(home.picture("same.png") == saved, "the window and `render` differ");

    let desktop = Desktop::open(desktop.quit(), &format!("post.obj {VIEW}"), "vulkan");
    ["File", "Open recent", "trip.billod-project"].iter().for_each(|name| desktop.click(name));
    desktop.is_titled("trip.billod-project");
    assert!(desktop.screenshot() == saved);
    desktop.xdotool("key e e e");
    ["Views", "View 1"].iter().for_each(|name| desktop.click(name));
    wait_for("the bookmark", || (desktop.point("--eye") == eye).then_some(()));
    desktop.click("Layers");
    for name in ["Remove photo.png", "Remove post.obj"] {
        desktop.click(name);
        desktop.loses(name);
    }
    desktop.xdotool("key l");
    wait_for("the bare hills", || (desktop.screenshot() == bare).then_some(()));
    assert!(!desktop.errors().contains("error"), "{}", desktop.errors());
}

#[test]
fn a_drop_replaces_what_is_open_and_offers_to_keep_both() {
    let desktop = on_hills("");
    desktop.home.write("museum.plan", asset("museum.plan"));
    let eye = desktop.point("--eye");
    desktop.drop_file("museum.plan");
    desktop.is_titled("museum.plan");
    desktop.click("Keep both");
    desktop.is_titled("hills.asc, museum.plan");
    assert_eq!(desktop.point("--eye"), eye);
}

#[test]
fn a_dropped_route_joins_the_terrain_and_can_be_hidden() {
    let (home, rows) = (Home::new(), ("500 ".repeat(50) + "\n").repeat(50));
    home.write("plain.asc", format!("ncols 50\nnrows 50\nxllcorner 7\nyllcorner 46\ncellsize 0.002\n{rows}"));
    let line = r#""geometry": {"type": "LineString", "coordinates": [[7.02, 46.05], [7.08, 46.05]]}"#;
    home.write("walk.geojson", format!(r#"{{"type": "Feature", "properties": {{"stroke": "magenta"}}, {line}}}"#));
    let desktop = Desktop::open(home, "plain.asc --size 560x340", "vulkan");
    let length = || desktop.screenshot().pixels().filter(|pixel| pixel.0 == [255, 0, 255]).count();
    desktop.is_titled("plain.asc");
    desktop.drop_file("walk.geojson");
    desktop.is_titled("plain.asc, walk.geojson");
    wait_for("the route", || (length() > 200).then_some(()));
    ["Layers", "Hide walk.geojson"].iter().for_each(|name| desktop.click(name));
    wait_for("the route to go", || (length() == 0).then_some(()));
}

#[test]
fn pictures_and_meshes_are_saved_as_the_commands_would_and_nothing_is_replaced_unasked() {
    let home = Home::with_hills();
    image::RgbImage::from_pixel(8, 8, [200, 40, 80].into()).save(home.path("photo.png")).unwrap();
    let desktop = Desktop::open(home, &format!("hills.asc {VIEW} --texture photo.png --dpi 40"), "vulkan");
    let (home, photograph) = (&desktop.home, desktop.home.read("photo.png"));
    home.write("old.png", "old");
    desktop.give_path("ctrl+p", "photo.png");
    desktop.sees("this output is also an input");
    desktop.enter("old");
    desktop.control("Replace it");
    assert_eq!((home.read("old.png"), home.read("photo.png")), (b"old".to_vec(), photograph));
    desktop.click("Replace it");
    assert_eq!(desktop.next_line(), "old.png");
    assert!(home.picture("old.png") == desktop.screenshot());
    let png = png::Decoder::new(std::io::Cursor::new(home.read("old.png"))).read_info().unwrap();
    assert_eq!(png.info().pixel_dims.map(|dims| dims.xppu), Some(1575));

    desktop.give_path("ctrl+e", "window.stl");
    assert!(desktop.next_line().starts_with("window.stl: "));
    home.succeeds("export hills.asc -o command.stl");
    assert!(home.read("window.stl") == home.read("command.stl"));
}

#[test]
fn the_systems_dialog_is_used_where_there_is_one_and_the_window_goes_on_meanwhile() {
    let desktop = on_hills("");
    let home = &desktop.home;
    home.write("steep.asc", hills(2.0));
    // It stands in for the dialog, and answers once the test lets it.
    home.write("zenity", "#!/bin/sh\nfor _ in $(/usr/bin/seq 900); do [ -e chosen ] && break; /bin/sleep 0.1; done\necho \"$PWD/steep.asc\"\n");
    std::fs::set_permissions(home.path("zenity"), std::fs::Permissions::from_mode(0o755)).unwrap();
    desktop.click("Open");
    desktop.sees("Waiting for the file dialog");
    desktop.xdotool("key l");
    desktop.sees("Contour lines: On");
    home.write("chosen", "");
    desktop.is_titled("steep.asc");
}

#[test]
fn a_failure_at_launch_ends_it_on_a_terminal_and_otherwise_stays_in_the_window() {
    let terminal = std::fs::File::options().read(true).write(true).open("/dev/ptmx").unwrap();
    let mut desktop = Desktop::launch_with(Home::new(), "gone.tif", |viewer| _ = viewer.stdin(terminal));
    assert_eq!(desktop.exit_status(), Some(1));
    assert!(desktop.errors().starts_with("error: gone.tif: no such file") && desktop.errors().lines().count() == 1);

    let mut desktop = Desktop::open(Home::new(), "gone.tif --size 560x340", "vulkan");
    desktop.sees("gone.tif: no such file");
    // A project keeps the names of files that have failed.
    desktop.give_path("ctrl+s", "kept");
    desktop.is_titled("kept.billod-project");
    assert!(String::from_utf8(desktop.home.read("kept.billod-project")).unwrap().contains("files = [\"gone.tif\"]"));
    desktop.xdotool("key ctrl+q");
    assert_eq!((desktop.exit_status(), desktop.errors().lines().count()), (Some(1), 1));

    let home = Home::with_hills();
    home.write("bad.billod-project", "version = 1\n[view]\neye = 1");
    let desktop = Desktop::open(home, "bad.billod-project --size 560x340", "vulkan");
    desktop.sees("line 3");
    desktop.click("Open another file…");
    desktop.control("Path");
    desktop.enter("hills.asc");
    desktop.is_titled("hills.asc");
    desktop.loses("line 3");
    desktop.quit();
}
