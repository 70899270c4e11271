//! The quadtree and the octree.
