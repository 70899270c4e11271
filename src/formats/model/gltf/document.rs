//! The parts of a glTF document that are drawn or reported. The rest is skipped unread, so it can do no harm.
//!
//! The `gltf` crate's types refuse documents that the specification allows (a scene with no nodes, an index written
//! as `1.0`, an animation that targets no node), and round transforms to f32: half a metre at map coordinates.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::formats::model::Flaw;

/// An index, a count or a code. JSON may write 100 as `100.0` or `1e2`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "f64")]
pub struct Whole(pub usize);

impl TryFrom<f64> for Whole {
    type Error = Flaw;

    fn try_from(number: f64) -> Result<Self, Flaw> {
        let is_whole = number >= 0.0 && number.fract() == 0.0;
        if is_whole { Ok(Self(number as usize)) } else { Err(format!("{number} is not a whole number from 0 up")) }
    }
}

impl Whole {
    /// The item of a list that it numbers. `kind` names the items.
    pub fn of<'a, T>(self, list: &'a [T], kind: &str) -> Result<&'a T, Flaw> {
        list.get(self.0).ok_or_else(|| format!("{kind} {} does not exist", self.0))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Document {
    pub scene: Option<Whole>,
    pub scenes: Vec<Scene>,
    pub nodes: Vec<SceneNode>,
    pub skins: Vec<Skin>,
    pub meshes: Vec<Mesh>,
    pub accessors: Vec<Accessor>,
    pub buffer_views: Vec<BufferView>,
    pub buffers: Vec<Buffer>,
    pub materials: Vec<Material>,
    pub textures: Vec<Texture>,
    pub samplers: Vec<Sampler>,
    pub images: Vec<Image>,
    pub animations: Vec<IgnoredAny>,
    pub extensions_used: Vec<String>,
    pub extensions: DocumentExtensions,
}

#[derive(Default, Deserialize)]
pub struct DocumentExtensions {
    #[serde(rename = "KHR_lights_punctual")]
    pub lights: Option<Lights>,
}

