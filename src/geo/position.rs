//! Points and places as people type and read them.

use std::fmt;

use glam::DVec3;

use super::Place;

const FORMS: &str = "give X,Y,Z in metres, or a place such as 42.6669N,1.3978E";

/// A point as it was given, before any terrain is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Position {
    /// `X,Y,Z`.
    World(DVec3),
    Place(Place, Height),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Height {
    OnGround,
    /// Metres above the ground.
    AboveGround(f64),
    /// In the terrain's own heights.
    Absolute(f64),
}

impl Position {
    /// As [`Self::place`], but it also takes two bare numbers, as latitude and longitude. In an option, those are more
    /// likely a slip.
    pub fn pasted_place(text: &str) -> Result<Self, String> {
        match tokens(text).as_deref() {
            Some([Token::Number(latitude), Token::Number(longitude)])
            | Some([Token::Number(latitude), Token::Comma, Token::Number(longitude)]) => {
                Ok(Self::Place(checked(latitude.value, longitude.value)?, Height::OnGround))
            }
            _ => Self::place(text),
        }
    }

    /// Whether the text is meant for a place, rightly written or not.
    pub fn looks_like_place(text: &str) -> bool {
        let text = text.to_ascii_uppercase();
        text.trim_start().starts_with("GEO:") || tokens(&text).is_some() && text.contains(['N', 'S', 'W', '°'])
    }

    /// From a `geo:` link, or a latitude and a longitude with their letters or degree signs, and then any height.
    pub fn place(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Some(link) = text.get(..4).filter(|start| start.eq_ignore_ascii_case("geo:")).map(|_| &text[4..]) {
            return geo_link(link);
        }
        let tokens =
            tokens(text).filter(|tokens| tokens.iter().any(|token| matches!(token, Token::Side(_) | Token::Mark(0))));
        let mut rest = &tokens.ok_or(FORMS)?[..];
        let (first, second) = (angle(&mut rest)?, angle(&mut rest)?);
        let height = match rest {
            [] => Height::OnGround,
            [Token::Number(metres)] if metres.has_plus => Height::AboveGround(metres.value),
            [Token::Number(metres)] => Height::Absolute(metres.value),
            _ => return Err("after a place, give one height: 3500, or +50 for metres above the ground".into()),
        };
        let place = match (first.is_latitude, second.is_latitude) {
            (Some(true) | None, Some(false) | None) => checked(first.degrees, second.degrees),
            (Some(false) | None, Some(true) | None) => checked(second.degrees, first.degrees),
            _ => Err("a place needs one latitude, with N or S, and one longitude, with E or W".into()),
        };
        Ok(Self::Place(place?, height))
    }
}

/// Between commas, if all are finite.
fn numbers(text: &str) -> Option<Vec<f64>> {
    text.split(',').map(|part| part.trim().parse().ok().filter(|number: &f64| number.is_finite())).collect()
}

/// RFC 5870, and Android's `0,0?q=latitude,longitude(label)`.
fn geo_link(link: &str) -> Result<Position, String> {
    let link = link.strip_prefix("0,0?q=").unwrap_or(link).replace("%2C", ",");
    match numbers(link.split([';', '?', '(', '&']).next().unwrap_or_default()).as_deref() {
        Some(&[latitude, longitude]) => Ok(Position::Place(checked(latitude, longitude)?, Height::OnGround)),
        Some(&[latitude, longitude, metres]) => {
            Ok(Position::Place(checked(latitude, longitude)?, Height::Absolute(metres)))
        }
        _ => Err("a geo: link needs a latitude and a longitude, as in geo:42.6669,1.3978".into()),
    }
}

fn checked(latitude: f64, longitude: f64) -> Result<Place, String> {
    if latitude.abs() > 90.0 {
        return Err(format!("a latitude is at most 90°, and this is {}°", latitude.abs()));
    }
    // Other planets are often mapped from 0° to 360°.
    if longitude.abs() > 360.0 {
        return Err(format!("a longitude is at most 360°, and this is {}°", longitude.abs()));
    }
    Ok(Place { latitude, longitude })
}

#[derive(Clone, Copy)]
struct Number {
    value: f64,
    has_plus: bool,
}

#[derive(Clone, Copy)]
enum Token {
    Number(Number),
    /// 0 for degrees, 1 for minutes and 2 for seconds.
    Mark(i32),
    /// N, S, E or W.
    Side(char),
    Comma,
}

