// What a point of a model is made of, and the light that it sends to the eye.

// Whether the materials of this draw are more than matt. Otherwise the table is not even read here.
override GLOSSY: bool;
// A bit for each `Map` that any material has.
override MAPS: u32;
override OWN_LIGHTS: bool;
// `Channel`, in its order.
override CHANNEL: u32;
const LIT = 0u;

@group(1) @binding(0) var material_sampler: sampler;
@group(1) @binding(1) var colour_texture: texture_2d<f32>;
@group(1) @binding(2) var normal_map: texture_2d<f32>;
@group(1) @binding(3) var occlusion_map: texture_2d<f32>;
@group(1) @binding(4) var roughness_map: texture_2d<f32>;
@group(1) @binding(5) var metallic_map: texture_2d<f32>;
@group(1) @binding(6) var emissive_map: texture_2d<f32>;

// Four texels a material, as `materials.rs` lists them.
@group(2) @binding(1) var materials: texture_2d<f32>;
const MATERIALS_A_ROW = 512u;

struct OwnLight {
    // From the eye.
    offset: vec3f,
    // One over its range squared, or below zero for a directional light.
    fading: f32,
    direction: vec3f,
    // These turn the cosine from a spot's axis into its share of the light.
    cone_scale: f32,
    intensity: vec3f,
    cone_offset: f32,
}

struct Model {
    // From the eye to its origin, along its own axes: a rounded part and the rest.
    origin: array<vec4f, 2>,
    matrix: mat3x3f,
    // The heights that the terrain's shadow and its penumbra reach, on a grid of 8 × 8 in its own coordinates.
    shade_corner: vec2f,
    per_shade_cell: vec2f,
    shade_tops: array<vec4f, 64>,
    // Those in use come first, and the rest have no intensity.
    lights: array<OwnLight, 32>,
}

@group(2) @binding(0) var<uniform> model: Model;

fn material_texel(material: u32, texel: u32) -> vec4f {
    return textureLoad(materials, vec2(material % MATERIALS_A_ROW * 4u + texel, material / MATERIALS_A_ROW), 0);
}

struct Material {
    colour: vec3f,
    normal: vec3f,
    metallic: f32,
    roughness: f32,
    specular: f32,
    occlusion: f32,
    emissive: vec3f,
    is_unlit: bool,
}

// Tangents come from how the uvs change across the pixel, so meshes need none and keep them when simplified.
fn bumped(normal: vec3f, offset: vec3f, uv: vec2f, scale: f32) -> vec3f {
    let texel = textureSample(normal_map, material_sampler, uv).xyz * 2.0 - 1.0;
    let steps = mat2x3(dpdx(offset), dpdy(offset)) * inverseSqrt(dot(offset, offset));
    let right = dpdx(uv);
    let down = dpdy(uv);
    let size = sign(right.x * down.y - right.y * down.x) / (length(right) + length(down) + 1e-20);
    let along_u = steps * (vec2(down.y, -right.y) * size);
    // In the image, up is against v.
    let upward = steps * (vec2(down.x, -right.x) * size);
    let level = along_u - normal * dot(normal, along_u);
    let tangent = level * inverseSqrt(dot(level, level) + 1e-30);
    let across = cross(normal, tangent);
    let slopes = tangent * texel.x + across * (sign(dot(across, upward)) * texel.y);
    return normalize(slopes * scale + normal * max(texel.z, 0.01));
}

fn material_at(number: u32, colour: vec3f, normal: vec3f, offset: vec3f, uv: vec2f) -> Material {
    var own = Material(colour, normal, 0.0, 1.0, 0.0, 1.0, vec3(0.0), false);
    if GLOSSY {
        let strengths = material_texel(number, 1u).zw;
        let factors = material_texel(number, 2u);
        own = Material(colour, normal, factors.x, factors.y, factors.z, 1.0, material_texel(number, 3u).rgb, factors.w > 0.5);
        if (MAPS & 1u) != 0u {
            own.normal = bumped(normal, offset, uv, strengths.x);
        }
        if (MAPS & 2u) != 0u {
            own.occlusion = mix(1.0, textureSample(occlusion_map, material_sampler, uv).r, strengths.y);
        }
        if (MAPS & 4u) != 0u {
            own.roughness *= textureSample(roughness_map, material_sampler, uv).g;
        }
        if (MAPS & 8u) != 0u {
            own.metallic *= textureSample(metallic_map, material_sampler, uv).b;
        }
        if (MAPS & 16u) != 0u {
            own.emissive *= decoded(textureSample(emissive_map, material_sampler, uv).rgb);
        }
    }
    return own;
}

