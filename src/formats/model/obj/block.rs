//! One block of an OBJ file, parsed with no knowledge of the blocks before it.

use glam::{DVec3, Vec2, Vec3};

use crate::formats::model::text::Tokenizer;
use crate::formats::model::{Flaw, polygons, quoted};
use crate::scene::Normal;

/// Marks an index as relative to the block's start: added to any number of nine digits, it gives a negative i32.
const FROM_BLOCK: i32 = -1 << 30;

/// A position, a uv and a normal, each by its number in the file, or 0 for none, or relative to the block.
#[derive(Clone, Copy)]
pub struct FaceCorner([i32; 3]);

impl FaceCorner {
    /// From 0, with `u32::MAX` for none. `before` are the counts of the attributes before the block.
    #[inline(always)]
    pub fn indices(self, before: [usize; 3]) -> [u32; 3] {
        let index =
            |number: i32, before: usize| if number < 0 { number - FROM_BLOCK + before as i32 } else { number - 1 };
        [0, 1, 2].map(|kind| index(self.0[kind], before[kind]) as u32)
    }
}

/// The relative index that reaches furthest back.
#[derive(Clone, Copy, Default)]
pub struct FurthestBack {
    /// How many attributes must come before the block.
    pub needed: i32,
    pub index: i32,
    pub line: u32,
}

/// What faces refer to by number.
#[derive(Default)]
pub struct VertexPools {
    pub positions: Vec<DVec3>,
    /// For the positions, as far as the last one that has a colour.
    pub colours: Vec<Option<Vec3>>,
    /// ZBrush's polypaint: colours for the positions in order, from `#MRGB` comments.
    pub polypaint: Vec<Vec3>,
    pub uvs: Vec<Vec2>,
    pub normals: Vec<Normal>,
}

impl VertexPools {
    /// In the order of a corner's indices.
    pub fn counts(&self) -> [usize; 3] {
        [self.positions.len(), self.uvs.len(), self.normals.len()]
    }

    pub fn extend(&mut self, more: &Self) {
        if !more.colours.is_empty() {
            self.colours.resize(self.positions.len(), None);
            self.colours.extend(&more.colours);
        }
        self.positions.extend(&more.positions);
        self.polypaint.extend(&more.polypaint);
        self.uvs.extend(&more.uvs);
        self.normals.extend(&more.normals);
    }
}

pub struct FaceRecord {
    pub corners: u32,
    /// From 0, within the block.
    pub line: u32,
}

/// A statement that gives a name to the faces after it.
pub enum Naming {
    Material(String),
    Object(String),
    Group(String),
}

/// Something that was not read, and its line within the block.
pub type LineNote = (u32, String);

#[derive(Default)]
pub struct ParsedBlock {
    pub attributes: VertexPools,
    pub faces: Vec<FaceRecord>,
    pub corners: Vec<FaceCorner>,
    /// For each kind of attribute.
    pub reaches: [FurthestBack; 3],
    /// Each with the number of the block's faces before it.
    pub names: Vec<(usize, Naming)>,
    pub libraries: Vec<String>,
    pub lines: u32,
    pub saw_decimal_comma: bool,
    pub first_skipped: Option<LineNote>,
    /// Parsing stopped here.
    pub fault: Option<LineNote>,
}

impl ParsedBlock {
    pub fn parse(&mut self, text: &str) {
        self.clear();
        let mut words = Tokenizer::new(text);
        while !words.is_finished() && self.fault.is_none() {
            let keyword = words.keyword();
            if let Err(fault) = self.statement(keyword, &mut words) {
                self.fault = Some((words.lines, fault));
            }
            words.next_line();
        }
        self.lines = words.lines;
        self.saw_decimal_comma = words.saw_decimal_comma;
    }

    /// Keeps the allocations, which are still in the CPU's cache.
    fn clear(&mut self) {
        self.attributes.positions.clear();
        self.attributes.colours.clear();
        self.attributes.polypaint.clear();
        self.attributes.uvs.clear();
        self.attributes.normals.clear();
        self.faces.clear();
        self.corners.clear();
        self.names.clear();
        self.libraries.clear();
        self.reaches = Default::default();
        self.first_skipped = None;
        self.fault = None;
    }

