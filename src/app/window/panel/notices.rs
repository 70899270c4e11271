//! Progress, errors, passing notices, and what the tool in hand is waiting for.

use egui::{Align2, Context, Rect, RichText, Ui};

use super::{ACCENT, ALARM, MARGIN, area, chords};
use crate::app::window::session::{OpenMode, Session};
use crate::app::window::tools::Tool;
use crate::config::Action;

pub(super) const WIDTH: f32 = 460.0;

/// A card for each, one below the other, with those that have buttons first so that they stay still.
pub(super) fn show(context: &Context, session: &mut Session, free: Rect) {
    // In the middle of the window, unless the sidebar is in the way.
    let middle = context.content_rect().center().x.max(free.left() + WIDTH.min(free.width()) / 2.0);
    let mut room = Rect::from_x_y_ranges(middle..=middle, free.y_range());
    // Drags go through a card that has no buttons.
    let mut card = |name: &str, has_buttons: bool, contents: &mut dyn FnMut(&mut Ui)| {
        let shown = area(name, Align2::CENTER_TOP, room).interactable(has_buttons).show(context, |ui| {
            egui::Frame::window(ui.style()).inner_margin(egui::vec2(12.0, 8.0)).show(ui, |ui| {
                ui.set_max_width((WIDTH.min(free.width()) - 24.0).max(40.0));
                contents(ui);
            })
        });
        room.min.y += shown.response.rect.height() + MARGIN / 2.0;
    };
    if session.error.is_some() {
        card("error", true, &mut |ui| error(ui, session));
    }
    if session.consent.is_some() {
        card("consent", true, &mut |ui| consent(ui, session));
    }
    if let Some((name, share)) = session.loading.as_ref().map(|loading| (loading.name(), loading.share())) {
        card("loading", true, &mut |ui| {
            ui.horizontal(|ui| {
                progress(ui, &format!("Opening {name}"), share);
                if ui.button("Cancel").clicked() {
                    session.cancel_loading();
                }
            });
        });
    }
    if let Some(has_offer) = session.notice.as_ref().map(|notice| notice.if_added.is_some()) {
        card("notice", has_offer, &mut |ui| notice(ui, session));
    }
    let activities: Vec<_> = session.activities().map(|activity| format!("{activity}…")).collect();
    if !activities.is_empty() {
        card("activities", false, &mut |ui| _ = ui.label(activities.join("\n")));
    }
    if let Some(hint) = hint(session) {
        card("hint", false, &mut |ui| _ = ui.colored_label(ACCENT, &hint));
    }
}

pub(super) fn progress(ui: &mut Ui, words: &str, share: f32) {
    ui.vertical(|ui| {
        ui.set_width(260.0);
        ui.add(egui::Label::new(words).truncate());
        ui.add(egui::ProgressBar::new(share).desired_height(4.0).fill(ACCENT));
    });
}

fn error(ui: &mut Ui, session: &mut Session) {
    ui.colored_label(ALARM, session.error.as_deref().unwrap_or_default());
    ui.add_space(2.0);
    ui.horizontal(|ui| {
        if session.has_failed_launch && ui.button("Open another file…").clicked() {
            session.pressed.push(Action::Open);
        }
        if session.has_failed_launch && ui.button("Open the demo").clicked() {
            session.open_files(Vec::new());
        }
        if ui.button("Dismiss").clicked() {
            session.error = None;
        }
    });
}

fn consent(ui: &mut Ui, session: &mut Session) {
    ui.label(session.consent.as_ref().map_or("", |consent| &consent.question));
    ui.add_space(2.0);
    ui.horizontal(|ui| {
        for (words, is_given) in [("Fetch", true), ("Don't open it", false)] {
            if ui.button(words).clicked() {
                session.answer_consent(is_given);
            }
        }
    });
}

fn notice(ui: &mut Ui, session: &mut Session) {
    let Some(notice) = &mut session.notice else { return };
    notice.mark_shown();
    ui.label(RichText::new(&notice.text).size(14.0));
    if notice.if_added.is_some()
        && ui.button("Keep both").clicked()
        && let Some(both) = session.notice.take().and_then(|notice| notice.if_added)
    {
        session.open_project(both, OpenMode::Replace);
    }
}

fn hint(session: &Session) -> Option<String> {
    let world = &session.world;
    let seen = world.viewshed_summary().map_or("Point at the ground".into(), |seen| seen + ". Click to stand there");
    let (text, ends) = match session.tools.tool {
        _ if world.controller.recorder.is_recording() => ("Recording the camera", Action::Record),
        _ if world.controller.recorder.is_playing() && world.settings.window.panel => {
            ("Replaying the path", Action::Replay)
        }
        Tool::Measuring(None) => ("Click the first point, or a track", Action::Measure),
        Tool::Measuring(Some(_)) => ("Click the second point", Action::Measure),
        Tool::Measured(_) => ("Click another point to go on", Action::Measure),
        Tool::Viewshed(_) => (&seen[..], Action::Viewshed),
        _ if world.controller.has_no_floor() => ("There is nothing to stand on, so the camera flies", Action::Walk),
        _ if world.frozen.is_some() && session.teaching.is_none() => ("Detail and culling are frozen", Action::Freeze),
        _ => return None,
    };
    Some(format!("{text}. {} ends it.", chords(&world.settings.keys, ends)))
}
