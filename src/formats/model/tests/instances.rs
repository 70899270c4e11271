use fastrand::Rng;
use glam::{DQuat, DVec3, Vec3, dvec3};
use serde_json::{Value, json};

use super::gltf::{add, add_accessor};
use super::*;
use crate::scene::samples::offset;

/// With no nodes yet. Each mesh is a crumpled strip of this many triangles, about `centre`.
fn strips(sizes: &[usize], centre: Vec3) -> Value {
    let mut document = json!({"asset": {"version": "2.0"}});
    let mut rng = Rng::with_seed(1);
    for &triangles in sizes {
        let points: Vec<_> = (0..triangles + 2).map(|_| (centre + offset(&mut rng)).to_array()).collect();
        let positions = add_accessor(&mut document, &points);
        let material = add(&mut document, "materials", json!({"name": triangles.to_string()}));
        let primitive = json!({"attributes": {"POSITION": positions}, "mode": 5, "material": material});
        add(&mut document, "meshes", json!({"primitives": [primitive]}));
    }
    document
}

fn gpu_instancing(attributes: Value) -> Value {
    json!({"EXT_mesh_gpu_instancing": {"attributes": attributes}})
}

fn instanced(document: &Value, up: Up) -> Result<(Model, Vec<Instanced>), FileError> {
    read_instanced(&Folder::new().write("model.gltf", document.to_string()), Some(up), &|_| ())
}

/// Sums over every face that don't depend on their order: of the vector areas, which tell the winding, of the
/// areas, and of the centres measured from `near`.
fn moments(scene: &Scene, instanced: &[Instanced], near: DVec3) -> (DVec3, f64, DVec3) {
    let baked = scene.all_triangles().map(|i| scene.corners(i));
    let copies = instanced.iter().flat_map(|Instanced { mesh, transforms, .. }| {
        let copy = move |&at: &glam::Affine3A| {
            mesh.all_triangles().map(move |i| mesh.corners(i).map(|p| at.transform_point3(p)))
        };
        transforms.iter().flat_map(copy)
    });
    let (mut facing, mut area, mut centre) = (DVec3::ZERO, 0.0, DVec3::ZERO);
    for corners in baked.chain(copies) {
        let [a, b, c] = corners.map(|corner| corner.as_dvec3() + (scene.origin() - near));
        let face = (b - a).cross(c - a) / 2.0;
        facing += face;
        area += face.length();
        centre += (a + b + c) / 3.0 * face.length();
    }
    (facing, area, centre / area)
}

#[test]
fn instances_stand_where_baked_copies_do_however_far_mirrored_flat_or_turned() {
    let far = dvec3(5e5, 100.0, -5e6);
    let mut document = strips(&[2000, 10], Vec3::splat(40.0));
    let mut rng = Rng::with_seed(2);
    for i in 0..130 {
        let rotation = DQuat::from_scaled_axis(offset(&mut rng).as_dvec3() * 3.0);
        let scale = [[1.0, 2.0, 0.5], [-1.0, 1.0, 3.0], [2.0, 0.0, 1.0], [1.0; 3], [0.0; 3]][i % 5];
        let translation = far + offset(&mut rng).as_dvec3() * 50.0;
        add(
            &mut document,
            "nodes",
            json!({"mesh": 0, "translation": translation, "rotation": rotation, "scale": scale}),
        );
    }
    add(&mut document, "nodes", json!({"mesh": 1, "translation": far}));
    let path = Folder::new();
    for (up, near) in [(Up::Y, far), (Up::Z, dvec3(far.x, far.z, -far.y))] {
        let baked = read(&path.write("model.gltf", document.to_string()), up, &|_| ()).unwrap().scene;
        let (model, instanced) = instanced(&document, up).unwrap();
        let counts: Vec<_> = instanced.iter().map(|it| (it.mesh.triangles().len(), it.transforms.len())).collect();
        assert_eq!((model.scene.triangles().len(), counts), (10, vec![(2000, 78), (2000, 26)]));
        assert_eq!((model.scene.materials(), model.scene.degenerate_faces()), (baked.materials(), 26 * 2000));
        for Instanced { mesh, transforms, .. } in &instanced {
            assert!(transforms.iter().all(|at| at.is_finite() && at.matrix3.determinant() > 0.0));
            assert!(mesh.origin() == DVec3::ZERO && !mesh.mesh().lacks_normals());
        }
        let (expected, found) = (moments(&baked, &[], near), moments(&model.scene, &instanced, near));
        assert!(
            found.0.abs_diff_eq(expected.0, 0.05) && (found.1 / expected.1 - 1.0).abs() < 1e-5,
            "{found:?} {expected:?}"
        );
        assert!(found.2.abs_diff_eq(expected.2, 1e-4), "{found:?} {expected:?}");
    }
}

