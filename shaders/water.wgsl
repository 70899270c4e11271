// The sea that a terrain has, or the water that floods it.

// Whether the light's pages mark a sea, and whether all below `look.water_level` is water instead.
override SEA: bool;
override FLOODED: bool;

// For each bearing from the middle of the ground: how many of those before it end in sea, and the metres to its end.
@group(1) @binding(2) var<uniform> rim: array<vec4f, 129>;

// As in `terrain::shading::sea`.
const DEEPEST = 4000.0;
const RIM_BEARINGS = 128.0;
const OPEN_DEPTH = 200.0;

struct Water {
    // How much of the pixel it covers.
    share: f32,
    // In metres, as a sea's would be for the same colour.
    depth: f32,
}

fn water_at(relief: Relief) -> Water {
    if FLOODED {
        let depth = look.water_level - relief.height;
        let share = saturate(depth / max(length(relief.slope * relief.pixel), 1e-6));
        return Water(share, max(depth, 0.0) * clamp(1000.0 / (look.high - look.low), 1.0, 100.0));
    }
    // The field changes by about one from texel to texel.
    let blur = clamp(width_of(relief.pixel) / (terrain.scale.x * exp2(relief.at.level)), 0.004, 0.6) * 0.7;
    let root = max(relief.hollow, 0.0);
    let depth = DEEPEST * root * root * root * root;
    // Towards the border it takes the open sea's colour.
    let last = clipmaps[SLOPES].last_texel - clipmaps[SLOPES].first_texel;
    let inside = 0.5 - abs(whole_texel(SLOPES, relief.at) / last - 0.5);
    let open = (1.0 - smoothstep(0.0, 0.06, min(inside.x, inside.y))) * (1.0 - look.goes_round) * smoothstep(2.0, 14.0, depth);
    // The shore's last texel may be a cliff. The mesh's heights are true to a pixel or so.
    let lowness = saturate(2.0 - relief.height / (1.5 + width_of(relief.pixel)));
    return Water(smoothstep(-blur, blur, relief.seaward) * lowness, mix(depth, OPEN_DEPTH, open * open) * saturate(relief.seaward * 1.5 + blur));
}

// How far along a ray of unit length the level at this shown height lies, from above. Negative if the ray misses it.
fn distance_to_level(direction: vec3f, level: f32) -> f32 {
    let above = terrain.eye_rest.y - level;
    let gap = above * (2.0 + (terrain.eye_rest.y + level) * look.curvature);
    let descent = -direction.y * (1.0 + terrain.eye_rest.y * look.curvature);
    let room = descent * descent - gap * look.curvature;
    return select(-1.0, gap / (descent + sqrt(max(room, 0.0))), room > 0.0 && descent > 0.0 && above > 0.0);
}

