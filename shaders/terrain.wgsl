// The terrain's mesh: shaded as it is drawn, or as a depth prepass for `deferred.wgsl`.

override FADING: bool;

struct Point {
    @builtin(position) @invariant clip: vec4f,
    @location(0) offset: vec3f,
    @location(1) tint: vec3f,
    @location(2) thresholds: vec2f,
}

@vertex
fn vertex(
    @location(0) packed: u32,
    @location(1) height: f32,
    // The patch's origin and level.
    @location(2) tile: vec3u,
    @location(3) thresholds: vec2f,
) -> Point {
    // Whole numbers until the eye is taken off, so that neighbours agree to the bit and nothing jitters.
    let sample = tile.xy + (vec2(packed & 255u, (packed >> 8u) & 255u) << vec2(tile.z));
    let steps = vec2f(vec2i(sample) - terrain.eye_sample);
    let offset = vec3(steps.x, height, steps.y) * terrain.scale - terrain.eye_rest;

    var point = Point(globals.clip_from_offset * vec4(offset, 1.0), offset, vec3(0.0), thresholds);
    if STYLE == DEPTH {
        point.tint = terrain.ramp[min(firstTrailingBit(sample.x | sample.y), 7u)].rgb;
    } else if STYLE == TEST {
        point.tint = terrain.ramp[(packed >> 16u) * 3u + u32(packed >> 16u == 0u)].rgb;
    }
    if POLYGON_MODE == OUTLINE {
        point.clip = lifted(point.clip);
    }
    return point;
}

fn fade(point: Point) {
    let threshold = fract(dot(floor(point.clip.xy), vec2(0.7548777, 0.5698403)));
    // Rounded, since patches that share a threshold may interpolate it differently.
    let bounds = round(point.thresholds * 64.0);
    if FADING && (threshold * 64.0 < bounds.x || threshold * 64.0 >= bounds.y) {
        discard;
    }
}

@fragment
fn shade(point: Point) -> @location(0) vec4f {
    fade(point);
    return vec4(ground(point.offset, point.tint), 1.0);
}

@fragment
fn prepass(point: Point) {
    fade(point);
}

@fragment
fn measure(point: Point) -> @location(0) u32 {
    fade(point);
    return depth_bits(point.clip);
}
