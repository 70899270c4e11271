//! TIFF of floats or bytes in plain strips, which every reader takes and which is the quickest to open again.

use std::io::{self, Write};

use glam::{DAffine2, DVec2, UVec2};
use tiff_reader::{ByteOrder, Tag, TagValue};

use super::VisitValues;
use super::records::{put_floats, write_each};
use crate::formats::elevation::ground_spacing;
use crate::terrain::{Grid, MapFrame, MapUnit};

const STRIP_BYTES: u64 = 1 << 18;
/// Room for the longer, BigTIFF header.
const HEADER_BYTES: u64 = 16;
/// With the directory, these still end below the 4 GiB that a plain TIFF can address.
const MOST_PLAIN_SAMPLES: u64 = 1_000_000_000;

pub struct TiffWriter {
    pub size: UVec2,
    /// Besides those that every image has.
    pub extra_tags: Vec<Tag>,
    /// Whether it is a BigTIFF, with 64-bit offsets.
    pub is_big: bool,
}

impl TiffWriter {
    pub fn new(size: UVec2, extra_tags: Vec<Tag>) -> Self {
        Self { size, extra_tags, is_big: size.as_u64vec2().element_product() > MOST_PLAIN_SAMPLES }
    }

    pub fn write(self, out: impl Write + Send, pass: impl FnOnce(VisitValues) -> io::Result<()>) -> io::Result<()> {
        self.write_samples(out, 4, |out| {
            pass(&mut |values| write_each(out, values, |bytes, &value| put_floats(bytes, [value])))
        })
    }

    pub fn write_bytes(self, out: impl Write, bytes: &[u8]) -> io::Result<()> {
        self.write_samples(out, 1, |out| out.write_all(bytes))
    }

    /// The directory comes last, so that no reader can take a half-copied file for a whole one.
    fn write_samples<W: Write>(
        self,
        mut out: W,
        sample_bytes: u16,
        samples: impl FnOnce(&mut W) -> io::Result<()>,
    ) -> io::Result<()> {
        let end = HEADER_BYTES + self.size.as_u64vec2().element_product() * u64::from(sample_bytes);
        let start = end.next_multiple_of(2);
        out.write_all(&header(start, self.is_big))?;
        samples(&mut out)?;
        out.write_all(&[0][..(start - end) as usize])?;
        let mut tags = [self.image_tags(end, sample_bytes), self.extra_tags].concat();
        tags.sort_by_key(|tag| tag.code);
        out.write_all(&directory(&tags, start, self.is_big))
    }

    /// `end` is where the last strip ends.
    fn image_tags(&self, end: u64, sample_bytes: u16) -> Vec<Tag> {
        let format = if sample_bytes == 1 { 1 } else { 3 };
        let row_bytes = u64::from(self.size.x.max(1)) * u64::from(sample_bytes);
        let strip_rows = STRIP_BYTES.div_ceil(row_bytes);
        let starts: Vec<_> = (HEADER_BYTES..end).step_by((strip_rows * row_bytes) as usize).collect();
        let lengths = starts.iter().map(|start| (strip_rows * row_bytes).min(end - start)).collect();
        let offsets = |list| offsets(list, self.is_big);
        let (short, long) = (|value| TagValue::Short(vec![value]), |value| TagValue::Long(vec![value]));
        vec![
            Tag::new(256, long(self.size.x)),                // ImageWidth
            Tag::new(257, long(self.size.y)),                // ImageLength
            Tag::new(258, short(8 * sample_bytes)),          // BitsPerSample
            Tag::new(259, short(1)),                         // Compression: none
            Tag::new(262, short(1)),                         // PhotometricInterpretation: black is zero
            Tag::new(273, offsets(starts)),                  // StripOffsets
            Tag::new(277, short(1)),                         // SamplesPerPixel
            Tag::new(278, long(strip_rows as u32)),          // RowsPerStrip
            Tag::new(279, offsets(lengths)),                 // StripByteCounts
            Tag::new(282, TagValue::Rational(vec![[1, 1]])), // XResolution, which baseline TIFF requires
            Tag::new(283, TagValue::Rational(vec![[1, 1]])), // YResolution
            Tag::new(296, short(1)),                         // ResolutionUnit: none
            Tag::new(339, short(format)),                    // SampleFormat: unsigned, or floating point
        ]
    }
}

