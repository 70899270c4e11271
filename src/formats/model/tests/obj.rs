use std::fmt::Write;

use glam::{Vec3, dvec3, vec2};

use super::*;
use crate::scene::samples::{CITADEL, soup};
use crate::scene::{AlphaMode, Wrap, linear_from_srgb};

const CORNERS: &str = "v 0 0 0\nv 1.5 0 0\nv 0 -2 0\n";

fn obj(text: impl AsRef<[u8]>) -> Result<Model, FileError> {
    Folder::new().read("model.obj", text)
}

fn with_library(folder: &Folder, library: &str) -> Model {
    folder.write("my look.mtl", library);
    let text = format!("mtllib my look.mtl\nusemtl old brick\n{CORNERS}vt 0.25 0.5\nf 1/1 2/1 3/1\n");
    folder.read("model.obj", text).unwrap()
}

#[test]
fn the_way_a_file_is_saved_or_typed_changes_nothing() {
    let clean = format!("{CORNERS}f 1 2 3\n");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(format!("\u{feff}{clean}").encode_utf16().flat_map(bytes));
    let texts = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " # a note in C:\\notes\\\n\n  "),
        clean.replace('\n', "#note\n"),
        clean.replace(' ', "\t \u{a0}"),
        clean.replace(' ', " \\\r\n"),
        clean.replace(' ', "\\\n "),
        clean.replace('.', ",").replace('-', "−"),
        clean.replace("1.5", "+15E-1").replace("-2 0", "-2. 0 1.0"),
        clean.replace("0 0 0", "0, 0, 0"),
        clean.replace("1 2 3", "-3 -2 -1"),
        clean.replace("1 2 3", "1// 2/ 3/0/0"),
        clean.to_uppercase(),
        clean.trim_end().into(),
        format!("f 1 2 3\n{CORNERS}"),
        format!("o a\\\n z\ng b \\\n c\ns off\nusemtl\n{clean}\0\x1a"),
        format!("{CORNERS}vn -1.#IND00 nan -nan(ind)\nf 1//1 2//1 3//1"),
    ];
    let others = [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), [b"o caf\xe9\n", clean.as_bytes()].concat()];
    let expected = obj(&clean).unwrap().scene;
    assert_eq!((expected.area(), expected.corners(0)[2]), (1.5, Vec3::Y * -2.0));
    for bytes in texts.map(String::into_bytes).into_iter().chain(others) {
        let model = obj(&bytes).unwrap();
        assert!(model.scene.mesh() == expected.mesh() && model.warnings.is_empty(), "{:?}", file::text(&bytes));
    }
}

#[test]
fn concave_polygons_keep_their_area_and_winding_from_any_first_corner() {
    let outline = [(0, 0), (2, 0), (4, 0), (4, 3), (3, 3), (3, 1), (1, 1), (1, 3), (0, 3)];
    let vertices: String = outline.iter().map(|(y, z)| format!("v 7 {y} {z}\n")).collect();
    for (first, step) in (0..9).flat_map(|first| [(first, 1), (first, 8)]) {
        let face: String = (0..9).map(|i| format!(" {}", (first + i * step) % 9 + 1)).collect();
        let scene = obj(format!("{vertices}f{face}")).unwrap().scene;
        assert_eq!((scene.area(), scene.degenerate_faces()), (8.0, 0));
        assert!(scene.vertices().iter().all(|vertex| {
            vertex.normal.direction().abs_diff_eq(if step == 1 { Vec3::X } else { Vec3::NEG_X }, 0.01)
                || vertex.position == Vec3::new(7.0, 2.0, 0.0)
        }));
    }
}

