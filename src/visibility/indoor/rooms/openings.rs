//! What is left open of a node's plane once the opaque faces in it are taken away, and which cells that joins.
//!
//! Covers are grown by a seam first, so that rounding and T-junctions leave no false slit between them. Whatever
//! remains is kept, however thin.

use glam::{DAffine3, DVec2, DVec3};
use smallvec::SmallVec;

use super::super::partition::{Kind, Partition};
use super::super::polygon::{self, Cut, Polygon, Side};
use super::contents::Cover;
use super::{Outline, Tolerance};

/// One way through a plane.
pub struct Opening {
    /// A leaf node.
    pub from: u32,
    /// All that is open between the two cells.
    pub area: f32,
    pub portal: Outline,
}

/// Calls `found` with each leaf below `node` that the polygon crosses, and its part there.
pub fn distribute(tree: &Partition, node: usize, polygon: &Polygon, noise: f64, found: &mut impl FnMut(usize, &Polygon)) {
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
    let ways: &[&[bool]] = if covers.iter().all(|cover| cover.two_sided) { &[&[true, false]] } else { &[&[true], &[false]] };

    let mut openings = Vec::new();
    for from_front in ways {
        let blocking = covers.iter().filter(|cover| cover.two_sided || cover.faces_front == from_front[0]);
        let blocking: Vec<_> = blocking.map(|cover| Patch::new(cover, &sheet, tolerance.seam)).collect();
        let mut pieces = Vec::new();
        for open in subtract(sheet.flatten(outline), &blocking) {
            distribute(tree, front, &sheet.raise(&open), tolerance.noise(), &mut |ahead, part| {
                distribute(tree, back, part, tolerance.noise(), &mut |behind, part| {
                    pieces.push(((ahead as u32, behind as u32), sheet.flatten(part)));
                });
            });
        }
        // A cell has one window, so nothing is lost by joining all the ways into it from one neighbour.
        pieces.sort_by_key(|(cells, _)| *cells);
        for pieces in pieces.chunk_by(|a, b| a.0 == b.0) {
            let area = pieces.iter().map(|(_, piece)| polygon::vector_area(piece).length()).sum::<f64>() as f32;
            let hull = match pieces {
                [(_, only)] => sheet.raise(only),
                _ => sheet.raise(&convex_hull(pieces.iter().flat_map(|(_, piece)| piece.clone()).collect(), tolerance)),
            };
            for &from_front in *from_front {
                let (ahead, behind) = pieces[0].0;
                let (from, to) = if from_front { (ahead, behind) } else { (behind, ahead) };
                openings.extend(Outline::fan(&hull, to, depth).into_iter().map(|portal| Opening { from, area, portal }));
            }
        }
    }
    openings
}

/// Coordinates in which a plane is z = 0, with its front towards +z.
struct Sheet {
    local_from_sheet: DAffine3,
    sheet_from_local: DAffine3,
}

impl Sheet {
    fn new(cut: Cut) -> Self {
        let across = cut.normal.any_orthonormal_vector();
        let local_from_sheet = DAffine3::from_cols(across, cut.normal.cross(across), cut.normal, -cut.normal * cut.offset);
        Self { local_from_sheet, sheet_from_local: local_from_sheet.inverse() }
    }

    fn flatten(&self, polygon: &[DVec3]) -> Polygon {
        polygon.iter().map(|&corner| self.sheet_from_local.transform_point3(corner).with_z(0.0)).collect()
    }

    fn raise(&self, polygon: &[DVec3]) -> Polygon {
        polygon.iter().map(|&corner| self.local_from_sheet.transform_point3(corner)).collect()
    }
}

fn rectangle<'a>(corners: impl IntoIterator<Item = &'a DVec3>) -> (DVec2, DVec2) {
    let empty = (DVec2::INFINITY, DVec2::NEG_INFINITY);
    corners.into_iter().fold(empty, |(min, max), corner| (min.min(corner.truncate()), max.max(corner.truncate())))
}

