// A terrain's rim: ribbons, which are ground like any other, and the sides of its block.

override SIDES: bool;

struct Point {
    @builtin(position) @invariant clip: vec4f,
    @location(0) offset: vec3f,
    // Columns from the eye's sample, the height as shown, and rows.
    @location(1) steps: vec3f,
    // As `RimVertex` has it, turned into view.
    @location(2) shading: vec4f,
}

@vertex
fn vertex(
    @location(0) position: vec3f,
    @location(1) steps: vec3f,
    @location(2) shading: vec4f,
    @location(3) rise: vec3f,
    // The whole rim's axes, its origin, and its sample.
    @location(4) x_axis: vec3f,
    @location(5) y_axis: vec3f,
    @location(6) z_axis: vec3f,
    @location(7) origin: vec3f,
    @location(8) sample: vec2i,
) -> Point {
    let turn = mat3x3(x_axis, y_axis, z_axis);
    var offset = turn * position + origin;
    if CURVED {
        offset.y += terrain.curvature.lift * dot(offset.xz, offset.xz);
    }
    let shift = vec2f(sample - terrain.eye_sample);
    let clip = globals.clip_from_offset * vec4(offset, 1.0);
    return Point(clip, offset - turn * rise, steps + vec3(shift.x, 0.0, shift.y), vec4(turn * shading.xyz, shading.w));
}

fn site_of(point: Point) -> Site {
    var grid = point.steps * vec3(terrain.scale.x, 1.0, terrain.scale.z) - terrain.eye_rest;
    if WIDE {
        // Each half of a seam is shaded as the border that it is nearer to.
        let lap = clipmaps[SLOPES].lap;
        grid.x -= lap * floor((point.steps.x + f32(terrain.eye_sample.x) + 0.5) * terrain.scale.x / max(lap, 1.0));
    }
    return site_on_grid(point.offset, grid, select(terrain.curvature.tangent, point.shading, WIDE));
}

fn leave_out_cut(point: Point) {
    if CUT {
        if is_cut(point.steps.xz) {
            discard;
        }
    }
}

// As displayed. It darkens towards its foot, and has some light from the eye so that no face is flat in the shade.
fn side(point: Point) -> vec3f {
    let distance = length(point.offset);
    let normal = normalize(point.shading.xyz);
    let sunward = max(dot(normal, globals.sun), 0.0);
    let facing = abs(dot(normal, sight(point.offset)));
    let fading = 1.0 - 0.45 * point.shading.w;
    if STYLE != NATURAL {
        let colour = vec3(0.5, 0.48, 0.45) * (0.4 + 0.5 * sunward + 0.2 * facing) * fading;
        return displayed_map(in_polygon_mode(colour, POLYGON_MODE), point.offset, distance);
    }
    let day = daylight_at(point.offset);
    let light = day.sun * sunward * 0.6 + ambient(day, normal) + bounced(day) * facing * 2.0;
    let colour = vec3(0.2, 0.155, 0.115) * light * fading;
    return displayed(through_air(in_polygon_mode(colour, POLYGON_MODE), point.offset, distance));
}

@fragment
fn shade(point: Point) -> @location(0) vec4f {
    if SIDES {
        return vec4(side(point), 1.0);
    }
    leave_out_cut(point);
    return vec4(ground(site_of(point), vec3(0.7)), 1.0);
}

@fragment
fn prepass(point: Point) {
    leave_out_cut(point);
}

@fragment
fn measure(point: Point) -> @location(0) u32 {
    leave_out_cut(point);
    return depth_bits(point.clip);
}
