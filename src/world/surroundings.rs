//! The layers as the camera meets them, from what is in memory alone.

use glam::{DVec2, DVec3, UVec2, Vec3Swizzles};

use super::terrain::Ground;
use super::{Layer, LayerData, Layers};
use crate::collision::{Collider, Heights, Obstacles, Search, Sweep};
use crate::geometry::WorldBox;
use crate::navigation::Surroundings;

impl Surroundings for Layers {
    fn bounds(&self) -> WorldBox {
        let nothing = WorldBox { min: DVec3::NEG_ONE, max: DVec3::ONE };
        self.0.iter().map(Layer::bounds).reduce(WorldBox::union).unwrap_or(nothing)
    }

    fn model_bounds(&self) -> impl Iterator<Item = WorldBox> {
        self.models().map(|(layer, _)| layer.bounds())
    }

    fn ground_height(&self, point: DVec3) -> Option<f64> {
        self.terrains().find_map(|(Layer { transform, .. }, ground)| {
            let height = ground.resident_height_at((point - transform.origin()).xz())?;
            Some(transform.to_world(DVec3::Y * height).y)
        })
    }

    /// Straight down, or to the side where no ground is below.
    fn ground_distance(&self, point: DVec3) -> Option<f64> {
        let distances = self.terrains().map(|(Layer { transform, .. }, ground)| {
            let (grid, lowest) = (&ground.terrain.grid, ground.terrain.robust_range()[0].into());
            let beside = (point - transform.origin()).xz().clamp(DVec2::ZERO, grid.extent());
            let height = ground.resident_height_at(beside).unwrap_or(lowest);
            point.distance(transform.to_world(DVec3::new(beside.x, height, beside.y))).max(2.0 * grid.mean_spacing())
        });
        distances.reduce(f64::min)
    }

    fn is_loaded_around(&self, eye: DVec3, radius: f64) -> bool {
        self.0.iter().all(|layer| {
            let eye = eye - layer.transform.origin();
            match &layer.data {
                LayerData::Terrain(ground) => ground.is_resident_at(eye.xz()),
                LayerData::Model(model) => model.is_resident_around(eye, radius),
            }
        })
    }
}

impl Collider for Layers {
    fn search<S: Search>(&self, sweep: Sweep, search: &mut S) {
        for Layer { transform, data, .. } in &self.0 {
            let place = glam::DAffine3::from_translation(transform.origin());
            match data {
                LayerData::Model(model) => model.search_at(place, sweep, search),
                LayerData::Terrain(ground) => {
                    let heights = ScaledHeights(ground, transform.height_scale());
                    Obstacles { scene: None, terrain: Some(&heights) }.search_at(place, sweep, search);
                }
            }
        }
    }
}

struct ScaledHeights<'a>(&'a Ground, f64);

impl Heights for ScaledHeights<'_> {
    fn size(&self) -> UVec2 {
        self.0.terrain.grid.size
    }

    fn spacing(&self) -> DVec2 {
        self.0.terrain.grid.spacing
    }

    fn height(&self, column: u32, row: u32) -> f32 {
        (f64::from(self.0.resident_height(UVec2::new(column, row))) * self.1) as f32
    }
}
