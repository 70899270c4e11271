//! The entry point of the `files` fuzz target, and a seeded mutation test that needs no fuzzer.

use std::path::Path;

use glam::DVec3;

use crate::config::{Culling, Settings, typed};
use crate::formats::colour_ramp::ColourRamp;
use crate::formats::elevation::pyramid::exercise::{exercise_file, exercise_name};
use crate::formats::vector;
use crate::navigation::{Input, PathFile};
use crate::stream::file;
use crate::world::project::{self, Project};
use crate::world::{Content, World};

/// Reads a file of any kind, uses what it holds and throws the result away.
pub fn read_any(path: &Path) {
    let mut settings = Settings::default();
    settings.memory.cache_size = 0.0;
    match file::extension(path).as_str() {
        "toml" => {
            let mut read = settings.clone();
            _ = read.load(path).map(|()| read.to_commented_toml());
            on_ground(&[], path, settings);
        }
        "ramp" => _ = ColourRamp::read(path).map(|ramp| ramp.stops([0.0, 100.0])),
        "typed" => file::text(&file::read(path).unwrap_or_default()).lines().for_each(read_typed),
        #[cfg(feature = "network")]
        "reply" => crate::stream::exercise_reply(&file::read(path).unwrap_or_default()),
        "pmtiles" => {
            _ = file::read(path).and_then(crate::formats::pmtiles::exercise);
            exercise_file(path, &settings.elevation);
            open(path, settings);
        }
        _ if project::is_project(path) => _ = Project::read(path),
        _ if vector::is_vector(path) => on_ground(&[path], path, settings),
        _ => open(path, settings),
    }
}

/// As an option or the go-to box would.
fn read_typed(line: &str) {
    exercise_name(line);
    _ = typed::pasted_position(line);
    _ = ColourRamp::parse(line).map(|ramp| ramp.stops([0.0, 100.0]));
    if let Some((name, value)) = line.split_once('=') {
        _ = Settings::default().set(name, value);
    }
}

/// Lays the layers on a small terrain around 42.5° N, 1.5° E, and flies over it along a path or a track.
fn on_ground(layers: &[&Path], flown: &Path, mut settings: Settings) {
    let ground = flown.with_file_name("ground.asc");
    _ = std::fs::write(&ground, "ncols 3 nrows 3 xllcenter 1 yllcenter 42 cellsize 0.5 1 2 3 4 900 6 7 8 9");
    let files = Vec::from_iter([&*ground].iter().chain(layers).map(|file| file.to_path_buf()));
    let Ok(content) = Content::open(&files, &settings, &|_| ()) else { return };
    _ = PathFile::read(flown).and_then(|file| content.layers.locate_path(&file)).map(|path| path.frames(3).last());
    if !layers.is_empty() {
        settings.vectors.profile = true;
        settings.window.size = glam::UVec2::splat(200);
        _ = World::headless(settings, content).settle();
    }
}

