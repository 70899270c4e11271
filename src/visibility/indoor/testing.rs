//! Seeded buildings and cameras, and a depth rasteriser that shares no code with the culling that it checks.

use std::f32::consts::{FRAC_PI_2, TAU};
use std::ops::ControlFlow;

use fastrand::Rng;
use glam::{DMat3, DQuat, DVec2, DVec3, EulerRot, Quat, Vec2, Vec3};

use super::{Rooms, Scratch, Sight, Viewpoint};
use crate::geometry::Lens;
use crate::scene::{AlphaMode, Material, Mesh, Scene};
use crate::visibility::Visible;

pub const SOLID: u32 = 0;
pub const ONE_SIDED: u32 = 1;
pub const CUT_OUT: u32 = 2;
pub const GLASS: u32 = 3;

pub fn carry_on(_: f32) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

pub fn scene_of(triangles: impl IntoIterator<Item = ([Vec3; 3], u32)>) -> Scene {
    let material = |alpha, two_sided| Material { alpha, two_sided, ..Material::default() };
    let kinds = [
        (AlphaMode::Opaque, true),
        (AlphaMode::Opaque, false),
        (AlphaMode::CutOut(0.5), true),
        (AlphaMode::Blend, true),
    ];
    let mut mesh =
        Mesh { materials: kinds.map(|(alpha, two_sided)| material(alpha, two_sided)).into(), ..Mesh::default() };
    triangles.into_iter().for_each(|(corners, material)| mesh.add_triangle(corners, material));
    Scene::new(mesh)
}

/// It faces along `u` × `v`.
pub fn quad(corner: Vec3, u: Vec3, v: Vec3, material: u32) -> [([Vec3; 3], u32); 2] {
    [([corner, corner + u, corner + u + v], material), ([corner, corner + u + v, corner + v], material)]
}

/// Its sides face outwards.
pub fn cuboid(min: Vec3, max: Vec3, material: u32) -> Vec<([Vec3; 3], u32)> {
    let sides = (0..3).flat_map(|axis| {
        let [u, v] = [1, 2].map(|step| Vec3::AXES[(axis + step) % 3] * (max - min));
        [quad(min, v, u, material), quad(max, -u, -v, material)]
    });
    sides.flatten().collect()
}

pub fn point(random: &mut Rng) -> Vec3 {
    Vec3::new(random.f32(), random.f32(), random.f32())
}

/// Two storeys of 3 m rooms, with doors, windows and litter.
#[derive(Clone, Copy, Debug, Default)]
pub struct Building {
    pub seed: u64,
    /// The share of the triangles that are left out.
    pub missing: f32,
    /// The share of the panels that are one-sided, cut-out or glass.
    pub see_through: f32,
    /// How far each corner is moved, in metres, so that no wall is flat.
    pub warp: f32,
    /// Plain walls are one panel and not nine.
    pub t_junctions: bool,
}

impl Building {
    const ROOMS: [u32; 3] = [4, 2, 4];

    pub fn triangles(self) -> Vec<([Vec3; 3], u32)> {
        let random = &mut Rng::with_seed(self.seed);
        let mut triangles = Vec::new();
        let counts = Vec3::from(Self::ROOMS.map(|count| count as f32));
        for (place, axis) in (0..125).flat_map(|i| [0, 1, 2].map(|axis| ([i % 5, i / 5 % 5, i / 25], axis))) {
            let [u, v] = [1, 2].map(|step| Vec3::AXES[(axis + step) % 3]);
            let place = Vec3::from(place.map(|count| count as f32));
            let outer = place[axis] == 0.0 || place[axis] == counts[axis];
            if (place + u + v).cmpgt(counts).any() || (!outer && random.f32() < 0.15) {
                continue;
            }
            let hole = (random.f32() < if outer || axis == 1 { 0.08 } else { 0.5 }).then(|| random.u32(..9));
            let (panels, side) = if self.t_junctions && hole.is_none() { (1, 3.0) } else { (9, 1.0) };
            for panel in (0..panels).filter(|&panel| Some(panel) != hole) {
                let corner = place * 3.0 + u * (panel % 3) as f32 + v * (panel / 3) as f32;
                let material = if random.f32() < self.see_through { random.u32(ONE_SIDED..=GLASS) } else { SOLID };
                let (u, v) = if random.bool() { (u, v) } else { (v, u) };
                triangles.extend(quad(corner, u * side, v * side, material));
            }
        }
        for corner in triangles.iter_mut().flat_map(|(corners, _)| corners) {
            let mut own = Rng::with_seed(self.seed + corner.dot(Vec3::new(1.0, 64.0, 4096.0)) as u64);
            *corner += (point(&mut own) - 0.5) * self.warp;
        }
        for _ in 0..100 {
            let place = point(random) * (counts * 3.0 - 1.0);
            let size = random.f32().powi(3);
            triangles.push(([(); 3].map(|()| place + point(random) * size), random.u32(SOLID..=GLASS)));
        }
        triangles.retain(|_| random.f32() >= self.missing);
        triangles
    }

