use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use glam::{Affine3A, DVec3, Vec3, vec3};
use tempfile::TempDir;

use super::plan::FloorPlan;
use super::*;
use crate::formats::any_model::OpenedModel;
use crate::formats::{FileError, Model};
use crate::geometry::Frustum;
use crate::scene::lod::HierarchicalLod;
use crate::scene::lod::tests::{faces, levels_of, park};
use crate::scene::{AlphaMode, Instanced, Mesh, Scene, StreamedTexture, Texture, Vertex, Wrap};
use crate::stream::container::{self, CompiledKind, compiled_kind};
use crate::stream::records::{self, Record, Records};
use crate::visibility::indoor::testing::*;
use crate::visibility::indoor::{Bsp, BspOptions, Rooms};
use crate::visibility::{Viewpoint, Visible};

/// Two rooms of 4 m × 3 m, and a wall between them with a doorway of 1 m.
const PLAN: &str = "\
vertex 1 0 0
vertex 2 4 0
vertex 3 4 3
vertex 4 8 0
vertex 5 4 0.5
vertex 6 4 1.5
room 1 1 3
room 2 3 4
polygon 1 2 3
polygon 2 5 6
link 1 1
portal 2 1 2
";

fn read_text(bytes: impl AsRef<[u8]>) -> Result<FloorPlan, FileError> {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("a.plan"), bytes).unwrap();
    read_plan(&folder.path().join("a.plan"), DEFAULT_WALL_HEIGHT)
}

