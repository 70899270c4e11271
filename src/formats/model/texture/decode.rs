//! Image files to rows of texels, within limits that are checked before anything large is allocated.

use std::fmt::Display;
use std::io::Cursor;
use std::path::Path;
use std::sync::{Condvar, Mutex, PoisonError};

use glam::UVec2;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};

use super::ktx2;
use crate::formats::density::most_pixels_per_byte;
use crate::formats::{FileError, elevation};
use crate::scene::mips::Texel;
use crate::scene::{RowSink, Texture, TextureSource};

const ADVICE: &str = "The faces are drawn without it; save it as PNG or JPEG";
/// As many as in a square of this side.
const LARGEST_SIDE: u64 = 16_384;
pub const MAX_TEXELS: u64 = LARGEST_SIDE.pow(2);
/// Of an image, stored or decoded: four channels of 16 bits.
pub const MAX_BYTES: u64 = 8 * MAX_TEXELS;
/// Formats that the `image` crate can't name, by their first bytes.
const UNREAD: [(&[u8], &str); 3] = [(b"8BPS", "Photoshop"), (b"\xabKTX 11", "KTX 1"), (b"VTF\0", "VTF")];

pub fn refusal(path: &Path, cause: impl Display) -> FileError {
    FileError::new(path, format!("cannot decode the texture: {cause}")).advise(ADVICE)
}

/// Whether an image is worth storing as it is, and can be decoded with no name to go by.
pub fn is_compressed(bytes: &[u8]) -> bool {
    ktx2::recognises(bytes)
        || matches!(image::guess_format(bytes), Ok(ImageFormat::Png | ImageFormat::Jpeg | ImageFormat::WebP))
}

/// `path` is the image's own file, or the model that holds it.
pub fn decode(bytes: Vec<u8>, path: &Path, sink: RowSink) -> Result<(), FileError> {
    if ktx2::recognises(&bytes) {
        return ktx2::decode(&bytes, path, sink);
    }
    if let Some((_, name)) = UNREAD.iter().find(|(start, _)| bytes.starts_with(start)) {
        return Err(refusal(path, format!("it is a {name} file, which is not supported")));
    }
    if elevation::is_tiff(&bytes) {
        return decode_tiff(bytes, path, sink);
    }
    // TGA has no signature to go by.
    let format = image::guess_format(&bytes).or_else(|error| ImageFormat::from_path(path).map_err(|_| error));
    let format = format.map_err(|error| refusal(path, error))?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_BYTES);
    let mut reader = ImageReader::with_format(Cursor::new(&bytes), format);
    reader.limits(limits);
    let decoder = reader.into_decoder().map_err(|error| refusal(path, error))?;
    let size = UVec2::from(decoder.dimensions());
    check_size(path, size, bytes.len(), most_pixels_per_byte(format))?;
    if format == ImageFormat::Png && decode_plain_png(&bytes, sink).map_err(|error| refusal(path, error))? {
        return Ok(());
    }
    let _permit = MemoryPermit::wait_for(decoder.total_bytes());
    match DynamicImage::from_decoder(decoder).map_err(|error| refusal(path, error))? {
        DynamicImage::ImageRgb8(image) => {
            let mut texels = vec![[0; 4]; size.x as usize];
            image.chunks(3 * size.x as usize).for_each(|row| sink(size, widen(row, &mut texels)));
            Ok(())
        }
        other => other.into_rgba8().decode(0, sink),
    }
}

pub fn check_size(path: &Path, size: UVec2, file_bytes: usize, pixels_per_byte: u64) -> Result<(), FileError> {
    let [width, height] = size.to_array();
    match size.as_u64vec2().element_product() {
        0 => Err(refusal(path, "it has no pixels")),
        texels if texels > MAX_TEXELS => {
            let cause = format!("it has {width} × {height} pixels, and the limit is {LARGEST_SIDE} × {LARGEST_SIDE}");
            Err(refusal(path, cause).advise("The faces are drawn without it; scale it down"))
        }
        texels if texels / pixels_per_byte > file_bytes as u64 => {
            Err(refusal(path, format!("it claims {width} × {height} pixels, which {file_bytes} bytes can't hold")))
        }
        _ => Ok(()),
    }
}

