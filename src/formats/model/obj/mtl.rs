//! MTL material libraries: colours, transparency, and textures with their options.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use glam::{Affine2, Vec2};
use image::Pixel;
use image::imageops::{self, FilterType};

use super::words::{Fault, Words};
use crate::formats::file::{self, FileError};
use crate::formats::model::{Notes, texture};
use crate::scene::{AlphaMode, Material, Mesh, Texture, Wrap, linear_from_srgb};

#[derive(Clone, Default)]
struct Definition {
    library: PathBuf,
    diffuse: Option<[f32; 3]>,
    dissolve: Option<f32>,
    transparency: Option<f32>,
    colour_map: Option<Map>,
    alpha_map: Option<Map>,
}

#[derive(Clone)]
struct Map {
    file: String,
    scale: Vec2,
    offset: Vec2,
    wrap: Wrap,
}

/// The images that make one texture.
#[derive(PartialEq, Eq, Hash)]
struct Images {
    colour: Option<PathBuf>,
    alpha: Option<PathBuf>,
}

/// Gives the mesh a material for each name, and returns for each the transform from the file's uvs to the mesh's.
pub fn load(
    model: &Path,
    libraries: &[String],
    names: &[String],
    has_vertex_colours: bool,
    mesh: &mut Mesh,
    notes: &mut Notes,
) -> Vec<Affine2> {
    let definitions = read_libraries(model, libraries, notes);
    let in_any_case: HashMap<_, _> = definitions.iter().map(|(name, found)| (name.to_lowercase(), found)).collect();
    let exact: HashMap<_, _> = definitions.iter().map(|(name, found)| (name, found)).collect();
    let (mut sources, mut transforms, undefined) = (Vec::new(), Vec::new(), Definition::default());
    for name in names {
        let found = exact.get(name).or_else(|| in_any_case.get(&name.to_lowercase())).copied();
        if found.is_none() && !["", "(null)", "None"].contains(&name.as_str()) {
            let cause = format!("the material \"{name}\" is not defined, so its faces are plain");
            notes.warn(FileError::new(model, cause).advise("Check the mtllib line and its file"));
        }
        let definition = found.unwrap_or(&undefined);
        let images = definition.images(notes);
        mesh.materials.push(definition.material(name, images.as_ref(), has_vertex_colours, notes));
        sources.push(images);
        let (scale, offset) = definition.map().map_or((Vec2::ONE, Vec2::ZERO), |map| (map.scale, map.offset));
        // In OBJ, v runs upwards.
        transforms.push(Affine2::from_cols_array(&[scale.x, 0.0, 0.0, -scale.y, offset.x, 1.0 - offset.y]));
    }
    texture::attach(mesh, &sources, notes, combine);
    let modes: Vec<_> = mesh.textures.iter().map(alpha_mode).collect();
    for material in mesh.materials.iter_mut().filter(|material| material.alpha == AlphaMode::Opaque) {
        material.alpha = material.texture.map_or(AlphaMode::Opaque, |index| modes[index as usize]);
    }
    transforms
}

fn read_libraries(model: &Path, libraries: &[String], notes: &mut Notes) -> Vec<(String, Definition)> {
    let (mut definitions, mut seen) = (Vec::new(), HashSet::new());
    for line in libraries.iter().filter(|&line| seen.insert(line)) {
        // The line is one name with spaces in it, or several names.
        let mut paths = Vec::from_iter(notes.locate(model, line));
        if paths.is_empty() {
            let names: Vec<_> = line.split_whitespace().collect();
            let several = names.iter().all(|name| file::extension(Path::new(name)) == "mtl");
            for name in if several { names } else { vec![line.as_str()] } {
                paths.extend(notes.locate(model, name).or_else(|| namesake(model, name, notes)));
            }
        }
        for path in paths {
            match file::read(&path) {
                Ok(bytes) => parse(&path, &file::text(&bytes), &mut definitions, notes),
                Err(problem) => notes.warn(problem),
            }
        }
    }
    definitions
}

/// A model and its library are often renamed together, which leaves the old name inside.
fn namesake(model: &Path, missing: &str, notes: &mut Notes) -> Option<PathBuf> {
    let name = model.with_extension("mtl").file_name()?.to_string_lossy().into_owned();
    let found = notes.locate(model, &name);
    let problem = FileError::new(model, format!("the material library \"{missing}\" was not found"));
    notes.warn(problem.advise(match found {
        Some(_) => format!("\"{name}\" is used instead"),
        None => "Put it beside the model".into(),
    }));
    found
}

fn parse(library: &Path, text: &str, definitions: &mut Vec<(String, Definition)>, notes: &mut Notes) {
    let (mut words, first) = (Words::new(text), definitions.len());
    while !words.is_finished() {
        let keyword = words.word().to_ascii_lowercase();
        if keyword == "newmtl" {
            definitions.push((words.name().into(), Definition { library: library.into(), ..Definition::default() }));
        } else if let Some((_, definition)) = definitions[first..].last_mut()
            && let Err(fault) = definition.set(&keyword, &mut words)
        {
            let place = format!("line {}", words.lines + 1);
            notes.warn(FileError::new(library, fault).at(place).advise("The line is skipped"));
        }
        words.next_line();
    }
}

