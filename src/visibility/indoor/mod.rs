//! The BSP, rooms and portals.
