// The ground's colour: its cover or its map style, any drape and any water, lit and seen through the air.

override DRAPED: bool;
override CONTOURS: bool;
override POLYGON_MODE: u32;

@group(1) @binding(9) var drape: texture_2d<f32>;

// As displayed, and premultiplied.
fn drape_at(site: Site, relief: Relief) -> vec4f {
    if !DRAPED {
        return vec4(0.0);
    }
    let facing = abs(dot(relief.normal, sight(site.offset)));
    var grid = site.grid;
    // A rim reaches past the last samples, where the image may have ended.
    if clipmaps[SLOPES].lap == 0.0 {
        let first = vec2f(-terrain.eye_sample) * terrain.scale.xz - terrain.eye_rest.xz;
        let last = vec2f(terrain.last_sample - terrain.eye_sample) * terrain.scale.xz - terrain.eye_rest.xz;
        let within = clamp(grid.xz, first, last);
        grid = vec3(within.x, grid.y, within.y);
    }
    let spot = look_up(DRAPE, grid, inverseSqrt(clamp(facing * 1.5, 0.1, 1.0)));
    return sample_clipmap(DRAPE, drape, spot) * f32(is_in_image(DRAPE, spot));
}

// A photograph keeps its colours. Where its texels are magnified, it takes the detail that is finer than they are.
fn under_drape(material: Material, image: vec4f, width: f32) -> Material {
    let texel = inverseSqrt(length(clipmaps[DRAPE].texel_x.xy) * length(clipmaps[DRAPE].texel_y.xy));
    // A sharp photograph shows the real trees and rocks, so it takes less of these.
    let detail = smoothstep(1.5, 6.0, texel / width) * mix(0.3, 0.8, smoothstep(1.0, 20.0, texel));
    let colour = image.rgb * (1.0 + 0.6 * (material.tone - 1.0) * detail) + encoded(material.albedo) * (1.0 - image.a);
    return Material(decoded(colour), material.bump * mix(1.0, detail, image.a), 1.0);
}

// The light from the land, and from any water.
struct Shaded {
    land: vec3f,
    water: vec3f,
}

// `surface` is where the water is seen, if there is any.
fn natural_light(site: Site, relief: Relief, image: vec4f, water: Water, surface: vec3f) -> Shaded {
    let up = site.axes[1];
    let is_wet = (SEA || FLOODED) && water.share == 1.0;
    var chart = chart_at(site.offset, relief.pixel);
    if is_wet {
        chart = chart_at(surface, footprint(surface, up));
    }
    // The noise lies on the true ground, whatever the mesh and the exaggeration.
    let mottle = mottle_at(select(site.offset + up * (relief.height - relief.shown_height), surface, is_wet), chart.width);
    let grain = detail_of(GRAIN, chart, FLOOR, TURNS[1]);
    let ragged = vec2(grain.tone, grain.hue);
    var cover = natural_cover(relief, up, climate_at(whole_texel(SLOPES, relief.at)), mottle, ragged, chart.width);
    if SPLATTED {
        cover = splatted(cover, site.grid, ragged);
    }
    // A photograph has its own trees.
    let canopy = canopy_at(cover.forest, 1.0 - image.a, site.offset, relief.normal, chart.width);
    var weights = weights_of(cover, crowns_at(canopy, 0.0));
    if is_wet {
        weights = Weights(1.0, 0.0, 0.0, 0.0, 0.0);
    }
    let details = details_of(weights, canopy, chart, relief.normal);
    var material = material_of(cover, canopy, details, grain, mottle, chart, relief);
    if DRAPED {
        material = under_drape(material, image, chart.width);
    }

    let bump = material.bump * chart_axes();
    let normal = normalize(relief.normal - (bump - relief.normal * dot(bump, relief.normal)));
    var day = daylight_at(surface);
    // A photograph brings its own shading.
    let even = (day.sun * sqrt(max(dot(up, globals.sun), 0.0)) * 0.4 + day.sky) * 0.8;
    let open = openness(relief, up);
    // The slopes that hide the sky pass some light on, and pale ground does most.
    let skylight = ambient(day, normal) * mix(open, 1.1, 0.25 + 0.75 * material.albedo.g);
    day.sun *= terrain_shadow(relief.clearance + (grain.tone * 0.4 + mottle.fine.x * 0.5 + details.raised.tone * 0.5) * PENUMBRA) * model_shadow(surface, relief.normal);
    let light = day.sun * (max(dot(normal, globals.sun), 0.0) * (0.8 + 0.2 * open)) + skylight;
    var shaded = Shaded(material.albedo * mix(light, even, image.a * 0.4), vec3(0.0));
    if SEA || FLOODED {
        shaded.water = water_light(surface, day, water.depth, plus(grain, details.low, 1.0), mottle.broad.x, chart.width);
    }
    return shaded;
}

// As displayed. `tint` is for the styles that show the mesh.
fn ground(site: Site, tint: vec3f) -> vec3f {
    let relief = relief_at(site);
    let image = drape_at(site, relief);
    var water: Water;
    var surface = site.offset;
    if (SEA || FLOODED) && POLYGON_MODE == FILL {
        water = water_at(relief);
        // The air lies only over the water's surface, even where a photograph shows that.
        let distance = distance_to_level(normalize(surface), look.water_level * terrain.scale.y);
        surface *= select(1.0, min(distance / length(surface), 1.0), distance > 0.0 && water.share > 0.0 && !is_parallel());
        // A photograph shows the sea for itself, and from under the surface there is only the bed to see.
        water.share *= select((1.0 - image.a) * f32(terrain.eye_rest.y > 0.0), 1.0, FLOODED);
    }

    var shaded: Shaded;
    if STYLE == NATURAL {
        shaded = natural_light(site, relief, image, water, surface);
    } else {
        shaded.land = decoded(hillshaded(image.rgb + map_colour(relief, tint) * (1.0 - image.a), image.a, site, relief));
        shaded.water = mix(vec3(0.08, 0.25, 0.5), shaded.land * vec3(0.45, 0.72, 1.0), 0.3 + 0.7 / (1.0 + water.depth * 0.02));
    }
    var light = shaded.land;
    if VOIDS {
        // In proportion to its light, or it would glow in the shade.
        let grey = dot(light, vec3(0.3, 0.45, 0.25)) * vec3(1.12, 1.06, 1.2);
        light = mix(light, grey, saturate(void_shares(slopes, relief.at).x * 1.4) * look.bridge_marking);
    }
    if CONTOURS {
        light = with_contours(light, relief);
    }
    light = in_polygon_mode(mix(light, shaded.water, water.share), POLYGON_MODE);
    if STYLE != NATURAL {
        return displayed_map(light, surface, length(surface));
    }
    return displayed(through_air(light, surface, length(surface)));
}
