//! An open terrain, with what is draped on it and what was assumed in reading it.

use std::sync::Arc;

use glam::{DVec2, DVec3, Vec3Swizzles};

use crate::terrain::shading::{Lighting, TexelSource};
use crate::terrain::{MapUnit, Terrain};

pub struct Ground {
    pub terrain: Arc<Terrain>,
    pub lighting: Lighting,
    pub drape: Option<Arc<dyn TexelSource>>,
}

impl Ground {
    pub fn new(terrain: Terrain, drape: Option<Arc<dyn TexelSource>>, budget_bytes: usize) -> Self {
        Self { lighting: Lighting::new(&terrain, budget_bytes / 8), terrain: terrain.into(), drape }
    }

    /// The lowest and highest corner of the ground as it is shown, with voids left out.
    pub fn bounds(&self, exaggeration: f64) -> [DVec3; 2] {
        let ([first, last], summary) = (self.terrain.footprint(), self.terrain.summary);
        let scale = self.terrain.grid.scale(exaggeration);
        [(first, summary.min), (last, summary.max)]
            .map(|(at, height)| DVec3::new(at.x.into(), height.into(), at.y.into()) * scale)
    }

    /// About how far the ground is from a point: straight down, or to the side where none is below.
    pub fn distance(&self, point: DVec3, exaggeration: f64) -> f64 {
        let beside = point.xz().clamp(DVec2::ZERO, self.terrain.grid.extent());
        let height = self.terrain.height_at(beside).unwrap_or(self.terrain.summary.min.into());
        point.distance(DVec3::new(beside.x, height * exaggeration, beside.y))
    }

    /// A point's map coordinates, if the file has any.
    pub fn map_place(&self, point: DVec3) -> Option<String> {
        let map = self.terrain.grid.map?;
        let place = map.map_from_sample.transform_point2(point.xz() / self.terrain.grid.spacing);
        let side = |value: f64, names: [char; 2]| format!("{:.5}° {}", value.abs(), names[usize::from(value < 0.0)]);
        Some(match map.unit {
            MapUnit::Degrees => format!("{}, {}", side(place.y, ['N', 'S']), side(place.x, ['E', 'W'])),
            MapUnit::Metres(_) => format!("E {:.1}, N {:.1}", place.x, place.y),
        })
    }
}
