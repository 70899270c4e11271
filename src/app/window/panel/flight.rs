//! The keyframes of a flight.

use egui::Ui;

use super::icons::Icon;
use super::widgets;
use crate::app::window::session::Session;

pub(super) fn show(ui: &mut Ui, session: &mut Session) {
    if widgets::entry(ui, Icon::Plus, "Add this view as a keyframe").clicked() {
        session.keyframes.cameras.push(session.world.camera);
    }
    if session.keyframes.cameras.len() < 2 {
        ui.label(egui::RichText::new("With two or more, the camera flies smoothly through them.").small().weak());
    } else {
        let seconds = egui::DragValue::new(&mut session.keyframes.seconds).range(1.0..=3600.0).suffix(" s");
        widgets::line(ui, |ui| _ = ui.label("Length"), |ui| _ = ui.add(seconds).accessible_name("Flight length"));
        if widgets::entry(ui, Icon::Play, "Play the flight").clicked() {
            session.play_flight();
        }
        if widgets::entry(ui, Icon::File, "Save the flight").clicked() {
            session.save_flight();
        }
    }
    keyframes(ui, session);
}

fn keyframes(ui: &mut Ui, session: &mut Session) {
    let (mut visited, mut removed) = (None, None);
    for (place, camera) in session.keyframes.cameras.iter_mut().enumerate() {
        let (name, own) = (format!("Keyframe {}", place + 1), *camera);
        let left = |ui: &mut Ui| {
            if widgets::entry(ui, Icon::Camera, &name).clicked() {
                visited = Some(own);
            }
        };
        widgets::line(ui, left, |ui| {
            ui.spacing_mut().item_spacing.x = 0.0;
            if widgets::icon_button(ui, Icon::Cross, &format!("Remove {name}")).clicked() {
                removed = Some(place);
            }
            if widgets::icon_button(ui, Icon::Pencil, &format!("Move {name} to this view")).clicked() {
                *camera = session.world.camera;
            }
        });
    }
    if let Some(camera) = visited {
        session.glide_to(camera);
    }
    if let Some(place) = removed {
        session.keyframes.cameras.remove(place);
    }
}
