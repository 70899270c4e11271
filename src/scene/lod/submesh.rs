//! A node's triangles while they are being simplified.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use foldhash::fast::FixedState;
use glam::{Vec3, Vec3A};
use optimesh::simplifier::{self as library, VertexData};

use super::partition::LeafPartition;
use super::weld::plain;
use crate::scene::{Normal, Scene, Vertex};

/// A normal that is off by one over a face counts as an error of this much of the face's width.
pub(super) const NORMAL_WEIGHT: f32 = 0.05;

#[derive(Clone, Default)]
pub(super) struct Submesh {
    pub vertices: Vec<Vertex>,
    /// For each vertex.
    pub lineages: Vec<Lineage>,
    pub triangles: Vec<[u32; 3]>,
    /// For each triangle.
    pub witnesses: Vec<Witnesses>,
    /// In metres: the error that collapses have been allowed so far.
    pub tolerance: f32,
    /// In metres: an estimate of the change so far in shading, colour and texture.
    pub change: f32,
}

/// Where a vertex came from.
#[derive(Clone, Copy)]
pub(super) struct Lineage {
    /// The scene's vertex that it was at first.
    pub source: u32,
    /// The partition's number for the position that it stands for, and that position.
    pub place: u32,
    pub origin: Vec3,
    /// What collapsing it cost when last tried, or 0.
    pub cost: f32,
}

/// Points of the original surface that lie over a triangle.
#[derive(Clone, Copy)]
pub(super) struct Witnesses {
    count: u32,
    points: [Vec3; Self::MOST],
}

impl Witnesses {
    pub const MOST: usize = 9;
    pub const NONE: Self = Self { count: 0, points: [Vec3::ZERO; Self::MOST] };

    pub fn points(&self) -> &[Vec3] {
        &self.points[..self.count as usize]
    }

    pub fn clear(&mut self) {
        self.count = 0;
    }

    /// Says whether there was room.
    pub fn push(&mut self, point: Vec3) -> bool {
        let Some(slot) = self.points.get_mut(self.count as usize) else { return false };
        *slot = point;
        self.count += 1;
        true
    }
}

/// The distinct items in the order of their first use, and the groups as indices of those.
pub fn renumber<T: Copy + Eq + Hash, const N: usize>(groups: impl Iterator<Item = [T; N]>) -> (Vec<T>, Vec<[u32; N]>) {
    let mut used = Vec::new();
    let mut numbers = HashMap::with_capacity_and_hasher(groups.size_hint().0, FixedState::default());
    let mut number = |item: T| {
        *numbers.entry(item).or_insert_with(|| {
            used.push(item);
            used.len() as u32 - 1
        })
    };
    let groups = groups.map(|group| group.map(&mut number)).collect();
    (used, groups)
}

/// As [`renumber`], in place, for triangles that index a short list of `vertices`.
pub(super) fn compact(triangles: &mut [[u32; 3]], vertices: usize) -> Vec<u32> {
    let (mut used, mut numbers, mut count) = (vec![0; vertices + 1], vec![u32::MAX; vertices], 0);
    // With no branch, since whether a vertex is new can't be predicted.
    for index in triangles.as_flattened_mut() {
        let number = numbers[*index as usize].min(count);
        numbers[*index as usize] = number;
        used[count as usize] = std::mem::replace(index, number);
        count += u32::from(number == count);
    }
    used.truncate(count as usize);
    used
}

