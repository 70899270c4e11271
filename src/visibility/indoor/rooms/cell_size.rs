//! The size of each cell, summed from its sides.

use rayon::prelude::*;

use super::super::partition::Partition;
use super::super::polygon;
use super::Tolerance;
use crate::geometry::Aabb;

#[derive(Clone, Copy)]
pub struct CellSize {
    pub bounds: Aabb,
    surface: f64,
    volume: f64,
}

impl CellSize {
    /// An estimate from its volume and surface, which is exact for a cube.
    pub fn cross_section(self) -> f32 {
        if self.surface > 0.0 { (6.0 * self.volume / self.surface).powi(2) as f32 } else { 0.0 }
    }
}

/// Each cell's size within `bounds`. Those of the outer cells, which have no end, mean nothing.
pub fn measure(tree: &Partition, bounds: Aabb, tolerance: Tolerance) -> Vec<CellSize> {
    let sides = (0..tree.nodes.len()).into_par_iter().flat_map_iter(|node| {
        let mut sides = Vec::new();
        if let Some([front, back]) = tree.children(node) {
            let outline = tree.outline(node, bounds);
            let offset = tree.nodes[node].plane.offset;
            // A side adds the signed volume of the pyramid from it to the origin.
            for (child, height) in [(front, offset), (back, -offset)] {
                tree.distribute(child, &outline, tolerance.noise(), &mut |leaf, side| {
                    let bounds = Aabb::around(polygon::rounded(side));
                    let surface = polygon::area(side);
                    sides.push((tree.leaf_number(leaf), CellSize { bounds, surface, volume: surface * height / 3.0 }));
                });
            }
        }
        sides
    });
    let mut sizes = vec![CellSize { bounds: Aabb::EMPTY, surface: 0.0, volume: 0.0 }; tree.leaves()];
    for (cell, side) in sides.collect_vec_list().into_iter().flatten() {
        sizes[cell].bounds = sizes[cell].bounds.union(side.bounds);
        sizes[cell].surface += side.surface;
        sizes[cell].volume += side.volume;
    }
    sizes
}
