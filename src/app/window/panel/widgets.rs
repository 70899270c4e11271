//! The few kinds of control that the panels are made of.

use egui::accesskit::Role;
use egui::collapsing_header::CollapsingState;
use egui::{Align, Align2, Color32, FontId, Layout, Rect, Response, RichText, Sense, Ui, Vec2, WidgetInfo, pos2, vec2};

use super::icons::Icon;
use super::{ACCENT, FAINT, TEXT};

pub(super) const ROW_HEIGHT: f32 = 22.0;
const ICON_SIDE: f32 = 16.0;

/// A row of fixed height. `right` adds from the right edge, and `left` has what room remains.
pub(super) fn line(ui: &mut Ui, left: impl FnOnce(&mut Ui), right: impl FnOnce(&mut Ui)) {
    let size = vec2(ui.available_width(), ROW_HEIGHT);
    ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Center), |ui| {
        ui.set_min_size(size);
        ui.scope(right);
        ui.with_layout(Layout::left_to_right(Align::Center), left);
    });
}

/// A heading that shows and hides what is under it.
pub(super) fn fold(ui: &mut Ui, heading: &str, starts_open: bool, contents: impl FnOnce(&mut Ui)) {
    let mut state = CollapsingState::load_with_default_open(ui.ctx(), egui::Id::unique(("fold", heading)), starts_open);
    let (place, response) = ui.allocate_exact_size(vec2(ui.available_width(), 28.0), Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::Button, true, state.is_open(), heading));
    if response.clicked() {
        state.toggle(ui);
    }
    state.store(ui.ctx());
    let colour = if response.hovered() { Color32::WHITE } else { FAINT };
    let middle = place.center().y + 2.0;
    ui.painter().hline(place.x_range(), place.top() + 1.0, ui.visuals().widgets.noninteractive.bg_stroke);
    ui.painter().text(pos2(place.left(), middle), Align2::LEFT_CENTER, heading, FontId::proportional(12.5), colour);
    let arrow = if state.is_open() { Icon::Down } else { Icon::Right };
    arrow.paint(ui.painter(), Rect::from_center_size(pos2(place.right() - 7.0, middle), Vec2::splat(13.0)), colour);
    if state.is_open() {
        ui.push_id(heading, contents);
    }
}

pub(super) fn switch(ui: &mut Ui, is_on: &mut bool, name: &str) -> Response {
    let (place, mut response) = ui.allocate_exact_size(vec2(30.0, ROW_HEIGHT), Sense::click());
    if response.clicked() {
        *is_on ^= true;
        response.mark_changed();
    }
    response.widget_info(|| WidgetInfo::selected(Role::Switch, true, *is_on, name));
    let track = Rect::from_center_size(place.center(), vec2(30.0, 16.0));
    let (fill, knob, knob_colour) = match *is_on {
        true => (ACCENT, track.right() - 8.0, Color32::from_gray(30)),
        false => (ui.style().interact(&response).bg_fill, track.left() + 8.0, FAINT),
    };
    ui.painter().rect_filled(track, 8.0, fill);
    ui.painter().circle_filled(pos2(knob, track.center().y), 5.5, knob_colour);
    response
}

/// A small word that is lit while it holds.
pub(super) fn chip(ui: &mut Ui, is_on: bool, word: &str) -> Response {
    let text = RichText::new(word).size(11.5).color(if is_on { ACCENT } else { FAINT });
    ui.add(egui::Button::new(text).selected(is_on).min_size(vec2(0.0, ROW_HEIGHT)))
}

/// Slim, and as wide as there is room.
pub(super) fn slider(ui: &mut Ui, slider: egui::Slider, name: &str) -> Response {
    let slim = ui.scope(|ui| {
        let width = ui.available_width();
        let style = ui.style_mut();
        style.spacing.slider_width = width;
        style.spacing.interact_size.y = 12.0;
        style.visuals.selection.bg_fill = ACCENT.gamma_multiply(0.85);
        // The handle is filled as the rail is, and drawn larger by its outline.
        let widgets = &mut style.visuals.widgets;
        for state in [&mut widgets.inactive, &mut widgets.hovered, &mut widgets.active] {
            state.fg_stroke.width = 2.0;
        }
        ui.add(slider.show_value(false)).accessible_name(format!("{name} slider"))
    });
    slim.inner
}

