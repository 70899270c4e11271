//! Streamed textures against textures that are held whole, and how each sampler looks.

use std::path::PathBuf;

use glam::{Affine3A, Quat, Vec2, Vec3, vec2, vec3};

use super::*;
use crate::formats::any_model::OpenedModel;
use crate::formats::{Model, write_obj};
use crate::scene::{Instanced, Magnification, Material, Mesh, Normal, StreamedTexture, Texture, Vertex, Wrap};

const SIDE: u32 = 512;
const PICTURES: u32 = 9;
/// A picture with all its levels, on the CPU and the GPU.
const PICTURE_BYTES: usize = (SIDE * SIDE) as usize * 32 / 3;

/// Squares of 2 m that face +Z, with uvs from zero up to `uv`.
fn add_square(mesh: &mut Mesh, corner: Vec3, material: u32, uv: Vec2) {
    let first = mesh.vertices.len() as u32;
    mesh.vertices.extend([Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y].map(|at| Vertex {
        normal: Normal::new(Vec3::Z),
        uv: at * uv,
        material,
        ..Vertex::at(corner + 2.0 * at.extend(0.0))
    }));
    mesh.triangles.extend([[0, 1, 2], [0, 2, 3]].map(|corners| corners.map(|corner| first + corner)));
}

fn textured(texture: u32) -> Material {
    Material { colour: [1.0; 4], texture: Some(texture), ..Material::default() }
}

/// In rows of three. Each is noise at every scale, so that any missing level shows, and is laid on in its own way.
static GALLERY: LazyLock<Scene> = LazyLock::new(|| {
    let mut mesh = Mesh::default();
    for number in 0..PICTURES {
        let octave = |x: u32, y: u32, scale: u32| {
            Rng::with_seed(u64::from(number << 24 | scale << 20 | x >> scale << 10 | y >> scale)).u32(..) & 0x1f1f_1f1f
        };
        let texel = |x, y| ((0..8).map(|scale| octave(x, y, scale)).sum::<u32>() | 0xff00_0000).to_le_bytes().into();
        mesh.textures.push(Texture::from_fn(SIDE, SIDE, texel));
        mesh.materials.push(textured(number));
        let uv = [vec2(1.0, 1.0), vec2(0.4, 0.3), vec2(2.0, 0.5)][number as usize % 3];
        add_square(&mut mesh, 3.0 * vec3((number % 3) as f32, 0.0, (number / 3) as f32), number, uv);
    }
    Scene::new(mesh)
});

fn gallery_file() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("gallery.obj");
    write_obj(&path, &GALLERY).unwrap();
    (folder, path)
}

fn opened_within(files: &[PathBuf], megabytes: f64) -> World {
    let mut settings = Settings::default();
    settings.memory.budget = megabytes;
    let mut world = world_of(Content::open(files, &settings, &|_| ()).unwrap());
    world.settings.memory.budget = megabytes;
    world
}

/// With so much of each texture kept.
fn keeping(bytes: usize, model: impl Into<OpenedModel>) -> World {
    let mut model = model.into();
    for texture in &mut model.textures {
        *texture = StreamedTexture::open(texture.source.clone(), bytes, |_| ()).unwrap();
    }
    world_of(with_model(Content::default(), model))
}

fn close_up(number: u32) -> Camera {
    let middle = dvec3(f64::from(number % 3 * 3 + 1), 1.0, f64::from(number / 3 * 3));
    Camera::looking_at(middle + DVec3::Z * 0.4, middle)
}

fn levels(frame: &Frame) -> Vec<u32> {
    frame.main().models[0].textures.iter().map(StreamedTexture::level).collect()
}

