//! One primitive: its attributes, and the triangles that its mode makes of its corners.

use std::ops::Range;

use rayon::prelude::*;

use super::BATCH;
use super::accessor::AccessorReader;
use super::buffers::Buffers;
use super::document::{self, AttributeAccessors, Document, Whole};
use super::draco::DracoPrimitive;
use crate::formats::model::Flaw;

#[derive(Clone, Copy)]
enum Mode {
    Triangles,
    Strip,
    Fan,
}

/// What the JSON alone says of a primitive with faces.
#[derive(Clone, Copy)]
pub struct PrimitiveHeader<'a> {
    pub json: &'a document::Primitive,
    mode: Mode,
    positions: Whole,
    pub triangles: usize,
    /// At most.
    pub vertices: usize,
}

impl<'a> PrimitiveHeader<'a> {
    /// `None` for points and lines.
    pub fn new(json: &'a document::Primitive, document: &Document) -> Result<Option<Self>, Flaw> {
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

/// A primitive whose triangles have been read, and whose vertices are still in their buffers.
pub struct PrimitiveReader<'a> {
    pub json: &'a document::Primitive,
    pub positions: AccessorReader,
    /// The numbers in the accessors of the vertices that its triangles use, in rising order. Many primitives may
    /// share one accessor.
    pub used: Vec<u32>,
    /// Their corners index `used`.
    pub triangles: Vec<[u32; 3]>,
    buffers: &'a Buffers<'a>,
    draco: Option<DracoPrimitive<'a>>,
}

impl<'a> PrimitiveReader<'a> {
    pub fn open(header: PrimitiveHeader<'a>, buffers: &'a Buffers) -> Result<Self, Flaw> {
        let json = header.json;
        let (draco, triangles) = match json.extensions.as_ref().and_then(|all| all.draco.as_ref()) {
            Some(data) => Some(DracoPrimitive::decode(data, buffers, header.triangles.max(header.vertices))?),
            None => None,
        }
        .unzip();
        let decoded = draco.as_ref().map(|draco| draco.attribute("POSITION", header.positions, buffers));
        let positions = match decoded.transpose()?.flatten() {
            Some(positions) => positions,
            None => AccessorReader::new(buffers, header.positions, 3, 0)?,
        };
        let mut triangles = triangles.map_or_else(|| read_triangles(header, buffers), Ok)?;
        let used = compact(triangles.as_flattened_mut(), positions.count)?;
        Ok(Self { json, positions, used, triangles, buffers, draco })
    }

    /// One of its own, with an element of `width` components for each position.
    pub fn attribute(&self, name: &str, width: usize) -> Result<Option<AccessorReader>, Flaw> {
        if let (Some(draco), Some(&accessor)) = (&self.draco, self.json.attributes.get(name))
            && let Some(decoded) = draco.attribute(name, accessor, self.buffers)?
        {
            if decoded.count < self.positions.count {
                return Err(format!("its Draco data has too few elements of {name}"));
            }
            return Ok(Some(decoded));
        }
        self.attribute_among(&self.json.attributes, name, width)
    }

    /// The same for one of a morph target's.
    pub fn attribute_among(
        &self,
        among: &AttributeAccessors,
        name: &str,
        width: usize,
    ) -> Result<Option<AccessorReader>, Flaw> {
        among.get(name).map(|&index| AccessorReader::new(self.buffers, index, width, self.positions.count)).transpose()
    }
}

fn read_triangles(header: PrimitiveHeader, buffers: &Buffers) -> Result<Vec<[u32; 3]>, Flaw> {
    let accessor = header.json.indices.map(|indices| AccessorReader::of_indices(buffers, indices)).transpose()?;
    let indices = |corners: Range<usize>| match &accessor {
        Some(accessor) => accessor.indices(corners),
        None => Ok(corners.map(|corner| corner as u32).collect()),
    };
    let mut triangles = vec![[0; 3]; header.triangles];
    triangles.par_chunks_mut(BATCH).enumerate().try_for_each(|(batch, triangles)| {
        let first = batch * BATCH;
        let end = first + triangles.len();
        if let Mode::Triangles = header.mode {
            triangles.as_flattened_mut().copy_from_slice(&indices(3 * first..3 * end)?);
            return Ok(());
        }
        let hub = indices(0..1)?[0];
        for ((triangle, corners), number) in triangles.iter_mut().zip(indices(first..end + 2)?.windows(3)).zip(first..)
        {
            *triangle = match header.mode {
                Mode::Fan => [hub, corners[1], corners[2]],
                _ => [corners[0], corners[1 + number % 2], corners[2 - number % 2]],
            };
        }
        Ok::<_, Flaw>(())
    })?;
    Ok(triangles)
}

/// Renumbers the corners to index a list of only the vertices that they use, and returns that list. The time depends
/// on the number of corners, however many vertices there are.
fn compact(corners: &mut [u32], vertices: usize) -> Result<Vec<u32>, Flaw> {
    let (first, last) = corners.iter().fold((u32::MAX, 0), |(first, last), &i| (first.min(i), last.max(i)));
    if last as usize >= vertices {
        return Err(format!("a face uses vertex {last}, but its primitive has {vertices}"));
    }
    let span = (last - first) as usize + 1;
    if span > 4 * corners.len() {
        let mut used = corners.to_vec();
        used.sort_unstable();
        used.dedup();
        for corner in corners {
            *corner = used.partition_point(|vertex| vertex < corner) as u32;
        }
        return Ok(used);
    }
    let mut is_used = vec![false; span];
    for &corner in &*corners {
        is_used[(corner - first) as usize] = true;
    }
    let used: Vec<_> = (first..=last).filter(|vertex| is_used[(vertex - first) as usize]).collect();
    if used.len() <= last as usize {
        let mut places = vec![0; span];
        for (place, vertex) in (0..).zip(&used) {
            places[(vertex - first) as usize] = place;
        }
        for corner in corners {
            *corner = places[(*corner - first) as usize];
        }
    }
    Ok(used)
}
