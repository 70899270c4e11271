//! One file's features on the world's map, with their colours settled.

use std::ops::Range;
use std::sync::{Arc, Weak};

use glam::{DVec2, DVec3, Vec3Swizzles};
use rayon::prelude::*;

use super::tint::{Area, AreaTexels};
use crate::analysis::Measurement;
use crate::geo::{Height, Position};
use crate::geometry::WorldBox;
use crate::sheet::INK;
use crate::stream::Progress;
use crate::terrain::Terrain;
use crate::terrain::shading::TexelSource;
use crate::vector::{self, Colour, Feature, Polyline, Shape};
use crate::world::terrain::Ground;
use crate::world::{Layer, Layers};

/// For features that state none, a layer at a time. They stand out from earth, leaves and snow.
const COLOURS: [Colour; 5] =
    [[222, 38, 42, 255], [28, 92, 226, 255], [160, 48, 200, 255], [240, 120, 10, 255], [0, 150, 150, 255]];
const FILL_OPACITY: u8 = 70;
/// In points: of a route, and of an outline or of one of many lines.
const WIDE: f64 = 3.0;
const NARROW: f64 = 1.5;
const WIDEST: f64 = 24.0;
const MOST_ROUTES: usize = 100;
/// How many of its vertices tell whether and where a layer has ground under it.
const PROBES: usize = 20_000;
/// How many of those are kept to frame its routes.
const FRAMED: usize = 1000;
/// Of a pyramid, the ground under a file's features is fetched in at most this many samples a side.
const FETCHED_SIDE: u32 = 512;
/// Of the terrain's, so that a short route has some ground around it.
const CELLS_AROUND: f64 = 6.0;
/// In metres, around features that are no route. A lone point has no size of its own.
const LEAST_SURROUNDINGS: f64 = 2000.0;

#[derive(Clone, Copy)]
pub(super) struct Pen {
    pub colour: Colour,
    /// In points.
    pub width: f32,
}

pub(super) struct Line {
    pub path: Polyline,
    pub pen: Pen,
    /// Whether it lies on a sea's surface. An area's outline stays with its tint, which is a drape on the bed.
    pub floats: bool,
}

/// A line as its file has it, in one stretch or more.
pub(super) struct Track {
    name: Option<String>,
    lines: Range<usize>,
    /// On the grid.
    pub length: f64,
    pub colour: Colour,
}

pub(super) struct Marker {
    /// With no exaggeration.
    pub point: DVec3,
    pub name: Option<String>,
    pub colour: Colour,
}

/// What a first view should show of a file: a route or a few. On a terrain that would be seen from space, anything.
pub struct Highlight {
    pub is_route: bool,
    /// Some of its points, on the ground with no exaggeration.
    pub points: Vec<DVec3>,
    /// The metres of ground to show around them.
    pub margin: f64,
    /// Of them all, with some of that ground.
    pub bounds: WorldBox,
    /// That ground, if it is a pyramid's, whose base is too coarse to choose a view by.
    pub insets: Vec<Ground>,
}

pub struct PlacedFeatures {
    /// Such as "1 line, 12 points".
    pub summary: String,
    /// With no exaggeration, of the part that has ground under it, or else of the ground.
    pub bounds: WorldBox,
    pub highlight: Option<Highlight>,
    pub(super) misses_the_ground: bool,
    /// The areas' outlines too.
    pub(super) lines: Vec<Line>,
    pub(super) tracks: Vec<Track>,
    /// Highest first, since a summit's name matters most.
    pub(super) markers: Vec<Marker>,
    tints: Vec<(Weak<Terrain>, Arc<dyn TexelSource>)>,
}