#[test]
fn streamed_textures_look_as_whole_ones_do_from_anywhere_even_on_instances() {
    let with_copies = || {
        let mut square = Mesh::default();
        add_square(&mut square, Vec3::ZERO, 4, Vec2::ONE);
        let place = |i: u8| {
            let [across, scale] = [f32::from(i) * 0.1 + 15.0, f32::from(i % 5) + 0.5];
            Affine3A::from_scale_rotation_translation(
                Vec3::splat(scale),
                Quat::from_rotation_y(i.into()),
                Vec3::X * across,
            )
        };
        let mesh = Scene::piece(square.vertices, square.triangles, GALLERY.materials());
        let instanced = vec![Instanced { mesh, transforms: (0..20).map(place).collect(), objects: Default::default() }];
        OpenedModel { instanced, ..Model::from(GALLERY.clone()).into() }
    };
    let (mut whole, mut random) = (keeping(usize::MAX, with_copies()), Rng::with_seed(1));
    let mut streamed = keeping(0, with_copies());
    let (content, mut total_bytes) = (streamed.content().clone(), 0);
    for _ in 0..30 {
        let target = dvec3(random.f64() * 18.0, 1.0, random.f64() * 6.0);
        let direction = random_camera(DVec3::ZERO, &mut random).forward();
        whole.camera = Camera::looking_at(target - direction * (random.f64() * 6.0).exp2(), target);
        // With nothing left from the last view.
        streamed.show(content.clone());
        streamed.camera = whole.camera;
        assert_eq!(pixels_changed(&picture(&mut whole), &picture(&mut streamed), 1), 0, "{:?}", whole.camera);
        total_bytes += streamed.settle().unwrap().main().stats.texture_bytes;
    }
    assert!(total_bytes < 30 * PICTURES as usize * PICTURE_BYTES / 8, "{total_bytes}");
}

#[test]
fn each_texture_is_sharp_in_turn_within_a_budget_that_holds_few() {
    let (folder, source) = gallery_file();
    let compiled = folder.path().join("gallery.billod");
    let mut model =
        crate::world::model::LodModel::clone(&first_model(&opened_within(std::slice::from_ref(&source), 1.0)));
    model.compile(&compiled, &(&Settings::default()).into(), &[], &|_| ()).unwrap();
    let mut whole = keeping(usize::MAX, Model::from(GALLERY.clone()));
    for file in [source, compiled] {
        let mut world = opened_within(&[file], 3.0 * PICTURE_BYTES as f64 / 1e6);
        for number in 0..PICTURES {
            world.camera = close_up(number);
            // As the window does it.
            let frame = until(|| {
                let frame = world.step(&Input::default(), 0.01).unwrap();
                assert!(frame.main().stats.texture_bytes <= 3 * PICTURE_BYTES);
                world.is_settled().then_some(frame)
            });
            assert_eq!((levels(&frame)[number as usize], &frame.main().stats.blurred), (0, &None));
            whole.camera = world.camera;
            assert_eq!(pixels_changed(&picture(&mut whole), &picture(&mut world), 2), 0);
        }
    }
}

#[test]
fn a_blur_is_put_down_to_the_budget_the_adapter_or_the_file() {
    let (folder, path) = gallery_file();
    let blurred = |world: &mut World| {
        world.camera = close_up(0);
        let frame = world.settle().unwrap();
        (levels(&frame)[0], frame.main().stats.blurred.clone().unwrap())
    };
    let mut world = opened_within(std::slice::from_ref(&path), 0.6);
    assert_eq!(blurred(&mut world), (2, "the memory budget allows only 1/4 of their resolution".into()));

    world.settings.memory.budget = 100.0;
    world.largest_texture = 256;
    assert_eq!(blurred(&mut world), (1, "the graphics adapter allows only 256 texels a side".into()));
    let mut whole = keeping(usize::MAX, Model::from(GALLERY.clone()));
    whole.camera = world.camera;
    let limited = &mut renderer_within(wgpu::Limits { max_texture_dimension_2d: 256, ..Default::default() });
    assert_eq!(pixels_changed(&drawn_by(limited, &mut whole, true).0, &picture(&mut world), 2), 0);

    world.largest_texture = u32::MAX;
    std::fs::remove_file(folder.path().join("gallery_0.png")).unwrap();
    assert!(matches!(blurred(&mut world), (1, reason) if reason.contains("gallery_0.png")));
}

