//! The box to type a path in, where the system has no file dialog.

use egui::{Align, Context, Key, Layout, RichText, vec2};

use super::{ACCENT, widgets};
use crate::app::window::session::{Purpose, Session};

pub(super) fn show(context: &Context, session: &mut Session) {
    let Some(prompt) = &mut session.prompt else { return };
    let (mut is_answered, mut is_cancelled) = (false, false);
    let modal = widgets::modal(context, "prompt").show(context, |ui| {
        ui.set_width((context.content_rect().width() - 60.0).clamp(100.0, 480.0));
        ui.spacing_mut().item_spacing.y = 9.0;
        ui.label(RichText::new(prompt.purpose.title()).heading().strong());
        // Before the box is drawn, so that it misses nothing that was typed.
        let id = egui::Id::unique("path");
        if !ui.memory(|memory| memory.has_focus(id)) {
            ui.memory_mut(|memory| memory.request_focus(id));
        }
        let field = egui::TextEdit::singleline(&mut prompt.text).id(id).margin(vec2(8.0, 6.0));
        ui.add(field.desired_width(f32::INFINITY)).accessible_name("Path");
        is_answered = ui.input(|input| input.key_pressed(Key::Enter));
        if let Some(remark) = &prompt.remark {
            ui.colored_label(ACCENT, remark);
        }
        let verb = match prompt.purpose {
            Purpose::Save(_) if prompt.replaces.as_ref() == Some(&prompt.text) => "Replace it",
            Purpose::Save(output) => {
                ui.weak(format!("End the name in .{}", output.format().1.join(", .")));
                "Save"
            }
            _ => "Open it",
        };
        ui.allocate_ui_with_layout(vec2(ui.available_width(), 24.0), Layout::right_to_left(Align::Center), |ui| {
            is_answered |= ui.add(egui::Button::new(verb).selected(true).min_size(vec2(80.0, 24.0))).clicked();
            is_cancelled = ui.add(egui::Button::new("Cancel").min_size(vec2(80.0, 24.0))).clicked();
        });
    });
    if is_answered {
        session.answer_prompt();
    } else if is_cancelled || modal.should_close() {
        session.prompt = None;
    }
}
