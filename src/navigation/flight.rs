//! Smooth flights that clear the ground: through a few keyframes, or along a track.
//!
//! A flight is a [`CameraPath`] with so many cameras that its straight lines can't be seen.

use std::f64::consts::{PI, TAU};

use glam::{DVec2, DVec3, Vec3Swizzles, dvec3};

use super::{Camera, CameraPath};

/// How long a flight takes, if nothing says.
pub const USUAL_SECONDS: f64 = 20.0;
/// Metres above the ground.
pub const USUAL_CLEARANCE: f64 = 50.0;
/// Even between keyframes that are on the ground.
const LEAST_CLEARANCE: f64 = 1.0;
const CAMERAS_A_SECOND: f64 = 60.0;
const MOST_CAMERAS: f64 = 200_000.0;
/// A climb over an obstacle begins twice this share of the flight ahead of it.
const CLIMB: f64 = 0.04;
/// A track is resampled to this many equal steps.
const STATIONS: usize = 600;
/// The camera flies this share of a track's length above it.
const FOLLOWING_HEIGHT: f64 = 0.05;
/// The least and the most that this height can be, in metres.
const FOLLOWING_HEIGHT_LIMITS: [f64; 2] = [60.0, 20_000.0];
/// It stays this many times its height behind.
const FOLLOWING_DISTANCE: f64 = 3.2;
/// In radians. The follower looks so far above the track, at least and at most, to have the skyline in its picture.
const LOOKING_UP: [f64; 2] = [0.06, 0.26];
/// In radians above the middle of the picture: the highest that the skyline should be.
const HIGHEST_SKYLINE: f64 = 0.36;

/// The height of the ground under a point.
pub type GroundHeight<'a> = &'a dyn Fn(DVec3) -> Option<f64>;

impl CameraPath {
    /// Keyframes with no times of their own. The farther apart two are, in place and in direction, the longer between.
    pub fn paced(cameras: &[Camera], seconds: f64) -> Self {
        let length: f64 = cameras.windows(2).map(|pair| pair[0].eye.distance(pair[1].eye)).sum();
        let efforts = cameras.windows(2).map(|pair| {
            let turn = pair[0].forward().angle_between(pair[1].forward()) / TAU;
            (pair[0].eye.distance(pair[1].eye) / length.max(1e-9)).hypot(turn / 2.0).max(0.02)
        });
        Self::through([0.0].into_iter().chain(efforts).zip(cameras.iter().copied())).lasting(seconds)
    }

    /// The same, faster or slower. One that takes no time stays at its end.
    pub fn lasting(mut self, seconds: f64) -> Self {
        match self.duration() {
            0.0 => self.extend(seconds, self.at(0.0)),
            duration => self.0.iter_mut().for_each(|(time, _)| *time = *time / duration * seconds),
        }
        self
    }

    /// A curve through these keyframes, from rest to rest. It rises to keep `clearance` metres above the ground, or
    /// between keyframes that are lower than that, as high as the lower.
    pub fn smoothed(&self, ground: GroundHeight, clearance: f64) -> Self {
        let times = Vec::from_iter(self.0.iter().map(|&(time, _)| time));
        let headings = unwrapped(self.0.iter().map(|(_, camera)| camera.heading));
        let angles = self.0.iter().zip(headings).map(|((_, camera), heading)| dvec3(heading, camera.pitch, 0.0));
        let [eyes, angles] = [self.0.iter().map(|(_, camera)| camera.eye).collect(), angles.collect()]
            .map(|values| Spline::new(&times, values));
        let kept = |eye: DVec3| ground(eye).map_or(clearance, |height| (eye.y - height).min(clearance));

        let rate = CAMERAS_A_SECOND.min(MOST_CAMERAS / self.duration());
        let mut cameras = vec![self.0[0]];
        let mut clearances = vec![kept(self.0[0].1.eye)];
        for (span, pair) in self.0.windows(2).enumerate() {
            let (start, seconds) = (pair[0].0, pair[1].0 - pair[0].0);
            let steps = ((seconds * rate).ceil() as u32).max(1);
            for share in (1..=steps).map(|step| f64::from(step) / f64::from(steps)) {
                let angles = angles.at(span, share);
                let camera = Camera { eye: eyes.at(span, share), heading: angles.x, pitch: angles.y };
                cameras.push((start + seconds * share, camera));
            }
            clearances.resize(cameras.len(), kept(pair[0].1.eye).min(kept(pair[1].1.eye)));
        }

        let shortfalls = cameras.iter().zip(clearances).map(|((_, Camera { eye, .. }), clearance)| {
            ground(*eye).map_or(0.0, |height| (height + clearance.max(LEAST_CLEARANCE) - eye.y).max(0.0))
        });
        let rises = envelope(&Vec::from_iter(shortfalls), (cameras.len() as f64 * CLIMB / 3.0) as usize);
        cameras.iter_mut().zip(rises).for_each(|((_, camera), rise)| camera.eye.y += rise);
        Self(cameras)
    }

