//! Soft light, baked into the vertices' colours.
//!
//! Outdoors it is horizon-based ambient occlusion (Bavoil et al. 2008), over a map of the town's heights. Indoors, a
//! vertex gathers the light of the lamps that it faces.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3, Vec3Swizzles, vec3};
use rayon::prelude::*;

use super::builder::{Interior, TownBuilder};
use crate::scene::{Mesh, Vertex};

const TEXELS_PER_METRE: f32 = 2.0;
const SIDE: usize = 512;
const DIRECTIONS: usize = 8;
/// Metres from a vertex at which the horizon is looked for.
const DISTANCES: [f32; 5] = [0.7, 1.6, 3.2, 6.0, 11.0];
/// What is left of a colour, in sRGB, where no sky or lamp reaches.
const SHADE: Vec3 = vec3(0.62, 0.62, 0.65);
const GLOOM: Vec3 = vec3(0.44, 0.44, 0.52);
const LAMPLIGHT: Vec3 = vec3(1.0, 0.9, 0.74);

pub fn bake(builder: TownBuilder) -> Mesh {
    let TownBuilder { mut mesh, interiors, .. } = builder;
    let skyline = Skyline::new(&mesh);
    mesh.vertices.par_iter_mut().enumerate().for_each(|(index, vertex)| {
        let light = match interiors.iter().find(|interior| interior.vertices.contains(&index)) {
            Some(interior) => GLOOM.lerp(LAMPLIGHT, lamplight(vertex, interior)),
            None => SHADE.lerp(Vec3::ONE, skyline.openness(vertex)),
        };
        for (channel, light) in vertex.colour.iter_mut().zip(light.to_array()) {
            *channel = (f32::from(*channel) * light + 0.5) as u8;
        }
    });
    mesh
}

fn lamplight(vertex: &Vertex, interior: &Interior) -> f32 {
    let normal = vertex.normal.direction();
    let offsets = interior.lamps.iter().map(|&lamp| (lamp - vertex.position) / interior.reach);
    let light = offsets.filter(|offset| offset.length_squared() < 1.0).map(|offset| {
        // A flame lights itself, whichever way it faces.
        let facing = (0.55 + 0.6 * offset.normalize_or_zero().dot(normal)).max(1.5 - 12.0 * offset.length());
        1.9 * (1.0 - offset.length()).powi(2) * facing.max(0.0)
    });
    light.sum::<f32>().min(1.0)
}

/// The highest point over each texel of the ground.
struct Skyline {
    heights: Vec<f32>,
    directions: [Vec2; DIRECTIONS],
}

impl Skyline {
    fn new(mesh: &Mesh) -> Self {
        let mut heights = vec![0.0_f32; SIDE * SIDE];
        for triangle in &mesh.triangles {
            let corners = triangle.map(|index| mesh.vertices[index as usize].position);
            let [a, b, c] = corners.map(|corner| texel(corner.xz()));
            let area = (b - a).perp_dot(c - a);
            let tops = Vec3::from(corners.map(|corner| corner.y));
            if area.abs() < 1e-3 || tops.max_element() <= 0.0 {
                continue;
            }
            let (low, high) = (a.min(b).min(c).as_uvec2() + 1, a.max(b).max(c).as_uvec2());
            for (row, column) in (low.y..=high.y).flat_map(|row| (low.x..=high.x).map(move |column| (row, column))) {
                let [a, b, c] = [a, b, c].map(|corner| corner - Vec2::new(column as f32, row as f32));
                let weights = vec3(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b)) / area;
                if weights.min_element() >= 0.0 {
                    let height = &mut heights[row as usize * SIDE + column as usize];
                    *height = height.max(weights.dot(tops));
                }
            }
        }
        let directions = std::array::from_fn(|i| Vec2::from_angle((i as f32 + 0.5) * TAU / DIRECTIONS as f32));
        Self { heights, directions }
    }

    /// The share of the sky in front of a vertex that nothing hides.
    fn openness(&self, vertex: &Vertex) -> f32 {
        let normal = vertex.normal.direction();
        // Out past the eaves, which the map of heights can't tell from solid wall.
        let from = vertex.position + normal * vec3(1.7, 0.4, 1.7);
        let (mut seen, mut whole) = (0.0, 0.0);
        for direction in self.directions {
            let weight = normal.xz().dot(direction) + normal.y.abs();
            if weight > 0.0 {
                let slope = |distance: f32| {
                    let at = (texel(from.xz() + direction * distance) + 0.5).as_uvec2();
                    (self.heights[at.y as usize * SIDE + at.x as usize] - from.y) / distance
                };
                let horizon = DISTANCES.map(slope).into_iter().fold(0.0, f32::max);
                seen += weight / (1.0 + 0.45 * horizon * horizon);
                whole += weight;
            }
        }
        // Damp and dust darken the foot of a wall.
        let foot = 1.0 - 0.3 * (1.0 - normal.y.abs()) * (1.0 - vertex.position.y.abs()).max(0.0);
        foot * seen / whole
    }
}

fn texel(point: Vec2) -> Vec2 {
    point * TEXELS_PER_METRE + SIDE as f32 * 0.5
}
