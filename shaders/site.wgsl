// Where a point of the ground is, for shading it.

struct Site {
    // From the eye.
    offset: vec3f,
    // The same on the terrain's own flat grid, for its clipmaps.
    flat: vec3f,
    up: vec3f,
    // The way that level ground goes for one of the grid's own metres.
    along_x: vec3f,
    along_z: vec3f,
}

fn site_at(offset: vec3f) -> Site {
    return Site(offset, offset, vec3(0.0, 1.0, 0.0), vec3(1.0, 0.0, 0.0), vec3(0.0, 0.0, 1.0));
}
