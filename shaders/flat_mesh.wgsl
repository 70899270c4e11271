// The vertices of a terrain that lies flat.

@vertex
fn vertex(own: PatchVertex) -> Point {
    let grid = on_grid(own);
    return mesh_point(own, grid, grid, vec4(0.0));
}
