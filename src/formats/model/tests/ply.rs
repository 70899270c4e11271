use glam::{Vec3, dvec3, vec2, vec3};

use super::*;
use crate::scene::AlphaMode;
use crate::scene::samples::offset;

const XYZ: [&str; 3] = ["float x", "float y", "float z"];
const INDICES: &str = "list uchar int vertex_indices";
const FORMATS: [&str; 3] = ["ascii", "binary_little_endian", "binary_big_endian"];

/// An element's name, its properties, and its records' numbers.
type Table<'a> = (&'a str, Vec<&'a str>, Vec<Vec<f64>>);

fn encode(format: &str, comment: &str, tables: &[Table]) -> Vec<u8> {
    let mut header = format!("ply\nformat {format} 1.0\ncomment {comment}\n");
    let mut body = Vec::new();
    for (name, properties, records) in tables {
        header += &format!("element {name} {}\n", records.len());
        header.extend(properties.iter().map(|property| format!("property {property}\n")));
        for record in records {
            if format == "ascii" {
                body.extend(record.iter().map(|number| format!("{number} ")).collect::<String>().bytes().chain(*b"\n"));
                continue;
            }
            let mut numbers = record.iter().copied();
            let mut put = |scalar: &str| {
                let number = numbers.next().unwrap();
                let mut bytes = match scalar {
                    "float" => (number as f32).to_le_bytes().to_vec(),
                    "double" => number.to_le_bytes().to_vec(),
                    "char" | "uchar" => vec![number as i64 as u8],
                    "short" | "ushort" => (number as i64 as u16).to_le_bytes().to_vec(),
                    _ => (number as i64 as u32).to_le_bytes().to_vec(),
                };
                if format == "binary_big_endian" {
                    bytes.reverse();
                }
                body.extend(bytes);
                number as usize
            };
            for property in properties {
                match property.split(' ').collect::<Vec<_>>()[..] {
                    ["list", length, item, _] => (0..put(length)).for_each(|_| _ = put(item)),
                    ref words => _ = put(words[0]),
                }
            }
        }
    }
    [header.as_bytes(), b"end_header\n", &body].concat()
}

/// A square of side 2, each vertex with the same further numbers.
fn square<'a>(properties: &[&'a str], numbers: &[f64]) -> Table<'a> {
    let records =
        [[0.0, 0.0, 0.0], [2.0, 0.0, 0.0], [2.0, 2.0, 0.0], [0.0, 2.0, 0.0]].map(|at| [&at, numbers].concat());
    ("vertex", [&XYZ, properties].concat(), records.into())
}

fn quad() -> Table<'static> {
    ("face", vec![INDICES], vec![vec![4.0, 0.0, 1.0, 2.0, 3.0]])
}

fn ply(bytes: impl AsRef<[u8]>) -> Result<Model, FileError> {
    Folder::new().read("model.ply", bytes)
}

/// What all three encodings read as.
fn in_every_format(folder: &Folder, comment: &str, tables: &[Table]) -> Model {
    let [text, others @ ..] = FORMATS.map(|format| folder.read("model.ply", encode(format, comment, tables)).unwrap());
    assert!(others.iter().all(|other| other.scene == text.scene && other.warnings == text.warnings));
    text
}

fn model_of(tables: &[Table]) -> Model {
    in_every_format(&Folder::new(), "none", tables)
}

#[test]
fn the_way_a_file_is_laid_out_or_saved_changes_nothing() {
    let expected = model_of(&[square(&[], &[]), quad()]).scene;
    assert_eq!((expected.area(), expected.triangles().len()), (4.0, 2));
    let reordered = square(&[], &[]).2.iter().map(|at| vec![2.0, 7.0, 7.0, at[2], -1.0, at[1], at[0]]).collect();
    let vertices =
        ("vertex", vec!["list int short votes", "char z", "float quality", "double y", "ushort x"], reordered);
    let faces = ("face", vec!["int flags", "list ushort uint vertex_index"], vec![vec![9.0, 4.0, 0.0, 1.0, 2.0, 3.0]]);
    let model =
        model_of(&[("camera", vec!["float view_px"], vec![vec![1.0]]), faces, ("edge", vec![], vec![]), vertices]);
    assert!(model.scene == expected && model.warnings.is_empty());

    let clean = String::from_utf8(encode("ascii", "end_header in C:\\", &[square(&[], &[]), quad()])).unwrap();
    let texts = [
        format!("\u{feff}\n{clean}\n\n"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\n\n  comment 1 2\n"),
        clean.replace(' ', " \t"),
        clean.replace("\n2 ", "\n2,0 ").replace("comment ", "1 2 3\nwithout "),
        clean.replace("1 2 3 \n", "1 2 3 255 0 0"),
        clean.to_uppercase(),
    ];
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let model = ply(&bytes).unwrap();
        assert!(model.scene == expected && model.warnings.is_empty(), "{:?}", file::text(&bytes));
    }
}

