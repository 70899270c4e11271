//! A style's colours as a mesh's texture.

use std::sync::Arc;

use crate::app::Failure;
use crate::config::Settings;
use crate::terrain::{Drape, SampleWindow, Terrain};

pub(super) fn bake_style(_: &Arc<Terrain>, _: Option<SampleWindow>, _: &Settings) -> Result<Drape, Failure> {
    Err(Failure::Usage("`export` does not use --style; leave it out".into()))
}
