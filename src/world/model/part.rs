//! What a face belongs to, for someone who has clicked it.

use glam::{DVec3, Vec3};

use super::data::LodModel;
use crate::geometry::Aabb;
use crate::scene::ObjectId;
use crate::stream::file;

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// `None` if the file names none there.
    pub object: Option<String>,
    /// Empty if the file gives it no name.
    pub material: String,
    /// Of what is shown of the object, or with none, of the faces in that material.
    pub triangles: usize,
    /// Around those, in the model's local space.
    pub bounds: Aabb,
}

impl Part {
    /// The object's name as it can be shown.
    pub fn title(&self) -> String {
        file::printable(self.object.as_deref().unwrap_or("Unnamed part"))
    }
}

impl LodModel {
    /// The first thing on a ray in local space. It may visit every triangle.
    pub fn part_on_ray(&self, from: DVec3, direction: DVec3) -> Option<Part> {
        let [mesh_number, copy, node, triangle] = self.cast_ray(from, direction)?.face;
        let mesh = &self.meshes[mesh_number];
        let scene = &mesh.chunks.iter().find(|chunk| chunk.node == node)?.scene;
        let material = scene.vertices()[scene.triangles()[triangle][0] as usize].material;
        let object =
            if mesh_number == 0 { scene.objects().triangles.get(triangle) } else { mesh.instances.objects().get(copy) };
        let (triangles, bounds) = match object {
            Some(object) => self.extent_of_object(object),
            None => self.extent_of_material(material),
        };
        Some(Part {
            object: object.map(|object| self.scene.objects().name(object).into()),
            material: self.scene.materials()[material as usize].name.clone(),
            triangles,
            bounds,
        })
    }

    fn extent_of_object(&self, object: ObjectId) -> (usize, Aabb) {
        let scene = &self.main().scene;
        let faces = || scene.objects().triangles.items_of(object);
        let mut triangles = faces().count();
        let mut bounds = Aabb::around(faces().flat_map(|triangle| scene.corners(triangle as u32)));
        for mesh in &self.meshes[1..] {
            let scene = &mesh.chunks[0].scene;
            for copy in mesh.instances.objects().items_of(object) {
                triangles += scene.triangles().len();
                bounds = bounds.union(scene.bounds().transformed(mesh.instances.transforms()[copy]));
            }
        }
        (triangles, bounds)
    }

    fn extent_of_material(&self, material: u32) -> (usize, Aabb) {
        let (mut triangles, mut bounds) = (0, Aabb::EMPTY);
        for mesh in &self.meshes {
            let faces = || mesh.chunks.iter().flat_map(|chunk| faces_in(&chunk.scene, material));
            let own = Aabb::around(faces().flatten());
            if !own.is_empty() {
                let transforms = mesh.instances.transforms();
                triangles += faces().count() * transforms.len();
                bounds = transforms.iter().fold(bounds, |all, &transform| all.union(own.transformed(transform)));
            }
        }
        (triangles, bounds)
    }
}

fn faces_in(scene: &crate::scene::Scene, material: u32) -> impl Iterator<Item = [Vec3; 3]> {
    let vertex = |corner: u32| &scene.vertices()[corner as usize];
    let own = scene.triangles().iter().filter(move |corners| vertex(corners[0]).material == material);
    own.map(move |corners| corners.map(|corner| vertex(corner).position))
}
