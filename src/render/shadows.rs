//! Cascaded shadow maps for models. A map is kept for as long as the sun and the models are still.
//!
//! The first holds all the models, so it never depends on the camera. Each next one is a quarter as wide, and lies on a
//! coarse grid in front of the eye, so it is drawn again only after a long move. They are laid out in the space of the
//! largest model, since on a round planet the frame's own turns with the eye.

use std::sync::{Arc, Weak};

use glam::{DAffine3, DMat3, DMat4, DVec2, DVec3, Mat4, UVec2, Vec3Swizzles, Vec4, dvec3};

use super::gpu::Gpu;
use super::target::{Target, depth_format};
use super::uniforms::uniform;
use crate::geometry::{Frustum, Plane, WorldBox, stretch};
use crate::world::model::{LodModel, ShadowQuery};
use crate::world::{ModelDraw, ViewFrame};

const MOST_CASCADES: usize = 4;
const NARROWING: f64 = 4.0;
/// Among large things, a map of less than this half-width in metres would cover too little to be seen.
const NARROWEST: f64 = 4.0;
/// How many texels a surface is lifted by: what the filter reaches, and a little.
const LIFT_TEXELS: f64 = 1.9;
const FILTER_TEXELS: f32 = 0.65;

uniform!(Shadows {
    map_from_offset: Mat4,
    cascades: [Vec4; 4],
    lifts: Vec4,
    count: u32,
    filter_radius: f32,
    spare: [u32; 2],
});

/// A rectangle as the sun sees it.
#[derive(Clone, Copy, PartialEq)]
struct Cascade {
    centre: DVec2,
    half_size: DVec2,
}

/// All that the maps depend on but the camera.
struct ShadowScene {
    /// From the largest model's space to one whose z points at the sun.
    light_from_anchor: DMat3,
    models: Vec<(Weak<LodModel>, DAffine3)>,
    /// Of them all, in the light's space.
    bounds: WorldBox,
    side: u32,
}

/// One map that is to be drawn.
pub(super) struct ShadowPass {
    pub target: Target,
    /// From the eye to the middle of the map, which offsets are taken from.
    pub middle: DVec3,
    pub clip_from_offset: Mat4,
    clip_from_eye: DAffine3,
    texel: f64,
}

pub(super) struct ShadowMaps {
    pub uniform: wgpu::Buffer,
    pub sampler: wgpu::Sampler,
    pub maps: wgpu::TextureView,
    /// To bind while the maps themselves are drawn.
    pub blank: wgpu::TextureView,
    scene: Option<ShadowScene>,
    /// Each with how far surfaces are lifted, in the light's space.
    drawn: Vec<(Cascade, f64)>,
}

impl ShadowMaps {
    pub fn new(gpu: &Gpu) -> Self {
        let blank = layers(gpu, 1, 1);
        let sampler = gpu.device.create_sampler(&wgpu::SamplerDescriptor {
            label: Some("shadow maps"),
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            compare: Some(wgpu::CompareFunction::GreaterEqual),
            ..Default::default()
        });
        let uniform = gpu.empty_buffer("shadows", wgpu::BufferUsages::UNIFORM, size_of::<Shadows>());
        Self { uniform, sampler, maps: blank.clone(), blank, scene: None, drawn: Vec::new() }
    }

