use base64::Engine;
use glam::{Mat4, Vec3, dvec3, vec2};
use serde_json::{Value, json};

use super::*;
use crate::scene::{AlphaMode, Pass, Wrap};

/// A unit square's corners in strip order, then six indices.
fn binary() -> Vec<u8> {
    let positions = [0.0_f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0];
    positions.into_iter().flat_map(f32::to_le_bytes).chain([0, 1, 2, 2, 1, 3, 255, 0]).collect()
}

pub(super) fn data_uri(bytes: &[u8]) -> String {
    format!("data:application/octet-stream;base64,{}", base64::engine::general_purpose::STANDARD.encode(bytes))
}

/// Appends to one of a document's lists, and returns the item's number.
pub(super) fn add(document: &mut Value, list: &str, item: Value) -> usize {
    let list = document.as_object_mut().unwrap().entry(list).or_insert(json!([])).as_array_mut().unwrap();
    list.push(item);
    list.len() - 1
}

/// In a buffer of its own.
pub(super) fn add_view(document: &mut Value, bytes: &[u8]) -> usize {
    let buffer = add(document, "buffers", json!({"uri": data_uri(bytes), "byteLength": bytes.len()}));
    add(document, "bufferViews", json!({"buffer": buffer, "byteLength": bytes.len()}))
}

pub(super) fn add_accessor<const N: usize>(document: &mut Value, elements: &[[f32; N]]) -> usize {
    let view = add_view(document, bytemuck::cast_slice(elements));
    let accessor =
        json!({"bufferView": view, "componentType": 5126, "type": format!("VEC{N}"), "count": elements.len()});
    add(document, "accessors", accessor)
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
        "bufferViews": [
            {"buffer": 0, "byteLength": 48, "byteStride": 12},
            {"buffer": 0, "byteOffset": 48, "byteLength": 8},
        ],
        "buffers": [{"byteLength": 56, "uri": data_uri(&binary())}],
    })
}

/// The square, with some values set by their JSON pointers.
pub(super) fn edited(edits: &[(&str, Value)]) -> Value {
    let mut document = square();
    for (pointer, value) in edits {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let parent = document.pointer_mut(parent).unwrap();
        match key.parse::<usize>() {
            Ok(index) => parent[index] = value.clone(),
            Err(_) => parent[key] = value.clone(),
        }
    }
    document
}

pub(super) fn gltf(edits: &[(&str, Value)]) -> Result<Model, FileError> {
    Folder::new().read("model.gltf", edited(edits).to_string())
}

pub(super) fn glb_of(document: &Value, binary: Option<Vec<u8>>) -> Vec<u8> {
    let header = ::gltf::binary::Header { magic: *b"glTF", version: 2, length: 0 };
    ::gltf::Glb { header, json: document.to_string().into_bytes().into(), bin: binary.map(Into::into) }
        .to_vec()
        .unwrap()
}

fn glb() -> Vec<u8> {
    glb_of(&edited(&[("/buffers/0/uri", Value::Null)]), Some(binary()))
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
    let glass = json!({"KHR_materials_transmission": {"transmissionFactor": 0.5}});
    for mode in ["OPAQUE", "BLEND"] {
        let model = gltf(&[("/materials/0/alphaMode", json!(mode)), ("/materials/0/extensions", glass.clone())]);
        let material = model.unwrap().scene.materials()[0].clone();
        assert_eq!((material.alpha, material.colour[3]), (AlphaMode::Blend, 0.5));
    }
    assert_eq!(gltf(&[("/materials/0/alphaMode", json!("BLEND"))]).unwrap().scene.pass(Pass::Blended), 0..2);
}

