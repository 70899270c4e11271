//! The binary space partition under both the drawing tree and the rooms. They differ in how they choose planes.

use glam::DVec3;

use super::polygon::{self, Cut, Polygon, Side};
use super::progress::Progress;
use crate::geometry::Aabb;

/// Leaves room for a bit per ancestor in a `u128`, and keeps recursion shallow.
pub const MAX_DEPTH: u32 = 120;
const LEAF: u32 = 1 << 31;
/// Fewer faces than this are not worth another thread.
const SHARE: usize = 256;
/// Long faces that cross one another would multiply without end. Each node has its part of this many splits.
const SPARE_SPLITS: usize = 100_000;
const SPLITS_A_FACE: usize = 8;
const MAX_SPLITS: usize = 2_000_000;
/// A median is taken of at most this many faces.
const MEDIAN_SAMPLE: usize = 63;

/// Nodes are stored depth first, so the front child follows its parent.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Node {
    pub cut: Cut,
    /// The back child, or `LEAF` and the leaf's number.
    link: u32,
    /// The root is its own parent.
    pub parent: u32,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Leaf(usize),
    Split { front: usize, back: usize },
}

/// A triangle, or a fragment of one.
#[derive(Clone)]
pub struct Face {
    pub polygon: Polygon,
    /// The square root of the whole triangle's area.
    pub size: f64,
}

impl Face {
    pub fn new(polygon: Polygon) -> Self {
        Self { size: polygon::vector_area(&polygon).length().sqrt(), polygon }
    }

    #[inline]
    pub fn side(&self, cut: Cut, thickness: f64) -> Side {
        Side::of(cut.span(&self.polygon), thickness)
    }
}

/// What a build did to the faces.
#[derive(Clone, Copy, Debug, Default)]
pub struct Census {
    pub faces: usize,
    pub depth: u32,
    /// The faces sent to the smaller side and to the larger side, summed over all splits.
    pub sides: [usize; 2],
}

pub struct Builder<'a, R> {
    /// Gives the plane for some faces at some depth, or none to make a leaf.
    pub rule: R,
    /// Corners this close to a plane are in it, so that nearly coplanar faces and slivers are not cut.
    pub thickness: f64,
    /// The first planes, which have all the faces in front. The leaves behind them are the last nodes.
    pub enclosure: &'a [Cut],
    pub progress: &'a Progress<'a>,
}

enum Branch {
    Leaf,
    Split(Cut, Box<[Branch; 2]>),
}

