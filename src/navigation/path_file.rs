//! Camera paths in files, whose points may be places that only a terrain can find.

use std::io::Write;
use std::path::{Path, PathBuf};

use glam::{DVec3, Vec3Swizzles};

use super::flight::{self, GroundHeight};
use super::{Aim, Camera, CameraPath};
use crate::config::typed;
use crate::formats::{FileError, vector};
use crate::geo::Place;
use crate::stream::file;

/// The `version` of a path that is flown in straight lines.
const STRAIGHT_VERSION: f64 = 1.0;
/// That of a smooth flight.
const SMOOTH_VERSION: f64 = 2.0;
const KEYS: [&str; 7] = ["version", "clearance", "view.time", "view.eye", "view.look_at", "view.heading", "view.pitch"];

/// A track to follow, or else at least one view. Each view has an eye and a direction, and their times never fall.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PathFile {
    path: PathBuf,
    views: Vec<TypedView>,
    /// In metres, for a smooth flight.
    clearance: Option<f64>,
    has_times: bool,
    track: Option<Vec<Place>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct TypedView {
    time: Option<f64>,
    aim: Aim,
    line: usize,
}

impl PathFile {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        if vector::is_vector(path) {
            let no_line =
                || FileError::new(path, "it has no line on the map to follow").advise("Give a track or a route");
            let track = vector::read(path, &|_| ())?.features.longest_line().ok_or_else(no_line)?;
            return Ok(Self { path: path.into(), track: Some(track), ..Self::default() });
        }
        let mut views = Vec::new();
        let (mut is_smooth, mut clearance) = (false, None);
        for entry in typed::read(path)? {
            let failed = |cause| entry.error(path, cause);
            let text = entry.items.join(" ");
            if entry.key == "version" {
                let version = typed::number(&text).map_err(failed)?;
                if version > SMOOTH_VERSION {
                    return Err(failed("this path is from a newer billod".into()).advise("Update billod"));
                }
                is_smooth = version == SMOOTH_VERSION;
                continue;
            }
            if entry.key == "clearance" {
                match typed::number(&text).map_err(failed)? {
                    metres if (0.0..1e7).contains(&metres) => clearance = Some(metres),
                    metres => return Err(failed(format!("{metres} is no height above the ground"))),
                }
                continue;
            }
            views.resize(views.len().max(entry.repeat + 1), TypedView { line: entry.line, ..TypedView::default() });
            let TypedView { time, aim, .. } = &mut views[entry.repeat];
            match entry.key.as_str() {
                "view.time" => *time = Some(typed::number(&text).map_err(failed)?),
                "view.eye" => aim.eye = Some(typed::position(&entry.items).map_err(failed)?),
                "view.look_at" => aim.look_at = Some(typed::position(&entry.items).map_err(failed)?),
                "view.heading" => aim.heading = Some(Aim::parse_heading(&text).map_err(failed)?),
                "view.pitch" => aim.pitch = Some(Aim::parse_pitch(&text).map_err(failed)?),
                other => {
                    let meant = typed::nearest(other, KEYS);
                    return Err(failed(format!("a camera path has no `{other}`"))
                        .advise(format!("The nearest name is `{meant}`")));
                }
            }
        }
        if clearance.is_some() && !is_smooth {
            return Err(FileError::new(path, "only a smooth flight has a `clearance`").advise("Give it `version = 2`"));
        }
        let clearance = is_smooth.then(|| clearance.unwrap_or(flight::USUAL_CLEARANCE));
        let has_times = views.iter().any(|view| view.time.is_some());
        let mut previous = None;
        for TypedView { time, aim, line } in &mut views {
            let failed = |cause| Err(FileError::new(path, cause).at(format_args!("line {line}")));
            if aim.eye.is_none() || aim.look_at.is_some() == aim.has_angles() {
                return failed("each [[view]] needs `eye`, and either `look_at` or `heading` and `pitch`");
            }
            let time = *time.get_or_insert(previous.map_or(0.0, |time| time + 1.0));
            if !(previous.unwrap_or(0.0)..1e6).contains(&time) {
                return failed("times must rise from 0, and stay under a million seconds");
            }
            previous = Some(time);
        }
        if views.is_empty() {
            return Err(FileError::new(path, "no [[view]] in this camera path").advise("Record one in the window"));
        }
        Ok(Self { path: path.into(), views, clearance, has_times, track: None })
    }

    /// The flight along its track, if it is one. `point` finds a place, and `looking_at` aims a camera.
    pub fn follow(
        &self,
        ground: GroundHeight,
        point: impl Fn(Place) -> Option<DVec3>,
        looking_at: impl Fn(DVec3, DVec3) -> Camera,
    ) -> Result<Option<CameraPath>, FileError> {
        let Some(places) = &self.track else { return Ok(None) };
        let points = places.iter().filter_map(|&place| point(place)).filter(|&point| ground(point).is_some());
        let misses = || {
            FileError::new(&self.path, "no stretch of this track lies on the ground")
                .advise("Open a georeferenced terrain that covers it")
        };
        let track = Vec::from_iter(points.map(|point| point.xz()));
        CameraPath::following(&track, ground, looking_at).ok_or_else(misses).map(Some)
    }

    /// `camera` is asked for each view in turn.
    pub fn resolve(
        &self,
        ground: GroundHeight,
        mut camera: impl FnMut(Aim) -> Result<Camera, String>,
    ) -> Result<CameraPath, FileError> {
        let resolved = self.views.iter().map(|&TypedView { time, aim, line }| match camera(aim) {
            Ok(camera) => Ok((time.unwrap_or_default(), camera)),
            Err(cause) => Err(FileError::new(&self.path, cause).at(format_args!("line {line}"))),
        });
        let mut keys = CameraPath(resolved.collect::<Result<_, _>>()?);
        let Some(clearance) = self.clearance else { return Ok(keys) };
        if !self.has_times {
            keys = CameraPath::paced(&Vec::from_iter(keys.0.iter().map(|&(_, camera)| camera)), flight::USUAL_SECONDS);
        }
        Ok(keys.smoothed(ground, clearance))
    }
}