    #[inline(always)]
    fn statement(&mut self, keyword: &[u8], words: &mut Tokenizer) -> Result<(), Flaw> {
        match keyword {
            b"v" => self.vertex(words)?,
            b"vt" => {
                let u = words.number()?.ok_or("a texture coordinate needs a number")?;
                self.attributes.uvs.push(Vec2::new(u as f32, words.number()?.unwrap_or(0.0) as f32));
            }
            b"vn" => self.attributes.normals.push(Normal::new(words.triple("a normal")?.as_vec3())),
            b"f" | b"fo" => self.face(words)?,
            _ => self.rare_statement(keyword, words)?,
        }
        Ok(())
    }

    fn rare_statement(&mut self, keyword: &[u8], words: &mut Tokenizer) -> Result<(), Flaw> {
        match keyword {
            b"usemtl" => self.names.push((self.faces.len(), Naming::Material(words.name()))),
            b"o" => self.names.push((self.faces.len(), Naming::Object(object_name(words)))),
            b"g" => self.names.push((self.faces.len(), Naming::Group(object_name(words)))),
            b"mtllib" => self.libraries.push(words.name()),
            b"" => self.comment(words.rest_of_line()),
            b"s" | b"mg" => {}
            _ if keyword.iter().any(u8::is_ascii_uppercase) => {
                return self.statement(&keyword.to_ascii_lowercase(), words);
            }
            _ => _ = self.first_skipped.get_or_insert_with(|| (words.lines, quoted(&String::from_utf8_lossy(keyword)))),
        }
        // The rest is skipped word by word, since the statement may be continued on the next line.
        while !words.word().is_empty() {}
        Ok(())
    }

    /// Polypaint has eight hexadecimal digits a vertex: a mask, red, green and blue.
    fn comment(&mut self, comment: &str) {
        let Some(digits) = comment.strip_prefix("#MRGB") else { return };
        let colour = |digits: &[u8]| {
            let [_mask, red, green, blue] = u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?.to_be_bytes();
            Some(Vec3::new(red.into(), green.into(), blue.into()))
        };
        self.attributes
            .polypaint
            .extend(digits.split_whitespace().flat_map(|word| word.as_bytes().chunks_exact(8)).map_while(colour));
    }

    #[inline(always)]
    fn vertex(&mut self, words: &mut Tokenizer) -> Result<(), Flaw> {
        let VertexPools { positions, colours, .. } = &mut self.attributes;
        let position = words.triple("a vertex")?;
        // A lone fourth number is a weight, which only curves use.
        if let Some(red) = words.number()?
            && let (Some(green), Some(blue)) = (words.number()?, words.number()?)
        {
            colours.resize(positions.len(), None);
            colours.push(Some(DVec3::new(red, green, blue).as_vec3()));
        }
        positions.push(position);
        Ok(())
    }

    #[inline(always)]
    fn face(&mut self, words: &mut Tokenizer) -> Result<(), Flaw> {
        let first = self.corners.len();
        let line = words.lines;
        while words.has_more() {
            let numbers = words.corner()?;
            let corner = if numbers[0] | numbers[1] | numbers[2] < 0 { self.relative(numbers, line) } else { numbers };
            self.corners.push(FaceCorner(corner));
        }
        self.faces.push(FaceRecord { corners: polygons::check_size(self.corners.len() - first)?, line });
        Ok(())
    }

    fn relative(&mut self, mut numbers: [i32; 3], line: u32) -> [i32; 3] {
        for ((number, count), reach) in numbers.iter_mut().zip(self.attributes.counts()).zip(&mut self.reaches) {
            if *number < 0 {
                let in_block = count as i32 + *number;
                if -in_block > reach.needed {
                    *reach = FurthestBack { needed: -in_block, index: *number, line };
                }
                *number = FROM_BLOCK + in_block;
            }
        }
        numbers
    }
}

/// Unlike a file's name it can't be a folder's, so a backslash at its end always continues the line.
fn object_name(words: &mut Tokenizer) -> String {
    let mut name = words.name();
    while name.ends_with('\\') && !words.is_finished() {
        name.pop();
        words.next_line();
        name += " ";
        name += &words.name();
    }
    name
}
