//! Sphere sweeps and walking, over a scene's octree and a terrain's heights.
//!
//! Every move is a sweep, solved exactly in f64, so nothing is passed through at any speed. A sphere that
//! already overlaps a face is stopped only from going deeper, so nothing holds on to it either.

mod heights;
mod slide;
#[cfg(test)]
mod tests;
mod triangle;
mod walker;

use glam::{DAffine3, DVec3};

pub use heights::Heights;
pub use walker::{Gait, Walker};

use crate::geometry::{Aabb, Beam, stretch};
use crate::scene::Scene;
use crate::visibility::tree::Tree;

/// Positions that touch are this part of a radius apart at most.
const TOUCHING: f64 = 0.02;

/// What there is to bump into. Every face is solid from both sides, glass included.
#[derive(Clone, Copy, Default)]
pub struct Obstacles<'a> {
    /// A scene, and a tree made from it.
    pub scene: Option<(&'a Scene, &'a Tree)>,
    /// A [`Heightfield`](crate::terrain::Heightfield), a [`Terrain`](crate::terrain::Terrain), or heights of your own.
    pub terrain: Option<&'a dyn Heights>,
}

/// A sphere's move in world space. One with a negative radius, or a number that is not finite, meets nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sweep {
    /// Where its centre starts.
    pub from: DVec3,
    /// From the start to the end.
    pub motion: DVec3,
    /// In metres.
    pub radius: f64,
}

/// Where a [`Sweep`] first touches a face.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// The part of the motion that is free, from 0 to 1.
    pub fraction: f64,
    /// From the point of contact towards the sphere's centre.
    pub normal: DVec3,
}

/// What a sphere was tested against, in world space, for the overlay. Reuse it from frame to frame.
#[derive(Clone, Debug, Default)]
pub struct Contacts {
    /// The lowest and highest corners of the tree's leaves and the terrain's cells that were searched.
    pub cells: Vec<[DVec3; 2]>,
    /// The triangles that those offered, the touched ones included.
    pub candidates: Vec<[DVec3; 3]>,
    /// The triangles that the sphere meets, or all but meets.
    pub touched: Vec<[DVec3; 3]>,
}

/// A visitor of the triangles that lie near a sweep.
pub(crate) trait Search {
    /// The fraction of the motion that still matters.
    fn limit(&self) -> f64;
    /// Its corners are relative to the sweep's start.
    fn triangle(&mut self, corners: [DVec3; 3]);
    fn cell(&mut self, _corners: [DVec3; 2]) {}
    /// Whether to hear even of triangles whose own boxes are out of reach.
    const THOROUGH: bool = false;
}

struct FirstHit {
    sweep: Sweep,
    /// Contacts whose normals have a smaller y are passed through.
    least_rise: f64,
    hit: Option<Hit>,
}

impl Search for FirstHit {
    fn limit(&self) -> f64 {
        self.hit.map_or(1.0, |hit| hit.fraction)
    }

    fn triangle(&mut self, corners: [DVec3; 3]) {
        let hit = triangle::sweep(corners, self.sweep.motion, self.sweep.radius, self.limit());
        self.hit = hit.filter(|hit| hit.normal.y >= self.least_rise).or(self.hit);
    }
}

/// The nearest point, relative to the sphere's centre.
struct Nearest(DVec3);

impl Search for Nearest {
    fn limit(&self) -> f64 {
        1.0
    }

    fn triangle(&mut self, corners: [DVec3; 3]) {
        let point = triangle::nearest(corners);
        if point.length_squared() < self.0.length_squared() {
            self.0 = point;
        }
    }
}

struct Recorder<'a>(Sweep, &'a mut Contacts);

impl Search for Recorder<'_> {
    const THOROUGH: bool = true;

    fn limit(&self) -> f64 {
        1.0
    }

    fn triangle(&mut self, corners: [DVec3; 3]) {
        let Self(Sweep { from, motion, radius }, contacts) = self;
        let in_world = corners.map(|corner| corner + *from);
        contacts.candidates.push(in_world);
        if triangle::nearest(corners).length() <= *radius || triangle::sweep(corners, *motion, *radius, 1.0).is_some() {
            contacts.touched.push(in_world);
        }
    }

    fn cell(&mut self, corners: [DVec3; 2]) {
        if self.1.cells.last() != Some(&corners) {
            self.1.cells.push(corners);
        }
    }
}

/// Takes triangles from a space of their own into the world's, for another search.
struct Transforming<'a, S>(DAffine3, &'a mut S);

