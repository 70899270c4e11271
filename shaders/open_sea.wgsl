// The sky and the open sea, on whatever nothing else has covered.

@fragment
fn shade(corner: Corner) -> @location(0) vec4f {
    return with_open_sea(corner.ray, backdrop(corner));
}
