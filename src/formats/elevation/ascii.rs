//! ESRI's text grid, `.asc`: named numbers, then the rows from north to south.
//!
//! Line breaks carry no meaning, since programs wrap rows as they like. That also lets pieces be parsed in parallel.

use std::collections::HashMap;

use glam::{DVec2, UVec2};
use rayon::prelude::*;

use super::georeference::north_up;
use super::progress::{self, Progress};
use super::raster::{Meaning, Raster, chosen_band};
use super::samples::{self, number};
use super::source::Source;
use super::{ReadOptions, SampleType, sidecars};
use crate::formats::file::{self, FileError};

const KEYS: [&str; 10] =
    ["ncols", "nrows", "xllcorner", "yllcorner", "xllcenter", "yllcenter", "cellsize", "dx", "dy", "nodata_value"];
/// Words for a void. Older Microsoft libraries print `1.#QNAN` and the like, which have a `#`.
const VOID_WORDS: [&str; 5] = ["null", "na", "n/a", "*", "-nan(ind)"];
const PIECE_BYTES: usize = 1 << 18;

pub fn recognises(source: &Source) -> bool {
    let head = file::text(&source.head).to_lowercase();
    source.extension() == "asc" || (head.contains("ncols") && head.contains("nrows"))
}

pub fn read(source: &Source, options: &ReadOptions, progress: Progress) -> Result<Raster, FileError> {
    chosen_band(source, options, 1)?;
    let bytes = source.read_all()?;
    let text = file::text(&bytes);
    let grid = Grid { source, text: &text };
    let (header, body) = grid.header()?;

    let count = |key| match header.get(key) {
        Some(&count) if count >= 0.0 && count.fract() == 0.0 => Ok(count as u64),
        Some(count) => Err(source.error(format!("{key} is {count}")).advise("Make it a whole number")),
        None => Err(source
            .error(format!("the header has no {key}"))
            .advise("An ESRI grid starts with ncols, nrows, xllcorner, yllcorner and cellsize, a line each")),
    };
    let size = source.checked_size(count("ncols")?, count("nrows")?)?;
    let nodata = options.nodata.or(header.get("nodata_value").copied());
    let expected = size.x as usize * size.y as usize;
    let commas = grid.commas(body, size)?;
    let values = grid.values(body, commas, nodata.unwrap_or(f64::NAN), progress)?;
    if values.len() != expected {
        let cause = format!("it holds {} values, but {}×{} needs {expected}", values.len(), size.x, size.y);
        return Err(source.error(cause).advise("Check ncols and nrows, and that the file is complete"));
    }

    let mut raster = Raster::new(size, values, SampleType::F64);
    (raster.meaning, raster.has_nodata) = (Meaning::Heights, nodata.is_some());
    let step = |key| header.get(key).or(header.get("cellsize")).copied();
    if let (Some(dx), Some(dy)) = (step("dx"), step("dy")) {
        if !(dx > 0.0 && dy > 0.0) {
            return Err(source.error(format!("the cell size is {dx} by {dy}")).advise("Make it more than zero"));
        }
        let centre = |centre, corner, step: f64| {
            header.get(centre).copied().unwrap_or(header.get(corner).unwrap_or(&0.0) + step / 2.0)
        };
        let west = centre("xllcenter", "xllcorner", dx);
        let north = centre("yllcenter", "yllcorner", dy) + dy * f64::from(size.y - 1);
        raster.georeference.map_from_sample = Some(north_up(DVec2::new(west, north), DVec2::new(dx, dy)));
    }
    raster.georeference = sidecars::complete(raster.georeference, source)?;
    Ok(raster)
}

#[derive(Clone, Copy, PartialEq)]
enum Commas {
    Decimal,
    Separating,
}

impl Commas {
    fn separates(self, byte: u8) -> bool {
        byte <= b' ' || byte == b';' || (byte == b',' && self == Self::Separating)
    }

    fn words(self, text: &[u8]) -> impl Iterator<Item = &[u8]> {
        text.split(move |&byte| self.separates(byte)).filter(|word| !word.is_empty())
    }
}

struct Grid<'a> {
    source: &'a Source,
    text: &'a str,
}

