//! What `fuzz/terrains.rs` calls: every way in which a terrain file is read.

use std::path::PathBuf;
use std::sync::Arc;

use glam::{IVec2, UVec2};

use super::{Events, ReadOptions, TileBudget, describe, elevation, open};
use crate::terrain::{Detail, Goal, Mesh, Mesher};

/// More samples than this take time and reach no more code.
const MOST_SAMPLES: u32 = 1 << 16;

/// Describes the files, opens them within the budget, reads every tile, meshes them, and drapes the first on them.
pub fn exercise(files: &[PathBuf], options: &ReadOptions, budget_bytes: usize) {
    elevation::pyramid::exercise::exercise_file(&files[0], options);
    let memory = TileBudget { budget_bytes, cache_folder: None, cache_cap_bytes: 0 };
    let Ok(described) = describe(files, options, &memory) else { return };
    let grid = described.grid;
    if grid.size.as_u64vec2().element_product() > MOST_SAMPLES.into() {
        return;
    }
    let Ok(opened) = open(files, options, &memory, &Events { progress: &|_| (), preview: Some(&drop) }) else { return };
    let terrain = Arc::new(opened.terrain);
    assert_eq!((terrain.grid.size, terrain.summary.voids), (grid.size, described.summary.voids));
    assert!(!terrain.read(0, IVec2::ZERO, grid.size).iter().any(|height| height.is_infinite()));
    assert!(!terrain.height(UVec2::ZERO).is_infinite());
    let mut mesher = Mesher::new(terrain, Goal::View { detail: Detail::default(), focal_length: 100.0 }, 1.0);
    Mesh::weld(&grid, &mesher.update(glam::DVec3::ZERO), 1.0);
    _ = elevation::read_drape(&files[0], &grid);
}
