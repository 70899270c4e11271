//! A model's materials: their numbers in one table, and a slot for each way in which they sample textures.

use std::collections::HashMap;

use glam::UVec2;
use wgpu::TextureFormat;

use crate::render::gpu::Gpu;
use crate::scene::{AlphaMode, Material, Vertex, Wrap, srgb_from_linear};

const MATERIALS_A_ROW: usize = 1024;

/// What must be bound to draw a material. Triangles of any materials with the same one can share a draw.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct TextureSlot {
    pub texture: Option<u32>,
    pub wrap: [Wrap; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct SlotId(pub u32);

pub(super) struct Materials {
    pub table: wgpu::TextureView,
    slots: Vec<TextureSlot>,
    /// For each material.
    slot_ids: Vec<SlotId>,
}

impl Materials {
    pub fn new(gpu: &Gpu, materials: &[Material]) -> Self {
        let (mut slots, mut known) = (Vec::new(), HashMap::new());
        let slot_id = |&Material { texture, wrap, .. }: &Material| {
            let slot = if texture.is_some() { TextureSlot { texture, wrap } } else { TextureSlot::default() };
            *known.entry(slot).or_insert_with(|| {
                slots.push(slot);
                SlotId(slots.len() as u32 - 1)
            })
        };
        let slot_ids = materials.iter().map(slot_id).collect();
        Self { table: table(gpu, materials), slots, slot_ids }
    }

    pub fn slot(&self, id: SlotId) -> TextureSlot {
        self.slots[id.0 as usize]
    }

    /// Then no triangle need be looked at.
    pub fn has_one_slot(&self) -> bool {
        self.slots.len() <= 1
    }

    pub fn slot_of(&self, vertices: &[Vertex], [corner, ..]: [u32; 3]) -> SlotId {
        self.slot_ids[vertices[corner as usize].material as usize]
    }
}

fn table(gpu: &Gpu, materials: &[Material]) -> wgpu::TextureView {
    let mut entries: Vec<_> = materials.iter().map(entry).collect();
    let columns = entries.len().clamp(1, MATERIALS_A_ROW);
    let rows = entries.len().div_ceil(MATERIALS_A_ROW).max(1);
    entries.resize(columns * rows, [0.0; 8]);
    let size = UVec2::new(2 * columns as u32, rows as u32);
    let descriptor = Gpu::describe_texture("material table", size, TextureFormat::Rgba32Float);
    gpu.texture(&descriptor, bytemuck::cast_slice(&entries)).create_view(&Default::default())
}

fn entry(material: &Material) -> [f32; 8] {
    let [red, green, blue, _] = material.colour.map(srgb_from_linear);
    let cut_off = if let AlphaMode::CutOut(threshold) = material.alpha { threshold } else { 0.0 };
    [red, green, blue, material.colour[3], cut_off, u8::from(!material.two_sided).into(), 0.0, 0.0]
}
