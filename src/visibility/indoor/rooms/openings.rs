//! What is left open of a node's plane once the opaque faces in it are taken away, and which cells that joins.

use super::super::partition::Partition;
use super::contents::Occluder;
use super::planar::{self, FlatOccluder, PlaneFrame};
use super::{BoundaryQuad, Tolerance};
use crate::geometry::Aabb;

/// One way through a plane.
pub struct Opening {
    /// A leaf node.
    pub from: u32,
    /// Of the hole itself, which may be less than its portal.
    pub area: f32,
    pub portal: BoundaryQuad,
}

/// The openings between a node's two children, within `bounds`. `in_plane` is what lies in the node's plane.
pub fn find(tree: &Partition, node: usize, bounds: Aabb, in_plane: &[Occluder], tolerance: Tolerance) -> Vec<Opening> {
    let Some([front, back]) = tree.children(node) else { return Vec::new() };
    let frame = PlaneFrame::new(tree.nodes[node].plane);
    let outline = frame.flatten(&tree.outline(node, bounds));
    let depth = tree.boundaries(node).count() as u32;
    // The directions that share their openings, with `true` for looking from the front. One-sided faces part them.
    let ways: &[&[bool]] =
        if in_plane.iter().all(|face| face.two_sided) { &[&[true, false]] } else { &[&[true], &[false]] };

    let mut openings = Vec::new();
    for &directions in ways {
        let blocking = in_plane.iter().filter(|face| face.two_sided || face.faces_front == directions[0]);
        let blocking: Vec<_> = blocking.map(|occluder| FlatOccluder::new(occluder, &frame, tolerance.seam)).collect();
        let mut pieces = Vec::new();
        for open in planar::subtract(outline.clone(), &blocking) {
            tree.distribute(front, &frame.raise(&open), tolerance.noise(), &mut |ahead, part| {
                tree.distribute(back, part, tolerance.noise(), &mut |behind, part| {
                    pieces.push(((ahead as u32, behind as u32), frame.flatten(part)));
                });
            });
        }
        pieces.sort_by_key(|(cells, _)| *cells);
        for pieces in pieces.chunk_by(|a, b| a.0 == b.0) {
            let (ahead, behind) = pieces[0].0;
            for (hull, area) in planar::holes(pieces.iter().map(|(_, piece)| piece).collect(), tolerance) {
                for &from_front in directions {
                    let (from, to) = if from_front { (ahead, behind) } else { (behind, ahead) };
                    let portals = BoundaryQuad::fan(&frame.raise(&hull), to, depth);
                    openings.extend(portals.into_iter().map(|portal| Opening { from, area: area as f32, portal }));
                }
            }
        }
    }
    openings
}
