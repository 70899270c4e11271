// One picture onto another of the same size.

@group(0) @binding(0) var picture: texture_2d<f32>;

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4(vec2(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn shade(@builtin(position) clip: vec4f) -> @location(0) vec4f {
    return textureLoad(picture, vec2u(clip.xy), 0);
}
