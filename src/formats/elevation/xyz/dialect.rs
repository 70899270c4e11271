//! How a list of points is written: what separates its fields, which of them are x, y and z, and where it starts.

use super::super::ReadOptions;
use super::super::georeference::named_unit;
use super::super::raster::chosen_band;
use super::super::source::RasterFile;
use super::super::text::{could_be_thousands, offset, value};
use crate::formats::{FileError, decimal};
use crate::terrain::MapUnit;

/// In the order tried. A space stands for any run of blanks.
const SEPARATORS: [u8; 5] = *b";\t|, ";
/// Names for x and for y, in pairs. One of three letters or more may also begin a longer word.
const AXIS_NAMES: [[&str; 2]; 7] =
    [["east", "north"], ["rechts", "hoch"], ["ost", "nord"], ["x", "y"], ["e", "n"], ["lon", "lat"], ["lng", "lat"]];
const HEIGHT_NAMES: [&str; 8] = ["z", "elev", "height", "alt", "h", "höhe", "hoehe", "depth"];

pub struct Dialect {
    /// Where the first point's line starts.
    pub start: u64,
    separator: u8,
    /// The fields that hold x, y and z.
    columns: [usize; 3],
    /// Those that could hold z, the likeliest first.
    values: Vec<usize>,
    /// Files that were joined end to end repeat it.
    header: Vec<u8>,
    pub has_named_axes: bool,
    /// The field taken for z, if there were several and none was named.
    pub guessed_heights: Option<usize>,
    pub map_unit: Option<MapUnit>,
    pub height_unit: Option<f64>,
}

/// Those that are not empty, whatever ends them.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let ends = memchr::memchr2_iter(b'\n', b'\r', text).chain([text.len()]);
    ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end]).filter(|line| !line.is_empty())
}

/// Without blanks or quotes around them.
fn fields(line: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> {
    let mut is_quoted = false;
    let ends_field = move |&byte: &u8| {
        is_quoted ^= byte == b'"';
        !is_quoted && (byte == separator || (separator == b' ' && byte < b' '))
    };
    line.split(ends_field).filter(move |field| separator != b' ' || !field.is_empty()).map(|mut field| {
        while let [..=b' ' | b'"', rest @ ..] | [rest @ .., ..=b' ' | b'"'] = field {
            field = rest;
        }
        field
    })
}

/// What a spreadsheet saves for a formula that failed, in English. It is a point that has been lost, and no comment.
const SPREADSHEET_ERRORS: [&str; 7] = ["#REF!", "#N/A", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"];

fn is_comment(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    matches!(line, [b'#' | b'%' | b'!' | b'/', ..])
        && !SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error.as_bytes()))
}

/// The fields that hold values, if the line could be a point.
fn numeric_fields(line: &[u8], separator: u8) -> Option<Vec<usize>> {
    let all: Vec<_> = fields(line, separator).collect();
    let mut numeric: Vec<_> = (0..all.len()).filter(|&at| value(all[at]).is_some()).collect();
    // A void may be an empty field.
    if let [_, y] = numeric[..]
        && all.get(y + 1).is_some_and(|field| field.is_empty())
    {
        numeric.push(y + 1);
    }
    // Fields that hold several numbers show that this is not the separator.
    let is_unsplit =
        |field: &&[u8]| fields(field, b' ').nth(1).is_some() && fields(field, b' ').all(|word| value(word).is_some());
    (numeric.len() >= 3 && !is_comment(line) && !all.iter().any(is_unsplit)).then_some(numeric)
}

impl Dialect {
    /// From the first two lines in a row that could be points, and the header above them. Titles are passed over.
    pub fn detect(head: &[u8]) -> Option<Self> {
        let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
        let lines: Vec<_> = lines(text).filter(|line| line.iter().any(u8::is_ascii_alphanumeric)).collect();
        let (first, separator, numeric) = (0..lines.len()).find_map(|at| {
            SEPARATORS.into_iter().find_map(|separator| {
                let numeric = numeric_fields(lines[at], separator)?;
                let next = numeric_fields(lines[at + 1..].iter().find(|line| !is_comment(line))?, separator)?;
                (numeric[..2] == next[..2]).then_some((at, separator, numeric))
            })
        })?;
        // A line above them that has numbers in two of their places is a damaged point, and no title.
        let is_numbers = |line: &&&[u8]| {
            let numbers = fields(line, separator)
                .enumerate()
                .filter(|(at, field)| numeric[..3].contains(at) && value(field).is_some());
            !is_comment(line) && numbers.count() >= 2
        };
        let first_line = first - lines[..first].iter().rev().take_while(is_numbers).count();

        let count = numeric[numeric.len() - 1] + 1;
        let headers = lines[..first_line].iter().rev().take(3).map(|line| (*line, names(line, separator)));
        let named = headers.filter(|(_, names)| names.len() >= count).find_map(|(header, names)| {
            let (pair, axes) =
                AXIS_NAMES.iter().find_map(|pair| Some((pair, [find(&names, pair[0])?, find(&names, pair[1])?])))?;
            (axes[0] != axes[1]).then_some((header, names, pair[1] == "lat", axes))
        });
        let has_named_axes = named.is_some();
        let above = first_line.checked_sub(1).map_or(&[][..], |above| lines[above]);
        let (header, names, is_in_degrees, [x, y]) =
            named.unwrap_or((above, Vec::new(), false, [numeric[0], numeric[1]]));

        let named_heights = HEIGHT_NAMES.iter().find_map(|name| find(&names, name).filter(|at| ![x, y].contains(at)));
        let mut values: Vec<_> =
            numeric.into_iter().filter(|&at| ![x, y].contains(&at) && Some(at) != named_heights).collect();
        // Numbers before the coordinates are more likely to be labels.
        values.sort_by_key(|&at| at < x.min(y));
        values.splice(0..0, named_heights);
        let z = *values.first()?;
        let unit = |at: usize| words(names.get(at)?).skip(1).find_map(named_unit);
        Some(Self {
            start: offset(lines[first_line], head) as u64,
            separator,
            columns: [x, y, z],
            guessed_heights: (named_heights.is_none() && values.len() > 1).then_some(z),
            values,
            header: header.into(),
            has_named_axes,
            map_unit: if is_in_degrees { Some(MapUnit::Degrees) } else { unit(x).map(MapUnit::Metres) },
            height_unit: unit(z),
        })
    }

