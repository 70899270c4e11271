//! Reads vector files, and puts their features on the map of the terrains that are open.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{DVec2, Vec2Swizzles, Vec3Swizzles};
use rayon::prelude::*;

use super::PlacedFeatures;
use crate::config::Settings;
use crate::formats::{self, FileError};
use crate::geo::Surface;
use crate::sheet::Typesetter;
use crate::stream::{Progress, file};
use crate::vector::{self, Feature, Features, Shape};
use crate::world::{Content, LayerData, Layers};

/// In degrees. A longer edge is cut into pieces, up to so many, since it bends on the map.
const LONGEST_EDGE: f64 = 0.05;
const MOST_PIECES: f64 = 64.0;

impl Content {
    /// Each makes a layer. They lie on the terrains, so those come first.
    pub(in crate::world) fn open_vectors(
        &mut self,
        files: &[PathBuf],
        settings: &Settings,
        progress: Progress,
    ) -> Result<(), FileError> {
        for (done, path) in files.iter().enumerate() {
            let progress = &|share: f32| progress((done as f32 + share) / files.len() as f32);
            let mut opened = formats::vector::read(path, progress)?;
            self.assume(opened.assumptions);
            self.warnings.append(&mut opened.warnings);
            self.sources.append(&mut opened.sources);
            self.add_features(path, opened.features, settings, progress)?;
        }
        Ok(())
    }

    pub(super) fn add_features(
        &mut self,
        path: &Path,
        features: Features,
        settings: &Settings,
        progress: Progress,
    ) -> Result<(), FileError> {
        let (layers, summary) = (self.layers.true_to_scale(), features.summary());
        let name = file::printable(&path.file_name().unwrap_or_default().to_string_lossy());
        let whereabouts = whereabouts(&features, &layers);
        let list = on_map(features, &layers, progress)
            .map_err(|(cause, advice)| FileError::new(path, cause).advise(advice))?;
        let placed = PlacedFeatures::new(list, summary, &layers, progress);
        if placed.misses_the_ground {
            self.warnings.push(format!("{name} misses the terrain, so nothing of it is shown: {whereabouts}."));
        }
        let mut typesetter = Typesetter::default();
        if let Some(unset) =
            placed.markers.iter().filter_map(|marker| marker.name.as_ref()).find(|name| !typesetter.can_set(name))
        {
            self.warnings.push(format!("No installed font has every character of \"{unset}\", in {name}. Install one for its script, such as Noto."));
        }
        self.add(&[path.to_owned()], settings, LayerData::Vector(Arc::new(placed)));
        Ok(())
    }
}

/// Where some features are, and where the ground is.
fn whereabouts(features: &Features, layers: &Layers) -> String {
    let middle = vector::bounds(features.vertices()).map_or(DVec2::ZERO, |[low, high]| low.midpoint(high));
    let Some(grid) = layers.earth().grid.as_ref().filter(|_| features.is_in_degrees) else {
        return format!("it is around {:.0}, {:.0} in a system that it does not state", middle.x, middle.y);
    };
    let swapped = layers.earth().point(vector::place(middle.yx()), 0.0).and_then(|point| layers.ground_height(point));
    let hint = if swapped.is_some() { ". Its longitudes and latitudes seem to be swapped" } else { "" };
    format!("it is around {}, and the terrain around {}{hint}", vector::place(middle), grid.place(grid.middle()))
}

/// In the world's X and Z. The error is a cause, and some advice.
fn on_map(
    features: Features,
    layers: &Layers,
    progress: Progress,
) -> Result<Vec<Feature>, (&'static str, &'static str)> {
    let Features { mut list, is_in_degrees } = features;
    let ground = layers.ground().ok_or(("it needs a terrain to lie on", "Open an elevation file with it"))?;
    let unplaced = (
        "it can't be placed, as the terrain has no known coordinate system",
        "Open it with a georeferenced terrain, such as a GeoTIFF",
    );
    if !is_in_degrees {
        let grid = ground.terrain.grid;
        let sample_from_map = grid.map.ok_or(unplaced)?.map_from_sample.inverse();
        let points = list.iter_mut().flat_map(|feature| &mut feature.parts).flatten();
        points.for_each(|point| *point = sample_from_map.transform_point2(*point) * grid.spacing);
        return Ok(list);
    }
    let grid = layers.earth().grid.as_ref().ok_or(unplaced)?;
    let surfaces = Vec::from_iter(layers.terrains().filter_map(|(_, ground)| ground.surface.as_deref()));
    let near = list.into_par_iter().filter(|feature| surfaces.iter().any(|surface| may_touch(feature, surface)));
    let placed = near.map(|mut feature| {
        progress(0.8);
        feature.parts = feature.parts.iter().flat_map(|part| projected(part, feature.shape, grid)).collect();
        feature
    });
    Ok(placed.filter(|feature| !feature.parts.is_empty()).collect())
}

/// By a circle round each. A projection may give nonsense for what is far from its map.
fn may_touch(feature: &Feature, surface: &Surface) -> bool {
    let Some([low, high]) = vector::bounds(feature.parts.iter().flatten()) else { return false };
    let middle = surface.up(surface.middle());
    let corners =
        [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE].map(|corner| surface.up(2.0 * surface.middle() * corner));
    let radius = corners.into_iter().map(|corner| corner.angle_between(middle)).fold(0.0, f64::max);
    let reach = 1.1 * radius + (low.distance(high) / 2.0).to_radians() + 1e-6;
    surface.is_wide() || vector::place(low.midpoint(high)).up().angle_between(middle) <= reach
}

/// A line is broken where the projection doesn't reach. A ring just goes without those points.
fn projected(degrees: &[DVec2], shape: Shape, grid: &Surface) -> Vec<Vec<DVec2>> {
    let edges = degrees.par_windows(2).with_min_len(4096).flat_map_iter(|edge| {
        let mut step = edge[1] - edge[0];
        // A track crosses the 180th meridian by the short way.
        if shape == Shape::Line {
            step.x -= 360.0 * (step.x / 360.0).round();
        }
        let pieces = (step.length() / LONGEST_EDGE).clamp(1.0, MOST_PIECES).ceil();
        (1..=pieces as u32).map(move |piece| edge[0] + step * f64::from(piece) / pieces)
    });
    let on_grid = |degrees| Some(grid.flat_point(vector::place(degrees), 0.0)?.xz());
    let mut points: Vec<_> = rayon::iter::once(degrees[0]).chain(edges).map(on_grid).collect();
    if shape == Shape::Area {
        points.retain(Option::is_some);
    }
    let runs = points.split(Option::is_none).filter(|run| !run.is_empty());
    runs.map(|run| unwrapped(run.iter().flatten().copied().collect(), grid)).collect()
}

/// With no jump where the map repeats, and in the lap that is nearest to the grid's middle.
fn unwrapped(mut points: Vec<DVec2>, grid: &Surface) -> Vec<DVec2> {
    for index in 1..points.len() {
        points[index] = grid.nearest_lap(points[index], points[index - 1]);
    }
    let middle = vector::bounds(&points).map_or(DVec2::ZERO, |[low, high]| low.midpoint(high));
    let shift = grid.nearest_lap(middle, grid.middle() * grid.spacing) - middle;
    points.iter_mut().for_each(|point| *point += shift);
    points
}
