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
override POLYGON_MODE: u32;

@group(1) @binding(0) var colour_texture: texture_2d<f32>;
@group(1) @binding(1) var colour_sampler: sampler;

struct Placement {
    // From the eye to the model's origin, along the model's own axes: a rounded part and the rest.
    origin: array<vec4f, 2>,
    matrix: mat3x3f,
}

@group(2) @binding(0) var<uniform> placement: Placement;
// Two texels a material: its colour, then its cut-off and whether it is one-sided.
@group(2) @binding(1) var materials: texture_2d<f32>;

const MATERIALS_A_ROW = 1024u;

struct Point {
    @builtin(position) @invariant clip: vec4f,
    @location(0) offset: vec3f,
    @location(1) normal: vec3f,
    @location(2) colour: vec4f,
    @location(3) uv: vec2f,
    // The same at all three corners: the cut-off, and 1 for a one-sided face.
    @location(4) cutting: vec2f,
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
    let offset = placement.matrix * ((place + (translation + placement.origin[0].xyz)) + placement.origin[1].xyz);
    let entry = vec2(material % MATERIALS_A_ROW * 2u, material / MATERIALS_A_ROW);
    let clip = globals.clip_from_offset * vec4(offset, 1.0);
    return Point(
        select(clip, lifted(clip), POLYGON_MODE == OUTLINE),
        offset,
        placement.matrix * direction,
        colour * textureLoad(materials, entry, 0),
        uv,
        textureLoad(materials, entry + vec2(1u, 0u), 0).xy,
    );
}

// As displayed, with its alpha.
fn surface(point: Point) -> vec4f {
    if TEXTURED {
        return point.colour * textureSample(colour_texture, colour_sampler, point.uv);
    }
    return point.colour;
}

fn cut(point: Point, alpha: f32, is_front: bool) {
    let is_one_sided = point.cutting.y > 0.5;
    if (CUT_OUT && alpha < point.cutting.x) || ((CUT_OUT || BLENDED) && is_one_sided && !is_front) {
        discard;
    }
}

@fragment
fn shade(point: Point, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let per_distance = inverseSqrt(dot(point.offset, point.offset));
    var normal = point.normal;
    if FACETED {
        let facet = cross(dpdx(point.offset) * per_distance, dpdy(point.offset) * per_distance);
        let outward = select(facet, -facet, (dot(facet, point.offset) > 0.0) == is_front);
        normal = select(normal, outward, all(normal == vec3(0.0)));
    }
    normal *= inverseSqrt(dot(normal, normal));
    let colour = surface(point);
    cut(point, colour.a, is_front);
    let facing = -dot(normal, point.offset) * per_distance;
    // A back face's normal points away. So does a front's whose file winds it wrongly, but not by a little.
    normal *= select(1.0, -1.0, facing < select(0.3, -0.3, is_front));
    // Nothing casts shadows, so the sun is gentle. A lamp at the eye
    // tells apart the walls that the sun misses and the near from the far.
    let sun = globals.sunlight * 0.44 * max(dot(normal, globals.sun), 0.0);
    let lamp = vec3(0.5, 0.46, 0.38) * ((0.25 + abs(facing)) * per_distance / (per_distance + globals.lamp_falloff));
    var light = in_polygon_mode(decoded(colour.rgb) * (sun + ambient(daylight_at(point.offset), normal) * (0.8 + 0.14 * normal.x + 0.06 * normal.z) + lamp), POLYGON_MODE);
    if HAZY {
        light = through_air(light, point.offset, 1.0 / per_distance);
    }
    return vec4(displayed(light), select(1.0, colour.a, BLENDED));
}

@fragment
fn measure(point: Point, @builtin(front_facing) is_front: bool) -> @location(0) u32 {
    cut(point, surface(point).a, is_front);
    return depth_bits(point.clip);
}