impl PlacedFeatures {
    /// `features` are in the world's X and Z, and `layers` have no exaggeration. It may read the disk, and wait for
    /// the network.
    pub(super) fn new(mut features: Vec<Feature>, summary: String, layers: &Layers, progress: Progress) -> Self {
        let usual = COLOURS[layers.vectors().filter(|(_, placed)| !placed.lines.is_empty()).count() % COLOURS.len()];
        let has_routes = features.iter().filter(|feature| feature.shape == Shape::Line).count() <= MOST_ROUTES;
        let insets = ground_under(&features, layers, progress);
        let layers = &layers.with_insets(&insets);
        let on_ground = |at: DVec2| {
            progress(0.9);
            let point = DVec3::new(at.x, 0.0, at.y);
            Some(point.with_y(layers.surface_height(point)?))
        };
        let tints = layers.terrains().filter(|(_, ground)| ground.inset.is_none()).filter_map(|(layer, ground)| {
            let on_grid = |at: &DVec2| Some(layers.on_grid(layer, ground, DVec3::new(at.x, 0.0, at.y))?.xz());
            let areas = features.par_iter().filter(|feature| feature.shape == Shape::Area).filter_map(|area| {
                let [red, green, blue, _] = area.style.stroke.unwrap_or(usual);
                let colour = area.style.fill.unwrap_or([red, green, blue, FILL_OPACITY]);
                let rings = area.parts.iter().map(|ring| ring.iter().filter_map(on_grid).collect());
                Area::new(rings.collect(), ground, colour)
            });
            let own =
                insets.iter().find(|inset| layers.base_of(inset).is_some_and(|(_, base)| std::ptr::eq(base, ground)));
            let cell = own.unwrap_or(ground).fineness();
            let texels: Arc<dyn TexelSource> = Arc::new(AreaTexels::new(areas.collect(), ground, cell)?);
            Some((Arc::downgrade(&ground.terrain), texels))
        });
        let tints = Vec::from_iter(tints);

        // Lines go over the areas' outlines.
        features.sort_by_key(|feature| feature.shape != Shape::Area);
        let (mut lines, mut tracks, mut markers) = (Vec::new(), Vec::new(), Vec::new());
        for Feature { name, style, shape, parts } in features {
            if shape == Shape::Point {
                let colour = opaque(style.marker.unwrap_or(INK));
                markers.extend(on_ground(parts[0][0]).map(|point| Marker { point, name, colour }));
                continue;
            }
            let of_fill = style.fill.filter(|fill| fill[3] > 0).map(opaque);
            let colour = style.stroke.or(of_fill.filter(|_| shape == Shape::Area)).unwrap_or(usual);
            let width = style.width.unwrap_or(if shape == Shape::Line && has_routes { WIDE } else { NARROW });
            if colour[3] == 0 || width <= 0.0 || width.is_nan() {
                continue;
            }
            let (pen, first) = (Pen { colour: opaque(colour), width: width.clamp(1.0, WIDEST) as f32 }, lines.len());
            let length = parts.iter().flat_map(|part| part.windows(2)).map(|edge| edge[0].distance(edge[1])).sum();
            let floats = shape == Shape::Line;
            lines.extend(parts.into_iter().filter_map(Polyline::new).map(|path| Line { path, pen, floats }));
            if shape == Shape::Line {
                tracks.push(Track { name, lines: first..lines.len(), length, colour: pen.colour });
            }
        }
        markers.sort_by(|a, b| b.point.y.total_cmp(&a.point.y));

        let (outlines, routes) = lines.split_at(tracks.first().map_or(lines.len(), |first| first.lines.start));
        let [outlines, routes] = [outlines, routes].map(|lines| probe(lines, &on_ground));
        let all = Vec::from_iter(markers.iter().map(|marker| &marker.point).chain(&routes).chain(&outlines).copied());
        let highlight = match has_routes && !routes.is_empty() {
            true => Highlight::new(&routes, true, layers, insets),
            false if layers.is_seen_from_space() => Highlight::new(&all, false, layers, insets),
            false => None,
        };
        let bounds = box_around(&all);
        let misses_the_ground = bounds.is_none() && tints.is_empty();
        let bounds = bounds.unwrap_or_else(|| layers.bounds());
        Self { summary, bounds, highlight, misses_the_ground, lines, tracks, markers, tints }
    }

    pub(super) fn tint(&self, ground: &Ground) -> Option<Arc<dyn TexelSource>> {
        let own = self.tints.iter().find(|(terrain, _)| terrain.as_ptr() == Arc::as_ptr(&ground.terrain));
        own.map(|(_, texels)| texels.clone())
    }

    pub(super) fn track_near(&self, point: DVec3, reach: f64) -> Option<&Track> {
        let is_near =
            |track: &&Track| self.lines[track.lines.clone()].iter().any(|line| line.path.is_near(point.xz(), reach));
        self.tracks.iter().rfind(is_near)
    }

