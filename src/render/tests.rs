//! Rendered pictures against rays, against unculled pictures, and against each other.

mod culling;
mod earth;
mod ground;
mod joins;
mod light;
mod models;
mod terrains;
mod textures;
mod translation;
mod vectors;

use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use fastrand::Rng;
use glam::{DVec2, DVec3, UVec2, Vec3Swizzles, dvec2, dvec3, uvec2};
use image::RgbaImage;

use super::*;
use crate::config::{Culling, Settings};
use crate::generate::mountains::Mountains;
use crate::navigation::{Camera, Input};
use crate::scene::Scene;
use crate::terrain::shading::DrapePyramid;
use crate::terrain::{Drape, Heightfield, Voids};
use crate::testing::{sample_data, until};
use crate::world::tests::{content_of, first_model, four_layers, thicket, with_model};
use crate::world::{Content, DrawCost, World};

/// Not a multiple of 64 across, so that the padding of rows is exercised.
const SIZE: UVec2 = uvec2(250, 141);

static RANGE: LazyLock<Heightfield> = LazyLock::new(|| Mountains::new(3).heightfield(1025));

fn renderer_within(limits: wgpu::Limits) -> Renderer {
    Renderer::new(Gpu::headless_within(limits).unwrap())
}

/// With no more than wgpu's default limits.
fn renderer() -> MutexGuard<'static, Renderer> {
    static SHARED: LazyLock<Mutex<Renderer>> = LazyLock::new(|| renderer_within(wgpu::Limits::default()).into());
    SHARED.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

fn world_of(content: Content) -> World {
    let mut world = World::headless(Settings::default(), content);
    world.size = SIZE;
    // However small the model, and whatever the adapter.
    world.draw_cost =
        DrawCost { occlusion_from: renderer().gpu.profile.reads_depths.then_some(0), ..DrawCost::default() };
    world
}

fn terrain_world(field: &Heightfield, drape: Option<Drape>) -> World {
    let drape = drape.map(|drape| Arc::new(DrapePyramid::new(drape, &field.grid())) as _);
    world_of(content_of(field, drape))
}

fn depth_of(frame: &Frame) -> Vec<f32> {
    let mut renderer = renderer();
    let target = Target::new(&renderer.gpu, frame.main().view.size, Output::Depth);
    renderer.draw(frame, &[&target], None).unwrap();
    target.read_depth(&renderer.gpu, frame.main().view.far).unwrap()
}

fn picture(world: &mut World) -> RgbaImage {
    drawn_by(&mut renderer(), world, true).0
}

fn drawn_by(renderer: &mut Renderer, world: &mut World, antialiased: bool) -> (RgbaImage, Sent) {
    let target = Target::new(&renderer.gpu, world.size, Output::Picture { antialiased });
    let sent = renderer.draw(&world.settle().unwrap(), &[&target], None).unwrap();
    (target.read_picture(&renderer.gpu).unwrap(), sent)
}

fn pixels_changed(a: &RgbaImage, b: &RgbaImage, by: u8) -> usize {
    a.pixels().zip(b.pixels()).filter(|(a, b)| (0..3).any(|i| a[i].abs_diff(b[i]) > by)).count()
}

fn centres(size: UVec2) -> impl Iterator<Item = DVec2> {
    (0..size.y).flat_map(move |y| (0..size.x).map(move |x| uvec2(x, y).as_dvec2() + 0.5))
}

fn random_camera(eye: DVec3, random: &mut Rng) -> Camera {
    Camera { eye, heading: random.f64() * 7.0, pitch: (random.f64() - 0.6) * 0.9 }
}

/// The source of each.
fn shaders() -> Vec<String> {
    let readers = [
        terrain::DEFERRED_SHADER,
        model::FARTHEST_SHADER,
        ambient_occlusion::GATHER_SHADER,
        ambient_occlusion::APPLY_SHADER,
    ]
    .map(|source| [false, true].map(|many| depths::suited(source, many)));
    let others = [
        backdrop::SHADER,
        refinement::SHADER,
        debug_draw::SHADER,
        lines::SHADER,
        sheet::SHADER,
        model::SHADER,
        terrain::SHADER,
        terrain::CURVED_SHADER,
        terrain::RIM_SHADER,
        terrain::OPEN_SEA_SHADER,
    ]
    .map(String::from);
    [&others, readers.as_flattened()].concat()
}

