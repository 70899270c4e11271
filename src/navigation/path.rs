//! Camera paths: recorded in the window, and flown by it, `bench` and `render`.

use std::f64::consts::{PI, TAU};

use glam::FloatExt;

use super::Camera;

/// Cameras by their time in seconds, in order. Never empty.
#[derive(Clone, Debug, PartialEq)]
pub struct CameraPath(pub(super) Vec<(f64, Camera)>);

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
}
