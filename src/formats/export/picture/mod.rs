//! Pictures and films, written as they are drawn, so that none has to be held whole.

mod film;
mod jpeg;
mod tiff;

use std::io::{self, Write};
use std::path::Path;

use glam::UVec2;

pub use self::film::{Film, FilmFormat};
use super::check_extension;
use super::tiff::TiffWriter;
use crate::stream::file::{self, FileError, write_atomically};
use crate::terrain::MapFrame;

pub const PICTURE_EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "tif", "tiff"];
const METRES_AN_INCH: f64 = 0.0254;

/// Some whole rows of an image, of four bytes a pixel: RGBA, or one float. All but an image's last have a multiple of
/// eight rows.
pub type Band = Vec<u8>;
/// From the top down, and on into any next image.
pub type Bands<'a> = &'a mut dyn Iterator<Item = Band>;

/// All that is known of a picture before its first row.
#[derive(Clone, Debug, Default)]
pub struct PictureHeader {
    pub size: UVec2,
    pub dpi: Option<f64>,
    pub has_alpha: bool,
    /// Of its pixels' centres. Only TIFF keeps it.
    pub map: Option<MapFrame>,
}

impl PictureHeader {
    /// Writes PNG, JPEG or TIFF, by extension.
    pub fn write(&self, path: &Path, bands: Bands) -> Result<(), FileError> {
        check_extension(path, "a picture", &PICTURE_EXTENSIONS)?;
        write_atomically(path, |out| match file::extension(path).as_str() {
            "png" => self.write_png(out, bands),
            "jpg" | "jpeg" => jpeg::write(out, self, bands),
            _ => tiff::write(out, self, bands),
        })
    }

    /// Writes a float32 TIFF.
    pub fn write_depth(&self, path: &Path, bands: Bands) -> Result<(), FileError> {
        write_atomically(path, |out| {
            TiffWriter::new(self.size, Vec::new()).write(out, |visit| {
                self.each_band(bands, |band| visit(&bytemuck::pod_collect_to_vec::<u8, f32>(&band)))
            })
        })
    }

    fn write_png(&self, out: impl Write, bands: Bands) -> io::Result<()> {
        let mut encoder = png::Encoder::new(out, self.size.x, self.size.y);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fast);
        encoder.set_pixel_dims(self.dpi.map(|dpi| {
            let per_metre = (dpi / METRES_AN_INCH).round() as u32;
            png::PixelDimensions { xppu: per_metre, yppu: per_metre, unit: png::Unit::Meter }
        }));
        let mut writer = encoder.write_header()?;
        let mut stream = writer.stream_writer_with_size(1 << 18)?;
        self.each_band(bands, |band| stream.write_all(&band))?;
        stream.finish()?;
        Ok(writer.finish()?)
    }

    /// Takes one picture's bands, and fails if they run out.
    fn each_band(&self, bands: Bands, mut visit: impl FnMut(Band) -> io::Result<()>) -> io::Result<()> {
        let mut rows = 0;
        while rows < self.size.y {
            let band = bands.next().ok_or_else(unfinished)?;
            rows += self.rows_in(&band);
            visit(band)?;
        }
        Ok(())
    }

    fn rows_in(&self, band: &Band) -> u32 {
        (band.len() / (4 * self.size.x as usize)) as u32
    }
}

fn unfinished() -> io::Error {
    io::Error::other("the picture was not finished")
}

/// For the formats that have no transparency.
fn on_white([red, green, blue, alpha]: [u8; 4]) -> [u8; 3] {
    [red, green, blue].map(|level| u8::MAX - ((u16::from(u8::MAX - level) * u16::from(alpha) + 127) / 255) as u8)
}

fn without_alpha(band: &[u8]) -> Vec<u8> {
    Vec::from_iter(band.as_chunks().0.iter().copied().map(on_white)).into_flattened()
}
