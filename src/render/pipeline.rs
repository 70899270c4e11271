//! One shader's pipelines, each made when it is first needed.
//!
//! Looks are switched by override constants and not by branches, so that a plain frame pays for
//! nothing that it doesn't show, on a software adapter least of all.

use std::collections::HashMap;

use super::gpu::Gpu;
use super::target::{Output, depth_format};
use crate::config::Draw;

/// A shader's source, after the parts that it builds on.
macro_rules! shader {
    ($($name:literal),*) => {
        concat!(shader!(@file "common"), shader!(@file "daylight"), shader!(@file "shadow"), $(shader!(@file $name)),*)
    };
    (@file $name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $name, ".wgsl"))
    };
}
pub(super) use shader;

/// How a pipeline meets what is already drawn.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Phase {
    Opaque,
    /// Blended over what is farther, and hiding nothing.
    Blended,
    /// Blended over what is nearer.
    Hidden,
    /// Only where nothing is.
    Background,
    /// Only where something is.
    Foreground,
    /// Depth alone, in a pass with no colour.
    DepthPrepass,
    /// Colour alone, in a pass with no depth.
    Shading,
    /// The same, but multiplying what is there by twice its colour.
    Modulating,
}

impl Phase {
    fn blend(self) -> Option<wgpu::BlendState> {
        use wgpu::BlendFactor::{Dst, One, Src, Zero};
        let sum = |src_factor, dst_factor| wgpu::BlendComponent { src_factor, dst_factor, ..Default::default() };
        match self {
            Self::Blended | Self::Hidden => Some(wgpu::BlendState::ALPHA_BLENDING),
            Self::Modulating => Some(wgpu::BlendState { color: sum(Dst, Src), alpha: sum(Zero, One) }),
            _ => None,
        }
    }

