// One triangle that covers the picture.

struct Corner {
    @builtin(position) clip: vec4f,
    // Advances one metre along the view axis.
    @location(0) ray: vec3f,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Corner {
    let place = vec2(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0;
    return Corner(vec4(place, 0.0, 1.0), globals.forward + globals.right * place.x + globals.up * place.y);
}

// The sky with its sun, as displayed.
fn backdrop(corner: Corner) -> vec3f {
    let direction = normalize(corner.ray);
    let from_sun = 1.0 - dot(direction, globals.sun);
    let sun = globals.sunlight * 2e-4 / (from_sun + 2e-5);
    // A little noise breaks the gradient's bands.
    let grain = fract(dot(corner.clip.xy, vec2(0.7548777, 0.5698403))) - 0.5;
    return displayed(sky(direction) + sun * max(1.0 - from_sun * 50.0, 0.0)) + grain / 255.0;
}
