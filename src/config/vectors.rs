//! The settings of what is drawn on the ground.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct VectorLook {
    pub line_scale: f64,
    pub labels: bool,
    pub label_scale: f64,
    pub profile: bool,
}

impl Default for VectorLook {
    fn default() -> Self {
        Self { line_scale: 1.0, labels: true, label_scale: 1.0, profile: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observer {
    pub observer: Option<super::Point>,
    pub observer_height: f64,
}

impl Default for Observer {
    fn default() -> Self {
        Self { observer: None, observer_height: 2.0 }
    }
}
