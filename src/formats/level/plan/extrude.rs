//! From a layout to triangles: a tiled floor for each room, and a quad of masonry for each wall.
//!
//! There are no ceilings, so that the plan can be read from above. Texture coordinates come from positions, so that
//! the masonry runs on from one wall to the next.

use glam::{DVec2, DVec3, Vec2, Vec3};
use image::Rgba;

use super::layout::{PlanLayout, PlanRect};
use crate::geometry::Aabb;
use crate::scene::{Material, Mesh, Normal, Scene, Texture, Vertex};

const WALL: u32 = 0;
const FLOOR: u32 = 1;
/// The side of a texture, in texels and in metres.
const TEXELS: u32 = 256;
const METRES: f32 = 2.0;
/// sRGB, as 0xRRGGBBAA. Rooms take the floor colours in turn.
const WALL_COLOUR: u32 = 0xe8dcc6ff;
const FLOOR_COLOURS: [u32; 6] = [0xc47a5cff, 0x7094a8ff, 0xccae6cff, 0x7e9e7aff, 0x9e80a0ff, 0x96969cff];

/// The scene, and the box of each room in its local space.
pub fn extrude(layout: &PlanLayout, height: f32) -> (Scene, Vec<Aabb>) {
    let world = |place: DVec2| DVec3::new(place.x, 0.0, place.y);
    let places =
        layout.rooms.iter().flat_map(|room| [room.min, room.max]).chain(layout.walls.iter().flatten().copied());
    let origin = Mesh::origin_for(places.map(world));
    let local = |place: DVec2| (world(place) - origin).as_vec3();
    let white = Material { colour: [1.0; 4], ..Material::default() };
    let material = |name: &str, texture| Material { name: name.into(), texture: Some(texture), ..white.clone() };
    let materials = vec![material("wall", WALL), material("floor", FLOOR)];
    let textures = vec![stonework([2, 4], true), stonework([4, 4], false)];
    let mut mesh = Mesh { origin, materials, textures, ..Mesh::default() };

    for (&PlanRect { min, max }, colour) in layout.rooms.iter().zip(FLOOR_COLOURS.into_iter().cycle()) {
        let corners = [min, DVec2::new(min.x, max.y), max, DVec2::new(max.x, min.y)].map(local);
        add_quad(&mut mesh, corners, [Vec3::X, Vec3::Z], colour, FLOOR);
    }
    let up = Vec3::Y * height;
    for [from, to] in layout.walls.iter().map(|wall| wall.map(local)) {
        // The texture runs the same way whichever end comes first, so that a wall that is given twice doesn't flicker.
        let along = (to - from).normalize_or_zero() * if (from.x, from.z) < (to.x, to.z) { 1.0 } else { -1.0 };
        add_quad(&mut mesh, [from, to, to + up, from + up], [along, Vec3::NEG_Y], WALL_COLOUR, WALL);
    }
    let boxes = layout.rooms.iter().map(|room| Aabb { min: local(room.min), max: local(room.max) + up }).collect();
    (Scene::new(mesh), boxes)
}

fn add_quad(mesh: &mut Mesh, corners: [Vec3; 4], uv_axes: [Vec3; 2], colour: u32, material: u32) {
    let colour = colour.to_be_bytes();
    let first = mesh.vertices.len() as u32;
    let normal = Normal::new((corners[1] - corners[0]).cross(corners[2] - corners[0]));
    let uv = |position: Vec3| Vec2::from(uv_axes.map(|axis| axis.dot(position))) / METRES;
    mesh.vertices.extend(corners.map(|position| Vertex { position, normal, uv: uv(position), colour, material }));
    mesh.triangles.extend([[first, first + 1, first + 2], [first, first + 2, first + 3]]);
}

/// Pale stones of slightly different shades, with darker joints. `staggered` shifts every other course by half.
fn stonework([columns, rows]: [u32; 2], staggered: bool) -> Texture {
    let (width, height) = (TEXELS / columns, TEXELS / rows);
    let mut random = fastrand::Rng::with_seed(columns.into());
    let shades: Vec<_> = (0..columns * rows).map(|_| 0.88 + 0.1 * random.f32()).collect();
    Texture::from_fn(TEXELS, TEXELS, |x, y| {
        let x = (x + if staggered { y / height % 2 * width / 2 } else { 0 }) % TEXELS;
        let to_joint = (x % width).min(width - 1 - x % width).min(y % height).min(height - 1 - y % height);
        let joint = [0.68, 0.9, 0.97].get(to_joint as usize).unwrap_or(&1.0);
        let grey = (255.0 * joint * (shades[(y / height * columns + x / width) as usize] + 0.02 * random.f32())) as u8;
        Rgba([grey, grey, grey, 255])
    })
}
