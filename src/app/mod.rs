//! The command line, the window and the commands that need none.

mod cli;
mod commands;
mod lessons;
mod options;
mod usage;
mod window;

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use self::cli::{Cli, Command};
use self::commands::about;
use crate::formats::FileError;
use crate::render::{DeviceFault, GpuError};
use crate::stream::file;
use crate::viewer::ViewerError;

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Work(String),
    /// It has been reported already.
    #[error("nothing could be opened")]
    Reported,
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Gpu(#[from] GpuError),
    #[error(transparent)]
    Viewer(#[from] ViewerError),
}

/// Runs the program on the process's arguments.
pub fn run() -> ExitCode {
    let mut cli = usage::with_own_help(Cli::command());
    let matches = cli.get_matches_mut();
    let Cli { files, options, command, version, verbose } =
        Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    prepare_process();
    let outcome = match command {
        _ if version => about::version(verbose, &options),
        _ if let Err(unused) = usage::check(&cli, &matches) => Err(unused),
        None => window::run(files, options),
        Some(_) if !files.is_empty() => Err(Failure::Usage("put the command before the files".into())),
        Some(Command::Render(render)) => render.run(&options),
        Some(Command::Info(info)) => info.run(&options),
        Some(Command::Export(export)) => export.run(&options),
        Some(Command::Viewshed(viewshed)) => viewshed.run(&options),
        Some(Command::Bench(bench)) => bench.run(&options),
        Some(Command::Compile(compile)) => compile.run(&options),
        Some(Command::Cache(cache)) => cache.run(&options),
        Some(Command::Completions { shell }) => about::completions(shell),
        Some(Command::Man) => about::man_page(),
        Some(Command::Generate(generate)) => generate.run(),
        Some(Command::Config) => options.settings().and_then(|settings| print(settings.to_commented_toml().trim_end())),
    };
    // The window may close on a job that is still writing.
    file::remove_drafts_for_exit();
    let Err(failure) = outcome else { return ExitCode::SUCCESS };
    if !matches!(failure, Failure::Reported) {
        report("error", &failure);
    }
    ExitCode::from(if matches!(failure, Failure::Usage(_)) { 2 } else { 1 })
}

/// What only a program may do to its process, and a library never.
fn prepare_process() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !DeviceFault::is_echoing() {
            usual(panic);
        }
    }));
    // If a handler can't be set, an interrupt ends the program as usual.
    #[cfg(unix)]
    if let Ok(mut signals) =
        signal_hook::iterator::Signals::new([signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM])
    {
        std::thread::spawn(move || {
            for signal in &mut signals {
                file::remove_drafts_for_exit();
                _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });
    }
    #[cfg(windows)]
    let _ = ctrlc::try_set_handler(|| {
        file::remove_drafts_for_exit();
        std::process::exit(1);
    });
    if let Some(level) = std::env::var("BILLOD_LOG").ok().and_then(|level| level.parse::<tracing::Level>().ok()) {
        let spans = tracing_subscriber::fmt::format::FmtSpan::CLOSE;
        tracing_subscriber::fmt().with_max_level(level).with_span_events(spans).with_writer(std::io::stderr).init();
    }
}

/// A line of results. A reader that has stopped listening is no failure.
fn print(text: impl Display) -> Result<(), Failure> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Failure::Work(format!("cannot print: {error}")))
        }
        _ => Ok(()),
    }
}

fn report(kind: &str, text: impl Display) {
    _ = writeln!(std::io::stderr(), "{kind}: {text}");
}