impl Definition {
    fn set(&mut self, keyword: &str, words: &mut Words) -> Result<(), Fault> {
        let fraction = |words: &mut Words| -> Result<Option<f32>, Fault> {
            Ok(words.number()?.filter(|number| !number.is_nan()).map(|number| number.clamp(0.0, 1.0) as f32))
        };
        let first = |words: &mut Words| fraction(words)?.ok_or_else(|| format!("{keyword} needs a number"));
        match keyword {
            "kd" => {
                let red = first(words)?;
                self.diffuse = Some([red, fraction(words)?.unwrap_or(red), fraction(words)?.unwrap_or(red)]);
            }
            "d" => self.dissolve = Some(first(words)?),
            "tr" => self.transparency = Some(first(words)?),
            "map_kd" => self.colour_map = Map::parse(words),
            "map_d" => self.alpha_map = Map::parse(words),
            _ => {}
        }
        Ok(())
    }

    fn map(&self) -> Option<&Map> {
        self.colour_map.as_ref().or(self.alpha_map.as_ref())
    }

    fn images(&self, notes: &mut Notes) -> Option<Images> {
        let [colour, alpha] = [&self.colour_map, &self.alpha_map].map(|map| {
            let name = &map.as_ref()?.file;
            let found = notes.locate(&self.library, name);
            if found.is_none() {
                notes.warn(texture::missing(&self.library, name));
            }
            found
        });
        (colour.is_some() || alpha.is_some()).then_some(Images { colour, alpha })
    }

    fn material(&self, name: &str, images: Option<&Images>, has_vertex_colours: bool, notes: &mut Notes) -> Material {
        let plain = Material::default();
        let textured = images.is_some_and(|images| images.colour.is_some());
        // Some exporters write black where a texture takes the colour's place.
        let [red, green, blue] = match self.diffuse.filter(|&colour| colour != [0.0; 3] || self.colour_map.is_none()) {
            Some(colour) => colour.map(linear_from_srgb),
            None if textured || has_vertex_colours => [1.0; 3],
            None => [plain.colour[0]; 3],
        };
        let opacity = match (self.dissolve, self.transparency) {
            (Some(dissolve), _) => dissolve,
            (None, Some(1.0)) => {
                notes.assume("\"Tr 1\" means opaque, as some exporters write it, and not invisible");
                1.0
            }
            (None, transparency) => 1.0 - transparency.unwrap_or(0.0),
        };
        Material {
            name: if name.is_empty() { plain.name.clone() } else { name.into() },
            colour: [red, green, blue, opacity],
            wrap: [self.map().map_or(Wrap::Repeat, |map| map.wrap); 2],
            alpha: if opacity < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque },
            ..plain
        }
    }
}

impl Map {
    /// Options, then a file name that may hold spaces.
    fn parse(words: &mut Words) -> Option<Self> {
        let mut map = Self { file: String::new(), scale: Vec2::ONE, offset: Vec2::ZERO, wrap: Wrap::Repeat };
        loop {
            let mut ahead = words.clone();
            let vector = |words: &mut Words, default: f64| {
                let [u, v, _] = [(); 3].map(|()| words.try_number().filter(|n| n.is_finite()).unwrap_or(default));
                Vec2::new(u as f32, v as f32)
            };
            match ahead.word().to_ascii_lowercase().as_str() {
                "-s" => map.scale = vector(&mut ahead, 1.0),
                "-o" => map.offset = vector(&mut ahead, 0.0),
                "-t" | "-mm" => _ = vector(&mut ahead, 0.0),
                "-clamp" => map.wrap = if ahead.word().eq_ignore_ascii_case("on") { Wrap::Clamp } else { Wrap::Repeat },
                "-blendu" | "-blendv" | "-bm" | "-boost" | "-cc" | "-colorspace" | "-imfchan" | "-texres" | "-type" => {
                    ahead.word();
                }
                _ => break,
            }
            *words = ahead;
        }
        map.file = words.name().into();
        (!map.file.is_empty()).then_some(map)
    }
}

/// One texture with its alpha from the mask: the mask's own alpha if it has any, else its brightness.
fn combine(images: &Images) -> Result<Texture, FileError> {
    let colour = images.colour.as_deref().map(texture::from_file).transpose()?;
    let Some(mask) = images.alpha.as_ref().filter(|_| images.alpha != images.colour) else {
        return Ok(colour.unwrap_or_default());
    };
    let mut mask = texture::from_file(mask)?;
    let mut colour = colour.unwrap_or_else(|| Texture::from_pixel(mask.width(), mask.height(), [255; 4].into()));
    let (width, height) = (colour.width().max(mask.width()), colour.height().max(mask.height()));
    if u64::from(width) * u64::from(height) <= 1 << 26 && colour.dimensions() != (width, height) {
        colour = imageops::resize(&colour, width, height, FilterType::Triangle);
    }
    if mask.dimensions() != colour.dimensions() {
        mask = imageops::resize(&mask, colour.width(), colour.height(), FilterType::Triangle);
    }
    let has_alpha = mask.pixels().any(|pixel| pixel[3] < 255);
    for (pixel, mask) in colour.pixels_mut().zip(mask.pixels()) {
        pixel[3] = if has_alpha { mask[3] } else { mask.to_luma()[0] };
    }
    Ok(colour)
}

/// MTL doesn't say how alpha is meant. Leaves and fences have holes with thin soft edges; glass is soft all over.
fn alpha_mode(texture: &Texture) -> AlphaMode {
    let count = |range: std::ops::Range<u8>| texture.pixels().filter(|pixel| range.contains(&pixel[3])).count();
    match (count(0..16), count(16..240)) {
        (0, 0) => AlphaMode::Opaque,
        (clear, soft) if soft < clear => AlphaMode::CutOut(0.5),
        _ => AlphaMode::Blend,
    }
}