fn open(path: &Path, mut settings: Settings) {
    let extension = file::extension(path);
    // A compiled model is opened whole, and then with so little memory that it is streamed.
    let is_compiled = extension == "billod";
    for budget in [settings.memory.budget, 0.005].into_iter().take(1 + usize::from(is_compiled)) {
        settings.memory.budget = budget;
        settings.scene.overlay = true;
        let Ok(content) = Content::open(&[path.into()], &settings, &|_| ()) else { return };
        if content.layers.models().next().is_none() || !(is_compiled || extension == "plan") {
            return;
        }
        let mut world = World::headless(settings.clone(), content);
        for culling in [Culling::Octree, Culling::Bsp, Culling::Portal].repeat(2) {
            world.settings.scene.culling = culling;
            _ = world.settle();
            world.layers().pick(world.camera.eye, world.camera.forward());
            world.camera.eye = world.camera.eye.lerp(world.layers().bounds().centre(), 0.6);
        }
        world.settings.walk.walking = true;
        _ = world.step(&Input { movement: DVec3::Z, ..Default::default() }, 0.1);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::PathBuf;

    use fastrand::Rng;

    use super::*;
    use crate::formats::{ReadOptions, elevation, exercise};

    const FOLDERS: [&str; 3] = ["fuzz/seeds", "tests/data", "tests/stored"];
    const LARGEST_SEED: u64 = 100_000;
    /// Files that are read for the sake of another of the same stem.
    const SIDECARS: [&str; 10] = ["drc", "prj", "hdr", "tfw", "xml", "msk", "dbf", "cpg", "mtl", "ktx2"];
    const NUMBERS: [&str; 12] = [
        "0",
        "-1",
        "1e308",
        "-1e308",
        "1e-320",
        "nan",
        "inf",
        "4294967295",
        "65536",
        "90",
        "-180",
        "99999999999999999999",
    ];
    const WORDS: [u64; 7] = [0, 1, 0x7f, 0x80, 0xffff, 0x7fff_ffff, u64::MAX];

    fn mutate(bytes: &mut Vec<u8>, random: &mut Rng) {
        // Headers are where most is decided.
        let reach = if random.bool() { bytes.len().min(600) } else { bytes.len() };
        let at = random.usize(..=reach);
        let end = (at + random.usize(1..40)).min(bytes.len());
        let is_numeral = |byte: &u8| b"0123456789.-".contains(byte);
        match random.u32(..10) {
            0 => bytes.truncate(at),
            1 => _ = bytes.drain(at..end),
            2 => {
                let (copy, to) = (bytes[at..end].to_vec(), random.usize(..=bytes.len()));
                bytes.splice(to..to, copy);
            }
            3 | 4 => {
                let word = WORDS[random.usize(..WORDS.len())].to_le_bytes();
                bytes[at..end].iter_mut().zip(&word[..1 << random.u32(..4)]).for_each(|(byte, new)| *byte = *new);
            }
            5 | 6 => bytes[at..end].iter_mut().take(1).for_each(|byte| *byte ^= 1 << random.u32(..8)),
            _ if bytes.contains(&0) => bytes[at..end].iter_mut().take(1).for_each(|byte| *byte = random.u8(..)),
            _ => {
                let start = at + bytes[at..].iter().take_while(|byte| !is_numeral(byte)).count();
                let length = bytes[start..].iter().take_while(|byte| is_numeral(byte)).count();
                bytes.splice(start..start + length, NUMBERS[random.usize(..NUMBERS.len())].bytes());
            }
        }
    }

    /// `BILLOD_MUTATIONS=100..200` runs other rounds, and `BILLOD_SEEDS=.kml` only the seeds with that in their name. A
    /// round alters each seed once.
    #[test]
    fn altered_files_of_every_kind_give_a_result_or_an_error() {
        let rounds = std::env::var("BILLOD_MUTATIONS").unwrap_or("0..2".into());
        let [first, end] = <[&str; 2]>::from(rounds.split_once("..").unwrap()).map(|end| end.parse::<u64>().unwrap());
        let (wanted, scratch) = (std::env::var("BILLOD_SEEDS").unwrap_or_default(), tempfile::tempdir().unwrap());
        let folders =
            FOLDERS.iter().flat_map(|name| fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap());
        let copy = |from: PathBuf| {
            let to = scratch.path().join(from.file_name()?);
            (fs::copy(from, &to).ok()? <= LARGEST_SEED).then_some(to)
        };
        let mut seeds = Vec::from_iter(folders.filter_map(|entry| copy(entry.unwrap().path())));
        seeds.sort();
        assert!(seeds.len() > 100);
        let name = |path: &Path| path.file_name().unwrap().to_string_lossy().into_owned();
        let stem = |path: &Path| name(path).split('.').next().map(String::from);
        let is_sidecar = |path: &Path| SIDECARS.contains(&file::extension(path).as_str());
        let mut failures = Vec::new();
        for (round, seed) in (first..end).flat_map(|round| seeds.iter().map(move |seed| (round, seed))) {
            let owner = seeds.iter().find(|other| is_sidecar(seed) && !is_sidecar(other) && stem(other) == stem(seed));
            let (opened, sound) = (owner.unwrap_or(seed), fs::read(seed).unwrap());
            if !name(seed).contains(&wanted) {
                continue;
            }
            let (mut bytes, mut random) = (sound.clone(), Rng::with_seed(round << 32 | sound.len() as u64));
            (0..random.u32(1..4)).for_each(|_| mutate(&mut bytes, &mut random));
            fs::write(seed, bytes).unwrap();
            eprintln!("{} in round {round}", name(seed));
            let read = || match elevation::EXTENSIONS.contains(&file::extension(opened).as_str()) {
                true => exercise(std::slice::from_ref(opened), &ReadOptions::default(), (round as usize % 2) << 28),
                false => read_any(opened),
            };
            failures.extend(std::panic::catch_unwind(read).err().map(|_| (name(seed), round)));
            fs::write(seed, sound).unwrap();
        }
        assert_eq!(failures, []);
    }
}
