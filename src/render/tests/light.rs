//! Shadows against brute-force rays, the BRDF in a white furnace, and what each part of the light adds.

use glam::{Vec3, vec3};
use serde_json::{Value, json};

use super::*;
use crate::formats::Model;
use crate::formats::any_model::OpenedModel;
use crate::render::pipeline::{Pipelines, Variant, shader};
use crate::render::recording::DrawState;

type Triangle = [DVec3; 3];

/// The distance to the nearest, with its normal towards the ray's start (Möller and Trumbore).
fn first_hit(triangles: &[Triangle], from: DVec3, direction: DVec3) -> Option<(f64, DVec3)> {
    let hit = |&[a, b, c]: &Triangle| {
        let (normal, swept) = ((b - a).cross(c - a), (from - a).cross(direction));
        let [u, v, distance] =
            [(c - a).dot(swept), (a - b).dot(swept), (from - a).dot(normal)].map(|it| it / -normal.dot(direction));
        (u >= 0.0 && v >= 0.0 && u + v <= 1.0 && distance > 0.0)
            .then(|| (distance, normal.normalize() * -normal.dot(direction).signum()))
    };
    triangles.iter().filter_map(hit).min_by(|a, b| a.0.total_cmp(&b.0))
}

fn triangles_of(scene: &Scene) -> Vec<Triangle> {
    scene.all_triangles().map(|it| scene.corners(it).map(|corner| scene.origin() + corner.as_dvec3())).collect()
}

fn square([a, b, c]: [Vec3; 3]) -> [[Vec3; 3]; 2] {
    [[a, b, c], [a, c, a + c - b]]
}

fn ground_square(half: f32, y: f32) -> [[Vec3; 3]; 2] {
    square([vec3(-half, y, -half), vec3(-half, y, half), vec3(half, y, half)])
}

fn model_world(model: impl Into<OpenedModel>) -> World {
    world_of(with_model(Content::default(), model))
}

/// Wherever rays agree all round a pixel, the picture must agree with them. `level` is a plain below the triangles.
fn assert_shadows_are_where_rays_are_stopped(
    own: &mut Renderer,
    world: &mut World,
    triangles: &[Triangle],
    level: f64,
) {
    world.settings.light.ambient_occlusion = 0.0;
    let [open, shaded] = [false, true].map(|shadows| {
        world.settings.light.shadows = shadows;
        drawn_by(own, world, false).0
    });
    let (view, sun) = (world.view(), world.settings.light.sun());
    let is_shaded = |pixel: DVec2| {
        let (eye, ray) = (view.camera.eye, view.ray(pixel));
        let on_plain = (ray.y < 0.0).then(|| ((level - eye.y) / ray.y, DVec3::Y));
        let (distance, normal) = first_hit(triangles, eye, ray).or(on_plain)?;
        (normal.dot(sun) > 0.3).then(|| first_hit(triangles, eye + ray * distance + normal * 1e-4, sun).is_some())
    };
    let (mut checked, mut wrong) = ([0, 0], 0);
    for (pixel, (open, shaded)) in centres(SIZE).zip(open.pixels().zip(shaded.pixels())).step_by(23) {
        let Some(truth) = is_shaded(pixel) else { continue };
        if [DVec2::X, DVec2::Y, -DVec2::X, -DVec2::Y].iter().all(|step| is_shaded(pixel + step * 2.0) == Some(truth)) {
            checked[usize::from(truth)] += 1;
            // The filter may leave a little of a shadow beside it.
            let darkening = open[1].saturating_sub(shaded[1]);
            wrong += usize::from(if truth { darkening < 8 } else { darkening > 20 });
        }
    }
    assert!(checked[0] > 40 && checked[1] > 5, "{checked:?} from {:?}", view.camera);
    assert!(
        wrong * 50 <= checked[0] + checked[1] && wrong * 2 < checked[1],
        "{wrong} of {checked:?} from {:?}",
        view.camera
    );
}

