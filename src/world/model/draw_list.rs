//! Puts simplified nodes in place of the triangles that were seen, and all in the order to draw them.

use std::ops::Range;
use std::sync::Arc;

use glam::Vec3;

use super::data::LodMesh;
use crate::scene::lod::LodNode;
use crate::scene::{Pass, Scene};
use crate::world::{Copies, MeshDraw, push_range};

/// About how many more draws are spent on order, and the fewest triangles worth one.
const STRETCHES: usize = 200;
const SHORTEST_STRETCH: usize = 512;

pub(super) struct SelectedTriangles<'a> {
    pub scene: &'a Arc<Scene>,
    pub ranges: Vec<Range<u32>>,
    /// A chunk's ranges keep the order in which they were seen.
    pub is_chunk: bool,
}

impl LodMesh {
    /// What to draw for the ranges `seen` of each chunk, with a node in their place wherever it `is_fine` enough and
    /// has fewer triangles.
    pub fn select(&self, seen: &[Vec<Range<u32>>], is_fine: impl Fn(&LodNode) -> bool) -> Vec<SelectedTriangles<'_>> {
        let seen = self.chunks.iter().zip(seen);
        let Some(lod) = &self.lod else {
            return seen
                .map(|(chunk, ranges)| SelectedTriangles {
                    scene: &chunk.scene,
                    ranges: ranges.clone(),
                    is_chunk: true,
                })
                .collect();
        };
        let by_node = seen.map(|(chunk, ranges)| {
            let mut parts = Vec::new();
            ranges.iter().for_each(|range| lod.split(chunk, range.clone(), &mut parts));
            (chunk, parts)
        });
        let by_node: Vec<_> = by_node.collect();
        let counts = by_node.iter().flat_map(|(_, parts)| parts).map(|(node, range)| (*node, range.len()));
        let selection = lod.tree().select(counts, |id, node| is_fine(node) && lod.stand_in(id).is_some());

        let chunks = by_node.into_iter().map(|(chunk, parts)| {
            let mut ranges = Vec::new();
            for (_, range) in parts.into_iter().filter(|(node, _)| !selection.is_covered[*node]) {
                push_range(&mut ranges, range);
            }
            SelectedTriangles { scene: &chunk.scene, ranges, is_chunk: true }
        });
        let stand_ins = selection.stand_ins.iter().filter_map(|&node| lod.stand_in(node));
        chunks
            .chain(stand_ins.map(|scene| SelectedTriangles {
                scene,
                ranges: vec![scene.all_triangles()],
                is_chunk: false,
            }))
            .collect()
    }
}

/// Solid triangles go nearest first, so that the pixels of those behind fail the depth test before they are shaded.
/// Glass goes from back to front.
pub(super) struct DrawList {
    eye: Vec3,
    /// Each with what it is sorted by within its pass.
    draws: Vec<(f32, MeshDraw)>,
}

impl DrawList {
    pub fn new(eye: Vec3) -> Self {
        Self { eye, draws: Vec::new() }
    }

    /// Ranges that are ordered already keep their order, and their glass goes after any other.
    pub fn add(&mut self, scene: &Arc<Scene>, ranges: &[Range<u32>], copies: &Copies, is_ordered: bool) {
        // The first copy stands for them all.
        let (eye, is_alone) = match copies {
            Copies::One(_) => (self.eye, true),
            Copies::Instances(tree, range) => {
                (tree.transforms()[range.start as usize].inverse().transform_point3(self.eye), range.len() == 1)
            }
        };
        let distance = scene.bounds().distance_squared(eye);
        let length = (ranges.iter().map(Range::len).sum::<usize>() / STRETCHES).max(SHORTEST_STRETCH);
        for pass in Pass::ALL {
            let all = scene.pass(pass);
            let within = ranges.iter().map(|range| range.start.max(all.start)..range.end.min(all.end));
            let within = within.filter(|range| !range.is_empty());
            let draw = |triangles| MeshDraw { scene: scene.clone(), pass, triangles, copies: copies.clone() };
            match pass {
                _ if is_ordered => self.draws.extend(within.map(|range| (0.0, draw(range)))),
                Pass::Blended if !is_alone => self.draws.extend(within.map(|range| (-distance, draw(range)))),
                _ if !is_alone => self.draws.extend(within.map(|range| (distance, draw(range)))),
                Pass::Blended => {
                    let clusters = within.flat_map(|range| scene.clusters_in(range));
                    self.draws
                        .extend(clusters.map(|(bounds, range)| (-bounds.centre().distance_squared(eye), draw(range))));
                }
                _ => {
                    let cut = |range: Range<u32>| {
                        range.clone().step_by(length).map(move |start| start..range.end.min(start + length as u32))
                    };
                    let mut stretches: Vec<_> = within.flat_map(cut).collect();
                    // Triangles are stored in spatial order, so one stands for its stretch.
                    let middle = |range: &Range<u32>| scene.corners(range.start.midpoint(range.end - 1))[0];
                    stretches.sort_by_cached_key(|range| middle(range).distance_squared(eye).to_bits());
                    self.draws.extend(stretches.into_iter().map(|range| (distance, draw(range))));
                }
            }
        }
    }

    pub fn finish(mut self) -> Vec<MeshDraw> {
        self.draws.sort_by(|a, b| (a.1.pass as u8).cmp(&(b.1.pass as u8)).then(a.0.total_cmp(&b.0)));
        self.draws.into_iter().map(|(_, draw)| draw).collect()
    }
}
