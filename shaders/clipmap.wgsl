// Finds a texel in a clipmap. `terrain::shading::clipmap` describes the layout.

// Texels are counted from an anchor near the eye, so that single precision is enough for an image of any size.
struct ClipmapTable {
    // Level 0's texel is these rows times (grid.x, grid.z, 1).
    texel_x: vec3f,
    per_reach: f32,
    texel_y: vec3f,
    top_level: f32,
    focus: vec3f,
    // With `scale`, as `Focus` has them. Zero for a grid that doesn't go round.
    lap: f32,
    scale: vec2f,
    per_atlas_texel: vec2f,
    first_texel: vec2f,
    last_texel: vec2f,
    // For each level: its origin and size in the atlas, in pages; then the anchor in its window, and 2^−level.
    levels: array<vec4f, 52>,
}

const SLOPES = 0;
const HEIGHTS = 1;
const DRAPE = 2;
const SPLAT = 3;

@group(1) @binding(3) var<uniform> clipmaps: array<ClipmapTable, 4>;
@group(1) @binding(5) var smooth_sampler: sampler;

// A place in an image, at one level and with a share of the next.
struct Lookup {
    texel: vec2f,
    level: f32,
    blend: f32,
}

// How far a `Site`'s `grid` is from the focus, where 1 is as far as level 0 serves.
fn reaches_to(image: i32, grid: vec3f) -> f32 {
    var away = grid - clipmaps[image].focus;
    if WIDE {
        let lap = clipmaps[image].lap;
        away.x -= lap * round(away.x / max(lap, 1.0));
        away *= vec3(clipmaps[image].scale.x, 1.0, clipmaps[image].scale.y);
    }
    // A parallel view has one scale all over.
    return select(length(away), max(length(away.xz), globals.parallel_radius), is_parallel()) * clipmaps[image].per_reach;
}

// `stretch` is at least 1, and coarsens the level.
fn look_up(image: i32, grid: vec3f, stretch: f32) -> Lookup {
    let fineness = clamp(log2(reaches_to(image, grid) * stretch) + 1.0, 0.0, clipmaps[image].top_level);
    let place = vec3(grid.xz, 1.0);
    let texel = vec2(dot(clipmaps[image].texel_x, place), dot(clipmaps[image].texel_y, place));
    return Lookup(texel, floor(fineness), max(fract(fineness) * 2.5 - 1.5, 0.0));
}

// Counted from the image's first, at level 0.
fn whole_texel(image: i32, at: Lookup) -> vec2f {
    return at.texel - clipmaps[image].first_texel;
}

fn is_in_image(image: i32, at: Lookup) -> bool {
    return all(at.texel >= clipmaps[image].first_texel - 0.5) && all(at.texel <= clipmaps[image].last_texel + 0.5);
}

// In atlas texels, where whole numbers are centres.
fn in_atlas(image: i32, texel: vec2f, level: f32) -> vec2f {
    let window = clipmaps[image].levels[2 * i32(level)];
    let anchor = clipmaps[image].levels[2 * i32(level) + 1];
    // Just inside the image, since the page beyond its edge is not there.
    let first = clipmaps[image].first_texel * anchor.z + 0.002;
    let place = max(min(texel * anchor.z, clipmaps[image].last_texel * anchor.z - 0.002), first) + anchor.xy;
    let page = floor(place / 128.0);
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
