//! Finds the vertices that stand together, and those among them that the levels can treat as one.
//!
//! A flat-shaded model has a vertex for each corner of each face. Kept apart, they would make simplifying several
//! times slower and every level three times larger. So where small faces meet at a slight angle, they share one normal.

use glam::{Vec2, Vec3};
use rayon::prelude::*;

use crate::scene::{Normal, Scene, Vertex};
use crate::stream::Progress;

/// Normals that are all this near their mean become it: about 14°.
const SLIGHT: f32 = 0.25;
/// A face is small up to this many times the width of the model's usual one.
const SMALL: f32 = 2.0;
/// The usual width is the median of about this many.
const SAMPLE: usize = 1024;

/// What the vertices at one position have in common.
#[derive(Clone, Copy)]
pub(super) struct WeldedLook {
    /// One for them all, or [`Normal::MISSING`] if each keeps its own.
    pub normal: Normal,
    /// Whether a large face meets here, and so must keep its shading.
    is_on_large_face: bool,
}

impl WeldedLook {
    /// A vertex at this position, as the levels have it.
    pub fn applied(self, vertex: Vertex) -> Vertex {
        let normal = if self.normal == Normal::MISSING { vertex.normal } else { self.normal };
        Vertex { normal: normal.with_facets(normal.is_faceted() && self.is_on_large_face), ..vertex }
    }
}

pub(super) struct Welds {
    /// For each vertex, one of those that look the same.
    pub twins: Vec<u32>,
    /// For each vertex, the number of its position.
    pub place_of: Vec<u32>,
    /// For each position.
    pub looks: Vec<WeldedLook>,
}

impl Welds {
    pub fn new(scene: &Scene, progress: Progress) -> Self {
        let (count, on_large_face) = (scene.vertices().len(), on_large_faces(scene));
        let split = |index: u32| {
            let [x, y, z, normal, u, v, colour, material]: [u32; 8] = bytemuck::cast(plain(scene, index));
            ([x, y, z], [u, v, colour, material], normal)
        };
        let mut sorted: Vec<_> = (0..count as u32).into_par_iter().map(|index| (split(index).0, index)).collect();
        progress(0.2);
        sorted.par_sort_unstable();
        progress(0.7);

        let mut welds = Self { twins: vec![0; count], place_of: vec![0; count], looks: Vec::new() };
        let mut here = Vec::new();
        for together in sorted.chunk_by(|a, b| a.0 == b.0) {
            here.clear();
            here.extend(together.iter().map(|&(_, index)| (split(index).1, split(index).2, index)));
            here.sort_unstable();
            let is_on_large_face = here.iter().any(|&(.., index)| on_large_face[index as usize]);
            let can_share = !is_on_large_face && here.iter().any(|other| other.1 != here[0].1);
            let normals = here.iter().map(|&(.., index)| scene.vertices()[index as usize].normal.direction());
            let shared = can_share.then(|| mean_of_similar(normals)).flatten();
            for alike in here.chunk_by(|a, b| a.0 == b.0 && (a.1 == b.1 || shared.is_some())) {
                for &(.., index) in alike {
                    welds.twins[index as usize] = alike[0].2;
                    welds.place_of[index as usize] = welds.looks.len() as u32;
                }
            }
            welds.looks.push(WeldedLook { normal: shared.map_or(Normal::MISSING, Normal::new), is_on_large_face });
        }
        welds
    }
}

/// With nothing that can't be seen, so that vertices that look the same are the same.
pub(super) fn plain(scene: &Scene, index: u32) -> Vertex {
    let vertex = scene.vertices()[index as usize];
    let is_textured = scene.materials().get(vertex.material as usize).is_some_and(|look| look.texture.is_some());
    // Adding zero turns −0 into 0.
    Vertex { position: vertex.position + 0.0, uv: if is_textured { vertex.uv + 0.0 } else { Vec2::ZERO }, ..vertex }
}

/// The side of a square with its area.
fn width(scene: &Scene, triangle: u32) -> f32 {
    let [a, b, c] = scene.corners(triangle);
    ((b - a).cross(c - a).length() / 2.0).sqrt()
}

fn mean_of_similar(mut normals: impl Iterator<Item = Vec3> + Clone) -> Option<Vec3> {
    let mean = normals.clone().sum::<Vec3>().try_normalize()?;
    normals.all(|normal| normal.distance(mean) <= SLIGHT).then_some(mean)
}

/// For each vertex. The scene must have triangles.
fn on_large_faces(scene: &Scene) -> Vec<bool> {
    let sample = scene.all_triangles().step_by(scene.triangles().len().div_ceil(SAMPLE));
    let mut widths: Vec<_> = sample.map(|triangle| width(scene, triangle)).collect();
    widths.sort_unstable_by(f32::total_cmp);
    let mut is_on_large_face = vec![false; scene.vertices().len()];
    for triangle in scene.all_triangles().filter(|&triangle| width(scene, triangle) > SMALL * widths[widths.len() / 2])
    {
        scene.triangles()[triangle as usize].into_iter().for_each(|vertex| is_on_large_face[vertex as usize] = true);
    }
    is_on_large_face
}

#[cfg(test)]
mod tests {
    use glam::vec3;

    use super::super::tests::levels_of;
    use super::*;

    /// Flat-shaded squares, 60 each way, whose column `i` starts at `profile(i)`.
    fn extruded(profile: impl Fn(f32) -> Vec2) -> Scene {
        Scene::from_triangles((0..3600).flat_map(|i| {
            let corner = |x: i32, z: i32| {
                let (edge, z) = (profile((i % 60 + x) as f32), (i / 60 + z) as f32);
                vec3(edge.x, edge.y + 0.2 * (0.3 * z).sin(), z)
            };
            [[corner(0, 0), corner(0, 1), corner(1, 1)], [corner(0, 0), corner(1, 1), corner(1, 0)]]
        }))
    }

    #[test]
    fn slight_angles_share_a_normal_but_creases_and_large_faces_keep_theirs() {
        // A ridge at x = 30, and a last column of long faces from x = 59.
        let scene = extruded(|i| Vec2::new(if i < 60.0 { i } else { 200.0 }, -(i - 30.0).abs()));
        let welds = Welds::new(&scene, &|_| ());
        for (vertex, &place) in scene.vertices().iter().zip(&welds.place_of) {
            let Vec3 { x, z, .. } = vertex.position;
            let is_shared = welds.looks[place as usize].normal != Normal::MISSING;
            assert!(!(is_shared && (x == 30.0 || x >= 59.0)), "{vertex:?}");
            assert!(is_shared || (x, z) != (10.0, 5.0));
        }
    }

    #[test]
    fn a_flat_shaded_surface_gets_levels_with_shared_vertices() {
        let levels = levels_of(&extruded(|i| Vec2::new(i, (0.3 * i).sin())));
        let pieces = || (0..levels.hierarchy().nodes().len()).filter_map(|node| levels.piece(node));
        let vertices: usize = pieces().map(|piece| piece.vertices().len()).sum();
        assert!(vertices < pieces().map(|piece| piece.triangles().len()).sum(), "{vertices}");
        // A step that is no worse than the last one takes its place.
        let nodes = levels.hierarchy().nodes();
        let mut steps = nodes.iter().filter(|node| node.children().len() == 1).peekable();
        assert!(steps.peek().is_some() && steps.all(|node| node.error > nodes[node.children().start].error));
    }
}
