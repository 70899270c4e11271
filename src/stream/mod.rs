//! How data gets in and out without holding up a frame: bytes from a file or a server, records in a container, the
//! cache, and jobs.
//!
//! Nothing here knows what the data means.

mod budget;
pub mod cache;
pub mod container;
pub mod file;
mod job;
pub mod packing;
pub mod records;
mod source;
pub mod tables;
pub mod url;
#[cfg_attr(not(feature = "network"), path = "no_web.rs")]
mod web;

pub use budget::fair_share;
pub use job::{Job, Progress, Step, Task, Wake};
pub use source::ByteSource;
pub use url::{TileError, Url};
#[cfg(all(feature = "network", any(fuzzing, test)))]
pub use web::exercise_reply;
pub use web::{Download, Web};
