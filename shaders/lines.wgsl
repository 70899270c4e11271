// Lines on the ground, at a constant width in the picture.
//
// Each segment is a rectangle that faces the eye, in which a capsule is shaded. It lies on the true ground, which the
// mesh may be a pixel or so above, and the ground in front of it is nearer than its own middle. So its depth is brought
// forward by a few of its widths. That can't be enough where the ground is seen edge on: there it is raised, as a hose
// would be, by its radius.

// Whether this is the casing, which is drawn first and sets the line off from the ground.
override CASING: bool;

struct Lines {
    offset_from_own: mat4x4f,
    // Of the target, in pixels.
    half_size: vec2f,
    // The height of a point, as a share of `globals.up`.
    point: f32,
    // `geo::LevelFrame` explains it.
    lift: f32,
    pixel_error: f32,
}

@group(1) @binding(0) var<uniform> lines: Lines;

// In points. A narrower line has no casing.
const CASED_WIDTH = 2.0;
const CASING_WIDTH = 0.9;
// The sine of the shallowest angle at which a line is wholly clear of the ground with no raising.
const GRAZING = 0.3;

struct Corner {
    @builtin(position) clip: vec4f,
    // In pixels from the segment's start, along it and across.
    @location(0) place: vec2f,
    // Its length and its radius.
    @location(1) shape: vec2f,
    @location(2) colour: vec4f,
}

fn offset_of(own: vec3f) -> vec3f {
    let straight = (lines.offset_from_own * vec4(own, 1.0)).xyz;
    return straight + vec3(0.0, lines.lift * dot(straight.xz, straight.xz), 0.0);
}

fn clip_of(offset: vec3f) -> vec4f {
    return globals.clip_from_offset * vec4(offset, 1.0);
}

// Pixels from the target's middle, and a depth.
fn shown(offset: vec3f, radius: f32) -> vec3f {
    let clip = clip_of(offset);
    let pixel = clip.w / ((globals.clip_from_offset * vec4(normalize(globals.up), 0.0)).y * lines.half_size.y);
    let up = normalize(vec3(0.0, 1.0, 0.0) + offset * globals.curvature);
    let is_parallel = (globals.clip_from_offset * vec4(globals.forward, 0.0)).w == 0.0;
    let steepness = abs(dot(select(normalize(offset), globals.forward, is_parallel), up));
    let raised = clip_of(offset + up * (radius * pixel * saturate(1.0 - steepness / GRAZING)));
    let nearer = clip_of(offset - globals.forward * (pixel * min((radius + lines.pixel_error) / GRAZING, 40.0 * lines.point / globals.pixel.y)));
    return vec3(raised.xy / raised.w * lines.half_size, select(1.0, min(nearer.z / nearer.w, 1.0), nearer.w > 0.0));
}

@vertex
fn vertex(
    @builtin(vertex_index) index: u32,
    @location(0) start: vec3f,
    @location(1) end: vec3f,
    @location(2) colour: vec4f,
    @location(3) width: f32,
) -> Corner {
    let first = offset_of(start);
    let last = offset_of(end);
    let has_casing = abs(width) >= CASED_WIDTH;
    let beyond_near = vec2(clip_of(first).w - clip_of(first).z, clip_of(last).w - clip_of(last).z);
    if all(beyond_near <= vec2(0.0)) || dot(first, globals.forward) > globals.far || (CASING && !has_casing) {
        return Corner(vec4(2.0, 2.0, 0.0, 1.0), vec2(0.0), vec2(0.0), vec4(0.0));
    }
    let cut = beyond_near.x / (beyond_near.x - beyond_near.y);
    let point = lines.point / globals.pixel.y;
    let inner = abs(width) * point / 2.0;
    let outer = inner + select(0.0, CASING_WIDTH * point, has_casing);
    let a = shown(mix(first, last, select(0.0, cut, beyond_near.x < 0.0)), outer);
    let b = shown(mix(first, last, select(1.0, cut, beyond_near.y < 0.0)), outer);

    let span = distance(a.xy, b.xy);
    let along = select(vec2(1.0, 0.0), (b.xy - a.xy) / span, span > 1e-4);
    let radius = select(inner, outer, CASING);
    let is_at_end = (index & 1u) == 1u;
    let reach = radius + 0.5;
    let place = vec2(select(-reach, span + reach, is_at_end), select(-reach, reach, index > 1u));
    let at = a.xy + along * place.x + vec2(-along.y, along.x) * place.y;
    let depth = select(select(a.z, b.z, is_at_end), 1.0, width < 0.0);
    let is_pale = dot(colour.rgb, vec3(0.3, 0.59, 0.11)) > 0.6;
    let casing = select(vec4(1.0, 1.0, 1.0, 0.85), vec4(0.08, 0.08, 0.1, 0.85), is_pale);
    return Corner(vec4(at / lines.half_size, depth, 1.0), place, vec2(span, radius), select(colour, casing, CASING));
}

@fragment
fn shade(corner: Corner) -> @location(0) vec4f {
    let from_axis = length(vec2(corner.place.x - clamp(corner.place.x, 0.0, corner.shape.x), corner.place.y));
    return vec4(corner.colour.rgb, corner.colour.a * saturate(corner.shape.y + 0.5 - from_axis));
}
