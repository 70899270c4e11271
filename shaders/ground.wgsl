// The ground's colour and light, which come from clipmaps. They depend on the place alone, never on the mesh.

// `Style`, in its order.
override STYLE: u32;
const NATURAL = 0u;
const ELEVATION = 1u;
const SLOPE = 2u;
const DEPTH = 4u;
const TEST = 5u;
override DRAPED: bool;
override CONTOURS: bool;
override WATER: bool;
override EXACT_HEIGHTS: bool;
override POLYGON_MODE: u32;

struct TerrainUniforms {
    // The eye's nearest sample, and what is left of its position in metres.
    eye_sample: vec2i,
    light_scale: vec2f,
    eye_rest: vec3f,
    shadows: f32,
    // Multiplies (column, height, row) into metres.
    scale: vec3f,
    valley_shading: f32,
    light_origin: vec2f,
    // Where the eye is in the detail noise's repeats.
    noise_origin: vec2f,
    noise_scale: f32,
    // Heights, with no exaggeration.
    low: f32,
    high: f32,
    snow_line: f32,
    alpine_belt: f32,
    contour_interval: f32,
    water_level: f32,
    steepest: f32,
    // From the eye to the last column and row, in metres.
    far_border: vec2f,
    // How far a bridge's colour goes towards grey, and the share of a void at which that is complete.
    bridge_marking: vec2f,
    ramp: array<vec4f, 8>,
    curvature: Curvature,
}

@group(1) @binding(0) var<uniform> terrain: TerrainUniforms;
@group(1) @binding(3) var slopes: texture_2d<f32>;
@group(1) @binding(4) var heights: texture_2d<f32>;
@group(1) @binding(5) var drape: texture_2d<f32>;
@group(1) @binding(6) var light_map: texture_2d<f32>;
@group(1) @binding(7) var detail_noise: texture_2d<f32>;
@group(1) @binding(8) var noise_sampler: sampler;

