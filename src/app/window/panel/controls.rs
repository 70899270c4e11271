//! A control for every setting, made from its description in the settings' guide.

use egui::{DragValue, SliderClamping, Ui, vec2};
use toml::Value;

use super::widgets::{self, ROW_HEIGHT};
use crate::config::control::{self, Group, Needs, Page, Slider, Start, Unset};
use crate::config::guide::{self, Setting, SettingKind};
use crate::geometry::WorldBox;
use crate::stream::file;
use crate::world::World;
use crate::world::terrain::Palette;

const NUMBER_WIDTH: f32 = 66.0;
const CHOICE_WIDTH: f32 = 132.0;

/// The controls of one page that apply, under their headings.
pub(super) fn page(ui: &mut Ui, world: &mut World, page: Page, is_software: bool) {
    let applies = |(setting, _): &(Setting, _)| {
        is_met(setting.control.needs, world, is_software) && (setting.control.applies)(&world.settings)
    };
    let values: Vec<_> = world.settings.values().filter(applies).collect();
    for &(group, _, heading, is_open) in Group::TABLE.iter().filter(|row| row.1 == page) {
        let mut rows = values.iter().filter(|(setting, _)| setting.control.group == group).peekable();
        if rows.peek().is_some() {
            widgets::fold(ui, heading, is_open, |ui| {
                rows.for_each(|(setting, value)| edit(ui, world, *setting, value))
            });
        }
    }
}

/// The control of the setting that has this key.
pub(super) fn row(ui: &mut Ui, world: &mut World, key: &str) {
    let wanted = guide::find(key).expect("the panel names only settings that exist").key();
    if let Some((setting, value)) = world.settings.values().find(|(setting, _)| setting.key() == wanted) {
        edit(ui, world, setting, &value);
    }
}

fn is_met(needs: Needs, world: &World, is_software: bool) -> bool {
    let layers = world.layers();
    let has_model = layers.models().next().is_some();
    let has_extension = |extensions: &[&str]| {
        world.content().files.iter().any(|file| extensions.contains(&file::extension(file).as_str()))
    };
    match needs {
        Needs::Nothing => true,
        Needs::Terrain => layers.ground().is_some(),
        Needs::TerrainWithVoids => {
            layers.terrains().any(|(layer, ground)| !layer.files.is_empty() && ground.terrain.summary.voids > 0)
        }
        Needs::MappedTerrain => layers.terrains().any(|(_, ground)| ground.surface.is_some()),
        Needs::TerrainFile => layers.terrains().any(|(layer, _)| !layer.files.is_empty()),
        Needs::HeaderlessFile => has_extension(&["raw", "r8", "r16", "r32"]),
        Needs::Model => has_model,
        Needs::ModelFile => layers.models().any(|(layer, _)| !layer.files.is_empty()),
        Needs::VectorFile => layers.vectors().next().is_some(),
        Needs::FloorPlan => has_extension(&["plan"]),
        Needs::SoftwareAdapter => is_software,
        Needs::ModelOnSoftware => has_model && is_software,
        Needs::Never => false,
    }
}

fn edit(ui: &mut Ui, world: &mut World, setting: Setting, value: &Option<Value>) {
    let mut edited = value.clone();
    ui.push_id(setting.key(), |ui| match setting.kind {
        SettingKind::Flag => flag(ui, setting, &mut edited),
        SettingKind::Choice(names) => choice(ui, setting, names(), &mut edited),
        SettingKind::File | SettingKind::Text(_) => typed_text(ui, setting, &mut edited),
        SettingKind::Number(..) | SettingKind::Whole(..) | SettingKind::Pair(..) | SettingKind::Span => {
            numbers(ui, setting, &mut edited, world)
        }
        _ => {}
    });
    if edited != *value {
        // A value that the guide refuses, such as a range upside down, is simply not taken.
        _ = world.settings.set(&setting.key(), &edited.map_or("auto".into(), |value| value.to_string()));
    }
}

/// The label at the left, and what `add` adds from the right.
fn labelled(ui: &mut Ui, setting: Setting, add: impl FnOnce(&mut Ui)) {
    widgets::line(ui, |ui| _ = ui.add(egui::Label::new(setting.label()).truncate()).on_hover_text(setting.help), add);
}

fn flag(ui: &mut Ui, setting: Setting, value: &mut Option<Value>) {
    labelled(ui, setting, |ui| {
        if let Some(Value::Boolean(is_on)) = value {
            widgets::switch(ui, is_on, &setting.label());
        }
    });
}

fn choice(ui: &mut Ui, setting: Setting, names: &[&str], value: &mut Option<Value>) {
    let unset = setting.is_optional().then_some(None);
    let choices = unset.into_iter().chain(names.iter().map(|&name| Some(Value::from(name))));
    labelled(ui, setting, |ui| {
        let menu = egui::ComboBox::from_id_salt("choice").width(CHOICE_WIDTH).truncate();
        let menu = menu.selected_text(setting.wording(value.as_ref())).show_ui(ui, |ui| {
            for choice in choices {
                let words = setting.wording(choice.as_ref());
                ui.selectable_value(value, choice, words);
            }
        });
        menu.response.accessible_name(setting.label());
    });
}

