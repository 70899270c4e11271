//! Collide and slide, for a sphere or a column of them (Fauerby, "Improved Collision Detection and Response", 2003).

use glam::DVec3;

use super::{Collider, Hit, Sweep};

/// A body stops this part of its radius short of a face, so that seams in the face don't catch it.
const SKIN: f64 = 1e-3;
/// The faces that one move slides along before it stops.
const MAX_CONTACTS: usize = 8;
/// A body taller than this many radii has its spheres farther apart.
const MAX_SPHERES: f64 = 12.0;

/// Spheres from `head` straight down by `length`, at most a radius apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Body {
    pub head: DVec3,
    pub length: f64,
    pub radius: f64,
}

impl Body {
    fn centres(self) -> impl Iterator<Item = DVec3> {
        let gaps = (self.length / self.radius).ceil().min(MAX_SPHERES);
        (0..=gaps as u32).map(move |i| self.head - DVec3::Y * (self.length * f64::from(i) / gaps.max(1.0)))
    }

    /// Moves as far as is free, and returns what stopped it.
    pub fn advance(&mut self, obstacles: &impl Collider, motion: DVec3) -> Option<Hit> {
        let sweeps = self.centres().map(|from| Sweep { from, motion, radius: self.radius });
        let hits = sweeps.filter_map(|sweep| obstacles.sweep_onto(sweep, f64::NEG_INFINITY));
        let hit = hits.min_by(|a, b| a.fraction.total_cmp(&b.fraction)).map(|hit| {
            // Backing along the path, unlike stepping off the face, can't enter anything else.
            Hit { fraction: (hit.fraction + SKIN * self.radius / motion.dot(hit.normal)).max(0.0), ..hit }
        });
        self.head += motion * hit.map_or(1.0, |hit| hit.fraction);
        hit
    }

    /// Moves, spending what is blocked along the faces met. `facing` may turn a face's normal, to forbid climbing it.
    pub fn slide(&mut self, obstacles: &impl Collider, mut wanted: DVec3, facing: impl Fn(DVec3) -> DVec3) {
        let mut normals = [DVec3::ZERO; MAX_CONTACTS];
        for count in 0..MAX_CONTACTS {
            let motion = nearest_allowed(wanted, &normals[..count]);
            if motion == DVec3::ZERO || !motion.is_finite() {
                return;
            }
            let Some(hit) = self.advance(obstacles, motion) else { return };
            wanted *= 1.0 - hit.fraction;
            // Met again in spite of being turned, a face has to count as it is.
            let turned = facing(hit.normal);
            normals[count] = if motion.dot(turned) < -1e-9 * motion.length() { turned } else { hit.normal };
        }
    }

    /// Eases out of whatever it overlaps, as it must after growing or being put somewhere. Where there is no room,
    /// it shrinks to fit.
    pub fn free(&mut self, obstacles: &impl Collider) {
        let wanted = self.radius;
        let mut last_move = DVec3::ZERO;
        for round in 0..=MAX_CONTACTS {
            let points = self.centres().filter_map(|centre| obstacles.nearest(centre, wanted * (1.0 - SKIN)));
            let Some(nearest) = points.min_by(|a, b| a.length_squared().total_cmp(&b.length_squared())) else { return };
            // At this size it overlaps nothing, so it moves freely and gets no deeper into anything.
            let mut fitted = Self { radius: (nearest.length() * (1.0 - SKIN)).max(wanted * SKIN), ..*self };
            if round == MAX_CONTACTS {
                *self = fitted;
                return;
            }
            let push = (-nearest).normalize_or(DVec3::Y) * (wanted - nearest.length());
            // Between facing walls, it closes in on the middle.
            let opposed = push.dot(last_move) < -0.9 * push.length() * last_move.length();
            let push = if opposed { push.clamp_length_max(0.5 * last_move.length()) } else { push };
            fitted.slide(obstacles, push, |normal| normal);
            last_move = fitted.head - self.head;
            self.head = fitted.head;
        }
    }
}

/// The motion nearest to the wanted one that goes into none of the faces: itself, along a face, along a crease or none.
fn nearest_allowed(wanted: DVec3, normals: &[DVec3]) -> DVec3 {
    let along_faces = normals.iter().map(|&normal| wanted.reject_from_normalized(normal));
    let creases = normals.iter().enumerate().flat_map(|(i, a)| normals[..i].iter().map(|&b| a.cross(b)));
    let along_creases = creases.filter_map(DVec3::try_normalize).map(|crease| wanted.project_onto_normalized(crease));
    let rounding = 1e-12 * wanted.length();
    let allowed = |motion: &DVec3| normals.iter().all(|normal| motion.dot(*normal) >= -rounding);
    let candidates = [wanted].into_iter().chain(along_faces).chain(along_creases).filter(allowed);
    let best = candidates.max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()));
    best.filter(|motion| motion.length() > 1e6 * rounding).unwrap_or(DVec3::ZERO)
}
