//! Shadows and sky visibility against rays.

use fastrand::Rng;
use glam::{Vec3Swizzles, dvec2, dvec3};

use super::*;
use crate::generate::mountains::Mountains;
use crate::geo::{Ellipsoid, Place};
use crate::terrain::shading::PAGE_STEP;
use crate::terrain::{Heightfield, MapFrame, MapUnit};

/// With an overview that is coarser than the terrain, as a large one's is.
fn flat(field: &Heightfield) -> Landform {
    let terrain = Terrain::new(field);
    Landform { overview: Overview::new(&terrain, 600_000).into(), terrain: terrain.into(), surface: None }
}

/// A grid on a map, from its north-west sample and its step.
fn placed(
    epsg: u32,
    corner: DVec2,
    step: f64,
    size: UVec2,
    spacing: DVec2,
    height: impl Fn(u32, u32) -> f32 + Sync,
) -> Landform {
    let map_from_sample = DAffine2::from_scale_angle_translation(dvec2(step, -step), 0.0, corner);
    let unit = if epsg == 4326 { MapUnit::Degrees } else { MapUnit::Metres(1.0) };
    let mut field = Heightfield::from_fn(size, spacing, height);
    field.map = Some(MapFrame { map_from_sample, unit, epsg: Some(epsg) });
    let landform = flat(&field);
    let surface = Surface::new(landform.terrain.crs().unwrap().clone(), map_from_sample, size, spacing);
    Landform { surface: Some(surface.unwrap().into()), ..landform }
}

fn light(own: &Landform, others: &[Landform], sun: DVec3, exaggeration: f64) -> LightTexels {
    LightTexels(LightConditions::new(own.clone(), others, None, sun, exaggeration, Some(0.0)).into())
}

/// Some of the samples of the finest page that starts at `first`, each with its texel.
fn some_texels(light: &LightTexels, first: UVec2, count: usize) -> Vec<(UVec2, Texel)> {
    let (page, mut random) = (light.page(0, first), Rng::with_seed(1));
    let picked = (0..count).map(|_| uvec2(random.u32(..PAGE_SIDE), random.u32(..PAGE_SIDE)));
    picked.map(|at| (first + at, page[(at.y * PAGE_SIDE + at.x) as usize])).collect()
}

/// `is_lit` takes the radians to raise the sun by. A texel is wrong if it differs for the sun's both edges.
fn assert_shadows(texels: &[(UVec2, Texel)], is_lit: impl Fn(UVec2, f64) -> bool) {
    let is_wrong = |&&(sample, texel): &&(UVec2, Texel)| {
        let edge = f64::from(PENUMBRA);
        if texel[0] >= 128 { !is_lit(sample, edge) } else { is_lit(sample, -edge) }
    };
    let (shaded, wrong) =
        (texels.iter().filter(|(_, texel)| texel[0] < 128).count(), texels.iter().filter(is_wrong).count());
    assert!((texels.len() / 25..texels.len() * 24 / 25).contains(&shaded), "{shaded} in shadow");
    assert!(wrong * 50 <= texels.len(), "{wrong} of {} are wrong", texels.len());
}

/// By marching in planet space.
fn is_lit_on_planet(all: &[&Landform], sample: UVec2, sun: DVec3, raised: f64, step: f64, farthest: f64) -> bool {
    let surface = all[0].surface.as_ref().unwrap();
    let from = surface.point(sample.as_dvec2(), f64::from(all[0].terrain.height(sample)) + 0.01);
    let direction = (sun + surface.up(sample.as_dvec2()) * raised).normalize();
    (1..(farthest / step) as u32).all(|count| {
        let (place, height) = Ellipsoid::WGS_84.locate(from + direction * step * f64::from(count));
        let ground = all
            .iter()
            .find_map(|own| own.terrain.height_at(own.surface.as_ref()?.sample(place)? * own.terrain.grid.spacing));
        ground.is_none_or(|ground| ground < height)
    })
}

fn sun_over(place: Place, azimuth: f64, elevation: f64) -> DVec3 {
    let (level, up) = (DVec2::from_angle(azimuth.to_radians()), DVec2::from_angle(elevation.to_radians()));
    place.planet_from_level() * dvec3(level.y * up.x, up.y, -level.x * up.x)
}

fn range() -> Landform {
    let mut field = Mountains::new(3).heightfield(513);
    field.spacing *= dvec2(0.8, 1.2);
    flat(&field)
}

fn ground_point(landform: &Landform, sample: UVec2, exaggeration: f64) -> DVec3 {
    let point = sample.as_dvec2() * landform.terrain.grid.spacing;
    dvec3(point.x, f64::from(landform.terrain.height(sample)) * exaggeration + 0.01, point.y)
}

#[test]
fn shadows_fall_where_rays_to_the_sun_are_stopped() {
    let range = range();
    for turn in 0..7 {
        let level = DVec2::from_angle(f64::from(turn) * 0.9);
        let sun = |raised: f64| dvec3(level.x, (0.2 + 0.03 * f64::from(turn) + raised).tan(), level.y).normalize();
        let light = light(&range, &[], sun(0.0), 1.5);
        let is_lit = |point: DVec3, raised| range.terrain.cast_ray(point, sun(raised), 1.5).is_none();
        let texels = some_texels(&light, uvec2(1 + turn % 2, 1 + turn / 4) * PAGE_STEP, 500);
        assert_shadows(&texels, |sample, raised| is_lit(ground_point(&range, sample, 1.5), raised));

        // Above the ground, too, within what a crest loses in the coarse heights.
        let is_wrong = |&&(sample, _): &&(UVec2, Texel)| {
            let point = ground_point(&range, sample, 1.5) + DVec3::Y * 150.0;
            let [low, high] = light.0.shadow_top(point.xz()).map(f64::from);
            let slack = range.terrain.grid.mean_spacing() * 1.5;
            point.y < low - slack && is_lit(point, 0.0) || point.y > high + slack && !is_lit(point, 0.0)
        };
        assert!(texels.iter().filter(is_wrong).count() <= 10);
    }
}

