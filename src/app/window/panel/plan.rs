//! A model from above, for the map. Indoors it is cut at the height of the eye, so that it shows that storey.

use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use egui::{Color32, ColorImage, Context, TextureHandle, TextureId};
use glam::{DVec2, DVec3, Vec3, Vec3Swizzles};

use super::instruments::colour;
use crate::world::Model;

const SIDE: usize = 256;
/// The cut follows the eye in steps of this many metres.
const STOREY: f64 = 1.5;

#[derive(Default)]
pub(super) struct Plan {
    /// What the last picture was begun for: the model, and the height of the cut.
    begun: Option<(Weak<Model>, f64)>,
    drawing: Option<JoinHandle<ColorImage>>,
    texture: Option<TextureHandle>,
}

impl Plan {
    pub fn texture(&mut self, context: &Context, model: &Arc<Model>, eye: DVec3) -> Option<TextureId> {
        if let Some(Ok(image)) = self.drawing.take_if(|drawing| drawing.is_finished()).map(JoinHandle::join) {
            self.texture = Some(context.load_texture("plan", image, Default::default()));
        }
        let cut = if model.cast_ray(eye, DVec3::Y, 1.0).is_some() { eye.y } else { model.bounds(1.0)[1].y + STOREY };
        let stands = self
            .begun
            .as_ref()
            .is_some_and(|(begun, at)| begun.as_ptr() == Arc::as_ptr(model) && (at - cut).abs() < STOREY);
        if !stands && self.drawing.is_none() {
            let model = model.clone();
            self.begun = Some((Arc::downgrade(&model), cut));
            self.drawing = Some(thread::spawn(move || draw(&model, cut)));
        }
        if self.drawing.is_some() {
            context.request_repaint_after(Duration::from_millis(150));
        }
        self.texture.as_ref().map(TextureHandle::id)
    }
}

/// Lighter where it is higher, with a line at each ledge.
fn draw(model: &Model, cut: f64) -> ColorImage {
    let [low, high] = model.bounds(1.0);
    let drop_at = |i: usize| {
        let share = (DVec2::new((i % SIDE) as f64, (i / SIDE) as f64) + 0.5) / SIDE as f64;
        model.cast_ray((low + (high - low) * DVec3::new(share.x, 0.0, share.y)).with_y(cut), DVec3::NEG_Y, 1.0)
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
fn mark_walls(model: &Model, height: f64, image: &mut ColorImage) {
    let (bounds, level) = (model.scene.bounds(), (height - model.scene.origin().y) as f32);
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
