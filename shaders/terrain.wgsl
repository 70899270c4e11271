// The terrain's mesh: shaded as it is drawn, or as a depth prepass for `deferred.wgsl`.

override FADING: bool;
// Whether the triangles run on across the border or a hole, and must be cut back.
override MASKED: bool;

struct Point {
    @builtin(position) @invariant clip: vec4f,
    @location(0) offset: vec3f,
    @location(1) grid: vec3f,
    @location(2) tangent: vec4f,
    @location(3) tint: vec3f,
    @location(4) thresholds: vec2f,
    // Columns and rows past the last. Unlike `grid`, it is exact at a globe's seam from the other side.
    @location(5) past_border: vec2f,
}

struct PatchVertex {
    @location(0) packed: u32,
    @location(1) height: f32,
    // The patch's origin and level.
    @location(2) tile: vec3u,
    @location(3) thresholds: vec2f,
}

fn sample_of(own: PatchVertex) -> vec2u {
    return own.tile.xy + (vec2(own.packed & 255u, (own.packed >> 8u) & 255u) << vec2(own.tile.z));
}

// Whole numbers until the eye is taken off, so that neighbours agree to the bit and nothing jitters.
fn on_grid(own: PatchVertex) -> vec3f {
    let steps = vec2f(vec2i(sample_of(own)) - terrain.eye_sample);
    return vec3(steps.x, own.height, steps.y) * terrain.scale - terrain.eye_rest;
}

fn site_of(point: Point) -> Site {
    return site_on_grid(point.offset, point.grid, select(terrain.curvature.tangent, point.tangent, WIDE));
}

fn mesh_point(own: PatchVertex, offset: vec3f, grid: vec3f, tangent: vec4f) -> Point {
    let sample = sample_of(own);
    let packed = own.packed;
    let clip = globals.clip_from_offset * vec4(offset, 1.0);
    var point = Point(clip, offset, grid, tangent, vec3(0.0), own.thresholds, vec2f(vec2i(sample) - terrain.last_sample));
    if STYLE == DEPTH {
        point.tint = terrain.ramp[min(firstTrailingBit(sample.x | sample.y), 7u)].rgb;
    } else if STYLE == TEST {
        point.tint = terrain.ramp[(packed >> 16u) * 3u + u32(packed >> 16u == 0u)].rgb;
    } else if STYLE == NODES {
        point.tint = facet_attributes(sample, own.tile.xy);
    }
    if POLYGON_MODE == OUTLINE {
        point.clip = lifted(point.clip);
    }
    return point;
}

fn is_surface(grid: vec3f, past_border: vec2f) -> bool {
    if any(past_border > vec2(0.0)) {
        return false;
    }
    if !VOIDS {
        return true;
    }
    // Near by, the edge is exactly that of the triangles. Where texels are as small as pixels, the nearest decides.
    let threshold = 0.5 * smoothstep(0.25, 1.0, reaches_to(SLOPES, grid));
    return void_shares(slopes, look_up(SLOPES, grid, 1.0)).y <= threshold;
}

// A bit for each of a pixel's four samples that lies on the surface.
fn covered_samples(point: Point) -> u32 {
    // Divided by its depth, an offset changes evenly across the screen.
    let place = vec4(point.grid, 1.0) * point.clip.w;
    let right = dpdx(place);
    let down = dpdy(place);
    let past = point.past_border * point.clip.w;
    let past_change = mat2x2(dpdx(past), dpdy(past));
    var covered = 0u;
    // The standard positions, from the pixel's centre.
    var position = vec2(-0.125, -0.375);
    for (var turn = 0u; turn < 4u; turn++) {
        let sample = place + right * position.x + down * position.y;
        covered |= u32(is_surface(sample.xyz / sample.w, past + past_change * position)) << (turn ^ (turn >> 1u));
        position = vec2(-position.y, position.x);
    }
    return covered;
}

fn fade(point: Point) {
    let threshold = fract(dot(floor(point.clip.xy), vec2(0.7548777, 0.5698403)));
    // Rounded, since patches that share a threshold may interpolate it differently.
    let bounds = round(point.thresholds * 64.0);
    if FADING && (threshold * 64.0 < bounds.x || threshold * 64.0 >= bounds.y) {
        discard;
    }
}

// A rim laps over the edge of a cut, so that is made for whole pixels.
fn fade_and_cut(point: Point) {
    fade(point);
    if MASKED && CUT {
        if is_cut((point.grid.xz + terrain.eye_rest.xz) / terrain.scale.xz) {
            discard;
        }
    }
}

fn fade_and_mask(point: Point) {
    fade_and_cut(point);
    if MASKED {
        if !is_surface(point.grid, point.past_border) {
            discard;
        }
    }
}

fn colour_of(point: Point) -> vec3f {
    if STYLE >= NODES {
        return facet(point.offset, point.tint);
    }
    return ground(site_of(point), point.tint);
}

@fragment
fn shade(point: Point) -> @location(0) vec4f {
    fade_and_mask(point);
    return vec4(colour_of(point), 1.0);
}

@fragment
fn prepass(point: Point) {
    fade_and_mask(point);
}

@fragment
fn measure(point: Point) -> @location(0) u32 {
    fade_and_mask(point);
    return depth_bits(point.clip);
}

struct ShadedSamples {
    @location(0) colour: vec4f,
    @builtin(sample_mask) covered: u32,
}

@fragment
fn shade_samples(point: Point) -> ShadedSamples {
    let covered = covered_samples(point);
    fade_and_cut(point);
    return ShadedSamples(vec4(colour_of(point), 1.0), covered);
}

@fragment
fn prepass_samples(point: Point) -> @builtin(sample_mask) u32 {
    let covered = covered_samples(point);
    fade_and_cut(point);
    return covered;
}
