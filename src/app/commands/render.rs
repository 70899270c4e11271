//! `billod render`: settled frames, written to files.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{as_usage, open_viewer, protect};
use crate::app::options::Options;
use crate::app::{Failure, report};
use crate::formats::export;
use crate::navigation::{CameraPath, PathFile};
use crate::render::{Output, Target};
use crate::stream::file;
use crate::viewer::Viewer;
use crate::world::project::Project;

const FRAMES_PER_SECOND: f64 = 30.0;

#[derive(clap::Args)]
pub struct Render {
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The picture. With --path, frames are numbered: OUT-0001.png and on
    #[arg(short, long, value_name = "OUT.png")]
    output: PathBuf,
    /// Also write float32 metres along the view axis, infinite for sky
    #[arg(long, value_name = "OUT.tif")]
    depth: Option<PathBuf>,
    /// Also write the frame's counts
    #[arg(long, value_name = "OUT.json")]
    stats: Option<PathBuf>,
    /// How many frames to take along --path [default: 30 a second]
    #[arg(long, value_name = "N", requires = "path", value_parser = clap::value_parser!(u32).range(1..))]
    frames: Option<u32>,
}

impl Render {
    pub fn run(&self, options: &Options) -> Result<(), Failure> {
        let options = &options.with_project(&Project::of(&self.files)?);
        as_usage(export::check_picture_path(&self.output))?;
        self.depth.iter().try_for_each(|depth| as_usage(export::check_depth_path(depth)))?;
        if self.stats.as_ref().is_some_and(|stats| *stats == self.output || Some(stats) == self.depth.as_ref()) {
            return Err(Failure::Usage("--stats has the name of another output; give it its own".into()));
        }
        let settings = options.settings()?;
        let path = options.path.as_deref().map(PathFile::read).transpose()?;
        let named = |name: &PathBuf, number| if path.is_some() { numbered(name, number) } else { name.clone() };
        for output in [&self.output].into_iter().chain(&self.depth).chain(&self.stats) {
            file::check_writable(&named(output, 1))?;
        }
        let Viewer { mut world, mut renderer, .. } = open_viewer(&self.files, settings, options)?;
        let inputs =
            [world.content().sources.clone(), options.config_files(), options.path.iter().cloned().collect()].concat();

        let gpu = renderer.gpu.clone();
        let picture = Target::new(&gpu, world.size, Output::Picture { antialiased: world.settings.is_antialiased() });
        let depth = self.depth.as_ref().map(|name| (name, Target::new(&gpu, world.size, Output::Depth)));
        let route = path.as_ref().map(|file| world.layers().locate_path(file)).transpose()?;
        let route = route.unwrap_or(CameraPath::starting_at(world.camera));
        let count = self.frames.unwrap_or((route.duration() * FRAMES_PER_SECOND) as u32 + 1);
        let mut has_blurred = false;
        for (number, camera) in (1..).zip(route.frames(count)) {
            let named = |name: &PathBuf| {
                let name = named(name, number);
                protect(&inputs, [&name]).map(|()| name)
            };
            let names = (
                named(&self.output)?,
                self.depth.as_ref().map(named).transpose()?,
                self.stats.as_ref().map(named).transpose()?,
            );
            world.camera = camera;
            let frame = world.settle().map_err(Failure::Work)?;
            let sent = renderer.draw(&frame, &[&picture], None)?;
            export::write_picture(&names.0, &picture.read_picture(&gpu)?)?;
            if let Some((name, (_, target))) = names.1.zip(depth.as_ref()) {
                renderer.draw(&frame, &[target], None)?;
                export::write_depth(&name, world.size, &target.read_depth(&gpu, frame.main().view.far)?)?;
            }
            if let Some(name) = names.2 {
                let stats = serde_json::json!({
                    "culling": world.settings.scene.culling,
                    "culling_used": frame.main().stats.culling,
                    "terrain_triangles": frame.main().stats.terrain_triangles,
                    "scene_triangles": sent.scene_triangles,
                    "draw_calls": sent.draw_calls,
                    "nodes_tested": frame.main().stats.nodes_tested,
                    "pixel_error": world.settings.detail.pixel_error,
                    "pixel_error_guaranteed": frame.main().stats.unbounded.is_none(),
                    "pixel_error_note": frame.main().stats.unbounded,
                    "texture_bytes": frame.main().stats.texture_bytes,
                    "texture_note": frame.main().stats.blurred,
                    "eye": camera.eye,
                    "look_at": world.earth().ahead_of(camera, 100.0),
                    "sun": [frame.daylight.sun_azimuth, frame.daylight.sun_elevation],
                    "adapter": gpu.name(),
                });
                file::write_atomically(&name, |out| writeln!(out, "{stats:#}"))?;
            }
            if let Some(reason) = &frame.main().stats.unbounded
                && number == 1
            {
                report("warning", format_args!("the pixel error is not guaranteed: {reason}"));
            }
            if let Some(reason) = &frame.main().stats.blurred
                && !std::mem::replace(&mut has_blurred, true)
            {
                report("warning", format_args!("textures are blurred: {reason}"));
            }
        }
        Ok(())
    }
}

fn numbered(path: &Path, number: u32) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number:04}."));
    name.push(path.extension().unwrap_or_default());
    path.with_file_name(name)
}
