use std::collections::HashMap;
use std::f32::consts::{PI, TAU};
use std::sync::LazyLock;

use fastrand::Rng;
use glam::{DVec3, Quat, Vec2, vec3};

use super::*;
use crate::scene::samples::{offset, soup};
use crate::scene::{AlphaMode, Normal, Texture};

pub const LEAF: usize = 512;
/// Of the ground's side, in metres.
pub const SIDE: f32 = 40.0;

/// Adds a grid of squares. `vertex` is given the place in it, from 0 to 1.
fn sheet(mesh: &mut Mesh, [across, down]: [u32; 2], vertex: impl Fn(Vec2) -> Vertex) {
    let first = mesh.vertices.len() as u32;
    for (row, column) in (0..=down).flat_map(|row| (0..=across).map(move |column| (row, column))) {
        mesh.vertices.push(vertex(Vec2::new(column as f32 / across as f32, row as f32 / down as f32)));
        if row < down && column < across {
            let [above, below] = [row, row + 1].map(|row| first + row * (across + 1) + column);
            mesh.triangles.extend([[above, below, below + 1], [above, below + 1, above + 1]]);
        }
    }
}

fn finished(mut mesh: Mesh) -> Scene {
    let textured = Material { texture: Some(0), ..Material::default() };
    mesh.materials = vec![textured.clone(), textured, Material { alpha: AlphaMode::Blend, ..Material::default() }];
    mesh.textures = vec![Texture::new(2, 2)];
    mesh.fill_normals(1.0);
    Scene::new(mesh)
}

/// Rolling ground in two materials, which meet at x = 0 and have textures of their own, under glass balls.
pub fn park(squares: u32) -> Scene {
    let (mut mesh, rng) = (Mesh { origin: DVec3::new(1000.0, 0.0, 0.0), ..Mesh::default() }, &mut Rng::with_seed(1));
    for material in 0..2 {
        sheet(&mut mesh, [squares / 2, squares], |uv| {
            let (x, z) = ((uv.x + material as f32 - 1.0) * SIDE / 2.0, (uv.y - 0.5) * SIDE);
            let y = (x * 0.3).sin() * (z * 0.2).cos() + 0.05 * (x * 2.1).sin() * (z * 1.7).sin();
            Vertex { uv, material, ..Vertex::at(vec3(x, y, z)) }
        });
    }
    for _ in 0..8 {
        let centre = offset(rng) * vec3(18.0, 1.0, 18.0) + Vec3::Y * 8.0;
        sheet(&mut mesh, [16, 12], |uv| {
            let up =
                Quat::from_rotation_y(uv.x.fract() * TAU) * Quat::from_rotation_x((0.05 + 0.9 * uv.y) * PI) * Vec3::Y;
            Vertex { normal: Normal::new(up), material: 2, ..Vertex::at(centre + up) }
        });
    }
    finished(mesh)
}

/// One closed surface, with a seam in its texture each way round.
fn ring() -> Scene {
    let mut mesh = Mesh::default();
    sheet(&mut mesh, [128, 48], |uv| {
        let tube = Quat::from_rotation_z(uv.y.fract() * TAU) * Vec3::X * 2.0;
        Vertex { uv, ..Vertex::at(Quat::from_rotation_y(uv.x.fract() * TAU) * (tube + Vec3::X * 8.0)) }
    });
    finished(mesh)
}

pub fn levels_of(scene: &Scene) -> HierarchicalLod {
    HierarchicalLod::build(scene, LEAF, &|_| ()).unwrap()
}

static PARK: LazyLock<(Scene, HierarchicalLod)> = LazyLock::new(|| {
    let scene = park(48);
    let levels = levels_of(&scene);
    (scene, levels)
});

pub fn faces(scene: &Scene) -> Vec<[Vec3; 3]> {
    scene.all_triangles().map(|triangle| scene.corners(triangle)).collect()
}

/// Simplified nodes, and the scene's own triangles that none of them stands for.
pub struct Mixture {
    pub nodes: Vec<LodNodeId>,
    ranges: Vec<std::ops::Range<u32>>,
}

impl HierarchicalLod {
    pub fn mix(&self, visible: &[std::ops::Range<u32>], eye: Vec3, tolerance: f32) -> Mixture {
        let parts = || visible.iter().flat_map(|range| self.within(range.clone()));
        let seen = parts().map(|(leaf, triangles)| (leaf, triangles.len()));
        let selection = self.hierarchy().select(seen, |_, node| node.error_seen_from(eye) < tolerance);
        let mut ranges = crate::visibility::Visible::default();
        parts().filter(|&(leaf, _)| !selection.is_covered[leaf]).for_each(|(_, triangles)| ranges.push(triangles));
        Mixture { nodes: selection.stand_ins, ranges: ranges.ranges().to_vec() }
    }
}

