// The styles that show the terrain's mesh itself: each triangle is lit flat, and in `nodes` takes its node's colour.
//
// Back ends disagree on which corner gives a flat attribute, so a triangle's node is found from gradients.

// `facets` is the style after it.
const NODES = 6u;

// A vertex's place in its patch, in samples, and 1 ÷ 4^level.
fn facet_attributes(sample: vec2u, patch_origin: vec2u) -> vec3f {
    return vec3(vec2f(sample - patch_origin), exp2(-2.0 * f32(min(firstTrailingBit(sample.x | sample.y), 24u))));
}

fn node_colour(attributes: vec3f) -> vec3f {
    let right = dpdx(attributes);
    let down = dpdy(attributes);
    // A triangle runs 2^level samples from its node's centre to a corner of a higher level, so the last attribute
    // changes by about 1 ÷ 8^level a sample.
    let normal = cross(right, down);
    let level = clamp(round(-log2(length(normal.xy / normal.z)) / 3.0), 0.0, 24.0);
    let width = exp2(level + 1.0);
    let node = floor(attributes.xy / width);
    let to_edge = (0.5 - abs(fract(attributes.xy / width) - 0.5)) * width;
    let span = abs(right.xy) + abs(down.xy);
    // An edge fades as its node gets too small to hold one.
    let edges = saturate(1.2 - to_edge / span) * saturate(width / span * 0.15 - 0.4);
    let chequer = select(1.0, 0.88, fract((node.x + node.y) / 2.0) > 0.25);
    return terrain.ramp[min(u32(level), 7u)].rgb * chequer * (1.0 - 0.7 * max(edges.x, edges.y));
}

// As displayed.
fn facet(offset: vec3f, attributes: vec3f) -> vec3f {
    if POLYGON_MODE == OUTLINE {
        return vec3(0.9);
    }
    let per_distance = inverseSqrt(dot(offset, offset));
    let across = normalize(cross(dpdx(offset) * per_distance, dpdy(offset) * per_distance));
    let lit = dot(select(across, -across, dot(across, offset) > 0.0), globals.sun) * 0.5 + 0.5;
    var light = vec3(0.9 * lit * lit * lit + 0.02);
    if STYLE == NODES {
        light = decoded(node_colour(attributes)) * (0.3 + 1.1 * lit * lit);
    }
    return encoded(saturate(in_polygon_mode(light, POLYGON_MODE)));
}
