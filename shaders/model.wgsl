// Models. Materials come from a table and textures from arrays, so any run of triangles is one draw.

// How many of the texture arrays are in use.
override ARRAYS: u32;
// Whether this pass has holes or glass, and so minds alpha and each material's sides.
override CUT_OUT: bool;
override BLENDED: bool;
// With no terrain and no far plane, the air is clear.
override HAZY: bool;
// Whether instances do more than move the mesh.
override INSTANCED: bool;
override POLYGON_MODE: u32;

// Two texels a material: its colour, then its array and layer, its wraps and sides, and its cut-off.
@group(1) @binding(0) var materials: texture_2d<f32>;
@group(1) @binding(1) var texture_sampler: sampler;
@group(1) @binding(2) var array_0: texture_2d_array<f32>;
@group(1) @binding(3) var array_1: texture_2d_array<f32>;
@group(1) @binding(4) var array_2: texture_2d_array<f32>;
@group(1) @binding(5) var array_3: texture_2d_array<f32>;
@group(1) @binding(6) var array_4: texture_2d_array<f32>;
@group(1) @binding(7) var array_5: texture_2d_array<f32>;

// From the eye to the model's origin, as a rounded part and the rest.
@group(2) @binding(0) var<uniform> origin: array<vec4f, 2>;

const MATERIALS_A_ROW = 1024u;

struct Point {
    @builtin(position) @invariant clip: vec4f,
    @location(0) offset: vec3f,
    @location(1) normal: vec3f,
    @location(2) colour: vec4f,
    @location(3) uv: vec2f,
    // The same at all three corners.
    @location(4) recipe: vec4f,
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
    // A faceted vertex leaves the normal to its faces. Lines and points have none.
    direction *= select(1.0 - normal.w, 1.0, POLYGON_MODE == OUTLINE);
    let offset = (place + (translation + origin[0].xyz)) + origin[1].xyz;
    let entry = vec2(material % MATERIALS_A_ROW * 2u, material / MATERIALS_A_ROW);
    let clip = globals.clip_from_offset * vec4(offset, 1.0);
    return Point(
        select(clip, lifted(clip), POLYGON_MODE == OUTLINE),
        offset,
        direction,
        colour * textureLoad(materials, entry, 0),
        uv,
        textureLoad(materials, entry + vec2(1u, 0u), 0),
    );
}

// As displayed, with its alpha.
fn surface(point: Point) -> vec4f {
    if ARRAYS == 0u {
        return point.colour;
    }
    let recipe = vec3u(point.recipe.xyz + 0.5);
    let wraps = vec2(recipe.z, recipe.z >> 2u) & vec2(3u);
    let mirrored = 1.0 - abs(fract(point.uv * 0.5) * 2.0 - 1.0);
    // Held off the very edge, where the sampler would blend in the opposite one.
    let uv = select(clamp(select(point.uv, mirrored, wraps == vec2(2u)), vec2(0.002), vec2(0.998)), point.uv, wraps == vec2(0u));
    var texel = vec4(1.0);
    texel = select(texel, textureSample(array_0, texture_sampler, uv, recipe.y), recipe.x == 1u);
    if ARRAYS > 1u { texel = select(texel, textureSample(array_1, texture_sampler, uv, recipe.y), recipe.x == 2u); }
    if ARRAYS > 2u { texel = select(texel, textureSample(array_2, texture_sampler, uv, recipe.y), recipe.x == 3u); }
    if ARRAYS > 3u { texel = select(texel, textureSample(array_3, texture_sampler, uv, recipe.y), recipe.x == 4u); }
    if ARRAYS > 4u { texel = select(texel, textureSample(array_4, texture_sampler, uv, recipe.y), recipe.x == 5u); }
    if ARRAYS > 5u { texel = select(texel, textureSample(array_5, texture_sampler, uv, recipe.y), recipe.x == 6u); }
    return point.colour * texel;
}

fn cut(point: Point, alpha: f32, is_front: bool) {
    let is_one_sided = point.recipe.z > 15.5;
    if (CUT_OUT && alpha < point.recipe.w) || ((CUT_OUT || BLENDED) && is_one_sided && !is_front) {
        discard;
    }
}

@fragment
fn shade(point: Point, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let per_distance = inverseSqrt(dot(point.offset, point.offset));
    let facet = cross(dpdx(point.offset) * per_distance, dpdy(point.offset) * per_distance);
    let colour = surface(point);
    cut(point, colour.a, is_front);
    let outward = select(facet, -facet, (dot(facet, point.offset) > 0.0) == is_front);
    var normal = normalize(select(point.normal, outward, all(point.normal == vec3(0.0))));
    let facing = -dot(normal, point.offset) * per_distance;
    // A back face's normal points away. So does a front's whose file winds it wrongly, but not by a little.
    normal *= select(1.0, -1.0, facing < select(0.3, -0.3, is_front));
    // Nothing casts shadows, so the sun is gentle. A lamp at the eye
    // tells apart the walls that the sun misses and the near from the far.
    let sun = globals.sunlight * 0.44 * max(dot(normal, globals.sun), 0.0);
    let lamp = vec3(0.5, 0.46, 0.38) * ((0.25 + abs(facing)) * per_distance / (per_distance + globals.lamp_falloff));
    var light = in_polygon_mode(colour.rgb * colour.rgb * (sun + ambient(normal) * (0.8 + 0.14 * normal.x + 0.06 * normal.z) + lamp), POLYGON_MODE);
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
