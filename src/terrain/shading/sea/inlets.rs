//! Follows the sea into inlets that pass between the overview's samples, by a flood fill at full detail.
//!
//! It starts from the shore that the overview found, so its cost follows the length of the coast.

use std::collections::HashSet;

use foldhash::fast::RandomState;
use glam::{DVec2, IVec2, UVec2, ivec2};

use super::super::Overview;
use super::super::horizons::COMPASS;
use super::{Cells, LEVEL, NEARLY_LEVEL, Sea, dry_floor};
use crate::geo::Place;
use crate::terrain::Terrain;

/// Bounds the time and the memory. A fill that grows past this has leaked into a lowland, and is dropped.
const MOST_SAMPLES: usize = 1 << 18;

/// The (column, row) of each sample that is in an inlet.
pub(super) type Inlets = HashSet<IVec2, RandomState>;

impl Sea {
    /// The arguments are as for [`Self::find`]. A paged terrain gets no inlets, since its whole coast would be read.
    pub fn with_inlets(self, overview: &Overview, terrain: &Terrain, place: impl Fn(DVec2) -> Option<Place>) -> Self {
        if overview.level == 0 || terrain.is_paged() {
            return self;
        }
        let height = |sample: IVec2| UVec2::try_from(sample).map_or(f32::NAN, |sample| terrain.height(sample));
        let around = |sample: IVec2| COMPASS.into_iter().map(move |step| sample + step);
        let is_wet = |sample: IVec2| self.depth(overview, sample.as_dvec2(), height(sample)).is_some();
        // Whether a sample is out of the coarse sea's reach, and would be sea if it were connected to it.
        let can_flood = |sample: IVec2| {
            if self.is_near(overview, sample.as_dvec2()) {
                return false;
            }
            let own = height(sample);
            if self.has_bed {
                own < 0.0 && own < place(sample.as_dvec2()).map_or(0.0, dry_floor)
            } else {
                // Zeros among lower ground are a polder's.
                own.abs() <= LEVEL && !around(sample).any(|other| height(other) < -NEARLY_LEVEL)
            }
        };

        // A wet cell reaches up to its neighbours, so every inlet starts on the square through those.
        let (cells, step) = (Cells::of(overview, &terrain.grid), 1_i32 << overview.level);
        let is_shore =
            |&cell: &usize| self.cells[cell] > 0 && cells.around(cell).iter().any(|&other| self.cells[other] == 0);
        let square_around = |cell: usize| {
            let centre = ivec2((cell % cells.width) as i32, (cell / cells.width) as i32) * step;
            let offsets = (-step..step).flat_map(move |i| [[i, -step], [step, i], [-i, step], [-step, -i]]);
            offsets.map(move |offset| centre + IVec2::from(offset))
        };
        let candidates = (0..self.cells.len()).filter(is_shore).flat_map(square_around);
        let mut pending = Vec::from_iter(candidates.filter(|&sample| can_flood(sample) && around(sample).any(is_wet)));
        let mut inlets: Inlets = pending.iter().copied().collect();
        while let Some(sample) = pending.pop() {
            for other in around(sample) {
                if !inlets.contains(&other) && can_flood(other) {
                    inlets.insert(other);
                    pending.push(other);
                }
            }
            if inlets.len() > MOST_SAMPLES {
                return self;
            }
        }
        Self { inlets, ..self }
    }
}
