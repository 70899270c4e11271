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
    let spot = look_up(DRAPE, site.grid, inverseSqrt(clamp(facing * 1.5, 0.1, 1.0)));
    return sample_clipmap(DRAPE, drape, spot) * f32(is_in_image(DRAPE, spot));
}

// A photograph keeps its colours. Where its texels are magnified, it takes the detail that is finer than they are.
fn under_drape(material: Material, image: vec4f, chart: Chart, grain: Detail, grit: Detail) -> Material {
    let texel = inverseSqrt(length(clipmaps[DRAPE].texel_x.xy) * length(clipmaps[DRAPE].texel_y.xy));
    let magnified = smoothstep(1.5, 6.0, texel / chart.width);
    let coarse = smoothstep(3.0, 20.0, texel) * magnified;
    let tone = grain.tone * 0.3 * coarse + (grit.tone * 0.3 + (material.tone - 1.0) * mix(0.4, 1.0, coarse)) * magnified;
    let colour = image.rgb * (1.0 + 0.35 * tone) + encoded(material.albedo) * (1.0 - image.a);
    return Material(decoded(colour), material.bump * mix(1.0, magnified * mix(0.3, 0.8, coarse), image.a), 1.0);
}

fn natural_light(site: Site, relief: Relief, image: vec4f, chart: Chart, grain: Detail) -> vec3f {
    // The noise lies on the true ground, whatever the mesh and the exaggeration.
    let mottle = mottle_at(site.offset + site.axes[1] * (relief.height - relief.shown_height), chart.width);
    let grit = level_detail(GRAIN, chart, vec2(0.0625, -0.03125));
    let ragged = vec2(grain.tone, grain.hue) + vec2(grit.hue, grit.tone) * 0.35;
    var cover = natural_cover(relief, site.axes[1], climate_at(whole_texel(SLOPES, relief.at)), mottle, ragged, chart.width);
    if SPLATTED {
        cover = splatted(cover, site.grid, clamp(ragged + vec2(grit.tone, grit.hue), vec2(-1.0), vec2(1.0)));
    }
    var material = material_of(cover, chart, relief.normal, mottle, grain, grit);
    if DRAPED {
        material = under_drape(material, image, chart, grain, grit);
    }

    let bump = material.bump * chart_axes();
    let normal = normalize(relief.normal - (bump - relief.normal * dot(bump, relief.normal)));
    let day = daylight_at(site.offset);
    let sunlit = terrain_shadow(relief.clearance + ragged.x * PENUMBRA) * model_shadow(site.offset, relief.normal);
    let open = openness(relief, site.axes[1]);
    let light = day.sun * (max(dot(normal, globals.sun), 0.0) * sunlit * (0.8 + 0.2 * open)) + ambient(day, normal) * open;
    // A photograph brings its own shading.
    let even = day.sun * sqrt(max(dot(site.axes[1], globals.sun), 0.0)) * 0.4 + day.sky;
    return material.albedo * mix(light, even * 0.8, image.a * 0.4);
}

// As displayed. `tint` is for the styles that show the mesh.
fn ground(site: Site, tint: vec3f) -> vec3f {
    let relief = relief_at(site);
    let image = drape_at(site, relief);
    let offset = site.offset;
    var chart: Chart;
    var grain: Detail;
    if STYLE == NATURAL {
        chart = chart_at(offset, relief.pixel);
        grain = level_detail(GRAIN, chart, vec2(8.0, -12.0) / 4096.0);
    }

    var water: Water;
    var surface = offset;
    if (SEA || FLOODED) && POLYGON_MODE == FILL {
        water = water_at(relief, grain.tone);
        if water.share > 0.0 && !is_parallel() {
            let distance = distance_to_level(normalize(offset), look.water_level * terrain.scale.y);
            surface *= select(1.0, min(distance / length(offset), 1.0), distance > 0.0);
        }
        // A photograph shows the sea for itself, and from under the surface there is only the bed to see.
        water.share *= select(1.0 - image.a, 1.0, FLOODED) * f32(FLOODED || terrain.eye_rest.y > 0.0);
    }

    var light = vec3(0.0);
    if STYLE != NATURAL {
        light = decoded(hillshaded(image.rgb + map_colour(relief, tint) * (1.0 - image.a), site, relief));
    } else if water.share < 1.0 {
        light = natural_light(site, relief, image, chart, grain);
    }
    if VOIDS {
        // A bridge is paler and greyer than the ground, so that it is not taken for a survey.
        let veil = vec3(dot(light, vec3(0.3, 0.45, 0.25))) * vec3(0.8, 0.77, 0.85) + vec3(0.07, 0.065, 0.08);
        light = mix(light, veil, saturate(void_shares(slopes, relief.at).x / look.bridge_marking.y) * look.bridge_marking.x);
    }
    if CONTOURS {
        light = with_contours(light, relief);
    }
    light = in_polygon_mode(light, POLYGON_MODE);

    if SEA || FLOODED {
        if STYLE != NATURAL {
            light = mix(light, mix(vec3(0.08, 0.25, 0.5), light * vec3(0.45, 0.72, 1.0), 0.3 + 0.7 / (1.0 + water.depth * 0.02)), water.share);
        } else if water.share > 0.0 {
            let bed = select(vec3(0.3, 0.28, 0.18), vec3(0.13, 0.15, 0.09), FLOODED);
            let gusts = gusts_at(surface, width_of(footprint(surface, site.axes[1])));
            light = mix(light, water_light(surface, water.depth, bed, terrain_shadow(relief.clearance), gusts) * globals.brightness, water.share);
        }
    }
    // The air lies only over the water's surface, even where a photograph shows that.
    if STYLE != NATURAL {
        return displayed_map(light, surface, length(surface));
    }
    return displayed(through_air(light, surface, length(surface)));
}
