//! The tools' passing marks, painted where their points appear in the picture.

use egui::{Color32, Context, Pos2, Stroke};

use super::ACCENT;
use crate::analysis::Spot;
use crate::app::window::session::Session;
use crate::app::window::tools::Tool;

/// The centre of an orbit is marked only while it is dragged round.
pub(super) fn paint(context: &Context, session: &Session, is_dragging: bool) {
    let (world, tool) = (&session.world, &session.tools.tool);
    let painter = context.layer_painter(egui::LayerId::background());
    let place = |spot: Spot| {
        Some(Pos2::from(world.pixel(world.layers().shown(spot))?.as_vec2().to_array()) / context.pixels_per_point())
    };
    let points = match tool {
        Tool::Orbit(point) if is_dragging && session.hand.pivot.is_none() => std::slice::from_ref(point),
        Tool::Measuring(Some(point)) => std::slice::from_ref(point),
        _ => &[],
    };
    let held = session.hand.pivot.filter(|_| is_dragging);
    let held = held.map(|pixel| Pos2::from(pixel.as_vec2().to_array()) / context.pixels_per_point());
    for at in points.iter().copied().chain(session.pin).filter_map(place).chain(held) {
        painter.circle(at, 5.0, ACCENT, Stroke::new(1.5, Color32::from_black_alpha(200)));
    }
}
