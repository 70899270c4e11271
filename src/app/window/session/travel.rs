//! Takes the camera somewhere: to a double-click, a typed place, a bookmark or a layer.

use std::time::Duration;

use glam::{DQuat, DVec3};

use super::Session;
use crate::analysis::Spot;
use crate::app::window::tools::{Tool, ToolEvent};
use crate::config::typed;
use crate::geo::{Height, Position};
use crate::navigation::{Camera, Glide, Input, framing};
use crate::world::{Bookmark, Layer, LayerData};

/// A double-click leaves this share of the way.
const STOPS_SHORT: f64 = 0.3;
/// A place on the ground is looked down on by this many radians, from this many sample spacings away.
const OVERLOOK: (f64, f64) = (0.55, 70.0);

/// In metres: what a pyramid is taken to have near a place, for choosing how far off to stand.
const PYRAMID_SPACING: f64 = 30.0;

impl Session {
    pub fn glide_to(&mut self, camera: Camera) {
        self.world.controller.recorder.stop_playing();
        self.world.controller.grip = None;
        self.glide = Some(Glide::new(self.world.camera, camera));
    }

    pub fn glide_home(&mut self) {
        let start = self.world.camera;
        self.world.go_home();
        let home = std::mem::replace(&mut self.world.camera, start);
        self.glide_to(home);
    }

    /// Any steering takes the camera back.
    pub(super) fn advance_glide(&mut self, input: &Input, elapsed: Duration) {
        if input.steers() || self.world.controller.grip.is_some_and(|grip| grip.is_pulling()) {
            self.glide = None;
        }
        if let Some(glide) = &mut self.glide {
            self.world.camera = glide.advance(elapsed.as_secs_f64());
        }
        self.glide.take_if(|glide| glide.is_over());
    }

    /// A walker goes all the way. While a tool is in hand, two clicks are just two clicks.
    pub(super) fn approach(&mut self, spot: Spot) {
        let (camera, point) = (self.world.camera, self.world.layers().shown(spot));
        if self.is_walking() {
            let walk = &self.world.settings.walk;
            // Clear of any wall that was clicked.
            let back = (camera.eye - point).with_y(0.0).clamp_length_max(2.0 * walk.radius);
            self.glide_to(Camera { eye: point + back + DVec3::Y * walk.eye_height, ..camera });
        } else if matches!(self.tools.tool, Tool::Fly | Tool::Orbit(_)) {
            self.glide_to(self.world.earth().looking_at(point.lerp(camera.eye, STOPS_SHORT), point));
        }
    }

    pub fn is_walking(&self) -> bool {
        self.world.settings.walk.walking && self.world.pivot.is_none() && self.world.frozen.is_none()
    }

    /// A place, a point, or the name of a view or of a loaded point.
    pub fn go_to(&mut self, text: &str) {
        let wanted = text.trim().to_lowercase();
        let views: Vec<_> = self.bookmarks.iter().cloned().chain(self.world.sights()).collect();
        if let Some(view) = views.iter().find(|view| view.name.to_lowercase() == wanted) {
            return self.visit(view);
        }
        let cause = match typed::pasted_position(text) {
            Ok(position) => return self.go_to_position(position),
            Err(cause) => cause,
        };
        if let Some(view) = views.iter().find(|view| view.name.to_lowercase().contains(&wanted)) {
            self.visit(view);
        } else if let Some(position) = self.world.layers().point_named(&wanted) {
            self.go_to_position(position);
        } else {
            self.tell(format_args!("Can't go there: {cause}"));
        }
    }

    /// With a height, the eye goes there. With none, it looks at the ground there.
    fn go_to_position(&mut self, position: Position) {
        let (layers, camera, is_walking) = (self.world.layers().clone(), self.world.camera, self.is_walking());
        let (eye_height, exaggeration) = (self.world.settings.walk.eye_height, self.world.settings.look.exaggeration);
        let find = move || -> Result<_, String> {
            if is_walking || !matches!(position, Position::Place(_, Height::OnGround)) {
                return Ok((layers.locate(position, eye_height)?, None));
            }
            let point = layers.locate(position, 0.0)?;
            let (pitch, spacings) = OVERLOOK;
            let spacing = layers.ground().map_or(1.0, |ground| match ground.pyramid {
                Some(_) => PYRAMID_SPACING.min(ground.fineness()),
                None => ground.fineness(),
            });
            let distance = (spacings * spacing).min(layers.bounds().size().length() / 3.0);
            let eye = layers.earth().ahead_of(Camera { eye: point, pitch: -pitch, ..camera }, -distance);
            let floor = layers.read_surface_height(eye).map_or(eye.y, |ground| ground + distance / 4.0);
            Ok((eye.with_y(eye.y.max(floor)), Some(point)))
        };
        self.errand(
            move || Ok(find()),
            move |session, found| match found {
                Ok((eye, target)) => {
                    session.pin = target.map(|point| Spot::on_ground(point.with_y(point.y / exaggeration)));
                    let aimed = target.map(|target| session.world.earth().looking_at(eye, target));
                    session.glide_to(aimed.unwrap_or(Camera { eye, ..camera }));
                }
                Err(cause) => session.tell(format_args!("Can't go there: {cause}")),
            },
        );
    }

    pub fn visit(&mut self, bookmark: &Bookmark) {
        self.pin = None;
        self.glide_to(self.world.camera_at(bookmark));
    }

    pub(super) fn add_bookmark(&mut self) {
        let is_free = |name: &String| self.bookmarks.iter().all(|bookmark| bookmark.name != *name);
        let name = (1_u32..).map(|number| format!("View {number}")).find(is_free).unwrap_or_default();
        self.tell(format_args!("Bookmarked as {name}, under Views"));
        self.bookmarks.push(self.world.bookmark(name));
    }

    /// To see all of it.
    pub fn frame(&mut self, layer: &Layer) {
        let (bounds, view) = (layer.bounds(), self.world.view());
        self.glide_to(match layer.data {
            LayerData::Terrain(_) => framing::over_terrain(bounds, &view),
            LayerData::Model(_) => framing::around_box(bounds, &view, view.camera.heading),
            LayerData::Vector(_) => framing::around_features(bounds, &view, view.camera.heading),
        });
        if let (Tool::Orbit(_), Some(footing)) = (&self.tools.tool, layer.transform.footing) {
            let lift = layer.transform.origin() - layer.transform.place;
            self.tools.handle(ToolEvent::OrbitAbout(Spot { point: bounds.centre() - lift, footing }));
        }
    }

    /// An orbit goes round its centre to do so.
    pub fn face_north(&mut self) {
        let camera = self.world.camera;
        let centre = self.world.pivot.map_or(camera.eye, |pivot| self.world.layers().shown(pivot));
        let eye = centre + DQuat::from_rotation_y(camera.heading) * (camera.eye - centre);
        self.glide_to(Camera { eye, heading: 0.0, ..camera });
    }
}