fn strewn(random: &mut Rng) -> Vec<[Vec3; 3]> {
    let mut point = || Vec3::from_array(std::array::from_fn(|_| random.f32() - 0.5));
    let triangles = (0..150).map(|_| {
        let centre = point() * vec3(90.0, 6.0, 90.0) + Vec3::Y * 10.0;
        [(); 3].map(|()| centre + point() * 14.0)
    });
    triangles.collect()
}

#[test]
fn models_shade_themselves_from_near_and_far_as_the_sun_moves() {
    let random = &mut Rng::with_seed(6);
    let mut scene = Scene::from_triangles(strewn(random).into_iter().chain(ground_square(120.0, 0.0)));
    scene.set_origin(dvec3(5e5, 0.0, -4e6));
    let (triangles, origin) = (triangles_of(&scene), scene.origin());
    let (mut world, mut own) = (model_world(Model::from(scene)), renderer_within(wgpu::Limits::default()));
    for (step, height) in [3.0, 8.0, 60.0, 3.0, 90.0, 20.0].into_iter().enumerate() {
        // Every other view keeps the first map.
        if step % 2 == 0 {
            world.settings.light.sun_azimuth = random.f64() * 360.0;
            world.settings.light.sun_elevation = 35.0 + random.f64() * 55.0;
        }
        let eye = origin + dvec3(random.f64() * 30.0, height, random.f64() * 30.0);
        world.camera = Camera::looking_at(eye, origin);
        assert_shadows_are_where_rays_are_stopped(&mut own, &mut world, &triangles, 0.0);
    }
}

#[test]
fn models_shade_the_terrain_and_the_floor() {
    let scene = Scene::from_triangles(
        strewn(&mut Rng::with_seed(7)).into_iter().map(|it| it.map(|p| p + vec3(200.0, 0.0, 200.0))),
    );
    let (triangles, floor) = (triangles_of(&scene), scene.bounds().min.y.into());
    let plain = content_of(&Heightfield::from_fn(uvec2(41, 41), DVec2::splat(10.0), |_, _| 0.0), None);
    for (content, level) in [(plain, 0.0), (Content::default(), floor)] {
        let mut world = world_of(with_model(content, Model::from(scene.clone())));
        world.camera = Camera::looking_at(dvec3(215.0, 60.0, 230.0), dvec3(215.0, 0.0, 200.0));
        assert_shadows_are_where_rays_are_stopped(&mut renderer(), &mut world, &triangles, level);
    }
}

#[test]
fn instances_and_merged_vertices_cast_the_same_shadows() {
    let (instanced, baked) = thicket(6, 3000);
    let (triangles, centre) = (triangles_of(&baked.model.scene), baked.model.scene.origin());
    let ball = centre + instanced.instanced[0].transforms[0].translation.as_dvec3();
    let mut cramped = renderer_within(wgpu::Limits::default());
    cramped.gpu.profile.shadow_triangles = 6000;
    for model in [instanced, baked] {
        let mut world = model_world(model);
        let floor = world.layers().bounds().min.y;
        world.settings.light.sun_elevation = 65.0;
        world.camera = Camera::looking_at(ball + dvec3(3.0, 2.0, 3.0), ball.with_y(ball.y.midpoint(floor)));
        assert_shadows_are_where_rays_are_stopped(&mut cramped, &mut world, &triangles, floor);
    }
}

#[test]
fn a_ridge_shades_the_foot_of_a_wall_as_high_as_rays_say() {
    let field =
        Heightfield::from_fn(uvec2(101, 101), DVec2::splat(10.0), |column, _| if column <= 30 { 100.0 } else { 0.0 });
    let wall = square([vec3(400.0, 0.0, 480.0), vec3(400.0, 0.0, 520.0), vec3(400.0, 80.0, 520.0)]);
    let mut world = world_of(with_model(content_of(&field, None), Model::from(Scene::from_triangles(wall))));
    world.settings.light.sun_azimuth = 270.0;
    world.camera = Camera::looking_at(dvec3(320.0, 40.0, 500.0), dvec3(400.0, 40.0, 500.0));
    let [open, shaded] = [false, true].map(|shadows| {
        world.settings.light.shadows = shadows;
        picture(&mut world)
    });
    let edge = 100.0 - 100.0 * world.settings.light.sun_elevation.to_radians().tan();
    for height in [2.0, edge - 12.0, edge + 12.0, 78.0] {
        let pixel = world.view().pixel(dvec3(400.0, height, 500.0)).unwrap().as_uvec2().into();
        assert_eq!(open[pixel][1].saturating_sub(shaded[pixel][1]) > 12, height < edge, "at {height} m");
    }
}

