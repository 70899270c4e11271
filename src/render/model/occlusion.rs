//! Two-phase hierarchical-Z occlusion culling (Haar and Aaltonen 2015), on the CPU. It is for software adapters, where
//! a triangle costs ten times more to send than to test.
//!
//! What could be seen in the last frame is drawn first. Its depths are read back, and of the other triangles only those
//! that may still win a sample follow. The last frame is only a guess at the occluders, so nothing is ever missing.

use std::sync::{Arc, LazyLock};

use glam::{Mat3, Mat3A, Vec2, Vec3, vec2, vec3a};
use rayon::prelude::*;

use crate::geometry::Aabb;
use crate::navigation::View;
use crate::render::cache::GpuCache;
use crate::render::depths::DepthReader;
use crate::render::fault::GpuError;
use crate::render::gpu::Gpu;
use crate::render::pass::RenderPass;
use crate::render::pipeline::{Phase, Variant, shader};
use crate::render::readback::Readback;
use crate::render::recording::{Recording, batches};
use crate::render::target::{Output, Target};
use crate::scene::Scene;
use crate::visibility::occlusion::{DepthPyramid, ScreenMapping};
use crate::world::MeshDraw;

pub const SHADER: &str = shader!("screen", "depths", "farthest");

/// After a cut the guess is poor. Once this many more triangles have passed, they are drawn to hide the rest.
const WORTH_READING: usize = 20_000;
/// That number doubles up to this, since a view in which many pass has little to hide them.
const MOST_UNREAD: usize = 80_000;
/// Triangles are tested about this many at a time.
const ROUND: usize = 60_000;
/// Clusters that are first tested as one.
const GROUP: usize = 8;

/// Where a pixel's samples lie in it, by the standard pattern of Vulkan, Direct3D and Metal.
const ONE_SAMPLE: [Vec2; 1] = [vec2(0.5, 0.5)];
const FOUR_SAMPLES: [Vec2; 4] = [vec2(0.375, 0.125), vec2(0.875, 0.375), vec2(0.125, 0.625), vec2(0.625, 0.875)];

/// Of its own, so that a frame never queues behind the terrain's worker or a file that is being read.
static POOL: LazyLock<rayon::ThreadPool> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().build().expect("threads can be started"));

pub(super) struct OcclusionCuller {
    /// For each triangle, whether it passed its last test.
    seen: GpuCache<Scene, Vec<bool>>,
    reader: DepthReader,
    /// Each pixel's farthest sample, where the depths can't simply be copied.
    farthest: Option<Target>,
    readback: Readback,
}

/// Some of a mesh's triangles, by their numbers in its scene.
pub(super) struct Picked<'a> {
    pub mesh: &'a MeshDraw,
    pub triangles: Vec<u32>,
}

impl OcclusionCuller {
    pub fn new(gpu: &Gpu, globals: &wgpu::BindGroupLayout) -> Self {
        let reader = DepthReader::new(gpu, "farthest depth", SHADER, globals, None);
        Self { seen: GpuCache::default(), reader, farthest: None, readback: Readback::default() }
    }

    pub fn forget_dropped(&mut self) {
        self.seen.forget_dropped();
    }

    /// Hands `list` those of the meshes' triangles that may be seen, in a few batches, and returns their number.
    /// The meshes stand at one origin, and are best given nearest first.
    pub fn draw(
        &mut self,
        recording: &mut Recording,
        (view, origin, matrix): (&View, [Vec3; 2], Mat3),
        meshes: &[MeshDraw],
        mut list: impl FnMut(&mut Recording, &[Picked]),
    ) -> usize {
        let screen = screen_mapping(view, recording, origin, matrix);
        let count = |picked: &[Picked]| picked.iter().map(|own| own.triangles.len()).sum::<usize>();
        let mut picked = Vec::new();
        for mesh in meshes {
            let seen = self.seen(&mesh.scene);
            picked.push(Picked {
                mesh,
                triangles: mesh.triangles.clone().filter(|&number| seen[number as usize]).collect(),
            });
        }
        let mut sent = 0;
        let mut worth_reading = WORTH_READING;
        let mut rounds = batches(meshes, ROUND, |mesh| mesh.triangles.len()).peekable();
        loop {
            list(recording, &picked);
            sent += count(&std::mem::take(&mut picked));
            if rounds.peek().is_none() {
                return sent;
            }
            // A device that has failed reports it by itself.
            let Ok((pixels, stride)) = self.read(recording) else { return sent };
            let depths = DepthPyramid::new(recording.target.size, bytemuck::cast_slice(&pixels), stride);
            while let Some(round) = rounds.next_if(|_| count(&picked) < worth_reading) {
                let passed: Vec<_> =
                    POOL.install(|| round.par_iter().map(|mesh| passing(mesh, &depths, &screen)).collect());
                for (mesh, passed) in round.iter().zip(passed) {
                    let seen = self.seen(&mesh.scene);
                    let triangles = passed.iter().copied().filter(|&triangle| !seen[triangle as usize]).collect();
                    picked.push(Picked { mesh, triangles });
                    seen[mesh.triangles.start as usize..mesh.triangles.end as usize].fill(false);
                    passed.into_iter().for_each(|triangle| seen[triangle as usize] = true);
                }
            }
            worth_reading = MOST_UNREAD.min(2 * worth_reading);
        }
    }