    pub fn choose_heights(&mut self, source: &RasterFile, options: &ReadOptions) -> Result<(), FileError> {
        let band = chosen_band(source, options, self.values.len())?;
        if band > 0 {
            self.columns[2] = self.values[band];
            self.height_unit = None;
        }
        Ok(())
    }

    /// x, y and z, or the part of the line that is at fault and why.
    #[inline]
    pub fn point<'a>(&self, line: &'a [u8]) -> Result<[f64; 3], (&'a [u8], &'static str)> {
        if let Some(point) = self.plain_point(line) {
            return Ok(point);
        }
        let mut point = [0.0; 3];
        let mut found = 0;
        for (column, field) in fields(line, self.separator).enumerate() {
            let Some(axis) = self.columns.iter().position(|&wanted| wanted == column) else { continue };
            point[axis] = match fast_float2::parse::<f64, _>(field).ok().or_else(|| value(field)) {
                Some(number) if number.is_finite() || axis == 2 => number,
                None if field.is_empty() && axis == 2 => f64::NAN,
                _ => return Err((field, "is not a number")),
            };
            found += 1;
            if found == 3 {
                return Ok(point);
            }
        }
        Err((line, "has too few fields"))
    }

    /// The usual case, in one scan: the line starts with x, y and z, with decimal points and no quotes.
    #[inline]
    fn plain_point(&self, mut line: &[u8]) -> Option<[f64; 3]> {
        if self.columns != [0, 1, 2] {
            return None;
        }
        let mut point = [0.0_f64; 3];
        for number in &mut point {
            while let [b' ', rest @ ..] = line {
                line = rest;
            }
            let (parsed, len) = fast_float2::parse_partial(line).ok()?;
            *number = parsed;
            line = match &line[len..] {
                [] => &[],
                [end, rest @ ..] if *end == self.separator => rest,
                _ => return None,
            };
        }
        (point[0].is_finite() && point[1].is_finite()).then_some(point)
    }

    /// Whether a line that is no point may be passed over.
    pub fn is_remark(&self, line: &[u8]) -> bool {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        is_comment(line) || line == self.header || fields(line, self.separator).all(<[u8]>::is_empty)
    }

    pub fn may_have_decimal_commas(&self, text: &[u8]) -> bool {
        memchr::memchr(if self.separator == b',' { b'"' } else { b',' }, text).is_some()
    }

    /// A point's numbers that have a comma, and whether it could be setting off thousands.
    pub fn words_with_commas<'a>(&self, line: &'a [u8]) -> impl Iterator<Item = (&'a [u8], bool)> {
        let has_comma = |(column, field): &(usize, &[u8])| {
            self.columns.contains(column) && field.contains(&b',') && value(field).is_some()
        };
        fields(line, self.separator).enumerate().filter(has_comma).map(|(column, field)| {
            match column == self.columns[2] {
                true => (field, could_be_thousands(field)),
                false => (field, str::from_utf8(field).is_ok_and(decimal::could_be_thousands)),
            }
        })
    }
}

/// A header's names in lower case, each with any unit in brackets after it.
fn names(line: &[u8], separator: u8) -> Vec<String> {
    let start = line.iter().position(|byte| !b"#%!/ ".contains(byte)).unwrap_or(0);
    let mut names: Vec<String> = Vec::new();
    for name in fields(&line[start..], separator).map(|name| String::from_utf8_lossy(name).to_lowercase()) {
        match names.last_mut() {
            Some(last) if name.starts_with(['(', '[']) => last.push_str(&name),
            _ => names.push(name),
        }
    }
    names
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty())
}

fn find(names: &[String], wanted: &str) -> Option<usize> {
    names
        .iter()
        .position(|name| words(name).any(|word| word == wanted || (wanted.len() >= 3 && word.starts_with(wanted))))
}
