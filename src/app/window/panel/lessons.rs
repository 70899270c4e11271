//! The list of lessons, and the caption of the one that is running.

use egui::{RichText, Ui};

use super::icons::Icon;
use super::{ACCENT, FAINT, controls, figures, widgets};
use crate::app::lessons::{LESSONS, Lesson};
use crate::app::window::session::Session;
use crate::world::{Frame, World};

/// Large enough for the back of a room.
const CAPTION_SIZE: f32 = 16.0;
const WIDEST: f32 = 640.0;
const CONTROL_WIDTH: f32 = 250.0;

pub(super) fn list(ui: &mut Ui, session: &mut Session) {
    ui.spacing_mut().item_spacing.y = 2.0;
    for lesson in LESSONS {
        if widgets::entry(ui, Icon::Book, lesson.title).clicked() {
            session.begin_lesson(lesson);
        }
    }
    ui.add_space(4.0);
    ui.colored_label(FAINT, "Each opens its own sample. Leaving it brings back what is open now.");
}

/// It stands on the foot of the window, so the buttons come last, where they stay still from lesson to lesson.
pub(super) fn caption(ui: &mut Ui, session: &mut Session, lesson: &'static Lesson, frame: &Frame, room: f32) {
    let width = room.min(WIDEST);
    ui.set_width(width);
    let size = if width < 480.0 { 12.5 } else { CAPTION_SIZE };
    let number = LESSONS.iter().position(|other| other.name == lesson.name).unwrap_or_default();
    widgets::line(
        ui,
        |ui| _ = ui.add(egui::Label::new(RichText::new(lesson.title).strong().size(size + 3.0)).truncate()),
        |ui| _ = ui.colored_label(FAINT, format!("{} of {}", number + 1, LESSONS.len())),
    );
    ui.label(RichText::new(lesson.caption).size(size));
    ui.label(RichText::new(lesson.exercise).size(size).color(ACCENT));
    ui.horizontal_top(|ui| {
        ui.vertical(|ui| {
            ui.set_width(CONTROL_WIDTH.min(width * 0.6));
            controls::row(ui, &mut session.world, lesson.control);
        });
        ui.add_space(10.0);
        ui.add(egui::Label::new(RichText::new(counts(&session.world, frame)).size(size).strong()).wrap());
    });
    ui.horizontal(|ui| {
        for (words, other) in [("Previous", number.wrapping_sub(1)), ("Next", number + 1)] {
            if ui.add_enabled(other < LESSONS.len(), egui::Button::new(words)).clicked() {
                session.begin_lesson(&LESSONS[other]);
            }
        }
        if ui.button("Leave the lesson").clicked() {
            session.leave_lesson();
        }
        let standpoint = if session.world.frozen.is_some() { "Be the eye" } else { "Look on" };
        if ui.button(standpoint).on_hover_text("Move the white dot yourself, then look on from outside again").clicked()
        {
            session.change_standpoint();
        }
    });
}

fn counts(world: &World, frame: &Frame) -> String {
    let stats = &frame.main().stats;
    let Some((_, model)) = world.layers().models().next() else {
        return format!("{} triangles", figures::count(stats.terrain_triangles));
    };
    let [drawn, all, tests] =
        [stats.scene_triangles, model.scene.triangles().len(), stats.nodes_tested as usize].map(figures::count);
    format!("{drawn} of {all} triangles, {tests} tests")
}
