//! The shapes that the citadel is made of. Each faces the side from which its corners run anticlockwise.

use std::f32::consts::{FRAC_PI_2, PI, TAU};
use std::ops::Range;

use glam::{Affine3A, Quat, Vec2, Vec3, vec2, vec3};

use super::finish::Finish;
use crate::generate::colour::{HexColour, channels};
use crate::scene::{Mesh, Normal, Vertex};

/// Walls get a vertex about this often, in metres, to carry their shading.
const PANEL: f32 = 3.0;

/// Vertices that lamps light, and not the sky.
pub struct Interior {
    pub vertices: Range<usize>,
    pub lamps: Vec<Vec3>,
    /// Metres that a lamp's light carries.
    pub reach: f32,
}

#[derive(Default)]
pub struct TownBuilder {
    pub mesh: Mesh,
    pub interiors: Vec<Interior>,
    town_from_local: Affine3A,
    finish: Finish,
    tint: HexColour,
}

impl TownBuilder {
    pub fn paint(&mut self, finish: Finish, tint: HexColour) -> &mut Self {
        self.finish = finish;
        self.tint = tint;
        self
    }

    /// Builds in a frame that is moved, and turned so that its +z points `yaw` radians from +z towards +x.
    pub fn at(&mut self, place: Vec3, yaw: f32, build: impl FnOnce(&mut Self)) {
        self.scaled(place, yaw, 1.0, build);
    }

    pub fn scaled(&mut self, place: Vec3, yaw: f32, scale: f32, build: impl FnOnce(&mut Self)) {
        let outer = self.town_from_local;
        let inner = Affine3A::from_scale_rotation_translation(Vec3::splat(scale), Quat::from_rotation_y(yaw), place);
        self.town_from_local = outer * inner;
        build(self);
        self.town_from_local = outer;
    }

    /// How far the current frame is turned.
    pub fn yaw(&self) -> f32 {
        self.town_from_local.z_axis.x.atan2(self.town_from_local.z_axis.z)
    }

    /// Builds on each side of a rectangle, in a frame whose +z points out, given the side's number and half its width.
    pub fn sides(&mut self, centre: Vec3, half: Vec2, mut build: impl FnMut(&mut Self, usize, f32)) {
        for (side, out) in [Vec3::Z, Vec3::X, Vec3::NEG_Z, Vec3::NEG_X].into_iter().enumerate() {
            let (width, depth) = if side % 2 == 0 { (half.x, half.y) } else { (half.y, half.x) };
            self.at(centre + out * depth, side as f32 * FRAC_PI_2, |builder| build(builder, side, width));
        }
    }

    /// `build` returns the lamps.
    pub fn indoors(&mut self, reach: f32, build: impl FnOnce(&mut Self) -> Vec<Vec3>) {
        let first = self.mesh.vertices.len();
        let lamps = build(self).into_iter().map(|lamp| self.town_from_local.transform_point3(lamp)).collect();
        self.interiors.push(Interior { vertices: first..self.mesh.vertices.len(), lamps, reach });
    }

    /// `uv` is in metres.
    pub fn vertex(&mut self, position: Vec3, normal: Vec3, uv: Vec2) -> u32 {
        self.mesh.vertices.push(Vertex {
            position: self.town_from_local.transform_point3(position),
            normal: Normal::new(self.town_from_local.transform_vector3(normal.normalize_or(Vec3::Y))),
            uv: uv / self.finish.metres_per_repeat(),
            colour: channels(self.tint),
            material: self.finish as u32,
        });
        self.mesh.vertices.len() as u32 - 1
    }

    /// Leaves out a triangle that has shrunk to a line, as at a cone's tip.
    pub fn triangle(&mut self, corners: [u32; 3]) {
        let [a, b, c] = corners.map(|index| self.mesh.vertices[index as usize].position);
        if (b - a).cross(c - a).length_squared() > 1e-12 {
            self.mesh.triangles.push(corners);
        }
    }

