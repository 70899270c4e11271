//! From the text of a plan to its statements.

use glam::DVec2;

use super::PlanLine;
use crate::formats::model::quoted;
use crate::formats::{FileError, decimal};

/// Later checks compare every wall with every doorway, and every room with every other.
const MAX_STATEMENTS: usize = 50_000;
/// In metres: past any map coordinate.
const MAX_COORDINATE: f64 = 1e8;
/// More than any statement has. The rest of a very long line is not split into words.
const WORDS_READ: usize = 8;

pub type Index = u32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statement {
    Vertex(Index, DVec2),
    Polygon(Index, [Index; 2]),
    Room(Index, [Index; 2]),
    Link { polygon: Index, room: Index },
    Portal { polygon: Index, rooms: [Index; 2] },
}

/// Each statement's form, and its other spellings. U+FFFD is what the è of a Windows code page decodes to.
const FORMS: [(&str, &[&str]); 5] = [
    ("vertex I X Y", &["sommet"]),
    ("polygon I V1 V2", &["polygone"]),
    ("room I V1 V2", &["piece", "pièce", "pie\u{300}ce", "pi\u{fffd}ce"]),
    ("link POLYGON ROOM", &["linkpolygone"]),
    ("portal POLYGON ROOM1 ROOM2", &["portail"]),
];

/// The statements, each with its line number.
pub fn parse(text: &str) -> Result<Vec<(PlanLine, Statement)>, FileError> {
    let mut statements = Vec::new();
    for (line, text) in (1..).map(PlanLine).zip(text.lines().flat_map(|line| line.split('\r'))) {
        let code = text.split('#').next().and_then(|code| code.split("//").next()).unwrap_or_default();
        // Files that were joined keep their byte-order marks, and old editors end a file with Ctrl+Z.
        let is_blank = |letter: char| letter.is_whitespace() || matches!(letter, ';' | '\u{feff}' | '\u{1a}');
        let words = code.split(is_blank).map(|word| word.trim_end_matches(',')).filter(|word| !word.is_empty());
        if let [keyword, values @ ..] = &words.take(WORDS_READ).collect::<Vec<_>>()[..] {
            statements.push((line, statement(line, keyword, values)?));
        }
        if statements.len() > MAX_STATEMENTS {
            return Err(line.fault(format!("a plan may have at most {MAX_STATEMENTS} statements"), "Split it"));
        }
    }
    Ok(statements)
}

fn statement(line: PlanLine, keyword: &str, values: &[&str]) -> Result<Statement, FileError> {
    let lower = keyword.to_lowercase();
    let name = |form: &'static str| form.split(' ').next().unwrap_or(form);
    let Some(&(form, _)) = FORMS.iter().find(|(form, others)| name(form) == lower || others.contains(&&*lower)) else {
        let advice = "Begin each line with vertex, polygon, room, link or portal, or with # for a comment";
        return Err(line.fault(format!("{} is not a word of a plan", quoted(keyword)), advice));
    };
    let index = |word: &str| {
        let cause = || format!("{} is not an index, which is a whole number from 0 up", quoted(word));
        word.parse().map_err(|_| line.fault(cause(), format!("Write `{form}`")))
    };
    Ok(match (name(form), values) {
        ("vertex", [i, x, y]) => Statement::Vertex(index(i)?, DVec2::new(metres(line, x)?, metres(line, y)?)),
        ("polygon", [i, a, b]) => Statement::Polygon(index(i)?, [index(a)?, index(b)?]),
        ("room", [i, a, b]) => Statement::Room(index(i)?, [index(a)?, index(b)?]),
        ("link", [polygon, room]) => Statement::Link { polygon: index(polygon)?, room: index(room)? },
        ("portal", [polygon, a, b]) => Statement::Portal { polygon: index(polygon)?, rooms: [index(a)?, index(b)?] },
        _ => {
            let wanted = form.matches(' ').count();
            let how = if values.len() < wanted { "few" } else { "many" };
            let cause = format!("too {how} values: {} takes {wanted}", quoted(keyword));
            return Err(line.fault(cause, format!("Write `{form}`, with spaces between the values")));
        }
    })
}

fn metres(line: PlanLine, word: &str) -> Result<f64, FileError> {
    let fault = |cause: &str, advice: &str| line.fault(format!("{} {cause}", quoted(word)), advice);
    match decimal::parse(word) {
        Some(_) if decimal::could_be_thousands(word) => {
            Err(fault("could have a decimal comma or a thousands separator", "Use a decimal point, and no separator"))
        }
        Some(value) if value.abs() <= MAX_COORDINATE => Ok(value),
        Some(value) if value.is_finite() => Err(fault("is too far away", "Give coordinates in metres")),
        _ => Err(fault("is not a number", "Give coordinates in metres, such as 2.5")),
    }
}
