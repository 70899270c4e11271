use std::path::Path;

use glam::{DVec2, UVec2, Vec2Swizzles, Vec3Swizzles, dvec2, dvec3, uvec2};

use super::*;
use crate::config::Settings;
use crate::geo::Place;
use crate::terrain::samples::{in_every_system, mapped};
use crate::terrain::shading::{PAGE_SIDE, PAGE_STEP};
use crate::vector::{Feature, Features, Shape, Style};
use crate::world::Content;
use crate::world::tests::content_of;

pub const MAGENTA: Colour = [255, 0, 255, 255];

/// From points of the world.
pub fn feature(content: &Content, shape: Shape, parts: &[&[DVec2]]) -> Feature {
    let place = |at: &DVec2| content.layers.earth().place(dvec3(at.x, 0.0, at.y)).unwrap();
    let degrees =
        |part: &&[DVec2]| part.iter().map(place).map(|place| dvec2(place.longitude, place.latitude)).collect();
    let style = Style { marker: Some(MAGENTA), stroke: Some(MAGENTA), ..Style::default() };
    Feature { name: Some("Name".into()), style, shape, parts: parts.iter().map(degrees).collect() }
}

pub fn with_features(mut content: Content, list: Vec<Feature>) -> Content {
    let features = Features { list, is_in_degrees: true };
    content.add_features(Path::new("a.gpx"), features, &Settings::default(), &|_| ()).unwrap();
    content
}

/// 4 km of UTM, with a wall 300 m high from north to south through its middle.
pub fn walled() -> Content {
    let wall = |column: u32, _| (300.0 - column.abs_diff(100) as f32 * 30.0).max(0.0);
    content_of(&mapped(32631, dvec2(498_000.0, 4_700_000.0), 20.0, uvec2(201, 201), wall), None)
}

/// As points of the world.
fn segments(world: &mut World) -> Vec<[DVec3; 2]> {
    let (frame, space) = (world.settle().unwrap(), world.earth().around(world.camera.eye));
    let lines = frame.main().lines.as_ref().unwrap();
    let in_world = |own: glam::Vec3| {
        let offset = lines.offset_from_own.transform_point3(own.into());
        space.world(space.eye + offset + DVec3::Y * lines.lift * offset.xz().length_squared()).unwrap()
    };
    lines.segments.iter().map(|segment| segment.ends.map(in_world)).collect()
}

#[test]
fn lines_are_unbroken_and_within_a_pixel_of_the_ground_on_every_kind_of_grid() {
    for (number, field) in in_every_system().iter().enumerate() {
        let (content, extent) = (content_of(field, None), field.grid().extent());
        let corners = [dvec2(0.1, 0.3), dvec2(0.25, 0.2), dvec2(0.3, 0.45)].map(|share| share * extent);
        let line = feature(&content, Shape::Line, &[&corners]);
        let mut world = World::headless(Settings::default(), with_features(content, vec![line]));
        world.settings.look.exaggeration = 2.0;
        world.camera.eye = dvec3(corners[1].x, 4500.0_f64.min(extent.x / 4.0), corners[1].y);
        let (laid, space) = (segments(&mut world), world.earth().around(world.camera.eye));
        let pixels = |a, b| {
            space.local(a).distance(space.local(b)) / space.local(a).distance(space.eye) * world.view().focal_length()
        };
        let ends = [laid[0][0], laid[laid.len() - 1][1]];
        assert!(
            ends.iter().zip([corners[0], corners[2]]).all(|(&end, at)| pixels(end, dvec3(at.x, end.y, at.y)) < 0.1)
        );
        assert!(laid.windows(2).all(|pair| pair[0][1] == pair[1][0]), "{number}");
        for ([from, to], share) in laid.iter().flat_map(|ends| [0.0, 0.3, 0.8].map(|share| (ends, share))) {
            let point = space.world(space.local(*from).lerp(space.local(*to), share)).unwrap();
            let error = pixels(point, point.with_y(world.layers().read_ground_height(point).unwrap()));
            assert!(error < 2.0, "{error} px on grid {number}");
        }
    }
}

#[test]
fn a_track_crosses_the_seam_of_a_globe_by_the_short_way() {
    for longitude in [0.0, 180.0] {
        let content = content_of(&mapped(4326, dvec2(0.0, 90.0), 1.0, uvec2(360, 181), |_, _| 0.0), None);
        let ends = [-2.0, 2.0].map(|east: f64| dvec2((longitude + east + 180.0).rem_euclid(360.0) - 180.0, 0.0));
        let line = Feature { name: None, style: Style::default(), shape: Shape::Line, parts: vec![ends.into()] };
        let mut world = World::headless(Settings::default(), with_features(content, vec![line]));
        world.camera.eye = world.earth().point(Place { latitude: 0.0, longitude }, 1e6).unwrap();
        let lines = world.settle().unwrap().views.remove(0).lines.unwrap();
        let length: f32 = lines.segments.iter().map(|segment| segment.ends[0].distance(segment.ends[1])).sum();
        assert!((length / 445_278.0 - 1.0).abs() < 1e-3, "{length}");
    }
}