fn tokens(text: &str) -> Option<Vec<Token>> {
    let text = text.trim().trim_start_matches(['(', '[']).trim_end_matches([')', ']']);
    let mut text = text.replace('−', "-").replace("''", "\"").to_ascii_uppercase();
    // With no point anywhere, and the halves set apart in another way, commas between digits are decimal commas.
    if !text.contains('.') && (text.contains(';') || text.contains(", ") || text.contains(char::is_alphabetic)) {
        let bytes = text.clone().into_bytes();
        let is_decimal =
            |&at: &usize| bytes[at] == b',' && bytes[at - 1].is_ascii_digit() && bytes[at + 1].is_ascii_digit();
        let has_letters_first = bytes.first().is_some_and(u8::is_ascii_alphabetic);
        for at in (1..bytes.len().saturating_sub(1)).filter(is_decimal).filter(|_| !has_letters_first) {
            text.replace_range(at..=at, ".");
        }
    }
    let (mut rest, mut tokens) = (text.as_str(), Vec::new());
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        match next {
            '0'..='9' | '.' | '-' | '+' => {
                length += rest[1..].find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len() - 1);
                let value = rest[..length].parse().ok().filter(|value: &f64| value.is_finite())?;
                tokens.push(Token::Number(Number { value, has_plus: next == '+' }));
            }
            '°' | 'º' | '˚' => tokens.push(Token::Mark(0)),
            '\'' | '′' | '’' | '´' => tokens.push(Token::Mark(1)),
            '"' | '″' | '”' => tokens.push(Token::Mark(2)),
            'N' | 'S' | 'E' | 'W' => tokens.push(Token::Side(next)),
            ',' | ';' | '/' => tokens.push(Token::Comma),
            // The unit of a height.
            'M' if rest.len() == 1 => {}
            _ if next.is_whitespace() || next == ':' => {}
            _ => return None,
        }
        rest = &rest[length..];
    }
    Some(tokens)
}

struct Angle {
    /// North or east.
    degrees: f64,
    /// `None` if it has no letter.
    is_latitude: Option<bool>,
}

/// Takes degrees, any minutes and seconds, a letter before or after those, and any comma.
fn angle(rest: &mut &[Token]) -> Result<Angle, String> {
    let side = |rest: &mut &[Token]| match **rest {
        [Token::Side(letter), ..] => rest.split_off_first().map(|_| letter),
        _ => None,
    };
    let before = side(rest);
    let mut parts = Vec::new();
    while let [Token::Number(number), after @ ..] = *rest {
        let mark = if let [Token::Mark(mark), ..] = *after { Some(mark) } else { None };
        // A plus sign begins a height, and a degree sign the other half.
        let is_height = number.has_plus && !parts.is_empty();
        if parts.len() == 3 || is_height || mark.is_some_and(|mark| mark as usize != parts.len()) {
            break;
        }
        parts.push(number.value);
        *rest = &after[usize::from(mark.is_some())..];
    }
    let letter = before.or_else(|| side(rest));
    if let [Token::Comma, after @ ..] = *rest {
        *rest = after;
    }
    let (&whole, sixtieths) = parts.split_first().ok_or(FORMS)?;
    if sixtieths.iter().any(|part| !(0.0..60.0).contains(part)) {
        return Err("minutes and seconds run from 0 to under 60".into());
    }
    if parts[..sixtieths.len()].iter().any(|part| part.fract() != 0.0) {
        return Err("only the last of degrees, minutes and seconds can have decimals".into());
    }
    if letter.is_some() && whole.is_sign_negative() {
        return Err("give a minus sign or a letter such as S or W, not both".into());
    }
    let size = parts.iter().rev().fold(0.0, |finer, part| part.abs() + finer / 60.0);
    let is_negative = whole.is_sign_negative() || matches!(letter, Some('S' | 'W'));
    Ok(Angle {
        degrees: if is_negative { -size } else { size },
        is_latitude: letter.map(|letter| "NS".contains(letter)),
    })
}

impl Place {
    fn sides(self) -> [(f64, char); 2] {
        let side = |degrees: f64, [above, below]: [char; 2]| (degrees.abs(), if degrees < 0.0 { below } else { above });
        [side(self.latitude, ['N', 'S']), side(self.longitude, ['E', 'W'])]
    }
}