    /// Brings the maps up to date for a `sun`, if there is one. `draw` fills one, and returns the casters' error in
    /// metres. A draft makes do with the maps that there are, wherever they lie.
    pub fn update(
        &mut self,
        gpu: &Gpu,
        view: &ViewFrame,
        sun: Option<DVec3>,
        is_draft: bool,
        mut draw: impl FnMut(&ShadowPass) -> f64,
    ) {
        let eye = view.view.camera.eye;
        let anchor = view.models.iter().max_by_key(|draw| draw.model.triangle_count);
        let Some((anchor, sun)) = anchor.zip(sun) else {
            return gpu.queue.write_buffer(&self.uniform, 0, &[0; size_of::<Shadows>()]);
        };
        let anchor_from_offset = anchor.offset_from_model(eye).inverse();
        let wanted = ShadowScene::new(gpu, view, anchor_from_offset, sun);
        if self.scene.take_if(|old| !old.is_like(&wanted)).is_some() {
            self.drawn.clear();
        }
        let scene = self.scene.get_or_insert(wanted);
        let light_from_offset = DAffine3::from_mat3(scene.light_from_anchor) * anchor_from_offset;
        let metres = stretch(light_from_offset.matrix3).recip();

        let mut cascades = scene.cascades(view, light_from_offset, NARROWEST / metres);
        if is_draft && gpu.profile.is_software {
            cascades.truncate(1);
            cascades.extend(self.drawn.iter().skip(1).map(|&(kept, _)| kept));
        }
        let held = self.maps.texture().size();
        if held.width != scene.side || (held.depth_or_array_layers as usize) < cascades.len() {
            self.maps = layers(gpu, scene.side, cascades.len() as u32);
            self.drawn.clear();
        }
        let drawn = (0..).zip(cascades).map(|(layer, cascade)| {
            self.drawn.get(layer as usize).copied().filter(|(old, _)| *old == cascade).unwrap_or_else(|| {
                let _span = tracing::debug_span!("shadow map", layer).entered();
                let clip_from_eye = scene.clip_from_light(cascade) * light_from_offset;
                let pass = ShadowPass::new(&self.maps, layer, clip_from_eye, scene.texel(cascade) * metres);
                (cascade, (pass.texel * LIFT_TEXELS + draw(&pass)) / metres)
            })
        });
        self.drawn = drawn.collect();

        let map_from_clip =
            DAffine3::from_translation(dvec3(0.5, 0.5, 0.0)) * DAffine3::from_scale(dvec3(0.5, -0.5, 1.0));
        let map_from_light = |cascade| map_from_clip * scene.clip_from_light(cascade);
        let whole = map_from_light(self.drawn[0].0);
        let mut shadows = Shadows {
            map_from_offset: DMat4::from(whole * light_from_offset).as_mat4(),
            count: self.drawn.len() as u32,
            filter_radius: if is_draft { 0.0 } else { FILTER_TEXELS / scene.side as f32 },
            ..bytemuck::Zeroable::zeroed()
        };
        for (layer, &(cascade, lift)) in self.drawn.iter().enumerate() {
            let DAffine3 { matrix3, translation } = map_from_light(cascade) * whole.inverse();
            shadows.cascades[layer] = (matrix3.diagonal().xy().as_vec2(), translation.xy().as_vec2()).into();
            shadows.lifts[layer] = (lift * metres) as f32;
        }
        gpu.queue.write_buffer(&self.uniform, 0, bytemuck::bytes_of(&shadows));
    }
}

fn layers(gpu: &Gpu, side: u32, count: u32) -> wgpu::TextureView {
    let mut descriptor = Gpu::describe_texture("shadow maps", UVec2::splat(side), depth_format(false));
    descriptor.size.depth_or_array_layers = count.max(gpu.profile.fewest_layers);
    descriptor.usage = wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::RENDER_ATTACHMENT;
    let dimension = Some(wgpu::TextureViewDimension::D2Array);
    gpu.device.create_texture(&descriptor).create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() })
}

impl ShadowScene {
    fn new(gpu: &Gpu, view: &ViewFrame, anchor_from_offset: DAffine3, sun: DVec3) -> Self {
        let z = anchor_from_offset.transform_vector3(sun).normalize();
        let x = DVec3::Y.cross(z).normalize_or(DVec3::X);
        let light_from_anchor = DMat3::from_cols(x, z.cross(x), z).transpose();
        let place = |draw: &ModelDraw| anchor_from_offset * draw.offset_from_model(view.view.camera.eye);
        let corners = view.models.iter().flat_map(|draw| {
            draw.bounds.corners().map(|corner| light_from_anchor * place(draw).transform_point3(corner.as_dvec3()))
        });
        let (min, max) = corners.fold((DVec3::MAX, DVec3::MIN), |(min, max), it| (min.min(it), max.max(it)));
        // Room for the filter, and some size for a model that is flat.
        let margin = min.distance(max) * 0.01 + 1e-9;
        let texels = (f64::from(view.view.size.max_element()) * gpu.profile.shadow_texels) as u32;
        Self {
            light_from_anchor,
            models: view.models.iter().map(|draw| (Arc::downgrade(&draw.model), place(draw))).collect(),
            bounds: WorldBox { min: min - margin, max: max + margin },
            side: texels.next_multiple_of(256).clamp(512, 4096).min(gpu.largest_texture()),
        }
    }

