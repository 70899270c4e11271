//! Where the camera starts, and the flight that stands for ordinary use.

use glam::DVec3;

use super::model::LodModel;
use super::{Layer, World};
use crate::geometry::WorldBox;
use crate::navigation::framing::{self, FaceHit, Subject};
use crate::navigation::{Camera, CameraPath, Surroundings, View};

impl World {
    /// Sets the view to start from and to come home to. What is not given is chosen to suit.
    pub fn aim(&mut self, eye: Option<DVec3>, look_at: Option<DVec3>) {
        let given = || {
            let eye = eye.unwrap_or_else(|| self.first_view().eye);
            Camera::looking_at(eye, look_at.unwrap_or(self.layers().subject().centre()))
        };
        self.home = eye.or(look_at).map(|_| given());
        self.frozen = None;
        self.go_home();
    }

    pub fn go_home(&mut self) {
        self.camera = self.home.unwrap_or_else(|| self.first_view());
    }

    /// About twenty seconds long. It may read the disk.
    pub fn tour(&self) -> CameraPath {
        let layers = self.layers();
        match layers.models().next() {
            Some(_) if !self.content.route.is_empty() => CameraPath::through(self.route().map(|camera| (0.5, camera))),
            Some((layer, model)) => framing::tour_of_model(&PlacedModel(layer, model), &self.view()),
            None => framing::tour_of_ground(layers.subject(), |point| layers.read_ground_height(point)),
        }
    }

    /// The content's own views, which ride with its first model.
    fn route(&self) -> impl Iterator<Item = Camera> {
        let model = self.layers().models().next();
        let lift = model.map_or(DVec3::ZERO, |(layer, _)| layer.transform.origin() - layer.transform.place);
        self.content.route.iter().map(move |&camera| Camera { eye: camera.eye + lift, ..camera })
    }

    fn first_view(&self) -> Camera {
        let (layers, view) = (self.layers(), self.view());
        let of_model = |(layer, model): (&Layer, &std::sync::Arc<LodModel>)| {
            let clear = view.size.with_x(view.size.x.saturating_sub(2 * self.margin).max(view.size.x.div_ceil(3)));
            let outside = framing::around_box(layer.bounds(), &View { size: clear, ..view }, framing::THREE_QUARTERS);
            // A model that stands clear on the ground is the subject. One that is buried or elsewhere is not.
            let top = layer.transform.place.y + f64::from(model.bounds.max.y);
            let stands_clear = layers.ground().is_none()
                || layer.transform.footing.is_some_and(|footing| footing < top)
                    && layers.ground_height(layer.bounds().centre()).is_some()
                    && layers.ground_height(outside.eye).is_none_or(|ground| ground < outside.eye.y);
            stands_clear.then(|| framing::inside(&PlacedModel(layer, model), &view, outside).unwrap_or(outside))
        };
        let chosen = self.route().next().or_else(|| layers.models().find_map(of_model));
        chosen.unwrap_or_else(|| framing::over_terrain(layers.subject(), &view))
    }
}

struct PlacedModel<'a>(&'a Layer, &'a LodModel);

impl Subject for PlacedModel<'_> {
    fn bounds(&self) -> WorldBox {
        self.0.bounds()
    }

    fn random_corner(&self, random: &mut fastrand::Rng) -> Option<DVec3> {
        let scene = &self.1.scene;
        let triangle = (!scene.triangles().is_empty()).then(|| random.u32(scene.all_triangles()))?;
        Some(self.0.transform.to_world(scene.corners(triangle)[0].as_dvec3()))
    }

    fn is_detailed(&self) -> bool {
        self.1.scene.triangles().len() >= 1000
    }

    fn cast_ray(&self, from: DVec3, direction: DVec3) -> Option<FaceHit> {
        self.1.cast_ray(from - self.0.transform.origin(), direction)
    }
}