    pub fn scene(self) -> Scene {
        scene_of(self.triangles())
    }
}

/// A copy that is turned, moved and scaled at random, and rounded to f32 again.
pub fn displaced(scene: &Scene, random: &mut Rng) -> Scene {
    let [a, b, c] = (point(random) * TAU).as_dvec3().to_array();
    let turn = DQuat::from_euler(EulerRot::YXZ, a, b, c);
    let scale = 4_f64.powf(random.f64() * 2.0 - 1.0);
    let shift = (point(random) * scene.bounds().size()).as_dvec3();
    let mut mesh = scene.mesh().clone();
    for vertex in &mut mesh.vertices {
        vertex.position = (turn * (vertex.position.as_dvec3() + shift) * scale).as_vec3();
    }
    Scene::new(mesh)
}

pub fn looking(eye: Vec3, target: Vec3) -> Viewpoint {
    let forward = (target - eye).normalize_or(Vec3::X);
    let world_from_view =
        Quat::from_euler(EulerRot::YXZ, f32::atan2(-forward.x, -forward.z), forward.y.clamp(-1.0, 1.0).asin(), 0.0);
    let spread = Vec2::new(16.0 / 9.0, 1.0) * 30_f32.to_radians().tan();
    Viewpoint { eye, world_from_view, lens: Lens { spread, near: 0.1, far: f32::INFINITY } }
}

/// Most are awkward: in a wall's plane or a doorway, at a corner, a hair from a face, outside, or zoomed on an edge.
pub fn camera(scene: &Scene, random: &mut Rng) -> Viewpoint {
    let bounds = scene.bounds();
    let [a, b, c] = scene.corners(random.u32(scene.all_triangles()));
    let in_plane = a + (b - a) * (random.f32() * 4.0 - 2.0) + (c - a) * (random.f32() * 4.0 - 2.0);
    let eye = match random.u32(..8) {
        0 => a,
        1 | 2 => in_plane,
        3 => in_plane + (point(random) - 0.5) * 10_f32.powf(-5.0 * random.f32()),
        4 => bounds.centre() + (point(random) - 0.5) * bounds.size() * 3.0,
        5 => a + (point(random) - 0.5) * 4.0,
        _ => bounds.min + point(random) * bounds.size(),
    };
    let mut view = looking(eye, scene.corners(random.u32(scene.all_triangles()))[0]);
    match random.u32(..6) {
        0 => view.world_from_view = Quat::from_rotation_y(FRAC_PI_2 * random.u32(..4) as f32),
        1 => view.world_from_view = looking(eye, b).world_from_view,
        2 => view.world_from_view *= Quat::from_rotation_z(random.f32() * TAU),
        3 => view.lens.spread *= 0.1,
        4 => view.lens.spread *= 3.0,
        _ => {}
    }
    view.lens.near = [0.01, 0.1, 0.1, 1.0][random.usize(..4)];
    view.lens.far = if random.u32(..8) == 0 { 5.0 } else { f32::INFINITY };
    view
}

