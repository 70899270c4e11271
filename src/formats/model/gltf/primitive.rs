//! One primitive's vertices and triangles, added to the mesh.

use glam::{DAffine3, DVec3, Vec2, Vec4Swizzles};
use gltf::json::mesh::{self, Mode, Semantic};
use gltf::json::validation::Checked;

use super::buffers::{Accessor, Buffers};
use super::materials::Look;
use super::nodes::Instance;
use super::{Fault, valid};
use crate::scene::{Mesh, Normal, Vertex, srgb_from_linear};

pub struct Primitive<'a> {
    pub json: &'a mesh::Primitive,
    buffers: &'a Buffers<'a>,
    mode: Mode,
    positions: Accessor<'a>,
    indices: Option<Accessor<'a>>,
}

impl<'a> Primitive<'a> {
    /// `None` for points and lines.
    pub fn new(json: &'a mesh::Primitive, buffers: &'a Buffers) -> Result<Option<Self>, Fault> {
        let mode = valid(json.mode, "a primitive's mode")?;
        let positions = json.attributes.get(&Checked::Valid(Semantic::Positions));
        let (Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan, Some(&positions)) = (mode, positions) else {
            return Ok(None);
        };
        let indices = json.indices.map(|indices| buffers.accessor(indices)).transpose()?;
        Ok(Some(Self { json, buffers, mode, positions: buffers.accessor(positions)?, indices }))
    }

    pub fn vertex_count(&self) -> usize {
        self.positions.count
    }

    pub fn triangle_count(&self) -> usize {
        let corners = self.indices.as_ref().unwrap_or(&self.positions).count;
        if self.mode == Mode::Triangles { corners / 3 } else { corners.saturating_sub(2) }
    }

    pub fn has_colours(&self) -> bool {
        self.json.attributes.contains_key(&Checked::Valid(Semantic::Colors(0)))
    }

    /// Enough positions to tell where the primitive is, and roughly how large.
    pub fn sample_positions(&self, world_from_local: DAffine3) -> impl Iterator<Item = DVec3> {
        let samples = (0..self.positions.count).step_by(self.positions.count / 256 + 1);
        samples.map(move |i| world_from_local.transform_point3(self.positions.vector(i).xyz().as_dvec3()))
    }

    fn attribute(&self, semantic: Semantic) -> Result<Option<Accessor<'a>>, Fault> {
        let Some(&index) = self.json.attributes.get(&Checked::Valid(semantic)) else { return Ok(None) };
        let accessor = self.buffers.accessor(index)?;
        if accessor.count < self.positions.count {
            return Err(format!("accessor {} has fewer elements than there are positions", index.value()));
        }
        Ok(Some(accessor))
    }

    pub fn add_to(&self, mesh: &mut Mesh, instance: &Instance, look: Look) -> Result<(), Fault> {
        let normals = self.attribute(Semantic::Normals)?;
        let uvs = self.attribute(Semantic::TexCoords(look.uv_set))?;
        let colours = self.attribute(Semantic::Colors(0))?;
        let scene_from_local = DAffine3::from_translation(-mesh.origin) * instance.world_from_local;
        let turn_normal = scene_from_local.matrix3.inverse().transpose();
        let first = mesh.vertices.len() as u32;
        mesh.vertices.extend((0..self.positions.count).map(|i| {
            Vertex {
                position: scene_from_local.transform_point3(self.positions.vector(i).xyz().as_dvec3()).as_vec3(),
                normal: normals.as_ref().map_or(Normal::MISSING, |normals| {
                    Normal::new((turn_normal * normals.vector(i).xyz().as_dvec3()).as_vec3())
                }),
                uv: Some(look.uv_transform.transform_point2(uvs.as_ref().map_or(Vec2::ZERO, |uvs| uvs.vector(i).xy())))
                    .filter(|uv| uv.is_finite())
                    .unwrap_or(Vec2::ZERO),
                colour: colours.as_ref().map_or([255; 4], |colours| {
                    let linear = colours.vector(i);
                    linear.xyz().map(srgb_from_linear).extend(linear.w).to_array().map(|c| (c * 255.0 + 0.5) as u8)
                }),
                material: look.material,
            }
        }));

        let mirrored = scene_from_local.matrix3.determinant() < 0.0;
        for i in 0..self.triangle_count() {
            let corners = match self.mode {
                Mode::TriangleStrip => [i, i + 1 + i % 2, i + 2 - i % 2],
                Mode::TriangleFan => [0, i + 1, i + 2],
                _ => [3 * i, 3 * i + 1, 3 * i + 2],
            };
            let [a, b, c] = corners.map(|at| self.indices.as_ref().map_or(at as u32, |indices| indices.index(at)));
            let (largest, count) = (a.max(b).max(c), self.positions.count);
            if largest as usize >= count {
                return Err(format!("a face uses vertex {largest}, but its primitive has {count}"));
            }
            mesh.triangles.push(if mirrored { [a, c, b] } else { [a, b, c] }.map(|index| first + index));
        }
        Ok(())
    }
}
