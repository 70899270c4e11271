//! ESRI's text grid, `.asc`: named numbers, then the rows from north to south.
//!
//! Line breaks carry no meaning, since programs wrap rows as they like. So the text is cut into pieces between
//! values, and a count of each one's words tells which pieces to parse, in parallel, for any rows.

use std::borrow::Cow;
use std::collections::HashMap;

use std::sync::Arc;

use glam::{DVec2, UVec2};
use rayon::prelude::*;

use super::calibration::Calibration;
use super::georeference::north_up;
use super::text::{SHOWN_CHARACTERS, TextFile, could_be_thousands, offset, value};

use super::raster::{Meaning, Raster, chosen_band};
use super::rows::Rows;
use super::source::RasterFile;
use super::{Band, Progress, ReadOptions, SampleType, sidecars};

use crate::stream::file::{self, FileError};

const KEYS: [&str; 10] =
    ["ncols", "nrows", "xllcorner", "yllcorner", "xllcenter", "yllcenter", "cellsize", "dx", "dy", "nodata_value"];

/// Longer than any number, even the largest printed in full.
const LONGEST_WORD_BYTES: u64 = 1 << 10;

pub fn recognises(source: &RasterFile) -> bool {
    let head = file::text(&source.head).to_lowercase();
    let names = ["ncols", "nrows"].into_iter().filter(|name| head.contains(name)).count();
    names == 2 || (names == 1 && source.extension() == "asc")
}

pub fn read(
    source: &Arc<RasterFile>,
    options: &ReadOptions,
    calibration: Calibration,
    progress: Progress,
) -> Result<Band, FileError> {
    chosen_band(source, options, 1)?;
    let mut text = TextFile::new(source);
    // Only UTF-8 can be read from the middle.
    if let Cow::Owned(head) = file::text(&text.head()?) {
        if !head.to_lowercase().contains("ncols") {
            return Err(missing(source, "ncols"));
        }
        text.recode()?;
    }
    let head = text.head()?;
    let head = Head { text: &text, words: &file::text(&head), end: head.len() };
    let (header, body) = head.header()?;

    let count = |key| match header.get(key) {
        Some(&count) if count >= 0.0 && count.fract() == 0.0 => Ok(count as u64),
        Some(count) => Err(source.error(format!("{key} is {count}")).advise("Make it a whole number")),
        None => Err(missing(source, key)),
    };
    let size = source.checked_size(count("ncols")?, count("nrows")?)?;
    let nodata = options.nodata.or(header.get("nodata_value").copied());
    let header_has_commas = head.words[..head.words.len() - body.len()].contains(',');
    let body =
        GridBody::new(text.clone(), head.offset(body), size, header_has_commas, nodata.unwrap_or(f64::NAN), progress)?;
    let decode = move |first, out: &mut [f32]| body.decode(first as usize * size.x as usize, calibration, out);
    let rows = Rows::new(size, 1, decode).can_skip(false);

    let mut raster = Raster::new(source, size, SampleType::F64);
    raster.meaning = Meaning::Heights;
    raster.has_nodata = nodata.is_some();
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
    Ok((raster, rows))
}

fn missing(source: &RasterFile, key: &str) -> FileError {
    source
        .error(format!("the header has no {key}"))
        .advise("An ESRI grid starts with ncols, nrows, xllcorner, yllcorner and cellsize, a line each")
}

#[derive(Clone, Copy, PartialEq)]
enum Commas {
    Decimal,
    Separating,
}

impl Commas {
    fn separates(self, byte: u8) -> bool {
        (byte <= b' ') | (byte == b';') | ((byte == b',') & (self == Self::Separating))
    }

    fn words(self, text: &[u8]) -> impl Iterator<Item = &[u8]> {
        text.split(move |&byte| self.separates(byte)).filter(|word| !word.is_empty())
    }
}

/// Counts where words start, in runs short enough for a byte to hold the sum, which vectorises.
#[multiversion::multiversion(targets = "simd")]
fn count_words(text: &[u8], commas: Commas) -> usize {
    let Some((&first, rest)) = text.split_first() else { return 0 };
    let starts = |(before, run): (&[u8], &[u8])| {
        let pairs = before.iter().zip(run);
        pairs.map(|(&before, &byte)| u8::from(commas.separates(before) & !commas.separates(byte))).sum::<u8>()
    };
    usize::from(!commas.separates(first))
        + text.chunks(256).zip(rest.chunks(256)).map(starts).map(usize::from).sum::<usize>()
}

