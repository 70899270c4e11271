//! What the overlays' colours mean, and the BSP drawn as a tree.

use egui::{Align2, Color32, FontId, Pos2, Rect, RichText, Sense, Stroke, Ui, Vec2, vec2};

use super::FAINT;
use crate::config::Culling;
use crate::visibility::indoor::Region;
use crate::world::{Frame, World, overlays};

const TEXT_SIZE: f32 = 14.0;
const TREE_WIDTH: f32 = 230.0;
/// With more leaves than this, there is no room to number them.
const MOST_NUMBERED: usize = 12;

fn rows(world: &World, frame: &Frame) -> Vec<([u8; 4], String)> {
    let levels = frame.main().debug.bsp_leaves.iter().map(|leaf| leaf.path.len()).max().unwrap_or_default();
    let culling = match frame.main().stats.culling {
        _ if !world.settings.scene.overlay || frame.main().models.is_empty() => &[][..],
        Culling::Bsp => &overlays::PLANE_KEY[..levels.min(overlays::PLANE_KEY.len())],
        Culling::Portal => overlays::PORTAL_KEY,
        Culling::None => &[],
        _ => overlays::NODE_KEY,
    };
    let mut rows: Vec<_> = culling.iter().map(|&(colour, name)| (colour, name.to_owned())).collect();
    if world.settings.walk.contacts {
        let contacts = world.contacts();
        let counts = [contacts.cells.len(), contacts.candidates.len(), contacts.touched.len()];
        let counted = overlays::CONTACT_KEY.iter().zip(counts);
        rows.extend(counted.map(|(&(colour, name), count)| (colour, format!("{name}: {count}"))));
    }
    rows
}

pub(super) fn is_shown(world: &World, frame: &Frame) -> bool {
    !rows(world, frame).is_empty()
}

pub(super) fn show(ui: &mut Ui, world: &World, frame: &Frame) {
    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
    for (colour, name) in rows(world, frame) {
        ui.horizontal(|ui| {
            let swatch = ui.allocate_exact_size(Vec2::splat(TEXT_SIZE), Sense::hover()).0;
            ui.painter().rect_filled(swatch, 3.0, ink(colour));
            ui.label(RichText::new(name).size(TEXT_SIZE));
        });
    }
    let leaves = &frame.main().debug.bsp_leaves;
    if leaves.len() > 1 {
        tree(ui, leaves);
        ui.colored_label(FAINT, "Front to the left, back to the right.\nNumbers give the order, nearest first.");
    }
}

fn ink([red, green, blue, _]: [u8; 4]) -> Color32 {
    Color32::from_rgb(red, green, blue)
}

/// `leaves` has the eye's own first.
fn tree(ui: &mut Ui, leaves: &[Region]) {
    let levels = leaves.iter().map(|leaf| leaf.path.len()).max().unwrap_or_default();
    let height = (32.0 * levels as f32).min(150.0) + 24.0;
    let room = ui.allocate_exact_size(vec2(TREE_WIDTH, height), Sense::hover()).0.shrink(12.0);
    let mut sorted = Vec::from_iter(leaves);
    sorted.sort_by_key(|leaf| &leaf.path);
    let drawn = leaves.iter().filter_map(|leaf| leaf.order).max().unwrap_or_default();
    let diagram = TreeDiagram { painter: ui.painter(), room, levels, leaves: &sorted, to_eye: &leaves[0].path, drawn };
    diagram.subtree(0..sorted.len(), 0);
}

struct TreeDiagram<'a> {
    painter: &'a egui::Painter,
    room: Rect,
    levels: usize,
    /// From left to right.
    leaves: &'a [&'a Region],
    to_eye: &'a [bool],
    /// How many leaves have something in the view.
    drawn: u32,
}

impl TreeDiagram<'_> {
    fn place(&self, leaves: &std::ops::Range<usize>, depth: usize) -> Pos2 {
        let across = (leaves.start + leaves.end - 1) as f32 / 2.0 / (self.leaves.len() - 1) as f32;
        self.room.lerp_inside(vec2(across, depth as f32 / self.levels as f32))
    }

    fn subtree(&self, leaves: std::ops::Range<usize>, depth: usize) {
        let at = self.place(&leaves, depth);
        let radius = (TREE_WIDTH / self.leaves.len() as f32 / 2.0).clamp(1.5, 11.0);
        if let [leaf] = self.leaves[leaves.clone()] {
            let Some(order) = leaf.order else {
                self.painter.circle(at, radius * 0.6, Color32::BLACK, Stroke::new(1.0, FAINT));
                return;
            };
            self.painter.circle_filled(at, radius, ink(overlays::order_colour(order, self.drawn)));
            if self.leaves.len() <= MOST_NUMBERED {
                self.painter.text(at, Align2::CENTER_CENTER, order, FontId::proportional(TEXT_SIZE), Color32::BLACK);
            }
            return;
        }
        let first_back = leaves.start + self.leaves[leaves.clone()].partition_point(|leaf| !leaf.path[depth]);
        for child in [leaves.start..first_back, first_back..leaves.end] {
            let leads_to_eye = self.to_eye.starts_with(&self.leaves[child.start].path[..=depth]);
            let stroke = if leads_to_eye { Stroke::new(3.5, Color32::WHITE) } else { Stroke::new(1.5, FAINT) };
            self.painter.line_segment([at, self.place(&child, depth + 1)], stroke);
            self.subtree(child, depth + 1);
        }
        self.painter.circle_filled(at, radius.min(7.0), ink(overlays::level_colour(depth as u32)));
    }
}
