//! A model from above, for the map. Indoors it is cut at the height of the eye, so that it shows that storey.

use std::sync::{Arc, Weak};

use egui::{Color32, ColorImage, Context, TextureHandle, TextureId};
use glam::{DVec2, DVec3, Vec3, Vec3Swizzles};

use super::instruments::colour;
use crate::geometry::WorldBox;
use crate::scene::Scene;
use crate::stream::{Job, Progress};
use crate::world::model::LodModel;

const SIDE: usize = 256;
/// The cut follows the eye in steps of this many metres.
const STOREY: f64 = 1.5;

#[derive(Default)]
pub(super) struct PlanView {
    /// What the last picture was begun for: the model's scene, and the height of the cut.
    begun: Option<(Weak<Scene>, f64)>,
    drawing: Option<Job<(), ColorImage>>,
    texture: Option<TextureHandle>,
}

impl PlanView {
    /// `eye` is in the model's local space.
    pub fn texture(&mut self, context: &Context, model: &Arc<LodModel>, eye: DVec3) -> Option<TextureId> {
        if let Some(outcome) = self.drawing.as_ref().and_then(|job| job.take().transpose()) {
            self.drawing = None;
            match outcome {
                Ok(image) => self.texture = Some(context.load_texture("plan", image, Default::default())),
                Err(fault) => crate::app::report("warning", fault),
            }
        }
        let cut = if model.cast_ray(eye, DVec3::Y).is_some() { eye.y } else { f64::from(model.bounds.max.y) + STOREY };
        let begun = self.begun.as_ref().filter(|(scene, _)| scene.as_ptr() == Arc::as_ptr(&model.scene));
        if begun.is_none_or(|(_, at)| (at - cut).abs() >= STOREY && self.drawing.is_none()) {
            self.begun = Some((Arc::downgrade(&model.scene), cut));
            let model = model.clone();
            // The job needs to wake nothing, since the repaint below polls it.
            let wake = Arc::new(|| ());
            self.drawing = Some(Job::once("the map", wake, move |task| {
                Ok(draw(&model, cut, &|share| task.report("Mapping", share)))
            }));
        }
        if self.drawing.is_some() {
            context.request_repaint_after(std::time::Duration::from_millis(150));
        }
        self.texture.as_ref().map(TextureHandle::id)
    }
}

/// Lighter where it is higher, with a line at each ledge.
fn draw(model: &LodModel, cut: f64, progress: Progress) -> ColorImage {
    let WorldBox { min: low, max: high } = WorldBox::at(DVec3::ZERO, model.bounds);
    let drop_at = |i: usize| {
        progress(i as f32 / (SIDE * SIDE) as f32);
        let share = (DVec2::new((i % SIDE) as f64, (i / SIDE) as f64) + 0.5) / SIDE as f64;
        model
            .cast_ray((low + (high - low) * DVec3::new(share.x, 0.0, share.y)).with_y(cut), DVec3::NEG_Y)
            .map(|hit| hit.distance)
    };
    let drops: Vec<_> = (0..SIDE * SIDE).map(drop_at).collect();
    let (least, most) =
        drops.iter().flatten().fold((f64::INFINITY, 0.0_f64), |(least, most), &drop| (least.min(drop), most.max(drop)));
    let ledge = (high - low).max_element() / 100.0;
    let pixel = |(i, drop): (usize, &Option<f64>)| {
        let Some(drop) = drop else { return Color32::TRANSPARENT };
        let is_edge = [1, SIDE]
            .into_iter()
            .any(|back| drops[i.saturating_sub(back)].is_none_or(|other| (other - drop).abs() > ledge));
        let height = ((most - drop) / (most - least + ledge)) as f32;
        colour(
            Vec3::new(0.3, 0.33, 0.38).lerp(Vec3::new(0.78, 0.76, 0.72), height.sqrt())
                * if is_edge { 0.6 } else { 1.0 },
        )
    };
    let mut image = ColorImage::new([SIDE, SIDE], drops.iter().enumerate().map(pixel).collect());
    // Rays from above miss walls that have no thickness.
    if cut <= high.y || high.y - low.y < 2.5 * STOREY {
        mark_walls(model, if cut <= high.y { cut } else { low.y.midpoint(high.y) }, &mut image);
    }
    image
}

/// Draws where the model's faces cross a height.
fn mark_walls(model: &LodModel, height: f64, image: &mut ColorImage) {
    let (bounds, level) = (model.bounds, height as f32);
    let place = |point: Vec3| (point - bounds.min).xz() / bounds.size().xz() * (SIDE - 1) as f32;
    for [a, b, c] in model.scene.all_triangles().map(|triangle| model.scene.corners(triangle)) {
        let edges = [(a, b), (b, c), (c, a)].into_iter().filter(|(from, to)| (from.y < level) != (to.y < level));
        let mut ends = edges.map(|(from, to)| place(from.lerp(to, (level - from.y) / (to.y - from.y))));
        if let Some((from, to)) = ends.next().zip(ends.next()) {
            let steps = from.distance(to).ceil().max(1.0);
            for at in (0..=steps as u32).map(|step| from.lerp(to, step as f32 / steps).round().as_uvec2()) {
                image[((at.x as usize).min(SIDE - 1), (at.y as usize).min(SIDE - 1))] = Color32::from_gray(240);
            }
        }
    }
}
