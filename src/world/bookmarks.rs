//! Views with names: the user's, and the demo's own.

use glam::DVec3;

use super::{Earth, World};
use crate::generate::citadel;
use crate::navigation::Camera;

/// In metres. Going to a place and back on one grid moves a point by less.
const SAME_PLACE: f64 = 0.05;

#[derive(Clone, Debug, PartialEq)]
pub struct Bookmark {
    pub name: String,
    /// With no exaggeration.
    pub camera: Camera,
}

impl World {
    /// Of the view as it stands.
    pub fn bookmark(&self, name: String) -> Bookmark {
        let eye = self.camera.eye - self.lift_at(self.camera.eye);
        Bookmark { name, camera: Camera { eye, ..self.camera } }
    }

    /// As high above the ground as when the bookmark was made, whatever the exaggeration.
    pub fn camera_at(&self, bookmark: &Bookmark) -> Camera {
        Camera { eye: bookmark.camera.eye + self.lift_at(bookmark.camera.eye), ..bookmark.camera }
    }

    /// Keeps the camera and the bookmarks over their places when the grid of `X,Y,Z` has changed since `old`, as when a
    /// mosaic gains a tile. Returns whether that changed the camera's coordinates.
    pub fn keep_places(&mut self, old: &Earth, bookmarks: &mut [Bookmark]) -> bool {
        let (new, before) = (self.earth().clone(), self.camera);
        let cameras = bookmarks.iter_mut().map(|bookmark| &mut bookmark.camera);
        for Camera { eye, .. } in cameras.chain(&mut self.home).chain(&mut self.frozen).chain([&mut self.camera]) {
            let moved = old.place(*eye).and_then(|place| new.point(place, eye.y));
            *eye = moved.filter(|moved| moved.distance(*eye) > SAME_PLACE).unwrap_or(*eye);
        }
        self.camera != before
    }

    /// The demo's, if it is what is open.
    pub fn sights(&self) -> Vec<Bookmark> {
        let content = self.content();
        let (Some((town, _)), Some(&deepest)) = (self.layers().models().next(), content.route.last()) else {
            return Vec::new();
        };
        let place = |point: glam::Vec3| town.transform.place + point.as_dvec3();
        let sights = citadel::SIGHTS.map(|(name, eye, target)| (name, Camera::looking_at(place(eye), place(target))));
        let all = sights.into_iter().chain([("The labyrinth", deepest)]);
        all.map(|(name, camera)| Bookmark { name: name.into(), camera }).collect()
    }

    /// How far exaggeration raises what stands at a point.
    fn lift_at(&self, point: DVec3) -> DVec3 {
        let [shown, plain] = [self.layers(), &self.layers().true_to_scale()].map(|layers| layers.surface_height(point));
        DVec3::Y * shown.zip(plain).map_or(0.0, |(shown, plain)| shown - plain)
    }
}
