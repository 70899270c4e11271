//! The binary space partition (Fuchs, Kedem and Naylor 1980) of both the drawing order and the rooms.

use glam::DVec3;

use super::polygon::{self, DPlane, Polygon, Side};
use super::progress::BuildProgress;
use crate::geometry::Aabb;

/// Leaves room for a bit per ancestor in a `u128`, and keeps recursion shallow.
pub const MAX_DEPTH: u32 = 120;
const LEAF: u32 = 1 << 31;
/// Fewer faces than this are not worth another thread.
const PARALLEL_FACES: usize = 256;
/// Long faces that cross one another would multiply without end, so each node has a budget of splits.
const BASE_SPLITS: usize = 100_000;
const SPLITS_PER_FACE: usize = 8;
const MAX_SPLITS: usize = 2_000_000;
/// A median is taken of at most this many faces.
const MEDIAN_SAMPLE: usize = 63;

/// Nodes are stored depth first, so the front child follows its parent.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PartitionNode {
    pub plane: DPlane,
    /// The back child, or `LEAF` and the leaf's number.
    link: u32,
    /// The root is its own parent.
    pub parent: u32,
}

/// A triangle, or a fragment of one.
#[derive(Clone)]
pub struct BspFace {
    pub polygon: Polygon,
    /// The square root of the whole triangle's area.
    pub size: f64,
}

impl BspFace {
    pub fn new(polygon: Polygon) -> Self {
        Self { size: polygon::area(&polygon).sqrt(), polygon }
    }

    #[inline]
    pub fn side(&self, plane: DPlane, thickness: f64) -> Side {
        plane.side_of(&self.polygon, thickness)
    }
}

/// What a build did to the faces.
#[derive(Clone, Copy, Debug, Default)]
pub struct BuildCounts {
    pub faces: usize,
    pub depth: u32,
    /// The faces sent to the smaller side and to the larger side, summed over all splits.
    pub sides: [usize; 2],
}

/// Gives the plane for some faces at some depth, or none to make a leaf.
pub type PlaneRule<'a> = &'a (dyn Fn(&[BspFace], u32) -> Option<DPlane> + Sync);

pub struct PartitionBuilder<'a> {
    pub rule: PlaneRule<'a>,
    /// Corners this close to a plane are in it, so that nearly coplanar faces and slivers are not cut.
    pub thickness: f64,
    /// The first planes, which have all the faces in front. The leaves behind them are the last nodes.
    pub enclosure: &'a [DPlane],
    pub progress: &'a BuildProgress<'a>,
}

enum Subdivision {
    Leaf,
    Split(DPlane, Box<[Subdivision; 2]>),
}

type Subdivided = (Subdivision, BuildCounts);

