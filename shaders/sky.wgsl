// The sky, on whatever nothing else has covered.

@fragment
fn shade(corner: Corner) -> @location(0) vec4f {
    return backdrop(corner);
}
