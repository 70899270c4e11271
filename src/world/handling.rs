//! Moving, turning and scaling a model by hand. It only changes the `placement` settings.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::World;
use crate::config::{Placement, Point};
use crate::geo::Position;

/// Each step along a ray is this much longer than the last, in looking for the ground.
const STRIDE: f64 = 1.02;
/// The ground is looked for from a hundredth of the model's distance to a hundred times that.
const RANGE: f64 = 100.0;
/// A turn this close to a multiple of 15° takes that, in degrees.
const SNAP: f64 = 1.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Handle {
    Move,
    Turn,
    Scale,
}

/// The model that the settings place, in the camera's local space.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// The middle of its base.
    pub foot: DVec3,
    /// Of a level circle around it.
    pub radius: f64,
    /// Its own north.
    pub ahead: DVec3,
    /// As the settings had it.
    placement: Placement,
    /// Degrees clockwise from the grid's north, which is what counts once it is placed by `X,Y,Z`.
    turn: f64,
    /// From the ground up to its base, which is less than zero for a model with foundations.
    clearance: f64,
}

impl World {
    /// `None` unless a model from a file is shown.
    pub fn footprint(&self) -> Option<Footprint> {
        let (layer, model) = self.layers().models().find(|(layer, _)| layer.transform.stance.is_some())?;
        let base = model.bounds.centre().with_y(model.bounds.min.y).as_dvec3();
        let placed = layer.placement(&self.earth().around(self.camera.eye));
        let shown = layer.transform.to_world(base);
        Some(Footprint {
            foot: placed.transform_point3(base),
            radius: f64::from(model.bounds.size().xz().length()) / 2.0 * layer.transform.scale,
            ahead: placed.transform_vector3(DVec3::NEG_Z).normalize(),
            placement: self.settings.placement,
            turn: layer.transform.turn.to_degrees(),
            clearance: self.layers().surface_height(shown).map_or(0.0, |ground| shown.y - ground),
        })
    }

    /// For a handle that was taken at the pixel `from`, when the model stood at `start`, and is now at `to`.
    pub fn drag_handle(&mut self, handle: Handle, start: &Footprint, [from, to]: [DVec2; 2]) {
        let arms = [from, to].map(|pixel| Some((self.on_level(pixel, start.foot.y)? - start.foot).xz()));
        match (handle, arms) {
            (Handle::Move, _) => {
                let grasp = self.view().pixel(start.foot).map_or(DVec2::ZERO, |foot| from - foot);
                self.stand_model_under(to - grasp, start);
            }
            (Handle::Turn, [Some(before), Some(after)]) => {
                let degrees = start.placement.rotate + before.angle_to(after).to_degrees();
                let round = (degrees / 15.0).round() * 15.0;
                let degrees = if (degrees - round).abs() < SNAP { round } else { degrees.round() };
                if degrees.is_finite() {
                    self.settings.placement.rotate = (degrees + 180.0).rem_euclid(360.0) - 180.0;
                }
            }
            (Handle::Scale, [Some(before), Some(after)]) => {
                // Past its limits, the setting keeps the value that it has.
                let scale = start.placement.scale * after.length() / before.length();
                _ = self.settings.set("placement.scale", &format!("{scale:.2e}"));
            }
            _ => {}
        }
    }

    /// On the ground there, or with no terrain, at the height that it has.
    pub fn stand_model_under(&mut self, pixel: DVec2, start: &Footprint) {
        let point = if self.layers().ground().is_none() {
            self.on_level(pixel, start.foot.y)
        } else {
            self.on_ground(pixel, start).and_then(|point| {
                let true_ground = self.layers().true_to_scale().surface_height(point)?;
                Some(point.with_y(true_ground + start.clearance))
            })
        };
        if let Some(point) = point {
            self.settings.placement.at = Some(Point(Position::World((point * 1e3).round() / 1e3)));
            self.settings.placement.rotate = (start.turn * 1e3).round() / 1e3;
        }
    }

    fn on_level(&self, pixel: DVec2, height: f64) -> Option<DVec3> {
        let view = self.view();
        let (from, ray) = (view.start(pixel), view.ray(pixel));
        let depth = (height - from.y) / ray.y;
        let is_in_view = depth > 0.0 || view.parallel.is_some();
        (is_in_view && depth.abs() < RANGE * RANGE * (height - from.y).abs()).then(|| from + ray * depth)
    }

