//! The ring and the handles that move, turn and scale a model, and the card with their numbers.

use egui::accesskit::Role;
use egui::{Align2, Color32, Context, FontId, Pos2, Rect, RichText, Sense, Stroke, Ui, Vec2, WidgetInfo};
use glam::{DQuat, DVec2};

use super::icons::Icon;
use super::{ACCENT, FAINT, controls, to_points, widgets};
use crate::app::window::session::Session;
use crate::config::Placement;
use crate::world::World;
use crate::world::handling::{Footprint, Handle};

const WIDTH: f32 = 250.0;
const HANDLE_SIZE: Vec2 = Vec2::new(52.0, 24.0);
/// The ring's radius on screen stays between these shares of the picture's height, so that its handles can be reached.
const RING_SHARES: [f64; 2] = [0.16, 0.36];
const RING_STEPS: u32 = 48;

pub(super) fn card(ui: &mut Ui, session: &mut Session) {
    ui.set_width(WIDTH);
    widgets::line(
        ui,
        |ui| _ = ui.label(RichText::new("Place the model").strong().size(15.0)),
        |ui| session.is_placing &= !widgets::icon_button(ui, Icon::Cross, "Stop placing").clicked(),
    );
    ui.colored_label(FAINT, "Drag its handles, or click where it should stand.");
    for key in ["placement.rotate", "placement.scale"] {
        controls::row(ui, &mut session.world, key);
    }
    if ui.button("Put it back").clicked() {
        session.world.settings.placement = Placement::default();
    }
}

pub(super) fn show(context: &Context, world: &mut World) {
    let Some(footprint) = world.footprint() else { return };
    let (view, scale) = (world.view(), context.pixels_per_point());
    let depth = if view.parallel.is_some() { 1.0 } else { footprint.foot.distance(view.camera.eye) };
    let metres_high = depth * view.pixel_size().y * f64::from(view.size.y);
    let radius = footprint.radius.clamp(RING_SHARES[0] * metres_high, RING_SHARES[1] * metres_high);
    // Clockwise from the model's own north.
    let at = |turns: f64, share: f64| {
        let arm = DQuat::from_rotation_y(-turns * std::f64::consts::TAU) * footprint.ahead * radius * share;
        Some(to_points(context, view.pixel(footprint.foot + arm)?))
    };
    let on_ring = |step: u32| at(f64::from(step) / f64::from(RING_STEPS), 1.0);
    let lines =
        || (0..RING_STEPS).map(|step| on_ring(step).zip(on_ring(step + 1))).chain([at(0.0, 0.0).zip(on_ring(0))]);
    let painter = context.layer_painter(egui::LayerId::background());
    for stroke in [Stroke::new(4.5, Color32::from_black_alpha(170)), Stroke::new(2.0, ACCENT)] {
        lines().flatten().for_each(|ends| _ = painter.line_segment(ends.into(), stroke));
    }
    let handles = [
        (Handle::Move, "Move", at(0.0, 0.0)),
        (Handle::Turn, "Turn", at(0.0, 1.0)),
        (Handle::Scale, "Scale", at(0.25, 1.0)),
    ];
    for (handle, name, place) in handles {
        if let Some((start, ends)) = place.and_then(|place| dragged(context, name, place, footprint)) {
            world.drag_handle(
                handle,
                &start,
                ends.map(|end| DVec2::new(end.x.into(), end.y.into()) * f64::from(scale)),
            );
            context.request_repaint();
        }
    }
}

/// Shows a handle. While it is held, returns how the model stood at first, and where the pointer was then and is now.
fn dragged(context: &Context, name: &str, place: Pos2, now: Footprint) -> Option<(Footprint, [Pos2; 2])> {
    let id = egui::Id::unique(("handle", name));
    let area = egui::Area::new(id).fixed_pos(place - HANDLE_SIZE / 2.0);
    let shown = area.constrain(false).fade_in(false).show(context, |ui| {
        let (room, response): (Rect, _) = ui.allocate_exact_size(HANDLE_SIZE, Sense::drag());
        response.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("{name} handle")));
        let fill = if response.hovered() || response.dragged() { Color32::WHITE } else { ACCENT };
        ui.painter().rect(room, 12.0, fill, Stroke::new(1.5, Color32::from_gray(25)), egui::StrokeKind::Inside);
        ui.painter().text(room.center(), Align2::CENTER_CENTER, name, FontId::proportional(12.5), Color32::BLACK);
        response
    });
    let response = shown.inner;
    let pointer = response.interact_pointer_pos()?;
    if response.drag_started() {
        let from = context.input(|input| input.pointer.press_origin()).unwrap_or(pointer);
        context.data_mut(|data| data.insert_temp(id, (now, from)));
    }
    let (start, from) = context.data(|data| data.get_temp::<(Footprint, Pos2)>(id))?;
    (pointer != from).then_some((start, [from, pointer]))
}
