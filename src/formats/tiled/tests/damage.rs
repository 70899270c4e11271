use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use super::*;
use crate::stream::records::{self, Record, Records};

/// Set for a copy of the test program, which then plays the part of a viewer, in this folder.
const CHILD_FOLDER: &str = "BILLOD_TEST_FOLDER";

fn as_child(command: &mut Command, test: &str, desk: &Desk) -> std::process::Child {
    let test = format!("{}::{test}", module_path!().split_once("::").unwrap().1);
    command.args(["--exact", "--nocapture", &test]).env(CHILD_FOLDER, desk.0.path());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

#[test]
fn a_kill_during_compile_harms_nothing_and_its_draft_is_cleared_later() {
    let options = ReadOptions::default();
    if let Some(folder) = std::env::var_os(CHILD_FOLDER).map(PathBuf::from) {
        let wait = |share| {
            if share > 0.5 {
                println!("half way");
                _ = std::io::stdin().read_line(&mut String::new());
            }
        };
        return drop(compile(&[folder.join("a.tif")], &options, &folder.join("a.billod"), &wait));
    }
    let (desk, field) = (Desk::new(), land(uvec2(300, 600)));
    let (source, out) = (desk.field("a.tif", &field), desk.field("a.billod", &land(uvec2(9, 9))));
    let (old, test) = (fs::read(&out).unwrap(), "a_kill_during_compile_harms_nothing_and_its_draft_is_cleared_later");
    let mut child = as_child(&mut Command::new(std::env::current_exe().unwrap()), test, &desk);
    assert!(BufReader::new(child.stdout.as_mut().unwrap()).lines().any(|line| line.unwrap().contains("half way")));
    child.kill().unwrap();
    child.wait().unwrap();

    let names = names_in(desk.0.path());
    assert!(names.len() == 3 && fs::read(&out).unwrap() == old && !is_terrain(&desk.path(&names[0])));
    compile(&[source], &options, &out, QUIET.progress).unwrap();
    assert_eq!(names_in(desk.0.path()), ["a.billod", "a.tif"]);
    assert!(heights(&desk.open(&out).unwrap().terrain) == bits(&field.heights));
}

/// A limit on the size of files makes writes fail as a full disk does.
#[cfg(unix)]
#[test]
fn a_full_disk_is_an_error_that_harms_nothing() {
    let (field, outputs) = (land(uvec2(500, 600)), ["old.billod", "old.png", "old.tif"]);
    if let Some(folder) = std::env::var_os(CHILD_FOLDER).map(PathBuf::from) {
        let fill = |row, heights: &mut [f32]| heights.copy_from_slice(field.row(row));
        let errors = outputs.map(|name| write_rows(&folder.join(name), &field.grid(), &fill, QUIET.progress).err());
        let memory =
            TileBudget { budget_bytes: 0, cache_folder: Some(folder.join("cache")), cache_cap_bytes: u64::MAX };
        let opening = open(&[folder.join("a.tif")], &ReadOptions::default(), &memory, &QUIET).err();
        return errors.into_iter().chain([opening]).flatten().for_each(|error| println!("{error}"));
    }
    let desk = Desk::new();
    desk.field("a.tif", &field);
    let old = outputs.map(|name| desk.file(name, "old"));
    let mut shell = Command::new("sh");
    shell.args(["-c", "trap '' XFSZ; ulimit -f 100; exec \"$0\" \"$@\""]).arg(std::env::current_exe().unwrap());
    let output = as_child(&mut shell, "a_full_disk_is_an_error_that_harms_nothing", &desk).wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert_eq!(said.lines().filter(|line| line.contains("cannot write") && line.contains("room")).count(), 4, "{said}");
    assert!(old.iter().all(|path| fs::read(path).unwrap() == b"old") && names_in(&desk.cache()).is_empty());
    assert_eq!(names_in(desk.0.path()).len(), 5);
}

#[cfg(unix)]
#[test]
fn a_mosaic_may_be_more_tiles_wide_than_files_can_be_open() {
    if let Some(folder) = std::env::var_os(CHILD_FOLDER).map(PathBuf::from) {
        let compiled =
            compile(std::slice::from_ref(&folder), &ReadOptions::default(), &folder.join("a.billod"), QUIET.progress);
        return println!(
            "{:?}",
            compiled.map(|description| (description.grid.size.to_array(), description.summary.voids))
        );
    }
    let desk = Desk::new();
    for x in 0..300 {
        grey(uvec2(2, 700), |column, row| level(2 * x + column, row)).save(desk.path(&format!("x{x}_y0.png"))).unwrap();
    }
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -n 256; exec \"$0\" \"$@\""]).arg(std::env::current_exe().unwrap());
    let child = as_child(&mut shell, "a_mosaic_may_be_more_tiles_wide_than_files_can_be_open", &desk);
    let said = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(said.contains("Ok(([600, 700], 0))"), "{said}");
}

#[test]
fn a_source_that_is_cut_during_compile_is_an_error_that_harms_nothing() {
    let desk = Desk::new();
    let (source, out) = ([desk.field("a.tif", &land(uvec2(600, 600)))], desk.file("old.billod", "old"));
    let cut = |_| fs::File::options().write(true).open(&source[0]).unwrap().set_len(5000).unwrap();
    let error = compile(&source, &ReadOptions::default(), &out, &cut).unwrap_err();
    assert!(error.path == source[0] && error.cause.contains("changed while"), "{error}");
    assert!(fs::read(out).unwrap() == b"old" && names_in(desk.0.path()).len() == 2);
}

