//! Which of the shared options each command uses. Any other is wrong usage, so that none is passed over in silence.

use clap::ArgMatches;
use clap::parser::ValueSource;

use super::Failure;

const CAMERA: &[&str] = &["eye", "look_at", "heading", "pitch", "path"];
const READING: &[&str] =
    &["spacing", "height_range", "height_scale", "encoding", "band", "nodata", "raw_width", "raw_type", "byte_order"];
const SETTINGS: &[&str] = &["config", "set"];
/// With `--eye`, they decide an export's detail.
const DETAIL: &[&str] = &["pixel_error", "fov", "size"];
const MESHES: &[&str] = &["max_error", "max_triangles", "print_width", "print_base"];
/// The options that decide whether others are used.
const DECIDING: [&str; 3] = ["eye", "path", "style"];

enum Uses {
    Only(&'static [&'static [&'static str]]),
    AllBut(&'static [&'static [&'static str]]),
}

fn uses(command: &str, is_given: impl Fn(&str) -> bool) -> Uses {
    const EXPORT: &[&str] =
        &["eye", "exaggeration", "texture", "texture_opacity", "style", "crop", "print_width", "print_base"];
    match command {
        // A path is the camera.
        "render" | "bench" if is_given("path") => {
            Uses::AllBut(&[&["eye", "look_at", "heading", "pitch", "crop"], MESHES])
        }
        "render" => Uses::AllBut(&[MESHES]),
        "bench" => Uses::AllBut(&[&["crop"], MESHES]),
        "info" => Uses::Only(&[SETTINGS, READING, &["up", "texture"]]),
        "export" if is_given("eye") && is_given("style") => Uses::Only(&[SETTINGS, READING, EXPORT, DETAIL, &["time"]]),
        "export" if is_given("eye") => Uses::Only(&[SETTINGS, READING, EXPORT, DETAIL]),
        "export" if is_given("style") => Uses::Only(&[SETTINGS, READING, EXPORT, MESHES, &["size", "time"]]),
        "export" => Uses::Only(&[SETTINGS, READING, EXPORT, MESHES]),
        "viewshed" => Uses::Only(&[SETTINGS, READING, &["eye", "crop"]]),
        "compile" => Uses::Only(&[SETTINGS, READING, &["up", "crop"]]),
        "billod" => Uses::AllBut(&[&["crop"]]),
        "config" => Uses::AllBut(&[CAMERA]),
        "cache" => Uses::Only(&[SETTINGS]),
        "generate" | "completions" | "man" => Uses::Only(&[]),
        _ => Uses::AllBut(&[]),
    }
}

fn is_used(command: &str, option: &str, is_given: impl Fn(&str) -> bool) -> bool {
    match uses(command, is_given) {
        // Leaving the config out is never in vain, so scripts can always say it.
        _ if option == "no_config" => true,
        Uses::Only(groups) => groups.concat().contains(&option),
        Uses::AllBut(groups) => !groups.concat().contains(&option),
    }
}

/// Leaves out of each command's help the options that it never uses.
pub(super) fn with_own_help(mut cli: clap::Command) -> clap::Command {
    // This gives the commands their copies of the shared options.
    cli.build();
    cli.mut_subcommands(|command| {
        let name = command.get_name().to_owned();
        command.mut_args(|option| {
            let is_used_with = |other: &str| is_used(&name, option.get_id().as_str(), |given| given == other);
            let is_unused = option.is_global_set() && ![""].into_iter().chain(DECIDING).any(is_used_with);
            option.hide(is_unused)
        })
    })
}

/// The window uses every option but the crop, which its panel has for exports.
pub(super) fn check(cli: &clap::Command, matches: &ArgMatches) -> Result<(), Failure> {
    let (command, matches) = matches.subcommand().unwrap_or(("billod", matches));
    let is_given = |name: &str| matches.value_source(name) == Some(ValueSource::CommandLine);
    if is_given("max_error") && is_given("max_triangles") {
        return Err(Failure::Usage("--max-triangles is in place of --max-error; give one of them".into()));
    }
    if command == "export" && is_given("print_base") && !is_given("print_width") {
        return Err(Failure::Usage("--print-base is for a print; give --print-width too".into()));
    }
    let mut shared = cli.get_arguments().filter(|option| option.is_global_set()).map(|option| option.get_id().as_str());
    let Some(unused) = shared.find(|name| is_given(name) && !is_used(command, name, is_given)) else { return Ok(()) };
    let is_used_if_toggled = |other: &&str| is_used(command, unused, |name| is_given(name) != (name == *other));
    let condition = match DECIDING.into_iter().find(is_used_if_toggled) {
        Some(other) if is_given(other) => format!(" with --{other}"),
        Some(other) => format!(" without --{other}"),
        None => String::new(),
    };
    Err(Failure::Usage(format!("`{command}` does not use --{}{condition}; leave it out", unused.replace('_', "-"))))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::super::cli::Cli;
    use super::*;

    fn checked(line: &str) -> Result<(), String> {
        let matches = Cli::command().try_get_matches_from(["billod"].into_iter().chain(line.split(' '))).unwrap();
        check(&Cli::command(), &matches).map_err(|failure| failure.to_string())
    }

    #[test]
    fn a_command_s_help_lists_only_what_it_uses() {
        let help = |command| with_own_help(Cli::command()).try_get_matches_from(["billod", command, "--help"]);
        let [export, cache] = ["export", "cache"].map(|command| help(command).unwrap_err().to_string());
        assert!(["--output", "--print-width", "--pixel-error", "--time"].iter().all(|name| export.contains(name)));
        assert!(!export.contains("--culling") && !cache.contains("--eye") && cache.contains("--set"));
    }

    #[test]
    fn an_option_that_a_command_would_not_use_is_named() {
        for (line, words) in [
            ("info a --style slope", "`info` does not use --style;"),
            ("--time 2027-06-21T07:00Z info a", "--time"),
            ("export a -o b --look-at 1,2,3", "--look-at;"),
            ("export a -o b --pixel-error 2", "--pixel-error without --eye"),
            ("export a -o b --time 2027-06-21T07:00Z", "--time without --style"),
            ("render -o b --path p --heading 3", "--heading with --path"),
            ("export a -o b --eye 1,2,3 --max-error 2", "--max-error with --eye"),
            ("export a -o b --max-triangles 9 --max-error 2", "one of them"),
            ("viewshed a -o b --eye 1,2,3 --exaggeration 2", "--exaggeration;"),
            ("bench a --crop 1,2,3,4", "--crop;"),
            ("compile a -o b --at 1,2,3", "--at"),
            ("generate terrain -o b --spacing 2", "--spacing"),
            ("config --eye 1,2,3", "--eye"),
            ("cache --size 9x9", "--size"),
        ] {
            assert!(checked(line).is_err_and(|error| error.contains(words)), "{line}");
        }
        for line in [
            "a --eye 1,2,3 --path p",
            "export a -o b --eye 1N,2E --pixel-error 2",
            "export a -o b --eye 1N,2E --style natural --time 2027-06-21T07:00Z",
            "--no-config man",
            "info a --up z --band 2",
            "config --fov 33",
        ] {
            assert_eq!(checked(line), Ok(()));
        }
    }
}