#[test]
fn shaders_are_valid_and_agree_with_the_structs() {
    let structs = [
        ("Globals", Globals::OFFSETS),
        ("Shadows", shadows::Shadows::OFFSETS),
        ("Model", model::uniform::Model::OFFSETS),
        ("OwnLight", model::uniform::OwnLight::OFFSETS),
        ("TerrainUniforms", uniforms::TerrainUniforms::OFFSETS),
        ("Curvature", terrain::Curvature::OFFSETS),
        ("LookUniforms", terrain::look::LookUniforms::OFFSETS),
        ("Lines", lines::Lines::OFFSETS),
        ("ClipmapTable", uniforms::ClipmapTable::OFFSETS),
    ];
    let mut checked = 0;
    for source in &shaders() {
        let module = naga::front::wgsl::parse_str(source).unwrap();
        naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::empty())
            .validate(&module)
            .unwrap();
        for (_, shape) in module.types.iter() {
            let Some((_, offsets)) = structs.iter().find(|(name, _)| Some(*name) == shape.name.as_deref()) else {
                continue;
            };
            let naga::TypeInner::Struct { members, .. } = &shape.inner else { panic!("{shape:?} is no struct") };
            let found: Vec<_> =
                members.iter().map(|member| (member.name.as_deref().unwrap(), member.offset as usize)).collect();
            assert_eq!(found, Vec::from_iter(offsets.iter().copied().filter(|(name, _)| *name != "spare")));
            checked += 1;
        }
    }
    // Every shader but the refinement's has the globals and the shadows.
    assert_eq!(checked, 2 * 17 + 27);
}

fn opened(file: &Path) -> World {
    world_of(Content::open(&[file.into()], &Settings::default(), &|_| ()).unwrap())
}

#[test]
fn every_layer_is_drawn_where_rays_meet_it() {
    let mut content = four_layers();
    // Too far apart to be joined.
    content.layers.0[2..].iter_mut().for_each(|layer| layer.transform.place.x += 20.0);
    let mut world = world_of(content);
    world.settings.look.exaggeration = 3.0;
    world.camera = Camera::looking_at(dvec3(100.0, 70.0, 170.0), dvec3(100.0, 0.0, 50.0));
    let depths = depth_of(&world.settle().unwrap());
    let (view, mut met) = (world.view(), std::collections::HashSet::new());
    let wrong = centres(SIZE).zip(&depths).filter(|&(pixel, &depth)| {
        let Some(spot) = world.layers().pick(view.camera.eye, view.ray(pixel)) else { return depth.is_finite() };
        met.insert((spot.point.x > 100.0, spot.is_on_ground()));
        ((world.layers().shown(spot) - view.camera.eye).dot(view.camera.forward()) / f64::from(depth) - 1.0).abs()
            > 1e-3
    });
    assert!(wrong.count() <= 20 && met.len() == 4);
}

/// Otherwise the choices that users' GPUs get would never be run where there is none.
#[test]
fn the_profile_for_hardware_gives_much_the_same_picture() {
    let mut other = renderer_within(wgpu::Limits::default());
    let hardware = profile::DeviceProfile::of_hardware(other.gpu.adapter.get_info().backend);
    // Mesa 22's software driver hangs on anisotropic filtering in a loop.
    other.gpu.profile = profile::DeviceProfile { anisotropy: other.gpu.profile.anisotropy, ..hardware };
    let mut world = world_of(Content::open(&[], &Settings::default(), &|_| ()).unwrap());
    let own_cost = world.draw_cost;
    for quality in [Quality::Normal, Quality::Best] {
        world.settings.light.quality = quality;
        world.draw_cost = own_cost;
        let usual = picture(&mut world);
        world.draw_cost = hardware.draw_cost;
        let changed = pixels_changed(&usual, &drawn_by(&mut other, &mut world, true).0, 48);
        assert!(changed < SIZE.element_product() as usize / 100, "{changed} pixels differ at {quality:?}");
    }
}

#[test]
fn a_destroyed_device_is_an_error() {
    let frame = terrain_world(&RANGE, None).settle().unwrap();
    let mut renderer = renderer_within(wgpu::Limits::default());
    let target = Target::new(&renderer.gpu, SIZE, Output::Picture { antialiased: true });
    renderer.gpu.device.destroy();
    let error = renderer.draw(&frame, &[&target], None).unwrap_err().to_string();
    assert!(error.contains("the graphics device failed") && !error.contains('\n'), "{error}");
}