#[derive(Deserialize)]
pub struct Lights {
    #[serde(default)]
    pub lights: Vec<Light>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Light {
    #[serde(rename = "type")]
    pub kind: String,
    pub color: Option<[f32; 3]>,
    pub intensity: Option<f32>,
    pub range: Option<f32>,
    pub spot: Spot,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spot {
    pub inner_cone_angle: f32,
    pub outer_cone_angle: Option<f32>,
}

#[derive(Deserialize)]
pub struct Scene {
    #[serde(default)]
    pub nodes: Vec<Whole>,
}

#[derive(Deserialize)]
pub struct SceneNode {
    pub name: Option<Box<str>>,
    pub children: Option<Box<[Whole]>>,
    pub mesh: Option<Whole>,
    pub skin: Option<Whole>,
    pub weights: Option<Box<[f32]>>,
    pub matrix: Option<Box<[f64; 16]>>,
    pub translation: Option<[f64; 3]>,
    pub rotation: Option<[f64; 4]>,
    pub scale: Option<[f64; 3]>,
    pub extensions: Option<Box<NodeExtensions>>,
}

#[derive(Deserialize)]
pub struct NodeExtensions {
    #[serde(rename = "EXT_mesh_gpu_instancing")]
    pub instancing: Option<GpuInstancing>,
    #[serde(rename = "KHR_node_visibility")]
    pub visibility: Option<NodeVisibility>,
    #[serde(rename = "KHR_lights_punctual")]
    pub light: Option<NodeLight>,
}

#[derive(Deserialize)]
pub struct NodeLight {
    pub light: Option<Whole>,
}

#[derive(Deserialize)]
pub struct GpuInstancing {
    #[serde(default)]
    pub attributes: AttributeAccessors,
}

#[derive(Deserialize)]
pub struct NodeVisibility {
    pub visible: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Skin {
    #[serde(default)]
    pub joints: Vec<Whole>,
    pub inverse_bind_matrices: Option<Whole>,
}

#[derive(Deserialize)]
pub struct Mesh {
    pub name: Option<Box<str>>,
    pub primitives: Vec<Primitive>,
    pub weights: Option<Vec<f32>>,
}

/// Accessors by their meaning, such as `POSITION`.
pub type AttributeAccessors = HashMap<String, Whole>;

#[derive(Deserialize)]
pub struct Primitive {
    pub attributes: AttributeAccessors,
    pub indices: Option<Whole>,
    pub material: Option<Whole>,
    pub mode: Option<Whole>,
    pub targets: Option<Vec<AttributeAccessors>>,
    pub extensions: Option<Box<PrimitiveExtensions>>,
}

#[derive(Deserialize)]
pub struct PrimitiveExtensions {
    #[serde(rename = "KHR_draco_mesh_compression")]
    pub draco: Option<DracoData>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DracoData {
    pub buffer_view: Whole,
    /// The id of each in the Draco data.
    pub attributes: HashMap<String, Whole>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Accessor {
    pub buffer_view: Option<Whole>,
    pub byte_offset: Option<Whole>,
    pub count: Whole,
    pub component_type: Whole,
    #[serde(rename = "type")]
    pub shape: String,
    #[serde(default)]
    pub normalized: bool,
    pub sparse: Option<Box<Sparse>>,
}

#[derive(Deserialize)]
pub struct Sparse {
    pub count: Whole,
    pub indices: SparsePart,
    pub values: SparsePart,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SparsePart {
    pub buffer_view: Whole,
    pub byte_offset: Option<Whole>,
    /// Only the indices have one of their own.
    #[serde(default)]
    pub component_type: Whole,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BufferView {
    pub buffer: Whole,
    pub byte_offset: Option<Whole>,
    pub byte_length: Whole,
    pub byte_stride: Option<Whole>,
    pub extensions: Option<Box<MeshoptExtension<MeshoptView>>>,
}

/// It has two names, for one layout.
#[derive(Deserialize)]
pub struct MeshoptExtension<T> {
    #[serde(rename = "EXT_meshopt_compression", alias = "KHR_meshopt_compression")]
    pub meshopt: Option<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MeshoptView {
    pub buffer: Whole,
    pub byte_offset: Option<Whole>,
    pub byte_length: Whole,
    pub byte_stride: Whole,
    pub count: Whole,
    pub mode: String,
    pub filter: Option<String>,
}

#[derive(Deserialize)]
pub struct MeshoptBuffer {
    /// Whether it only holds what the compressed views decode to, for readers that can't decode them.
    #[serde(default)]
    pub fallback: bool,
}

#[derive(Deserialize)]
pub struct Buffer {
    pub uri: Option<String>,
    pub extensions: Option<MeshoptExtension<MeshoptBuffer>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Material {
    pub name: Option<String>,
    pub pbr_metallic_roughness: PbrSurface,
    pub alpha_mode: Option<String>,
    pub alpha_cutoff: Option<f32>,
    pub double_sided: bool,
    pub emissive_factor: Value,
    pub emissive_texture: Option<TextureUse>,
    pub normal_texture: Option<TextureUse>,
    pub occlusion_texture: Option<TextureUse>,
    pub extensions: Option<MaterialExtensions>,
}

#[derive(Default, Deserialize)]
pub struct PbrSurface {
    #[serde(rename = "baseColorFactor", alias = "diffuseFactor")]
    pub factor: Option<[f32; 4]>,
    #[serde(rename = "baseColorTexture", alias = "diffuseTexture")]
    pub texture: Option<TextureUse>,
    #[serde(default, rename = "metallicFactor")]
    pub metallic_factor: Value,
    #[serde(default, rename = "roughnessFactor")]
    pub roughness_factor: Value,
    #[serde(default, rename = "glossinessFactor")]
    pub glossiness_factor: Value,
    #[serde(rename = "specularGlossinessTexture")]
    pub specular_glossiness_texture: Option<IgnoredAny>,
    #[serde(rename = "metallicRoughnessTexture")]
    pub metallic_roughness_texture: Option<TextureUse>,
}

#[derive(Deserialize)]
pub struct MaterialExtensions {
    #[serde(rename = "KHR_materials_pbrSpecularGlossiness")]
    pub glossy: Option<PbrSurface>,
    #[serde(rename = "KHR_materials_transmission")]
    pub glass: Option<Transmission>,
    #[serde(rename = "KHR_materials_unlit")]
    pub unlit: Option<IgnoredAny>,
    #[serde(rename = "KHR_materials_emissive_strength")]
    pub glow: Option<EmissiveStrength>,
}

#[derive(Deserialize)]
pub struct EmissiveStrength {
    #[serde(default, rename = "emissiveStrength")]
    pub strength: Value,
}

#[derive(Deserialize)]
pub struct Transmission {
    #[serde(default, rename = "transmissionFactor")]
    pub transmission: f32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TextureUse {
    pub index: Whole,
    #[serde(default)]
    pub tex_coord: Whole,
    /// A normal map's scale, or an occlusion map's strength.
    #[serde(default, alias = "strength")]
    pub scale: Value,
    pub extensions: Option<TextureUseExtensions>,
}

#[derive(Deserialize)]
pub struct TextureUseExtensions {
    #[serde(rename = "KHR_texture_transform")]
    pub transform: Option<UvTransform>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UvTransform {
    #[serde(default)]
    pub offset: [f32; 2],
    #[serde(default)]
    pub rotation: f32,
    pub scale: Option<[f32; 2]>,
    pub tex_coord: Option<Whole>,
}

#[derive(Deserialize)]
pub struct Texture {
    pub source: Option<Whole>,
    pub sampler: Option<Whole>,
    pub extensions: Option<TextureExtensions>,
}

#[derive(Deserialize)]
pub struct TextureExtensions {
    #[serde(rename = "EXT_texture_webp")]
    pub webp: Option<OtherImage>,
    #[serde(rename = "KHR_texture_basisu")]
    pub basis: Option<OtherImage>,
}

#[derive(Deserialize)]
pub struct OtherImage {
    pub source: Option<Whole>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Sampler {
    pub mag_filter: Whole,
    pub wrap_s: Whole,
    pub wrap_t: Whole,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    pub uri: Option<String>,
    pub buffer_view: Option<Whole>,
}