// The light from water at `offset`, where pixels are this wide. `gusts` is a noise that roughens it in patches.
fn water_light(offset: vec3f, day: Daylight, depth: f32, waves: Detail, gusts: f32, width: f32) -> vec3f {
    let view = sight(offset);
    let normal = normalize(day.up - waves.bump * (0.1 + gusts * 0.04) * chart_axes());
    // The variance of the slopes of the waves that are too small to see.
    let roughness = (0.003 + 0.02 * width / (width + 1.5)) * (1.0 + gusts * 0.35);

    // Red is lost within metres, and green within tens of them. Shelves stay paler than the deep.
    let clear = 1.0 / (1.0 + depth * vec3(0.9, 0.22, 0.2) * (1.0 + depth * 0.03));
    let scattered = mix(vec3(0.008, 0.052, 0.085), vec3(0.004, 0.018, 0.058), depth / (depth + 400.0));
    var albedo = mix(scattered, select(vec3(0.2, 0.19, 0.12), vec3(0.09, 0.1, 0.06), FLOODED), clear);
    let foam = smoothstep(0.0, 0.5, 0.3 - depth * 2.2 + waves.tone * 0.5) * saturate(1.0 - width / 25.0) * f32(SEA);
    albedo = mix(albedo, vec3(0.6), foam * 0.7 * saturate(2.0 - depth * 3.0));
    let body = albedo * (day.sun * max(dot(day.up, globals.sun), 0.0) + day.sky);

    // Waves turn their faces to the eye, so the sea mirrors sky from well above the horizon.
    let facing = max(-dot(view, normal), 0.0);
    let grazing = 1.0 - mix(facing, 1.0, sqrt(roughness) * 1.1);
    let fresnel = 0.02 + 0.98 * grazing * grazing * grazing * grazing * grazing;
    let rise = max(dot(reflect(view, normal), day.up), 0.0) + sqrt(roughness) * 1.3;
    var mirrored = day.sky;
    if globals.altitude < 20e3 {
        mirrored = mix(sky(normalize(vec3(view.x, rise, view.z))), day.sky, smoothstep(5e3, 20e3, globals.altitude));
    }

    // The share of the waves that mirror the sun, after Cox and Munk (1954), with a longer tail.
    let halfway = normalize(globals.sun - view);
    let cosine = max(dot(halfway, normal), 0.01);
    let tilt = 1.0 + (1.0 / (cosine * cosine) - 1.0) / (3.0 * roughness);
    let slant = 1.0 - dot(halfway, globals.sun);
    let glint = (0.02 + 0.98 * slant * slant * slant * slant * slant) / (7.0 * roughness * tilt * tilt * tilt * tilt * (facing + 0.15));
    return mix(body, mirrored, fresnel) + day.sun * glint;
}

// The running count of the rim's bearings that end in sea.
fn seas_before(bearing: f32) -> f32 {
    let laps = floor(bearing / RIM_BEARINGS);
    let within = bearing - laps * RIM_BEARINGS;
    let index = min(i32(within), 127);
    return mix(rim[index].x, rim[index + 1].x, within - f32(index)) + laps * look.seas;
}

// The sea beyond the terrain, over what is `behind` it, both as displayed. Beyond a border of land it fades into haze.
fn with_open_sea(ray: vec3f, behind: vec4f) -> vec4f {
    let direction = normalize(ray);
    let distance = distance_to_level(direction, 0.0);
    if !SEA || distance < 0.0 || globals.shows_sky == 0u {
        return behind;
    }
    let offset = direction * distance;
    let outward = vec2(dot(offset.xz - look.sea_centre, look.grid_x), dot(offset.xz - look.sea_centre, vec2(-look.grid_x.y, look.grid_x.x)));
    let bearing = fract(atan2(outward.y, outward.x) / 6.2831853) * RIM_BEARINGS;
    let reach = rim[min(i32(bearing), 127)].y;
    let beyond = max(length(outward) - reach, 0.0) * (1.0 - look.goes_round);
    let spread = 12.0 + 16.0 * beyond / (beyond + reach + 1.0);
    let seas = (seas_before(bearing + spread) - seas_before(bearing - spread)) / (2.0 * spread);
    // From high up, it is no longer safe to say what lies at the horizon.
    var share = select(smoothstep(0.0, 0.45, seas), 1.0, look.goes_round > 0.0) * (1.0 - smoothstep(250e3, 600e3, beyond * saturate(globals.altitude / 20e3)));
    // The horizon is smoothed over its last pixel.
    let dip = sqrt(terrain.eye_rest.y * look.curvature * (2.0 + terrain.eye_rest.y * look.curvature)) / (1.0 + terrain.eye_rest.y * look.curvature);
    share *= saturate((-direction.y - dip) / (globals.pixel.y * length(globals.up)));
    if share == 0.0 {
        return behind;
    }
    let day = daylight_at(offset);
    let chart = chart_at(offset, footprint(offset, day.up));
    let waves = plus(detail_of(GRAIN, chart, FLOOR, TURNS[1]), detail_of(GRAIN, chart, FLOOR, TURNS[2]), 1.0);
    let gusts = solid_octaves(in_noise(offset), chart.width * look.noise_scale).x;
    let light = water_light(offset, day, OPEN_DEPTH, waves, gusts, chart.width);
    return mix(behind, vec4(displayed(through_air(light, offset, distance)), 1.0), share);
}
