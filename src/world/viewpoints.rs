//! Where the camera starts, and the flight that stands for ordinary use.

use std::sync::Arc;

use glam::DVec3;

use super::model::LodModel;
use super::{Layer, World};
use crate::config::Projection;
use crate::geo::{Place, Surface};
use crate::geometry::WorldBox;
use crate::navigation::framing::{self, FaceHit, Subject};
use crate::navigation::{Camera, CameraPath, View};

/// A globe is first seen from over here, where the Earth shows the most land.
const FIRST_PLACE: Place = Place { latitude: 28.0, longitude: 38.0 };
/// In radians round the planet. A terrain that reaches farther from its middle is first seen from space.
const WIDEST_LANDSCAPE: f64 = 0.15;
/// Of the terrain's, so that a short route has some ground around it.
const CELLS_AROUND_ROUTES: f64 = 6.0;

impl World {
    /// Sets the view to start from and to come home to. What is not given is chosen to suit.
    pub fn aim(&mut self, eye: Option<DVec3>, look_at: Option<DVec3>) {
        let given = || {
            let eye = eye.unwrap_or_else(|| self.first_view().eye);
            self.earth().looking_at(eye, look_at.unwrap_or(self.layers().subject().centre()))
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
            Some((layer, model)) => framing::tour_of_model(&PlacedModel(layer, model), &self.perspective(self.camera)),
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
        let (layers, view) = (self.layers(), self.perspective(self.camera));
        let of_model = |(layer, model): (&Layer, &Arc<LodModel>)| {
            let clear = view.size.with_x(view.size.x.saturating_sub(2 * self.margin).max(view.size.x.div_ceil(3)));
            // On a slope, it is seen from downhill.
            let sides = [0.0, 1.0, 3.0, 2.0].map(|quarters| {
                let heading = framing::THREE_QUARTERS + quarters * std::f64::consts::FRAC_PI_2;
                framing::around_box(layer.bounds(), &View { size: clear, ..view }, heading)
            });
            let is_above_ground =
                |camera: &Camera| layers.ground_height(camera.eye).is_none_or(|ground| ground < camera.eye.y);
            let outside = sides.into_iter().find(is_above_ground).unwrap_or(sides[0]);
            // A model that stands clear on the ground is the subject. One that is buried or elsewhere is not.
            let top = layer.transform.place.y + f64::from(model.bounds.max.y) * layer.transform.scale;
            let stands_clear = layers.ground().is_none()
                || layer.transform.footing.is_some_and(|footing| footing < top)
                    && layers.ground_height(layer.bounds().centre()).is_some()
                    && is_above_ground(&outside);
            stands_clear.then(|| framing::inside(&PlacedModel(layer, model), &view, outside).unwrap_or(outside))
        };
        let subject = layers.subject();
        let is_landscape =
            |grid: &Arc<Surface>| subject.size().length() / 2.0 <= WIDEST_LANDSCAPE * grid.ellipsoid.equatorial;
        if self.projection() == Projection::Orthographic && self.earth().surface().is_none_or(is_landscape) {
            let eye = framing::in_parallel(subject, &view, framing::THREE_QUARTERS).eye;
            return self.earth().looking_at(eye, subject.centre());
        }
        let over_subject = || self.over_routes(&view).unwrap_or_else(|| framing::over_terrain(subject, &view));
        let chosen = self.route().next().or_else(|| layers.models().find_map(of_model));
        let Some(surface) = self.earth().surface() else {
            return chosen.unwrap_or_else(over_subject);
        };
        let reach = subject.size().length() / 2.0 / surface.ellipsoid.equatorial;
        if chosen.is_none() && !is_landscape(surface) {
            let over = if surface.goes_round() { self.earth().point(FIRST_PLACE, 0.0) } else { None };
            let height = framing::over_planet(surface.ellipsoid.equatorial, reach, &view) + subject.max.y;
            let eye = over.unwrap_or(subject.centre()).with_y(height);
            return Camera { eye, heading: self.earth().grid_north(eye), pitch: -std::f64::consts::FRAC_PI_2 };
        }
        // Framing is done on the flat grid, so the camera is aimed again at the point that it had in the middle.
        let (flat, distance) = chosen.map(|camera| (camera, 1.0)).unwrap_or_else(|| {
            let camera = over_subject();
            (camera, camera.eye.distance(subject.centre()))
        });
        self.earth().looking_at(flat.eye, flat.eye + flat.forward() * distance)
    }

    fn over_routes(&self, view: &View) -> Option<Camera> {
        let layers = self.layers();
        let routes = layers.vectors().flat_map(|(layer, features)| {
            features.along_routes.iter().map(move |&point| layer.transform.to_world(point))
        });
        let (points, margin) =
            (Vec::from_iter(routes), CELLS_AROUND_ROUTES * layers.finest_first().next()?.1.fineness());
        let sun = self.earth().daylight(&self.settings.light, *points.first()?).sun_azimuth.to_radians();
        framing::over_routes(&points, margin, view, sun, |point| layers.ground_height(point))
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
