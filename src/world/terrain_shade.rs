//! The terrain's shadow on a model, as the heights that it reaches over a coarse grid.

use glam::{DVec2, Vec2, Vec3Swizzles};

use super::model::LodModel;
use super::terrain::TerrainLayer;
use super::{Layer, Layers};

/// In the model's own coordinates.
#[derive(Clone)]
pub struct TerrainShade {
    /// Row by row across its box, the heights below which the sun is hidden and above which it is all seen.
    pub tops: [[f32; 2]; Self::SIDE * Self::SIDE],
}

impl TerrainShade {
    pub const SIDE: usize = 8;

    /// From the finest terrain under the model. `None` if no shadow reaches it.
    pub(super) fn on(layer: &Layer, model: &LodModel, layers: &Layers, terrains: &[TerrainLayer]) -> Option<Self> {
        let (world_from_own, bounds) = (layer.transform.world_from_own(), model.bounds);
        let under = terrains.iter().zip(layers.terrains()).filter(|(_, (terrain, ground))| {
            let middle = layers.on_grid(terrain, ground, layer.bounds().centre()).map(Vec3Swizzles::xz);
            middle.is_some_and(|at| at == at.clamp(DVec2::ZERO, ground.terrain.grid.extent()))
        });
        let (shown, (terrain, ground)) =
            under.min_by(|(_, (_, a)), (_, (_, b))| a.fineness().total_cmp(&b.fineness()))?;
        let shading = shown.shading()?;
        let (scale, size) = (world_from_own.matrix3.y_axis.y, bounds.size());
        let tops = std::array::from_fn(|index| {
            let share = Vec2::new((index % Self::SIDE) as f32, (index / Self::SIDE) as f32) / (Self::SIDE - 1) as f32;
            let own = bounds.min + size * share.extend(0.0).xzy();
            let foot = layers.on_grid(terrain, ground, world_from_own.transform_point3(own.as_dvec3()));
            let above_foot = foot.map_or([f32::MIN; 2], |foot| {
                shading.shadow_top(foot.xz()).map(|top| ((f64::from(top) - foot.y) / scale) as f32)
            });
            // Far below, only the blend with its neighbours matters.
            let low = above_foot[0].max(-size.length());
            [low, above_foot[1].max(low + size.length() * 0.01)].map(|height| own.y + height)
        });
        tops.iter().any(|&[_, high]| high > bounds.min.y).then_some(Self { tops })
    }
}
