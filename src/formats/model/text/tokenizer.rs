//! The words and numbers of statements, with comments and continued lines.

use glam::DVec3;

use crate::formats::model::{Flaw, quoted};

/// A cursor in some text. Lines end with LF, CRLF or CR.
#[derive(Clone)]
pub struct Tokenizer<'a> {
    text: &'a str,
    rest: &'a [u8],
    /// Line ends passed so far.
    pub lines: u32,
    pub saw_decimal_comma: bool,
}

impl<'a> Tokenizer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, rest: text.as_bytes(), lines: 0, saw_decimal_comma: false }
    }

    pub fn is_finished(&self) -> bool {
        self.rest.is_empty()
    }

    /// Skips blanks, and says whether the statement goes on.
    #[inline(always)]
    pub fn has_more(&mut self) -> bool {
        match self.rest {
            [b' ', b'-'..=b'9', ..] => {
                self.rest = &self.rest[1..];
                true
            }
            [b'\n' | b'\r', ..] => false,
            _ => self.skip_blanks(),
        }
    }

    fn skip_blanks(&mut self) -> bool {
        loop {
            match self.rest {
                [b' ', rest @ ..] => self.rest = rest,
                [] | [b'\n' | b'\r' | b'#', ..] => return false,
                rest if is_continuation(rest) => self.next_line(),
                _ => match blank_length(self.rest) {
                    0 => return true,
                    length => self.rest = &self.rest[length..],
                },
            }
        }
    }

    #[inline(always)]
    pub fn next_line(&mut self) {
        if !self.rest.first().is_some_and(is_line_end) {
            self.take(self.line_length());
        }
        self.rest = match self.rest {
            [b'\r', b'\n', rest @ ..] | [_, rest @ ..] | rest @ [] => rest,
        };
        self.lines += 1;
    }

    /// The first word of a statement, or nothing for a blank line or a comment.
    #[inline(always)]
    pub fn keyword(&mut self) -> &'a [u8] {
        let length = match self.rest {
            [b'v' | b'f', b' ', ..] => 1,
            [b'v', b't' | b'n', b' ', ..] => 2,
            _ => return self.word().as_bytes(),
        };
        let keyword;
        (keyword, self.rest) = self.rest.split_at(length);
        keyword
    }

    /// Empty at the end of the statement.
    pub fn word(&mut self) -> &'a str {
        if !self.skip_blanks() {
            return "";
        }
        let ends = |&i: &usize| blank_length(&self.rest[i..]) > 0 || is_continuation(&self.rest[i..]);
        let letters = self.rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        self.take((letters..self.rest.len()).find(ends).unwrap_or(self.rest.len()))
    }

    /// Passes the next word if it is this one, in any case.
    pub fn skip(&mut self, wanted: &str) -> bool {
        let mut ahead = self.clone();
        let is_next = ahead.word().eq_ignore_ascii_case(wanted);
        if is_next {
            *self = ahead;
        }
        is_next
    }

    /// The rest of the statement, as a name that may hold spaces and `#`, up to a comment set off by blanks.
    /// A backslash continues it only after a blank, since a folder's name may end with one.
    pub fn name(&mut self) -> String {
        let mut lines = Vec::new();
        loop {
            self.skip_blanks();
            let line = self.take(self.line_length());
            let comment = [" # ", "\t#"].iter().filter_map(|mark| line.find(mark)).min();
            let line = line[..comment.unwrap_or(line.len())].trim();
            let continued = line.strip_suffix('\\').filter(|start| comment.is_none() && start.ends_with([' ', '\t']));
            lines.push(continued.map_or(line, str::trim_end));
            if continued.is_none() {
                return lines.join(" ").trim_end().into();
            }
            self.next_line();
        }
    }

    /// Without blanks at either end, and with any comment.
    pub fn rest_of_line(&mut self) -> &'a str {
        self.take(self.line_length()).trim()
    }

    /// `what` is such as "a vertex".
    #[inline(always)]
    pub fn triple(&mut self, what: &str) -> Result<DVec3, Flaw> {
        match (self.number()?, self.number()?, self.number()?) {
            (Some(x), Some(y), Some(z)) => Ok(DVec3::new(x, y, z)),
            _ => Err(format!("{what} needs three numbers with spaces between them")),
        }
    }

    /// The next number, if the statement goes on.
    #[inline(always)]
    pub fn number(&mut self) -> Result<Option<f64>, Flaw> {
        if !self.has_more() {
            return Ok(None);
        }
        match fast_float2::parse_partial(self.rest) {
            Ok((number, length)) if self.rest.get(length).is_none_or(|&next| next <= b' ') => {
                self.rest = &self.rest[length..];
                Ok(Some(number))
            }
            _ => self.unusual_number().map(Some),
        }
    }

    /// The next word if it is a number. Otherwise the cursor stays.
    pub fn try_number(&mut self) -> Option<f64> {
        let mut ahead = self.clone();
        let number = ahead.number().ok()?;
        *self = ahead;
        number
    }

    #[cold]
    fn unusual_number(&mut self) -> Result<f64, Flaw> {
        let start = self.rest;
        let word = self.word();
        // How C libraries print infinities and NaNs: 1.#INF, -1.#IND00, -nan(ind).
        if word.contains(".#") || word.contains("nan(") {
            return Ok(f64::NAN);
        }
        let digits = word.split(['#', '\\']).next().filter(|digits| !digits.is_empty()).unwrap_or(word);
        self.rest = &start[digits.len()..];
        let digits = digits.trim_end_matches(',');
        let number = crate::formats::decimal::parse(digits);
        self.saw_decimal_comma |= number.is_some() && digits.contains(',');
        number.ok_or_else(|| format!("{} is not a number", quoted(word)))
    }

    /// A face's corner, `v`, `v/vt`, `v//vn` or `v/vt/vn`, with 0 for what it leaves out.
    #[inline(always)]
    pub fn corner(&mut self) -> Result<[i32; 3], Flaw> {
        let (mut indices, mut rest) = ([0; 3], self.rest);
        for (slot, index) in indices.iter_mut().enumerate() {
            (*index, rest) = integer(rest);
            match rest {
                [b'/', after @ ..] if slot < 2 => rest = after,
                _ => break,
            }
        }
        let ended = rest.first().is_none_or(|&next| next <= b' ' || b"#\\".contains(&next) || blank_length(rest) > 0);
        if indices[0] == 0 || !ended {
            return Err(format!("{} is not a corner such as 7 or 7/2/5, counted from 1", quoted(self.word())));
        }
        self.rest = rest;
        Ok(indices)
    }

    fn line_length(&self) -> usize {
        memchr::memchr2(b'\n', b'\r', self.rest).unwrap_or(self.rest.len())
    }

    fn take(&mut self, length: usize) -> &'a str {
        let start = self.text.len() - self.rest.len();
        self.rest = &self.rest[length..];
        &self.text[start..start + length]
    }
}

/// Up to nine digits, so that it can't overflow, and what follows them.
#[inline(always)]
fn integer(text: &[u8]) -> (i32, &[u8]) {
    let (sign, digits) = match text {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    let (mut value, mut length) = (0, 0);
    while length < 9
        && let Some(digit @ b'0'..=b'9') = digits.get(length)
    {
        value = value * 10 + i32::from(digit - b'0');
        length += 1;
    }
    (sign * value, &digits[length..])
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Whether the text starts with a backslash that is last on its line.
fn is_continuation(text: &[u8]) -> bool {
    matches!(text, [b'\\', after @ ..] if after.iter().find(|byte| !b" \t".contains(byte)).is_none_or(is_line_end))
}

/// Blanks include the no-break space of pasted text, and the byte-order marks inside files that were joined.
fn blank_length(text: &[u8]) -> usize {
    match text {
        [..=b' ', ..] => 1,
        [0xC2, 0xA0, ..] => 2,
        [0xEF, 0xBB, 0xBF, ..] => 3,
        _ => 0,
    }
}
