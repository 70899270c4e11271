//! Hidden objects and the section plane: what is drawn, picked and walked into.

use glam::Vec3;

use super::*;
use crate::config::Culling;
use crate::generate::house;
use crate::scene::{ObjectId, Objects};

fn house_world() -> World {
    let mut world =
        World::headless(Settings::default(), with_model(Content::default(), Model::from(house::generate())));
    world.settings.scene.culling = Culling::None;
    world
}

fn set(world: &mut World, settings: &[(&str, &str)]) -> Frame {
    settings.iter().for_each(|(name, value)| world.settings.set(name, value).unwrap());
    world.settle().unwrap()
}

fn faces(frame: &Frame) -> Vec<[Vec3; 3]> {
    let mut faces = Vec::new();
    for mesh in &frame.main().models[0].meshes {
        let transforms = match &mesh.copies {
            Copies::One(_) => &[glam::Affine3::IDENTITY][..],
            Copies::Instances(tree, range) => &tree.transforms()[range.start as usize..range.end as usize],
        };
        for transform in transforms {
            faces
                .extend(mesh.triangles.clone().map(|i| mesh.scene.corners(i).map(|at| transform.transform_point3(at))));
        }
    }
    faces
}

fn area(faces: &[[Vec3; 3]]) -> f64 {
    faces.iter().map(|&[a, b, c]| f64::from((b - a).cross(c - a).length()) / 2.0).sum()
}

fn name_on_ray(world: &World, from: DVec3, direction: DVec3) -> Option<String> {
    first_model(world).part_on_ray(from, direction)?.object
}

#[test]
fn a_hidden_object_is_not_drawn_picked_walked_into_or_in_the_way_of_portals() {
    let world = &mut house_world();
    let eye = dvec3(4.5, 1.65, 14.0);
    world.camera = Camera::looking_at(eye, eye + DVec3::NEG_Z);
    let all = faces(&world.settle().unwrap()).len();
    let hall = first_model(world).part_on_ray(eye, DVec3::NEG_Z).unwrap();
    assert_eq!((hall.object.as_deref(), hall.material.as_str()), (Some("Downstairs/Hall"), "Plaster"));
    assert_eq!((hall.bounds.min, hall.bounds.max), (Vec3::new(0.0, 0.0, 11.0), Vec3::new(11.0, 4.0, 16.0)));

    let sees_behind_wall = |frame: &Frame| {
        faces(frame).iter().any(|face| face.iter().all(|at| at.z == 5.0 && (4.0..=5.0).contains(&at.x) && at.y < 3.0))
    };
    assert!(!sees_behind_wall(&set(world, &[("culling", "portal")])));
    assert!(sees_behind_wall(&set(world, &[("hide", "Downstairs/Hall")])));
    assert_eq!(name_on_ray(world, eye, DVec3::NEG_Z).unwrap(), "Downstairs/Study");

    // The study's wall is solid from behind too.
    for (hidden, passes) in [("[]", false), (r#"["Downstairs/Hall", "Downstairs/Study"]"#, true)] {
        set(world, &[("hide", hidden)]);
        world.camera.eye = eye;
        (0..40).for_each(|_| drop(world.step(&moving(0.0, 0.0, 1.0), 0.05).unwrap()));
        assert_eq!(world.camera.eye.z < 11.0, passes, "{}", world.camera.eye);
    }

    let globe = faces(&set(world, &[("culling", "none"), ("hide", ""), ("isolate", "Upstairs/Nursery/Globe 1")]));
    assert!(globe.len() > 100 && globe.as_flattened().iter().all(|at| at.distance(Vec3::new(14.5, 5.0, 1.5)) < 1.1));
    assert_eq!(faces(&set(world, &[("hide_materials", "Brass")])).len(), 10);
    assert_eq!(faces(&set(world, &[("hide_materials", ""), ("isolate", "Upstair")])).len(), all);
    let warnings = first_model(world).check_names(&world.settings.cutaway);
    assert_eq!(warnings, [r#"The model has no object named "Upstair". The nearest is "Upstairs"."#]);
}

#[test]
fn a_section_keeps_just_what_is_on_one_side_of_instances_and_of_baked_copies() {
    let (instanced, baked) = thicket(40, 200);
    let areas = [instanced, baked].map(|model| {
        let world = &mut World::headless(Settings::default(), with_model(Content::default(), model));
        let whole = area(&faces(&set(world, &[("culling", "none"), ("pixel_error", "0")])));
        let bounds = first_model(world).bounds;
        let level = bounds.max.y - 0.4 * bounds.size().y;
        let below = faces(&set(world, &[("section", "top"), ("section_depth", "0.4")]));
        let above = faces(&set(world, &[("section", "bottom"), ("section_depth", "0.6")]));
        assert!(below.as_flattened().iter().all(|at| at.y < level + 1e-4));
        assert!(above.as_flattened().iter().all(|at| at.y > level - 1e-4));
        assert!((area(&below) + area(&above) - whole).abs() < 1e-4 * whole && area(&above) > 0.1 * whole);
        assert_eq!(area(&faces(&set(world, &[("section", "off")]))), whole);
        area(&below)
    });
    assert!((areas[0] / areas[1] - 1.0).abs() < 1e-4, "{areas:?}");
}

#[test]
fn names_survive_compiling_and_each_instance_keeps_its_own() {
    let (mut model, _) = thicket(30, 50);
    let places = Vec::from_iter(model.instanced[0].transforms.iter().map(|transform| transform.translation.as_dvec3()));
    (0..30).for_each(|copy| model.instanced[0].objects.extend_to(copy as usize + 1, Some(ObjectId(copy))));
    let names = Objects { names: (0..30).map(|copy| format!("Ball {copy}").into()).collect(), ..Objects::default() };
    model.model.scene = model.model.scene.with_objects(names);
    let house = Model::from(house::generate()).into();

    let folder = tempfile::tempdir().unwrap();
    let [balls, house] = [model, house].map(|opened| {
        let (path, settings) = (folder.path().join("model.billod"), Settings::default());
        LodModel::new(opened, Default::default(), &|_| ()).compile(&path, &(&settings).into(), &[], &|_| ()).unwrap();
        World::headless(settings.clone(), Content::open(&[path], &settings, &|_| ()).unwrap())
    });
    assert_eq!(name_on_ray(&house, dvec3(3.0, 6.0, 3.0), DVec3::NEG_Y).unwrap(), "Upstairs/Bedroom");
    let world = &mut { balls };
    set(world, &[("hide", "Ball 7")]);
    for (copy, &place) in places.iter().enumerate() {
        let is_alone = places.iter().filter(|other| other.distance(place) < 4.0).count() == 1;
        let found = name_on_ray(world, place, DVec3::new(0.1, 1.0, 0.2));
        assert!(!is_alone || (found == Some(format!("Ball {copy}"))) == (copy != 7), "{copy} is {found:?}");
    }
}
