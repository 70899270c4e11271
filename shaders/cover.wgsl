// What grows or lies on the ground. It depends on the place alone: its climate, its height and its true slope.

// Whether the planet has no life and no snow.
override BARE: bool;
override SPLATTED: bool;

@group(1) @binding(10) var splat_map: texture_2d<f32>;
@group(1) @binding(12) var climate_map: texture_2d<f32>;
@group(1) @binding(13) var solid_noise: texture_3d<f32>;

// The shares of the materials. With those of the user's textures, they add up to 1.
struct Cover {
    grass: f32,
    forest: f32,
    rock: f32,
    scree: f32,
    snow: f32,
    sand: f32,
    textures: vec4f,
    // From 0 to 1: how far plants have gone from green to straw, and the earth from grey to ochre.
    withered: f32,
    dryness: f32,
}

struct Climate {
    tree_line: f32,
    snow_line: f32,
    dryness: f32,
    // A noise about zero, over hundreds of kilometres.
    luck: f32,
}

// Two noises about zero, with features kilometres wide and then tens of metres wide. A solid noise has no seam or pole,
// and a slanting cut through it never repeats.
struct Mottle {
    broad: vec2f,
    fine: vec2f,
}

struct Material {
    albedo: vec3f,
    // A slope to add, along the chart's axes.
    bump: vec3f,
    // How many times brighter its detail makes it.
    tone: f32,
}

fn climate_at(sample: vec2f) -> Climate {
    let texel = textureSampleLevel(climate_map, smooth_sampler, sample * look.climate_from_sample.xy + look.climate_from_sample.zw, 0.0);
    let lines = mix(texel.xy * 1000.0, look.lines.xy, look.lines.zw);
    return Climate(lines.x, lines.y, texel.z, texel.w);
}

// Each octave fades as it becomes too fine for pixels of `width`, which is in repeats.
fn solid_octaves(place: vec3f, width: f32) -> vec2f {
    let seen = saturate(1.5 - width * vec2(10.0, 40.0)) * vec2(1.0, 0.75);
    var noise = vec2(0.0);
    if seen.x > 0.0 {
        let texel = textureSampleLevel(solid_noise, repeating_sampler, place, 0.0) * 2.0 - 1.0;
        noise = texel.xz * seen.x + texel.yw * seen.y;
    }
    return noise;
}

fn in_noise(offset: vec3f) -> vec3f {
    return (look.noise_from_offset * vec4(offset.x, unlifted(offset), offset.z, 1.0)).xyz;
}

fn mottle_at(offset: vec3f, width: f32) -> Mottle {
    let place = in_noise(offset);
    return Mottle(solid_octaves(place, width * look.noise_scale), solid_octaves(place.yzx * 16.0, width * look.noise_scale * 16.0));
}

