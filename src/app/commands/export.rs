//! `billod export`: a terrain's mesh, for an eye or for a height error.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::DVec3;

use super::{as_usage, protect, report_important, with_progress};
use crate::app::options::Options;
use crate::app::{Failure, print};
use crate::config::{Settings, typed};
use crate::formats::any_model::is_model;
use crate::formats::{FileError, export, tiled};
use crate::navigation::View;
use crate::stream::file;
use crate::terrain::{Goal, Mesh, Mesher, Terrain};
use crate::world::{Drapes, locate_eye_on};

#[derive(clap::Args)]
pub struct Export {
    file: PathBuf,
    /// .obj, .glb, .ply or .stl
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// No sample is farther than this from the mesh [default, without --eye: 1/1000 of the relief]
    #[arg(long, value_name = "METRES", conflicts_with = "eye", allow_hyphen_values = true, value_parser = metres)]
    max_error: Option<f64>,
}

fn metres(text: &str) -> Result<f64, String> {
    typed::number(text).and_then(|metres| if metres >= 0.0 { Ok(metres) } else { Err("it can't be negative".into()) })
}

impl Export {
    pub fn run(&self, options: &Options) -> Result<(), Failure> {
        as_usage(export::check_mesh_path(&self.output))?;
        let settings = options.settings()?;
        let outputs = export::mesh_outputs(&self.output);
        protect(&settings.look.texture, &outputs)?;
        file::check_writable(&self.output)?;
        if is_model(&self.file)? {
            return Err(FileError::new(&self.file, "this is a model, and `export` meshes terrains")
                .advise("Name an elevation file")
                .into());
        }
        let opened = with_progress("Reading", |progress| {
            let events = tiled::Events { progress, preview: None };
            tiled::open(std::slice::from_ref(&self.file), &settings.elevation, &settings.memory.for_tiles(), &events)
        })?;
        protect(&opened.sources, &outputs)?;
        report_important(&opened.assumptions);
        let terrain = Arc::new(opened.terrain.with_voids(settings.look.voids));
        let eye = options.eye.map(|eye| locate_eye_on(&terrain, settings.look.exaggeration, eye));
        print(write_terrain(
            terrain,
            &self.file,
            &settings,
            eye.transpose().map_err(Failure::Usage)?,
            self.max_error,
            &self.output,
        )?)
    }
}

/// Meshes a terrain that was read from `source`, for an eye or else for an error, and says what was written.
pub fn write_terrain(
    terrain: Arc<Terrain>,
    source: &Path,
    settings: &Settings,
    eye: Option<DVec3>,
    max_error: Option<f64>,
    output: &Path,
) -> Result<String, Failure> {
    let exaggeration = settings.look.exaggeration;
    let drape = Drapes::read_as_one(&terrain, settings)?;
    if let Some((_, assumptions)) = &drape {
        report_important(assumptions);
    }
    let (goal, promise) = if eye.is_some() {
        let detail = settings.detail;
        let focal_length = View::focal_length_for(settings.window.size, settings.camera.fov);
        let promise = if detail.height_test {
            format!("within {} px from the eye", detail.pixel_error)
        } else {
            "with no bound".into()
        };
        (Goal::View { detail, focal_length }, promise)
    } else {
        let [low, high] = terrain.robust_range();
        let metres = max_error.unwrap_or(f64::from(high - low) * exaggeration / 1000.0);
        (Goal::HeightError(metres), format!("within {} m of every sample", metres as f32))
    };
    let mut mesher = Mesher::new(terrain.clone(), goal, exaggeration);
    let patches = mesher.update_within(eye.unwrap_or_default(), settings.memory.budget_bytes()).ok_or_else(|| {
        FileError::new(source, "this mesh would not fit in the memory budget")
            .advise("Allow a larger error, or raise memory.budget")
    })?;
    if let Some(fault) = terrain.fault() {
        return Err(Failure::Work(fault.into()));
    }
    let mesh = Mesh::weld(&terrain.grid, &patches, exaggeration);
    let triangles = export::write_mesh(output, &mesh, drape.as_ref().map(|(drape, _)| drape))?;
    Ok(format!("{}: {triangles} triangles, {promise}", output.display()))
}
