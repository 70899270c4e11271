//! The ground where terrains meet, for what walks on it or points at it: the gaps between neighbouring tiles, and the
//! steps from a finer terrain to a coarser. Neither has triangles on any terrain's grid.

use glam::{DVec2, DVec3, IVec2, Vec3Swizzles, ivec2};

use super::terrain::Ground;
use super::{Layer, Layers, LocalSpace};
use crate::terrain::joins::WIDEST_GAP;

/// A ray is tried at this many distances, each a fixed share beyond the last, from this share of its length.
const PROBES: (i32, f64) = (160, 1e-4);
/// As a share of the distance: a ray less far under the ground than this only grazes it.
const GRAZING: f64 = 1e-4;

/// A terrain's height as stored, at a point (x, z) of its own grid.
pub(super) type HeightAt = fn(&Ground, DVec2) -> Option<f64>;

impl Layers {
    pub(super) fn has_several_terrains(&self) -> bool {
        self.terrains().nth(1).is_some()
    }

    /// A terrain's height under a point of the world, which is `own` on its grid, or that of the slope from its border
    /// to a neighbour's.
    pub(super) fn height_or_slope(&self, ground: &Ground, point: DVec3, own: DVec3, height: HeightAt) -> Option<f64> {
        let to_border = |ground: &Ground, own: DVec3| {
            let (extent, hair) = (ground.terrain.grid.extent(), ground.terrain.grid.spacing * 1e-9);
            own.xz().clamp(hair, extent - hair) - own.xz()
        };
        height(ground, own.xz()).or_else(|| {
            self.terrains().filter(|(_, other)| !std::ptr::eq(*other, ground)).find_map(|(layer, other)| {
                let there = self.on_grid(layer, other, point)?;
                let (back, across) = (to_border(ground, own), to_border(other, there));
                let widest = ground.terrain.grid.spacing.max(other.terrain.grid.spacing) * WIDEST_GAP;
                if back.dot(across) >= 0.0 || (across - back).abs().cmpgt(widest).any() {
                    return None;
                }
                let (near, far) = (height(ground, own.xz() + back)?, height(other, there.xz() + across)?);
                Some(near + (far - near) * back.length() / (back.length() + across.length()))
            })
        })
    }

    /// For a sample next to a terrain's ground, but not of it, the height as shown of what lies there instead. With
    /// these, its own triangles make its joins solid.
    pub(super) fn height_beside(&self, layer: &Layer, ground: &Ground, sample: IVec2) -> Option<f64> {
        let size = ground.terrain.grid.size.as_ivec2();
        let is_ground = |at: IVec2| {
            (at.cmpge(IVec2::ZERO) & at.cmplt(size)).all() && !ground.resident_height(at.as_uvec2()).is_nan()
        };
        if !(0..9).any(|i| is_ground(sample + ivec2(i % 3 - 1, i / 3 - 1))) {
            return None;
        }
        let point = match self.surface_of(ground) {
            Some(surface) => self.earth().point(surface.place(sample.as_dvec2()), 0.0)?,
            None => layer.transform.to_world((sample.as_dvec2() * ground.terrain.grid.spacing).extend(0.0).xzy()),
        };
        // A finer terrain makes its own join.
        if self.is_covered(ground, || point) { None } else { self.ground_height(point) }
    }

    /// How far a ray of unit length goes before it passes from above the ground to below, if it does that within
    /// `length`. Before its first hit, it can only have gone through a join. It may read the disk.
    pub(super) fn cast_at_joins(&self, space: &LocalSpace, direction: DVec3, length: f64) -> Option<f64> {
        let is_under = |distance: f64, margin: f64| {
            let point = space.world(space.eye + direction * distance)?;
            Some(point.y + margin < self.read_fetched_ground_height(point)?)
        };
        let (count, least) = PROBES;
        let mut above = None;
        for distance in (0..=count).rev().map(|probe| length * least.powf(f64::from(probe) / f64::from(count))) {
            match (above, is_under(distance, distance * GRAZING)) {
                (Some(above), Some(true)) => {
                    let halved = |[near, far]: [f64; 2], _| match near.midpoint(far) {
                        middle if is_under(middle, 0.0) == Some(true) => [near, middle],
                        middle => [middle, far],
                    };
                    return Some((0..32).fold([above, distance], halved)[1]);
                }
                (_, under) => above = (under == Some(false)).then_some(distance),
            }
        }
        None
    }
}
