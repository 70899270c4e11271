//! The sky or a plain background, and the floor that takes the models' shadow.

use glam::{Mat4, Vec2, Vec3, Vec4, Vec4Swizzles};

use super::gpu::Gpu;
use super::pipeline::{Phase, Pipelines, Variant, shader};
use super::recording::{DrawState, Recording};
use crate::geometry::Aabb;

pub(super) const SHADER: &str = shader!("screen", "sky");

pub(super) struct Backdrop(Pipelines);

impl Backdrop {
    pub fn new(gpu: &Gpu, globals: &wgpu::BindGroupLayout) -> Self {
        Self(Pipelines::new(gpu, "sky", SHADER, &[Some(globals)], &[]))
    }

    /// On whatever nothing has covered. The floor looks like the rest but for the shadow, so only that part is drawn.
    pub fn draw(&mut self, recording: &mut Recording, has_floor: bool) {
        let sky = Variant::new(recording.target.output, Phase::Background);
        recording.set(DrawState::bare(self.0.get(recording.gpu, sky.clone())));
        recording.draw_vertices(3);
        if has_floor {
            let topology = wgpu::PrimitiveTopology::TriangleStrip;
            let floor = Variant { constants: vec![("ON_FLOOR", 1)], topology, ..sky };
            recording.set(DrawState::bare(self.0.get(recording.gpu, floor)));
            recording.draw_quads(0..1);
        }
    }
}

/// The corners, in clip space, of a rectangle round the shadow that a box casts on the plane of its base.
pub(super) fn shadow_rectangle(models: Aabb, sun: Vec3, clip_from_offset: Mat4) -> Vec4 {
    // For the filter, and for casters that stand in for the models.
    let margin = Vec3::new(1.0, 0.0, 1.0) * models.size().length() * 0.05;
    let (mut low, mut high) = (Vec2::ONE, Vec2::NEG_ONE);
    for corner in (Aabb { min: models.min - margin, max: models.max + margin }).corners() {
        let clip = clip_from_offset * (corner - sun * ((corner.y - models.min.y) / sun.y)).extend(1.0);
        if sun.y <= 0.0 || clip.w <= 0.0 {
            return (Vec2::NEG_ONE, Vec2::ONE).into();
        }
        low = low.min(clip.xy() / clip.w);
        high = high.max(clip.xy() / clip.w);
    }
    (low.max(Vec2::NEG_ONE), high.min(Vec2::ONE)).into()
}
