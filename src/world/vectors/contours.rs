//! Where the stronger contours can carry their heights.
//!
//! The map is quartered until its cells look about the same size, and each cell's middle slides up or down the slope to
//! the nearest such contour. The cells are fixed on the map, so the labels keep still while the eye moves a little.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::sight::{Foot, Surveyor};
use crate::stream::Progress;
use crate::world::layers::LayerTransform;

/// Every fifth contour is stronger.
const STRONGER: f64 = 5.0;
/// In points: the largest cell, half a label's length, and the least room between the contours that have labels.
const CELL: f64 = 100.0;
const HALF_LABEL: f64 = 13.0;
const LEAST_GAP: f64 = 7.0;
/// The sine of the least angle at which the ground may be seen.
const LEAST_FACING: f64 = 0.2;
const NEWTON_STEPS: u32 = 8;
const DEEPEST: u32 = 24;
/// With no exaggeration, a cell's ground is taken to lie within this many of its sides from its middle.
const CELL_REACH: f64 = 4.0;

/// A height, a point of the world on its contour, and another a little way along. It may read the disk.
pub(super) fn find(surveyor: &Surveyor, interval: f64, progress: Progress) -> Vec<(f64, DVec3, DVec3)> {
    let (bounds, mut found) = (surveyor.bounds, Vec::new());
    let Some((first, _)) = surveyor.layers.terrains().next() else { return found };
    let exaggeration = first.transform.height_scale();
    let mut cells = vec![(bounds.min.xz(), bounds.size().xz().max_element(), 0)];
    while let Some((corner, side, depth)) = cells.pop() {
        progress(0.9);
        let middle = corner + side / 2.0;
        let foot @ Foot { distance, .. } = surveyor.foot(middle, side);
        // In a parallel view, cells don't grow with distance, so those of a whole terrain could be billions.
        let unknown_height = if foot.on_ground().is_some() { 0.0 } else { bounds.size().y };
        if !surveyor.may_show(foot.point, side * CELL_REACH * exaggeration.max(1.0) + unknown_height) {
            continue;
        }
        let point = |distance| surveyor.pixel(distance) * surveyor.sight.pixels_per_point;
        if side > CELL * point(distance - side / 2.0) && depth < DEEPEST {
            let corners = [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE].map(|step| corner + step * side / 2.0);
            let inside = corners.into_iter().filter(|corner| corner.cmplt(bounds.max.xz()).all());
            cells.extend(inside.map(|corner| (corner, side / 2.0, depth + 1)));
        } else {
            let slope = Slope { surveyor, transform: first.transform, point: point(distance) };
            found.extend(slope.label(middle, side / 2.0, interval * STRONGER));
        }
    }
    found
}

/// With no more decimals than it has.
pub(super) fn wording(height: f64) -> String {
    format!("{}", (height * 1000.0).round() / 1000.0 + 0.0).replace('-', "−")
}

struct Slope<'a> {
    surveyor: &'a Surveyor<'a>,
    /// The first terrain's.
    transform: LayerTransform,
    /// The metres in a point, here.
    point: f64,
}

impl Slope<'_> {
    /// With no exaggeration.
    fn height(&self, at: DVec2) -> Option<f64> {
        let shown = self.surveyor.foot(at, self.point / self.surveyor.sight.pixels_per_point).on_ground()?.y;
        Some(self.transform.true_height(shown))
    }

    /// Over about the height of a label.
    fn gradient(&self, at: DVec2) -> Option<DVec2> {
        let step = 4.0 * self.point;
        let along =
            |axis: DVec2| Some((self.height(at + axis * step)? - self.height(at - axis * step)?) / (2.0 * step));
        Some(DVec2::new(along(DVec2::X)?, along(DVec2::Y)?)).filter(|gradient| gradient.length() > 1e-6)
    }

    /// Within `reach` of `start`, where the contour is fairly straight, clear of its neighbours, and in plain view.
    fn label(&self, start: DVec2, reach: f64, interval: f64) -> Option<(f64, DVec3, DVec3)> {
        let (wanted, mut at) = ((self.height(start)? / interval).round() * interval, start);
        for _ in 0..NEWTON_STEPS {
            let gradient = self.gradient(at)?;
            at += (gradient * (wanted - self.height(at)?) / gradient.length_squared()).clamp_length_max(reach / 2.0);
        }
        let gradient = self.gradient(at)?;
        let rise = gradient.length() * self.point;
        let along = gradient.perp().normalize() * HALF_LABEL * self.point;
        let is_within =
            |at: DVec2, points: f64| self.height(at).is_some_and(|own| (own - wanted).abs() <= rise * points);
        let is_straight = is_within(at, 0.5) && is_within(at + along, 3.0) && is_within(at - along, 3.0);
        if !is_straight || interval < rise * LEAST_GAP {
            return None;
        }
        let foot = self.surveyor.foot(at, 0.0);
        let towards = self.surveyor.start_of_sight(foot.point) - foot.point;
        let normal = (-gradient * self.transform.height_scale()).extend(1.0).xzy();
        let is_plain = normal.normalize().dot(towards.normalize()) >= LEAST_FACING && self.surveyor.sees(&foot);
        is_plain.then_some((wanted, foot.point, foot.point + DVec3::new(along.x, 0.0, along.y)))
    }
}
