//! What a surface looks like, and the pass that draws it.

/// RGBA8 with sRGB colours and straight alpha. Its top left corner is at uv (0, 0).
pub type Texture = image::RgbaImage;

/// A surface's colour is this colour × its texture × its vertices' colours.
#[derive(Clone, Debug, PartialEq)]
pub struct Material {
    /// As the file gave it. It need not be unique.
    pub name: String,
    /// Linear red, green, blue and alpha.
    pub colour: [f32; 4],
    /// An index into the scene's textures.
    pub texture: Option<u32>,
    /// Along u and along v.
    pub wrap: [Wrap; 2],
    /// What the alpha of the product means.
    pub alpha: AlphaMode,
    /// A one-sided face is seen from where its corners run anticlockwise.
    pub two_sided: bool,
}

/// What a texture shows outside the range from 0 to 1. Compiled files hold these numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Wrap {
    /// The same image again.
    #[default]
    Repeat = 0,
    /// The texels at its edge.
    Clamp = 1,
    /// The image again, flipped each time.
    Mirror = 2,
}

/// How a surface lets through what is behind it. Only an opaque one hides anything from culling.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum AlphaMode {
    /// Alpha is ignored.
    #[default]
    Opaque,
    /// A hole wherever alpha is below this threshold.
    CutOut(f32),
    /// Alpha is the opacity, as of glass.
    Blend,
}

/// Triangles that one pipeline can draw. A scene stores them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Seen, and hiding what is behind, from both sides.
    OpaqueTwoSided,
    /// Seen, and hiding what is behind, from the front alone.
    OpaqueOneSided,
    /// With holes. Of either sidedness, as the material says.
    CutOut,
    /// See-through. Of either sidedness, as the material says.
    Blended,
}

impl Pass {
    /// In the order in which they are stored and drawn.
    pub const ALL: [Self; 4] = [Self::OpaqueTwoSided, Self::OpaqueOneSided, Self::CutOut, Self::Blended];
}

impl Material {
    /// The pass that draws its faces.
    pub fn pass(&self) -> Pass {
        match self.alpha {
            AlphaMode::Opaque if self.two_sided => Pass::OpaqueTwoSided,
            AlphaMode::Opaque => Pass::OpaqueOneSided,
            AlphaMode::CutOut(_) => Pass::CutOut,
            AlphaMode::Blend => Pass::Blended,
        }
    }
}

impl Default for Material {
    /// Light grey, opaque and two-sided.
    fn default() -> Self {
        Self {
            name: "default".into(),
            colour: [0.6, 0.6, 0.6, 1.0],
            texture: None,
            wrap: Default::default(),
            alpha: AlphaMode::Opaque,
            two_sided: true,
        }
    }
}

pub fn linear_from_srgb(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

pub fn srgb_from_linear(value: f32) -> f32 {
    if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}
