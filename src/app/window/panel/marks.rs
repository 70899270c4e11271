//! The tools' passing marks, painted where their points appear in the picture.

use egui::{Color32, Context, Stroke};

use super::{ACCENT, to_points};
use crate::app::window::session::Session;
use crate::app::window::tools::Tool;

/// The centre of an orbit is marked only while it is dragged round.
pub(super) fn paint(context: &Context, session: &Session, is_dragging: bool) {
    let (world, tool) = (&session.world, &session.tools.tool);
    let painter = context.layer_painter(egui::LayerId::background());
    let of_tool = match *tool {
        Tool::Orbit(pivot) if is_dragging && session.pointer.pivot.is_none() => Some(pivot),
        Tool::Measuring(start) => start,
        _ => None,
    };
    let spots = of_tool.into_iter().chain(session.pin).filter_map(|spot| world.pixel(world.layers().shown(spot)));
    for pixel in spots.chain(session.pointer.pivot.filter(|_| is_dragging)) {
        painter.circle(to_points(context, pixel), 5.0, ACCENT, Stroke::new(1.5, Color32::from_black_alpha(200)));
    }
}
