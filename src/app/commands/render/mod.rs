//! `billod render`: settled frames, written to files.

mod frames;
mod layout;
mod outputs;

use std::path::PathBuf;

use self::frames::FrameWriter;
use self::layout::Paper;
use self::outputs::Outputs;
use super::open_viewer;
use crate::app::Failure;
use crate::app::options::Options;
use crate::config::typed;
use crate::formats::export;
use crate::navigation::{CameraPath, PathFile};
use crate::world::project::Project;

#[derive(clap::Args)]
pub struct Render {
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A picture: .png, .jpg or .tif. With --path, a film (.mp4, .webm or .gif) or numbered frames: OUT-0001.png and on
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Also write float32 metres along the view axis, infinite for sky
    #[arg(long, value_name = "OUT.tif")]
    depth: Option<PathBuf>,
    /// Also write the frame's counts
    #[arg(long, value_name = "OUT.json")]
    stats: Option<PathBuf>,
    /// In place of --size, at --dpi or else 300: A0 to A6 or letter, lying down unless as in A4-portrait, or 210x99mm
    #[arg(long, value_name = "SIZE", value_parser = Paper::parse)]
    paper: Option<Paper>,
    /// How many frames to take along --path [default: 30 a second, or 25 for a GIF]
    #[arg(long, value_name = "N", requires = "path", value_parser = clap::value_parser!(u32).range(1..))]
    frames: Option<u32>,
    /// How long --path takes [default: its own times, else 20]
    #[arg(long, value_name = "S", requires = "path", value_parser = seconds)]
    seconds: Option<f64>,
}

fn seconds(text: &str) -> Result<f64, String> {
    match typed::number(text)? {
        seconds if (0.01..1e6).contains(&seconds) => Ok(seconds),
        seconds => Err(format!("{seconds} is not between 0.01 and a million")),
    }
}

impl Render {
    pub fn run(&self, typed: &Options) -> Result<(), Failure> {
        let options = &layout::with_defaults(typed, &Project::of(&self.files)?, self.paper)?;
        let outputs = Outputs::new(self, options.path.is_some())?;
        let path = options.path.as_deref().map(PathFile::read).transpose()?;
        outputs.check_writable()?;
        let mut viewer = open_viewer(&self.files, options.settings()?, options)?;
        let header = layout::lay_out(&mut viewer.world, options)?;

        let mut route = match path {
            Some(file) => viewer.world.layers().locate_path(&file)?,
            None => CameraPath::starting_at(viewer.world.camera),
        };
        if let Some(seconds) = self.seconds {
            route = route.lasting(seconds);
        }
        let usual_rate = outputs.usual_rate();
        let frames = self.frames.unwrap_or((route.duration() * usual_rate + 1e-6) as u32 + 1);
        let rate = match self.frames {
            Some(frames) if route.duration() > 0.0 => f64::from(frames) / route.duration(),
            _ => usual_rate,
        };
        let sources = viewer.world.content().sources.clone();
        outputs.protect(&[sources, options.config_files(), Vec::from_iter(options.path.clone())].concat(), frames)?;
        FrameWriter { outputs: &outputs, header: &header, route: &route, frames, rate }.run(&mut viewer)?;
        if let Some(ground) = viewer.world.layers().ground() {
            export::name_system(&self.output, header.map, ground.terrain.definition())?;
        }
        Ok(())
    }
}
