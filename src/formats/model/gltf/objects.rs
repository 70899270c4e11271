//! Each node that shows a mesh is an object, with all the instances that it may have.

use std::collections::HashMap;

use super::document::Document;
use super::groups::NodeGroup;
use super::instances;
use super::nodes::SceneGraph;
use crate::scene::{ObjectId, Objects};

pub struct NodeObjects<'a> {
    document: &'a Document,
    /// For each node. Only those that are shown are asked about.
    numbers: Vec<ObjectId>,
    objects: Objects,
    baked_triangles: usize,
}

impl<'a> NodeObjects<'a> {
    /// A node with no name takes its mesh's. Names that would be the same gain their nodes' numbers.
    pub fn new(document: &'a Document, graph: &SceneGraph) -> Self {
        let given = |&(node, mesh): &(usize, usize)| {
            let names = [&document.nodes[node].name, &document.meshes[mesh].name];
            names.into_iter().flatten().map(|name| &**name).find(|name| !name.trim().is_empty())
        };
        let mut uses = HashMap::<_, usize>::new();
        for name in graph.shown.iter().filter_map(given) {
            *uses.entry(name).or_default() += 1;
        }
        let name = |shown: &(usize, usize)| match given(shown) {
            Some(name) if uses[name] == 1 => name.into(),
            Some(name) => format!("{name} (node {})", shown.0).into(),
            None => format!("node {}", shown.0).into(),
        };
        let mut numbers = vec![ObjectId(0); document.nodes.len()];
        for (number, &(node, _)) in (0..).zip(&graph.shown) {
            numbers[node] = ObjectId(number);
        }
        let objects = Objects { names: graph.shown.iter().map(name).collect(), ..Objects::default() };
        Self { document, numbers, objects, baked_triangles: 0 }
    }

    pub fn of(&self, node: usize) -> ObjectId {
        self.numbers[node]
    }

    /// For a primitive of so many triangles, whose copies are the next to be baked.
    pub fn add_baked(&mut self, group: &NodeGroup, triangles: usize) {
        for &node in &group.nodes {
            // The group's plan has counted them already, so this can't fail.
            let copies = instances::count(&self.document.nodes[node], self.document).unwrap_or_default();
            self.baked_triangles += copies * triangles;
            self.objects.triangles.extend_to(self.baked_triangles, Some(self.numbers[node]));
        }
    }

    pub fn finish(self) -> Objects {
        self.objects
    }
}