/// Boxes to type in, over any slider. Its size is the same whether it is set or not, and using it sets it.
fn numbers(ui: &mut Ui, setting: Setting, value: &mut Option<Value>, world: &World) {
    let mut is_set = value.is_some();
    let start = value.clone().unwrap_or_else(|| start_of(setting, world));
    let is_pair = start.is_array();
    let items = start.as_array().map_or(std::slice::from_ref(&start), Vec::as_slice);
    let before: Vec<f64> =
        items.iter().filter_map(|item| item.as_float().or(item.as_integer().map(|whole| whole as f64))).collect();
    let mut numbers = before.clone();
    // What is worked out while a file is read is not known here.
    let is_known = is_set || !matches!(setting.control.start, Start::At(_) | Start::HeightRange);
    let (is_optional, is_off_when_unset) = (setting.is_optional(), setting.control.unset == Unset::Off);
    let opacity = if is_set { 1.0 } else { 0.45 };

    labelled(ui, setting, |ui| {
        if is_optional && is_off_when_unset {
            widgets::switch(ui, &mut is_set, &setting.label());
        } else if is_optional {
            is_set ^= widgets::chip(ui, !is_set, "Auto").accessible_name(setting.label() + ": auto").clicked();
        }
        ui.multiply_opacity(opacity);
        for number in numbers.iter_mut().rev().filter(|_| is_known) {
            number_box(ui, setting, number, if is_pair { 0.8 * NUMBER_WIDTH } else { NUMBER_WIDTH });
        }
    });
    if let [number] = &mut numbers[..] {
        ui.scope(|ui| {
            ui.multiply_opacity(opacity);
            slider(ui, setting, number, world);
        });
    }
    let as_value = |&number: &f64| match setting.kind {
        SettingKind::Whole(..) => Value::from(number.round() as i64),
        _ => Value::from(number),
    };
    *value = match &numbers[..] {
        _ if numbers == before => is_set.then_some(start),
        [number] => Some(as_value(number)),
        _ => Some(numbers.into()),
    };
}

fn number_box(ui: &mut Ui, setting: Setting, number: &mut f64, width: f32) {
    let is_whole = matches!(setting.kind, SettingKind::Whole(..));
    let speed = (number.abs() * 0.01).max(if is_whole { 0.1 } else { 0.001 });
    let mut field = DragValue::new(number).speed(speed).suffix(setting.control.unit).update_while_editing(false);
    if let SettingKind::Number(low, high) | SettingKind::Whole(low, high) = setting.kind {
        field = field.range(low..=high).clamp_existing_to_range(false);
    }
    let field = field.custom_formatter(|number, _| control::rounded(number));
    let field = field.custom_parser(|text| crate::config::typed::number(text).ok());
    ui.add(field.min_size(vec2(width, ROW_HEIGHT))).accessible_name(setting.label());
}

fn slider(ui: &mut Ui, setting: Setting, number: &mut f64, world: &World) {
    let [low, high] = match setting.slider() {
        Slider::Linear(low, high) | Slider::Logarithmic(low, high) => [low, high],
        Slider::Heights => {
            let WorldBox { min, max } = world.layers().true_to_scale().bounds();
            [min.y.floor(), max.y.ceil()]
        }
        Slider::None => return,
    };
    let slider = egui::Slider::new(number, low..=high).clamping(SliderClamping::Never);
    let slider = slider.logarithmic(matches!(setting.slider(), Slider::Logarithmic(..)));
    widgets::slider(ui, slider, &setting.label());
}

/// Where a setting starts when it is first set: as near as can be to what was automatic.
fn start_of(setting: Setting, world: &World) -> Value {
    let terrain = world.layers().ground().map(|ground| &ground.terrain);
    let palette = || {
        let (ground, span) = world.layers().ground().zip(world.layers().height_span())?;
        Some(Palette::new(ground, span, &world.settings.look))
    };
    let WorldBox { min: low, max: high } = world.layers().true_to_scale().bounds();
    let measured: Option<Value> = match setting.control.start {
        Start::At(number) if matches!(setting.kind, SettingKind::Pair(..)) => Some(vec![number; 2].into()),
        Start::At(number) if matches!(setting.kind, SettingKind::Span) => Some(vec![0.0, number].into()),
        Start::At(number) => Some(number.into()),
        Start::ValleyFloor => Some((low.y + (high.y - low.y) * 0.15).round().into()),
        Start::Diagonal => Some(low.distance(high).ceil().into()),
        Start::HeightRange => Some(vec![0.0, high.y.ceil().max(1.0)].into()),
        Start::SnowLine => palette().map(|palette| palette.snow_line.round().into()),
        Start::TreeLine => palette().map(|palette| palette.tree_line.round().into()),
        Start::ContourInterval => palette().map(|palette| palette.contour_interval.into()),
        Start::Spacing => terrain.map(|terrain| terrain.grid.spacing.to_array().to_vec().into()),
        Start::SamplesInRow => terrain.map(|terrain| terrain.grid.size.x.into()),
    };
    measured.unwrap_or(1.0.into())
}

/// Taken when the typing ends, so that half a name is never opened.
fn typed_text(ui: &mut Ui, setting: Setting, value: &mut Option<Value>) {
    labelled(ui, setting, |ui| {
        let id = ui.next_auto_id();
        let current = || value.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned();
        let mut typed = ui.data_mut(|data| data.remove_temp::<String>(id)).unwrap_or_else(current);
        let field = egui::TextEdit::singleline(&mut typed).hint_text(setting.wording(None));
        let response = ui.add_sized([CHOICE_WIDTH, ROW_HEIGHT], field).accessible_name(setting.label());
        if response.lost_focus() {
            *value = Some(typed.trim().into());
        } else if response.has_focus() {
            ui.data_mut(|data| data.insert_temp(id, typed));
        }
    });
}
