//! The manual's commands run as written.

use std::path::Path;

use crate::{Home, asset};

/// Blocks marked `console` are whole sessions, from an empty folder that has `assets/`, and need no window.
#[test]
fn every_session_in_the_docs_runs() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages =
        std::fs::read_dir(root.join("docs")).unwrap().map(|page| page.unwrap().path()).chain([root.join("README.md")]);
    let mut commands = 0;
    for page in pages.filter(|page| page.is_file()) {
        let text = std::fs::read_to_string(&page).unwrap();
        let home = Home::new();
        home.write("assets/museum.plan", asset("museum.plan"));
        let sessions = text.split("```console").skip(1).filter_map(|rest| rest.split("```").next());
        for line in sessions.flat_map(str::lines).filter_map(|line| line.strip_prefix("$ billod ")) {
            let (arguments, saved_as) =
                line.split_once(" > ").map_or((line, None), |(arguments, name)| (arguments, Some(name)));
            let printed = home.succeeds(arguments);
            if let Some(name) = saved_as {
                home.write(name, &printed);
            }
            commands += 1;
        }
        for target in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|target| !target.starts_with("http"))
        {
            assert!(page.with_file_name("").join(target).exists(), "{} links to {target}", page.display());
        }
    }
    assert!(commands >= 10);
}

#[test]
fn completions_the_man_page_and_the_diagnosis_are_printed() {
    let home = Home::new();
    assert!(home.succeeds("completions bash").contains("--pixel-error"));
    assert!(home.succeeds("man").contains(".TH billod 1"));
    let (version, diagnosis) = (home.succeeds("--version"), home.succeeds("--version --verbose"));
    assert!(version.lines().count() == 1 && diagnosis.starts_with(&version) && diagnosis.contains("\nadapter "));
}