/// The red of each pixel across the middle of a square that just fills the picture's width.
fn red_across(texture: Texture, material: Material, magnification: Magnification, uv: Vec2) -> Vec<bool> {
    let mut mesh = Mesh { materials: vec![material], textures: vec![texture], ..Mesh::default() };
    add_square(&mut mesh, Vec3::ZERO, 0, uv);
    let mut model = OpenedModel::from(Model::from(Scene::new(mesh)));
    model.textures[0].magnification = magnification;
    let mut world = world_of(with_model(Content::default(), model));
    world.settings.camera.fov = 1.0;
    world.settings.set("channel", "colour").unwrap();
    let distance = 2.0 * world.view().focal_length() / f64::from(SIZE.x);
    world.camera = Camera::looking_at(dvec3(1.0, 1.0, distance), dvec3(1.0, 1.0, 0.0));
    let shown = picture(&mut world);
    let row = Vec::from_iter((0..SIZE.x).map(|x| shown[(x, SIZE.y / 2)]));
    if magnification == Magnification::Nearest {
        assert!(row.iter().all(|pixel| pixel[0].min(pixel[2]) < 10), "no blend of red and blue");
    }
    row.iter().map(|pixel| pixel[1] < 10 && pixel[2] < 3).collect()
}

#[test]
fn samplers_clamp_at_the_very_edge_mirror_and_keep_texels_crisp() {
    let red_first =
        |width| Texture::from_fn(width, 1, |x, _| if x == 0 { [255, 0, 0, 255] } else { [0, 0, 255, 255] }.into());
    let wrapped = |wrap| Material { wrap: [wrap; 2], ..textured(0) };
    let share = |is_red: &[bool]| is_red.iter().filter(|&&is_red| is_red).count() as f32 / is_red.len() as f32;
    // Two texels of a thousand, of which the first half texel is pure.
    let edge = |wrap| red_across(red_first(1000), wrapped(wrap), Magnification::Linear, vec2(0.002, 1.0));
    assert!((0.24..0.28).contains(&share(&edge(Wrap::Clamp))) && edge(Wrap::Clamp)[0] && !edge(Wrap::Repeat)[0]);
    for (wrap, expected) in [
        (Wrap::Repeat, [true, false, true, false]),
        (Wrap::Mirror, [true, false, false, true]),
        (Wrap::Clamp, [true, false, false, false]),
    ] {
        let is_red = red_across(red_first(2), wrapped(wrap), Magnification::Nearest, vec2(2.0, 1.0));
        assert_eq!([1, 3, 5, 7].map(|eighth| is_red[eighth * is_red.len() / 8]), expected, "{wrap:?}");
    }
}

#[test]
fn merged_models_keep_their_own_textures() {
    let folder = tempfile::tempdir().unwrap();
    let files = [0, 1, 2].map(|channel| {
        let texture = Texture::from_pixel(1, 1, (0xff00_0000_u32 | 0xff << (8 * channel)).to_le_bytes().into());
        let mut mesh = Mesh { materials: vec![textured(0)], textures: vec![texture], ..Mesh::default() };
        add_square(&mut mesh, Vec3::X * 3.0 * channel as f32, 0, Vec2::ONE);
        let path = folder.path().join(format!("{channel}.obj"));
        write_obj(&path, &Scene::new(mesh)).unwrap();
        path
    });
    let mut world = opened_within(&files, 100.0);
    for channel in 0..3 {
        world.camera = close_up(channel);
        let pixel = picture(&mut world)[(SIZE.x / 2, SIZE.y / 2)];
        assert_eq!([0, 1, 2].map(|other| pixel[other] > 80), [0, 1, 2].map(|other| other == channel));
    }
}
