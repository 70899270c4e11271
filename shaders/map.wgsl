// The map styles and contours. Their colours are as displayed.

// Each is a colour and its value, in rising order.
@group(1) @binding(1) var<uniform> stops: array<vec4f, 1000>;

fn ramp(value: f32) -> vec3f {
    var low = 0u;
    var high = look.stop_count - 1u;
    while high - low > 1u {
        let middle = (low + high) / 2u;
        if value > stops[middle].w {
            low = middle;
        } else {
            high = middle;
        }
    }
    return mix(stops[low].rgb, stops[high].rgb, saturate((value - stops[low].w) / max(stops[high].w - stops[low].w, 1e-20)));
}

// `tint` is for the styles that show the mesh.
fn map_colour(relief: Relief, tint: vec3f) -> vec3f {
    if STYLE == ELEVATION {
        return ramp(relief.height);
    } else if STYLE == SLOPE {
        return ramp(degrees(atan(length(relief.slope))));
    }
    return select(tint, vec3(1.0), STYLE == HILLSHADE);
}

// `draped` is the share of the colour that is a drape's.
fn hillshaded(colour: vec3f, draped: f32, site: Site, relief: Relief) -> vec3f {
    // A map has no night: where the sun is low or down, it is raised.
    let sun = normalize(globals.sun + site.axes[1] * max(select(0.0, 0.2, DAYLIGHT_VARIES) - dot(globals.sun, site.axes[1]), 0.0) * 1.5);
    let level = max(dot(sun, site.axes[1]), 0.05);
    let sunlit = mix(1.0, terrain_shadow(relief.clearance) * model_shadow(site.offset, relief.normal), smoothstep(-0.02, 0.0, dot(globals.sun, site.axes[1])));
    let lit = max(dot(relief.normal, sun), 0.0);
    let open = min(openness(relief, site.axes[1]), 1.0);
    // With no shadows or valley shading, this is `gdaldem hillshade`.
    let grey = (1.0 + 254.0 * lit * mix(0.6, 1.0, sunlit) * mix(0.75, 1.0, open)) / 255.0;
    if STYLE == HILLSHADE && !DRAPED {
        return colour * grey;
    }
    // Level ground keeps the legend's colour under any sun.
    let change = (lit * mix(0.45, 1.0, sunlit) - level) / (level + 0.12) * select(1.0, 0.5, STYLE == SLOPE);
    let shade = mix(vec3(1.0), vec3(0.27, 0.31, 0.42), saturate(-change + (1.0 - open) * select(0.35, 0.1, STYLE == SLOPE)));
    let coloured = mix(colour * shade, vec3(1.0, 0.99, 0.93), min(max(change, 0.0) * 0.35, 0.4));
    // The grey goes down to black, where a drape could not be read.
    return select(coloured, mix(colour * grey, coloured, draped), STYLE == HILLSHADE);
}

// How much ink a line every `interval` puts on this pixel, which spans `span` metres of height.
fn contour(height: f32, span: f32, interval: f32, width: f32) -> f32 {
    let pixels = abs(fract(height / interval + 0.5) - 0.5) * interval / span;
    // Lines too close to tell apart fade, and ground that lies level on one is not all line.
    return saturate(width * 0.5 + 0.5 - pixels) * saturate(interval / span * 0.25 - 0.5) * saturate(span / interval * 2e3);
}

// In linear light.
fn with_contours(light: vec3f, relief: Relief) -> vec3f {
    let span = max(length(relief.slope * relief.pixel), 1e-9) * globals.ink_scale;
    let minor = contour(relief.height, span, look.contour_interval, 0.8) * 0.45;
    let ink = max(minor, contour(relief.height, span, look.contour_interval * 5.0, 1.4) * 0.75);
    return mix(light, light * vec3(0.26, 0.14, 0.07) + vec3(0.012, 0.005, 0.0), ink);
}
