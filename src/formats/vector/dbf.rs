//! The names and colours in a shapefile's dBASE table.

use std::path::Path;

use encoding_rs::Encoding;

use super::{colour, decode_unlabelled, rank_as_name};
use crate::stream::file::FileError;
use crate::vector::Colour;

/// Of the header's fixed part, and of each column's description.
const BLOCK_BYTES: usize = 32;
const END_OF_COLUMNS: u8 = 0x0d;

pub struct Row {
    pub name: String,
    pub colour: Option<Colour>,
    pub is_deleted: bool,
}

/// `code_page` is the contents of any `.cpg`.
pub fn read(bytes: &[u8], code_page: Option<&[u8]>, path: &Path) -> Result<Vec<Row>, FileError> {
    let damaged = || FileError::damaged(path, "its header is cut short or impossible");
    let head: &[u8; BLOCK_BYTES] = bytes.first_chunk().ok_or_else(damaged)?;
    let count = u32::from_le_bytes([head[4], head[5], head[6], head[7]]) as usize;
    let [header_bytes, row_bytes] = [8, 10].map(|at| usize::from(u16::from_le_bytes([head[at], head[at + 1]])));
    let descriptions = bytes.get(BLOCK_BYTES..header_bytes).ok_or_else(damaged)?.as_chunks::<BLOCK_BYTES>().0;

    // A row starts with the mark of a deleted one.
    let (mut columns, mut end) = (Vec::new(), 1);
    for description in descriptions.iter().take_while(|description| description[0] != END_OF_COLUMNS) {
        let title = description[..11].split(|&byte| byte == 0).next().unwrap_or_default();
        let start = end;
        end += usize::from(description[16]);
        columns.push((String::from_utf8_lossy(title).trim().to_lowercase(), start..end));
    }
    if end > row_bytes {
        return Err(damaged());
    }
    let rows = bytes[header_bytes..].chunks_exact(row_bytes).take(count);
    if rows.len() < count {
        return Err(FileError::damaged(path, "the file ends within it").at(format!("row {}", rows.len() + 1)));
    }

    let names =
        columns.iter().filter_map(|(title, range)| Some((rank_as_name(title)?, range))).min_by_key(|(rank, _)| *rank);
    let colours = columns.iter().find(|(title, _)| ["color", "colour", "stroke"].contains(&title.as_str()));
    let encoding = code_page.and_then(of_code_page).or_else(|| of_language_driver(head[29]));
    let text = |field: &[u8]| match encoding {
        Some(encoding) => encoding.decode_without_bom_handling(field).0.into_owned(),
        None => decode_unlabelled(field).into_owned(),
    };
    let row = |row: &[u8]| Row {
        name: names.map(|(_, range)| text(&row[range.clone()])).unwrap_or_default(),
        colour: colours.and_then(|(_, range)| colour::of_the_web(&text(&row[range.clone()]))),
        is_deleted: row[0] == b'*',
    };
    Ok(rows.map(row).collect())
}

/// Such as `UTF-8`, `1251`, `ANSI 1251` or `88592`.
fn of_code_page(text: &[u8]) -> Option<&'static Encoding> {
    let text = crate::stream::file::text(text).trim().to_lowercase();
    let label = match text.trim_start_matches("ansi").trim_start_matches("oem").trim_start_matches("cp").trim() {
        "65001" => "utf-8".into(),
        "932" => "shift_jis".into(),
        "936" => "gbk".into(),
        "949" => "euc-kr".into(),
        "950" => "big5".into(),
        "866" => "ibm866".into(),
        iso if iso.starts_with("8859") => format!("iso-8859-{}", iso[4..].trim_start_matches('-')),
        number if number.parse::<u32>().is_ok() => format!("windows-{number}"),
        other => other.into(),
    };
    Encoding::for_label(label.as_bytes())
}

/// The western code pages are left out, since programs state those whatever encoding they write.
fn of_language_driver(code: u8) -> Option<&'static Encoding> {
    let page = match code {
        0x13 | 0x7b => "932",
        0x26 | 0x65 => "866",
        0x4d | 0x7a => "936",
        0x4e | 0x79 => "949",
        0x4f | 0x78 => "950",
        0x50 | 0x7c => "874",
        0xc8 => "1250",
        0xc9 => "1251",
        0xca => "1254",
        0xcb => "1253",
        0xcc => "1257",
        _ => return None,
    };
    of_code_page(page.as_bytes())
}