#[test]
fn faults_name_their_node() {
    const TILE: &str = "node 1 \"tile\"";
    for (pointer, value, place, cause) in [
        ("/extensionsRequired", json!(["ACME_compression"]), "", "the extension ACME_compression"),
        ("/asset/version", json!("1.0"), "", "it is glTF 1.0"),
        ("/nodes/1/children", json!([0]), "node 0", "its own ancestor"),
        ("/nodes/1/mesh", json!(4), TILE, "mesh 4 does not exist"),
        ("/meshes/0/primitives/0/attributes/POSITION", json!(9), TILE, "accessor 9 does not exist"),
        ("/accessors/0/count", json!(u64::MAX), TILE, "past the end"),
        ("/accessors/1/count", json!(90_000_000), TILE, "past the end"),
        ("/accessors/1/count", json!(u64::MAX), "", "more than 100 million"),
        ("/accessors/0/type", json!("VEC2"), TILE, "wrong type"),
        ("/accessors/0/type", json!("MAT3"), TILE, "wrong type"),
        ("/nodes/1/mesh", json!(1_u64 << 32), TILE, "mesh 4294967296 does not exist"),
        ("/nodes/1/mesh", json!(0.5), "", "0.5 is not a whole number"),
        ("/asset/version", json!(1), "", "it is glTF 1,"),
        ("/asset/version", json!("20.0"), "", "it is glTF 20.0"),
        ("/asset/minVersion", json!("2.1"), "", "it needs glTF 2.1"),
        ("/accessors/0/count", json!(3), TILE, "uses vertex 3"),
        ("/accessors/2/count", json!(3), TILE, "fewer elements"),
        ("/bufferViews/0/byteOffset", json!(u64::MAX), TILE, "past the end"),
        ("/buffers/0/uri", json!("gone.bin"), "buffer 0", "\"gone.bin\" was not found"),
    ] {
        assert_names(&gltf(&[(pointer, value)]).unwrap_err(), place, cause);
    }
    let floats = json!({"bufferView": 0, "componentType": 5126, "type": "SCALAR", "count": 3});
    assert_names(&gltf(&[("/accessors/1", floats)]).unwrap_err(), TILE, "wrong type for indices");
}

#[test]
fn a_fault_in_a_material_is_a_warning() {
    for (pointer, value, named) in [
        ("/images/0/uri", json!("gone.png"), "\"gone.png\" was not found"),
        ("/meshes/0/primitives/0/material", json!(3), "material 3 does not exist"),
        ("/materials/0/alphaMode", json!("SOFT"), "\"SOFT\""),
        ("/textures", json!([]), "texture 0 does not exist"),
        ("/textures/0", json!({}), "texture 0 has no PNG"),
        ("/textures/0/source", json!(2), "image 2 does not exist"),
    ] {
        let Model { scene, warnings, .. } = gltf(&[(pointer, value)]).unwrap();
        assert!(scene.area() == 1.0 && scene.textures().is_empty() && warnings[0].contains(named), "{warnings:?}");
    }
}

#[test]
fn one_warning_names_all_that_would_change_the_picture_and_is_not_drawn() {
    let quiet = [
        ("/extensionsUsed", json!(["KHR_texture_transform", "KHR_materials_ior", "MSFT_texture_dds"])),
        ("/materials/0/emissiveFactor", json!([1, 0.5, 0])),
        ("/materials/0/normalTexture", json!({"index": 0})),
    ];
    assert_eq!(gltf(&quiet).unwrap().warnings, [""; 0]);
    let warnings = gltf(&[
        ("/extensionsUsed", json!(["KHR_materials_sheen", "KHR_materials_clearcoat"])),
        ("/extensionsRequired", json!(["KHR_materials_sheen"])),
        ("/materials/0/occlusionTexture", json!({"index": 0, "texCoord": 1})),
        ("/scenes", json!([{"nodes": [0]}, {"nodes": [1]}])),
    ]);
    let [warning] = &warnings.unwrap().warnings[..] else { panic!("not one warning") };
    for name in ["other uvs", "sheen", "clearcoat", "scenes"] {
        assert!(warning.contains(name), "{name} in {warning}");
    }
}

#[test]
fn all_that_the_specification_allows_reads_the_same() {
    let escaped: String = binary().iter().map(|byte| format!("%{byte:02X}")).collect();
    let pointer = json!([{"channels": [{"sampler": 0, "target": {"path": "pointer"}}], "samplers": []}]);
    let expected = gltf(&[]).unwrap().scene;
    for (pointer, value) in [
        ("/scenes", json!([{"nodes": [0]}, {"name": "empty"}])),
        ("/accessors/1/count", json!(6.0)),
        ("/nodes/0/children", json!([1.0])),
        ("/asset", json!({"version": "2.3", "minVersion": "2.0"})),
        ("/extras", json!([1, 2])),
        ("/nodes/0/extras", json!("text")),
        ("/animations", pointer),
        ("/textures/0", json!({"sampler": 0, "extensions": {"EXT_texture_webp": {"source": 0}}})),
        ("/buffers/0/uri", json!(format!("DATA:application/octet-stream,{escaped}"))),
        ("/buffers/0/uri", json!(data_uri(&binary()).replace("AAAA", "AA\nAA").replace('/', "%2F"))),
    ] {
        let model = gltf(&[(pointer, value)]).unwrap();
        assert!(model.scene == expected && model.warnings.is_empty(), "{pointer}");
    }
}

