// The vertices of a terrain that lies on a planet. `render::terrain::curved` makes them.

@vertex
fn vertex(
    own: PatchVertex,
    // The point of the ellipsoid under it, in planet space: rounded, and twice the rest.
    @location(4) high: vec3f,
    @location(5) low: vec4f,
    // An eighth of its tangent, in planet space.
    @location(6) eighth: vec4f,
) -> Point {
    let up = normalize(high * vec3(1.0, 1.0, terrain.curvature.polar_stretch));
    // The large parts cancel exactly near the eye, so nothing jitters.
    let foot = (high - terrain.curvature.eye_high) + (low.xyz * 0.5 - terrain.curvature.eye_low);
    var offset = terrain.curvature.level_from_planet * (foot + up * (own.height * terrain.scale.y));
    offset.y += terrain.curvature.lift * dot(offset.xz, offset.xz);
    var tangent = terrain.curvature.tangent;
    if WIDE {
        tangent = vec4(terrain.curvature.level_from_planet * eighth.xyz, eighth.w) * 8.0;
    }
    return mesh_point(own, offset, on_grid(own), tangent);
}