/// The first place from `at` on that is between values. Where no blank is near, commas can only be separators.
fn next_gap(text: &TextFile, at: u64) -> Result<u64, FileError> {
    if at + LONGEST_WORD_BYTES >= text.len() {
        return Ok(text.len());
    }
    let ahead = text.read(at..at + LONGEST_WORD_BYTES)?;
    let blank = ahead.iter().position(|&byte| Commas::Decimal.separates(byte));
    let gap = blank.or_else(|| Some(memchr::memchr(b',', &ahead)? + 1));
    gap.map(|gap| at + gap as u64).ok_or_else(|| not_a_number(text, at, &ahead))
}

fn not_a_number(text: &TextFile, at: u64, word: &[u8]) -> FileError {
    text.fault(at, word, "is not a number").advise("Correct it, or write the NODATA_value for a void")
}

/// The start of the text, less any byte-order mark, up to byte `end`.
struct Head<'a> {
    text: &'a TextFile,
    words: &'a str,
    end: usize,
}

impl<'a> Head<'a> {
    /// The named numbers, and the text after them.
    fn header(&self) -> Result<(HashMap<&'static str, f64>, &'a [u8]), FileError> {
        let is_gap = |c: char| c.is_whitespace() || ";=:".contains(c);
        let next_word = |text: &'a str| {
            let bare = text.trim_start_matches(|c| is_gap(c) || c == ',');
            // A comma between a gap and a digit begins a number, as in `cellsize ,5`.
            let skipped = &text[..text.len() - bare.len()];
            let is_decimal = skipped.strip_suffix(',').is_some_and(|before| before.ends_with(is_gap))
                && bare.starts_with(|c: char| c.is_ascii_digit());
            let text = &text[skipped.len() - usize::from(is_decimal)..];
            text.split_at(text.find(is_gap).unwrap_or(text.len()))
        };
        let mut header = HashMap::new();
        let mut rest = self.words;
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
                return Err(self.fault(name, "is not a name in an ESRI grid's header").advise(advice));
            };
            let (word, after) = next_word(&self.words[offset(name.as_bytes(), self.words.as_bytes()) + name.len()..]);
            let word = word.trim_end_matches(',');
            let given = value(word.as_bytes()).filter(|given| given.is_finite() || key == "nodata_value");
            let given = given.ok_or_else(|| not_a_number(self.text, self.offset(word.as_bytes()), word.as_bytes()))?;
            if header.insert(key, given).is_some_and(|earlier| earlier != given) {
                return Err(self.fault(name, "is given twice").advise("Remove one"));
            }
            rest = after;
        }
    }

    /// Where a part of the words is in the file.
    fn offset(&self, part: &[u8]) -> u64 {
        (self.end - self.words.len() + offset(part, self.words.as_bytes())) as u64
    }

    fn fault(&self, word: &str, cause: &str) -> FileError {
        self.text.fault(self.offset(word.as_bytes()), word.as_bytes(), cause)
    }
}

/// What one piece tells before it is known what its commas are.
struct PieceCensus {
    /// With decimal commas, and with separating ones.
    words: [usize; 2],
    may_separate: bool,
    could_be_thousands: bool,
    first_with_comma: Option<(u64, Vec<u8>)>,
}

impl PieceCensus {
    fn of(piece: &[u8], start: u64) -> Self {
        let has_commas = memchr::memchr(b',', piece).is_some();
        let with_comma =
            || Commas::Decimal.words(if has_commas { piece } else { &[] }).filter(|word| word.contains(&b','));
        let words = count_words(piece, Commas::Decimal);
        Self {
            words: [words, if has_commas { count_words(piece, Commas::Separating) } else { words }],
            may_separate: with_comma().any(|word| word.ends_with(b",") || value(word).is_none()),
            could_be_thousands: with_comma().all(could_be_thousands),
            first_with_comma: with_comma()
                .next()
                .map(|word| (start + offset(word, piece) as u64, word[..word.len().min(SHOWN_CHARACTERS)].into())),
        }
    }
}