#[test]
fn binary_data_may_begin_with_a_line_feed_after_any_line_end() {
    let mut vertices = square(&[], &[]);
    vertices.1.insert(0, "uchar mark");
    for record in &mut vertices.2 {
        record.insert(0, b'\n'.into());
    }
    let bytes = encode("binary_little_endian", "none", &[vertices, quad()]);
    let (header, body) = bytes.split_at(memchr::memmem::find(&bytes, b"end_header\n").unwrap() + 11);
    for line_end in ["\n", "\r\n", "\r"] {
        let header = file::text(header).replace('\n', line_end);
        assert_eq!(ply([header.as_bytes(), body].concat()).unwrap().scene.area(), 4.0);
    }
}

#[test]
fn a_file_of_many_batches_keeps_every_face() {
    let mut rng = fastrand::Rng::with_seed(1);
    let points: Vec<_> = (0..30_000).map(|_| offset(&mut rng)).collect();
    let faces: Vec<_> = (0..50_000).map(|_| rng.usize(..points.len() - 9)).map(|i| [i, i + 9, i + 4]).collect();
    let vertices = ("vertex", XYZ.into(), points.iter().map(|at| at.as_dvec3().to_array().into()).collect());
    let records = faces.iter().map(|face| [3].iter().chain(face).map(|&i| i as f64).collect()).collect();
    let scene = model_of(&[vertices, ("face", vec![INDICES], records)]).scene;
    assert!(faces_of(&scene) == sorted(&Vec::from_iter(faces.iter().map(|face| face.map(|i| points[i])))));
}

#[test]
fn colours_of_any_type_belong_to_vertices_or_faces() {
    for (scalar, values) in [
        ("uchar", [255.0, 51.0, 0.0, 255.0]),
        ("uchar", [255.0, 51.0, 0.0, 0.0]),
        ("float", [1.0, 0.2, 0.0, 1.0]),
        ("float", [255.0, 51.0, 0.0, 255.0]),
        ("ushort", [65_535.0, 13_107.0, 0.0, 65_535.0]),
    ] {
        let properties = ["red", "green", "diffuse_blue", "alpha"].map(|name| format!("{scalar} {name}"));
        let properties = properties.each_ref().map(String::as_str);
        let face = ("face", [&[INDICES], &properties[..]].concat(), vec![[&quad().2[0][..], &values].concat()]);
        for tables in [[square(&properties, &values), quad()], [square(&[], &[]), face]] {
            let scene = model_of(&tables).scene;
            assert!(scene.vertices().iter().all(|vertex| vertex.colour[..3] == [255, 51, 0]), "{scalar}");
            assert_eq!((scene.materials()[0].colour, scene.materials()[0].alpha), ([1.0; 4], AlphaMode::Opaque));
        }
    }
    let rgba = ["uchar red", "uchar green", "uchar blue", "uchar alpha"];
    let scene = model_of(&[square(&rgba, &[1.0, 0.0, 1.0, 128.0]), quad()]).scene;
    assert_eq!((scene.vertices()[0].colour, scene.materials()[0].alpha), ([1, 0, 1, 128], AlphaMode::Blend));
    assert_eq!(model_of(&[square(&rgba[..3], &[1.0, 2.0, 3.0]), quad()]).scene.vertices()[0].colour, [1, 2, 3, 255]);
}

#[test]
fn alpha_may_have_another_type_than_the_colour() {
    for (properties, values) in [
        (["float red", "float green", "float blue", "uchar alpha"], [1.0, 0.2, 0.0, 255.0]),
        (["uchar red", "uchar green", "uchar blue", "float alpha"], [255.0, 51.0, 0.0, 1.0]),
    ] {
        assert_eq!(model_of(&[square(&properties, &values), quad()]).scene.vertices()[0].colour, [255, 51, 0, 255]);
    }
}

#[test]
fn normals_strips_and_map_coordinates_are_kept() {
    let normals = square(&["float nx", "float ny", "float nz"], &[0.0, 3.0, 4.0]);
    let strips = ("tristrips", vec!["list int int vertex_indices"], vec![vec![6.0, 0.0, 1.0, 3.0, 2.0, -1.0, 0.0]]);
    let scene = model_of(&[normals, strips]).scene;
    assert!(scene.vertices().iter().all(|vertex| vertex.normal.direction().abs_diff_eq(vec3(0.0, 0.6, 0.8), 0.01)));
    let facing: Vec3 = scene.all_triangles().map(|i| scene.corners(i)).map(|[a, b, c]| (b - a).cross(c - a)).sum();
    assert_eq!(facing, Vec3::Z * 8.0);

    let far = square(&[], &[]).2.into_iter().map(|at| vec![at[0] + 500_000.001, at[1], -5e6]).chain([vec![0.0; 3]]);
    let scene = model_of(&[("vertex", vec!["double x", "double y", "double z"], far.collect()), quad()]).scene;
    assert!(scene.world_bounds()[0].abs_diff_eq(dvec3(500_000.001, 0.0, -5e6), 1e-6));
}

