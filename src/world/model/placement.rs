//! Puts a model whose coordinates are a map's onto the terrain that they fall on, and joins models into one.

use glam::{Affine3A, DAffine2, DAffine3, DMat3, DVec2, DVec3, Vec3Swizzles};

use crate::formats::any_model::OpenedModel;
use crate::geometry::WorldBox;
use crate::scene::{Instanced, Scene};
use crate::terrain::{Grid, MapUnit};
use crate::world::Earth;

#[derive(Clone, Copy)]
pub struct OnMap {
    is_z_up: bool,
    has_control_points: bool,
    /// Once Y is up.
    ground_from_model: DAffine3,
}

/// `None` unless the model's file gives its place, and that is on the first terrain's projection.
pub fn by_control_points(model: &OpenedModel, earth: &Earth) -> Option<OnMap> {
    let through = |[a, b, c]: [DVec2; 3]| DAffine2::from_cols(b - a, c - a, a);
    let points = model.control_points?;
    let [a, b, c] = points.map(|(_, place)| Some(earth.point(place, 0.0)?.xz()));
    let level = through([a?, b?, c?]) * through(points.map(|(own, _)| own)).inverse();
    let is_sound = level.is_finite() && (0.01..100.0).contains(&level.matrix2.determinant());
    is_sound.then(|| OnMap { is_z_up: false, has_control_points: true, ground_from_model: upright(level, 1.0) })
}

fn upright(level: DAffine2, height_scale: f64) -> DAffine3 {
    let [east, south, shift] = level.to_cols_array_2d().map(|[x, z]| DVec3::new(x, 0.0, z));
    DAffine3::from_cols(east, DVec3::Y * height_scale, south, shift)
}

/// `None` unless the model's middle falls on the grid, with Y or with Z up.
pub fn find(model: &OpenedModel, grid: &Grid) -> Option<OnMap> {
    let map = grid.map?;
    let MapUnit::Metres(unit) = map.unit else { return None };
    // From (easting, −northing), which is a map's position with Y up.
    let ground_from_map = DAffine2::from_scale(grid.spacing)
        * map.map_from_sample.inverse()
        * DAffine2::from_scale(DVec2::new(1.0, -1.0));
    let falls_on = |place: DVec2| {
        let at = ground_from_map.transform_point2(place);
        (at.cmpge(DVec2::ZERO) & at.cmple(grid.extent())).all()
    };
    let centre = WorldBox::at(model.model.scene.origin(), model.bounds()).centre();
    let is_z_up = !falls_on(centre.xz());
    if is_z_up && !falls_on(DVec2::new(centre.x, -centre.y)) {
        return None;
    }
    Some(OnMap { is_z_up, has_control_points: false, ground_from_model: upright(ground_from_map, unit) })
}

impl OnMap {
    /// Whether the model is only moved, so that what was built on it still holds.
    pub fn is_rigid(self) -> bool {
        !self.is_z_up && self.ground_from_model.matrix3.abs_diff_eq(DMat3::IDENTITY, 1e-6)
    }

    pub fn apply(self, mut opened: OpenedModel) -> OpenedModel {
        let axes = if self.is_z_up {
            "x, y and z are easting, northing and height"
        } else {
            "x, y and −z are easting, height and northing"
        };
        opened.model.assumptions.push(match self.has_control_points {
            true => "The model's file gives its place, so it is placed there.".into(),
            false => format!("The model's {axes} on the terrain's map, so it is placed there."),
        });
        opened.control_points = None;
        if self.is_rigid() {
            let origin = self.ground_from_model.transform_point3(opened.model.scene.origin());
            opened.model.scene.set_origin(origin);
            return opened;
        }
        let (mut mesh, objects) = opened.model.scene.into_parts();
        let mut matrix = self.ground_from_model.matrix3;
        if self.is_z_up {
            mesh.turn_z_up();
        }
        mesh.origin = self.ground_from_model.transform_point3(mesh.origin);
        mesh.vertices.iter_mut().for_each(|vertex| vertex.position = (matrix * vertex.position.as_dvec3()).as_vec3());
        if self.is_z_up {
            matrix *= DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y);
        }
        for transform in opened.instanced.iter_mut().flat_map(|instanced| &mut instanced.transforms) {
            *transform = Affine3A::from_mat3(matrix.as_mat3()) * *transform;
        }
        opened.optics.transform(Affine3A::from_mat3(matrix.as_mat3()));
        opened.model.scene = Scene::of_objects(mesh, objects);
        opened.structures = Default::default();
        opened
    }
}

/// One model with each of these where it stands, about the first one's origin. Several must all be in memory.
pub fn merge(mut models: Vec<OpenedModel>) -> Option<OpenedModel> {
    if models.len() <= 1 {
        return models.pop();
    }
    let origin = models[0].model.scene.origin();
    let (mut scenes, mut all_instanced, mut materials) = (Vec::new(), Vec::new(), Vec::new());
    let mut all_textures = Vec::new();
    let mut all_optics = crate::scene::Optics::default();
    for OpenedModel { mut model, instanced, textures, mut optics, .. } in models {
        model.scene.shift_textures(all_textures.len() as u32);
        let shift = Affine3A::from_translation((model.scene.origin() - origin).as_vec3());
        optics.transform(shift);
        all_optics.append(optics, materials.len(), all_textures.len() as u32);
        all_textures.extend(textures);
        let first_material = materials.len() as u32;
        let first_object = scenes.iter().map(|scene: &Scene| scene.objects().names.len()).sum();
        materials.extend_from_slice(model.scene.materials());
        all_instanced.extend(instanced.into_iter().map(|Instanced { mesh, transforms, objects }| {
            let mut mesh = mesh.into_mesh();
            mesh.vertices.iter_mut().for_each(|vertex| vertex.material += first_material);
            let transforms = transforms.into_iter().map(|transform| shift * transform).collect();
            Instanced {
                mesh: Scene::piece(mesh.vertices, mesh.triangles, &materials),
                transforms,
                objects: objects.renumbered(first_object),
            }
        }));
        scenes.push(model.scene);
    }
    Some(OpenedModel {
        instanced: all_instanced,
        textures: all_textures,
        optics: all_optics,
        ..crate::formats::Model::from(Scene::merge(scenes)).into()
    })
}
