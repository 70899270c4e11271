//! The clicked part's names and box, what is hidden, and the section plane.

use egui::{Color32, Context, RichText, Stroke, Ui};
use glam::DVec3;

use super::icons::Icon;
use super::{ACCENT, FAINT, chords, controls, figures, metres, to_points, widgets};
use crate::app::window::session::{Selection, Session};
use crate::config::Action;
use crate::stream::file;

const WIDTH: f32 = 250.0;
/// The rest of what is hidden is only counted.
const MOST_LISTED: usize = 4;

fn selection(session: &Session) -> Option<&Selection> {
    session.selection.as_ref().filter(|selection| selection.layer(&session.world).is_some())
}

/// A lesson's own cutaway does not open it.
pub(super) fn is_open(session: &Session) -> bool {
    let has_cut = session.world.settings.cutaway.is_in_use() && session.world.layers().models().next().is_some();
    selection(session).is_some() || has_cut && session.teaching.is_none()
}

/// The rows that stay come first, so that none moves under the pointer.
pub(super) fn show(ui: &mut Ui, session: &mut Session) {
    ui.set_width(WIDTH);
    ui.spacing_mut().item_spacing.y = 3.0;
    let selected = selection(session).cloned();
    names(ui, session, selected.as_ref());
    ui.horizontal(|ui| {
        let is_named = selected.as_ref().is_some_and(|selected| selected.part.object.is_some());
        for (words, action) in [("Hide", Action::Hide), ("Isolate", Action::Isolate)] {
            let tip = chords(&session.world.settings.keys, action);
            if ui.add_enabled(is_named, egui::Button::new(words)).on_hover_text(tip).clicked() {
                session.pressed.push(action);
            }
        }
        if ui.add_enabled(selected.is_some(), egui::Button::new("Hide the material")).clicked() {
            session.hide_material();
        }
    });
    ui.separator();
    controls::row(ui, &mut session.world, "cutaway.section");
    if session.world.settings.cutaway.section.is_some() {
        controls::row(ui, &mut session.world, "cutaway.section_depth");
    }
    if session.world.settings.cutaway.is_in_use() {
        ui.separator();
        hidden(ui, session);
    }
}

fn names(ui: &mut Ui, session: &mut Session, selected: Option<&Selection>) {
    let title = selected.map_or("Click a part of a model".into(), |selected| selected.part.title());
    widgets::line(
        ui,
        |ui| _ = ui.add(egui::Label::new(RichText::new(title).strong().size(15.0)).truncate()),
        |ui| _ = session.selection.take_if(|_| widgets::icon_button(ui, Icon::Cross, "Select nothing").clicked()),
    );
    let lines = selected.map(|selected| {
        let (part, layer) = (&selected.part, selected.layer(&session.world));
        let size = part.bounds.size().as_dvec3() * layer.map_or(1.0, |layer| layer.transform.scale);
        let material = if part.material.is_empty() { "unnamed".into() } else { file::printable(&part.material) };
        [
            format!("Material: {material}"),
            format!("{} triangles", figures::count(part.triangles)),
            format!("{} × {}, {} high", metres(size.x), metres(size.z), metres(size.y)),
        ]
    });
    for line in lines.unwrap_or_default() {
        ui.add(egui::Label::new(line).truncate());
    }
}

fn hidden(ui: &mut Ui, session: &mut Session) {
    let tip = chords(&session.world.settings.keys, Action::ShowAll);
    if ui.button("Show everything").on_hover_text(tip).clicked() {
        session.pressed.push(Action::ShowAll);
    }
    let cutaway = &mut session.world.settings.cutaway;
    let lists =
        [("Only", &mut cutaway.isolate), ("Hidden", &mut cutaway.hide), ("Hidden", &mut cutaway.hide_materials)];
    for (state, names) in lists {
        // The newest are those most often wanted back.
        let first = names.len().saturating_sub(MOST_LISTED);
        let mut undone = None;
        for (place, name) in names.iter().enumerate().skip(first) {
            let name = file::printable(name);
            widgets::line(
                ui,
                |ui| _ = ui.add(egui::Label::new(format!("{state}: {name}")).truncate()),
                |ui| {
                    if widgets::icon_button(ui, Icon::Cross, &format!("Undo {name}")).clicked() {
                        undone = Some(place);
                    }
                },
            );
        }
        if first > 0 {
            ui.colored_label(FAINT, format!("and {first} more"));
        }
        if let Some(place) = undone {
            names.remove(place);
        }
    }
}

/// The box around what is selected.
pub(super) fn outline(context: &Context, session: &Session) {
    let world = &session.world;
    let Some((selected, layer)) = selection(session).and_then(|it| Some((it, it.layer(world)?))) else { return };
    let view = world.view();
    let placement = layer.placement(&world.earth().around(view.camera.eye));
    let corners = selected.part.bounds.corners().map(|corner| placement.transform_point3(corner.as_dvec3()));
    let depth = |point: DVec3| (point - view.camera.eye).dot(view.camera.forward()) - view.near;
    let on_screen = |own: DVec3, other: DVec3| {
        let shown = if depth(own) < 0.0 { own.lerp(other, depth(own) / (depth(own) - depth(other))) } else { own };
        Some(to_points(context, view.pixel(shown)?))
    };
    let painter = context.layer_painter(egui::LayerId::background());
    for stroke in [Stroke::new(3.5, Color32::from_black_alpha(160)), Stroke::new(1.5, ACCENT)] {
        for (i, axis) in (0..8).flat_map(|i| [(i, 1), (i, 2), (i, 4)]).filter(|(i, axis)| i & axis == 0) {
            let [from, to] = [corners[i], corners[i | axis]];
            if depth(from).max(depth(to)) > 0.0
                && let Some(ends) = on_screen(from, to).zip(on_screen(to, from))
            {
                painter.line_segment(ends.into(), stroke);
            }
        }
    }
}