#[test]
fn textures_are_laid_by_vertex_or_by_corner() {
    let folder = Folder::new();
    folder.write("my wall.png", png(&[[1, 2, 3, 255]]));
    folder.write("b.png", png(&[[4, 5, 6, 255]]));
    let scene =
        in_every_format(&folder, "TextureFile my wall.png", &[square(&["float s", "float t"], &[0.5, 0.25]), quad()])
            .scene;
    assert_eq!((scene.vertices()[0].uv, scene.textures()[0][(0, 0)].0), (vec2(0.5, 0.75), [1, 2, 3, 255]));

    let records =
        vec![vec![3.0, 0.0, 1.0, 2.0, 6.0, 0.0, 0.0, 0.5, 0.0, 0.5, 0.5, 1.0], vec![3.0, 0.0, 2.0, 3.0, 0.0, -1.0]];
    let faces = ("face", vec![INDICES, "list uchar float texcoord", "int texnumber"], records);
    let model = in_every_format(&folder, "TextureFile gone.png\ncomment TextureFile b.png", &[square(&[], &[]), faces]);
    let Model { scene, warnings, .. } = model;
    assert!(warnings.len() == 1 && warnings[0].contains("\"gone.png\" was not found"));
    for triangle in scene.all_triangles() {
        let is_first = scene.corners(triangle)[1].y == 0.0;
        assert_eq!(scene.material_of(triangle).texture, is_first.then_some(0));
        let corners = scene.triangles()[triangle as usize].map(|i| scene.vertices()[i as usize]);
        assert!(!is_first || corners.iter().all(|it| it.uv == vec2(it.position.x / 4.0, 1.0 - it.position.y / 4.0)));
    }
}

#[test]
fn what_is_broken_cut_short_or_not_drawn_is_named() {
    let text = String::from_utf8(encode("ascii", "none", &[square(&[], &[]), quad()])).unwrap();
    for (old, new, place, cause) in [
        ("ply", "", "", "does not begin with `ply`"),
        ("ascii", "utf8", "line 2", "\"utf8\" is not a format"),
        ("float y", "real y", "line 6", "\"real\" is not a type"),
        ("vertex 4", "vertex -4", "line 4", "not a count"),
        ("vertex 4", "vertex 100000001", "", "more than 100 million"),
        ("element vertex 4\n", "", "line 4", "before any element"),
        ("end_header", "", "line 11", "\"0\" is not a keyword"),
        ("property float y", "propety float y", "line 6", "\"propety\" is not a keyword"),
        ("face 1", "face 0", "", "a point cloud, with 4 points and no faces"),
        ("face 1", "face 2", "", "cut short, with 1 of its 2 \"face\" elements"),
        ("vertex_indices", "corners", "", "no list `vertex_indices`"),
        ("float z", "float w", "", "no vertices with an x"),
        ("\n2 2 0", "\n2 2", "line 13", "fewer numbers"),
        ("\n2 2 0", "\n2 2 x", "line 13", "\"x\" is not a number"),
        ("1 2 3", "1 2 4", "line 15", "uses vertex 4, but the file has 4"),
        ("1 2 3", "1 2 0.5", "line 15", "uses vertex 0.5"),
        ("\n4 0", "\n-4 0", "line 15", "not the length of a list"),
    ] {
        assert_names(&ply(text.replacen(old, new, 1)).unwrap_err(), place, cause);
    }
    assert_names(&ply(&text[..30]).unwrap_err(), "", "no `end_header`");
    let bytes = encode("binary_big_endian", "none", &[square(&[], &[]), quad()]);
    for (missing, cause) in [(1, "with 0 of its 1 \"face\""), (18, "with 3 of its 4 \"vertex\"")] {
        assert_names(&ply(&bytes[..bytes.len() - missing]).unwrap_err(), "", cause);
    }
    assert!(ply(text + "3 0 1 2").unwrap().warnings[0].contains("line 16: this line and those after it"));
    let edges = ("edge", vec!["int vertex1", "int vertex2"], vec![vec![0.0, 1.0]]);
    assert!(model_of(&[square(&[], &[]), edges, quad()]).warnings[0].contains("not drawn: the \"edge\" elements"));
}

#[test]
fn damage_never_panics() {
    let properties =
        vec![INDICES, "list uchar float texcoord", "int texnumber", "uchar red", "uchar green", "uchar blue"];
    let faces =
        ("face", properties, vec![vec![3.0, 0.0, 1.0, 2.0, 6.0, 0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0, 9.0, 8.0, 7.0]; 2]);
    let strips = ("tristrips", vec!["list int int vertex_indices"], vec![vec![4.0, 0.0, 1.0, 3.0, 2.0]]);
    let tables = [square(&["float s", "float t"], &[0.5, 0.5]), strips, faces];
    for format in FORMATS {
        read_damaged("model.ply", &encode(format, "TextureFile a.png", &tables), b"0123456789-.e \n\r\0\x7f\xff");
    }
}
