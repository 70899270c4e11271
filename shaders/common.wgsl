// The camera and the way from light to the picture, which every other shader starts with.
//
// Positions are offsets from the eye, in metres. Light is linear, and already multiplied by the exposure.

override DRAFT = false;

struct Globals {
    clip_from_offset: mat4x4f,
    // The ray through the picture's centre, and its change to the right edge and to the top.
    forward: vec3f,
    near: f32,
    right: vec3f,
    far: f32,
    up: vec3f,
    // Of the eye, in the air.
    altitude: f32,
    sun: vec3f,
    // One over the planet's radius, or zero.
    curvature: f32,
    // On the ground under the eye: the sun's on a face turned to it, and the sky's on a level one.
    sunlight: vec3f,
    // The sines of the angles above level of the horizon, and of the edge of the air.
    horizon: f32,
    skylight: vec3f,
    limb: f32,
    sun_disc: vec3f,
    // The strength of the lamp at the eye.
    lamp: f32,
    // Per metre at altitude zero.
    gas_extinction: vec3f,
    dust_extinction: f32,
    // As displayed, and premultiplied.
    background: vec4f,
    // The centre and the radius of a sphere round the models.
    models: vec4f,
    // The middle of the part that is drawn, and its reach from there, as shares of `right` and `up`.
    tile: vec4f,
    // The corners, in clip space, of a rectangle round the shadow on the floor.
    floor_shadow: vec4f,
    // Of the gas and the dust, per metre of height.
    thinning: vec2f,
    // The width and height of a pixel, as shares of `right` and `up`.
    pixel: vec2f,
    // The level unit vector towards the sun.
    sun_side: vec2f,
    // Per metre.
    lamp_falloff: f32,
    // Less than one under an overlay.
    brightness: f32,
    // Differs with each pass of a refinement.
    noise: vec2f,
    shows_sky: u32,
    // The height of the floor that takes the models' shadow.
    floor: f32,
    // The strength of ambient occlusion.
    occlusion: f32,
    // Multiplies the widths of lines.
    ink_scale: f32,
    // Of the part that is drawn, in the whole picture.
    first_pixel: vec2f,
    // Both zero in perspective: metres from the near plane to the far one, and from the focus to all that is seen.
    parallel_depth: f32,
    parallel_radius: f32,
}

@group(0) @binding(0) var<uniform> globals: Globals;

fn is_parallel() -> bool {
    return globals.parallel_depth > 0.0;
}

// The unit vector along which a point is seen.
fn sight(offset: vec3f) -> vec3f {
    return select(normalize(offset), globals.forward, is_parallel());
}

// What multiplies `right` and `up` at a point.
fn pixel_depth(offset: vec3f) -> f32 {
    return select(dot(offset, globals.forward), 1.0, is_parallel());
}

// Metres along the view axis, from a depth as it is tested.
fn view_depth(z: f32) -> f32 {
    return select(globals.near / z, globals.near + (1.0 - z) * globals.parallel_depth, is_parallel());
}

// From linear light to sRGB, and back. The fits are within a twentieth of a level in 255, and need no `pow`.
fn encoded(light: vec3f) -> vec3f {
    let root = sqrt(saturate(light));
    let curve = (-0.04347741 + root * (1.44547368 + root * (4.06746623 - 0.2857534 * root))) / (1.0 + 4.18440774 * root);
    return select(curve, root * root * 12.92, root < vec3(0.05595));
}

fn decoded(colour: vec3f) -> vec3f {
    let curve = 0.00104632 + colour * (0.02840309 + colour * (0.5603688 + colour * (0.52654475 - 0.11682714 * colour)));
    return select(curve, colour / 12.92, colour < vec3(0.04045));
}

// Up to here the tone map changes nothing.
const SHOULDER = 0.55;

// Brighter light is compressed with its hue kept, and pales only when it is dazzling.
fn tone_mapped(light: vec3f) -> vec3f {
    let peak = max(max(light.r, light.g), max(light.b, SHOULDER));
    let room = 1.0 - SHOULDER;
    let shown = 1.0 - room * room / (peak + room - SHOULDER);
    return mix(vec3(shown), light * (shown / peak), 1.0 / (1.0 + 0.15 * (peak - shown)));
}

fn displayed(light: vec3f) -> vec3f {
    return encoded(tone_mapped(light));
}

// Under half a level of noise, which breaks a gradient's bands.
fn dither(pixel: vec2f) -> f32 {
    // Wrapped, since far out in a large picture no fraction would be left.
    return (fract(dot((pixel + globals.first_pixel) % 1024.0, vec2(0.7548777, 0.5698403))) - 0.5) / 255.0;
}

// Metres along the view axis, as bits: unlike a float target, every adapter can draw to an integer one.
// It comes from the depth that was tested, so faces that tie give the same value in any order.
fn depth_bits(fragment: vec4f) -> u32 {
    return bitcast<u32>(view_depth(fragment.z));
}

// Polygon modes: faces alone, faces under lines or points, and those.
const FILL = 0u;
const UNDERLAY = 1u;
const OUTLINE = 2u;

// Faces step back under lines and points, and those stand out.
fn in_polygon_mode(light: vec3f, mode: u32) -> vec3f {
    return select(light * select(globals.brightness, 0.3, mode == UNDERLAY), light * 1.2 + 0.2, mode == OUTLINE);
}

// Lifts lines and points off the faces that they lie on.
fn lifted(clip: vec4f) -> vec4f {
    let three_pixels = 3.0 * globals.pixel.y * length(globals.up);
    return vec4(clip.xy, select(clip.z * 1.004, clip.z + three_pixels / globals.parallel_depth, is_parallel()), clip.w);
}
