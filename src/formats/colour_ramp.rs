//! Colour ramps: typed inline, or in the files of `gdaldem color-relief`, QGIS and GMT.

use std::path::Path;

use super::vector::colour::of_the_web;
use super::{FileError, decimal};
use crate::stream::file;

/// What fits in the smallest uniform buffer.
pub const MOST_STOPS: usize = 1000;

/// The names that `gdaldem` knows. Several differ from the web's.
const NAMES: [(&str, [u8; 3]); 18] = [
    ("white", [255, 255, 255]),
    ("black", [0, 0, 0]),
    ("red", [255, 0, 0]),
    ("green", [0, 255, 0]),
    ("blue", [0, 0, 255]),
    ("yellow", [255, 255, 0]),
    ("magenta", [255, 0, 255]),
    ("fuchsia", [255, 0, 255]),
    ("cyan", [0, 255, 255]),
    ("aqua", [0, 191, 191]),
    ("grey", [191, 191, 191]),
    ("gray", [191, 191, 191]),
    ("orange", [255, 127, 0]),
    ("brown", [191, 127, 63]),
    ("purple", [127, 0, 255]),
    ("violet", [127, 0, 255]),
    ("indigo", [0, 127, 255]),
    ("pink", [255, 191, 203]),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Position {
    Value(f64),
    /// Of the way from the lowest value to the highest.
    Share(f64),
}

/// At least one colour.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColourRamp {
    stops: Vec<(Position, [u8; 3])>,
    /// Whether each colour holds up to its value, unblended.
    is_discrete: bool,
}

impl ColourRamp {
    /// Such as `0 #2a6, 1500 white`, `0% blue, 100% red`, or colours alone, which are spread evenly.
    pub fn parse(text: &str) -> Result<Self, String> {
        let separator = if text.contains(';') { ';' } else { ',' };
        let items = Vec::from_iter(text.split([separator, '\n']).map(str::trim).filter(|item| !item.is_empty()));
        let stop = |(index, item): (usize, &&str)| match colour(&[item]) {
            Ok((colour, _)) => Ok((Position::Share(index as f64 / (items.len() - 1).max(1) as f64), colour)),
            Err(_) => {
                let words = Vec::from_iter(item.split([' ', '\t', ':', '=']).filter(|word| !word.is_empty()));
                let form = || {
                    format!(
                        "`{item}` is not a colour, or a value and a colour such as `500 #88aa66`; for a file, set `ramp_file`"
                    )
                };
                let (first, rest) = words.split_first().ok_or_else(form)?;
                Ok((position(first)?.ok_or_else(form)?, colour(rest)?.0))
            }
        };
        Self { stops: items.iter().enumerate().map(stop).collect::<Result<_, String>>()?, is_discrete: false }.checked()
    }

