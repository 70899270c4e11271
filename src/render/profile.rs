//! Every choice that depends on the adapter. Nothing else asks what kind it is.

use crate::world::DrawCost;

#[derive(Clone, Copy)]
pub struct DeviceProfile {
    /// Whether it is a driver that draws on the CPU. The window then draws drafts while the view moves.
    pub is_software: bool,
    pub draw_cost: DrawCost,
    /// Whether shaders can work from the depths drawn. OpenGL's are too coarse, since they run from −1.
    pub(super) reads_depths: bool,
    /// Whether a shader can choose the samples that it covers. OpenGL may be too old for that.
    pub(super) writes_coverage: bool,
    /// A software adapter's memory is our own, so its buffers can be filled with no staging copy.
    pub(super) features: wgpu::Features,
    pub(super) anisotropy: u16,
    /// Pixels to each step of a ray among trees or grass.
    pub(super) plant_stride: u32,
    /// How many clipmap pages may wait to be copied. On a software adapter, their staging would double the memory.
    pub(super) pages_staged: usize,
    /// A pass with more indices than the first is cut into passes of the second, drawn one at a time. A software
    /// adapter keeps some hundreds of bytes for every triangle until its pass is finished.
    pub(super) pass_indices: [u32; 2],
    /// A shadow map's side, for each pixel of the picture's, and the most triangles that are drawn into one.
    pub(super) shadow_texels: f64,
    pub(super) shadow_triangles: usize,
    pub(super) shadow_taps: u32,
    /// OpenGL takes an array of one texture for a plain texture.
    pub(super) fewest_layers: u32,
}

impl DeviceProfile {
    pub(super) fn of_hardware(backend: wgpu::Backend) -> Self {
        let is_gl = backend == wgpu::Backend::Gl;
        Self {
            is_software: false,
            draw_cost: DrawCost::default(),
            reads_depths: !is_gl,
            writes_coverage: !is_gl,
            features: wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::DEPTH32FLOAT_STENCIL8,
            anisotropy: 8,
            plant_stride: 1,
            pages_staged: usize::MAX,
            pass_indices: [u32::MAX; 2],
            shadow_texels: 1.6,
            shadow_triangles: 6_000_000,
            shadow_taps: 4,
            fewest_layers: if is_gl { 2 } else { 1 },
        }
    }

    pub(super) fn of(adapter: &wgpu::AdapterInfo) -> Self {
        let hardware = Self::of_hardware(adapter.backend);
        if adapter.device_type != wgpu::DeviceType::Cpu {
            return hardware;
        }
        Self {
            is_software: true,
            draw_cost: DrawCost { triangle_seconds: 3e-7, occlusion_from: hardware.reads_depths.then_some(30_000) },
            features: hardware.features | wgpu::Features::MAPPABLE_PRIMARY_BUFFERS,
            anisotropy: 1,
            plant_stride: 2,
            pages_staged: 64,
            pass_indices: [3 * 400_000, 3 * 100_000],
            shadow_texels: 1.0,
            shadow_triangles: 240_000,
            shadow_taps: 2,
            ..hardware
        }
    }
}