/// Lights the ground of a control that is chosen or pointed at, and returns the colour for what is on it.
fn backing(ui: &Ui, response: &Response, is_chosen: bool) -> Color32 {
    let visuals = ui.style().interact(response);
    if is_chosen {
        ui.painter().rect_filled(response.rect, visuals.corner_radius, ui.visuals().selection.bg_fill);
        return ACCENT;
    }
    if response.hovered() {
        ui.painter().rect_filled(response.rect, visuals.corner_radius, visuals.weak_bg_fill);
        return Color32::WHITE;
    }
    TEXT
}

/// `name` says what it does, in a tip.
pub(super) fn icon_button(ui: &mut Ui, icon: Icon, name: &str) -> Response {
    let (place, response) = ui.allocate_exact_size(Vec2::splat(ROW_HEIGHT), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, ui.is_enabled(), name));
    let colour = backing(ui, &response, false);
    let colour = if response.hovered() { colour } else { FAINT };
    icon.paint(ui.painter(), Rect::from_center_size(place.center(), Vec2::splat(ICON_SIDE - 1.0)), colour);
    response.on_hover_text(name)
}

/// An icon, with its name beside it if there is room for names.
pub(super) fn tool_button(ui: &mut Ui, icon: Icon, name: &str, is_chosen: bool, shows_name: bool) -> Response {
    let words =
        shows_name.then(|| ui.painter().layout_no_wrap(name.into(), FontId::proportional(13.0), Color32::PLACEHOLDER));
    let width = 32.0 + words.as_ref().map_or(0.0, |words| words.size().x + 7.0);
    let (place, response) = ui.allocate_exact_size(vec2(width, 28.0), Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::Button, true, is_chosen, name));
    let colour = backing(ui, &response, is_chosen);
    icon.paint(
        ui.painter(),
        Rect::from_center_size(place.left_center() + vec2(16.0, 0.0), Vec2::splat(ICON_SIDE)),
        colour,
    );
    if let Some(words) = words {
        ui.painter().galley(place.left_center() + vec2(30.0, -words.size().y / 2.0), words, colour);
    }
    response
}

/// An icon, over its name if it is tall enough.
pub(super) fn tab(ui: &mut Ui, icon: Icon, name: &str, is_chosen: bool, size: Vec2) -> Response {
    let (place, response) = ui.allocate_exact_size(size, Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::Tab, true, is_chosen, name));
    let colour = backing(ui, &response, is_chosen);
    if size.y < 40.0 {
        icon.paint(ui.painter(), Rect::from_center_size(place.center(), Vec2::splat(ICON_SIDE)), colour);
        return response.on_hover_text(name);
    }
    icon.paint(ui.painter(), Rect::from_center_size(place.center() - vec2(0.0, 7.0), Vec2::splat(18.0)), colour);
    ui.painter().text(
        place.center() + vec2(0.0, 12.0),
        Align2::CENTER_CENTER,
        name,
        FontId::proportional(11.0),
        colour,
    );
    response
}

/// A row of a list, to be clicked anywhere along it.
pub(super) fn entry(ui: &mut Ui, icon: Icon, name: &str) -> Response {
    let (place, response) = ui.allocate_exact_size(vec2(ui.available_width(), ROW_HEIGHT + 2.0), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, name));
    let colour = backing(ui, &response, false);
    icon.paint(ui.painter(), Rect::from_center_size(place.left_center() + vec2(12.0, 0.0), Vec2::splat(14.0)), FAINT);
    let words = egui::WidgetText::from(name);
    let words = words.into_galley(ui, Some(egui::TextWrapMode::Truncate), place.width() - 30.0, egui::TextStyle::Body);
    ui.painter().galley_with_override_text_color(
        place.left_center() + vec2(27.0, -words.size().y / 2.0),
        words,
        colour,
    );
    response
}

/// A card in the middle that holds the window's attention.
pub(super) fn modal(context: &egui::Context, name: &str) -> egui::Modal {
    let id = egui::Id::unique(name);
    let frame = egui::Frame::window(&context.global_style()).inner_margin(16.0);
    egui::Modal::new(id).area(egui::Modal::default_area(id).fade_in(false)).frame(frame)
}
