//! Occlusion horizons (Lloyd and Egbert, "Horizon Occlusion Culling for Real-time Rendering of Hierarchical Terrains",
//! 2002): finds the ground that nearer ridges hide, without ever hiding any that can be seen.
//!
//! Blocks are met from near to far. Each direction round the eye keeps the steepest slope below
//! which every ray has passed under the lowest point of some whole block. Such a ray began above
//! the ground, so it has gone through it; unless it slipped into a void first, which is why a
//! direction's horizon stops rising once it has crossed a hole.

use std::ops::Range;

use glam::{Vec2, Vec3Swizzles};

use super::Cover;
use crate::geometry::Aabb;
use crate::geometry::lanes::{larger, smaller};

const DIRECTIONS: usize = 2048;

/// Where a block lies around the eye.
#[derive(Clone, Copy)]
pub struct Extent {
    pub bounds: Aabb,
    /// The corners of a shape that it surely covers, seen from above.
    pub covered: Option<[Vec2; 4]>,
}

impl From<Aabb> for Extent {
    fn from(bounds: Aabb) -> Self {
        Self { bounds, covered: Some(corners(bounds)) }
    }
}

fn corners(Aabb { min, max }: Aabb) -> [Vec2; 4] {
    [min.xz(), max.xz(), Vec2::new(min.x, max.z), Vec2::new(max.x, min.z)]
}

/// The first and last direction of some corners that are not around the eye, from 0 up to twice round.
fn directions_of(corners: [Vec2; 4]) -> [f32; 2] {
    let centre = direction(corners.into_iter().sum());
    let turns = corners.map(|corner| {
        let turn = direction(corner) - centre;
        turn - (turn / DIRECTIONS as f32).round_ties_even() * DIRECTIONS as f32
    });
    let (left, right) =
        turns.into_iter().fold((0.0_f32, 0.0_f32), |(left, right), turn| (left.min(turn), right.max(turn)));
    let first = centre + left + if centre + left < 0.0 { DIRECTIONS as f32 } else { 0.0 };
    [first, first + right - left]
}

/// A block as the eye sees it. Slopes are rises per metre of level distance.
struct Silhouette {
    directions: [f32; 2],
    near: f32,
    far: f32,
    /// No part of it is seen above this slope, and all rays below the other pass under it.
    top: f32,
    floor: f32,
}

impl Silhouette {
    fn new(bounds: Aabb) -> Self {
        let (low, high) = (bounds.min.xz(), bounds.max.xz());
        let (near, far) = (low.max(-high).max(Vec2::ZERO).length(), low.abs().max(high.abs()).length());
        Self {
            directions: directions_of(corners(bounds)),
            near,
            far,
            top: bounds.max.y / if bounds.max.y > 0.0 { near } else { far },
            floor: bounds.min.y / if bounds.min.y > 0.0 { far } else { near },
        }
    }

    /// A hundredth of a direction covers rounding, either way.
    fn touched(&self) -> [Range<usize>; 2] {
        if self.near == 0.0 {
            return [0..DIRECTIONS, 0..0];
        }
        let [first, last] = self.directions.map(|direction| direction + DIRECTIONS as f32);
        wrapped((first - 0.01) as usize, (last + 1.01) as usize)
    }

    /// The directions that lie wholly across what its block covers.
    fn filled(&self, covered: [Vec2; 4]) -> [Range<usize>; 2] {
        let [first, last] = directions_of(covered);
        wrapped((first + 1.01) as usize, if self.near == 0.0 { 0 } else { (last - 0.01) as usize })
    }
}

fn wrapped(start: usize, end: usize) -> [Range<usize>; 2] {
    let (start, end) = (start % DIRECTIONS, start % DIRECTIONS + end.saturating_sub(start));
    [start..end.min(DIRECTIONS), 0..end.saturating_sub(DIRECTIONS)]
}

/// Rises with the angle, which is all that is needed of it, at the cost of one division.
fn direction(towards: Vec2) -> f32 {
    let across = towards.x / towards.abs().element_sum();
    (if towards.y >= 0.0 { 1.0 - across } else { 3.0 + across }) * (DIRECTIONS / 4) as f32
}

/// Whether each block is hidden from an eye at the origin, which must be above the mesh. `margin`
/// is the angle, in radians, by which the horizon is lowered.
#[multiversion::multiversion(targets = "simd")]
pub fn hidden(blocks: &[(Extent, Cover)], margin: f32) -> Vec<bool> {
    let silhouettes: Vec<_> = blocks.iter().map(|(extent, _)| Silhouette::new(extent.bounds)).collect();
    let sorted = |distance: fn(&Silhouette) -> f32| {
        let mut order: Vec<_> = (0..)
            .zip(&silhouettes)
            .map(|(i, silhouette)| u64::from(distance(silhouette).to_bits()) << 32 | i)
            .collect();
        order.sort_unstable();
        order.into_iter().map(|key| key as u32 as usize)
    };
    let (mut horizon, mut ceiling) = ([f32::NEG_INFINITY; DIRECTIONS], [f32::INFINITY; DIRECTIONS]);
    let (mut hidden, mut passed) = (vec![false; blocks.len()], sorted(|silhouette| silhouette.far).peekable());
    for i in sorted(|silhouette| silhouette.near) {
        let silhouette = &silhouettes[i];
        while let Some(ridge) = passed.next_if(|&ridge| silhouettes[ridge].far <= silhouette.near) {
            let floor = silhouettes[ridge].floor;
            if let (Extent { covered: Some(covered), .. }, Cover::Whole) = blocks[ridge]
                && !hidden[ridge]
            {
                let floor = floor - margin * (1.0 + floor * floor);
                for directions in silhouettes[ridge].filled(covered) {
                    for (horizon, ceiling) in horizon[directions.clone()].iter_mut().zip(&ceiling[directions]) {
                        *horizon = larger(*horizon, smaller(*ceiling, floor));
                    }
                }
            }
        }
        let is_under = |directions: &Range<usize>| {
            horizon[directions.clone()].iter().fold(true, |all, &horizon| all & (silhouette.top < horizon))
        };
        hidden[i] = silhouette.touched().iter().all(is_under);
        if blocks[i].1 == Cover::Holed {
            silhouette.touched().into_iter().for_each(|directions| ceiling[directions].fill(f32::NEG_INFINITY));
        }
    }
    hidden
}