// As displayed.
fn channel_of(material: Material) -> vec3f {
    switch CHANNEL {
        case 1u: { return encoded(material.colour); }
        case 2u: { return material.normal * 0.5 + 0.5; }
        case 3u: { return vec3(material.metallic); }
        case 4u: { return vec3(material.roughness); }
        case 5u: { return vec3(material.occlusion); }
        default: { return encoded(material.emissive); }
    }
}

// What a surface sends to the eye of a light from one direction.
fn response(surface: Reflector, to_light: vec3f) -> vec3f {
    if GLOSSY {
        return reflected(surface, to_light);
    }
    return surface.scattered * max(dot(surface.normal, to_light), 0.0);
}

fn by_own_lights(surface: Reflector, offset: vec3f) -> vec3f {
    var sum = vec3(0.0);
    for (var number = 0; number < 32; number++) {
        let light = model.lights[number];
        if all(light.intensity == vec3(0.0)) {
            break;
        }
        let towards = select(light.offset - offset, -light.direction, light.fading < 0.0);
        let squared = max(dot(towards, towards), 1e-12);
        let to_light = towards * inverseSqrt(squared);
        let out = squared * max(light.fading, 0.0);
        let cone = saturate(light.cone_offset - dot(light.direction, to_light) * light.cone_scale);
        sum += response(surface, to_light) * light.intensity * (saturate(1.0 - out * out) * cone * cone / squared);
    }
    return sum;
}

// The sky's light on a model. It is less blue than on open ground, as among walls, and differs a little with each way
// that a wall faces.
fn ambient_on_model(day: Daylight, normal: vec3f) -> vec3f {
    let light = ambient(day, normal);
    return mix(light, vec3(light.g), 0.78) * (1.4 + dot(normal, vec3(0.36, 0.6, 0.17)));
}

// `sunlit` is how much of the sun gets here.
fn lit(material: Material, offset: vec3f, sunlit: f32) -> vec3f {
    let per_distance = inverseSqrt(dot(offset, offset));
    let to_eye = -sight(offset);
    let normal = material.normal;
    let day = daylight_at(offset);
    // A lamp at the eye tells apart the walls that the sun misses, and the near from the far.
    let nearness = per_distance / (per_distance + globals.lamp_falloff);
    let lamp = vec3(0.5, 0.43, 0.33) * (nearness * globals.lamp * select(1.0, 0.3, OWN_LIGHTS));
    let around = ambient_on_model(day, normal) + lamp * (0.2 + abs(dot(normal, to_eye)));

    var surface = Reflector(normal, to_eye, 1.0, vec3(0.0), 0.0, vec3(0.0), material.colour);
    var light = vec3(0.0);
    if GLOSSY {
        // Where the normal turns within a pixel, a sharp highlight would sparkle.
        let turn = dot(dpdx(normal), dpdx(normal)) + dot(dpdy(normal), dpdy(normal));
        let squared = material.roughness * material.roughness;
        let roughness = sqrt(sqrt(min(squared * squared + min(turn * 0.3, 0.1) + 2e-5, 1.0)));
        surface = reflector(material.colour, material.metallic, roughness, material.specular, normal, to_eye);
        let mirrored = reflect(-to_eye, normal);
        // A clear sky is too even to show what is metal. So the sun's side is made brighter, and the lamp tall.
        let sunward = dot(mirrored.xz, globals.sun_side) * 0.5 + 0.5;
        let sharp = sky(mirrored) * (0.55 + 1.1 * sunward * sunward);
        let aside = dot(mirrored, normalize(cross(day.up, to_eye) + 1e-6)) - 0.3;
        let glow = saturate(dot(mirrored, to_eye) + 0.3) * 2.4 / (1.0 + 14.0 * aside * aside);
        let seen = mix(mix(sharp, vec3(sharp.g), 0.35) + lamp * glow, around, smoothstep(0.25, 0.9, roughness));
        light = surface.mirrored * seen;
    }
    light = (light + surface.scattered * around) * material.occlusion;
    light += response(surface, globals.sun) * day.sun * (sunlit * SUN_ON_MODELS) + material.emissive;
    if OWN_LIGHTS {
        light += by_own_lights(surface, offset);
    }
    return light;
}