impl CameraPath {
    /// `ahead_of` gives a point that a camera looks at.
    pub fn write(&self, path: &Path, ahead_of: impl Fn(Camera) -> DVec3) -> Result<(), FileError> {
        self.write_as(STRAIGHT_VERSION, path, ahead_of)
    }

    /// To be read as a smooth flight.
    pub fn write_keyframes(&self, path: &Path, ahead_of: impl Fn(Camera) -> DVec3) -> Result<(), FileError> {
        self.write_as(SMOOTH_VERSION, path, ahead_of)
    }

    fn write_as(&self, version: f64, path: &Path, ahead_of: impl Fn(Camera) -> DVec3) -> Result<(), FileError> {
        file::write_atomically(path, |out| {
            writeln!(out, "version = {version}")?;
            self.0.iter().try_for_each(|&(time, camera)| {
                let (eye, look_at) = (camera.eye, ahead_of(camera));
                writeln!(out, "\n[[view]]\ntime = {time:.3}\neye = {eye:.4}\nlook_at = {look_at:.4}")
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use glam::dvec3;

    use super::*;
    use crate::world::Layers;

    fn on_flat_ground(path: &Path) -> Result<CameraPath, FileError> {
        Layers::default().locate_path(&PathFile::read(path)?)
    }

    fn read(text: &str) -> Result<CameraPath, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        on_flat_ground(file.path()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_path_comes_back_from_its_file_and_turns_the_short_way() {
        let mut path = CameraPath::starting_at(Camera { eye: dvec3(1.0, 2.0, -3.0), heading: 3.0, pitch: 0.2 });
        path.extend(2.0, Camera { eye: dvec3(5.0, 2.0, -3.0), heading: -3.0, pitch: -0.2 });
        let file = tempfile::NamedTempFile::new().unwrap();
        path.write(file.path(), |camera| camera.eye + camera.forward() * 100.0).unwrap();
        let middle = on_flat_ground(file.path()).unwrap().at(1.0);
        assert!(middle.eye == dvec3(3.0, 2.0, -3.0) && middle.forward().abs_diff_eq(DVec3::Z, 1e-5));
    }

    #[test]
    fn typed_paths_read_as_clean_ones_or_name_the_line() {
        let clean = read("version = 1\n[[view]]\ntime = 0.5\neye = [1.5, 2, 3]\nlook_at = [0, 0, 0]\n").unwrap();
        assert_eq!(read("\u{feff}[[View]]\r\n\r\n\tTime=0,5\r\nEYE = 1,5; 2; 3 # here\r\nlook-at = 0 0 0"), Ok(clean));
        assert!(read("[[view]]\neye = [1, 2]").unwrap_err().contains("line 2: expected three numbers"));
        assert!(read("[[view]]\neye = 1,2,3\nlookat = 1,2,4").unwrap_err().contains("`view.look_at`"));
        assert!(read("[[view]]\neye = 1,2,3\nlook_at = 1,2,4\npitch = 3").unwrap_err().contains("either"));
        assert!(read("version = 3").unwrap_err().contains("newer"));
        assert!(read("clearance = 5").unwrap_err().contains("version = 2"));
    }
}
