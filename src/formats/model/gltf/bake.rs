//! Primitives joined into one mesh, with a copy of each for every place where it stands.

use std::sync::Arc;

use glam::{DAffine3, DVec3, Vec2, Vec4, Vec4Swizzles};
use rayon::prelude::*;

use super::BATCH;
use super::accessor::AccessorReader;
use super::materials::MaterialBinding;
use super::pose::{Pose, PosedVertices};
use super::primitive::PrimitiveReader;
use crate::formats::model::{Flaw, axes};
use crate::scene::{Normal, Vertex, srgb_from_linear};

/// Of a primitive, over all its copies: enough to tell where it is, and roughly how large.
const SAMPLE_POSITIONS: usize = 64;

/// A primitive with all that it takes to make its vertices.
pub struct PlacedPrimitive<'a> {
    primitive: PrimitiveReader<'a>,
    pose: Pose<'a>,
    binding: MaterialBinding,
    uvs: Option<AccessorReader>,
    colours: Option<AccessorReader>,
    /// A `world_from_local` for each copy.
    places: Arc<[DAffine3]>,
}

impl<'a> PlacedPrimitive<'a> {
    pub fn new(
        primitive: PrimitiveReader<'a>,
        pose: Pose<'a>,
        binding: MaterialBinding,
        places: Arc<[DAffine3]>,
    ) -> Result<Self, Flaw> {
        let uvs = primitive.attribute(&format!("TEXCOORD_{}", binding.uv_set), 2)?;
        let colours = primitive.attribute("COLOR_0", 3)?;
        Ok(Self { primitive, pose, binding, uvs, colours, places })
    }

    /// Of all its copies.
    pub fn vertex_count(&self) -> usize {
        self.primitive.used.len() * self.places.len()
    }

    /// Of one copy.
    pub fn triangle_count(&self) -> usize {
        self.primitive.triangles.len()
    }

    /// The corners of a box round a few vertices of each copy, in the world.
    pub fn rough_bounds(&self) -> Result<[DVec3; 2], Flaw> {
        let used = &self.primitive.used;
        let step = used.len().div_ceil(SAMPLE_POSITIONS.div_ceil(self.places.len()));
        let numbers: Vec<_> = used.iter().step_by(step).chain(used.last()).copied().collect();
        let samples = self.pose.gather(&self.primitive, &numbers)?;
        let positions = self.places.iter().flat_map(|&place| samples.placed(place)).map(|(position, _)| position);
        Ok(axes::bounds_of(positions))
    }

    /// Fills `out` with one copy after another. `report` hears how many vertices each step has added.
    pub fn write_vertices(
        &self,
        origin: DVec3,
        out: &mut [Vertex],
        report: &(dyn Fn(usize) + Sync),
    ) -> Result<(), Flaw> {
        let used = &self.primitive.used;
        if let [place] = *self.places {
            // A scan is one huge primitive, so only a batch of it is in memory twice.
            return used.par_chunks(BATCH).zip(out.par_chunks_mut(BATCH)).try_for_each(|(numbers, out)| {
                self.write_attributes(numbers, out)?;
                write_geometry(out, &self.pose.gather(&self.primitive, numbers)?, place, origin);
                report(out.len());
                Ok(())
            });
        }
        let posed = self.pose.gather(&self.primitive, used)?;
        let mut painted = bytemuck::zeroed_vec(used.len());
        self.write_attributes(used, &mut painted)?;
        let copies = BATCH.div_ceil(used.len());
        self.places.par_chunks(copies).zip(out.par_chunks_mut(copies * used.len())).for_each(|(places, out)| {
            for (&place, copy) in places.iter().zip(out.chunks_mut(used.len())) {
                copy.copy_from_slice(&painted);
                write_geometry(copy, &posed, place, origin);
            }
            report(out.len());
        });
        Ok(())
    }

    /// Sets all but the positions and the normals.
    fn write_attributes(&self, numbers: &[u32], out: &mut [Vertex]) -> Result<(), Flaw> {
        let finite_uv = |uv: Vec2| Some(self.binding.uv_transform.transform_point2(uv)).filter(|uv| uv.is_finite());
        let uv = finite_uv(Vec2::ZERO).unwrap_or_default();
        out.fill(Vertex { uv, material: self.binding.material, ..Vertex::at(glam::Vec3::ZERO) });
        if let Some(uvs) = &self.uvs {
            for (vertex, uv) in out.iter_mut().zip(uvs.gather(numbers)?) {
                vertex.uv = finite_uv(uv).unwrap_or_default();
            }
        }
        if let Some(colours) = &self.colours {
            for (vertex, linear) in out.iter_mut().zip(colours.gather::<4, Vec4>(numbers)?) {
                let colour = linear.xyz().map(srgb_from_linear).extend(linear.w);
                vertex.colour = (colour * 255.0 + 0.5).to_array().map(|channel| channel as u8);
            }
        }
        Ok(())
    }

    /// Adds the triangles of every copy, whose vertices start at `first_vertex`.
    pub fn write_triangles(self, first_vertex: usize, out: &mut Vec<[u32; 3]>) {
        let PrimitiveReader { triangles, used, .. } = self.primitive;
        // A mirror turns faces inside out, unless their corners are reversed.
        let is_mirrored = |place: &DAffine3| place.matrix3.determinant() < 0.0;
        if first_vertex == 0 && matches!(&*self.places, [place] if !is_mirrored(place)) {
            *out = triangles;
            return;
        }
        out.reserve(triangles.len() * self.places.len());
        for (copy, place) in self.places.iter().enumerate() {
            let first = (first_vertex + copy * used.len()) as u32;
            let order = if is_mirrored(place) { [0, 2, 1] } else { [0, 1, 2] };
            out.extend(triangles.iter().map(|triangle| order.map(|corner| first + triangle[corner])));
        }
    }
}

fn write_geometry(vertices: &mut [Vertex], posed: &PosedVertices, world_from_local: DAffine3, origin: DVec3) {
    for (vertex, (position, normal)) in vertices.iter_mut().zip(posed.placed(world_from_local)) {
        vertex.position = (position - origin).as_vec3();
        vertex.normal = normal.map_or(Normal::MISSING, |normal| Normal::new(normal.as_vec3()));
    }
}