#[test]
fn faults_name_their_line() {
    for (ending, cause) in [
        ("f 1 2 4", "vertex 4, but the file has 3"),
        ("f 1 2 -4", "only 3 come before it"),
        ("f 0 1 2", "\"0\" is not a corner"),
        ("f 1 2 99999999999", "not a corner"),
        ("f 1 2 3.0", "not a corner"),
        ("f 1/2 2/2 3/2\nvt 0 0", "texture coordinate 2"),
        ("v 1 2", "three numbers"),
        ("v 1,2,3", "\"1,2,3\" is not a number"),
        ("vn 1 2 x", "\"x\" is not a number"),
    ] {
        assert_names(&obj(format!("{CORNERS}\r\n{ending}")).unwrap_err(), "line 5", cause);
    }
    assert_names(&obj(format!("{CORNERS}f{}", " 1".repeat(50_001))).unwrap_err(), "line 4", "50001 corners");
    assert_names(&obj("").unwrap_err(), "", "empty");
    assert_names(&obj(CORNERS).unwrap_err(), "", "no faces");
    assert_names(&obj(format!("{CORNERS}f 1 1 2")).unwrap_err(), "", "any area");
    assert_names(&obj(vec![b'x'; 40 << 20]).unwrap_err(), "", "a line of more than");
}

#[test]
fn degenerate_faces_are_counted_and_lines_reported() {
    let model = obj(format!("{CORNERS}v nan 0 0\nf 1 2 3 3\nf 1 2\nf 1 2 2\nf 1 2 4\nf 1 2 1 2\nl 1 2")).unwrap();
    assert_eq!((model.scene.area(), model.scene.degenerate_faces()), (1.5, 4));
    assert!(model.assumptions.contains(&"Degenerate faces skipped: 4".into()));
    assert!(model.warnings[0].contains("line 10: \"l\" was skipped"));
}

#[test]
fn a_file_of_many_batches_keeps_its_indices_materials_and_line_numbers() {
    const COUNT: usize = 60_000;
    let mut text = String::new();
    for i in 0..COUNT {
        if i % 7000 == 0 {
            write!(text, "usemtl m{}\r\n", i / 7000).unwrap();
        }
        write!(text, "v {i} 0 0\r\nv {i} \\\r\n1 0\r\nv {i} 0 1\r\nf -3 \\\r\n{} -1\r\n", 3 * i + 2).unwrap();
    }
    let scene = obj(&text).unwrap().scene;
    assert_eq!((scene.triangles().len(), scene.area()), (COUNT, COUNT as f64 * 0.5));
    assert!(
        scene.all_triangles().all(|i| scene.material_of(i).name == format!("m{}", scene.corners(i)[0].x as u32 / 7000))
    );
    let last = format!("line {}", text.lines().count() + 1);
    assert_eq!(obj(format!("{text}f -1 -2 -180000")).unwrap().scene.triangles().len(), COUNT + 1);
    assert_names(&obj(format!("{text}f -1 -2 -180001")).unwrap_err(), &last, "-180001, but only 180000 come");
    assert_names(&obj(format!("{text}f 1 2 x")).unwrap_err(), &last, "corner");
}

#[test]
fn computed_normals_are_smooth_across_seams_in_the_uvs_and_materials() {
    let ridge = "v 0 0 0\nv 0 0 1\nv 1 -0.2 0\nv -1 -0.2 0\nv 0 -1 0\nvt 0 0\nvt 1 1\n";
    for faces in ["f 1/1 2/1 3/1\nf 2/2 1/2 4/2\nf 1 2 5", "f 1 2 3\nusemtl a\nf 2 1 4\nf 1 2 5"] {
        let scene = obj(format!("{ridge}{faces}")).unwrap().scene;
        let on_ridge = scene.vertices().iter().filter(|vertex| vertex.position == Vec3::ZERO);
        let mut normals: Vec<_> =
            on_ridge.map(|vertex| (vertex.normal.direction() * 50.0).round().to_array()).collect();
        normals.sort_by(|a, b| a[1].total_cmp(&b[1]));
        assert_eq!(normals, [[50.0, 0.0, 0.0], [0.0, 50.0, 0.0], [0.0, 50.0, 0.0]]);
    }
}

