//! Ranges that can be stored as plain bytes.

use std::ops::Range;

use crate::geometry::Aabb;
use crate::scene::{Cluster, Scene};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// Adds items to a table, and says where they went.
    pub fn append<T>(table: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = table.len() as u32;
        table.extend(items);
        Self { start, end: table.len() as u32 }
    }

    #[inline]
    pub fn of<T>(self, table: &[T]) -> &[T] {
        &table[self.start as usize..self.end as usize]
    }

    pub fn range(self) -> Range<u32> {
        self.start..self.end
    }

    /// Whether the spans follow one another from the start of a table to its end.
    pub fn tile(spans: impl IntoIterator<Item = Self>, length: usize) -> bool {
        let follow = |end, span: Self| (span.start == end && span.end >= end).then_some(span.end);
        spans.into_iter().try_fold(0, follow).is_some_and(|end| end as usize == length)
    }
}

impl From<Range<u32>> for Span {
    fn from(Range { start, end }: Range<u32>) -> Self {
        Self { start, end }
    }
}

/// At most a cluster's worth of consecutive triangles, and the box around them.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Run {
    pub bounds: Aabb,
    pub triangles: Span,
}

impl Run {
    pub fn new(scene: &Scene, triangles: Range<u32>) -> Self {
        let bounds = Aabb::around(triangles.clone().flat_map(|triangle| scene.corners(triangle)));
        Self { bounds, triangles: triangles.into() }
    }

    /// Whether a run from a file is one that a build could have made among this many triangles.
    pub fn fits(&self, triangles: usize) -> bool {
        let Span { start, end } = self.triangles;
        start < end && end as usize <= triangles && (end - start) as usize <= Cluster::MAX_TRIANGLES
    }
}
