//! A control for every setting, made from the settings' guide.

use egui::{DragValue, Slider, SliderClamping, Ui};
use toml::Value;

use crate::config::guide::{HUGE, Setting, SettingKind};
use crate::geometry::WorldBox;
use crate::navigation::Surroundings;
use crate::world::World;
use crate::world::terrain::Palette;

/// Each heading, and the sections whose controls go under it.
const GROUPS: [(&str, &[&str]); 8] = [
    ("Look", &["look"]),
    ("Light", &["light"]),
    ("Detail", &["detail"]),
    ("Culling", &["scene", "tree", "bsp"]),
    ("Camera", &["camera"]),
    ("Walking", &["walk"]),
    ("Window", &["window", "memory"]),
    ("File", &["elevation", "model"]),
];

pub(super) fn show(ui: &mut Ui, world: &mut World) {
    let content = world.content().clone();
    let applies = |setting: &Setting| match setting.section {
        _ if matches!(setting.kind, SettingKind::Size | SettingKind::Planes) => false,
        "elevation" => content.layers.ground().is_some(),
        "tree" | "bsp" | "model" => content.layers.models().next().is_some(),
        _ => true,
    };
    for (heading, sections) in GROUPS {
        let notes = if heading == "File" { [&content.warnings[..], &content.assumptions].concat() } else { Vec::new() };
        let title = if notes.is_empty() {
            heading.into()
        } else {
            format!("{heading}, and what was assumed ({})", notes.len())
        };
        egui::CollapsingHeader::new(title).id_salt(heading).show_unindented(ui, |ui| {
            notes.iter().take(100).for_each(|note| _ = ui.label(note));
            let values: Vec<_> = world.settings.values().filter(|(setting, _)| applies(setting)).collect();
            egui::Grid::new(heading).num_columns(2).min_col_width(100.0).show(ui, |ui| {
                for (setting, value) in values.iter().filter(|(setting, _)| sections.contains(&setting.section)) {
                    let mut edited = value.clone();
                    ui.label(setting.name[..1].to_uppercase() + &setting.name[1..].replace('_', " "))
                        .on_hover_text(setting.help);
                    ui.horizontal(|ui| control(ui, *setting, &mut edited, world));
                    ui.end_row();
                    if edited != *value {
                        // A value that the guide refuses, such as a range upside down, is simply not taken.
                        _ = world
                            .settings
                            .set(&setting.key(), &edited.map_or("auto".into(), |value| value.to_string()));
                    }
                }
            });
        });
    }
}

fn control(ui: &mut Ui, setting: Setting, value: &mut Option<Value>, world: &World) {
    if let SettingKind::File = setting.kind {
        return file_name(ui, value);
    }
    if setting.is_optional() {
        let mut is_set = value.is_some();
        let unset = if ["water_level", "far_plane"].contains(&setting.name) { "off" } else { "auto" };
        if ui.checkbox(&mut is_set, if value.is_some() { "" } else { unset }).changed() {
            *value = is_set.then(|| first_value(setting, world));
        }
        ui.spacing_mut().slider_width -= 24.0;
    }
    match (setting.kind, value) {
        (_, Some(Value::Boolean(on))) => _ = ui.checkbox(on, ""),
        (SettingKind::Number(low, high), Some(Value::Float(number))) => match slider_range(setting, low, high, world) {
            Some((from, to)) => {
                let slider = Slider::new(number, from..=to)
                    .logarithmic(from >= 0.0 && high >= 100.0 && high != 360.0 && high != HUGE);
                ui.add(slider.smallest_positive(0.1).max_decimals(3).clamping(SliderClamping::Never));
            }
            None => drag(ui, number),
        },
        (SettingKind::Whole(low, high), Some(Value::Integer(number))) => {
            _ = ui.add(DragValue::new(number).range(low..=high).speed(0.1))
        }
        (SettingKind::Choice(names), Some(Value::String(chosen))) => {
            egui::ComboBox::from_id_salt(setting.name).selected_text(chosen.as_str()).show_ui(ui, |ui| {
                names().iter().for_each(|&name| _ = ui.selectable_value(chosen, name.into(), name));
            });
        }
        (_, Some(Value::Array(pair))) => {
            for number in pair {
                if let Value::Float(number) = number {
                    drag(ui, number);
                }
            }
        }
        _ => {}
    }
}

fn drag(ui: &mut Ui, number: &mut f64) {
    let speed = number.abs().max(0.1) * 0.01;
    ui.add(DragValue::new(number).speed(speed).max_decimals(4).update_while_editing(false));
}

/// The part of a setting's range that is worth sliding over. More can be typed.
fn slider_range(setting: Setting, low: f64, high: f64, world: &World) -> Option<(f64, f64)> {
    let heights = world.layers().ground().map(|ground| ground.terrain.robust_range());
    match setting.name {
        "water_level" | "snow_line" => heights.map(|[low, high]| (low.into(), high.into())),
        "exaggeration" => Some((0.1, 20.0)),
        "pixel_error" => Some((0.25, 32.0)),
        _ => (high < HUGE).then_some((low, high)),
    }
}

/// Where a setting starts when it is first set: as near as can be to what was automatic.
fn first_value(setting: Setting, world: &World) -> Value {
    let terrain = world.layers().ground().map(|ground| &ground.terrain);
    let palette = terrain.map(|terrain| Palette::new(terrain, &world.settings.look));
    let WorldBox { min: low, max: high } = world.layers().true_to_scale().bounds();
    match (setting.name, setting.kind, palette.zip(terrain)) {
        ("water_level", ..) => (low.y + (high.y - low.y) * 0.15).round().into(),
        ("far_plane", ..) => low.distance(high).ceil().into(),
        ("snow_line", _, Some((palette, _))) => palette.snow_line.round().into(),
        ("contour_interval", _, Some((palette, _))) => palette.contour_interval.into(),
        ("spacing", _, Some((_, terrain))) => terrain.grid.spacing.to_array().to_vec().into(),
        ("raw_width", _, Some((_, terrain))) => terrain.grid.size.x.into(),
        ("nodata", ..) => 0.0.into(),
        (_, SettingKind::Span | SettingKind::Pair(..), _) => vec![0.0, high.y.ceil().max(1.0)].into(),
        (_, SettingKind::Choice(names), _) => names()[0].into(),
        _ => 1.into(),
    }
}

/// Taken when the typing ends, so that half a name is never opened.
fn file_name(ui: &mut Ui, value: &mut Option<Value>) {
    let id = ui.next_auto_id();
    let current = || value.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned();
    let mut typed = ui.data_mut(|data| data.remove_temp::<String>(id)).unwrap_or_else(current);
    let response = ui.add(egui::TextEdit::singleline(&mut typed).hint_text("a path").desired_width(140.0));
    if response.lost_focus() {
        *value = Some(typed.trim().into());
    } else if response.has_focus() {
        ui.data_mut(|data| data.insert_temp(id, typed));
    }
}
