// Overlay lines and faces.

// Whether they are being drawn through what hides them.
override HIDDEN: bool;

struct Point {
    @builtin(position) clip: vec4f,
    @location(0) colour: vec4f,
}

@vertex
fn vertex(@location(0) offset: vec3f, @location(1) colour: vec4f) -> Point {
    return Point(lifted(globals.clip_from_offset * vec4(offset, 1.0)), colour);
}

@fragment
fn shade(point: Point) -> @location(0) vec4f {
    return vec4(point.colour.rgb, point.colour.a * select(1.0, 0.25, HIDDEN));
}