    /// In the world. It marches over the heights that are in memory, so that a drag never waits for a disk.
    fn on_ground(&self, pixel: DVec2, start: &Footprint) -> Option<DVec3> {
        let (eye, view) = (self.camera.eye, self.view());
        let (from, ray) = (view.start(pixel), view.ray(pixel).normalize());
        let space = self.earth().around(eye);
        let is_under = |distance: f64| {
            let point = space.world(from + ray * distance);
            point.is_some_and(|at| {
                self.layers().surface_height(at).is_some_and(|ground| at.y < ground + start.clearance)
            })
        };
        let reach = eye.distance(start.foot).max(1.0);
        let distances = std::iter::successors(Some(reach / RANGE), |distance| Some(distance * STRIDE));
        let mut far =
            distances.take_while(|&distance| distance < reach * RANGE).find(|&distance| is_under(distance))?;
        let mut near = far / STRIDE;
        for _ in 0..24 {
            let middle = near.midpoint(far);
            if is_under(middle) { far = middle } else { near = middle }
        }
        space.world(from + ray * far)
    }
}

#[cfg(test)]
mod tests {
    use glam::{dvec2, dvec3};

    use super::*;
    use crate::config::Settings;
    use crate::navigation::Camera;
    use crate::world::Content;

    #[test]
    fn handles_follow_the_pointer_over_a_slope_at_any_exaggeration() {
        let folder = tempfile::tempdir().unwrap();
        let files = ["slope.asc", "wedge.obj"].map(|name| folder.path().join(name));
        std::fs::write(&files[0], "ncols 2 nrows 2 xllcorner 0 yllcorner 0 cellsize 1000 100 300 100 300").unwrap();
        std::fs::write(&files[1], "v -20 0 -10\nv 20 0 -10\nv 0 30 10\nf 1 2 3").unwrap();
        let mut settings = Settings::default();
        settings.look.exaggeration = 2.0;
        let mut world = World::headless(settings.clone(), Content::open(&files, &settings, &|_| ()).unwrap());
        world.camera = Camera::looking_at(dvec3(500.0, 700.0, 900.0), dvec3(500.0, 400.0, 500.0));
        let drag = |world: &mut World, handle, [from, to]: [DVec3; 2]| {
            world.settle().unwrap();
            let start = world.footprint().unwrap();
            let pixels = [from, to].map(|offset| world.view().pixel(start.foot + offset).unwrap());
            world.drag_handle(handle, &start, pixels);
            world.settle().unwrap();
            (world.footprint().unwrap(), pixels[1])
        };

        let (turned, _) = drag(&mut world, Handle::Turn, [DVec3::NEG_Z * 30.0, DVec3::X * 50.0]);
        assert!(world.settings.placement.rotate == 90.0 && turned.ahead.abs_diff_eq(DVec3::X, 1e-9));
        let (scaled, _) = drag(&mut world, Handle::Scale, [DVec3::X * 20.0, DVec3::Z * 50.0]);
        assert!((scaled.radius / turned.radius - 2.5).abs() < 1e-9 && scaled.foot.abs_diff_eq(turned.foot, 1e-6));
        let (moved, pointer) = drag(&mut world, Handle::Move, [DVec3::ZERO, dvec3(200.0, 0.0, -50.0)]);
        assert!(world.view().pixel(moved.foot).unwrap().distance(pointer) < 0.01 && moved.foot.x > 600.0);
        assert!((moved.foot.y - 2.0 * (100.0 + moved.foot.x / 5.0)).abs() < 0.01 && moved.ahead.x > 0.999);

        // The sky is nowhere to stand.
        let before = world.settings.placement;
        world.stand_model_under(dvec2(640.0, -2000.0), &moved);
        assert_eq!(world.settings.placement, before);

        world.settings.picture.projection = crate::config::Projection::Orthographic;
        let (turned, _) = drag(&mut world, Handle::Turn, [DVec3::X * 30.0, DVec3::NEG_Z * 30.0]);
        assert_eq!(world.settings.placement.rotate, 0.0);
        let (moved, _) = drag(&mut world, Handle::Move, [DVec3::ZERO, DVec3::NEG_Z * 30.0]);
        assert!(moved.foot.abs_diff_eq(turned.foot + DVec3::NEG_Z * 30.0, 0.01));
    }
}