fn faces_of(scene: &Scene, levels: &HierarchicalLod, mixture: &Mixture) -> Vec<[Vec3; 3]> {
    let own = mixture.ranges.iter().cloned().flatten().map(|triangle| scene.corners(triangle));
    own.chain(mixture.nodes.iter().flat_map(|&node| faces(levels.piece(node).unwrap()))).collect()
}

/// By trying every face, in double precision.
fn distance(point: Vec3, faces: &[[Vec3; 3]]) -> f32 {
    let exact = |corners: [DVec3; 3]| {
        let ([a, b, c], edges) = (corners, [0, 1, 2].map(|i| (corners[i], corners[(i + 1) % 3])));
        let normal = (b - a).cross(c - a).normalize();
        let to_edge =
            |(p, q): (DVec3, DVec3)| p.lerp(q, (-p.dot(q - p) / p.distance_squared(q)).clamp(0.0, 1.0)).length();
        match edges.iter().all(|(p, q)| p.cross(*q).dot(normal) >= 0.0) {
            true => a.dot(normal).abs(),
            false => edges.into_iter().map(to_edge).fold(f64::INFINITY, f64::min),
        }
    };
    faces.iter().fold(f32::INFINITY, |nearest, face| match Aabb::around(*face).distance_squared(point) {
        gap if gap > nearest * nearest => nearest,
        _ => nearest.min(exact(face.map(|corner| (corner - point).as_dvec3())) as f32),
    })
}

fn point_on(faces: &[[Vec3; 3]], rng: &mut Rng) -> Vec3 {
    let [a, b, c] = faces[rng.usize(..faces.len())];
    // Often on an edge or a corner, where the largest gaps are.
    let mut share = || (rng.f32() * 1.6 - 0.3).clamp(0.0, 1.0);
    a.lerp(b, share()).lerp(c, share())
}

/// Of each node.
fn all_faces(scene: &Scene, levels: &HierarchicalLod) -> Vec<Vec<[Vec3; 3]>> {
    let mut all = Vec::from_iter(levels.pieces.iter().map(|piece| piece.as_deref().map(faces).unwrap_or_default()));
    for (leaf, triangles) in levels.within(scene.all_triangles()) {
        all[leaf].extend(triangles.map(|triangle| scene.corners(triangle)));
    }
    all
}

fn below(levels: &HierarchicalLod, pieces: &[Vec<[Vec3; 3]>], node: LodNodeId) -> Vec<[Vec3; 3]> {
    match levels.hierarchy().nodes()[node] {
        leaf if leaf.is_leaf() => pieces[node].clone(),
        parent => parent.children().flat_map(|child| below(levels, pieces, child)).collect(),
    }
}

#[test]
fn a_nodes_error_covers_the_true_distances_and_is_not_far_above_them() {
    let ((scene, levels), rng) = (&*PARK, &mut Rng::with_seed(2));
    let (all, pieces, mut ratios) = (faces(scene), all_faces(scene, levels), Vec::new());
    assert_eq!(below(levels, &pieces, 0).len(), all.len());
    for (id, node) in levels.hierarchy().nodes().iter().enumerate().filter(|(_, node)| !node.is_leaf()) {
        let (coarse, fine) = (pieces[id].clone(), below(levels, &pieces, id));
        let near: Vec<_> = all.iter().copied().filter(|face| node.bounds.distance_squared(face[0]) < 9.0).collect();
        let gaps =
            (0..400).map(|_| distance(point_on(&fine, rng), &coarse).max(distance(point_on(&coarse, rng), &near)));
        ratios.push(gaps.fold(0.0, f32::max) / node.error);
    }
    ratios.sort_by(f32::total_cmp);
    assert!(ratios.len() > 20 && ratios[ratios.len() / 2] > 0.5 && ratios[ratios.len() - 1] <= 1.0, "{ratios:?}");
}

#[test]
fn any_mixture_of_a_closed_surface_is_closed() {
    let (scene, rng) = (ring(), &mut Rng::with_seed(3));
    let (levels, mut mixed) = (levels_of(&scene), 0);
    for _ in 0..60 {
        let mixture = levels.mix(&[scene.all_triangles()], offset(rng) * 12.0, 0.1 * rng.f32().powi(3));
        mixed += usize::from(mixture.nodes.len() > 2 && !mixture.ranges.is_empty());
        let mut balance = HashMap::<_, i32>::new();
        for face in faces_of(&scene, &levels, &mixture) {
            let [a, b, c] = face.map(|corner| (corner + 0.0).to_array().map(f32::to_bits));
            for (from, to) in [(a, b), (b, c), (c, a)] {
                *balance.entry((from.min(to), from.max(to))).or_default() += if from < to { 1 } else { -1 };
            }
        }
        assert!(balance.values().all(|&sum| sum == 0), "an edge has a face on one side only");
    }
    assert!(mixed > 10, "{mixed}");
}