#[test]
fn map_coordinates_keep_their_millimetres_and_z_can_be_up() {
    let folder = Folder::new();
    let path = folder
        .write("A.OBJ", "v 0 0 0\nv 500000.001 5000000 9\nv 500000.2 5000000 9\nv 500000.1 5000000.203 9\nf 2 3 4");
    let [min, max] = read(&path, Up::Z, &|_| ()).unwrap().scene.world_bounds();
    assert!(
        min.abs_diff_eq(dvec3(500_000.001, 9.0, -5_000_000.203), 1e-6)
            && max.abs_diff_eq(dvec3(500_000.2, 9.0, -5e6), 1e-6)
    );
}

#[test]
fn vertex_colours_are_fractions_or_bytes() {
    for colour in ["1 0.2 0", "255 51 0"] {
        let scene = obj(format!("v 0 0 0\nv 1 0 0 {colour}\nv 0 1 0\nf 1 2 3")).unwrap().scene;
        assert!(scene.vertices().iter().map(|vertex| vertex.colour).eq([[255; 4], [255, 51, 0, 255], [255; 4]]));
        assert_eq!(scene.materials()[0].colour, [1.0; 4]);
    }
}

#[test]
fn polypaint_colours_the_vertices_in_order() {
    let comments = "# The following MRGB block holds polypaint\n#MRGB 00ff0000FF008000\n#MRGB ff010203\n";
    let Model { scene, warnings, .. } = obj(format!("{CORNERS}{comments}f 1 2 3")).unwrap();
    assert!(scene.vertices().iter().map(|it| it.colour).eq([[255, 0, 0, 255], [0, 128, 0, 255], [1, 2, 3, 255]]));
    assert!(scene.materials()[0].colour == [1.0; 4] && warnings.is_empty());
    assert!(obj(format!("{CORNERS}#MRGB ff010203\nf 1 2 3")).unwrap().warnings[0].contains("1 colours for 3 vertices"));
}

#[test]
fn several_libraries_may_have_spaces_in_their_names() {
    let folder = Folder::new();
    folder.write("old  town.MTL", "newmtl a\nKd 1 0 0");
    folder.write("new town.mtl", "newmtl b\nKd 0 0 1");
    for names in ["old  town.MTL new town.mtl", "\"old  town.MTL\" \"new town.mtl\"", "old  town.MTL,\tnew town.mtl"] {
        let text = format!("mtllib {names}\n{CORNERS}usemtl a\nf 1 2 3\nusemtl b\nf 1 2 3");
        let Model { scene, warnings, .. } = folder.read("model.obj", text).unwrap();
        assert!(scene.materials().iter().map(|it| it.colour[2]).eq([0.0, 1.0]) && warnings.is_empty(), "{names}");
    }
}

#[test]
fn a_name_that_is_not_utf_8_is_said_to_be_so() {
    let folder = Folder::new();
    folder.write("café.png", png(&[[9; 4]]));
    folder.write("café.mtl", "");
    for (start, library) in [
        (&b"mtllib caf\xe9.mtl"[..], &b""[..]),
        (b"mtllib a.mtl\nusemtl a", b"newmtl a\nmap_Kd caf\xe9.png"),
        (b"mtllib a.mtl\nusemtl caf\xe9", "newmtl café".as_bytes()),
        (b"mtllib a.mtl\nusemtl \xba\xec", b"newmtl \xba\xec\nKd 1 0 0\nnewmtl \xc0\xb6\nKd 0 0 1"),
    ] {
        folder.write("a.mtl", library);
        let warnings =
            folder.read("model.obj", [start, b"\n", CORNERS.as_bytes(), b"f 1 2 3"].concat()).unwrap().warnings;
        assert!(warnings[0].contains("not UTF-8") && warnings[0].contains("iconv"), "{warnings:?}");
    }
}

