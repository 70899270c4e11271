//! Binary STL: a title, a count, and 50 bytes a triangle, of which the last two may be a colour.

use std::io;
use std::path::Path;

use glam::Vec3;
use rayon::prelude::*;

use super::weld::Welded;
use crate::formats::FileError;
use crate::formats::model::polygons::triangles_of;
use crate::formats::model::raw::plain_material;
use crate::formats::model::vertex_table::paint_corners;
use crate::formats::model::{MAX_ELEMENTS, Notes, RawMesh, axes, too_large};
use crate::scene::{Material, Mesh, Vertex, srgb_from_linear};
use crate::stream::{ByteSource, Progress};

pub const TITLE_BYTES: usize = 80;
const HEADER_BYTES: u64 = TITLE_BYTES as u64 + 4;
const FACET_BYTES: usize = 50;
const FACETS_A_BATCH: usize = 1 << 13;
const BATCHES_A_THREAD: usize = 4;
/// Of a facet's last two bytes.
const COLOUR_FLAG: u16 = 1 << 15;

fn claimed_facets(start: &[u8]) -> Option<u64> {
    Some(u32::from_le_bytes(*start.get(TITLE_BYTES..)?.first_chunk()?).into())
}

pub fn has_exact_size(start: &[u8], size: u64) -> bool {
    claimed_facets(start).is_some_and(|count| HEADER_BYTES + count * FACET_BYTES as u64 == size)
}

#[derive(Default)]
struct FacetBatch {
    welded: Welded<u32>,
    attributes: Vec<u16>,
}

pub fn read(
    path: &Path,
    source: &ByteSource,
    start: &[u8],
    notes: &mut Notes,
    progress: Progress,
) -> Result<RawMesh, FileError> {
    let count = facet_count(path, start, source.len(), notes)?;
    let mut welded = Welded::for_triangles(count);
    let mut attributes = Vec::with_capacity(count);
    let mut join = |batches: &[FacetBatch]| {
        for batch in batches {
            welded.append(&batch.welded);
            attributes.extend_from_slice(&batch.attributes);
        }
    };
    let facets_a_round = FACETS_A_BATCH * BATCHES_A_THREAD * rayon::current_num_threads();
    let [mut parsed, mut next] = [Vec::new(), Vec::new()];
    for first in (0..count).step_by(facets_a_round) {
        next.resize_with((count - first).min(facets_a_round).div_ceil(FACETS_A_BATCH), FacetBatch::default);
        let parse = |(i, batch): (usize, &mut FacetBatch)| batch.read(source, first + i * FACETS_A_BATCH, count);
        let (read, ()) = rayon::join(|| next.par_iter_mut().enumerate().try_for_each(parse), || join(&parsed));
        read.map_err(|error| FileError::damaged(path, error))?;
        std::mem::swap(&mut parsed, &mut next);
        progress(0.9 * first as f32 / count as f32);
    }
    join(&parsed);

    let (positions, mut corners) = welded.into_lists();
    if positions.len() > MAX_ELEMENTS {
        return Err(too_large(path));
    }
    let position = |bits: &[u32; 3]| Vec3::from(bits.map(f32::from_bits)).as_dvec3();
    let origin = axes::origin_for(positions.iter().map(position));
    let mut vertices = positions.into_par_iter().map(|bits| Vertex::at((position(&bits) - origin).as_vec3())).collect();
    let colours = FacetColours::detect(&start[..TITLE_BYTES], &attributes);
    let mut seams = Vec::new();
    if let Some(colours) = colours {
        let mut each_corner = attributes.iter().flat_map(|&attribute| [colours.decode(attribute); 3]);
        seams =
            paint_corners(&mut vertices, &mut corners, |vertex| vertex.colour = each_corner.next().unwrap_or_default());
    }
    let materials = vec![plain_material(colours.is_some())];
    let mesh = Mesh { origin, vertices, triangles: triangles_of(corners), materials, ..Mesh::default() };
    Ok(RawMesh { mesh, seams, ..RawMesh::default() })
}

/// A writer that streams may leave the count at zero.
fn facet_count(path: &Path, start: &[u8], size: u64, notes: &mut Notes) -> Result<usize, FileError> {
    let claimed = claimed_facets(start).ok_or_else(|| FileError::damaged(path, "it is too short for an STL file"))?;
    let body = size - HEADER_BYTES;
    let held = body / FACET_BYTES as u64;
    let count = if claimed == 0 && body.is_multiple_of(FACET_BYTES as u64) { held } else { claimed };
    if count > held {
        return Err(FileError::damaged(path, format!("it is cut short, with {held} of its {count} triangles")));
    }
    if count > MAX_ELEMENTS as u64 {
        return Err(too_large(path));
    }
    if count < held {
        let cause = format!("it has room for {held} triangles, but only the {count} that its header counts are drawn");
        notes.warn(FileError::new(path, cause).advise("If a part is missing, export it again"));
    }
    Ok(count as usize)
}

impl FacetBatch {
    fn read(&mut self, source: &ByteSource, first: usize, total: usize) -> io::Result<()> {
        let offset = HEADER_BYTES + first as u64 * FACET_BYTES as u64;
        let bytes = source.read_at(offset, (total - first).min(FACETS_A_BATCH) * FACET_BYTES)?;
        self.welded.clear();
        self.attributes.clear();
        for facet in bytes.as_chunks::<FACET_BYTES>().0 {
            let [_normal, corners @ ..]: [[[u8; 4]; 3]; 4] = bytemuck::pod_read_unaligned(&facet[..48]);
            for corner in corners {
                // Adding zero makes −0 and 0 alike.
                self.welded.add_corner(corner.map(|bytes| (f32::from_le_bytes(bytes) + 0.0).to_bits()));
            }
            self.attributes.push(u16::from_le_bytes([facet[48], facet[49]]));
        }
        Ok(())
    }
}

/// The ways in which programs put five bits a channel into a facet's last two bytes.
#[derive(Clone, Copy)]
enum FacetColours {
    /// Blue is lowest, and the flag marks a facet that has a colour.
    VisCam,
    /// Red is lowest, and the flag marks a facet that has the colour which follows `COLOR=` in the title.
    Materialise([u8; 3]),
    /// Only the title has one.
    Uniform([u8; 3]),
}

impl FacetColours {
    fn detect(title: &[u8], attributes: &[u16]) -> Option<Self> {
        match memchr::memmem::find(title, b"COLOR=").and_then(|at| title[at + 6..].first_chunk()) {
            Some(&colour) if attributes.iter().all(|&attribute| attribute == 0) => Some(Self::Uniform(colour)),
            Some(&colour) => Some(Self::Materialise(colour)),
            None => attributes.iter().any(|attribute| attribute & COLOUR_FLAG != 0).then_some(Self::VisCam),
        }
    }

    fn decode(self, attribute: u16) -> [u8; 4] {
        let [low, middle, high] = [0, 5, 10].map(|shift| (((attribute >> shift & 31) * 255 + 15) / 31) as u8);
        let [red, green, blue] = match (self, attribute & COLOUR_FLAG != 0) {
            (Self::VisCam, true) => [high, middle, low],
            (Self::VisCam, false) => [(srgb_from_linear(Material::default().colour[0]) * 255.0).round() as u8; 3],
            (Self::Materialise(shared), true) | (Self::Uniform(shared), _) => shared,
            (Self::Materialise(_), false) => [low, middle, high],
        };
        [red, green, blue, 255]
    }
}
