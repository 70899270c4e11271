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
    return Climate(lines.x, lines.y, texel.z);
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
    let steepness = length(relief.slope);
    let hollow = relief.hollow;
    // A pixel that holds both sides of an edge shows some of each.
    let blur = 0.04 + 0.5 * width / (width + 130.0);
    let edge = vec2(-blur, blur);
    let ragged = mottle.fine + grain * 0.6;
    // Slopes that face the pole are colder and moister.
    let shady = -2.0 * dot(relief.slope, look.pole) * dot(up, look.pole) / (0.5 + steepness);
    let above_trees = (relief.height - climate.tree_line) / look.belt + mottle.broad.x * 0.2 + ragged.x * 0.3;
    let above_snow = (relief.height - climate.snow_line) / look.belt + mottle.broad.y * 0.15 + ragged.y * 0.25;

    var cover: Cover;
    // Mountains catch rain, even in a desert.
    cover.dryness = saturate(climate.dryness * (1.0 + mottle.broad.y * 0.12 - 0.45 * smoothstep(-2.6, -0.6, above_trees) * saturate(steepness * 6.0)));
    cover.withered = saturate(0.27 + cover.dryness * 1.1 + 0.2 * smoothstep(-1.0, 0.5, above_trees) + mottle.broad.y * 0.3 + mottle.fine.y * 0.25 - hollow * 0.4 - shady * 0.15);
    var barren = max(smoothstep(-0.2, 1.0, above_trees) * smoothstep(-1.2, -0.1, above_snow), cover.dryness * 0.6);
    if BARE {
        barren = 0.6;
    }

    var left = 1.0;
    if !BARE {
        // Snow slides off cliffs, and lingers in gullies.
        cover.snow = smoothstep(edge.x * 0.5, edge.y * 0.5, min(above_snow + shady * 0.3 + hollow * 0.75, 1.05 + saturate(above_snow * 0.25) * 0.35 - steepness + hollow * 0.5 + ragged.x * 0.3));
        left -= cover.snow;
    }
    let crags = steepness + ragged.y * 0.22 * saturate(steepness * 3.0) - hollow * (0.1 + 0.4 * barren);
    cover.rock = left * smoothstep(edge.x * 0.4, edge.y * 0.4, crags - mix(1.05, 0.55, barren));
    left -= cover.rock;
    if BARE {
        cover.scree = left * smoothstep(0.1, 0.6, steepness + ragged.x * 0.3);
        cover.sand = left - cover.scree;
        return cover;
    }
    cover.scree = left * smoothstep(edge.x - 0.08, edge.y + 0.08, barren * (1.0 + steepness * 0.6) - 0.85 - ragged.x * 0.45);
    left -= cover.scree;
    let beach = smoothstep(-0.75, -0.45, relief.seaward + ragged.x * 0.2) * saturate(2.0 - steepness * 9.0) * saturate(1.2 - width / 25.0);
    cover.sand = left * max(smoothstep(0.5, 0.85, cover.dryness + ragged.x * 0.1), beach);
    left -= cover.sand;
    // People clear the level land.
    let moisture = -0.12 + min(steepness, 0.3) * 1.3 + shady * 0.42 + hollow * 0.35 + mottle.broad.x * 0.45 + ragged.y * 0.6 - cover.dryness * 1.9;
    cover.forest = left * smoothstep(edge.x, edge.y, min(moisture, hollow * 0.35 - above_trees));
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

// Adds a share of a colour, made lighter by `tone` and warmer by `hue`.
fn add(material: ptr<function, Material>, share: f32, colour: vec3f, tone: f32, hue: f32, bump: vec3f) {
    let root = max(1.0 + 0.5 * tone, 0.2);
    (*material).albedo += colour * (1.0 + vec3(1.0, 0.15, -0.9) * hue) * (root * root * share);
    (*material).bump += bump * share;
    (*material).tone += root * root * share;
}