struct GridBody {
    text: TextFile,
    commas: Commas,
    nodata: f64,
    /// The byte at which each piece starts, and the number of values before it. One more marks the end.
    starts: Vec<u64>,
    firsts: Vec<usize>,
}

impl GridBody {
    fn new(
        text: TextFile,
        start: u64,
        size: UVec2,
        header_has_commas: bool,
        nodata: f64,
        progress: Progress,
    ) -> Result<Self, FileError> {
        let starts = text.piece_starts(start, |at| next_gap(&text, at))?;
        let census = |ends: &[u64]| {
            progress(0.0);
            Ok(PieceCensus::of(&text.read(ends[0]..ends[1])?, ends[0]))
        };
        let pieces = starts.par_windows(2).map(census).collect::<Result<Vec<_>, FileError>>()?;

        // The count alone cannot tell: half of a file with decimal commas has the right count for separating ones.
        let expected = size.x as usize * size.y as usize;
        let [with_decimal, with_separating] =
            [0, 1].map(|way| pieces.iter().map(|piece| piece.words[way]).sum::<usize>());
        let could_be_pairs = size.x == 2 && with_decimal != expected;
        let are_separating =
            with_separating == expected && (could_be_pairs || pieces.iter().any(|piece| piece.may_separate));
        if let Some((at, word)) = pieces.iter().find_map(|piece| piece.first_with_comma.as_ref())
            && !(are_separating || header_has_commas)
            && pieces.iter().all(|piece| piece.could_be_thousands)
        {
            return Err(text.doubtful_comma(*at, word));
        }
        let mut firsts = vec![0];
        let mut count = 0;
        for piece in &pieces {
            count += piece.words[usize::from(are_separating)];
            firsts.push(count);
        }
        let commas = if are_separating { Commas::Separating } else { Commas::Decimal };
        let body = Self { text, commas, nodata, starts, firsts };
        if count != expected {
            // A stray word is the likelier cause, and has a line.
            (0..pieces.len()).try_for_each(|piece| body.parse(piece, 0, Calibration::NONE, &mut []))?;
            let cause = format!("it holds {count} values, but {}×{} needs {expected}", size.x, size.y);
            return Err(body.text.source.error(cause).advise("Check ncols and nrows, and that the file is complete"));
        }
        Ok(body)
    }

    /// The values from number `first` on.
    fn decode(&self, mut first: usize, calibration: Calibration, mut out: &mut [f32]) -> Result<(), FileError> {
        let mut parts = Vec::new();
        while !out.is_empty() {
            let piece = self.firsts.partition_point(|&before| before <= first) - 1;
            let len = out.len().min(self.firsts[piece + 1] - first);
            parts.push((piece, first - self.firsts[piece], out.split_off_mut(..len).unwrap_or_default()));
            first += len;
        }
        let failure =
            parts.into_par_iter().find_map_first(|(piece, skip, out)| self.parse(piece, skip, calibration, out).err());
        failure.map_or(Ok(()), Err)
    }

    /// Checks a whole piece, and keeps as many values as fit after the first `skip`.
    fn parse(&self, piece: usize, skip: usize, calibration: Calibration, out: &mut [f32]) -> Result<(), FileError> {
        let commas = self.commas;
        let start = self.starts[piece];
        let bytes = self.text.read(start..self.starts[piece + 1])?;
        let mut rest = &bytes[..];
        // Wraps round to 0 at the first value that is kept.
        let mut index = skip.wrapping_neg();
        while let Some(blanks) = rest.iter().position(|&byte| !commas.separates(byte)) {
            rest = &rest[blanks..];
            let (stored, len) = match fast_float2::parse_partial::<f64, _>(rest) {
                Ok((stored, len)) if rest.get(len).is_none_or(|&byte| commas.separates(byte)) => (stored, len),
                _ => {
                    let word = commas.words(rest).next().unwrap_or(rest);
                    let fault = || not_a_number(&self.text, start + offset(word, &bytes) as u64, word);
                    (value(word).ok_or_else(fault)?, word.len())
                }
            };
            if let Some(value) = out.get_mut(index) {
                // Compared as `f32`, since programs print the header and the rows to different precisions.
                *value = if stored as f32 == self.nodata as f32 { f32::NAN } else { calibration.height(stored) };
            }
            rest = &rest[len..];
            index = index.wrapping_add(1);
        }
        Ok(())
    }
}
