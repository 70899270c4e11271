//! `billod viewshed`: which ground can be seen from an eye, as a GeoTIFF.

use std::path::PathBuf;

use glam::{DVec2, DVec3, Vec3Swizzles};
use rayon::prelude::*;

use super::fetched::Fetched;
use super::{as_usage, check_terrains, crop_window, protect, report_important, with_progress};
use crate::analysis::viewshed::{SEEN, VOID, viewshed};
use crate::app::options::Options;
use crate::app::{Failure, print, report};
use crate::config::Settings;
use crate::formats::{FileError, export, tiled};
use crate::geo::{Definition, Position, Surface};
use crate::stream::file;
use crate::terrain::{Heightfield, SampleWindow, Voids, surface_height};
use crate::world::{Content, STANDING_EYE, locate_eye_over};

#[derive(clap::Args)]
pub struct Viewshed {
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// On the first terrain's grid: 1 where the ground is seen, 0 where it is hidden, and 255 for a void
    #[arg(short, long, value_name = "OUT.tif")]
    output: PathBuf,
}

/// The ground that lines of sight go over.
struct Relief {
    /// With its voids as they are shown.
    field: Heightfield,
    surface: Option<Surface>,
    /// On its own flat grid.
    eye: DVec3,
    sources: Vec<PathBuf>,
    definition: Definition,
    /// What is written, if that is not `field` itself: the samples as they were measured, and the column of `field`
    /// that is their first.
    written: Option<(Heightfield, u32)>,
}

impl Viewshed {
    pub fn run(&self, options: &Options) -> Result<(), Failure> {
        as_usage(export::check_extension(&self.output, "a viewshed", &["tif", "tiff"]))?;
        let eye = options.eye.ok_or(Failure::Usage("say where to look from, as in --eye 42.6669N,1.3978E".into()))?;
        let mut settings = options.settings()?;
        protect(&self.files, [&self.output])?;
        file::check_writable(&self.output)?;
        let mut fetched = Fetched::new(&self.files, &settings)?;
        let mut own_eye = Some(eye);
        let files = fetched.files(&mut settings, &mut own_eye)?;
        Self { files, output: self.output.clone() }.look(own_eye.unwrap_or(eye), settings)
    }

    fn look(&self, eye: Position, settings: Settings) -> Result<(), Failure> {
        check_terrains("viewshed", &self.files)?;
        let Relief { field, surface, eye, sources, definition, written } = match self.read_plainly(&settings, eye)? {
            Some(relief) => relief,
            None => self.read_as_layers(&settings, eye)?,
        };
        protect(&sources, [&self.output])?;
        let ground = surface_height(&field.grid(), eye.xz(), |sample| field.at(sample.x, sample.y));
        if let Some(ground) = ground.filter(|&ground| ground > eye.y + 1e-3) {
            return Err(Failure::Usage(format!("--eye is {:.1} m under the ground; raise it", ground - eye.y)));
        }

        let surface = surface.filter(|surface| settings.earth.curved && surface.is_true_to_scale);
        let curve = surface.as_ref().map(|surface| (surface, settings.earth.refraction_on(surface.ellipsoid)));
        let mut states =
            with_progress("Looking", |progress| viewshed(&field, eye, curve, progress)).map_err(Failure::Work)?;
        if let Some((measured, first)) = &written {
            let state = |(i, height): (usize, &f32)| {
                let (column, row) = (i % measured.size.x as usize + *first as usize, i / measured.size.x as usize);
                if height.is_nan() {
                    VOID
                } else {
                    states[row * field.size.x as usize + column % field.size.x as usize]
                }
            };
            states = measured.heights.par_iter().enumerate().map(state).collect();
        }
        let grid = written.as_ref().map_or(&field, |(measured, _)| measured).grid();
        export::write_viewshed(&self.output, &grid, &states, VOID)?;
        export::name_system(&self.output, grid.map, &definition)?;
        let [seen, voids] = [SEEN, VOID].map(|state| memchr::memchr_iter(state, &states).count());
        let share = 100.0 * seen as f64 / (states.len() - voids).max(1) as f64;
        print(format_args!("{}: {seen} samples are seen, {share:.1}% of the ground", self.output.display()))
    }

