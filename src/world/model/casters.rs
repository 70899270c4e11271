//! What of a model casts shadows into one map, within a budget of triangles. No culling mode has a say in it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::fast::RandomState;
use glam::{IVec3, Vec3};
use rayon::prelude::*;

use super::data::{LodMesh, LodModel};
use crate::geometry::{Frustum, stretch};
use crate::scene::{Material, Pass, Scene, Vertex};
use crate::visibility::Visible;
use crate::world::{Copies, MeshDraw, push_range};

/// A mesh with no more triangles than this is never clustered, since it would lose its shape.
const FEWEST_TO_CLUSTER: usize = 300;
/// About how many triangles a surface keeps for each square of a cell's side that it covers.
const TRIANGLES_A_CELL: f32 = 3.0;

#[derive(Default)]
pub struct Casters {
    pub meshes: Vec<MeshDraw>,
    /// About how far they stray from the true surfaces, in the model's units.
    pub error: f32,
}

/// What a map holds, in the model's space.
pub struct ShadowQuery {
    pub frustum: Frustum,
    /// A point in the middle of it.
    pub centre: Vec3,
    pub texel: f32,
    pub budget: usize,
}

/// Solid triangles of one scene.
type Part = (Arc<Scene>, Range<u32>);

/// The triangles and the copies of one mesh that are in a map.
struct MeshInMap<'a> {
    mesh: &'a LodMesh,
    /// For each chunk.
    seen: Vec<Vec<Range<u32>>>,
    copies: Vec<Copies>,
    copy_count: usize,
    /// About how much the copies enlarge it.
    scale: f32,
}

impl LodModel {
    /// Levels of detail stand in where there are any. Otherwise, too many triangles are merged by vertex clustering.
    pub fn casters(&self, query: &ShadowQuery) -> Casters {
        let main = MeshInMap::main(&self.meshes[0], query);
        let all =
            Vec::from_iter([main].into_iter().chain(self.meshes[1..].iter().map(|it| MeshInMap::copied(it, query))));
        let finest = Vec::from_iter(all.iter().map(|mesh| mesh.parts(query.texel / 2.0)));
        let total: usize = all.iter().zip(&finest).map(|(mesh, parts)| count(parts) * mesh.copy_count).sum();
        let mut casters = Casters::default();
        for (mesh, mut parts) in all.iter().zip(finest).filter(|(mesh, _)| mesh.copy_count > 0) {
            if total > query.budget {
                let allowed = (count(&parts) as f64 * query.budget as f64 / total as f64) as usize;
                casters.error = casters.error.max(mesh.coarsen(&mut parts, query.texel, allowed));
            }
            for (scene, triangles) in parts {
                let pass = Pass::ALL[Pass::ALL.partition_point(|&pass| scene.pass(pass).end <= triangles.start)];
                let draw = |copies| MeshDraw { scene: scene.clone(), pass, triangles: triangles.clone(), copies };
                casters.meshes.extend(mesh.copies.iter().cloned().map(draw));
            }
        }
        casters
    }
}

fn count(parts: &[Part]) -> usize {
    parts.iter().map(|(_, triangles)| triangles.len()).sum()
}

impl<'a> MeshInMap<'a> {
    fn main(mesh: &'a LodMesh, query: &ShadowQuery) -> Self {
        let mut visible = Visible::default();
        let seen = mesh.chunks.iter().map(|chunk| {
            chunk.octree.cull(&query.frustum, u8::MAX, &mut visible);
            visible.limit_draws(256);
            visible.ranges().to_vec()
        });
        Self { mesh, seen: seen.collect(), copies: vec![Copies::One(Vec3::ZERO)], copy_count: 1, scale: 1.0 }
    }

    fn copied(mesh: &'a LodMesh, query: &ShadowQuery) -> Self {
        let mut ranges: Vec<Range<u32>> = Vec::new();
        let mut scale = 0.0_f32;
        mesh.instances.cull(&query.frustum, query.centre, |range, _| {
            scale = scale.max(stretch(mesh.instances.transforms()[range.start as usize].matrix3.as_dmat3()) as f32);
            push_range(&mut ranges, range);
        });
        Self {
            mesh,
            seen: vec![vec![mesh.chunks[0].scene.all_triangles()]],
            copy_count: ranges.iter().map(Range::len).sum(),
            copies: ranges.into_iter().map(|range| Copies::Instances(mesh.instances.clone(), range)).collect(),
            scale,
        }
    }

