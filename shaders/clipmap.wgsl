// Finds a texel in a clipmap. `terrain::shading::clipmap` describes the layout.

struct ClipmapTable {
    // Level 0's texel is these rows times (offset.x, offset.z, 1).
    texel_x: vec3f,
    per_reach: f32,
    texel_y: vec3f,
    top_level: f32,
    focus: vec3f,
    last_texel: vec2f,
    per_atlas_texel: vec2f,
    // Each level's origin and size in the atlas, in pages.
    levels: array<vec4f, 20>,
}

const SLOPES = 0;
const HEIGHTS = 1;
const DRAPE = 2;
const SPLAT = 3;

@group(1) @binding(1) var<uniform> clipmaps: array<ClipmapTable, 4>;
@group(1) @binding(2) var smooth_sampler: sampler;

// A place in an image, at one level and with a share of the next.
struct Lookup {
    texel: vec2f,
    level: f32,
    blend: f32,
}

// `stretch` is at least 1, and coarsens the level.
fn look_up(image: i32, offset: vec3f, stretch: f32) -> Lookup {
    let reaches = distance(offset, clipmaps[image].focus) * clipmaps[image].per_reach * stretch;
    let fineness = clamp(log2(reaches) + 1.0, 0.0, clipmaps[image].top_level);
    let place = vec3(offset.xz, 1.0);
    let texel = vec2(dot(clipmaps[image].texel_x, place), dot(clipmaps[image].texel_y, place));
    return Lookup(texel, floor(fineness), max(fract(fineness) * 2.5 - 1.5, 0.0));
}

// In atlas texels, where whole numbers are centres.
fn in_atlas(image: i32, texel: vec2f, level: f32) -> vec2f {
    let window = clipmaps[image].levels[i32(level)];
    let place = clamp(texel, vec2(0.0), clipmaps[image].last_texel) / f32(1 << u32(level));
    // The very last texel is the repeated edge of the last page, not the start of one more.
    let page = max(ceil(place / 128.0) - 1.0, vec2(0.0));
    let slot = page - floor((page + 0.5) / window.zw) * window.zw;
    return (window.xy + slot) * 129.0 + (place - page * 128.0);
}

fn in_texture(image: i32, texel: vec2f, level: f32) -> vec2f {
    return (in_atlas(image, texel, level) + 0.5) * clipmaps[image].per_atlas_texel;
}

fn sample_level(image: i32, atlas: texture_2d<f32>, texel: vec2f, level: f32) -> vec4f {
    return textureSampleLevel(atlas, smooth_sampler, in_texture(image, texel, level), 0.0);
}

fn sample_clipmap(image: i32, atlas: texture_2d<f32>, at: Lookup) -> vec4f {
    let fine = sample_level(image, atlas, at.texel, at.level);
    if at.blend > 0.0 {
        return mix(fine, sample_level(image, atlas, at.texel, at.level + 1.0), at.blend);
    }
    return fine;
}
