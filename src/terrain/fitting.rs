//! The smallest mesh for a height error, and the least error for a number of triangles.

use std::sync::Arc;

use glam::DVec3;

use super::thinning::Thinner;
use super::{Goal, Mesh, Mesher, SampleWindow, Terrain};
use crate::stream::Progress;

/// What thinning takes for each of the quadtree's triangles, with the mesh that it starts from.
const BYTES_A_TRIANGLE: usize = 90;
/// The search for an error ends once it is known to within this ratio.
const CLOSE_ENOUGH: f64 = 1.005;

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum FittingError {
    #[error("this mesh would not fit in the memory budget")]
    OverBudget,
    #[error("its outline alone takes {0} triangles")]
    TooFew(usize),
    #[error("{0}")]
    Unreadable(String),
}

pub(crate) struct MeshFitter {
    terrain: Arc<Terrain>,
    exaggeration: f64,
    budget_bytes: usize,
    /// `None` until it is needed.
    thinner: Option<Thinner>,
    /// Whether the last mesh that was returned was left as the quadtree made it, for lack of memory.
    pub was_not_thinned: bool,
}

impl MeshFitter {
    pub fn new(terrain: Arc<Terrain>, exaggeration: f64, budget_bytes: usize) -> Self {
        Self { terrain, exaggeration, budget_bytes, thinner: None, was_not_thinned: false }
    }

    /// As the viewer would mesh it.
    pub fn quadtree(&self, goal: Goal, eye: DVec3) -> Result<Mesh, FittingError> {
        let patches = Mesher::new(self.terrain.clone(), goal, self.exaggeration).update_within(eye, self.budget_bytes);
        self.check()?;
        Ok(Mesh::weld(&self.terrain.grid, &patches.ok_or(FittingError::OverBudget)?, self.exaggeration))
    }

    fn check(&self) -> Result<(), FittingError> {
        self.terrain.fault().map_or(Ok(()), |fault| Err(FittingError::Unreadable(fault.into())))
    }

    /// No sample is more than `error` above or below it.
    pub fn within(&mut self, error: f64, progress: Progress) -> Result<Mesh, FittingError> {
        let mesh = self.quadtree(Goal::HeightError(error), DVec3::ZERO)?;
        let (terrain, all) = (&self.terrain, SampleWindow::whole(self.terrain.grid.size));
        self.was_not_thinned = all.bytes() + mesh.triangles.len() * BYTES_A_TRIANGLE > self.budget_bytes;
        if self.was_not_thinned {
            return Ok(mesh);
        }
        let thinner = self
            .thinner
            .get_or_insert_with(|| Thinner::new(all.size, terrain.heights_in(all, terrain.voids()).heights));
        let thinned = thinner.thin(&mesh, error, self.exaggeration, progress);
        self.check().map(|()| thinned)
    }

    /// The mesh with the least error whose `count` is at most `most`, and that error.
    pub fn at_most(
        &mut self,
        most: usize,
        count: impl Fn(&Mesh) -> usize,
        progress: Progress,
    ) -> Result<(Mesh, f64), FittingError> {
        let summary = self.terrain.summary;
        // Stored errors are rounded up a little, so the relief itself might still split something.
        let largest = rounded(f64::from(summary.max - summary.min) * self.exaggeration * 1.1);
        let mut best = (self.within(largest, &|_| ())?, largest);
        let mut best_was_not_thinned = self.was_not_thinned;
        let mut fitting = count(&best.0);
        if fitting > most {
            return Err(FittingError::TooFew(fitting));
        }
        // The largest error known to take too many, with how many.
        let mut too_fine: Option<(f64, usize)> = None;
        for round in 0.. {
            progress(1.0 - 0.8_f32.powi(round));
            let error = match too_fine {
                // Triangles grow about as the error shrinks, to the power of 1.5 at most.
                None if best.1 < largest * 1e-6 => 0.0,
                None => best.1 * (fitting as f64 / most as f64).powf(0.7).clamp(0.1, 0.9),
                Some((0.0, _)) => break,
                Some((fine, _)) if best.1 <= fine * CLOSE_ENOUGH => break,
                // False position on logarithmic scales, kept away from both ends.
                Some((fine, many)) => {
                    let share = (most as f64 / fitting as f64).ln() / (many as f64 / fitting as f64).ln();
                    best.1 * (fine / best.1).powf(if share.is_finite() { share.clamp(0.05, 0.95) } else { 0.5 })
                }
            };
            let error = rounded(error);
            if error == best.1 {
                break;
            }
            match self.within(error, &|_| ()).map(|mesh| (count(&mesh), mesh)) {
                Ok((triangles, mesh)) if triangles <= most => {
                    fitting = triangles;
                    best = (mesh, error);
                    best_was_not_thinned = self.was_not_thinned;
                }
                Ok((triangles, _)) => too_fine = Some((error, triangles)),
                Err(FittingError::OverBudget) => too_fine = Some((error, usize::MAX)),
                Err(other) => return Err(other),
            }
        }
        self.was_not_thinned = best_was_not_thinned;
        Ok(best)
    }
}

/// To five digits, so that it can be typed again.
fn rounded(error: f64) -> f64 {
    format!("{error:.4e}").parse().unwrap_or(error)
}
