// A point of the ground: where it is seen, and where it lies on its grid.

// Whether the terrain lies on a planet, and whether its axes differ much from one side to the other.
override CURVED: bool;
override WIDE: bool;

struct Site {
    offset: vec3f,
    // The same as if the grid were flat and true to its spacing. Clipmaps are looked up by this, and its y is the
    // difference in height from the eye.
    grid: vec3f,
    // The grid's x, the vertical and the grid's z, as directions in view. `direction * axes` gives one on the grid.
    axes: mat3x3f,
    // True metres for each of the grid's, along x and z. A stored slope divided by this is the true one.
    scale: vec2f,
}

// `geo::LevelFrame` explains the lift, and `world::terrain::Flattening` the last three.
struct Curvature {
    level_from_planet: mat3x3f,
    // In planet space, as a rounded part and the rest.
    eye_high: vec3f,
    lift: f32,
    eye_low: vec3f,
    // From the centre of curvature to the eye: on average, and for the curves east and south.
    radius: f32,
    // The tangent in the grid's middle, as `site_on_grid` takes it.
    tangent: vec4f,
    radii: vec2f,
    // Times the z of a point on the ellipsoid, gives a vector along its vertical.
    polar_stretch: f32,
    per_tangent: f32,
    grid_x: mat4x4f,
    grid_z: mat4x4f,
}

// The height above the eye's level plane that an offset would have with no refraction.
fn unlifted(offset: vec3f) -> f32 {
    return offset.y - terrain.curvature.lift * dot(offset.xz, offset.xz);
}

// `tangent` is a step of one of the grid's metres along x, and then the length of one along z.
fn site_on_grid(offset: vec3f, grid: vec3f, tangent: vec4f) -> Site {
    if !CURVED {
        return Site(offset, offset, mat3x3f(1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0), vec2(1.0));
    }
    let up = normalize(vec3(offset.x, terrain.curvature.radius + unlifted(offset), offset.z));
    // At a pole, a row has no length.
    let along = tangent.xyz - up * dot(tangent.xyz, up) + vec3(1e-7, 0.0, 0.0);
    let scale = length(along);
    return Site(offset, grid, mat3x3(along / scale, up, cross(along / scale, up)), vec2(max(scale, 0.02), tangent.w));
}

// From the offset alone. It serves a curved terrain only if that has a flattening.
fn site_at(offset: vec3f) -> Site {
    if !CURVED {
        return site_on_grid(offset, offset, vec4(0.0));
    }
    let rise = unlifted(offset);
    let radius = terrain.curvature.radius;
    let level = dot(offset.xz, offset.xz * radius / terrain.curvature.radii);
    // The distance from the centre less the eye's, in a form that loses no digits.
    let height = (rise * (2.0 * radius + rise) + level) / (sqrt((radius + rise) * (radius + rise) + level) + radius);
    let t = offset.xz / (terrain.curvature.radii + rise) * terrain.curvature.per_tangent;
    let east = vec4(1.0, t.x, t.x * t.x, t.x * t.x * t.x);
    let south = vec4(1.0, t.y, t.y * t.y, t.y * t.y * t.y);
    let grid = vec3(dot(east, terrain.curvature.grid_x * south), height, dot(east, terrain.curvature.grid_z * south));
    return site_on_grid(offset, grid, terrain.curvature.tangent);
}