#[test]
fn routes_names_and_picks_lie_on_a_sea_that_is_drawn() {
    let bed = mapped(32631, dvec2(498_000.0, 4_700_000.0), 20.0, uvec2(201, 201), |_, _| -500.0);
    let (content, ends) = (content_of(&bed, None), [dvec2(1000.0, 2000.0), dvec2(3000.0, 2000.0)]);
    let features = vec![feature(&content, Shape::Line, &[&ends]), feature(&content, Shape::Point, &[&ends[..1]])];
    let mut world = World::headless(Settings::default(), with_features(content, features));
    let eye = dvec3(2000.0, 20.0, 2100.0);
    for (shows_sea, height) in [(true, 0.0), (false, -500.0), (true, 0.0)] {
        world.settings.look.sea = shows_sea;
        world.camera = world.earth().looking_at(eye, dvec3(2000.0, height, 2000.0));
        assert!(segments(&mut world).iter().flatten().all(|end| (end.y - height).abs() < 0.01));
        assert!((world.annotations.answer.as_ref().unwrap().labels[0].point.y - height).abs() < 0.01);
        let picked = world.layers().pick(eye, world.camera.forward()).unwrap();
        assert!(picked.is_on_ground() && picked.point.distance(dvec3(2000.0, height, 2000.0)) < 0.1, "{picked:?}");
        assert!(world.settle().unwrap().main().view.near < eye.y - height);
    }
    // It meets the water over the terrain, and would pass beyond the bed.
    let far = dvec3(2000.0, 0.0, 500.0);
    let picked = world.layers().pick(eye, world.earth().looking_at(eye, far).forward());
    assert!(picked.unwrap().point.distance(far) < 0.1);

    let bookmark = world.bookmark(String::new());
    world.settings.look.exaggeration = 3.0;
    world.step(&Default::default(), 0.0).unwrap();
    assert!([world.camera, world.camera_at(&bookmark)].iter().all(|camera| camera.eye.distance(eye) < 1e-6));
}

#[test]
fn a_million_points_make_few_segments_and_are_measured_in_full() {
    let content = walled();
    let turn = |i: u32| DVec2::from_angle(f64::from(i) * std::f64::consts::TAU / 1e6) * 600.0 + dvec2(1000.0, 2000.0);
    let line = feature(&content, Shape::Line, &[&Vec::from_iter((0..=1_000_000).map(turn))]);
    let mut world = World::headless(Settings::default(), with_features(content, vec![line]));
    assert!((50..1500).contains(&segments(&mut world).len()));
    let measured = world.layers().measure_track_near(dvec3(1603.0, 0.0, 2000.0), 5.0).unwrap();
    assert!((measured.level_distance - 1200.0 * std::f64::consts::PI).abs() < 0.1 && measured.ascent == 0.0);
    assert_eq!(world.layers().measure_track_near(dvec3(1606.0, 0.0, 2000.0), 5.0), None);
}

#[test]
fn the_first_view_holds_a_route_and_sees_it_from_its_own_side_of_a_ridge() {
    for x in [1780.0, 2220.0] {
        let (content, ends) = (walled(), [dvec2(x, 1600.0), dvec2(x, 2400.0)]);
        let route = feature(&content, Shape::Line, &[&ends]);
        let world = World::headless(Settings::default(), with_features(content, vec![route]));
        let (eye, size) = (world.camera.eye, world.view().size.as_dvec2());
        let pixels = ends.map(|end| {
            let point = dvec3(end.x, 0.0, end.y);
            let hit = world.layers().pick(eye, (world.earth().around(eye).local(point) - eye).normalize()).unwrap();
            assert!(hit.point.distance(point) < 1.0, "{} hides {point} from {eye}", hit.point);
            world.projector()(point).unwrap()
        });
        assert!(pixels.iter().all(|pixel| pixel.min_element() > 0.0 && pixel.cmplt(size).all()), "{pixels:?}");
        assert!(pixels[0].distance(pixels[1]) > size.y / 3.0, "{pixels:?}");
    }
}

