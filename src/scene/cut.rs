//! A scene with some triangles left out, and the rest clipped to a plane.

use glam::Vec4;
use smallvec::SmallVec;

use super::{Mesh, Normal, Objects, Scene, Vertex};
use crate::geometry::Plane;

impl Scene {
    /// The parts of the triangles that `keeps` accepts which lie in front of `plane`. `None` if that is all of them.
    pub(crate) fn cut(&self, keeps: impl Fn(u32) -> bool, plane: Option<Plane>) -> Option<Self> {
        let height = |vertex: &Vertex| plane.map_or(1.0, |plane| plane.distance(vertex.position));
        let mut vertices = Vec::new();
        let mut numbers = vec![u32::MAX; self.vertices().len()];
        let mut triangles = Vec::new();
        let mut sources = Vec::new();
        let mut is_whole = true;
        for (triangle, &corners) in self.all_triangles().zip(self.triangles()) {
            let heights = corners.map(|corner| height(&self.vertices()[corner as usize]));
            let crosses = heights.iter().any(|&height| height < 0.0);
            let is_gone = !keeps(triangle) || crosses && heights.iter().all(|&height| height <= 0.0);
            is_whole &= !is_gone && !crosses;
            if is_gone {
                continue;
            }
            let mut polygon = SmallVec::<[u32; 4]>::new();
            for (own, next) in [(0, 1), (1, 2), (2, 0)] {
                let vertex = |corner: usize| self.vertices()[corners[corner] as usize];
                if heights[own] >= 0.0 {
                    let number = &mut numbers[corners[own] as usize];
                    if *number == u32::MAX {
                        *number = vertices.len() as u32;
                        vertices.push(vertex(own));
                    }
                    polygon.push(*number);
                }
                // Always from the kept end, so that the two faces of an edge agree to the bit.
                let [kept, lost] = if heights[own] > heights[next] { [own, next] } else { [next, own] };
                if heights[kept] > 0.0 && heights[lost] < 0.0 {
                    polygon.push(vertices.len() as u32);
                    let share = heights[kept] / (heights[kept] - heights[lost]);
                    vertices.push(between(vertex(kept), vertex(lost), share));
                }
            }
            for pair in polygon[1..].windows(2) {
                triangles.push([polygon[0], pair[0], pair[1]]);
                sources.push(triangle);
            }
        }
        if is_whole {
            return None;
        }
        let Mesh { origin, materials, textures, degenerate, .. } = self.mesh();
        let (materials, textures) = (materials.clone(), textures.clone());
        let mesh = Mesh { origin: *origin, vertices, triangles, materials, textures, degenerate: *degenerate };
        let runs = self.objects.triangles.select(sources.into_iter().map(|source| source as usize));
        Some(Self::of_objects(mesh, Objects { names: self.objects.names.clone(), triangles: runs }))
    }
}

fn between(from: Vertex, to: Vertex, share: f32) -> Vertex {
    let colour = |vertex: Vertex| Vec4::from(vertex.colour.map(f32::from));
    let normal = Normal::new(from.normal.direction().lerp(to.normal.direction(), share));
    Vertex {
        position: from.position.lerp(to.position, share),
        normal: if normal == Normal::MISSING { from.normal } else { normal.with_facets(from.normal.is_faceted()) },
        uv: from.uv.lerp(to.uv, share),
        colour: colour(from).lerp(colour(to), share).round().to_array().map(|channel| channel as u8),
        ..from
    }
}
