//! The named parts of a model, as its file groups them.
//!
//! Neighbours nearly always belong to one object, before a spatial sort and after it. So membership is run-length
//! coded, and costs nothing for each triangle.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

/// Work on fewer items than this is not worth waking a thread for.
const SHARE: usize = 1 << 16;
const NO_OBJECT: u32 = u32::MAX;

/// An index of [`Objects::names`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ObjectId(pub u32);

/// Empty for a model that names nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Objects {
    pub names: Arc<[Box<str>]>,
    pub triangles: ObjectRuns,
}

impl Objects {
    pub fn name(&self, object: ObjectId) -> &str {
        &self.names[object.0 as usize]
    }

    /// For a mesh that is added after one with so many triangles.
    pub fn append(&mut self, triangles: usize, other: &Self) {
        self.triangles.extend_to(triangles, None);
        for (range, object) in other.triangles.renumbered(self.names.len()).runs() {
            self.triangles.extend_to(triangles + range.end, object);
        }
        self.names = self.names.iter().chain(&*other.names).cloned().collect();
    }
}

/// Which object each of a row of triangles or copies belongs to. Items past the last run belong to none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ObjectRuns(Vec<Run>);

/// The items from the end of the run before.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Run {
    end: u32,
    object: u32,
}

impl Run {
    fn object(self) -> Option<ObjectId> {
        (self.object != NO_OBJECT).then_some(ObjectId(self.object))
    }
}

impl ObjectRuns {
    /// Gives the items from the end of the last run up to `end` to an object.
    pub fn extend_to(&mut self, end: usize, object: Option<ObjectId>) {
        let run = Run { end: end as u32, object: object.map_or(NO_OBJECT, |object| object.0) };
        match self.0.last_mut() {
            Some(last) if last.end >= run.end => {}
            Some(last) if last.object == run.object => last.end = run.end,
            _ if end > 0 => self.0.push(run),
            _ => {}
        }
    }

    pub fn get(&self, item: usize) -> Option<ObjectId> {
        self.run_at(item).1
    }

    pub fn runs(&self) -> impl Iterator<Item = (Range<usize>, Option<ObjectId>)> {
        let starts = [0].into_iter().chain(self.0.iter().map(|run| run.end as usize));
        starts.zip(&self.0).map(|(start, run)| (start..run.end as usize, run.object()))
    }

    /// The items of one object.
    pub fn items_of(&self, object: ObjectId) -> impl Iterator<Item = usize> {
        self.runs().filter(move |(_, own)| *own == Some(object)).flat_map(|(items, _)| items)
    }

    /// Whether so many items all belong to one object or all to none, so that their order doesn't matter.
    pub fn is_uniform(&self, count: usize) -> bool {
        self.run_at(0).0.end >= count
    }

    /// For a new row that is made of these items of the old one.
    pub fn select(&self, items: impl Iterator<Item = usize>) -> Self {
        let mut selected = Self::default();
        if self.0.is_empty() {
            return selected;
        }
        let (mut range, mut object) = self.run_at(0);
        let mut count = 0;
        for item in items {
            if !range.contains(&item) {
                selected.extend_to(count, object);
                (range, object) = self.run_at(item);
            }
            count += 1;
        }
        selected.extend_to(count, object);
        selected
    }

    /// As [`Self::select`] for a new order of `count` items, on all threads. `items_from` lists it from a rank on.
    pub fn rearranged<I: Iterator<Item = usize>>(self, count: usize, items_from: impl Fn(usize) -> I + Sync) -> Self {
        if self.is_uniform(count) {
            return self;
        }
        let starts = (0..count).into_par_iter().step_by(SHARE);
        let parts: Vec<_> = starts.map(|start| (start, self.select(items_from(start).take(SHARE)))).collect();
        let mut all = Self::default();
        for (start, part) in parts {
            part.runs().for_each(|(range, object)| all.extend_to(start + range.end, object));
        }
        all.0.shrink_to_fit();
        all
    }

    /// For objects whose names are to follow `count` others.
    pub fn renumbered(&self, count: usize) -> Self {
        Self(self.0.iter().map(|run| Run { object: run.object.saturating_add(count as u32), ..*run }).collect())
    }

    pub fn rows(&self) -> &[[u32; 2]] {
        bytemuck::cast_slice(&self.0)
    }

    /// `None` unless they are in order, and number no more than so many items and objects.
    pub fn from_rows(rows: Vec<[u32; 2]>, items: u64, objects: usize) -> Option<Self> {
        let runs: Vec<Run> = bytemuck::cast_vec(rows);
        let fits = |run: &Run| u64::from(run.end) <= items && run.object().is_none_or(|id| (id.0 as usize) < objects);
        (runs.is_sorted_by(|a, b| a.end < b.end) && runs.iter().all(fits)).then_some(Self(runs))
    }

    fn run_at(&self, item: usize) -> (Range<usize>, Option<ObjectId>) {
        let index = self.0.partition_point(|run| run.end as usize <= item);
        let start = index.checked_sub(1).map_or(0, |before| self.0[before].end as usize);
        self.0.get(index).map_or((start..usize::MAX, None), |run| (start..run.end as usize, run.object()))
    }
}
