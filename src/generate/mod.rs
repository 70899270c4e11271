//! Seeds in, terrains and models out.

pub mod citadel;
pub mod mountains;
mod noise;
mod rivers;
