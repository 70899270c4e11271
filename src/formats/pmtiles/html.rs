//! Plain text from the HTML that an attribution may be written in.

use crate::stream::file;

/// One line, with no tags and with character references resolved.
pub fn plain_text(html: &str) -> String {
    let (mut text, mut rest) = (String::new(), html);
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let (letter, next) = match first {
            '<' if after.starts_with(|next: char| next.is_ascii_alphabetic() || next == '/') => {
                (after.starts_with("br").then_some(' '), after.split_once('>').map_or("", |(_, next)| next))
            }
            '&' => character_reference(after).map_or((Some('&'), after), |(letter, next)| (Some(letter), next)),
            _ => (Some(first), after),
        };
        text.extend(letter);
        rest = next;
    }
    Vec::from_iter(file::printable(&text).split_whitespace()).join(" ")
}

/// What follows an ampersand: the character that it stands for, and the rest.
fn character_reference(text: &str) -> Option<(char, &str)> {
    const LONGEST_NAME: usize = 10;
    let end = text.bytes().take(LONGEST_NAME).position(|byte| byte == b';')?;
    let letter = match &text[..end] {
        "amp" => '&',
        "copy" => '©',
        "reg" => '®',
        "lt" => '<',
        "gt" => '>',
        "quot" => '"',
        "apos" => '\'',
        "nbsp" => ' ',
        "ndash" => '–',
        "mdash" => '—',
        "middot" => '·',
        name => {
            let number = name.strip_prefix('#')?;
            let hexadecimal = number.strip_prefix(['x', 'X']).map(|digits| u32::from_str_radix(digits, 16));
            char::from_u32(hexadecimal.unwrap_or_else(|| number.parse()).ok()?)?
        }
    };
    Some((letter, &text[end + 1..]))
}