fn museum(height: f32) -> Result<FloorPlan, FileError> {
    read_plan(&Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/museum.plan"), height)
}

#[test]
fn a_plan_becomes_floors_and_walls_with_doorways() {
    let FloorPlan { model, rooms } = read_text(PLAN).unwrap();
    assert_eq!((model.scene.triangles().len(), model.scene.area()), (8, 24.0 + 2.0 * 3.0));
    assert_eq!(model.scene.world_bounds(), [DVec3::ZERO, DVec3::new(8.0, 3.0, 3.0)]);
    assert_eq!((rooms.rooms().len(), model.warnings.len()), (2, 0));
    assert!((museum(2.0).unwrap().model.scene.area() - (432.0 + 2.0 * 151.7624)).abs() < 1e-3);
    assert!([0.0, -3.0, f32::NAN, f32::INFINITY].into_iter().all(|height| museum(height).is_err()));
}

#[test]
fn a_plan_reads_the_same_however_it_was_typed_or_saved() {
    let french = [
        ("polygon", "polygone"),
        ("vertex", "sommet"),
        ("link", "linkPolygone"),
        ("portal", "portail"),
        ("room 1", "pièce 1"),
        ("room", "piece"),
    ];
    let french = french.into_iter().fold(PLAN.to_owned(), |text, (english, french)| text.replace(english, french));
    let texts = [
        french.to_uppercase().replace('.', ","),
        format!("\u{feff}# A title\n\n{}", PLAN.replace('\n', "  // note\r\n")),
        PLAN.replace('\n', "\r").replace(' ', "\t"),
        PLAN.replace(' ', ", "),
        PLAN.replace(' ', ";"),
        PLAN.lines().rev().collect::<Vec<_>>().join("\n"),
    ];
    let latin_1 = french.chars().map(|letter| letter as u8).collect();
    let utf_16 = format!("\u{feff}{french}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = read_text(PLAN).unwrap().model.scene;
    for (number, bytes) in texts.map(String::into_bytes).into_iter().chain([latin_1, utf_16]).enumerate() {
        assert!(read_text(bytes).unwrap().model.scene == expected, "variant {number}");
    }
}

#[test]
fn a_fault_in_a_plan_names_its_line() {
    for (line, cause) in [
        ("wall 3 1 2", "\"wall\" is not a word"),
        ("vertex 7 1", "too few values"),
        ("vertex 7 1 2 3", "too many values"),
        ("vertex -1 0 0", "\"-1\" is not an index"),
        ("vertex 7 nan 0", "\"nan\" is not a number"),
        ("vertex 7 1e30 0", "too far away"),
        ("vertex 7 1,250 0", "decimal comma or a thousands separator"),
        ("vertex 2 9 9", "vertex 2 is already defined, on line 2"),
        ("polygon 3 1 9", "there is no vertex 9"),
        ("polygon 3 1 1", "polygon 3 has no length"),
        ("room 3 1 2", "room 3 has no area"),
        ("link 9 1", "there is no polygon 9"),
        ("link 1 9", "there is no room 9"),
        ("portal 2 1 9", "there is no room 9"),
        ("portal 2 1 1", "joins room 1 to itself"),
        ("portal 3 1 2\npolygon 3 1 2", "polygon 3, from (0, 0) to (4, 0), is not on room 2"),
    ] {
        let error = read_text(format!("{PLAN}{line}").replace('\n', "\r\n")).unwrap_err();
        assert!(
            error.place.as_deref() == Some("line 13") && error.cause.contains(cause) && error.advice.is_some(),
            "{error}"
        );
    }
    assert!(read_text("# nothing\nvertex 1 0 0").unwrap_err().cause.contains("no rooms and no walls"));
    let warnings = read_text(format!("{PLAN}room 3 1 6\npolygon 3 1 2\nvertex 7 0 3\npolygon 4 1 7\nlink 4 2"))
        .unwrap()
        .model
        .warnings;
    assert!(
        warnings[0].contains("line 17: polygon 4 is linked to room 2")
            && warnings[1].contains("room 3 overlaps room 1")
    );
}

#[test]
fn walls_that_repeat_along_many_doorways_are_refused() {
    let mut text =
        "vertex 0 0 0\nvertex 1 2000 0\nvertex 2 2000 3\nvertex 3 2000 -3\nroom 0 0 2\nroom 1 0 3\n".to_owned();
    for [a, b] in (1..400).map(|i| [4 * i, 4 * i + 1]) {
        text += &format!("vertex {a} {a} 0\nvertex {b} {b} 0\npolygon {a} {a} {b}\nportal {a} 0 1\npolygon {b} 0 1\n");
    }
    assert!(read_text(text).unwrap_err().cause.contains("more than 100000 pieces"));
}

#[test]
fn a_damaged_plan_never_panics() {
    let copies = crate::formats::model::tests::damaged(PLAN.as_bytes(), b"0123456789-.,e \n#\xff").take(400);
    let refused = copies.filter(|bytes| read_text(bytes).is_err()).count();
    assert!((100..400).contains(&refused), "{refused}");
}

#[test]
fn a_plan_in_map_coordinates_keeps_its_precision() {
    let scene = read_text("vertex 1 500000.1 4600000.1\nvertex 2 500002.2 4600001.2\nroom 1 1 2").unwrap().model.scene;
    assert!((scene.area() - 2.1 * 1.1).abs() < 1e-6);
    assert!(scene.world_bounds()[0].abs_diff_eq(DVec3::new(500_000.1, 0.0, 4_600_000.1), 1e-6));
}

#[test]
fn the_museum_shows_its_own_rooms_and_loses_no_pixel() {
    let FloorPlan { model, rooms } = museum(3.0).unwrap();
    let (scene, random) = (&model.scene, &mut Rng::with_seed(1));
    assert!(model.warnings.is_empty());
    let trace = rooms.trace(scene, looking(vec3(12.0, 1.6, 8.0), vec3(12.0, 1.6, 0.0)));
    let seen: Vec<_> = trace.rooms.iter().map(|room| room.seen).collect();
    assert_eq!(seen, [false, true, true, true, true, false, false]);
    let area = |[a, b, c, d]: [Vec3; 4]| (c - a).cross(d - b).length() / 2.0;
    assert!((trace.portals.iter().map(|portal| area(portal.corners)).sum::<f32>() - 14.5 * 3.0).abs() < 0.01);
    for _ in 0..1000 {
        let view = camera(scene, random);
        assert_eq!(Rasteriser::new(view).wrong_pixels(scene, &cull(&rooms, scene, view).0), 0, "{view:?}");
    }
}

/// A file in a folder of its own, to be written and read again.
struct ScratchFile {
    _folder: TempDir,
    path: PathBuf,
}

impl ScratchFile {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { path: folder.path().join("a.billod"), _folder: folder }
    }

    /// With the scene's own textures.
    fn write(&self, parts: ModelParts) -> Vec<u8> {
        let textures = &Vec::from_iter(parts.scene.textures().iter().cloned().map(StreamedTexture::held));
        write_compiled(&self.path, ModelParts { textures, ..parts }, &|_| ()).unwrap();
        fs::read(&self.path).unwrap()
    }

    fn read(&self, bytes: &[u8]) -> Result<OpenedModel, FileError> {
        fs::write(&self.path, bytes).unwrap();
        read_whole(&self.path)
    }
}

/// With the textures in the scene.
fn read_compiled(path: &Path) -> Result<OpenedModel, FileError> {
    let mut read = super::read_compiled(path, usize::MAX)?;
    read.model.scene = read.model.scene.with_textures(read.textures.clone())?;
    Ok(read)
}

fn read_whole(path: &Path) -> Result<OpenedModel, FileError> {
    let mut read = read_compiled(path)?;
    if let Some(file) = &read.file {
        (0..file.hierarchy.nodes().len()).try_for_each(|node| file.piece(node).map(drop))?;
        (read.model.scene, read.structures) = file.whole(read.model.scene)?;
    }
    Ok(read)
}

static MATT: std::sync::LazyLock<crate::scene::Optics> = std::sync::LazyLock::new(Default::default);

fn bare(scene: &Scene) -> ModelParts<'_> {
    ModelParts {
        scene,
        instanced: &[],
        textures: &[],
        optics: &MATT,
        control_points: None,
        assumptions: &[],
        levels: None,
        indoors: None,
    }
}

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(name)
}

