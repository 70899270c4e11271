//! The part of a terrain that a first view should show.

use glam::{DVec3, UVec2, Vec3Swizzles, dvec3, uvec2};

use super::grid::TileId;
use super::pyramid::Terrain;

/// The whole terrain is the subject if ground fills this share of the square on its longer side.
const LEAST_WHOLE_SHARE: f64 = 0.2;
/// Otherwise it is the largest square found whose tiles are one in this many.
const SPARSEST_PART: usize = 3;
/// Squares are tried around this many tiles.
const CANDIDATES: usize = 33;
/// A part's heights are read at no more than this many samples each way.
const MOST_SAMPLES: u32 = 256;

impl Terrain {
    /// The lowest and highest corner of the ground, in metres and with no exaggeration. Stray samples are left out.
    pub(crate) fn bounds(&self) -> [DVec3; 2] {
        let ([first, last], [low, high]) = (self.footprint(), self.robust_range());
        [(first, low), (last, high)].map(|(sample, height)| self.place_of(sample, height))
    }

    fn place_of(&self, sample: UVec2, height: f32) -> DVec3 {
        dvec3(sample.x.into(), height.into(), sample.y.into()) * self.grid.scale(1.0)
    }

    /// The bounds, or if the ground is a long strip or scattered tiles, those of a part that is worth a picture.
    pub(crate) fn subject(&self) -> [DVec3; 2] {
        let whole = self.bounds();
        let samples = self.grid.size.as_dvec2().element_product() - self.summary.voids as f64;
        let longer_side = (whole[1] - whole[0]).xz().max_element();
        let is_compact = samples * self.grid.spacing.element_product() >= longer_side.powi(2) * LEAST_WHOLE_SHARE;
        let part = if is_compact { None } else { self.densest_square().and_then(|square| self.ground_in(square)) };
        part.map_or(whole, |part| part.map(|corner| corner.clamp(whole[0], whole[1])))
    }

    /// Its first and last sample.
    fn densest_square(&self) -> Option<[UVec2; 2]> {
        let tiles: Vec<_> = self.tiles.finest(&self.grid).collect();
        let largest_around = |centre: UVec2| {
            let mut reaches: Vec<_> = tiles.iter().map(|&tile| tile.chebyshev_distance(centre) as usize).collect();
            reaches.sort_unstable();
            let counted = (1..).zip(reaches).filter(|&(count, reach)| count * SPARSEST_PART >= (2 * reach + 1).pow(2));
            counted.last().unwrap_or_default()
        };
        // Of equals, the one nearest the middle of the list wins.
        let candidates = (0..tiles.len()).step_by(tiles.len() / CANDIDATES + 1).map(|i| (largest_around(tiles[i]), i));
        let ((_, reach), best) =
            candidates.max_by_key(|&((count, _), i)| (count, std::cmp::Reverse(i.abs_diff(tiles.len() / 2))))?;
        let corners = [tiles[best].saturating_sub(UVec2::splat(reach as u32)), tiles[best] + reach as u32 + 1];
        Some(corners.map(|index| TileId { level: 0, index }.origin().min(self.grid.size - 1)))
    }

    /// The box of the ground between two samples.
    fn ground_in(&self, [first, last]: [UVec2; 2]) -> Option<[DVec3; 2]> {
        let level = (last - first).max_element().div_ceil(MOST_SAMPLES).next_power_of_two().ilog2();
        let (start, size) = (first >> level, (last >> level) - (first >> level) + 1);
        let heights = (0..).zip(self.read(level, start.as_ivec2(), size)).filter(|(_, height)| !height.is_nan());
        let points =
            heights.map(|(i, height)| [self.place_of((start + uvec2(i % size.x, i / size.x)) << level, height); 2]);
        let [low, high] = points.reduce(|[low, high], [point, _]| [low.min(point), high.max(point)])?;
        (low.xz() != high.xz()).then_some([low, high])
    }
}
