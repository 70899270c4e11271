// The ground's shape and light at a site. They come from clipmaps, and never from the mesh.

// `Style`, in its order.
override STYLE: u32;
const NATURAL = 0u;
const ELEVATION = 1u;
const SLOPE = 2u;
const HILLSHADE = 3u;
const DEPTH = 4u;
const TEST = 5u;
override EXACT_HEIGHTS: bool;

struct TerrainUniforms {
    // The eye's nearest sample, and what is left of its position in metres.
    eye_sample: vec2i,
    last_sample: vec2i,
    eye_rest: vec3f,
    // What marks its samples, among other terrains.
    stencil: u32,
    // Multiplies (column, height, row) into metres.
    scale: vec3f,
    // For the styles that show the mesh.
    ramp: array<vec4f, 8>,
    curvature: Curvature,
}

// Heights are in metres, with no exaggeration.
struct LookUniforms {
    // From an offset to the solid noise, in its repeats, and to the axes that materials are laid on, in metres.
    noise_from_offset: mat4x4f,
    chart_from_offset: mat4x4f,
    // The planet's axis, and the repeats of the solid noise in a metre.
    pole: vec3f,
    noise_scale: f32,
    // Of a planet with no life.
    soil: vec3f,
    // The height over which one kind of cover gives way to the next.
    belt: f32,
    // The tree line and the snow line, and then 1 for each that takes the climate's place.
    lines: vec4f,
    // From a sample to the climate map: a factor, and then a term.
    climate_from_sample: vec4f,
    // For each material, the splat map's channels that paint it. The last is the user's textures.
    splat_channels: array<vec4f, 7>,
    // From the eye to the middle of the ground, and the way that its grid's x runs there.
    sea_centre: vec2f,
    grid_x: vec2f,
    // 1 if the terrain goes round the planet, so that it has no rim.
    goes_round: f32,
    // The refracted planet's, as the mesh has it.
    curvature: f32,
    shadows: f32,
    valley_shading: f32,
    low: f32,
    high: f32,
    contour_interval: f32,
    water_level: f32,
    // Repeats of the user's textures in a metre.
    splat_scale: f32,
    stop_count: u32,
    // How many of the rim's bearings end in sea.
    seas: f32,
    // How far a bridge's colour goes towards grey.
    bridge_marking: f32,
}

@group(1) @binding(0) var<uniform> terrain: TerrainUniforms;
@group(1) @binding(4) var<uniform> look: LookUniforms;
@group(1) @binding(7) var slopes: texture_2d<f32>;
@group(1) @binding(8) var heights: texture_2d<f32>;
@group(1) @binding(11) var light_map: texture_2d<f32>;

// As in `terrain::shading`, in radians.
const PENUMBRA = 0.01;
const CLEARANCE_RANGE = 0.12;

struct Relief {
    at: Lookup,
    // True, where `normal` and `shown_height` are exaggerated. The slope points uphill, and is level.
    height: f32,
    slope: vec3f,
    cover_slope: vec3f,
    normal: vec3f,
    shown_height: f32,
    // The steps across the ground of one pixel, to the right and up.
    pixel: mat2x3f,
    // The four parts of a `LightTexels` texel.
    clearance: f32,
    sky: f32,
    hollow: f32,
    seaward: f32,
}

// Filtered here, since not every adapter filters floats. Beside a void it is hugely negative.
fn height_at(texel: vec2f, level: f32) -> f32 {
    let place = in_atlas(HEIGHTS, texel, level);
    let corner = vec2i(ceil(place) - 1.0);
    let t = place - vec2f(corner);
    let first = max(corner, vec2(0));
    let north = mix(textureLoad(heights, first, 0).r, textureLoad(heights, vec2(corner.x + 1, first.y), 0).r, t.x);
    let south = mix(textureLoad(heights, vec2(first.x, corner.y + 1), 0).r, textureLoad(heights, corner + 1, 0).r, t.x);
    return mix(north, south, t.y);
}