    /// Where there is a stencil, the prepass marks each sample with its terrain, and deferred shading keeps to those.
    fn depth_stencil(self, has_stencil: bool) -> Option<wgpu::DepthStencilState> {
        use wgpu::{CompareFunction, StencilFaceState};
        let face = match self {
            Self::Shading | Self::Modulating => return None,
            Self::DepthPrepass if has_stencil => {
                StencilFaceState { pass_op: wgpu::StencilOperation::Replace, ..StencilFaceState::IGNORE }
            }
            Self::Foreground if has_stencil => {
                StencilFaceState { compare: CompareFunction::Equal, ..StencilFaceState::IGNORE }
            }
            _ => StencilFaceState::IGNORE,
        };
        let write_mask = if has_stencil && self == Self::DepthPrepass { 255 } else { 0 };
        Some(wgpu::DepthStencilState {
            format: depth_format(has_stencil),
            depth_write_enabled: Some(matches!(self, Self::Opaque | Self::DepthPrepass)),
            // Depth is reversed: nearer is greater.
            depth_compare: Some(match self {
                Self::Hidden | Self::Foreground => CompareFunction::Less,
                _ => CompareFunction::GreaterEqual,
            }),
            stencil: wgpu::StencilState { front: face, back: face, read_mask: 255, write_mask },
            bias: Default::default(),
        })
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub output: Output,
    pub topology: wgpu::PrimitiveTopology,
    pub phase: Phase,
    pub one_sided: bool,
    /// Whether the shader chooses which of a pixel's samples are covered.
    pub writes_coverage: bool,
    pub constants: Vec<(&'static str, u32)>,
}

impl Variant {
    pub fn new(output: Output, phase: Phase) -> Self {
        Self {
            output,
            topology: wgpu::PrimitiveTopology::TriangleList,
            phase,
            one_sided: false,
            writes_coverage: false,
            constants: Vec::new(),
        }
    }

    pub fn has_colour(&self) -> bool {
        self.phase != Phase::DepthPrepass && self.output != Output::Depth
    }
}

/// What a view's light has, for the override constants that all shaders share. A software adapter runs both sides of
/// every branch.
#[derive(Clone, Copy, Default)]
pub(super) struct Lighting {
    pub shadow_taps: u32,
    pub has_far_plane: bool,
    pub daylight_varies: bool,
    pub is_draft: bool,
}

impl Lighting {
    fn constants(self) -> [(&'static str, u32); 4] {
        [
            ("SHADOW_TAPS", self.shadow_taps),
            ("HAS_FAR_PLANE", self.has_far_plane.into()),
            ("DAYLIGHT_VARIES", self.daylight_varies.into()),
            ("DRAFT", self.is_draft.into()),
        ]
    }
}

/// Enough for a frame of several terrains and its draft. There are hundreds of variants, and on a software adapter each
/// takes megabytes.
const MOST_KEPT: usize = 48;

pub(super) struct Pipelines {
    label: &'static str,
    source: String,
    module: Option<wgpu::ShaderModule>,
    layout: wgpu::PipelineLayout,
    buffers: &'static [Option<wgpu::VertexBufferLayout<'static>>],
    /// With whether each is for a target with a stencil.
    made: HashMap<(Variant, bool), wgpu::RenderPipeline>,
}

impl Pipelines {
    /// The shader's entry points are `vertex` and, as its variants need them, `shade`, `prepass` and `measure`.
    /// Those that write coverage are `shade_samples` and `prepass_samples`.
    pub fn new(
        gpu: &Gpu,
        label: &'static str,
        source: impl Into<String>,
        groups: &[Option<&wgpu::BindGroupLayout>],
        buffers: &'static [Option<wgpu::VertexBufferLayout<'static>>],
    ) -> Self {
        let descriptor =
            wgpu::PipelineLayoutDescriptor { label: Some(label), bind_group_layouts: groups, ..Default::default() };
        Self {
            label,
            source: source.into(),
            module: None,
            layout: gpu.device.create_pipeline_layout(&descriptor),
            buffers,
            made: HashMap::new(),
        }
    }

    pub fn get(&mut self, gpu: &Gpu, mut variant: Variant) -> &wgpu::RenderPipeline {
        if variant.has_colour() {
            variant.constants.extend(gpu.lighting.constants());
        }
        let has_stencil = variant.output.has_stencil(gpu);
        let key = (variant, has_stencil);
        if self.made.len() >= MOST_KEPT && !self.made.contains_key(&key) {
            self.made.clear();
        }
        self.made.entry(key).or_insert_with_key(|(variant, has_stencil)| {
            let _span = tracing::debug_span!("pipeline", self.label, ?variant.constants).entered();
            let source = wgpu::ShaderSource::Wgsl(self.source.as_str().into());
            let module = &*self.module.get_or_insert_with(|| {
                gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(self.label), source })
            });
            let constants: Vec<_> = variant.constants.iter().map(|&(name, value)| (name, f64::from(value))).collect();
            let compilation_options = wgpu::PipelineCompilationOptions { constants: &constants, ..Default::default() };
            let blend = variant.phase.blend();
            let colour = [Some(wgpu::ColorTargetState { blend, ..variant.output.format().into() })];
            let (entry_point, targets) = match (variant.phase, variant.output) {
                (Phase::DepthPrepass, _) if variant.writes_coverage => ("prepass_samples", &[][..]),
                (Phase::DepthPrepass, _) => ("prepass", &[][..]),
                _ if variant.writes_coverage => ("shade_samples", &colour[..]),
                (_, Output::Depth) => ("measure", &colour[..]),
                _ => ("shade", &colour[..]),
            };
            gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some(self.label),
                layout: Some(&self.layout),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: Some("vertex"),
                    compilation_options: compilation_options.clone(),
                    buffers: self.buffers,
                },
                primitive: wgpu::PrimitiveState {
                    topology: variant.topology,
                    cull_mode: variant.one_sided.then_some(wgpu::Face::Back),
                    ..Default::default()
                },
                depth_stencil: variant.phase.depth_stencil(*has_stencil),
                multisample: wgpu::MultisampleState { count: variant.output.samples(), ..Default::default() },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: Some(entry_point),
                    compilation_options,
                    targets,
                }),
                multiview_mask: None,
                cache: None,
            })
        })
    }
}

/// Geometry is drawn as faces, and then again as any lines or points over them.
#[derive(Clone, Copy)]
pub(super) struct PolygonMode {
    pub draw: Draw,
    is_underlay: bool,
}

impl PolygonMode {
    /// Faces, with nothing over them.
    pub const FILL: Self = Self { draw: Draw::Shaded, is_underlay: false };

    pub fn all(draw: Draw, output: Output) -> Vec<Self> {
        if draw == Draw::Shaded || output == Output::Depth {
            return vec![Self::FILL];
        }
        vec![Self { is_underlay: true, ..Self::FILL }, Self { draw, ..Self::FILL }]
    }

    pub fn indices_a_triangle(self) -> u32 {
        if self.draw == Draw::Wireframe { 6 } else { 3 }
    }

    /// Plain lists are used, since line and point polygon modes are missing on some back ends.
    pub fn applied(self, mut variant: Variant) -> Variant {
        // As `common.wgsl` numbers them.
        variant.constants.push(("POLYGON_MODE", if self.draw == Draw::Shaded { self.is_underlay.into() } else { 2 }));
        variant.topology = match self.draw {
            Draw::Shaded => wgpu::PrimitiveTopology::TriangleList,
            Draw::Wireframe => wgpu::PrimitiveTopology::LineList,
            Draw::Points => wgpu::PrimitiveTopology::PointList,
        };
        variant
    }
}

/// The indices of a wireframe.
pub(super) fn edges<T: Copy>(triangles: &[[T; 3]]) -> Vec<[T; 6]> {
    triangles.iter().map(|&[a, b, c]| [a, b, b, c, c, a]).collect()
}
