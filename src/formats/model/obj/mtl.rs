//! MTL material libraries: colours, gloss, transparency, and textures with their options.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use glam::{Mat3, Vec2, Vec3};

use crate::formats::model::files::SAVE_AS_UTF_8;
use crate::formats::model::text::Tokenizer;
use crate::formats::model::{Flaw, Notes, not_found, quoted, read_within};
use crate::scene::{Map, Wrap, srgb_from_linear};
use crate::stream::file::{self, FileError};

/// Room for a million materials.
const MAX_BYTES: u64 = 256 << 20;
/// From CIE XYZ to linear sRGB, by columns.
const RGB_FROM_XYZ: Mat3 =
    Mat3::from_cols_array(&[3.2406, -0.9689, 0.0557, -1.5372, 1.8758, -0.2040, -0.4986, 0.0415, 1.0570]);

#[derive(Default)]
pub struct MtlDefinition {
    pub library: PathBuf,
    /// In sRGB.
    pub diffuse: Option<[f32; 3]>,
    pub emissive: Option<[f32; 3]>,
    pub specular: Option<[f32; 3]>,
    /// Phong's exponent.
    pub shininess: Option<f32>,
    /// Whether its illumination model is one of the two with no highlight.
    pub is_matt: bool,
    pub roughness: Option<f32>,
    pub metallic: Option<f32>,
    /// In the order of [`Map`].
    pub maps: [Option<TextureMap>; Map::COUNT],
    pub dissolve: Option<f32>,
    pub transparency: Option<f32>,
    pub colour_map: Option<TextureMap>,
    pub alpha_map: Option<TextureMap>,
    /// What else it has that would change the picture.
    pub undrawn: Vec<&'static str>,
}

pub struct TextureMap {
    pub file: String,
    pub scale: Vec2,
    pub offset: Vec2,
    pub wrap: Wrap,
    /// Multiplies a normal map's slopes.
    pub strength: f32,
    pub channel: Option<MaskChannel>,
}

/// What a mask is read from. The first four are in a texel's order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum MaskChannel {
    Red,
    Green,
    Blue,
    Alpha,
    Brightness,
}

/// The first library to define a name is the one that counts.
#[derive(Default)]
pub struct MtlLibraries {
    definitions: Vec<MtlDefinition>,
    by_name: HashMap<String, usize>,
    by_lower_case: HashMap<String, usize>,
}

impl MtlLibraries {
    /// `statements` holds what follows each `mtllib`.
    pub fn read(model: &Path, statements: &[String], notes: &mut Notes) -> Self {
        let mut libraries = Self::default();
        let mut seen = HashSet::new();
        let statements = statements.iter().filter(|&statement| seen.insert(statement));
        let mut paths: Vec<_> = statements.flat_map(|statement| locate(model, statement, notes)).collect();
        let mut seen = HashSet::new();
        paths.retain(|path| seen.insert(path.clone()));
        for path in paths {
            match read_within(&path, MAX_BYTES, "a material library") {
                Ok(bytes) => libraries.add(parse(&path, &file::text(&bytes), notes)),
                Err(problem) => notes.warn(problem),
            }
        }
        libraries
    }

    /// Within a library, a later definition replaces an earlier one.
    fn add(&mut self, library: Vec<(String, MtlDefinition)>) {
        for (name, definition) in library.into_iter().rev() {
            self.by_lower_case.entry(name.to_lowercase()).or_insert(self.definitions.len());
            self.by_name.entry(name).or_insert(self.definitions.len());
            self.definitions.push(definition);
        }
    }

    pub fn find(&self, name: &str) -> Option<&MtlDefinition> {
        let index = self.by_name.get(name).or_else(|| self.by_lower_case.get(&name.to_lowercase()));
        index.map(|&index| &self.definitions[index])
    }
}

/// The statement is one name or several, and any may have spaces in it.
fn locate(model: &Path, statement: &str, notes: &mut Notes) -> Vec<PathBuf> {
    if let Some(path) = notes.locate(model, statement) {
        return vec![path];
    }
    let find = |name| notes.locate(model, name).or_else(|| library_named_after_model(model, name, notes));
    split_names(statement).into_iter().filter_map(find).collect()
}

/// A name ends with the word that ends in `.mtl`.
fn split_names(statement: &str) -> Vec<&str> {
    let is_separator = |c: char| c.is_whitespace() || "\",;".contains(c);
    let lower_case = statement.to_ascii_lowercase();
    let ends = lower_case.match_indices(".mtl").map(|(at, extension)| at + extension.len());
    let ends = ends.filter(|&end| statement[end..].starts_with(is_separator)).chain([statement.len()]);
    let mut start = 0;
    let names = ends.map(|end| statement[std::mem::replace(&mut start, end)..end].trim_matches(is_separator));
    names.filter(|name| !name.is_empty()).collect()
}

/// A model and its library are often renamed together, which leaves the old name inside.
fn library_named_after_model(model: &Path, missing: &str, notes: &mut Notes) -> Option<PathBuf> {
    let name = model.with_extension("mtl").file_name()?.to_string_lossy().into_owned();
    let found = if name == missing { None } else { notes.locate(model, &name) };
    let problem = not_found(model, "material library", missing);
    notes.warn(if found.is_some() { problem.advise(format!("{} is used instead", quoted(&name))) } else { problem });
    found
}