    /// From behind and above, at an even speed, cutting its small bends. `track` is the X and Z of its points.
    /// `looking_at` aims a camera. `None` if it has no length or no ground.
    pub fn following(
        track: &[DVec2],
        ground: GroundHeight,
        looking_at: impl Fn(DVec3, DVec3) -> Camera,
    ) -> Option<Self> {
        let (stations, length) = evenly_along(track)?;
        let heights = Vec::from_iter(stations.iter().map(|point| ground(dvec3(point.x, 0.0, point.y))));
        let mut last = heights.iter().copied().flatten().next()?;
        let heights = Vec::from_iter(heights.into_iter().map(|height| {
            last = height.unwrap_or(last);
            last
        }));
        let along = |axis: usize| blurred(&Vec::from_iter(stations.iter().map(|point| point[axis])), STATIONS / 40);
        let [x, y, z] = [along(0), blurred(&heights, STATIONS / 20), along(1)];
        let targets = Vec::from_iter((0..=STATIONS).map(|station| dvec3(x[station], y[station], z[station])));

        // As an angle, the course turns steadily even where the track comes back on itself.
        let courses = (0..=STATIONS).map(|station| {
            let [behind, ahead] = [station.saturating_sub(STATIONS / 15), (station + STATIONS / 15).min(STATIONS)];
            (targets[ahead] - targets[behind]).xz().to_angle()
        });
        let courses = blurred(&unwrapped(courses), STATIONS / 15);
        let [lowest, highest] = FOLLOWING_HEIGHT_LIMITS;
        let height = (length * FOLLOWING_HEIGHT).clamp(lowest, highest);
        let mut eyes = Vec::from_iter(targets.iter().zip(courses).map(|(target, course)| {
            *target + dvec3(-course.cos() * FOLLOWING_DISTANCE, 1.0, -course.sin() * FOLLOWING_DISTANCE) * height
        }));
        let shortfall = |eye: &DVec3| ground(*eye).map_or(0.0, |ground| (ground + height / 2.0 - eye.y).max(0.0));
        let rises = envelope(&Vec::from_iter(eyes.iter().map(shortfall)), STATIONS / 30);
        eyes.iter_mut().zip(rises).for_each(|(eye, rise)| eye.y += rise);

        let cameras = Vec::from_iter(eyes.iter().zip(&targets).map(|(&eye, &target)| looking_at(eye, target)));
        let lifts = cameras.iter().zip(targets).map(|(&Camera { eye, pitch, .. }, target)| {
            let ahead = (2..40).map(|halves| eye.lerp(target, f64::from(halves) / 2.0));
            let pitches = ahead.filter_map(|point| Some(looking_at(eye, point.with_y(ground(point)?)).pitch));
            (pitches.fold(pitch, f64::max) - HIGHEST_SKYLINE - pitch).clamp(LOOKING_UP[0], LOOKING_UP[1])
        });
        let lifts = envelope(&Vec::from_iter(lifts), STATIONS / 30);
        let cameras =
            cameras.into_iter().zip(lifts).map(|(camera, lift)| (1.0, Camera { pitch: camera.pitch + lift, ..camera }));
        Some(Self::through(cameras).lasting(USUAL_SECONDS).smoothed(ground, height / 4.0))
    }
}

