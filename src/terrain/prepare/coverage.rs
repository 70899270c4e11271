//! Tells the voids that are absent from those that can be bridged.
//!
//! This is connected-component labelling by runs, in one sweep down the rows. Voids that touch at a corner are one,
//! since no triangle lies between them. A void is forgotten as soon as ground has closed round it, so memory follows
//! the outline of what is absent.

use std::io;
use std::ops::Range;

use glam::{UVec2, uvec2};
use rayon::prelude::*;

use super::samples::{CHUNK, SampleStore, chunk_corner};
use crate::geometry::UnionFind;
use crate::stream::Progress;
use crate::terrain::grid::TILE_NODES;
use crate::terrain::subgrid::Subgrid;
use crate::terrain::voids::Mark;

/// Bridges may add as many samples as there is ground, or this many. The largest voids beyond that stay absent: the
/// inside of a ring road is no gap in its survey, and would cost far more than the survey.
const FREELY_BRIDGED: u64 = 1 << 24;
/// A void of no more samples than this is bridged whatever the others take.
const SMALL: u64 = 1 << 12;
/// Rows of chunks that are read at once.
const BATCH: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct VoidRun {
    row: u32,
    start: u32,
    end: u32,
}

/// As much of one void as the sweep has passed.
#[derive(Default)]
struct VoidRegion {
    runs: Vec<VoidRun>,
    samples: u64,
    reaches_border: bool,
}

impl VoidRegion {
    fn absorb(&mut self, mut other: Self) {
        if other.runs.len() > self.runs.len() {
            std::mem::swap(self, &mut other);
        }
        self.runs.extend(other.runs);
        self.samples += other.samples;
        self.reaches_border |= other.reaches_border;
    }
}

#[derive(Default)]
struct Labelling {
    /// The voids in the last row, and that row's runs, each with the index of its void.
    open: Vec<VoidRegion>,
    above: Vec<(VoidRun, usize)>,
    /// Those that have ended, but for the small enclosed ones.
    closed: Vec<VoidRegion>,
}

impl Labelling {
    fn take_row(&mut self, runs: &[VoidRun], size: UVec2) {
        let known = self.open.len();
        let mut sets = UnionFind::new(known + runs.len());
        let mut passed = 0;
        for (i, run) in runs.iter().enumerate() {
            passed += self.above[passed..].iter().take_while(|(above, _)| above.end < run.start).count();
            for &(_, void) in self.above[passed..].iter().take_while(|(above, _)| above.start <= run.end) {
                let (root, into) = (sets.find(void), sets.find(known + i));
                sets.merge(root, into);
            }
        }
        let earlier = std::mem::take(&mut self.open);
        let mut index_of_root = vec![None; known + runs.len()];
        self.above.clear();
        for (i, &run) in runs.iter().enumerate() {
            let index = *index_of_root[sets.find(known + i)].get_or_insert_with(|| {
                self.open.push(VoidRegion::default());
                self.open.len() - 1
            });
            let void = &mut self.open[index];
            void.runs.push(run);
            void.samples += u64::from(run.end - run.start);
            void.reaches_border |= run.start == 0 || run.end == size.x || run.row == 0 || run.row == size.y - 1;
            self.above.push((run, index));
        }
        for (i, void) in earlier.into_iter().enumerate() {
            match index_of_root[sets.find(i)] {
                Some(index) => self.open[index].absorb(void),
                None if void.reaches_border || void.samples > SMALL => self.closed.push(void),
                None => {}
            }
        }
    }

    fn into_absent(mut self, ground: u64) -> Vec<VoidRun> {
        self.closed.append(&mut self.open);
        // Enclosed voids are bridged from the smallest up, until the allowance is spent.
        self.closed.sort_by_key(|void| (void.reaches_border, void.samples));
        let mut bridged = 0;
        let absent = self.closed.into_iter().skip_while(|void| {
            bridged += void.samples;
            !void.reaches_border && bridged <= ground.max(FREELY_BRIDGED)
        });
        let mut runs: Vec<_> = absent.flat_map(|void| void.runs).collect();
        runs.par_sort_unstable();
        runs
    }
}

/// The voids of each row in one row of chunks.
fn void_runs(samples: &SampleStore, chunk_row: u32) -> io::Result<Vec<Vec<VoidRun>>> {
    let (size, top) = (samples.size, chunk_row * CHUNK);
    let rows = top..(top + CHUNK).min(size.y);
    // Each row ends in a run to the border, from which the ground that is found is taken out.
    let mut runs: Vec<_> = rows.map(|row| vec![VoidRun { row, start: 0, end: size.x }]).collect();
    for column in samples.chunks_in(chunk_row) {
        let chunk = samples.read(chunk_corner(column, chunk_row), UVec2::splat(CHUNK))?;
        for (runs, mut ground) in runs.iter_mut().zip(ground_bits(&chunk.values)) {
            while ground != 0 {
                let (start, length) = (ground.trailing_zeros(), (ground >> ground.trailing_zeros()).trailing_ones());
                ground &= u64::MAX.unbounded_shl(start + length);
                let Some(rest) = runs.pop() else { break };
                let start = column * CHUNK + start;
                let parts = [VoidRun { end: start, ..rest }, VoidRun { start: start + length, ..rest }];
                runs.extend(parts.into_iter().filter(|part| part.start < part.end));
            }
        }
    }
    Ok(runs)
}

