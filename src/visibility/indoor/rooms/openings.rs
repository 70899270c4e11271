//! What is left open of a node's plane once the opaque faces in it are taken away, and which cells that joins.

use super::super::partition::{Kind, Partition};
use super::super::polygon::{Polygon, Side};
use super::contents::Cover;
use super::sheet::{self, Patch, Sheet};
use super::{Outline, Tolerance};

/// One way through a plane.
pub struct Opening {
    /// A leaf node.
    pub from: u32,
    /// What is really open of the hole that the portal spans.
    pub area: f32,
    pub portal: Outline,
}

/// Calls `found` with each leaf below `node` that the polygon crosses, and its part there.
pub fn distribute(
    tree: &Partition,
    node: usize,
    polygon: &Polygon,
    noise: f64,
    found: &mut impl FnMut(usize, &Polygon),
) {
    let Kind::Split { front, back } = tree.kind(node) else { return found(node, polygon) };
    let cut = tree.nodes[node].cut;
    match Side::of(cut.span(polygon), noise) {
        Side::Front => distribute(tree, front, polygon, noise, found),
        Side::Back => distribute(tree, back, polygon, noise, found),
        Side::Both => {
            distribute(tree, front, &cut.front(polygon), noise, found);
            distribute(tree, back, &cut.back(polygon), noise, found);
        }
        Side::Within if polygon.is_empty() => {}
        Side::Within => [front, back].into_iter().for_each(|child| distribute(tree, child, polygon, noise, found)),
    }
}

/// The openings in `outline`, which is the part of the node's plane that lies between its two children.
pub fn find(tree: &Partition, node: usize, outline: &Polygon, covers: &[Cover], tolerance: Tolerance) -> Vec<Opening> {
    let Kind::Split { front, back } = tree.kind(node) else { return Vec::new() };
    let (sheet, depth) = (Sheet::new(tree.nodes[node].cut), tree.boundaries(node).count() as u32);
    // A one-sided face hides things only from its front, so the two ways through may differ.
    let ways: &[&[bool]] =
        if covers.iter().all(|cover| cover.two_sided) { &[&[true, false]] } else { &[&[true], &[false]] };

    let mut openings = Vec::new();
    for from_front in ways {
        let blocking = covers.iter().filter(|cover| cover.two_sided || cover.faces_front == from_front[0]);
        let blocking: Vec<_> = blocking.map(|cover| Patch::new(cover, &sheet, tolerance.seam)).collect();
        let mut pieces = Vec::new();
        for open in sheet::subtract(sheet.flatten(outline), &blocking) {
            distribute(tree, front, &sheet.raise(&open), tolerance.noise(), &mut |ahead, part| {
                distribute(tree, back, part, tolerance.noise(), &mut |behind, part| {
                    pieces.push(((ahead as u32, behind as u32), sheet.flatten(part)));
                });
            });
        }
        pieces.sort_by_key(|(cells, _)| *cells);
        for pieces in pieces.chunk_by(|a, b| a.0 == b.0) {
            let ((ahead, behind), pieces) = (pieces[0].0, pieces.iter().map(|(_, piece)| piece).collect());
            for (hull, area) in sheet::holes(pieces, tolerance) {
                for &from_front in *from_front {
                    let (from, to) = if from_front { (ahead, behind) } else { (behind, ahead) };
                    let portals = Outline::fan(&sheet.raise(&hull), to, depth);
                    openings.extend(portals.into_iter().map(|portal| Opening { from, area: area as f32, portal }));
                }
            }
        }
    }
    openings
}