#[test]
fn one_warning_names_what_the_materials_in_use_have_that_is_not_drawn() {
    let folder = Folder::new();
    let quiet = "newmtl old brick\nKe 0 0 0\nKs 1 1 1\nPm 0\nbump\nnewmtl unused\nKe 1 1 1";
    assert_eq!(with_library(&folder, quiet).warnings, [""; 0]);
    folder.write("a.png", png(&[[90, 90, 90, 255]]));
    let warnings = with_library(&folder, "newmtl old brick\ndisp a.png\nmap_Bump -bm 2 a.png").warnings;
    assert!(warnings.len() == 1 && warnings[0].ends_with("not drawn: displacement maps; bump maps of heights."));
}

#[test]
fn gloss_glow_and_maps_are_read_as_metal_and_roughness() {
    use crate::scene::{Map, Pbr};
    let folder = Folder::new();
    folder.write("a.png", png(&[[128, 128, 255, 255]]));
    let pbr = |statements: &str| {
        with_library(&folder, &format!("newmtl old brick\n{statements}"));
        let opened = read_with(&folder.0.path().join("model.obj"), None, Instancing::Keep, usize::MAX, &|_| ());
        opened.unwrap().optics.of(0)
    };
    for matt in ["Kd 1 0 0", "Ks 0 0 0\nNs 250", "illum 1\nKs 1 1 1\nNs 250", "Ke none\nPm"] {
        assert_eq!(pbr(matt), Pbr::MATT, "{matt}");
    }
    assert_eq!(pbr("Ks 0.25\nNs 250"), Pbr { roughness: 0.5, specular: 0.5, ..Pbr::MATT });
    let metal = Pbr { metallic: 1.0, roughness: 0.25, specular: 1.0, emissive: glam::Vec3::Y, ..Pbr::MATT };
    assert_eq!(pbr("Ns 900\nPr 0,25\nPm 1\nKe 0 1 0"), metal);
    let mapped = pbr("map_Bump -bm 2 a.png\nmap_Pr a.png\nmap_Ke a.png\nKe 0 0 0");
    assert!(mapped.normal_scale == 2.0 && mapped.emissive == glam::Vec3::ONE && mapped.map(Map::Metallic).is_none());
    assert!([Map::Normal, Map::Roughness, Map::Emissive].iter().all(|&map| mapped.map(map) == Some(0)));
    // A map that is missing leaves no glow or metal all over.
    let lost = pbr("map_Ke absent.png\nmap_Pm absent.png");
    assert!(lost.emissive == glam::Vec3::ZERO && lost.metallic == 0.0);
}

#[test]
fn materials_have_colours_opacity_and_texture_options() {
    let folder = Folder::new();
    folder.write("Textures/My Wall.PNG", png(&[[9, 8, 7, 255]]));
    let library =
        "\u{feff}newmtl old brick\r\tKD 0,5\rTr 0.25\rmap_Kd -bm 1 -s 2 4 1 -o 0.1 -clamp on C:\\art\\my wall.png\r";
    let Model { scene, warnings, files, .. } = with_library(&folder, library);
    let (material, grey) = (&scene.materials()[0], linear_from_srgb(0.5));
    assert_eq!(
        (material.colour, material.alpha, material.wrap),
        ([grey, grey, grey, 0.75], AlphaMode::Blend, [Wrap::Clamp; 2])
    );
    assert_eq!((scene.textures()[0][(0, 0)].0, warnings.len(), files.len()), ([9, 8, 7, 255], 0, 3));
    assert!(scene.vertices()[0].uv.abs_diff_eq(vec2(0.6, -1.0), 1e-6));
}

#[test]
fn colours_may_be_in_xyz_and_opacity_may_be_a_halo() {
    // The white of sRGB at a fifth of its brightness.
    let model = with_library(&Folder::new(), "newmtl old \\\n brick\nKd xyz 0.1901 0.2 0.2178\nd -halo 0.5");
    let colour = glam::Vec4::from(model.scene.materials()[0].colour);
    assert!(model.warnings.is_empty() && colour.abs_diff_eq(glam::vec4(0.2, 0.2, 0.2, 0.5), 1e-3), "{colour}");
}

