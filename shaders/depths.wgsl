// The depths drawn so far. `Depths`, `Stencil` and `SAMPLES` are put in front, to suit the target.

@group(2) @binding(0) var depths: Depths;
@group(2) @binding(1) var stencil: Stencil;

// Of each sample in a pixel, or four times the same. Nearer is greater, and the sky is zero.
fn depths_at(pixel: vec2u) -> vec4f {
    let first = textureLoad(depths, pixel, 0);
    if SAMPLES == 1 {
        return vec4(first);
    }
    return vec4(first, textureLoad(depths, pixel, 1), textureLoad(depths, pixel, 2), textureLoad(depths, pixel, 3));
}

fn stencils_at(pixel: vec2u) -> vec4u {
    let first = textureLoad(stencil, pixel, 0).r;
    if SAMPLES == 1 {
        return vec4(first);
    }
    return vec4(first, textureLoad(stencil, pixel, 1).r, textureLoad(stencil, pixel, 2).r, textureLoad(stencil, pixel, 3).r);
}

// Tells surfaces apart in eight bits: it goes round once as the depth is multiplied by eight.
fn depth_tag(depth: f32) -> f32 {
    return fract(log2(depth) / 3.0);
}
