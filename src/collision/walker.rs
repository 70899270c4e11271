//! Walking.
//!
//! The body is a column of spheres, with the eye in the top one, that hovers about a step above the ground.
//! Low things pass under it, and a sweep downwards then sets it back to its height. So stairs, kerbs and slopes
//! are all one case.

use std::f64::consts::TAU;

use glam::DVec3;

use super::slide::Body;
use super::{Collider, Obstacles, Sweep};

const LONGEST_TICK: f64 = 1.0 / 60.0;
/// Past this, ticks get longer. They are still swept, so only stairs suffer.
const MAX_TICKS: f64 = 400.0;
/// Levels are built with steps of exactly the limit, so the limit itself must be climbed with room to spare.
const STEP_SLACK: f64 = 1.05;
const SMALLEST_RADIUS: f64 = 1e-3;
/// In metres a second.
const FASTEST_FALL: f64 = 300.0;
/// With nothing this far below, there is nothing to fall to.
const DEEPEST_FALL: f64 = 1e6;
/// How quickly the eye catches up after a step, in e-foldings a second.
const EYE_SPRING: f64 = 14.0;
/// In metres, from one dip of the head to the next.
const STRIDE: f64 = 1.1;
const FASTEST_STRIDES_PER_SECOND: f64 = 3.0;

/// A [`Walker`]'s size and manner, in metres and seconds. It may change from frame to frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gait {
    /// Half the body's width.
    pub radius: f64,
    /// Above the ground, when standing.
    pub eye_height: f64,
    /// The highest ledge that is simply walked onto.
    pub step_height: f64,
    /// Steeper ground is a wall.
    pub max_slope_degrees: f64,
    /// Metres a second gained each second of a fall.
    pub gravity: f64,
    /// How far the eye dips with each stride; 0 for not at all.
    pub head_bob: f64,
}

impl Default for Gait {
    fn default() -> Self {
        Self { radius: 0.3, eye_height: 1.65, step_height: 0.5, max_slope_degrees: 55.0, gravity: 9.81, head_bob: 0.0 }
    }
}

impl Gait {
    fn is_finite(&self) -> bool {
        let Self { radius, eye_height, step_height, max_slope_degrees, gravity, head_bob } = self;
        (radius + eye_height + step_height + max_slope_degrees + gravity + head_bob).is_finite()
    }

    /// The vertical part of the steepest normal that can be stood on.
    pub(crate) fn least_rise(&self) -> f64 {
        self.max_slope_degrees.clamp(1.0, 89.0).to_radians().cos()
    }

    /// From the top of the head to a step below the feet.
    pub(crate) fn body_height(&self) -> f64 {
        self.eye_height + self.radius + self.step_height
    }

    /// The gap under the body. A sphere's curve climbs the rest of a step.
    fn hover(&self) -> f64 {
        (self.step_height * STEP_SLACK - self.radius * (1.0 - self.least_rise())).max(0.1 * self.radius)
    }

    fn body_length(&self) -> f64 {
        (self.eye_height - self.radius - self.hover()).max(0.0)
    }
}

/// A person on foot, who climbs steps, slides along walls and falls.
///
/// ```
/// use billod::collision::{Gait, Obstacles, Walker};
/// use billod::glam::{DVec2, DVec3, dvec3, uvec2};
/// use billod::terrain::Heightfield;
///
/// let ramp = Heightfield::from_fn(uvec2(50, 50), DVec2::ONE, |column, _| column as f32 * 0.2);
/// let obstacles = Obstacles { scene: None, terrain: Some(&ramp) };
/// let mut walker = Walker::new(dvec3(5.0, 3.0, 25.0));
/// for _ in 0..300 {
///     walker.step(&obstacles, &Gait::default(), DVec3::X * 2.0, 1.0 / 60.0);
/// }
/// assert!(walker.is_grounded() && walker.eye().distance(dvec3(15.0, 4.65, 25.0)) < 0.1);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Walker {
    body: Body,
    eye: DVec3,
    /// Upwards.
    vertical_speed: f64,
    grounded: bool,
    /// How far the eye is above the head, while it catches up.
    lag: f64,
    strides: f64,
    bob: f64,
}

impl Walker {
    /// Starts anywhere: it stands up if the ground is near, and falls if it is far.
    pub fn new(eye: DVec3) -> Self {
        let body = Body { head: eye, length: 0.0, radius: 0.0 };
        Self { body, eye, vertical_speed: 0.0, grounded: false, lag: 0.0, strides: 0.0, bob: 0.0 }
    }

    /// Smoothed over steps, with the head bob, and clear of every face.
    pub fn eye(&self) -> DVec3 {
        self.eye
    }

    /// For when the coordinates change under it.
    pub(crate) fn shift(&mut self, by: DVec3) {
        self.body.head += by;
        self.eye += by;
    }

    /// Whether it stands on something, and so can jump.
    pub fn is_grounded(&self) -> bool {
        self.grounded
    }

    /// Whether the eye would stay where it is if no key were pressed.
    pub fn is_at_rest(&self) -> bool {
        self.vertical_speed == 0.0 && self.lag == 0.0 && self.bob == 0.0 && self.body.radius > 0.0
    }

    /// The space from head to foot, for [`Obstacles::contacts`].
    pub fn extent(&self, gait: &Gait) -> Sweep {
        Sweep {
            from: self.body.head,
            motion: DVec3::NEG_Y * (self.body.length + gait.hover()),
            radius: self.body.radius,
        }
    }

    /// Leaves the ground at this many metres a second. It does nothing in the air.
    pub fn jump(&mut self, speed: f64) {
        if speed.is_finite() && std::mem::take(&mut self.grounded) {
            self.vertical_speed = speed;
        }
    }

