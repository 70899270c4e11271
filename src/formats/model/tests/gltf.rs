use base64::Engine;
use glam::{Vec3, dvec3, vec2};
use serde_json::{Value, json};

use super::*;
use crate::scene::{AlphaMode, Pass, Wrap};

/// A unit square's corners in strip order, then six indices.
fn binary() -> Vec<u8> {
    let positions = [0.0_f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0];
    positions.into_iter().flat_map(f32::to_le_bytes).chain([0, 1, 2, 2, 1, 3, 255, 0]).collect()
}

fn data_uri(bytes: &[u8]) -> String {
    format!("data:application/octet-stream;base64,{}", base64::engine::general_purpose::STANDARD.encode(bytes))
}

fn square() -> Value {
    json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"children": [1]}, {"name": "tile", "mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 2}, "indices": 1, "material": 0}]}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        "textures": [{"source": 0, "sampler": 0}],
        "samplers": [{"wrapS": 33071, "wrapT": 33648}],
        "images": [{"uri": data_uri(&png(&[[1, 2, 3, 4]]))}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 4},
            {"bufferView": 1, "componentType": 5121, "type": "SCALAR", "count": 6},
            {"bufferView": 0, "componentType": 5126, "type": "VEC2", "count": 4},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 48, "byteStride": 12}, {"buffer": 0, "byteOffset": 48, "byteLength": 8}],
        "buffers": [{"byteLength": 56, "uri": data_uri(&binary())}],
    })
}

/// The square, with some values set by their JSON pointers.
fn edited(edits: &[(&str, Value)]) -> Value {
    let mut document = square();
    for (pointer, value) in edits {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        document.pointer_mut(parent).unwrap()[key] = value.clone();
    }
    document
}

fn gltf(edits: &[(&str, Value)]) -> Result<Model, FileError> {
    Folder::new().read("model.gltf", edited(edits).to_string())
}

fn glb() -> Vec<u8> {
    let json = edited(&[("/buffers/0/uri", Value::Null)]).to_string();
    let header = ::gltf::binary::Header { magic: *b"glTF", version: 2, length: 0 };
    ::gltf::Glb { header, json: json.as_bytes().into(), bin: Some(binary().into()) }.to_vec().unwrap()
}

#[test]
fn embedded_separate_and_binary_files_agree() {
    let (expected, folder) = (gltf(&[]).unwrap().scene, Folder::new());
    assert_eq!((expected.area(), expected.pass(Pass::OpaqueOneSided)), (1.0, 0..2));
    assert_eq!(
        (expected.textures()[0][(0, 0)].0, expected.materials()[0].wrap),
        ([1, 2, 3, 4], [Wrap::Clamp, Wrap::Mirror])
    );
    folder.write("my data.bin", binary());
    folder.write("maps/a.png", png(&[[1, 2, 3, 4]]));
    let separate = edited(&[("/buffers/0/uri", json!("my%20data.bin")), ("/images/0/uri", json!("maps/a.png"))]);
    let model = folder.read("model.gltf", format!("\u{feff}{separate}")).unwrap();
    assert!(model.scene == expected && model.files.len() == 3);
    assert!(folder.read("model.glb", glb()).unwrap().scene == expected);
    assert!(gltf(&[("/scenes", json!([]))]).unwrap().scene == expected);
}

#[test]
fn transforms_nest_in_double_precision_and_a_mirror_keeps_the_front_outside() {
    let half = 0.5_f64.sqrt();
    let scene = gltf(&[
        ("/nodes/0/translation", json!([5_000_000.125, 0, 0])),
        ("/nodes/0/rotation", json!([0, half, 0, half])),
        ("/nodes/1/matrix", json!([-2, 0, 0, 0, 0, 3, 0, 0, 0, 0, 1, 0, 0, 0, 0.001, 1])),
    ]);
    let scene = scene.unwrap().scene;
    let [min, max] = scene.world_bounds();
    assert!(
        min.abs_diff_eq(dvec3(5_000_000.126, 0.0, 0.0), 1e-6) && max.abs_diff_eq(dvec3(5_000_000.126, 3.0, 2.0), 1e-6)
    );
    assert!(scene.vertices().iter().all(|vertex| vertex.normal.direction().abs_diff_eq(Vec3::X, 0.01)));
}