impl<S: Search> Search for Transforming<'_, S> {
    const THOROUGH: bool = S::THOROUGH;

    fn limit(&self) -> f64 {
        self.1.limit()
    }

    fn triangle(&mut self, corners: [DVec3; 3]) {
        self.1.triangle(corners.map(|corner| self.0.transform_vector3(corner)));
    }

    fn cell(&mut self, [low, high]: [DVec3; 2]) {
        let centre = self.0.transform_point3(low.midpoint(high));
        let half = self.0.matrix3.abs() * (high - low) / 2.0;
        self.1.cell([centre - half, centre + half]);
    }
}

/// Anything that can list its triangles near a sweep. Every query is built on that.
pub(crate) trait Collider: Sized {
    fn search<S: Search>(&self, sweep: Sweep, search: &mut S);

    /// As [`Self::search`], with this standing where `world_from_own` puts it.
    fn search_at<S: Search>(&self, world_from_own: DAffine3, sweep: Sweep, search: &mut S) {
        let own_from_world = world_from_own.inverse();
        let own = Sweep {
            from: own_from_world.transform_point3(sweep.from),
            motion: own_from_world.transform_vector3(sweep.motion),
            radius: sweep.radius * stretch(own_from_world.matrix3),
        };
        self.search(own, &mut Transforming(world_from_own, search));
    }

    /// Contacts whose normals have a y below `least_rise` are passed through.
    fn sweep_onto(&self, sweep: Sweep, least_rise: f64) -> Option<Hit> {
        let mut first = FirstHit { sweep, least_rise, hit: None };
        self.search(sweep, &mut first);
        first.hit
    }

    /// From `centre` to the nearest point of any face, if there is one within `radius`.
    fn nearest(&self, centre: DVec3, radius: f64) -> Option<DVec3> {
        let mut nearest = Nearest(DVec3::INFINITY);
        self.search(Sweep { from: centre, motion: DVec3::ZERO, radius }, &mut nearest);
        (nearest.0.length() < radius).then_some(nearest.0)
    }

    fn find_contacts(&self, sweep: Sweep, contacts: &mut Contacts) {
        contacts.cells.clear();
        contacts.candidates.clear();
        contacts.touched.clear();
        let sweep = Sweep { radius: sweep.radius * (1.0 + TOUCHING), ..sweep };
        self.search(sweep, &mut Recorder(sweep, contacts));
    }

    fn slide_sphere(&self, sweep: Sweep) -> DVec3 {
        let mut body = slide::Body { head: sweep.from, length: 0.0, radius: sweep.radius };
        body.free(self);
        body.slide(self, sweep.motion, |normal| normal);
        body.head
    }
}

impl Obstacles<'_> {
    /// The first thing that the sphere runs into.
    pub fn sweep(&self, sweep: Sweep) -> Option<Hit> {
        self.sweep_onto(sweep, f64::NEG_INFINITY)
    }

    /// Where a flying sphere ends up: it slides along what it meets, and first leaves anything that it overlaps.
    pub fn slide(&self, sweep: Sweep) -> DVec3 {
        self.slide_sphere(sweep)
    }

    /// Replaces `contacts` with what the sphere is near and what it touches, anywhere along its motion.
    pub fn contacts(&self, sweep: Sweep, contacts: &mut Contacts) {
        self.find_contacts(sweep, contacts);
    }
}

impl Collider for Obstacles<'_> {
    fn search<S: Search>(&self, sweep: Sweep, search: &mut S) {
        if sweep.radius < 0.0 || !(sweep.from + sweep.motion + sweep.radius).is_finite() {
            return;
        }
        if let Some((scene, tree)) = self.scene {
            let from = sweep.from - scene.origin();
            let beam = Beam::new(from, sweep.motion, sweep.radius);
            tree.along(&beam, |leaf, triangles| {
                search.cell([leaf.min, leaf.max].map(|corner| corner.as_dvec3() + scene.origin()));
                for triangle in triangles {
                    let [a, b, c] = scene.corners(triangle);
                    let bounds = Aabb { min: a.min(b).min(c), max: a.max(b).max(c) };
                    if S::THOROUGH || beam.entry(bounds, search.limit() as f32).is_some() {
                        search.triangle([a.as_dvec3() - from, b.as_dvec3() - from, c.as_dvec3() - from]);
                    }
                }
                search.limit() as f32
            });
        }
        if let Some(terrain) = self.terrain {
            heights::search(terrain, sweep, search);
        }
    }
}
