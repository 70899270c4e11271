//! Geometry within one plane: taking faces away from a polygon, and gathering what is left into holes.
//!
//! Faces are grown by a seam first, so that rounding and T-junctions leave no false slit between them. Whatever
//! remains is kept, however thin.

use glam::{DAffine3, DVec2, DVec3};
use smallvec::SmallVec;

use super::super::polygon::{self, DPlane, Polygon};
use super::Tolerance;
use super::contents::Occluder;

/// More holes than this between two cells are a grating, and make one portal.
const MAX_HOLES: usize = 8;

/// Coordinates in which a plane is z = 0, with its front towards +z.
pub struct PlaneFrame {
    local_from_flat: DAffine3,
    flat_from_local: DAffine3,
}

impl PlaneFrame {
    pub fn new(plane: DPlane) -> Self {
        // Level on a wall, so that doors and windows line up with the axes.
        let across = DVec3::Y.cross(plane.normal).try_normalize().unwrap_or(DVec3::X);
        let local_from_flat =
            DAffine3::from_cols(across, plane.normal.cross(across), plane.normal, -plane.normal * plane.offset);
        Self { local_from_flat, flat_from_local: local_from_flat.inverse() }
    }

    pub fn flatten(&self, polygon: &[DVec3]) -> Polygon {
        polygon.iter().map(|&corner| self.flat_from_local.transform_point3(corner).with_z(0.0)).collect()
    }

    pub fn raise(&self, polygon: &[DVec3]) -> Polygon {
        polygon.iter().map(|&corner| self.local_from_flat.transform_point3(corner)).collect()
    }
}

fn rectangle<'a>(corners: impl IntoIterator<Item = &'a DVec3>) -> (DVec2, DVec2) {
    let empty = (DVec2::INFINITY, DVec2::NEG_INFINITY);
    corners.into_iter().fold(empty, |(min, max), corner| (min.min(corner.truncate()), max.max(corner.truncate())))
}

/// An occluder in its plane's frame, grown by the seam.
pub struct FlatOccluder {
    /// Anticlockwise.
    polygon: Polygon,
    seam: f64,
    min: DVec2,
    max: DVec2,
}

impl FlatOccluder {
    pub fn new(occluder: &Occluder, frame: &PlaneFrame, seam: f64) -> Self {
        let mut polygon = frame.flatten(&occluder.polygon);
        if !occluder.faces_front {
            polygon.reverse();
        }
        let (min, max) = rectangle(&polygon);
        Self { polygon, seam, min: min - seam, max: max + seam }
    }

    /// Facing inwards. The rectangle's sides blunt the spikes that sharp corners would grow.
    fn sides(&self) -> SmallVec<[DPlane; 12]> {
        let edges = polygon::edges(&self.polygon).filter(|(from, to)| from.distance(*to) > self.seam * 1e-3);
        let edges = edges.filter_map(|(from, to)| DPlane::through(from, DVec3::Z.cross(to - from)));
        let (min, max) = (self.min, self.max);
        let rectangle = [(DVec3::X, -min.x), (DVec3::Y, -min.y), (DVec3::NEG_X, max.x), (DVec3::NEG_Y, max.y)];
        let rectangle = rectangle.map(|(normal, offset)| DPlane { normal, offset });
        edges.map(|edge| edge.set_back(self.seam)).chain(rectangle).collect()
    }
}

/// Convex pieces of the polygon that no occluder covers. Each split divides the occluders too, for about n log n.
pub fn subtract(polygon: Polygon, occluders: &[FlatOccluder]) -> Vec<Polygon> {
    let mut open = Vec::new();
    let mut pending = vec![(polygon, occluders.iter().collect::<Vec<_>>())];
    // Out of budget, the rest stays open.
    let mut budget = 4096 + 256 * occluders.len();
    while let Some((mut piece, mut occluders)) = pending.pop() {
        // One from the middle of the list is likely to leave half of the others on each side.
        let mut overlapping = None;
        while overlapping.is_none() && !occluders.is_empty() && budget > 0 {
            let sides = occluders.swap_remove(occluders.len() / 2).sides();
            overlapping = sides.iter().all(|side| side.span(&piece).1 > 0.0).then_some(sides);
        }
        let Some(sides) = overlapping else {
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
                let near = |occluder: &&FlatOccluder| {
                    occluder.min.cmplt(max).all()
                        && occluder.max.cmpgt(min).all()
                        && side.span(&occluder.polygon).0 < occluder.seam
                };
                budget = budget.saturating_sub(occluders.len() + 1);
                pending.push((outside, occluders.iter().copied().filter(near).collect()));
            }
        }
    }
    open
}

/// Gathers pieces into the holes that strips of wall keep apart. Each is a convex hull, with the area that is open.
pub fn holes(pieces: Vec<&Polygon>, tolerance: Tolerance) -> Vec<(Polygon, f64)> {
    let area = |piece: &Polygon| polygon::area(piece);
    if let [only] = pieces[..] {
        return vec![(only.clone(), area(only))];
    }
    let apart = |group, axis| separate(group, axis, tolerance.seam);
    let groups: Vec<_> = apart(pieces.clone(), 0).into_iter().flat_map(|column| apart(column, 1)).collect();
    let groups = if groups.len() <= MAX_HOLES { groups } else { vec![pieces] };
    let hole = |group: Vec<&Polygon>| {
        let hull = convex_hull(group.iter().copied().flatten().copied().collect(), tolerance);
        (hull.into(), group.into_iter().map(area).sum())
    };
    groups.into_iter().map(hole).collect()
}

/// Parts the pieces wherever there is a gap along an axis.
fn separate(mut pieces: Vec<&Polygon>, axis: usize, gap: f64) -> Vec<Vec<&Polygon>> {
    pieces.sort_by(|a, b| rectangle(*a).0[axis].total_cmp(&rectangle(*b).0[axis]));
    let mut groups: Vec<Vec<_>> = Vec::new();
    let mut end = f64::NEG_INFINITY;
    for piece in pieces {
        let (min, max) = rectangle(piece);
        match groups.last_mut() {
            Some(group) if min[axis] <= end + gap => group.push(piece),
            _ => groups.push(vec![piece]),
        }
        end = end.max(max[axis]);
    }
    groups
}

/// Andrew's monotone chain (1979), in the plane's frame.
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
