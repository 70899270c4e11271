// What rock, scree, grass and the rest look like from near by. `render/terrain/detail.rs` makes their textures.
//
// Each is laid at several sizes, turned against each other so that none is seen to repeat, and a size is fetched only
// where it is large enough to see.

// Whether the sampler takes a long footprint in several steps.
override ANISOTROPIC: bool;
// Pixels to each step of a ray among plants.
override PLANT_STRIDE: u32;

@group(1) @binding(6) var repeating_sampler: sampler;
@group(1) @binding(14) var material_textures: texture_2d_array<f32>;
@group(1) @binding(15) var user_textures: texture_2d_array<f32>;

const GRAIN = 0;
const ROCK = 1;
const SCREE = 2;
const GRASS = 3;
const CANOPY = 4;

// A point and a pixel's footprint, in metres east, up and south. All that is laid on it repeats after 8192 m.
struct Chart {
    place: vec3f,
    pixel: mat2x3f,
    width: f32,
    // Whether the footprint counts as a square of that width, as it does on what stands up.
    is_square: bool,
}

// Zero on average. `bump` is a slope, along the chart's axes.
struct Detail {
    tone: f32,
    hue: f32,
    bump: vec3f,
}

// The sizes that textures are laid at, as turned repeats a metre: of about 1000, 200, 28 and 3 m. Each is a multiple of
// eight in 8192 m.
const TURNS = array(vec2(8.0, 0.0) / 8192.0, vec2(40.0, 8.0) / 8192.0, vec2(-288.0, 48.0) / 8192.0, vec2(2560.0, 792.0) / 8192.0);
// A texture is gone where a repeat is this many pixels wide.
const LEAST_REPEAT = 16.0;

fn chart_axes() -> mat3x3f {
    return mat3x3(look.chart_from_offset[0].xyz, look.chart_from_offset[1].xyz, look.chart_from_offset[2].xyz);
}

fn chart_at(offset: vec3f, pixel: mat2x3f) -> Chart {
    return Chart((look.chart_from_offset * vec4(offset, 1.0)).xyz, chart_axes() * pixel, width_of(pixel), false);
}

// A plane is level, or a wall along x or z whose second axis runs down. Its code says which: (1, 0), (0, 0) or (0, 1).
const FLOOR = vec2(1.0, 0.0);

fn on_plane(point: vec3f, plane: vec2f) -> vec2f {
    return vec2(select(point.x, point.z, plane.y > 0.0), select(-point.y, point.z, plane.x > 0.0));
}

// The plane that the ground faces most and then the next, with their shares. Most ground needs only one.
struct Planes {
    first: vec2f,
    second: vec2f,
    shares: vec2f,
}

fn planes_for(normal: vec3f) -> Planes {
    let facing = abs(chart_axes() * normal) * vec3(1.0, 0.8, 1.0);
    let wall = vec2(0.0, f32(facing.x > facing.z));
    let walls = vec2(max(facing.x, facing.z), min(facing.x, facing.z));
    let is_level = facing.y > walls.x;
    let other = select(FLOOR, vec2(0.0, 1.0) - wall, walls.y > facing.y);
    let best = vec2(max(facing.y, walls.x), clamp(facing.y, walls.y, walls.x));
    // A plane has faded before the third takes its place.
    let shares = max(best - max(0.8 * best.x, min(facing.y, walls.y)), vec2(1e-6, 0.0));
    return Planes(select(wall, FLOOR, is_level), select(other, wall, is_level), shares / (shares.x + shares.y));
}

// `place` is in repeats, and `turned` gives those from metres.
fn filtered(layers: texture_2d_array<f32>, layer: i32, place: vec2f, turned: mat2x2f, chart: Chart, plane: vec2f, side: f32) -> vec4f {
    if ANISOTROPIC && !chart.is_square {
        return textureSampleGrad(layers, repeating_sampler, place, layer, turned * on_plane(chart.pixel[0], plane), turned * on_plane(chart.pixel[1], plane));
    }
    // By the footprint's area, since its length would blur all ground that is seen from the side. One level is half the work.
    let level = log2(chart.width * length(turned[0]) * side);
    return textureSampleLevel(layers, repeating_sampler, place, layer, floor(level) + saturate(fract(level) * 4.0 - 1.5));
}

fn detail_of(layer: i32, chart: Chart, plane: vec2f, turn: vec2f) -> Detail {
    let turned = mat2x2(turn.x, -turn.y, turn.y, turn.x);
    let straight = turned * on_plane(chart.place, plane);
    // A slow wave takes the repeats off their lattice.
    let wave = abs(fract(vec2(straight.y * 0.25 + straight.x * 0.125, straight.x * 0.25 - straight.y * 0.125)) * 2.0 - 1.0);
    let seen = saturate(2.0 - chart.width * length(turn) * 2.0 * LEAST_REPEAT);
    let texel = (filtered(material_textures, layer, straight + wave * wave * (1.2 - 0.8 * wave), turned, chart, plane, 256.0) * 2.0 - 1.0) * seen;
    let slope = texel.zw * turned / length(turn);
    return Detail(texel.x, texel.y, vec3(slope.x * (1.0 - plane.y), slope.y * (plane.x - 1.0), dot(slope, plane.yx)));
}

