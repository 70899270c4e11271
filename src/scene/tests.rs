use glam::{DVec3, Vec3, dvec3, vec3};

use super::samples::soup;
use super::*;

#[test]
fn sorting_keeps_every_triangle_and_groups_them_by_pass_and_cluster() {
    for count in [0, 1, 17, 1000, 40_000] {
        let mesh = soup(count, 2);
        let scene = Scene::new(mesh.clone());
        let mut sorted = scene.triangles().to_vec();
        sorted.sort_unstable();
        assert_eq!(sorted, mesh.triangles);
        assert!(Pass::ALL.into_iter().flat_map(|pass| scene.pass(pass)).eq(scene.all_triangles()));
        assert!(Pass::ALL.into_iter().all(|pass| scene.pass(pass).all(|i| scene.material_of(i).pass() == pass)));
        assert!(scene.clusters().iter().flat_map(Cluster::triangles).eq(scene.all_triangles()));
        for cluster in scene.clusters() {
            let triangles = cluster.triangles();
            assert!((1..=Cluster::MAX_TRIANGLES).contains(&triangles.len()));
            assert_eq!(scene.material_of(triangles.start), scene.material_of(triangles.end - 1));
            assert_eq!(cluster.bounds, Aabb::around(triangles.flat_map(|i| scene.corners(i))));
        }
        assert!(Scene::new(scene.mesh().clone()) == scene, "sorting again changes nothing");
    }
}

#[test]
fn clusters_are_compact() {
    let mut rng = fastrand::Rng::with_seed(3);
    let speck = |_| {
        let centre = samples::offset(&mut rng) * 50.0;
        [centre, centre + Vec3::X * 0.01, centre + Vec3::Y * 0.01]
    };
    let scene = Scene::from_triangles((0..50_000).map(speck));
    let volume: f32 = scene.clusters().iter().map(|cluster| cluster.bounds.size().element_product()).sum();
    assert!(volume < 1e6, "boxes that don't overlap can't fill more than the cube: {volume}");
    assert!(scene.clusters().len() < 50_000 / 8);
}

#[test]
fn unusable_triangles_are_skipped_and_counted() {
    let good = [Vec3::ZERO, Vec3::X, Vec3::Y];
    let bad = [Vec3::X, Vec3::X * 2.0, Vec3::NAN, Vec3::INFINITY].map(|last| [Vec3::ZERO, Vec3::X, last]);
    let mut mesh = Scene::from_triangles(bad.into_iter().chain([good; 100])).into_mesh();
    mesh.add_triangle(good, 7);
    mesh.triangles.push([0, 1, 9999]);
    let scene = Scene::new(mesh);
    assert_eq!((scene.triangles().len(), scene.degenerate_faces(), scene.area()), (100, 6, 50.0));
    assert_eq!(scene.bounds(), Aabb::around(good));
}

#[test]
fn merged_scenes_keep_their_places_materials_and_textures() {
    let part = |x: f64, shade: u8| {
        let mut mesh = Scene::from_triangles([[Vec3::ZERO, Vec3::X, Vec3::Y]]).into_mesh();
        mesh.origin = dvec3(5e6 + x, 0.0, 0.0);
        mesh.materials[0].texture = Some(0);
        mesh.textures.push(Texture::from_pixel(1, 1, [shade; 4].into()));
        Scene::new(mesh)
    };
    let scene = Scene::merge(vec![part(0.0, 0), part(10.25, 10)]);
    assert_eq!(scene.world_bounds(), [dvec3(5e6, 0.0, 0.0), dvec3(5e6 + 11.25, 1.0, 0.0)]);
    for triangle in scene.all_triangles() {
        let texture = &scene.textures()[scene.material_of(triangle).texture.unwrap() as usize];
        assert_eq!(texture[(0, 0)][0], scene.corners(triangle)[0].x as u8);
    }
}

#[test]
fn turning_z_up_keeps_faces_and_normals_in_agreement() {
    let mut mesh = Scene::from_triangles([[Vec3::ZERO, Vec3::X, Vec3::Y]]).into_mesh();
    mesh.origin = dvec3(1.0, 2.0, 3.0);
    mesh.turn_z_up();
    assert_eq!((mesh.origin, mesh.vertices[2].position), (dvec3(1.0, 3.0, -2.0), Vec3::NEG_Z));
    assert!(mesh.vertices[0].normal.direction().abs_diff_eq(Vec3::Y, 0.003));
}

#[test]
fn computed_normals_are_smooth_over_a_bend_and_sharp_at_a_crease() {
    for (rise, degrees, vertices, leaning) in [(0.2, 35_f32, 4, 0.0), (1.0, 35.0, 6, 0.707), (0.2, 180.0, 4, 0.0)] {
        let positions = [Vec3::ZERO, Vec3::Z, vec3(1.0, -rise, 0.0), vec3(-1.0, -rise, 0.0)];
        let triangles = vec![[0, 1, 2], [1, 0, 3]];
        let mut mesh = Mesh { vertices: positions.map(Vertex::at).into(), triangles, ..Mesh::default() };
        assert!(mesh.fill_normals(degrees.to_radians()) && !mesh.fill_normals(0.0));
        assert_eq!(mesh.vertices.len(), vertices);
        assert!((mesh.vertices[0].normal.direction().x - leaning).abs() < 0.003);
    }
}

