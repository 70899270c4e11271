//! Cast shadows, sky light and the shore, as pages beside the slopes.

use std::sync::Arc;

use glam::{DAffine2, DMat2, DVec2, DVec3, IVec2, Mat2, UVec2, Vec2, uvec2};

use super::clipmap::{PAGE_SIDE, Texel, TexelSource};
use super::horizons::{Horizons, PENUMBRA};
use super::{Overview, Sea};
use crate::geo::Surface;
use crate::terrain::Terrain;

const SIDE: usize = PAGE_SIDE as usize;
/// The radians by which the sun clears the horizon at the top of a texel's range. `relief.wgsl` has the same.
const CLEARANCE_RANGE: f32 = 0.12;

/// A terrain with its coarse heights and its place.
#[derive(Clone)]
pub struct Landform {
    pub terrain: Arc<Terrain>,
    pub overview: Arc<Overview>,
    /// `None` if it has no place.
    pub surface: Option<Arc<Surface>>,
}

/// All that decides where light falls on a terrain.
pub struct LightConditions {
    own: Landform,
    /// Those whose mountains stand where it has no ground, in the order that they are asked.
    others: Vec<Landform>,
    sea: Option<Arc<Sea>>,
    /// The height of any water that hides the ground below it, with no exaggeration.
    floor: f32,
    /// Towards the sun: in planet space, or in the grid's own if it is flat.
    sun: DVec3,
    exaggeration: f64,
    /// The planet's, less the light's own.
    pub(super) curvature: f64,
    /// As it is shown, from the lowest ground to the highest of any terrain.
    relief: f64,
    /// In samples. Nothing farther is searched.
    pub(super) reach: f64,
}

/// How the ground and the sun lie around a block of texels.
pub(super) struct Bearings {
    pub metres_from_texels: Mat2,
    /// Towards the sun, in texels: exactly one along the axis that is nearer to it.
    pub sun_step: Vec2,
    pub sun_step_metres: f32,
    /// The sine of the sun's elevation at the first texel, and what each column and row adds.
    pub sun_height: f32,
    pub sun_rise: Vec2,
    /// In metres. No shadow that falls here is longer.
    pub shadow_length: f32,
}

impl LightConditions {
    /// `refraction` is a share of the planet's curvature, or `None` if the terrain is shown flat.
    pub fn new(
        mut own: Landform,
        others: &[Landform],
        sea: Option<Arc<Sea>>,
        sun: DVec3,
        exaggeration: f64,
        refraction: Option<f64>,
    ) -> Self {
        own.surface.take_if(|_| refraction.is_none());
        let radius = own
            .surface
            .as_ref()
            .map_or(f64::INFINITY, |surface| surface.ellipsoid.radius_at(surface.place(surface.middle())));
        let curvature = (1.0 - refraction.unwrap_or_default()).max(0.0) / radius;
        let others =
            Vec::from_iter(others.iter().filter(|other| own.surface.is_some() && other.surface.is_some()).cloned());
        let all = || others.iter().chain([&own]).map(|landform| &landform.terrain);
        let highest = all().map(|terrain| terrain.summary.max).fold(f32::MIN, f32::max);
        let relief = f64::from(highest - own.terrain.summary.min) * exaggeration;
        let widest = all().map(|terrain| terrain.grid.extent().max_element()).fold(0.0, f64::max);
        // Two summits see each other over the bulge between them from this far.
        let reach = widest.min(2.0 * (2.0 * relief / curvature).sqrt()) / own.terrain.grid.spacing.min_element();
        let floor = if sea.as_ref().is_some_and(|sea| sea.has_bed) { 0.0 } else { f32::MIN };
        Self { own, others, sea, floor, sun, exaggeration, curvature, relief, reach }
    }

    /// Ground below a water `level` casts no shadow, and light falls on the water in its place.
    pub fn flooded(self, level: Option<f64>) -> Self {
        Self { floor: level.map_or(self.floor, |level| level as f32), ..self }
    }

