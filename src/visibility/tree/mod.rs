//! The quadtree and the octree, which differ only in whether a cell is also halved in height.
//!
//! The tree sorts the scene's clusters by Morton code, so that every node owns one range of that order. A cluster
//! belongs to one cell and is never cut; a node's box is that of its contents, so a quadtree's columns have
//! their true height. Cells with nothing in them, and cells with a single child, get no node.

mod cast;
mod cull;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use cast::RayHit;
pub use cull::{Trace, Visit};

use crate::geometry::Aabb;
use crate::geometry::morton::{self, MortonGrid, Order};
use crate::scene::Scene;

/// How a [`Tree`] cuts a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Into four columns.
    Quadtree,
    /// Into eight cubes.
    Octree,
}

/// A node that reaches any of these is a leaf.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// The root is at depth 0.
    pub depth: u8,
    /// A cell this wide or narrower, in metres, is not split.
    pub node_size: f32,
    /// A leaf holds whole clusters, so a limit below their size acts as one cluster.
    pub leaf_triangles: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { depth: morton::LEVELS as u8, node_size: 0.0, leaf_triangles: 64 }
    }
}

#[derive(Clone, Debug)]
struct TreeNode {
    bounds: Aabb,
    items: Range<u32>,
    first_child: u32,
    /// In the whole subtree.
    leaves: u32,
    children: u8,
    depth: u8,
    /// The depth of the deepest leaf below.
    deepest: u8,
    /// How often its cell has been halved, which is more than its depth below cells with a single child.
    level: u8,
}

/// A cluster, in the tree's order.
#[derive(Clone, Debug)]
struct Item {
    bounds: Aabb,
    triangles: Range<u32>,
    /// The items from this one up to `run_end` have consecutive triangles, so they make a single range.
    run_end: u32,
}

/// A quadtree or an octree over a scene's triangles, in its local space.
#[derive(Clone, Debug)]
pub struct Tree {
    /// The root first, and siblings side by side. Empty for an empty scene.
    nodes: Vec<TreeNode>,
    items: Vec<Item>,
    kind: Kind,
}

impl Tree {
    /// Quick, since the scene has sorted its triangles already.
    pub fn new(scene: &Scene, kind: Kind, limits: Limits) -> Self {
        let clusters = scene.clusters();
        let axes = if kind == Kind::Quadtree { morton::COLUMN } else { u64::MAX };
        let order = Order::new(clusters.iter().map(|cluster| cluster.cell & axes).collect(), 1);
        let mut items = Vec::with_capacity(clusters.len());
        items.extend(order.items_from(0).zip(1..).map(|(index, run_end)| Item {
            bounds: clusters[index].bounds,
            triangles: clusters[index].triangles(),
            run_end,
        }));
        for i in (1..items.len()).rev() {
            if items[i - 1].triangles.end == items[i].triangles.start {
                items[i - 1].run_end = items[i].run_end;
            }
        }
        let mut tree = Self { nodes: Vec::with_capacity(items.len()), items, kind };
        if !clusters.is_empty() {
            tree.add_node(0..clusters.len(), 0, 0);
            tree.split(0, &order, scene.grid(), limits);
        }
        tree.nodes.shrink_to_fit();
        tree
    }

    fn add_node(&mut self, items: Range<usize>, depth: u8, level: u8) {
        let items = items.start as u32..items.end as u32;
        let leaf = TreeNode {
            bounds: Aabb::EMPTY,
            items,
            first_child: 0,
            leaves: 1,
            children: 0,
            depth,
            deepest: depth,
            level,
        };
        self.nodes.push(leaf);
    }

    fn split(&mut self, index: usize, order: &Order, grid: MortonGrid, limits: Limits) {
        let TreeNode { items: Range { start, end }, depth, .. } = self.nodes[index];
        let (mut start, end) = (start as usize, end as usize);
        let items = &self.items[start..end];
        let mut totals = items.iter().scan(0, |total, item| {
            *total += item.triangles.len();
            Some(*total)
        });
        // A code has three bits a level. This is the lowest bit of the first level at which the items' codes differ.
        let shift = (order.code(start) ^ order.code(end - 1)).checked_ilog2().map(|bit| bit / 3 * 3).filter(|shift| {
            depth < limits.depth
                && grid.cell_size(morton::LEVELS - 1 - shift / 3) > limits.node_size
                && totals.any(|total| total > limits.leaf_triangles as usize)
        });
        let Some(shift) = shift else {
            self.nodes[index].bounds = Aabb::union_of(items.iter().map(|item| item.bounds));
            return;
        };
        let first = self.nodes.len();
        while start < end {
            let next = order.rank_of(((order.code(start) >> shift) + 1) << shift, start..end);
            self.add_node(start..next, depth + 1, (morton::LEVELS - shift / 3) as u8);
            start = next;
        }
        let children = first..self.nodes.len();
        let mut node = TreeNode {
            first_child: first as u32,
            children: children.len() as u8,
            leaves: 0,
            ..self.nodes[index].clone()
        };
        for child in children {
            self.split(child, order, grid, limits);
            let child = &self.nodes[child];
            node.bounds = node.bounds.union(child.bounds);
            node.leaves += child.leaves;
            node.deepest = node.deepest.max(child.deepest);
        }
        self.nodes[index] = node;
    }

    /// Leaves included. Zero for an empty scene.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Of the nodes with no children.
    pub fn leaf_count(&self) -> usize {
        self.nodes.first().map_or(0, |root| root.leaves as usize)
    }

    /// That of the deepest leaf. A larger `max_depth` changes nothing.
    pub fn depth(&self) -> u8 {
        self.nodes.first().map_or(0, |root| root.deepest)
    }

    /// What it holds besides the scene.
    pub fn memory_bytes(&self) -> usize {
        size_of_val(self.nodes.as_slice()) + size_of_val(self.items.as_slice())
    }

    /// The root, unless the scene is empty.
    fn roots(&self) -> &[TreeNode] {
        &self.nodes[..self.nodes.len().min(1)]
    }

    fn children(&self, node: &TreeNode) -> &[TreeNode] {
        &self.nodes[node.first_child as usize..][..node.children.into()]
    }

    /// The triangles of a node and of all below it.
    fn ranges(&self, node: &TreeNode) -> impl Iterator<Item = Range<u32>> {
        let mut rest = node.items.clone();
        std::iter::from_fn(move || {
            let first = &self.items[rest.next()? as usize];
            rest.start = first.run_end.min(rest.end);
            Some(first.triangles.start..self.items[rest.start as usize - 1].triangles.end)
        })
    }
}
