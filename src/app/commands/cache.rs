//! `billod cache`: the tiles kept for files that are too large for the memory budget, and what was fetched by URL.

use crate::app::options::Options;
use crate::app::{Failure, print};
use crate::stream::cache;
use crate::stream::file::printable;

#[derive(clap::Args)]
pub struct Cache {
    #[arg(default_value = "list")]
    task: CacheTask,
}

#[derive(Clone, clap::ValueEnum)]
enum CacheTask {
    List,
    Clear,
}

impl Cache {
    pub fn run(&self, options: &Options) -> Result<(), Failure> {
        let memory = options.settings()?.memory;
        let folder = memory
            .for_tiles()
            .cache_folder
            .ok_or(Failure::Work("this user has no cache folder; set memory.cache_folder".into()))?;
        if let CacheTask::Clear = self.task {
            cache::clear(&folder)?;
        }
        let entries = cache::list(&folder);
        for entry in &entries {
            let days = entry.used.elapsed().unwrap_or_default().as_secs() / 86_400;
            let source = printable(&entry.source.to_string_lossy());
            print(format_args!("{:>9.1} MB  used {days} days ago  {source}", entry.bytes as f64 / 1e6))?;
        }
        let total = entries.iter().map(|entry| entry.bytes).sum::<u64>() as f64 / 1e6;
        print(format_args!("{total:>9.1} MB  of {} in {}", memory.cache_size, folder.display()))
    }
}
