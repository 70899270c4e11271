//! The terrain beside the `martini` crate, and its triangle count beside greedy splitting.
//!
//! `BILLOD_TERRAIN` names the file to measure on; without it, the demo's range at 4097² is used.
//! `martini` is left out where the grid is not 2^k + 1 square, which it needs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use billod::formats::read_elevation;
use billod::generate::Mountains;
use billod::terrain::{Detail, Goal, Heightfield, Mesher, Patch, Terrain};
use criterion::{Criterion, SamplingMode};
use glam::{DVec2, DVec3, dvec2};

use crate::greedy;

const PIXEL_ERROR: f64 = 2.0;
/// Places across the terrain, and metres above it.
const EYES: [(DVec2, f64); 3] = [(dvec2(0.5, 0.5), 50.0), (dvec2(0.25, 0.625), 300.0), (dvec2(0.75, 0.125), 1500.0)];

/// Has criterion measure `work`, and returns its median in seconds, or NaN if it was filtered out.
fn timed<T>(criterion: &mut Criterion, name: &str, mut work: impl FnMut() -> T) -> f64 {
    let mut times = Vec::new();
    let mut group = criterion.benchmark_group("terrain");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    group.warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(2));
    group.bench_function(name, |bencher| {
        bencher.iter_custom(|rounds| {
            let first = times.len();
            times.extend((0..rounds).map(|_| time(&mut work)));
            Duration::from_secs_f64(times[first..].iter().sum())
        });
    });
    median(times)
}

fn time<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    let _result = std::hint::black_box(work());
    started.elapsed().as_secs_f64()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

fn triangles(patches: &[Arc<Patch>]) -> f64 {
    patches.iter().map(|patch| patch.triangles.len() as f64).sum()
}

fn field() -> Heightfield {
    match std::env::var_os("BILLOD_TERRAIN") {
        Some(file) => read_elevation(file.as_ref(), &Default::default(), &|_| ()).unwrap().field,
        None => Mountains::new(1).heightfield(4097),
    }
}

pub fn measure(criterion: &mut Criterion) {
    let field = field();
    let preparation = timed(criterion, "prepare", || Terrain::new(&field));
    if preparation.is_nan() {
        return;
    }
    let terrain = Arc::new(Terrain::new(&field));
    let focal_length = 540.0 / 30_f64.to_radians().tan();
    let goal = Goal::View { detail: Detail { pixel_error: PIXEL_ERROR, ..Detail::default() }, focal_length };
    let above = |place: DVec2, height: f64| {
        DVec3::new(place.x, terrain.height_at(place).unwrap_or(terrain.summary.mean) + height, place.y)
    };
    let eyes = EYES.map(|(share, height)| above(share * terrain.grid.extent(), height));
    let mesher = || Mesher::new(terrain.clone(), goal, 1.0);

    let count = eyes.iter().map(|&eye| triangles(&mesher().update(eye))).sum::<f64>() / 3.0;
    let floor =
        eyes.iter().map(|&eye| greedy::triangles(&field, eye, focal_length / PIXEL_ERROR) as f64).sum::<f64>() / 3.0;
    let rebuild = timed(criterion, "rebuild three views", || eyes.map(|eye| mesher().update(eye))) / 3.0;
    // Five seconds at 60 frames a second, at the viewer's own speed: its height above the ground each second.
    let flights = EYES.iter().flat_map(|&(share, height)| {
        let mut mesher = mesher();
        let places = (0..300).map(move |frame| dvec2(-0.8, 0.6) * height * f64::from(frame) / 60.0);
        let eyes: Vec<_> = places.map(|moved| above(share * terrain.grid.extent() + moved, height)).collect();
        eyes.into_iter().map(move |eye| time(|| mesher.update(eye))).skip(1)
    });
    let update = median(flights.collect());

    let row = |work: &str, figure: String, ratio: f64, target: &str| {
        println!("| {work} | {figure} | {ratio:.2}× | {target} |")
    };
    println!(
        "\n| Terrain {} × {} | billod and its peer | Ratio | Target |\n|---|---|---|---|",
        field.size.x, field.size.y
    );
    row("Triangles at 2 px", format!("{count:.0}; greedy floor {floor:.0}"), count / floor, "1.15× or less");
    row(
        "Median update in flight",
        format!("{:.3} ms; full rebuild {:.2} ms", update * 1e3, rebuild * 1e3),
        rebuild / update,
        "5×",
    );
    println!("| Memory | {:.2} bytes a sample | | 8 or less |", terrain.memory() as f64 / field.heights.len() as f64);
    if field.size.x != field.size.y || !(field.size.x - 1).is_power_of_two() {
        return;
    }

    let set_up = time(|| martini::Martini::new(field.size.x));
    let mut peer = martini::Martini::new(field.size.x);
    let height = |x: usize, z: usize| f64::from(field.at(x as u32, z as u32));
    let errors = timed(criterion, "martini errors", || peer.create_terrain(height));
    let tile = peer.create_terrain(height);
    let mut mesh = |error: f64| tile.construct_mesh(&mut peer, error, &mut |(x, z)| (x, 0.0, z)).1.len() as f64 / 3.0;
    // The error at which it makes about as many triangles as we do.
    let error = (0..80).map(|step| 64.0 * 0.85_f64.powi(step)).find(|&error| mesh(error) >= count).unwrap_or(0.0);
    let (ours, theirs) = (count / rebuild, mesh(error) / timed(criterion, "martini mesh", || mesh(error)));
    row(
        "Full rebuild",
        format!("{:.0}; martini {:.1} million triangles/s", ours / 1e6, theirs / 1e6),
        ours / theirs,
        "6×",
    );
    row(
        "Preparation",
        format!("{:.0} ms; martini's errors {:.0} ms", preparation * 1e3, errors * 1e3),
        errors / preparation,
        "7×",
    );

    if let Some((billod, file)) = option_env!("CARGO_BIN_EXE_billod").zip(std::env::var_os("BILLOD_TERRAIN")) {
        // Given the same number, martini's true error is larger than ours, so it has less to do.
        let folder = tempfile::tempdir().unwrap();
        let mut export = std::process::Command::new(billod);
        export
            .arg("export")
            .arg(file)
            .args(["--no-config", "--max-error", "4", "-o"])
            .arg(folder.path().join("mesh.ply"));
        let ours = median((0..5).map(|_| time(|| assert!(export.output().unwrap().status.success()))).collect());
        let theirs = set_up + errors + time(|| mesh(4.0));
        row(
            "`export --max-error 4`, whole process",
            format!("{:.0} ms; martini in memory {:.0} ms", ours * 1e3, theirs * 1e3),
            theirs / ours,
            "3×",
        );
    }
}