#[test]
fn materials_textures_and_normals_survive() {
    let (scene, levels) = &*PARK;
    let nodes = levels.hierarchy().nodes();
    assert!(nodes[0].triangles as usize * 10 < scene.triangles().len());
    for (node, piece) in nodes.iter().enumerate().filter_map(|(id, node)| Some((node, levels.piece(id)?))) {
        for triangle in piece.all_triangles() {
            let corners = piece.triangles()[triangle as usize].map(|index| piece.vertices()[index as usize]);
            let material = corners[0].material;
            assert!(piece.pass(scene.materials()[material as usize].pass()).contains(&triangle));
            for Vertex { position, uv, normal, material: own, .. } in corners {
                assert_eq!(own, material);
                if material < 2 {
                    let painted = Vec2::new((uv.x + material as f32 - 1.0) * SIDE / 2.0, (uv.y - 0.5) * SIDE);
                    assert!(painted.distance(Vec2::new(position.x, position.z)) <= node.error, "{uv} at {position}");
                    assert!(normal.direction().y > 0.85);
                }
            }
        }
    }
}

#[test]
fn a_mixture_keeps_the_tolerance_and_is_never_more_than_what_is_visible() {
    let ((scene, levels), rng) = (&*PARK, &mut Rng::with_seed(4));
    let (count, mut saved) = (scene.all_triangles().end, 0);
    for _ in 0..60 {
        let mut ends: Vec<_> = (0..2 * rng.u32(1..20)).map(|_| rng.u32(..=count)).collect();
        ends.sort_unstable();
        let visible: Vec<_> = ends.chunks(2).map(|pair| pair[0]..pair[1]).collect();
        let triangles = |ranges: &[Range<u32>]| ranges.iter().cloned().flatten().collect::<Vec<_>>();
        let (eye, tolerance, seen) = (offset(rng) * 60.0, 0.02 * rng.f32(), triangles(&visible));
        let full = levels.mix(&visible, eye, 0.0);
        assert!(full.nodes.is_empty() && triangles(&full.ranges) == seen);

        let drawn = faces_of(scene, levels, &levels.mix(&visible, eye, tolerance));
        saved += seen.len().checked_sub(drawn.len()).unwrap();
        let seen: Vec<_> = seen.into_iter().map(|triangle| scene.corners(triangle)).collect();
        for point in (0..30).map(|_| point_on(&seen, rng)) {
            assert!(distance(point, &drawn) <= tolerance * point.distance(eye) + 1e-5);
        }
    }
    assert!(saved > 60 * count as usize / 8, "{saved}");
}

#[test]
fn a_cut_covers_the_model_once_within_its_budget() {
    let (scene, levels) = &*PARK;
    let (hierarchy, pieces, eye) = (levels.hierarchy(), all_faces(scene, levels), vec3(30.0, 20.0, 0.0));
    let cost = |id: LodNodeId| hierarchy.nodes()[id].triangles as usize;
    let mut last = f32::INFINITY;
    for budget in [1000, 2000, 4000, scene.triangles().len()] {
        let cut = hierarchy.cut(|node| node.error_seen_from(eye), 0.0, cost, budget);
        assert!(cut.nodes.iter().map(|&id| cost(id)).sum::<usize>() <= budget);
        assert_eq!(
            cut.nodes.iter().map(|&id| below(levels, &pieces, id).len()).sum::<usize>(),
            scene.triangles().len()
        );
        let worst = cut.nodes.iter().map(|&id| hierarchy.nodes()[id].error_seen_from(eye)).fold(0.0, f32::max);
        assert!(worst == cut.shortfall.unwrap_or_default() && worst < last);
        last = worst;
    }
    assert_eq!(last, 0.0);
}

#[test]
fn loose_and_flat_shaded_triangles_get_a_small_root() {
    for scene in [Scene::new(soup(6000, 5)), Scene::from_triangles(faces(&ring()))] {
        let root = levels_of(&scene).hierarchy().nodes()[0];
        assert!(root.triangles as usize <= 2 * LEAF, "{root:?}");
    }
}

#[test]
fn triangles_that_can_be_neither_parted_nor_simplified_still_make_a_tree() {
    let levels = levels_of(&Scene::from_triangles(std::iter::repeat_n([Vec3::ZERO, Vec3::X, Vec3::Y], 3000)));
    let nodes = levels.hierarchy().nodes();
    assert!(nodes[0].triangles > 0 && LodTree::new(nodes.to_vec()).is_some());
    assert!(nodes.iter().all(|node| !node.is_leaf() || node.triangles as usize <= LEAF));
}

