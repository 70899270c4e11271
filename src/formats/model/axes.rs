//! Which way is up in a model's file, and whether its ground plan is in degrees.

use std::path::Path;

use glam::{DAffine2, DVec2, DVec3, UVec2, Vec3Swizzles};

use super::{Notes, RawMesh, Up};
use crate::formats::FileError;
use crate::formats::elevation::ground_spacing;
use crate::scene::{Mesh, Normal};
use crate::terrain::{MapFrame, MapUnit};

/// No ground lies further from sea level, even in feet.
const LARGEST_HEIGHT: f64 = 37_000.0;
/// A coordinate is a northing if it is at least this large, and ten times the largest height.
const LEAST_NORTHING: f64 = 10_000.0;
/// Heights in metres over degrees make a needle. No object is this many times as long as it is wide.
const IMPOSSIBLE_SLENDERNESS: f64 = 2000.0;
/// A lower limit for a surface that covers its ground plan, as terrain does. A road on its end may reach 100.
const IMPOSSIBLE_RELIEF: f64 = 200.0;

/// What a file says of its up axis, apart from its coordinates.
#[derive(Clone, Copy, Default)]
pub enum UpHint {
    #[default]
    None,
    /// Its header says so in words.
    Stated(Up),
    /// Its format or its exporter usually has Z up. The text names that.
    UsuallyZ(&'static str),
}

impl UpHint {
    /// From a header's free text, such as "x east, y north, z up".
    pub fn stated_in(text: &str) -> Option<Self> {
        let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase).collect();
        words.windows(2).find_map(|pair| match [pair[0].as_str(), &pair[1]] {
            ["y", "up"] => Some(Self::Stated(Up::Y)),
            ["z", "up"] => Some(Self::Stated(Up::Z)),
            _ => None,
        })
    }
}

/// The bounding box of the finite positions.
pub fn bounds_of(positions: impl Iterator<Item = DVec3>) -> [DVec3; 2] {
    let grow = |[min, max]: [DVec3; 2], position| [min.min(position), max.max(position)];
    positions.filter(|position| position.is_finite()).fold([DVec3::INFINITY, DVec3::NEG_INFINITY], grow)
}

/// As [`Mesh::origin_for`], but one that may be in degrees is centred exactly: an f32 holds a latitude to half a metre.
pub fn origin_for(positions: impl Iterator<Item = DVec3>) -> DVec3 {
    let [min, max] = bounds_of(positions);
    match slenderness_in_degrees([min, max]) {
        Some(_) => min.midpoint(max),
        None => Mesh::origin_for([min, max].into_iter()),
    }
}

/// Turns the model so that Y is up. With no `chosen` axis, degrees become metres too.
pub fn stand_upright(raw: &mut RawMesh, chosen: Option<Up>, path: &Path, notes: &mut Notes) {
    let bounds = raw.world_bounds();
    let in_degrees = if raw.instanced.is_empty() { up_if_in_degrees(&raw.mesh, bounds) } else { None };
    let warning = |cause: &str, advice: &str| FileError::new(path, cause).advise(advice);
    let up = match (chosen, in_degrees) {
        (Some(up), Some(_)) => {
            let advice = "Leave the up axis unset to have them converted to metres";
            notes.warn(warning("its ground plan looks like degrees, and is drawn as metres", advice));
            up
        }
        (Some(up), None) => {
            if matches!(raw.up_hint, UpHint::Stated(stated) if stated != up) {
                let advice = "Leave `--up` and the setting `model.up` unset to follow the file";
                notes.warn(warning("its header names another up axis than the one that is set", advice));
            }
            up
        }
        (None, Some(up)) => {
            let cause = "its ground plan looks like degrees of longitude and latitude, and is converted to metres";
            notes.warn(warning(cause, "To draw it as it is, pass `--up y` or `--up z`"));
            up
        }
        (None, None) => guess_up(raw.up_hint, bounds, path, notes),
    };
    if up == Up::Z {
        raw.turn_z_up();
        notes.optics.transform(glam::Affine3A::from_rotation_x(-std::f32::consts::FRAC_PI_2));
    }
    if chosen.is_none() && in_degrees.is_some() {
        let centre = bounds[0].midpoint(bounds[1]);
        convert_to_metres(&mut raw.mesh, if up == Up::Z { DVec2::new(centre.x, -centre.y) } else { centre.xz() });
    }
}

