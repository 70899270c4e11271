//! Finds the point that the pointer takes hold of, for panning, orbiting and zooming. A ray may have to read tiles, so
//! a job follows it, and what the pointer does meanwhile waits its turn.

use std::collections::VecDeque;

use glam::{DVec2, DVec3};

use super::tools::{SightLine, sight_line};
use crate::analysis::Spot;
use crate::navigation::{Camera, Grip, Surroundings};
use crate::stream::{Job, Wake};
use crate::world::{Layers, World};

/// A zoom that is under way keeps its point while the pointer stays within this many pixels.
const SAME_PLACE: f64 = 12.0;

/// Places are pixels of the picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum PointerEvent {
    Grab(DVec2),
    /// By these logical pixels.
    Orbit(DVec2),
    PanTo(DVec2),
    /// By these notches.
    Zoom(f64),
    Visit(DVec2),
}

type Picker = Job<(SightLine, Layers), Option<Spot>>;

pub(super) struct Pointer {
    /// How far along the view the surface in the middle of the picture is, for the scale.
    pub middle_depth: Option<f64>,
    /// Where the pointer last took hold, if that was to orbit.
    pub pivot: Option<DVec2>,
    grabbed_at: DVec2,
    /// The first stays until its ray has been followed.
    events: VecDeque<PointerEvent>,
    picker: Picker,
    middle_picker: Picker,
    /// With the world's revision.
    middle_asked: Option<(SightLine, u64)>,
}

impl Pointer {
    pub fn new(wake: &Wake) -> Self {
        let picker = |name| {
            Job::start(name, wake.clone(), |([eye, direction], layers): (SightLine, Layers), _| {
                Ok(layers.pick(eye, direction))
            })
        };
        Self {
            middle_depth: None,
            pivot: None,
            grabbed_at: DVec2::ZERO,
            events: VecDeque::new(),
            picker: picker("the pointer"),
            middle_picker: picker("the scale"),
            middle_asked: None,
        }
    }

    pub fn handle(&mut self, events: impl IntoIterator<Item = PointerEvent>) {
        self.events.extend(events);
    }

    /// Gives the camera what is ready, and returns any spot to travel to. Never waits.
    pub fn poll(&mut self, world: &mut World) -> Result<Option<Spot>, String> {
        self.follow_middle(world)?;
        while let Some(&event) = self.events.front() {
            let ray = |pixel| world.camera.world_from_view().inverse() * world.perspective(world.camera).ray(pixel);
            let mut grip = world.controller.grip.unwrap_or_default();
            match event {
                PointerEvent::Grab(pixel) if grip.notches != 0.0 && pixel.distance(self.grabbed_at) < SAME_PLACE => {}
                PointerEvent::Grab(pixel) => {
                    let Some(found) = self.pick(world, pixel)? else { break };
                    // A point that is behind the eye by now is no use.
                    let found = found.map(|spot| seen(world, spot)).filter(|point| point.z < 0.0);
                    // Gestures work in perspective, so an orthographic view is held by a point on the pixel's ray.
                    let found = found.map(|point| ray(pixel) * -point.z);
                    grip.point = found.unwrap_or_else(|| ray(pixel) * depth_of_nothing(world));
                    grip.slides_level = found.is_some() && world.layers().ground().is_some();
                    let radius = world.earth().surface().map(|surface| surface.ellipsoid.equatorial);
                    grip.globe_radius =
                        radius.filter(|radius| found.is_some_and(|point| point.length() > radius / 100.0));
                    self.grabbed_at = pixel;
                    self.pivot = None;
                }
                PointerEvent::Visit(pixel) => {
                    let Some(found) = self.pick(world, pixel)? else { break };
                    self.events.clear();
                    return Ok(found);
                }
                PointerEvent::Orbit(pixels) => {
                    grip.turn += pixels;
                    self.pivot = Some(self.grabbed_at);
                }
                PointerEvent::PanTo(pixel) => grip.towards = Some(ray(pixel)),
                PointerEvent::Zoom(notches) => grip.notches += notches,
            }
            world.controller.grip = Some(grip).filter(|grip: &Grip| grip.point != DVec3::ZERO);
            self.events.pop_front();
        }
        Ok(None)
    }

    /// What is under a pixel, once that is known.
    fn pick(&self, world: &World, pixel: DVec2) -> Result<Option<Option<Spot>>, String> {
        if self.picker.is_idle() {
            self.picker.ask((sight_line(world, pixel), world.layers().clone()));
            return Ok(None);
        }
        self.picker.take()
    }

    fn follow_middle(&mut self, world: &World) -> Result<(), String> {
        let wanted = (sight_line(world, world.size.as_dvec2() / 2.0), world.revision());
        if world.settings.window.panel && self.middle_asked.replace(wanted) != Some(wanted) {
            self.middle_picker.ask((wanted.0, world.layers().clone()));
        }
        if let Some(found) = self.middle_picker.take()? {
            self.middle_depth = found.map(|spot| -seen(world, spot).z).filter(|&depth| depth > 0.0);
        }
        Ok(())
    }
}

/// In the camera's own space.
fn seen(world: &World, spot: Spot) -> DVec3 {
    let Camera { eye, .. } = world.camera;
    world.camera.world_from_view().inverse() * (world.earth().around(eye).local(world.layers().shown(spot)) - eye)
}

/// Where the sky is held: about as far off as what is open.
fn depth_of_nothing(world: &World) -> f64 {
    let (layers, eye) = (world.layers(), world.camera.eye);
    let of_all = layers.bounds().centre().distance(eye).max(layers.bounds().size().length() / 10.0);
    layers.around(eye).ground_distance(eye).map_or(of_all, |distance| 3.0 * distance)
}