// How much of each texture is wanted.
struct Weights {
    grit: f32,
    scree: f32,
    grass: f32,
    rock: f32,
    canopy: f32,
}

// The relief of what stands out, which is rock and trees, and of what lies between.
struct Details {
    raised: Detail,
    low: Detail,
    // How high the ray met a plant, from 0 to 1.
    in_plant: f32,
}

fn plus(sum: Detail, detail: Detail, weight: f32) -> Detail {
    return Detail(sum.tone + detail.tone * weight, sum.hue + detail.hue * weight, sum.bump + detail.bump * weight);
}

// Plants are stood up by relief mapping: the ray is followed down through the canopy until it is inside one. Near the
// eye they are blades of grass, and farther off trees.
struct Canopy {
    // The share of the trees that are there, away from the eye.
    density: f32,
    // Metres from the eye to the ground.
    distance: f32,
    is_grass: bool,
    // Of a pixel on a plant, in metres.
    width: f32,
    // From 1 to 0 as they get too small to be seen standing.
    upright: f32,
    // Metres along the chart's axes, from the ground back to where the ray is as high as the tallest plant.
    entry: vec3f,
    // As shares of that height: where the search starts, and its step.
    start: f32,
    step: f32,
}

// In metres.
const TREE_HEIGHT = 20.0;
const GRASS_HEIGHT = 0.3;
const GRASS_REACH = 60.0;
const MOST_PLANT_STEPS = 24.0;

// In pixels.
fn across_picture(offset: vec3f) -> vec2f {
    let along = vec2(dot(offset, globals.right), dot(offset, globals.up)) / vec2(dot(globals.right, globals.right), dot(globals.up, globals.up));
    return along / (globals.pixel * pixel_depth(offset));
}

// From 0 to 1.
fn white_noise(pixel: vec2i) -> f32 {
    let mixed = (bitcast<u32>(pixel.x) * 0x9e3779b9u) ^ (bitcast<u32>(pixel.y) * 0x85ebca6bu);
    return f32(((mixed ^ (mixed >> 15u)) * 0xc2b2ae35u) >> 8u) / 16777216.0;
}

// `full_stature` multiplies the plants' height. In a draft, the grass lies flat.
fn canopy_at(density: f32, full_stature: f32, offset: vec3f, normal: vec3f, ground_width: f32) -> Canopy {
    let to_eye = -sight(offset);
    let distance = length(offset) + globals.parallel_depth;
    let is_grass = distance < GRASS_REACH;
    let stature = full_stature * f32(!(DRAFT && is_grass));
    // Grass has lain down by the end of its reach, and before its texture is gone.
    let grass_fading = max(distance / GRASS_REACH, ground_width * length(TURNS[3]) * LEAST_REPEAT);
    let upright = saturate(2.0 - select(ground_width * f32(PLANT_STRIDE) / 3.4, 2.0 * grass_fading, is_grass)) * stature;
    // Blades face the eye, however glancing the view of the ground is.
    let facing_width = min(ground_width, 2.2 * distance * globals.pixel.y * length(globals.up));
    let width = mix(ground_width, facing_width, select(0.0, upright, is_grass));
    let stride = width * f32(PLANT_STRIDE);
    // A glancing ray would cross too many plants, so to it they are lower. Close by, a standing eye's rays never glance.
    let slant = max(dot(normal, to_eye), select(0.3, clamp(1.8 / distance, 0.08, 1.0), is_grass));
    let entry = chart_axes() * to_eye * (select(TREE_HEIGHT, GRASS_HEIGHT, is_grass) * upright / slant);
    let step = 1.0 / clamp(length(entry.xz) / max(stride, select(1.2, 0.012, is_grass)), 1.0, MOST_PLANT_STEPS);
    // Neighbouring pixels start at different heights, or the steps would show as slices.
    let stagger = white_noise(vec2i(floor(across_picture(offset) + 0.25)));
    let start = (1.0 - step * (0.5 + stagger)) * saturate(upright * 100.0);
    return Canopy(density, distance, is_grass, width, upright, entry, start, step);
}

// The share of the trees that stand where the ray is at this share of their height. Relief-mapped trees would not bear a
// close look, so the eye is always in a clearing.
fn crowns_at(canopy: Canopy, height: f32) -> f32 {
    return canopy.density * smoothstep(170.0, 380.0, canopy.distance - length(canopy.entry) * height);
}

// From 0 to 1. The tone of their texture is its height, and its hue tells the plants apart.
fn plant_height(plant: Detail, density: f32) -> f32 {
    let presence = density - 0.5 + plant.hue * 1.1 * sqrt(saturate(density * (1.0 - density)));
    return saturate(plant.tone * 0.6 + 0.35) * saturate(presence * 3.0);
}

