//! Triangles and materials.
