//! Seeds in, terrains and models out.

pub mod citadel;
