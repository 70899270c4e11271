//! The heights and colours that the styles use, for the shader and the legend alike.

use glam::Vec3;

use super::Ground;
use crate::config::{Look, Style, typed};
use crate::formats::colour_ramp::ColourRamp;

/// Evenly spaced colours, as displayed.
pub type Ramp = [Vec3; 8];

/// The slope at the top of the slope style's ramp.
const STEEPEST_DEGREES: f32 = 56.0;
/// In metres of real mountain: the height over which one kind of cover gives way to the next.
pub const BELT: f32 = 600.0;
/// Of a sea's bed: at its deepest, on the continental slope and at the shore.
const DEPTH_COLOURS: [(f32, u32); 3] = [(1.0, 0x27477a), (0.3, 0x6fa0c8), (0.0, 0xc9e4f0)];

/// The heights that colours and contours suit. All the terrains share one, so that no join shows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HeightSpan {
    /// With stray samples left out.
    pub range: [f32; 2],
    /// Whether it takes in a sea's bed, which has colours of its own.
    pub has_bed: bool,
}

impl HeightSpan {
    pub fn of(ground: &Ground) -> Self {
        Self {
            range: ground.terrain.robust_range(),
            has_bed: ground.nature.sea.as_ref().is_some_and(|sea| sea.has_bed),
        }
    }

    pub fn union(self, other: Self) -> Self {
        let range = [self.range[0].min(other.range[0]), self.range[1].max(other.range[1])];
        Self { range, has_bed: self.has_bed || other.has_bed }
    }
}

/// Heights are in metres, with no exaggeration.
#[derive(Clone, Debug, PartialEq)]
pub struct Palette {
    pub low: f32,
    pub high: f32,
    /// In the terrain's middle.
    pub tree_line: f32,
    pub snow_line: f32,
    /// Whether each of those two holds everywhere, in place of the climate's.
    pub is_fixed: [bool; 2],
    /// [`BELT`], unless the terrain is a miniature.
    pub belt: f32,
    /// Of the terrain's own sea, if that is shown.
    pub sea_level: Option<f32>,
    pub contour_interval: f32,
    /// For the styles that show the mesh.
    pub ramp: Ramp,
    /// Heights or degrees in rising order, each with its colour as displayed. Two at one value make a step.
    pub stops: Vec<(f32, Vec3)>,
}

/// A colour bar. Places on it run from 0 at the bottom to 1 at the top.
#[derive(Clone, PartialEq)]
pub struct Legend {
    pub title: &'static str,
    /// To be joined by gradients.
    pub bar: Vec<(f32, Vec3)>,
    pub labels: Vec<(f32, String)>,
}

impl Palette {
    pub fn new(ground: &Ground, HeightSpan { range: [low, high], has_bed }: HeightSpan, look: &Look) -> Self {
        let (grid, relief) = (&ground.terrain.grid, (high - low).max(1e-3));
        let (mut climate, mut belt) = (ground.nature.climate.typical, BELT);
        if grid.map.is_none() {
            // A heightmap's metres mean little, so its top has snow, unless it is level.
            climate.snow_line = low + (relief * 0.66).max(grid.extent().max_element() as f32 * 0.01);
            belt = ((climate.snow_line - low) * 0.3).min(BELT);
            climate.tree_line = climate.snow_line - belt * 1.1;
        }
        let high = low + relief;
        Self {
            low,
            high,
            tree_line: look.tree_line.map_or(climate.tree_line, |line| line as f32),
            snow_line: look.snow_line.map_or(climate.snow_line, |line| line as f32),
            is_fixed: [look.tree_line, look.snow_line].map(|line| line.is_some() || grid.map.is_none()),
            belt,
            sea_level: (look.shows_sea() && ground.nature.sea.is_some()).then_some(0.0),
            contour_interval: look.contour_interval.map_or_else(|| round_number(relief / 40.0), |metres| metres as f32),
            ramp: ramp(look.style),
            stops: stops(ground, HeightSpan { range: [low, high], has_bed }, look),
        }
    }