// `grain` and `grit` are the plain noise at two sizes.
fn material_of(cover: Cover, chart: Chart, normal: vec3f, mottle: Mottle, grain: Detail, grit: Detail) -> Material {
    var material: Material;
    var stone = mix(vec3(0.185, 0.172, 0.158), vec3(0.27, 0.19, 0.125), saturate(cover.dryness + mottle.broad.x * 0.3));
    var sand = mix(vec3(0.4, 0.34, 0.23), vec3(0.43, 0.29, 0.15), cover.dryness);
    if BARE {
        stone = look.soil * 0.8;
        sand = look.soil;
    }
    let soft_bump = grain.bump * 0.16 + grit.bump * 0.14;
    add(&material, cover.snow, vec3(0.6, 0.62, 0.66), grain.tone * 0.05 + grit.tone * 0.05, 0.0, soft_bump * 0.8);
    add(&material, cover.sand, sand, mottle.broad.x * 0.14 + mottle.fine.x * 0.12 + (grain.tone + grit.tone) * 0.14, mottle.broad.y * 0.08, soft_bump * 0.7);

    // A crown seen from a few steps away would be a painted disc, so there the forest shows its floor.
    let crowned = cover.forest * smoothstep(0.05, 0.3, chart.width);
    if crowned > 0.0 {
        let crowns = level_detail(CANOPY, chart, vec2(12.0, 8.0) / 4096.0);
        let green = mix(vec3(0.028, 0.066, 0.026), vec3(0.058, 0.086, 0.028), saturate(cover.withered + mottle.fine.x * 0.5));
        add(&material, crowned, green, crowns.tone * 1.1 + grain.tone * 0.5 + grit.tone * 0.5, crowns.hue * 0.3, crowns.bump * 1.1 + grain.bump * 0.3);
    }
    let turf = cover.grass + cover.forest - crowned;
    if turf > 0.0 {
        let blades = level_detail(GRASS, chart, vec2(0.375, -0.5));
        let tufts = level_detail(CANOPY, chart, vec2(-0.0625, 0.046875));
        var green = mix(vec3(0.085, 0.16, 0.036), vec3(0.225, 0.2, 0.08), saturate(cover.withered + grain.hue * 0.35 + grit.hue * 0.4));
        green = mix(vec3(0.04, 0.062, 0.022), green, cover.grass / turf);
        let tone = blades.tone * 0.8 + tufts.tone * 0.28 + grit.tone * 0.25 + grain.tone * 0.3 + mottle.fine.x * 0.2;
        add(&material, turf, green, tone, blades.hue * 0.3 + tufts.hue * 0.1, soft_bump + blades.bump * 0.4 + tufts.bump * 0.2);
    }
    if cover.scree > 0.0 {
        let stones = level_detail(SCREE, chart, vec2(0.1875, 0.0625));
        let boulders = level_detail(SCREE, chart, vec2(-0.015625, 0.0234375));
        let tone = stones.tone * 0.75 + boulders.tone * 0.4 + grain.tone * 0.3 + mottle.fine.y * 0.2;
        add(&material, cover.scree, stone * 1.25, tone, stones.hue * 0.12 + grain.hue * 0.1 + 0.04, soft_bump + stones.bump * 0.8 + boulders.bump * 0.45);
    }
    if cover.rock > 0.0 {
        let slabs = rock_detail(chart, planes_for(normal));
        let beds = strata(chart);
        add(&material, cover.rock, stone * 0.85, slabs.tone * 0.42 + beds.x * 0.55 + mottle.fine.x * 0.25, slabs.hue * 0.07 + beds.y * 0.16, slabs.bump * 0.5 + vec3(0.0, beds.y * 0.5, 0.0));
    }
    if SPLATTED {
        let planes = planes_for(normal);
        let colour = user_colour(chart, planes.first, cover.textures * planes.shares.x) + user_colour(chart, planes.second, cover.textures * planes.shares.y);
        material.albedo += colour * (1.0 + grain.tone * 0.15);
    }
    return material;
}
