//! What is open, and where it lies.

use std::path::PathBuf;
use std::sync::Arc;

use glam::{DVec3, Vec3Swizzles};

use super::camera::Camera;
use super::ground::Ground;
use super::model::Model;
use crate::config::Settings;
use crate::scene::Scene;

#[derive(Clone, Default)]
pub struct Content {
    /// As the user named them. None for the demo.
    pub files: Vec<PathBuf>,
    /// Every file that was read.
    pub sources: Vec<PathBuf>,
    pub ground: Option<Arc<Ground>>,
    pub model: Option<Arc<Model>>,
    /// Views that suit it, with no exaggeration, if it has its own. The first is the one to start from.
    pub route: Vec<Camera>,
    pub assumptions: Vec<String>,
    pub warnings: Vec<String>,
}

impl Content {
    /// The bytes that a model's triangles may take: half of the budget beside a terrain, less its textures.
    pub(super) fn model_budget(&self, scene: &Scene, settings: &Settings) -> usize {
        // On the CPU, and on the GPU with their smaller copies.
        let textures = scene.textures().iter().map(|texture| texture.len()).sum::<usize>() * 7 / 3;
        (settings.memory.budget_bytes() / if self.ground.is_some() { 2 } else { 1 }).saturating_sub(textures)
    }

    /// The bytes for a streamed model's triangles, and for the terrain.
    pub(super) fn budgets(&self, settings: &Settings) -> (usize, usize) {
        let all = settings.memory.budget_bytes();
        let streamed = self.model.as_ref().filter(|model| model.is_streamed());
        streamed.map_or((0, all), |model| (self.model_budget(&model.scene, settings), all / 2))
    }

    pub fn is_empty(&self) -> bool {
        self.ground.is_none() && self.model.is_none()
    }

    /// The lowest and highest corner of everything, as it is shown.
    pub fn bounds(&self, exaggeration: f64) -> [DVec3; 2] {
        let parts = self
            .ground
            .iter()
            .map(|ground| ground.bounds(exaggeration))
            .chain(self.model.iter().map(|model| model.bounds(exaggeration)));
        parts.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or([DVec3::NEG_ONE, DVec3::ONE])
    }

    /// The height of the ground as it is shown, under or over a point.
    pub fn ground_height(&self, point: DVec3, exaggeration: f64) -> Option<f64> {
        Some(self.ground.as_ref()?.terrain.height_at(point.xz())? * exaggeration)
    }

    /// The first surface along a ray through what is shown, in its own coordinates.
    pub fn pick(&self, origin: DVec3, direction: DVec3, exaggeration: f64) -> Option<Spot> {
        let direction = direction.normalize();
        let on_ground =
            self.ground.as_ref().and_then(|ground| ground.terrain.cast_ray(origin, direction, exaggeration)).map(
                |distance| {
                    let point = origin + direction * distance;
                    (distance, Spot { point: point.with_y(point.y / exaggeration), footing: point.y / exaggeration })
                },
            );
        let on_model = self.model.as_ref().and_then(|model| {
            let distance = model.cast_ray(origin, direction, exaggeration)?;
            Some((
                distance,
                Spot { point: origin + direction * distance - model.lift(exaggeration), footing: model.lift(2.0).y },
            ))
        });
        on_ground.into_iter().chain(on_model).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, spot)| spot)
    }
}

/// A point on a surface, with no exaggeration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spot {
    pub point: DVec3,
    /// The height of the ground that carries it.
    pub footing: f64,
}

impl Spot {
    pub fn on_ground(point: DVec3) -> Self {
        Self { point, footing: point.y }
    }

    pub fn is_on_ground(&self) -> bool {
        self.footing == self.point.y
    }

    /// The same place on other ground, if it was on the ground and there is some there.
    pub(super) fn grounded_in(self, content: &Content) -> Option<Self> {
        let height = content.ground_height(self.point, 1.0).filter(|_| self.is_on_ground())?;
        Some(Self::on_ground(self.point.with_y(height)))
    }

    pub fn shown(self, exaggeration: f64) -> DVec3 {
        self.point + DVec3::Y * self.footing * (exaggeration - 1.0)
    }
}
