//! An image's rows as its decoder gives them, whatever their channels and depth.

use bytemuck::Pod;
use glam::UVec2;
use image::ColorType;
use rayon::prelude::*;

use super::SampleType;
use super::rows::Rows;
use crate::formats::FileError;

/// An image up to this size is kept in memory rather than decoded twice.
const MODEST_BYTES: usize = 72 << 20;

pub struct Pixels {
    pub size: UVec2,
    pub colour: ColorType,
    /// In the machine's byte order.
    pub bytes: Rows<'static, u8>,
}

impl Pixels {
    /// The size with the width counted in bytes.
    pub fn in_bytes(size: UVec2, colour: ColorType) -> UVec2 {
        size.with_x(size.x * u32::from(colour.bytes_per_pixel()))
    }

    pub fn from_colours(colours: Rows<'static, [u8; 4]>) -> Self {
        let size = colours.size;
        let colour = ColorType::Rgba8;
        let columns = Self::in_bytes(size, colour).x;
        let bytes =
            colours.wrap(columns, |colours, first, out: &mut [u8]| colours.decode(first, out.as_chunks_mut().0));
        Self { size, colour, bytes }
    }

    pub fn sample_type(colour: ColorType) -> SampleType {
        match colour.bytes_per_pixel() / colour.channel_count() {
            1 => SampleType::U8,
            2 => SampleType::U16,
            _ => SampleType::F32,
        }
    }

    /// Keeps a small image in memory, for callers that read it more than once.
    pub fn hold_if_modest(&mut self) -> Result<(), FileError> {
        let len = self.bytes.size.x as usize * self.bytes.size.y as usize;
        if len <= MODEST_BYTES {
            let mut all = vec![0; len];
            self.bytes.fill(&mut all, &|_| {})?;
            self.bytes = Rows::held(self.bytes.size, all);
        }
        Ok(())
    }

    /// `convert` makes a row of values from a row of bytes.
    pub fn convert<T: Pod + Send>(self, convert: impl Fn(&[u8], &mut [T]) + Send + Sync + 'static) -> Rows<'static, T> {
        let columns = self.size.x as usize;
        let row_bytes = self.bytes.size.x as usize;
        let mut stored = Vec::new();
        self.bytes.wrap(self.size.x, move |bytes, first, out: &mut [T]| {
            let len = out.len() / columns * row_bytes;
            if stored.len() < len {
                stored = vec![0; len];
            }
            bytes.decode(first, &mut stored[..len])?;
            stored.par_chunks(row_bytes).zip(out.par_chunks_mut(columns)).for_each(|(row, out)| convert(row, out));
            Ok(())
        })
    }

    pub fn into_colours(self) -> Rows<'static, [u8; 4]> {
        let colour = self.colour;
        self.convert(move |row, out| to_colours(colour, row, out))
    }
}

/// To 8-bit RGBA.
pub fn to_colours(colour: ColorType, pixels: &[u8], out: &mut [[u8; 4]]) {
    let narrowed: Vec<_> = match Pixels::sample_type(colour) {
        SampleType::U8 => Vec::new(),
        SampleType::U16 => pixels
            .as_chunks()
            .0
            .iter()
            .map(|&level| ((u32::from(u16::from_ne_bytes(level)) + 128) / 257) as u8)
            .collect(),
        _ => pixels.as_chunks().0.iter().map(|&level| (f32::from_ne_bytes(level) * 255.0 + 0.5) as u8).collect(),
    };
    fn each<const N: usize>(levels: &[u8], out: &mut [[u8; 4]], widen: impl Fn([u8; N]) -> [u8; 4]) {
        out.iter_mut().zip(levels.as_chunks().0).for_each(|(out, &pixel)| *out = widen(pixel));
    }
    let levels = if narrowed.is_empty() { pixels } else { &narrowed };
    match colour.channel_count() {
        1 => each(levels, out, |[grey]| [grey, grey, grey, 255]),
        2 => each(levels, out, |[grey, alpha]| [grey, grey, grey, alpha]),
        3 => each(levels, out, |[red, green, blue]| [red, green, blue, 255]),
        _ => each(levels, out, |pixel| pixel),
    }
}