    /// Over a point of the grid, the shown heights below which the sun is wholly hidden and above which it is wholly
    /// seen. They come from the coarse heights, so no disk is read.
    pub fn shadow_top(&self, point: DVec2) -> [f32; 2] {
        let Landform { terrain, overview, .. } = &self.own;
        let (sample, cell) = (point / terrain.grid.spacing, f32::from(1_u16 << overview.level.min(15)));
        let bearings = self.bearings(0, sample.round().as_ivec2(), UVec2::ONE);
        let slopes = [PENUMBRA, -PENUMBRA].map(|edge| (bearings.sun_height.clamp(-0.99, 0.99).asin() + edge).tan());
        // The first cells are the ground that the point stands on, which the coarse heights know too little of.
        let (mut tops, mut steps) = ([-1e9_f32, -1e9 + 1e3], 2.0 * cell);
        while steps * bearings.sun_step_metres < bearings.shadow_length && f64::from(steps) < self.reach {
            let metres = steps * bearings.sun_step_metres;
            let height = overview.height_at(sample + (bearings.sun_step * steps).as_dvec2()) * self.exaggeration as f32;
            let level = height - metres * metres * self.curvature as f32 / 2.0;
            tops = [0, 1].map(|edge| tops[edge].max(level - slopes[edge] * metres));
            steps += (steps / 32.0).max(cell);
        }
        tops
    }

    pub(super) fn bearings(&self, level: u32, first: IVec2, size: UVec2) -> Bearings {
        let (grid, samples) = (&self.own.terrain.grid, f64::from(1 << level));
        // Off a pole, where a row has no length.
        let (least, most) = (DVec2::splat(0.25), grid.size.as_dvec2() - 1.25);
        let middle = ((first.as_dvec2() + (size - 1).as_dvec2() / 2.0) * samples).clamp(least, most);
        let (up, tangents) = match &self.own.surface {
            Some(surface) => (surface.up(middle), surface.tangents(middle)),
            None => (DVec3::Y, [DVec3::X, DVec3::Z]),
        };
        let [along, down] = [0, 1].map(|axis| tangents[axis] * grid.spacing[axis] * samples);
        let level_axes = [along.normalize(), along.normalize().cross(up)];
        let flattened = |vector: DVec3| DVec2::from(level_axes.map(|axis| axis.dot(vector)));
        let metres_from_texels = DMat2::from_cols(flattened(along), flattened(down));
        let towards = (metres_from_texels.inverse() * flattened(self.sun)).normalize_or(DVec2::X);
        let sun_step = towards / towards.abs().max_element();

        let per_radius = self.own.surface.as_ref().map_or(0.0, |surface| surface.ellipsoid.equatorial.recip());
        let sun_rise = DVec2::new(along.dot(self.sun), down.dot(self.sun)) * per_radius;
        let lowest_sine = up.dot(self.sun) - sun_rise.abs().dot(size.as_dvec2()) / 2.0;
        let slope = (lowest_sine.clamp(-1.0, 1.0).asin() - 2.0 * f64::from(PENUMBRA)).max(-1.0).tan();
        // Where a ray to the sun has risen above all the ground, which falls away beneath it.
        let rise = slope + (slope * slope + 2.0 * self.curvature * self.relief).sqrt();
        Bearings {
            metres_from_texels: metres_from_texels.as_mat2(),
            sun_step: sun_step.as_vec2(),
            sun_step_metres: (metres_from_texels * sun_step).length().max(1e-6) as f32,
            sun_height: (up.dot(self.sun) + sun_rise.dot(first.as_dvec2() - middle / samples)) as f32,
            sun_rise: sun_rise.as_vec2(),
            shadow_length: (2.0 * self.relief / rise.max(1e-9)) as f32,
        }
    }

    /// As [`Terrain::read`], exaggerated, with the water's surface in place of its bed and other terrains in place of voids.
    pub(super) fn shown_heights(&self, level: u32, first: IVec2, size: UVec2) -> Vec<f32> {
        let mut heights = self.own.overview.read(&self.own.terrain, level, first, size);
        for other in &self.others {
            if !heights.iter().any(|height| height.is_nan()) {
                break;
            }
            let Some(sample_from_texel) = self.texels_on(other, level, first, size) else { continue };
            for (i, height) in (0..).zip(&mut heights).filter(|(_, height)| height.is_nan()) {
                *height = other
                    .overview
                    .height_at(sample_from_texel.transform_point2(uvec2(i % size.x, i / size.x).as_dvec2()));
            }
        }
        let floor = self.floor;
        for height in &mut heights {
            *height = if *height < floor { floor } else { *height } * self.exaggeration as f32;
        }
        heights
    }

