//! What is under a point, and what a ray meets first. Where terrains overlap, the finest that has ground there counts.

use glam::{DVec3, Vec3Swizzles};

use super::between::HeightAt;
use super::model::Part;
use super::terrain::Ground;
use super::{Layer, LayerData, Layers, LocalSpace};
use crate::analysis::Spot;

/// A ray goes on from this share beyond a hit that doesn't count.
const PAST_A_HIT: f64 = 1e-6;
/// A ray has met the sea once it is within this share of its length from sea level.
const SEA_TOLERANCE: f64 = 1e-7;

impl Layers {
    /// The terrain that counts at a point of the world, with the point on its grid and its height there as stored.
    fn ground_under(&self, point: DVec3, height: HeightAt) -> Option<(&Layer, &Ground, DVec3)> {
        self.finest_first().find_map(|(layer, ground)| {
            let own = self.on_grid(layer, ground, point)?;
            Some((layer, ground, own.with_y(self.height_or_slope(ground, point, own, height)?)))
        })
    }

    /// The height of the ground as it is shown, from what is in memory. It may be rough far from the camera.
    pub fn ground_height(&self, point: DVec3) -> Option<f64> {
        let (layer, _, own) = self.ground_under(point, Ground::resident_height_at)?;
        Some(layer.transform.to_world(own).y)
    }

