//! The size of each cell, summed from its sides.

use rayon::prelude::*;

use super::super::partition::{Kind, Partition};
use super::super::polygon;
use super::{Tolerance, openings};
use crate::geometry::Aabb;

#[derive(Clone, Copy)]
pub struct Shape {
    pub bounds: Aabb,
    surface: f64,
    volume: f64,
}

impl Shape {
    const NOTHING: Self = Self { bounds: Aabb::EMPTY, surface: 0.0, volume: 0.0 };

    /// The area of a cut across the cell: that of a cube's side, for a cube.
    pub fn girth(self) -> f32 {
        if self.surface > 0.0 { (6.0 * self.volume / self.surface).powi(2) as f32 } else { 0.0 }
    }
}

/// Each cell's shape within `bounds`. Those of the outer cells, which have no end, mean nothing.
pub fn of_cells(tree: &Partition, bounds: Aabb, tolerance: Tolerance) -> Vec<Shape> {
    let sides = (0..tree.nodes.len()).into_par_iter().flat_map_iter(|node| {
        let mut sides = Vec::new();
        if let Kind::Split { front, back } = tree.kind(node) {
            let (outline, offset) = (tree.outline(node, bounds), tree.nodes[node].cut.offset);
            // A side adds the signed volume of the pyramid from it to the origin.
            for (child, height) in [(front, offset), (back, -offset)] {
                openings::distribute(tree, child, &outline, tolerance.noise(), &mut |leaf, side| {
                    let (bounds, surface) = (Aabb::around(polygon::rounded(side)), polygon::vector_area(side).length());
                    sides.push((tree.leaf_number(leaf), Shape { bounds, surface, volume: surface * height / 3.0 }));
                });
            }
        }
        sides
    });
    let mut shapes = vec![Shape::NOTHING; tree.leaves()];
    for (cell, side) in sides.collect_vec_list().into_iter().flatten() {
        let Shape { bounds, surface, volume } = shapes[cell];
        shapes[cell] =
            Shape { bounds: bounds.union(side.bounds), surface: surface + side.surface, volume: volume + side.volume };
    }
    shapes
}
