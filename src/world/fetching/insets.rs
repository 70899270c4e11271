//! The windows of a pyramid of heights. Each is an *inset*: a terrain of its own, which is joined to the others as any
//! finer terrain is. They lie on the pyramid's *base*, the layer that holds all of it coarsely.

use std::sync::Arc;

use glam::{DAffine2, DVec2, DVec3, Vec3Swizzles};

use super::windows::{Follower, Need, Outcome, Window, Windowed};
use crate::formats::FileError;
use crate::formats::elevation::pyramid::{Area, Level, Pyramid};
use crate::stream::Progress;
use crate::terrain::{Grid, Heightfield, Terrain};
use crate::world::Layers;
use crate::world::terrain::Ground;

/// For an inset's coarse heights, which are then every second sample.
const OVERVIEW_BUDGET_A_SAMPLE: usize = 32;

/// What makes a terrain an inset.
#[derive(Clone)]
pub struct Inset {
    pub base: Arc<Terrain>,
    /// Between the two flat grids, in their metres.
    pub base_from_own: DAffine2,
}

/// Where an eye has the ground that it needs, so that it may be stood on it or pushed out of it.
#[derive(Clone, Copy)]
pub struct FetchedArea {
    /// On the base's grid.
    centre: DVec2,
    reach: DVec2,
    /// A lower eye needs finer ground.
    lowest: f64,
}

impl FetchedArea {
    pub const EVERYWHERE: Self = Self { centre: DVec2::ZERO, reach: DVec2::INFINITY, lowest: f64::NEG_INFINITY };

    /// `eye` is on the base's flat grid.
    pub fn serves(&self, base: &Grid, eye: DVec3) -> bool {
        (eye.xz() / base.spacing - self.centre).abs().cmple(self.reach).all() && eye.y >= self.lowest
    }
}

pub struct HeightPyramid {
    pub base: Ground,
    pub pyramid: Arc<Pyramid<f32>>,
}

impl Windowed for HeightPyramid {
    type Sample = f32;
    type Data = Ground;

    fn pyramid(&self) -> &Pyramid<f32> {
        &self.pyramid
    }

    fn make(&self, level: usize, area: Area, heights: Vec<f32>, coarser: Option<&Ground>) -> Option<Ground> {
        let (base, Grid { size, spacing, map }) = (&self.base, self.pyramid.grid_of(level, area));
        let terrain = Terrain::try_new(&Heightfield { size, heights, spacing, map }).ok()?;
        let terrain = terrain.with_definition(base.terrain.definition().clone()).with_voids(base.terrain.voids());
        let grid_from_own =
            self.pyramid.head.levels[level].grid_from_area(area) * DAffine2::from_scale(spacing.recip());
        let inset = Inset {
            base: base.terrain.clone(),
            base_from_own: DAffine2::from_scale(base.terrain.grid.spacing) * grid_from_own,
        };
        let coarser = coarser.unwrap_or(base);
        let base_from_coarser = coarser.inset.as_ref().map_or(DAffine2::IDENTITY, |inset| inset.base_from_own);
        let coarser_from_sample = (base_from_coarser * DAffine2::from_scale(coarser.terrain.grid.spacing)).inverse()
            * inset.base_from_own
            * DAffine2::from_scale(spacing);
        let has_sea = |sample: DVec2| {
            let there = coarser_from_sample.transform_point2(sample);
            coarser.nature.sea.as_ref().is_some_and(|sea| sea.is_near(&coarser.overview, there))
        };
        let budget = area.samples() * OVERVIEW_BUDGET_A_SAMPLE;
        let mut ground = Ground::with_surroundings(terrain.into(), budget, Some(&has_sea));
        if ground.surface.is_none() && base.surface.is_some() {
            return None;
        }
        ground.drapes = base.drapes.on_inset(base, &ground.terrain, &inset);
        ground.paints = base.paints.clone();
        ground.inset = Some(inset.into());
        Some(ground)
    }

