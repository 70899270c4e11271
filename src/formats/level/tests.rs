use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use glam::{DVec3, Vec3, vec3};
use tempfile::TempDir;

use super::compiled::CompiledModel;
use super::plan::FloorPlan;
use super::*;
use crate::formats::FileError;
use crate::geometry::Frustum;
use crate::scene::{AlphaMode, Scene, Texture, Wrap};
use crate::stream::container::{self, CompiledKind, compiled_kind};
use crate::visibility::Visible;
use crate::visibility::indoor::testing::*;
use crate::visibility::indoor::{Bsp, BspOptions, Rooms};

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

struct WrittenModel {
    _folder: TempDir,
    path: PathBuf,
    bytes: Vec<u8>,
    parts: (Scene, Bsp, Rooms),
}

impl WrittenModel {
    fn new() -> Self {
        let boxes = (0..4).flat_map(|i| cuboid(Vec3::splat(i as f32), Vec3::splat(i as f32 + 1.5), i));
        let mut mesh = scene_of(boxes).into_mesh();
        mesh.origin = DVec3::new(500_000.5, 0.0, -7.0);
        mesh.textures.push(Texture::from_fn(3, 1, |x, _| [x as u8, 2, 3, 4].into()));
        (mesh.materials[2].texture, mesh.materials[2].wrap) = (Some(0), [Wrap::Mirror, Wrap::Clamp]);
        (mesh.materials[2].name, mesh.materials[2].alpha) = ("feuillage \"d'été\"".into(), AlphaMode::CutOut(0.3));
        let scene = Scene::new(mesh);
        let bsp = Bsp::build(&scene, &BspOptions { leaf_faces: 4, ..BspOptions::default() }, carry_on).unwrap();
        let rooms = Rooms::build(&scene, carry_on).unwrap();
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("a.billod");
        write_compiled(&path, &scene, &["Y is up".into()], &bsp, &rooms).unwrap();
        Self { bytes: fs::read(&path).unwrap(), _folder: folder, path, parts: (scene, bsp, rooms) }
    }

    fn read(&self, bytes: &[u8]) -> Result<CompiledModel, FileError> {
        fs::write(&self.path, bytes).unwrap();
        read_compiled(&self.path)
    }

    /// With one word changed, and the checksums made right again.
    fn forged(&self, offset: usize, word: u32) -> Result<CompiledModel, FileError> {
        let mut bytes = self.bytes.clone();
        bytes[offset..][..4].copy_from_slice(&word.to_le_bytes());
        for (at, covered) in [(24, 32..bytes.len()), (28, 0..28)] {
            let checksum = crc32fast::hash(&bytes[covered]);
            bytes[at..][..4].copy_from_slice(&checksum.to_le_bytes());
        }
        self.read(&bytes)
    }
}

#[test]
fn a_compiled_model_comes_back_whole() {
    let written = WrittenModel::new();
    let ((scene, bsp, rooms), read) = (&written.parts, read_compiled(&written.path).unwrap());
    assert_eq!(compiled_kind(&written.path), Ok(CompiledKind::Model));
    assert!(read.model.scene == *scene && read.rooms == *rooms && read.model.assumptions == ["Y is up"]);
    assert!(read.bsp.tables().parts().eq(bsp.tables().parts()));
    assert!(written.bytes == WrittenModel::new().bytes, "the same model gives the same file");
}

#[test]
fn a_damaged_or_newer_file_is_refused() {
    let written = WrittenModel::new();
    let (bytes, cause) = (&written.bytes, |result: Result<CompiledModel, FileError>| result.unwrap_err().cause);
    for place in (0..64).chain((64..bytes.len()).step_by(397)) {
        assert!(cause(written.read(&bytes[..place])).contains("cut short"), "cut at {place}");
        let mut flipped = bytes.clone();
        flipped[place] ^= 1 << (place % 8);
        assert!(cause(written.read(&flipped)).contains("damaged"), "flipped at {place}");
    }
    assert!(cause(written.read(&[bytes, &[0][..]].concat())).contains("too long"));
    assert!(cause(written.read(b"v 0 0 0\n")).contains("not a compiled billod file"));
    assert!(cause(written.forged(8, 3)).contains("a newer billod wrote it, in format 3"));
    assert!(cause(written.forged(12, 2)).contains("it holds a terrain"));
    assert!(cause(written.forged(12, 9)).contains("unknown kind"));
    assert!(cause(written.forged(20, u32::MAX)).contains("cut short"));
}

