// Horizon-based ambient occlusion (Bavoil et al. 2008) from the depths drawn, and the light that occluders bounce.
//
// It works in view space, over a fixed share of the picture, so it suits a model of any units. Each pixel of a
// 3 × 3 block looks in directions of its own, and `ao_apply.wgsl` averages them.

// Pixels of the picture to each one here.
override STRIDE: u32;
override BOUNCES: bool;

// The mean of the passes so far, as displayed.
@group(1) @binding(0) var picture: texture_2d<f32>;

const DIRECTIONS = 4;
const STEPS = 3;
// As a share of the picture's height.
const REACH = 0.13;
// In pixels, so that a tile's margin holds all that it looks at: see `OCCLUSION_MARGIN`.
const LONGEST_REACH = 300.0;
// About the light that a model has in the shade.
const SHADE = 0.55;

// Right, down and forward. The sky is very far.
fn seen_at(pixel: vec2i) -> vec3f {
    let size = vec2i(textureDimensions(depths));
    let depth = globals.near / max(textureLoad(depths, clamp(pixel, vec2(0), size - 1), 0), 1e-12);
    let spread = vec2(length(globals.right), length(globals.up));
    return vec3(((vec2f(pixel) + globals.first_pixel + 0.5) * globals.pixel - 1.0) * spread, 1.0) * depth;
}

// To the next pixel, on the side whose plane this one continues.
fn tangent(pixel: vec2i, centre: vec3f, step: vec2i) -> vec3f {
    let ahead = seen_at(pixel + step);
    let behind = seen_at(pixel - step);
    let foreseen = 2.0 / vec2(ahead.z, behind.z) - 1.0 / vec2(seen_at(pixel + 2 * step).z, seen_at(pixel - 2 * step).z);
    let misses = abs(foreseen - 1.0 / centre.z);
    return select(centre - behind, ahead - centre, misses.x < misses.y) / centre.z;
}

fn from_view(vector: vec3f) -> vec3f {
    return normalize(globals.right) * vector.x - normalize(globals.up) * vector.y + globals.forward * vector.z;
}

// Half of what multiplies the displayed colour, and the depth's tag.
@fragment
fn shade(corner: Corner) -> @location(0) vec4f {
    let own = vec2u(corner.clip.xy);
    let size = vec2i(textureDimensions(depths));
    let pixel = clamp(vec2i(own * STRIDE), vec2(2), size - 3);
    let centre = seen_at(pixel);
    let offset = from_view(centre);
    let near_models = saturate(10.0 - 10.0 * distance(offset, globals.models.xyz) / globals.models.w);
    var factor = vec3(1.0);
    if near_models > 0.0 {
        let normal = normalize(cross(tangent(pixel, centre, vec2(0, 1)), tangent(pixel, centre, vec2(1, 0))));
        let reach = min(REACH * 2.0 / globals.pixel.y, LONGEST_REACH);
        let radius = reach * globals.pixel.y * length(globals.up) * centre.z;
        let cell = f32(own.x % 3u + own.y % 3u * 3u);
        let turn = (cell / 9.0 + globals.noise.x) * 1.5707963;
        let stagger = fract(cell * 4.0 / 9.0 + globals.noise.y);
        var direction = vec2(cos(turn), sin(turn)) * reach;
        var hidden = 0.0;
        var bounced = vec3(0.0);
        for (var side = 0; side < DIRECTIONS; side++) {
            // Starts above the rounding of depths and the facets of a smooth mesh.
            var horizon = 0.08;
            for (var step = 0; step < STEPS; step++) {
                let share = (f32(step) + fract(stagger + f32(side) * 0.25) + 0.3) / f32(STEPS);
                let other = pixel + vec2i(round(direction * (share * share + 0.015)));
                let towards = seen_at(other) - centre;
                let apart = dot(towards, towards) + 1e-30;
                let is_seen = all(other >= vec2(0)) && all(other < size);
                // What is far in front hides nothing: the light goes round behind it.
                let weight = f32(is_seen) * saturate(1.25 / (1.0 + 0.5 * apart / (radius * radius)) - 0.1);
                let rise = max(dot(normal, towards) * inverseSqrt(apart) * weight - horizon, 0.0);
                horizon += rise;
                hidden += rise;
                if BOUNCES {
                    bounced += decoded(textureLoad(picture, clamp(other, vec2(0), size - 1), 0).rgb) * rise;
                }
            }
            direction = vec2(-direction.y, direction.x);
        }
        // The sun has shadows of its own, so only the rest of the light is dimmed.
        let facing = from_view(normal);
        let sun = globals.sunlight.g * SUN_ON_MODELS * max(dot(facing, globals.sun), 0.0) * shadow_on(offset, facing, true);
        let change = (bounced * (0.8 / SHADE) - hidden * select(1.4, 1.9, BOUNCES)) / f32(DIRECTIONS);
        factor = sqrt(max(1.0 + change * (near_models * globals.occlusion * SHADE / (SHADE + sun)), vec3(0.1)));
    }
    return vec4(factor * (128.0 / 255.0), depth_tag(globals.near / centre.z));
}
