//! A PLY file's records gathered into a mesh.

use std::path::{Path, PathBuf};

use glam::{DVec3, DVec4, Vec2, Vec4};
use rayon::prelude::*;

use super::header::{PlyHeader, PlyScalar};
use super::schema::{ElementKind, ElementSchema, PlyField, PlyRecord, whole_number};
use crate::formats::FileError;
use crate::formats::model::axes::{self, UpHint};
use crate::formats::model::polygons::{self, Polygons};
use crate::formats::model::raw::plain_material;
use crate::formats::model::texture::EncodedImage;
use crate::formats::model::vertex_table::paint_corners;
use crate::formats::model::{Flaw, MAX_ELEMENTS, Notes, RawMesh, foreign, quoted, texture, too_large};
use crate::scene::{AlphaMode, Material, Mesh, Normal, Vertex};

/// Alphas from this up count as opaque.
const NEARLY_OPAQUE: u8 = 250;

pub struct PlyAssembler<'a> {
    path: &'a Path,
    header: &'a PlyHeader,
    /// For each of the header's elements.
    schemas: Vec<ElementSchema>,
    /// The images that comments name, as MeshLab and photogrammetry programs write them.
    texture_names: Vec<&'a str>,
    declared_vertices: u64,
    positions: Vec<DVec3>,
    faces: Polygons,
    // Each of the rest is empty if the file lacks it. Colours are as the file scales them.
    normals: Vec<Normal>,
    vertex_colours: Vec<Vec4>,
    vertex_uvs: Vec<Vec2>,
    face_colours: Vec<Vec4>,
    face_textures: Vec<u32>,
    corner_uvs: Vec<Vec2>,
}

