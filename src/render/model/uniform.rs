//! A model's uniform: where it stands, the terrain's shadow on it, and its own lights.

use glam::{DAffine3, DVec3, Vec2, Vec3, Vec3Swizzles, Vec4};

use crate::geometry::stretch;
use crate::render::uniforms::uniform;
use crate::scene::PunctualLight;
use crate::world::model::LodModel;
use crate::world::{ModelDraw, TerrainShade};

const MOST_LIGHTS: usize = 32;
/// What a white face gives where the lights are bright, at the most.
const BRIGHT: f32 = 1.3;

uniform!(OwnLight { offset: Vec3, fading: f32, direction: Vec3, cone_scale: f32, intensity: Vec3, cone_offset: f32 });

uniform!(Model {
    origin: [Vec4; 2],
    matrix: [Vec4; 3],
    shade_corner: Vec2,
    per_shade_cell: Vec2,
    shade_tops: [Vec4; 64],
    lights: [OwnLight; MOST_LIGHTS],
});

impl Model {
    pub fn new(draw: &ModelDraw, eye: DVec3, origin: [Vec3; 2], light_exposure: f32) -> Self {
        let matrix = draw.matrix.as_mat3();
        let tops = draw.terrain_shade.as_ref().map_or([[0.0; 2]; _], |shade| shade.tops);
        Self {
            origin: origin.map(|part| part.extend(0.0)),
            matrix: [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(|axis| axis.extend(0.0)),
            shade_corner: draw.bounds.min.xz(),
            per_shade_cell: (TerrainShade::SIDE - 1) as f32 / draw.bounds.size().xz().max(Vec2::splat(1e-20)),
            shade_tops: tops.map(|[low, high]| Vec4::new(low, high, 0.0, 0.0)),
            lights: in_view(&draw.model.optics.lights, draw.offset_from_model(eye), light_exposure),
        }
    }
}

/// What multiplies lux. It is 1 ÷ π, as in Khronos's viewer, unless that would white the model out: exporters differ
/// by a factor of hundreds.
pub(super) fn exposure(model: &LodModel) -> f32 {
    let vertices = model.scene.vertices();
    let sample = vertices.iter().step_by(vertices.len() / 200 + 1).map(|vertex| vertex.position);
    let lux = |point| model.optics.lights.iter().map(|light| light.illuminance(point)).sum::<f32>();
    let mut readings = Vec::from_iter(sample.chain(model.bounds.corners()).map(lux));
    readings.sort_by(f32::total_cmp);
    (BRIGHT / readings[readings.len() * 3 / 4]).min(std::f32::consts::FRAC_1_PI)
}

/// Those that are strongest at the eye.
fn in_view(lights: &[PunctualLight], offset_from_model: DAffine3, exposure: f32) -> [OwnLight; MOST_LIGHTS] {
    let eye = offset_from_model.inverse().translation.as_vec3();
    let scale = stretch(offset_from_model.matrix3) as f32;
    let mut strongest = Vec::from_iter(lights);
    strongest.sort_by(|a, b| b.illuminance(eye).total_cmp(&a.illuminance(eye)));
    let placed = |light: &PunctualLight| {
        let [inner, outer] = light.cone.unwrap_or([-1.0, -2.0]);
        let cone_scale = (inner - outer).max(1e-3).recip();
        let is_directional = light.position.is_none();
        OwnLight {
            offset: offset_from_model.transform_point3(light.position.unwrap_or_default().as_dvec3()).as_vec3(),
            fading: if is_directional { -1.0 } else { light.range.map_or(0.0, |range| (range * scale).powi(-2)) },
            direction: offset_from_model.transform_vector3(light.direction.as_dvec3()).normalize().as_vec3(),
            cone_scale,
            intensity: light.intensity * exposure * if is_directional { 1.0 } else { scale * scale },
            cone_offset: -outer * cone_scale,
        }
    };
    std::array::from_fn(|number| strongest.get(number).copied().map_or(bytemuck::Zeroable::zeroed(), placed))
}
