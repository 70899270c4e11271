//! A camera as an option or a file gives it, before any terrain is known.

use crate::config::typed;
use crate::geo::Position;

/// What is left out is chosen to suit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Aim {
    pub eye: Option<Position>,
    pub look_at: Option<Position>,
    /// In place of `look_at`: degrees clockwise from true north, and up from level.
    pub heading: Option<f64>,
    pub pitch: Option<f64>,
}

impl Aim {
    pub fn is_given(&self) -> bool {
        *self != Self::default()
    }

    pub fn has_angles(&self) -> bool {
        self.heading.or(self.pitch).is_some()
    }

    /// Whether it takes the ground's heights to follow it.
    pub fn has_places(&self) -> bool {
        [self.eye, self.look_at].iter().any(|position| matches!(position, Some(Position::Place(..))))
    }

    pub fn parse_heading(text: &str) -> Result<f64, String> {
        degrees_within(text, 360.0)
    }

    pub fn parse_pitch(text: &str) -> Result<f64, String> {
        degrees_within(text, 90.0)
    }
}

fn degrees_within(text: &str, limit: f64) -> Result<f64, String> {
    match typed::number(text.trim().trim_end_matches('°'))? {
        degrees if degrees.abs() <= limit => Ok(degrees),
        degrees => Err(format!("{degrees} is not between -{limit} and {limit} degrees")),
    }
}
