//! Blocks joined in file order into a mesh.

use std::collections::HashMap;
use std::path::Path;

use glam::{DVec3, Vec2, Vec3};
use rayon::prelude::*;

use super::block::{FaceCorner, FaceRecord, FurthestBack, Naming, ParsedBlock, VertexPools};
use super::materials;
use super::objects::ObjectTable;
use crate::formats::FileError;
use crate::formats::model::polygons::Polygons;
use crate::formats::model::text::{DECIMAL_COMMAS, broken_line};
use crate::formats::model::vertex_table::VertexTable;
use crate::formats::model::{MAX_ELEMENTS, Notes, RawMesh, axes, too_large};
use crate::scene::{Mesh, Normal, Vertex};

const KINDS: [&str; 3] = ["vertex", "texture coordinate", "normal"];

pub struct ObjAssembler<'a> {
    path: &'a Path,
    attributes: VertexPools,
    /// By the numbers of their position, uv, normal and material.
    vertices: VertexTable<4>,
    triangles: Vec<[u32; 3]>,
    /// Faces that are not triangles are triangulated at the end, since a face may come before its positions.
    polygons: Polygons,
    /// For each kind of attribute, the largest number that was used before its definition, with its line.
    furthest: [(u32, u64); 3],
    /// The names that faces use, in the order of their numbers. The empty name is the default material.
    materials: Vec<String>,
    material_numbers: HashMap<String, u32>,
    material: u32,
    /// From a `usemtl` that no face has followed yet.
    next_material: Option<String>,
    objects: ObjectTable,
    libraries: Vec<String>,
    lines: u64,
    saw_decimal_comma: bool,
    first_skipped: Option<FileError>,
}

impl<'a> ObjAssembler<'a> {
    pub fn new(path: &'a Path) -> Self {
        Self {
            path,
            attributes: VertexPools::default(),
            vertices: VertexTable::default(),
            triangles: Vec::new(),
            polygons: Polygons::default(),
            furthest: Default::default(),
            materials: Vec::new(),
            material_numbers: HashMap::new(),
            material: 0,
            next_material: Some(String::new()),
            objects: ObjectTable::default(),
            libraries: Vec::new(),
            lines: 0,
            saw_decimal_comma: false,
            first_skipped: None,
        }
    }

    pub fn add_block(&mut self, block: &ParsedBlock) -> Result<(), FileError> {
        let before = self.attributes.counts();
        for ((FurthestBack { needed, index, line }, before), kind) in block.reaches.into_iter().zip(before).zip(KINDS) {
            if needed as usize > before {
                let count = before as i32 - needed - index;
                let cause = format!("a face uses {kind} {index}, but only {count} come before it");
                return Err(broken_line(self.path, self.line(line), &cause));
            }
        }
        self.attributes.extend(&block.attributes);
        self.vertices.set_positions(self.attributes.positions.len());

        let mut corners = block.corners.as_slice();
        let mut done = 0;
        for (start, naming) in &block.names {
            self.add_faces(&block.faces[done..*start], &mut corners, before);
            match naming {
                Naming::Material(name) => self.next_material = Some(name.clone()),
                Naming::Object(name) => self.objects.begin_object(name),
                Naming::Group(name) => self.objects.begin_group(name),
            }
            done = *start;
        }
        self.add_faces(&block.faces[done..], &mut corners, before);

        if let Some((line, fault)) = &block.fault {
            return Err(broken_line(self.path, self.line(*line), fault));
        }
        if let (None, Some((line, keyword))) = (&self.first_skipped, &block.first_skipped) {
            let cause = format!("{keyword} was skipped, like every other statement that is not part of a face");
            self.first_skipped = Some(FileError::new(self.path, cause).at(format!("line {}", self.line(*line))));
        }
        self.libraries.extend_from_slice(&block.libraries);
        self.saw_decimal_comma |= block.saw_decimal_comma;
        self.lines += u64::from(block.lines);
        let triangles = self.triangles.len() + self.polygons.triangles();
        let most = self.attributes.counts().into_iter().fold(triangles.max(self.vertices.keys().len()), usize::max);
        if most > MAX_ELEMENTS { Err(too_large(self.path)) } else { Ok(()) }
    }

    fn add_faces(&mut self, faces: &[FaceRecord], corners: &mut &[FaceCorner], before: [usize; 3]) {
        if faces.is_empty() {
            return;
        }
        if let Some(name) = self.next_material.take() {
            self.material = *self.material_numbers.entry(name).or_insert_with_key(|name| {
                self.materials.push(name.clone());
                self.materials.len() as u32 - 1
            });
        }
        for face in faces {
            let own = corners.split_off(..face.corners as usize).unwrap_or_default();
            if let &[a, b, c] = own {
                let triangle =
                    [self.vertex(a, face, before), self.vertex(b, face, before), self.vertex(c, face, before)];
                self.triangles.push(triangle);
            } else {
                for &corner in own {
                    let index = self.vertex(corner, face, before);
                    self.polygons.corners.push(index);
                }
                self.polygons.sizes.push(face.corners);
            }
        }
        self.objects.extend_to(self.triangles.len(), self.polygons.sizes.len());
    }