/// A row at a time, so that it stays in the cache. Returns false, unread, for an image that is interlaced or 16-bit.
fn decode_plain_png(bytes: &[u8], sink: RowSink) -> Result<bool, png::DecodingError> {
    let mut decoder = png::Decoder::new_with_limits(Cursor::new(bytes), png::Limits { bytes: MAX_BYTES as usize });
    decoder.set_transformations(png::Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    let mut reader = decoder.read_info()?;
    if reader.info().interlaced || reader.output_color_type().1 != png::BitDepth::Eight {
        return Ok(false);
    }
    let size = UVec2::from(reader.info().size());
    let mut texels = vec![[0; 4]; size.x as usize];
    // An animation's first frame may be narrower than the image.
    if reader.info().frame_control.is_some_and(|frame| UVec2::new(frame.width, frame.height) != size) {
        return Ok(false);
    }
    while let Some(row) = reader.next_row()? {
        sink(size, widen(row.data(), &mut texels));
    }
    Ok(true)
}

/// A row of grey or RGB, with or without alpha, that has a pixel for each of `texels`.
#[multiversion::multiversion(targets = "simd")]
fn widen<'a>(row: &'a [u8], texels: &'a mut [Texel]) -> &'a [Texel] {
    #[inline(always)]
    fn each<const CHANNELS: usize>(row: &[u8], texels: &mut [Texel], convert: impl Fn([u8; CHANNELS]) -> Texel) {
        texels.iter_mut().zip(row.as_chunks().0).for_each(|(texel, &pixel)| *texel = convert(pixel));
    }
    match row.len() / texels.len() {
        1 => each(row, texels, |[grey]| [grey, grey, grey, u8::MAX]),
        2 => each(row, texels, |[grey, alpha]| [grey, grey, grey, alpha]),
        3 => each(row, texels, |[red, green, blue]| [red, green, blue, u8::MAX]),
        _ => return row.as_chunks().0,
    }
    texels
}

fn decode_tiff(bytes: Vec<u8>, path: &Path, sink: RowSink) -> Result<(), FileError> {
    let refuse = |error: FileError| refusal(path, error.cause);
    let file_bytes = bytes.len();
    let mut rows = elevation::read_tiff_texture(path, bytes).map_err(refuse)?;
    let size = rows.size;
    // The TIFF reader has checked what each of its codecs can hold.
    check_size(path, size, file_bytes, u64::MAX)?;
    let pass = rows.pass(&|_| (), |_, texels| {
        texels.chunks(size.x as usize).for_each(|row| sink(size, row));
        Ok(())
    });
    pass.map_err(refuse)
}

/// The whole of an image.
pub fn whole(source: &impl TextureSource) -> Result<Texture, FileError> {
    let (mut size, mut texels) = (UVec2::ZERO, Vec::new());
    source.decode(0, &mut |found, row| {
        size = found;
        texels.extend_from_slice(row.as_flattened());
    })?;
    Texture::from_raw(size.x, size.y, texels).ok_or_else(|| refusal(source.path(), "rows are missing"))
}

/// A semaphore's permit, in bytes, for an image that has to be decoded whole,
/// so that many cores don't mean many gigabytes.
/// Its holder must not wait for the thread pool, whose threads may be waiting for it.
pub struct MemoryPermit(u64);

static BYTES_TAKEN: Mutex<u64> = Mutex::new(0);
static BYTES_FREED: Condvar = Condvar::new();

impl MemoryPermit {
    /// A larger image is decoded alone.
    const BYTES: u64 = 400_000_000;

    pub fn wait_for(bytes: u64) -> Self {
        let taken = BYTES_TAKEN.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = BYTES_FREED.wait_while(taken, |taken| *taken > 0 && *taken + bytes > Self::BYTES);
        *waited.unwrap_or_else(PoisonError::into_inner) += bytes;
        Self(bytes)
    }
}

impl Drop for MemoryPermit {
    fn drop(&mut self) {
        *BYTES_TAKEN.lock().unwrap_or_else(PoisonError::into_inner) -= self.0;
        BYTES_FREED.notify_all();
    }
}
