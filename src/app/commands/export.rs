//! `billod export`: a terrain's mesh, for an eye, a height error or a number of triangles.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{DAffine2, DVec2, DVec3, UVec2};

use super::baking::bake_style;
use super::fetched::Fetched;
use super::{as_usage, crop_window, open_terrain, protect, report_important, with_progress};
use crate::app::options::{Options, TIME_NEEDS_A_PLACE};
use crate::app::{Failure, print, report};
use crate::config::Settings;
use crate::formats::FileError;
use crate::formats::export::{self, MeshExtras, Print};
use crate::geo::Position;
use crate::navigation::View;
use crate::stream::{Progress, file};
use crate::terrain::{Drape, FittingError, Goal, Grid, Mesh, MeshFitter, SampleWindow, Terrain};
use crate::world::{Drapes, PyramidPart, locate_eye_on};

/// In millimetres: the error of a print, which is finer than a printer's layers.
const PRINT_ERROR: f64 = 0.05;

#[derive(clap::Args)]
pub struct Export {
    /// A terrain, or the tiles of one
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// .obj, .glb, .ply or .stl
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

impl Export {
    pub fn run(&self, options: &Options) -> Result<(), Failure> {
        as_usage(export::check_mesh_path(&self.output))?;
        let mut settings = options.settings()?;
        settings.export.bake_style |= options.gives("style");
        check_format(&self.output, &settings, options.gives("texture"))?;
        if options.gives("max_error") && !options.gives("max_triangles") {
            settings.export.max_triangles = None;
        }
        let outputs = export::mesh_outputs(&self.output);
        protect(&settings.look.texture, &outputs)?;
        file::check_writable(&self.output)?;
        let mut fetched = Fetched::new(&self.files, &settings)?;
        let mut eye = options.eye;
        let exported = match fetched.lone_part() {
            Some(part) => {
                if let Some(Position::World(eye)) = &mut eye {
                    *eye = part.own(*eye, part.field.spacing);
                }
                Exported::of_part(part, &mut settings)
            }
            None => {
                let opened = open_terrain("export", &fetched.files(&mut settings, &mut eye)?, &settings)?;
                protect(&opened.sources, &outputs)?;
                Exported::whole(opened.terrain.into())
            }
        };
        if options.gives("time") && exported.terrain.crs().is_none_or(|crs| !crs.ellipsoid().is_earth()) {
            return Err(Failure::Usage(TIME_NEEDS_A_PLACE.into()));
        }
        let eye = eye.map(|eye| locate_eye_on(&exported.terrain, settings.look.exaggeration, eye));
        let eye = eye.transpose().map_err(Failure::Usage)?;
        let texture_size = options.gives("size").then_some(settings.window.size);
        print(with_progress("Meshing", |progress| {
            write_terrain(exported, &self.files[0], &settings, eye, texture_size, &self.output, progress)
        })?)
    }
}

fn check_format(output: &Path, settings: &Settings, wants_drape: bool) -> Result<(), Failure> {
    let is_stl = file::extension(output) == "stl";
    if settings.export.print_width.is_some() && !is_stl {
        return Err(Failure::Usage("--print-width makes a solid for a printer; end the name in .stl".into()));
    }
    if is_stl && (wants_drape || settings.export.bake_style) {
        return Err(Failure::Usage(
            "STL has no colours; write .glb, .obj or .ply, or leave out --texture and --style".into(),
        ));
    }
    Ok(())
}

/// What is meshed.
pub struct Exported {
    terrain: Arc<Terrain>,
    /// The grid whose coordinates the mesh has, and the terrain's first sample on that.
    within: (Grid, UVec2),
}

impl Exported {
    pub fn whole(terrain: Arc<Terrain>) -> Self {
        Self { within: (terrain.grid, UVec2::ZERO), terrain }
    }

