//! The paving and the lawns, as one grid without gaps, and the foundation around them.

use std::f32::consts::TAU;

use fastrand::Rng;
use glam::{Vec2, Vec3, vec2, vec3};

use super::builder::TownBuilder;
use super::finish::{Finish, WHITE};
use super::{AVENUE, FOOTPRINT_RADIUS, FOUNDATION_DEPTH, POOL, PRECINCT, SQUARE};
use super::{between, labyrinth, on_ground, ornament, rampart};

/// Every plot's edges are multiples of this.
const PITCH: f32 = 1.5;
const CELLS: usize = 134;
/// Under the kerb.
const EDGE: f32 = FOOTPRINT_RADIUS - 1.2;

pub fn build(builder: &mut TownBuilder, rng: &mut Rng) {
    let place = |column: usize, row: usize| (vec2(column as f32, row as f32) - CELLS as f32 * 0.5) * PITCH;
    // Each grid point's latest vertex, which the next cell shares if it has the same finish.
    let mut shared = vec![None; (CELLS + 1) * (CELLS + 1)];
    for (row, column) in (0..CELLS).flat_map(|row| (0..CELLS).map(move |column| (row, column))) {
        let Some(finish) = finish_at(place(column, row) + PITCH * 0.5) else { continue };
        let [a, b, c, d] = [(0, 0), (0, 1), (1, 1), (1, 0)].map(|(east, south)| {
            let slot = &mut shared[(row + south) * (CELLS + 1) + column + east];
            let point = place(column + east, row + south).clamp_length_max(EDGE);
            let index = match *slot {
                Some((known, index)) if known == finish => index,
                _ => builder.paint(finish, WHITE).vertex(on_ground(point), Vec3::Y, point),
            };
            *slot = Some((finish, index));
            index
        });
        builder.triangle([a, b, c]);
        builder.triangle([a, c, d]);
    }

    let (outer, inner) = (FOOTPRINT_RADIUS, EDGE - 0.5);
    let kerb = [(outer, -FOUNDATION_DEPTH), (outer - 0.5, 0.1), (inner, 0.1), (inner, -0.1)];
    builder.paint(Finish::Stone, WHITE).lathe(Vec3::ZERO, 96, &kerb);

    for _ in 0..70 {
        let spot = Vec2::from_angle(rng.f32() * TAU) * between(rng, 90.5, 95.5);
        if AVENUE.distance(spot) > 12.0 {
            ornament::tree(builder, rng, on_ground(spot));
        }
    }
    for (side, row) in [-1.0, 1.0].into_iter().flat_map(|side| (0..8).map(move |row| (side, row as f32))) {
        ornament::cypress(builder, rng, vec3(side * 23.0, 0.0, -5.0 - 6.2 * row));
    }
}

fn finish_at(point: Vec2) -> Option<Finish> {
    Some(match point {
        _ if point.length() > EDGE + 0.4 * PITCH || labyrinth::OPENING.contains(point) => return None,
        _ if POOL.contains(point) => Finish::Mosaic,
        _ if AVENUE.contains(point) || SQUARE.contains(point) || POOL.distance(point) < PITCH => Finish::Flagstones,
        _ if PRECINCT.contains(point) && point.y > POOL.max.y => Finish::Flagstones,
        _ if PRECINCT.contains(point) || !rampart::encloses(point) => Finish::Grass,
        _ => Finish::Cobbles,
    })
}
