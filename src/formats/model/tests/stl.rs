use std::fmt::Write;

use glam::{Vec3, dvec3};

use super::*;
use crate::scene::samples::offset;

/// Of area 1.5 + √3 ÷ 2.
const TETRAHEDRON: [[Vec3; 3]; 4] = [
    [Vec3::ZERO, Vec3::Y, Vec3::X],
    [Vec3::ZERO, Vec3::X, Vec3::Z],
    [Vec3::ZERO, Vec3::Z, Vec3::Y],
    [Vec3::X, Vec3::Y, Vec3::Z],
];

fn binary(title: &[u8], faces: &[[Vec3; 3]], attributes: &[u16]) -> Vec<u8> {
    let mut bytes = title.to_vec();
    bytes.resize(80, b' ');
    bytes.extend((faces.len() as u32).to_le_bytes());
    for (face, attribute) in faces.iter().zip(attributes.iter().cycle()) {
        bytes.extend([&[0; 12], bytemuck::bytes_of(face), &attribute.to_le_bytes()].concat());
    }
    bytes
}

fn ascii(faces: &[[Vec3; 3]]) -> String {
    let mut text = String::from("solid my part\n");
    for face in faces {
        text += "  facet normal 0 0 0\n    outer loop\n";
        for corner in face {
            writeln!(text, "      vertex {:e} {:?} {}", corner.x, corner.y, corner.z).unwrap();
        }
        text += "    endloop\n  endfacet\n";
    }
    text + "endsolid my part\n"
}

