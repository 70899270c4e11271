//! Keeps a terrain's mesh for a moving eye, rebuilding only the patches that it may have changed.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use glam::DVec3;
use rayon::prelude::*;

use super::bounds::NestedBounds;
use super::curvature::Curvature;
use super::descent;
use super::detail::{EyeCell, Goal, SplitCriterion, centre_margin};
use super::edges::{EdgeMethod, EdgeRule};
use super::grid::{TILE_DEPTH, TileId};
use super::patch::Patch;
use super::pyramid::Terrain;
use crate::geo::Surface;

/// What a patch is counted as besides its mesh: its records here, and its buffer on a GPU.
const LEAST_BYTES: usize = 4096;

/// What is known of a tile in use, so that it need not be read again until its patch changes.
struct TileInUse {
    children: [Option<ChildTile>; 4],
    handed_down: [bool; 4],
    built: Option<(Arc<Patch>, EyeCell)>,
    /// The criterion has changed since it was built.
    is_outdated: bool,
    is_stale: bool,
}

#[derive(Clone, Copy)]
struct ChildTile {
    id: TileId,
    /// Of its own vertices, and of the centre of the node that it lies in.
    span: NestedBounds,
    root: NestedBounds,
}

/// Meshes one terrain to one goal.
pub struct Mesher {
    terrain: Arc<Terrain>,
    criterion: SplitCriterion,
    edges: EdgeRule,
    curvature: Option<Curvature>,
    kept: HashMap<TileId, TileInUse>,
}

impl Mesher {
    /// The goal holds for heights multiplied by `exaggeration`, which must be above zero.
    pub fn new(terrain: Arc<Terrain>, goal: Goal, exaggeration: f64) -> Self {
        Self::with_edges(terrain, goal, exaggeration, EdgeMethod::Exact)
    }

    /// For a renderer that cuts the [`Holed`](super::Cover::Holed) blocks back to the surface itself. Their triangles
    /// run on across voids and the border, which therefore cost next to nothing.
    pub(crate) fn masked(terrain: Arc<Terrain>, goal: Goal, exaggeration: f64) -> Self {
        Self::with_edges(terrain, goal, exaggeration, EdgeMethod::Masked)
    }

    fn with_edges(terrain: Arc<Terrain>, goal: Goal, exaggeration: f64, method: EdgeMethod) -> Self {
        let criterion = SplitCriterion::new(&terrain, goal, exaggeration);
        let edges = EdgeRule::new(&terrain.grid, terrain.voids(), method, &criterion);
        Self { terrain, criterion, edges, curvature: None, kept: HashMap::new() }
    }

    /// For a mesh whose vertices will stand on `surface`. The eye is still given on the flat grid.
    pub(crate) fn curved(mut self, surface: Arc<Surface>, exaggeration: f64, refraction: f64) -> Self {
        let curvature = Curvature::new(&self.terrain, surface, exaggeration, refraction);
        self.criterion.count_sag(&curvature);
        Self { curvature: Some(curvature), ..self }
    }

    /// The whole mesh, all round `eye`. It depends on nothing else, and is watertight as a set.
    /// A patch that has not changed since the last call comes back as the same `Arc`.
    /// An eye that is not finite counts as infinitely far.
    pub fn update(&mut self, eye: DVec3) -> Vec<Arc<Patch>> {
        self.update_within(eye, usize::MAX).unwrap_or_default()
    }

    /// As [`Self::update`], but gives up as soon as the patches would take more than `bytes`.
    pub fn update_within(&mut self, eye: DVec3, bytes: usize) -> Option<Vec<Arc<Patch>>> {
        self.criterion.move_to(eye);
        let metric = self.curvature.as_ref().map(|curvature| curvature.metric(eye));
        if self.criterion.metric != metric {
            self.criterion.metric = metric;
            self.kept.values_mut().for_each(|kept| kept.is_outdated = true);
        }
        let mut chosen = Vec::with_capacity(self.kept.len());
        self.choose(self.terrain.grid.root_tile(), eye, bytes / LEAST_BYTES, &mut chosen);
        self.kept.clear();
        let standing = chosen.iter().filter(|(_, kept)| !kept.is_stale).filter_map(|(_, kept)| kept.built.as_ref());
        let used =
            AtomicUsize::new(chosen.len() * LEAST_BYTES + standing.map(|(patch, _)| patch.memory()).sum::<usize>());

        let stale: Vec<_> = chosen.iter_mut().filter(|(_, kept)| kept.is_stale).collect();
        let has_room = || (used.load(Relaxed) <= bytes).then_some(());
        stale.into_par_iter().try_for_each(|(id, kept)| {
            has_room()?;
            let (patch, cell) = descent::build(&self.terrain, &self.criterion, &self.edges, *id, kept.handed_down);
            used.fetch_add(patch.memory(), Relaxed);
            let same = kept.built.take().map(|(old, _)| old).filter(|old| old.has_same_mesh(&patch));
            kept.built = Some((same.unwrap_or_else(|| patch.into()), cell));
            Some(())
        })?;
        has_room()?;
        let patches = chosen.iter().filter_map(|(_, kept)| kept.built.as_ref()).map(|(patch, _)| patch);
        let patches = patches.filter(|patch| !patch.bounds.is_empty()).cloned().collect();
        self.kept.extend(chosen);
        Some(patches)
    }

    /// Goes no deeper once it has more than `limit`.
    fn choose(&mut self, id: TileId, eye: DVec3, limit: usize, chosen: &mut Vec<(TileId, TileInUse)>) {
        let mut kept = self.kept.remove(&id).unwrap_or_else(|| self.first_use(id));
        let handed_down = kept.children.map(|child| {
            let needed = child.filter(|child| chosen.len() <= limit && self.is_needed(child));
            if let Some(child) = needed {
                self.choose(child.id, eye, limit, chosen);
            }
            needed.is_some()
        });
        let stands = kept.built.as_ref().is_some_and(|(_, cell)| cell.contains(eye));
        kept.is_stale = std::mem::take(&mut kept.is_outdated) || !stands || handed_down != kept.handed_down;
        kept.handed_down = handed_down;
        chosen.push((id, kept));
    }

    fn first_use(&self, id: TileId) -> TileInUse {
        let children = std::array::from_fn(|quadrant| {
            let child = self.terrain.grid.child(id, quadrant).filter(|&child| self.terrain.has_tile(child))?;
            let top = child.level + TILE_DEPTH;
            let (root, mark) = self.terrain.centre(top, child.index)?;
            // The centre's mark also tells of edges in the tiles around. At full detail, those would cost a patch each.
            let is_forced = self.edges.method == EdgeMethod::Exact && mark.is_near_edge(self.edges.voids);
            let own_marks = if is_forced { self.terrain.tile(child).all_marks } else { mark };
            Some(ChildTile {
                id: child,
                span: self.edges.span(self.terrain.tile(id).children[quadrant], child.level, own_marks),
                root: self.edges.span(root.span(), top, mark),
            })
        });
        TileInUse { children, handed_down: [false; 4], built: None, is_outdated: false, is_stale: true }
    }

    /// Whether any of a tile's own vertices may be on. The mesh is the same if none then is.
    fn is_needed(&self, &ChildTile { id, span, root }: &ChildTile) -> bool {
        let (half, top) = (id.samples() as i32 / 2, id.level + TILE_DEPTH);
        let middle = id.origin().as_ivec2() + half;
        self.criterion.test(span, id.level, middle, half + centre_margin(id.level)).on
            && self.criterion.test(root, top, middle, centre_margin(top)).on
    }
}