/// For each row of a chunk, a bit for each sample that is not void.
#[multiversion::multiversion(targets = "simd")]
fn ground_bits(chunk: &[f32]) -> [u64; CHUNK as usize] {
    let mut bits = [0; CHUNK as usize];
    for (bits, row) in bits.iter_mut().zip(chunk.as_chunks::<{ CHUNK as usize }>().0) {
        for (i, height) in row.iter().enumerate() {
            *bits |= u64::from(!height.is_nan()) << i;
        }
    }
    bits
}

/// Where a grid has a surface: its ground, and the voids that can be bridged.
pub(super) struct Coverage {
    size: UVec2,
    /// Row by row.
    absent: Vec<VoidRun>,
}

impl Coverage {
    pub fn new(samples: &SampleStore, voids: usize, progress: Progress) -> io::Result<Self> {
        let size = samples.size;
        let mut labelling = Labelling::default();
        let chunk_rows = if voids == 0 { 0 } else { size.y.div_ceil(CHUNK) };
        for first in (0..chunk_rows).step_by(BATCH) {
            progress(first as f32 / chunk_rows as f32);
            let batch = (first..chunk_rows.min(first + BATCH as u32)).into_par_iter();
            for rows in batch.map(|row| void_runs(samples, row)).collect::<io::Result<Vec<_>>>()? {
                rows.iter().for_each(|runs| labelling.take_row(runs, size));
            }
        }
        Ok(Self { size, absent: labelling.into_absent(size.as_u64vec2().element_product() - voids as u64) })
    }

    /// The absent runs of a row, from the first that reaches `column`.
    fn absent_from(&self, column: u32, row: u32) -> impl Iterator<Item = &VoidRun> {
        let passed = self.absent.partition_point(|run| (run.row, run.end) <= (row, column));
        self.absent[passed..].iter().take_while(move |run| run.row == row)
    }

    /// The columns of a row that have a surface.
    fn covered(&self, row: u32) -> impl Iterator<Item = Range<u32>> {
        let absent = self.absent_from(0, row).map(|run| (run.start, run.end)).chain([(self.size.x, self.size.x)]);
        let between = absent.scan(0, |from, (start, end)| Some(std::mem::replace(from, end)..start));
        between.filter(|columns| !columns.is_empty())
    }

    /// What each of some samples is.
    pub fn kinds(&self, samples: &Subgrid<f32>) -> Subgrid<Mark> {
        let mut kinds = samples.map(|height| if height.is_nan() { Mark::ENCLOSED } else { Mark::GROUND });
        let (low, end) = (samples.first.max(glam::IVec2::ZERO), samples.end());
        for row in low.y..end.y {
            for run in self.absent_from(low.x as u32, row as u32).take_while(|run| (run.start as i32) < end.x) {
                kinds.part_mut(row, run.start as i32..run.end as i32).fill(Mark::ABSENT);
            }
        }
        kinds.repeat_border(self.size);
        kinds
    }

    /// The first and last corner of the rectangle that holds the surface.
    pub fn footprint(&self) -> [UVec2; 2] {
        let ends = (0..self.size.y)
            .flat_map(|row| self.covered(row).map(move |run| [uvec2(run.start, row), uvec2(run.end - 1, row)]));
        ends.fold([self.size - 1, UVec2::ZERO], |[first, last], [start, end]| [first.min(start), last.max(end)])
    }

    /// The indices of the squares, each as large as a tile of level 0, that have a surface in them or on their edges.
    /// They include those that start on the border.
    pub fn squares(&self) -> Vec<UVec2> {
        const STEP: u32 = 2 * TILE_NODES;
        let squares = (0..self.size.y.div_ceil(STEP)).into_par_iter().flat_map_iter(|down| {
            let mut is_covered = vec![false; self.size.x.div_ceil(STEP) as usize];
            for run in (down * STEP..self.size.y.min((down + 1) * STEP + 1)).flat_map(|row| self.covered(row)) {
                is_covered[(run.start.saturating_sub(1) / STEP) as usize..=((run.end - 1) / STEP) as usize].fill(true);
            }
            (0..).zip(is_covered).filter(|&(_, is_covered)| is_covered).map(move |(across, _)| uvec2(across, down))
        });
        squares.collect()
    }
}
