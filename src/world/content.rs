//! What is open: files read, or the demo generated, and made ready to show.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::DVec3;

use super::ground::Ground;
use super::settings::Settings;
use crate::formats::{FileError, elevation};
use crate::generate::mountains::Mountains;
use crate::terrain::Terrain;

pub const DEMO_SEED: u64 = 1;
pub const DEMO_SAMPLES: u32 = 2049;

/// Hears the share of the work that is done.
pub type Progress<'a> = &'a (dyn Fn(f32) + Sync);

#[derive(Clone, Default)]
pub struct Content {
    /// As the user named them. None for the demo.
    pub files: Vec<PathBuf>,
    /// Every file that was read.
    pub sources: Vec<PathBuf>,
    pub ground: Option<Arc<Ground>>,
    pub assumptions: Vec<String>,
}

impl Content {
    pub fn open(files: &[PathBuf], settings: &Settings, progress: Progress) -> Result<Self, FileError> {
        let mut content = Self { files: files.to_vec(), sources: files.to_vec(), ..Self::default() };
        let field = match files {
            [] => Mountains::new(DEMO_SEED).heightfield(DEMO_SAMPLES),
            [file] => {
                let read = elevation::read(file, &settings.elevation, &|share| progress(share * 0.7))?;
                content.assumptions = read.assumptions;
                read.field
            }
            [_, second, ..] => return Err(FileError::new(second, "a second terrain").advise("Open one at a time")),
        };
        let drape = settings.look.texture.as_deref().map(|texture: &Path| {
            content.sources.push(texture.into());
            let (drape, assumptions) = elevation::read_drape(texture, &field.grid())?;
            content.assumptions.extend(assumptions);
            Ok(drape)
        });
        let (drape, terrain) = (drape.transpose()?, Terrain::new(&field));
        drop(field);
        content.ground = Some(Ground::new(terrain, drape).into());
        progress(1.0);
        Ok(content)
    }

    pub fn is_empty(&self) -> bool {
        self.ground.is_none()
    }

    /// Whether files opened with `old` must be read again for `new`.
    pub fn depends_on_change(old: &Settings, new: &Settings) -> bool {
        old.elevation != new.elevation || old.look.texture != new.look.texture
    }

    /// The lowest and highest corner of everything, as it is shown.
    pub fn bounds(&self, exaggeration: f64) -> [DVec3; 2] {
        self.ground.as_ref().map_or([DVec3::NEG_ONE, DVec3::ONE], |ground| ground.bounds(exaggeration))
    }

    /// The height of the ground as it is shown, under or over a point.
    pub fn ground_height(&self, point: DVec3, exaggeration: f64) -> Option<f64> {
        Some(self.ground.as_ref()?.terrain.height_at([point.x, point.z].into())? * exaggeration)
    }

    /// The first surface along a ray.
    pub fn pick(&self, origin: DVec3, direction: DVec3, exaggeration: f64) -> Option<DVec3> {
        let t = self.ground.as_ref()?.terrain.cast_ray(origin, direction, exaggeration)?;
        Some(origin + direction * t)
    }
}