#[test]
fn a_glb_may_have_other_chunks_but_not_short_ones() {
    let (folder, expected) = (Folder::new(), gltf(&[]).unwrap().scene);
    let extra = b"\x04\0\0\0MINEdata";
    for mut bytes in [glb(), glb_of(&square(), None)] {
        bytes.extend(extra);
        let length = bytes.len() as u32;
        bytes[8..12].copy_from_slice(&length.to_le_bytes());
        assert!(folder.read("model.glb", bytes).unwrap().scene == expected);
    }
    let whole = glb();
    for length in [30, whole.len() - 1] {
        assert_names(&folder.read("model.glb", &whole[..length]).unwrap_err(), "", "cut short");
    }
}

#[test]
fn the_lowest_normalised_integer_is_minus_one() {
    let bytes = [-128_i8, 0, 0, 0, 127, 0, 0, 0, 0, 127, 0, 0].map(|value| value as u8);
    let scene = gltf(&[
        ("/buffers/0/uri", json!(data_uri(&bytes))),
        ("/bufferViews", json!([{"buffer": 0, "byteLength": 12, "byteStride": 4}])),
        (
            "/accessors",
            json!([{"bufferView": 0, "componentType": 5120, "normalized": true, "type": "VEC3", "count": 3}]),
        ),
        ("/meshes/0/primitives", json!([{"attributes": {"POSITION": 0}}])),
    ]);
    assert_eq!(scene.unwrap().scene.world_bounds(), [dvec3(-1.0, 0.0, 0.0), dvec3(1.0, 1.0, 0.0)]);
}

#[test]
fn primitives_that_share_their_vertices_take_only_those_that_they_use() {
    let half =
        |offset| json!({"bufferView": 1, "byteOffset": offset, "componentType": 5121, "type": "SCALAR", "count": 3});
    let primitives = [1, 2].map(|indices| json!({"attributes": {"POSITION": 0}, "indices": indices}));
    let scene = gltf(&[
        ("/accessors/1", half(0)),
        ("/accessors/2", half(3)),
        ("/meshes/0/primitives", json!(primitives)),
        ("/nodes/0", json!({"children": [1], "mesh": 0})),
        ("/nodes/1/translation", json!([0, 0, 2])),
    ]);
    let scene = scene.unwrap().scene;
    assert_eq!((scene.area(), scene.vertices().len(), scene.bounds().max), (2.0, 12, Vec3::new(1.0, 1.0, 2.0)));
}

#[test]
fn long_and_scattered_primitives_in_many_files_agree_with_the_gltf_crate() {
    const VERTICES: u32 = 40_000;
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(1));
    let points: Vec<_> = (0..VERTICES).map(|_| [rng.f32(), rng.f32(), rng.f32()]).collect();
    let mut document = json!({"asset": {"version": "2.0"}, "nodes": [{"mesh": 0}], "meshes": [{"primitives": []}]});
    add_accessor(&mut document, &points);
    document["accessors"][0]["min"] = json!([0, 0, 0]);
    document["accessors"][0]["max"] = json!([1, 1, 1]);
    let mut buffers = vec![bytemuck::cast_slice::<_, u8>(&points).to_vec()];
    for (i, corners) in [60_000, 30_000, 30_000].into_iter().chain([9; 40]).enumerate() {
        let bytes: Vec<_> = (0..corners).flat_map(|_| rng.u16(5..VERTICES as u16).to_le_bytes()).collect();
        let view = add_view(&mut document, &bytes);
        folder.write(&format!("{i}.bin"), &bytes);
        document["buffers"][view]["uri"] = json!(format!("{i}.bin"));
        buffers.push(bytes);
        let indices = json!({"bufferView": view, "componentType": 5123, "type": "SCALAR", "count": corners});
        let indices = add(&mut document, "accessors", indices);
        add(
            &mut document["meshes"][0],
            "primitives",
            json!({"attributes": {"POSITION": 0}, "indices": indices, "mode": 4 + i % 3}),
        );
    }
    let mut expected = Vec::new();
    for primitive in
        ::gltf::Gltf::from_slice(document.to_string().as_bytes()).unwrap().meshes().next().unwrap().primitives()
    {
        let reader = primitive.reader(|buffer| Some(&buffers[buffer.index()]));
        let at: Vec<_> =
            reader.read_indices().unwrap().into_u32().map(|i| points[i as usize].map(f32::to_bits)).collect();
        match primitive.mode() {
            ::gltf::mesh::Mode::Triangles => expected.extend(at.as_chunks::<3>().0),
            ::gltf::mesh::Mode::TriangleFan => {
                expected.extend(at[1..].windows(2).map(|pair| [at[0], pair[0], pair[1]]))
            }
            _ => expected.extend((0..at.len() - 2).map(|i| [at[i], at[i + 1 + i % 2], at[i + 2 - i % 2]])),
        }
    }
    expected.retain(|[a, b, c]| a != b && b != c && c != a);
    let scene = folder.read("model.gltf", document.to_string()).unwrap().scene;
    let mut found: Vec<_> =
        scene.all_triangles().map(|i| scene.corners(i).map(|at| at.to_array().map(f32::to_bits))).collect();
    expected.sort_unstable();
    found.sort_unstable();
    assert!(found == expected);
}

