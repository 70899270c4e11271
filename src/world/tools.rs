//! What keys and clicks do to the world, besides moving through it.

use glam::DVec2;

use super::{Camera, CameraPath, Measurement, Spot, World};
use crate::config::{Action, Culling, Draw, Settings, Style};

/// What a drag and a click do.
#[derive(Clone, Debug, PartialEq)]
pub enum Tool {
    Fly,
    Orbit(Spot),
    /// Waiting for the second point, or with none, for the first.
    Measuring(Option<Spot>),
    Measured(Measurement),
}

/// Records and replays a camera path.
#[derive(Clone, Debug, Default)]
pub struct Tape {
    pub path: Option<CameraPath>,
    state: TapeState,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum TapeState {
    #[default]
    Stopped,
    Recording,
    /// With the seconds played.
    Playing(f64),
}

impl Tape {
    pub fn is_recording(&self) -> bool {
        self.state == TapeState::Recording
    }

    pub fn is_playing(&self) -> bool {
        matches!(self.state, TapeState::Playing(_))
    }

    pub fn play(&mut self, path: CameraPath) {
        *self = Self { path: Some(path), state: TapeState::Playing(0.0) };
    }

    /// Steering takes the camera back from a replay.
    pub(super) fn advance(&mut self, camera: &mut Camera, seconds: f64, is_steered: bool) {
        match (self.state, &mut self.path) {
            (TapeState::Recording, Some(path)) if is_steered || path.at(path.duration()) != *camera => {
                path.extend(seconds, *camera)
            }
            (TapeState::Playing(played), Some(path)) if !is_steered && played <= path.duration() => {
                *camera = path.at(played + seconds);
                self.state = TapeState::Playing(played + seconds);
            }
            (TapeState::Playing(_), _) => self.state = TapeState::Stopped,
            _ => {}
        }
    }
}

/// What one press multiplies a detail setting by.
const DETAIL_STEP: f64 = 1.25;

impl World {
    /// Does the actions that concern the world alone, and passes over the rest.
    pub fn act(&mut self, action: Action) {
        let Settings { detail, look, scene, tree, walk, .. } = &mut self.settings;
        let mut toggle = |draw| look.draw = if look.draw == draw { Draw::Shaded } else { draw };
        match action {
            Action::Wireframe => toggle(Draw::Wireframe),
            Action::Points => toggle(Draw::Points),
            Action::CullAuto => scene.culling = Culling::Auto,
            Action::CullNone => scene.culling = Culling::None,
            Action::CullQuadtree => scene.culling = Culling::Quadtree,
            Action::CullOctree => scene.culling = Culling::Octree,
            Action::CullBsp => scene.culling = Culling::Bsp,
            Action::CullPortal => scene.culling = Culling::Portal,
            Action::Overlay => scene.overlay ^= true,
            Action::Explode => scene.explode = if scene.explode > 0.0 { 0.0 } else { 0.4 },
            Action::Deeper | Action::Shallower => {
                let deepest = self
                    .content
                    .model
                    .as_ref()
                    .map_or(tree.depth, |model| model.octree().depth().max(model.quadtree().depth()));
                tree.depth = tree
                    .depth
                    .min(deepest)
                    .saturating_add_signed(if action == Action::Deeper { 1 } else { -1 })
                    .min(deepest);
            }
            Action::Walk => walk.walking ^= true,
            Action::Collisions => walk.collisions ^= true,
            Action::Contacts => walk.contacts ^= true,
            Action::Contours => look.contours ^= true,
            Action::NextStyle => {
                use Style::*;
                look.style = [Elevation, Slope, Hillshade, Depth, Test, Natural][look.style as usize];
            }
            Action::MoreDetail => {
                detail.pixel_error = (detail.pixel_error / DETAIL_STEP).max(detail.pixel_error.min(0.05));
                detail.far = (detail.far * DETAIL_STEP).min(1e6);
            }
            Action::LessDetail => {
                detail.pixel_error = (detail.pixel_error * DETAIL_STEP).clamp(0.05, 1000.0);
                detail.far /= DETAIL_STEP;
            }
            Action::MoreNear => detail.near = (detail.near * DETAIL_STEP).clamp(1.0, 2000.0),
            Action::LessNear => detail.near /= DETAIL_STEP,
            Action::Freeze => self.frozen = self.frozen.xor(Some(self.camera)),
            Action::ResetView => match self.home {
                Some(home) => self.camera = home,
                None => {
                    self.camera =
                        super::framing::first_view(&self.content, &self.view(), self.settings.look.exaggeration)
                }
            },
            Action::Orbit if matches!(self.tool, Tool::Orbit(_)) => self.tool = Tool::Fly,
            Action::Orbit => {
                let [low, high] = self.content.bounds(1.0);
                self.tool =
                    Tool::Orbit(self.pick(self.size.as_dvec2() / 2.0).unwrap_or(Spot::on_ground((low + high) / 2.0)));
            }
            Action::Measure if matches!(self.tool, Tool::Measuring(_) | Tool::Measured(_)) => self.tool = Tool::Fly,
            Action::Measure => self.tool = Tool::Measuring(None),
            Action::Record if self.tape.is_recording() => self.tape.state = TapeState::Stopped,
            Action::Record => {
                self.tape = Tape { path: Some(CameraPath::starting_at(self.camera)), state: TapeState::Recording }
            }
            Action::Replay if self.tape.is_playing() => self.tape.state = TapeState::Stopped,
            Action::Replay if !self.tape.is_recording() => self.tape.state = TapeState::Playing(0.0),
            _ => {}
        }
    }

    pub fn click(&mut self, pixel: DVec2) {
        let Some(point) = self.pick(pixel) else { return };
        self.tool = match self.tool {
            Tool::Fly => Tool::Fly,
            Tool::Orbit(_) => Tool::Orbit(point),
            Tool::Measuring(Some(start)) => Tool::Measured(Measurement::new(&self.content, [start, point])),
            Tool::Measuring(None) | Tool::Measured(_) => Tool::Measuring(Some(point)),
        };
    }
}
