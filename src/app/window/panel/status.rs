//! The strip along the foot: the scale, the place under the pointer, and where the eye is and faces.

use egui::{Align, Align2, Color32, Context, Layout, Rect, RichText, Shape, Stroke, Ui, pos2, vec2};
use glam::DVec3;

use super::{MARGIN, TEXT};
use crate::app::window::session::Session;
use crate::config::control::rounded;
use crate::world::World;

pub(super) const HEIGHT: f32 = 24.0;
const FILL: Color32 = Color32::from_rgba_unmultiplied_const(18, 21, 27, 200);
const LONGEST_BAR: f64 = 90.0;
/// With less room than this left, the eye's place gives way to the pointer's.
const ROOM_FOR_EYE: f32 = 310.0;

pub(super) fn show(context: &Context, session: &Session, is_hovering: bool) {
    let window = context.content_rect();
    let strip = window.with_min_y(window.bottom() - HEIGHT);
    let area = egui::Area::new(egui::Id::unique("status")).fixed_pos(strip.min).order(egui::Order::Background);
    area.interactable(false).constrain(false).fade_in(false).show(context, |ui| {
        ui.set_min_size(strip.size());
        ui.painter().rect_filled(strip, 0.0, FILL);
        let inner = egui::UiBuilder::new().max_rect(strip.shrink2(vec2(MARGIN + 2.0, 0.0)));
        let ui = &mut ui.new_child(inner.layout(Layout::left_to_right(Align::Center)));
        ui.style_mut().override_font_id = Some(egui::FontId::proportional(12.0));

        let Session { world, tools, pointer, .. } = session;
        let view = world.view();
        let depth = if view.parallel.is_some() { Some(1.0) } else { pointer.middle_depth };
        scale_bar(ui, depth.map(|depth| depth * view.pixel_size().x * f64::from(context.pixels_per_point())));
        let hovered = tools.hovered.filter(|_| is_hovering);
        if let Some(spot) = hovered {
            let height =
                if tools.is_on_bridge { "no data".into() } else { format!("{} high", height(world, spot.point.y)) };
            ui.weak("Pointer");
            ui.label(format!("{}  ·  {height}", place_in_full(world, spot.point)));
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            ui.label(heading(world.camera.heading));
            ui.weak("Heading");
            if ui.available_width() >= ROOM_FOR_EYE {
                let eye = world.bookmark(String::new()).camera.eye;
                ui.add_space(12.0);
                ui.label(format!("{}  ·  {} high", place(world, eye), height(world, eye.y)));
                ui.weak("Eye");
            }
        });
    });
    if let Some(attribution) = session.world.attribution() {
        credit(context, &attribution);
    }
}

/// The strip covers the picture's own.
fn credit(context: &Context, attribution: &str) {
    let area = egui::Area::new(egui::Id::unique("credit")).anchor(Align2::CENTER_BOTTOM, [0.0, -HEIGHT]);
    area.order(egui::Order::Background).interactable(false).fade_in(false).show(context, |ui| {
        ui.set_max_width(context.content_rect().width() * 0.6);
        egui::Frame::new().fill(FILL).inner_margin(vec2(6.0, 1.0)).show(ui, |ui| {
            ui.label(RichText::new(attribution).size(11.0));
        });
    });
}

fn place(world: &World, point: DVec3) -> String {
    world.earth().place(point).map_or_else(|| place_in_full(world, point), |place| place.to_string())
}

/// With the coordinates of the terrain's own map too.
fn place_in_full(world: &World, point: DVec3) -> String {
    let origin = world.layers().terrains().find(|(layer, _)| world.content().is_origin(layer));
    let on_map = origin.and_then(|(_, ground)| ground.map_place(point));
    let on_map = on_map.or_else(|| Some(world.earth().place(point)?.to_string()));
    on_map.unwrap_or(format!("x {}, z {}", coordinate(world, point.x), coordinate(world, point.z)))
}

fn height(world: &World, metres: f64) -> String {
    if metres.abs() < 1e5 { format!("{} m", coordinate(world, metres)) } else { super::metres(metres) }
}

/// To a tenth of a metre, or on a small model to about a hundredth of its size.
fn coordinate(world: &World, metres: f64) -> String {
    let decimals = (2.0 - world.layers().bounds().size().length().log10().floor()).clamp(1.0, 9.0) as usize;
    let steps = 10_f64.powi(decimals as i32);
    // Adding zero turns a negative zero into a plain one.
    format!("{:.decimals$}", (metres * steps).round() / steps + 0.0)
}

fn heading(radians: f64) -> String {
    let degrees = radians.to_degrees().round().rem_euclid(360.0) as usize;
    format!("{degrees}° {}", ["N", "NE", "E", "SE", "S", "SW", "W", "NW"][(degrees + 22) / 45 % 8])
}

/// It holds for the surface in the middle of the picture. With sky there, its room stays empty.
fn scale_bar(ui: &mut Ui, metres_a_point: Option<f64>) {
    let room = ui.allocate_space(vec2(LONGEST_BAR as f32 + 130.0, HEIGHT)).1;
    let Some(metres_a_point) = metres_a_point else { return };
    let (metres, words) = round_length(LONGEST_BAR * metres_a_point);
    let (left, right) = (room.left(), room.left() + (metres / metres_a_point) as f32);
    let [top, foot] = [-3.0, 4.0].map(|offset| room.center().y + offset);
    let bracket = vec![pos2(left, top), pos2(left, foot), pos2(right, foot), pos2(right, top)];
    ui.painter().add(Shape::line(bracket, Stroke::new(1.2, TEXT)));
    let beside = Rect::from_x_y_ranges(right + 7.0..=room.right(), room.y_range());
    let ui = &mut ui.new_child(egui::UiBuilder::new().max_rect(beside));
    ui.label(RichText::new(&words)).accessible_name(format!("Scale {words}"));
    ui.weak("at the centre");
}

/// The longest of 1, 2 or 5 times a power of ten that fits, and its name.
fn round_length(most: f64) -> (f64, String) {
    let power = 10_f64.powf(most.log10().floor());
    let metres = [5.0, 2.0].into_iter().find(|digit| digit * power <= most).unwrap_or(1.0) * power;
    let (unit, name) = [(1e3, "km"), (1.0, "m"), (1e-2, "cm")]
        .into_iter()
        .find(|&(unit, _)| metres >= unit * 0.99)
        .unwrap_or((1e-3, "mm"));
    (metres, format!("{} {name}", rounded(metres / unit)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_and_headings_are_round_and_named() {
        let lengths = [0.0007, 0.012, 0.49, 1.0, 730.0, 2600.0].map(|most| round_length(most).1);
        assert_eq!(lengths, ["0.5 mm", "1 cm", "20 cm", "1 m", "500 m", "2 km"]);
        let headings = [-0.2, 22.0, 23.0, 180.0, -45.0, 719.7].map(|degrees: f64| heading(degrees.to_radians()));
        assert_eq!(headings, ["0° N", "22° N", "23° NE", "180° S", "315° NW", "0° N"]);
    }
}