    #[inline(always)]
    fn vertex(&mut self, corner: FaceCorner, face: &FaceRecord, before: [usize; 3]) -> u32 {
        let [position, uv, normal] = corner.indices(before);
        let key = [position, uv, normal, self.material];
        if let Some(index) = self.vertices.find(key) {
            return index;
        }
        for (kind, count) in self.attributes.counts().into_iter().enumerate() {
            let number = key[kind].wrapping_add(1);
            if number as usize > count && number > self.furthest[kind].0 {
                self.furthest[kind] = (number, self.line(face.line));
            }
        }
        self.vertices.add(key)
    }

    fn line(&self, in_block: u32) -> u64 {
        self.lines + u64::from(in_block) + 1
    }

    pub(super) fn finish(mut self, notes: &mut Notes) -> Result<RawMesh, FileError> {
        for (kind, count) in self.attributes.counts().into_iter().enumerate() {
            let (number, line) = self.furthest[kind];
            if number as usize > count {
                let cause = format!("a face uses {} {number}, but the file has {count}", KINDS[kind]);
                // Some exporters write these numbers even when they leave the attribute out.
                if kind == 0 || count > 0 {
                    return Err(broken_line(self.path, line, &cause));
                }
                notes.warn(FileError::new(self.path, cause).at(format!("line {line}")));
            }
        }
        if let Some(skipped) = self.first_skipped.take() {
            notes.warn(skipped);
        }
        if self.saw_decimal_comma {
            notes.assume(DECIMAL_COMMAS);
        }
        let position = |vertex: u32| self.attributes.positions[self.vertices.keys()[vertex as usize][0] as usize];
        let mut objects = std::mem::take(&mut self.objects);
        let done = |polygon, triangles| objects.add_triangulated(polygon, triangles);
        let degenerate = std::mem::take(&mut self.polygons).triangulate_each(position, &mut self.triangles, done);
        let mut mesh = Mesh { degenerate, origin: self.origin(), ..Mesh::default() };
        self.normalise_colours(notes);
        let coloured = !self.attributes.colours.is_empty();
        let uv_transforms = materials::load(self.path, &self.libraries, &self.materials, coloured, &mut mesh, notes);

        let VertexPools { positions, colours, uvs, normals, .. } = &self.attributes;
        let vertex = |key: &[u32; 4]| {
            let [position, uv, normal, material] = key.map(|index| index as usize);
            let uv = uv_transforms[material].transform_point2(uvs.get(uv).copied().unwrap_or(Vec2::ZERO));
            let to_bytes = |colour: Vec3| (colour + 0.5).extend(255.0).to_array().map(|c| c as u8);
            Vertex {
                position: (positions[position] - mesh.origin).as_vec3(),
                normal: normals.get(normal).copied().unwrap_or(Normal::MISSING),
                uv: if uv.is_finite() { uv } else { Vec2::ZERO },
                colour: colours.get(position).copied().flatten().map_or([255; 4], to_bytes),
                material: material as u32,
            }
        };
        mesh.vertices = self.vertices.keys().par_iter().with_min_len(1 << 13).map(vertex).collect();
        mesh.triangles = self.triangles;
        let seams = if mesh.lacks_normals() { self.vertices.seams() } else { Vec::new() };
        Ok(RawMesh { mesh, seams, objects: objects.finish(), ..RawMesh::default() })
    }

    /// From the positions in use, so that a stray vertex at zero doesn't cost a far model its precision.
    fn origin(&self) -> DVec3 {
        let used = self.vertices.keys().iter().map(|key| self.attributes.positions[key[0] as usize]);
        axes::origin_for(used)
    }

    /// Brings the vertex colours to the range from 0 to 255, and adds the polypaint to them.
    fn normalise_colours(&mut self, notes: &mut Notes) {
        let VertexPools { positions, colours, polypaint, .. } = &mut self.attributes;
        if colours.iter().flatten().any(|colour| colour.max_element() >= 2.0) {
            notes.assume("Vertex colours run from 0 to 255");
        } else {
            for colour in colours.iter_mut().flatten() {
                *colour *= 255.0;
            }
        }
        if !polypaint.is_empty() && polypaint.len() != positions.len() {
            let cause = format!("its polypaint has {} colours for {} vertices", polypaint.len(), positions.len());
            notes.warn(FileError::new(self.path, cause).advise("They are given to the vertices in order"));
        }
        colours.resize(colours.len().max(polypaint.len()), None);
        for (colour, paint) in colours.iter_mut().zip(std::mem::take(polypaint)) {
            colour.get_or_insert(paint);
        }
    }
}
