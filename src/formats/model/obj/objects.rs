//! The objects of an OBJ file. Some programs name them with `o`, some with `g`, and some divide an `o` with `g`.

use std::collections::HashMap;

use crate::scene::{ObjectId, ObjectRuns, Objects};

#[derive(Default)]
pub struct ObjectTable {
    object: String,
    group: String,
    /// What faces are being given to. It is looked up only once a face follows a new name.
    current: Option<Option<ObjectId>>,
    numbers: HashMap<Box<str>, ObjectId>,
    triangles: ObjectRuns,
    /// The faces of more corners, which become triangles at the end.
    polygons: ObjectRuns,
}

impl ObjectTable {
    pub fn begin_object(&mut self, name: &str) {
        name.clone_into(&mut self.object);
        self.begin_group("");
    }

    pub fn begin_group(&mut self, name: &str) {
        name.clone_into(&mut self.group);
        self.current = None;
    }

    /// Gives the faces since the last call to the current object.
    pub fn extend_to(&mut self, triangles: usize, polygons: usize) {
        let object = self.current.unwrap_or_else(|| self.look_up());
        self.current = Some(object);
        self.triangles.extend_to(triangles, object);
        self.polygons.extend_to(polygons, object);
    }

    /// The triangles since the last call, up to this many, came from a polygon.
    pub fn add_triangulated(&mut self, polygon: usize, triangles: usize) {
        self.triangles.extend_to(triangles, self.polygons.get(polygon));
    }

    pub fn finish(self) -> Objects {
        if self.numbers.is_empty() {
            return Objects::default();
        }
        let mut names = Vec::from_iter(self.numbers);
        names.sort_unstable_by_key(|(_, object)| object.0);
        Objects { names: names.into_iter().map(|(name, _)| name).collect(), triangles: self.triangles }
    }

    fn look_up(&mut self) -> Option<ObjectId> {
        let name = match (self.object.as_str(), self.group.as_str()) {
            ("", "") => return None,
            (only, "") | ("", only) => only.into(),
            (object, group) if object == group => object.into(),
            (object, group) => format!("{object}/{group}").into(),
        };
        let next = ObjectId(self.numbers.len() as u32);
        Some(*self.numbers.entry(name).or_insert(next))
    }
}