impl Submesh {
    pub fn leaf(scene: &Scene, partition: &LeafPartition, ranks: Range<usize>) -> Self {
        let corners = |triangle: u32| scene.triangles()[triangle as usize];
        let own = &partition.order[ranks];
        let (sources, triangles) = renumber(own.iter().map(|&i| corners(i).map(|i| partition.twins[i as usize])));
        let vertex = |&source: &u32| partition.junction(partition.place_of(source)).look.applied(plain(scene, source));
        let vertices: Vec<_> = sources.iter().map(vertex).collect();
        let lineages = sources.into_iter().zip(&vertices).map(|(source, vertex)| Lineage {
            source,
            place: partition.place_of(source),
            origin: vertex.position,
            cost: 0.0,
        });
        let lineages = lineages.collect();
        // A shared normal is a change in shading already.
        let changes = own.iter().zip(&triangles).map(|(&triangle, welded)| {
            let before = corners(triangle).map(|index| scene.vertices()[index as usize].normal);
            let after = welded.map(|index| vertices[index as usize].normal);
            if before == after {
                return 0.0;
            }
            let [a, b, c] = scene.corners(triangle).map(Vec3A::from);
            let face = (b - a).cross(c - a);
            let twice_area = face.length();
            let shown =
                |normal: Normal| if normal.is_faceted() { face / twice_area } else { normal.direction().into() };
            let turn = |corner: usize| shown(before[corner]).distance(shown(after[corner]));
            NORMAL_WEIGHT * (turn(0) + turn(1) + turn(2)) / 3.0 * (twice_area / 2.0).sqrt()
        });
        let change = changes.fold(0.0, f32::max);
        // The middle of each edge, from one of its sides. It shows a ridge that a new edge would cut across.
        let middles = |&[a, b, c]: &[u32; 3]| {
            let mut witnesses = Witnesses::NONE;
            for (from, to) in [(a, b), (b, c), (c, a)].into_iter().filter(|(from, to)| from < to) {
                witnesses.push(vertices[from as usize].position.midpoint(vertices[to as usize].position));
            }
            witnesses
        };
        let witnesses = triangles.iter().map(middles).collect();
        Self { vertices, lineages, triangles, witnesses, tolerance: 0.0, change }
    }

    /// Sewn together along the borders that they share.
    pub fn join(parts: Vec<Self>) -> Self {
        let vertices = parts.iter().map(|part| part.vertices.len()).sum();
        let (mut all, mut numbers) =
            (Self::default(), HashMap::with_capacity_and_hasher(vertices, FixedState::default()));
        for part in parts {
            let number = |(&vertex, &lineage): (&Vertex, &Lineage)| {
                *numbers.entry((lineage.source, lineage.place, vertex.material)).or_insert_with(|| {
                    all.vertices.push(vertex);
                    all.lineages.push(lineage);
                    all.vertices.len() as u32 - 1
                })
            };
            let moved: Vec<_> = part.vertices.iter().zip(&part.lineages).map(number).collect();
            all.triangles.extend(part.triangles.iter().map(|corners| corners.map(|index| moved[index as usize])));
            all.witnesses.extend(part.witnesses);
            all.tolerance = all.tolerance.max(part.tolerance);
            all.change = all.change.max(part.change);
        }
        all
    }

    /// Keeps only the vertices that are used, and returns their old indices.
    pub fn compact(&mut self) -> Vec<u32> {
        let used = compact(&mut self.triangles, self.vertices.len());
        self.vertices = used.iter().map(|&index| self.vertices[index as usize]).collect();
        self.lineages = used.iter().map(|&index| self.lineages[index as usize]).collect();
        used
    }

    /// Merges the vertices in each cell of a grid, whatever their seams (Rossignac and Borrel 1993). The last resort,
    /// for what won't collapse.
    pub fn clustered(&self, is_locked: impl Fn(u32) -> bool, target: usize) -> Self {
        let positions = Vec::from_iter(self.vertices.iter().flat_map(|vertex| vertex.position.to_array()));
        let vertices = VertexData { positions: &positions, count: self.vertices.len(), stride: size_of::<Vec3>() };
        let lock = |lineage: &Lineage| if is_locked(lineage.place) { library::SIMPLIFY_VERTEX_LOCK } else { 0 };
        let (locks, indices) = (Vec::from_iter(self.lineages.iter().map(lock)), self.triangles.as_flattened());
        let mut result = vec![0; indices.len()];
        let (kept, _) = library::simplify_sloppy(&mut result, indices, &vertices, Some(&locks), 3 * target, 1.0);
        // A triangle has one material, even where its corners came from several.
        let corners = |corners: &[u32; 3]| corners.map(|index| (index, self.vertices[corners[0] as usize].material));
        let (used, triangles) = renumber(result[..kept].as_chunks().0.iter().map(corners));
        Self {
            vertices: used.iter().map(|&(i, material)| Vertex { material, ..self.vertices[i as usize] }).collect(),
            lineages: used.iter().map(|&(i, _)| self.lineages[i as usize]).collect(),
            witnesses: vec![Witnesses::NONE; triangles.len()],
            triangles,
            ..*self
        }
    }
}
