//! Names beside their points, with none over another.
//!
//! Labels are taken in order, and each gets the first of its places that is free, or is left out. A name that has no
//! room beside its point may stand above it on a stem, as on a panorama.

use std::f64::consts::{FRAC_PI_2, PI};
use std::sync::{Arc, LazyLock};

use glam::{DAffine2, DVec2, DVec3, UVec2, dvec2};
use kurbo::BezPath;

use super::{Colour, INK, Lettering, Sheet, TextStyle, polyline};

const HALO: Colour = [255, 255, 255, 225];
const CONTOUR_INK: Colour = [84, 50, 22, 255];
const CONTOUR_HALO: Colour = [255, 250, 238, 190];
/// In points.
const NAME_SIZE: f64 = 14.0;
const CONTOUR_SIZE: f64 = 11.0;
const DOT_RADIUS: f64 = 4.0;
const GAP: f64 = 2.0;
/// From the picture's edge.
const MARGIN: f64 = 8.0;
const STEMS: [f64; 3] = [24.0, 44.0, 64.0];
/// Around a contour's height, so that they stay few.
const CONTOUR_ROOM: f64 = 22.0;
/// In radians. Text is turned in steps, so that it is not painted anew for every frame.
const ANGLE_STEP: f64 = PI / 60.0;
/// More could not be read, and would slow every frame.
const MOST_LABELS: usize = 600;

#[derive(Clone)]
pub struct Label {
    pub point: DVec3,
    pub lettering: Option<Lettering>,
    pub kind: LabelKind,
}

#[derive(Clone, Copy)]
pub enum LabelKind {
    /// A dot of this colour, with its name.
    Point(Colour),
    /// A height, written along the way to this other point.
    Contour(DVec3),
}

/// The top left and bottom right corners.
type Rectangle = [DVec2; 2];

fn overlap(a: Rectangle, b: Rectangle) -> bool {
    a[0].cmplt(b[1]).all() && b[0].cmplt(a[1]).all()
}

fn around(centre: DVec2, half: DVec2) -> Rectangle {
    [centre - half, centre + half]
}

struct Layout<'a> {
    sheet: &'a mut Sheet,
    size: DVec2,
    /// Pixels to the point.
    scale: f64,
    taken: Vec<Rectangle>,
    line_points: Vec<DVec2>,
}

impl Sheet {
    /// Adds the labels that there is room for in a picture of this size, clear of what is already on the sheet.
    /// Names cover `line_points` only where they must.
    pub fn label(
        &mut self,
        labels: &[Label],
        line_points: &[DVec3],
        size: UVec2,
        pixels_per_point: f64,
        pixel: impl Fn(DVec3) -> Option<DVec2>,
    ) {
        let taken = self.marks.iter().map(super::Mark::bounds).collect();
        let line_points = line_points.iter().filter_map(|&point| pixel(point)).collect();
        let mut layout = Layout { sheet: self, size: size.as_dvec2(), scale: pixels_per_point, taken, line_points };
        let is_inside = |at: &DVec2| at.cmpge(DVec2::ZERO).all() && at.cmple(size.as_dvec2()).all();
        let mut placed = 0;
        for (label, at) in labels.iter().filter_map(|label| Some((label, pixel(label.point).filter(is_inside)?))) {
            placed += usize::from(match (label.kind, &label.lettering) {
                (LabelKind::Point(colour), name) => layout.point(at.round(), colour, name.as_ref()),
                (LabelKind::Contour(towards), Some(height)) => {
                    pixel(towards).is_some_and(|next| layout.contour(at, next - at, height))
                }
                (LabelKind::Contour(_), None) => false,
            });
            if placed == MOST_LABELS {
                break;
            }
        }
    }
}

impl Layout<'_> {
    fn is_free(&self, rectangle: Rectangle) -> bool {
        !self.taken.iter().any(|&taken| overlap(taken, rectangle))
    }

    fn has_room_for(&self, rectangle @ [low, high]: Rectangle) -> bool {
        let margin = (MARGIN * self.scale).floor();
        low.min_element() >= margin && high.cmple(self.size - margin).all() && self.is_free(rectangle)
    }

    /// A point whose name has no room is left out with it.
    fn point(&mut self, at: DVec2, colour: Colour, name: Option<&Lettering>) -> bool {
        let radius = DOT_RADIUS * self.scale;
        let dot = around(at, DVec2::splat(radius));
        if !self.is_free(dot) || name.is_some_and(|name| !self.name(at, name)) {
            return false;
        }
        self.taken.push(dot);
        self.sheet.disc(at, radius, HALO);
        self.sheet.disc(at, radius * 0.7, colour);
        true
    }

    fn name(&mut self, at: DVec2, name: &Lettering) -> bool {
        let style = TextStyle { halo: Some(HALO), ..TextStyle::new(NAME_SIZE * self.scale, INK) };
        let half = name.size() * style.size / 2.0 + GAP * self.scale;
        let (radius, scale) = (DOT_RADIUS * self.scale, self.scale);
        // Above its point, a name slides to stay in the picture.
        let inset = half.x + MARGIN * scale + 0.5;
        let middle = at.x.min(self.size.x - inset).max(inset);
        let above = |rise: f64| dvec2(middle, at.y - rise - half.y);
        let beside = [DVec2::X, DVec2::NEG_X, DVec2::Y].map(|side| (at + side * (half + radius), None));
        let on_stems = STEMS.map(|length| (above(length * scale), Some(length * scale)));
        let stem = |length: f64| [at - dvec2(scale, length), at + dvec2(scale, -radius)];
        let places = [(above(radius), None)].into_iter().chain(beside).chain(on_stems);
        let mut free = places.filter(|&(centre, rise)| {
            self.has_room_for(around(centre, half)) && rise.is_none_or(|length| self.is_free(stem(length)))
        });
        let is_off_lines = |&(centre, _): &(DVec2, _)| {
            self.line_points.iter().all(|&point| !overlap(around(centre, half), [point; 2]))
        };
        let Some((centre, rise)) = free.clone().find(is_off_lines).or_else(|| free.next()) else { return false };
        if let Some(length) = rise {
            static UPWARDS: LazyLock<Arc<BezPath>> = LazyLock::new(|| polyline(&[DVec2::ZERO, DVec2::NEG_Y]));
            let placement = DAffine2::from_scale_angle_translation(DVec2::splat(length), 0.0, at);
            let strokes = [Some((3.0 * scale, HALO)), Some((1.2 * scale, INK))];
            self.sheet.marks.push(super::Mark { outline: UPWARDS.clone(), placement, fill: None, strokes });
            self.taken.push(stem(length));
        }
        self.taken.push(around(centre, half));
        self.sheet.text(name, centre, style);
        true
    }

    fn contour(&mut self, at: DVec2, along: DVec2, height: &Lettering) -> bool {
        let upright = (along.to_angle() + FRAC_PI_2).rem_euclid(PI) - FRAC_PI_2;
        let angle = (upright / ANGLE_STEP).round() * ANGLE_STEP;
        let size = CONTOUR_SIZE * self.scale;
        let (half, turn) = (height.size() * size / 2.0, DVec2::from_angle(angle).abs());
        let room = around(at, turn * half.x + dvec2(turn.y, turn.x) * half.y + CONTOUR_ROOM * self.scale / 2.0);
        let fits = self.has_room_for(room);
        if fits {
            self.taken.push(room);
            self.sheet.text(
                height,
                at,
                TextStyle { halo: Some(CONTOUR_HALO), angle, ..TextStyle::new(size, CONTOUR_INK) },
            );
        }
        fits
    }
}
