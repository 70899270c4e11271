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
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists() && (anchor.is_empty() || has_heading(&target, anchor)), "{page:?} links to {link}");
        }
    }
    assert!(commands >= 10);
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let text = std::fs::read_to_string(page).unwrap().to_lowercase();
    let is_kept = |character: char| character.is_alphanumeric() || " -_".contains(character);
    let mut headings = text.lines().filter_map(|line| line.strip_prefix('#')?.split_once(' '));
    headings.any(|(_, title)| title.replace(|character| !is_kept(character), "").replace(' ', "-") == anchor)
}

#[test]
fn completions_the_man_page_and_the_diagnosis_are_printed() {
    let home = Home::new();
    assert!(home.succeeds("completions bash").contains("--pixel-error"));
    assert!(home.succeeds("man").contains(".TH billod 1"));
    let (version, diagnosis) = (home.succeeds("--version"), home.succeeds("--version --verbose"));
    assert!(version.lines().count() == 1 && diagnosis.starts_with(&version) && diagnosis.contains("\nadapter "));
}

/// The table that opens `docs/architecture.md` lists the modules from the top down.
#[test]
fn each_module_imports_only_from_the_rows_below_it() {
    fn check(path: &Path, forbidden: &[&str]) -> usize {
        let name = path.file_stem().unwrap().to_str().unwrap();
        if ["tests", "testing", "samples"].contains(&name) {
            return 0;
        }
        if path.is_dir() {
            return std::fs::read_dir(path).unwrap().map(|entry| check(&entry.unwrap().path(), forbidden)).sum();
        }
        let source = std::fs::read_to_string(path).unwrap();
        let lines = source.lines().take_while(|line| *line != "mod tests {");
        for line in lines.filter(|line| !line.trim_start().starts_with("//")) {
            let names = |module: &&str| {
                line.split("crate::").skip(1).any(|rest| rest.split([':', ';', ')']).next() == Some(module))
            };
            assert!(!forbidden.iter().any(names), "{}: {line}", path.display());
        }
        1
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let rows = page.split("\n## ").next().unwrap().lines().filter(|line| line.starts_with("| `"));
    let (mut above, mut checked) = (Vec::new(), 0);
    for row in rows {
        let modules: Vec<_> = row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2).collect();
        above.extend(&modules);
        for module in modules {
            let path = root.join("src").join(module);
            let forbidden: Vec<_> = above.iter().copied().filter(|&other| other != module).collect();
            checked += check(&if path.is_dir() { path } else { path.with_extension("rs") }, &forbidden);
        }
    }
    assert!(checked > 200, "only {checked} files");
}
