//! Seeds in, terrains and models out.

pub(crate) mod citadel;
mod colour;
pub(crate) mod demo;
mod erosion;
pub(crate) mod house;
pub(crate) mod mountains;
mod noise;

pub use self::citadel::{Citadel, generate as citadel};
pub use mountains::Mountains;
