// Where the terrain has no data, and where it has no surface. `SlopeTexels` describes the flags.

// Whether the terrain has any voids, and so whether its slopes carry flags.
override VOIDS: bool;

// The last bit of each half float.
fn flags_of(slope: vec4f) -> vec2f {
    return vec2f((bitcast<vec2u>(slope.xy) >> vec2(13u)) & vec2(1u));
}

// How void a place is, and how absent, from 0 to 1. Each is above 0 in the triangles that touch such a sample.
fn void_shares(slopes: texture_2d<f32>, at: Lookup) -> vec2f {
    let place = in_atlas(SLOPES, at.texel, at.level);
    let corner = vec2i(ceil(place) - 1.0);
    var t = place - vec2f(corner);
    var columns = vec2(max(corner.x, 0), corner.x + 1);
    // The cells' diagonals alternate. Mirrored, every one runs from the first corner to the last.
    let cell = (corner + 1) % 129;
    if ((cell.x + cell.y) & 1) == 1 {
        t.x = 1.0 - t.x;
        columns = columns.yx;
    }
    let rows = vec2(max(corner.y, 0), corner.y + 1);
    let first = flags_of(textureLoad(slopes, vec2(columns.x, rows.x), 0));
    let middle = flags_of(textureLoad(slopes, select(vec2(columns.x, rows.y), vec2(columns.y, rows.x), t.x > t.y), 0));
    let last = flags_of(textureLoad(slopes, vec2(columns.y, rows.y), 0));
    return first + (middle - first) * max(t.x, t.y) + (last - middle) * min(t.x, t.y);
}