#[test]
fn gpu_instances_are_placed_as_child_nodes_would_be() {
    let mut rng = Rng::with_seed(3);
    let translations: Vec<_> = (0..50).map(|_| (offset(&mut rng) * 9.0).to_array()).collect();
    let rotations: Vec<_> = (0..50).map(|_| glam::Quat::from_scaled_axis(offset(&mut rng)).to_array()).collect();
    let scales: Vec<_> = (0..50).map(|_| (offset(&mut rng) * 2.0).to_array()).collect();
    let parent = json!({"translation": [1, 2, 3], "scale": [1, 2, 1]});

    let mut with_nodes = strips(&[7], Vec3::ONE);
    add(&mut with_nodes, "nodes", parent.clone());
    with_nodes["nodes"][0]["children"] = (1..=50).collect();
    for ((translation, rotation), scale) in translations.iter().zip(&rotations).zip(&scales) {
        add(
            &mut with_nodes,
            "nodes",
            json!({"mesh": 0, "translation": translation, "rotation": rotation, "scale": scale}),
        );
    }
    let mut document = strips(&[7], Vec3::ONE);
    let attributes = json!({
        "TRANSLATION": add_accessor(&mut document, &translations),
        "ROTATION": add_accessor(&mut document, &rotations),
        "SCALE": add_accessor(&mut document, &scales),
    });
    add(&mut document, "nodes", parent);
    document["nodes"][0]["mesh"] = json!(0);
    document["nodes"][0]["extensions"] = gpu_instancing(attributes);
    document["extensionsRequired"] = json!(["EXT_mesh_gpu_instancing"]);
    let scene = instanced(&document, Up::Y).unwrap().0.scene;
    assert!(scene.triangles().len() == 350 && scene.mesh() == instanced(&with_nodes, Up::Y).unwrap().0.scene.mesh());

    document["accessors"][3]["count"] = json!(49);
    assert_names(&instanced(&document, Up::Y).unwrap_err(), "node 0", "fewer elements than the 50");
}

#[test]
fn the_cheapest_meshes_are_baked_within_the_allowance() {
    let mut document = strips(&[1000, 10, 500, 3000], Vec3::ZERO);
    for (mesh, copies) in [(0, 249), (1, 100), (2, 4), (3, 1)] {
        for copy in 0..copies {
            add(&mut document, "nodes", json!({"mesh": mesh, "translation": [copy, 0, mesh]}));
        }
    }
    let (model, instanced) = instanced(&document, Up::Y).unwrap();
    assert_eq!((model.scene.triangles().len(), instanced.len(), instanced[0].transforms.len()), (6000, 1, 249));
    let material = instanced[0].mesh.vertices()[0].material as usize;
    assert_eq!(model.scene.materials()[material].name, "1000");
}

#[test]
fn a_billion_instanced_triangles_are_read_and_more_is_refused_with_its_true_cause() {
    let mut document = strips(&[10_000], Vec3::ZERO);
    let grid: Vec<_> = (0..100_000).map(|i| [(i % 300) as f32, 0.0, (i / 300) as f32]).collect();
    let attributes = json!({"TRANSLATION": add_accessor(&mut document, &grid)});
    add(&mut document, "nodes", json!({"mesh": 0, "extensions": gpu_instancing(attributes)}));
    let (model, found) = instanced(&document, Up::Y).unwrap();
    assert!(model.scene.triangles().is_empty() && model.scene.materials().len() == 1);
    assert!(found[0].transforms.iter().map(|at| at.translation.to_array()).eq(grid));

    let error = Folder::new().read("model.gltf", document.to_string()).unwrap_err();
    assert_names(&error, "", "100 million triangles or vertices once its instances are copied out");
    document["accessors"][1]["count"] = json!(20_000_001);
    assert_names(&instanced(&document, Up::Y).unwrap_err(), "", "20000001 instances, and the limit is 20 million");
}

#[test]
fn a_hidden_node_hides_its_children() {
    let mut document = strips(&[3], Vec3::ZERO);
    let hidden = json!({"KHR_node_visibility": {"visible": false}});
    document["nodes"] = json!([{"mesh": 0}, {"mesh": 0, "children": [2], "extensions": hidden}, {"mesh": 0}]);
    assert_eq!(instanced(&document, Up::Y).unwrap().0.scene.triangles().len(), 3);
}