    fn seen(&mut self, scene: &Arc<Scene>) -> &mut [bool] {
        self.seen.get(scene, || vec![false; scene.triangles().len()])
    }

    /// Draws what has been listed, and waits for its depths.
    fn read(&mut self, recording: &mut Recording) -> Result<(wgpu::BufferView, usize), GpuError> {
        recording.flush();
        let (gpu, target) = (recording.gpu, recording.target);
        let mut depths = target.depths(gpu);
        if target.output.samples() > 1 || target.output.has_stencil(gpu) {
            self.farthest.take_if(|farthest| farthest.size != target.size);
            let farthest = self.farthest.get_or_insert_with(|| Target::new(gpu, target.size, Output::Depth));
            let mut pass = Recording::new(gpu, farthest, recording.globals, None);
            pass.begin(RenderPass::FARTHEST_DEPTH);
            pass.set(self.reader.state(gpu, target, Variant::new(Output::Depth, Phase::Shading), None));
            pass.draw_vertices(3);
            recording.draw_calls += pass.finish();
            depths = &farthest.view;
        }
        self.readback.read(gpu, depths.texture())
    }
}

fn screen_mapping(
    view: &View,
    Recording { target, jitter, .. }: &Recording,
    origin: [Vec3; 2],
    matrix: Mat3,
) -> ScreenMapping {
    // A draft's target is smaller than the tile.
    let scale = target.size.as_dvec2() / view.tile().size.as_dvec2();
    let centre = ((view.axis() - view.tile().first.as_dvec2()) * scale).as_vec2();
    let focal = (view.focal_length() * scale).as_vec2();
    let from_view = Mat3A::from_cols(
        vec3a(focal.x, 0.0, 0.0),
        vec3a(0.0, -focal.y, 0.0),
        -(centre + jitter).extend(1.0).to_vec3a(),
    );
    let from_offset =
        from_view * Mat3A::from_quat(view.camera.world_from_view().as_quat().inverse()) * Mat3A::from(matrix);
    // Under a long enough lens, rounding alone moves a point by part of a pixel.
    let rounding = 4.0 * f32::EPSILON * focal.y;
    let samples = if target.output.samples() > 1 { &FOUR_SAMPLES[..] } else { &ONE_SAMPLE[..] };
    ScreenMapping { from_offset, origin, near: view.near as f32, samples, rounding }
}

/// Those of a mesh's triangles that may be seen.
#[multiversion::multiversion(targets = "simd")]
fn passing(mesh: &MeshDraw, depths: &DepthPyramid, screen: &ScreenMapping) -> Vec<u32> {
    let clusters: Vec<_> = mesh.scene.clusters_in(mesh.triangles.clone()).collect();
    let mut passed = Vec::new();
    for group in clusters.chunks(GROUP) {
        if depths.hides_box(screen, group.iter().fold(Aabb::EMPTY, |all, (own, _)| all.union(*own))) {
            continue;
        }
        for (bounds, triangles) in group {
            if depths.hides_box(screen, *bounds) {
                continue;
            }
            let mut covering = u32::MAX;
            if screen.is_speck(*bounds) {
                covering = screen.may_cover_samples(triangles.clone().map(|triangle| mesh.scene.corners(triangle)));
            }
            for (lane, triangle) in triangles.clone().enumerate() {
                if covering >> lane & 1 != 0 && !depths.hides_triangle(screen, mesh.scene.corners(triangle)) {
                    passed.push(triangle);
                }
            }
        }
    }
    passed
}
