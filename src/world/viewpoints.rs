//! Where the camera starts, and the flight that stands for ordinary use.

use std::f64::consts::{FRAC_PI_2, PI};
use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3, Vec3Swizzles};

use super::model::LodModel;
use super::{Layer, LayerData, Layers, World};
use crate::config::Projection;
use crate::geo::Place;
use crate::geometry::WorldBox;
use crate::navigation::framing::{self, FaceHit, Subject};
use crate::navigation::{Camera, CameraPath, View};

/// A globe is first seen from over here, where the Earth shows the most land.
const FIRST_PLACE: Place = Place { latitude: 28.0, longitude: 38.0 };

impl World {
    /// Sets the view to start from and to come home to. What is not given is chosen to suit.
    pub fn aim(&mut self, eye: Option<DVec3>, look_at: Option<DVec3>) {
        let given = || {
            let eye = eye.unwrap_or_else(|| self.first_view().eye);
            self.earth().looking_at(eye, look_at.unwrap_or(self.layers().subject().centre()))
        };
        self.aim_as(eye.or(look_at).map(|_| given()));
    }

    /// As [`Self::aim`], for a whole camera.
    pub fn aim_as(&mut self, camera: Option<Camera>) {
        self.home = camera;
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
            Some((layer, model)) => framing::tour_of_model(&PlacedModel(layer, model), &self.perspective(self.camera)),
            None => framing::tour_of_ground(layers.subject(), |point| layers.read_surface_height(point)),
        }
    }

    /// The content's own views, which ride with its first model.
    fn route(&self) -> impl Iterator<Item = Camera> {
        let model = self.layers().models().next();
        let lift = model.map_or(DVec3::ZERO, |(layer, _)| layer.transform.origin() - layer.transform.place);
        self.content.route.iter().map(move |&camera| Camera { eye: camera.eye + lift, ..camera })
    }

    fn first_view(&self) -> Camera {
        let (layers, earth, view) = (self.layers(), self.earth(), self.perspective(self.camera));
        let subject = layers.subject();
        let is_parallel = self.projection() == Projection::Orthographic;
        if is_parallel
            && let Some(camera) = layers.model_on_ground().and_then(|(layer, model)| self.of_model(layer, model, &view))
        {
            return camera;
        }
        if is_parallel && earth.is_landscape(subject) {
            let true_from_world = self.true_from_world(subject.centre());
            let [min, max] = [subject.min, subject.max].map(|corner| true_from_world.transform_point3(corner));
            let eye = framing::in_parallel(WorldBox { min, max }, &view, framing::THREE_QUARTERS).eye;
            return earth.looking_at(true_from_world.inverse().transform_point3(eye), subject.centre());
        }
        let given = self.route().next().map(|camera| self.aimed_again(camera, DAffine3::IDENTITY, 1.0));
        if let Some(camera) =
            given.or_else(|| layers.models().find_map(|(layer, model)| self.of_model(layer, model, &view)))
        {
            return camera;
        }
        match earth.surface().filter(|_| !earth.is_landscape(subject)) {
            Some(surface) => {
                let reach = subject.size().length() / 2.0 / surface.ellipsoid.equatorial;
                let over = if surface.goes_round() && reach > PI { earth.point(FIRST_PLACE, 0.0) } else { None };
                let height = framing::over_planet(surface.ellipsoid.equatorial, reach, &view) + subject.max.y;
                let eye = over.unwrap_or(subject.centre()).with_y(height);
                Camera { eye, heading: earth.grid_north(eye), pitch: -FRAC_PI_2 }
            }
            None => self.over_highlights(subject.centre(), &view).unwrap_or_else(|| {
                let flat = framing::over_terrain(subject, &view);
                self.aimed_again(flat, DAffine3::IDENTITY, flat.eye.distance(subject.centre()))
            }),
        }
    }

    /// Into a flat space whose lengths are true around a point, as framing needs them to be.
    fn true_from_world(&self, point: DVec3) -> DAffine3 {
        let scale = self.earth().true_scale(point).extend(1.0).xzy();
        DAffine3::from_mat3_translation(DMat3::from_diagonal(scale), point - point * scale)
    }

    /// A camera that was framed in such a space, aimed on the planet at the point that was so far ahead of it.
    fn aimed_again(&self, flat: Camera, world_from_true: DAffine3, distance: f64) -> Camera {
        let [eye, target] =
            [0.0, distance].map(|ahead| world_from_true.transform_point3(flat.eye + flat.forward() * ahead));
        if self.earth().surface().is_some() { self.earth().looking_at(eye, target) } else { flat }
    }

    /// `None` if there is a terrain, and the model doesn't stand clear on it.
    fn of_model(&self, layer: &Layer, model: &LodModel, view: &View) -> Option<Camera> {
        if self.layers().ground().is_some() && !self.layers().stands_on_ground(layer) {
            return None;
        }
        let is_parallel = self.projection() == Projection::Orthographic;
        let frame = if is_parallel { framing::in_parallel } else { framing::around_box };
        // A model is rigid, so its own box has true lengths already.
        let (layers, world_from_true) = (self.layers(), self.true_from_world(layer.bounds().centre()).inverse());
        let clear = view.size.with_x(view.size.x.saturating_sub(2 * self.margin).max(view.size.x.div_ceil(3)));
        // On a slope, it is seen from downhill.
        let sides = [0.0, 1.0, 3.0, 2.0].map(|quarters| {
            let heading = framing::THREE_QUARTERS + quarters * FRAC_PI_2;
            frame(layer.bounds(), &View { size: clear, ..*view }, heading)
        });
        let is_above_ground = |camera: &Camera| {
            layers
                .ground_height(world_from_true.transform_point3(camera.eye))
                .is_none_or(|ground| ground < camera.eye.y)
        };
        let outside = sides.into_iter().find(is_above_ground).unwrap_or(sides[0]);
        let flat = if is_parallel {
            // It sees behind its eye too, so it can't look from inside, and doesn't mind being under the ground.
            outside
        } else if is_above_ground(&outside) {
            framing::inside(&PlacedModel(layer, model), view, outside).unwrap_or(outside)
        } else {
            return None;
        };
        Some(self.aimed_again(flat, world_from_true, 1.0))
    }

    fn over_highlights(&self, middle: DVec3, view: &View) -> Option<Camera> {
        let (highlights, true_from_world) = (|| self.layers().highlights(), self.true_from_world(middle));
        let shown =
            highlights().flat_map(|(layer, own)| own.points.iter().map(|&point| layer.transform.to_world(point)));
        let points = Vec::from_iter(shown.map(|point| true_from_world.transform_point3(point)));
        let margin = highlights().map(|(_, own)| own.margin).reduce(f64::max)?;
        let layers = self.layers().with_insets(&Vec::from_iter(highlights().flat_map(|(_, own)| own.insets.clone())));
        let world_from_true = true_from_world.inverse();
        let ground_height = |point| layers.ground_height(world_from_true.transform_point3(point));
        let sun = self.earth().daylight(&self.settings.light, middle).sun_azimuth.to_radians();
        let flat = framing::over_routes(&points, margin, view, sun, ground_height)?;
        Some(self.aimed_again(flat, world_from_true, flat.eye.distance(middle)))
    }
}

impl Layers {
    /// The first that stands on a terrain. An orthographic view opens on it, and takes its scale from it.
    pub(super) fn model_on_ground(&self) -> Option<(&Layer, &Arc<LodModel>)> {
        self.models().find(|(layer, _)| self.stands_on_ground(layer))
    }

    /// Whether it is a model that is over some ground, and not buried in it.
    fn stands_on_ground(&self, layer: &Layer) -> bool {
        let (transform, LayerData::Model(model)) = (layer.transform, &layer.data) else { return false };
        let top = transform.place.y + f64::from(model.bounds.max.y) * transform.scale;
        transform.footing.is_some_and(|footing| footing < top) && self.ground_height(layer.bounds().centre()).is_some()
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
        let own = self.0.transform.world_from_own().inverse();
        let hit = self.1.cast_ray(own.transform_point3(from), own.transform_vector3(direction))?;
        Some(FaceHit { distance: hit.distance * self.0.transform.scale, ..hit })
    }
}
