//! The lights of `KHR_lights_punctual`.

use std::f32::consts::FRAC_PI_4;

use glam::{DAffine3, DVec3, Vec3};

use super::document::{Document, Light};
use super::nodes::SceneGraph;
use crate::formats::model::{Flaw, quoted};
use crate::scene::PunctualLight;

/// Each light that is shown, about `origin`, or what is wrong with it. Both come with its node.
pub fn placed(
    document: &Document,
    graph: &SceneGraph,
    origin: DVec3,
) -> impl Iterator<Item = (usize, Result<PunctualLight, Flaw>)> {
    let lights = document.extensions.lights.as_ref().map_or(&[][..], |all| &all.lights);
    graph.lit.iter().map(move |&(node, light)| {
        let place = DAffine3::from_translation(-origin) * graph.place(node);
        (node, light.of(lights, "light").and_then(|light| convert(light, place)))
    })
}

fn convert(light: &Light, place: DAffine3) -> Result<PunctualLight, Flaw> {
    let position = place.translation.as_vec3();
    let outer = light.spot.outer_cone_angle.unwrap_or(FRAC_PI_4);
    let cone = [light.spot.inner_cone_angle.min(outer).max(0.0), outer].map(f32::cos);
    let (position, cone) = match light.kind.as_str() {
        "directional" => (None, None),
        "point" => (Some(position), None),
        "spot" => (Some(position), Some(cone)),
        other => return Err(format!("the light type {} is not one that glTF defines", quoted(other))),
    };
    let intensity = (light.color.map_or(Vec3::ONE, Vec3::from) * light.intensity.unwrap_or(1.0)).max(Vec3::ZERO);
    if !(intensity.is_finite() && position.is_none_or(Vec3::is_finite) && outer.is_finite()) {
        return Err("its light has a number that is too large".into());
    }
    let direction = place.transform_vector3(DVec3::NEG_Z).as_vec3().normalize_or(Vec3::NEG_Z);
    let range = light.range.filter(|&range| range > 0.0 && range.is_finite());
    Ok(PunctualLight { position, direction, intensity, range, cone })
}