/// A small model with something of everything that a file can hold.
struct Specimen {
    scene: Scene,
    instanced: Vec<Instanced>,
    assumptions: Vec<String>,
    levels: HierarchicalLod,
    bsp: Bsp,
    rooms: Rooms,
}

impl Specimen {
    fn new() -> Self {
        let boxes = (0..4).flat_map(|i| cuboid(Vec3::splat(i as f32), Vec3::splat(i as f32 + 1.5), i));
        let mut mesh = scene_of(boxes).into_mesh();
        mesh.origin = DVec3::new(500_000.5, 0.0, -7.0);
        // No triangle uses it, but it widens the grid that they are sorted in.
        mesh.vertices.push(Vertex::at(vec3(-31.0, 0.0, 7.0)));
        mesh.textures.push(Texture::from_fn(3, 1, |x, _| [x as u8, 2, 3, 4].into()));
        let leaves = &mut mesh.materials[2];
        leaves.name = "feuillage \"d'été\"".into();
        leaves.texture = Some(0);
        leaves.wrap = [Wrap::Mirror, Wrap::Clamp];
        leaves.alpha = AlphaMode::CutOut(0.3);
        let scene = Scene::new(mesh);
        let Mesh { vertices, triangles, .. } = scene_of(cuboid(Vec3::ZERO, Vec3::ONE, 2)).into_mesh();
        let place = |i| Affine3A::from_translation(Vec3::X * i as f32) * Affine3A::from_rotation_y(i as f32);
        let mesh = Scene::piece(vertices, triangles, scene.materials());
        Self {
            instanced: vec![Instanced { mesh, transforms: (0..3).map(place).collect(), objects: Default::default() }],
            assumptions: vec!["Y is up".into()],
            levels: HierarchicalLod::build(&scene, 24, &|_| ()).unwrap(),
            bsp: Bsp::build(&scene, &BspOptions { leaf_faces: 4, ..BspOptions::default() }, carry_on).unwrap(),
            rooms: Rooms::build(&scene, carry_on).unwrap(),
            scene,
        }
    }

    fn parts(&self) -> ModelParts<'_> {
        let Self { scene, instanced, assumptions, levels, bsp, rooms } = self;
        ModelParts {
            scene,
            instanced,
            textures: &[],
            optics: &MATT,
            control_points: None,
            assumptions,
            levels: Some(levels),
            indoors: Some((bsp, rooms)),
        }
    }
}

