//! The camera on foot: it starts on a floor, and never steps off the edge of the world.

use glam::{DQuat, DVec3};

use super::footing::{FloorFinder, Storey};
use super::{Camera, Input, Surroundings};
use crate::collision::{Gait, Walker};

/// In metres. A camera that starts to walk from higher than this stops looking down.
const FROM_THE_AIR: f64 = 20.0;
const JUMP_METRES_A_SECOND: f64 = 4.5;

#[derive(Default)]
pub(super) struct Walking {
    state: WalkState,
    /// Where the last step stood the camera, if it had to find a floor.
    start: Option<DVec3>,
}

enum WalkState {
    /// The next step finds a floor first.
    Starting(Storey),
    /// With the eye that it last gave, to notice when the camera has been put elsewhere.
    OnFoot(Walker, DVec3),
    /// There is nothing to stand on anywhere.
    NoFloor,
}

impl Default for WalkState {
    fn default() -> Self {
        Self::Starting(Storey::Below)
    }
}

/// What a step needs besides the camera and the keys.
pub(super) struct Stride<'a, S> {
    pub among: &'a S,
    pub gait: Gait,
    /// In metres a second.
    pub speed: f64,
    pub seconds: f64,
}

impl Walking {
    pub fn walker(&self) -> Option<&Walker> {
        if let WalkState::OnFoot(walker, _) = &self.state { Some(walker) } else { None }
    }

    pub fn has_no_floor(&self) -> bool {
        matches!(self.state, WalkState::NoFloor)
    }

    pub fn take_start(&mut self) -> Option<DVec3> {
        self.start.take()
    }

    /// For when the eye's point gets other coordinates, as from local space to the world's, and has not moved.
    pub fn change_coordinates(&mut self, old: DVec3, new: DVec3) {
        if let WalkState::OnFoot(walker, eye) = &mut self.state
            && *eye == old
        {
            walker.shift(new - old);
            *eye = new;
        }
    }

    /// For when the surroundings have been replaced, and the floor may be higher or lower.
    pub fn find_footing(&mut self) {
        if !matches!(self.state, WalkState::Starting(_)) {
            self.state = WalkState::Starting(Storey::Nearest);
        }
    }

    /// Leaves the camera alone while what is around it is still being read.
    pub fn step(&mut self, camera: &mut Camera, input: &Input, stride: &Stride<impl Surroundings>) {
        let &Stride { among, gait, speed, seconds } = stride;
        let is_loaded = |eye| among.is_loaded_around(eye, gait.body_height());
        if !is_loaded(camera.eye) {
            return;
        }
        let floors = FloorFinder { among, gait };
        let start = match &self.state {
            WalkState::Starting(storey) => Some(*storey),
            WalkState::OnFoot(_, eye) if *eye != camera.eye => Some(Storey::Below),
            // Its floor has been hidden, or has risen over its head.
            WalkState::OnFoot(walker, eye) if !walker.is_grounded() && !floors.is_over_anything(*eye) => {
                Some(Storey::Nearest)
            }
            _ => None,
        };
        if let Some(storey) = start {
            let eye = floors.stand(camera.eye, storey);
            self.state = eye.map_or(WalkState::NoFloor, |eye| WalkState::OnFoot(Walker::new(eye), eye));
            self.start = eye;
            // A view from the air would show only the ground at the walker's feet.
            if eye.is_some_and(|eye| camera.eye.y - eye.y > FROM_THE_AIR) {
                camera.pitch = camera.pitch.max(0.0);
            }
            camera.eye = eye.unwrap_or(camera.eye);
        }
        let WalkState::OnFoot(walker, eye) = &mut self.state else { return };
        if !is_loaded(*eye) {
            return;
        }
        if input.movement.y > 0.0 {
            walker.jump(JUMP_METRES_A_SECOND);
        }
        let towards = DVec3::new(input.movement.x, 0.0, -input.movement.z).normalize_or_zero();
        let wanted = DQuat::from_rotation_y(-camera.heading) * towards * speed;
        // At the edge of the world it slides along the edge, or stops.
        for velocity in [wanted, wanted.with_z(0.0), wanted.with_x(0.0), DVec3::ZERO] {
            let mut moved = walker.clone();
            let to = moved.step_among(among, &gait, velocity, seconds);
            if velocity == DVec3::ZERO || !is_loaded(to) || floors.is_over_anything(to) {
                *walker = moved;
                break;
            }
        }
        *eye = walker.eye();
        camera.eye = *eye;
    }
}
