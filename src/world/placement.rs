//! Puts a model whose coordinates are a map's onto the terrain that they fall on.

use glam::{DAffine2, DMat2, DVec2, DVec3, Vec3Swizzles};

use crate::scene::Scene;
use crate::terrain::{Grid, MapUnit};

pub(super) struct Placed {
    pub scene: Scene,
    /// Whether it was only moved, so that structures built on it still hold.
    pub is_rigid: bool,
    pub assumption: Option<String>,
}

pub(super) fn place(mut scene: Scene, grid: Option<&Grid>) -> Placed {
    let unmoved = |scene| Placed { scene, is_rigid: true, assumption: None };
    let Some((grid, map, MapUnit::Metres(unit))) = grid.and_then(|grid| grid.map.map(|map| (grid, map, map.unit)))
    else {
        return unmoved(scene);
    };
    // From (easting, −northing), which is a map's position with Y up.
    let ground_from_map = DAffine2::from_scale(grid.spacing)
        * map.map_from_sample.inverse()
        * DAffine2::from_scale(DVec2::new(1.0, -1.0));
    let falls_on = |place: DVec2| {
        let at = ground_from_map.transform_point2(place);
        (at.cmpge(DVec2::ZERO) & at.cmple(grid.extent())).all()
    };
    let [low, high] = scene.world_bounds();
    let centre = (low + high) / 2.0;
    let is_z_up = !falls_on(centre.xz());
    if is_z_up && !falls_on(DVec2::new(centre.x, -centre.y)) {
        return unmoved(scene);
    }

    let is_rigid = !is_z_up && ground_from_map.matrix2.abs_diff_eq(DMat2::IDENTITY, 1e-6);
    let moved = |point: DVec3| {
        let at = ground_from_map.transform_point2(point.xz());
        DVec3::new(at.x, point.y * unit, at.y)
    };
    if is_rigid {
        scene.set_origin(moved(scene.origin()));
    } else {
        let mut mesh = scene.into_mesh();
        if is_z_up {
            mesh.turn_z_up();
        }
        let origin = moved(mesh.origin);
        for vertex in &mut mesh.vertices {
            vertex.position = (moved(mesh.origin + vertex.position.as_dvec3()) - origin).as_vec3();
        }
        mesh.origin = origin;
        scene = Scene::new(mesh);
    }
    let axes = if is_z_up {
        "x, y and z are easting, northing and height"
    } else {
        "x, y and −z are easting, height and northing"
    };
    Placed {
        scene,
        is_rigid,
        assumption: Some(format!("The model's {axes} on the terrain's map, so it is placed there.")),
    }
}
