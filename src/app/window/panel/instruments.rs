//! The compass and the legend.

use egui::{Align2, Color32, Context, FontId, Rect, Sense, Shape, Stroke, Ui, Vec2, vec2};
use glam::Vec3;

use super::{ACCENT, FAINT, TEXT, card_in, within_margins};
use crate::app::window::session::Session;
use crate::config::Style;
use crate::world::Frame;
use crate::world::terrain::palette::Legend;

pub(super) const COMPASS_HEIGHT: f32 = 60.0;

pub(super) fn colour(displayed: Vec3) -> Color32 {
    let [red, green, blue] = (displayed * 255.0).to_array().map(|value| value as u8);
    Color32::from_rgb(red, green, blue)
}

/// A click on it turns to the north.
pub(super) fn compass(context: &Context, session: &mut Session) {
    const RADIUS: f32 = COMPASS_HEIGHT / 2.0;
    let corner = within_margins(context).right_top() - vec2(2.0 * RADIUS, 0.0);
    egui::Area::new(egui::Id::unique("compass")).fixed_pos(corner).fade_in(false).show(context, |ui| {
        let (place, response) = ui.allocate_exact_size(Vec2::splat(2.0 * RADIUS), Sense::click());
        let (painter, centre, heading) = (ui.painter(), place.center(), session.world.camera.heading as f32);
        let towards = |quarter: f32| Vec2::angled((quarter - 1.0) * std::f32::consts::FRAC_PI_2 - heading);
        painter.circle(centre, RADIUS - 1.0, ui.visuals().window_fill, ui.visuals().window_stroke);
        for (quarter, name, ink) in [(0.0, "N", ACCENT), (1.0, "E", FAINT), (2.0, "S", FAINT), (3.0, "W", FAINT)] {
            let at = centre + towards(quarter) * (RADIUS - 9.5);
            painter.text(at, Align2::CENTER_CENTER, name, FontId::proportional(10.5), ink);
        }
        for (tip, fill) in [(0.0, ACCENT), (2.0, TEXT)] {
            let corners = [(tip, 13.5), (tip + 1.0, 3.8), (tip + 3.0, 3.8)];
            let corners = corners.map(|(quarter, length)| centre + towards(quarter) * length);
            painter.add(Shape::convex_polygon(corners.into(), fill, Stroke::NONE));
        }
        response.widget_info(|| egui::WidgetInfo::labeled(egui::accesskit::Role::Button, true, "Face north"));
        if response.on_hover_text("Face north").clicked() {
            session.face_north();
        }
    });
}

pub(super) fn legend(context: &Context, frame: &Frame, room: Rect) {
    let Some(palette) = frame.main().terrains.first().map(|terrain| &terrain.palette) else { return };
    let scale = palette.legend(frame.look.style);
    if scale.is_none() && frame.look.style != Style::Test && !frame.look.contours {
        return;
    }
    card_in(context, "legend", Align2::RIGHT_TOP, room, 10.0, |ui| {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        if let Some(Legend { title, bar, labels }) = scale {
            ui.strong(title);
            ramp(ui, &bar, &labels);
        } else if frame.look.style == Style::Test {
            ui.strong("Split by");
            for (stop, name) in [(1, "height delta"), (3, "normal angle"), (6, "edge or depth")] {
                ui.colored_label(colour(palette.ramp[stop]), name);
            }
        }
        if frame.look.contours {
            ui.small(format!("Contours: {} m", palette.contour_interval));
        }
    });
}

fn ramp(ui: &mut Ui, ramp: &[(f32, Vec3)], labels: &[(f32, String)]) {
    let bar = ui.allocate_exact_size(vec2(72.0, 150.0), Sense::hover()).0.shrink2(vec2(0.0, 6.0));
    let mut mesh = egui::Mesh::default();
    for (i, &(at, stop)) in (0..).zip(ramp) {
        let left = bar.lerp_inside(vec2(0.0, 1.0 - at));
        [left, left + vec2(14.0, 0.0)].into_iter().for_each(|at| mesh.colored_vertex(at, colour(stop)));
        if i > 0 {
            mesh.indices.extend([0, 1, 2, 1, 2, 3].map(|corner| 2 * i - 2 + corner));
        }
    }
    ui.painter().add(mesh);
    for (at, label) in labels {
        let place = bar.lerp_inside(vec2(0.28, 1.0 - at));
        ui.painter().text(place, Align2::LEFT_CENTER, label, FontId::proportional(11.5), Color32::from_gray(220));
    }
}
