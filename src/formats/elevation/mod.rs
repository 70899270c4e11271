//! Elevation files and imagery.