impl PartitionBuilder<'_> {
    /// Counts as `share` of the progress. `None` if cancelled.
    pub fn build(&self, faces: Vec<BspFace>, share: f64) -> Option<(Partition, BuildCounts)> {
        let spare = (BASE_SPLITS + SPLITS_PER_FACE * faces.len()).min(MAX_SPLITS);
        let (root, counts) = self.divide(faces, self.enclosure.len() as u32, spare, share)?;
        let enclose = |inside, &plane| Subdivision::Split(plane, Box::new([inside, Subdivision::Leaf]));
        let root = self.enclosure.iter().rev().fold(root, enclose);
        let mut partition = Partition::default();
        partition.append(&root, 0, &mut 0);
        partition.nodes.shrink_to_fit();
        Some((partition, counts))
    }

    /// `spare` is the budget of splits.
    fn divide(&self, mut faces: Vec<BspFace>, depth: u32, spare: usize, share: f64) -> Option<Subdivided> {
        self.progress.alive()?;
        let count = faces.len();
        let leaf = || {
            self.progress.advance(share)?;
            Some((Subdivision::Leaf, BuildCounts { faces: count, depth, sides: [0; 2] }))
        };
        let plane = if depth < MAX_DEPTH { (self.rule)(&faces, depth) } else { None };
        let Some(plane) = plane else { return leaf() };

        // The faces in front stay in `faces`.
        let mut back = Vec::with_capacity(count / 2);
        let (mut within, mut splits) = (0, 0);
        faces.retain_mut(|face| {
            let side = face.side(plane, self.thickness);
            match side {
                Side::Front => {}
                Side::Within => within += 1,
                Side::Back => back.push(BspFace { polygon: std::mem::take(&mut face.polygon), ..*face }),
                Side::Both => {
                    splits += 1;
                    back.push(BspFace { polygon: plane.back(&face.polygon), ..*face });
                    face.polygon = plane.front(&face.polygon);
                }
            }
            matches!(side, Side::Front | Side::Both)
        });
        let Some(spare) = spare.checked_sub(splits) else { return leaf() };
        if faces.len() < faces.capacity() / 2 && count > PARALLEL_FACES {
            faces.shrink_to_fit();
        }

        let (smaller, larger) = (faces.len().min(back.len()), faces.len().max(back.len()));
        let child = |faces: Vec<BspFace>| {
            let part = if larger == 0 { 0.5 } else { faces.len() as f64 / (smaller + larger) as f64 };
            self.divide(faces, depth + 1, (spare as f64 * part) as usize, share * part)
        };
        let (front, back) = match smaller {
            ..PARALLEL_FACES => (child(faces), child(back)),
            _ => rayon::join(|| child(faces), || child(back)),
        };
        let ((front, a), (back, b)) = (front?, back?);
        let sides = [smaller + a.sides[0] + b.sides[0], larger + a.sides[1] + b.sides[1]];
        let counts = BuildCounts { faces: within + a.faces + b.faces, depth: a.depth.max(b.depth), sides };
        Some((Subdivision::Split(plane, Box::new([front, back])), counts))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Partition {
    pub nodes: Vec<PartitionNode>,
}

impl Partition {
    fn append(&mut self, subtree: &Subdivision, parent: usize, leaves: &mut u32) {
        let index = self.nodes.len();
        self.nodes.push(PartitionNode { plane: DPlane::default(), link: LEAF | *leaves, parent: parent as u32 });
        if let Subdivision::Split(plane, children) = subtree {
            self.append(&children[0], index, leaves);
            self.nodes[index] = PartitionNode { plane: *plane, link: self.nodes.len() as u32, parent: parent as u32 };
            self.append(&children[1], index, leaves);
        } else {
            *leaves += 1;
        }
    }

    /// The front child and the back child. `None` for a leaf.
    #[inline]
    pub fn children(&self, node: usize) -> Option<[usize; 2]> {
        let link = self.nodes[node].link;
        (link & LEAF == 0).then_some([node + 1, link as usize])
    }

    /// Leaves are numbered from 0, in the order of their nodes.
    pub fn leaf_number(&self, leaf: usize) -> usize {
        (self.nodes[leaf].link ^ LEAF) as usize
    }

    pub fn leaves(&self) -> usize {
        self.nodes.len().div_ceil(2)
    }

    /// Each ancestor's plane, facing the node, from the parent up.
    pub fn boundaries(&self, node: usize) -> impl Iterator<Item = DPlane> {
        let parent = |node: usize| self.nodes[node].parent as usize;
        let upwards = std::iter::successors(Some(node), move |&node| Some(parent(node)));
        upwards.take_while(|&node| node != 0).map(move |node| {
            let plane = self.nodes[parent(node)].plane;
            if node == parent(node) + 1 { plane } else { plane.flipped() }
        })
    }

    /// The part of a node's plane that divides its region, inside `bounds`.
    pub fn outline(&self, node: usize, bounds: Aabb) -> Polygon {
        self.boundaries(node).fold(self.nodes[node].plane.section(bounds), |polygon, plane| plane.front(&polygon))
    }

    /// Calls `found` with at least every leaf node that comes within `slack` of the points' convex hull.
    pub fn touching(&self, node: usize, points: &[DVec3], slack: f64, found: &mut impl FnMut(usize)) {
        let Some([front, back]) = self.children(node) else { return found(node) };
        let (lowest, highest) = self.nodes[node].plane.span(points);
        if highest >= -slack {
            self.touching(front, points, slack, found);
        }
        if lowest <= slack {
            self.touching(back, points, slack, found);
        }
    }

    /// Calls `found` with each leaf below `node` that the polygon crosses, and its part there.
    pub fn distribute(&self, node: usize, polygon: &Polygon, slack: f64, found: &mut impl FnMut(usize, &Polygon)) {
        let Some([front, back]) = self.children(node) else { return found(node, polygon) };
        let plane = self.nodes[node].plane;
        match plane.side_of(polygon, slack) {
            Side::Front => self.distribute(front, polygon, slack, found),
            Side::Back => self.distribute(back, polygon, slack, found),
            Side::Both => {
                self.distribute(front, &plane.front(polygon), slack, found);
                self.distribute(back, &plane.back(polygon), slack, found);
            }
            Side::Within if polygon.is_empty() => {}
            Side::Within => [front, back].into_iter().for_each(|child| self.distribute(child, polygon, slack, found)),
        }
    }

    /// The first node whose plane a polygon lies in or, failing that, the leaf that holds its centre.
    pub fn locate(&self, polygon: &[DVec3], thickness: f64) -> usize {
        let centre = polygon::centre(polygon);
        let mut node = 0;
        while let Some([towards_centre, _]) = self.near_and_far(node, centre)
            && self.nodes[node].plane.side_of(polygon, thickness) != Side::Within
        {
            node = towards_centre;
        }
        node
    }

    /// A node's two children, with the one on the eye's side first. `None` for a leaf.
    #[inline]
    pub fn near_and_far(&self, node: usize, eye: DVec3) -> Option<[usize; 2]> {
        let [front, back] = self.children(node)?;
        Some(if self.nodes[node].plane.distance(eye) >= 0.0 { [front, back] } else { [back, front] })
    }

    /// Whether the nodes are a tree, laid out as a build would have.
    pub fn is_valid(&self) -> bool {
        self.end_of(0, 0, 0, &mut 0) == Some(self.nodes.len())
    }

    /// The index after a subtree's last node, if it is valid. `leaves` counts those met so far.
    fn end_of(&self, node: usize, parent: usize, depth: u32, leaves: &mut usize) -> Option<usize> {
        let plane = self.nodes.get(node).filter(|node| node.parent as usize == parent && depth <= MAX_DEPTH)?.plane;
        match self.children(node) {
            None if self.leaf_number(node) != *leaves => None,
            None => {
                *leaves += 1;
                Some(node + 1)
            }
            Some(_) if !plane.normal.is_normalized() || !plane.offset.is_finite() => None,
            Some([front, back]) if self.end_of(front, node, depth + 1, leaves)? != back => None,
            Some([_, back]) => self.end_of(back, node, depth + 1, leaves),
        }
    }
}

/// At most `count` faces, evenly spread. Faces keep their spatial order, so these are spread in space too.
pub fn sample(faces: &[BspFace], count: usize) -> impl Iterator<Item = &BspFace> + Clone {
    faces.iter().step_by(faces.len().div_ceil(count).max(1))
}

/// Planes across each axis that halve the faces. They divide what no face's plane can, such as a sphere.
pub fn median_planes(faces: &[BspFace], thickness: f64) -> impl Iterator<Item = DPlane> {
    let mut corners: Vec<_> = sample(faces, MEDIAN_SAMPLE).map(|face| face.polygon[0]).collect();
    let planes = DVec3::AXES.into_iter().map(move |normal| {
        let middle = corners.len() / 2;
        let (_, median, _) = corners.select_nth_unstable_by(middle, |a, b| a.dot(normal).total_cmp(&b.dot(normal)));
        DPlane { normal, offset: -median.dot(normal) }
    });
    let has_face = move |plane, side| sample(faces, MEDIAN_SAMPLE).any(|face| face.side(plane, thickness) == side);
    planes.filter(move |&plane| has_face(plane, Side::Front) && has_face(plane, Side::Back))
}
