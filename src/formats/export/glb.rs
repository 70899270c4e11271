//! Binary glTF: one mesh with smooth normals, and a drape as its embedded base colour.

use std::io::Write;
use std::path::Path;

use glam::{DAffine2, DVec2, Vec3, Vec3Swizzles};
use serde_json::{Value, json};

use super::MeshExtras;
use super::records::{put_floats, put_indices, write_each};
use super::{BakedDrape, png, position};
use crate::geo::Surface;
use crate::geometry::Aabb;
use crate::stream::file::{FileError, write_atomically};
use crate::terrain::{MapFrame, Mesh};

// glTF takes its codes from OpenGL.
const UNSIGNED_INT: u32 = 5125;
const FLOAT: u32 = 5126;
const VERTEX_BUFFER: u32 = 34962;
const INDEX_BUFFER: u32 = 34963;
const LINEAR: u32 = 9729;
const TRILINEAR: u32 = 9987;
const CLAMP: u32 = 33071;
/// The file's header, and those of its two chunks.
const HEADER_BYTES: usize = 12 + 2 * 8;

pub fn write(path: &Path, mesh: &Mesh, texture: Option<&BakedDrape>, extras: MeshExtras) -> Result<(), FileError> {
    let positions: Vec<_> = mesh.vertices.iter().map(|vertex| position(vertex, mesh.spacing)).collect();
    let mut image = Vec::new();
    let encode = || texture.map_or(Ok(()), |texture| png::write_picture(&mut image, &texture.image));
    let (normals, encoded) = rayon::join(|| normals(&positions, &mesh.triangles), encode);
    encoded.map_err(|error| FileError::new(path, error))?;

    let (mut document, binary_len) =
        document(&positions, mesh.triangles.len(), texture.is_some().then_some(image.len()));
    if extras.is_shaded {
        document["extensionsUsed"] = json!(["KHR_materials_unlit"]);
        document["materials"][0]["extensions"] = json!({ "KHR_materials_unlit": {} });
    }
    if let Some((surface, map)) = extras.place {
        document["asset"]["extras"] = json!({ "georeference": georeference(surface, map, &positions) });
    }
    let mut text = document.to_string().into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');
    image.resize(image.len().next_multiple_of(4), 0);
    let too_large = FileError::new(path, "the mesh needs more than the 4 GiB that GLB allows");
    let total = u32::try_from(HEADER_BYTES + text.len() + binary_len)
        .map_err(|_| too_large.advise("Raise --max-error, or write PLY"))?;
    write_atomically(path, |out| {
        let header = [*b"glTF", 2_u32.to_le_bytes(), total.to_le_bytes(), (text.len() as u32).to_le_bytes(), *b"JSON"];
        out.write_all(header.as_flattened())?;
        out.write_all(&text)?;
        out.write_all([(binary_len as u32).to_le_bytes(), *b"BIN\0"].as_flattened())?;
        write_each(out, &mesh.triangles, put_indices)?;
        write_each(out, &positions, |bytes, position| put_floats(bytes, position.to_array()))?;
        write_each(out, &normals, |bytes, normal| put_floats(bytes, normal.normalize_or(Vec3::Y).to_array()))?;
        if let Some(texture) = texture {
            write_each(out, &mesh.vertices, |bytes, vertex| put_floats(bytes, texture.uv(vertex).to_array()))?;
        }
        out.write_all(&image)
    })
}

/// glTF has no place for this but `extras`. The control points say the same as the transform, for a reader that doesn't
/// know the system.
fn georeference(surface: &Surface, map: MapFrame, positions: &[Vec3]) -> Value {
    let Aabb { min, max } = Aabb::around(positions.iter().copied());
    let (middle, quarter) = (min.midpoint(max).xz().as_dvec2(), (max - min).xz().as_dvec2() / 4.0);
    let control_points = [DVec2::ZERO, DVec2::X, DVec2::Y].map(|towards| {
        let at = middle + towards * quarter;
        let place = surface.place(at / surface.spacing);
        json!({ "x": at.x, "z": at.y, "latitude": place.latitude, "longitude": place.longitude })
    });
    let map_from_model = map.map_from_sample * DAffine2::from_scale(surface.spacing.recip());
    let [a, d, b, e, x, y] = map_from_model.to_cols_array();
    json!({ "epsg": map.epsg, "geotransform": [x, a, b, y, d, e], "control_points": control_points })
}

/// Not yet of unit length. Each triangle counts by its area.
fn normals(positions: &[Vec3], triangles: &[[u32; 3]]) -> Vec<Vec3> {
    let mut normals = vec![Vec3::ZERO; positions.len()];
    for triangle in triangles {
        let [a, b, c] = triangle.map(|index| positions[index as usize]);
        let normal = (b - a).cross(c - a);
        triangle.iter().for_each(|&index| normals[index as usize] += normal);
    }
    normals
}

/// The JSON, and the padded length of the binary data that it describes.
fn document(positions: &[Vec3], triangles: usize, image_len: Option<usize>) -> (Value, usize) {
    let (mut views, mut accessors) = (Vec::new(), Vec::new());
    let mut len = 0;
    let mut array = |count: usize, shape: &str, components: usize, kind: u32, target: u32| {
        accessors.push(json!({ "bufferView": views.len(), "count": count, "type": shape, "componentType": kind }));
        views.push(json!({ "buffer": 0, "byteOffset": len, "byteLength": count * components * 4, "target": target }));
        len += count * components * 4;
        accessors.len() - 1
    };
    let indices = array(triangles * 3, "SCALAR", 1, UNSIGNED_INT, INDEX_BUFFER);
    let mut attribute = |shape, components| array(positions.len(), shape, components, FLOAT, VERTEX_BUFFER);
    let (position, normal) = (attribute("VEC3", 3), attribute("VEC3", 3));
    let mut attributes = json!({ "POSITION": position, "NORMAL": normal });
    let mut surface = json!({ "metallicFactor": 0, "roughnessFactor": 1 });
    let mut document = json!({ "asset": { "version": "2.0", "generator": "billod" } });
    if let Some(image_len) = image_len {
        attributes["TEXCOORD_0"] = attribute("VEC2", 2).into();
        surface["baseColorTexture"] = json!({ "index": 0 });
        document["textures"] = json!([{ "source": 0, "sampler": 0 }]);
        document["samplers"] = json!([{ "magFilter": LINEAR, "minFilter": TRILINEAR, "wrapS": CLAMP, "wrapT": CLAMP }]);
        document["images"] = json!([{ "bufferView": views.len(), "mimeType": "image/png" }]);
        views.push(json!({ "buffer": 0, "byteOffset": len, "byteLength": image_len }));
        len += image_len.next_multiple_of(4);
    } else {
        surface["baseColorFactor"] = json!([0.3, 0.28, 0.22, 1]);
    }
    let bounds = Aabb::around(positions.iter().copied());
    accessors[position]["min"] = json!(bounds.min.to_array());
    accessors[position]["max"] = json!(bounds.max.to_array());
    document["scene"] = json!(0);
    document["scenes"] = json!([{ "nodes": [0] }]);
    document["nodes"] = json!([{ "name": "terrain", "mesh": 0 }]);
    document["meshes"] = json!([{ "primitives": [{ "attributes": attributes, "indices": indices, "material": 0 }] }]);
    document["materials"] = json!([{ "name": "terrain", "pbrMetallicRoughness": surface }]);
    document["accessors"] = accessors.into();
    document["bufferViews"] = views.into();
    document["buffers"] = json!([{ "byteLength": len }]);
    (document, len)
}
