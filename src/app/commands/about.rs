//! What billod says of itself: its version and adapters, its completions and its man page.

use clap::CommandFactory;

use crate::app::cli::Cli;
use crate::app::options::Options;
use crate::app::{Failure, print};
use crate::render::Gpu;

pub fn version(is_verbose: bool, options: &Options) -> Result<(), Failure> {
    print(concat!("billod ", env!("CARGO_PKG_VERSION")))?;
    if !is_verbose {
        return Ok(());
    }
    print(format_args!(
        "system   {} on {}, {} threads",
        std::env::consts::OS,
        std::env::consts::ARCH,
        rayon::current_num_threads()
    ))?;
    options.config_files().iter().try_for_each(|file| print(format_args!("config   {}", file.display())))?;
    let adapters = Gpu::adapters();
    if adapters.is_empty() {
        print("adapter  none found")?;
    }
    adapters.iter().try_for_each(|info| {
        print(format_args!("adapter  {} ({:?}, {:?}) {}", info.name, info.backend, info.device_type, info.driver_info))
    })
}

pub fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "billod", &mut script);
    print(String::from_utf8_lossy(&script))
}

pub fn man_page() -> Result<(), Failure> {
    let mut page = Vec::new();
    clap_mangen::Man::new(Cli::command()).render(&mut page).map_err(|error| Failure::Work(error.to_string()))?;
    print(String::from_utf8_lossy(&page))
}
