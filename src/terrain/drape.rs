//! An image laid on a terrain.

use glam::DAffine2;
use image::RgbaImage;

#[derive(Clone, Debug)]
pub struct Drape {
    /// sRGB. The ground's own colour shows where it is transparent, and beyond its edges.
    pub image: RgbaImage,
    /// From a terrain's (column, row) to the image, where (0, 0) and (1, 1) are its outer corners.
    pub uv_from_sample: DAffine2,
}