// `grain` is a finer noise still, for ragged edges.
fn natural_cover(relief: Relief, up: vec3f, climate: Climate, mottle: Mottle, grain: vec2f, width: f32) -> Cover {
    let steepness = length(relief.cover_slope);
    let hollow = relief.hollow;
    let ragged = mottle.fine + grain * 0.65;
    // Slopes that face the pole are colder and moister.
    let shady = -2.0 * dot(relief.cover_slope, look.pole) * dot(up, look.pole) / (0.5 + steepness);
    let above_trees = (relief.height - climate.tree_line) / look.belt + mottle.broad.x * 0.2 + ragged.x * 0.3;
    let above_snow = (relief.height - climate.snow_line) / look.belt + mottle.broad.y * 0.15 + ragged.y * 0.25;

    var cover: Cover;
    // Mountains catch rain, even in a desert.
    cover.dryness = saturate(climate.dryness * (1.0 + mottle.broad.y * 0.12 - 0.45 * smoothstep(-2.6, -0.6, above_trees) * saturate(steepness * 6.0)));
    cover.withered = saturate(0.27 + cover.dryness * 1.0 + 0.2 * smoothstep(-1.0, 0.5, above_trees) + mottle.broad.y * 0.3 + mottle.fine.y * 0.15 - hollow * 0.4 - shady * 0.15);
    var barren = max(smoothstep(-0.2, 1.0, above_trees) * smoothstep(-1.2, -0.1, above_snow), cover.dryness * 0.6);
    if BARE {
        barren = 0.6;
    }

    var left = 1.0;
    if !BARE {
        // Snow slides off cliffs, and lingers in gullies.
        let blur = 0.015 + 0.25 * width / (width + 200.0);
        let sliding = steepness - 0.92 - saturate(above_snow * 0.25) * 0.45 - hollow * 0.55 - mottle.fine.x * 0.25;
        cover.snow = smoothstep(-blur, blur, above_snow + shady * 0.3 + hollow * 0.75) * smoothstep(-0.28, 0.28, -sliding);
        left -= cover.snow;
    }
    let crags = steepness + ragged.y * 0.22 * saturate(steepness * 3.0) - hollow * (0.1 + 0.4 * barren);
    cover.rock = left * smoothstep(-0.17, 0.17, crags - mix(1.25, 0.55, sqrt(barren)));
    left -= cover.rock;
    if BARE {
        cover.scree = left * smoothstep(0.1, 0.6, steepness + ragged.x * 0.3);
        cover.sand = left - cover.scree;
        return cover;
    }
    // In a desert, sand gathers on the low, level ground.
    barren += cover.dryness * (min(steepness, 0.12) * 2.2 + saturate(relief.height / 2500.0) * 0.3 + climate.luck * 0.2 - 0.1);
    cover.scree = left * smoothstep(-0.3, 0.3, barren * (1.0 + steepness * 0.6) - 0.85 - ragged.x * 0.45);
    left -= cover.scree;
    let beach = smoothstep(-0.75, -0.45, relief.seaward + ragged.x * 0.2) * saturate(2.0 - steepness * 9.0) * saturate(1.2 - width / 25.0) * saturate(2.0 - relief.height / 5.0);
    cover.sand = left * max(smoothstep(0.5, 0.95, cover.dryness + ragged.x * 0.04), beach);
    left -= cover.sand;
    // People clear the level land, but little of the rain forest or the taiga.
    let latitude = abs(dot(up, look.pole));
    let wild = 1.0 - smoothstep(0.1, 0.3, latitude) + smoothstep(0.76, 0.85, latitude);
    let chance = mottle.broad.x * 0.2 + mottle.fine.y * 0.4 + climate.luck * 0.25;
    let moisture = min(steepness, 0.22) * 1.7 - 0.15 + wild * 0.3 + shady * 0.4 + hollow * 0.5 + chance - cover.dryness * 1.05;
    // No grain, since a tree is seen in front of ground that lies tens of metres behind it.
    cover.forest = left * smoothstep(-0.24, 0.24, min(moisture, hollow * 0.35 - above_trees + grain.x * (0.65 * 0.3)));
    cover.grass = left - cover.forest;
    return cover;
}

// The splat map's cover, with the natural one where its channels add up to less than 1.
fn splatted(natural: Cover, grid: vec3f, grain: vec2f) -> Cover {
    var weights = sample_clipmap(SPLAT, splat_map, look_up(SPLAT, grid, 1.0));
    let total = dot(weights, vec4(1.0));
    // Where two meet, each shows through the other in patches.
    weights *= weights * (1.1 + vec4(grain, -grain));
    weights *= min(total, 1.0) / max(dot(weights, vec4(1.0)), 1e-9);
    let rest = saturate(1.0 - total);
    var cover = natural;
    cover.grass = cover.grass * rest + dot(weights, look.splat_channels[0]);
    cover.forest = cover.forest * rest + dot(weights, look.splat_channels[1]);
    cover.rock = cover.rock * rest + dot(weights, look.splat_channels[2]);
    cover.scree = cover.scree * rest + dot(weights, look.splat_channels[3]);
    cover.snow = cover.snow * rest + dot(weights, look.splat_channels[4]);
    cover.sand = cover.sand * rest + dot(weights, look.splat_channels[5]);
    cover.textures = weights * look.splat_channels[6];
    return cover;
}

// A share, gathered into patches where `noise` is high. Far off, where the noise has faded, it stays as it is.
fn patched(share: f32, noise: f32, sharpness: f32) -> f32 {
    return saturate((share - 0.5 + noise * sqrt(saturate(share * (1.0 - share)))) * sharpness + 0.5);
}

// A factor, for a tone about zero.
fn brightness(tone: f32) -> f32 {
    let root = max(1.0 + 0.5 * tone, 0.2);
    return root * root;
}

const WARMER = vec3(1.0, 0.15, -0.9);

fn weights_of(cover: Cover, crowns: f32) -> Weights {
    let raised = cover.rock + crowns;
    let low = vec3(cover.snow + cover.sand + dot(cover.textures, vec4(1.0)), cover.scree, cover.grass + cover.forest - crowns) / max(1.0 - raised, 1e-4);
    return Weights(low.x, low.y, low.z, cover.rock / max(raised, 1e-4), crowns / max(raised, 1e-4));
}