/// A cubic Hermite spline. Its speed at a key is limited by the slower side's, so it neither overshoots nor loops.
struct Spline<'a> {
    times: &'a [f64],
    values: Vec<DVec3>,
    velocities: Vec<DVec3>,
}

impl<'a> Spline<'a> {
    fn new(times: &'a [f64], values: Vec<DVec3>) -> Self {
        let mut velocities = vec![DVec3::ZERO; values.len()];
        for key in 1..values.len().saturating_sub(1) {
            let [before, after] = [key - 1, key].map(|span| times[span + 1] - times[span]);
            // Two keys at one time are a cut, with a rest on each side.
            if before > 0.0 && after > 0.0 {
                let arriving = (values[key] - values[key - 1]) / before;
                let leaving = (values[key + 1] - values[key]) / after;
                let mean = (arriving * after + leaving * before) / (before + after);
                velocities[key] = mean.clamp_length_max(2.0 * arriving.length().min(leaving.length()));
            }
        }
        Self { times, values, velocities }
    }

    /// A share of the way from key `span` to the next.
    fn at(&self, span: usize, share: f64) -> DVec3 {
        let (seconds, rest) = (self.times[span + 1] - self.times[span], 1.0 - share);
        let bend = (self.velocities[span] * rest - self.velocities[span + 1] * share) * (seconds * share * rest);
        self.values[span].lerp(self.values[span + 1], share * share * (3.0 - 2.0 * share)) + bend
    }
}

/// Phase unwrapping: each angle is moved by whole turns to within half a turn of the one before.
fn unwrapped(angles: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut all: Vec<f64> = Vec::new();
    for angle in angles {
        all.push(all.last().map_or(angle, |last| last + (angle - last + PI).rem_euclid(TAU) - PI));
    }
    all
}

/// Evenly spaced points along a track, and its length. `None` if that is 0.
fn evenly_along(track: &[DVec2]) -> Option<(Vec<DVec2>, f64)> {
    let steps = [0.0].into_iter().chain(track.windows(2).map(|pair| pair[0].distance(pair[1])));
    // A path that takes a second for each metre.
    let at = |point: &DVec2| Camera { eye: dvec3(point.x, 0.0, point.y), ..Camera::default() };
    let walk = CameraPath::through(steps.zip(track.iter().map(at)));
    let stations = walk.frames(STATIONS as u32 + 1).map(|camera| camera.eye.xz()).collect();
    (walk.duration() > 0.0).then_some((stations, walk.duration()))
}

/// Three running means, which are nearly a Gaussian. Each reaches `radius` values either way, and the ends are repeated.
fn blurred(values: &[f64], radius: usize) -> Vec<f64> {
    let ends = [values[0], values[values.len() - 1]].map(|end| vec![end; 3 * radius]);
    let mut values = [&ends[0], values, &ends[1]].concat();
    let width = 2 * radius + 1;
    for _ in 0..3 {
        let mut sums = vec![0.0];
        values.iter().for_each(|value| sums.push(sums[sums.len() - 1] + value));
        values = sums.windows(width + 1).map(|sums| (sums[width] - sums[0]) / width as f64).collect();
    }
    values
}

/// A smooth curve that is nowhere below the values: a running maximum as wide as the blur, and then the blur.
fn envelope(values: &[f64], radius: usize) -> Vec<f64> {
    let mut spread = values.to_vec();
    let mut reached = 0;
    while reached < 3 * radius {
        let step = (reached + 1).min(3 * radius - reached);
        let highest =
            |i: usize| spread[i.saturating_sub(step)].max(spread[i]).max(spread[(i + step).min(values.len() - 1)]);
        spread = (0..values.len()).map(highest).collect();
        reached += step;
    }
    blurred(&spread, radius)
}

#[cfg(test)]
mod tests {
    use glam::dvec2;

    use super::*;

