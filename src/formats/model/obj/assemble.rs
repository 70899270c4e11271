//! Blocks joined in file order into a mesh, in which corners that agree in everything share a vertex.

use std::collections::HashMap;
use std::path::Path;

use glam::{DVec3, Vec2, Vec3};
use rayon::prelude::*;

use super::block::{Attributes, Block, Face};
use super::mtl;
use crate::formats::FileError;
use crate::formats::model::{MAX_ELEMENTS, Notes, too_large};
use crate::geometry::Triangulator;
use crate::scene::{Mesh, Normal, Vertex};

const NONE: u32 = u32::MAX;
const KINDS: [&str; 3] = ["vertex", "texture coordinate", "normal"];
/// Bounds the search at a position that very many different corners share.
const VARIANTS_TRIED: usize = 12;

/// A vertex to be: its position, uv and normal by their numbers from 0, and its material.
#[derive(Clone, Copy)]
struct Variant {
    key: [u32; 4],
    /// The previous variant at the same position.
    older: u32,
}

pub struct Assembly<'a> {
    path: &'a Path,
    attributes: Attributes,
    variants: Vec<Variant>,
    /// For each position, its latest variant.
    newest: Vec<u32>,
    triangles: Vec<[u32; 3]>,
    /// The other faces wait for the end, since a face may come before its positions.
    polygon_corners: Vec<u32>,
    polygon_sizes: Vec<u32>,
    /// For each kind of attribute, the largest number that was used before its definition, with its line.
    furthest: [(u32, u64); 3],
    /// The names that faces use, in the order of their numbers. The empty name is the default material.
    materials: Vec<String>,
    material_numbers: HashMap<String, u32>,
    current_material: String,
    libraries: Vec<String>,
    lines: u64,
    saw_decimal_comma: bool,
    first_skipped: Option<FileError>,
}

impl<'a> Assembly<'a> {
    pub fn new(path: &'a Path) -> Self {
        Self {
            path,
            attributes: Attributes::default(),
            variants: Vec::new(),
            newest: Vec::new(),
            triangles: Vec::new(),
            polygon_corners: Vec::new(),
            polygon_sizes: Vec::new(),
            furthest: Default::default(),
            materials: Vec::new(),
            material_numbers: HashMap::new(),
            current_material: String::new(),
            libraries: Vec::new(),
            lines: 0,
            saw_decimal_comma: false,
            first_skipped: None,
        }
    }

    pub fn extend(&mut self, blocks: &[Block]) -> Result<(), FileError> {
        blocks.iter().try_for_each(|block| self.add_block(block))
    }

    fn add_block(&mut self, block: &Block) -> Result<(), FileError> {
        let before = self.attributes.counts();
        self.attributes.extend(&block.attributes);
        self.newest.resize(self.attributes.positions.len(), NONE);

        let (mut corners, mut done) = (block.corners.as_slice(), 0);
        for (start, name) in &block.materials {
            self.add_faces(&block.faces[done..*start], &mut corners, before)?;
            self.current_material.clone_from(name);
            done = *start;
        }
        self.add_faces(&block.faces[done..], &mut corners, before)?;

        if let Some((line, fault)) = &block.fault {
            return Err(self.broken(self.line(*line), fault));
        }
        if let (None, Some((line, keyword))) = (&self.first_skipped, &block.first_skipped) {
            let cause = format!("{keyword} was skipped, like every other statement that is not part of a face");
            self.first_skipped = Some(FileError::new(self.path, cause).at(format!("line {}", self.line(*line))));
        }
        self.libraries.extend_from_slice(&block.libraries);
        self.saw_decimal_comma |= block.saw_decimal_comma;
        self.lines += u64::from(block.lines);
        let triangles = self.triangles.len() + self.polygon_corners.len() / 2;
        let most = self.attributes.counts().into_iter().fold(triangles.max(self.variants.len()), usize::max);
        if most > MAX_ELEMENTS { Err(too_large(self.path)) } else { Ok(()) }
    }

