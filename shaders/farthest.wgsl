// The farthest of each pixel's depths, since a texture with several samples can't be copied.

@fragment
fn measure(corner: Corner) -> @location(0) u32 {
    let all = depths_at(vec2u(corner.clip.xy));
    return bitcast<u32>(min(min(all.x, all.y), min(all.z, all.w)));
}
