//! The pivot strategies. A few candidates are scored on a sample of the faces, which costs no more than the split.

use super::super::partition::{self, BspFace};
use super::super::polygon::DPlane;
use super::Pivot;

const SAMPLED_FACES: usize = 256;
/// On a convex shape, every face has all the others behind it. Past this share on one side, the strategies that
/// seek balance also try planes across the axes.
const LOPSIDED: f32 = 0.9;
/// With no more faces than this, even a lopsided tree is shallow.
const FEW_FACES: usize = 32;

/// What a plane does to the faces.
#[derive(Clone, Copy)]
pub struct SplitCounts {
    pub splits: i32,
    /// |front − back|
    pub imbalance: i32,
    pub coplanar: i32,
}

#[derive(Clone, Copy)]
pub struct PivotChooser {
    pub candidates: usize,
    pub thickness: f64,
}

impl PivotChooser {
    pub fn choose(self, faces: &[BspFace], pivot: Pivot, seed: u64) -> Option<DPlane> {
        let first_from = |start: usize| faces[start..].iter().chain(faces).find_map(|face| DPlane::of(&face.polygon));
        match pivot {
            Pivot::FirstFace => first_from(0),
            // Seeded by the faces, so that the tree doesn't depend on the order in which threads run.
            Pivot::Random => {
                let place = faces.first()?.polygon[0].element_sum().to_bits();
                first_from(fastrand::Rng::with_seed(seed ^ place ^ faces.len() as u64).usize(..faces.len()))
            }
            Pivot::FewestSplits => self.best(faces, false, |counts| (counts.splits, counts.imbalance)),
            Pivot::BestBalance => self.best(faces, true, |counts| (counts.imbalance, counts.splits)),
            Pivot::Score => self.best(faces, true, |counts| 2 * counts.splits + counts.imbalance - counts.coplanar),
        }
    }

    pub fn best<Cost: Ord>(
        self,
        faces: &[BspFace],
        seeks_balance: bool,
        cost: impl Fn(SplitCounts) -> Cost,
    ) -> Option<DPlane> {
        let sample = partition::sample(faces, SAMPLED_FACES);
        let try_out = |plane: DPlane| {
            let mut sides = [0_i32; 4];
            sample.clone().for_each(|face| sides[face.side(plane, self.thickness) as usize] += 1);
            let [front, back, splits, coplanar] = sides;
            (plane, SplitCounts { splits, imbalance: (front - back).abs(), coplanar })
        };
        let candidates = partition::sample(faces, self.candidates).filter_map(|face| DPlane::of(&face.polygon));
        let mut best = candidates.map(try_out).min_by_key(|(_, counts)| cost(*counts))?;
        let is_lopsided = best.1.imbalance as f32 > (2.0 * LOPSIDED - 1.0) * sample.clone().count() as f32;
        if seeks_balance && is_lopsided && faces.len() > FEW_FACES {
            let across_axes = partition::median_planes(faces, self.thickness).map(try_out);
            best = std::iter::once(best).chain(across_axes).min_by_key(|(_, counts)| cost(*counts))?;
        }
        Some(best.0)
    }
}
