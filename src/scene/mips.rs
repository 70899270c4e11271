//! Mip levels (Williams 1983), made a row at a time, so that an image need never be held at full size.
//!
//! Each level is the box filter of the one before. So a level is the same whether it was decoded directly or is part
//! of a longer chain, and what is drawn doesn't depend on what was resident before.

use glam::{UVec2, Vec4};

use super::Texture;

/// sRGB red, green and blue, and straight alpha.
pub type Texel = [u8; 4];

/// Rounded down, as GPUs have it.
pub fn mip_size(size: UVec2, level: u32) -> UVec2 {
    (size >> level).max(UVec2::ONE)
}

/// Down to a single texel.
pub fn mip_count(size: UVec2) -> u32 {
    size.max_element().max(1).ilog2() + 1
}

/// An image, and then each halving of it down to one texel.
#[derive(Debug, PartialEq)]
pub struct MipChain(Vec<Texture>);

impl MipChain {
    pub fn new(finest: Texture) -> Self {
        let halved = |image: &Texture| {
            let size = UVec2::from(image.dimensions());
            if size == UVec2::ONE {
                return None;
            }
            let mut downsampler = Downsampler::new(size, 1);
            rows(image).for_each(|row| downsampler.push(row));
            downsampler.finish()
        };
        Self(std::iter::successors(Some(finest), halved).collect())
    }

    /// Finest first.
    pub fn levels(&self) -> &[Texture] {
        &self.0
    }

    pub fn without_finest(&self, count: u32) -> Self {
        Self(self.0[count as usize..].to_vec())
    }

    pub fn into_finest(mut self) -> Texture {
        self.0.swap_remove(0)
    }
}

pub fn rows(image: &Texture) -> impl Iterator<Item = &[Texel]> {
    image.as_chunks().0.chunks(image.width().max(1) as usize).take(image.height() as usize)
}

/// Takes an image's rows from the top, and keeps one of its mip levels.
pub struct Downsampler {
    halvings: Vec<Halving>,
    size: UVec2,
    texels: Vec<Texel>,
}

impl Downsampler {
    pub fn new(size: UVec2, level: u32) -> Self {
        let halvings = (0..level).map(|above| Halving::new(mip_size(size, above))).collect();
        let size = mip_size(size, level);
        Self { halvings, size, texels: Vec::with_capacity(size.x as usize * size.y as usize) }
    }

    pub fn push(&mut self, row: &[Texel]) {
        if let Some(row) = self.halvings.iter_mut().try_fold(row, |row, halving| halving.push(row)) {
            self.texels.extend_from_slice(row);
        }
    }

    /// `None` if rows are missing.
    pub fn finish(self) -> Option<Texture> {
        Texture::from_raw(self.size.x, self.size.y, self.texels.into_flattened())
    }
}

struct Halving {
    /// Of the image that comes in.
    size: UVec2,
    rows_taken: u32,
    /// Where both sides are even: the upper row of a pair.
    upper: Vec<Texel>,
    /// Otherwise: the weighted rows so far.
    sums: Vec<Vec4>,
    halved: Vec<Texel>,
}

impl Halving {
    fn new(size: UVec2) -> Self {
        let halved = vec![[0; 4]; mip_size(size, 1).x as usize];
        Self { size, rows_taken: 0, upper: Vec::new(), sums: Vec::new(), halved }
    }

    /// Gives any row that this one completes.
    fn push(&mut self, row: &[Texel]) -> Option<&[Texel]> {
        let y = self.rows_taken;
        self.rows_taken += 1;
        let is_complete = if self.size % 2 == UVec2::ZERO { self.push_even(y, row) } else { self.push_odd(y, row) };
        is_complete.then_some(&self.halved)
    }

    fn push_even(&mut self, y: u32, row: &[Texel]) -> bool {
        let is_lower = y % 2 == 1;
        if is_lower {
            average_squares(&self.upper, row, &mut self.halved);
        } else {
            row.clone_into(&mut self.upper);
        }
        is_lower
    }

