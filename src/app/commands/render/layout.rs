//! What a projection and a sheet of paper make of the picture: its defaults, its size and its place on the map.

use std::f64::consts::PI;

use glam::{DAffine2, DVec2, UVec2, dvec2};

use super::super::with_progress;
use crate::app::Failure;
use crate::app::options::Options;
use crate::config::guide::MAX_IMAGE_SIDE;
use crate::config::{Background, Projection, Settings, typed};
use crate::formats::export::PictureHeader;
use crate::navigation::Camera;
use crate::terrain::MapFrame;
use crate::world::project::Project;
use crate::world::terrain::Ground;
use crate::world::{MapCells, PyramidPart, World};

const MILLIMETRES_AN_INCH: f64 = 25.4;
/// The sides of ISO 216's A series, in millimetres. A3, say, has those at 3 and 4.
const A_SIDES: [f64; 8] = [1189.0, 841.0, 594.0, 420.0, 297.0, 210.0, 148.0, 105.0];

/// A map is flat, shows only what was surveyed, and is lit from the north-west so that its relief reads the right way.
const MAP: &[(&str, &str)] = &[
    ("earth.curved", "false"),
    ("look.sides", "false"),
    ("look.voids", "holes"),
    ("light.background", "transparent"),
    ("light.sun_azimuth", "315"),
    ("light.sun_elevation", "45"),
];
const PANORAMA_SIZE: &str = "7200x900";

/// In millimetres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Paper(DVec2);

impl Paper {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        if let Some(sides) = text.strip_suffix("mm")
            && let [width, height] = typed::numbers(&[sides])?[..]
        {
            return Ok(Self(dvec2(width, height)));
        }
        let (name, way) = text.split_once(['-', ' ', '_']).unwrap_or((&text, "landscape"));
        let sides = match name.as_bytes() {
            b"letter" => Some([279.4, 215.9]),
            [b'a', digit @ b'0'..=b'6'] => Some([0, 1].map(|side| A_SIDES[usize::from(digit - b'0') + side])),
            _ => None,
        };
        match (sides, way) {
            (Some([long, short]), "landscape") => Ok(Self(dvec2(long, short))),
            (Some([long, short]), "portrait") => Ok(Self(dvec2(short, long))),
            _ => Err("write it as A3, A4-portrait, letter or 210x99mm".into()),
        }
    }

    fn size_at(self, dpi: f64) -> Result<String, Failure> {
        let size = (self.0 / MILLIMETRES_AN_INCH * dpi).round();
        if !(size.min_element() >= 1.0 && size.max_element() <= MAX_IMAGE_SIDE) {
            let limit = format!("a side can have 1 to {MAX_IMAGE_SIDE}");
            return Err(Failure::Usage(format!("--paper at {dpi} dpi is {}x{} pixels; {limit}", size.x, size.y)));
        }
        Ok(format!("{}x{}", size.x, size.y))
    }
}

/// The options with the project's, and with the defaults of the projection and the paper.
pub(super) fn with_defaults(typed: &Options, project: &Project, paper: Option<Paper>) -> Result<Options, Failure> {
    let mut options = typed.with_project(project);
    let picture = options.settings()?.picture;
    let refuse = |cause: &str| Err(Failure::Usage(cause.into()));
    match picture.projection {
        Projection::Map if typed.aim().is_given() || typed.path.is_some() || typed.gives("fov") => {
            return refuse("a map has no camera; leave out --eye, --look-at, --heading, --pitch, --path and --fov");
        }
        Projection::Map => options = options.with_defaults(MAP)?,
        _ if typed.gives("crop") => return refuse("`render` uses --crop only with --projection map"),
        Projection::Panorama if typed.gives("fov") => {
            return refuse("a panorama does not use --fov; its --size says how far up and down it sees");
        }
        Projection::Panorama if options.aim().eye.is_none() && options.path.is_none() => {
            return refuse("a panorama needs --eye, to say where it is seen from");
        }
        Projection::Panorama if !typed.gives_size() => {
            options = options.with_settings(&[("window.size", PANORAMA_SIZE)])
        }
        _ => {}
    }
    if picture.scale_bar && matches!(picture.projection, Projection::Perspective | Projection::Panorama) {
        return refuse("this picture has no one scale for picture.scale_bar; use --projection map or orthographic");
    }
    match paper {
        Some(_) if typed.gives("size") => refuse("--paper is in place of --size; give one of them"),
        Some(paper) => {
            let dpi = picture.dpi.unwrap_or(300.0);
            Ok(options.with_settings(&[("window.size", &paper.size_at(dpi)?), ("picture.dpi", &dpi.to_string())]))
        }
        None => Ok(options),
    }
}