    /// A grid of quads. `point` gives the position, normal and uv at a column and row.
    fn grid(&mut self, [columns, rows]: [u32; 2], mut point: impl FnMut(u32, u32) -> (Vec3, Vec3, Vec2)) {
        let first = self.mesh.vertices.len() as u32;
        for (row, column) in (0..=rows).flat_map(|row| (0..=columns).map(move |column| (row, column))) {
            let (position, normal, uv) = point(column, row);
            let index = self.vertex(position, normal, uv);
            if row > 0 && column > 0 {
                let below = first + (row - 1) * (columns + 1) + column;
                self.triangle([below - 1, below, index]);
                self.triangle([below - 1, index, index - 1]);
            }
        }
    }

    /// A flat convex face.
    pub fn polygon(&mut self, corners: &[Vec3]) {
        let normal = (corners[1] - corners[0]).cross(corners[2] - corners[0]).normalize();
        let first = self.mesh.vertices.len() as u32;
        let uv = planar(normal);
        for (i, &corner) in corners.iter().enumerate() {
            let index = self.vertex(corner, normal, uv(corner));
            if i >= 2 {
                self.triangle([first, index - 1, index]);
            }
        }
    }

    /// A parallelogram cut into this many columns and rows.
    pub fn panel(&mut self, corner: Vec3, across: Vec3, up: Vec3, cuts: [u32; 2]) {
        let normal = across.cross(up).normalize();
        let uv = planar(normal);
        self.grid(cuts, |column, row| {
            let position = corner + across * column as f32 / cuts[0] as f32 + up * row as f32 / cuts[1] as f32;
            (position, normal, uv(position))
        });
    }

    /// A parallelogram, cut finely enough for the baked light.
    pub fn wall(&mut self, corner: Vec3, across: Vec3, up: Vec3) {
        self.panel(corner, across, up, [across, up].map(|side| (side.length() / PANEL).ceil() as u32));
    }

    /// An upright rectangle facing +z, which shows its texture once in height and `repeats` times in width.
    pub fn decal(&mut self, foot: Vec3, size: Vec2, repeats: f32) {
        let metres = self.finish.metres_per_repeat();
        self.grid([1, 1], |column, row| {
            let (x, y) = (column as f32, row as f32);
            (foot + vec3((x - 0.5) * size.x, y * size.y, 0.0), Vec3::Z, vec2(x * repeats, 1.0 - y) * metres)
        });
    }

    /// A box, given the middle of its base. It has no underside where it stands on the ground.
    pub fn block(&mut self, foot: Vec3, size: Vec3) {
        let (x, y, z) = (Vec3::X * size.x, Vec3::Y * size.y, Vec3::Z * size.z);
        let low = foot - (x + z) * 0.5;
        for (corner, across) in [(low + z, x), (low + z + x, -z), (low + x, -x), (low, z)] {
            self.wall(corner, across, y);
        }
        self.wall(low + y, z, x);
        if foot.y != 0.0 {
            self.wall(low, x, z);
        }
    }

    /// A surface of revolution, from a profile of (radius, height) that is listed upwards. Its creases stay sharp.
    pub fn lathe(&mut self, foot: Vec3, sides: u32, profile: &[(f32, f32)]) {
        let point = |i: usize| Vec2::from(profile[i]);
        let outward = |i: usize| -(point(i + 1) - point(i)).perp().normalize();
        let metres = self.finish.metres_per_repeat();
        let widest = profile.iter().map(|point| point.0).fold(0.0, f32::max);
        let girth = (widest * TAU / metres).ceil() * metres;
        let mut climbed = foot.y;
        for i in 0..profile.len() - 1 {
            let blend = |other: Option<usize>| {
                outward(i) + other.map(outward).filter(|other| other.dot(outward(i)) > 0.85).unwrap_or_default()
            };
            let normals = [blend(i.checked_sub(1)), blend(Some(i + 1).filter(|next| next + 1 < profile.len()))];
            let length = point(i).distance(point(i + 1));
            self.grid([sides, 1], |side, end| {
                let (sin, cos) = (TAU * (side % sides) as f32 / sides as f32).sin_cos();
                let turn = |flat: Vec2| vec3(flat.x * sin, flat.y, flat.x * cos);
                let uv = vec2(girth * side as f32 / sides as f32, -climbed - length * end as f32);
                (foot + turn(point(i + end as usize)), turn(normals[end as usize]), uv)
            });
            climbed += length;
        }
    }

