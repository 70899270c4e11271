//! What a terrain layer knows of the other terrains, and its joins with them.

use std::sync::Arc;

use glam::{DMat3, DVec3, Vec3Swizzles};

use super::HeightSpan;
use super::worker::TerrainRequest;
use crate::geo::LevelFrame;
use crate::geometry::{Containment, Sphere};
use crate::navigation::View;
use crate::terrain::Terrain;
use crate::terrain::joins::{CutMask, JoinView, Joiner, Lie, PlacedTerrain, Rim};
use crate::terrain::shading::Landform;
use crate::world::{Layers, cached};

/// A block is this thick under its lowest ground, as a share of its width, and at most this many metres.
const THICKNESS: (f64, f64) = (0.03, 60_000.0);

struct Member {
    landform: Landform,
    /// Of its first sample, if it lies flat.
    place: DVec3,
    is_inset: bool,
}

/// All the terrains that are shown.
pub(in crate::world) struct TerrainSet {
    /// The finest first.
    terrains: Vec<Member>,
    pub span: HeightSpan,
    thickness: f64,
}

impl TerrainSet {
    pub fn of(layers: &Layers) -> Arc<Self> {
        let terrains = layers.finest_first().map(|(layer, ground)| Member {
            landform: ground.landform(),
            place: layer.transform.place,
            is_inset: ground.inset.is_some(),
        });
        let widths = layers.terrains().map(|(_, ground)| ground.subject.size().xz().min_element());
        let thickness = (widths.fold(0.0, f64::max) * THICKNESS.0).min(THICKNESS.1);
        Self { terrains: terrains.collect(), span: layers.height_span().unwrap_or_default(), thickness }.into()
    }

    /// Those whose mountains may shade one of them, the finest first. A finer inset lies within it or within its own base.
    pub(super) fn others(&self, own: &Arc<Terrain>) -> Vec<Landform> {
        let (finer, rest) = self.terrains.split_at(self.place_of(own));
        let others = finer.iter().filter(|member| !member.is_inset).chain(rest.iter().skip(1));
        others.map(|member| member.landform.clone()).collect()
    }

    fn place_of(&self, own: &Arc<Terrain>) -> usize {
        self.terrains.iter().position(|member| Arc::ptr_eq(&member.landform.terrain, own)).unwrap_or_default()
    }
}

#[derive(Clone)]
pub(super) struct Joins {
    pub cut: Option<Arc<CutMask>>,
    pub rim: Arc<Rim>,
}

/// Makes one terrain's joins, on its worker's thread.
pub(super) struct JoinWorker {
    pub set: Arc<TerrainSet>,
    own: usize,
    /// With the height scale and the refraction that it was made for.
    joiner: Option<((f64, Option<f64>), Joiner)>,
}

impl JoinWorker {
    pub fn new(set: Arc<TerrainSet>, own: &Arc<Terrain>) -> Self {
        Self { own: set.place_of(own), set, joiner: None }
    }

    /// The meshes are within `pixel_error`.
    pub fn joins(&mut self, request: &TerrainRequest, pixel_error: f64) -> Joins {
        let (set, height_scale) = (&self.set, request.height_scale);
        let joiner = cached(&mut self.joiner, (height_scale, request.refraction), || {
            let placed =
                set.terrains.iter().map(|Member { landform: Landform { terrain, surface, .. }, place, .. }| {
                    let lie = match surface.clone().zip(request.refraction) {
                        Some((surface, refraction)) => Lie::Curved { surface, refraction },
                        None => Lie::Flat(*place),
                    };
                    PlacedTerrain::new(terrain.clone(), lie, height_scale)
                });
            Joiner::new(placed.collect(), self.own)
        });
        let base = f64::from(set.span.range[0]) * height_scale - set.thickness;
        let view = JoinView {
            eye: request.shared_eye,
            focal_length: request.focal_length,
            pixel_error,
            base: request.sides_end.map(|lowest| base.max(lowest * height_scale)),
            is_parallel: request.is_parallel,
        };
        Joins { cut: joiner.cut(&view), rim: joiner.rim(&view).into() }
    }
}

/// A rim as it lies in one view's local space.
#[derive(Clone)]
pub struct RimDraw {
    pub rim: Arc<Rim>,
    /// From the eye to its origin, and what turns its offsets from there. Refraction is still to be added.
    pub origin: DVec3,
    pub turn: DMat3,
    pub shows_sides: bool,
}

impl RimDraw {
    pub(super) fn new(rim: Arc<Rim>, view: &View, frame: Option<LevelFrame>) -> Self {
        let (eye, turn) =
            frame.map_or((view.camera.eye, DMat3::IDENTITY), |frame| (frame.eye, frame.level_from_planet));
        let (frustum, origin) = (view.frustum(view.camera.eye), turn * (rim.origin - eye));
        let backwards = view.parallel.map(|_| (turn.transpose() * -view.camera.forward()).as_vec3());
        let to_eye = |point| backwards.unwrap_or((eye - rim.origin).as_vec3() - point);
        let shows_sides = rim.shows_sides(to_eye, |centre, radius| {
            let point = rim.origin + centre.as_dvec3();
            let centre = frame.map_or(point - eye, |frame| frame.offset(point)).as_vec3();
            !matches!(frustum.test_sphere(Sphere { centre, radius }, frustum.all_planes()), Containment::Outside)
        });
        Self { rim, origin, turn, shows_sides }
    }

    /// None of it is nearer to the eye than this.
    pub(in crate::world) fn clearance(&self) -> f64 {
        (f64::from(self.rim.clearance) - self.origin.length()).max(0.0)
    }
}
