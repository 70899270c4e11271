//! A seeded town.