    /// Along an odd side, each new texel covers a little more than two old ones, and shares one with its neighbour.
    fn push_odd(&mut self, y: u32, row: &[Texel]) -> bool {
        let [width, height] = self.size.to_array();
        let add_row = |sums: &mut Vec<Vec4>, weight: f32| {
            sums.resize(row.len(), Vec4::ZERO);
            sums.iter_mut().zip(row).for_each(|(sum, texel)| *sum += weight * Vec4::from(texel.map(f32::from)));
        };
        let ends_shared = height % 2 == 1 && y.is_multiple_of(2) && y > 0;
        let (target, tap) = if ends_shared { (y / 2 - 1, 2) } else { (y / 2, y as usize % 2) };
        add_row(&mut self.sums, box_weights(height, target)[tap]);
        if !(ends_shared || height == 1 || height.is_multiple_of(2) && tap == 1) {
            return false;
        }
        for (x, texel) in (0..).zip(&mut self.halved) {
            let taps = self.sums[2 * x as usize..].iter().zip(box_weights(width, x));
            let mean = taps.fold(Vec4::splat(0.5), |mean, (&sum, weight)| mean + weight * sum);
            *texel = mean.to_array().map(|level| level as u8);
        }
        self.sums.clear();
        if ends_shared {
            add_row(&mut self.sums, box_weights(height, y / 2)[0]);
        }
        true
    }
}

/// How much of texel `index` of a halved side comes from each of the three old texels from `2 × index` on.
fn box_weights(side: u32, index: u32) -> [f32; 3] {
    match side {
        1 => [1.0, 0.0, 0.0],
        _ if side.is_multiple_of(2) => [0.5, 0.5, 0.0],
        _ => [side / 2 - index, side / 2, index + 1].map(|share| share as f32 / side as f32),
    }
}

/// Two channels are summed at once, in the halves of a `u32`.
#[multiversion::multiversion(targets = "simd")]
fn average_squares(upper: &[Texel], lower: &[Texel], out: &mut [Texel]) {
    const ALTERNATE_BYTES: u32 = 0x00ff_00ff;
    for ((out, upper), lower) in out.iter_mut().zip(upper.as_chunks::<2>().0).zip(lower.as_chunks::<2>().0) {
        let square = [upper[0], upper[1], lower[0], lower[1]].map(u32::from_le_bytes);
        let mean = |shift: u32| {
            let sum = square.iter().fold(0x0002_0002, |sum, texel| sum + (texel >> shift & ALTERNATE_BYTES));
            (sum >> 2 & ALTERNATE_BYTES) << shift
        };
        *out = (mean(0) | mean(8)).to_le_bytes();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The mean over the area that a texel of the halved image covers.
    fn covered_mean(image: &Texture, at: UVec2, channel: usize) -> f64 {
        let size = UVec2::from(image.dimensions());
        let span = size.as_dvec2() / mip_size(size, 1).as_dvec2();
        let low = at.as_dvec2() * span;
        let share = |(x, y, texel): (u32, u32, &image::Rgba<u8>)| {
            let corner = UVec2::new(x, y).as_dvec2();
            let overlap = ((corner + 1.0).min(low + span) - corner.max(low)).max(glam::DVec2::ZERO);
            overlap.element_product() * f64::from(texel[channel])
        };
        image.enumerate_pixels().map(share).sum::<f64>() / span.element_product()
    }

    #[test]
    fn each_level_is_the_area_mean_of_the_last_and_the_same_when_made_directly() {
        let mut rng = fastrand::Rng::with_seed(1);
        for size in (1..=13).flat_map(|width| (1..=13).map(move |height| UVec2::new(width, height))) {
            let image = Texture::from_fn(size.x, size.y, |_, _| rng.u32(..).to_le_bytes().into());
            let chain = MipChain::new(image.clone());
            assert_eq!(chain.levels().len() as u32, mip_count(size));
            for (level, pair) in (1..).zip(chain.levels().windows(2)) {
                for (x, y, texel) in pair[1].enumerate_pixels() {
                    let miss = |channel| f64::from(texel[channel]) - covered_mean(&pair[0], UVec2::new(x, y), channel);
                    assert!((0..4).all(|channel| miss(channel).abs() < 0.501), "{size}, level {level}");
                }
                let mut direct = Downsampler::new(size, level);
                rows(&image).for_each(|row| direct.push(row));
                assert_eq!(direct.finish().as_ref(), Some(&pair[1]));
            }
        }
    }
}
