//! Marks into pixels.

use std::sync::Arc;

use glam::{DAffine2, DVec2, IVec2, UVec2};
use vello_cpu::color::AlphaColor;
use vello_cpu::kurbo::{Affine, Stroke};
use vello_cpu::{Pixmap, RenderContext, RenderSettings, Resources};

use super::{Colour, Mark, Sheet};

/// In pixels. A larger mark is painted in pieces.
const LONGEST_SIDE: u32 = 2048;

/// A rectangle of a mark, wherever that lies. Equal sprites have equal pixels.
#[derive(Clone)]
pub struct Sprite {
    /// Placed from the rectangle's corner.
    mark: Mark,
    pub size: UVec2,
}

impl PartialEq for Sprite {
    fn eq(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.mark, &other.mark);
        Arc::ptr_eq(&own.outline, &theirs.outline)
            && own.placement.abs_diff_eq(theirs.placement, 1e-6)
            && (self.size, own.fill, own.strokes) == (other.size, theirs.fill, theirs.strokes)
    }
}

impl Sprite {
    /// Row by row, and premultiplied.
    pub fn pixels(&self) -> Vec<Colour> {
        let [width, height] = self.size.to_array().map(|side| side as u16);
        let settings = RenderSettings { num_threads: 0, ..Default::default() };
        let mut context = RenderContext::new_with(width, height, settings);
        let ink = |[red, green, blue, alpha]: Colour| AlphaColor::from_rgba8(red, green, blue, alpha);
        let outline = Affine::new(self.mark.placement.to_cols_array()) * &*self.mark.outline;
        for &(width, colour) in self.mark.strokes.iter().flatten() {
            context.set_stroke(Stroke::new(width));
            context.set_paint(ink(colour));
            context.stroke_path(&outline);
        }
        if let Some(colour) = self.mark.fill {
            context.set_paint(ink(colour));
            context.fill_path(&outline);
        }
        let mut pixmap = Pixmap::new(width, height);
        context.flush();
        context.render(&mut pixmap, &mut Resources::new());
        pixmap.data_as_u8_slice().as_chunks().0.to_vec()
    }
}

impl Sheet {
    /// What falls on a part of the picture, from the bottom up, each with its corner in that part.
    pub fn sprites(&self, origin: IVec2, size: UVec2) -> Vec<(UVec2, Sprite)> {
        let mut sprites = Vec::new();
        for mark in &self.marks {
            let [low, high] = mark.bounds().map(|corner| corner - origin.as_dvec2());
            let [low, high] = [low.floor(), high.ceil()].map(|corner| corner.as_uvec2().min(size));
            for y in (low.y..high.y).step_by(LONGEST_SIDE as usize) {
                for corner in (low.x..high.x).step_by(LONGEST_SIDE as usize).map(|x| UVec2::new(x, y)) {
                    let shift = DAffine2::from_translation(-DVec2::from(origin + corner.as_ivec2()));
                    let mark = Mark { placement: shift * mark.placement, ..mark.clone() };
                    sprites.push((corner, Sprite { mark, size: (high - corner).min(UVec2::splat(LONGEST_SIDE)) }));
                }
            }
        }
        sprites
    }

    /// On the part of the picture that starts at `origin`, as the renderer would. Its alpha is straight.
    #[cfg(test)]
    pub fn paint(&self, part: &mut image::RgbaImage, origin: IVec2) {
        use glam::Vec4;
        for (corner, sprite) in self.sprites(origin, part.dimensions().into()) {
            for (index, ink) in (0..).zip(sprite.pixels()).filter(|(_, ink)| ink[3] > 0) {
                let pixel = &mut part[(corner.x + index % sprite.size.x, corner.y + index / sprite.size.x)].0;
                let [ink, under] = [ink, *pixel].map(|colour| Vec4::from(colour.map(f32::from)) / 255.0);
                let sum = ink + under.with_w(1.0) * under.w * (1.0 - ink.w);
                *pixel = ((sum / sum.w).with_w(sum.w) * 255.0 + 0.5).to_array().map(|level| level as u8);
            }
        }
    }
}
