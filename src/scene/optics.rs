//! How a model's materials reflect and give off light, after glTF's metal-roughness model, and its own lights.
//!
//! A model that is being viewed has these beside its scene, as it has its textures.

use glam::{Affine3A, Vec3};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Optics {
    /// As the scene numbers its materials. Those beyond the end are matt.
    materials: Vec<Pbr>,
    pub lights: Vec<PunctualLight>,
}

/// What a material has besides its colour. Each factor multiplies its map.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pbr {
    pub metallic: f32,
    pub roughness: f32,
    /// Multiplies the 4% that what is not metal mirrors. With none, it is Lambert's matt surface.
    pub specular: f32,
    /// Linear.
    pub emissive: Vec3,
    pub normal_scale: f32,
    pub occlusion_strength: f32,
    /// Whether it is shown in its colour as it is.
    pub is_unlit: bool,
    /// Indices into the textures, in the order of [`Map`]. They are laid and wrapped as the colour's texture is.
    pub maps: [Option<u32>; Map::COUNT],
}

/// Occlusion is read from red, roughness from green and metal from blue, so one image may serve for all three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Map {
    Normal,
    Occlusion,
    Roughness,
    Metallic,
    Emissive,
}

impl Map {
    pub const COUNT: usize = 5;
}

impl Pbr {
    pub const MATT: Self = Self {
        metallic: 0.0,
        roughness: 1.0,
        specular: 0.0,
        emissive: Vec3::ZERO,
        normal_scale: 1.0,
        occlusion_strength: 1.0,
        is_unlit: false,
        maps: [None; Map::COUNT],
    };

    pub fn map(&self, map: Map) -> Option<u32> {
        self.maps[map as usize]
    }
}

/// A light of no size, as in glTF's `KHR_lights_punctual`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PunctualLight {
    /// In the scene's local space. A directional light has none.
    pub position: Option<Vec3>,
    /// The unit vector that it shines along.
    pub direction: Vec3,
    /// Linear, in candela, or lux for a directional light.
    pub intensity: Vec3,
    /// The distance by which it has faded to nothing.
    pub range: Option<f32>,
    /// The cosines of the angles at which a spot starts to fade and has faded.
    pub cone: Option<[f32; 2]>,
}

impl PunctualLight {
    /// In lux, on a face at `point` that is turned to it, if it is not a spot that looks elsewhere.
    pub fn illuminance(&self, point: Vec3) -> f32 {
        self.intensity.max_element() / self.position.map_or(1.0, |position| position.distance_squared(point).max(1e-12))
    }
}

impl Optics {
    pub fn of(&self, material: usize) -> Pbr {
        self.materials.get(material).copied().unwrap_or(Pbr::MATT)
    }

    pub fn set(&mut self, material: usize, pbr: Pbr) {
        if pbr != self.of(material) {
            self.materials.resize(self.materials.len().max(material + 1), Pbr::MATT);
            self.materials[material] = pbr;
        }
    }

    /// Whether there is nothing here but matt materials.
    pub fn is_plain(&self) -> bool {
        self.lights.is_empty() && self.materials.iter().all(|pbr| *pbr == Pbr::MATT)
    }

    /// The textures that the materials use as maps.
    pub fn maps(&self) -> impl Iterator<Item = u32> {
        self.materials.iter().flat_map(|pbr| pbr.maps).flatten()
    }

    /// What is scaled with its lights stays as bright.
    pub fn transform(&mut self, new_from_old: Affine3A) {
        let scale = new_from_old.matrix3.determinant().abs().cbrt();
        for light in &mut self.lights {
            if light.position.is_some() {
                light.intensity *= scale * scale;
                light.range = light.range.map(|range| range * scale);
            }
            light.position = light.position.map(|position| new_from_old.transform_point3(position));
            light.direction = new_from_old.transform_vector3(light.direction).normalize_or(Vec3::NEG_Y);
        }
    }

    /// Adds those of a model whose materials and textures follow so many others.
    pub fn append(&mut self, other: Self, first_material: usize, first_texture: u32) {
        for (material, pbr) in (first_material..).zip(other.materials) {
            self.set(material, Pbr { maps: pbr.maps.map(|map| Some(map? + first_texture)), ..pbr });
        }
        self.lights.extend(other.lights);
    }
}
