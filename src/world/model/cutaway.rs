//! Hidden objects and the section plane.
//!
//! They make another model, without those triangles. So nothing that draws, culls, picks or collides has to know of
//! them, and what is gone can't hide or block anything.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use glam::{Affine3, Vec3};
use rayon::prelude::*;

use super::data::{Chunk, Lod, LodMesh, LodModel, StreamedLod};
use crate::config::{Cutaway, typed};
use crate::geometry::{Aabb, Plane};
use crate::scene::{ObjectId, ObjectRuns, Scene};
use crate::stream::{Job, Progress, Wake, file};
use crate::visibility::Limits;
use crate::visibility::instances::InstanceTree;

/// An instance that the plane passes through needs a mesh of its own, unless another is cut alike. Past this many
/// meshes, or triangles in them, the rest are left out whole.
const MOST_CUT_MESHES: usize = 4096;
const MOST_CUT_TRIANGLES: usize = 4_000_000;

/// What a model was cut from, and how.
pub(super) struct CutFrom {
    whole: Arc<LodModel>,
    settings: Cutaway,
}

/// A [`Cutaway`], worked out for one model.
pub(super) struct CutawayTest {
    /// For each object and for each material.
    shows_object: Vec<bool>,
    shows_material: Vec<bool>,
    shows_unnamed: bool,
    /// What is behind it goes.
    plane: Option<Plane>,
}

/// A name stands for its parts too: `House` for `House/Door`.
fn with_parents(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(at, _)| &name[..at]).chain([name])
}

impl CutawayTest {
    fn new(settings: &Cutaway, model: &LodModel) -> Self {
        let names = &model.scene.objects().names;
        let among = |listed: &[String]| {
            let listed: HashSet<_> = listed.iter().map(String::as_str).collect();
            Vec::from_iter(names.iter().map(|name| with_parents(name).any(|name| listed.contains(name))))
        };
        let (hidden, isolated) = (among(&settings.hide), among(&settings.isolate));
        // Names that were meant for another file must not leave this one blank.
        let isolates = isolated.contains(&true);
        let materials = model.scene.materials().iter();
        Self {
            shows_object: hidden
                .iter()
                .zip(isolated)
                .map(|(hidden, isolated)| !hidden && isolated == isolates)
                .collect(),
            shows_material: materials.map(|material| !settings.hide_materials.contains(&material.name)).collect(),
            shows_unnamed: !isolates,
            plane: section_plane(settings, model.bounds),
        }
    }

    fn shows(&self, object: Option<ObjectId>) -> bool {
        object.map_or(self.shows_unnamed, |object| self.shows_object[object.0 as usize])
    }

    fn shows_material_of(&self, scene: &Scene, triangle: u32) -> bool {
        let [corner, ..] = scene.triangles()[triangle as usize];
        self.shows_material[scene.vertices()[corner as usize].material as usize]
    }

    /// A node of a streamed model, whose triangles are no object's.
    pub fn of_piece(&self, piece: Scene) -> Scene {
        piece.cut(|triangle| self.shows_material_of(&piece, triangle), self.plane).unwrap_or(piece)
    }

    fn of_main(self: &Arc<Self>, model: &LodModel, limits: Limits) -> LodMesh {
        let (mesh, scene) = (&model.meshes[0], &model.scene);
        let chunk = |scene: Scene| vec![Chunk::new(scene.into(), 0, limits)];
        if let Some(lod) = model.streamed() {
            let lod = StreamedLod { cut: Some(self.clone()), ..StreamedLod::new(lod.file.clone()) };
            let chunks = chunk(self.of_piece(Scene::clone(scene)));
            return LodMesh { instances: mesh.instances.clone(), chunks, lod: Some(Lod::Streamed(lod)) };
        }
        let keeps = |triangle: u32| {
            self.shows(scene.objects().triangles.get(triangle as usize)) && self.shows_material_of(scene, triangle)
        };
        match scene.cut(keeps, self.plane) {
            Some(cut) => LodMesh { instances: mesh.instances.clone(), chunks: chunk(cut), lod: None },
            None => mesh.clone(),
        }
    }

