//! A drape as other programs expect a texture: opaque, cropped to the mesh, and plain beyond its own edges.

use glam::{DAffine2, DVec2, IVec2, UVec2, Vec2};
use image::{Pixel, RgbaImage};
use rayon::prelude::*;

use crate::terrain::{Drape, Mesh, MeshVertex};

/// sRGB, for ground that the image does not cover.
const BARE_GROUND: [u8; 3] = [150, 145, 130];

pub struct BakedDrape {
    pub image: RgbaImage,
    uv_from_sample: DAffine2,
}

impl BakedDrape {
    pub fn new(drape: &Drape, mesh: &Mesh) -> Self {
        let size = UVec2::from(drape.image.dimensions()).as_ivec2();
        let pixel_from_sample = DAffine2::from_scale(size.as_dvec2()) * drape.uv_from_sample;
        let pixels = mesh.vertices.iter().map(|vertex| pixel_from_sample.transform_point2(vertex.sample.as_dvec2()));
        let (low, high) = pixels.fold((DVec2::MAX, DVec2::MIN), |(low, high), at| (low.min(at), high.max(at)));
        // Where the mesh reaches past the image, one pixel of bare ground is kept for clamping to repeat.
        let low = (low + 1e-3).floor().as_ivec2().clamp(IVec2::NEG_ONE, size);
        let high = (high - 1e-3).ceil().as_ivec2().clamp(low + 1, size + 1);

        let cropped = (high - low).as_uvec2();
        let mut image = RgbaImage::new(cropped.x, cropped.y);
        image.as_chunks_mut::<4>().0.par_chunks_mut(cropped.x as usize).enumerate().for_each(|(y, row)| {
            (low.x..).zip(row).for_each(|(x, pixel)| *pixel = opaque(&drape.image, IVec2::new(x, low.y + y as i32)));
        });
        let uv_from_pixel =
            DAffine2::from_scale(cropped.as_dvec2().recip()) * DAffine2::from_translation(-low.as_dvec2());
        Self { image, uv_from_sample: uv_from_pixel * pixel_from_sample }
    }

    /// From the top left corner.
    pub fn uv(&self, vertex: &MeshVertex) -> Vec2 {
        self.uv_from_sample.transform_point2(vertex.sample.as_dvec2()).as_vec2()
    }

    pub fn colour(&self, vertex: &MeshVertex) -> [u8; 3] {
        let size = UVec2::from(self.image.dimensions());
        let at = (self.uv(vertex) * size.as_vec2()).as_uvec2().min(size - 1);
        self.image[(at.x, at.y)].to_rgb().0
    }
}

/// The pixel, blended over bare ground.
fn opaque(image: &RgbaImage, at: IVec2) -> [u8; 4] {
    // A negative coordinate wraps to one far outside the image.
    let pixel = image.get_pixel_checked(at.x as u32, at.y as u32).map_or([0; 4], |pixel| pixel.0);
    let alpha = u32::from(pixel[3]);
    let blend =
        |i: usize| ((u32::from(pixel[i]) * alpha + u32::from(BARE_GROUND[i]) * (255 - alpha) + 127) / 255) as u8;
    [blend(0), blend(1), blend(2), 255]
}
