//! A mesh's vertices and indices on the GPU, in as many pages as it takes for no buffer to pass the adapter's limit.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use wgpu::BufferUsages;

use super::groups::TextureGroups;
use super::materials::{Materials, SlotId};
use crate::config::Draw;
use crate::render::gpu::Gpu;
use crate::render::pipeline::{PolygonMode, edges};
use crate::scene::{Pass, Scene, Vertex};

/// How many recent vertices a [`CompactMesh`] looks among. Triangles are in spatial order, so few are enough.
const RECENT_VERTICES: usize = 256;

#[derive(Clone)]
pub struct MeshPage {
    pub vertices: wgpu::Buffer,
    pub indices: wgpu::Buffer,
    /// For each pass.
    pub(super) groups: Arc<[TextureGroups; 4]>,
}

/// By each page's number, and whether it is for a wireframe. Each is uploaded when it is first drawn.
#[derive(Default)]
pub struct MeshPages(HashMap<(u32, bool), MeshPage>);

impl MeshPages {
    /// The triangles in each page of a scene.
    pub fn page_size(gpu: &Gpu, scene: &Scene) -> u32 {
        let largest = size_of_val(scene.vertices()).max(2 * size_of_val(scene.triangles()));
        if largest as u64 <= gpu.device.limits().max_buffer_size { u32::MAX } else { CompactMesh::capacity(gpu) }
    }

    pub(super) fn get(
        &mut self,
        gpu: &Gpu,
        scene: &Scene,
        materials: &Materials,
        page: u32,
        mode: PolygonMode,
    ) -> &MeshPage {
        let is_wireframe = mode.draw == Draw::Wireframe;
        let shared = self.0.get(&(page, !is_wireframe)).map(|other| other.vertices.clone());
        self.0.entry((page, is_wireframe)).or_insert_with(|| {
            let size = Self::page_size(gpu, scene);
            let in_page = |triangle: u32| triangle.saturating_sub(page * size).min(size);
            let passes = Pass::ALL.map(|pass| in_page(scene.pass(pass).start)..in_page(scene.pass(pass).end));
            if size == u32::MAX {
                return MeshPage::new(gpu, (scene.vertices(), scene.triangles()), passes, materials, mode, shared);
            }
            let mut compact = CompactMesh::default();
            compact.extend(scene, scene.all_triangles().skip((page * size) as usize).take(size as usize));
            MeshPage::new(gpu, (&compact.vertices, &compact.triangles), passes, materials, mode, shared)
        })
    }
}

impl MeshPage {
    /// `uploaded` is a buffer that holds these vertices already, if there is one.
    fn new(
        gpu: &Gpu,
        (vertices, triangles): (&[Vertex], &[[u32; 3]]),
        passes: [Range<u32>; 4],
        materials: &Materials,
        mode: PolygonMode,
        uploaded: Option<wgpu::Buffer>,
    ) -> Self {
        let slot_of = |triangle: u32| materials.slot_of(vertices, triangles[triangle as usize]);
        let groups = Pass::ALL.map(|pass| match passes[pass as usize].clone() {
            // Lines are not textured. Every edge is drawn twice, so their order decides its colour.
            range if materials.has_one_slot() || mode.draw == Draw::Wireframe => {
                TextureGroups::uniform(range, SlotId::default())
            }
            range if pass == Pass::Blended => TextureGroups::in_order(range, slot_of),
            range => TextureGroups::sorted(range, slot_of),
        });
        let mut grouped = Cow::from(triangles);
        for groups in groups.iter().filter(|groups| groups.moves_any()) {
            groups.reorder(triangles, grouped.to_mut());
        }
        Self {
            vertices: uploaded.unwrap_or_else(|| gpu.buffer("mesh vertices", BufferUsages::VERTEX, vertices)),
            indices: match mode.draw {
                Draw::Wireframe => gpu.buffer("mesh edges", BufferUsages::INDEX, &edges(&grouped)),
                _ => gpu.buffer("mesh triangles", BufferUsages::INDEX, &grouped),
            },
            groups: groups.into(),
        }
    }
}

/// Cuts a range at the ends of pages, into each page's number and the part of it that the range covers.
pub fn in_pages(range: Range<u32>, size: u32) -> impl Iterator<Item = (u32, Range<u32>)> {
    (range.start / size..range.end.div_ceil(size))
        .map(move |page| (page, range.start.saturating_sub(page * size)..size.min(range.end - page * size)))
}

/// Some triangles, with only the vertices that they use.
#[derive(Default)]
pub struct CompactMesh {
    vertices: Vec<Vertex>,
    triangles: Vec<[u32; 3]>,
}

impl CompactMesh {
    /// The most triangles that are sure to fit in the adapter's buffers.
    pub fn capacity(gpu: &Gpu) -> u32 {
        (gpu.device.limits().max_buffer_size / size_of::<[Vertex; 3]>() as u64).min(1 << 22) as u32
    }

    pub fn extend(&mut self, scene: &Scene, triangles: impl Iterator<Item = u32>) {
        let mut recent = [(u32::MAX, 0); RECENT_VERTICES];
        let mut renumber = |old: u32| {
            // Fibonacci hashing, since a grid's rows may be a power of two apart.
            let slot = &mut recent[(old.wrapping_mul(0x9e37_79b9) >> (32 - RECENT_VERTICES.ilog2())) as usize];
            if slot.0 != old {
                *slot = (old, self.vertices.len() as u32);
                self.vertices.push(scene.vertices()[old as usize]);
            }
            slot.1
        };
        self.triangles.extend(triangles.map(|triangle| scene.triangles()[triangle as usize].map(&mut renumber)));
    }

    /// All of its triangles are of one pass.
    pub(super) fn upload(&self, gpu: &Gpu, pass: Pass, materials: &Materials) -> MeshPage {
        let passes = Pass::ALL.map(|other| 0..if other == pass { self.triangles.len() as u32 } else { 0 });
        MeshPage::new(gpu, (&self.vertices, &self.triangles), passes, materials, PolygonMode::FILL, None)
    }
}
