//! Opens the input as a file whose kind its first byte picks. Anything but a result or an error is a fault.
//!
//! `fuzz/seed && cargo fuzz run --sanitizer none files`

#![no_main]

use std::sync::LazyLock;

const NAMES: [&str; 28] =
    ["a.obj", "b.mtl", "a.plan", "a.asc", "a.toml", "a.tif", "N00E000.hgt", "a.r16", "a.gltf", "a.glb", "a.billod", "a.stl", "a.ply", "c.ktx2",
     "a.gpx", "a.geojson", "a.kml", "a.kmz", "a.shp", "d.dbf",
     "e.prj", "f.cpg", "a.billod-project", "a.ramp", "a.typed", "a.zip",
     "a.pmtiles", "a.reply"];

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("b.obj"), "mtllib b.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n").unwrap();
    std::fs::write(folder.path().join("c.obj"), "mtllib c.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n").unwrap();
    std::fs::write(folder.path().join("c.mtl"), "newmtl m\nmap_Kd c.ktx2\n").unwrap();
    // For its companions: a header, and one point.
    let shapes = [&[0, 0, 0x27, 0x0a][..], &[0; 96], &[0, 0, 0, 1, 0, 0, 0, 10, 1, 0, 0, 0], &[0; 16]].concat();
    for name in ["d.shp", "e.shp", "f.shp"] {
        std::fs::write(folder.path().join(name), &shapes).unwrap();
    }
    std::fs::write(folder.path().join("f.dbf"), include_bytes!("seeds/shapes.dbf")).unwrap();
    folder
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&kind, contents)) = input.split_first() else { return };
    let name = NAMES[usize::from(kind) % NAMES.len()];
    std::fs::write(FOLDER.path().join(name), contents).unwrap();
    let path = FOLDER.path().join(name);
    billod::read_any(&match name.rsplit('.').next() {
        Some("mtl" | "ktx2") => path.with_extension("obj"),
        Some("dbf" | "prj" | "cpg") => path.with_extension("shp"),
        _ => path,
    });
});