#[test]
fn a_compiled_model_comes_back_whole() {
    let (specimen, file) = (Specimen::new(), ScratchFile::new());
    for levels in [None, Some(&specimen.levels)] {
        let bytes = file.write(ModelParts { levels, ..specimen.parts() });
        assert_eq!(compiled_kind(&file.path), Ok(CompiledKind::Model));
        let OpenedModel { model, instanced, structures, file: open, .. } = read_whole(&file.path).unwrap();
        assert!(model.scene == specimen.scene && model.assumptions == ["Y is up"] && instanced == specimen.instanced);
        assert!(structures.levels.as_ref() == levels && open.is_some() == levels.is_some());
        assert!(structures.rooms.unwrap() == specimen.rooms);
        assert!(structures.bsp.unwrap().tables().parts().eq(specimen.bsp.tables().parts()));
        let again = ModelParts { levels, ..specimen.parts() };
        assert!(bytes == file.write(again), "the same model gives the same file");
    }
}

#[test]
fn a_model_may_be_instances_alone() {
    let (Specimen { scene, instanced, .. }, file) = (Specimen::new(), ScratchFile::new());
    let scene = Scene::new(Mesh { vertices: Vec::new(), triangles: Vec::new(), ..scene.into_mesh() });
    file.write(ModelParts { instanced: &instanced, ..bare(&scene) });
    let read = read_compiled(&file.path).unwrap();
    assert!(read.model.scene.mesh() == scene.mesh() && read.instanced == instanced && read.file.is_none());
}

#[test]
fn the_leaves_hold_each_triangle_once_in_less_room_than_in_memory() {
    let (scene, file) = (park(60), ScratchFile::new());
    let levels = levels_of(&scene);
    let bytes = file.write(ModelParts { levels: Some(&levels), ..bare(&scene) });
    let pieces = (0..levels.hierarchy().nodes().len()).filter_map(|node| levels.piece(node).map(|piece| &**piece));
    let held = pieces.chain([&scene]).map(|mesh| size_of_val(mesh.vertices()) + size_of_val(mesh.triangles()));
    assert!(bytes.len() < held.sum(), "{}", bytes.len());
    let read = read_whole(&file.path).unwrap();
    assert!(read.model.scene == scene && read.structures.levels.as_ref() == Some(&levels));
    let leaves = levels.hierarchy().nodes().iter().enumerate().filter(|(_, node)| node.is_leaf());
    let streamed = leaves.flat_map(|(leaf, _)| faces(&read.file.as_ref().unwrap().piece(leaf).unwrap())).collect();
    let [streamed, whole] = [streamed, faces(&scene)].map(|faces| {
        let mut bits: Vec<[u32; 9]> = bytemuck::cast_vec(faces);
        bits.sort_unstable();
        bits
    });
    assert!(streamed == whole);
}

#[test]
fn a_cancelled_write_leaves_no_file() {
    let (specimen, file) = (Specimen::new(), ScratchFile::new());
    let cancelled = || write_compiled(&file.path, specimen.parts(), &|_| std::panic::resume_unwind(Box::new(())));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(cancelled)).is_err());
    assert_eq!(fs::read_dir(file.path.parent().unwrap()).unwrap().count(), 0);
}

/// With one word changed, and the checksums of the header and of a version 1 body made right again.
fn forged(bytes: &[u8], offset: usize, word: u32) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[offset..][..4].copy_from_slice(&word.to_le_bytes());
    for (at, covered) in [(24, 32..bytes.len()), (28, 0..28)] {
        let checksum = crc32fast::hash(&bytes[covered]);
        bytes[at..][..4].copy_from_slice(&checksum.to_le_bytes());
    }
    bytes
}

#[test]
fn a_damaged_or_newer_file_is_refused() {
    let file = ScratchFile::new();
    for bytes in [file.write(Specimen::new().parts()), fs::read(stored("model-1.billod")).unwrap()] {
        let cause = |bytes: &[u8]| file.read(bytes).err().unwrap().cause;
        for place in (0..64).chain((64..bytes.len()).step_by(61)) {
            assert!(cause(&bytes[..place]).contains("cut short"), "cut at {place}");
            let mut flipped = bytes.clone();
            flipped[place] ^= 1 << (place % 8);
            assert!(cause(&flipped).contains("damaged"), "flipped at {place}");
        }
        assert!(cause(&[&bytes, &[0][..]].concat()).contains("too long"));
        assert!(cause(b"v 0 0 0\n").contains("not a compiled billod file"));
        assert!(cause(&forged(&bytes, 8, 3)).contains("a newer billod wrote it, in format 3"));
        assert!(cause(&forged(&forged(&bytes, 8, 1), 12, 2)).contains("it holds a terrain"));
        assert!(cause(&forged(&bytes, 12, 9)).contains("unknown kind"));
        assert!(cause(&forged(&bytes, 20, u32::MAX)).contains("cut short"));
    }
}