    /// For the styles that have a scale.
    pub fn legend(&self, style: Style) -> Option<Legend> {
        let (title, unit) = match style {
            Style::Elevation => ("Height", " m"),
            Style::Slope => ("Slope", "°"),
            Style::Depth | Style::Nodes => {
                let labels = (0..8).map(|level| (level as f32 / 7.0, (1 << level).to_string())).collect();
                return Some(Legend { title: "Samples between vertices", bar: spread(&self.ramp, [0.0, 1.0]), labels });
            }
            _ => return None,
        };
        let steps = Vec::from_iter(self.stops.array_windows().filter(|[below, above]| below.1 != above.1));
        if !steps.is_empty() && steps.len() < 12 && steps.iter().all(|[below, above]| below.0 == above.0) {
            // Classes get a box each.
            let place = |boxes: usize| boxes as f32 / (steps.len() + 1) as f32;
            let colours = steps.iter().map(|[below, _]| below.1).chain([steps[steps.len() - 1][1].1]);
            let bar = colours.enumerate().flat_map(|(i, colour)| [(place(i), colour), (place(i + 1), colour)]);
            let labels = steps.iter().enumerate().map(|(i, [(value, _), _])| (place(i + 1), format!("{value}{unit}")));
            return Some(Legend { title, bar: bar.collect(), labels: labels.collect() });
        }
        let finite = || self.stops.iter().map(|stop| stop.0).filter(|value| value.abs() < 1e29);
        let low = finite().next().unwrap_or(self.low);
        let span = (finite().next_back().unwrap_or(low) - low).max(1e-3);
        let place = |value: f32| ((value - low) / span).clamp(0.0, 1.0);
        let step = round_number(span / 7.0);
        let marks = (0..8).map(|i| ((low / step).ceil() + i as f32) * step).take_while(|&mark| mark <= low + span);
        let decimals = (-step.log10().floor()).max(0.0) as usize;
        Some(Legend {
            title,
            bar: self.stops.iter().map(|&(value, colour)| (place(value), colour)).collect(),
            labels: marks.map(|mark| (place(mark), format!("{mark:.decimals$}{unit}"))).collect(),
        })
    }
}

fn stops(ground: &Ground, HeightSpan { range: [low, high], has_bed }: HeightSpan, look: &Look) -> Vec<(f32, Vec3)> {
    let range = if look.style == Style::Slope { [0.0, STEEPEST_DEGREES] } else { [low, high] };
    let typed = look.ramp.as_deref().and_then(|text| ColourRamp::parse(text).ok());
    let stops = match typed.as_ref().or(ground.paints.ramp.as_ref()) {
        Some(own) => own
            .stops(range)
            .into_iter()
            .map(|(value, colour)| (value, Vec3::from(colour.map(f32::from)) / 255.0))
            .collect(),
        None if has_bed && look.style == Style::Elevation && low < 0.0 => {
            let land = if high > 0.0 { spread(&ramp(look.style), [0.0, high]) } else { Vec::new() };
            DEPTH_COLOURS.into_iter().map(|(share, colour)| (low * share, unpacked(colour))).chain(land).collect()
        }
        None => spread(&ramp(look.style), range),
    };
    let limits =
        look.slope_classes.as_deref().filter(|_| look.style == Style::Slope).and_then(|text| typed::angles(text).ok());
    match limits {
        Some(limits) => in_classes(&stops, &limits),
        None => stops,
    }
}

/// Steps at each limit, with colours from evenly along a ramp.
fn in_classes(stops: &[(f32, Vec3)], limits: &[f64]) -> Vec<(f32, Vec3)> {
    let colour = |class: usize| {
        let place = class as f32 / limits.len() as f32 * (stops.len() - 1) as f32;
        stops[place as usize].1.lerp(stops[place.ceil() as usize].1, place.fract())
    };
    limits
        .iter()
        .enumerate()
        .flat_map(|(i, &limit)| [(limit as f32, colour(i)), (limit as f32, colour(i + 1))])
        .collect()
}

fn spread(ramp: &Ramp, [low, high]: [f32; 2]) -> Vec<(f32, Vec3)> {
    (0..).zip(ramp).map(|(i, &colour)| (low + (high - low) * i as f32 / 7.0, colour)).collect()
}

fn unpacked(colour: u32) -> Vec3 {
    Vec3::from([16, 8, 0].map(|shift| (colour >> shift & 255) as f32)) / 255.0
}

pub fn ramp(style: Style) -> Ramp {
    let colours: [u32; 8] = match style {
        Style::Slope => [0xeef3e2, 0xc9e2a8, 0xf0e682, 0xf5c25e, 0xee8f48, 0xd5523f, 0x94306b, 0x452a5c],
        Style::Depth | Style::Test | Style::Nodes => {
            [0xe4572e, 0xf3a712, 0xd8d84a, 0x5fb760, 0x29b3b0, 0x3f7fd6, 0x8a63d2, 0xd967b0]
        }
        _ => [0x6f9f7b, 0x93b482, 0xbcc991, 0xe0d9a3, 0xd9bd8a, 0xc09c7c, 0xc6b4ab, 0xf7f5f2],
    };
    colours.map(unpacked)
}

/// The next of 1, 2 and 5 times a power of ten.
pub fn round_number(at_least: f32) -> f32 {
    let power = 10_f32.powf(at_least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power).find(|&round| round >= at_least).unwrap_or(10.0 * power)
}
