//! Map projections, and how far their metres are from those on the ground.

use glam::{DMat2, DVec2, DVec3};
use proj4rs::Proj;

use super::georeference::{EQUATORIAL_RADIUS, FLATTENING, other_globe};

/// Survey grids such as UTM are true to within this, and keep their round spacings.
const NEGLIGIBLE: f64 = 0.005;
/// Map metres across which the scale is measured: far above the error of inverse projections, and far below a globe.
const BASELINE: f64 = 100.0;

pub fn by_code(epsg: u32) -> Option<Proj> {
    Proj::from_epsg_code(epsg.try_into().ok()?).ok()
}

pub fn by_definition(definition: &str) -> Option<Proj> {
    Proj::from_proj_string(definition).ok()
}

/// Ground metres in a map metre, along each of `axes`, at a place given in map metres. `None` if both are as good as
/// 1, or if the projection does not reach there.
pub fn ground_scale(system: &Proj, at: DVec2, axes: DMat2) -> Option<DVec2> {
    if system.is_latlong() || system.is_geocent() {
        return None;
    }
    let (a, b) = system.ellipse_parameters();
    let angles = by_definition(&format!("+proj=longlat +a={a} +b={b}"))?;
    // Web Mercator and its like project the ellipsoid's latitudes as though they were a sphere's.
    let (a, b) =
        if other_globe(a).is_some() { (a, b) } else { (EQUATORIAL_RADIUS, EQUATORIAL_RADIUS * (1.0 - FLATTENING)) };
    // Measured in space, where neither the poles nor the date line are special.
    let in_space = |metres: DVec2| {
        let (longitude, latitude) =
            proj4rs::adaptors::transform_vertex_2d(system, &angles, (metres / system.to_meter()).into()).ok()?;
        let reduced = (b * latitude.sin()).atan2(a * latitude.cos());
        Some(DVec3::from((DVec2::from_angle(longitude) * a * reduced.cos(), b * reduced.sin())))
    };
    let along = |axis: DVec2| {
        let reach = axis.normalize() * BASELINE / 2.0;
        Some(in_space(at + reach)?.distance(in_space(at - reach)?) / BASELINE)
    };
    let scale = DVec2::new(along(axes.x_axis)?, along(axes.y_axis)?);
    // Nobody maps far from a transverse Mercator's meridian: such eastings have the zone's number put in front.
    let credible = if ["utm", "tmerc", "etmerc"].contains(&system.projname()) { 0.9..1.1 } else { 0.001..100.0 };
    let is_credible = credible.contains(&scale.x) && credible.contains(&scale.y);
    (is_credible && !scale.abs_diff_eq(DVec2::ONE, NEGLIGIBLE)).then_some(scale)
}