    /// It is cropped already, so the crop is taken out of the settings.
    pub fn of_part(part: &PyramidPart, settings: &mut Settings) -> Self {
        settings.export.crop = None;
        let terrain =
            Terrain::new(&part.field).with_definition(part.definition.clone()).with_voids(settings.look.voids);
        Self { within: part.within.unwrap_or((terrain.grid, UVec2::ZERO)), terrain: terrain.into() }
    }
}

/// Meshes a terrain that was read from `source`, for an eye or else as the settings say, and tells what was written.
pub fn write_terrain(
    Exported { terrain: whole, within: (grid, offset) }: Exported,
    source: &Path,
    settings: &Settings,
    eye: Option<DVec3>,
    texture_size: Option<UVec2>,
    output: &Path,
    progress: Progress,
) -> Result<String, Failure> {
    let is_stl = file::extension(output) == "stl";
    let surface = whole.surface();
    let window = crop_window(&whole.grid, surface.as_ref(), settings)?;
    let terrain = window.map_or_else(|| whole.clone(), |window| whole.cropped(window).into());
    let first = window.map_or(UVec2::ZERO, |window| window.first);
    let corner = first.as_dvec2() * whole.grid.spacing;

    // A print has the true shape of its own part, wherever on the whole grid that is.
    let middle = first.as_dvec2() + (terrain.grid.size - 1).as_dvec2() / 2.0;
    let true_spacing = surface.as_ref().map_or(whole.grid.spacing, |surface| surface.true_spacing(middle));
    let [west, east] = terrain.footprint().map(|sample| f64::from(sample.x) * true_spacing.x);
    let print = settings
        .export
        .print_width
        .filter(|_| is_stl)
        .map(|width| Print { scale: width / (east - west), base: settings.export.print_base });

    let eye = eye.map(|eye| eye - DVec3::new(corner.x, 0.0, corner.y));
    let (mut mesh, promise) = fit(terrain, settings, eye, print, is_stl, progress).map_err(|error| {
        let advice = match error {
            FittingError::OverBudget => "Allow a larger error, use --crop, or raise memory.budget",
            FittingError::TooFew(_) => "Raise --max-triangles",
            FittingError::Unreadable(fault) => return Failure::Work(fault),
        };
        FileError::new(source, error).advise(advice).into()
    })?;
    mesh.vertices.iter_mut().for_each(|vertex| vertex.sample += offset + first);
    if print.is_some() {
        mesh.spacing = true_spacing;
    }

    let drape = match (is_stl, settings.export.bake_style) {
        (true, _) => None,
        (_, true) => {
            let window = window.unwrap_or(SampleWindow::whole(whole.grid.size));
            Some(bake_style(whole.clone(), window, texture_size, settings)?)
        }
        _ => Drapes::read_as_one(&whole, settings)?.map(|(drape, assumptions)| {
            report_important(&assumptions);
            drape
        }),
    };
    let own_from_grid = DAffine2::from_translation(-offset.as_dvec2());
    let drape = drape.map(|drape| Drape { uv_from_sample: drape.uv_from_sample * own_from_grid, ..drape });
    let surface = grid.crs(whole.definition()).and_then(|crs| grid.surface(&crs.into()));
    let place = surface.as_ref().zip(grid.map);
    let extras = MeshExtras { drape: drape.as_ref(), is_shaded: settings.export.bake_style, place, print };
    let triangles = export::write_mesh(output, &mesh, extras)?;
    Ok(format!(
        "{}: {triangles} triangles, {promise}{}",
        output.display(),
        print.map_or(String::new(), |print| describe(print, &mesh))
    ))
}

/// The mesh, and what can be said of its error.
fn fit(
    terrain: Arc<Terrain>,
    settings: &Settings,
    eye: Option<DVec3>,
    print: Option<Print>,
    is_solid: bool,
    progress: Progress,
) -> Result<(Mesh, String), FittingError> {
    let exaggeration = settings.look.exaggeration;
    let [low, high] = terrain.robust_range();
    let mut fitter = MeshFitter::new(terrain, exaggeration, settings.memory.budget_bytes());
    if let Some(eye) = eye {
        let detail = settings.detail;
        let focal_length = View::focal_length_for(settings.window.size, settings.camera.fov);
        let promise = if detail.height_test {
            format!("within {} px from the eye", detail.pixel_error)
        } else {
            "with no bound".into()
        };
        return Ok((fitter.quadtree(Goal::View { detail, focal_length }, eye)?, promise));
    }
    let (mesh, metres) = if let Some(most) = settings.export.max_triangles {
        let count = |mesh: &Mesh| if is_solid { export::solid_triangles(mesh) } else { mesh.triangles.len() };
        fitter.at_most(most as usize, count, progress)?
    } else {
        let usual = print.map_or(f64::from(high - low) * exaggeration / 1000.0, |print| PRINT_ERROR / print.scale);
        let metres = settings.export.max_error.unwrap_or(three_digits(usual));
        (fitter.within(metres, progress)?, metres)
    };
    if fitter.was_not_thinned {
        report("note", "with a higher memory.budget or a --crop, this mesh would take about a third of the triangles");
    }
    Ok((mesh, format!("within {} m of every sample", metres as f32)))
}

/// Rounded down, so that it reads well.
fn three_digits(metres: f64) -> f64 {
    let unit = 10_f64.powf(metres.log10().floor() - 2.0);
    if unit.is_normal() { (metres / unit + 1e-9).floor() * unit } else { metres }
}

fn describe(print: Print, mesh: &Mesh) -> String {
    let points =
        || mesh.vertices.iter().map(|vertex| (vertex.sample.as_dvec2() * mesh.spacing).extend(vertex.height.into()));
    let size = (points().fold(DVec3::MIN, DVec3::max) - points().fold(DVec3::MAX, DVec3::min)) * print.scale;
    let DVec2 { x: width, y: depth } = size.truncate();
    format!("; {width:.1} × {depth:.1} × {:.1} mm, at 1:{:.0}", size.z + print.base, 1000.0 / print.scale)
}
