//! Cast shadows and valley shading, as one map over the whole terrain.
//!
//! Both are sweeps down the rows of a height grid, each row needing only the one before, so they
//! take a few milliseconds and follow the sun as it is dragged.

use glam::{DVec3, IVec2, UVec2, Vec2, Vec2Swizzles, Vec3Swizzles};

use crate::geometry::lanes::larger;
use crate::terrain::Terrain;

/// Enough for a whole SRTM tile of 1201 × 1201, in a texture that any adapter has.
const MOST_TEXELS: usize = 1_500_000;
const LONGEST_SIDE: u32 = 8192;
/// Two floats here, and two bytes in a [`LightMap`] and again in its texture.
const BYTES_A_TEXEL: usize = 12;
/// Radians either side of the sun that still give some light. Wider than the real sun, to hide the texels.
const PENUMBRA: f64 = 0.035;

pub struct LightMap {
    pub size: UVec2,
    /// Texels are 2^level samples apart.
    pub level: u32,
    /// How much of the sun is seen, and how far the ground stands above its surroundings (128 is level).
    pub texels: Vec<[u8; 2]>,
}

#[derive(Clone)]
struct CoarseGrid {
    width: usize,
    values: Vec<f32>,
}

/// What a terrain's [`LightMap`] is made from, for any sun.
pub struct Lighting {
    level: u32,
    size: UVec2,
    spacing: Vec2,
    heights: CoarseGrid,
    /// As a slope, without exaggeration.
    prominence: Vec<f32>,
}

impl Lighting {
    /// Coarser, if it would take more than `bytes`.
    pub fn new(terrain: &Terrain, bytes: usize) -> Self {
        let (grid, most) = (terrain.grid, (bytes / BYTES_A_TEXEL).clamp(1 << 12, MOST_TEXELS));
        let fits = |size: UVec2| size.max_element() <= LONGEST_SIDE && size.element_product() as usize <= most;
        let level = (0..).find(|&level| fits(grid.size_at(level))).unwrap_or_default();
        let (size, spacing) = (grid.size_at(level), (grid.spacing * f64::from(1 << level)).as_vec2());
        let heights = CoarseGrid { width: size.x as usize, values: terrain.read(level, IVec2::ZERO, size) };
        let metres = spacing.element_product().sqrt();
        let around = |texels: f32| {
            heights
                .clone()
                .blurred(texels * metres / spacing.y)
                .transposed()
                .blurred(texels * metres / spacing.x)
                .transposed()
        };
        let (near, far) = (around(3.0), around(18.0));
        let means = near.values.iter().zip(&far.values);
        let prominence = heights
            .values
            .iter()
            .zip(means)
            .map(|(own, (near, far))| ((own - near) / 3.0 + (own - far) / 18.0) / metres);
        Self { level, size, spacing, prominence: prominence.collect(), heights }
    }

    /// Bytes held here, and by one [`LightMap`] and its texture.
    pub fn memory(&self) -> usize {
        self.heights.values.len() * BYTES_A_TEXEL
    }

    /// The coarse heights, row by row, and how many there are each way.
    pub fn heights(&self) -> (&[f32], UVec2) {
        (&self.heights.values, self.size)
    }

    /// `sun` points at the sun.
    pub fn light(&self, sun: DVec3, exaggeration: f64) -> LightMap {
        let slopes =
            [-PENUMBRA, PENUMBRA].map(|off| ((sun.y.asin() + off).clamp(0.0, 1.55).tan() / exaggeration) as f32);
        let towards = sun.xz().as_vec2().normalize_or(Vec2::Y) / self.spacing;
        let sunlit = if towards.y.abs() >= towards.x.abs() {
            self.heights.sunlit(towards, slopes)
        } else {
            self.heights.transposed().sunlit(towards.yx(), slopes).transposed()
        };
        let texels = sunlit.values.iter().zip(&self.prominence).map(|(&sunlit, &prominence)| {
            let shown = if prominence.is_nan() { 0.0 } else { prominence * exaggeration as f32 };
            [(sunlit * 255.0) as u8, (128.0 + 127.0 * shown / (shown.abs() + 0.3)) as u8]
        });
        LightMap { size: self.size, level: self.level, texels: texels.collect() }
    }
}

