//! Sphere sweeps and walking.
