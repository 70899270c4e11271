//! Objects' names, from a file to each triangle and each copy.

use serde_json::json;

use super::gltf::{add, add_accessor};
use super::*;

/// Each triangle's name, by the whole number of metres east at which it starts.
fn names_by_place(scene: &Scene) -> Vec<(i32, Option<&str>)> {
    let objects = scene.objects();
    let named = |triangle: u32| {
        let west = scene.corners(triangle).map(|corner| corner.x).into_iter().fold(f32::INFINITY, f32::min);
        (west.floor() as i32, objects.triangles.get(triangle as usize).map(|object| objects.name(object)))
    };
    let mut names = Vec::from_iter(scene.all_triangles().map(named));
    names.sort_unstable();
    names
}

#[test]
fn obj_objects_and_groups_keep_their_faces_through_polygons_skipped_faces_and_the_sort() {
    let statements = [
        ("", None),
        ("g wing", Some("wing")),
        ("o Old chair", Some("Old chair")),
        ("g leg", Some("Old chair/leg")),
        ("O tablé", Some("tablé")),
        ("g tablé", Some("tablé")),
    ];
    let random = &mut fastrand::Rng::with_seed(1);
    let mut places = Vec::from_iter(0..80_000);
    random.shuffle(&mut places);
    let (mut text, mut expected) = (String::new(), Vec::new());
    for (places, (statement, name)) in places.chunks(places.len().div_ceil(statements.len())).zip(statements) {
        text += &format!("{statement}\n");
        for &x in places {
            text += &format!("v {x} 0 0\nv {x}.5 0 0\nv {x}.5 1 0\nv {x} 1 0\n");
            let (face, triangles) =
                [("-4 -3 -2", 1), ("-4 -3 -2 -1", 2), ("-4 -4 -2", 0), ("-4 -3 -3 -4", 0)][random.usize(..4)];
            text += &format!("f {face}\n");
            expected.extend([(x, name)].repeat(triangles));
        }
    }
    expected.sort_unstable();
    let scene = Folder::new().read("parts.obj", text).unwrap().scene;
    assert!(names_by_place(&scene) == expected);
    assert_eq!(scene.objects().names.len(), 4);

    let other = Folder::new().read("other.obj", "o last\nv -9 0 0\nv -8 0 0\nv -8 1 0\nf 1 2 3\n").unwrap().scene;
    expected.insert(0, (-9, Some("last")));
    assert!(names_by_place(&Scene::merge(vec![scene.clone(), other])) == expected);
}

#[test]
fn gltf_nodes_name_their_copies_whether_baked_or_instanced() {
    // The larger is past what is baked.
    for triangles in [1, 70_000] {
        let mut document = json!({"asset": {"version": "2.0"}});
        let strip = (0..triangles + 2).map(|i| [0.25 + (i % 2) as f32 / 2.0, i as f32 * 1e-3, 0.0]);
        let positions = add_accessor(&mut document, &Vec::from_iter(strip));
        let primitive = json!({"attributes": {"POSITION": positions}, "mode": 5});
        add(&mut document, "meshes", json!({"name": "Pine", "primitives": [primitive]}));
        let twice = add_accessor(&mut document, &[[0.0_f32, 0.0, 0.0], [1.0, 0.0, 0.0]]);
        let instancing = json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": twice}}});
        for node in [
            json!({"name": "Oak", "translation": [7, 0, 0]}),
            json!({"translation": [3, 0, 0], "scale": [-1, 1, 1]}),
            json!({"name": "Hedge", "translation": [4, 0, 0], "extensions": instancing}),
            json!({"name": "Oak"}),
        ] {
            let index = add(&mut document, "nodes", node);
            document["nodes"][index]["mesh"] = 0.into();
        }
        let folder = Folder::new();
        let (model, instanced) = read_instanced(&folder.write("a.gltf", document.to_string()), Up::Y, &|_| ()).unwrap();
        assert_eq!(instanced.is_empty(), triangles == 1);
        let mut found = names_by_place(&model.scene);
        for copies in &instanced {
            for (copy, transform) in copies.transforms.iter().enumerate() {
                let name = copies.objects.get(copy).map(|object| model.scene.objects().name(object));
                let centre = transform.transform_point3(copies.mesh.bounds().centre());
                found.push(((f64::from(centre.x) + model.scene.origin().x).floor() as i32, name));
            }
        }
        found.sort_unstable();
        let expected = [(0, "Oak (node 3)"), (2, "Pine"), (4, "Hedge"), (5, "Hedge"), (7, "Oak (node 0)")];
        assert_eq!(found, expected.map(|(x, name)| (x, Some(name))));
    }
}
