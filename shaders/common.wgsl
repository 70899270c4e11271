// The camera, the sun and the air, which every other shader starts with.
//
// Positions are offsets from the eye, in metres. Colours are lit as the squares of their displayed
// values, which is close to sRGB and costs one square root.

struct Globals {
    clip_from_offset: mat4x4f,
    // The ray through the picture's centre, and its change to the right edge and to the top.
    forward: vec3f,
    near: f32,
    right: vec3f,
    far: f32,
    up: vec3f,
    // Per metre, at the eye's height.
    haze: f32,
    sun: vec3f,
    // Per metre of height.
    haze_thinning: f32,
    sunlight: vec3f,
    skylight: f32,
    // Per metre.
    lamp_falloff: f32,
    // Less than one under an overlay.
    brightness: f32,
    // The width and height of a pixel, as shares of `right` and `up`.
    pixel: vec2f,
}

@group(0) @binding(0) var<uniform> globals: Globals;

fn displayed(light: vec3f) -> vec3f {
    // A shoulder, so that snow and the sun's glow keep their shape.
    let over = max(light - 0.7, vec3(0.0));
    return sqrt(max(light - over + over / (1.0 + over * 3.3), vec3(0.0)));
}

fn sky(direction: vec3f) -> vec3f {
    let height = max(direction.y, 0.0);
    let low = 1.0 / (1.0 + 9.0 * height + 14.0 * height * height);
    let above = mix(vec3(0.075, 0.2, 0.56), vec3(0.6, 0.72, 0.86), low);
    let below = mix(vec3(0.27, 0.37, 0.52), above, 1.0 / (1.0 + 4.0 * max(-direction.y, 0.0)));
    let glow = 1.0 / (1.0 + 14.0 * (1.0 - dot(direction, globals.sun)));
    return below * globals.skylight + globals.sunlight * glow * (0.1 + 0.12 * low);
}

// The light from the whole sky on a surface.
fn ambient(normal: vec3f) -> vec3f {
    return mix(vec3(0.2, 0.19, 0.18), vec3(0.3, 0.39, 0.56), normal.y * 0.5 + 0.5) * globals.skylight;
}

// `light` as it arrives from `offset`. Blue is lost and gained first, and by the far plane all is sky.
fn through_air(light: vec3f, offset: vec3f, distance: f32) -> vec3f {
    let climb = clamp(offset.y * globals.haze_thinning, -30.0, 30.0);
    let mean_density = select((1.0 - exp(-climb)) / climb, 1.0, abs(climb) < 0.01);
    let depth = distance * globals.haze * mean_density * vec3(0.55, 0.85, 1.45);
    let clear = (1.0 - smoothstep(0.45, 1.0, distance / globals.far)) / (1.0 + depth * (1.0 + 0.5 * depth));
    return mix(sky(offset / distance), light, clear);
}

// Metres along the view axis, as bits: unlike a float target, every adapter can draw to an integer one.
// It comes from the depth that was tested, so faces that tie give the same value in any order.
fn depth_bits(fragment: vec4f) -> u32 {
    return bitcast<u32>(globals.near / fragment.z);
}

// Polygon modes: faces alone, faces under lines or points, and those.
const FILL = 0u;
const UNDERLAY = 1u;
const OUTLINE = 2u;

// Faces step back under lines and points, and those stand out.
fn in_polygon_mode(light: vec3f, mode: u32) -> vec3f {
    return select(light * select(globals.brightness, 0.3, mode == UNDERLAY), light * 1.2 + 0.22, mode == OUTLINE);
}

// Lifts lines and points off the faces that they lie on.
fn lifted(clip: vec4f) -> vec4f {
    return vec4(clip.xy, clip.z * 1.004, clip.w);
}
