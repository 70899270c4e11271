//! The pivot strategies. A few candidates are judged on a sample of the faces, so a node costs no more than its split.

use super::super::partition::{self, Face};
use super::super::polygon::{Cut, Side};
use super::Pivot;

const JURY: usize = 256;
/// On a convex shape, every face has all the others behind it. Past this share on one side, the strategies that
/// seek balance also try planes across the axes.
const LOPSIDED: f32 = 0.9;
/// So few faces make a short chain at worst.
const FEW: usize = 32;

/// What a plane does to the faces.
#[derive(Clone, Copy)]
pub struct Tally {
    pub splits: i32,
    /// |front − back|
    pub imbalance: i32,
    pub coplanar: i32,
}

#[derive(Clone, Copy)]
pub struct Chooser {
    pub candidates: usize,
    pub thickness: f64,
}

impl Chooser {
    pub fn choose(self, faces: &[Face], pivot: Pivot, seed: u64) -> Option<Cut> {
        let first_from = |start: usize| faces[start..].iter().chain(faces).find_map(|face| Cut::of(&face.polygon));
        match pivot {
            Pivot::FirstFace => first_from(0),
            // Seeded by the faces, so that the tree doesn't depend on the order in which threads run.
            Pivot::Random => {
                let place = faces.first()?.polygon[0].element_sum().to_bits();
                first_from(fastrand::Rng::with_seed(seed ^ place ^ faces.len() as u64).usize(..faces.len()))
            }
            Pivot::FewestSplits => self.best(faces, false, |tally| (tally.splits, tally.imbalance)),
            Pivot::BestBalance => self.best(faces, true, |tally| (tally.imbalance, tally.splits)),
            Pivot::Score => self.best(faces, true, |tally| 2 * tally.splits + tally.imbalance - tally.coplanar),
        }
    }

    pub fn best<Cost: Ord>(self, faces: &[Face], seeks_balance: bool, cost: impl Fn(Tally) -> Cost) -> Option<Cut> {
        let jury = partition::sample(faces, JURY);
        let judge = |cut: Cut| {
            let mut counts = [0_i32; 4];
            jury.clone().for_each(|face| counts[face.side(cut, self.thickness) as usize] += 1);
            let count = |side: Side| counts[side as usize];
            let imbalance = (count(Side::Front) - count(Side::Back)).abs();
            (cut, Tally { splits: count(Side::Both), imbalance, coplanar: count(Side::Within) })
        };
        let candidates = partition::sample(faces, self.candidates).filter_map(|face| Cut::of(&face.polygon));
        let best = candidates.map(judge).min_by_key(|(_, tally)| cost(*tally))?;
        let lopsided = best.1.imbalance as f32 > (2.0 * LOPSIDED - 1.0) * jury.clone().count() as f32;
        let across_axes =
            (seeks_balance && lopsided && faces.len() > FEW).then(|| partition::median_cuts(faces, self.thickness));
        let rivals = across_axes.into_iter().flatten().map(judge);
        std::iter::once(best).chain(rivals).min_by_key(|(_, tally)| cost(*tally)).map(|(cut, _)| cut)
    }
}
