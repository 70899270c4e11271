//! A sphere that starts at zero, against one triangle.

use glam::DVec3;

use super::Hit;

/// A motion that closes in by less than this part of its length runs alongside. It absorbs rounding after a slide.
const GRAZING: f64 = 1e-9;

/// The first contact, if it comes no later than `limit`.
pub fn sweep(corners: [DVec3; 3], motion: DVec3, radius: f64, limit: f64) -> Option<Hit> {
    let [a, b, c] = corners;
    let face = (b - a).cross(c - a).try_normalize()?;
    let normal = if a.dot(face) > 0.0 { -face } else { face };
    let (gap, closing) = (-a.dot(normal) - radius, -motion.dot(normal));
    let hit = |fraction: f64, away: DVec3| {
        let normal = away.try_normalize()?;
        (motion.dot(normal) < -GRAZING * motion.length()).then_some(Hit { fraction, normal })
    };
    if gap > 0.0 {
        if gap > closing * limit {
            return None;
        }
        if is_over(corners, face, motion * (gap / closing)) {
            return hit(gap / closing, normal);
        }
    } else {
        // Distance to a triangle is convex along a line: if it doesn't shrink now, it never will.
        let point = nearest(corners);
        if point.length_squared() <= radius * radius {
            return hit(0.0, -point);
        }
    }

    let (mut first, mut away) = (limit, None);
    for (start, end) in [(a, b), (b, c), (c, a)] {
        if let Some(fraction) = reach(start, motion, radius).filter(|&fraction| fraction <= first) {
            (first, away) = (fraction, Some(motion * fraction - start));
        }
        // Seen along the edge, its cylinder is a circle.
        let axis = (end - start) / (end - start).length_squared();
        let across = |vector: DVec3| vector - (end - start) * vector.dot(axis);
        if let Some(fraction) = reach(across(start), across(motion), radius).filter(|&fraction| fraction <= first) {
            let offset = motion * fraction - start;
            if (0.0..=1.0).contains(&offset.dot(axis)) {
                (first, away) = (fraction, Some(across(offset)));
            }
        }
    }
    hit(first, away?)
}

/// The triangle's point nearest to zero.
pub fn nearest(corners: [DVec3; 3]) -> DVec3 {
    let [a, b, c] = corners;
    let normal = (b - a).cross(c - a);
    if is_over(corners, normal, DVec3::ZERO) {
        return normal * (a.dot(normal) / normal.length_squared());
    }
    let on_edge = |start: DVec3, end: DVec3| {
        let edge = end - start;
        start + edge * (-start.dot(edge) / edge.length_squared()).clamp(0.0, 1.0)
    };
    let nearer = |p: DVec3, q: DVec3| if p.length_squared() < q.length_squared() { p } else { q };
    nearer(nearer(on_edge(a, b), on_edge(b, c)), on_edge(c, a))
}

/// Whether a point lies within the triangle, as seen along its normal.
fn is_over([a, b, c]: [DVec3; 3], normal: DVec3, point: DVec3) -> bool {
    [(a, b), (b, c), (c, a)].into_iter().all(|(start, end)| (end - start).cross(point - start).dot(normal) >= 0.0)
}

/// The fraction of the motion at which a point ahead comes within `radius`.
fn reach(point: DVec3, motion: DVec3, radius: f64) -> Option<f64> {
    let (ahead, speed_squared) = (point.dot(motion), motion.length_squared());
    // The usual b² − 4ac would cancel badly for a distant point.
    let room = radius * radius * speed_squared - point.cross(motion).length_squared();
    (ahead > 0.0 && room >= 0.0).then(|| ((ahead - room.sqrt()) / speed_squared).max(0.0))
}
