//! Binary PLY, with a drape as a colour at each vertex.

use std::io::Write;
use std::path::Path;

use super::records::{put_floats, put_indices, write_each};
use super::{BakedDrape, position};
use crate::stream::file::{FileError, write_atomically};
use crate::terrain::Mesh;

pub fn write(path: &Path, mesh: &Mesh, texture: Option<&BakedDrape>) -> Result<(), FileError> {
    write_atomically(path, |out| {
        writeln!(out, "ply\nformat binary_little_endian 1.0")?;
        writeln!(out, "comment Terrain from billod, in metres: x east, y up, z south")?;
        writeln!(out, "element vertex {}\nproperty float x\nproperty float y\nproperty float z", mesh.vertices.len())?;
        if texture.is_some() {
            writeln!(out, "property uchar red\nproperty uchar green\nproperty uchar blue")?;
        }
        writeln!(out, "element face {}\nproperty list uchar int vertex_indices\nend_header", mesh.triangles.len())?;
        write_each(out, &mesh.vertices, |bytes, vertex| {
            put_floats(bytes, position(vertex, mesh.spacing).to_array());
            if let Some(texture) = texture {
                bytes.extend(texture.colour(vertex));
            }
        })?;
        write_each(out, &mesh.triangles, |bytes, triangle| {
            bytes.push(3);
            put_indices(bytes, triangle);
        })
    })
}