#[test]
fn no_forged_word_causes_a_panic() {
    let (written, random) = (WrittenModel::new(), &mut Rng::with_seed(2));
    let mut refused = 0;
    for offset in (32..written.bytes.len()).step_by(4) {
        let old = u32::from_le_bytes(written.bytes[offset..][..4].try_into().unwrap());
        let words = [0, 200, 1 << 31, u32::MAX, f32::INFINITY.to_bits(), old.wrapping_add(1), old.wrapping_sub(1)];
        let Ok(CompiledModel { model, bsp, rooms }) = written.forged(offset, words[random.usize(..words.len())]) else {
            refused += 1;
            continue;
        };
        let (scene, view) = (&model.scene, camera(&written.parts.0, random));
        let mut by_bsp = Visible::default();
        bsp.cull(&Frustum::perspective(view.eye, view.world_from_view, view.lens), view.eye, &mut by_bsp);
        for visible in [by_bsp, cull(&rooms, scene, view).0] {
            assert!(visible.ranges().iter().all(|range| range.end <= scene.all_triangles().end));
        }
        drop((bsp.dividers(u32::MAX), rooms.trace(scene, view)));
    }
    assert!(refused > 500, "{refused}");
}

/// A roof of two slopes in eight triangles, under two simplified levels.
fn stored_levels() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/model-levels-1.billod")
}

#[test]
fn a_stored_model_with_levels_opens_whole() {
    let (file, coarsest) = LodFile::open(&stored_levels()).unwrap().unwrap();
    assert_eq!((file.facts.triangles, file.facts.area, &coarsest.assumptions[..]), (8, 20.0, &["Y is up".into()][..]));
    assert_eq!([0, 1, 2, 3].map(|node| file.piece(node).unwrap().triangles().len()), [3, 5, 4, 4]);

    let (scene, built) = file.whole(coarsest.scene).unwrap();
    assert_eq!((scene.triangles().len(), scene.area()), (8, 20.0));
    assert_eq!(scene.world_bounds(), [DVec3::new(1000.0, 0.0, -2000.0), DVec3::new(1008.0, 3.0, -1998.0)]);
    assert_eq!((&*scene.material_of(0).name, scene.textures()[0][(1, 0)].0), ("roof", [1, 2, 3, 255]));
    assert!(scene.vertices().iter().all(|vertex| vertex.normal.direction().abs_diff_eq(Vec3::Y, 0.003)));

    let (levels, eye) = (built.levels.unwrap(), vec3(4.0, 20.0, 9.0));
    let chosen = |tolerance| levels.mix(&[scene.all_triangles()], eye, tolerance).nodes;
    assert_eq!([0.0, 0.001, 1.0].map(chosen), [vec![], vec![1], vec![0]]);
    let (view, mut by_bsp) = (looking(eye, vec3(4.0, 0.0, 1.0)), Visible::default());
    built.bsp.unwrap().cull(&Frustum::perspective(eye, view.world_from_view, view.lens), eye, &mut by_bsp);
    assert_eq!([by_bsp.triangles(), cull(&built.rooms.unwrap(), &scene, view).0.triangles()], [8, 8]);
}

#[test]
fn nodes_that_claim_more_bytes_than_the_file_holds_are_refused() {
    let (mut bytes, folder) = (fs::read(stored_levels()).unwrap(), TempDir::new().unwrap());
    let (path, end) = (folder.path().join("a.billod"), bytes.len());
    // The head's span follows the directory's mark, and the head ends with the nodes' spans.
    let head = container::HEADER_BYTES + 16;
    let start = u64::from_le_bytes(bytes[head..][..8].try_into().unwrap()) as usize;
    bytes[end - 16..][..8].copy_from_slice(&(end as u64 / 2).to_le_bytes());
    let checksum = crc32fast::hash(&bytes[start..]);
    bytes[head + 16..][..4].copy_from_slice(&checksum.to_le_bytes());
    fs::write(&path, bytes).unwrap();
    assert!(LodFile::open(&path).err().unwrap().cause.contains("its head is not valid"));
}