    /// But for rounding.
    fn is_like(&self, other: &Self) -> bool {
        let tolerance = self.bounds.size().length() * 1e-6;
        let is_there = |(model, place): &(Weak<LodModel>, DAffine3)| {
            other.models.iter().any(|(own, own_place)| {
                own.ptr_eq(model)
                    && own_place.matrix3.abs_diff_eq(place.matrix3, 1e-6)
                    && own_place.translation.abs_diff_eq(place.translation, tolerance)
            })
        };
        (self.side, self.models.len()) == (other.side, other.models.len())
            && self.light_from_anchor.abs_diff_eq(other.light_from_anchor, 1e-4)
            && self.models.iter().all(is_there)
    }

    fn texel(&self, cascade: Cascade) -> f64 {
        2.0 * cascade.half_size.max_element() / f64::from(self.side)
    }

    /// Finer ones are added for as long as a texel would be much larger than a pixel on the nearest model.
    fn cascades(
        &self,
        ViewFrame { view, models, .. }: &ViewFrame,
        light_from_offset: DAffine3,
        narrowest: f64,
    ) -> Vec<Cascade> {
        let whole = Cascade { centre: self.bounds.centre().xy(), half_size: self.bounds.size().xy() / 2.0 };
        let ahead = light_from_offset.transform_vector3(view.camera.forward());
        let distance =
            models.iter().map(|draw| draw.distance(view.camera.eye)).fold(f64::MAX, f64::min) * ahead.length();
        let narrowest = narrowest.min(whole.half_size.max_element() / NARROWING);
        let finer = |&coarser: &Cascade| {
            let half_width = coarser.half_size.max_element() / NARROWING;
            let focus = light_from_offset.translation + ahead.normalize() * (distance + half_width * 0.6);
            let step = half_width / 2.0;
            let centre = whole.centre + ((focus.xy() - whole.centre) / step).round() * step;
            let is_worth_it = view.parallel.is_none()
                && self.texel(coarser) > 2.0 * distance / view.focal_length()
                && half_width >= narrowest;
            is_worth_it.then_some(Cascade { centre, half_size: DVec2::splat(half_width) })
        };
        std::iter::successors(Some(whole), finer).take(MOST_CASCADES).collect()
    }

    /// Depth runs from 0 to 1 towards the sun.
    fn clip_from_light(&self, cascade: Cascade) -> DAffine3 {
        DAffine3::from_scale(cascade.half_size.extend(self.bounds.size().z).recip())
            * DAffine3::from_translation(-cascade.centre.extend(self.bounds.min.z))
    }
}

impl ShadowPass {
    fn new(maps: &wgpu::TextureView, layer: u32, clip_from_eye: DAffine3, texel: f64) -> Self {
        let depth = maps.texture().create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(wgpu::TextureViewDimension::D2),
            base_array_layer: layer,
            array_layer_count: Some(1),
            ..Default::default()
        });
        let translation = DVec3::Z / 2.0;
        Self {
            target: Target::of_depths(depth),
            middle: clip_from_eye.inverse().transform_point3(translation),
            clip_from_offset: DMat4::from(DAffine3 { translation, ..clip_from_eye }).as_mat4(),
            clip_from_eye,
            texel,
        }
    }

    /// What this map asks of a model.
    pub fn query(&self, offset_from_model: DAffine3, budget: usize) -> ShadowQuery {
        let clip_from_model = self.clip_from_eye * offset_from_model;
        let side = |towards: DVec3| {
            let normal = clip_from_model.matrix3.transpose() * towards;
            let offset = (1.0 + clip_from_model.translation.dot(towards)) / normal.length();
            Plane { normal: normal.normalize().as_vec3(), offset: offset as f32 }
        };
        ShadowQuery {
            frustum: Frustum::from_planes([DVec3::X, DVec3::NEG_X, DVec3::Y, DVec3::NEG_Y].map(side)),
            centre: offset_from_model.inverse().transform_point3(self.middle).as_vec3(),
            texel: (self.texel / stretch(offset_from_model.matrix3)) as f32,
            budget,
        }
    }
}
