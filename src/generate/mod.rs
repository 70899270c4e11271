//! Seeds in, terrains and models out.

pub(crate) mod citadel;
pub(crate) mod demo;
pub(crate) mod mountains;
mod noise;
mod rivers;

pub use self::citadel::{Citadel, generate as citadel};
pub use mountains::Mountains;