/// For a file whose directory is at `start`.
pub(super) fn header(start: u64, is_big: bool) -> Vec<u8> {
    let signature: &[u8] = if is_big { b"II+\0\x08\0\0\0" } else { b"II*\0" };
    let mut header = [signature, &start.to_le_bytes()].concat();
    header.resize(HEADER_BYTES as usize, 0);
    header
}

pub(super) fn offsets(list: Vec<u64>, is_big: bool) -> TagValue {
    if is_big { TagValue::Long8(list) } else { TagValue::Long(list.iter().map(|&value| value as u32).collect()) }
}

/// The entries, and after them the values too long to fit in one.
pub(super) fn directory(tags: &[Tag], start: u64, is_big: bool) -> Vec<u8> {
    let (word, count_len) = if is_big { (8, 8) } else { (4, 2) };
    let overflow_start = start + (count_len + tags.len() * (4 + 2 * word) + word) as u64;
    let mut entries = (tags.len() as u64).to_le_bytes()[..count_len].to_vec();
    let mut overflow = Vec::new();
    for tag in tags {
        entries.extend([tag.code, tag.tag_type.to_code()].map(u16::to_le_bytes).as_flattened());
        entries.extend(&tag.count.to_le_bytes()[..word]);
        let mut value = tag.value.encode(ByteOrder::LittleEndian);
        value.resize(value.len().next_multiple_of(2).max(word), 0);
        if value.len() > word {
            entries.extend(&(overflow_start + overflow.len() as u64).to_le_bytes()[..word]);
            overflow.extend(value);
        } else {
            entries.extend(value);
        }
    }
    [entries, vec![0; word], overflow].concat()
}

/// GeoTIFF's tags for the terrain's own place if that still gives its spacing, and otherwise a local grid in metres.
pub fn geotags(grid: &Grid) -> Vec<Tag> {
    let gives_spacing =
        |frame: &MapFrame| (ground_spacing(frame, grid.size) / grid.spacing).abs_diff_eq(DVec2::ONE, 1e-9);
    let mut tags = placing_tags(grid.map.filter(gives_spacing).unwrap_or(MapFrame::local(grid.spacing)));
    let metres = r#"<GDALMetadata><Item name="UNITTYPE" sample="0" role="unittype">m</Item></GDALMetadata>"#;
    tags.push(Tag::new(42112, TagValue::Ascii(metres.into())));
    tags.push(nodata_tag("nan"));
    tags
}

pub(super) fn nodata_tag(value: impl ToString) -> Tag {
    Tag::new(42113, TagValue::Ascii(value.to_string()))
}

/// GeoTIFF's tags and keys for an image's transform and coordinate system.
pub(super) fn placing_tags(frame: MapFrame) -> Vec<Tag> {
    let corner = frame.map_from_sample * DAffine2::from_translation(DVec2::splat(-0.5));
    let [a, d, b, e, x, y] = corner.to_cols_array();
    let doubles = |code, values: &[f64]| Tag::new(code, TagValue::Double(values.to_vec()));
    let mut tags = if b == 0.0 && d == 0.0 {
        vec![doubles(33550, &[a, -e, 0.0]), doubles(33922, &[0.0, 0.0, 0.0, x, y, 0.0])] // Scale and tie point.
    } else {
        vec![doubles(34264, &[a, b, 0.0, x, d, e, 0.0, y, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0])] // A matrix.
    };

    // The keys are the model type, "pixel is area", and the system's code or else its unit. Type 0 is "unknown".
    let key = |key, value| [key, 0, 1, value];
    let keys = match (frame.unit, frame.epsg.and_then(|code| u16::try_from(code).ok())) {
        (MapUnit::Degrees, code) => vec![key(1024, 2), key(1025, 1), key(2048, code.unwrap_or(4326))],
        (MapUnit::Metres(_), Some(code)) => vec![key(1024, 1), key(1025, 1), key(3072, code)],
        (MapUnit::Metres(1.0), None) => vec![key(1024, 0), key(1025, 1), key(3076, 9001)],
        (MapUnit::Metres(_), None) => vec![key(1024, 0), key(1025, 1), key(3076, 32767), [3077, 34736, 1, 0]],
    };
    tags.push(Tag::new(34735, TagValue::Short([&[1, 1, 0, keys.len() as u16], keys.as_flattened()].concat())));
    if let MapUnit::Metres(unit) = frame.unit {
        tags.push(doubles(34736, &[unit]));
    }
    tags
}