/// A cover on the sheet, grown by the seam.
struct Patch {
    /// Anticlockwise.
    polygon: Polygon,
    seam: f64,
    min: DVec2,
    max: DVec2,
}

impl Patch {
    fn new(cover: &Cover, sheet: &Sheet, seam: f64) -> Self {
        let mut polygon = sheet.flatten(&cover.polygon);
        if !cover.faces_front {
            polygon.reverse();
        }
        let (min, max) = rectangle(&polygon);
        Self { polygon, seam, min: min - seam, max: max + seam }
    }

    /// Facing inwards. The rectangle's sides blunt the spikes that sharp corners would grow.
    fn sides(&self) -> SmallVec<[Cut; 12]> {
        let edges = polygon::edges(&self.polygon).filter(|(from, to)| from.distance(*to) > self.seam * 1e-3);
        let edges = edges.filter_map(|(from, to)| Cut::through(from, DVec3::Z.cross(to - from)));
        let (min, max) = (self.min, self.max);
        let rectangle = [(DVec3::X, -min.x), (DVec3::Y, -min.y), (DVec3::NEG_X, max.x), (DVec3::NEG_Y, max.y)];
        let rectangle = rectangle.map(|(normal, offset)| Cut { normal, offset });
        edges.map(|edge| edge.set_back(self.seam)).chain(rectangle).collect()
    }
}

/// Convex pieces of the polygon that no patch covers. Each cut also divides the patches, which keeps it near n log n.
fn subtract(polygon: Polygon, patches: &[Patch]) -> Vec<Polygon> {
    let mut open = Vec::new();
    let mut pending = vec![(polygon, patches.iter().collect::<Vec<_>>())];
    // Out of budget, the rest stays open.
    let mut budget = 4096 + 256 * patches.len();
    while let Some((mut piece, mut patches)) = pending.pop() {
        let overlapping = std::iter::from_fn(|| (!patches.is_empty()).then(|| patches.swap_remove(patches.len() / 2)))
            .map(Patch::sides)
            .find(|sides| sides.iter().all(|side| side.span(&piece).1 > 0.0));
        let Some(sides) = overlapping.filter(|_| budget > 0) else {
            open.push(piece);
            continue;
        };
        for side in sides {
            if side.span(&piece).0 >= 0.0 {
                continue;
            }
            let outside = side.back(&piece);
            piece = side.front(&piece);
            if !outside.is_empty() {
                let (min, max) = rectangle(&outside);
                let near = |patch: &&Patch| {
                    patch.min.cmplt(max).all() && patch.max.cmpgt(min).all() && side.span(&patch.polygon).0 < patch.seam
                };
                budget = budget.saturating_sub(patches.len() + 1);
                pending.push((outside, patches.iter().copied().filter(near).collect()));
            }
        }
    }
    open
}

/// Andrew's monotone chain, on the sheet.
fn convex_hull(mut points: Vec<DVec3>, tolerance: Tolerance) -> Vec<DVec3> {
    points.sort_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)));
    let mut hull: Vec<DVec3> = Vec::new();
    for _ in 0..2 {
        let start = hull.len();
        for &point in &points {
            while let [.., a, b] = hull[start..]
                && (b - a).cross(point - a).z <= 0.0
            {
                hull.pop();
            }
            hull.push(point);
        }
        hull.pop();
        points.reverse();
    }
    // The cuts between the pieces leave corners along straight sides.
    let mut i = 0;
    while i < hull.len() && hull.len() > 3 {
        let [a, b, c] = [hull.len() - 1, 0, 1].map(|step| hull[(i + step) % hull.len()]);
        if (b - a).dot(c - b) >= 0.0 && (b - a).cross(c - a).z <= tolerance.noise() * a.distance(c) {
            hull.remove(i);
        } else {
            i += 1;
        }
    }
    hull
}