impl<R: Fn(&[Face], u32) -> Option<Cut> + Sync> Builder<'_, R> {
    /// Counts as `share` of the progress. `None` if cancelled.
    pub fn build(&self, faces: Vec<Face>, share: f64) -> Option<(Partition, Census)> {
        let spare = (SPARE_SPLITS + SPLITS_A_FACE * faces.len()).min(MAX_SPLITS);
        let (root, census) = self.divide(faces, self.enclosure.len() as u32, spare, share)?;
        let enclose = |inside, &cut| Branch::Split(cut, Box::new([inside, Branch::Leaf]));
        let root = self.enclosure.iter().rev().fold(root, enclose);
        let mut partition = Partition { nodes: Vec::new() };
        partition.append(&root, 0, &mut 0);
        partition.nodes.shrink_to_fit();
        Some((partition, census))
    }

    fn divide(&self, mut faces: Vec<Face>, depth: u32, spare: usize, share: f64) -> Option<(Branch, Census)> {
        self.progress.alive()?;
        let count = faces.len();
        let leaf =
            || self.progress.advance(share).map(|()| (Branch::Leaf, Census { faces: count, depth, sides: [0; 2] }));
        let Some(cut) = (depth < MAX_DEPTH).then(|| (self.rule)(&faces, depth)).flatten() else { return leaf() };

        let (mut back, mut within, mut splits) = (Vec::with_capacity(count / 2), 0, 0);
        faces.retain_mut(|face| {
            let side = face.side(cut, self.thickness);
            match side {
                Side::Front => {}
                Side::Within => within += 1,
                Side::Back => back.push(Face { polygon: std::mem::take(&mut face.polygon), ..*face }),
                Side::Both => {
                    splits += 1;
                    back.push(Face { polygon: cut.back(&face.polygon), ..*face });
                    face.polygon = cut.front(&face.polygon);
                }
            }
            matches!(side, Side::Front | Side::Both)
        });
        let Some(spare) = spare.checked_sub(splits) else { return leaf() };
        if faces.len() < faces.capacity() / 2 && count > SHARE {
            faces.shrink_to_fit();
        }

        let (smaller, larger) = (faces.len().min(back.len()), faces.len().max(back.len()));
        let child = |faces: Vec<Face>| {
            let part = if larger == 0 { 0.5 } else { faces.len() as f64 / (smaller + larger) as f64 };
            self.divide(faces, depth + 1, (spare as f64 * part) as usize, share * part)
        };
        let (front, back) =
            if smaller < SHARE { (child(faces), child(back)) } else { rayon::join(|| child(faces), || child(back)) };
        let ((front, a), (back, b)) = (front?, back?);
        let sides = [smaller + a.sides[0] + b.sides[0], larger + a.sides[1] + b.sides[1]];
        let census = Census { faces: within + a.faces + b.faces, depth: a.depth.max(b.depth), sides };
        Some((Branch::Split(cut, Box::new([front, back])), census))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Partition {
    pub nodes: Vec<Node>,
}

impl Partition {
    fn append(&mut self, branch: &Branch, parent: usize, leaves: &mut u32) {
        let index = self.nodes.len();
        self.nodes.push(Node { cut: Cut::default(), link: LEAF | *leaves, parent: parent as u32 });
        let Branch::Split(cut, children) = branch else { return *leaves += 1 };
        self.append(&children[0], index, leaves);
        (self.nodes[index].cut, self.nodes[index].link) = (*cut, self.nodes.len() as u32);
        self.append(&children[1], index, leaves);
    }

    #[inline]
    pub fn kind(&self, node: usize) -> Kind {
        match self.nodes[node].link {
            link if link & LEAF != 0 => Kind::Leaf((link ^ LEAF) as usize),
            link => Kind::Split { front: node + 1, back: link as usize },
        }
    }

    pub fn leaf_number(&self, leaf: usize) -> usize {
        (self.nodes[leaf].link ^ LEAF) as usize
    }

    pub fn leaves(&self) -> usize {
        self.nodes.len().div_ceil(2)
    }

    /// Each ancestor's plane, facing the node, from the parent up.
    pub fn boundaries(&self, node: usize) -> impl Iterator<Item = Cut> {
        let parent = |node: usize| self.nodes[node].parent as usize;
        std::iter::successors(Some(node), move |&node| Some(parent(node))).take_while(|&node| node != 0).map(
            move |node| {
                let cut = self.nodes[parent(node)].cut;
                if node == parent(node) + 1 { cut } else { cut.flipped() }
            },
        )
    }

    /// The part of a node's plane that divides its region, inside `bounds`.
    pub fn outline(&self, node: usize, bounds: Aabb) -> Polygon {
        self.boundaries(node).fold(self.nodes[node].cut.section(bounds), |polygon, cut| cut.front(&polygon))
    }

    /// Calls `found` with at least every leaf node that comes within `slack` of the points' convex hull.
    pub fn touching(&self, node: usize, points: &[DVec3], slack: f64, found: &mut impl FnMut(usize)) {
        let Kind::Split { front, back } = self.kind(node) else { return found(node) };
        let (lowest, highest) = self.nodes[node].cut.span(points);
        if highest >= -slack {
            self.touching(front, points, slack, found);
        }
        if lowest <= slack {
            self.touching(back, points, slack, found);
        }
    }

    /// The first node whose plane a polygon lies in or, failing that, the leaf that holds its centre.
    pub fn home(&self, polygon: &[DVec3], thickness: f64) -> usize {
        let (centre, mut node) = (polygon::centre(polygon), 0);
        while let (Kind::Split { front, back }, cut) = (self.kind(node), self.nodes[node].cut)
            && Side::of(cut.span(polygon), thickness) != Side::Within
        {
            node = if cut.distance(centre) >= 0.0 { front } else { back };
        }
        node
    }

    /// A split's two children, with the one on the eye's side first.
    #[inline]
    pub fn near_and_far(&self, node: usize, children: [usize; 2], eye: DVec3) -> [usize; 2] {
        let [front, back] = children;
        if self.nodes[node].cut.distance(eye) >= 0.0 { [front, back] } else { [back, front] }
    }

    /// Whether nodes from a file are a tree that is laid out as a build would have.
    pub fn is_sound(&self) -> bool {
        self.end_of(0, 0, 0, &mut 0) == Some(self.nodes.len())
    }

    fn end_of(&self, node: usize, parent: usize, depth: u32, leaves: &mut usize) -> Option<usize> {
        let cut = self.nodes.get(node).filter(|node| node.parent as usize == parent && depth <= MAX_DEPTH)?.cut;
        match self.kind(node) {
            Kind::Leaf(number) => (number == std::mem::replace(leaves, number + 1)).then_some(node + 1),
            Kind::Split { front, back } => {
                let sound = cut.normal.is_normalized() && cut.offset.is_finite();
                (sound && self.end_of(front, node, depth + 1, leaves)? == back).then_some(())?;
                self.end_of(back, node, depth + 1, leaves)
            }
        }
    }
}

/// At most `count` faces, evenly spread. Faces keep their spatial order, so these are spread in space too.
pub fn sample(faces: &[Face], count: usize) -> impl Iterator<Item = &Face> + Clone {
    faces.iter().step_by(faces.len().div_ceil(count).max(1))
}

/// Planes across each axis that halve the faces. They divide what no face's plane can, such as a sphere.
pub fn median_cuts(faces: &[Face], thickness: f64) -> impl Iterator<Item = Cut> {
    let mut corners: Vec<_> = sample(faces, MEDIAN_SAMPLE).map(|face| face.polygon[0]).collect();
    let cuts = DVec3::AXES.into_iter().map(move |normal| {
        let middle = corners.len() / 2;
        let (_, median, _) = corners.select_nth_unstable_by(middle, |a, b| a.dot(normal).total_cmp(&b.dot(normal)));
        Cut { normal, offset: -median.dot(normal) }
    });
    let clears = move |cut, side| sample(faces, MEDIAN_SAMPLE).any(|face| face.side(cut, thickness) == side);
    cuts.filter(move |&cut| clears(cut, Side::Front) && clears(cut, Side::Back))
}
