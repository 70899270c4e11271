//! How data gets in and out without holding up a frame: bytes from a source, records in a container, and jobs.
//!
//! Nothing here knows what the data means.

mod budget;
pub mod container;
pub mod file;
mod job;
pub mod packing;
pub mod records;
mod source;
pub mod tables;

pub use budget::fair_share;
pub use job::{Job, Progress, Step, Task, Wake};
pub use source::ByteSource;
