//! Without the `viewer` feature nothing is ever drawn, so no font or shaper is built in.

use super::Lettering;

#[derive(Default)]
pub struct Typesetter {}

impl Typesetter {
    pub fn set(&mut self, _: &str) -> Lettering {
        Lettering::default()
    }

    pub fn can_set(&mut self, _: &str) -> bool {
        true
    }
}
