//! `billod info`: what a file holds.

use std::path::PathBuf;

use serde_json::json;

use crate::app::cli::Options;
use crate::app::{Failure, print};
use crate::formats::elevation;

#[derive(clap::Args)]
pub struct Info {
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Info {
    pub fn run(&self, options: &Options) -> Result<(), Failure> {
        let read = elevation::read(&self.file, &options.settings()?.elevation, &|_| ())?;
        let (grid, summary) = (read.field.grid(), read.summary);
        if self.json {
            return print(format_args!(
                "{:#}",
                json!({
                    "kind": "terrain",
                    "width": grid.size.x,
                    "height": grid.size.y,
                    "spacing": grid.spacing,
                    "min": summary.min,
                    "max": summary.max,
                    "mean": summary.mean,
                    "voids": summary.voids,
                    "assumptions": read.assumptions,
                })
            ));
        }
        let extent = grid.extent();
        print(format_args!("terrain   {} × {} samples, {} voids", grid.size.x, grid.size.y, summary.voids))?;
        print(format_args!("spacing   {:.3} m east, {:.3} m south", grid.spacing.x, grid.spacing.y))?;
        print(format_args!("extent    {:.1} × {:.1} m", extent.x, extent.y))?;
        print(format_args!("heights   {:.2} to {:.2} m, mean {:.3} m", summary.min, summary.max, summary.mean))?;
        read.assumptions.iter().try_for_each(|assumption| print(format_args!("assumed   {assumption}")))
    }
}
