// The sun's shadows from models, in cascaded maps. The first holds all the models, and each next a part of that.

// None with no maps, one in a draft, two on a software adapter, or four.
override SHADOW_TAPS = 0u;

struct Shadows {
    // To the first map's texture coordinates, and its depth.
    map_from_offset: mat4x4f,
    // What multiplies those coordinates, and what is then added.
    cascades: array<vec4f, 4>,
    // For each, how many metres a surface is lifted so as not to shade itself.
    lifts: vec4f,
    count: u32,
    // In texture coordinates. A draft has none.
    filter_radius: f32,
}

@group(0) @binding(3) var<uniform> shadows: Shadows;
@group(0) @binding(4) var shadow_maps: texture_depth_2d_array;
@group(0) @binding(5) var shadow_sampler: sampler_comparison;

fn shadow_tap(place: vec2f, layer: u32, depth: f32) -> f32 {
    return textureSampleCompareLevel(shadow_maps, shadow_sampler, place, layer, depth);
}

// How much of the sun the models let through to a point of the ground.
fn model_shadow(offset: vec3f, normal: vec3f) -> f32 {
    return shadow_on(offset, normal, false);
}

// The same for any surface. One that is in the maps itself is lifted clear of its own depths.
fn shadow_on(offset: vec3f, normal: vec3f, is_caster: bool) -> f32 {
    var lit = 1.0;
    if SHADOW_TAPS > 0u {
        let place = (shadows.map_from_offset * vec4(offset, 1.0)).xyz;
        let sunward = dot(normal, globals.sun);
        if all(abs(place.xy - 0.5) < vec2(0.5)) {
            var layer = 0u;
            var cascade = shadows.cascades[0];
            var lift = shadows.lifts[0];
            for (var finer = 1u; finer < 4u; finer++) {
                let own = shadows.cascades[finer];
                if finer < shadows.count && all(abs(place.xy * own.xy + own.zw - 0.5) < vec2(0.49)) {
                    layer = finer;
                    cascade = own;
                    lift = shadows.lifts[finer];
                }
            }
            // The filter spans at least a pixel, or the shadow's edge would be jagged.
            let pixel = pixel_depth(offset) * globals.pixel.y * length(globals.up);
            let widening = clamp(1.5 * pixel / lift, 1.0, 4.0);
            lift *= widening;
            // In a corner, the pixel's centre may lie beyond the other wall. The eye is on this side.
            let back = sight(offset) * -(0.4 * lift + pixel);
            // A face that the sun grazes spans the most depth in a texel.
            let step = back + normal * max(lift * sqrt(1.1 - sunward * sunward) - dot(back, normal), 0.0);
            let lifted = select(place, place + (shadows.map_from_offset * vec4(step, 0.0)).xyz, is_caster);
            let centre = lifted.xy * cascade.xy + cascade.zw;
            let depth = saturate(lifted.z);
            let arm = vec2(1.0, 0.6) * (shadows.filter_radius * widening);
            lit = shadow_tap(centre + arm, layer, depth);
            if SHADOW_TAPS > 1u {
                lit += shadow_tap(centre - arm, layer, depth);
            }
            if SHADOW_TAPS > 2u {
                let across = vec2(-arm.y, arm.x);
                lit += shadow_tap(centre + across, layer, depth) + shadow_tap(centre - across, layer, depth);
            }
            lit /= max(f32(SHADOW_TAPS), 1.0);
        }
    }
    return lit;
}