fn parse(library: &Path, text: &str, notes: &mut Notes) -> Vec<(String, MtlDefinition)> {
    let mut words = Tokenizer::new(text);
    let mut definitions = Vec::new();
    while !words.is_finished() {
        let keyword = words.word().to_ascii_lowercase();
        if keyword == "newmtl" {
            definitions.push((words.name(), MtlDefinition { library: library.into(), ..MtlDefinition::default() }));
        } else if let Some((_, definition)) = definitions.last_mut()
            && let Err(fault) = definition.set(&keyword, &mut words)
        {
            let place = format!("line {}", words.lines + 1);
            notes.warn(FileError::new(library, fault).at(place).advise("The line is skipped"));
        }
        words.next_line();
    }
    // Names in another encoding lose their bytes in decoding, so different ones may now be the same.
    let mut garbled =
        definitions.iter().map(|(name, _)| name).filter(|name| name.contains(char::REPLACEMENT_CHARACTER));
    let mut seen = HashSet::new();
    if garbled.any(|name| !seen.insert(name)) {
        let cause = "some materials' names are not UTF-8 and can't be told apart, so faces may have the wrong colours";
        notes.warn(FileError::new(library, cause).advise(SAVE_AS_UTF_8));
    }
    definitions
}

impl MtlDefinition {
    fn set(&mut self, keyword: &str, words: &mut Tokenizer) -> Result<(), Flaw> {
        let next = |words: &mut Tokenizer| Ok::<_, Flaw>(words.number()?.filter(|n| !n.is_nan()).map(|n| n as f32));
        let first = |words: &mut Tokenizer| next(words)?.ok_or_else(|| format!("{keyword} needs a number"));
        let colour = |words: &mut Tokenizer| {
            if words.skip("spectral") {
                return Err(Flaw::from("spectral colours are not supported"));
            }
            let is_xyz = words.skip("xyz");
            let x = first(words)?;
            let values = Vec3::new(x, next(words)?.unwrap_or(x), next(words)?.unwrap_or(x));
            let colour = if is_xyz { (RGB_FROM_XYZ * values).map(srgb_from_linear) } else { values };
            Ok(colour.to_array().map(fraction))
        };
        match keyword {
            "kd" => self.diffuse = Some(colour(words)?),
            // These only refine the look, so one that can't be read is passed over.
            "ke" => self.emissive = colour(words).ok(),
            "ks" => self.specular = colour(words).ok(),
            "ns" => self.shininess = first(words).ok(),
            "illum" => self.is_matt = first(words).is_ok_and(|model| model < 2.0),
            "pr" => self.roughness = first(words).ok().map(fraction),
            "pm" => self.metallic = first(words).ok().map(fraction),
            "bump" | "map_bump" | "norm" | "map_kn" => self.maps[Map::Normal as usize] = TextureMap::parse(words),
            "map_ao" => self.maps[Map::Occlusion as usize] = TextureMap::parse(words),
            "map_pr" => self.maps[Map::Roughness as usize] = TextureMap::parse(words),
            "map_pm" => self.maps[Map::Metallic as usize] = TextureMap::parse(words),
            "map_ke" | "map_emissive" => self.maps[Map::Emissive as usize] = TextureMap::parse(words),
            "d" => {
                // A halo's factor is the opacity seen square on.
                words.skip("-halo");
                self.dissolve = Some(fraction(first(words)?));
            }
            "tr" => self.transparency = Some(fraction(first(words)?)),
            "map_kd" => self.colour_map = TextureMap::parse(words),
            "map_d" => self.alpha_map = TextureMap::parse(words),
            _ => self.undrawn.extend(undrawn(keyword, words)),
        }
        Ok(())
    }
}

/// Names what a statement adds to the picture, if anything.
fn undrawn(keyword: &str, words: &mut Tokenizer) -> Option<&'static str> {
    let name = match keyword {
        "disp" | "map_disp" => "displacement maps",
        "decal" => "decals",
        "refl" | "map_refl" => "reflection maps",
        "map_ks" | "map_ns" => "specular maps",
        "map_tr" => "transparency maps (map_Tr)",
        _ => return None,
    };
    words.has_more().then_some(name)
}

fn fraction(value: f32) -> f32 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}

impl TextureMap {
    /// Options, then a file name that may hold spaces.
    fn parse(words: &mut Tokenizer) -> Option<Self> {
        let mut map = Self {
            file: String::new(),
            scale: Vec2::ONE,
            offset: Vec2::ZERO,
            wrap: Wrap::Repeat,
            strength: 1.0,
            channel: None,
        };
        loop {
            let mut ahead = words.clone();
            let vector = |words: &mut Tokenizer, default: f64| {
                let [u, v, _] = [(); 3].map(|()| words.try_number().filter(|n| n.is_finite()).unwrap_or(default));
                Vec2::new(u as f32, v as f32)
            };
            match ahead.word().to_ascii_lowercase().as_str() {
                "-s" => map.scale = vector(&mut ahead, 1.0),
                "-o" => map.offset = vector(&mut ahead, 0.0),
                "-t" | "-mm" => _ = vector(&mut ahead, 0.0),
                "-bm" => map.strength = vector(&mut ahead, 1.0).x.clamp(-1e6, 1e6),
                "-clamp" => map.wrap = if ahead.word().eq_ignore_ascii_case("on") { Wrap::Clamp } else { Wrap::Repeat },
                "-imfchan" => map.channel = MaskChannel::named(ahead.word()),
                "-blendu" | "-blendv" | "-boost" | "-cc" | "-colorspace" | "-texres" | "-type" => {
                    ahead.word();
                }
                _ => break,
            }
            *words = ahead;
        }
        map.file = words.name();
        (!map.file.is_empty()).then_some(map)
    }
}

impl MaskChannel {
    /// Alpha is called the matte.
    fn named(letter: &str) -> Option<Self> {
        let all =
            [("r", Self::Red), ("g", Self::Green), ("b", Self::Blue), ("m", Self::Alpha), ("l", Self::Brightness)];
        all.into_iter().find(|(name, _)| letter.eq_ignore_ascii_case(name)).map(|(_, channel)| channel)
    }
}
