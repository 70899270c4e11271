// glTF's metal-roughness model: GGX with height-correlated masking over a Lambertian base. Light that bounces between
// microfacets is put back (Fdez-Agüera 2019), so that a white surface is white at any roughness.
//
// Results are multiplied by π, as all light here is.

// How a surface sends light to one viewer.
struct Reflector {
    normal: vec3f,
    to_eye: vec3f,
    // GGX's α: the roughness squared.
    spread: f32,
    // What one facet mirrors, square on and at a glance.
    square_on: vec3f,
    glancing: f32,
    // The shares of uniform light that are mirrored by one facet, and that are scattered in all other ways.
    mirrored: vec3f,
    scattered: vec3f,
}

// What single bounces off white facets return of uniform light, and the part of that which Schlick's term weighs.
// Both are least-squares fits to the integrals.
fn facet_albedo(roughness: f32, facing: f32) -> vec2f {
    let r = vec4(1.0, roughness, roughness * roughness, roughness * roughness * roughness);
    let v = vec4(1.0, facing, facing * facing, facing * facing * facing);
    let whole = mat4x4(
        1.0723, -1.4057, 3.0676, -1.8788, -0.1605, 5.4401, -16.5198, 10.0159,
        -0.1087, -4.2529, 17.4158, -12.0361, 0.1450, 0.8995, -5.7602, 4.3441,
    );
    let glancing = mat4x4(
        1.0780, -2.4593, 1.5191, -0.0785, -4.5592, 12.9280, -12.0537, 3.4862,
        6.2728, -20.4229, 22.5960, -8.2273, -2.8064, 10.0354, -12.1954, 4.8875,
    );
    return saturate(vec2(dot(r, whole * v), dot(r, glancing * v)));
}

fn reflector(colour: vec3f, metallic: f32, roughness: f32, specular: f32, normal: vec3f, to_eye: vec3f) -> Reflector {
    let square_on = mix(vec3(0.04 * specular), colour, metallic);
    let glancing = mix(specular, 1.0, metallic);
    let albedo = facet_albedo(roughness, saturate(dot(normal, to_eye)));
    let mirrored = square_on * (albedo.x - albedo.y) + glancing * albedo.y;
    let lost = (1.0 - albedo.x) * (square_on + (glancing - square_on) / 21.0);
    let rebounded = mirrored * lost / (1.0 - lost);
    let scattered = rebounded + colour * (1.0 - metallic) * (1.0 - mirrored - rebounded);
    return Reflector(normal, to_eye, roughness * roughness, square_on, glancing, mirrored, scattered);
}

// Of a light in one direction.
fn reflected(surface: Reflector, to_light: vec3f) -> vec3f {
    let halfway = normalize(surface.to_eye + to_light + 1e-6);
    let lit = saturate(dot(surface.normal, to_light));
    let facing = max(dot(surface.normal, surface.to_eye), 0.01);
    let aligned = saturate(dot(surface.normal, halfway));
    let squared = surface.spread * surface.spread;
    let peak = aligned * aligned * (squared - 1.0) + 1.0;
    let masks = sqrt(vec2(facing * facing, lit * lit) * (1.0 - squared) + squared);
    let slant = 1.0 - saturate(dot(halfway, to_light));
    let fresnel = mix(surface.square_on, vec3(surface.glancing), slant * slant * slant * slant * slant);
    return (surface.scattered + fresnel * (0.5 * squared / (peak * peak * (lit * masks.x + facing * masks.y)))) * lit;
}
