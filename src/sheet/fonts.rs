//! The built-in face, and those of the system's that have what it lacks.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use harfrust::font::Blob;
use skrifa::raw::tables::cmap::Cmap;
use skrifa::raw::{FontData, FontRead};
use skrifa::{FontRef, MetadataProvider, Tag};

const FOLDERS: [&str; 6] = [
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "/run/host/fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
    r"C:\Windows\Fonts",
];
/// A font with any of these in its file's name is tried after the others.
const UNSUITED: [&str; 9] = ["bold", "italic", "oblique", "mono", "serif", "light", "thin", "black", "condensed"];
/// These have no outlines, or only a box for every character.
const USELESS: [&str; 2] = ["color", "lastresort"];
const DEEPEST_FOLDER: u32 = 4;

pub(super) struct Face {
    bytes: Blob,
    pub shaper: harfrust::Font,
}

impl Face {
    fn new(bytes: Blob) -> Option<Self> {
        Some(Self { shaper: harfrust::Font::new(bytes.clone(), 0)?, bytes })
    }

    pub fn font(&self) -> Option<FontRef<'_>> {
        FontRef::from_index(&self.bytes, 0).ok()
    }

    fn has(&self, character: char) -> bool {
        self.font().is_some_and(|font| font.charmap().map(character).is_some())
    }
}

pub(super) struct Fonts {
    /// The built-in one comes first.
    faces: Vec<Face>,
    /// The system's files with their character maps, once a character has been missed.
    installed: Option<Vec<(PathBuf, Vec<u8>)>>,
    found: HashMap<char, Option<usize>>,
}

impl Default for Fonts {
    fn default() -> Self {
        let built_in = Face::new(epaint_default_fonts::UBUNTU_LIGHT.into()).expect("the built-in font is sound");
        Self { faces: vec![built_in], installed: None, found: HashMap::new() }
    }
}

impl Fonts {
    pub fn face(&self, index: usize) -> &Face {
        &self.faces[index]
    }

    /// The text, cut where its face changes. It all takes one face if one has it all, so that accents sit on letters.
    pub fn pieces<'a>(&mut self, text: &'a str) -> Vec<(usize, &'a str)> {
        let faces = Vec::from_iter(text.char_indices().map(|(at, character)| (at, self.find(character))));
        let has_all = |&face: &usize| text.chars().all(|character| self.faces[face].has(character));
        if let Some(face) = faces.iter().filter_map(|&(_, face)| face).max().filter(has_all) {
            return vec![(face, text)];
        }
        let mut starts = Vec::from_iter(faces.iter().map(|&(at, face)| (at, face.unwrap_or(0))));
        starts.dedup_by_key(|&mut (_, face)| face);
        let ends = starts.iter().skip(1).map(|&(at, _)| at).chain([text.len()]);
        starts.iter().zip(ends).map(|(&(start, face), end)| (face, &text[start..end])).collect()
    }

    /// The first face that has a character.
    pub fn find(&mut self, character: char) -> Option<usize> {
        if let Some(&known) = self.found.get(&character) {
            return known;
        }
        let face = self.faces.iter().position(|face| face.has(character)).or_else(|| self.load_for(character));
        self.found.insert(character, face);
        face
    }

    fn load_for(&mut self, character: char) -> Option<usize> {
        let maps = |bytes: &[u8]| Cmap::read(FontData::new(bytes)).ok()?.map_codepoint(character);
        let installed = self.installed.get_or_insert_with(installed).iter();
        let mut having = installed.filter(|(_, map)| maps(map).is_some_and(|glyph| glyph.to_u32() != 0));
        let face = having.find_map(|(path, _)| Face::new(std::fs::read(path).ok()?.into()))?;
        self.faces.push(face);
        Some(self.faces.len() - 1)
    }
}

/// Plain faces without serifs come first.
fn installed() -> Vec<(PathBuf, Vec<u8>)> {
    let own = [dirs::font_dir(), dirs::home_dir().map(|home| home.join(".fonts"))];
    let mut files = Vec::new();
    for folder in FOLDERS.map(PathBuf::from).into_iter().chain(own.into_iter().flatten()) {
        list(&folder, DEEPEST_FOLDER, &mut files);
    }
    let name = |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    files.retain(|path| !USELESS.iter().any(|word| name(path).contains(word)));
    files.sort_by_cached_key(|path| {
        let name = name(path);
        (UNSUITED.iter().filter(|word| name.contains(*word)).count(), !name.contains("sans"), name)
    });
    files.into_iter().filter_map(|path| character_map(&path).map(|map| (path, map))).collect()
}

fn list(folder: &Path, depth: u32, files: &mut Vec<PathBuf>) {
    let is_font = |path: &Path| {
        path.extension().is_some_and(|own| ["ttf", "otf", "ttc"].iter().any(|kind| own.eq_ignore_ascii_case(kind)))
    };
    for path in std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if is_font(&path) && path.is_file() {
            files.push(path);
        } else if depth > 0 {
            list(&path, depth - 1, files);
        }
    }
}

/// Only that table is read, since a system may have a gigabyte of fonts.
fn character_map(path: &Path) -> Option<Vec<u8>> {
    let mut file = File::open(path).ok()?;
    let mut read = |offset: u32, length: u32| {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(offset.into())).ok()?;
        file.by_ref().take(length.into()).read_to_end(&mut bytes).ok().and(Some(bytes))
    };
    let head = read(0, 4096)?;
    let records = FontRef::from_index(&head, 0).ok()?.table_directory().table_records();
    let record = records.iter().find(|record| record.tag() == Tag::new(b"cmap"))?;
    read(record.offset(), record.length())
}
