//! Choosing the planes that divide space into cells.
//!
//! A wall hides things only once it lies between two cells, so the planes are those of the opaque faces. Large walls
//! come first, so that the planes of small details reach no farther than the room that they are in.

use glam::DVec3;

use super::super::partition::{self, Face};
use super::super::polygon::{self, Cut, Side};

const CANDIDATES: usize = 16;
/// Candidates are judged on at most this many faces.
const JURY: usize = 192;
/// What cutting every face would cost, where leaving them all on one side costs 1.
const SPLIT_COST: f64 = 5.0;
/// What holding all the faces' area would earn.
const WALL_REWARD: f64 = 1.5;
/// A face within this many thicknesses of a plane nearly lies in it.
const NEARLY: f64 = 32.0;
const REFITS: usize = 3;

/// The plane that best divides the faces. A few faces are left together if no plane holds a `clutter` of their size.
pub fn choose(faces: &[Face], thickness: f64, clutter: f64) -> Option<Cut> {
    let mut candidates: Vec<Cut> = Vec::with_capacity(CANDIDATES + 3);
    for group in faces.chunks(faces.len().div_ceil(CANDIDATES).max(1)) {
        let largest = group.iter().max_by(|a, b| a.size.total_cmp(&b.size))?;
        let holds = |&cut: &Cut| largest.side(cut, thickness) == Side::Within;
        if !candidates.iter().any(holds) {
            candidates.extend(Cut::of(&largest.polygon).filter(holds));
        }
    }
    let many = faces.len() > JURY;
    if many {
        candidates.extend(partition::median_cuts(faces, thickness));
    }

    let jury: Vec<_> =
        partition::sample(faces, JURY).map(|face| (face, polygon::vector_area(&face.polygon).length())).collect();
    let area = jury.iter().map(|juror| juror.1).sum::<f64>().max(f64::MIN_POSITIVE);
    let judge = |cut: Cut| {
        let (mut counts, mut wall_area, mut wall_size) = ([0.0; 4], 0.0, 0.0);
        for &(face, area) in &jury {
            let side = face.side(cut, thickness);
            counts[side as usize] += 1.0;
            if side == Side::Within {
                (wall_area, wall_size) = (wall_area + area, wall_size + face.size);
            }
        }
        let [front, back, both] =
            [Side::Front, Side::Back, Side::Both].map(|side| counts[side as usize] / jury.len() as f64);
        let cost = (front + both).powi(2) + (back + both).powi(2) + SPLIT_COST * both - WALL_REWARD * wall_area / area;
        (many || wall_size >= clutter).then_some((cost, cut))
    };
    candidates
        .into_iter()
        .filter_map(judge)
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, cut)| refit(cut, faces, thickness))
}

/// Rounding tilts a small triangle's plane, so that the far end of its wall falls outside it. A plane fitted to all the
/// faces that nearly lie in it reaches farther, and takes in more to fit to.
fn refit(mut cut: Cut, faces: &[Face], thickness: f64) -> Cut {
    let count = |cut, thickness| faces.iter().filter(|face| face.side(cut, thickness) == Side::Within).count();
    let (mut best, mut most) = (cut, count(cut, thickness));
    for _ in 0..REFITS {
        let (mut nearly, mut normal, mut moment, mut area) = (0, DVec3::ZERO, DVec3::ZERO, 0.0);
        for face in faces.iter().filter(|face| face.side(cut, NEARLY * thickness) == Side::Within) {
            let own = polygon::vector_area(&face.polygon);
            let share = own.dot(cut.normal);
            normal += own * share.signum();
            moment += polygon::centre(&face.polygon) * share.abs();
            (nearly, area) = (nearly + 1, area + share.abs());
        }
        let Some(fitted) = Cut::through(moment / area, normal).filter(|_| nearly > most) else { break };
        cut = fitted;
        let held = count(cut, thickness);
        if held > most {
            (best, most) = (cut, held);
        }
    }
    best
}