#[test]
fn the_first_library_with_a_name_counts_and_each_is_read_once() {
    let folder = Folder::new();
    folder.write("red.mtl", "newmtl m\nKd 1 0 0");
    folder.write("sub/blue.mtl", "newmtl m\nKd 0 0 1");
    for libraries in ["red.mtl \\\n sub/blue.mtl", "red.mtl\nmtllib SUB/Blue.mtl\nmtllib sub/../red.mtl"] {
        let model = folder.read("model.obj", format!("mtllib {libraries}\nusemtl m\n{CORNERS}f 1 2 3")).unwrap();
        assert_eq!((model.scene.materials()[0].colour, model.files.len()), ([1.0, 0.0, 0.0, 1.0], 3));
    }
}

#[test]
fn a_textures_alpha_or_a_mask_makes_cut_outs_and_glass() {
    let folder = Folder::new();
    folder.write("solid.png", png(&[[255; 4]; 2]));
    folder.write("leaf.png", png(&[[255; 4], [0; 4]]));
    folder.write("mask.png", png(&[[255; 4], [0, 0, 0, 255]]));
    folder.write("tint.png", png(&[[255; 4], [200, 100, 0, 255]]));
    folder.write("glass.png", png(&[[128; 4]; 2]));
    for (maps, alpha, second) in [
        ("map_Kd solid.png\nd 1\nTr 1", AlphaMode::Opaque, 255),
        ("map_Kd leaf.png", AlphaMode::CutOut(0.5), 0),
        ("map_Kd solid.png\nmap_d mask.png", AlphaMode::CutOut(0.5), 0),
        ("map_d leaf.png", AlphaMode::CutOut(0.5), 0),
        ("map_Kd solid.png\nmap_d -imfchan g tint.png", AlphaMode::Blend, 100),
        ("map_Kd tint.png\nmap_d -imfchan b tint.png", AlphaMode::CutOut(0.5), 0),
        ("map_Kd glass.png", AlphaMode::Blend, 128),
    ] {
        let scene = with_library(&folder, &format!("newmtl old brick\n{maps}")).scene;
        assert_eq!((scene.materials()[0].alpha, scene.textures()[0][(1, 0)][3]), (alpha, second), "{maps}");
    }
}

#[test]
fn what_is_missing_is_named_and_the_geometry_still_shows() {
    let folder = Folder::new();
    folder.write("broken.png", "not an image");
    folder.write("folder.png/inside", "");
    folder.write("hollow.ppm", "P6 9000 9000 255 abc");
    folder.write("vast.ppm", "P6 20000 20000 255 abc");
    for (library, named) in [
        ("newmtl other", "\"old brick\" is not defined"),
        ("newmtl old brick\nmap_Kd gone.png", "\"gone.png\" was not found"),
        ("newmtl old brick\nmap_Kd folder.png", "\"folder.png\" was not found"),
        ("newmtl old brick\nmap_Kd broken.png", "broken.png: cannot decode"),
        ("newmtl old brick\nmap_Kd hollow.ppm", "claims 9000 × 9000 pixels, which 20 bytes can't hold"),
        ("newmtl old brick\nmap_Kd vast.ppm", "the limit is 16384 × 16384"),
        ("newmtl old brick\nKd spectral tin.rfl", "line 2: spectral colours"),
        ("newmtl old brick\nKd red", "line 2: \"red\" is not a number"),
    ] {
        let Model { scene, warnings, .. } = with_library(&folder, library);
        assert!(scene.area() == 1.5 && scene.textures().is_empty() && warnings[0].contains(named), "{warnings:?}");
    }
    assert!(
        obj(format!("mtllib gone.mtl\n{CORNERS}f 1 2 3")).unwrap().warnings[0].contains("\"gone.mtl\" was not found")
    );
}

