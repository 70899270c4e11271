//! Servers on loopback for tests: a real nginx, and one that misbehaves to order.

// The library's tests and the program's each use only part of this.
#![allow(dead_code, unused_imports)]

#[cfg(target_os = "linux")]
mod nginx;
mod scripted;

#[cfg(target_os = "linux")]
pub use nginx::{Nginx, Served};
pub use scripted::{Reply, Request, Server};
