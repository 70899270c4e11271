//! Camera paths: recorded in the window, and flown by it, `bench` and `render`.

use std::f64::consts::{PI, TAU};
use std::io::Write;
use std::path::Path;

use glam::{DVec3, FloatExt};

use super::Camera;
use crate::config::typed;
use crate::formats::FileError;
use crate::stream::file;

const VERSION: f64 = 1.0;

/// Cameras by their time in seconds, in order. Never empty.
#[derive(Clone, Debug, PartialEq)]
pub struct CameraPath(Vec<(f64, Camera)>);

impl CameraPath {
    pub fn starting_at(camera: Camera) -> Self {
        Self(vec![(0.0, camera)])
    }

    /// Each camera with the seconds since the one before. With none, it stays at the origin.
    pub fn through(mut cameras: impl Iterator<Item = (f64, Camera)>) -> Self {
        let mut path = Self::starting_at(cameras.next().unwrap_or_default().1);
        cameras.for_each(|(seconds, camera)| path.extend(seconds, camera));
        path
    }

    pub fn extend(&mut self, seconds_later: f64, camera: Camera) {
        self.0.push((self.duration() + seconds_later, camera));
    }

    pub fn duration(&self) -> f64 {
        self.0.last().map_or(0.0, |&(time, _)| time)
    }

    /// Moves in straight lines, and turns the shorter way.
    pub fn at(&self, time: f64) -> Camera {
        let next = self.0.partition_point(|&(start, _)| start <= time);
        let [(start, from), (end, to)] = [next.saturating_sub(1), next.min(self.0.len() - 1)].map(|i| self.0[i]);
        let share = if end > start { (time - start) / (end - start) } else { 0.0 };
        let turn = (to.heading - from.heading + PI).rem_euclid(TAU) - PI;
        Camera {
            eye: from.eye.lerp(to.eye, share),
            heading: from.heading + turn * share,
            pitch: from.pitch.lerp(to.pitch, share),
        }
    }

    /// Evenly in time, from the first camera to the last.
    pub fn frames(&self, count: u32) -> impl Iterator<Item = Camera> {
        (0..count).map(move |frame| self.at(self.duration() * f64::from(frame) / f64::from(count - 1).max(1.0)))
    }

    pub fn read(path: &Path) -> Result<Self, FileError> {
        #[derive(Clone, Default)]
        struct TypedView {
            time: Option<f64>,
            eye: Option<DVec3>,
            look_at: Option<DVec3>,
            line: usize,
        }
        let mut views = Vec::new();
        for entry in typed::read(path)? {
            let failed = |cause| entry.error(path, cause);
            let number = || typed::number(&entry.items.join(" ")).map_err(failed);
            if entry.key == "version" {
                if number()? > VERSION {
                    return Err(failed("this path is from a newer billod".into()).advise("Update billod"));
                }
                continue;
            }
            views.resize(views.len().max(entry.repeat + 1), TypedView { line: entry.line, ..TypedView::default() });
            let view = &mut views[entry.repeat];
            match entry.key.as_str() {
                "view.time" => view.time = Some(number()?),
                "view.eye" => view.eye = Some(typed::point(&entry.items).map_err(failed)?),
                "view.look_at" => view.look_at = Some(typed::point(&entry.items).map_err(failed)?),
                other => {
                    let meant = typed::nearest(other, ["version", "view.time", "view.eye", "view.look_at"]);
                    return Err(failed(format!("a camera path has no `{other}`"))
                        .advise(format!("The nearest name is `{meant}`")));
                }
            }
        }
        let mut cameras: Vec<(f64, Camera)> = Vec::new();
        for TypedView { time, eye, look_at, line } in views {
            let failed = |cause| FileError::new(path, cause).at(format_args!("line {line}"));
            let (eye, look_at) = eye.zip(look_at).ok_or_else(|| failed("each [[view]] needs `eye` and `look_at`"))?;
            let previous = cameras.last().map(|&(time, _)| time);
            let time = time.unwrap_or(previous.map_or(0.0, |time| time + 1.0));
            if !(previous.unwrap_or(0.0)..1e6).contains(&time) {
                return Err(failed("times must rise from 0, and stay under a million seconds"));
            }
            cameras.push((time, Camera::looking_at(eye, look_at)));
        }
        if cameras.is_empty() {
            return Err(FileError::new(path, "no [[view]] in this camera path").advise("Record one in the window"));
        }
        Ok(Self(cameras))
    }

    pub fn write(&self, path: &Path) -> Result<(), FileError> {
        file::write_atomically(path, |out| {
            writeln!(out, "version = {VERSION}")?;
            self.0.iter().try_for_each(|(time, camera)| {
                let (eye, look_at) = (camera.eye, camera.eye + camera.forward() * 100.0);
                writeln!(out, "\n[[view]]\ntime = {time:.3}\neye = {eye:.4}\nlook_at = {look_at:.4}")
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use glam::dvec3;

    use super::*;

    fn read(text: &str) -> Result<CameraPath, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        CameraPath::read(file.path()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_path_comes_back_from_its_file_and_turns_the_short_way() {
        let mut path = CameraPath::starting_at(Camera { eye: dvec3(1.0, 2.0, -3.0), heading: 3.0, pitch: 0.2 });
        path.extend(2.0, Camera { eye: dvec3(5.0, 2.0, -3.0), heading: -3.0, pitch: -0.2 });
        let file = tempfile::NamedTempFile::new().unwrap();
        path.write(file.path()).unwrap();
        let middle = CameraPath::read(file.path()).unwrap().at(1.0);
        assert!(middle.eye == dvec3(3.0, 2.0, -3.0) && middle.forward().abs_diff_eq(DVec3::Z, 1e-5));
    }

    #[test]
    fn typed_paths_read_as_clean_ones_or_name_the_line() {
        let clean = read("version = 1\n[[view]]\ntime = 0.5\neye = [1.5, 2, 3]\nlook_at = [0, 0, 0]\n").unwrap();
        assert_eq!(read("\u{feff}[[View]]\r\n\r\n\tTime=0,5\r\nEYE = 1,5; 2; 3 # here\r\nlook-at = 0 0 0"), Ok(clean));
        assert!(read("[[view]]\neye = [1, 2]").unwrap_err().contains("line 2: expected three numbers"));
        assert!(read("[[view]]\neye = 1,2,3\nlookat = 1,2,4").unwrap_err().contains("`view.look_at`"));
        assert!(read("version = 2").unwrap_err().contains("newer"));
    }
}