#[test]
fn every_culling_mode_gives_the_same_picture_shadows_included() {
    let mut world = world_of(Content::open(&[], &Settings::default(), &|_| ()).unwrap());
    let origin = first_model(&world).scene.origin();
    world.settings.detail.pixel_error = 8.0;
    // Towards the shadows of what is behind the eye, and down the stairs.
    for [eye, target] in [
        [(-3.0, 1.6, 60.0), (20.0, 0.0, 50.0)],
        [(-20.0, 9.0, 20.0), (20.0, 0.0, 10.0)],
        [(18.0, 1.6, 31.0), (18.0, -2.0, 15.0)],
    ] {
        world.camera = Camera::looking_at(origin + DVec3::from(eye), origin + DVec3::from(target));
        let pictures = Culling::ALL.map(|culling| {
            world.settings.scene.culling = culling;
            // The sun moves each time, so no map is kept from another mode.
            [255.0, 200.0].map(|azimuth| {
                world.settings.light.sun_azimuth = azimuth;
                picture(&mut world)
            })
        });
        let unculled = &pictures[Culling::None as usize];
        assert!(pixels_changed(&unculled[0], &unculled[1], 12) > 500);
        for (culling, shown) in Culling::ALL.iter().zip(&pictures) {
            // Only the BSP draws in another order, which decides between faces that tie, and how glass is layered.
            let most = if *culling == Culling::Bsp { 80 } else { 20 };
            let changed = [0, 1].map(|sun| pixels_changed(&shown[sun], &unculled[sun], 3));
            assert!(changed.iter().all(|&count| count <= most), "{changed:?} for {culling:?} from {eye:?}");
        }
    }
}

/// Across go the view angles and down the roughnesses. Red is a white metal and green a white plastic, under lights
/// from all over the hemisphere. Blue is that plastic under the sky's approximation. All are halved.
const FURNACE: &str = "
    @fragment
    fn shade(corner: Corner) -> @location(0) vec4f {
        let facing = 0.2 + corner.clip.x / 10.0;
        let roughness = 0.3 + corner.clip.y * 0.0925;
        let to_eye = vec3(sqrt(1.0 - facing * facing), facing, 0.0);
        let metal = reflector(vec3(1.0), 1.0, roughness, 1.0, vec3(0.0, 1.0, 0.0), to_eye);
        let plastic = reflector(vec3(1.0), 0.0, roughness, 1.0, vec3(0.0, 1.0, 0.0), to_eye);
        var sum = vec2(0.0);
        for (var i = 0.5; i < 8000.0; i += 1.0) {
            let y = i / 8000.0;
            let turn = fract(i * 0.618034) * 6.2831853;
            let light = vec3(sqrt(1.0 - y * y) * vec2(cos(turn), sin(turn)), y).xzy;
            sum += vec2(reflected(metal, light).x, reflected(plastic, light).x) / 4000.0;
        }
        return vec4(sum, plastic.mirrored.x + plastic.scattered.x, 2.0) / 2.0;
    }";

