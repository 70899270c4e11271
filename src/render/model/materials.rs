//! A model's materials: their numbers in one table, and a slot for each way in which they sample textures.

use std::collections::HashMap;

use glam::UVec2;
use wgpu::TextureFormat;

use crate::render::gpu::Gpu;
use crate::scene::{AlphaMode, Map, Material, Optics, Pbr, Vertex, Wrap};
use crate::world::model::LodModel;

const MATERIALS_A_ROW: usize = 512;

/// What must be bound to draw a material. Triangles of any materials with the same one can share a draw.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct TextureSlot {
    pub texture: Option<u32>,
    pub maps: [Option<u32>; Map::COUNT],
    pub wrap: [Wrap; 2],
    /// Whether it is more than matt, and so needs the dearer shader.
    pub is_glossy: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct SlotId(pub u32);

pub(super) struct Materials {
    pub table: wgpu::TextureView,
    /// A bit for each kind of map that any has.
    pub maps: u32,
    pub light_exposure: f32,
    slots: Vec<TextureSlot>,
    /// For each material.
    slot_ids: Vec<SlotId>,
}

impl Materials {
    pub fn new(gpu: &Gpu, model: &LodModel) -> Self {
        let (materials, optics) = (model.scene.materials(), &*model.optics);
        let (mut slots, mut known) = (Vec::new(), HashMap::new());
        let slot_id = |(number, &Material { texture, wrap, .. }): (usize, &Material)| {
            let pbr = optics.of(number);
            let wrap = if texture.is_some() { wrap } else { Default::default() };
            let slot = TextureSlot { texture, maps: pbr.maps, wrap, is_glossy: pbr != Pbr::MATT };
            *known.entry(slot).or_insert_with(|| {
                slots.push(slot);
                SlotId(slots.len() as u32 - 1)
            })
        };
        let slot_ids = materials.iter().enumerate().map(slot_id).collect();
        let maps =
            (0..Map::COUNT).filter(|&map| slots.iter().any(|slot| slot.maps[map].is_some())).map(|map| 1 << map).sum();
        Self {
            table: table(gpu, materials, optics),
            maps,
            light_exposure: super::uniform::exposure(model),
            slots,
            slot_ids,
        }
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

fn table(gpu: &Gpu, materials: &[Material], optics: &Optics) -> wgpu::TextureView {
    let mut entries: Vec<_> = materials.iter().enumerate().map(|(number, it)| entry(it, optics.of(number))).collect();
    let columns = entries.len().clamp(1, MATERIALS_A_ROW);
    let rows = entries.len().div_ceil(MATERIALS_A_ROW).max(1);
    entries.resize(columns * rows, [[0.0; 4]; 4]);
    let size = UVec2::new(4 * columns as u32, rows as u32);
    let descriptor = Gpu::describe_texture("material table", size, TextureFormat::Rgba32Float);
    gpu.texture(&descriptor, bytemuck::cast_slice(&entries)).create_view(&Default::default())
}

fn entry(material: &Material, pbr: Pbr) -> [[f32; 4]; 4] {
    let cut_off = if let AlphaMode::CutOut(threshold) = material.alpha { threshold } else { 0.0 };
    // White stands in for a missing map, which as a normal is not flat.
    let normal_scale = pbr.map(Map::Normal).map_or(0.0, |_| pbr.normal_scale);
    [
        material.colour,
        [cut_off, (!material.two_sided).into(), normal_scale, pbr.occlusion_strength],
        [pbr.metallic, pbr.roughness, pbr.specular, pbr.is_unlit.into()],
        pbr.emissive.extend(0.0).into(),
    ]
}