    /// At the levels of detail that are within `tolerance`. Glass casts nothing.
    fn parts(&self, tolerance: f32) -> Vec<Part> {
        let mut parts = Vec::new();
        for selected in self.mesh.select(&self.seen, |node| node.error * self.scale < tolerance) {
            for pass in Pass::ALL.into_iter().filter(|&pass| pass != Pass::Blended).map(|it| selected.scene.pass(it)) {
                let within = selected.ranges.iter().map(|range| range.start.max(pass.start)..range.end.min(pass.end));
                parts.extend(within.filter(|range| !range.is_empty()).map(|range| (selected.scene.clone(), range)));
            }
        }
        parts
    }

    /// Brings `parts` down to about so many triangles, and returns their error.
    fn coarsen(&self, parts: &mut Vec<Part>, texel: f32, allowed: usize) -> f32 {
        let mut error = 0.0;
        for tolerance in (0..8).map(|doublings| texel * (1 << doublings) as f32) {
            let coarser = if count(parts) > allowed { self.parts(tolerance) } else { break };
            if count(&coarser) < count(parts) {
                *parts = coarser;
                error = tolerance / 2.0;
            }
        }
        if count(parts) > allowed.max(FEWEST_TO_CLUSTER) {
            // Merging takes time too, so it aims lower.
            let cell = cell_for(parts, (allowed / 5).max(FEWEST_TO_CLUSTER), texel / self.scale);
            let proxy = Arc::new(clustered(parts, cell));
            *parts = vec![(proxy.clone(), proxy.all_triangles())];
            error += cell * self.scale / 2.0;
        }
        error
    }
}

/// The side of the cells that would leave about so many triangles, judged by a sample of them.
fn cell_for(parts: &[Part], allowed: usize, least: f32) -> f32 {
    const SAMPLE: usize = 1000;
    let triangles = parts.iter().flat_map(|(scene, range)| range.clone().map(move |triangle| (scene, triangle)));
    let areas = Vec::from_iter(triangles.step_by(count(parts).div_ceil(SAMPLE)).map(|(scene, triangle)| {
        let [a, b, c] = scene.corners(triangle);
        (b - a).cross(c - a).length() / 2.0
    }));
    let kept = |cell: f32| areas.iter().map(|area| (TRIANGLES_A_CELL * area / (cell * cell)).min(1.0)).sum::<f32>();
    let wanted = allowed as f32 / count(parts) as f32 * areas.len() as f32;
    let cells = std::iter::successors(Some(least), |cell| Some(cell * 1.15));
    cells.take(100).find(|&cell| kept(cell) <= wanted).unwrap_or(least)
}

/// Vertex clustering (Rossignac and Borrel 1993): all the vertices in a cell become one of them, and only triangles
/// with corners in three cells are left. Closed surfaces stay closed.
fn clustered(parts: &[Part], cell: f32) -> Scene {
    const SHARE: u32 = 1 << 15;
    // Off the round numbers that modelled faces lie on.
    let origin = parts[0].0.bounds().min - cell * 1.37;
    let cell_of = |position: Vec3| ((position - origin) * cell.recip()).as_ivec3();
    let survivors = |(scene, range): (&Scene, Range<u32>)| {
        // Most clusters touch too few cells to need looking into.
        let clusters = scene
            .clusters_in(range)
            .filter(|(it, _)| (cell_of(it.max) - cell_of(it.min)).as_i64vec3().element_sum() > 1);
        let triangles = clusters.flat_map(|(_, triangles)| triangles).map(|triangle| scene.corners(triangle));
        Vec::from_iter(triangles.filter(|corners| {
            let [a, b, c] = corners.map(cell_of);
            a != b && b != c && c != a
        }))
    };
    let shares = parts.iter().flat_map(|(scene, range)| {
        range.clone().step_by(SHARE as usize).map(move |start| (&**scene, start..range.end.min(start + SHARE)))
    });
    let kept: Vec<_> = Vec::from_iter(shares).into_par_iter().map(survivors).collect();

    let (mut vertices, mut numbers) = (Vec::new(), HashMap::<IVec3, u32, RandomState>::default());
    let mut number = |position: Vec3| {
        *numbers.entry(cell_of(position)).or_insert_with(|| {
            vertices.push(Vertex::at(position));
            vertices.len() as u32 - 1
        })
    };
    let triangles = kept.iter().flatten().map(|corners| corners.map(&mut number)).collect();
    Scene::piece(vertices, triangles, &[Material::default()])
}
