//! The overview map, with the camera and any overlay on it. A click moves the camera there.

use std::sync::{Arc, Weak};

use egui::{Align2, Color32, ColorImage, Context, Pos2, Rect, Sense, Shape, Stroke, TextureHandle, Vec2, pos2};
use glam::{DAffine3, DVec2, DVec3, UVec2, Vec3, Vec3Swizzles, dvec3};

use super::instruments::colour;
use super::plan::PlanView;
use super::{ACCENT, card_in, within_margins};
use crate::config::Style;
use crate::terrain::Terrain;
use crate::world::terrain::Ground;
use crate::world::terrain::palette::ramp;
use crate::world::{DebugDraw, Layer, World};

const SIDE: f64 = 170.0;

/// Debug lines beyond this many are left off the map.
const MOST_LINES: usize = 12_000;

#[derive(Default)]
pub(super) struct OverviewMap {
    relief: Option<(Weak<Terrain>, TextureHandle)>,
    plan: PlanView,
}

impl OverviewMap {
    /// Of the model while the camera is near it, and otherwise of the terrain.
    pub fn show(&mut self, context: &Context, world: &mut World, debug: &DebugDraw) {
        let (layers, eye) = (world.layers(), world.camera.eye);
        let is_near =
            |layer: &Layer| layers.ground().is_none() || layer.bounds().distance(eye) < layer.bounds().size().length();
        // A picture spans 0 to 1 in X and Z. A model's is drawn in its own space, which may be turned and scaled.
        let (texture, world_from_picture, corner, extent) =
            match (layers.models().find(|(layer, _)| is_near(layer)), layers.ground()) {
                (Some((layer, model)), _) => {
                    let world_from_own = layer.transform.world_from_own();
                    let texture = self.plan.texture(context, model, world_from_own.inverse().transform_point3(eye));
                    let own_from_picture = DAffine3::from_translation(model.bounds.min.as_dvec3())
                        * DAffine3::from_scale(model.bounds.size().as_dvec3());
                    (texture, world_from_own * own_from_picture, layer.bounds().min.xz(), layer.bounds().size().xz())
                }
                (_, Some(ground)) => {
                    self.relief.take_if(|(shown, _)| shown.as_ptr() != Arc::as_ptr(&ground.terrain));
                    let load = || {
                        (
                            Arc::downgrade(&ground.terrain),
                            context.load_texture("map", shaded_relief(ground), Default::default()),
                        )
                    };
                    let (texture, extent) = (self.relief.get_or_insert_with(load).1.id(), ground.terrain.grid.extent());
                    (Some(texture), DAffine3::from_scale(dvec3(extent.x, 1.0, extent.y)), DVec2::ZERO, extent)
                }
                _ => return,
            };
        let extent = extent.max(DVec2::splat(1e-9));
        let side = SIDE.min(f64::from(context.content_rect().height()) / 4.0);
        let side = if debug.lines.is_empty() { side } else { 1.4 * side };
        let size = (extent * side / extent.max_element()).max(DVec2::splat(12.0));
        card_in(context, "map", Align2::RIGHT_BOTTOM, within_margins(context), 10.0, |ui| {
            let (response, painter) = ui.allocate_painter(size.as_vec2().to_array().into(), Sense::click_and_drag());
            let frame = response.rect;
            let place =
                |point: DVec3| frame.lerp_inside(Vec2::from(((point.xz() - corner) / extent).as_vec2().to_array()));
            if let Some(texture) = texture {
                let mut quad = egui::Mesh::with_texture(texture);
                quad.add_rect_with_uv(frame, Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0)), Color32::WHITE);
                for vertex in &mut quad.vertices {
                    vertex.pos =
                        place(world_from_picture.transform_point3(dvec3(vertex.uv.x.into(), 0.0, vertex.uv.y.into())));
                }
                painter.add(quad);
            }
            for ends in debug.lines.iter().filter(|[from, to]| from.offset.xz() != to.offset.xz()).take(MOST_LINES) {
                let [red, green, blue, opacity] = ends[0].colour;
                let stroke = Stroke::new(0.8, Color32::from_rgba_unmultiplied(red, green, blue, opacity));
                painter.line_segment(ends.map(|end| place(eye + end.offset.as_dvec3())), stroke);
            }

            let eye = frame.clamp(place(eye));
            let half = world.view().lens().spread.x.atan();
            let edge =
                |turn: f32| eye + Vec2::angled(world.camera.heading as f32 + turn - std::f32::consts::FRAC_PI_2) * 30.0;
            let cone = [eye].into_iter().chain((-4..=4).map(|step| edge(half * step as f32 / 4.0))).collect();
            painter.add(Shape::convex_polygon(
                cone,
                ACCENT.gamma_multiply(0.4),
                Stroke::new(1.0, Color32::from_black_alpha(120)),
            ));
            ui.painter().circle(eye, 4.0, ACCENT, Stroke::new(1.5, Color32::BLACK));
            if let Some(pointer) = response.interact_pointer_pos() {
                let share = (frame.clamp(pointer) - frame.min) / frame.size();
                world.jump_to(corner + DVec2::new(share.x.into(), share.y.into()) * extent);
            }
        });
    }
}

/// Tinted by height and lit from the north-west, as maps are.
fn shaded_relief(ground: &Ground) -> ColorImage {
    let (heights, size) = ground.overview.heights();
    let [low, high] = ground.terrain.robust_range();
    let step = size.max_element().div_ceil(2 * SIDE as u32);
    let pixels = size.map(|side| side.div_ceil(step));
    let ramp = ramp(Style::Elevation);
    let level = |at: UVec2| {
        let at = (at * step).min(size - 1);
        ((heights[(at.y * size.x + at.x) as usize] - low) / (high - low).max(1e-9)).clamp(0.0, 1.0)
    };
    let pixel = |at: UVec2| {
        let (own, rise) = (level(at), level(at + 1) - level(at.saturating_sub(UVec2::ONE)));
        let tint: Vec3 = ramp[(own * 7.0) as usize].lerp(ramp[((own * 7.0) as usize + 1).min(7)], (own * 7.0).fract());
        let lit = if rise.is_nan() { 0.0 } else { (rise * pixels.max_element() as f32 / 90.0).clamp(-0.45, 0.2) };
        if own.is_nan() { Color32::TRANSPARENT } else { colour(tint * (0.88 + lit)) }
    };
    let places = (0..pixels.y).flat_map(|y| (0..pixels.x).map(move |x| UVec2::new(x, y)));
    ColorImage::new([pixels.x as usize, pixels.y as usize], places.map(pixel).collect())
}