#[test]
fn strips_and_sparse_and_normalised_accessors_are_read() {
    let strip = gltf(&[("/meshes/0/primitives/0/mode", json!(5)), ("/meshes/0/primitives/0/indices", Value::Null)]);
    assert_eq!(strip.unwrap().scene.triangles().len(), 2);
    // Moves vertex 3 onto vertex 1, which flattens one triangle.
    let indices = json!({"bufferView": 1, "byteOffset": 5, "componentType": 5121});
    let sparse = json!({"count": 1, "indices": indices, "values": {"bufferView": 0, "byteOffset": 12}});
    assert_eq!(gltf(&[("/accessors/0/sparse", sparse)]).unwrap().scene.area(), 0.5);
    let mut document = square();
    document["accessors"][2] =
        json!({"bufferView": 1, "componentType": 5121, "normalized": true, "type": "VEC2", "count": 4});
    let scene = Folder::new().read("model.gltf", document.to_string()).unwrap().scene;
    assert_eq!(scene.vertices()[3].uv, vec2(1.0, 0.0));
}

#[test]
fn alpha_modes_and_texture_transforms_are_kept() {
    let transform = json!({"offset": [0.5, 1], "rotation": std::f32::consts::FRAC_PI_2, "scale": [2, 3]});
    let scene = gltf(&[
        ("/extensionsRequired", json!(["KHR_texture_transform"])),
        ("/materials/0/alphaMode", json!("MASK")),
        ("/materials/0/alphaCutoff", json!(0.25)),
        ("/materials/0/doubleSided", json!(true)),
        ("/materials/0/pbrMetallicRoughness/baseColorFactor", json!([0.1, 0.2, 0.3, 0.4])),
        ("/materials/0/pbrMetallicRoughness/baseColorTexture/extensions", json!({"KHR_texture_transform": transform})),
    ]);
    let scene = scene.unwrap().scene;
    let material = &scene.materials()[0];
    assert_eq!(
        (material.alpha, material.two_sided, material.colour),
        (AlphaMode::CutOut(0.25), true, [0.1, 0.2, 0.3, 0.4])
    );
    assert!(scene.vertices()[3].uv.abs_diff_eq(vec2(3.5, -1.0), 1e-5));
    assert_eq!(gltf(&[("/materials/0/alphaMode", json!("BLEND"))]).unwrap().scene.pass(Pass::Blended), 0..2);
}

#[test]
fn faults_name_their_node() {
    const TILE: &str = "node 1 \"tile\"";
    for (pointer, value, place, cause) in [
        ("/extensionsRequired", json!(["KHR_draco_mesh_compression"]), "", "KHR_draco_mesh_compression"),
        ("/asset/version", json!("1.0"), "", "it is glTF 1.0"),
        ("/nodes/1/children", json!([0]), "node 0", "its own ancestor"),
        ("/nodes/1/mesh", json!(4), TILE, "mesh 4 does not exist"),
        ("/meshes/0/primitives/0/attributes/POSITION", json!(9), TILE, "accessor 9 does not exist"),
        ("/accessors/0/count", json!(u64::MAX), TILE, "past the end"),
        ("/accessors/0/count", json!(3), TILE, "uses vertex 3"),
        ("/accessors/2/count", json!(3), TILE, "fewer elements"),
        ("/bufferViews/0/byteOffset", json!(u64::MAX), TILE, "past the end"),
        ("/buffers/0/uri", json!("gone.bin"), "buffer 0", "\"gone.bin\" was not found"),
    ] {
        assert_names(&gltf(&[(pointer, value)]).unwrap_err(), place, cause);
    }
    let model = gltf(&[("/images/0/uri", json!("gone.png"))]).unwrap();
    assert!(model.warnings[0].contains("\"gone.png\"") && model.scene.area() == 1.0);
}

#[test]
fn damage_never_panics() {
    read_damaged("model.gltf", square().to_string().as_bytes(), b"0123456789");
    read_damaged("model.glb", &glb(), b"0123456789\0\xff");
}