#[test]
fn white_surfaces_vanish_in_a_white_furnace() {
    let own = renderer();
    let (gpu, output) = (&own.gpu, Output::Picture { antialiased: false });
    let source = format!("{}{FURNACE}", shader!("screen", "brdf"));
    let mut pipelines = Pipelines::new(gpu, "furnace", source, &[Some(&own.shared.layout)], &[]);
    let (target, globals) =
        (Target::new(gpu, uvec2(8, 8), output), own.shared.bind(gpu, &own.sky, &own.shadows, &own.shadows.blank));
    let mut recording = Recording::new(gpu, &target, &globals, None);
    recording.begin(RenderPass::FINAL_SHADING);
    recording.set(DrawState::bare(pipelines.get(gpu, Variant::new(output, Phase::Shading))));
    recording.draw_vertices(3);
    recording.finish();
    for (x, y, pixel) in target.read_picture(gpu).unwrap().enumerate_pixels() {
        let returned = [0, 1, 2].map(|channel| f32::from(pixel[channel]) / 127.5);
        assert!(returned.iter().all(|share| (share - 1.0).abs() < 0.04), "{returned:?} at {x}, {y}");
    }
}

#[test]
fn corners_are_darker_than_open_floor_and_the_best_quality_softens_shadows() {
    let wall = square([vec3(-9.0, 0.0, 0.0), vec3(9.0, 0.0, 0.0), vec3(9.0, 6.0, 0.0)]);
    let mut world = model_world(Model::from(Scene::from_triangles(ground_square(20.0, 0.0).into_iter().chain(wall))));
    world.settings.light.sun_azimuth = 0.0;
    world.camera = Camera::looking_at(dvec3(0.0, 3.0, 7.0), DVec3::ZERO);
    let [without, with] = [0.0, 1.0].map(|strength| {
        world.settings.light.ambient_occlusion = strength;
        picture(&mut world)
    });
    let darkening = [0.15, 3.5].map(|z| {
        let pixel = world.view().pixel(DVec3::Z * z).unwrap().as_uvec2().into();
        without[pixel][1].saturating_sub(with[pixel][1])
    });
    assert!((darkening[0] > 6 || !renderer().gpu.profile.reads_depths) && darkening[1] <= 1, "{darkening:?}");

    // The wall's shadow ends 10.4 m from it, where the sun's disc spreads it over two thirds of a metre. The
    // middle half of the change takes 40% of that, which is 11 pixels.
    world.camera = Camera::looking_at(dvec3(0.0, 3.0, 10.4), dvec3(0.0, 0.0, 10.4));
    let penumbras = ["normal", "best"].map(|quality| {
        world.settings.set("quality", quality).unwrap();
        let shown = picture(&mut world);
        let column = Vec::from_iter((0..SIZE.y).map(|y| shown[(SIZE.x / 2, y)][1]));
        let (shade, lit) = (column[0], column[column.len() - 1]);
        let quarter = (lit - shade) / 4;
        column.iter().filter(|&&level| level > shade + quarter && level < lit - quarter).count()
    });
    assert!(penumbras[0] < 5 && (8..15).contains(&penumbras[1]), "{penumbras:?}");
}

#[test]
fn a_transparent_background_leaves_the_model_and_its_shadow() {
    let mut world = model_world(thicket(1, 500).1);
    world.settings.set("background", "transparent").unwrap();
    let shown = picture(&mut world);
    let count = |is_counted: fn([u8; 4]) -> bool| shown.pixels().filter(|pixel| is_counted(pixel.0)).count();
    assert!(shown[(0, 0)].0 == [0; 4] && shown[(SIZE.x / 2, SIZE.y / 2)][3] == 255);
    assert!(count(|pixel| pixel[..3] == [0; 3] && (30..200).contains(&pixel[3])) > 200);
    // Edges are not darkened by the nothing behind them.
    world.settings.light.floor = false;
    assert!(picture(&mut world).pixels().all(|pixel| pixel[3] == 0 || pixel[1] > 60));
}

