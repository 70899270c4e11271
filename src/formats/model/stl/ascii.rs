//! Text STL: any number of solids, whose facets each hold a loop of `vertex` lines.

use std::path::Path;

use glam::DVec3;

use super::weld::Welded;
use crate::formats::FileError;
use crate::formats::model::polygons::{self, Polygons};
use crate::formats::model::raw::plain_material;
use crate::formats::model::text::{self, Tokenizer};
use crate::formats::model::{Flaw, MAX_ELEMENTS, Notes, RawMesh, axes, quoted, too_large};
use crate::scene::{Mesh, Vertex};
use crate::stream::Progress;

/// The keywords that stand between one facet's vertices and the next one's.
const STRUCTURE: [&str; 7] = ["facet", "outer", "endloop", "endfacet", "solid", "endsolid", "end"];

#[derive(Default)]
struct FacetBlock {
    welded: Welded<u64>,
    /// Wherever a facet may end, the number of the block's corners before it, and its line.
    facet_ends: Vec<(u32, u32)>,
    /// Whether its last statement is `endsolid`, if it has any.
    ends_solid: Option<bool>,
    has_colours: bool,
    lines: u32,
    saw_decimal_comma: bool,
    /// Parsing stopped at this line.
    fault: Option<(u32, Flaw)>,
}

impl FacetBlock {
    fn parse(&mut self, text: &str) {
        self.welded.clear();
        self.facet_ends.clear();
        self.ends_solid = None;
        self.fault = None;
        let mut words = Tokenizer::new(text);
        while !words.is_finished() && self.fault.is_none() {
            if let Err(cause) = self.statement(&mut words) {
                self.fault = Some((words.lines, cause));
            }
            words.next_line();
        }
        self.lines = words.lines;
        self.saw_decimal_comma = words.saw_decimal_comma;
    }

    #[inline(always)]
    fn statement(&mut self, words: &mut Tokenizer) -> Result<(), Flaw> {
        let word = words.word();
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
        if word.is_empty() {
            return Ok(());
        }
        if is("vertex") {
            // Adding zero makes −0 and 0 alike.
            self.welded.add_corner((words.triple("a vertex")? + 0.0).to_array().map(f64::to_bits));
            if words.has_more() {
                return Err("a vertex has more than its three numbers on its line".into());
            }
        } else if STRUCTURE.into_iter().any(is) {
            let corners = self.welded.corners.len() as u32;
            if self.facet_ends.last().is_none_or(|&(last, _)| last != corners) {
                self.facet_ends.push((corners, words.lines));
            }
        } else if is("color") {
            self.has_colours = true;
        } else {
            return Err(format!("{} is not a keyword of STL", quoted(word)));
        }
        self.ends_solid = Some(is("endsolid") || is("end") && words.skip("solid"));
        Ok(())
    }
}

pub fn read(path: &Path, notes: &mut Notes, progress: Progress) -> Result<RawMesh, FileError> {
    let mut welded = Welded::default();
    let mut sizes = Vec::new();
    let mut facet_start = 0;
    let mut lines = 0;
    let mut is_ended = false;
    text::read_blocks(path, progress, FacetBlock::parse, |block| {
        let broken = |line: u32, cause: &str| text::broken_line(path, lines + u64::from(line) + 1, cause);
        for &(corners, line) in &block.facet_ends {
            let end = welded.corners.len() + corners as usize;
            let size = polygons::check_size(end - facet_start).map_err(|cause| broken(line, &cause))?;
            match size {
                0 => {}
                1 | 2 => return Err(broken(line, &format!("a facet has only {size} of its three vertices"))),
                _ => sizes.push(size),
            }
            facet_start = end;
        }
        if let Some((line, cause)) = &block.fault {
            return Err(broken(*line, cause));
        }
        welded.append(&block.welded);
        lines += u64::from(block.lines);
        is_ended = block.ends_solid.unwrap_or(is_ended);
        if block.has_colours {
            notes.not_drawn("the colours of a text STL");
        }
        if block.saw_decimal_comma {
            notes.assume(text::DECIMAL_COMMAS);
        }
        let triangles = (welded.corners.len() / 3).max(facet_start - 2 * sizes.len());
        if triangles.max(welded.positions.len()) > MAX_ELEMENTS { Err(too_large(path)) } else { Ok(()) }
    })?;
    if facet_start < welded.corners.len() {
        return Err(FileError::damaged(path, "it ends in the middle of a facet"));
    }
    if !is_ended {
        notes.warn(
            FileError::new(path, "it has no `endsolid`, so it may be cut short").advise("Check that it is whole"),
        );
    }

    let (positions, corners) = welded.into_lists();
    let position = |bits: &[u64; 3]| DVec3::from(bits.map(f64::from_bits));
    let origin = axes::origin_for(positions.iter().map(position));
    let vertices = positions.iter().map(|bits| Vertex::at((position(bits) - origin).as_vec3())).collect();
    let mut mesh = Mesh { origin, vertices, materials: vec![plain_material(false)], ..Mesh::default() };
    mesh.degenerate =
        Polygons { corners, sizes }.triangulate(|i| position(&positions[i as usize]), &mut mesh.triangles);
    Ok(RawMesh { mesh, ..RawMesh::default() })
}