fn material_of(cover: Cover, canopy: Canopy, details: Details, grain: Detail, mottle: Mottle, chart: Chart, relief: Relief) -> Material {
    var stone = mix(vec3(0.125, 0.122, 0.117), vec3(0.23, 0.16, 0.1), saturate(cover.dryness + mottle.broad.x * 0.2));
    var sand = mix(vec3(0.36, 0.31, 0.21), vec3(0.43, 0.31, 0.15), cover.dryness);
    if BARE {
        stone = look.soil * 0.75;
        sand = look.soil;
    }
    let crowns = crowns_at(canopy, 0.0);
    let weights = weights_of(cover, crowns);
    let raised = cover.rock + crowns;
    let sharpness = 1.0 + 5.0 / (1.0 + chart.width * 0.12);

    // Stones come through the turf, and snow lies between them.
    let low = details.low;
    // Standing blades shade their own feet and hide the stones. Rays meet more tips than feet, which is made up for.
    let blades = select(0.0, canopy.upright * weights.grass, canopy.is_grass);
    let soft = low.tone + (low.tone - 0.85) * (0.45 * blades) + grain.tone * 0.3 + mottle.fine.x * 0.2;
    let grass = mix(vec3(0.075, 0.135, 0.034), vec3(0.205, 0.18, 0.075), saturate(cover.withered + grain.hue * 0.3 + mottle.fine.y * 0.2 + low.hue * 0.45));
    let turf = mix(grass, vec3(0.05, 0.075, 0.026), saturate((cover.forest - crowns) / max(1.0 - raised, 1e-4)));
    let per_soil = 1.0 / max(weights.grass * (1.0 - raised) + cover.scree + cover.sand, 1e-4);
    let sandy = cover.sand * per_soil;
    let stony = patched(cover.scree * per_soil, low.hue * 0.8 + grain.hue * 0.5, 0.6 + sharpness * 0.4) * (1.0 - saturate(details.in_plant * blades * 8.0));
    var colour = mix(mix(turf, sand, min(sandy / max(1.0 - cover.scree * per_soil, 1e-4), 1.0)), stone * (1.25 + WARMER * (0.04 + 0.12 * low.hue)), stony);
    let snowy = patched(cover.snow / max(1.0 - raised, 1e-4), -low.tone * 0.8 - grain.tone * 0.6, sharpness);
    let roughness = mix(1.0 - 0.7 * sandy * (1.0 - stony), 0.08, snowy);
    colour = mix(colour, vec3(0.47, 0.495, 0.54), snowy);
    var tone = brightness(soft * roughness) * (1.0 - 0.65 * crowns * canopy.upright);
    if SPLATTED {
        let own = dot(cover.textures, vec4(1.0));
        tone = mix(tone, 1.0 + grain.tone * 0.15, own);
        colour = colour * (1.0 - own / max(1.0 - raised, 1e-4)) + user_colour(chart, relief.normal, cover.textures / max(1.0 - raised, 1e-4));
    }
    let bump = grain.bump * (0.13 - 0.06 * snowy) + low.bump * (0.18 + 0.22 * weights.grass + 0.75 * stony * (1.0 - snowy));

    // Rock and trees stand out of that, slab by slab and crown by crown.
    let high = details.raised;
    let beds = strata(relief.height, mottle.broad.y * 150.0 + mottle.fine.y * 14.0 + grain.hue * 2.5, chart.width) * weights.rock;
    let outline = high.hue * (0.5 + 0.6 * weights.canopy) + (high.tone - high.bump.y) * 0.45 * weights.rock + beds * 0.6;
    let share = max(patched(raised, outline, sharpness), saturate(details.in_plant * 20.0) * weights.canopy);
    let leaves = mix(vec3(0.028, 0.064, 0.025), vec3(0.06, 0.084, 0.026), saturate(cover.withered + mottle.fine.x * 0.5 + high.hue * 0.5));
    let high_colour = mix(leaves, stone * (0.85 + WARMER * (high.hue * 0.05 + beds * 0.07)), weights.rock);
    // Little light gets down between the trees.
    let depth_in_wood = mix(1.0, mix(0.85, 0.55 + 0.55 * details.in_plant, canopy.upright), weights.canopy);
    let high_tone = brightness(high.tone * (0.55 + 0.2 * weights.canopy) + beds * 0.85 + mottle.fine.x * 0.3 + grain.tone * 0.25) * depth_in_wood;
    let high_bump = high.bump * (0.8 + weights.canopy * (0.4 + 1.6 * canopy.upright)) + vec3(0.0, beds * 0.5, 0.0);
    return Material(mix(colour * tone, high_colour * high_tone, share), mix(bump, high_bump, share), mix(tone, high_tone, share));
}