impl<'a> PlyAssembler<'a> {
    /// Refuses what the header alone shows to be unfit.
    pub fn new(path: &'a Path, header: &'a PlyHeader, notes: &mut Notes) -> Result<Self, FileError> {
        let schemas: Vec<_> = header.elements.iter().map(ElementSchema::of).collect();
        let declared = |kind: ElementKind| {
            let of_kind = header.elements.iter().zip(&schemas).filter(|(_, schema)| schema.kind == kind);
            of_kind.map(|(element, _)| element.count).fold(0, u64::saturating_add)
        };
        let declared_vertices = declared(ElementKind::Vertex);
        let faces = declared(ElementKind::Face).saturating_add(declared(ElementKind::Strips));
        for (element, _) in header.elements.iter().zip(&schemas).filter(|(_, it)| it.kind == ElementKind::Other) {
            match element.name.as_str() {
                "face" => return Err(FileError::damaged(path, "its faces have no list `vertex_indices`")),
                "camera" => {}
                name => notes.not_drawn(format!("the {} elements", quoted(name))),
            }
        }
        if faces == 0 {
            let is_splats = header.elements.iter().flat_map(|it| &it.properties).any(|it| it.name == "rot_0");
            let kind = if is_splats { "Gaussian splats" } else { "points" };
            let cause = format!("it is a point cloud, with {declared_vertices} {kind} and no faces");
            return Err(FileError::new(path, cause).advise(foreign::MAKE_SURFACE));
        }
        if declared_vertices == 0 {
            return Err(FileError::damaged(path, "it has no vertices with an x, a y and a z"));
        }
        if declared_vertices.max(faces) > MAX_ELEMENTS as u64 {
            return Err(too_large(path));
        }
        let texture_name = |comment: &'a String| {
            let (keyword, name) = comment.split_once(char::is_whitespace)?;
            keyword.eq_ignore_ascii_case("TextureFile").then_some(name.trim())
        };
        Ok(Self {
            path,
            header,
            schemas,
            texture_names: header.comments.iter().filter_map(texture_name).collect(),
            declared_vertices,
            positions: Vec::new(),
            faces: Polygons::default(),
            normals: Vec::new(),
            vertex_colours: Vec::new(),
            vertex_uvs: Vec::new(),
            face_colours: Vec::new(),
            face_textures: Vec::new(),
            corner_uvs: Vec::new(),
        })
    }

    /// The next record of the header's element with this number.
    #[inline]
    pub fn add(&mut self, element: usize, numbers: &[f64]) -> Result<(), Flaw> {
        let schema = &self.schemas[element];
        let record = schema.interpret(numbers)?;
        let colour = schema.colour_type.map(|_| DVec4::from(record.get(PlyField::Red)).as_vec4());
        let is_textured = schema.has_uvs && !self.texture_names.is_empty();
        match schema.kind {
            ElementKind::Vertex => {
                self.positions.push(record.get(PlyField::X).into());
                self.vertex_colours.extend(colour);
                if schema.has_normals {
                    self.normals.push(Normal::new(DVec3::from(record.get(PlyField::NormalX)).as_vec3()));
                }
                if is_textured {
                    self.vertex_uvs.push(uv(record.get(PlyField::U)));
                }
            }
            ElementKind::Face => {
                self.add_face(record.indices)?;
                self.face_colours.extend(colour);
                if is_textured {
                    self.add_corner_uvs(&record);
                }
            }
            ElementKind::Strips => {
                for strip in record.indices.split(|&index| index == -1.0) {
                    for (i, corners) in strip.windows(3).enumerate() {
                        self.add_face(&[corners[0], corners[1 + i % 2], corners[2 - i % 2]])?;
                    }
                }
            }
            ElementKind::Other => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn add_face(&mut self, indices: &[f64]) -> Result<(), Flaw> {
        self.faces.sizes.push(polygons::check_size(indices.len())?);
        for &index in indices {
            match whole_number(index) {
                Some(index) if u64::from(index) < self.declared_vertices => self.faces.corners.push(index),
                _ => {
                    return Err(format!(
                        "a face uses vertex {index}, but the file has {}, counted from 0",
                        self.declared_vertices
                    ));
                }
            }
        }
        Ok(())
    }

    /// A face without a uv for each corner has no texture.
    fn add_corner_uvs(&mut self, record: &PlyRecord) {
        let [number] = record.get(PlyField::TextureNumber);
        let untextured = self.texture_names.len() as u32;
        let has_uvs = record.corner_uvs.len() == 2 * record.indices.len();
        let texture = if number.is_nan() { Some(0) } else { whole_number(number) };
        self.face_textures.push(if has_uvs { texture.unwrap_or(untextured).min(untextured) } else { untextured });
        self.corner_uvs.extend(record.corner_uvs.as_chunks().0.iter().copied().map(uv));
        self.corner_uvs.resize(self.faces.corners.len(), Vec2::ZERO);
    }

    pub fn check_limits(&self) -> Result<(), FileError> {
        if self.faces.triangles() > MAX_ELEMENTS { Err(too_large(self.path)) } else { Ok(()) }
    }

    pub fn finish(mut self, notes: &mut Notes) -> Result<RawMesh, FileError> {
        let mut mesh = Mesh { origin: self.origin(), ..Mesh::default() };
        let vertex_colours = self.colour_bytes(&self.vertex_colours, ElementKind::Vertex);
        let vertex = |(i, position): (usize, &DVec3)| Vertex {
            position: (position - mesh.origin).as_vec3(),
            normal: self.normals.get(i).copied().unwrap_or(Normal::MISSING),
            uv: self.vertex_uvs.get(i).copied().unwrap_or_default(),
            colour: vertex_colours.get(i).copied().unwrap_or([255; 4]),
            material: 0,
        };
        mesh.vertices = self.positions.par_iter().enumerate().with_min_len(1 << 13).map(vertex).collect();
        self.positions = Vec::new();

        let mut face_colours = self.colour_bytes(&self.face_colours, ElementKind::Face);
        // Programs that can store both write one colour for every face when it is the vertices that are painted.
        if !vertex_colours.is_empty() && face_colours.windows(2).all(|pair| pair[0] == pair[1]) {
            face_colours.clear();
        }
        let mut seams = Vec::new();
        if !face_colours.is_empty() || !self.face_textures.is_empty() {
            let faces = self.faces.sizes.iter().enumerate();
            let mut corners = faces.flat_map(|(face, &size)| std::iter::repeat_n(face, size as usize)).enumerate();
            seams = paint_corners(&mut mesh.vertices, &mut self.faces.corners, |vertex| {
                let (corner, face) = corners.next().unwrap_or_default();
                vertex.uv = self.corner_uvs.get(corner).copied().unwrap_or(vertex.uv);
                vertex.colour = face_colours.get(face).copied().unwrap_or(vertex.colour);
                vertex.material = self.face_textures.get(face).copied().unwrap_or_default();
            });
        }
        self.add_materials(&mut mesh, !vertex_colours.is_empty() || !face_colours.is_empty(), notes);
        let up_hint = self.up_hint();
        let position = |vertex: u32| mesh.vertices[vertex as usize].position.as_dvec3();
        mesh.degenerate = self.faces.triangulate(position, &mut mesh.triangles);
        Ok(RawMesh { mesh, seams, up_hint, ..RawMesh::default() })
    }

    /// Vertices that no face uses are moved onto one that is used. Then a stray one at zero costs a far model neither
    /// its precision nor its up axis.
    fn origin(&mut self) -> DVec3 {
        let mut is_used = vec![false; self.positions.len()];
        for &corner in &self.faces.corners {
            is_used[corner as usize] = true;
        }
        let used = self.positions[self.faces.corners.first().copied().unwrap_or_default() as usize];
        for (position, _) in self.positions.iter_mut().zip(is_used).filter(|(_, is_used)| !is_used) {
            *position = used;
        }
        axes::origin_for(self.positions.iter().copied())
    }

    /// Alpha is scaled by itself, since its type may differ from the colour's.
    fn colour_bytes(&self, colours: &[Vec4], kind: ElementKind) -> Vec<[u8; 4]> {
        let Some(schema) = self.schemas.iter().find(|schema| schema.kind == kind) else { return Vec::new() };
        // A missing alpha is NaN, which `f32::max` passes over and `f32::min` turns into 255.
        let largest = |channel: fn(&Vec4) -> f32| colours.iter().map(channel).fold(0.0, f32::max);
        let scale = Vec4::splat(scale_to_bytes(schema.colour_type, largest(|colour| colour.truncate().max_element())))
            .with_w(scale_to_bytes(schema.alpha_type, largest(|colour| colour.w)));
        colours.iter().map(|&colour| (colour * scale + 0.5).to_array().map(|level| level.min(255.0) as u8)).collect()
    }

    /// One for each texture, and then one for faces that have none.
    fn add_materials(&self, mesh: &mut Mesh, has_colours: bool, notes: &mut Notes) {
        let mut files: Vec<Option<PathBuf>> = Vec::new();
        let has_uvs = !self.vertex_uvs.is_empty() || !self.corner_uvs.is_empty();
        for &name in if has_uvs { &self.texture_names[..] } else { &[] } {
            let found = texture::locate(self.path, name, notes);
            mesh.materials.push(Material { name: name.into(), ..plain_material(has_colours || found.is_some()) });
            files.push(found);
        }
        if files.is_empty() || self.face_textures.contains(&(files.len() as u32)) {
            mesh.materials.push(plain_material(has_colours));
        }
        texture::attach(&mut mesh.materials, &files, &[], notes, |file| {
            Ok((EncodedImage::in_file(file), Default::default()))
        });
        // Vertex colours beside a texture are a coarser copy of it, and not a tint.
        for vertex in &mut mesh.vertices {
            if mesh.materials[vertex.material as usize].texture.is_some() {
                vertex.colour = [255; 4];
            }
        }
        // Some programs leave every alpha at zero.
        let alphas = || mesh.vertices.iter().map(|vertex| vertex.colour[3]);
        if alphas().any(|alpha| alpha < NEARLY_OPAQUE) && alphas().any(|alpha| alpha > 0) {
            notes.assume("The colours' alpha is their opacity");
            for material in &mut mesh.materials {
                material.alpha = AlphaMode::Blend;
            }
        }
    }

    fn up_hint(&self) -> UpHint {
        let comments = &self.header.comments;
        let is_from_blender = comments.iter().any(|it| it.starts_with("Created") && it.contains(" Blender "));
        let usual = if is_from_blender { UpHint::UsuallyZ("Blender's PLY files") } else { UpHint::None };
        comments.iter().find_map(|comment| UpHint::stated_in(comment)).unwrap_or(usual)
    }
}

/// In PLY, v runs upwards.
fn uv([u, v]: [f64; 2]) -> Vec2 {
    Some(Vec2::new(u as f32, 1.0 - v as f32)).filter(|uv| uv.is_finite()).unwrap_or_default()
}

/// Bytes run to 255. Programs scale other types to 1, 255 or 65,535, so there the largest value decides.
fn scale_to_bytes(scalar: Option<PlyScalar>, largest: f32) -> f32 {
    match scalar {
        Some(PlyScalar::F32 | PlyScalar::F64) if largest < 2.0 => 255.0,
        _ if largest < 256.0 || scalar == Some(PlyScalar::U8) => 1.0,
        _ => 255.0 / 65_535.0,
    }
}
