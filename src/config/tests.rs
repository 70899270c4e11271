use super::*;

fn load(text: &str) -> Result<Settings, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let mut settings = Settings::default();
    settings.load(file.path()).map(|()| settings).map_err(|error| error.to_string())
}

#[test]
fn the_guide_covers_every_setting() {
    fn leaves(value: &serde_json::Value) -> Vec<String> {
        let sections = value.as_object().unwrap().iter();
        sections
            .flat_map(|(section, all)| all.as_object().unwrap().keys().map(move |name| format!("{section}.{name}")))
            .collect()
    }
    let mut listed: Vec<_> = guide::all().map(|setting| setting.key()).collect();
    let mut held = leaves(&serde_json::to_value(Settings::default()).unwrap());
    listed.sort();
    held.sort();
    assert_eq!(listed, held);
}

#[test]
fn the_printed_config_reads_back() {
    let mut settings = Settings::default();
    assert_eq!(load(&settings.to_commented_toml()), Ok(settings.clone()));
    for (key, text) in
        [("spacing", "2,3"), ("water_level", "-4"), ("keys.quit", "[\"ctrl++\", \"esc\\u0061pe\"]"), ("draw", "points")]
    {
        settings.set(key, text).unwrap();
    }
    assert_eq!(settings.changes(&Settings::default()).len(), 4);
    assert_eq!(load(&settings.to_commented_toml()), Ok(settings));
}

#[test]
fn a_typed_config_reads_as_a_clean_one() {
    let clean = load(
        "[detail]\npixel_error = 1.5\nnormal_test = false\n[look]\nstyle = \"slope\"\n[window]\nsize = [640, 480]",
    )
    .unwrap();
    assert_eq!((clean.detail.pixel_error, clean.look.style, clean.window.size.x), (1.5, Style::Slope, 640));
    let typed = "\u{feff}size = 640x480\r\n[Detail]\r\n\r\n\tPixel-Error=1,5 # px\r\nNORMAL_TEST = False\r[LOOK]\rstyle = Slope";
    assert_eq!(load(typed), Ok(clean));
}

#[test]
fn an_array_may_have_a_line_for_each_item_whatever_they_hold() {
    let text = "texture = [\n  \"https://a.example/b.tif?key=c\",\n  'https://a.example/d.tif?e=f'\n]\n\"fov\" = 50\n'style' = slope";
    let settings = load(text).unwrap();
    assert_eq!(
        settings.look.texture,
        ["https://a.example/b.tif?key=c", "https://a.example/d.tif?e=f"].map(PathBuf::from)
    );
    assert_eq!(settings.camera.fov, 50.0);
}

#[test]
fn a_wrong_key_or_value_names_its_line_and_the_nearest() {
    for (text, expected) in [
        (
            "[detail]\n\npixel_eror = 2",
            "line 3: there is no setting `detail.pixel_eror`; the nearest is `detail.pixel_error`",
        ),
        ("[look]\nfov = 50", "the nearest is `camera.fov`"),
        ("[look]\nstyle = \"slop\"", "the nearest is `slope`"),
        ("[keys]\nquit = \"Ctrl+PagUp\"", "line 2: `keys.quit`: `PagUp` is not a key; the nearest is `PageUp`"),
        ("[camera]\nfov = 400", "400 is not between 1 and 170"),
        ("[detail]\nfar = 1,500", "could be 1500 or 1.500"),
        ("[detail]\nnear = nan", "not a number"),
        ("\n[detail\n", "line 2"),
    ] {
        let error = load(text).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
#[cfg(unix)]
fn an_image_whose_name_is_not_utf_8_leaves_the_other_settings_usable() {
    let name = PathBuf::from(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9.png"));
    let mut settings = Settings::default();
    settings.look.set_drapes([(name.clone(), 1.0)]);
    settings.set("fov", "50").unwrap();
    assert_eq!(settings.changes(&Settings::default()).len(), 2);
    assert_eq!(settings.look.texture, [name]);
}

#[test]
fn keys_find_their_actions() {
    let action = |settings: &Settings, chord: &str| settings.keys.action(&chord.parse().unwrap());
    let defaults = Settings::default();
    for row in Action::TABLE {
        assert!(!defaults.keys.chords(row).is_empty());
        assert!(
            defaults.keys.chords(row).iter().all(|chord| defaults.keys.action(chord) == Some(row.action)),
            "{}",
            row.name
        );
    }
    assert_eq!(action(&defaults, "shift+up"), Some(Action::Forward));
    assert_eq!(action(&defaults, "ctrl+w"), None);
    assert_eq!(action(&load("[keys]\nforward = \"w\"").unwrap(), "W"), Some(Action::Forward));
}

#[test]
fn using_a_control_never_shows_or_hides_one_above_it() {
    use self::control::Group;
    use self::guide::{Setting, SettingKind};

    let values = |setting: &Setting| match setting.kind {
        SettingKind::Flag => vec!["true".to_owned(), "false".into()],
        SettingKind::Choice(names) => names().iter().map(|&name| name.into()).collect(),
        SettingKind::Number(low, high) | SettingKind::Whole(low, high) => vec![low.to_string(), high.to_string()],
        _ => vec![],
    };
    let in_order = Group::TABLE.iter().flat_map(|&(group, page, ..)| {
        guide::all().filter(move |setting| setting.control.group == group).map(move |setting| (page, setting))
    });
    let rows: Vec<_> = in_order.filter(|(_, setting)| !values(setting).is_empty()).collect();
    let (mut random, mut settings, mut changes) = (fastrand::Rng::with_seed(3), Settings::default(), 0);
    for _ in 0..2000 {
        let used = random.usize(..rows.len());
        let (page, setting) = rows[used];
        let before = settings.clone();
        _ = settings.set(&setting.key(), &random.choice(values(&setting)).unwrap());
        for (i, (other_page, other)) in rows.iter().enumerate() {
            let has_changed = (other.control.applies)(&before) != (other.control.applies)(&settings);
            assert!(!has_changed || i > used || *other_page != page, "{} moves {}", other.key(), setting.key());
            changes += u32::from(has_changed);
        }
    }
    assert!(changes > 50);
}