#[test]
fn a_file_that_is_cut_or_overwritten_while_open_is_a_fault() {
    let (desk, field) = (Desk::new(), land(uvec2(300, 200)));
    let whole = fs::read(desk.field("a.billod", &field)).unwrap();
    let raised = Heightfield { heights: field.heights.iter().map(|height| height * 2.0).collect(), ..field.clone() };
    let other = fs::read(desk.field("b.billod", &raised)).unwrap();
    for (bytes, cause) in [(&whole[..whole.len() / 2], "cut short"), (&other, "a.billod")] {
        let terrain = desk.open(&desk.file("a.billod", &whole)).unwrap().terrain;
        desk.file("a.billod", bytes);
        assert!(heights(&terrain).iter().filter(|height| height.is_some()).count() <= 4);
        assert!(terrain.fault().is_some_and(|fault| fault.contains(cause) && fault.contains("billod compile")));
    }

    // A damaged cache entry reports itself once, and is then made again.
    let source = desk.field("a.tif", &field);
    let terrain = desk.open(&source).unwrap().terrain;
    let entry = desk.cache().join(&names_in(&desk.cache())[0]);
    let mut bytes = fs::read(&entry).unwrap();
    bytes[100] ^= 1;
    fs::write(&entry, bytes).unwrap();
    assert!(heights(&terrain) != bits(&field.heights) && terrain.fault().unwrap().contains("open the terrain again"));
    assert!(heights(&desk.open(&source).unwrap().terrain) == bits(&field.heights));
}

#[test]
fn every_alteration_or_truncation_of_a_compiled_terrain_is_noticed() {
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(11));
    let whole = fs::read(desk.field("a.billod", &land(uvec2(150, 40)))).unwrap();
    for _ in 0..600 {
        let (mut bytes, len) = (whole.clone(), whole.len());
        // The header, the index and the description are small, and get a share of their own.
        let at = [random.usize(..40), random.usize(..len), len - random.usize(1..600)][random.usize(..3)];
        match random.u8(..4) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, random.u8(..)),
            2 => bytes[at] ^= 1 << random.u8(..8),
            _ => bytes[at..].iter_mut().take(random.usize(1..99)).for_each(|byte| *byte ^= random.u8(1..)),
        }
        let message = match desk.open(&desk.file("a.billod", bytes)) {
            Ok(Opened { terrain, .. }) => {
                heights(&terrain);
                terrain.fault().unwrap_or_else(|| panic!("a change at byte {at} of {len} went unnoticed")).to_owned()
            }
            Err(error) => error.to_string(),
        };
        assert!(
            message.contains("a.billod") && message.contains("damaged") && message.contains("billod compile"),
            "{message}"
        );
    }
}

/// Writes a compiled terrain again with right checksums, after changes to its description and its tiles.
fn forged(whole: &Path, edit: impl FnOnce(&mut serde_json::Value), mut alter: impl FnMut(&mut Vec<u8>)) -> PathBuf {
    let (records, out) = (Records::open(whole).unwrap(), whole.with_file_name("forged.billod"));
    let (count, mut content) = (records.count() as usize, records.content(|_| true).unwrap());
    edit(&mut content);
    let tile = |number| {
        let mut bytes = records.read(number, |bytes| Some(bytes.to_vec())).unwrap();
        alter(&mut bytes);
        Record::new(number, bytes)
    };
    records::write(&out, count, None, |writer| writer.put((0..count).map(tile).collect()).map(|()| content)).unwrap();
    out
}

#[test]
fn right_checksums_over_wrong_contents_give_an_error_or_finite_ground() {
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(5));
    let whole = desk.path("a.billod");
    compile(&[fixture("same-mask.tif")], &ReadOptions::default(), &whole, QUIET.progress).unwrap();
    for (place, value) in [
        ("/corners/0/0", f32::INFINITY.to_bits()),
        ("/grid/map/map_from_sample/0", 0),
        ("/grid/size/0", 2),
        ("/grid/spacing/1", 0),
        ("/summary/min", 9000),
        ("/surface/footprint/1/0", 9000),
        ("/surface/robust_range/1", 9000),
        ("/surface/tiles", 9000),
    ] {
        let path = forged(&whole, |content| *content.pointer_mut(place).unwrap() = value.into(), |_| ());
        assert!(desk.open(&path).is_err_and(|error| error.cause.contains("description is wrong")), "{place}");
    }
    let mut faults = 0;
    for _ in 0..300 {
        let alter = |bytes: &mut Vec<u8>| {
            let at = random.usize(..4 * bytes.len());
            bytes.get_mut(at).into_iter().for_each(|byte| *byte = random.u8(..));
        };
        // The list of tiles is read on opening.
        let Ok(Opened { terrain, .. }) = desk.open(&forged(&whole, |_| (), alter)) else { continue };
        let terrain = Arc::new(terrain);
        assert!(mesh(&terrain).vertices.iter().all(|vertex| !vertex.height.is_infinite()));
        faults += usize::from(terrain.fault().is_some());
    }
    assert!((1..300).contains(&faults), "{faults}");
}
