//! Nothing is fetched unless the user named it, and a URL's keys go to its server alone.

use std::path::Path;

use super::{SURVEY, VIEW};
use crate::servers::{Reply, Server};
use crate::{Home, assert_fails, hills};

pub const KEY: &str = "opensesame";

/// It serves the survey and `hills.asc`, to those who have the key.
pub fn locked_server() -> Server {
    Server::start(|request| match &request.target {
        target if !target.ends_with(KEY) => Reply::status(403),
        target if target.starts_with("/hills.asc") => Reply::file(request, hills(1.0).as_bytes()),
        target if target.starts_with("/junk") => Reply::file(request, b"II*\0 is all that there is of it"),
        _ => Reply::from_folder(request, &SURVEY),
    })
}

pub fn holds_key(bytes: &[u8]) -> bool {
    bytes.windows(KEY.len()).any(|window| window == KEY.as_bytes())
}

/// In the names and the contents of all that is under a path.
pub fn assert_keyless(path: &Path) {
    assert!(!holds_key(path.as_os_str().as_encoded_bytes()), "{path:?}");
    match std::fs::read_dir(path) {
        Ok(entries) => entries.for_each(|entry| assert_keyless(&entry.unwrap().path())),
        Err(_) => assert!(!holds_key(&std::fs::read(path).unwrap()), "{path:?}"),
    }
}

#[test]
fn keys_stay_out_of_messages_logs_outputs_and_the_cache() {
    let (home, server) = (Home::new(), locked_server());
    let url = |name: &str| server.url(&format!("{name}?key={KEY}")).replace("://", &format!("://me:{KEY}@"));
    let [land, photo, hills] = ["land.tif", "photo.tif", "hills.asc"].map(url);
    let sound = [
        format!("render {land} --texture {photo} {VIEW} --size 99x99 -o a.png --stats a.json"),
        format!("export {land} --texture {photo} --crop 0,0,900,900 -o a.obj"),
        format!("compile {hills} -o a.billod"),
        format!("info {land} {photo} {hills}"),
        "cache list".into(),
    ];
    let names =
        ["gone.tif", "junk.tif", "junk.glb", "junk.gpx", "a.pmtiles", "{z}/{x}/{y}.png", "{z}.png", "a.billod-project"];
    let faulty = names
        .iter()
        .flat_map(|name| ["info", "export -o b.obj", "bench"].map(|command| format!("{command} {}", url(name))));
    let misplaced = [
        format!("export {hills} --texture {} -o b.obj", url("junk.png")),
        format!("info {hills} --texture {}", url("junk.png")),
        format!("export {photo} -o b.obj"),
        format!("info {hills} --set textures={photo}"),
        format!("render {hills} --path {} -o b.png", url("a.toml")),
    ];
    for arguments in sound.iter().cloned().chain(faulty).chain(misplaced) {
        let output = home.billod(&arguments).env("BILLOD_LOG", "debug").output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.success(), sound.contains(&arguments), "{arguments}: {printed}");
        assert!(!printed.contains(KEY), "{arguments}: {printed}");
    }
    assert_keyless(&home.path(""));
}

#[test]
fn no_file_can_start_a_request() {
    let (home, server) = (Home::new(), Server::of_folder(&SURVEY, Default::default()));
    let (land, photo) = (server.url("land.tif"), server.url("photo.tif"));
    let vrt = |source: &str| {
        format!(
            "<VRTDataset rasterXSize='9' rasterYSize='9'><VRTRasterBand dataType='Int16' band='1'><SimpleSource>\
             <SourceFilename relativeToVRT='0'>{source}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"
        )
    };
    home.write("plain.vrt", vrt(&land));
    home.write("curl.vrt", vrt(&format!("/vsicurl/{land}")));
    home.write("box.mtl", format!("newmtl m\nmap_Kd {photo}\n"));
    home.write("box.obj", format!("mtllib box.mtl\nmtllib {land}\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"));
    let gltf = serde_json::json!({
        "asset": { "version": "2.0" },
        "buffers": [{ "uri": land, "byteLength": 36 }],
        "bufferViews": [{ "buffer": 0, "byteLength": 36 }],
        "accessors": [{ "bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 3 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
        "nodes": [{ "mesh": 0 }],
        "scenes": [{ "nodes": [0] }],
    });
    home.write("box.gltf", gltf.to_string());
    home.write(
        "links.kml",
        format!(
            "<kml><Document><NetworkLink><Link><href>{land}</href></Link></NetworkLink><GroundOverlay><Icon><href>\
             {photo}</href></Icon></GroundOverlay><Placemark><Point><coordinates>1.4,42.7</coordinates></Point>\
             </Placemark></Document></kml>"
        ),
    );
    home.write("own.tif", std::fs::read(SURVEY.join("land.tif")).unwrap());
    for (files, opens) in
        [("plain.vrt", false), ("curl.vrt", false), ("box.gltf", false), ("own.tif box.obj links.kml", true)]
    {
        let output = home.billod(&format!("render {files} --size 9x9 -o out.png")).output().unwrap();
        assert_eq!(output.status.code(), Some(i32::from(!opens)), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert_eq!(server.connections(), 0);
}

#[test]
fn a_project_fetches_nothing_until_the_user_allows_it() {
    let (home, server) = (Home::with_hills(), locked_server());
    let url = server.url(&format!("hills.asc?key={KEY}"));
    let project =
        |file: &str, setting: &str| format!("version = 1\n[[layer]]\nfiles = [\"{file}\"]\n[settings]\n{setting}\n");
    for (text, words) in [
        (project(&url, "memory.trust_projects = true"), "each user's own"),
        (project("hills.asc", &format!("look.texture = [\"{url}\"]")), "would fetch"),
        (project(&url, ""), "hills.asc?key=***"),
    ] {
        home.write("a.billod-project", text);
        for command in ["render -o out.png", "bench"] {
            assert_fails(&mut home.billod(&format!("{command} a.billod-project")), 1, words);
        }
    }
    assert_eq!(server.connections(), 0);
    assert_eq!(home.stats("a.billod-project --set trust_projects=true"), home.stats("hills.asc"));
}