    /// A smooth surface over the unit square, whose texture covers `metres`.
    pub fn surface(&mut self, cuts: [u32; 2], metres: Vec2, shape: impl Fn(f32, f32) -> Vec3) {
        let [columns, rows] = cuts;
        let at = |column: u32, row: u32| vec2(column as f32 / columns as f32, row as f32 / rows as f32);
        let places = (0..=rows).flat_map(|row| (0..=columns).map(move |column| at(column, row)));
        let points: Vec<_> = places.map(|place| shape(place.x, place.y)).collect();
        let point = |column: u32, row: u32| points[(row.min(rows) * (columns + 1) + column.min(columns)) as usize];
        self.grid(cuts, |column, row| {
            // One row in from the ends, where a shape may close to a point.
            let ring = row.min(rows - 1).max(1);
            let across = point(column + 1, ring) - point(column.saturating_sub(1), ring);
            let up = point(column, row + 1) - point(column, row.saturating_sub(1));
            (point(column, row), across.cross(up), at(column, row) * metres)
        });
    }

    pub fn ellipsoid(&mut self, centre: Vec3, radii: Vec3, sides: u32) {
        self.surface([sides, sides * 2 / 3], Vec2::ONE, |u, v| centre + radii * on_sphere(u, v));
    }

    /// A rod that bends through a quadratic curve and tapers.
    pub fn limb(&mut self, [start, bend, end]: [Vec3; 3], radii: [f32; 2], cuts: [u32; 2]) {
        let side = (end - start).normalize().any_orthonormal_vector();
        self.surface(cuts, Vec2::ONE, |u, v| {
            let (behind, ahead) = (start.lerp(bend, v), bend.lerp(end, v));
            let along = (ahead - behind).normalize();
            let out = Quat::from_axis_angle(along, u * TAU) * side.reject_from(along).normalize();
            behind.lerp(ahead, v) + out * (radii[0] + (radii[1] - radii[0]) * v)
        });
    }

    /// A roof over a rectangle, with its ridge along x. The ridge is `hip` shorter than the eaves at each end.
    pub fn roof(&mut self, centre: Vec3, half: Vec2, rise: f32, hip: f32) {
        for yaw in [0.0, PI] {
            self.at(centre, yaw, |builder| {
                let (eave, ridge) = (vec3(half.x, 0.0, half.y), vec3(half.x - hip, rise, 0.0));
                builder.polygon(&[eave.with_x(-eave.x), eave, ridge, ridge.with_x(-ridge.x)]);
                if hip > 0.0 {
                    builder.polygon(&[eave, eave.with_z(-eave.z), ridge]);
                }
            });
        }
    }

    /// The wall above a round arch that springs from `foot`, up to `height` above that, with the vault through it.
    pub fn arch(&mut self, foot: Vec3, radius: f32, height: f32, thickness: f32) {
        const STONES: u32 = 10;
        let curve = |i: u32| Vec2::from_angle(PI * i as f32 / STONES as f32) * radius;
        for (right, left) in (0..STONES).map(|i| (curve(i), curve(i + 1))) {
            let front = [left, right, right.with_y(height), left.with_y(height)].map(|p| p.extend(thickness * 0.5));
            for yaw in [0.0, PI] {
                self.at(foot, yaw, |builder| builder.polygon(&front));
            }
            self.panel(foot + front[1], front[0] - front[1], Vec3::NEG_Z * thickness, [1, 1]);
        }
    }
}

/// Once round for `u`, and from the bottom to the top for `v`.
pub fn on_sphere(u: f32, v: f32) -> Vec3 {
    let (sin, cos) = (u * TAU).sin_cos();
    let (ring, down) = (v * PI).sin_cos();
    vec3(ring * sin, -down, ring * cos)
}

/// Texture coordinates on a plane, with u level and v running downhill.
fn planar(normal: Vec3) -> impl Fn(Vec3) -> Vec2 {
    let level = Vec3::Y.cross(normal).normalize_or(Vec3::X);
    let downhill = level.cross(normal);
    move |point| vec2(point.dot(level), point.dot(downhill))
}