#[test]
fn labels_hide_behind_a_ridge_and_contours_carry_their_own_heights() {
    let content = walled();
    // The last is off to one side, or it would be crowded out by the summit.
    let points = [dvec2(1000.0, 2000.0), dvec2(2000.0, 2000.0), dvec2(3000.0, 3000.0)];
    let points = points.map(|point| feature(&content, Shape::Point, &[&[point]]));
    let mut world = World::headless(Settings::default(), with_features(content, points.into()));
    let labels = |world: &mut World, eye: DVec3| {
        world.camera.eye = eye;
        world.settle().unwrap();
        world.annotations.answer.as_ref().unwrap().labels.clone()
    };
    let summit = world.layers().locate(world.layers().point_named("nam").unwrap(), 0.0).unwrap();
    // UTM's scale puts the wall's top 0.8 m farther east.
    assert!(summit.abs_diff_eq(dvec3(2000.0, 298.8, 2000.0), 0.1), "{summit}");
    assert!(world.layers().point_named("other").is_none());
    // The line over the ridge from the last point is 900 m high at x = 0.
    for (height, expected) in [(850.0, &[2000.0, 1000.0][..]), (950.0, &[2000.0, 1000.0, 3000.0])] {
        let seen = labels(&mut world, dvec3(0.0, height, 2000.0));
        assert_eq!(Vec::from_iter(seen.iter().map(|label| label.point.x.round())), expected);
    }

    [("contours", "true"), ("contour_labels", "true"), ("contour_interval", "20")]
        .iter()
        .for_each(|(name, value)| world.settings.set(name, value).unwrap());
    let heights = labels(&mut world, dvec3(1200.0, 600.0, 2000.0)).split_off(2);
    let on_wall = heights.iter().filter(|label| label.point.y > 1.0).inspect(|label| {
        assert!((label.point.y - (label.point.y / 100.0).round() * 100.0).abs() < 3.0 && label.point.x < 2010.0);
    });
    assert!(on_wall.count() > 3);
}

#[test]
fn a_parallel_view_labels_only_the_contours_near_its_picture() {
    let mut world = World::headless(Settings::default(), walled());
    for (name, value) in [("contours", "true"), ("contour_labels", "true"), ("contour_interval", "20")] {
        world.settings.set(name, value).unwrap();
    }
    world.settings.picture.projection = crate::config::Projection::Orthographic;
    world.settings.picture.view_height = Some(20.0);
    world.camera = world.earth().looking_at(dvec3(1700.0, 300.0, 2000.0), dvec3(1867.0, 100.0, 2000.0));
    world.settle().unwrap();
    let labels = &world.annotations.answer.as_ref().unwrap().labels;
    assert!(!labels.is_empty() && labels.iter().all(|label| (label.point.z - 2000.0).abs() < 100.0));
}

#[test]
fn an_area_is_tinted_inside_and_not_in_its_hole_at_every_level() {
    let content = walled();
    let ring = |radius: f64| {
        Vec::from_iter((0..=720).map(|i| DVec2::from_angle(f64::from(i).to_radians() / 2.0) * radius + 1500.0))
    };
    let area = feature(&content, Shape::Area, &[&ring(1700.0), &ring(400.0)]);
    let layers = with_features(content, vec![area]).layers;
    let tint = Annotations::default().tints(&layers, layers.ground().unwrap()).remove(0);
    let mut counts = [0, 0];
    for (level, page) in [(0, uvec2(2, 2)), (0, uvec2(4, 3)), (1, UVec2::ONE), (3, UVec2::ZERO)] {
        let step = f64::from(1 << level);
        for (index, texel) in (0..).zip(tint.page(level, page * PAGE_STEP)) {
            let at = (page * PAGE_STEP + uvec2(index % PAGE_SIDE, index / PAGE_SIDE)).as_dvec2() * step;
            let radius = tint.texel_from_world().inverse().transform_point2(at).distance(DVec2::splat(1500.0));
            let depth = (radius - 400.0).min(1700.0 - radius) * tint.texel_from_world().x_axis.x / step;
            if depth.abs() > 1.1 {
                assert_eq!(texel, if depth > 0.0 { [70, 0, 70, 70] } else { [0; 4] });
                counts[usize::from(depth > 0.0)] += 1;
            }
        }
    }
    assert!(counts.iter().all(|&count| count > 5000), "{counts:?}");
}

#[test]
fn a_file_that_misses_the_terrain_says_so() {
    let mut swapped = feature(&walled(), Shape::Line, &[&[DVec2::splat(1000.0), DVec2::splat(2000.0)]]);
    assert_eq!(with_features(walled(), vec![swapped.clone()]).warnings, [""; 0]);
    swapped.parts[0].iter_mut().for_each(|point| *point = point.yx());
    let warning = &with_features(walled(), vec![swapped]).warnings[0];
    assert!(warning.contains("a.gpx misses the terrain") && warning.contains("swapped"), "{warning}");
}

#[test]
fn a_viewshed_tints_what_rays_from_the_observer_reach() {
    let mut world = World::headless(Settings::default(), walled());
    for (name, value) in [("observer", "0,0,2000"), ("observer_height", "1000"), ("exaggeration", "3")] {
        world.settings.set(name, value).unwrap();
    }
    world.settle().unwrap();
    let tint = world.annotations.tints(world.layers(), world.layers().ground().unwrap()).remove(0);
    // The wall's shadow ends at x = 2857, which is between columns 142 and 143.
    let row = tint.page(0, UVec2::X * PAGE_STEP).split_off(100 * PAGE_SIDE as usize);
    assert_eq!(row.iter().position(|texel| texel[0] > texel[2]), Some(143 - PAGE_STEP as usize));
    assert_eq!(tint.texel_from_world().transform_point2(world.layers().bounds().max.xz()).round(), DVec2::splat(200.0));
    world.settings.set("observer", "-50,0,0").unwrap();
    assert!(world.settle().is_err_and(|error| error.contains("not over any ground")));
}
