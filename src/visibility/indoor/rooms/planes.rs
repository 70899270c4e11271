//! Choosing the planes that divide space into cells.
//!
//! A wall hides things only once it lies between two cells, so the planes are those of the opaque faces. Large walls
//! come first, so that the planes of small details reach no farther than the room that they are in.

use glam::DVec3;

use super::super::partition::{self, BspFace};
use super::super::polygon::{self, DPlane, Side};

const CANDIDATES: usize = 16;
/// Candidates are scored on at most this many faces.
const SAMPLED_FACES: usize = 192;
/// What cutting every face would cost, where leaving them all on one side costs 1.
const SPLIT_COST: f64 = 5.0;
/// What holding all the faces' area would earn.
const WALL_REWARD: f64 = 1.5;
/// A face within this many thicknesses of a plane nearly lies in it.
const NEARLY: f64 = 32.0;
const REFITS: usize = 3;

/// The plane that best divides the faces. Among few faces, those in the plane must add up to a size of `clutter`.
pub fn choose(faces: &[BspFace], thickness: f64, clutter: f64) -> Option<DPlane> {
    let mut candidates: Vec<DPlane> = Vec::with_capacity(CANDIDATES + 3);
    for group in faces.chunks(faces.len().div_ceil(CANDIDATES).max(1)) {
        let largest = group.iter().max_by(|a, b| a.size.total_cmp(&b.size))?;
        let holds = |&plane: &DPlane| largest.side(plane, thickness) == Side::Within;
        if !candidates.iter().any(holds) {
            candidates.extend(DPlane::of(&largest.polygon).filter(holds));
        }
    }
    let many = faces.len() > SAMPLED_FACES;
    if many {
        candidates.extend(partition::median_planes(faces, thickness));
    }

    let sample: Vec<_> =
        partition::sample(faces, SAMPLED_FACES).map(|face| (face, polygon::area(&face.polygon))).collect();
    let area = sample.iter().map(|(_, area)| area).sum::<f64>().max(f64::MIN_POSITIVE);
    let with_cost = |plane: DPlane| {
        let mut sides = [0.0; 4];
        let (mut wall_area, mut wall_size) = (0.0, 0.0);
        for &(face, area) in &sample {
            let side = face.side(plane, thickness);
            sides[side as usize] += 1.0;
            if side == Side::Within {
                wall_area += area;
                wall_size += face.size;
            }
        }
        let [front, back, both, _]: [f64; 4] = sides.map(|count| count / sample.len() as f64);
        let cost = (front + both).powi(2) + (back + both).powi(2) + SPLIT_COST * both - WALL_REWARD * wall_area / area;
        (many || wall_size >= clutter).then_some((cost, plane))
    };
    let (_, best) = candidates.into_iter().filter_map(with_cost).min_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(refit(best, faces, thickness))
}

/// Rounding tilts a small triangle's plane, so that the far end of its wall falls outside it. A plane fitted to all the
/// faces that nearly lie in it reaches farther, and takes in more to fit to.
fn refit(mut plane: DPlane, faces: &[BspFace], thickness: f64) -> DPlane {
    let count = |plane| faces.iter().filter(|face| face.side(plane, thickness) == Side::Within).count();
    let mut best = plane;
    let mut most = count(plane);
    for _ in 0..REFITS {
        let (mut normal, mut moment) = (DVec3::ZERO, DVec3::ZERO);
        let mut area = 0.0;
        let mut nearly = 0;
        for face in faces.iter().filter(|face| face.side(plane, NEARLY * thickness) == Side::Within) {
            let own = polygon::vector_area(&face.polygon);
            let share = own.dot(plane.normal);
            normal += own * share.signum();
            moment += polygon::centre(&face.polygon) * share.abs();
            area += share.abs();
            nearly += 1;
        }
        match DPlane::through(moment / area, normal) {
            Some(fitted) if nearly > most => plane = fitted,
            _ => break,
        }
        let held = count(plane);
        if held > most {
            best = plane;
            most = held;
        }
    }
    best
}
