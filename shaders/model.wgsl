// Models. Materials come from a table, so any run of triangles with one texture is one draw.

// Whether the model has any texture.
override TEXTURED: bool;
// Whether this pass has holes or glass, and so minds alpha and each material's sides.
override CUT_OUT: bool;
override BLENDED: bool;
// With no terrain and no far plane, the air is clear.
override HAZY: bool;
// Whether instances do more than move the mesh.
override INSTANCED: bool;
// Whether any vertex leaves its normal to its faces.
override FACETED: bool;
override IN_TERRAIN_SHADE: bool;
override POLYGON_MODE: u32;

// From 0 to 1 across the penumbra.
fn above_terrain_shade(place: vec3f) -> f32 {
    if !IN_TERRAIN_SHADE {
        return 1.0;
    }
    let at = clamp((place.xz - model.shade_corner) * model.per_shade_cell, vec2(0.0), vec2(6.999));
    let first = u32(at.y) * 8u + u32(at.x);
    let north = mix(model.shade_tops[first].xy, model.shade_tops[first + 1u].xy, fract(at.x));
    let south = mix(model.shade_tops[first + 8u].xy, model.shade_tops[first + 9u].xy, fract(at.x));
    let tops = mix(north, south, fract(at.y));
    return (place.y - tops.x) / (tops.y - tops.x);
}

struct Point {
    @builtin(position) @invariant clip: vec4f,
    @location(0) offset: vec3f,
    @location(1) normal: vec3f,
    @location(2) colour: vec4f,
    @location(3) uv: vec2f,
    // The same at all three corners: the cut-off, 1 for a one-sided face, and the material's number.
    @location(4) cutting: vec3f,
    @location(5) above_shade: f32,
}

@vertex
fn vertex(
    @location(0) position: vec3f,
    @location(1) normal: vec4f,
    @location(2) uv: vec2f,
    @location(3) colour: vec4f,
    @location(4) material: u32,
    // The instance's transform.
    @location(5) x_axis: vec3f,
    @location(6) y_axis: vec3f,
    @location(7) z_axis: vec3f,
    @location(8) translation: vec3f,
) -> Point {
    var place = position;
    var direction = normal.xyz * 2.0 - 1.0;
    if INSTANCED {
        place = mat3x3(x_axis, y_axis, z_axis) * place;
        // Normals go by the cofactors, which keeps them at right angles to a stretched face.
        direction = normalize(mat3x3(cross(y_axis, z_axis), cross(z_axis, x_axis), cross(x_axis, y_axis)) * direction);
    }
    // Lines and points have no face.
    if FACETED && POLYGON_MODE != OUTLINE {
        direction *= 1.0 - normal.w;
    }
    let offset = model.matrix * ((place + (translation + model.origin[0].xyz)) + model.origin[1].xyz);
    let clip = globals.clip_from_offset * vec4(offset, 1.0);
    return Point(
        select(clip, lifted(clip), POLYGON_MODE == OUTLINE),
        offset,
        model.matrix * direction,
        vec4(decoded(colour.rgb), colour.a) * material_texel(material, 0u),
        uv,
        vec3(material_texel(material, 1u).xy, f32(material)),
        above_terrain_shade(place + translation),
    );
}

// Linear, with its alpha.
fn surface(point: Point) -> vec4f {
    if TEXTURED {
        let texel = textureSample(colour_texture, material_sampler, point.uv);
        return point.colour * vec4(decoded(texel.rgb), texel.a);
    }
    return point.colour;
}

fn cut(point: Point, alpha: f32, is_front: bool) {
    let is_one_sided = point.cutting.y > 0.5;
    if (CUT_OUT && alpha < point.cutting.x) || ((CUT_OUT || BLENDED) && is_one_sided && !is_front) {
        discard;
    }
}

// As displayed. What is unlit keeps its colour exactly.
fn finished(light: vec3f, is_unlit: bool, offset: vec3f) -> vec3f {
    var seen = in_polygon_mode(light, POLYGON_MODE);
    if HAZY {
        seen = through_air(seen, offset, length(offset));
    }
    return encoded(select(tone_mapped(seen), seen, is_unlit));
}

@fragment
fn shade(point: Point, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let per_distance = inverseSqrt(dot(point.offset, point.offset));
    var normal = point.normal;
    if FACETED {
        let facet = cross(dpdx(point.offset) * per_distance, dpdy(point.offset) * per_distance);
        let outward = select(facet, -facet, (dot(facet, sight(point.offset)) > 0.0) == is_front);
        normal = select(normal, outward, all(normal == vec3(0.0)));
    }
    normal *= inverseSqrt(dot(normal, normal));
    let colour = surface(point);
    var material = material_at(u32(point.cutting.z + 0.5), colour.rgb, normal, point.offset, point.uv);
    // A back face's normal points away. So does a front's whose file winds it wrongly, but not by a little.
    let side = select(1.0, -1.0, -dot(normal, sight(point.offset)) < select(0.3, -0.3, is_front));
    material.normal *= side;
    var shown: vec3f;
    if CHANNEL == LIT {
        let by_terrain = select(1.0, smoothstep(0.0, 1.0, point.above_shade), IN_TERRAIN_SHADE);
        let light = lit(material, point.offset, by_terrain * shadow_on(point.offset, normal * side, true));
        shown = finished(select(light, material.colour, material.is_unlit), material.is_unlit, point.offset);
        shown += select(dither(point.clip.xy), 0.0, material.is_unlit);
    } else {
        shown = channel_of(material);
    }
    // Last, since textures and derivatives need the neighbouring pixels.
    cut(point, colour.a, is_front);
    return vec4(shown, select(1.0, colour.a, BLENDED));
}

// For a shadow map.
@fragment
fn prepass(point: Point) {
    if CUT_OUT && surface(point).a < point.cutting.x {
        discard;
    }
}

@fragment
fn measure(point: Point, @builtin(front_facing) is_front: bool) -> @location(0) u32 {
    cut(point, surface(point).a, is_front);
    return depth_bits(point.clip);
}