// The steps of one pixel across a surface.
fn footprint(offset: vec3f, normal: vec3f) -> mat2x3f {
    let depth = pixel_depth(offset);
    let ray = select(offset, globals.forward, is_parallel());
    // The slope is finer than the mesh, and may face away where the mesh doesn't.
    let along = ray / min(dot(normal, ray), -0.06 * depth);
    let right = globals.right * (globals.pixel.x * depth);
    let up = globals.up * (globals.pixel.y * depth);
    return mat2x3(right - along * dot(normal, right), up - along * dot(normal, up));
}

// The side of a square with about the footprint's area.
fn width_of(pixel: mat2x3f) -> f32 {
    return sqrt(sqrt(dot(pixel[0], pixel[0]) * dot(pixel[1], pixel[1])));
}

fn relief_at(site: Site) -> Relief {
    var relief: Relief;
    let at = look_up(SLOPES, site.grid, 1.0);
    relief.at = at;

    // The light's pages lie as the slopes' do.
    var rise = vec2(0.0);
    var light = vec4(0.0);
    var level = at.level;
    // A loop, since a software driver would take both sides of a branch.
    loop {
        let place = in_texture(SLOPES, at.texel, level);
        let share = select(at.blend, 1.0 - at.blend, level == at.level);
        rise += textureSampleLevel(slopes, smooth_sampler, place, 0.0).xy * share;
        light += textureSampleLevel(light_map, smooth_sampler, place, 0.0) * share;
        level += 1.0;
        if level >= at.level + 1.0 + ceil(at.blend) {
            break;
        }
    }
    relief.clearance = (light.r * 2.0 - 1.0) * CLEARANCE_RANGE;
    relief.sky = light.g;
    relief.hollow = light.b * 2.0 - 256.0 / 255.0;
    relief.seaward = light.a * 2.0 - 1.0;

    relief.slope = site.axes[0] * (rise.x / site.scale.x) + site.axes[2] * (rise.y / site.scale.y);
    relief.cover_slope = relief.slope;
    var steepening = terrain.scale.y;
    if STYLE == NATURAL {
        // Mountains that are narrower than a texel leave only a gentle slope. Cover and light go by the likely true one.
        let gain = 1.0 + terrain.scale.z * exp2(at.level + at.blend) / 3000.0;
        relief.cover_slope *= gain;
        relief.hollow = select(clamp(relief.hollow * sqrt(gain), -1.0, 1.0), relief.hollow, relief.seaward > -0.5);
        steepening = max(steepening / gain, min(steepening, 1.0));
    }
    relief.normal = normalize(site.axes[1] - relief.cover_slope * steepening);
    relief.pixel = footprint(site.offset, relief.normal);

    relief.shown_height = site.grid.y + terrain.eye_rest.y;
    relief.height = relief.shown_height / terrain.scale.y;
    if EXACT_HEIGHTS {
        let spot = look_up(HEIGHTS, site.grid, 1.0);
        var exact = height_at(spot.texel, spot.level);
        // Only a line would show where the level changes.
        if CONTOURS || FLOODED || STYLE != NATURAL {
            exact = mix(exact, height_at(spot.texel, spot.level + ceil(spot.blend)), spot.blend);
        }
        relief.height = select(relief.height, exact, exact > -1e9);
    }
    return relief;
}

// How much of the sun the terrain lets through.
fn terrain_shadow(clearance: f32) -> f32 {
    return mix(1.0, smoothstep(-1.2 * PENUMBRA, 1.2 * PENUMBRA, clearance), look.shadows);
}

// How much of the sky's light arrives, beside what an open slope would get.
fn openness(relief: Relief, up: vec3f) -> f32 {
    let of_open_slope = 1.0 - 0.33 * length(cross(relief.normal, up));
    let share = relief.sky / of_open_slope;
    return max(1.0 + (share * share - 1.0 - relief.hollow * 0.25) * look.valley_shading, 0.05);
}