impl<'a> Grid<'a> {
    /// The named numbers, and the text after them.
    fn header(&self) -> Result<(HashMap<&'static str, f64>, &'a [u8]), FileError> {
        let is_gap = |c: char| c.is_whitespace() || ";=:".contains(c);
        let next_word = |text: &'a str| {
            let text = text.trim_start_matches(|c| is_gap(c) || c == ',');
            text.split_at(text.find(is_gap).unwrap_or(text.len()))
        };
        let (mut header, mut rest) = (HashMap::new(), self.text);
        loop {
            let (word, after) = next_word(rest);
            // After a name, a comma can only be a separator.
            let name = word.split(',').next().unwrap_or(word);
            if name.starts_with('#') {
                rest = after.trim_start_matches(|c| c != '\n' && c != '\r');
                continue;
            }
            if !name.starts_with(char::is_alphabetic) || value(name.as_bytes()).is_some() {
                return Ok((header, rest.as_bytes()));
            }
            let spelling = name.to_lowercase().replace("centre", "center").replace("nodatavalue", "nodata");
            let spelling = if spelling == "nodata" { "nodata_value" } else { &spelling };
            let Some(key) = KEYS.into_iter().find(|key| *key == spelling) else {
                let advice = format!("The names are {}", KEYS.join(", "));
                return Err(self.fault(name.as_bytes(), "is not a name in an ESRI grid's header").advise(advice));
            };
            let (word, after) = next_word(&self.text[self.offset(name.as_bytes()) + name.len()..]);
            let word = word.trim_end_matches(',');
            let given = value(word.as_bytes()).filter(|given| given.is_finite() || key == "nodata_value");
            let given = given.ok_or_else(|| self.not_a_number(word.as_bytes()))?;
            if header.insert(key, given).is_some_and(|earlier| earlier != given) {
                return Err(self.fault(name.as_bytes(), "is given twice").advise("Remove one"));
            }
            rest = after;
        }
    }

    /// The count alone cannot tell: half of a file with decimal commas has the right count for separating ones.
    fn commas(&self, body: &[u8], size: UVec2) -> Result<Commas, FileError> {
        let with_comma = || Commas::Decimal.words(body).filter(|word| word.contains(&b','));
        if memchr::memchr(b',', body).is_none() {
            return Ok(Commas::Decimal);
        }
        let may_separate = size.x == 2 || with_comma().any(|word| word.ends_with(b",") || value(word).is_none());
        if may_separate && Commas::Separating.words(body).count() == size.element_product() as usize {
            return Ok(Commas::Separating);
        }
        let could_be_thousands = |word: &[u8]| {
            let digits = word.strip_prefix(b"-").unwrap_or(word);
            matches!(digits, [b'1'..=b'9', b',', _, _, _] | [b'1'..=b'9', _, b',', _, _, _])
        };
        let header_has_commas = self.text[..self.offset(body)].contains(',');
        match with_comma().next() {
            Some(word) if !header_has_commas && with_comma().all(could_be_thousands) => Err(self
                .fault(word, "could have a decimal comma or a thousands separator")
                .advise("Save the file with decimal points and no thousands separators")),
            _ => Ok(Commas::Decimal),
        }
    }

    fn values(&self, body: &[u8], commas: Commas, nodata: f64, progress: Progress) -> Result<Vec<f32>, FileError> {
        let count = body.len().div_ceil(PIECE_BYTES);
        let step = progress::steps(count, progress);
        let boundary = |at: usize| (at..body.len()).find(|&at| commas.separates(body[at])).unwrap_or(body.len());
        let piece = |index: usize| {
            let start = if index == 0 { 0 } else { boundary(index * PIECE_BYTES) };
            let mut rest = &body[start..boundary((index + 1) * PIECE_BYTES)];
            let mut values = Vec::with_capacity(rest.len() / 4);
            while let Some(start) = rest.iter().position(|&byte| !commas.separates(byte)) {
                rest = &rest[start..];
                let (stored, len) = match fast_float2::parse_partial::<f64, _>(rest) {
                    Ok((stored, len)) if rest.get(len).is_none_or(|&byte| commas.separates(byte)) => (stored, len),
                    _ => {
                        let word = commas.words(rest).next().unwrap_or(rest);
                        (value(word).ok_or(word)?, word.len())
                    }
                };
                // Compared as `f32`, since programs print the header and the rows to different precisions.
                values.push(if stored as f32 == nodata as f32 { f32::NAN } else { samples::height(stored) });
                rest = &rest[len..];
            }
            step();
            Ok(values)
        };
        let pieces: Vec<Result<_, &[u8]>> = (0..count).into_par_iter().map(piece).collect();
        let pieces: Result<Vec<_>, _> = pieces.into_iter().collect();
        Ok(pieces.map_err(|word| self.not_a_number(word))?.concat())
    }

    fn offset(&self, part: &[u8]) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }

    fn not_a_number(&self, word: &[u8]) -> FileError {
        self.fault(word, "is not a number").advise("Correct it, or write the NODATA_value for a void")
    }

    /// An error about `word`, which is a part of the text.
    fn fault(&self, word: &[u8], cause: &str) -> FileError {
        let before = &self.text.as_bytes()[..self.offset(word)];
        let count = |end| memchr::memchr_iter(end, before).count();
        let shown: String = String::from_utf8_lossy(word).chars().take(24).collect();
        self.source.error(format!("\"{shown}\" {cause}")).at(format!("line {}", count(b'\n').max(count(b'\r')) + 1))
    }
}

/// A number in any spelling, with NaN for a void.
fn value(word: &[u8]) -> Option<f64> {
    let word = str::from_utf8(word).ok()?;
    let is_void = || word.contains(".#") || VOID_WORDS.iter().any(|void| word.eq_ignore_ascii_case(void));
    number(word).or_else(|| number(&word.replace('−', "-"))).or_else(|| is_void().then_some(f64::NAN))
}
