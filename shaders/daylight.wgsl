// The sun, the sky and the air, from the table that `render/sky` makes.

// Whether the daylight differs from place to place.
override DAYLIGHT_VARIES = false;
override HAS_FAR_PLANE = false;

@group(0) @binding(1) var sky_table: texture_2d<f32>;
@group(0) @binding(2) var table_sampler: sampler;

// The table's size, and the first row of each part after the sky.
const TABLE_SIZE = vec2(32.0, 137.0);
const HAZE_ROWS = 64.0;
const SUN_ROWS = 128.0;
const SKYLIGHT_ROW = 136.0;
const METRES_A_SUN_ROW = 1400.0;

fn from_table(texel: vec2f) -> vec3f {
    return textureSampleLevel(sky_table, table_sampler, (texel + 0.5) / TABLE_SIZE, 0.0).rgb;
}

// Columns run round from the sun. Rows run from the nadir up, and are closest at the horizon.
fn direction_texel(direction: vec3f) -> vec2f {
    let side = dot(direction.xz, globals.sun_side) * inverseSqrt(dot(direction.xz, direction.xz) + 1e-12);
    let above = direction.y - globals.horizon;
    let reach = select(globals.limb, -1.0, above < 0.0) - globals.horizon;
    let share = saturate(vec2(0.5 - 0.5 * side, above / reach));
    let place = 1.0 + sqrt(share) - sqrt(1.0 - share);
    return vec2(place.x * 15.5, 31.5 + place.y * select(15.75, -15.75, above < 0.0));
}

// What is seen in a direction with nothing in the way, but for the sun's disc.
fn sky(direction: vec3f) -> vec3f {
    return from_table(direction_texel(direction));
}

// The local up at a point, and its altitude.
fn above_planet(offset: vec3f) -> vec4f {
    let place = vec3(offset.x, offset.y + globals.altitude, offset.z);
    let from_centre = place * globals.curvature + vec3(0.0, 1.0, 0.0);
    let radii = length(from_centre);
    return vec4(from_centre / radii, dot(place, from_centre + vec3(0.0, 1.0, 0.0)) / (radii + 1.0));
}

// Artists paint models far paler than real ground is, so they get less of the sun.
const SUN_ON_MODELS = 0.62;

struct Daylight {
    up: vec3f,
    // On a face turned to the sun, and on a level one.
    sun: vec3f,
    sky: vec3f,
}

fn daylight_at(offset: vec3f) -> Daylight {
    let place = above_planet(offset);
    var day = Daylight(place.xyz, globals.sunlight, globals.skylight);
    if DAYLIGHT_VARIES {
        let sine = clamp(dot(day.up, globals.sun), -1.0, 1.0);
        let column = 15.5 + 15.5 * sign(sine) * sqrt(abs(sine));
        day.sun = from_table(vec2(column, SUN_ROWS + clamp(place.w / METRES_A_SUN_ROW, 0.0, 7.0)));
        day.sky = from_table(vec2(column, SKYLIGHT_ROW));
    }
    return day;
}

// What the ground sends back up.
fn bounced(day: Daylight) -> vec3f {
    return (day.sun * max(dot(day.up, globals.sun), 0.0) + day.sky) * 0.15;
}

// The light from the whole sky and the ground on a surface. The sky is brighter on the sun's side.
fn ambient(day: Daylight, normal: vec3f) -> vec3f {
    let upward = dot(normal, day.up);
    let sunward = dot(normal, globals.sun) - upward * dot(day.up, globals.sun);
    return mix(bounced(day), day.sky * (1.0 + 0.45 * sunward), upward * 0.5 + 0.5);
}

// The share of light that gets from `offset` to the eye.
fn transmittance(offset: vec3f, distance: f32) -> vec3f {
    // The air thins exponentially from the lower end, at the rate that the ray climbs there.
    let place = above_planet(offset);
    let climb = max(select(offset.y, -dot(place.xyz, offset), place.w < globals.altitude) / distance, 0.0);
    let density = exp(-max(min(place.w, globals.altitude), 0.0) * globals.thinning);
    // Even a level ray leaves the air of a round planet.
    let thinned = distance * (climb * globals.thinning + sqrt(0.64 * globals.curvature * globals.thinning));
    let series = 1.0 + thinned * (0.5 + 0.25 * thinned);
    // As in a retouched aerial photograph, less haze lies on what is seen from above.
    let metres = density * series / (1.0 + thinned * series) * (distance * (0.25 + 0.75 / (1.0 + 40.0 * climb * climb)));
    let depth = globals.gas_extinction * metres.x + globals.dust_extinction * metres.y;
    return 1.0 / (1.0 + depth * (1.0 + 0.5 * depth));
}

// By the far plane all is sky.
fn beyond_far(distance: f32) -> f32 {
    return smoothstep(0.45, 1.0, distance / globals.far);
}

// `light` as it arrives from `offset`. Blue is lost and gained first.
fn through_air(light: vec3f, offset: vec3f, distance: f32) -> vec3f {
    let texel = direction_texel(offset / distance);
    var seen = mix(from_table(texel + vec2(0.0, HAZE_ROWS)), light, transmittance(offset, distance));
    if HAS_FAR_PLANE {
        seen = mix(seen, from_table(texel), beyond_far(distance));
    }
    return seen;
}

// A map's linear colour as it is displayed: exactly, unless it is seen far off and from the side.
fn displayed_map(colour: vec3f, offset: vec3f, distance: f32) -> vec3f {
    let sideways = smoothstep(-0.25, 0.0, offset.y / distance - globals.horizon);
    let haze = max((1.0 - transmittance(offset, distance).g) * sideways * 0.7, beyond_far(distance));
    return encoded(mix(colour, tone_mapped(sky(offset / distance)), haze));
}
