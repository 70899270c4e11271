// A sprite of the sheet, over everything.

@group(1) @binding(0) var sprite: texture_2d<f32>;
@group(1) @binding(1) var sprite_sampler: sampler;

struct Corner {
    @builtin(position) clip: vec4f,
    @location(0) uv: vec2f,
}

// `corners` are its first and last, as shares of the target from its top left.
@vertex
fn vertex(@builtin(vertex_index) index: u32, @location(0) corners: vec4f) -> Corner {
    let uv = vec2(f32(index & 1u), f32(index >> 1u));
    return Corner(vec4(mix(corners.xy, corners.zw, uv) * vec2(2.0, -2.0) + vec2(-1.0, 1.0), 1.0, 1.0), uv);
}

@fragment
fn shade(corner: Corner) -> @location(0) vec4f {
    let premultiplied = textureSampleLevel(sprite, sprite_sampler, corner.uv, 0.0);
    return vec4(premultiplied.rgb / max(premultiplied.a, 1e-4), premultiplied.a);
}
