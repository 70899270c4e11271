//! The camera, and what moves it: flying, walking, orbiting, recorded paths and the choice of a first view.

mod aim;
mod camera;
mod controller;
pub mod flight;
mod footing;
pub mod framing;
mod glide;
mod grip;
mod motion;
mod path;
mod path_file;
mod view;
mod walking;

use glam::DVec3;

pub use self::aim::Aim;
pub use self::camera::Camera;
pub use self::controller::{CameraController, Input, Steering};
pub use self::glide::Glide;
pub use self::grip::Grip;
pub use self::motion::Motion;
pub use self::path::CameraPath;
pub use self::path_file::PathFile;
pub use self::view::{Parallel, Tile, View};
use crate::collision::Collider;
use crate::geometry::WorldBox;

/// What a camera moves among, as it is shown, in the space that is level at its eye. No answer waits for a disk.
pub trait Surroundings: Collider {
    fn bounds(&self) -> WorldBox;

    fn model_bounds(&self) -> impl Iterator<Item = WorldBox>;

    /// Under or over a point. It may be rough where [`Self::is_loaded_around`] is false.
    fn ground_height(&self, point: DVec3) -> Option<f64>;

    /// About how far away the ground is, but never less than its own finest features.
    fn ground_distance(&self, point: DVec3) -> Option<f64>;

    /// False while what lies within `radius` of the eye is still being read.
    fn is_loaded_around(&self, eye: DVec3, radius: f64) -> bool;

    /// Where a point of the world is in this space.
    fn local(&self, point: DVec3) -> DVec3;

    /// A camera that has moved in this space, in the world's terms. One that `keeps_level` follows the planet's curve.
    fn in_world(&self, moved: Camera, keeps_level: bool) -> Camera;
}
