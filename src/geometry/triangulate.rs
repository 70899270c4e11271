//! Polygons into triangles: a fan where the polygon is convex, ear clipping where it is not.

use glam::DVec3;

/// Keeps its buffers from one polygon to the next.
#[derive(Default)]
pub struct Triangulator {
    clipper: earcut::Earcut<f64>,
    flat: Vec<[f64; 2]>,
    corners: Vec<u32>,
}

impl Triangulator {
    /// Triangles that wind as the polygon does, as indices into it. None if it has no area.
    pub fn triangles(&mut self, polygon: &[DVec3]) -> &[[u32; 3]] {
        self.corners.clear();
        let count = polygon.len();
        let normal: DVec3 = (2..count).map(|i| (polygon[i - 1] - polygon[0]).cross(polygon[i] - polygon[0])).sum();
        let turn = |[a, b, c]: [usize; 3]| (polygon[b] - polygon[a]).cross(polygon[c] - polygon[b]).dot(normal);
        if count < 3 || !normal.is_finite() {
            return &[];
        }
        if (0..count).all(|i| turn([i, (i + 1) % count, (i + 2) % count]) > 0.0) {
            self.corners.extend((2..count as u32).flat_map(|i| [0, i - 1, i]));
        } else {
            let axis = normal.abs().max_position();
            self.flat.clear();
            self.flat.extend(polygon.iter().map(|&p| p - polygon[0]).map(|p| [p[(axis + 1) % 3], p[(axis + 2) % 3]]));
            self.clipper.earcut_slice(&self.flat, &[], &mut self.corners);
            for triangle in self.corners.as_chunks_mut::<3>().0 {
                if turn(triangle.map(|corner| corner as usize)) < 0.0 {
                    triangle.reverse();
                }
            }
        }
        self.corners.as_chunks().0
    }
}
