// One triangle that covers the picture, and what is seen where nothing is drawn.

// Whether it is instead a rectangle, over the floor that takes the models' shadow.
override ON_FLOOR = false;

struct Corner {
    @builtin(position) clip: vec4f,
    // Advances one metre along the view axis.
    @location(0) ray: vec3f,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Corner {
    let corner = vec2(f32(index & 1u), f32(index >> 1u));
    let place = select(corner * 4.0 - 1.0, mix(globals.floor_shadow.xy, globals.floor_shadow.zw, corner), ON_FLOOR);
    let aside = globals.tile.xy + place * globals.tile.zw;
    return Corner(vec4(place, 0.0, 1.0), globals.forward + globals.right * aside.x + globals.up * aside.y);
}

// Where a `Corner`'s ray is level with the eye.
fn ray_start(ray: vec3f) -> vec3f {
    return select(vec3(0.0), ray - globals.forward, is_parallel());
}

// The share of its light that the floor has, where a ray meets it.
fn floor_light(start: vec3f, direction: vec3f) -> vec3f {
    var share = vec3(1.0);
    if ON_FLOOR && globals.floor < 0.0 && direction.y < 0.0 {
        let sun = globals.sunlight * (SUN_ON_MODELS * max(globals.sun.y, 0.0));
        let shade = globals.skylight.g * 1.2 + globals.skylight * 0.4;
        share = (shade + sun * model_shadow(start + direction * ((globals.floor - start.y) / direction.y), vec3(0.0, 1.0, 0.0))) / (shade + sun);
    }
    return share;
}

// The sky with its sun, or a plain background: as displayed, and premultiplied.
fn backdrop(corner: Corner) -> vec4f {
    let direction = sight(corner.ray);
    let from_sun = distance(direction, globals.sun);
    let disc = (1.0 - smoothstep(0.005, 0.008, from_sun)) * step(globals.horizon, direction.y);
    // The table is too coarse for the aureole.
    let aureole = 1.0 + saturate((direction.y - globals.horizon) * 40.0) * 2.5 / (1.0 + from_sun * (30.0 + 600.0 * from_sun));
    let floor = floor_light(ray_start(corner.ray), direction);
    let colour = displayed(sky(direction) * aureole * floor + globals.sun_disc * disc * 200.0) + dither(corner.clip.xy);
    let plain = mix(vec4(0.0, 0.0, 0.0, 1.0), globals.background, sqrt(floor.g));
    return select(plain, vec4(colour, 1.0), globals.shows_sky != 0u);
}
