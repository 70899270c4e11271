//! Nearness to a triangle, whose corners are given relative to the point in question.

use glam::DVec3;

/// The triangle's point nearest to zero.
#[inline]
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
#[inline]
pub fn is_over([a, b, c]: [DVec3; 3], normal: DVec3, point: DVec3) -> bool {
    [(a, b), (b, c), (c, a)].into_iter().all(|(start, end)| (end - start).cross(point - start).dot(normal) >= 0.0)
}
