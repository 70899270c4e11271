//! Tells models from terrains, and hands each model to its format's reader.

use std::path::Path;

use super::level::{self, LodFile, Structures};
use super::model::{self, Model, Up};
use crate::geometry::Aabb;
use crate::scene::{Instanced, Optics, Scene, StreamedTexture};
use crate::stream::Progress;
use crate::stream::container::{CompiledKind, compiled_kind};
use crate::stream::file::{self, FileError};

/// Three points (x, z) of a model, each with its place on the planet.
pub type ControlPoints = [(glam::DVec2, crate::geo::Place); 3];

/// Whether a file is read as a model, and not as a terrain.
pub fn is_model(path: &Path) -> Result<bool, FileError> {
    Ok(match file::extension(path).as_str() {
        "billod" => compiled_kind(path)? == CompiledKind::Model,
        "billod-project" => {
            let advice = "Name the files in it; only the window, `render` and `bench` take a project";
            return Err(FileError::new(path, "this is a project").advise(advice));
        }
        extension => extension == "plan" || model::is_model_file(path),
    })
}

pub struct OpenedModel {
    /// With a `file`, its scene is only the coarsest level, with the bounds and the materials of the whole.
    pub model: Model,
    pub instanced: Vec<Instanced>,
    /// Indexed by the materials. The scene itself has none.
    pub textures: Vec<StreamedTexture>,
    pub optics: Optics,
    pub control_points: Option<ControlPoints>,
    /// Any that were stored in its file.
    pub structures: Structures,
    /// Where the rest of it can be read, whole or a node at a time.
    pub file: Option<LodFile>,
}

impl From<Scene> for Model {
    fn from(scene: Scene) -> Self {
        Self { scene, assumptions: Vec::new(), warnings: Vec::new(), files: Vec::new() }
    }
}

impl From<Model> for OpenedModel {
    fn from(mut model: Model) -> Self {
        let textures = model.scene.take_textures();
        Self {
            model,
            instanced: Vec::new(),
            textures,
            optics: Optics::default(),
            control_points: None,
            structures: Structures::default(),
            file: None,
        }
    }
}

impl OpenedModel {
    /// `wall_height` is for a floor plan. Of the textures, only the levels that fit in `texture_bytes` are kept.
    pub fn open(
        path: &Path,
        up: Option<Up>,
        wall_height: f32,
        texture_bytes: usize,
        progress: Progress,
    ) -> Result<Self, FileError> {
        Ok(match file::extension(path).as_str() {
            "billod" => level::read_compiled(path, texture_bytes)?,
            "plan" => {
                let plan = level::read_plan(path, wall_height)?;
                Self {
                    structures: Structures { rooms: Some(plan.rooms), ..Structures::default() },
                    ..plan.model.into()
                }
            }
            _ => model::read_with(path, up, model::Instancing::Keep, texture_bytes, progress)?,
        })
    }

    /// Reads all that is still in the file.
    pub fn whole(mut self) -> Result<Self, FileError> {
        if let Some(file) = self.file.take() {
            (self.model.scene, self.structures) = file.whole(self.model.scene)?;
        }
        Ok(self)
    }

    /// With its textures in its scene, at full detail.
    pub fn into_model(self) -> Result<Model, FileError> {
        Ok(Model { scene: self.model.scene.with_textures(self.textures)?, ..self.model })
    }

    /// At full detail, with every copy counted.
    pub fn triangle_count(&self) -> u64 {
        let own = self.file.as_ref().map_or(self.model.scene.triangles().len() as u64, |file| file.totals.triangles);
        let copied = self.instanced.iter().map(|copies| copies.mesh.triangles().len() * copies.transforms.len());
        own + copied.sum::<usize>() as u64
    }

    /// Square metres, with every copy counted.
    pub fn area(&self) -> f64 {
        let own = self.file.as_ref().map_or_else(|| self.model.scene.area(), |file| file.totals.area);
        own + self.instanced.iter().map(Instanced::area).sum::<f64>()
    }

    /// In local space.
    pub fn bounds(&self) -> Aabb {
        self.instanced.iter().map(Instanced::bounds).fold(self.model.scene.bounds(), Aabb::union)
    }
}