pub fn cull(rooms: &Rooms, scene: &Scene, view: Viewpoint) -> (Visible, Sight) {
    let mut visible = Visible::default();
    let sight = rooms.cull(scene, view, |_| false, &mut Scratch::default(), &mut visible);
    (visible, sight)
}

pub fn listed(scene: &Scene, visible: &Visible) -> Vec<bool> {
    let mut listed = vec![false; scene.triangles().len()];
    for triangle in visible.ranges().iter().cloned().flatten() {
        assert!(!std::mem::replace(&mut listed[triangle as usize], true), "triangle {triangle} is listed twice");
    }
    listed
}

/// Casts a ray through the centre of each pixel, in f64.
pub struct Rasteriser {
    pub view: Viewpoint,
    pub size: [usize; 2],
}

impl Rasteriser {
    pub fn new(view: Viewpoint) -> Self {
        Self { view, size: [96, 54] }
    }

    /// Calls `hit` with each pixel that a triangle covers, and its depth there.
    pub fn scan(&self, scene: &Scene, triangle: u32, mut hit: impl FnMut(usize, f64)) {
        let Viewpoint { eye, world_from_view, lens } = self.view;
        let turn = DMat3::from_quat(world_from_view.as_dquat().normalize()).transpose();
        let corners @ [a, b, c] = scene.corners(triangle).map(|corner| turn * (corner.as_dvec3() - eye.as_dvec3()));
        let volume = a.dot(b.cross(c));
        let (near, far) = (f64::from(lens.near), f64::from(lens.far));
        let seen_from_behind = volume > 0.0 && !scene.material_of(triangle).two_sided;
        if volume == 0.0 || seen_from_behind || corners.iter().all(|corner| -corner.z < near) {
            return;
        }
        let spread = lens.spread.as_dvec2();
        let size = DVec2::from(self.size.map(|count| count as f64));
        let (mut low, mut high) = (DVec2::INFINITY, DVec2::NEG_INFINITY);
        for (from, to) in [(a, b), (b, c), (c, a), (b, a), (c, b), (a, c)].into_iter().filter(|(_, to)| -to.z >= near) {
            let ahead = if -from.z >= near { from } else { from.lerp(to, (-near - from.z) / (to.z - from.z)) };
            for end in [ahead, to] {
                let pixel = (end.truncate() / -end.z / spread + 1.0) * 0.5 * size;
                (low, high) = (low.min(pixel), high.max(pixel + 1.0));
            }
        }
        let edges = [b.cross(c), c.cross(a), a.cross(b)].map(|edge| edge / volume);
        for y in low.y as usize..(high.y as usize).min(self.size[1]) {
            for x in low.x as usize..(high.x as usize).min(self.size[0]) {
                let place = ((DVec2::new(x as f64, y as f64) + 0.5) / size * 2.0 - 1.0) * spread;
                let weights = DVec3::from(edges.map(|edge| edge.dot(place.extend(-1.0))));
                let depth = weights.element_sum().recip();
                if weights.min_element() * depth >= -1e-11 && (near..=far).contains(&depth) {
                    hit(y * self.size[0] + x, depth);
                }
            }
        }
    }

    /// How many pixels would show a triangle that is not listed.
    pub fn wrong_pixels(&self, scene: &Scene, visible: &Visible) -> usize {
        let listed = listed(scene, visible);
        let mut depths = vec![f64::INFINITY; self.size[0] * self.size[1]];
        let hides = |triangle| listed[triangle as usize] && scene.material_of(triangle).alpha == AlphaMode::Opaque;
        for triangle in scene.all_triangles().filter(|&triangle| hides(triangle)) {
            self.scan(scene, triangle, |pixel, depth| depths[pixel] = depths[pixel].min(depth));
        }
        let mut wrong = vec![false; depths.len()];
        for triangle in scene.all_triangles().filter(|&triangle| !listed[triangle as usize]) {
            self.scan(scene, triangle, |pixel, depth| wrong[pixel] |= depth < depths[pixel] * (1.0 - 1e-6));
        }
        wrong.iter().filter(|&&wrong| wrong).count()
    }
}