#[test]
fn sky_visibility_is_the_share_of_rays_that_escape() {
    const RAYS: u32 = 400;
    let range = range();
    let texels = some_texels(&light(&range, &[], DVec3::Y, 1.5), UVec2::splat(PAGE_STEP), 120);
    let errors = texels.iter().map(|&(sample, texel)| {
        let escapes = |&ray: &u32| {
            let (height, level) =
                ((f64::from(ray) + 0.5) / f64::from(RAYS), DVec2::from_angle(f64::from(ray) * 2.399_963));
            let direction = (level * (1.0 - height * height).sqrt()).extend(height).xzy();
            range.terrain.cast_ray(ground_point(&range, sample, 1.5), direction, 1.5).is_none()
        };
        ((0..RAYS).filter(escapes).count() as f64 / f64::from(RAYS) - f64::from(texel[1]) / 255.0).abs()
    });
    let errors = Vec::from_iter(errors);
    let (mean, worst) = (errors.iter().sum::<f64>() / errors.len() as f64, errors.iter().copied().fold(0.0, f64::max));
    assert!(mean < 0.02 && worst < 0.12, "off by {mean} on average, and {worst} at worst");
    assert!(texels.iter().any(|(_, texel)| texel[1] < 170));
}

#[test]
fn ground_under_a_flood_casts_no_shadow_on_it() {
    let (range, sun) = (range(), dvec3(1.0, 0.1, 0.3).normalize());
    let shaded = |level: Option<f64>| {
        let conditions = LightConditions::new(range.clone(), &[], None, sun, 1.0, None).flooded(level);
        LightTexels(conditions.into()).page(0, UVec2::splat(PAGE_STEP)).iter().filter(|texel| texel[0] < 128).count()
    };
    assert!(shaded(None) > 1000 && shaded(Some(range.terrain.summary.max.into())) == 0);
}

#[test]
fn pages_meet_with_no_seam_and_follow_the_sun() {
    let (range, first) = (range(), UVec2::splat(PAGE_STEP));
    let [dawn, dusk] = [1.0, -1.0].map(|east| light(&range, &[], dvec3(east, 0.1, 0.3).normalize(), 1.0));
    let [own, east, south] = [UVec2::ZERO, UVec2::X, UVec2::Y].map(|step| dawn.page(0, first + step * PAGE_STEP));
    for i in 0..SIDE {
        assert_eq!([own[i * SIDE + SIDE - 1], own[(SIDE - 1) * SIDE + i]], [east[i * SIDE], south[i]]);
    }
    assert!(dusk.page_again(0, first, &own) == dusk.page(0, first) && dusk.page(0, first) != own);
}

#[test]
fn a_far_range_shades_a_finer_terrain_over_the_curve_and_from_true_bearings() {
    // Far from its zone's meridian, where the grid is turned by 5°.
    let hill = |column: u32, row: u32| 700.0 * (-(uvec2(column, row).as_vec2() - 64.0).length_squared() / 2500.0).exp();
    let fine = placed(32633, dvec2(740e3, 7_800e3), 50.0, UVec2::splat(129), DVec2::splat(50.0), hill);
    let middle = fine.surface.as_ref().unwrap().place(DVec2::splat(64.0));
    let corner = dvec2(middle.longitude - 0.5, middle.latitude + 0.5);
    // A wall 70 km to the east, which ends abreast of the hill.
    let wall = |column: u32, row: u32| if (225..245).contains(&column) && row < 51 { 3000.0 } else { 0.0 };
    let coarse = placed(4326, corner, 0.01, uvec2(260, 101), dvec2(378.0, 1115.0), wall);
    let sun = sun_over(middle, 90.0, 1.3);
    let texels = some_texels(&light(&fine, std::slice::from_ref(&coarse), sun, 1.0), UVec2::ZERO, 150);
    assert_shadows(&texels, |sample, raised| {
        is_lit_on_planet(&[&fine, &coarse], sample, sun, raised / 2.0, 150.0, 85e3)
    });
    let alone = some_texels(&light(&fine, &[], sun, 1.0), UVec2::ZERO, 150);
    assert!(texels.iter().zip(alone).filter(|(with, without)| with.1[0] < 128 && without.1[0] >= 128).count() > 15);
}

#[test]
fn a_globe_has_a_night_side_and_long_shadows_towards_it() {
    let peaks = |column: u32, row: u32| if column % 8 < 2 && row % 8 < 2 { 60e3 } else { 0.0 };
    let globe = placed(4326, dvec2(-180.0, 90.0), 0.5, uvec2(720, 361), DVec2::splat(55.6e3), peaks);
    let sun = Place { latitude: 15.0, longitude: 0.0 }.up();
    let texels = some_texels(&light(&globe, &[], sun, 1.0), uvec2(4, 1) * PAGE_STEP, 300);
    assert_shadows(&texels, |sample, raised| is_lit_on_planet(&[&globe], sample, sun, raised, 8e3, 2e6));
}
