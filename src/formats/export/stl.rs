//! Binary STL of a closed solid, with Z up as slicers expect.

use std::io::Write;
use std::path::Path;

use super::Print;
use super::records::{put_floats, write_each};
use super::solid::Solid;
use crate::stream::file::{FileError, write_atomically};
use crate::terrain::Mesh;

/// Returns the number of triangles, walls and base included.
pub fn write(path: &Path, mesh: &Mesh, print: Option<Print>) -> Result<usize, FileError> {
    let Solid { points, triangles } = Solid::new(mesh, print);
    let count = u32::try_from(triangles.len())
        .map_err(|_| FileError::new(path, "the mesh has too many triangles for STL").advise("Raise --max-error"))?;
    write_atomically(path, |out| {
        let unit = if print.is_some() { "millimetres" } else { "metres" };
        write!(out, "{:80}", format!("Terrain from billod, in {unit}: x east, y north, z up"))?;
        out.write_all(&count.to_le_bytes())?;
        write_each(out, &triangles, |bytes, triangle| {
            let [a, b, c] = triangle.map(|index| points[index as usize]);
            for vector in [(b - a).cross(c - a).normalize_or_zero(), a, b, c] {
                put_floats(bytes, vector.to_array());
            }
            bytes.extend([0, 0]);
        })
    })?;
    Ok(triangles.len())
}