#[test]
fn morph_targets_have_their_default_weights() {
    // The target is the positions themselves, so a weight of w scales the square by 1 + w.
    let targets = ("/meshes/0/primitives/0/targets", json!([{}, {"POSITION": 0}]));
    let (of_mesh, of_node) = (("/meshes/0/weights", json!([1, 0.5])), ("/nodes/1/weights", json!([0, 2])));
    let edits = [targets, of_mesh, of_node];
    assert_eq!([1, 2, 3].map(|count| gltf(&edits[..count]).unwrap().scene.area()), [1.0, 2.25, 9.0]);
}

#[test]
fn joints_place_a_skinned_mesh_and_its_node_does_not() {
    let inverses = [Mat4::from_scale(Vec3::splat(2.0)), Mat4::IDENTITY].map(|matrix| matrix.to_cols_array());
    let (joints, weights) =
        ([[0_u8, 1, 0, 0]; 4], [[255_u8, 0, 0, 0], [255, 0, 0, 0], [255, 0, 0, 0], [204, 51, 0, 0]]);
    let bytes = [bytemuck::cast_slice(&inverses), joints.as_flattened(), weights.as_flattened()].concat();
    let mut document = edited(&[
        ("/scenes/0/nodes", json!([0, 2])),
        (
            "/nodes",
            json!([
                {"children": [1], "scale": [3, 3, 3]},
                {"children": [3]},
                {"mesh": 0, "skin": 0, "translation": [50, 0, 0]},
                {"translation": [0, 0, 5]},
            ]),
        ),
        ("/skins", json!([{"joints": [1, 3], "inverseBindMatrices": 3}])),
        ("/meshes/0/primitives/0/attributes", json!({"POSITION": 0, "JOINTS_0": 4, "WEIGHTS_0": 5})),
    ]);
    let mut add = |list: &str, item| document[list].as_array_mut().unwrap().push(item);
    add("buffers", json!({"uri": data_uri(&bytes)}));
    add("bufferViews", json!({"buffer": 1, "byteLength": bytes.len()}));
    add("accessors", json!({"bufferView": 2, "componentType": 5126, "type": "MAT4", "count": 2}));
    for (offset, normalized) in [(128, false), (144, true)] {
        let mut accessor = json!({"bufferView": 2, "componentType": 5121, "type": "VEC4", "count": 4});
        (accessor["byteOffset"], accessor["normalized"]) = (json!(offset), json!(normalized));
        add("accessors", accessor);
    }
    let read = |document: &Value| Folder::new().read("model.gltf", document.to_string()).unwrap();
    let scene = read(&document).scene;
    // The last corner is 0.8 × (6, 6, 0) + 0.2 × (3, 3, 15).
    for corner in [Vec3::ZERO, Vec3::X * 6.0, Vec3::Y * 6.0, Vec3::new(5.4, 5.4, 3.0)] {
        assert!(scene.vertices().iter().any(|vertex| vertex.position.abs_diff_eq(corner, 1e-5)), "{corner}");
    }
    document["skins"][0]["joints"] = json!([1, 9]);
    let Model { scene, warnings, .. } = read(&document);
    assert!(scene.area() == 1.0 && warnings[0].contains("its skin is left out"), "{warnings:?}");
}

#[test]
fn damage_never_panics() {
    read_damaged("model.gltf", square().to_string().as_bytes(), b"0123456789");
    read_damaged("model.glb", &glb(), b"0123456789\0\xff");
}
