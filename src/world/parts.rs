//! Turns chosen triangles and simplified pieces into a frame's parts, in the order to draw them.

use std::ops::Range;
use std::sync::Arc;

use glam::Vec3;

use super::frame::{Part, Run};
use crate::scene::{Pass, Scene};

/// About how many more draws are spent on order, and the fewest triangles worth one.
const STRETCHES: usize = 200;
const SHORTEST_STRETCH: usize = 512;

pub(super) fn overlap(a: &Range<u32>, b: &Range<u32>) -> Range<u32> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// Some `ranges` of a scene, and whole `pieces`. Solid pieces go nearest first, to hide the rest early, and
/// transparent clusters from back to front. Ranges that are `in_order` already keep it, after the pieces' glass.
pub(super) fn parts_of<'a>(
    (scene, ranges): (&'a Arc<Scene>, &[Range<u32>]),
    in_order: bool,
    pieces: impl Iterator<Item = &'a Arc<Scene>>,
    eye: Vec3,
) -> Vec<Part> {
    let mut pieces: Vec<_> =
        pieces.map(|piece| (piece.bounds().distance_squared(eye), piece, piece.all_triangles())).collect();
    pieces.sort_by(|a, b| a.0.total_cmp(&b.0));
    let whole = pieces.iter().map(|(_, piece, all)| (*piece, std::slice::from_ref(all), false));

    let (mut parts, mut glass) = (Vec::new(), Vec::new());
    let run = |pass, triangles| Run { pass, triangles, shift: Vec3::ZERO };
    for (scene, ranges, in_order) in [(scene, ranges, in_order)].into_iter().chain(whole) {
        let within = |pass| ranges.iter().map(move |range| overlap(range, &scene.pass(pass))).filter(|r| !r.is_empty());
        let solid = Pass::ALL.into_iter().filter(|&pass| pass != Pass::Blended);
        let mut runs: Vec<_> = solid.flat_map(|pass| within(pass).map(move |range| run(pass, range))).collect();
        if !in_order {
            runs = nearest_first(scene, runs, eye);
        }
        parts.push(Part { scene: scene.clone(), runs });
        for range in within(Pass::Blended) {
            if in_order {
                glass.push((-1.0, scene, range));
                continue;
            }
            let clusters = scene.clusters_in(range);
            glass.extend(clusters.map(|(bounds, triangles)| (bounds.centre().distance_squared(eye), scene, triangles)));
        }
    }
    glass.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, scene, triangles) in glass {
        match parts.last_mut() {
            Some(last) if Arc::ptr_eq(&last.scene, scene) => last.runs.push(run(Pass::Blended, triangles)),
            _ => parts.push(Part { scene: scene.clone(), runs: vec![run(Pass::Blended, triangles)] }),
        }
    }
    parts
}

/// Cuts runs into stretches and sorts them, so that the pixels of those behind fail the depth test before they are
/// shaded. Triangles are stored in spatial order, so one stands for its stretch.
fn nearest_first(scene: &Scene, runs: Vec<Run>, eye: Vec3) -> Vec<Run> {
    let length = (runs.iter().map(|run| run.triangles.len()).sum::<usize>() / STRETCHES).max(SHORTEST_STRETCH);
    let stretches = runs.iter().flat_map(|run| {
        let starts = run.triangles.clone().step_by(length);
        starts.map(|start| Run { triangles: start..run.triangles.end.min(start + length as u32), ..*run })
    });
    let mut stretches: Vec<_> = stretches.collect();
    stretches.sort_by_cached_key(|run| {
        scene.corners(run.triangles.start.midpoint(run.triangles.end - 1))[0].distance_squared(eye).to_bits()
    });
    stretches
}