#[test]
fn a_build_repeats_and_can_be_stopped() {
    assert!(levels_of(&PARK.0) == PARK.1);
    let stop_early = |share| {
        if share > 0.3 {
            std::panic::resume_unwind(Box::new("stopped"));
        }
    };
    assert!(std::panic::catch_unwind(|| HierarchicalLod::build(&PARK.0, LEAF, &stop_early)).is_err());
}

#[test]
fn a_small_mesh_comes_down_to_a_handful_of_triangles_in_a_few_steps() {
    let mut tree = Mesh::default();
    sheet(&mut tree, [25, 10], |uv| {
        let radius = (2.05 - 2.0 * uv.y) * (1.0 + 0.2 * (25.0 * uv.y).sin());
        Vertex { uv, ..Vertex::at(Quat::from_rotation_y(uv.x * TAU) * vec3(radius, 8.0 * uv.y, 0.0)) }
    });
    for (scene, most_steps) in [(finished(tree), 7), (Scene::new(soup(500, 1)), 7), (ring(), 30)] {
        let levels = HierarchicalLod::build(&scene, HierarchicalLod::LEAF_TRIANGLES, &|_| ()).unwrap();
        let (nodes, rng) = (levels.hierarchy().nodes(), &mut Rng::with_seed(1));
        assert!((1..=8).contains(&nodes[0].triangles) && nodes.len() <= 1 + most_steps, "{nodes:?}");
        let (coarse, fine) = (faces(levels.piece(0).unwrap()), faces(&scene));
        for _ in 0..200 {
            let gap = distance(point_on(&fine, rng), &coarse).max(distance(point_on(&coarse, rng), &fine));
            assert!(gap <= nodes[0].error, "{gap} beyond {:?}", nodes[0]);
        }
    }
}

/// A rough, painted sheet with holes in it, whose vertices are shared and marked as faceted.
fn scan() -> Scene {
    let (mut mesh, rng) = (Mesh::default(), std::cell::RefCell::new(Rng::with_seed(6)));
    sheet(&mut mesh, [70, 70], |uv| {
        let Vec2 { x, y: z } = uv * 7.0;
        let noise = rng.borrow_mut().f32();
        let position = vec3(x, 0.3 * x.sin() * z.cos() + 0.02 * noise, z);
        let normal = Normal::new(Vec3::Y + 0.3 * offset(&mut rng.borrow_mut())).with_facets(true);
        Vertex { normal, colour: [(30.0 * x + 20.0 * noise) as u8, 0, 0, 255], material: 2, ..Vertex::at(position) }
    });
    let is_solid = |at: Vec3| (2.1 * at.x).sin() * (1.7 * at.z).sin() < 0.95;
    mesh.triangles.retain(|corners| is_solid(mesh.vertices[corners[0] as usize].position));
    finished(mesh)
}

#[test]
fn the_error_of_a_rough_surface_with_holes_is_true() {
    let (scene, rng) = (scan(), &mut Rng::with_seed(7));
    let levels = levels_of(&scene);
    let (all, pieces) = (faces(&scene), all_faces(&scene, &levels));
    for (id, node) in levels.hierarchy().nodes().iter().enumerate().filter(|(_, node)| !node.is_leaf()) {
        let fine = below(&levels, &pieces, id);
        let near: Vec<_> = all.iter().copied().filter(|face| node.bounds.distance_squared(face[0]) < 1.0).collect();
        for _ in 0..200 {
            let gap = distance(point_on(&fine, rng), &pieces[id]).max(distance(point_on(&pieces[id], rng), &near));
            assert!(gap <= node.error, "{gap} beyond {node:?}");
        }
    }
}

#[test]
fn noise_in_normals_and_colours_averages_away_and_small_facets_become_smooth() {
    let scene = scan();
    let levels = levels_of(&scene);
    let nodes = levels.hierarchy().nodes();
    let coarse = levels.piece(nodes.iter().position(|node| node.triangles > 100).unwrap()).unwrap();
    let [before, after] = [&scene, coarse].map(|scene| {
        let noise = scene.vertices().iter().map(|vertex| {
            let tint = f32::from(vertex.colour[0]) - 30.0 * vertex.position.x - 9.5;
            Vec2::new(vertex.normal.direction().distance(Vec3::Y), tint.abs())
        });
        noise.sum::<Vec2>() / scene.vertices().len() as f32
    });
    assert!(after.cmplt(0.7 * before).all(), "{after} from {before}");
    assert!(coarse.vertices().iter().all(|vertex| !vertex.normal.is_faceted()));
}
