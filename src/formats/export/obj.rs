//! Wavefront OBJ, with each number in the fewest digits that read back exactly.

use std::io::Write;
use std::path::Path;

use super::records::write_each;
use super::{BakedDrape, png, position};
use crate::stream::file::{FileError, write_atomically};
use crate::terrain::Mesh;

pub fn write(path: &Path, mesh: &Mesh, texture: Option<&BakedDrape>) -> Result<(), FileError> {
    let library = texture.map(|texture| write_material(path, texture)).transpose()?;
    write_atomically(path, |out| {
        writeln!(out, "# Terrain from billod, in metres: x east, y up, z south")?;
        if let Some(library) = library {
            writeln!(out, "mtllib {library}\nusemtl terrain")?;
        }
        write_each(out, &mesh.vertices, |text, vertex| put_line(text, "v", position(vertex, mesh.spacing).to_array()))?;
        if let Some(texture) = texture {
            write_each(out, &mesh.vertices, |text, vertex| {
                let uv = texture.uv(vertex);
                put_line(text, "vt", [uv.x, 1.0 - uv.y]);
            })?;
        }
        write_each(out, &mesh.triangles, |text, triangle| {
            text.push(b'f');
            for &index in triangle {
                let mut digits = itoa::Buffer::new();
                let number = digits.format(index + 1).as_bytes();
                text.push(b' ');
                text.extend_from_slice(number);
                if texture.is_some() {
                    text.push(b'/');
                    text.extend_from_slice(number);
                }
            }
            text.push(b'\n');
        })
    })
}

fn put_line<const N: usize>(text: &mut Vec<u8>, keyword: &str, numbers: [f32; N]) {
    text.extend_from_slice(keyword.as_bytes());
    for number in numbers {
        let mut digits = zmij::Buffer::new();
        let digits = digits.format(number);
        text.push(b' ');
        text.extend_from_slice(digits.strip_suffix(".0").unwrap_or(digits).as_bytes());
    }
    text.push(b'\n');
}

/// The names of the material file and of its image.
pub fn material_names(model: &Path) -> [String; 2] {
    // OBJ cannot quote a name. The model's extension stays in it, so that `hill.obj` does not replace `hill.png`.
    let is_special = |c: char| !c.is_alphanumeric() && c != '.';
    let name = model.file_name().unwrap_or_default().to_string_lossy().replace(is_special, "_");
    ["mtl", "png"].map(|extension| format!("{name}.{extension}"))
}

/// Writes the material and its image beside the model, and returns the material file's name.
fn write_material(model: &Path, texture: &BakedDrape) -> Result<String, FileError> {
    let [library, image] = material_names(model);
    write_atomically(&model.with_file_name(&image), |out| png::write_picture(out, &texture.image))?;
    write_atomically(&model.with_file_name(&library), |out| {
        writeln!(out, "newmtl terrain\nKd 1 1 1\nKs 0 0 0\nmap_Kd -clamp on {image}")
    })?;
    Ok(library)
}
