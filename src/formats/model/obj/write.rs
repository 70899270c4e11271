//! A scene as OBJ, with its MTL library and PNG textures beside it.

use std::io::{self, Write};
use std::path::Path;

use crate::formats::export::png;
use crate::scene::{AlphaMode, Material, Scene, Wrap, srgb_from_linear};
use crate::stream::file::{self, FileError};

/// Writes `NAME.obj`, `NAME.mtl` and `NAME_0.png` onwards. The model comes last, so it never names a missing file.
/// OBJ has no one-sided faces and no mirrored textures, so those settings are lost.
pub fn write_obj(path: &Path, scene: &Scene) -> Result<(), FileError> {
    let stem = one_word(&path.file_stem().unwrap_or_default().to_string_lossy());
    let texture_name = |index: u32| format!("{stem}_{index}.png");
    for (index, texture) in (0..).zip(scene.textures()) {
        file::write_atomically(&path.with_file_name(texture_name(index)), |out| png::write_picture(out, texture))?;
    }
    let names: Vec<_> = (0..).zip(scene.materials()).map(|(i, m)| format!("{}_{i}", one_word(&m.name))).collect();
    let library = format!("{stem}.mtl");
    file::write_atomically(&path.with_file_name(&library), |out| {
        names
            .iter()
            .zip(scene.materials())
            .try_for_each(|(name, material)| write_material(out, name, material, material.texture.map(texture_name)))
    })?;
    file::write_atomically(path, |out| {
        writeln!(out, "mtllib {library}")?;
        write_vertices(out, scene)?;
        write_faces(out, scene, &names)
    })
}

/// Other programs end a name at a space or a `#`.
fn one_word(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric() && !"-.".contains(c), "_")
}

fn write_material(out: &mut impl Write, name: &str, material: &Material, texture: Option<String>) -> io::Result<()> {
    let [red, green, blue, _] = material.colour.map(srgb_from_linear);
    let opacity = if material.alpha == AlphaMode::Blend { material.colour[3] } else { 1.0 };
    writeln!(out, "newmtl {name}\nKd {red:.5} {green:.5} {blue:.5}\nKs 0 0 0\nd {opacity}")?;
    if let Some(texture) = texture {
        let clamp = if material.wrap == [Wrap::Clamp; 2] { "-clamp on " } else { "" };
        writeln!(out, "map_Kd {clamp}{texture}")?;
        if material.alpha != AlphaMode::Opaque {
            writeln!(out, "map_d {clamp}{texture}")?;
        }
    }
    writeln!(out)
}

fn write_vertices(out: &mut impl Write, scene: &Scene) -> io::Result<()> {
    let coloured = scene.vertices().iter().any(|vertex| vertex.colour != [255; 4]);
    for vertex in scene.vertices() {
        write!(out, "v")?;
        for (origin, local) in scene.origin().to_array().into_iter().zip(vertex.position.to_array()) {
            if origin == 0.0 { write!(out, " {local}") } else { write!(out, " {}", origin + f64::from(local)) }?;
        }
        for &channel in vertex.colour.iter().take(if coloured { 3 } else { 0 }) {
            write!(out, " {:.3}", f32::from(channel) / 255.0)?;
        }
        let [x, y, z] = vertex.normal.direction().to_array();
        writeln!(out, "\nvt {} {}\nvn {x:.3} {y:.3} {z:.3}", vertex.uv.x, 1.0 - vertex.uv.y)?;
    }
    Ok(())
}

/// Grouped by material, since other programs make an object of each run.
fn write_faces(out: &mut impl Write, scene: &Scene, names: &[String]) -> io::Result<()> {
    let material = |triangle: &[u32; 3]| scene.vertices()[triangle[0] as usize].material;
    let mut triangles = scene.triangles().to_vec();
    triangles.sort_by_key(material);
    for group in triangles.chunk_by(|a, b| material(a) == material(b)) {
        writeln!(out, "g {0}\nusemtl {0}", names[material(&group[0]) as usize])?;
        for triangle in group {
            let [a, b, c] = triangle.map(|index| index + 1);
            writeln!(out, "f {a}/{a}/{a} {b}/{b}/{b} {c}/{c}/{c}")?;
        }
    }
    Ok(())
}