fn wrong_word(old: &[u8], random: &mut Rng) -> u32 {
    let old = u32::from_le_bytes(old[..4].try_into().unwrap());
    let words = [0, 200, 1 << 31, u32::MAX, f32::INFINITY.to_bits(), old.wrapping_add(1), old.wrapping_sub(1)];
    words[random.usize(..words.len())]
}

/// Culls with whatever a forged file was let through with. Says whether it was refused.
fn is_refused(read: Result<OpenedModel, FileError>, view: Viewpoint) -> bool {
    let Ok(OpenedModel { model: Model { scene, .. }, structures, .. }) = read else { return true };
    if let (Some(bsp), Some(rooms)) = (structures.bsp, structures.rooms) {
        let mut by_bsp = Visible::default();
        bsp.cull(&Frustum::perspective(view.eye, view.world_from_view, view.lens), view.eye, &mut by_bsp);
        for visible in [by_bsp, cull(&rooms, &scene, view).0] {
            assert!(visible.ranges().iter().all(|range| range.end <= scene.all_triangles().end));
        }
        drop((bsp.dividers(u32::MAX), rooms.trace(&scene, view)));
    }
    false
}

#[test]
fn no_forged_word_causes_a_panic() {
    let (specimen, file, random) = (Specimen::new(), ScratchFile::new(), &mut Rng::with_seed(2));
    file.write(specimen.parts());
    let open = Records::open_as(CompiledKind::Model, &file.path).unwrap();
    let content: serde_json::Value = open.content(|_| true).unwrap();
    let good = Vec::from_iter((0..open.count() as usize).map(|number| open.read_part(number, "", Some).unwrap()));
    drop(open);
    let try_out = |all: Vec<Vec<u8>>, content: &serde_json::Value, random: &mut Rng| {
        let all = Vec::from_iter(all.into_iter().enumerate().map(|(number, bytes)| Record::new(number, bytes)));
        records::write_as(CompiledKind::Model, &file.path, all.len(), None, |out| out.put(all).map(|()| content))
            .unwrap();
        is_refused(read_whole(&file.path), camera(&specimen.scene, random))
    };
    let mut refused = 0;
    for (number, record) in good.iter().enumerate() {
        for offset in (0..record.len().saturating_sub(3)).step_by(4 * (1 + record.len() / 100)) {
            let mut all = good.clone();
            all[number][offset..][..4].copy_from_slice(&wrong_word(&record[offset..], random).to_le_bytes());
            refused += usize::from(try_out(all, &content, random));
        }
    }
    assert!(refused > 50, "{refused}");
    for (key, count) in
        ["nodes", "instanced", "textures", "vertices"].into_iter().flat_map(|key| [(key, 0), (key, u32::MAX)])
    {
        let mut content = content.clone();
        content[key] = count.into();
        assert!(try_out(good.clone(), &content, random), "{key}: {count}");
    }
}

#[test]
fn no_forged_word_of_version_1_causes_a_panic() {
    let (bytes, file, random) =
        (fs::read(stored("model-1.billod")).unwrap(), ScratchFile::new(), &mut Rng::with_seed(3));
    let scene = file.read(&bytes).unwrap().model.scene;
    let refused = (32..bytes.len()).step_by(4).filter(|&offset| {
        is_refused(file.read(&forged(&bytes, offset, wrong_word(&bytes[offset..], random))), camera(&scene, random))
    });
    assert!(refused.count() > 100);
}