fn stl(bytes: impl AsRef<[u8]>) -> Result<Model, FileError> {
    Folder::new().read("model.stl", bytes)
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let expected = stl(binary(b"", &TETRAHEDRON, &[0])).unwrap().scene;
    assert!((expected.area() - 1.5 - 0.75_f64.sqrt()).abs() < 1e-6 && faces_of(&expected) == sorted(&TETRAHEDRON));
    let clean = ascii(&TETRAHEDRON);
    let texts = [
        format!("\u{feff}\n\n{clean}\0"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace(' ', "\t"),
        clean.replace('.', ","),
        clean.replace(" 0.0", " -0.0").replace("normal 0 0 0", "normal -1.#IND nan"),
        clean.replace("end", "end ").to_uppercase(),
        clean.replace("endfacet\n  facet", "endfacet\nendsolid\nsolid\nendsolid\nsolid é\nfacet"),
    ];
    let mut uncounted = binary(b"", &TETRAHEDRON, &[0]);
    uncounted[80] = 0;
    let others = [
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        binary(b"solid in spite of appearances\n", &TETRAHEDRON, &[0x2020]),
        [binary(b"solid", &TETRAHEDRON, &[0]), vec![0; 2]].concat(),
        uncounted,
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain(others) {
        let model = stl(&bytes).unwrap();
        assert!(model.scene == expected && model.warnings.is_empty(), "{:?}", file::text(&bytes));
    }
}

#[test]
fn a_file_of_many_batches_keeps_every_face_and_welds_every_corner() {
    const SIDE: usize = 200;
    let mut rng = fastrand::Rng::with_seed(1);
    let point = |i: usize| Vec3::new((i % SIDE) as f32, 0.0, (i / SIDE) as f32) + offset(&mut rng) * 0.01;
    let points: Vec<_> = (0..SIDE * SIDE).map(point).collect();
    let cells = (0..SIDE * (SIDE - 1)).filter(|i| i % SIDE < SIDE - 1);
    let faces = cells.flat_map(|i| [[i, i + SIDE, i + 1], [i + 1, i + SIDE, i + SIDE + 1]]);
    let faces: Vec<_> = faces.map(|face| face.map(|i| points[i])).collect();
    let text = ascii(&faces);
    for bytes in [&binary(b"", &faces, &[0]), text.as_bytes()] {
        let scene = stl(bytes).unwrap().scene;
        assert!(faces_of(&scene) == sorted(&faces) && scene.vertices().len() == points.len());
    }
    let last = format!("line {}", text.lines().count() + 1);
    assert_names(&stl(text + "vertex 1 2").unwrap_err(), &last, "three numbers");
}

#[test]
fn facets_have_colours_in_either_convention() {
    let colours = |title: &[u8], attributes: &[u16]| {
        let scene = stl(binary(title, &TETRAHEDRON, attributes)).unwrap().scene;
        let mut colours: Vec<_> =
            scene.triangles().as_flattened().iter().map(|&i| scene.vertices()[i as usize].colour).collect();
        colours.sort_unstable();
        (colours[0], colours[6], scene.materials()[0].colour[0])
    };
    let red = [255, 0, 0, 255];
    assert_eq!(colours(b"", &[0x8000 | 31 << 10, 0x8000 | 16]), ([0, 0, 132, 255], red, 1.0));
    assert_eq!(colours(b"", &[0x8000 | 31 << 10, 31]), ([203, 203, 203, 255], red, 1.0));
    assert_eq!(colours(b"part COLOR=\x01\x02\x03\xff", &[31, 0x8000]), ([1, 2, 3, 255], red, 1.0));
    assert_eq!(colours(b"COLOR=\xff\0\0\xff", &[0]), (red, red, 1.0));
    assert_eq!(colours(b"", &[31]), ([255; 4], [255; 4], 0.6));
}

#[test]
fn text_keeps_map_coordinates_and_may_have_polygons() {
    let corners = ["500000.001 0", "500002.001 0", "500002.001 2", "500001.001 1", "500000.001 2"];
    let vertices: String = corners.iter().map(|corner| format!("vertex {corner} 0\n")).collect();
    let scene = stl(format!("solid\nfacet\nouter loop\n{vertices}endloop\nendfacet\nendsolid")).unwrap().scene;
    assert!(
        (scene.area() - 3.0).abs() < 1e-6 && scene.world_bounds()[0].abs_diff_eq(dvec3(500_000.001, 0.0, 0.0), 1e-6)
    );
}

#[test]
fn what_is_broken_or_cut_short_is_named() {
    let (text, bytes) = (ascii(&TETRAHEDRON), binary(b"solid", &TETRAHEDRON, &[0]));
    let mut vast = bytes.clone();
    vast[80..84].fill(255);
    for (file, place, cause) in [
        (&bytes[..bytes.len() - 1], "", "cut short, with 3 of its 4 triangles"),
        (&vast, "", "with 4 of its 4294967295 triangles"),
        (&bytes[..83], "", "too short"),
        (&bytes[..84], "", "with 0 of its 4"),
        (&text.as_bytes()[..text.rfind("      vertex").unwrap()], "", "the middle of a facet"),
        (text.replacen("vertex 0e0 0.0 0", "", 1).as_bytes(), "line 7", "only 2 of its three"),
        (text.replacen("0.0 0", "0.0 x", 1).as_bytes(), "line 4", "\"x\" is not a number"),
        (text.replacen("0.0 0", "0.0 0 vertex", 1).as_bytes(), "line 4", "more than its three"),
        (b"<!DOCTYPE html>", "line 1", "\"<!DOCTYPE\" is not a keyword"),
        (b"solid\nendsolid", "", "no faces"),
    ] {
        assert_names(&stl(file).unwrap_err(), place, cause);
    }
    let mut undercounted = bytes.clone();
    undercounted[80] = 3;
    for (file, warning) in [
        (&undercounted[..], "room for 4 triangles"),
        (&text.as_bytes()[..text.rfind("  facet").unwrap()], "may be cut short"),
    ] {
        let model = stl(file).unwrap();
        assert!(model.scene.triangles().len() == 3 && model.warnings[0].contains(warning));
    }
}

#[test]
fn damage_never_panics() {
    read_damaged("model.stl", ascii(&TETRAHEDRON).as_bytes(), b"0123456789-.,e \n#\\\0\xff");
    read_damaged("model.stl", &binary(b"COLOR=abcd", &TETRAHEDRON, &[0x8001, 7]), &Vec::from_iter(0..=255));
}
