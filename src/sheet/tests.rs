use glam::{IVec2, UVec2, Vec3Swizzles, dvec2};
use image::{Rgba, RgbaImage};

use super::*;

const RED: Colour = [255, 0, 0, 255];

#[test]
fn shapes_cover_their_areas_and_tiles_show_no_seam() {
    let mut sheet = Sheet::default();
    sheet.disc(dvec2(40.3, 30.6), 20.0, RED);
    let mut picture = RgbaImage::new(120, 64);
    sheet.paint(&mut picture, IVec2::ZERO);
    let area: f64 = picture.pixels().map(|pixel| f64::from(pixel[3]) / 255.0).sum();
    assert!((area / (400.0 * std::f64::consts::PI) - 1.0).abs() < 0.02, "{area}");
    assert!(picture.pixels().all(|pixel| pixel[3] == 0 || pixel.0[..3] == RED[..3]));

    let style = TextStyle { halo: Some([0, 0, 255, 200]), angle: 0.2, ..TextStyle::new(20.0, RED) };
    sheet.text(&Typesetter::default().set("Großglockner"), dvec2(60.0, 32.0), style);
    let painted = |origin: IVec2, size: UVec2| {
        let mut part = RgbaImage::from_pixel(size.x, size.y, Rgba([255; 4]));
        sheet.paint(&mut part, origin);
        part
    };
    let (whole, tile) = (painted(IVec2::ZERO, UVec2::new(120, 64)), painted(IVec2::new(47, 29), UVec2::new(50, 20)));
    for (x, y, pixel) in tile.enumerate_pixels() {
        assert!(pixel.0.iter().zip(whole[(x + 47, y + 29)].0).all(|(a, b)| a.abs_diff(b) <= 3), "{x}, {y}");
    }
}

/// Hebrew and Arabic come from the system: DejaVu has both.
#[test]
fn other_scripts_are_joined_and_run_their_own_way() {
    let typesetter = &mut Typesetter::default();
    assert!(["Όλυμπος", "Эльбрус", "Kościelec", "הר מירון", "جبل"].iter().all(|name| typesetter.can_set(name)));
    assert!(!typesetter.can_set("\u{10FFFD}"));
    let (word, last) = (typesetter.set("הר"), typesetter.set("ר"));
    assert!(word.outline.elements().starts_with(last.outline.elements()));
    let apart: f64 = ["ج", "ب", "ل"].map(|letter| typesetter.set(letter).width).iter().sum();
    assert!(typesetter.set("جبل").width < 0.9 * apart);
    assert_eq!(typesetter.set("").width, 0.0);
}

#[test]
fn a_name_keeps_off_a_line_where_it_can() {
    let lettering = Some(Typesetter::default().set("Montcalm"));
    let labels = [Label { point: dvec2(200.0, 200.0).extend(0.0), lettering, kind: LabelKind::Point(RED) }];
    let name_beside = |line: &[glam::DVec3]| {
        let mut sheet = Sheet::default();
        sheet.label(&labels, line, UVec2::splat(400), 1.0, |point| Some(point.xy()));
        sheet.marks[0].bounds()
    };
    let track = Vec::from_iter((0..100).map(|y| dvec2(220.0, f64::from(y) * 4.0).extend(0.0)));
    assert!(name_beside(&[])[1].x > 220.0 && name_beside(&track)[1].x < 220.0);
    let everywhere =
        Vec::from_iter((0..10_000).map(|i| dvec2(f64::from(i % 100), f64::from(i / 100)).extend(0.0) * 4.0));
    assert_eq!(name_beside(&everywhere), name_beside(&[]));
}

#[test]
fn labels_never_overlap_or_leave_the_picture_and_the_first_is_kept() {
    let (mut random, mut typesetter) = (fastrand::Rng::with_seed(1), Typesetter::default());
    let labels = Vec::from_iter((0..400).map(|number| Label {
        point: dvec2(random.f64() * 900.0, random.f64() * 500.0).extend(0.0),
        lettering: Some(typesetter.set(&format!("Pic {}", "é".repeat(number % 17)))),
        kind: LabelKind::Point(RED),
    }));
    let mut sheet = Sheet::default();
    sheet.label(&labels, &[], UVec2::new(900, 500), 1.5, |point| Some(point.xy()));
    let names = Vec::from_iter(sheet.marks.iter().filter(|mark| mark.fill.is_some() && mark.strokes[0].is_some()));
    assert!(names.len() > 40 && Arc::ptr_eq(&names[0].outline, &labels[0].lettering.as_ref().unwrap().outline));
    let boxes = Vec::from_iter(names.iter().map(|mark| mark.bounds()));
    for (index, [low, high]) in boxes.iter().enumerate() {
        assert!(low.min_element() >= 0.0 && high.x <= 900.0 && high.y <= 500.0);
        assert!(boxes[..index].iter().all(|other| other[0].cmpge(*high).any() || low.cmpge(other[1]).any()));
    }
}
