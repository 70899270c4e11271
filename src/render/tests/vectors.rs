//! Lines and labels in pictures, against picking.

use super::*;
use crate::vector::Shape;
use crate::world::vectors::tests::{feature, walled, with_features};

fn is_magenta(pixel: &image::Rgba<u8>) -> bool {
    pixel[0] > 200 && pixel[1] < 130 && pixel[2] > 200
}

#[test]
fn a_line_is_where_it_is_picked_as_wide_near_as_far_and_hidden_behind_a_ridge() {
    let content = walled();
    let line = feature(&content, Shape::Line, &[&[dvec2(100.0, 2000.0), dvec2(3900.0, 2000.0)]]);
    let mut world = world_of(with_features(content, vec![line]));
    world.size = uvec2(401, 400);
    for (style, pixel_error) in [("natural", 1.0), ("slope", 4.0), ("depth", 0.5)] {
        world.settings.set("style", style).unwrap();
        world.settings.detail.pixel_error = pixel_error;
        // Along it, with the wall hiding all that is beyond.
        world.camera = world.earth().looking_at(dvec3(0.0, 280.0, 2000.0), dvec3(1000.0, 0.0, 2000.0));
        let drawn = picture(&mut world);
        let ridge = world.pixel(dvec3(2000.0, 300.0, 2000.0)).unwrap().y as u32;
        for (y, row) in (0..).zip(drawn.rows()) {
            let columns = Vec::from_iter((0..).zip(row).filter(|(_, pixel)| is_magenta(pixel)).map(|(x, _)| x));
            assert!(
                (y < ridge - 4 && columns.is_empty()) || y.abs_diff(ridge) <= 4 || columns == [199, 200, 201],
                "{style}, row {y}: {columns:?}"
            );
        }

        // From the side. Its depth bias lets it show for a few pixels past the crest.
        let (eye, crest) = (dvec3(1000.0, 900.0, 3500.0), dvec3(2000.0, 300.0, 2000.0));
        world.camera = world.earth().looking_at(eye, crest.with_y(0.0));
        let (drawn, space) = (picture(&mut world), world.earth().around(eye));
        let on_line = (50..=1950).map(|step| dvec3(f64::from(step) * 2.0, 0.0, 2000.0));
        let on_line = on_line.map(|point| point.with_y(world.layers().read_ground_height(point).unwrap()));
        let is_picked = |&point: &DVec3| {
            world.layers().pick(eye, space.local(point) - eye).is_some_and(|spot| spot.point.distance(point) < 1.0)
        };
        let seen = Vec::from_iter(on_line.filter(is_picked).filter_map(|point| world.pixel(point)));
        let inked = centres(world.size).zip(drawn.pixels()).filter(|(_, pixel)| is_magenta(pixel));
        let inked = Vec::from_iter(inked.map(|(at, _)| at));
        let is_near = |at: &DVec2, others: &[DVec2], reach| others.iter().any(|other| other.distance(*at) <= reach);
        let crest = [world.pixel(crest).unwrap()];
        assert!(inked.len() > 600 && inked.iter().all(|at| is_near(at, &seen, 3.0) || is_near(at, &crest, 14.0)));
        assert!(seen.iter().filter(|at| (1.0..400.0).contains(&at.x)).all(|at| is_near(at, &inked, 1.0)), "{style}");
    }
}

#[test]
fn a_point_and_a_measurement_are_in_the_picture_as_the_sheet_has_them() {
    let (content, point) = (walled(), dvec3(2000.0, 300.0, 2000.0));
    let summit = feature(&content, Shape::Point, &[&[point.xz()]]);
    let mut world = world_of(with_features(content, vec![summit]));
    world.size = uvec2(500, 500);
    world.camera = world.earth().looking_at(dvec3(500.0, 500.0, 1800.0), dvec3(2000.0, 0.0, 2200.0));
    let stops = [dvec3(1500.0, 0.0, 2400.0), point.with_z(2400.0)].map(crate::analysis::Spot::on_ground);
    let ground = |point| world.layers().read_ground_height(point);
    world.measured = Some(crate::analysis::Measurement::new(stops, None, &ground).into());
    let (drawn, at) = (picture(&mut world), |point| world.pixel(point).unwrap().as_uvec2());
    assert!(is_magenta(&drawn[at(point).into()]));
    let on_line = at(dvec3(1900.0, 150.0, 2400.0));
    assert!((0..3).any(|up| drawn[(on_line.x, on_line.y - up)].0 == [255, 176, 46, 255]));

    let mut frame = world.settle().unwrap();
    let (sheet, renderer) = (std::mem::take(&mut frame.views[0].sheet), &mut *renderer());
    let target = Target::new(&renderer.gpu, world.size, Output::Picture { antialiased: true });
    renderer.draw(&frame, &[&target], None).unwrap();
    let mut painted = target.read_picture(&renderer.gpu).unwrap();
    assert!(pixels_changed(&painted, &drawn, 8) > 30_000);
    sheet.paint(&mut painted, glam::IVec2::ZERO);
    assert_eq!(pixels_changed(&painted, &drawn, 3), 0);
}