    /// The copies of a mesh that are shown, by the plane that cuts them in the mesh's own space, if one does.
    fn sort_copies(&self, mesh: &LodMesh) -> BTreeMap<Option<[u32; 4]>, Vec<usize>> {
        let corners = mesh.chunks[0].scene.bounds().corners();
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for (copy, &transform) in mesh.instances.transforms().iter().enumerate() {
            let plane = self.plane.map(|plane| plane.seen_by(transform));
            let behind = plane.map_or(0, |plane| corners.iter().filter(|&&at| plane.distance(at) < 0.0).count());
            if behind < corners.len() && self.shows(mesh.instances.objects().get(copy)) {
                // Adding zero makes −0 and 0 alike.
                let bits = |plane: Plane| (plane.normal.extend(plane.offset) + 0.0).to_array().map(f32::to_bits);
                alike.entry(plane.filter(|_| behind > 0).map(bits)).or_default().push(copy);
            }
        }
        alike
    }

    /// `None` if nothing is left of them.
    fn of_copies(&self, mesh: &LodMesh, plane: Option<[u32; 4]>, copies: &[usize], limits: Limits) -> Option<LodMesh> {
        let scene = &mesh.chunks[0].scene;
        let plane = plane.map(|bits| bits.map(f32::from_bits));
        let plane = plane.map(|[x, y, z, offset]| Plane { normal: Vec3::new(x, y, z), offset });
        let mut kept = mesh.clone();
        if let Some(cut) = scene.cut(|triangle| self.shows_material_of(scene, triangle), plane) {
            kept.chunks = vec![Chunk::new(cut.into(), 0, limits)];
            kept.lod = None;
        }
        let bounds = kept.chunks[0].scene.bounds();
        if bounds.is_empty() {
            return None;
        }
        let transforms = copies.iter().map(|&copy| -> Affine3 { mesh.instances.transforms()[copy] });
        let objects: ObjectRuns = mesh.instances.objects().select(copies.iter().copied());
        Some(LodMesh { instances: InstanceTree::of_objects(bounds, transforms, &objects).into(), ..kept })
    }
}

/// In the model's local space, facing what is kept.
fn section_plane(settings: &Cutaway, bounds: Aabb) -> Option<Plane> {
    let outwards = settings.section?.outwards();
    let reach = bounds.size().dot(outwards.abs()) * (0.5 - settings.section_depth);
    Some(Plane::through(bounds.centre() + outwards * reach, -outwards))
}

impl LodModel {
    /// As it is with nothing hidden or cut away.
    pub fn whole(self: &Arc<Self>) -> &Arc<Self> {
        self.cut_from.as_ref().map_or(self, |from| &from.whole)
    }

