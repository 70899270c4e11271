//! The finest mip level that the GPU will sample of each texture, from the texel density of the faces that use it.
//!
//! A face that is turned away only samples coarser levels. So it is enough to know how near each part of a mesh comes,
//! and the fewest texels that a metre of it has.

use std::collections::HashMap;
use std::sync::Arc;

use glam::{Affine3, DVec3, Vec3};
use rayon::prelude::*;

use crate::geometry::{Aabb, Containment, Frustum, stretch};
use crate::navigation::View;
use crate::scene::{Scene, Vertex};
use crate::world::model::LodModel;

/// A mesh is cut into about this many runs of triangles, unless they would be shorter than this.
const RUNS: usize = 8192;
const SHORTEST_RUN: usize = 64;
/// The share of a patch's area that may be less dense than it is taken to be. Scans have slivers with no texels at all.
const OUTLIERS: f32 = 1.0 / 32.0;
/// The most that any adapter is asked for.
const ANISOTROPY: f32 = 8.0;

/// The faces with one texture, in a run of neighbouring triangles.
struct TexturedPatch {
    texture: u32,
    bounds: Aabb,
    /// Texels a metre, at full detail.
    density: f32,
}

/// A view, in a model's local space.
pub struct LocalView {
    eye: Vec3,
    forward: Vec3,
    frustum: Frustum,
    focal_length: f32,
    /// The least depth in the image for a unit of distance.
    corner_cosine: f32,
}

impl LocalView {
    pub fn new(view: &View) -> Self {
        Self {
            eye: view.camera.eye.as_vec3(),
            forward: (view.world_from_view() * DVec3::NEG_Z).as_vec3(),
            frustum: view.frustum(DVec3::ZERO),
            focal_length: view.focal_length() as f32,
            corner_cosine: view.lens().spread.extend(1.0).length_recip(),
        }
    }

    /// As if it could be turned to face anything.
    pub fn all_round(self) -> Self {
        Self { forward: Vec3::ZERO, frustum: Frustum::from_planes([]), ..self }
    }

    /// The least that a pixel spans in a box, if that is in view.
    fn pixel_metres(&self, bounds: Aabb) -> Option<f32> {
        if self.frustum.test_box(bounds, self.frustum.all_planes()) == Containment::Outside {
            return None;
        }
        let nearest = Vec3::select(self.forward.cmplt(Vec3::ZERO), bounds.max, bounds.min);
        let depth = (nearest - self.eye).dot(self.forward);
        Some(depth.max(bounds.distance_squared(self.eye).sqrt() * self.corner_cosine) / self.focal_length)
    }
}

/// The patches of a model's resident chunks, by each one's address.
#[derive(Default)]
pub struct TexelDensities(HashMap<usize, (Arc<Scene>, Vec<TexturedPatch>)>);

impl TexelDensities {
    /// Measures the chunks that are new, and forgets those that have gone.
    pub fn update(&mut self, model: &LodModel) {
        let mut known = std::mem::take(&mut self.0);
        for chunk in model.meshes.iter().flat_map(|mesh| &mesh.chunks) {
            let address = Arc::as_ptr(&chunk.scene).addr();
            let measured = || (chunk.scene.clone(), patches(&chunk.scene, model));
            self.0.insert(address, known.remove(&address).unwrap_or_else(measured));
        }
    }