    /// The exact height of the ground as it is shown, from the finest level of a pyramid even if that is not in sight.
    /// It may read the disk, and wait for the network.
    pub fn read_ground_height(&self, point: DVec3) -> Option<f64> {
        let shown = self.ground_under(point, Ground::read_height_at);
        let fetched = self.terrains().filter_map(|(layer, base)| {
            let own = self.on_grid(layer, base, point)?;
            let (height, fineness) = base.fetch_height_at(own.xz())?;
            Some((layer.transform.to_world(own.with_y(height)).y, fineness))
        });
        let all = fetched.chain(shown.map(|(layer, ground, own)| (layer.transform.to_world(own).y, ground.fineness())));
        all.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(height, _)| height)
    }

    /// The height of the ground at a point, raised to the surface of any sea that is drawn over it.
    pub(super) fn afloat(&self, point: DVec3, height: f64) -> f64 {
        let is_under_sea = || {
            let under = self.ground_under(point, Ground::resident_height_at);
            under.is_some_and(|(_, ground, own)| ground.is_under_sea(own.xz(), height))
        };
        if height < 0.0 && self.earth().shows_sea && is_under_sea() { 0.0 } else { height }
    }

    /// Whether a sea is drawn over any terrain's bathymetry.
    pub(super) fn shows_sea_over_bed(&self) -> bool {
        let has_bed = |ground: &Ground| ground.nature.sea.as_ref().is_some_and(|sea| sea.has_bed);
        self.earth().shows_sea && self.terrains().any(|(_, ground)| has_bed(ground))
    }

    /// As [`Self::ground_height`], but over any sea that is drawn.
    pub(super) fn surface_height(&self, point: DVec3) -> Option<f64> {
        Some(self.afloat(point, self.ground_height(point)?))
    }

    /// As [`Self::read_ground_height`], but over any sea that is drawn: what a camera must stay above.
    pub fn read_surface_height(&self, point: DVec3) -> Option<f64> {
        Some(self.afloat(point, self.read_ground_height(point)?))
    }

    /// As [`Self::read_surface_height`], from what has been fetched already. It may read the disk.
    pub fn read_shown_height(&self, point: DVec3) -> Option<f64> {
        Some(self.afloat(point, self.read_fetched_ground_height(point)?))
    }

    /// As [`Self::read_ground_height`], from what has been fetched already. It may read the disk.
    pub(super) fn read_fetched_ground_height(&self, point: DVec3) -> Option<f64> {
        let (layer, _, own) = self.ground_under(point, Ground::read_height_at)?;
        Some(layer.transform.to_world(own).y)
    }

    /// Whether a spot is on a bridge across a void, so that its height is no measurement. It may read the disk.
    pub fn is_on_bridge(&self, spot: Spot) -> bool {
        let under = self.ground_under(spot.point, Ground::read_height_at);
        spot.is_on_ground() && under.is_some_and(|(_, ground, own)| ground.terrain.is_bridged_at(own.xz()))
    }

    /// Whether a finer terrain takes this one's place at a point, from what is in memory.
    pub(super) fn is_covered(&self, ground: &Ground, point: impl Fn() -> DVec3) -> bool {
        self.has_finer(ground, point, Ground::resident_height_at)
    }

    fn has_finer(&self, ground: &Ground, point: impl Fn() -> DVec3, height: HeightAt) -> bool {
        let mut finer = self.finest_first().take_while(|(_, other)| !std::ptr::eq(*other, ground));
        finer.any(|(layer, other)| {
            let point = point();
            self.on_grid(layer, other, point).and_then(|own| self.height_or_slope(other, point, own, height)).is_some()
        })
    }

    /// The first surface along a ray, whose direction is in the local space of its start. A sea hides its bed, but not
    /// a model, which is drawn through the water. It may read the disk.
    pub fn pick(&self, from: DVec3, direction: DVec3) -> Option<Spot> {
        let (space, direction) = (self.earth().around(from), direction.normalize());
        let hit = self.first_hit(&space, direction);
        if let Some((to_sea, point)) = self.cast_at_sea(&space, direction)
            && hit.is_none_or(|(distance, layer)| to_sea < distance && matches!(layer.data, LayerData::Terrain(_)))
        {
            return Some(Spot::on_ground(point));
        }
        let (distance, layer) = hit?;
        let shown = space.world(from + direction * distance)?;
        let point = shown.with_y(layer.transform.true_height(shown.y));
        Some(Spot { point, footing: layer.transform.footing.unwrap_or(point.y) })
    }

    /// The part of a model that a ray meets first, and its layer, unless ground is in the way. It may read the disk.
    pub fn pick_part(&self, from: DVec3, direction: DVec3) -> Option<(&Layer, Part)> {
        let (space, direction) = (self.earth().around(from), direction.normalize());
        let (_, layer) = self.first_hit(&space, direction)?;
        let LayerData::Model(model) = &layer.data else { return None };
        let own = layer.placement(&space).inverse();
        Some((layer, model.part_on_ray(own.transform_point3(from), own.transform_vector3(direction))?))
    }

    /// How far a ray of unit length goes down to a sea that is drawn over its bed, and the point of the world there.
    fn cast_at_sea(&self, space: &LocalSpace, direction: DVec3) -> Option<(f64, DVec3)> {
        let (distance, point) = self.shows_sea_over_bed().then(|| cast_at_sea_level(space, direction))??;
        let (_, ground, bed) = self.ground_under(point, Ground::read_height_at)?;
        ground.is_under_sea(bed.xz(), bed.y).then_some((distance, point))
    }

    /// How far a ray of unit length goes to a terrain or a model, and which. It may read the disk.
    pub(super) fn first_hit(&self, space: &LocalSpace, direction: DVec3) -> Option<(f64, &Layer)> {
        let hits = self.all().filter_map(|layer| Some((self.cast_ray(layer, space, direction)?, layer)));
        let hit = hits.min_by(|a, b| a.0.total_cmp(&b.0));
        let at_join = self.terrains().nth(1).and_then(|(layer, _)| {
            let farthest = || self.bounds().distance(space.eye) + self.bounds().size().length();
            Some((self.cast_at_joins(space, direction, hit.map_or_else(farthest, |(distance, _)| distance))?, layer))
        });
        at_join.or(hit)
    }

    /// How far a ray of unit length goes from the eye to a layer.
    fn cast_ray(&self, layer: &Layer, space: &LocalSpace, direction: DVec3) -> Option<f64> {
        let ground = match &layer.data {
            LayerData::Terrain(ground) => ground,
            LayerData::Vector(_) => return None,
            LayerData::Model(model) => {
                let own = layer.placement(space).inverse();
                let hit = model.cast_ray(own.transform_point3(space.eye), own.transform_vector3(direction))?;
                return Some(hit.distance * layer.transform.scale);
            }
        };
        let (height_scale, mut start) = (layer.transform.height_scale(), 0.0);
        loop {
            let distance = match self.surface_of(ground).and(space.frame()) {
                Some(frame) => ground.cast_sight_line(frame, direction, start, height_scale)?,
                None => {
                    let from = space.eye + direction * start - layer.transform.origin();
                    start + ground.terrain.cast_ray(from, direction, height_scale)?
                }
            };
            let point = space.world(space.eye + direction * distance)?;
            if !self.has_finer(ground, || point, Ground::read_height_at) {
                return Some(distance);
            }
            start = distance + (distance + 1.0) * PAST_A_HIT;
        }
    }
}

/// By the secant method. Over a planet a ray's height is convex, so the steps never pass the first crossing.
fn cast_at_sea_level(space: &LocalSpace, direction: DVec3) -> Option<(f64, DVec3)> {
    let (mut distance, mut height, mut descent) = (0.0, space.eye.y, -direction.y);
    if height <= 0.0 {
        return None;
    }
    for _ in 0..40 {
        if descent <= 0.0 {
            return None;
        }
        let step = height / descent;
        distance += step;
        let point = space.world(space.eye + direction * distance)?;
        if point.y.abs() <= distance * SEA_TOLERANCE {
            return Some((distance, point.with_y(0.0)));
        }
        descent = (height - point.y) / step;
        height = point.y;
    }
    None
}
