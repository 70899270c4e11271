//! Text and flat shapes over a picture, in its pixels.
//!
//! A sheet is laid out once for the whole picture, and can then be painted on any part of it. Everything is an outline,
//! so it is as sharp on a poster as in the window.

#[cfg(feature = "viewer")]
mod fonts;
mod labels;
#[cfg(feature = "viewer")]
mod paint;
#[cfg(all(test, feature = "viewer"))]
mod tests;
#[cfg_attr(not(feature = "viewer"), path = "no_typesetter.rs")]
mod typesetter;

use std::sync::{Arc, LazyLock};

use glam::{DAffine2, DMat2, DVec2};
use kurbo::{BezPath, Circle, Rect, Shape};

pub use self::labels::{Label, LabelKind};
#[cfg(feature = "viewer")]
pub use self::paint::Sprite;
pub use self::typesetter::Typesetter;

/// sRGB, with straight alpha.
pub type Colour = [u8; 4];

/// Of all dark text and rules.
pub const INK: Colour = [24, 26, 32, 255];

/// In ems. The built-in face is too light to be read against a landscape.
const EMBOLDENING: f64 = 0.035;
/// How far a halo reaches from its letters, in ems.
const HALO: f64 = 0.14;
/// The height of a line of text, in ems.
const LINE: f64 = 1.2;

/// A line of text, measured in ems from its top left.
#[derive(Clone, Default)]
pub struct Lettering {
    pub width: f64,
    outline: Arc<BezPath>,
}

impl Lettering {
    pub fn size(&self) -> DVec2 {
        DVec2::new(self.width, LINE)
    }
}

#[derive(Clone, Copy)]
pub struct TextStyle {
    /// Pixels to the em.
    pub size: f64,
    pub colour: Colour,
    pub halo: Option<Colour>,
    /// The point of the text that is placed: from (0, 0) at its top left to (1, 1) at its bottom right.
    pub anchor: DVec2,
    /// In radians, clockwise about that point.
    pub angle: f64,
}

impl TextStyle {
    /// Level, centred and with no halo.
    pub fn new(size: f64, colour: Colour) -> Self {
        Self { size, colour, halo: None, anchor: DVec2::splat(0.5), angle: 0.0 }
    }
}

/// One outline, and how it is inked.
#[derive(Clone)]
struct Mark {
    outline: Arc<BezPath>,
    placement: DAffine2,
    fill: Option<Colour>,
    /// Under the fill, in this order. Their widths are in pixels.
    strokes: [Option<(f64, Colour)>; 2],
}

impl Mark {
    /// The top left and bottom right corners of its bounding box, in the picture.
    fn bounds(&self) -> [DVec2; 2] {
        let Rect { x0, y0, x1, y1 } = self.outline.control_box();
        let corners = [[x0, y0], [x1, y0], [x0, y1], [x1, y1]].map(|at| self.placement.transform_point2(at.into()));
        let reach = self.strokes.iter().flatten().fold(0.0, |reach, (width, _)| f64::max(reach, width / 2.0));
        let [low, high] = [DVec2::min, DVec2::max].map(|pick| corners.into_iter().fold(corners[0], pick));
        [low - reach, high + reach]
    }
}

/// Marks, from the bottom up.
#[derive(Clone, Default)]
pub struct Sheet {
    marks: Vec<Mark>,
}

impl Sheet {
    pub fn is_empty(&self) -> bool {
        self.marks.is_empty()
    }

    pub fn fill(&mut self, corners: &[DVec2], colour: Colour) {
        self.add(polyline(corners), DAffine2::IDENTITY, Some(colour), None);
    }

    /// With round ends and joints.
    pub fn stroke(&mut self, points: &[DVec2], width: f64, colour: Colour) {
        self.add(polyline(points), DAffine2::IDENTITY, None, Some((width, colour)));
    }

    pub fn disc(&mut self, centre: DVec2, radius: f64, colour: Colour) {
        static CIRCLE: LazyLock<Arc<BezPath>> = LazyLock::new(|| Circle::new((0.0, 0.0), 1.0).to_path(1e-4).into());
        let placement = DAffine2::from_scale_angle_translation(DVec2::splat(radius), 0.0, centre);
        self.add(CIRCLE.clone(), placement, Some(colour), None);
    }

    pub fn text(&mut self, lettering: &Lettering, at: DVec2, style: TextStyle) {
        let matrix = DMat2::from_angle(style.angle) * style.size;
        // On whole pixels, the same text looks the same wherever it is.
        let corner = (at - matrix * (lettering.size() * style.anchor)).round();
        let halo = style.halo.map(|colour| (2.0 * HALO * style.size, colour));
        self.marks.push(Mark {
            outline: lettering.outline.clone(),
            placement: DAffine2::from_mat2_translation(matrix, corner),
            fill: Some(style.colour),
            strokes: [halo, Some((EMBOLDENING * style.size, style.colour))],
        });
    }

    /// Adds another sheet, enlarged, with its origin at `at`.
    pub fn paste(&mut self, other: &Self, at: DVec2, scale: f64) {
        let moved = DAffine2::from_scale_angle_translation(DVec2::splat(scale), 0.0, at);
        self.marks.extend(other.marks.iter().map(|mark| Mark {
            placement: moved * mark.placement,
            strokes: mark.strokes.map(|stroke| stroke.map(|(width, colour)| (width * scale, colour))),
            ..mark.clone()
        }));
    }

    /// The top left and bottom right corners of the box around all its marks.
    pub fn bounds(&self) -> Option<[DVec2; 2]> {
        self.marks.iter().map(Mark::bounds).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }

    fn add(&mut self, outline: Arc<BezPath>, placement: DAffine2, fill: Option<Colour>, stroke: Option<(f64, Colour)>) {
        self.marks.push(Mark { outline, placement, fill, strokes: [None, stroke] });
    }
}

fn polyline(points: &[DVec2]) -> Arc<BezPath> {
    let mut path = BezPath::new();
    for (index, point) in points.iter().enumerate() {
        if index == 0 { path.move_to((point.x, point.y)) } else { path.line_to((point.x, point.y)) }
    }
    path.into()
}