    fn add_faces(&mut self, faces: &[Face], corners: &mut &[[i32; 3]], before: [usize; 3]) -> Result<(), FileError> {
        if faces.is_empty() {
            return Ok(());
        }
        let material = *self.material_numbers.entry(self.current_material.clone()).or_insert_with(|| {
            self.materials.push(self.current_material.clone());
            self.materials.len() as u32 - 1
        });
        for face in faces {
            let own;
            (own, *corners) = corners.split_at(face.corners as usize);
            let vertex = |this: &mut Self, corner| this.vertex(corner, material, face, before);
            if let &[a, b, c] = own {
                let triangle = [vertex(self, a)?, vertex(self, b)?, vertex(self, c)?];
                self.triangles.push(triangle);
            } else {
                for &corner in own {
                    let index = vertex(self, corner)?;
                    self.polygon_corners.push(index);
                }
                self.polygon_sizes.push(face.corners);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn vertex(&mut self, corner: [i32; 3], material: u32, face: &Face, before: [usize; 3]) -> Result<u32, FileError> {
        let mut key = [corner[0] - 1, corner[1] - 1, corner[2] - 1, material as i32].map(|index| index as u32);
        if corner[0] | corner[1] | corner[2] < 0 {
            for kind in (0..3).filter(|&kind| corner[kind] < 0) {
                let count = before[kind] as u32 + face.counts[kind];
                key[kind] = count.checked_add_signed(corner[kind]).ok_or_else(|| {
                    let cause =
                        format!("a face uses {} {}, but only {count} come before it", KINDS[kind], corner[kind]);
                    self.broken(self.line(face.line), &cause)
                })?;
            }
        }
        let newest = self.newest.get(key[0] as usize).copied().unwrap_or(NONE);
        let mut candidate = newest;
        for _ in 0..VARIANTS_TRIED {
            match self.variants.get(candidate as usize) {
                Some(variant) if variant.key == key => return Ok(candidate),
                Some(variant) => candidate = variant.older,
                None => break,
            }
        }
        for (kind, count) in self.attributes.counts().into_iter().enumerate() {
            let number = key[kind].wrapping_add(1);
            if number as usize > count && number > self.furthest[kind].0 {
                self.furthest[kind] = (number, self.line(face.line));
            }
        }
        let index = self.variants.len() as u32;
        self.variants.push(Variant { key, older: newest });
        if let Some(newest) = self.newest.get_mut(key[0] as usize) {
            *newest = index;
        }
        Ok(index)
    }

    fn line(&self, in_block: u32) -> u64 {
        self.lines + u64::from(in_block) + 1
    }

    fn broken(&self, line: u64, cause: &str) -> FileError {
        FileError::new(self.path, cause)
            .at(format!("line {line}"))
            .advise("Correct the line, or export the model again")
    }

    pub fn finish(mut self, notes: &mut Notes) -> Result<Mesh, FileError> {
        for (kind, count) in self.attributes.counts().into_iter().enumerate() {
            let (number, line) = self.furthest[kind];
            if number as usize > count {
                let cause = format!("a face uses {} {number}, but the file has {count}", KINDS[kind]);
                // Some exporters write these numbers even when they leave the attribute out.
                if kind == 0 || count > 0 {
                    return Err(self.broken(line, &cause));
                }
                notes.warn(FileError::new(self.path, cause).at(format!("line {line}")));
            }
        }
        if let Some(skipped) = self.first_skipped.take() {
            notes.warn(skipped);
        }
        if self.saw_decimal_comma {
            notes.assume("Commas inside numbers are decimal marks");
        }
        let mut mesh = Mesh { degenerate: self.triangulate(), origin: self.origin(), ..Mesh::default() };
        let coloured = !self.attributes.colours.is_empty();
        let uv_transforms = mtl::load(self.path, &self.libraries, &self.materials, coloured, &mut mesh, notes);
        let colour_scale = self.colour_scale(notes);

        let Attributes { positions, colours, uvs, normals } = &self.attributes;
        let vertex = |variant: &Variant| {
            let [position, uv, normal, material] = variant.key.map(|index| index as usize);
            let uv = uvs.get(uv).copied().filter(|uv| uv.is_finite()).unwrap_or(Vec2::ZERO);
            let to_bytes = |colour: Vec3| (colour * colour_scale + 0.5).extend(255.0).to_array().map(|c| c as u8);
            Vertex {
                position: (positions[position] - mesh.origin).as_vec3(),
                normal: normals.get(normal).copied().unwrap_or(Normal::MISSING),
                uv: uv_transforms[material].transform_point2(uv),
                colour: colours.get(position).copied().flatten().map_or([255; 4], to_bytes),
                material: material as u32,
            }
        };
        mesh.vertices = self.variants.par_iter().with_min_len(1 << 13).map(vertex).collect();
        mesh.triangles = self.triangles;
        Ok(mesh)
    }

    /// Returns how many polygons had no area.
    fn triangulate(&mut self) -> usize {
        let (mut triangulator, mut points, mut degenerate) = (Triangulator::default(), Vec::new(), 0);
        let mut rest = self.polygon_corners.as_slice();
        for &size in &self.polygon_sizes {
            let corners;
            (corners, rest) = rest.split_at(size as usize);
            points.clear();
            points
                .extend(corners.iter().map(|&i| self.attributes.positions[self.variants[i as usize].key[0] as usize]));
            let triangles = triangulator.triangles(&points);
            degenerate += usize::from(triangles.is_empty());
            self.triangles.extend(triangles.iter().map(|triangle| triangle.map(|i| corners[i as usize])));
        }
        degenerate
    }

    /// From the positions in use, so that a stray vertex at zero doesn't cost a far model its precision.
    fn origin(&self) -> DVec3 {
        let used = self.variants.iter().map(|variant| self.attributes.positions[variant.key[0] as usize]);
        Mesh::origin_for(used)
    }

    fn colour_scale(&self, notes: &mut Notes) -> f32 {
        let in_bytes = self.attributes.colours.iter().flatten().any(|colour| colour.max_element() >= 2.0);
        if in_bytes {
            notes.assume("Vertex colours run from 0 to 255");
        }
        if in_bytes { 1.0 } else { 255.0 }
    }
}
