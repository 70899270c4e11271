//! JPEG. Its encoder asks for pixels block by block from the top, so one band at a time can stand for the picture.

use std::cell::{Cell, RefCell};
use std::io::{self, Write};

use image::codecs::jpeg::{JpegEncoder, PixelDensity};
use image::{GenericImageView, Rgb};

use super::{Band, Bands, PictureHeader, on_white, unfinished};

const QUALITY: u8 = 92;

struct StreamedImage<'a> {
    header: &'a PictureHeader,
    bands: RefCell<Bands<'a>>,
    band: RefCell<Band>,
    /// The band's first row, and the one after its last.
    rows: Cell<[u32; 2]>,
    /// Whether the bands ran out before the picture's end.
    is_short: Cell<bool>,
}

impl GenericImageView for StreamedImage<'_> {
    type Pixel = Rgb<u8>;

    fn dimensions(&self) -> (u32, u32) {
        self.header.size.into()
    }

    fn get_pixel(&self, x: u32, y: u32) -> Rgb<u8> {
        let [_, end] = self.rows.get();
        if y >= end && !self.is_short.get() {
            let band = self.bands.borrow_mut().next().unwrap_or_default();
            self.rows.set([end, end + self.header.rows_in(&band)]);
            self.band.replace(band);
        }
        let [first, end] = self.rows.get();
        if !(first..end).contains(&y) {
            self.is_short.set(true);
            return Rgb([0; 3]);
        }
        let index = (y - first) as usize * self.header.size.x as usize + x as usize;
        Rgb(on_white(self.band.borrow().as_chunks().0[index]))
    }
}

pub(super) fn write(out: impl Write, header: &PictureHeader, bands: Bands) -> io::Result<()> {
    let mut encoder = JpegEncoder::new_with_quality(out, QUALITY);
    if let Some(dpi) = header.dpi {
        encoder.set_pixel_density(PixelDensity::dpi(dpi.round() as u16));
    }
    let (band, rows, is_short) = Default::default();
    let picture = StreamedImage { header, bands: RefCell::new(bands), band, rows, is_short };
    encoder.encode_image(&picture).map_err(io::Error::other)?;
    if picture.is_short.get() { Err(unfinished()) } else { Ok(()) }
}