/// To about a metre, as `42.66690° N, 1.39780° E`. It can be read back.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [(latitude, north), (longitude, east)] = self.sides();
        let digits = f.precision().unwrap_or(5);
        write!(f, "{latitude:.digits$}° {north}, {longitude:.digits$}° {east}")
    }
}

/// As an option takes it, to the last digit.
impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::World(DVec3 { x, y, z }) => write!(f, "{x},{y},{z}"),
            Self::Place(place, height) => {
                let [(latitude, north), (longitude, east)] = place.sides();
                write!(f, "{latitude}{north},{longitude}{east}")?;
                match height {
                    Height::OnGround => Ok(()),
                    Height::AboveGround(metres) => write!(f, ",+{metres}"),
                    Height::Absolute(metres) => write!(f, ",{metres}"),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Height::{AboveGround, Absolute, OnGround};
    use super::*;

    #[test]
    fn places_are_read_as_people_write_them() {
        let (north, east) = (42.0 + 40.0 / 60.0 + 0.9 / 3600.0, 1.0 + 23.0 / 60.0 + 52.0 / 3600.0);
        for (text, latitude, longitude, height) in [
            ("42.6669N,1.3978E", 42.6669, 1.3978, OnGround),
            ("42.6669n, 1.3978w, 3500", 42.6669, -1.3978, Absolute(3500.0)),
            ("42S,1E,+50", -42.0, 1.0, AboveGround(50.0)),
            ("31.5N,35.5E,-430 m", 31.5, 35.5, Absolute(-430.0)),
            ("1.3978E 42.6669N", 42.6669, 1.3978, OnGround),
            ("42.6669, 1.3978", 42.6669, 1.3978, OnGround),
            (" (−42.5\t-1.25) ", -42.5, -1.25, OnGround),
            ("42,5; 1,25", 42.5, 1.25, OnGround),
            ("42,5, 1,25", 42.5, 1.25, OnGround),
            ("42,5N 1,25E", 42.5, 1.25, OnGround),
            ("42.66690° N, 1.39780° E", 42.6669, 1.3978, OnGround),
            ("42.5° -1.25°", 42.5, -1.25, OnGround),
            ("42°40'00.9\"N 1°23'52\"E", north, east, OnGround),
            ("42° 40′ 0.9″ S, 1° 23′ 52″ W", -north, -east, OnGround),
            ("42 40 0.9 N 1 23 52 E", north, east, OnGround),
            ("42:40:0.9N,1:23:52E,+2", north, east, AboveGround(2.0)),
            ("N 42° 30.000' W 001° 15.000'", 42.5, -1.25, OnGround),
            ("N42,E1,100", 42.0, 1.0, Absolute(100.0)),
            ("N42 E1 +50", 42.0, 1.0, AboveGround(50.0)),
            ("42°30' 1°15' +2", 42.5, 1.25, AboveGround(2.0)),
            ("-0°30' 1°15'", -0.5, 1.25, OnGround),
            ("geo:42.6669,1.3978?z=15", 42.6669, 1.3978, OnGround),
            ("GEO:-42.5,1.25,300;u=10", -42.5, 1.25, Absolute(300.0)),
            ("geo:0,0?q=42.5,1.25(Top)", 42.5, 1.25, OnGround),
        ] {
            let position = Position::pasted_place(text).unwrap_or_else(|error| panic!("{text}: {error}"));
            let Position::Place(place, found) = position else { panic!("{text}: {position}") };
            let miss = (place.latitude - latitude).abs() + (place.longitude - longitude).abs();
            assert!(miss < 1e-12 && found == height, "{text}: {position}");
            assert_eq!(Position::place(&position.to_string()), Ok(position));
        }
    }

    #[test]
    fn a_slip_is_named() {
        for (text, cause) in [
            ("", "X,Y,Z"),
            ("1,2", "X,Y,Z"),
            ("1,2,3,4", "X,Y,Z"),
            ("1,nan,3", "X,Y,Z"),
            ("Zürich", "X,Y,Z"),
            ("42N", "X,Y,Z"),
            ("91N,0E", "at most 90°"),
            ("1N,400E", "at most 360°"),
            ("42N,1N", "one longitude"),
            ("-42S,1E", "not both"),
            ("42°61'N,1E", "under 60"),
            ("42.5°30'N,1E", "decimals"),
            ("42.1N,1E,3,4", "one height"),
            ("geo:42", "geo: link"),
        ] {
            assert!(Position::place(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
