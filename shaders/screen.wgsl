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

// The sky with its sun, or a plain background: as displayed, and premultiplied.
fn backdrop(corner: Corner) -> vec4f {
    let direction = normalize(corner.ray);
    let from_sun = distance(direction, globals.sun);
    let disc = (1.0 - smoothstep(0.005, 0.008, from_sun)) * step(globals.horizon, direction.y);
    // The table is too coarse for the aureole.
    let aureole = 1.0 + saturate((direction.y - globals.horizon) * 40.0) * 2.5 / (1.0 + from_sun * (30.0 + 600.0 * from_sun));
    // A little noise breaks the gradient's bands.
    let grain = fract(dot(corner.clip.xy, vec2(0.7548777, 0.5698403))) - 0.5;
    let colour = displayed(sky(direction) * aureole + globals.sun_disc * disc * 200.0) + grain / 255.0;
    return select(globals.background, vec4(colour, 1.0), globals.shows_sky != 0u);
}
