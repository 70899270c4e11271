//! A node's triangles while they are being simplified, by quadric edge collapses (Garland and Heckbert 1997).

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use foldhash::fast::FixedState;
use glam::{Vec2, Vec3};
use optimesh::simplifier::{self as library, AttributesMut, SimplifyTarget, VertexData, VertexDataMut};

use super::partition::LeafPartition;
use super::weld::{plain, width};
use crate::scene::{Normal, Scene, Vertex};

/// A value that is off by one over a face counts as an error of this much of the face's width.
const NORMAL_WEIGHT: f32 = 0.1;
const COLOUR_WEIGHT: f32 = 1.0;

/// A vertex's normal, texture coordinates and colour.
type VertexValues = [f32; 9];

#[derive(Clone, Default)]
pub(super) struct Submesh {
    pub vertices: Vec<Vertex>,
    pub triangles: Vec<[u32; 3]>,
    /// The scene's vertex that each one was at first.
    sources: Vec<u32>,
    /// In metres: the library's estimate of the change so far, in shape, shading, colour and texture together.
    pub change: f32,
}

/// The distinct corners in the order of their first use, and the triangles as indices of those.
pub(super) fn renumber<T: Copy + Eq + Hash>(triangles: impl Iterator<Item = [T; 3]>) -> (Vec<T>, Vec<[u32; 3]>) {
    let (mut used, mut numbers) =
        (Vec::new(), HashMap::with_capacity_and_hasher(triangles.size_hint().0, FixedState::default()));
    let mut number = |corner: T| {
        *numbers.entry(corner).or_insert_with(|| {
            used.push(corner);
            used.len() as u32 - 1
        })
    };
    let triangles = triangles.map(|corners| corners.map(&mut number)).collect();
    (used, triangles)
}

impl Submesh {
    pub fn leaf(scene: &Scene, partition: &LeafPartition, ranks: Range<usize>) -> Self {
        let corners = |triangle: u32| scene.triangles()[triangle as usize];
        let own = &partition.order[ranks];
        let (sources, triangles) = renumber(own.iter().map(|&i| corners(i).map(|i| partition.twins[i as usize])));
        let vertex = |&source: &u32| match partition.place(source).look.normal {
            Normal::MISSING => plain(scene, source),
            normal => Vertex { normal, ..plain(scene, source) },
        };
        let vertices: Vec<_> = sources.iter().map(vertex).collect();
        // A shared normal is a change in shading already.
        let changes = own.iter().zip(&triangles).map(|(&triangle, welded)| {
            let turn = |corner: usize| {
                let before = scene.vertices()[corners(triangle)[corner] as usize].normal;
                before.direction().distance(vertices[welded[corner] as usize].normal.direction())
            };
            NORMAL_WEIGHT * (turn(0) + turn(1) + turn(2)) / 3.0 * width(scene, triangle)
        });
        Self { change: changes.fold(0.0, f32::max), vertices, triangles, sources }
    }

    /// Sewn together along the borders that they share.
    pub fn join(submeshes: impl Iterator<Item = Self>) -> Self {
        let (mut all, mut numbers) = (Self::default(), HashMap::with_hasher(FixedState::default()));
        for submesh in submeshes {
            let number = |(&vertex, &source): (&Vertex, &u32)| {
                *numbers.entry((source, vertex.material)).or_insert_with(|| {
                    all.vertices.push(vertex);
                    all.sources.push(source);
                    all.sources.len() as u32 - 1
                })
            };
            let moved: Vec<_> = submesh.vertices.iter().zip(&submesh.sources).map(number).collect();
            all.triangles.extend(submesh.triangles.iter().map(|corners| corners.map(|index| moved[index as usize])));
            all.change = all.change.max(submesh.change);
        }
        all
    }

    /// For each vertex, what the library may not do to it in a node with these ranks.
    pub fn locks(&self, partition: &LeafPartition, ranks: &Range<usize>) -> Locks {
        let lock = |&source: &u32| {
            let place = partition.place(source);
            let is_shared = (place.first as usize) < ranks.start || place.last as usize >= ranks.end;
            u8::from(is_shared) * library::SIMPLIFY_VERTEX_LOCK
                + u8::from(place.look.is_seam) * library::SIMPLIFY_VERTEX_PROTECT
        };
        Locks(self.sources.iter().map(lock).collect())
    }

    /// Keeps the vertex nearest to a point where it is.
    pub fn pin(&self, locks: &mut Locks, point: Vec3) {
        let distances = self.vertices.iter().map(|vertex| vertex.position.distance_squared(point).to_bits());
        if let Some((_, nearest)) = distances.zip(0..).min() {
            let position = self.vertices[nearest as usize].position;
            let here = self.vertices.iter().zip(&mut locks.0).filter(|(vertex, _)| vertex.position == position);
            here.for_each(|(_, lock)| *lock |= library::SIMPLIFY_VERTEX_LOCK);
        }
    }

