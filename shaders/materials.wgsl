// What rock, scree, grass and the rest look like from near by. `render/terrain/detail.rs` makes their textures.
//
// Each is laid at several sizes, turned against each other so that none is seen to repeat, and a size is fetched only
// where it is large enough to see.

// Whether the sampler takes a long footprint in several steps.
override ANISOTROPIC: bool;

@group(1) @binding(5) var repeating_sampler: sampler;
@group(1) @binding(13) var material_textures: texture_2d_array<f32>;
@group(1) @binding(14) var user_textures: texture_2d_array<f32>;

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
}

// Zero on average. `bump` is a slope, along the chart's axes.
struct Detail {
    tone: f32,
    hue: f32,
    bump: vec3f,
}

fn chart_axes() -> mat3x3f {
    return mat3x3(look.chart_from_offset[0].xyz, look.chart_from_offset[1].xyz, look.chart_from_offset[2].xyz);
}

fn chart_at(offset: vec3f, pixel: mat2x3f) -> Chart {
    var chart = Chart((look.chart_from_offset * vec4(offset, 1.0)).xyz, chart_axes() * pixel, width_of(pixel));
    if !ANISOTROPIC {
        // The longer step would blur all ground that is seen from the side.
        chart.pixel[0] *= min(1.2 * chart.width / length(pixel[0]), 1.0);
        chart.pixel[1] *= min(1.2 * chart.width / length(pixel[1]), 1.0);
    }
    return chart;
}

// One layer on a plane. `turn` is in repeats a metre, and is a multiple of eight of them in 8192 m.
fn on_plane(layer: i32, place: vec2f, right: vec2f, up: vec2f, turn: vec2f) -> vec4f {
    let turned = mat2x2(turn.x, -turn.y, turn.y, turn.x);
    let straight = turned * place;
    // A slow wave takes the repeats off their lattice.
    let wave = abs(fract(vec2(straight.y * 0.25 + straight.x * 0.125, straight.x * 0.25 - straight.y * 0.125)) * 2.0 - 1.0);
    let waved = straight + wave * wave * (3.0 - 2.0 * wave) * 0.4;
    let texel = textureSampleGrad(material_textures, repeating_sampler, waved, layer, turned * right, turned * up) * 2.0 - 1.0;
    return vec4(texel.xy, texel.zw * turned * inverseSqrt(dot(turn, turn)));
}

// How much is left to see of a texture that repeats this often.
fn visibility(chart: Chart, turn: vec2f) -> f32 {
    return saturate(2.0 - chart.width * length(turn) * 36.0);
}

// Laid from above.
fn level_detail(layer: i32, chart: Chart, turn: vec2f) -> Detail {
    let seen = visibility(chart, turn);
    var texel = vec4(0.0);
    if seen > 0.0 {
        texel = on_plane(layer, chart.place.xz, chart.pixel[0].xz, chart.pixel[1].xz, turn) * seen;
    }
    return Detail(texel.x, texel.y, vec3(texel.z, 0.0, texel.w));
}

// The shares of the three planes across the chart's axes. Most ground needs only one.
fn plane_shares(normal: vec3f) -> vec3f {
    let facing = abs(chart_axes() * normal) * vec3(1.0, 0.8, 1.0);
    let shares = max(facing - 0.8 * max(max(facing.x, facing.y), facing.z), vec3(0.0));
    return shares / (shares.x + shares.y + shares.z);
}

// From a plane's two axes to the chart's. On a wall, the second is the height.
fn plane_axes(plane: i32) -> mat2x3f {
    return mat2x3(select(vec3(1.0, 0.0, 0.0), vec3(0.0, 0.0, 1.0), plane == 0), select(vec3(0.0, 1.0, 0.0), vec3(0.0, 0.0, 1.0), plane == 1));
}

// Laid from above and from the sides, so that cliffs don't stretch it. Its slabs lie nearly level, as beds do.
fn rock_detail(chart: Chart, normal: vec3f) -> Detail {
    var detail: Detail;
    let shares = plane_shares(normal);
    // Blending unrelated textures would flatten them.
    let weights = shares * inverseSqrt(dot(shares, shares));
    var turn = vec2(8.0, 0.0) / 8192.0;
    var strength = 0.8;
    loop {
        let seen = visibility(chart, turn) * strength;
        if seen == 0.0 || turn.x > 1.0 {
            break;
        }
        for (var plane = 0; plane < 3; plane++) {
            if weights[plane] > 0.0 {
                let axes = plane_axes(plane);
                let texel = on_plane(ROCK, chart.place * axes, chart.pixel[0] * axes, chart.pixel[1] * axes, turn) * (seen * weights[plane]);
                detail.tone += texel.x;
                detail.hue += texel.y;
                detail.bump += axes * texel.zw;
            }
        }
        turn *= 7.0;
        strength = 1.0;
    }
    return detail;
}

// Light and dark beds, by height. They wander slowly from place to place.
fn strata(chart: Chart) -> vec2f {
    let squeeze = mat3x2(vec2(1.0, 2.0), vec2(0.0, 32.0), vec2(-1.0, 1.0)) * (1.0 / 4096.0);
    let texel = textureSampleGrad(material_textures, repeating_sampler, squeeze * chart.place, GRAIN, squeeze * chart.pixel[0], squeeze * chart.pixel[1]);
    return texel.xy * 2.0 - 1.0;
}

// The user's textures, each by its share.
fn user_colour(chart: Chart, normal: vec3f, shares: vec4f) -> vec3f {
    let planes = plane_shares(normal);
    var colour = vec3(0.0);
    for (var i = 0; i < 12; i++) {
        let share = shares[i / 3] * planes[i % 3];
        if share > 0.0 {
            // A picture's rows run downwards.
            let axes = plane_axes(i % 3) * mat2x2(look.splat_scale, 0.0, 0.0, select(-look.splat_scale, look.splat_scale, i % 3 == 1));
            colour += textureSampleGrad(user_textures, repeating_sampler, chart.place * axes, i / 3, chart.pixel[0] * axes, chart.pixel[1] * axes).rgb * share;
        }
    }
    return colour;
}