    pub fn read(path: &Path) -> Result<Self, FileError> {
        let bytes = file::read(path)?;
        let text = file::text(&bytes).replace("\r\n", "\n");
        let mut ramp = Self::default();
        if text.trim_start().starts_with('<') {
            ramp.add_style(&text).map_err(|cause| FileError::new(path, cause))?;
        } else {
            for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
                ramp.add_line(line.trim())
                    .map_err(|cause| FileError::new(path, cause).at(format_args!("line {number}")))?;
            }
        }
        ramp.checked().map_err(|cause| FileError::new(path, cause).advise("Write each line as `value red green blue`"))
    }

    /// Values in rising order, each with its colour. Two at one value make a step.
    pub fn stops(&self, [low, high]: [f32; 2]) -> Vec<(f32, [u8; 3])> {
        let value = |position| match position {
            Position::Value(value) => (value as f32).clamp(-1e30, 1e30),
            Position::Share(share) => low + (high - low) * share as f32,
        };
        let mut stops = Vec::from_iter(self.stops.iter().map(|&(position, colour)| (value(position), colour)));
        // A file that runs downwards has the two sides of each step the other way round.
        if stops[0].0 > stops[stops.len() - 1].0 {
            stops.reverse();
        }
        stops.sort_by(|a, b| a.0.total_cmp(&b.0));
        if self.is_discrete && stops.len() > 1 {
            stops = stops.array_windows().flat_map(|&[below, above]| [below, (below.0, above.1)]).collect();
        }
        stops
    }

    fn checked(self) -> Result<Self, String> {
        let most = MOST_STOPS / if self.is_discrete { 2 } else { 1 };
        match self.stops.len() {
            0 => Err("there is no colour in it".into()),
            count if count > most => Err(format!("it has {count} colours, and the most is {most}")),
            _ => Ok(self),
        }
    }

    fn add_line(&mut self, line: &str) -> Result<(), String> {
        let lower = line.to_lowercase();
        if lower.starts_with('#') && lower.contains("color_model") && !lower.contains("rgb") {
            return Err("only RGB colours are read".into());
        }
        if lower.starts_with("interpolation") {
            self.is_discrete = lower.contains("discrete");
        }
        let words = words(line);
        let Some((first, rest)) = words.split_first() else { return Ok(()) };
        let Some(start) = position(first)? else {
            // Comments, headings, and the colours for no data and for what is off the scale.
            let is_comment = lower.trim_start_matches('"').starts_with(['#', '/']);
            let is_mistyped = first.contains(char::is_numeric) && !is_comment && colour(rest).is_ok();
            return if is_mistyped { Err(format!("`{first}` is not a number")) } else { Ok(()) };
        };
        let (own, rest) = colour(rest)?;
        self.add(start, own);
        // GMT gives both ends of a slice. After a comma, QGIS gives an opacity and a label, which may be numbers.
        if let [end, rest @ ..] = rest
            && !line.contains(',')
            && let (Ok(Some(end)), Ok((colour, _))) = (position(end), colour(rest))
        {
            self.add(end, colour);
        }
        Ok(())
    }

    fn add(&mut self, position: Position, colour: [u8; 3]) {
        if self.stops.last() != Some(&(position, colour)) {
            self.stops.push((position, colour));
        }
    }

    /// A QGIS layer style.
    fn add_style(&mut self, text: &str) -> Result<(), String> {
        // QGIS writes a DOCTYPE but no entities, with which a small file could expand to fill the memory.
        if text.contains("<!ENTITY") {
            return Err("it declares XML entities, which a QGIS style never does".into());
        }
        let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
        let document = roxmltree::Document::parse_with_options(text, options).map_err(|error| error.to_string())?;
        let shader = document.descendants().find(|node| node.has_tag_name("colorrampshader"));
        let shader = shader.ok_or("it is not the style of a QGIS layer in singleband pseudocolour")?;
        self.is_discrete = shader.attribute("colorRampType") == Some("DISCRETE");
        for item in shader.children().filter(|node| node.has_tag_name("item")) {
            let [value, own] = ["value", "color"].map(|name| item.attribute(name).unwrap_or_default());
            self.add(position(value)?.ok_or(format!("`{value}` is not a number"))?, colour(&[own])?.0);
        }
        Ok(())
    }
}

/// A comma sets fields apart, unless the line makes sense with decimal commas.
fn words(line: &str) -> Vec<&str> {
    const SEPARATORS: [char; 7] = [',', ' ', '\t', ';', ':', '/', '|'];
    if let Some((quoted, rest)) = line.strip_prefix('"').and_then(|rest| rest.split_once('"'))
        && !quoted.contains(' ')
    {
        return [vec![quoted], split(rest, &SEPARATORS)].concat();
    }
    let spaced = split(line, &SEPARATORS[1..]);
    if spaced.get(1..).is_some_and(|rest| colour(rest).is_ok()) && spaced[0].matches(',').count() < 2 {
        return spaced;
    }
    split(line, &SEPARATORS)
}

fn split<'a>(line: &'a str, separators: &[char]) -> Vec<&'a str> {
    let is_padding = |letter: char| letter.is_whitespace() || "\"',".contains(letter);
    line.split(separators).map(|word| word.trim_matches(is_padding)).filter(|word| !word.is_empty()).collect()
}

/// `None` if it is no number at all.
fn position(word: &str) -> Result<Option<Position>, String> {
    if decimal::could_be_thousands(word) {
        return Err(format!(
            "`{word}` could be {} or {}; write the one that you mean",
            word.replace(',', ""),
            word.replace(',', ".")
        ));
    }
    let number = |word| decimal::parse(word).filter(|number| !number.is_nan());
    Ok(match word.strip_suffix('%') {
        Some(percent) => {
            number(percent).filter(|percent| percent.abs() < 1e6).map(|percent| Position::Share(percent / 100.0))
        }
        None => number(word).map(Position::Value),
    })
}

