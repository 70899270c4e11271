//! A flight that is being set up from keyframes.

use super::Session;
use crate::navigation::{Camera, CameraPath, flight};

pub(in crate::app::window) struct Keyframes {
    pub cameras: Vec<Camera>,
    pub seconds: f64,
}

impl Default for Keyframes {
    fn default() -> Self {
        Self { cameras: Vec::new(), seconds: flight::USUAL_SECONDS }
    }
}

impl Keyframes {
    fn path(&self) -> CameraPath {
        CameraPath::paced(&self.cameras, self.seconds)
    }
}

impl Session {
    pub fn play_flight(&mut self) {
        let (keys, layers) = (self.keyframes.path(), self.world.layers().clone());
        let ground = move |point| layers.read_surface_height(point);
        self.errand(move || Ok(keys.smoothed(&ground, flight::USUAL_CLEARANCE)), Self::replay);
    }

    pub fn save_flight(&mut self) {
        let (keys, earth) = (self.keyframes.path(), self.world.earth().clone());
        self.save_as(None, "flight", "toml", move |name| {
            keys.write_keyframes(name, |camera| earth.ahead_of(camera, 100.0))
        });
    }
}
