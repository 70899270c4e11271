//! Points, lines and areas, with their names and colours.

mod polyline;

use glam::DVec2;

pub use self::polyline::Polyline;
use crate::geo::{Ellipsoid, Geodesic, Place};

/// sRGB, with straight alpha.
pub type Colour = [u8; 4];

/// All that is in one file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Features {
    pub list: Vec<Feature>,
    /// Whether x and y are longitude and latitude. If not, they are taken to be on the terrain's own map.
    pub is_in_degrees: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Feature {
    pub name: Option<String>,
    pub style: Style,
    pub shape: Shape,
    /// A point, the stretches of a line, or the rings of an area, which is filled by the even-odd rule.
    pub parts: Vec<Vec<DVec2>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Point,
    Line,
    Area,
}

/// As much as the file says.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Style {
    pub marker: Option<Colour>,
    pub stroke: Option<Colour>,
    /// In points.
    pub width: Option<f64>,
    pub fill: Option<Colour>,
}

pub fn place(degrees: DVec2) -> Place {
    Place { latitude: degrees.y, longitude: degrees.x }
}

/// The least and the greatest coordinates.
pub fn bounds<'a>(points: impl IntoIterator<Item = &'a DVec2>) -> Option<[DVec2; 2]> {
    points.into_iter().map(|&point| [point; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}

impl Features {
    pub fn count(&self, shape: Shape) -> usize {
        self.list.iter().filter(|feature| feature.shape == shape).count()
    }

    pub fn vertices(&self) -> impl Iterator<Item = &DVec2> {
        self.list.iter().flat_map(|feature| &feature.parts).flatten()
    }

    /// Such as "1 line, 12 points".
    pub fn summary(&self) -> String {
        let counts = [(Shape::Line, "line"), (Shape::Point, "point"), (Shape::Area, "area")];
        let phrases = counts.into_iter().filter_map(|(shape, noun)| match self.count(shape) {
            0 => None,
            1 => Some(format!("1 {noun}")),
            count => Some(format!("{count} {noun}s")),
        });
        Vec::from_iter(phrases).join(", ")
    }

    /// Of all its lines, in metres on the Earth. `None` if the coordinates are not degrees.
    pub fn length(&self) -> Option<f64> {
        self.is_in_degrees.then(|| self.lines().fold(0.0, |sum, line| sum + line.length()))
    }

    /// With its stretches joined. `None` if there is no line, or if the coordinates are not degrees.
    pub fn longest_line(&self) -> Option<Vec<Place>> {
        let lines = self.lines().filter(|_| self.is_in_degrees);
        let (_, longest) = lines.map(|line| (line.length(), line)).max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(longest.parts.iter().flatten().copied().map(place).collect())
    }

    fn lines(&self) -> impl Iterator<Item = &Feature> {
        self.list.iter().filter(|feature| feature.shape == Shape::Line)
    }
}

impl Feature {
    /// In metres on the Earth, if it is in degrees.
    fn length(&self) -> f64 {
        let edges = self.parts.iter().flat_map(|part| part.windows(2));
        edges.map(|edge| Geodesic::new(Ellipsoid::WGS_84, place(edge[0]), place(edge[1])).length).sum()
    }
}
