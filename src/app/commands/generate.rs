//! `billod generate`: the demo's parts, as files.

use std::path::PathBuf;

use super::{as_usage, with_progress};
use crate::app::Failure;
use crate::formats::{export, model, tiled};
use crate::generate::citadel;
use crate::generate::demo::{DEMO_SAMPLES, DEMO_SEED};
use crate::generate::mountains::Mountains;
use crate::stream::file;

#[derive(clap::Args)]
pub struct Generate {
    what: Generated,
    /// .tif, .png or .billod for the terrain, .obj for the citadel
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Along each side of the terrain [default: 2049]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=262_145))]
    samples: Option<u32>,
    /// The same seed gives the same result
    #[arg(long, value_name = "S", default_value_t = DEMO_SEED)]
    seed: u64,
}

#[derive(Clone, clap::ValueEnum)]
enum Generated {
    Terrain,
    Citadel,
}

impl Generate {
    pub fn run(&self) -> Result<(), Failure> {
        if let Generated::Citadel = self.what {
            if self.samples.is_some() {
                return Err(Failure::Usage("the citadel does not use --samples; leave it out".into()));
            }
            as_usage(export::check_extension(&self.output, "the citadel", &["obj"]))?;
            file::check_writable(&self.output)?;
            return Ok(model::write_obj(&self.output, &citadel(self.seed).scene)?);
        }
        as_usage(export::check_extension(&self.output, "heights", &["tif", "tiff", "png", "billod"]))?;
        let (range, grid) = (Mountains::new(self.seed), Mountains::grid(self.samples.unwrap_or(DEMO_SAMPLES)));
        Ok(with_progress("Generating", |progress| {
            tiled::write_rows(&self.output, &grid, &|row, heights| range.fill_row(row, heights), progress)
        })?)
    }
}
