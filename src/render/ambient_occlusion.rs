//! Darkens what models hide from the sky and the walls, from the depths drawn, and adds the light that they bounce.

use wgpu::{BindingResource, TextureViewDimension};

use super::depths::DepthReader;
use super::gpu::{Gpu, texture_binding};
use super::pass::RenderPass;
use super::pipeline::{Phase, Variant, shader};
use super::recording::Recording;
use super::refinement::Effort;
use super::target::{Output, Target};

pub(super) const GATHER_SHADER: &str = shader!("screen", "depths", "ao_gather");
pub(super) const APPLY_SHADER: &str = shader!("screen", "depths", "ao_apply");
/// How many pixels away `ao_gather.wgsl` and `ao_apply.wgsl` look, at most.
pub const OCCLUSION_MARGIN: u32 = 380;
const GATHERED: Output = Output::Picture { antialiased: false };

pub(super) struct AmbientOcclusion {
    layout: wgpu::BindGroupLayout,
    gather: DepthReader,
    apply: DepthReader,
    gathered: Option<Target>,
}

impl AmbientOcclusion {
    pub fn new(gpu: &Gpu, globals: &wgpu::BindGroupLayout) -> Self {
        let layout = gpu.layout("ambient occlusion", &[texture_binding(false, TextureViewDimension::D2)]);
        Self {
            gather: DepthReader::new(gpu, "gather occlusion", GATHER_SHADER, globals, Some(&layout)),
            apply: DepthReader::new(gpu, "apply occlusion", APPLY_SHADER, globals, Some(&layout)),
            layout,
            gathered: None,
        }
    }

    /// On all that has been listed. Light is bounced from `picture`, which is not read before the second pass of a
    /// refinement.
    pub fn draw(&mut self, recording: &mut Recording, effort: Effort, picture: &wgpu::TextureView) {
        recording.flush();
        let (gpu, target) = (recording.gpu, recording.target);
        let bound = |view| Some(gpu.bind("ambient occlusion", &self.layout, [BindingResource::TextureView(view)]));
        let stride = if matches!(effort, Effort::Refining(_)) || !gpu.profile.is_software { 1 } else { 2 };
        let size = target.size.map(|side| side.div_ceil(stride));
        self.gathered.take_if(|gathered| gathered.size != size);
        let gathered = self.gathered.get_or_insert_with(|| Target::new(gpu, size, GATHERED));

        let mut pass = Recording::new(gpu, gathered, recording.globals, None);
        pass.begin(RenderPass::GATHER_OCCLUSION);
        let constants = vec![("STRIDE", stride), ("BOUNCES", matches!(effort, Effort::Refining(1..)).into())];
        let variant = Variant { constants, ..Variant::new(GATHERED, Phase::Shading) };
        pass.set(self.gather.state(gpu, target, variant, bound(picture)));
        pass.draw_vertices(3);
        recording.draw_calls += pass.finish();

        recording.begin(RenderPass::APPLY_OCCLUSION);
        let variant = Variant { constants: vec![("STRIDE", stride)], ..Variant::new(target.output, Phase::Modulating) };
        recording.set(self.apply.state(gpu, target, variant, bound(&gathered.view)));
        recording.draw_vertices(3);
    }
}