    /// From a rectangle of texels to another terrain's samples.
    fn texels_on(&self, other: &Landform, level: u32, first: IVec2, size: UVec2) -> Option<DAffine2> {
        let (own, other) = (self.own.surface.as_ref()?, other.surface.as_ref()?);
        let sample = |texel: DVec2| other.sample(own.place((first.as_dvec2() + texel) * f64::from(1 << level)));
        let middle = size.as_dvec2() / 2.0;
        let centre = sample(middle)?;
        let linear = DMat2::from_cols(sample(middle + DVec2::X)? - centre, sample(middle + DVec2::Y)? - centre);
        Some(DAffine2::from_mat2_translation(linear, centre - linear * middle))
    }
}

/// Four bytes, of which all but the second have their zero at 128:
///
/// 1. By how much the sun clears the horizon. The shader finds the shadow's edge between texels from this.
/// 2. The share of the sky that is seen.
/// 3. On land, how hollow the ground is, with no exaggeration. At sea, the depth.
/// 4. How far out to sea the texel lies, near the shore.
pub struct LightTexels(pub Arc<LightConditions>);

impl LightTexels {
    /// Fills in the first byte.
    fn cast_shadows(horizons: &Horizons, texels: &mut [Texel]) {
        let clearance = horizons.sun_clearance();
        for (y, texels) in texels.chunks_mut(SIDE).enumerate() {
            texels
                .iter_mut()
                .zip(clearance.row(y))
                .for_each(|(texel, angle)| texel[0] = signed_byte(angle / CLEARANCE_RANGE));
        }
    }

    fn horizons(&self, level: u32, first: UVec2) -> Horizons {
        Horizons::new(&self.0, level, first.as_ivec2(), UVec2::splat(PAGE_SIDE))
    }
}

/// From −1 to 1.
#[inline(always)]
pub(super) fn signed_byte(value: f32) -> u8 {
    (128.0 + 127.5 * value) as u8
}

/// A texel with no ground takes a neighbour's value, since filtering reaches it.
fn pad_voids(horizons: &Horizons, texels: &mut [Texel]) {
    const AROUND: [[i32; 2]; 8] = [[-1, 0], [0, -1], [1, 0], [0, 1], [-1, -1], [1, 1], [1, -1], [-1, 1]];
    let has_ground =
        Vec::from_iter((0..PAGE_SIDE * PAGE_SIDE).map(|i| horizons.has_ground(uvec2(i % PAGE_SIDE, i / PAGE_SIDE))));
    for (y, row) in has_ground.chunks(SIDE).enumerate() {
        let is_near_ground = has_ground[y.saturating_sub(1) * SIDE..(y + 2).min(SIDE) * SIDE].contains(&true);
        for x in (0..SIDE).filter(|&x| is_near_ground && !row[x]) {
            let beside = |[right, down]: [i32; 2]| {
                let [x, y] = [x as i32 + right, y as i32 + down].map(|at| at.clamp(0, SIDE as i32 - 1) as usize);
                y * SIDE + x
            };
            if let Some(source) = AROUND.into_iter().map(beside).find(|&index| has_ground[index]) {
                texels[y * SIDE + x] = texels[source];
            }
        }
    }
}

impl TexelSource for LightTexels {
    fn size(&self) -> UVec2 {
        self.0.own.terrain.grid.size
    }

    fn texel_from_world(&self) -> DAffine2 {
        self.0.own.terrain.grid.sample_from_world()
    }

    fn page(&self, level: u32, first: UVec2) -> Vec<Texel> {
        let (horizons, mut texels) = (self.horizons(level, first), vec![[0; 4]; SIDE * SIDE]);
        let (sky, hollowness) = (horizons.sky_visibility(), horizons.hollowness());
        let half_way = 0.15 * self.0.exaggeration as f32;
        for (y, texels) in texels.chunks_mut(SIDE).enumerate() {
            for ((texel, sky), hollow) in texels.iter_mut().zip(sky.row(y)).zip(hollowness.row(y)) {
                *texel = [0, (sky * 255.0 + 0.5) as u8, signed_byte(hollow / (hollow.abs() + half_way)), 0];
            }
        }
        Self::cast_shadows(&horizons, &mut texels);
        if let Some(sea) = &self.0.sea {
            sea.paint(&self.0.own, level, first, &mut texels);
        }
        pad_voids(&horizons, &mut texels);
        texels
    }

    /// Only the sun has moved.
    fn page_again(&self, level: u32, first: UVec2, old: &[Texel]) -> Vec<Texel> {
        let (horizons, mut texels) = (self.horizons(level, first), old.to_vec());
        Self::cast_shadows(&horizons, &mut texels);
        pad_voids(&horizons, &mut texels);
        texels
    }
}

#[cfg(test)]
mod tests;