impl CoarseGrid {
    fn transposed(&self) -> Self {
        const BLOCK: usize = 16;
        let (height, mut values) = (self.values.len() / self.width, vec![0.0; self.values.len()]);
        for (block, rows) in self.values.chunks(BLOCK * self.width).enumerate() {
            for (x, column) in values.chunks_mut(height).enumerate() {
                column[block * BLOCK..]
                    .iter_mut()
                    .zip(rows[x..].iter().step_by(self.width))
                    .for_each(|(to, from)| *to = *from);
            }
        }
        Self { width: height, values }
    }

    /// A mean that fades over `rows` up and down each column, and starts afresh after a void.
    fn blurred(mut self, rows: f32) -> Self {
        let weight = 1.0 / (1.0 + rows);
        let mut lines: Vec<_> = self.values.chunks_mut(self.width).collect();
        for _ in 0..2 {
            let mut mean = vec![f32::NAN; self.width];
            for line in &mut lines {
                for (mean, value) in mean.iter_mut().zip(line.iter_mut()) {
                    *mean = if mean.is_nan() { *value } else { *mean + (*value - *mean) * weight };
                    *value = *mean;
                }
            }
            lines.reverse();
        }
        self
    }

    /// Carries the tops of two shadows, of the sun's lower and upper edge, away from the sun.
    /// `towards` is in texels per metre, and runs mostly along the columns.
    fn sunlit(&self, towards: Vec2, slopes: [f32; 2]) -> Self {
        const NO_SHADOW: f32 = -1e9;
        let (width, drift) = (self.width, towards.x / towards.y.abs());
        let drops = slopes.map(|slope| slope / towards.y.abs());
        let mut sunlit = Self { width, values: vec![0.0; self.values.len()] };
        let mut rows: Vec<_> = self.values.chunks(width).zip(sunlit.values.chunks_mut(width)).collect();
        if towards.y > 0.0 {
            rows.reverse();
        }
        // With a spare place at each end.
        let mut tops = [vec![NO_SHADOW; width + 2], vec![NO_SHADOW; width + 2]];
        let mut arriving = [vec![0.0; width], vec![0.0; width]];
        for (heights, sunlit) in rows {
            for ((tops, arriving), drop) in tops.iter_mut().zip(&mut arriving).zip(drops) {
                let beside = &tops[if drift > 0.0 { 2 } else { 0 }..];
                for (arriving, (own, beside)) in arriving.iter_mut().zip(tops[1..].iter().zip(beside)) {
                    *arriving = own + (beside - own) * drift.abs() - drop;
                }
                for (top, (&arriving, &height)) in tops[1..].iter_mut().zip(arriving.iter().zip(heights)) {
                    *top = larger(arriving, height);
                }
            }
            for ((sunlit, height), (highest, lowest)) in
                sunlit.iter_mut().zip(heights).zip(arriving[0].iter().zip(&arriving[1]))
            {
                *sunlit = 1.0 - larger(0.0, (highest - height) / (highest - lowest + 1e-6)).min(1.0);
            }
        }
        sunlit
    }
}

#[cfg(test)]
mod tests {
    use glam::{DVec2, dvec2, dvec3, uvec2};

    use super::*;
    use crate::terrain::Heightfield;

    #[test]
    fn shadows_fall_where_rays_to_the_sun_are_stopped() {
        let hill =
            |column: u32, row: u32| 160.0 * (-(uvec2(column, row).as_vec2() - 100.0).length_squared() / 300.0).exp();
        let terrain = Terrain::new(&Heightfield::from_fn(uvec2(201, 201), dvec2(4.0, 6.0), hill));
        let lighting = Lighting::new(&terrain, usize::MAX);
        for azimuth in 0..9 {
            let level = DVec2::from_angle(f64::from(azimuth) * 0.7);
            let sun = dvec3(level.x, 0.7, level.y).normalize();
            let (mut shaded, mut wrong) = (0, 0);
            for (i, [sunlit, _]) in (0..).zip(lighting.light(sun, 1.5).texels) {
                let point = dvec3(
                    f64::from(i % 201) * 4.0,
                    f64::from(hill(i % 201, i / 201)) * 1.5 + 0.1,
                    f64::from(i / 201) * 6.0,
                );
                let is_shaded = terrain.cast_ray(point, sun, 1.5).is_some();
                shaded += u32::from(is_shaded);
                wrong += u32::from(is_shaded != (sunlit < 128));
            }
            assert!(shaded > 800 && wrong * 8 < shaded, "{wrong} wrong for {shaded} in shadow");
        }
    }
}