#[test]
fn every_face_of_a_crumpled_surface_gets_normals_within_the_crease() {
    // Many faces to a vertex, in all directions. The last has a vertex that doesn't exist.
    let mut rng = fastrand::Rng::with_seed(4);
    let vertices = Vec::from_iter((0..60).map(|_| Vertex::at(samples::offset(&mut rng))));
    let triangles = Vec::from_iter((0..1000).map(|_| [(); 3].map(|()| rng.u32(..60))).chain([[0, 1, u32::MAX]]));
    let before = Mesh { vertices, triangles, materials: vec![Material::default()], ..Mesh::default() };
    let mut mesh = before.clone();
    mesh.fill_normals(0.1);
    for (old, new) in before.triangles.iter().zip(&mesh.triangles).take(1000) {
        let [a, b, c] = old.map(|index| before.vertices[index as usize].position);
        let corners = new.map(|index| mesh.vertices[index as usize]);
        assert_eq!(corners.map(|vertex| vertex.position), [a, b, c]);
        if let Some(face) = (b - a).cross(c - a).try_normalize() {
            // A fan's direction drifts a little as faces join it.
            assert!(corners.iter().all(|vertex| vertex.normal.direction().angle_between(face) < 0.2));
        }
    }
    assert_eq!(mesh.triangles[1000], [0, 1, u32::MAX]);
    assert!(Scene::smoothed(before, 0.1, &[], Objects::default()) == Scene::new(mesh));
}

#[test]
fn a_normal_keeps_its_direction() {
    let mut rng = fastrand::Rng::with_seed(5);
    for direction in (0..1000).map(|_| samples::offset(&mut rng)).chain(Vec3::AXES).chain([Vec3::NEG_X]) {
        assert!(Normal::new(direction * 7.0).direction().abs_diff_eq(direction.normalize(), 1.0 / 1020.0));
    }
    assert_eq!([Vec3::ZERO, Vec3::NAN].map(Normal::new), [Normal::MISSING; 2]);
}

#[test]
fn only_a_distant_model_gets_an_origin() {
    assert_eq!(Mesh::origin_for([DVec3::ZERO, DVec3::splat(1e4), DVec3::NAN].into_iter()), DVec3::ZERO);
    assert_eq!(Mesh::origin_for([DVec3::splat(1e6), DVec3::splat(1e6 + 2.0)].into_iter()), DVec3::splat(1e6 + 1.0));
}

#[test]
fn a_sort_in_place_gives_the_order_of_a_plain_one() {
    use crate::geometry::morton::{BITS, Order};

    let rng = &mut fastrand::Rng::with_seed(6);
    // Spread evenly, crowded into one cell but for a few, and all alike.
    for (usual_bits, rare_bits) in [(BITS + 2, 0), (30, BITS), (0, 0)] {
        let mut code = || {
            let bits = if rng.u8(..) == 0 { rare_bits } else { usual_bits };
            rng.u64(..1 << bits)
        };
        let codes: Vec<_> = (0..70_001).map(|_| code()).collect();
        let again = |first: usize, out: &mut [u64]| out.copy_from_slice(&codes[first..][..out.len()]);
        let order = Order::in_place(codes.clone(), 16, again);
        let expected: Vec<_> = Order::new(codes.clone(), 16).items_from(0).map(|item| item as u32).collect();
        let mut items: Vec<_> = (0..codes.len() as u32).map(|item| [item, !item, 3 * item]).collect();
        order.permute(&mut items);
        assert!(items.into_iter().eq(expected.into_iter().map(|item| [item, !item, 3 * item])));
    }
}

/// Rolling ground, `side` squares each way, with no normals.
fn rolling(side: u32) -> Mesh {
    let position = |i: u32| {
        let [x, z] = [i % (side + 1), i / (side + 1)].map(|along| along as f32);
        vec3(x, 2.0 * (0.1 * x).sin(), z)
    };
    let corners = (0..side * side).map(|i| i + i / side);
    let triangles = corners.flat_map(|a| [[a, a + side + 1, a + 1], [a + 1, a + side + 1, a + side + 2]]).collect();
    let vertices = (0..(side + 1).pow(2)).map(|i| Vertex::at(position(i))).collect();
    Mesh { vertices, triangles, materials: vec![Material::default()], ..Mesh::default() }
}

#[test]
fn normals_are_the_same_in_whatever_order_the_vertices_come() {
    let mut plain = rolling(200);
    let mut numbers: Vec<_> = (0..plain.vertices.len() as u32).collect();
    fastrand::Rng::with_seed(7).shuffle(&mut numbers);
    let mut shuffled = plain.clone();
    numbers.iter().zip(&plain.vertices).for_each(|(&number, &vertex)| shuffled.vertices[number as usize] = vertex);
    shuffled.triangles.as_flattened_mut().iter_mut().for_each(|index| *index = numbers[*index as usize]);
    let [plain, shuffled] = [&mut plain, &mut shuffled].map(|mesh| {
        mesh.fill_normals(0.01);
        Vec::from_iter(mesh.triangles.as_flattened().iter().map(|&index| mesh.vertices[index as usize]))
    });
    assert!(plain == shuffled);
}

#[test]
fn only_a_large_flat_shaded_mesh_is_left_to_the_renderer() {
    for (side, crease, is_faceted) in [(360, 0.001, true), (360, 0.6, false), (20, 0.001, false)] {
        let scene = Scene::smoothed(rolling(side), crease, &[], Objects::default());
        assert_eq!(scene.vertices().len() as u32 == (side + 1).pow(2), side == 360);
        for Vertex { position, normal, .. } in scene.vertices() {
            let slope = vec3(-0.2 * (0.1 * position.x).cos(), 1.0, 0.0).normalize();
            assert!(normal.is_faceted() == is_faceted && normal.direction().abs_diff_eq(slope, 0.015));
        }
    }
}