    /// It may read the disk.
    pub(super) fn measure(&self, track: &Track, layers: &Layers) -> Option<Measurement> {
        let (layers, lines) = (layers.true_to_scale(), &self.lines[track.lines.clone()]);
        let way = lines.iter().map(|line| line.path.points().to_vec()).collect();
        Measurement::of_track(track.name.clone(), way, layers.earth().true_grid(), &|point| {
            layers.read_surface_height(point)
        })
    }
}

impl Highlight {
    fn new(points: &[DVec3], is_route: bool, layers: &Layers, insets: Vec<Ground>) -> Option<Self> {
        let (WorldBox { min, max }, (_, finest)) = box_around(points).zip(layers.finest_first().next())?;
        let margin = (CELLS_AROUND * finest.fineness()).max(if is_route { 0.0 } else { LEAST_SURROUNDINGS });
        // What lies on a sea's bed is seen from above the water.
        let margin = margin.max(-2.0 * min.y);
        let around = DVec3::new(1.0, 0.0, 1.0) * ((max - min).max_element() * 0.04).max(margin);
        let points = points.iter().step_by(points.len().div_ceil(FRAMED)).copied().collect();
        Some(Self { is_route, points, margin, bounds: WorldBox { min: min - around, max: max + around }, insets })
    }
}

impl Layers {
    /// Those of routes, if there are any.
    pub(in crate::world) fn highlights(&self) -> impl Iterator<Item = (&Layer, &Highlight)> {
        let all = || self.vectors().filter_map(|(layer, features)| Some((layer, features.highlight.as_ref()?)));
        let has_routes = all().any(|(_, highlight)| highlight.is_route);
        all().filter(move |(_, highlight)| highlight.is_route == has_routes)
    }

    /// The point with the shortest name that has these words, which are in lower case.
    pub fn point_named(&self, words: &str) -> Option<Position> {
        let markers =
            self.vectors().flat_map(|(layer, features)| features.markers.iter().map(move |marker| (layer, marker)));
        let named =
            markers.filter_map(|(layer, marker)| Some((marker.name.as_ref()?, layer.transform.to_world(marker.point))));
        let (_, point) =
            named.filter(|(name, _)| name.to_lowercase().contains(words)).min_by_key(|(name, _)| name.len())?;
        Some(self.earth().place(point).map_or(Position::World(point), |place| Position::Place(place, Height::OnGround)))
    }
}

/// Insets of any pyramids under the features, with a margin of half their extent. A failure is left for the view to report, which needs the same source.
fn ground_under(features: &[Feature], layers: &Layers, progress: Progress) -> Vec<Ground> {
    let Some([low, high]) = vector::bounds(features.iter().flat_map(|feature| &feature.parts).flatten()) else {
        return Vec::new();
    };
    let margin = ((high - low).max_element() / 2.0).max(LEAST_SURROUNDINGS);
    layers.fetch_insets([low - margin, high + margin], FETCHED_SIDE, &|_| progress(0.8)).unwrap_or_default()
}

/// Points along the part of some lines that has ground under it.
fn probe(lines: &[Line], on_ground: &impl Fn(DVec2) -> Option<DVec3>) -> Vec<DVec3> {
    let count = lines.iter().map(|line| line.path.points().len()).sum::<usize>().max(1);
    let edges = lines.iter().flat_map(|line| line.path.points().windows(2)).step_by(count.div_ceil(PROBES));
    // An edge may cross the terrain with both its ends beyond it.
    let each = (PROBES / count).max(1);
    let probes = edges.flat_map(|edge| (0..=each).map(move |i| edge[0].lerp(edge[1], i as f64 / each as f64)));
    probes.filter_map(on_ground).collect()
}

fn box_around<'a>(points: impl IntoIterator<Item = &'a DVec3>) -> Option<WorldBox> {
    points.into_iter().map(|&point| WorldBox { min: point, max: point }).reduce(WorldBox::union)
}

/// For lines, whose segments overlap and would be darker there if they were translucent.
fn opaque([red, green, blue, _]: Colour) -> Colour {
    [red, green, blue, 255]
}