    /// It keeps its bounds, so that the plane, the first view and the speed of flight stay as they are.
    fn cut(self: &Arc<Self>, settings: &Cutaway, limits: Limits, progress: Progress) -> Arc<Self> {
        let mut whole = self.whole().clone();
        if !settings.is_in_use() {
            return whole;
        }
        if let Some(lod) = whole.streamed().filter(|lod| lod.reach.is_some()) {
            // The nodes that it has read would take as much memory again.
            let lod = Lod::Streamed(StreamedLod::new(lod.file.clone()));
            let coarsest = Chunk::new(whole.scene.clone(), 0, limits);
            let main = &mut Arc::make_mut(&mut whole).meshes[0];
            main.chunks = vec![coarsest];
            main.lod = Some(lod);
        }
        let cut = Arc::new(CutawayTest::new(settings, &whole));
        let main = cut.of_main(&whole, limits);
        progress(0.5);

        let (mut groups, mut cut_meshes, mut cut_triangles) = (Vec::new(), 0, 0);
        for mesh in &whole.meshes[1..] {
            for (plane, copies) in cut.sort_copies(mesh) {
                if plane.is_some() {
                    cut_meshes += 1;
                    cut_triangles += mesh.chunks[0].scene.triangles().len();
                }
                if plane.is_none() || cut_meshes <= MOST_CUT_MESHES && cut_triangles <= MOST_CUT_TRIANGLES {
                    groups.push((mesh, plane, copies));
                }
            }
        }
        let copied = groups.par_iter().filter_map(|(mesh, plane, copies)| {
            progress(0.75);
            cut.of_copies(mesh, *plane, copies, limits)
        });
        let scene = if whole.is_streamed() { whole.scene.clone() } else { main.chunks[0].scene.clone() };
        let meshes = rayon::iter::once(main).chain(copied).collect();
        let cut_from = Some(CutFrom { whole: whole.clone(), settings: settings.clone() }.into());
        Self { scene, meshes, cut_from, ..Self::clone(&whole) }.into()
    }

    /// Says which of the names in the settings it can't act on.
    pub fn check_names(&self, settings: &Cutaway) -> Vec<String> {
        if !settings.is_in_use() {
            return Vec::new();
        }
        let objects = Vec::from_iter(self.scene.objects().names.iter().flat_map(|name| with_parents(name)));
        let materials = Vec::from_iter(self.scene.materials().iter().map(|material| material.name.as_str()));
        let mut warnings = Vec::new();
        let lists = [(&settings.hide, &objects), (&settings.isolate, &objects), (&settings.hide_materials, &materials)];
        for ((listed, known), kind) in lists.into_iter().zip(["object", "object", "material"]) {
            for name in listed.iter().filter(|name| !known.contains(&name.as_str())) {
                let advice = match typed::nearest(name, known.iter().copied()) {
                    _ if name.contains(',') => r#" Write several as ["one", "two"]."#.into(),
                    "" => String::new(),
                    nearest => format!(" The nearest is \"{nearest}\"."),
                };
                warnings.push(file::printable(&format!("The model has no {kind} named \"{name}\".{advice}")));
            }
        }
        if self.is_streamed() && !(settings.hide.is_empty() && settings.isolate.is_empty()) {
            warnings.push("Of a streamed model, only instances are hidden by name. Raise memory.budget.".into());
        }
        warnings
    }
}

type CuttingJob = Job<(Arc<LodModel>, Cutaway), Arc<LodModel>>;

/// Cuts a model anew whenever the settings change.
pub(super) struct Cutter {
    /// Most models are never cut, and need no thread for it.
    job: Option<CuttingJob>,
    asked: Cutaway,
}

impl Cutter {
    pub fn new(model: &LodModel) -> Self {
        Self { job: None, asked: model.cut_from.as_ref().map(|from| from.settings.clone()).unwrap_or_default() }
    }

    /// A newly cut model, once there is one.
    pub fn update(
        &mut self,
        model: &Arc<LodModel>,
        (settings, limits): (&Cutaway, Limits),
        wake: &Wake,
        waits: bool,
    ) -> Result<Option<Arc<LodModel>>, String> {
        if self.asked != *settings && (self.asked.is_in_use() || settings.is_in_use()) {
            let job = self.job.get_or_insert_with(|| {
                Job::start("cutting the model", wake.clone(), move |(model, settings): (Arc<LodModel>, _), task| {
                    Ok(model.cut(&settings, limits, &|share| task.report("Cutting", share)))
                })
            });
            job.ask((model.clone(), settings.clone()));
            self.asked = settings.clone();
        }
        let Some(job) = &self.job else { return Ok(None) };
        if waits {
            job.wait();
        }
        job.take()
    }

    pub fn is_settled(&self) -> bool {
        self.job.as_ref().is_none_or(Job::is_idle)
    }
}