/// The colour that some words begin with, and the rest of them.
fn colour<'a, 'b>(words: &'a [&'b str]) -> Result<([u8; 3], &'a [&'b str]), String> {
    let level = |word: &str| {
        decimal::parse(word).filter(|level| (0.0..=255.0).contains(level)).map(|level| level.round() as u8)
    };
    if let [red, green, blue, rest @ ..] = words
        && let [Some(red), Some(green), Some(blue)] = [red, green, blue].map(|word| level(word))
    {
        return Ok(([red, green, blue], rest));
    }
    let wrong = || {
        format!(
            "`{}` is not a colour: three numbers from 0 to 255, #rrggbb or a name",
            words[..words.len().min(3)].join(" ")
        )
    };
    let (word, rest) = words.split_first().ok_or("a value has no colour")?;
    let colour = match of_the_web(word) {
        Some([red, green, blue, _]) if word.starts_with('#') => [red, green, blue],
        _ => NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).ok_or_else(wrong)?.1,
    };
    Ok((colour, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<(f32, [u8; 3])>, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        ColourRamp::read(file.path()).map(|ramp| ramp.stops([0.5, 2000.0])).map_err(|error| error.to_string())
    }

    #[test]
    fn every_form_gives_the_same_ramp() {
        let expected = vec![(0.5, [0, 0, 255]), (800.0, [17, 170, 34]), (2000.0, [255; 3])];
        for text in [
            "# Heights\n100% white\n800\t17 170 34 255\n0%:blue\nnv 0 0 0 0\n",
            "\u{feff}# QGIS Generated Color Map Export File\r\nINTERPOLATION:INTERPOLATED\r\n0.5,0,0,255,255,0,5000\r\n800,17,170,34,255,1 2 3 4\r\n2000,255,255,255,255,High, dry\r\n",
            "value;red;green;blue\n0,5;0;0;255\n\"800\";17;170;34\n2000;255;255;255",
            "0.5, 0, 0, 255\n800, #11aa22\n2e3, White",
            "# COLOR_MODEL = RGB\n0.5 0/0/255 800 17/170/34\n800 17 170 34 2000 255 255 255 ;top\nB 0 0 0\nN 128",
            "<!DOCTYPE qgis PUBLIC 'a' 'SYSTEM'><qgis><colorrampshader><item value='0.5' color='#0000ff'/><item value='800' color='#11aa22'/><item value='2000' color='#ffffff'/></colorrampshader></qgis>",
        ] {
            assert_eq!(read(text).as_ref(), Ok(&expected), "{text}");
        }
        for text in ["0.5 blue, 800 #1a2, 100% white", "0,5: 0 0 255; 800: #11AA22; 2000: white;"] {
            assert_eq!(ColourRamp::parse(text).unwrap().stops([0.5, 2000.0]), expected, "{text}");
        }
        let spread = ColourRamp::parse("blue, red, white").unwrap().stops([10.0, 30.0]);
        assert_eq!(spread, [(10.0, [0, 0, 255]), (20.0, [255, 0, 0]), (30.0, [255; 3])]);
    }

    #[test]
    fn classes_are_steps_and_faults_are_named() {
        let classes =
            read("INTERPOLATION:DISCRETE\n100,255,0,0,255,<= 100\n200,0,255,0,255,100 - 200\ninf,0,0,255,255,> 200");
        assert_eq!(
            classes.unwrap(),
            [(100.0, [255, 0, 0]), (100.0, [0, 255, 0]), (200.0, [0, 255, 0]), (200.0, [0, 0, 255])]
        );
        for (text, cause) in [
            ("0 red\n5 300 0 0", "line 2: `300 0 0`"),
            ("1,500 red", "1500 or 1.500"),
            ("(100) red", "`(100)`"),
            ("\"1,000\",0,0,0", "1000 or 1.000"),
            ("heights", "no colour"),
            ("<!DOCTYPE qgis [<!ENTITY a 'b'>]><qgis>&a;</qgis>", "entities"),
        ] {
            assert!(read(text).unwrap_err().contains(cause), "{text}");
        }
        assert!(ColourRamp::parse("colours.txt").unwrap_err().contains("ramp_file"));
    }
}