/// A roof of two slopes in eight triangles, under two simplified levels.
#[test]
fn a_stored_model_with_levels_streams_and_opens_whole() {
    for name in ["model-levels-1.billod", "model-levels-2.billod"] {
        let OpenedModel { model: coarsest, file, .. } = read_compiled(&stored(name)).unwrap();
        let file = file.unwrap();
        assert!(file.totals.triangles == 8 && file.totals.area == 20.0 && coarsest.assumptions == ["Y is up"]);
        assert_eq!([0, 1, 2, 3].map(|node| file.piece(node).unwrap().triangles().len()), [3, 5, 4, 4]);

        let (scene, built) = file.whole(coarsest.scene).unwrap();
        assert_eq!((scene.triangles().len(), scene.area()), (8, 20.0));
        assert_eq!(scene.world_bounds(), [DVec3::new(1000.0, 0.0, -2000.0), DVec3::new(1008.0, 3.0, -1998.0)]);
        assert_eq!((&*scene.material_of(0).name, scene.textures()[0][(1, 0)].0), ("roof", [1, 2, 3, 255]));
        assert!(scene.vertices().iter().all(|vertex| vertex.normal.direction().abs_diff_eq(Vec3::Y, 0.003)));

        let (levels, eye) = (built.levels.unwrap(), vec3(4.0, 20.0, 9.0));
        let errors = Vec::from_iter(levels.hierarchy().nodes().iter().map(|node| node.error_seen_from(eye)));
        assert!((0.001..1.0).contains(&errors[0]) && errors[1] < 0.001 && errors[2..] == [0.0; 2], "{errors:?}");
        let (view, mut by_bsp) = (looking(eye, vec3(4.0, 0.0, 1.0)), Visible::default());
        built.bsp.unwrap().cull(&Frustum::perspective(eye, view.world_from_view, view.lens), eye, &mut by_bsp);
        assert_eq!([by_bsp.triangles(), cull(&built.rooms.unwrap(), &scene, view).0.triangles()], [8, 8]);
    }
}

#[test]
fn a_stored_model_has_its_instances() {
    let OpenedModel { model, instanced, structures, .. } = read_compiled(&stored("model-2.billod")).unwrap();
    assert!(model.scene.area() == 4.0 * 13.5 && structures.rooms.is_some());
    let [Instanced { mesh, transforms, .. }] = &instanced[..] else { panic!("{instanced:?}") };
    assert!(mesh.area() == 6.0 && mesh.material_of(0).alpha == AlphaMode::CutOut(0.3));
    assert!(transforms.iter().map(|transform| transform.translation.x).eq([0.0, 1.0, 2.0]));
}

#[test]
fn a_file_of_version_1_compiles_to_the_same_model_in_version_2() {
    for name in ["model-1.billod", "model-levels-1.billod"] {
        let (old, file) = (read_whole(&stored(name)).unwrap(), ScratchFile::new());
        let Structures { bsp, rooms, levels } = &old.structures;
        let (assumptions, indoors) = (&old.model.assumptions[..], bsp.as_ref().zip(rooms.as_ref()));
        file.write(ModelParts { assumptions, levels: levels.as_ref(), indoors, ..bare(&old.model.scene) });
        let new = read_whole(&file.path).unwrap();
        assert!(container::compiled_version(&file.path) == Ok(2) && new.model.scene == old.model.scene);
        assert!(new.structures.levels == *levels && new.structures.rooms == *rooms && rooms.is_some());
    }
}

#[test]
fn nodes_that_claim_more_bytes_than_a_version_1_file_holds_are_refused() {
    let mut bytes = fs::read(stored("model-levels-1.billod")).unwrap();
    // The head's span follows the directory's mark, and the head ends with the nodes' spans.
    let (head, end) = (container::HEADER_BYTES + 16, bytes.len());
    let start = u64::from_le_bytes(bytes[head..][..8].try_into().unwrap()) as usize;
    bytes[end - 16..][..8].copy_from_slice(&(end as u64 / 2).to_le_bytes());
    let checksum = crc32fast::hash(&bytes[start..]);
    bytes[head + 16..][..4].copy_from_slice(&checksum.to_le_bytes());
    assert!(ScratchFile::new().read(&bytes).err().unwrap().cause.contains("its head is not valid"));
}