    /// From rings of probes. A void may have ground between them, so it counts as ground of the mean height.
    fn distance(&self, need: &Need, finest: Option<&Window<Ground>>) -> f64 {
        if let Some(distance) = need.distance {
            return distance;
        }
        let (terrain, grid_from_own) = match finest {
            Some(window) => (&window.data.terrain, self.pyramid.head.levels[window.level].grid_from_area(window.area)),
            None => (&self.base.terrain, DAffine2::IDENTITY),
        };
        let (eye, last) = (grid_from_own.inverse().transform_point2(need.sample), (terrain.grid.size - 1).as_dvec2());
        let spacing = grid_from_own.transform_vector2(self.pyramid.spacing_at(need.sample));
        let bearings = (0..12).map(|twelfth| DVec2::from_angle(f64::from(twelfth) * std::f64::consts::TAU / 12.0));
        let offsets = bearings.flat_map(|towards| (0..10).map(move |ring| towards * f64::from((1 << ring) - 1)));
        let distances = offsets.map(|offset| {
            let probe = (eye.clamp(DVec2::ZERO, last) + offset).clamp(DVec2::ZERO, last);
            let height = f64::from(terrain.height(probe.round().as_uvec2()));
            let height = if height.is_nan() { terrain.summary.mean } else { height };
            ((probe - eye) * spacing).extend((need.height - height * need.height_scale).max(0.0)).length()
        });
        distances.fold(f64::INFINITY, f64::min)
    }
}

impl Layers {
    /// For work on ground that may be out of sight: an inset of each pyramid that holds a rectangle of the world's X
    /// and Z, from the finest level that has no more than `side` samples across that. It waits for the network.
    pub(in crate::world) fn fetch_insets(
        &self,
        [low, high]: [DVec2; 2],
        side: u32,
        progress: Progress,
    ) -> Result<Vec<Ground>, FileError> {
        let mut insets = Vec::new();
        for (layer, base) in self.terrains() {
            let Some(pyramid) = base.pyramid.clone() else { continue };
            let sample =
                |at: DVec2| Some(self.on_grid(layer, base, at.extend(0.0).xzy())?.xz() / base.terrain.grid.spacing);
            let corners = [low, high, low.with_x(high.x), high.with_x(low.x)].into_iter().filter_map(sample);
            let Some([first, last]) = crate::vector::bounds(&Vec::from_iter(corners)) else { continue };
            let levels = &pyramid.head.levels;
            let area = |level: usize| levels[level].between([first, last].map(|corner| levels[level].under(corner)));
            let finest = pyramid.finest_at(first.midpoint(last), progress)?;
            let Some(level) = (1..=finest).rfind(|&level| area(level).size.max_element() <= side) else { continue };
            let (area, heights) = (area(level), pyramid.read(level, area(level), progress)?);
            insets
                .extend(heights.and_then(|heights| {
                    HeightPyramid { base: base.clone(), pyramid }.make(level, area, heights, None)
                }));
        }
        Ok(insets)
    }

    /// A copy with these insets in place of those around the eye.
    pub(in crate::world) fn with_insets(&self, insets: &[Ground]) -> Self {
        let mut layers = self.clone();
        layers.set_insets(insets);
        layers
    }
}

impl Follower<HeightPyramid> {
    /// For the windows as they stand. `None` while more are coming.
    pub fn fetched(&self) -> Option<FetchedArea> {
        let (need, outcome) = self.outcome.as_ref()?;
        let finest = &self.source.pyramid.head.levels[self.windows.last().map_or(0, |window| window.level)];
        let reach = f64::from(need.side - Level::STRIDE) / 2.0 * finest.step();
        Some(match outcome {
            Outcome::Enough(distance) => {
                FetchedArea { centre: need.sample, reach, lowest: need.height - distance * 0.9 }
            }
            Outcome::Finest => FetchedArea { centre: need.sample, reach, lowest: f64::NEG_INFINITY },
            Outcome::Failed(_) => FetchedArea::EVERYWHERE,
        })
    }

    /// What the pixel error is measured from.
    pub fn describe(&self) -> String {
        let pyramid = &self.source.pyramid;
        let Some(window) = self.windows.last() else {
            return format!("the samples of {}", pyramid.head.levels[0].name);
        };
        let (level, metres) = (&pyramid.head.levels[window.level], window.data.fineness());
        let near = format!("the samples of {}, {metres:.1} m apart", level.name);
        if window.area == level.bounds {
            return near;
        }
        let size = window.area.size;
        format!("{near}, in a window of {} × {} around the eye, and those of coarser levels beyond", size.x, size.y)
    }
}
