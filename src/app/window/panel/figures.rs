//! The statistics: what is open, and what the last frame took.

use egui::Ui;

use super::{ACCENT, FrameReport, metres};
use crate::app::window::session;
use crate::config::Culling;
use crate::world::World;
use crate::world::model::{Chunk, LodModel};
use crate::world::terrain::Ground;

/// `frame_seconds` is `None` until the view has moved.
pub(super) fn show(ui: &mut Ui, world: &World, report: &FrameReport, frame_seconds: Option<f32>) {
    let stats = &report.frame.main().stats;
    let eye = world.camera.eye;
    egui::Grid::new("figures").spacing([12.0, 3.0]).min_row_height(0.0).max_col_width(180.0).show(ui, |ui| {
        let rate = frame_seconds
            .map_or("at rest".into(), |seconds| format!("{:.0} a second, {:.1} ms", 1.0 / seconds, seconds * 1e3));
        figure(ui, "Frames", rate).on_hover_text(&report.adapter);
        figure(ui, "Triangles", count(stats.terrain_triangles + report.sent.scene_triangles));
        for (layer, Ground { terrain, .. }) in world.layers().terrains().filter(|(_, ground)| ground.inset.is_none()) {
            let [low, high] = [terrain.summary.min, terrain.summary.max].map(|height| metres(height.into()));
            figure(ui, "Terrain", format!("{} × {}, {low} to {high}", terrain.grid.size.x, terrain.grid.size.y))
                .on_hover_text(session::name(&layer.files));
            figure(ui, "Meshing", format!("{:.2} ms", stats.update_time.as_secs_f64() * 1e3));
        }
        if let Some(covers) = &stats.bound_covers {
            figure(ui, "Tiles", String::from(if world.is_fetching() { "on their way" } else { "all here" }))
                .on_hover_text(format!("The pixel error is measured from {covers}."));
        }
        if let Some((_, model)) = world.layers().models().next() {
            culling(ui, model, world.settings.scene.culling, report);
        }
        if stats.texture_bytes > 0 {
            figure(ui, "Textures", format!("{:.1} MB", stats.texture_bytes as f64 / 1e6));
        }
        figure(ui, "Position", format!("{:.1}, {:.1}, {:.1}", eye.x, eye.y, eye.z));
    });
}

/// What should be known even with the figures folded away.
pub(super) fn caveats(ui: &mut Ui, world: &World, report: &FrameReport) {
    let stats = &report.frame.main().stats;
    if let Some(step) = world.building() {
        super::notices::progress(ui, step.name, step.share);
    }
    if stats.is_too_open {
        ui.colored_label(ACCENT, "This view is too open for portals: what they have not reached is drawn too.");
    }
    if let Some(reason) = &stats.unbounded {
        ui.colored_label(ACCENT, format!("The pixel error is not guaranteed: {reason}."));
    }
    if let Some(reason) = &stats.blurred {
        ui.colored_label(ACCENT, format!("Textures are blurred: {reason}."));
    }
}

fn culling(ui: &mut Ui, model: &LodModel, wanted: Culling, FrameReport { frame, sent, .. }: &FrameReport) {
    let stats = &frame.main().stats;
    let using = if wanted == stats.culling { String::new() } else { format!(", using {}", stats.culling.name()) };
    figure(ui, "Culling", format!("{}{using}: {:.2} ms", wanted.name(), stats.cull_time.as_secs_f64() * 1e3));
    figure(
        ui,
        "Model",
        format!("{} of {} triangles", count(stats.scene_triangles), count(model.triangle_count as usize)),
    );
    if frame.main().models.iter().any(|model| model.culls_occluded) {
        figure(
            ui,
            "Occlusion",
            format!("hides {} of those", count(stats.scene_triangles.saturating_sub(sent.scene_triangles))),
        );
    }
    let [tests, leaves] = [stats.nodes_tested, stats.leaves_drawn].map(|number| count(number as usize));
    figure(ui, "Nodes tested", tests);
    figure(ui, "Leaves drawn", leaves);
    figure(ui, "Structure", structure(model.main(), stats.culling));
}

fn structure(chunk: &Chunk, culling: Culling) -> String {
    match (culling, chunk.bsp.as_ref().map(|bsp| bsp.report()), &chunk.rooms) {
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
            let tree = if let (Culling::Quadtree, Some(quadtree)) = (culling, &chunk.quadtree) {
                quadtree
            } else {
                &chunk.octree
            };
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
pub(super) fn count(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{}\u{2009}{:03}", count(number / 1000), number % 1000) }
}
