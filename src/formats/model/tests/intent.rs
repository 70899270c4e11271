//! What a file means without saying: its up axis, its units, and which side of a face is which.

use std::fmt::Write;

use glam::{DVec3, Vec3, dvec3};
use serde_json::json;

use super::gltf::{add, add_accessor};
use super::*;
use crate::scene::Pass;

fn automatic(path: &Path) -> Model {
    read_instanced(path, None, &|_| ()).unwrap().0
}

fn size(model: &Model) -> DVec3 {
    model.scene.bounds().size().as_dvec3()
}

/// A quad as OBJ, PLY and STL.
fn quad_files(folder: &Folder, corners: [DVec3; 4], title: &str) -> [PathBuf; 3] {
    let lines = |keyword: &str| corners.map(|at| format!("{keyword} {} {} {}\n", at.x, at.y, at.z)).concat();
    let elements = "element vertex 4\nproperty double x\nproperty double y\nproperty double z\n\
        element face 1\nproperty list uchar int vertex_indices\nend_header";
    [
        folder.write("a.obj", lines("v") + "f 1 2 3 4"),
        folder.write("a.ply", format!("ply\nformat ascii 1.0\ncomment {title}\n{elements}\n{}4 0 1 2 3", lines(""))),
        folder.write("a.stl", format!("solid {title}\nfacet\n{}endfacet\nendsolid", lines("vertex"))),
    ]
}

/// Rising along z.
fn slope(corner: DVec3, size: DVec3) -> [DVec3; 4] {
    [DVec3::ZERO, DVec3::X, DVec3::ONE, DVec3::Y].map(|at| corner + at * size)
}

#[test]
fn a_northing_gives_away_the_up_axis_unless_one_is_set() {
    let folder = Folder::new();
    let extent = dvec3(300.0, 200.0, 4.0);
    for corner in [dvec3(5e5, 47e5, 100.0), dvec3(-3e4, -9e4, -20.0), dvec3(2e6, 1.6e6, 14_000.0)] {
        for path in quad_files(&folder, slope(corner, extent), "") {
            let model = automatic(&path);
            assert!(size(&model) == dvec3(300.0, 4.0, 200.0) && model.warnings[0].contains("Z is taken as up"));
            assert!(model.scene == read(&path, Up::Z, &|_| ()).unwrap().scene);
            let as_set = read(&path, Up::Y, &|_| ()).unwrap();
            assert!(size(&as_set) == extent && as_set.warnings.is_empty());
        }
    }
    // A map with Y up, a wall on a mountain, and a part of a tower in millimetres.
    for corner in [dvec3(5e5, 100.0, -47e5), dvec3(0.0, 8000.0, 0.0), dvec3(0.0, 40_000.0, 9000.0)] {
        let model = automatic(&quad_files(&folder, slope(corner, extent), "")[0]);
        assert!(size(&model) == extent && model.warnings.is_empty());
    }
    assert_eq!(size(&automatic(&quad_files(&folder, slope(dvec3(5e5, 100.0, -47e5), extent), "")[2])), extent);
}

#[test]
fn a_header_or_a_formats_custom_gives_the_up_axis() {
    let folder = Folder::new();
    for (title, turned) in [
        ("", [false, false, true]),
        ("x east, y up, z south", [false; 3]),
        ("Z-up", [false, true, true]),
        ("Created in Blender version 4.0.2", [false, true, true]),
    ] {
        let models = quad_files(&folder, slope(DVec3::ZERO, dvec3(1.0, 2.0, 3.0)), title).map(|path| automatic(&path));
        assert_eq!(models.each_ref().map(|model| size(model).y == 3.0), turned, "{title}");
        assert!(models.iter().all(|model| model.warnings.is_empty()));
    }
    let [_, ply, _] = quad_files(&folder, slope(DVec3::ZERO, DVec3::ONE), "z up");
    assert!(read(&ply, Up::Y, &|_| ()).unwrap().warnings[0].contains("another up axis"));
}

