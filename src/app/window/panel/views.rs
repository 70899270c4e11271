//! Views to go to: the first one, the demo's sights and the user's bookmarks. And camera paths.

use egui::Ui;

use super::icons::Icon;
use super::widgets;
use crate::app::window::session::Session;
use crate::config::Action;

pub(super) fn show(ui: &mut Ui, session: &mut Session) {
    ui.spacing_mut().item_spacing.y = 2.0;
    if widgets::entry(ui, Icon::Home, "The first view").clicked() {
        session.glide_home();
    }
    for sight in session.world.sights() {
        if widgets::entry(ui, Icon::Pin, &sight.name).clicked() {
            session.visit(&sight);
        }
    }
    widgets::fold(ui, "Flight", false, |ui| super::flight::show(ui, session));
    widgets::fold(ui, "Camera path", false, |ui| {
        let recorder = &session.world.controller.recorder;
        let record = if recorder.is_recording() { "Stop and save the path" } else { "Record a path" };
        let replay = if recorder.is_playing() { "Stop the replay" } else { "Replay the path" };
        for (icon, words, action) in [(Icon::Record, record, Action::Record), (Icon::Play, replay, Action::Replay)] {
            if widgets::entry(ui, icon, words).clicked() {
                session.pressed.push(action);
            }
        }
    });
    // The list grows downwards, away from the button.
    widgets::fold(ui, "Bookmarks", true, |ui| {
        if widgets::entry(ui, Icon::Plus, "Bookmark this view").clicked() {
            session.pressed.push(Action::Bookmark);
        }
        bookmarks(ui, session);
    });
}

fn bookmarks(ui: &mut Ui, session: &mut Session) {
    let renaming = ui.scope_id().with("renaming");
    let renamed: Option<usize> = ui.data(|data| data.get_temp(renaming));
    let (mut visited, mut removed) = (None, None);
    for (place, bookmark) in session.bookmarks.iter_mut().enumerate() {
        let name = bookmark.name.clone();
        let field = renaming.with(place);
        let left = |ui: &mut Ui| {
            if renamed != Some(place) {
                if widgets::entry(ui, Icon::Pin, &name).clicked() {
                    visited = Some(bookmark.clone());
                }
                return;
            }
            let mut shown =
                egui::TextEdit::singleline(&mut bookmark.name).id(field).desired_width(f32::INFINITY).show(ui);
            if shown.response.response.lost_focus() {
                ui.data_mut(|data| data.remove::<usize>(renaming));
            } else if !shown.response.response.has_focus() {
                shown.response.response.request_focus();
                shown.state.cursor.set_char_range(Some(egui::text::CCursorRange::select_all(&shown.galley)));
                shown.state.store(ui.ctx(), field);
            }
        };
        widgets::line(ui, left, |ui| {
            ui.spacing_mut().item_spacing.x = 0.0;
            if widgets::icon_button(ui, Icon::Cross, &format!("Remove {name}")).clicked() {
                removed = Some(place);
            }
            if widgets::icon_button(ui, Icon::Pencil, &format!("Rename {name}")).clicked() {
                ui.data_mut(|data| _ = data.insert_temp(renaming, place));
            }
        });
    }
    if let Some(bookmark) = visited {
        session.visit(&bookmark);
    }
    if let Some(place) = removed {
        session.bookmarks.remove(place);
    }
    if !session.bookmarks.is_empty() {
        ui.add_space(4.0);
        ui.label(egui::RichText::new("Save the project to keep them.").small().weak());
    }
}
