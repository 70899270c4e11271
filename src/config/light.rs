//! The settings of the light, and of how much work goes into it.

use glam::Vec4;
use serde::{Deserialize, Serialize};

/// What is shown where nothing else is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Background {
    Sky,
    White,
    Grey,
    Black,
    Transparent,
}

impl Background {
    /// As displayed, and premultiplied. The sky has none.
    pub fn colour(self) -> Vec4 {
        match self {
            Self::White => Vec4::ONE,
            Self::Grey => Vec4::splat(0.4).with_w(1.0),
            Self::Black => Vec4::W,
            Self::Sky | Self::Transparent => Vec4::ZERO,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Quality {
    /// With no antialiasing or ambient occlusion, and coarser shadows.
    Draft,
    Normal,
    /// With supersampling, soft shadows and bounced light.
    Best,
}

/// What models show of their materials. The shader numbers them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Channel {
    Lit,
    Colour,
    Normal,
    Metallic,
    Roughness,
    Occlusion,
    Emissive,
}

impl super::Settings {
    pub fn is_antialiased(&self) -> bool {
        self.window.antialiasing && self.light.quality != Quality::Draft
    }
}
