//! The panel's figures: what is open, and what the last frame took.

use egui::Ui;

use super::{ACCENT, Facts, metres};
use crate::config::Culling;
use crate::visibility::indoor::Bsp;
use crate::world::{Model, World};

/// `frame_seconds` is `None` until the view has moved.
pub(super) fn show(ui: &mut Ui, world: &World, facts: &Facts, frame_seconds: Option<f32>) {
    let (stats, eye) = (&facts.frame.stats, world.camera.eye);
    egui::Grid::new("figures").spacing([14.0, 2.0]).min_row_height(0.0).show(ui, |ui| {
        let rate = frame_seconds
            .map_or("at rest".into(), |seconds| format!("{:.0} a second, {:.1} ms", 1.0 / seconds, seconds * 1e3));
        figure(ui, "Frames", rate).on_hover_text(&facts.adapter);
        figure(ui, "Triangles", count(stats.terrain_triangles + facts.sent.scene_triangles));
        if let Some(terrain) = world.content().ground.as_ref().map(|ground| &ground.terrain) {
            let [low, high] = [terrain.summary.min, terrain.summary.max].map(|height| metres(height.into()));
            figure(ui, "Terrain", format!("{} × {}, {low} to {high}", terrain.grid.size.x, terrain.grid.size.y));
            figure(ui, "Update", format!("{:.2} ms", stats.update_time.as_secs_f64() * 1e3));
        }
        world.content().model.iter().for_each(|model| culling(ui, model, world.settings.scene.culling, facts));
        figure(ui, "Position", format!("{:.1}, {:.1}, {:.1}", eye.x, eye.y, eye.z));
    });
    if stats.is_too_open {
        ui.colored_label(ACCENT, "This view is too open for portals: what they have not reached is drawn too.");
    }
    if let Some(reason) = &stats.unbounded {
        ui.colored_label(ACCENT, format!("The pixel error is not guaranteed: {reason}."));
    }
}

fn culling(ui: &mut Ui, model: &Model, wanted: Culling, Facts { frame, sent, .. }: &Facts) {
    let stats = &frame.stats;
    let using = if wanted == stats.culling { String::new() } else { format!(", using {}", stats.culling.name()) };
    figure(ui, "Culling", format!("{}{using}: {:.2} ms", wanted.name(), stats.cull_time.as_secs_f64() * 1e3));
    figure(ui, "Model", format!("{} of {} triangles", count(stats.scene_triangles), count(model.triangle_count())));
    if frame.model.as_ref().is_some_and(|model| model.is_sifted) {
        figure(
            ui,
            "Occlusion",
            format!("hides {} of those", count(stats.scene_triangles.saturating_sub(sent.scene_triangles))),
        );
    }
    let [tests, leaves] = [stats.nodes_tested, stats.leaves_drawn].map(|number| count(number as usize));
    figure(ui, "Work", format!("tests: {tests}, leaves drawn: {leaves}"));
    figure(ui, "Structure", structure(model, stats.culling));
}

fn structure(model: &Model, culling: Culling) -> String {
    match (culling, model.bsp().map(Bsp::report), model.rooms()) {
        (Culling::None, ..) => "none".into(),
        (Culling::Bsp, Some(bsp), _) => {
            format!(
                "{} nodes, depth {}, in {:.2} s\nbalance {:.2}, growth {:.2}",
                count(bsp.nodes as usize),
                bsp.depth,
                bsp.seconds,
                bsp.balance,
                bsp.growth
            )
        }
        (Culling::Portal, _, Some(rooms)) => {
            format!("{} rooms, {} cells", count(rooms.rooms().len()), count(rooms.cell_count()))
        }
        _ => {
            let tree = if culling == Culling::Quadtree { model.quadtree() } else { model.octree() };
            format!("{} nodes, depth {}", count(tree.node_count()), tree.depth())
        }
    }
}

fn figure(ui: &mut Ui, name: &str, value: String) -> egui::Response {
    ui.weak(name);
    let response = ui.label(value);
    ui.end_row();
    response
}

/// With thin gaps between thousands.
fn count(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{}\u{2009}{:03}", count(number / 1000), number % 1000) }
}