    /// Walks for a time at the level part of `velocity`, and returns the eye. Given a number that is not finite, it
    /// stays where it is.
    pub fn step(&mut self, obstacles: &Obstacles, gait: &Gait, velocity: DVec3, seconds: f64) -> DVec3 {
        self.step_among(obstacles, gait, velocity, seconds)
    }

    pub(crate) fn step_among(
        &mut self,
        obstacles: &impl Collider,
        gait: &Gait,
        velocity: DVec3,
        seconds: f64,
    ) -> DVec3 {
        let gait = Gait { radius: gait.radius.max(SMALLEST_RADIUS), ..*gait };
        let velocity = velocity.with_y(0.0);
        if seconds <= 0.0 || !(velocity * seconds).is_finite() || !gait.is_finite() {
            return self.eye;
        }
        self.body = Body { radius: gait.radius, length: self.body.length.min(gait.body_length()), ..self.body };
        self.body.free(obstacles);
        let ticks = (seconds / LONGEST_TICK).max(2.0 * velocity.length() * seconds / gait.radius).ceil().min(MAX_TICKS);
        for _ in 0..ticks as u32 {
            self.tick(obstacles, &gait, velocity, seconds / ticks);
        }
        let dip = self.bob * (1.0 - (self.strides * TAU).cos()) * 0.5;
        let mut eye = Body { length: 0.0, ..self.body };
        eye.advance(obstacles, DVec3::Y * (self.lag - dip));
        self.eye = eye.head;
        self.eye
    }

    fn tick(&mut self, obstacles: &impl Collider, gait: &Gait, velocity: DVec3, seconds: f64) {
        self.unfold(obstacles, gait);
        let start = self.body.head;
        self.body.slide(obstacles, velocity * seconds, |normal| {
            if normal.y < gait.least_rise() { normal.with_y(0.0).normalize_or(normal) } else { normal }
        });
        let walked = (self.body.head - start).with_y(0.0).length();

        let fall = (0.5 * gait.gravity * seconds - self.vertical_speed) * seconds;
        let downhill = gait.step_height + walked * (gait.least_rise().powi(-2) - 1.0).sqrt();
        let reach = if self.grounded { downhill } else { fall };
        match self.height_above_stance(obstacles, gait, reach).filter(|_| self.vertical_speed <= 0.0) {
            Some(height) => self.stand(obstacles, gait, height),
            None => self.fall(obstacles, gait, fall, seconds),
        }

        let ease = |value: f64, target: f64| match (value - target) * (-EYE_SPRING * seconds).exp() {
            left if left.abs() < 1e-4 => target,
            left => target + left,
        };
        self.lag = ease(self.lag, 0.0);
        self.bob = ease(self.bob, if self.grounded && walked > 0.1 * seconds { gait.head_bob } else { 0.0 });
        self.strides = (self.strides + (walked / STRIDE).min(FASTEST_STRIDES_PER_SECOND * seconds)).fract();
    }

    fn lowest_sphere(&self) -> Body {
        Body { head: self.body.head - DVec3::Y * self.body.length, length: 0.0, ..self.body }
    }

    /// Lengthens the body into the free space below. It starts as a head alone, which may be just above a floor.
    fn unfold(&mut self, obstacles: &impl Collider, gait: &Gait) {
        let missing = gait.body_length() - self.body.length;
        if missing > 0.0 {
            let hit = self.lowest_sphere().advance(obstacles, DVec3::NEG_Y * missing);
            self.body.length = hit.map_or(gait.body_length(), |hit| self.body.length + missing * hit.fraction);
        }
    }

    /// How far the body is above where it would stand, if there is ground within `reach` below that.
    fn height_above_stance(&self, obstacles: &impl Collider, gait: &Gait, reach: f64) -> Option<f64> {
        let leg = gait.hover() + gait.body_length() - self.body.length;
        let depth = leg + reach.max(0.0);
        let foot = Sweep { from: self.lowest_sphere().head, motion: DVec3::NEG_Y * depth, radius: self.body.radius };
        obstacles.sweep_onto(foot, gait.least_rise()).map(|hit| hit.fraction * depth - leg)
    }

    fn stand(&mut self, obstacles: &impl Collider, gait: &Gait, height: f64) {
        let before = self.body.head.y;
        if height.abs() > 1e-9 {
            self.body.advance(obstacles, DVec3::NEG_Y * height);
        }
        if self.grounded || height < 0.0 {
            self.lag = (self.lag + before - self.body.head.y).min(gait.step_height).max(-gait.step_height);
        }
        self.grounded = true;
        self.vertical_speed = 0.0;
    }

    fn fall(&mut self, obstacles: &impl Collider, gait: &Gait, fall: f64, seconds: f64) {
        let below = Sweep { from: self.body.head, motion: DVec3::NEG_Y * DEEPEST_FALL, radius: self.body.radius };
        if self.vertical_speed <= 0.0 && obstacles.sweep_onto(below, f64::NEG_INFINITY).is_none() {
            // Off the edge of the world, a walker keeps its height and can come back.
            self.grounded = false;
            self.vertical_speed = 0.0;
            return;
        }
        let before = self.body.head.y;
        self.body.slide(obstacles, DVec3::NEG_Y * fall, |normal| normal);
        let blocked = (before - self.body.head.y).abs() < 0.01 * fall.abs();
        // Wedged between steep faces counts as standing, so that a jump gets out.
        self.grounded = blocked && fall > 0.0;
        let speed = if blocked { 0.0 } else { self.vertical_speed };
        self.vertical_speed = if self.grounded { 0.0 } else { (speed - gait.gravity * seconds).max(-FASTEST_FALL) };
    }
}