/// A square of 2 m about the origin that faces +Z, as a glTF file and then compiled.
fn worlds_of_square(material: Value, light: Option<Value>) -> [World; 2] {
    use base64::Engine;
    let uri = |bytes: &[u8]| format!("data:;base64,{}", base64::engine::general_purpose::STANDARD.encode(bytes));
    let corners = [
        [-1.0_f32, -1.0, 0.0, 0.0, 1.0],
        [1.0, -1.0, 0.0, 1.0, 1.0],
        [-1.0, 1.0, 0.0, 0.0, 0.0],
        [1.0, 1.0, 0.0, 1.0, 0.0],
    ];
    // Large enough to be streamed.
    let mut png = std::io::Cursor::new(Vec::new());
    RgbaImage::from_pixel(512, 512, [204, 51, 230, 255].into()).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let lit = light.as_ref().map_or(json!({}), |_| json!({"KHR_lights_punctual": {"light": 0}}));
    let document = json!({
        "asset": {"version": "2.0"},
        "extensions": {"KHR_lights_punctual": {"lights": Vec::from_iter(light)}},
        "nodes": [{"mesh": 0}, {"translation": [0, 0, 1], "extensions": lit}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "mode": 5, "material": 0}]}],
        "materials": [material],
        "textures": [{"source": 0}],
        "images": [{"uri": uri(png.get_ref())}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 4},
            {"bufferView": 0, "byteOffset": 12, "componentType": 5126, "type": "VEC2", "count": 4},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 80, "byteStride": 20}],
        "buffers": [{"byteLength": 80, "uri": uri(bytemuck::cast_slice(&corners))}],
    });
    let folder = tempfile::tempdir().unwrap();
    let [source, compiled] = ["square.gltf", "square.billod"].map(|name| folder.path().join(name));
    std::fs::write(&source, document.to_string()).unwrap();
    let world = opened(&source);
    assert_eq!(world.content().warnings, [""; 0]);
    let options = &world.layers().0[0].options;
    crate::world::model::LodModel::clone(&first_model(&world)).compile(&compiled, options, &[], &|_| ()).unwrap();
    [world, opened(&compiled)].map(|mut world| {
        world.camera = Camera::looking_at(DVec3::Z * 2.0, DVec3::ZERO);
        world.settle().unwrap();
        world
    })
}

fn colour_at(world: &mut World, x: f64) -> [u8; 3] {
    let pixel = world.view().pixel(DVec3::X * x).unwrap().as_uvec2();
    let [red, green, blue, _] = picture(world)[pixel.into()].0;
    [red, green, blue]
}

fn assert_near(found: [u8; 3], expected: [u8; 3]) {
    assert!(found.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 1), "{found:?} for {expected:?}");
}

#[test]
fn each_map_reaches_its_channel_and_unlit_colours_are_exact() {
    let map = json!({"index": 0});
    let material = json!({
        "pbrMetallicRoughness": {"metallicRoughnessTexture": map, "metallicFactor": 0.5, "baseColorFactor": [0.5, 0.002, 0.2, 1]},
        "normalTexture": map, "occlusionTexture": {"index": 0, "strength": 0.5}, "emissiveTexture": map, "emissiveFactor": [1, 1, 0],
    });
    for mut world in worlds_of_square(material, None) {
        let channels = [
            ("colour", [188, 7, 124]),
            ("normal", [193, 62, 215]),
            ("metallic", [115; 3]),
            ("roughness", [51; 3]),
            ("occlusion", [229; 3]),
            ("emissive", [204, 51, 0]),
        ];
        for (channel, expected) in channels {
            world.settings.set("channel", channel).unwrap();
            assert_near(colour_at(&mut world, 0.0), expected);
        }
    }
    let unlit = json!({"pbrMetallicRoughness": {"baseColorTexture": map}, "extensions": {"KHR_materials_unlit": {}}});
    worlds_of_square(unlit, None).iter_mut().for_each(|world| assert_eq!(colour_at(world, 0.5), [204, 51, 230]));
}