/// Gives the world the size and the camera that its projection takes by default.
pub(super) fn lay_out(world: &mut World, options: &Options) -> Result<PictureHeader, Failure> {
    let mut map = None;
    match world.settings.picture.projection {
        Projection::Map => {
            let no_ground =
                || Failure::Usage("a map needs a terrain; for a model use --projection orthographic".into());
            let ground = world.layers().ground().ok_or_else(no_ground)?;
            let grid = ground.terrain.grid;
            let (size, grid_from_own) = mapped_samples(ground, &world.settings)?;
            let [first, end] =
                [DVec2::ZERO, size.as_dvec2()].map(|corner| grid_from_own.transform_point2(corner - 0.5));
            world.map_cells = Some(MapCells { first: first + 0.5, count: end - first });
            // A config's or a project's size is a window's, and would stretch the map.
            if !options.gives_size() {
                let samples = format!("{}x{}", size.x, size.y);
                let too_large = |_| {
                    Failure::Usage(format!("{samples} samples are too many for a pixel each; give --size or --crop"))
                };
                world.size =
                    options.with_settings(&[("window.size", &samples)]).settings().map_err(too_large)?.window.size;
            }
            let cells = size.as_dvec2() / world.size.as_dvec2();
            let sample_from_pixel =
                grid_from_own * DAffine2::from_scale_angle_translation(cells, 0.0, (cells - 1.0) / 2.0);
            let frame = grid.map.unwrap_or(MapFrame::local(grid.spacing));
            map = Some(MapFrame { map_from_sample: frame.map_from_sample * sample_from_pixel, ..frame });
        }
        // Facing south puts north at both ends, so that the bearings rise from left to right.
        Projection::Panorama if options.aim().look_at.is_none() => {
            let heading = match options.aim().heading {
                Some(_) => world.camera.heading,
                None => PI + world.earth().true_north(world.camera.eye),
            };
            world.camera = Camera { heading, pitch: options.aim().pitch.unwrap_or(0.0).to_radians(), ..world.camera };
        }
        _ => {}
    }
    let has_alpha = world.settings.light.background == Background::Transparent;
    Ok(PictureHeader { size: world.size, dpi: world.settings.picture.dpi, has_alpha, map })
}

/// How many samples a map shows, and where they lie on the terrain's grid. A pyramid's are finer than its base's.
fn mapped_samples(ground: &Ground, settings: &Settings) -> Result<(UVec2, DAffine2), Failure> {
    let (grid, crop) = (&ground.terrain.grid, settings.export.crop);
    // All of a worldwide source is too much to ask for, so its base is shown.
    if let Some(pyramid) = ground.pyramid.as_ref().filter(|pyramid| crop.is_some() || !pyramid.head.is_worldwide()) {
        let (level, area) = with_progress("Fetching", |progress| PyramidPart::choose(pyramid, settings, progress))?;
        return Ok((area.size, pyramid.head.levels[level].grid_from_area(area)));
    }
    let Some(crop) = crop else { return Ok((grid.size, DAffine2::IDENTITY)) };
    let refusal = |cause| Failure::Usage(format!("--crop: {cause}"));
    let window = crop.window(grid, ground.surface.as_deref()).map_err(refusal)?;
    if window.first.x + window.size.x > grid.size.x {
        return Err(refusal("it crosses the meridian where the terrain's grid starts; make a map of each side".into()));
    }
    Ok((window.size, DAffine2::from_translation(window.first.as_dvec2())))
}
