use glam::Vec3;
use optimesh::{indexcodec, vertexcodec, vertexfilter};
use serde_json::{Value, json};

use super::gltf::{add, add_accessor, add_view, glb_of};
use super::*;
use crate::scene::srgb_from_linear;

const SIDE: usize = 24;
const TRIANGLES: usize = 2 * (SIDE - 1) * (SIDE - 1);

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)).unwrap()
}

/// The surface in scripts/make-model-fixtures.
fn assert_is_the_wave(Model { scene, warnings, .. }: &Model) {
    assert!(scene.triangles().len() == TRIANGLES && warnings.is_empty(), "{warnings:?}");
    for vertex in scene.vertices() {
        let at = vertex.position + scene.origin().as_vec3();
        let (x, z) = (at.x.round(), at.z.round());
        assert!(at.abs_diff_eq(Vec3::new(x, (x / 3.0).sin(), z), 2e-3), "{at}");
        assert!(vertex.normal.direction().abs_diff_eq(Vec3::new(-(x / 3.0).cos() / 3.0, 1.0, 0.0).normalize(), 0.02));
    }
    let upward_areas = scene.all_triangles().map(|i| scene.corners(i)).map(|[a, b, c]| (b - a).cross(c - a).y / 2.0);
    assert!(upward_areas.into_iter().all(|area| (area - 0.5).abs() < 5e-3));
}

/// For a GLB whose binary chunk is the Draco data.
fn draco_document(bytes: usize) -> Value {
    let accessor = |shape| json!({"componentType": 5126, "type": shape, "count": SIDE * SIDE});
    json!({
        "asset": {"version": "2.0"},
        "extensionsUsed": ["KHR_draco_mesh_compression"],
        "extensionsRequired": ["KHR_draco_mesh_compression"],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{
            "attributes": {"POSITION": 0, "NORMAL": 1, "COLOR_0": 2},
            "indices": 3,
            "extensions": {
                "KHR_draco_mesh_compression": {"bufferView": 0, "attributes": {"POSITION": 0, "NORMAL": 1, "COLOR_0": 2}},
            },
        }]}],
        "accessors": [
            accessor("VEC3"),
            accessor("VEC3"),
            {"componentType": 5121, "normalized": true, "type": "VEC3", "count": SIDE * SIDE},
            {"componentType": 5123, "type": "SCALAR", "count": 3 * TRIANGLES},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": bytes}],
        "buffers": [{"byteLength": bytes}],
    })
}

#[test]
fn what_dracos_own_encoder_wrote_is_read() {
    let data = fixture("wave.drc");
    let mut document = draco_document(data.len());
    let read = |document: &Value| Folder::new().read("model.glb", glb_of(document, Some(data.clone())));
    let model = read(&document).unwrap();
    assert_is_the_wave(&model);
    for vertex in model.scene.vertices() {
        let level = |along: f32| (srgb_from_linear(along.round() * 10.0 / 255.0) * 255.0).round() as u8;
        assert_eq!(vertex.colour, [level(vertex.position.x), level(vertex.position.z), 255, 255]);
    }
    document["meshes"][0]["primitives"][0]["extensions"]["KHR_draco_mesh_compression"]["attributes"]["NORMAL"] =
        json!(9);
    assert_names(&read(&document).unwrap_err(), "node 0", "its Draco data has no NORMAL");
    document["accessors"][3]["count"] = json!(30);
    assert_names(&read(&document).unwrap_err(), "node 0", "its Draco data");
}

#[test]
fn what_gltfpack_wrote_is_read() {
    assert_is_the_wave(&Folder::new().read("model.glb", fixture("wave-meshopt.glb")).unwrap());
}

/// Makes an accessor's view a compressed one, over a fallback buffer that is not there.
fn compress(document: &mut Value, accessor: usize, encoded: &[u8], mut extension: Value) {
    let view = add_view(document, encoded);
    let fallback = json!({"uri": "gone.bin", "extensions": {"KHR_meshopt_compression": {"fallback": true}}});
    let fallback = add(document, "buffers", fallback);
    extension["buffer"] = document["bufferViews"][view]["buffer"].clone();
    extension["byteLength"] = json!(encoded.len());
    document["bufferViews"][view] =
        json!({"buffer": fallback, "byteLength": 0, "extensions": {"KHR_meshopt_compression": extension}});
    document["accessors"][accessor]["bufferView"] = json!(view);
}

#[test]
fn meshopts_filters_and_index_sequences_read_as_the_plain_data_does() {
    let points = [[0.0, 0.0, 0.0], [2.0, 0.0, 0.5], [0.0, 3.0, 0.25], [2.0, 3.0, -1.0]];
    let corners = [0_u32, 1, 2, 2, 1, 3];
    let mut document = json!({
        "asset": {"version": "2.0"},
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
    });
    add_accessor(&mut document, &points);
    let view = add_view(&mut document, bytemuck::cast_slice(&corners));
    add(&mut document, "accessors", json!({"bufferView": view, "componentType": 5125, "type": "SCALAR", "count": 6}));
    let read = |document: &Value| Folder::new().read("model.gltf", document.to_string());
    let expected = read(&document).unwrap().scene;

    // The exponential filter: a mantissa in the low 24 bits, times two to the power in the high 8.
    let mut filtered = points.map(|point| point.map(|value| (value * 4.0) as i32 as u32 & 0xff_ffff | 0xfe << 24));
    let mut encoded = vec![0; 1000];
    let length = vertexcodec::encode_vertex_buffer(&mut encoded, bytemuck::cast_slice(&filtered), 4, 12);
    let extension = json!({"mode": "ATTRIBUTES", "filter": "EXPONENTIAL", "count": 4, "byteStride": 12});
    compress(&mut document, 0, &encoded[..length], extension);
    vertexfilter::decode_filter_exp(filtered.as_flattened_mut());
    assert_eq!(filtered.map(|point| point.map(f32::from_bits)), points);
    let length = indexcodec::encode_index_sequence(&mut encoded, &corners);
    compress(&mut document, 1, &encoded[..length], json!({"mode": "INDICES", "count": 6, "byteStride": 4}));
    document["extensionsRequired"] = json!(["KHR_meshopt_compression"]);
    assert!(read(&document).unwrap().scene == expected);

    for (key, value, cause) in [
        ("count", json!(1_000_000), "compressed ones can't hold"),
        ("count", json!(40), "its meshopt data is damaged"),
        ("byteStride", json!(6), "no mode \"ATTRIBUTES\" for 4 elements of 6 bytes"),
        ("filter", json!("QUATERNION"), "no filter \"QUATERNION\" for elements of 12 bytes"),
    ] {
        let mut broken = document.clone();
        broken["bufferViews"][2]["extensions"]["KHR_meshopt_compression"][key] = value;
        assert_names(&read(&broken).unwrap_err(), "node 0", cause);
    }
}

#[test]
fn damage_never_panics() {
    let any_byte = Vec::from_iter(0..=255);
    read_damaged("model.glb", &fixture("wave-meshopt.glb"), &any_byte);
    let folder = Folder::new();
    let read = |data: &Vec<u8>| folder.read("model.glb", glb_of(&draco_document(data.len()), Some(data.clone())));
    let refused = damaged(&fixture("wave.drc"), &any_byte).take(500).filter(|data| read(data).is_err()).count();
    assert!((100..500).contains(&refused), "{refused}");
}