#[test]
fn a_files_own_lights_fall_off_as_gltf_says() {
    let matt = json!({"pbrMetallicRoughness": {"metallicFactor": 0, "baseColorFactor": [0.5, 0.5, 0.5, 1]}});
    // Each is red and 1 m in front, with the lux that it gives in the middle and 0.75 m aside.
    for (light, lux) in [
        (json!({"type": "point"}), [1.0, 0.512]),
        (json!({"type": "point", "range": 1.2}), [0.518, 0.0]),
        (json!({"type": "spot", "spot": {"outerConeAngle": 0.5}}), [1.0, 0.0]),
        (json!({"type": "directional", "intensity": 2}), [2.0, 2.0]),
    ] {
        let mut light = light;
        light["color"] = json!([1, 0, 0]);
        for mut world in worlds_of_square(matt.clone(), Some(light.clone())) {
            world.settings.light.exposure = -10.0;
            let found =
                [0.0, 0.75].map(|x| crate::scene::linear_from_srgb(f32::from(colour_at(&mut world, x)[0]) / 255.0));
            let expected = lux.map(|lux: f32| lux * 0.5 / std::f32::consts::PI);
            assert!((0..2).all(|i| (found[i] - expected[i]).abs() < 0.006), "{found:?} for {expected:?} of {light}");
        }
    }
}

#[test]
#[ignore = "needs the sample data"]
fn normal_mapped_bumps_are_lit_as_real_ones_however_their_uvs_are_turned() {
    let mut world = opened(&sample_data("models").join("NormalTangentTest.glb"));
    world.size = uvec2(600, 600);
    world.settings.camera.fov = 0.5;
    world.settings.light.shadows = false;
    world.settings.light.ambient_occlusion = 0.0;
    for (side, channel) in [(1.0, "normal"), (-1.0, "normal"), (1.0, "lit"), (-1.0, "lit")] {
        world.settings.set("channel", channel).unwrap();
        world.camera = Camera::looking_at(DVec3::Z * side * 300.0, DVec3::ZERO);
        let (shown, view) = (picture(&mut world), world.view());
        let green = |place: DVec2| f64::from(shown[view.pixel(place.extend(0.0)).unwrap().as_uvec2().into()][1]);
        // Each real bump is 0.32 m to the left of its twin.
        for real in (0..15).map(|pair| dvec2(f64::from(pair % 3) * 0.8 - 0.96, f64::from(pair / 3) * 0.4 - 0.8)) {
            let ring = (0..16).map(|step| real + DVec2::from_angle(f64::from(step) * 0.39) * 0.06);
            let apart =
                ring.clone().map(|place| (green(place) - green(place + DVec2::X * 0.32)).abs()).sum::<f64>() / 16.0;
            let range = ring.clone().map(green).fold(0.0, f64::max) - ring.map(green).fold(255.0, f64::min);
            assert!(apart < 8.0 && range > 4.0 * apart, "{apart} of {range} at {real}, {channel} from {side}");
        }
    }
}

#[test]
fn from_orbit_space_is_black_the_limb_blue_and_the_night_side_dark_but_readable() {
    let field = crate::terrain::samples::mapped(4326, dvec2(-180.0, 90.0), 1.0, uvec2(361, 181), |_, _| 200.0);
    let mut world = terrain_world(&field, None);
    let eye = world.earth().point(crate::geo::Place { latitude: 0.0, longitude: 0.0 }, 400e3).unwrap();
    // The horizon is 19.8° down, and the air reaches 2° above it.
    world.camera = Camera { eye, heading: 0.0, pitch: -19_f64.to_radians() };
    world.settings.camera.fov = 8.0;
    world.settings.earth.refraction = 0.0;
    let shown = picture(&mut world);
    let column = Vec::from_iter((0..SIZE.y / 2 + 10).map(|y| shown[(SIZE.x / 2, y)].0));
    assert!(column[..20].iter().all(|pixel| pixel[..3].iter().all(|&level| level <= 2)), "{column:?}");
    assert!(column.iter().any(|pixel| pixel[2] > 100 && pixel[2] / 4 * 3 > pixel[0]), "{column:?}");

    world.camera = Camera { eye: eye.with_y(12e6), heading: 0.0, pitch: -std::f64::consts::FRAC_PI_2 };
    world.settings.camera.fov = 60.0;
    world.settings.light.sun_azimuth = 270.0;
    world.settings.light.sun_elevation = 0.0;
    let shown = picture(&mut world);
    let [day, night] = [SIZE.x / 2 - 33, SIZE.x / 2 + 33].map(|x| shown[(x, SIZE.y / 2)][1]);
    assert!(night > 10 && day / 2 > night, "{day} and {night}");
}
