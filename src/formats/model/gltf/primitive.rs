//! One primitive: its attributes, and the triangles that its mode makes of its corners.

use super::accessor::AccessorReader;
use super::buffers::Buffers;
use super::document::{self, AttributeAccessors, Document, Whole};
use crate::formats::model::Cause;

/// Of four joints each. Further ones weigh too little to see.
const INFLUENCE_SETS: usize = 2;
const UNUSED: u32 = u32::MAX;

#[derive(Clone, Copy)]
enum Mode {
    Triangles,
    Strip,
    Fan,
}

/// What the JSON alone says of a primitive with faces.
#[derive(Clone, Copy)]
pub struct PrimitiveHeader<'a> {
    json: &'a document::Primitive,
    mode: Mode,
    positions: Whole,
    pub triangles: usize,
    /// At most.
    pub vertices: usize,
}

impl<'a> PrimitiveHeader<'a> {
    /// `None` for points and lines.
    pub fn new(json: &'a document::Primitive, document: &Document) -> Result<Option<Self>, Cause> {
        let mode = match json.mode.map(|mode| mode.0) {
            Some(0..=3) => return Ok(None),
            Some(4) | None => Mode::Triangles,
            Some(5) => Mode::Strip,
            Some(6) => Mode::Fan,
            Some(other) => return Err(format!("the primitive mode {other} is not one that glTF defines")),
        };
        let Some(&positions) = json.attributes.get("POSITION") else { return Ok(None) };
        let count = |accessor: Whole| accessor.of(&document.accessors, "accessor").map(|found| found.count.0);
        let corners = count(json.indices.unwrap_or(positions))?;
        let triangles = if let Mode::Triangles = mode { corners / 3 } else { corners.saturating_sub(2) };
        Ok(Some(Self { json, mode, positions, triangles, vertices: count(positions)?.min(corners) }))
    }
}

pub struct PrimitiveReader<'a> {
    pub json: &'a document::Primitive,
    pub positions: AccessorReader<'a>,
    pub normals: Option<AccessorReader<'a>>,
    pub colours: Option<AccessorReader<'a>>,
    /// Joints, and their weights.
    pub influences: Vec<[AccessorReader<'a>; 2]>,
    indices: Option<AccessorReader<'a>>,
    header: PrimitiveHeader<'a>,
    buffers: &'a Buffers<'a>,
}

/// A primitive's triangles, over only the vertices that they use: many primitives may share one list of vertices.
/// It keeps its memory from one primitive to the next.
#[derive(Default)]
pub struct Faces {
    /// Numbers in the primitive's accessors.
    pub vertices: Vec<u32>,
    /// Of places in `vertices`.
    pub triangles: Vec<[u32; 3]>,
    /// For each number in the accessors, its place in `vertices`.
    places: Vec<u32>,
}

impl<'a> PrimitiveReader<'a> {
    pub fn new(header: PrimitiveHeader<'a>, buffers: &'a Buffers) -> Result<Self, Cause> {
        let (json, positions) = (header.json, AccessorReader::new(buffers, header.positions, 3, 0)?);
        let indices = json.indices.map(|indices| AccessorReader::of_indices(buffers, indices)).transpose()?;
        let bare = Self { json, positions, normals: None, colours: None, influences: vec![], indices, header, buffers };
        let own = |name: &str, width| bare.attribute(&json.attributes, name, width);
        let mut influences = Vec::new();
        for set in 0..INFLUENCE_SETS {
            let (joints, weights) = (own(&format!("JOINTS_{set}"), 4)?, own(&format!("WEIGHTS_{set}"), 4)?);
            influences.extend(joints.zip(weights).map(<[_; 2]>::from));
        }
        Ok(Self { normals: own("NORMAL", 3)?, colours: own("COLOR_0", 3)?, influences, ..bare })
    }

    /// With an element of `width` components for each position.
    pub fn attribute(
        &self,
        among: &AttributeAccessors,
        name: &str,
        width: usize,
    ) -> Result<Option<AccessorReader<'a>>, Cause> {
        among.get(name).map(|&index| AccessorReader::new(self.buffers, index, width, self.positions.count)).transpose()
    }

    #[inline]
    fn triangle(&self, i: usize) -> Result<[usize; 3], Cause> {
        let corners = match self.header.mode {
            Mode::Triangles => [3 * i, 3 * i + 1, 3 * i + 2],
            Mode::Strip => [i, i + 1 + i % 2, i + 2 - i % 2],
            Mode::Fan => [0, i + 1, i + 2],
        };
        let [a, b, c] = corners.map(|at| self.indices.as_ref().map_or(at, |indices| indices.index(at)));
        match (a.max(b).max(c), self.positions.count) {
            (last, count) if last >= count => Err(format!("a face uses vertex {last}, but its primitive has {count}")),
            _ => Ok([a, b, c]),
        }
    }

    /// Enough vertices to tell where the primitive is, and roughly how large.
    pub fn sample_vertices(&self) -> impl Iterator<Item = usize> {
        const TRIANGLES: usize = 64;
        let count = self.header.triangles;
        (0..count).step_by(count / TRIANGLES + 1).flat_map(|i| self.triangle(i)).flatten()
    }

    pub fn list_faces(&self, faces: &mut Faces) -> Result<(), Cause> {
        let Faces { vertices, triangles, places } = faces;
        vertices.drain(..).for_each(|vertex| places[vertex as usize] = UNUSED);
        places.resize(places.len().max(self.positions.count), UNUSED);
        triangles.clear();
        triangles.reserve(self.header.triangles);
        for i in 0..self.header.triangles {
            triangles.push(self.triangle(i)?.map(|vertex| {
                if places[vertex] == UNUSED {
                    places[vertex] = vertices.len() as u32;
                    vertices.push(vertex as u32);
                }
                places[vertex]
            }));
        }
        Ok(())
    }
}