#[test]
fn a_written_model_reads_back_the_same_here_and_in_tobj() {
    let mut far = soup(300, 1);
    far.origin = dvec3(5e5, 0.0, -5e6);
    far.materials[0].name = "two\nlines # and more".into();
    for scene in [&Scene::new(far), &CITADEL.scene] {
        let folder = Folder::new();
        let path = folder.0.path().join("my #1 town.obj");
        write_obj(&path, scene).unwrap();
        let copy = read(&path, Up::Y, &|_| ()).unwrap();
        assert!(copy.warnings.is_empty() && (copy.scene.area() / scene.area() - 1.0).abs() < 1e-6);
        assert!(copy.scene.world_bounds()[0].abs_diff_eq(scene.world_bounds()[0], 1e-5));
        let sums = |scene: &Scene| {
            let corners = scene.triangles().as_flattened().iter().map(|&i| scene.vertices()[i as usize]);
            let (uv, red) = corners.fold((glam::DVec2::ZERO, 0), |(uv, red), vertex| {
                (uv + vertex.uv.as_dvec2(), red + u32::from(vertex.colour[0]))
            });
            ((uv / 10.0).round(), red, scene.materials().len(), scene.textures().len())
        };
        assert_eq!(sums(&copy.scene), sums(scene));
        let (models, materials) = tobj::load_obj(&path, &tobj::LoadOptions::default()).unwrap();
        assert_eq!(models.iter().map(|model| model.mesh.indices.len() / 3).sum::<usize>(), scene.triangles().len());
        assert_eq!(materials.unwrap().len(), scene.materials().len());
    }
}

#[test]
fn damage_never_panics() {
    let good =
        format!("mtllib a.mtl\nusemtl é\n{CORNERS}v 1 1 1 1 0 0\nvt 0 1\nvn 0 0 1\nf 1/1/1 -3//1 4/1 \\\n 3 # é\n");
    let alphabet = b"0123456789-+/\\#.,e \n\r\0\xc2\xa0\xff";
    read_damaged("model.obj", good.as_bytes(), alphabet);

    let folder = Folder::new();
    folder.write("a.png", png(&[[9; 4]]));
    let model = folder.write("model.obj", format!("mtllib a.mtl\nusemtl é\n{CORNERS}vt 1 1\nf 1/1 2/1 3/1"));
    let library = "newmtl é\nKd xyz 1 0,5 0\nd -halo 0.5\nmap_Kd -s 2 2 -o 1 \\\n a.png\nmap_d -imfchan r a.png # é\n";
    for bytes in damaged(library.as_bytes(), alphabet) {
        folder.write("a.mtl", bytes);
        let scene = read(&model, Up::Y, &|_| ()).unwrap().scene;
        assert!(scene.materials()[0].colour.iter().all(|channel| (0.0..=1.0).contains(channel)));
        assert!(scene.area() == 1.5 && scene.vertices()[0].uv.is_finite());
    }
}

#[test]
#[ignore = "needs the sample data"]
fn the_sample_cases_read_as_described() {
    let folder = crate::testing::sample_data("obj-cases");
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| file::extension(path) == "obj") {
        let Model { scene, warnings, .. } = read(&path, Up::Y, &|_| ()).unwrap();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let (triangles, area) = match name {
            "concave_quad" => (2, 4.0),
            "utm" => (1, 0.02),
            _ => (1, 0.5),
        };
        assert!(
            scene.triangles().len() == triangles && (scene.area() - area).abs() < 1e-7 && warnings.is_empty(),
            "{name}"
        );
        assert_eq!(scene.textures().len(), usize::from(name.starts_with("mtl_")), "{name}");
        assert_eq!(scene.materials()[0].colour[3], if name == "mtl_tr" { 0.75 } else { 1.0 });
        assert!(scene.vertices().iter().all(|v| v.normal.direction().abs_diff_eq(Vec3::Z, 0.01)));
    }
}
