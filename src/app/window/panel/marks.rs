//! The tools' marks, painted where their points appear in the picture.

use egui::{Color32, Context, Pos2, Stroke};

use super::ACCENT;
use crate::analysis::Spot;
use crate::app::window::tools::Tool;
use crate::world::World;

pub(super) fn paint(context: &Context, world: &World, tool: &Tool) {
    let painter = context.layer_painter(egui::LayerId::background());
    let view = world.view();
    let place = |spot: Spot| {
        Some(Pos2::from(world.pixel(world.layers().shown(spot))?.as_vec2().to_array()) / context.pixels_per_point())
    };
    let points = match tool {
        Tool::Orbit(point) | Tool::Measuring(Some(point)) => std::slice::from_ref(point),
        Tool::Measured(measured) => {
            let segments = if measured.segments().next().is_some() {
                measured.segments().map(|ends| ends.map(Spot::on_ground)).collect()
            } else {
                vec![measured.ends]
            };
            // Edged in dark, to show on any style's colours.
            for stroke in [Stroke::new(5.0, Color32::from_gray(25)), Stroke::new(2.5, ACCENT)] {
                let shown = segments.iter().filter_map(|&[from, to]| place(from).zip(place(to)));
                shown.for_each(|ends| _ = painter.line_segment(ends.into(), stroke));
            }
            &measured.ends
        }
        _ => &[],
    };
    for at in points.iter().copied().filter_map(place) {
        painter.circle(at, 5.0, ACCENT, Stroke::new(1.5, Color32::from_black_alpha(200)));
    }
}
