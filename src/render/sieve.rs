//! Occlusion culling for software adapters, where a triangle costs ten times more to send than to test.
//!
//! What could be seen in the last frame is drawn first. Its depths are read back, and of the other triangles only those
//! that may still win a sample follow. The last frame is only a guess at the occluders, so nothing is ever missing.

use std::sync::{Arc, LazyLock};

use glam::{Mat3A, Vec3, vec3a};
use rayon::prelude::*;

use super::depths::DepthReader;
use super::fault::GpuError;
use super::gpu::Gpu;
use super::mirror::Mirror;
use super::pieces::{Picked, Piece};
use super::pipeline::{Layer, Variant, shader};
use super::readback::Readback;
use super::recording::{Recording, in_lots};
use super::target::{Canvas, Output, Target};
use crate::geometry::Aabb;
use crate::scene::Scene;
use crate::visibility::occlusion::{DepthPyramid, Projection};
use crate::world::View;

pub(super) const SHADER: &str = shader!("screen", "depths", "farthest");

/// After a cut the guess is poor. Once this many more triangles have passed, they are drawn to hide the rest.
const WORTH_READING: usize = 20_000;
/// Triangles are tested about this many at a time.
const ROUND: usize = 60_000;
/// Clusters that are first tested as one.
const GROUP: usize = 8;

/// Of its own, so that a frame never queues behind the terrain's worker or a file that is being read.
static POOL: LazyLock<rayon::ThreadPool> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().build().expect("threads can be started"));

pub(super) struct Sieve {
    /// For each triangle, whether it passed its last test.
    seen: Mirror<Scene, Vec<bool>>,
    reader: DepthReader,
    /// Each pixel's farthest sample, where it has several.
    farthest: Option<Target>,
    readback: Readback,
}

impl Sieve {
    pub fn new(gpu: &Gpu, globals: &wgpu::BindGroupLayout) -> Self {
        let reader = DepthReader::new(gpu, SHADER, globals, None);
        Self { seen: Mirror::default(), reader, farthest: None, readback: Readback::default() }
    }

    /// Hands `list` those of the pieces' triangles that may be seen, in a few lots, and returns their number.
    /// The pieces have one origin, and are best given nearest first.
    pub fn draw(
        &mut self,
        recording: &mut Recording,
        (view, origin): (&View, [Vec3; 2]),
        pieces: &[Piece],
        mut list: impl FnMut(&mut Recording, &Picked),
    ) -> usize {
        self.seen.prune();
        let (projection, mut picked, mut sent) = (projection(view, recording.target, origin), Picked::default(), 0);
        for piece in pieces {
            let seen = self.seen(piece.scene);
            picked.add(piece, piece.triangles.clone().filter(|&triangle| seen[triangle as usize]));
        }
        let mut rounds = in_lots(pieces, ROUND, |piece| piece.triangles.len()).peekable();
        while rounds.peek().is_some() {
            list(recording, &picked);
            sent += std::mem::take(&mut picked).triangles.len();
            // A device that has failed reports it by itself.
            let Ok((pixels, stride)) = self.read(recording) else { return sent };
            let depths = DepthPyramid::new(recording.target.size, bytemuck::cast_slice(&pixels), stride);
            while let Some(round) = rounds.next_if(|_| picked.triangles.len() < WORTH_READING) {
                let passed: Vec<_> =
                    POOL.install(|| round.par_iter().map(|piece| passing(piece, &depths, &projection)).collect());
                for (piece, passed) in round.iter().zip(passed) {
                    let seen = self.seen(piece.scene);
                    picked.add(piece, passed.iter().copied().filter(|&triangle| !seen[triangle as usize]));
                    seen[piece.triangles.start as usize..piece.triangles.end as usize].fill(false);
                    passed.into_iter().for_each(|triangle| seen[triangle as usize] = true);
                }
            }
        }
        list(recording, &picked);
        sent + picked.triangles.len()
    }

    fn seen(&mut self, scene: &Arc<Scene>) -> &mut [bool] {
        self.seen.get(scene, || vec![false; scene.triangles().len()])
    }

    /// Draws what has been listed, and waits for its depths.
    fn read(&mut self, recording: &mut Recording) -> Result<(wgpu::BufferView, usize), GpuError> {
        recording.end_pass(Canvas::Both);
        recording.submit();
        let (gpu, target) = (recording.gpu, recording.target);
        let mut depths = &target.depth;
        if target.output.samples() > 1 {
            self.farthest.take_if(|farthest| farthest.size != target.size);
            let farthest = self.farthest.get_or_insert_with(|| Target::new(gpu, target.size, Output::Depth));
            let mut pass = Recording::new(gpu, farthest, recording.globals, None);
            pass.set(self.reader.state(gpu, target, Variant::new(Output::Depth, Layer::Paint), None));
            pass.draw_vertices(3);
            recording.draw_calls += pass.finish(Canvas::Colour);
            depths = &farthest.view;
        }
        self.readback.read(gpu, depths.texture())
    }
}

fn projection(view: &View, target: &Target, origin: [Vec3; 2]) -> Projection {
    let (centre, lens) = (target.size.as_vec2() / 2.0, view.lens());
    let focal = centre / lens.spread;
    let from_view =
        Mat3A::from_cols(vec3a(focal.x, 0.0, 0.0), vec3a(0.0, -focal.y, 0.0), -centre.extend(1.0).to_vec3a());
    let from_offset = from_view * Mat3A::from_quat(view.camera.world_from_view().as_quat().inverse());
    // Under a long enough lens, rounding alone moves a point by part of a pixel.
    let sample_reach = if target.output.samples() > 1 { 0.5 } else { 0.0 } + 4.0 * f32::EPSILON * focal.y;
    Projection { from_offset, origin, near: lens.near, sample_reach }
}

/// Those of a piece's triangles that may be seen.
#[multiversion::multiversion(targets = "simd")]
fn passing(piece: &Piece, depths: &DepthPyramid, projection: &Projection) -> Vec<u32> {
    let (clusters, mut passed): (Vec<_>, _) = (piece.scene.clusters_in(piece.triangles.clone()).collect(), Vec::new());
    for group in clusters.chunks(GROUP) {
        if depths.hides_box(projection, group.iter().fold(Aabb::EMPTY, |all, (own, _)| all.union(*own))) {
            continue;
        }
        for (bounds, triangles) in group {
            if depths.hides_box(projection, *bounds) {
                continue;
            }
            for triangle in triangles.clone() {
                if !depths.hides_triangle(projection, piece.scene.corners(triangle)) {
                    passed.push(triangle);
                }
            }
        }
    }
    passed
}
