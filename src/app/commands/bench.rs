//! `billod bench`: flies a path, settling and drawing every frame, and times each stage.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::open_viewer;
use crate::app::options::Options;
use crate::app::{Failure, print, report};
use crate::config::Culling;
use crate::navigation::{Camera, CameraPath, PathFile};
use crate::render::{Clock, Output, Renderer, Sent, Target};
use crate::viewer::Viewer;
use crate::world::model::Structure;
use crate::world::project::Project;
use crate::world::{Stats, World};

#[derive(clap::Args)]
pub struct Bench {
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// How many frames to spread along the path
    #[arg(long, value_name = "N", default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    frames: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Serialize)]
struct Spread {
    median: f64,
    p99: f64,
}

impl Spread {
    /// By nearest rank. `None` of no values.
    fn of(values: impl Iterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<_> = values.collect();
        values.sort_by(f64::total_cmp);
        let rank = |percent: usize| values.get((values.len() * percent).div_ceil(100).checked_sub(1)?).copied();
        Some(Self { median: rank(50)?, p99: rank(99)? })
    }
}

#[derive(Serialize)]
struct Row {
    culling: Culling,
    frames: u32,
    /// Of the model's structures that the mode uses.
    build_ms: f64,
    memory_bytes: usize,
    /// From the finished mesh to the finished picture. The window meshes beside this, on the worker.
    frame_ms: Option<Spread>,
    /// The part of that which the render thread spends culling, uploading and recording.
    cpu_ms: Option<Spread>,
    gpu_ms: Option<Spread>,
    cull_ms: Option<Spread>,
    lod_update_ms: Option<Spread>,
    triangles: Option<Spread>,
    nodes_tested: Option<Spread>,
    draw_calls: Option<Spread>,
    adapter: String,
}

struct Sample {
    frame: Duration,
    cpu: Duration,
    gpu: Option<Duration>,
    sent: Sent,
    stats: Stats,
}

impl Bench {
    pub fn run(&self, options: &Options) -> Result<(), Failure> {
        let (options, every_mode) = options.with_project(&Project::of(&self.files)?).without_culling_all();
        let settings = options.settings()?;
        let path = options.path.as_deref().map(PathFile::read).transpose()?;
        let viewer = open_viewer(&self.files, settings, &options)?;
        viewer.check_single_tile().map_err(|error| Failure::Usage(error.to_string()))?;
        let Viewer { mut world, mut renderer, .. } = viewer;
        let path = match path {
            Some(file) => world.layers().locate_path(&file)?,
            None if options.aim().is_given() => CameraPath::starting_at(world.camera),
            None => world.tour(),
        };
        world.build(Structure::Lod);
        let modes = if every_mode { Culling::ALL.to_vec() } else { vec![world.settings.scene.culling] };
        let rows = modes
            .into_iter()
            .map(|culling| self.measure(&mut world, &mut renderer, &path, culling))
            .collect::<Result<Vec<_>, _>>()?;
        if self.json {
            return print(format_args!("{:#}", serde_json::json!(rows)));
        }
        report("adapter", renderer.gpu.name());
        let headings = ["frame ms", "cpu ms", "gpu ms", "cull ms", "LOD ms", "triangles", "tests"]
            .map(|heading| format!("{heading:>16}"));
        print(format_args!("culling  build ms  memory MB{}  (median/p99)", headings.concat()))?;
        rows.iter().try_for_each(|row| {
            let cells = [
                (row.frame_ms, 2),
                (row.cpu_ms, 2),
                (row.gpu_ms, 2),
                (row.cull_ms, 3),
                (row.lod_update_ms, 2),
                (row.triangles, 0),
                (row.nodes_tested, 0),
            ];
            let cells = cells.map(|(spread, digits)| {
                spread.map_or("-".into(), |at| format!("{:.digits$}/{:.digits$}", at.median, at.p99))
            });
            let name = row.culling.name();
            let megabytes = row.memory_bytes as f64 / 1e6;
            print(format_args!(
                "{name:<8}{:>9.1}{megabytes:>11.2}{}",
                row.build_ms,
                cells.map(|cell| format!(" {cell:>15}")).concat()
            ))
        })
    }

    fn measure(
        &self,
        world: &mut World,
        renderer: &mut Renderer,
        path: &CameraPath,
        culling: Culling,
    ) -> Result<Row, Failure> {
        world.settings.scene.culling = culling;
        if culling == Culling::Auto {
            world.build(Structure::Rooms);
        }

        let gpu = renderer.gpu.clone();
        let target = Target::new(&gpu, world.size, Output::Picture { antialiased: world.settings.is_antialiased() });
        let clock = Clock::new(&gpu);
        let mut fly = |camera: Camera| -> Result<Sample, Failure> {
            world.camera = camera;
            let frame = world.settle().map_err(Failure::Work)?;
            let started = Instant::now();
            let sent = renderer.draw(&frame, &[&target], clock.as_ref())?;
            let cpu = started.elapsed() + frame.main().stats.cull_time;
            gpu.wait(None)?;
            let whole = started.elapsed() + frame.main().stats.cull_time;
            Ok(Sample {
                frame: whole,
                cpu,
                gpu: clock.as_ref().map(|clock| clock.read(&gpu)).transpose()?,
                sent,
                stats: frame.main().stats.clone(),
            })
        };
        // The first frame builds what the mode needs, compiles shaders and uploads everything.
        fly(path.at(0.0))?;
        let samples = path.frames(self.frames).map(&mut fly).collect::<Result<Vec<_>, _>>()?;
        let (build, memory_bytes) =
            world.layers().models().next().map(|(_, model)| model.cost(culling)).unwrap_or_default();
        let times = |time: fn(&Sample) -> Option<Duration>| {
            Spread::of(samples.iter().filter_map(time).map(|time| time.as_secs_f64() * 1e3))
        };
        let counts = |count: fn(&Sample) -> f64| Spread::of(samples.iter().map(count));
        Ok(Row {
            culling,
            frames: self.frames,
            build_ms: build.as_secs_f64() * 1e3,
            memory_bytes,
            frame_ms: times(|sample| Some(sample.frame)),
            cpu_ms: times(|sample| Some(sample.cpu)),
            gpu_ms: times(|sample| sample.gpu),
            cull_ms: times(|sample| Some(sample.stats.cull_time)),
            lod_update_ms: times(|sample| Some(sample.stats.update_time)),
            triangles: counts(|sample| (sample.stats.terrain_triangles + sample.sent.scene_triangles) as f64),
            nodes_tested: counts(|sample| sample.stats.nodes_tested.into()),
            draw_calls: counts(|sample| sample.sent.draw_calls.into()),
            adapter: gpu.name(),
        })
    }
}
