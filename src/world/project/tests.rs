use glam::dvec3;

use super::*;

fn read(text: &str) -> Result<Project, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("typed.billod-project");
    std::fs::write(&path, text).unwrap();
    let mut project = Project::read(&path).map_err(|error| error.to_string())?;
    let files = project.layers.iter_mut().flat_map(|layer| &mut layer.files);
    files.for_each(|file| *file = file.strip_prefix(folder.path()).unwrap().into());
    Ok(project)
}

fn settings_of(project: &Project) -> Settings {
    let mut settings = Settings::default();
    settings.put_all(project.settings.clone()).unwrap();
    settings
}

#[test]
fn a_project_comes_back_from_its_file_after_its_folder_is_moved() {
    let home = tempfile::tempdir().unwrap();
    let [old, new] = ["old", "new"].map(|name| home.path().canonicalize().unwrap().join(name));
    ["maps", "work"].iter().for_each(|name| std::fs::create_dir_all(old.join(name)).unwrap());
    let files = ["maps/a = \"b\" #1.tif", "work/Château, 2.glb", "maps/007"];
    let mut settings = Settings::default();
    settings.set("exaggeration", "2.5").unwrap();
    settings.set("planes", "1 0 0 4; 0 1 0 2").unwrap();
    settings.set("texture", old.join("maps/photo.jpg").to_str().unwrap()).unwrap();
    let camera =
        Camera { eye: dvec3(1.0 / 3.0, -2e7, 1e-5), heading: 200_f64.to_radians(), pitch: -12.5_f64.to_radians() };
    let entry = |i: usize| LayerEntry { files: vec![old.join(files[i])], is_shown: i != 1, is_origin: i == 2 };
    let project = Project {
        unasked_urls: Vec::new(),
        file: None,
        layers: (0..3).map(entry).collect(),
        settings: settings.changes(&Settings::default()),
        camera: Some(camera),
        bookmarks: ["1,500", "auto", " it's \"here\" # = [x] \\"]
            .map(|name| Bookmark { name: name.into(), camera })
            .into(),
    };
    project.write(&old.join("work/trip.billod-project")).unwrap();
    std::fs::rename(&old, &new).unwrap();

    let back = Project::of(&[new.join("work/trip.billod-project")]).unwrap();
    assert_eq!((back.camera, &back.bookmarks), (project.camera, &project.bookmarks));
    let found = [new.join("work/..").join(files[0]), new.join(files[1]), new.join("work/..").join(files[2])];
    let expected = found.into_iter().zip(project.layers).map(|(file, entry)| LayerEntry { files: vec![file], ..entry });
    assert_eq!(back.layers, Vec::from_iter(expected));
    settings.set("texture", new.join("work/../maps/photo.jpg").to_str().unwrap()).unwrap();
    assert_eq!(settings_of(&back), settings);
}

#[test]
fn a_typed_project_reads_as_a_clean_one() {
    let clean = "version = 1\n[view]\neye = [1.5, 2, 3]\npitch = -2.5\n[[layer]]\nfiles = [\"a b.tif\"]\nshown = false\n\
        [settings]\nlook.style = \"slope\"\n";
    let typed = "\u{feff}Version=1\r\n\r\n[View]\r\n\tEYE = 1,5; 2; 3 # here\r\npitch = -2,5\r\n[[Layer]]\r\nfiles = a b.tif\r\n\
        shown = No\r\n[settings.look]\r\nstyle = Slope";
    let [clean, typed] = [clean, typed].map(|text| read(text).unwrap());
    assert_eq!((clean.camera.unwrap().eye.x, settings_of(&clean).look.style), (1.5, crate::config::Style::Slope));
    assert_eq!((clean.camera, &clean.layers, settings_of(&clean)), (typed.camera, &typed.layers, settings_of(&typed)));
}

#[test]
fn a_wrong_project_names_its_line_and_its_fault() {
    for (text, expected) in [
        ("", "no version"),
        ("shape = 3\nversion = 2", "line 2: this project is from a newer billod"),
        (
            "version = 1\n[[layer]]\nfile = a.tif",
            "line 3: a project has no `layer.file`. The nearest name is `layer.files`",
        ),
        ("version = 1\n[[layer]]\nfiles = a.tif\n[[layer]]\nshown = no", "a [[layer]] has no `files`"),
        ("version = 1\n[[bookmark]]\nname = top", "line 3: this view has no `eye`"),
        ("version = 1\n[view]\npitch = 100", "line 3: 100 is not between -90 and 90"),
        ("version = 1\n[settings]\nfov = 400", "line 3: `camera.fov`: 400 is not between"),
        ("version = 1\n[settings]\ncache_folder = here", "line 3: `memory.cache_folder` is each user's own"),
    ] {
        let error = read(text).err().unwrap_or_default();
        assert!(error.contains(expected), "{error}");
    }
}