    /// With about `target` triangles, if its seams and borders allow. Vertices move to where they fit best.
    pub fn collapsed(&self, locks: &Locks, target: usize) -> Self {
        let (count, mut indices) = (self.vertices.len(), self.triangles.as_flattened().to_vec());
        let mut positions = self.positions();
        let mut values: Vec<_> = self.vertices.iter().map(values_of).collect();
        let (kept, change) = library::simplify_with_update(
            &mut indices,
            &mut VertexDataMut {
                positions: bytemuck::cast_slice_mut(&mut positions),
                count,
                stride: size_of::<Vec3>(),
            },
            &mut AttributesMut {
                data: values.as_flattened_mut(),
                stride: size_of::<VertexValues>(),
                weights: &self.weights(),
                count: size_of::<VertexValues>() / size_of::<f32>(),
            },
            Some(&locks.0),
            &SimplifyTarget {
                target_index_count: 3 * target,
                target_error: f32::MAX,
                options: library::SIMPLIFY_ERROR_ABSOLUTE | library::SIMPLIFY_PERMISSIVE,
            },
        );
        self.keeping(&indices[..kept], change, |index| match self.vertices[index] {
            vertex if locks.is_fixed(index) || !positions[index].is_finite() => vertex,
            vertex => with_values(Vertex { position: positions[index], ..vertex }, values[index]),
        })
    }

    /// Merges the vertices in each cell of a grid, whatever their seams. The last resort, for what won't collapse.
    pub fn clustered(&self, locks: &Locks, target: usize) -> Self {
        let (positions, indices) = (self.positions(), self.triangles.as_flattened());
        let positions = bytemuck::cast_slice(&positions);
        let vertices = VertexData { positions, count: self.vertices.len(), stride: size_of::<Vec3>() };
        let mut result = vec![0; indices.len()];
        let (kept, change) = library::simplify_sloppy(&mut result, indices, &vertices, Some(&locks.0), 3 * target, 1.0);
        let scale = library::simplify_scale(positions, vertices.count, vertices.stride);
        self.keeping(&result[..kept], change * scale, |index| self.vertices[index])
    }

    fn keeping(&self, indices: &[u32], change: f32, vertex: impl Fn(usize) -> Vertex) -> Self {
        // A triangle has one material, even where its corners came from several.
        let corners = |corners: &[u32; 3]| corners.map(|index| (index, self.vertices[corners[0] as usize].material));
        let (used, triangles) = renumber(indices.as_chunks().0.iter().map(corners));
        Self {
            vertices: used.iter().map(|&(index, material)| Vertex { material, ..vertex(index as usize) }).collect(),
            triangles,
            sources: used.iter().map(|&(index, _)| self.sources[index as usize]).collect(),
            change: self.change.hypot(change),
        }
    }

    fn positions(&self) -> Vec<Vec3> {
        self.vertices.iter().map(|vertex| vertex.position).collect()
    }

    /// A texture that slides counts for the distance that it slides. Values that never vary cost no time.
    fn weights(&self) -> VertexValues {
        let uv_areas = self.triangles.iter().map(|corners| {
            let [a, b, c] = corners.map(|index| self.vertices[index as usize].uv);
            (b - a).perp_dot(c - a).abs() / 2.0
        });
        let (area, count) =
            uv_areas.filter(|area| area.is_normal()).fold((0.0, 0.0), |(sum, count), area| (sum + area, count + 1.0));
        let uv = if area > 0.0 { f32::sqrt(count / area) } else { 0.0 };
        let is_painted = self.vertices.iter().any(|vertex| vertex.colour != self.vertices[0].colour);
        let (normal, colour) = (NORMAL_WEIGHT, if is_painted { COLOUR_WEIGHT } else { 0.0 });
        [normal, normal, normal, uv, uv, colour, colour, colour, colour]
    }
}

pub(super) struct Locks(Vec<u8>);

impl Locks {
    fn is_fixed(&self, vertex: usize) -> bool {
        self.0[vertex] & library::SIMPLIFY_VERTEX_LOCK != 0
    }

    /// How many vertices may not move. Each keeps about one triangle alive.
    pub fn fixed(&self) -> usize {
        (0..self.0.len()).filter(|&vertex| self.is_fixed(vertex)).count()
    }
}

fn values_of(vertex: &Vertex) -> VertexValues {
    let (normal, uv) = (vertex.normal.direction(), if vertex.uv.is_finite() { vertex.uv } else { Vec2::ZERO });
    let [red, green, blue, alpha] = vertex.colour.map(|channel| f32::from(channel) / 255.0);
    [normal.x, normal.y, normal.z, uv.x, uv.y, red, green, blue, alpha]
}

fn with_values(vertex: Vertex, [x, y, z, u, v, colour @ ..]: VertexValues) -> Vertex {
    Vertex {
        normal: Vec3::new(x, y, z).try_normalize().map_or(vertex.normal, Normal::new),
        uv: Vec2::new(u, v),
        colour: colour.map(|channel| (channel * 255.0).round() as u8),
        ..vertex
    }
}