#[test]
fn billods_own_exports_stand_upright() {
    use crate::terrain::{Mesh, MeshVertex};

    let vertex = |x, y, height| MeshVertex { sample: glam::uvec2(x, y), height };
    let vertices = vec![vertex(0, 0, 1.0), vertex(0, 1, 2.0), vertex(1, 0, 9.0)];
    let terrain = Mesh { vertices, triangles: vec![[0, 1, 2]], spacing: glam::dvec2(30.0, 20.0) };
    let folder = Folder::new();
    for name in ["a.obj", "a.glb", "a.ply", "a.stl"] {
        let path = folder.0.path().join(name);
        let count = crate::formats::export::write_mesh(&path, &terrain, Default::default()).unwrap();
        let Model { scene, warnings, .. } = automatic(&path);
        assert!(scene.triangles().len() == count && warnings.is_empty(), "{name}: {warnings:?}");
        let faces = scene.all_triangles().map(|i| scene.corners(i)).map(|[a, b, c]| (b - a).cross(c - a));
        assert_eq!(faces.filter(|face| face.abs_diff_eq(Vec3::new(-160.0, 600.0, -30.0), 1e-3)).count(), 1, "{name}");
    }
}

#[test]
fn degrees_become_metres_and_slender_objects_stay_as_they_are() {
    let folder = Folder::new();
    // On WGS 84 at 47°, a degree is 76,056 m to the east and 111,171 m to the north.
    for (corner, height) in [(dvec3(8.0, 46.999, 100.0), 30.0), (dvec3(-120.0, -47.001, 0.0), 2000.0)] {
        let corners = slope(corner, dvec3(0.002, 0.002, height));
        for corners in [corners, corners.map(|at| dvec3(at.x, at.z, -at.y))] {
            for path in quad_files(&folder, corners, "") {
                let model = automatic(&path);
                assert!(size(&model).abs_diff_eq(dvec3(152.112, height, 222.342), 2e-3), "{}", size(&model));
                assert!(
                    model.scene.world_bounds()[0].y == corner.z && model.warnings[0].contains("converted to metres")
                );
                assert!(read(&path, Up::Z, &|_| ()).unwrap().warnings[0].contains("looks like degrees"));
            }
        }
    }
    let [road, ..] = quad_files(&folder, slope(dvec3(100.0, 0.0, 0.0), dvec3(5.0, 3.0, 500.0)), "");
    assert!(automatic(&road).warnings.is_empty());
    let pole = "v 5 0 5\nv 5.01 0 5\nv 5 0 5.01\nv 5 9 5\nf 1 2 3\nf 1 4 2\nf 2 4 3\nf 3 4 1";
    assert!(automatic(&folder.write("pole.obj", pole)).warnings.is_empty());
}

/// The names of the materials that are seen at a point of the plane z = 0, from the front or from behind.
fn seen(scene: &Scene, at: Vec3, side: f32) -> Vec<&str> {
    let is_seen = |&triangle: &u32| {
        let [a, b, c] = scene.corners(triangle);
        let turns = [(a, b), (b, c), (c, a)].map(|(from, to)| (to - from).cross(at - from).z * side);
        turns.iter().all(|&turn| turn > 0.0)
            || scene.material_of(triangle).two_sided && turns.iter().all(|&turn| turn < 0.0)
    };
    scene.all_triangles().filter(is_seen).map(|triangle| scene.material_of(triangle).name.as_str()).collect()
}

