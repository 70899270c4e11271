// Blurs what `ao_gather.wgsl` found, within each surface, and multiplies the picture by it.

override STRIDE: u32;

@group(1) @binding(0) var gathered: texture_2d<f32>;

@fragment
fn shade(corner: Corner) -> @location(0) vec4f {
    let pixel = vec2u(corner.clip.xy);
    let depth = textureLoad(depths, pixel, 0);
    if depth == 0.0 {
        discard;
    }
    let tag = depth_tag(depth);
    let first = clamp(vec2i(pixel / STRIDE) - 1, vec2(0), max(vec2i(textureDimensions(gathered)) - 3, vec2(0)));
    var sum = vec4(0.5, 0.5, 0.5, 1.0) * 1e-4;
    for (var row = 0; row < 3; row++) {
        for (var column = 0; column < 3; column++) {
            let texel = textureLoad(gathered, first + vec2(column, row), 0);
            let apart = abs(fract(texel.a - tag + 0.5) - 0.5);
            sum += vec4(texel.rgb, 1.0) * saturate(2.0 - apart * 60.0);
        }
    }
    return vec4(sum.rgb * (127.5 / 128.0 / sum.a), 1.0);
}