    /// For each texture, the level at which a texel is as large as a pixel where it is seen largest. It is infinite
    /// for one that is not seen, and below zero for one that is magnified.
    pub fn levels_sampled(&self, model: &LodModel, views: &[LocalView]) -> Vec<f32> {
        let mut texels_a_pixel = vec![f32::INFINITY; model.textures.len()];
        let mut sample = |patch: &TexturedPatch, pixel_units: f32| {
            let least = &mut texels_a_pixel[patch.texture as usize];
            *least = least.min(patch.density * pixel_units);
        };
        for mesh in &model.meshes {
            let patches = || mesh.chunks.iter().flat_map(|chunk| &self.0[&Arc::as_ptr(&chunk.scene).addr()].1);
            for view in if patches().next().is_some() { views } else { &[] } {
                let mut most_magnified = 0.0_f32;
                mesh.instances.cull(&view.frustum, view.eye, |copies, magnification| {
                    if let Some(magnification) = magnification.filter(|_| copies.len() > 1) {
                        most_magnified = most_magnified.max(magnification);
                        return;
                    }
                    let transform: Affine3 = mesh.instances.transforms()[copies.start as usize];
                    let scale = stretch(transform.matrix3.as_dmat3()) as f32;
                    for patch in patches() {
                        if let Some(metres) = view.pixel_metres(patch.bounds.transformed(transform)) {
                            sample(patch, metres / scale);
                        }
                    }
                });
                if most_magnified > 0.0 {
                    patches()
                        .for_each(|patch| sample(patch, view.corner_cosine / (most_magnified * view.focal_length)));
                }
            }
        }
        texels_a_pixel.into_iter().map(f32::log2).collect()
    }
}

struct TexturedFace {
    texture: u32,
    density: f32,
    area: f32,
    corners: [Vec3; 3],
}

fn patches(scene: &Scene, model: &LodModel) -> Vec<TexturedPatch> {
    let faces = |triangle: &[u32; 3]| {
        let corners = triangle.map(|index| &scene.vertices()[index as usize]);
        let material = corners[0].material as usize;
        let textures = [model.scene.materials()[material].texture].into_iter().chain(model.optics.of(material).maps);
        textures.filter_map(move |texture| {
            let (density, area) = measure(corners, model.textures.get(texture? as usize)?.size.as_vec2());
            Some(TexturedFace { texture: texture?, density, area, corners: corners.map(|corner| corner.position) })
        })
    };
    let runs = scene.triangles().par_chunks((scene.triangles().len() / RUNS).max(SHORTEST_RUN));
    let patches_of = |run: &[[u32; 3]]| {
        let mut faces: Vec<_> = run.iter().flat_map(faces).collect();
        faces.sort_unstable_by_key(|face| (face.texture, face.density.to_bits()));
        faces.chunk_by(|a, b| a.texture == b.texture).map(patch).collect::<Vec<_>>()
    };
    runs.flat_map_iter(patches_of).collect()
}

/// Of faces with one texture, the least dense first.
fn patch(faces: &[TexturedFace]) -> TexturedPatch {
    let mut spare_area = OUTLIERS * faces.iter().map(|face| face.area).sum::<f32>();
    let first_counted = faces.iter().find(|face| {
        spare_area -= face.area;
        spare_area < 0.0
    });
    TexturedPatch {
        texture: faces[0].texture,
        bounds: Aabb::around(faces.iter().flat_map(|face| face.corners)),
        density: first_counted.unwrap_or(&faces[0]).density,
    }
}

/// A triangle's density and its area. The map from its plane to texels has two singular values: an anisotropic filter
/// follows the lesser, so far as their ratio allows.
fn measure([a, b, c]: [&Vertex; 3], size: glam::Vec2) -> (f32, f32) {
    let [ab, ac] = [b, c].map(|corner| (corner.position - a.position).as_dvec3());
    let [texels_ab, texels_ac] = [b, c].map(|corner| ((corner.uv - a.uv) * size).as_dvec2());
    let twice_area_squared = ab.cross(ac).length_squared();
    // The sum and the product of their squares.
    let sum = (texels_ab.length_squared() * ac.length_squared() + texels_ac.length_squared() * ab.length_squared()
        - 2.0 * texels_ab.dot(texels_ac) * ab.dot(ac))
        / twice_area_squared;
    let product = texels_ab.perp_dot(texels_ac).powi(2) / twice_area_squared;
    let greater = sum / 2.0 + (sum * sum / 4.0 - product).max(0.0).sqrt();
    let density = ((product / greater).sqrt() as f32).max(greater.sqrt() as f32 / ANISOTROPY);
    (if density.is_finite() { density } else { 0.0 }, twice_area_squared.sqrt() as f32 / 2.0)
}
