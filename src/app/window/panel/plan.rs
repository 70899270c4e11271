//! A model from above, for the map. Indoors it is cut at the height of the eye, so that it shows that storey.

use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use egui::{Color32, ColorImage, Context, TextureHandle, TextureId};
use glam::{DVec2, DVec3, Vec3};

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
    ColorImage::new([SIDE, SIDE], drops.iter().enumerate().map(pixel).collect())
}