fn ramp(place: f32) -> vec3f {
    var colour = terrain.ramp[0].rgb;
    for (var i = 1; i < 8; i++) {
        colour = mix(colour, terrain.ramp[i].rgb, saturate(place * 7.0 - f32(i - 1)));
    }
    return colour;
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

// Rock, grass, forest and snow. `hollow` is below zero on ridges; `mottle` is noise about zero.
fn natural(height: f32, steepness: f32, northward: f32, hollow: f32, mottle: vec2f) -> vec3f {
    // Zero at the snow line and −1 where the trees end.
    let altitude = (height - terrain.snow_line) / terrain.alpine_belt + mottle.x * 0.55 + mottle.y * 0.2;
    let rough = steepness + mottle.y * 0.22 - min(hollow, 0.0) * 0.55 - hollow * 0.1;
    let meadow = mix(vec3(0.15, 0.2, 0.06), vec3(0.26, 0.235, 0.1), saturate(0.4 + mottle.x * 1.2 + altitude * 0.12 - hollow));
    let wooded = smoothstep(0.0, 0.22, steepness + mottle.x * 0.7 + mottle.y * 0.25 + northward * 0.3 - 0.06);
    let forest = vec3(0.04, 0.085, 0.035) * (1.0 + mottle.y * 0.9);
    var colour = mix(meadow, forest, wooded * (1.0 - smoothstep(-1.35, -0.9, altitude)));
    let rock = mix(vec3(0.29, 0.245, 0.195), vec3(0.15, 0.14, 0.135), saturate(rough + mottle.x - 0.55)) * (1.0 + mottle.y * 0.6);
    colour = mix(colour, rock, smoothstep(1.2, 1.45, rough + smoothstep(-1.2, 0.2, altitude) * 1.0));
    let snow = smoothstep(0.0, 0.18, altitude + northward * 0.45 + hollow * 0.5 - max(rough - 0.95, 0.0) * 1.1);
    return mix(colour, vec3(0.8, 0.82, 0.86), snow);
}

// How much ink a line every `interval` puts on this pixel, which spans `span` metres of height.
fn contour(height: f32, span: f32, interval: f32, width: f32) -> f32 {
    let pixels = abs(fract(height / interval + 0.5) - 0.5) * interval / span;
    // Lines too close to tell apart fade, and ground that lies level on one is not all line.
    return saturate(width * 0.5 + 0.5 - pixels) * saturate(interval / span * 0.25 - 0.5) * saturate(span / interval * 2e3);
}

// Drowned ground, seen through a level surface `depth` metres above it.
fn under_water(bed: vec3f, offset: vec3f, depth: f32, sunlit: f32) -> vec3f {
    let surface = offset * saturate(1.0 - depth * terrain.scale.y / max(-offset.y, 1e-6));
    let direction = normalize(offset);
    let deep = vec3(0.012, 0.06, 0.11) * (globals.skylight + globals.sunlight * (sunlit * 0.4 * max(globals.sun.y, 0.0))) * 1.6;
    let clear = 1.0 / (1.0 + depth * 150.0 / (terrain.high - terrain.low));
    let body = mix(deep, bed * vec3(0.4, 0.72, 0.8), clear * 0.75);
    let mirrored = vec3(direction.x, abs(direction.y), direction.z);
    let slant = 1.0 - mirrored.y;
    let glint = globals.sunlight * sunlit * 0.5 / (1.0 + 300.0 * (1.0 - dot(mirrored, globals.sun)));
    let light = mix(body, sky(mirrored), 0.06 + 0.7 * slant * slant * slant * slant) + glint;
    return through_air(light, surface, max(length(surface), 1e-6));
}

// How far across ground of this slope a step of one pixel goes, to the right and up.
fn footprint(site: Site, slope: vec2f) -> mat2x2f {
    let normal = vec3(-slope.x, 1.0, -slope.y);
    let depth = dot(site.offset, globals.forward);
    let offset = site.offset * site.axes;
    // The slope is finer than the mesh, and may face away where the mesh doesn't.
    let along = offset.xz / min(dot(normal, offset), -0.1 * depth);
    let right = globals.right * site.axes * (globals.pixel.x * depth);
    let up = globals.up * site.axes * (globals.pixel.y * depth);
    return mat2x2(right.xz - along * dot(normal, right), up.xz - along * dot(normal, up));
}

// As displayed. `tint` is for the styles that show the mesh.
fn ground(site: Site, tint: vec3f) -> vec3f {
    let offset = site.offset;
    let distance = length(offset);

    let at = look_up(SLOPES, site.grid, 1.0);
    let slope = sample_clipmap(SLOPES, slopes, at).xy / site.scale;
    var shown_slope = slope * terrain.scale.y;
    let pixel = footprint(site, shown_slope);
    var height = (site.grid.y + terrain.eye_rest.y) / terrain.scale.y;
    if EXACT_HEIGHTS {
        var exact = height_at(at.texel, at.level);
        if at.blend > 0.0 {
            exact = mix(exact, height_at(at.texel, at.level + 1.0), at.blend);
        }
        height = select(height, exact, exact >= terrain.low - 1.0);
    }
    let lighting = textureSampleLevel(light_map, smooth_sampler, whole_texel(SLOPES, at) * terrain.light_scale + terrain.light_origin, 0.0);
    let sunlit = mix(1.0, lighting.r, terrain.shadows);
    let hollow = 1.0 - lighting.g * 2.0;
    let open = 1.0 - (max(hollow, 0.0) * 0.9 + hollow * 0.2) * terrain.valley_shading * 0.6;

    var light: vec3f;
    if STYLE == NATURAL {
        let place = site.grid.xz * terrain.noise_scale + terrain.noise_origin;
        // One noise at two sizes, so that neither is seen to repeat.
        let step = pixel * terrain.noise_scale;
        let coarse = textureSampleGrad(detail_noise, noise_sampler, place, step[0], step[1]) - 0.5;
        let fine = textureSampleGrad(detail_noise, noise_sampler, place * 29.0, step[0] * 29.0, step[1] * 29.0) - 0.5;
        let steepness = length(shown_slope);
        let mottle = vec2(coarse.x + fine.x * 0.25, coarse.y * 0.8 + fine.y);
        var albedo = natural(height, steepness, slope.y / (1.0 + steepness), hollow, mottle);
        var bumps = fine.zw * (0.2 + min(steepness, 1.0) * 0.7);
        var contrast = 1.0;
        if DRAPED {
            let facing = abs(dot(site.axes * normalize(vec3(-shown_slope.x, 1.0, -shown_slope.y)), offset)) / distance;
            let spot = look_up(DRAPE, site.grid, inverseSqrt(clamp(facing * 1.5, 0.1, 1.0)));
            let inside = is_in_image(DRAPE, spot);
            let image = sample_clipmap(DRAPE, drape, spot) * f32(inside);
            let colour = image.rgb + encoded(albedo) * (1.0 - image.a);
            albedo = decoded(colour);
            bumps *= 1.0 - image.a;
            // A photograph brings its own shading.
            contrast -= image.a * 0.4;
        }
        shown_slope += bumps;
        let normal = site.axes * normalize(vec3(-shown_slope.x, 1.0, -shown_slope.y));
        let day = daylight_at(offset);
        let direct = day.sun * max(dot(normal, globals.sun), 0.0) * sunlit * model_shadow(offset, normal);
        light = albedo * mix(vec3(0.85), (direct * (0.6 + 0.4 * open) + ambient(day, normal) * open), contrast);
    } else {
        var colour = vec3(0.9);
        if STYLE == ELEVATION {
            colour = ramp((height - terrain.low) / (terrain.high - terrain.low));
        } else if STYLE == SLOPE {
            colour = ramp(atan(length(slope)) / terrain.steepest);
        } else if STYLE >= DEPTH {
            colour = tint;
        }
        // Level ground keeps the legend's colour under any sun.
        let normal = site.axes * normalize(vec3(-shown_slope.x, 1.0, -shown_slope.y));
        let direct = (max(dot(normal, globals.sun), 0.0) * mix(0.25, 1.0, sunlit) + 0.1) / (max(globals.sun.y, 0.0) + 0.1);
        let shade = mix(vec3(0.17, 0.2, 0.28) * open, vec3(0.86), min(direct, 1.0 + (direct - 1.0) * 0.45));
        light = decoded(colour) * select(shade, mix(shade, vec3(0.9), 0.45), STYLE == SLOPE);
    }

    if VOIDS {
        // A bridge is paler and greyer than the ground, so that it is not taken for a survey.
        let veil = vec3(dot(light, vec3(0.3, 0.45, 0.25))) * vec3(0.8, 0.77, 0.85) + vec3(0.07, 0.065, 0.08);
        light = mix(light, veil, saturate(void_shares(slopes, at).x / terrain.bridge_marking.y) * terrain.bridge_marking.x);
    }
    if CONTOURS {
        // Lines widen with a picture over 900 pixels high, which will be printed or seen scaled down.
        let span = max(length(slope * pixel), 1e-9) * max(2.0 / (900.0 * globals.pixel.y), 1.0);
        let minor = contour(height, span, terrain.contour_interval, 0.8) * 0.45;
        let ink = max(minor, contour(height, span, terrain.contour_interval * 5.0, 1.4) * 0.75);
        light = mix(light, light * vec3(0.26, 0.14, 0.07) + vec3(0.012, 0.005, 0.0), ink);
    }
    light = in_polygon_mode(light, POLYGON_MODE);
    if STYLE != NATURAL && !WATER {
        return displayed_map(light, offset, distance);
    }
    var seen = through_air(light, offset, distance);
    if WATER && POLYGON_MODE == FILL {
        let depth = terrain.water_level - height;
        let shore = saturate(depth / max(length(slope * pixel), 1e-6));
        seen = mix(seen, under_water(light, offset, max(depth, 0.0), sunlit), shore);
    }
    return displayed(seen);
}
