// What rock, scree, grass and the rest look like from near by. `render/terrain/detail.rs` makes their textures.
//
// Each is laid at several sizes, turned against each other so that none is seen to repeat, and a size is fetched only
// where it is large enough to see.

// Whether the sampler takes a long footprint in several steps.
override ANISOTROPIC: bool;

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

// One layer on a plane, where pixels are this wide. `turn` is in repeats a metre, and is a multiple of eight of them in 8192 m.
fn on_plane(layer: i32, width: f32, place: vec2f, right: vec2f, up: vec2f, turn: vec2f) -> vec4f {
    let seen = saturate(2.0 - width * length(turn) * 36.0);
    var texel = vec4(0.0);
    if seen > 0.0 {
        let turned = mat2x2(turn.x, -turn.y, turn.y, turn.x);
        let straight = turned * place;
        // A slow wave takes the repeats off their lattice.
        let wave = abs(fract(vec2(straight.y * 0.25 + straight.x * 0.125, straight.x * 0.25 - straight.y * 0.125)) * 2.0 - 1.0);
        let waved = straight + wave * wave * (3.0 - 2.0 * wave) * 0.4;
        texel = (textureSampleGrad(material_textures, repeating_sampler, waved, layer, turned * right, turned * up) * 2.0 - 1.0) * seen;
        texel = vec4(texel.xy, texel.zw * turned * inverseSqrt(dot(turn, turn)));
    }
    return texel;
}

// Laid from above.
fn level_detail(layer: i32, chart: Chart, turn: vec2f) -> Detail {
    let texel = on_plane(layer, chart.width, chart.place.xz, chart.pixel[0].xz, chart.pixel[1].xz, turn);
    return Detail(texel.x, texel.y, vec3(texel.z, 0.0, texel.w));
}

// From a plane's two axes to the chart's: the level one, and two walls whose second axis runs down.
const FLOOR = mat2x3(1.0, 0.0, 0.0, 0.0, 0.0, 1.0);
const WALL_X = mat2x3(1.0, 0.0, 0.0, 0.0, -1.0, 0.0);
const WALL_Z = mat2x3(0.0, 0.0, 1.0, 0.0, -1.0, 0.0);

// Whichever plane the ground faces most, and then the next, with their shares.
struct Planes {
    first: mat2x3f,
    second: mat2x3f,
    shares: vec2f,
}

// Most ground needs only one.
fn planes_for(normal: vec3f) -> Planes {
    let facing = abs(chart_axes() * normal) * vec3(1.0, 0.8, 1.0);
    var planes = Planes(FLOOR, WALL_X, facing.yz);
    if facing.x > facing.z {
        planes = Planes(FLOOR, WALL_Z, facing.yx);
    }
    if facing.y < min(facing.x, facing.z) {
        planes = Planes(WALL_X, WALL_Z, facing.zx);
    }
    if planes.shares.y > planes.shares.x {
        planes = Planes(planes.second, planes.first, planes.shares.yx);
    }
    // A plane has faded before the third takes its place.
    let least = max(0.8 * planes.shares.x, min(min(facing.x, facing.y), facing.z));
    planes.shares = max(planes.shares - least, vec2(1e-6, 0.0));
    planes.shares /= planes.shares.x + planes.shares.y;
    return planes;
}

fn rock_on_plane(chart: Chart, axes: mat2x3f) -> Detail {
    let place = chart.place * axes;
    let right = chart.pixel[0] * axes;
    let up = chart.pixel[1] * axes;
    var sum = on_plane(ROCK, chart.width, place, right, up, vec2(8.0, 0.0) / 8192.0) * 0.8;
    sum += on_plane(ROCK, chart.width, place, right, up, vec2(56.0, 8.0) / 8192.0);
    sum += on_plane(ROCK, chart.width, place, right, up, vec2(-392.0, 40.0) / 8192.0);
    sum += on_plane(ROCK, chart.width, place, right, up, vec2(2744.0, 800.0) / 8192.0);
    return Detail(sum.x, sum.y, axes * sum.zw);
}

// Laid from above or from the side, so that cliffs don't stretch it. Its slabs lie nearly level, as beds do.
fn rock_detail(chart: Chart, planes: Planes) -> Detail {
    var detail = rock_on_plane(chart, planes.first);
    if planes.shares.y > 0.0 {
        // Blending unrelated textures would flatten them.
        let weights = normalize(planes.shares);
        let other = rock_on_plane(chart, planes.second);
        detail = Detail(dot(vec2(detail.tone, other.tone), weights), dot(vec2(detail.hue, other.hue), weights), mat2x3(detail.bump, other.bump) * weights);
    }
    return detail;
}

// Light and dark beds, by height. They wander slowly from place to place.
fn strata(chart: Chart) -> vec2f {
    let squeeze = mat3x2(vec2(1.0, 2.0), vec2(0.0, 32.0), vec2(-1.0, 1.0)) * (1.0 / 4096.0);
    let texel = textureSampleGrad(material_textures, repeating_sampler, squeeze * chart.place, GRAIN, squeeze * chart.pixel[0], squeeze * chart.pixel[1]);
    return texel.xy * 2.0 - 1.0;
}

fn user_texture(layer: i32, chart: Chart, axes: mat2x3f, share: f32) -> vec3f {
    var colour = vec3(0.0);
    if share > 0.0 {
        let scaled = axes * look.splat_scale;
        colour = textureSampleGrad(user_textures, repeating_sampler, chart.place * scaled, layer, chart.pixel[0] * scaled, chart.pixel[1] * scaled).rgb * share;
    }
    return colour;
}

// The user's textures, each by its share.
fn user_colour(chart: Chart, axes: mat2x3f, shares: vec4f) -> vec3f {
    return user_texture(0, chart, axes, shares.x) + user_texture(1, chart, axes, shares.y) + user_texture(2, chart, axes, shares.z) + user_texture(3, chart, axes, shares.w);
}