fn guess_up(hint: UpHint, [min, max]: [DVec3; 2], path: &Path, notes: &mut Notes) -> Up {
    let nearest = DVec3::ZERO.max(min).max(-max);
    let furthest = min.abs().max(max.abs());
    let is_map = |north: usize, height: usize| {
        furthest[height] < LARGEST_HEIGHT && nearest[north] > LEAST_NORTHING.max(10.0 * furthest[height])
    };
    match hint {
        UpHint::Stated(up) => {
            notes.assume(format!("{up:?} is up, as its header says"));
            up
        }
        _ if is_map(1, 2) => {
            let cause = "its y looks like a northing and its z like a height, so Z is taken as up";
            notes.warn(FileError::new(path, cause).advise("If that is wrong, pass `--up y`"));
            Up::Z
        }
        UpHint::UsuallyZ(source) if !is_map(2, 1) => {
            notes.assume(format!("Z is up, as is usual in {source}; if not, pass `--up y`"));
            Up::Z
        }
        _ => Up::Y,
    }
}

/// The up axis, and how many times as tall as wide the box is, if it could be a small part of the Earth in degrees.
fn slenderness_in_degrees([min, max]: [DVec3; 2]) -> Option<(Up, f64)> {
    let size = max - min;
    let (up, [north, height]) = if size.z > size.y { (Up::Z, [1, 2]) } else { (Up::Y, [2, 1]) };
    let plan = |point: DVec3| DVec2::new(point.x, point[north]);
    let furthest = plan(min).abs().max(plan(max).abs());
    let width = plan(size).max_element();
    // An object is modelled about zero, and a survey is not.
    let is_on_earth = furthest.x <= 360.0 && furthest.y <= 90.0 && furthest.max_element() > 1.0_f64.max(3.0 * width);
    let slenderness = size[height] / width;
    let is_needle = plan(size).min_element() > 0.0 && slenderness > IMPOSSIBLE_RELIEF && size[height] < LARGEST_HEIGHT;
    (is_on_earth && is_needle).then_some((up, slenderness))
}

fn up_if_in_degrees(mesh: &Mesh, bounds: [DVec3; 2]) -> Option<Up> {
    let (up, slenderness) = slenderness_in_degrees(bounds)?;
    let plan = |point: DVec3| if up == Up::Z { point.xy() } else { point.xz() };
    // The ends of a rod cancel, and a tube has none.
    let signed_area = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|corner| plan(mesh.vertices[corner as usize].position.as_dvec3()));
        (b - a).perp_dot(c - a) / 2.0
    };
    let covered: f64 = mesh.triangles.iter().map(signed_area).filter(|area| area.is_finite()).sum();
    let is_sheet = covered.abs() > 0.1 * plan(bounds[1] - bounds[0]).element_product();
    (is_sheet || slenderness > IMPOSSIBLE_SLENDERNESS).then_some(up)
}

/// Of a mesh with Y up, about `centre`, which becomes zero: an equirectangular projection that is true there.
fn convert_to_metres(mesh: &mut Mesh, centre: DVec2) {
    let degree_grid =
        MapFrame { map_from_sample: DAffine2::from_translation(centre), unit: MapUnit::Degrees, epsg: None };
    let scale = ground_spacing(&degree_grid, UVec2::ONE);
    let shift = mesh.origin.xz() - centre;
    for vertex in &mut mesh.vertices {
        let metres = ((vertex.position.xz().as_dvec2() + shift) * scale).as_vec2();
        vertex.position = glam::Vec3::new(metres.x, vertex.position.y, metres.y);
        vertex.normal = Normal::MISSING;
    }
    mesh.origin *= DVec3::Y;
}