// One loop takes only the samples that a pixel needs. With a branch for each, a software driver would take them all.
fn details_of(weights: Weights, canopy: Canopy, chart: Chart, normal: vec3f) -> Details {
    let planes = planes_for(normal);
    // Blending unrelated textures would flatten them.
    let rock = normalize(planes.shares) * weights.rock;
    // Four bits for each layer, one for each of its sizes. Rock comes again, for its second plane.
    var wanted = select(0u, 0xcu, weights.grit > 0.0) | select(0u, 0xf0u, rock.x > 0.0) | select(0u, 0xc00u, weights.scree > 0.0)
        | select(0u, 0xc000u, weights.grass > 0.0) | select(0u, 0x20000u, weights.canopy > 0.0) | select(0u, 0xf00000u, rock.y > 0.0);
    let repeats = vec4(length(TURNS[0]), length(TURNS[1]), length(TURNS[2]), length(TURNS[3])) * chart.width;
    wanted &= u32(dot(vec4f(repeats < vec4(1.0 / LEAST_REPEAT)), vec4(1.0, 2.0, 4.0, 8.0))) * 0x111111u;

    var details: Details;
    var ray_height = canopy.start;
    if wanted != 0u {
        loop {
            let bit = firstTrailingBit(wanted);
            let is_second = bit >= 20u;
            let layer = select(i32(bit >> 2u), ROCK, is_second);
            let is_odd = (bit & 1u) == 1u;
            let turn = select(select(TURNS[0], TURNS[1], is_odd), select(TURNS[2], TURNS[3], is_odd), (bit & 2u) == 2u);
            // The finest size of grass has the blades.
            let is_plant = layer == CANOPY || (layer == GRASS && is_odd && canopy.is_grass);
            let height = select(0.0, max(ray_height, 0.0), is_plant);
            let on_ray = Chart(chart.place + canopy.entry * height, chart.pixel, select(chart.width, canopy.width, height > 0.0), height > 0.0);
            let detail = detail_of(layer, on_ray, select(FLOOR, select(planes.first, planes.second, is_second), layer == ROCK), turn);
            let low = select(select(weights.grass, weights.scree, layer == SCREE) * select(select(0.7, 0.4, layer == GRASS), 1.0, is_odd), weights.grit, layer == GRAIN);
            let is_in_air = height > 0.0 && height > plant_height(detail, select(crowns_at(canopy, height), weights.grass, canopy.is_grass));
            let raised = select(select(rock.x, rock.y, is_second), select(weights.canopy, 0.0, is_in_air), layer == CANOPY);
            let is_raised = layer == ROCK || layer == CANOPY;
            details.raised = plus(details.raised, detail, select(0.0, raised, is_raised));
            details.low = plus(details.low, detail, select(low, 0.0, is_raised || is_in_air));
            ray_height -= select(0.0, canopy.step, is_in_air);
            wanted &= wanted - u32(!is_in_air);
            if wanted == 0u {
                break;
            }
        }
    }
    details.in_plant = select(0.0, max(ray_height, 0.0), select(weights.canopy, weights.grass, canopy.is_grass) > 0.0);
    return details;
}

// Light and dark beds at a true height, about zero. `wander` tilts them from place to place.
fn strata(height: f32, wander: f32, width: f32) -> f32 {
    let per_metre = 1.0 / vec4(61.0, 23.3, 8.7, 1.9);
    let waves = abs(fract((height + wander) * per_metre) * 2.0 - 1.0);
    let beds = (saturate(waves * 3.0 - 1.0) - 0.5) * saturate(1.0 - width * per_metre * 4.0);
    return dot(beds, vec4(0.35, 0.4, 0.35 + beds.x * 0.5, 0.25 - beds.y * 0.4));
}

// The user's textures, each by its share.
fn user_colour(chart: Chart, normal: vec3f, shares: vec4f) -> vec3f {
    let planes = planes_for(normal);
    let scaled = mat2x2(look.splat_scale, 0.0, 0.0, look.splat_scale);
    var wanted = u32(dot(vec4f(shares > vec4(0.0)), vec4(1.0, 2.0, 4.0, 8.0))) * select(0x1u, 0x11u, planes.shares.y > 0.0);
    var colour = vec3(0.0);
    while wanted != 0u {
        let bit = firstTrailingBit(wanted);
        let plane = select(planes.first, planes.second, bit >= 4u);
        let texel = filtered(user_textures, i32(bit & 3u), scaled * on_plane(chart.place, plane), scaled, chart, plane, f32(textureDimensions(user_textures).x));
        colour += texel.rgb * shares[bit & 3u] * select(planes.shares.x, planes.shares.y, bit >= 4u);
        wanted &= wanted - 1u;
    }
    return colour;
}