    /// Most files need no quadtree for this, and making one would take longer than the viewshed.
    fn read_plainly(&self, settings: &Settings, eye: Position) -> Result<Option<Relief>, Failure> {
        if settings.export.crop.is_some() {
            return Ok(None);
        }
        let memory = settings.memory.for_tiles();
        let read =
            with_progress("Reading", |progress| tiled::read_whole(&self.files, &settings.elevation, &memory, progress));
        let Some((heights, description, sources)) = read else { return Ok(None) };
        let crs = description.grid.crs(&description.definition).map(std::sync::Arc::new);
        let surface = crs.as_ref().and_then(|crs| description.grid.surface(crs));
        if description.summary.voids > 0 || surface.as_ref().is_some_and(Surface::goes_round) {
            return Ok(None);
        }
        report_important(&description.assumptions);
        let height_at =
            |point: DVec2| surface_height(&description.grid, point, |sample| heights.at(sample.x, sample.y));
        let eye = locate_eye_over(&description.grid, crs.as_deref(), &height_at, 1.0, eye).map_err(Failure::Usage)?;
        Ok(Some(Relief { field: heights, surface, eye, sources, definition: description.definition, written: None }))
    }

    fn read_as_layers(&self, settings: &Settings, eye: Position) -> Result<Relief, Failure> {
        let mut plain = settings.clone();
        plain.look.texture.clear();
        plain.look.sea = false;
        let content = with_progress("Reading", |progress| Content::open(&self.files, &plain, progress))?;
        content.warnings.iter().for_each(|warning| report("warning", warning));
        let layers = &content.layers;
        let ground = layers.ground().ok_or_else(|| FileError::new(&self.files[0], "it holds no terrain"))?;
        let (terrain, surface) = (&ground.terrain, ground.surface.as_deref());
        let eye = layers.locate(eye, STANDING_EYE).map_err(Failure::Usage)?;

        let crop = crop_window(&terrain.grid, surface, settings)?;
        let shown = crop.unwrap_or(SampleWindow::whole(terrain.grid.size));
        // A globe is turned so that its seam is as far from the eye as can be.
        let lap = surface.filter(|surface| surface.goes_round()).and_then(|surface| surface.lap);
        let swept = match lap.filter(|_| crop.is_none()) {
            Some(lap) => {
                let first = glam::UVec2::X * (eye.x / terrain.grid.spacing.x - lap / 2.0).rem_euclid(lap) as u32;
                SampleWindow { first, size: shown.size.with_x(lap as u32), lap: Some(lap as u32) }
            }
            None => shown,
        };
        if shown.bytes() * 3 > settings.memory.budget_bytes() {
            let too_large = FileError::new(&self.files[0], "a viewshed of all this would not fit in the memory budget");
            return Err(too_large.advise("Use --crop, or raise memory.budget").into());
        }
        let mut field = terrain.heights_in(swept, terrain.voids());
        let corner = swept.first.as_dvec2() * field.spacing;
        let mut own = eye - DVec3::new(corner.x, 0.0, corner.y);
        if let Some(lap) = lap {
            own.x = own.x.rem_euclid(lap * field.spacing.x);
        }
        let has_others = layers.terrains().count() > 1;
        if (has_others || crop.is_some()) && own.xz().clamp(DVec2::ZERO, field.grid().extent()) != own.xz() {
            return Err(Failure::Usage("--eye must be over the first terrain, and within any --crop".into()));
        }
        if has_others {
            let (width, spacing) = (field.size.x as usize, field.spacing);
            field.heights.par_iter_mut().enumerate().for_each(|(i, height)| {
                let at = corner + DVec2::new((i % width) as f64, (i / width) as f64) * spacing;
                *height =
                    layers.read_ground_height(DVec3::new(at.x, 0.0, at.y)).map_or(*height, |finest| finest as f32);
            });
        }
        let first_written = if swept == shown { 0 } else { swept.size.x - swept.first.x };
        let written = Some((terrain.heights_in(shown, Voids::Holes), first_written));
        if let Some(fault) = terrain.fault() {
            return Err(Failure::Work(fault.into()));
        }
        // The part's own spacing may be untrue, far from the whole's middle. The whole decides whether it is curved.
        let mut part = terrain.crs().and_then(|crs| field.grid().surface(crs));
        if let Some((part, whole)) = part.as_mut().zip(surface) {
            part.is_true_to_scale = whole.is_true_to_scale;
        }
        let definition = terrain.definition().clone();
        Ok(Relief { field, surface: part, eye: own, sources: content.sources, definition, written })
    }
}