#[test]
fn faces_that_lie_back_to_back_are_each_seen_from_their_front_however_they_are_cut() {
    let folder = Folder::new();
    folder.write("a.mtl", "newmtl front\nKd 1 0 0\nnewmtl back\nKd 0 0 1");
    let corners = "mtllib a.mtl\nv 0 0 0\nv 4 0 0\nv 4 4 0\nv 2 6 0\nv 0 4 0\nv -0 0 0\nv 9 0 0\nv 9 4 0\n";
    let read = |front: &str, back: &str| {
        folder.read("a.obj", format!("{corners}usemtl front\n{front}\nusemtl back\n{back}")).unwrap().scene
    };
    let inside = Vec3::new(3.1, 1.3, 0.0);
    for (front, back) in [
        ("f 1 2 3", "f 3 2 6"),
        ("f 1 2 3 5", "f 5 3 2 1"),
        ("f 1 2 3 4 5", "f 4 3 2 1 5"),
        ("f 1 2 3\nf 1 3 5\nf 2 7 8", "f 2 6 5\nf 2 5 3"),
    ] {
        let scene = read(front, back);
        assert_eq!([seen(&scene, inside, 1.0), seen(&scene, inside, -1.0)], [["front"], ["back"]], "{back}");
        let has_lone_face = front.ends_with('8');
        assert_eq!(seen(&scene, Vec3::new(8.0, 1.0, 0.0), -1.0).len(), usize::from(has_lone_face));
        assert_eq!(scene.materials().len(), 2 + usize::from(has_lone_face));
    }
    assert_eq!(read("v 4 4 1\nf 1 2 9 5", "f 5 9 2 1").pass(Pass::OpaqueOneSided).len(), 4);
    // Neighbours that are wound differently, a back that covers only a part, and a face that is there twice.
    for (front, back) in [("f 1 2 3", "f 1 5 3"), ("f 1 2 3 4 5", "f 5 3 2 1"), ("f 1 2 3", "f 2 3 1")] {
        assert!(read(front, back).pass(Pass::OpaqueOneSided).is_empty(), "{back}");
    }
    folder.write("a.mtl", "newmtl front\nnewmtl back\nd 0.5");
    assert_eq!(seen(&read("f 1 2 3", "f 3 2 1"), inside, -1.0), ["front", "back"]);
}

#[test]
fn among_many_faces_exactly_those_with_a_back_become_one_sided() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text = String::new();
    let mut backs = String::from("usemtl back\n");
    for face in 0..20_000 {
        for _ in 0..3 {
            writeln!(text, "v {} {} {}", rng.f32(), rng.f32(), rng.f32()).unwrap();
        }
        text += "f -3 -2 -1\n";
        if face % 100 == 7 {
            writeln!(backs, "f {} {} {}", 3 * face + 2, 3 * face + 1, 3 * face + 3).unwrap();
        }
    }
    let scene = Folder::new().read("a.obj", text + &backs).unwrap().scene;
    assert_eq!((scene.pass(Pass::OpaqueOneSided).len(), scene.triangles().len()), (400, 20_200));
}

#[test]
fn back_to_back_faces_are_parted_in_double_sided_gltf_materials_too() {
    let mut document = json!({"asset": {"version": "2.0"}, "nodes": [{"mesh": 0}], "meshes": [{"primitives": []}]});
    for (name, corners) in [("front", [Vec3::ZERO, Vec3::X, Vec3::Y]), ("back", [Vec3::ZERO, Vec3::Y, Vec3::X])] {
        let positions = add_accessor(&mut document, &corners.map(Vec3::into));
        let material = add(&mut document, "materials", json!({"name": name, "doubleSided": true}));
        add(
            &mut document["meshes"][0],
            "primitives",
            json!({"attributes": {"POSITION": positions}, "material": material}),
        );
    }
    let scene = Folder::new().read("a.gltf", document.to_string()).unwrap().scene;
    assert_eq!([1.0, -1.0].map(|side| seen(&scene, Vec3::new(0.2, 0.2, 0.0), side)), [["front"], ["back"]]);
}

#[test]
#[ignore = "needs the sample data"]
fn the_sample_cases_read_as_described() {
    let case = |name: &str| automatic(&crate::testing::sample_data("cases").join(name));
    let scene = case("instances.gltf").scene;
    assert_eq!((scene.triangles().len(), scene.area(), scene.world_bounds().map(|it| it.x)), (10, 20.0, [-1.0, 13.0]));
    let scene = case("meshopt.glb").scene;
    assert!(scene.triangles().len() == 100 && (scene.area() - 200.0).abs() < 1e-3);
    let scene = case("back_to_back.obj").scene;
    assert_eq!([1.0, -1.0].map(|side| seen(&scene, Vec3::new(0.3, 0.1, 0.0), side)), [["front"], ["back"]]);
    let scene = case("polypaint.obj").scene;
    assert!(scene.vertices().iter().all(|it| it.colour == [255, 0, 0, 255]) && scene.materials()[0].colour == [1.0; 4]);
    assert_eq!(size(&case("survey_z_up.obj")), dvec3(200.0, 4.0, 200.0));
    assert_eq!(size(&case("in_degrees.obj")).round(), dvec3(152.0, 30.0, 222.0));
    assert_eq!(case("emissive.gltf").warnings, [""; 0]);
}
