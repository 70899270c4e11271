//! Reads the nodes that a streamed model needs, and lets go of the others.
//!
//! The chunks are always a whole model: a node is let go only once all that takes its place has been read. Nodes are
//! merged before any is split, so that memory stays within the budget on the way as well.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use glam::Vec3;

use super::ModelTask;
use super::data::{Chunk, Lod, LodModel, StreamedLod};
use crate::formats::FileError;
use crate::geometry::Sphere;
use crate::scene::lod::{LodNode, LodNodeId, LodTree};
use crate::visibility::Limits;

/// While there is more to read, what has been read is shown this often.
const PUBLISH_EVERY: Duration = Duration::from_millis(10);
/// Of the budget. The rest is for what the camera may touch, which is finer than what is drawn.
const DRAWN_SHARE: f64 = 0.7;
/// More would keep a walker waiting.
const MOST_TOUCHABLE_BYTES: usize = 40 << 20;

/// All that the choice of nodes depends on, in the model's local space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::world) struct Residency {
    pub eye: Vec3,
    /// Radians.
    pub tolerance: f32,
    /// What the camera's body may soon touch.
    pub reach: Sphere,
    pub budget_bytes: usize,
}

/// Stops early for a newer request.
pub(super) fn read(model: &mut LodModel, wanted: Residency, task: &ModelTask) -> Result<(), FileError> {
    let Some(mut lod) = model.streamed().cloned() else { return Ok(()) };
    let file = lod.file.clone();
    let tree = &file.hierarchy;
    let budget = LodModel::room_for_triangles(&model.textures, wanted.budget_bytes);
    let drawn_bytes = (budget as f64 * DRAWN_SHARE) as usize;
    let on_screen = |node: &LodNode| node.error_seen_from(wanted.eye);
    let drawn = tree.cut(on_screen, wanted.tolerance, |id| file.piece_bytes(id), drawn_bytes);
    // The leaves within reach or, if they are too many, nodes that are the finer the nearer they are.
    let to_touch = |node: &LodNode| match node.bounds.distance_squared(wanted.reach.centre).sqrt() {
        distance if distance <= wanted.reach.radius => node.error / distance.max(wanted.reach.radius / 16.0),
        _ => 0.0,
    };
    let touchable_bytes = MOST_TOUCHABLE_BYTES.min(budget - drawn_bytes);
    let touchable = tree.cut(to_touch, f32::MIN_POSITIVE, |id| file.piece_bytes(id), touchable_bytes);
    let above_any: BTreeSet<_> =
        drawn.nodes.iter().chain(&touchable.nodes).flat_map(|&id| tree.ancestors(id)).collect();
    let finest: BTreeSet<_> =
        drawn.nodes.iter().chain(&touchable.nodes).copied().filter(|id| !above_any.contains(id)).collect();

    let mut chunks: BTreeMap<_, _> = model.meshes[0].chunks.iter().map(|chunk| (chunk.node, chunk.clone())).collect();
    let mut old_stand_ins = std::mem::take(&mut lod.stand_ins);
    lod.stand_ins.extend(old_stand_ins.extract_if(.., |id, _| drawn.nodes.binary_search(id).is_ok()));
    lod.shortfall = drawn.shortfall;
    let store = |model: &mut LodModel, chunks: &BTreeMap<_, Chunk>, lod: &StreamedLod| {
        model.meshes[0].chunks = chunks.values().cloned().collect();
        model.meshes[0].lod = Some(Lod::Streamed(lod.clone()));
    };
    let mut published = Instant::now();
    while !chunks.keys().eq(&finest) {
        let is_touchable = |id: LodNodeId| to_touch(&tree.nodes()[id]) > 0.0;
        let urgency = |id| if is_touchable(id) { f32::INFINITY } else { on_screen(&tree.nodes()[id]) };
        for (old, new) in replacements(tree, chunks.keys().copied(), &finest, urgency) {
            task.report("Reading", chunks.len().min(finest.len()) as f32 / finest.len() as f32);
            for id in new {
                let held = lod.stand_ins.remove(&id).or(old_stand_ins.remove(&id));
                let scene = held.map_or_else(|| lod.read(id), Ok)?;
                chunks.insert(id, Chunk::new(scene, id, Limits::default()));
            }
            let replaced = old.iter().filter_map(|id| chunks.remove(id));
            let still_drawn = replaced.filter(|chunk| drawn.nodes.binary_search(&chunk.node).is_ok());
            lod.stand_ins.extend(still_drawn.map(|chunk| (chunk.node, chunk.scene)));
            if published.elapsed() > PUBLISH_EVERY {
                // A moving camera always has a newer request, and its walker must not wait for the far view.
                if !chunks.keys().any(|&id| !finest.contains(&id) && is_touchable(id)) {
                    lod.reach = Some(wanted.reach);
                }
                store(model, &chunks, &lod);
                if task.is_superseded() {
                    return Ok(());
                }
                task.publish(model.clone().into());
                published = Instant::now();
                break;
            }
        }
    }
    for &id in drawn.nodes.iter().filter(|id| !finest.contains(id)) {
        if !lod.stand_ins.contains_key(&id) {
            lod.stand_ins.insert(id, lod.read(id)?);
        }
    }
    lod.reach = Some(wanted.reach);
    store(model, &chunks, &lod);
    Ok(())
}

/// The next steps from the `held` nodes towards the `wanted` ones, each as old nodes and the new that replace them.
fn replacements(
    tree: &LodTree,
    held: impl Iterator<Item = LodNodeId>,
    wanted: &BTreeSet<LodNodeId>,
    urgency: impl Fn(LodNodeId) -> f32,
) -> Vec<(Vec<LodNodeId>, Vec<LodNodeId>)> {
    let (mut merges, mut splits) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for id in held.filter(|id| !wanted.contains(id)) {
        match tree.ancestors(id).find(|above| wanted.contains(above)) {
            Some(above) => merges.entry(above).or_default().push(id),
            None => splits.push(id),
        }
    }
    splits.sort_by(|&a, &b| urgency(b).total_cmp(&urgency(a)));
    let merges = merges.into_iter().map(|(above, below)| (below, vec![above]));
    merges.chain(splits.into_iter().map(|id| (vec![id], finer(tree.nodes(), id, wanted)))).collect()
}

/// The next step from a node towards the wanted ones below it. A chain of only children is passed in one step.
fn finer(nodes: &[LodNode], id: LodNodeId, wanted: &BTreeSet<LodNodeId>) -> Vec<LodNodeId> {
    let only_child = |&id: &LodNodeId| Some(nodes[id].children()).filter(|all| all.len() == 1).map(|all| all.start);
    let chain = |top: LodNodeId| std::iter::successors(Some(top), only_child);
    let wanted_in = |top| chain(top).find(|id| wanted.contains(id));
    let family = nodes[chain(id).last().unwrap_or(id)].children();
    wanted_in(id).map_or_else(|| family.map(|child| wanted_in(child).unwrap_or(child)).collect(), |id| vec![id])
}
