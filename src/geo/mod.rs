//! Places on a planet: its ellipsoid, coordinate systems, and where a grid lies on it.
//!
//! *Planet space* is centred on the planet and turns with it, in metres: x goes through latitude and longitude 0, and z
//! through the north pole.

mod crs;
mod datum;
mod ellipsoid;
pub mod epsg;
mod geodesic;
mod level;
mod position;
mod projection;
mod sun;
mod surface;

pub use crs::{Crs, Definition};
pub use datum::{Accuracy, Datum, prime_meridian};
pub use ellipsoid::{Ellipsoid, Place};
pub use geodesic::Geodesic;
pub use level::LevelFrame;
pub use position::{Height, Position};
pub use projection::Projection;
pub use sun::Moment;
pub use surface::Surface;
