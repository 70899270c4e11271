//! Blends one mesh into the next without a crack, by a dithered (screen-door) cross-fade.
//!
//! Each pixel has a fixed threshold from 0 to 1, and shows the mesh of that share of a blend ago.
//! So every pixel sees one whole, watertight mesh, however many changes overlap, and a patch is
//! drawn on the pixels whose moment falls within its life.

use std::collections::HashSet;
use std::sync::Arc;

use super::slab::Slabs;
use crate::terrain::Patch;

#[derive(Clone)]
pub struct ShownPatch {
    pub patch: Arc<Patch>,
    /// Drawn where the threshold is from the first up to, but not including, the second.
    pub thresholds: [f32; 2],
    pub(super) slabs: Arc<Slabs>,
}

impl ShownPatch {
    pub fn is_whole(&self) -> bool {
        self.thresholds == [0.0, 1.0]
    }
}

#[derive(Default)]
pub(super) struct Fade {
    /// Each patch, and whether it is fading out. Fading in raises its upper threshold from 0 to 1, and fading out
    /// raises the lower.
    patches: Vec<(ShownPatch, bool)>,
}

impl Fade {
    /// Whether few enough meshes overlap to start on another.
    pub fn has_room(&self) -> bool {
        self.patches.iter().all(|(shown, is_going)| {
            let [gone, come] = shown.thresholds;
            if *is_going { gone >= 0.3 } else { come >= 0.3 }
        })
    }

    pub fn is_done(&self) -> bool {
        self.patches().all(ShownPatch::is_whole)
    }

    pub fn start(&mut self, mesh: Vec<Arc<Patch>>) {
        // With nothing to blend from, the first mesh is there at once.
        let arrived = if self.patches.is_empty() { 1.0 } else { 0.0 };
        let mut new: HashSet<_> = mesh.iter().map(Arc::as_ptr).collect();
        for (shown, is_going) in self.patches.iter_mut().filter(|(_, is_going)| !is_going) {
            *is_going = !new.remove(&Arc::as_ptr(&shown.patch));
        }
        let coming = mesh.into_iter().filter(|patch| new.contains(&Arc::as_ptr(patch)));
        self.patches.extend(
            coming.map(|patch| (ShownPatch { patch, thresholds: [0.0, arrived], slabs: Arc::default() }, false)),
        );
    }

    /// `share` is of a whole blend.
    pub fn advance(&mut self, share: f32) {
        self.patches.retain_mut(|(ShownPatch { thresholds: [gone, come], .. }, is_going)| {
            *come = (*come + share).min(1.0);
            *gone += if *is_going { share } else { 0.0 };
            *gone < 1.0
        });
    }

    pub fn patches(&self) -> impl Iterator<Item = &ShownPatch> {
        self.patches.iter().map(|(shown, _)| shown)
    }
}

#[cfg(test)]
mod tests {
    use glam::{DVec2, dvec3, uvec2};

    use super::*;
    use crate::terrain::{Detail, Goal, Heightfield, Mesher, Terrain};

    #[test]
    fn every_threshold_sees_one_whole_mesh() {
        let field = Heightfield::from_fn(uvec2(400, 400), DVec2::ONE, |x, z| {
            (x as f32 * 0.1).sin() * (z as f32 * 0.07).cos() * 9.0
        });
        let goal = Goal::View { detail: Detail::default(), focal_length: 200.0 };
        let (mut mesher, mut fade) = (Mesher::new(Terrain::new(&field).into(), goal, 1.0), Fade::default());
        let (mut random, mut meshes, mut blended) = (fastrand::Rng::with_seed(1), Vec::new(), 0);
        for step in 0..60 {
            meshes.push(mesher.update(dvec3(f64::from(step) * 7.0, 30.0, 200.0)));
            fade.start(meshes[meshes.len() - 1].clone());
            fade.advance(random.f32() * 0.4);
            blended += u32::from(!fade.is_done());
            for threshold in (0..16).map(|i| i as f32 / 16.0) {
                let seen =
                    fade.patches().filter(|shown| (shown.thresholds[0]..shown.thresholds[1]).contains(&threshold));
                let seen: HashSet<_> = seen.map(|shown| Arc::as_ptr(&shown.patch)).collect();
                assert!(meshes.iter().any(|mesh| seen == mesh.iter().map(Arc::as_ptr).collect()));
            }
        }
        fade.advance(1.0);
        assert!(blended > 50 && fade.is_done() && fade.patches().count() == meshes[59].len());
    }
}
