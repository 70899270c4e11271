//! Ranges of items and of triangles, as plain data that is `Copy` and `Pod`, unlike a [`Range`].

use std::ops::Range;

use crate::geometry::Aabb;
use crate::scene::{Cluster, Scene};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ItemRange {
    start: u32,
    end: u32,
}

impl ItemRange {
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

    /// Whether the ranges follow one another from the start of a table to its end.
    pub fn cover_exactly(ranges: impl IntoIterator<Item = Self>, length: usize) -> bool {
        let follow = |end, range: Self| (range.start == end && range.end >= end).then_some(range.end);
        ranges.into_iter().try_fold(0, follow).is_some_and(|end| end as usize == length)
    }
}

/// At most a cluster's worth of consecutive triangles, and the box around them.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct TriangleRun {
    pub bounds: Aabb,
    start: u32,
    end: u32,
}

impl TriangleRun {
    pub fn new(scene: &Scene, Range { start, end }: Range<u32>) -> Self {
        Self { bounds: Aabb::around((start..end).flat_map(|triangle| scene.corners(triangle))), start, end }
    }

    pub fn of_cluster(cluster: &Cluster) -> Self {
        Self { bounds: cluster.bounds, start: cluster.triangles().start, end: cluster.triangles().end }
    }

    pub fn triangles(&self) -> Range<u32> {
        self.start..self.end
    }

    /// Whether a build on this scene could have made it.
    pub fn fits(&self, scene: &Scene) -> bool {
        (1..=Cluster::MAX_TRIANGLES).contains(&self.triangles().len()) && self.end <= scene.all_triangles().end
    }
}
