//! A PLY file's header: its encoding, its elements with their properties, and its comments.

use std::path::Path;

use crate::formats::model::text::{self, Tokenizer};
use crate::formats::model::{Flaw, quoted};
use crate::stream::ByteSource;
use crate::stream::file::{self, FileError};

const MAX_BYTES: u64 = 1 << 20;
const END: &str = "end_header";

#[derive(Clone, Copy, PartialEq)]
pub enum PlyEncoding {
    Ascii,
    LittleEndian,
    BigEndian,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PlyScalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl PlyScalar {
    fn named(name: &str) -> Result<Self, Flaw> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "char" | "int8" => Self::I8,
            "uchar" | "uint8" => Self::U8,
            "short" | "int16" => Self::I16,
            "ushort" | "uint16" => Self::U16,
            "int" | "int32" => Self::I32,
            "uint" | "uint32" => Self::U32,
            "int64" => Self::I64,
            "uint64" => Self::U64,
            "float" | "float32" => Self::F32,
            "double" | "float64" => Self::F64,
            _ => return Err(format!("{} is not a type that PLY defines", quoted(name))),
        })
    }

    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }
}

pub struct PlyProperty {
    /// In lower case.
    pub name: String,
    /// For a list, the type of its length, which comes before its items.
    pub length: Option<PlyScalar>,
    pub scalar: PlyScalar,
}

pub struct PlyElement {
    /// In lower case.
    pub name: String,
    pub count: u64,
    pub properties: Vec<PlyProperty>,
}

pub struct PlyHeader {
    pub encoding: PlyEncoding,
    pub elements: Vec<PlyElement>,
    /// Every line that declares nothing, without its keyword.
    pub comments: Vec<String>,
    pub lines: u64,
    /// Where a binary body starts.
    pub bytes: u64,
}

impl PlyHeader {
    pub fn read(path: &Path, source: &ByteSource) -> Result<Self, FileError> {
        let start =
            source.read_at(0, source.len().min(MAX_BYTES) as usize).map_err(|error| FileError::new(path, error))?;
        let bytes = binary_start(&start);
        let text = file::text(&start[..bytes.unwrap_or(start.len())]);
        let mut words = Tokenizer::new(text.as_ref());
        while !words.has_more() && !words.is_finished() {
            words.next_line();
        }
        if !words.skip("ply") {
            return Err(FileError::new(path, "it does not begin with `ply`").advise("Check that it is a PLY file"));
        }
        let mut encoding = None;
        let mut elements = Vec::new();
        let mut comments = Vec::new();
        loop {
            words.next_line();
            if words.is_finished() {
                return Err(FileError::damaged(
                    path,
                    format!("no `{END}` is within its first {} MiB", MAX_BYTES >> 20),
                ));
            }
            let declared = if words.skip(END) {
                break;
            } else if words.skip("format") {
                PlyEncoding::named(words.word()).map(|named| encoding = Some(named))
            } else if words.skip("element") {
                PlyElement::parse(&mut words).map(|element| elements.push(element))
            } else if words.skip("property") {
                add_property(elements.last_mut(), &mut words)
            } else if words.skip("comment") || words.skip("obj_info") || !words.has_more() || elements.is_empty() {
                // Old versions of Blender leave out the keyword of their opening comment.
                comments.push(words.rest_of_line().into());
                Ok(())
            } else {
                Err(format!("{} is not a keyword of PLY", quoted(words.word())))
            };
            declared.map_err(|cause| text::broken_line(path, u64::from(words.lines) + 1, &cause))?;
        }
        let encoding = encoding.ok_or_else(|| FileError::damaged(path, "its header has no `format` line"))?;
        let bytes = match bytes {
            None if encoding != PlyEncoding::Ascii => {
                return Err(FileError::damaged(path, format!("its binary data does not follow a line `{END}`")));
            }
            _ => bytes.unwrap_or_default() as u64,
        };
        elements.retain(|element| element.count > 0 && !element.properties.is_empty());
        Ok(Self { encoding, elements, comments, lines: u64::from(words.lines) + 1, bytes })
    }
}

/// Just after the header's last line end. The data may begin with the byte of an LF, so after a CR that byte
/// belongs to the header only if the line before ended in the same way.
fn binary_start(file: &[u8]) -> Option<usize> {
    let is_line_end = |byte: &u8| matches!(byte, b'\r' | b'\n');
    let starts_line = |&at: &usize| file[..at].iter().rfind(|byte| !b" \t".contains(byte)).is_some_and(is_line_end);
    let keyword = memchr::memmem::find_iter(file, END).find(starts_line)?;
    let end = keyword + file[keyword..].iter().position(is_line_end)?;
    let is_crlf =
        file[end..].starts_with(b"\r\n") && file[..keyword].iter().rfind(|&byte| is_line_end(byte)) == Some(&b'\n');
    Some(end + 1 + usize::from(is_crlf))
}

impl PlyEncoding {
    fn named(name: &str) -> Result<Self, Flaw> {
        match name.to_ascii_lowercase().as_str() {
            "ascii" => Ok(Self::Ascii),
            "binary_little_endian" => Ok(Self::LittleEndian),
            "binary_big_endian" => Ok(Self::BigEndian),
            _ => Err(format!("{} is not a format that PLY defines", quoted(name))),
        }
    }
}

impl PlyElement {
    fn parse(words: &mut Tokenizer) -> Result<Self, Flaw> {
        let name = words.word().to_lowercase();
        let count = words.word();
        let count = count.parse().map_err(|_| format!("{} is not a count of elements", quoted(count)))?;
        Ok(Self { name, count, properties: Vec::new() })
    }

    /// For when only `done` of its records are there.
    pub fn cut_short(&self, path: &Path, done: u64) -> FileError {
        FileError::damaged(
            path,
            format!("it is cut short, with {done} of its {} {} elements", self.count, quoted(&self.name)),
        )
    }
}

fn add_property(element: Option<&mut PlyElement>, words: &mut Tokenizer) -> Result<(), Flaw> {
    let length = if words.skip("list") { Some(PlyScalar::named(words.word())?) } else { None };
    let scalar = PlyScalar::named(words.word())?;
    let property = PlyProperty { name: words.word().to_lowercase(), length, scalar };
    element.ok_or("a property comes before any element")?.properties.push(property);
    Ok(())
}