    /// Ridges up to 800 m high, every 3 km or so.
    fn ridges(point: DVec3) -> Option<f64> {
        Some(400.0 + 400.0 * (point.x / 500.0).sin() * (point.z / 700.0).cos())
    }

    /// The largest change of velocity from one frame to the next, as a share of the highest speed.
    fn roughness(path: &CameraPath) -> f64 {
        let eyes = Vec::from_iter(path.frames(601).map(|camera| camera.eye));
        let fastest = eyes.windows(2).map(|pair| pair[0].distance(pair[1])).fold(0.0, f64::max);
        eyes.windows(3).map(|eye| (eye[0] - 2.0 * eye[1] + eye[2]).length()).fold(0.0, f64::max) / fastest
    }

    fn least_clearance(path: &CameraPath) -> f64 {
        path.frames(5000).map(|camera| camera.eye.y - ridges(camera.eye).unwrap()).fold(f64::MAX, f64::min)
    }

    #[test]
    fn flights_pass_over_their_keyframes_smoothly_and_clear_the_ground() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut buried = 0;
        for _ in 0..30 {
            let keys = Vec::from_iter((0..random.usize(2..6)).map(|_| {
                let place = dvec3(random.f64(), 0.0, random.f64()) * 8000.0;
                Camera { eye: place.with_y(ridges(place).unwrap() + 80.0), heading: random.f64() * TAU, pitch: -0.2 }
            }));
            let straight = CameraPath::paced(&keys, 20.0);
            let (free, flight) = (straight.smoothed(&|_| None, 50.0), straight.smoothed(&ridges, 50.0));
            for &(time, key) in &straight.0 {
                assert!(free.at(time).eye.abs_diff_eq(key.eye, 1e-6));
                assert!(flight.at(time).eye.xz().abs_diff_eq(key.eye.xz(), 1e-6));
                assert!(flight.at(time).forward().abs_diff_eq(key.forward(), 1e-6));
            }
            assert!(least_clearance(&flight) > 49.5 && roughness(&flight) < 0.15, "{}", roughness(&flight));
            buried += u32::from(least_clearance(&straight) < 0.0);
        }
        assert!(buried > 15);
    }

    #[test]
    fn a_keyframe_given_twice_is_a_rest_and_two_at_one_time_are_a_cut() {
        let at = |x| Camera { eye: dvec3(x, 9.0, 0.0), ..Camera::default() };
        let keys = [(0.0, at(0.0)), (1.0, at(50.0)), (1.0, at(50.0)), (0.0, at(900.0)), (1.0, at(950.0))];
        let flight = CameraPath::through(keys.into_iter()).smoothed(&|_| None, 1.0);
        assert!([1.0, 1.3, 1.999].iter().all(|&time| flight.at(time).eye.abs_diff_eq(at(50.0).eye, 1e-9)));
        assert!(flight.at(2.0).eye.abs_diff_eq(at(900.0).eye, 1e-9));
        assert_eq!(CameraPath::paced(&[at(3.0)], 5.0).smoothed(&|_| None, 1.0).duration(), 5.0);
    }

    #[test]
    fn a_follower_keeps_its_track_in_view_even_where_that_turns_back() {
        let out = (0..400).map(|step| dvec2(f64::from(step) * 20.0, 60.0 * f64::from(step).sin()));
        let track = Vec::from_iter(out.clone().chain(out.rev()));
        let flight = CameraPath::following(&track, &ridges, Camera::looking_at).unwrap();
        for (camera, point) in flight.frames(STATIONS as u32 + 1).zip(evenly_along(&track).unwrap().0) {
            let point = dvec3(point.x, 0.0, point.y);
            assert!(camera.forward().angle_between(point.with_y(ridges(point).unwrap()) - camera.eye) < 0.4);
        }
        assert!(least_clearance(&flight) > 100.0 && roughness(&flight) < 0.15);
        assert!(CameraPath::following(&[DVec2::ONE; 3], &ridges, Camera::looking_at).is_none());
        assert!(CameraPath::following(&track, &|_| None, Camera::looking_at).is_none());
    }
}
