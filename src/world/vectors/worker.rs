//! Makes the lines, the labels and the profile for one eye.

use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::FixedState;
use glam::{DVec2, DVec3, Vec3Swizzles};

use super::lines::{self, Segment};
use super::placed::{Line, Pen};
use super::sight::{AllRoundView, Surveyor};
use super::{MEASURED, contours, profile};
use crate::analysis::Measurement;
use crate::config::EarthShape;
use crate::sheet::{Label, LabelKind, Lettering, Sheet, Typesetter};
use crate::stream::Progress;
use crate::vector::Polyline;
use crate::world::{Layers, cached};

/// In points. Of the points that are seen this close together, only the first could have a label.
const CROWDED: f64 = 6.0;
/// In such a place, no more than this many hidden points are tested.
const MOST_TRIES: u32 = 3;
const MOST_SIGHT_LINES: usize = 20_000;
const MOST_LETTERINGS: usize = 30_000;
const MOST_LINE_POINTS: usize = 2000;
const MEASURING_PEN: Pen = Pen { colour: MEASURED, width: 3.0 };

/// A profile's card, with its size in points.
type Card = Arc<(Sheet, DVec2)>;

/// Equal only to itself, so that it is quick to compare.
#[derive(Clone)]
pub(super) struct Same(pub Arc<Measurement>);

impl PartialEq for Same {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// All that an answer depends on, besides which layers are shown.
#[derive(Clone, PartialEq)]
pub(super) struct Request {
    pub sight: AllRoundView,
    pub exaggeration: f64,
    pub earth: EarthShape,
    pub shows_sea: bool,
    pub labels: bool,
    pub profile: bool,
    /// If contours are to carry their heights.
    pub contour_interval: Option<f64>,
    pub measured: Option<Same>,
}

pub(super) struct Answer {
    /// From the anchor, which is in planet space or else in the world's.
    pub segments: Arc<Vec<Segment>>,
    pub anchor: DVec3,
    pub is_on_planet: bool,
    /// Those that are seen, at points of the world, with the most important first.
    pub labels: Vec<Label>,
    /// Some points of the world along the lines, for names to keep off.
    pub line_points: Vec<DVec3>,
    pub card: Option<Card>,
}

/// A measurement, and what is made of it once.
struct Shown {
    measured: Same,
    lines: Vec<Line>,
    card: Card,
}

#[derive(Default)]
pub(super) struct Worker {
    typesetter: Typesetter,
    letterings: HashMap<String, Lettering>,
    shown: Option<Shown>,
    /// Of the longest track, if there is one, with whether the sea was shown when it was measured.
    track_card: Option<(bool, Option<Card>)>,
}

impl Worker {
    pub fn answer(&mut self, request: &Request, layers: &Layers, progress: Progress) -> Answer {
        let surveyor = &Surveyor::new(layers, request.sight);
        self.follow(request.measured.as_ref());
        let own = layers.vectors().flat_map(|(_, features)| &features.lines);
        let all = Vec::from_iter(own.chain(self.shown.iter().flat_map(|shown| &shown.lines)));
        let mut segments = lines::drape(&all, surveyor, progress);

        if let Some(Same(measured)) = request.measured.as_ref().filter(|Same(measured)| measured.way.is_empty()) {
            let stops = Vec::from_iter(measured.stops.iter().map(|&stop| layers.shown(stop)));
            let ends = |leg: &[DVec3]| [leg[0], leg[1]].map(|stop| surveyor.in_space(stop) - surveyor.eye);
            segments.extend(stops.windows(2).map(|leg| Segment::over_everything(ends(leg), MEASURING_PEN)));
        }

        let mut labels = self.points(layers, surveyor, request.labels, progress);
        let sampled = segments.iter().step_by(segments.len() / MOST_LINE_POINTS + 1).filter(|_| !labels.is_empty());
        let line_points = sampled.filter_map(|segment| surveyor.in_world(segment.ends[0].as_dvec3())).collect();
        for (height, point, towards) in
            request.contour_interval.iter().flat_map(|&interval| contours::find(surveyor, interval, progress))
        {
            let lettering = Some(self.lettering(&contours::wording(height)));
            labels.push(Label { point, lettering, kind: LabelKind::Contour(towards) });
        }
        let card = match &self.shown {
            Some(shown) => Some(shown.card.clone()),
            None if request.profile => self.track_card(layers),
            None => None,
        };
        let is_on_planet = layers.earth().surface().is_some();
        Answer { segments: segments.into(), anchor: surveyor.eye, is_on_planet, labels, line_points, card }
    }

    fn follow(&mut self, measured: Option<&Same>) {
        if measured == self.shown.as_ref().map(|shown| &shown.measured) {
            return;
        }
        self.shown = measured.map(|same @ Same(measured)| {
            let paths = measured.way.iter().cloned().filter_map(Polyline::new);
            let lines = paths.map(|path| Line { path, pen: MEASURING_PEN, floats: true }).collect();
            Shown {
                measured: same.clone(),
                lines,
                card: profile::card(measured, MEASURED, &mut self.typesetter).into(),
            }
        });
    }

    fn track_card(&mut self, layers: &Layers) -> Option<Card> {
        let make = || {
            let tracks =
                layers.vectors().flat_map(|(_, features)| features.tracks.iter().map(move |track| (features, track)));
            let (features, track) = tracks.max_by(|(_, a), (_, b)| a.length.total_cmp(&b.length))?;
            Some(profile::card(&features.measure(track, layers)?, track.colour, &mut self.typesetter).into())
        };
        cached(&mut self.track_card, layers.earth().shows_sea, make).clone()
    }

    /// The top layer's come first.
    fn points(&mut self, layers: &Layers, surveyor: &Surveyor, are_named: bool, progress: Progress) -> Vec<Label> {
        let (mut labels, mut tries, mut sight_lines) = (Vec::new(), HashMap::with_hasher(FixedState::default()), 0);
        let layers = Vec::from_iter(layers.vectors());
        for (layer, features) in layers.into_iter().rev() {
            for marker in &features.markers {
                let rough = layer.transform.to_world(marker.point);
                let tried: &mut u32 = tries.entry(surveyor.neighbourhood(rough, CROWDED)).or_default();
                if *tried >= MOST_TRIES || sight_lines >= MOST_SIGHT_LINES {
                    continue;
                }
                progress(0.7);
                sight_lines += 1;
                *tried += 1;
                let foot = surveyor.foot(rough.xz(), surveyor.pixel_at(rough));
                if let Some(point) = foot.on_ground().filter(|_| surveyor.sees(&foot)) {
                    *tried = MOST_TRIES;
                    let lettering = marker.name.as_ref().filter(|_| are_named).map(|name| self.lettering(name));
                    labels.push(Label { point, lettering, kind: LabelKind::Point(marker.colour) });
                }
            }
        }
        labels
    }

    fn lettering(&mut self, text: &str) -> Lettering {
        if self.letterings.len() > MOST_LETTERINGS {
            self.letterings.clear();
        }
        self.letterings.entry(text.to_owned()).or_insert_with(|| self.typesetter.set(text)).clone()
    }
}
