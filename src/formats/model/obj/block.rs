//! One block of an OBJ file, parsed with no knowledge of the blocks before it.

use glam::{DVec3, Vec2, Vec3};

use super::words::{Fault, Words, quoted};
use crate::scene::Normal;

/// What faces refer to by number.
#[derive(Default)]
pub struct Attributes {
    pub positions: Vec<DVec3>,
    /// For the positions, as far as the last one that has a colour.
    pub colours: Vec<Option<Vec3>>,
    pub uvs: Vec<Vec2>,
    pub normals: Vec<Normal>,
}

impl Attributes {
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
        self.uvs.extend(&more.uvs);
        self.normals.extend(&more.normals);
    }
}

pub struct Face {
    pub corners: u32,
    /// From 0, within the block.
    pub line: u32,
    /// The block's attributes before this face, which relative indices count back from.
    pub counts: [u32; 3],
}

/// Something that was not read, and its line within the block.
pub type Remark = (u32, String);

#[derive(Default)]
pub struct Block {
    pub attributes: Attributes,
    pub faces: Vec<Face>,
    pub corners: Vec<[i32; 3]>,
    /// Each `usemtl`, with the number of the block's faces before it.
    pub materials: Vec<(usize, String)>,
    pub libraries: Vec<String>,
    pub lines: u32,
    pub saw_decimal_comma: bool,
    pub first_skipped: Option<Remark>,
    /// Parsing stopped here.
    pub fault: Option<Remark>,
}

impl Block {
    pub fn parse(&mut self, text: &str) {
        self.clear();
        let mut words = Words::new(text);
        while !words.is_finished() && self.fault.is_none() {
            let keyword = words.keyword();
            if let Err(fault) = self.statement(keyword, &mut words) {
                self.fault = Some((words.lines, fault));
            }
            words.next_line();
        }
        (self.lines, self.saw_decimal_comma) = (words.lines, words.saw_decimal_comma);
    }

    /// Keeps the memory, which is still in the cache.
    fn clear(&mut self) {
        self.attributes.positions.clear();
        self.attributes.colours.clear();
        self.attributes.uvs.clear();
        self.attributes.normals.clear();
        self.faces.clear();
        self.corners.clear();
        self.materials.clear();
        self.libraries.clear();
        (self.first_skipped, self.fault) = (None, None);
    }

    #[inline(always)]
    fn statement(&mut self, keyword: &[u8], words: &mut Words) -> Result<(), Fault> {
        match keyword {
            b"v" => self.vertex(words)?,
            b"vt" => {
                let u = words.number()?.ok_or("a texture coordinate needs a number")?;
                self.attributes.uvs.push(Vec2::new(u as f32, words.number()?.unwrap_or(0.0) as f32));
            }
            b"vn" => self.attributes.normals.push(Normal::new(triple(words, "a normal")?.as_vec3())),
            b"f" | b"fo" => self.face(words)?,
            _ => self.rare_statement(keyword, words)?,
        }
        Ok(())
    }

    fn rare_statement(&mut self, keyword: &[u8], words: &mut Words) -> Result<(), Fault> {
        match keyword {
            b"usemtl" => self.materials.push((self.faces.len(), words.name().into())),
            b"mtllib" => self.libraries.push(words.name().into()),
            b"" | b"o" | b"g" | b"s" | b"mg" => {}
            _ if keyword.iter().any(u8::is_ascii_uppercase) => {
                return self.statement(&keyword.to_ascii_lowercase(), words);
            }
            _ => _ = self.first_skipped.get_or_insert_with(|| (words.lines, quoted(&String::from_utf8_lossy(keyword)))),
        }
        // By words, to follow a continued line.
        while !words.word().is_empty() {}
        Ok(())
    }

    #[inline(always)]
    fn vertex(&mut self, words: &mut Words) -> Result<(), Fault> {
        let Attributes { positions, colours, .. } = &mut self.attributes;
        let position = triple(words, "a vertex")?;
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
    fn face(&mut self, words: &mut Words) -> Result<(), Fault> {
        let (first, line) = (self.corners.len(), words.lines);
        while words.has_more() {
            self.corners.push(words.corner()?);
        }
        let counts = self.attributes.counts().map(|count| count as u32);
        self.faces.push(Face { corners: (self.corners.len() - first) as u32, line, counts });
        Ok(())
    }
}

#[inline(always)]
fn triple(words: &mut Words, what: &str) -> Result<DVec3, Fault> {
    match (words.number()?, words.number()?, words.number()?) {
        (Some(x), Some(y), Some(z)) => Ok(DVec3::new(x, y, z)),
        _ => Err(format!("{what} needs three numbers with spaces between them")),
    }
}
