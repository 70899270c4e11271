//! Streamed against whole: with a budget of nothing, everything must come out as it does from memory.

mod cached;
mod damage;
mod drapes;
mod migration;
mod mosaics;
mod streams;

use std::fs;
use std::sync::Arc;

use glam::{DVec2, IVec2, dvec2, dvec3, uvec2};
use tempfile::TempDir;

use super::*;
use crate::terrain::{Detail, Goal, Heightfield, Mesh, Mesher, Voids};

const QUIET: Events = Events { progress: &|done| assert!((0.0..=1.0).contains(&done)), preview: None };

/// Hills and noise on both sides of sea level.
fn height(column: u32, row: u32) -> f32 {
    let (x, z) = (column as f32, row as f32);
    let noise = fastrand::Rng::with_seed(u64::from(row) << 32 | u64::from(column)).f32();
    90.0 * (x * 0.021 + z * 0.004).sin() + 40.0 * (z * 0.047).cos() + 0.1 * z + 2.0 * noise
}

fn land(size: UVec2) -> Heightfield {
    let is_lake = |at: UVec2| at.as_ivec2().distance_squared(IVec2::new(120, 70)) < 400;
    Heightfield::from_fn(size, dvec2(3.1, 4.7), |x, z| if is_lake(uvec2(x, z)) { f32::NAN } else { height(x, z) })
}

fn bits(heights: &[f32]) -> Vec<Option<u32>> {
    heights.iter().map(|height| (!height.is_nan()).then(|| height.to_bits())).collect()
}

fn heights(terrain: &Terrain) -> Vec<Option<u32>> {
    bits(&terrain.read(0, IVec2::ZERO, terrain.grid.size))
}

fn mesh(terrain: &Arc<Terrain>) -> Mesh {
    let goal = Goal::View { detail: Detail { pixel_error: 2.0, near: 4.0, ..Detail::default() }, focal_length: 200.0 };
    let eye = dvec3(terrain.grid.extent().x * 0.4, terrain.summary.max.into(), terrain.grid.extent().y * 0.6);
    Mesh::weld(&terrain.grid, &Mesher::new(terrain.clone(), goal, 1.0).update(eye), 1.0)
}

#[track_caller]
fn assert_same(found: Terrain, expected: Terrain) {
    let [found, expected] = [found, expected].map(|terrain| Arc::new(terrain.with_voids(Voids::Bridged)));
    assert_eq!((found.robust_range(), found.footprint()), (expected.robust_range(), expected.footprint()));
    let measured = |terrain: &Terrain| bits(&terrain.read_with(Voids::Holes, 0, IVec2::ZERO, terrain.grid.size));
    assert!(measured(&found) == measured(&expected), "the voids differ");
    assert_eq!(found.grid, expected.grid);
    assert!((found.summary.mean - expected.summary.mean).abs() < 1e-6);
    assert_eq!(Summary { mean: 0.0, ..found.summary }, Summary { mean: 0.0, ..expected.summary });
    assert!(heights(&found) == heights(&expected), "the heights differ");
    let (a, b) = (mesh(&found), mesh(&expected));
    assert!(!a.triangles.is_empty() && a.vertices == b.vertices && a.triangles == b.triangles, "the meshes differ");
    assert_eq!(found.fault(), None);
}

struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    fn field(&self, name: &str, field: &Heightfield) -> PathBuf {
        let fill = |row, heights: &mut [f32]| heights.copy_from_slice(field.row(row));
        write_rows(&self.path(name), &field.grid(), &fill, QUIET.progress).unwrap();
        self.path(name)
    }

    fn cache(&self) -> PathBuf {
        self.0.path().join("cache")
    }

    fn tiny(&self) -> TileBudget {
        TileBudget { budget_bytes: 1000, cache_folder: Some(self.cache()), cache_cap_bytes: 1 << 30 }
    }

    fn ample(&self) -> TileBudget {
        TileBudget { budget_bytes: 1 << 30, ..self.tiny() }
    }

    /// With a tile cache large enough to be quick.
    fn streamed(&self, files: &[PathBuf], options: &ReadOptions) -> Opened {
        let size = describe(files, options, &self.tiny()).unwrap().grid.size;
        let memory = TileBudget { budget_bytes: size.element_product() as usize * 15, ..self.tiny() };
        let opened = open(files, options, &memory, &QUIET).unwrap();
        assert!(opened.terrain.is_paged());
        opened
    }

    fn whole(&self, files: &[PathBuf], options: &ReadOptions) -> Opened {
        let opened = open(files, options, &self.ample(), &QUIET).unwrap();
        assert!(!opened.terrain.is_paged());
        opened
    }

    fn open(&self, path: &Path) -> Result<Opened, FileError> {
        open(&[path.to_owned()], &ReadOptions::default(), &self.tiny(), &QUIET)
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn grey(size: UVec2, level: impl Fn(u32, u32) -> u16) -> image::ImageBuffer<image::Luma<u16>, Vec<u16>> {
    image::ImageBuffer::from_fn(size.x, size.y, |x, y| [level(x, y)].into())
}

fn level(column: u32, row: u32) -> u16 {
    (height(column, row) * 100.0 + 20_000.0) as u16
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}
