//! Meshes, heights and pictures out. Every file is written whole or not at all.

mod baked_drape;
mod glb;
mod obj;
mod picture;
mod ply;
pub(super) mod png;
mod records;
mod solid;
mod stl;
#[cfg(test)]
mod tests;
mod tiff;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use glam::{DVec2, UVec2, Vec3};
use rayon::prelude::*;
use tiff_reader::{Tag, TagValue};

use self::baked_drape::BakedDrape;
pub(crate) use self::picture::{Band, Bands, Film, FilmFormat, PICTURE_EXTENSIONS, PictureHeader};
use self::tiff::TiffWriter;
use super::elevation::Rows;
use super::viewshed;
use crate::geo::{Definition, Surface};
use crate::stream::Progress;
use crate::stream::file::{self, FileError, write_atomically};
use crate::terrain::{Drape, Grid, MapFrame, Mesh, MeshVertex};

/// Refuses a name that `write_mesh` would, so that a caller can ask before any work.
pub fn check_mesh_path(path: &Path) -> Result<(), FileError> {
    check_extension(path, "a mesh", &["obj", "glb", "ply", "stl"])
}

pub fn check_depth_path(path: &Path) -> Result<(), FileError> {
    check_extension(path, "depth", &["tif", "tiff"])
}

pub fn check_extension(path: &Path, what: &str, known: &[&str]) -> Result<(), FileError> {
    if known.contains(&file::extension(path).as_str()) {
        return Ok(());
    }
    let advice = format!("End the name in .{}", known.join(" or ."));
    Err(FileError::new(path, format!("billod does not write {what} in this format")).advise(advice))
}

/// Every file that `write_mesh` may replace, so that a caller can keep them apart from its inputs.
pub fn mesh_outputs(path: &Path) -> Vec<PathBuf> {
    let mut outputs = vec![path.to_owned()];
    if file::extension(path) == "obj" {
        outputs.extend(obj::material_names(path).map(|name| path.with_file_name(name)));
    }
    outputs
}

/// What goes into a mesh's file, where its format has room for it.
#[derive(Clone, Copy, Default)]
pub struct MeshExtras<'a> {
    pub drape: Option<&'a Drape>,
    /// Whether the drape has its light and shade in it, and so must not be lit again.
    pub is_shaded: bool,
    /// Where its grid lies.
    pub place: Option<(&'a Surface, MapFrame)>,
    pub print: Option<Print>,
}

/// A solid for a printer.
#[derive(Clone, Copy)]
pub struct Print {
    /// Millimetres for each metre.
    pub scale: f64,
    /// Millimetres under the lowest ground.
    pub base: f64,
}

/// With the walls and the base that an STL has.
pub fn solid_triangles(mesh: &Mesh) -> usize {
    solid::Solid::new(mesh, None).triangles.len()
}

/// Writes OBJ, GLB, PLY or STL, by extension, and returns the number of triangles in the file.
pub fn write_mesh(path: &Path, mesh: &Mesh, extras: MeshExtras) -> Result<usize, FileError> {
    check_mesh_path(path)?;
    if mesh.triangles.is_empty() {
        let advice = "Use a terrain with at least three neighbouring samples that are not voids";
        return Err(FileError::new(path, "the mesh has no triangles").advise(advice));
    }
    let texture = extras.drape.map(|drape| BakedDrape::new(drape, mesh));
    match file::extension(path).as_str() {
        "obj" => obj::write(path, mesh, texture.as_ref())?,
        "glb" => glb::write(path, mesh, texture.as_ref(), extras)?,
        "ply" => ply::write(path, mesh, texture.as_ref())?,
        _ => return stl::write(path, mesh, extras.print),
    }
    Ok(mesh.triangles.len())
}

/// Given a row's number, writes its heights. It is called from any thread, and perhaps twice for a row.
pub type FillRow<'a> = &'a (dyn Fn(u32, &mut [f32]) + Sync);

/// Writes a float32 GeoTIFF or a 16-bit PNG, by extension, holding only a few rows at a time. Both keep the spacing,
/// the heights and the voids.
pub(super) fn write_heights(path: &Path, grid: &Grid, fill_row: FillRow, progress: Progress) -> Result<(), FileError> {
    let pass = |progress: Progress, visit: VisitValues| {
        let mut outcome = Ok(());
        // Filling rows cannot fail, so the only error is the visitor's, which is kept in `outcome`.
        _ = filled_rows(grid.size, fill_row).pass(progress, |_, heights| {
            outcome = visit(heights);
            outcome.as_ref().map(drop).map_err(|error| FileError::new(path, error))
        });
        outcome
    };
    write_atomically(path, |out| match file::extension(path).as_str() {
        "png" => png::write_heights(out, grid, &pass, progress),
        _ => TiffWriter::new(grid.size, tiff::geotags(grid)).write(out, |visit| pass(progress, visit)),
    })?;
    remove_stale_side_file(path)
}

/// A callback that is given an image's values a few rows at a time, from the top.
type VisitValues<'a> = &'a mut dyn FnMut(&[f32]) -> io::Result<()>;

pub(super) fn filled_rows(size: UVec2, fill_row: FillRow<'_>) -> Rows<'_, f32> {
    Rows::new(size, 1, move |first, heights: &mut [f32]| {
        let rows = heights.par_chunks_mut(size.x as usize).enumerate();
        rows.for_each(|(row, heights)| fill_row(first + row as u32, heights));
        Ok(())
    })
}

/// Writes a GeoTIFF of a byte for each sample, in which `void` stands for no data.
pub fn write_viewshed(path: &Path, grid: &Grid, states: &[u8], void: u8) -> Result<(), FileError> {
    let mut tags = tiff::placing_tags(grid.map.unwrap_or(MapFrame::local(grid.spacing)));
    tags.push(tiff::nodata_tag(void));
    tags.push(Tag::new(viewshed::DESCRIPTION_TAG, TagValue::Ascii(viewshed::DESCRIPTION.into())));
    write_atomically(path, |out| TiffWriter::new(grid.size, tags).write_bytes(out, states))
}

/// How the side files of [`name_system`] begin. GDAL's own have a line break between the tags.
const SIDE_FILE_START: &str = "<PAMDataset><SRS>";

/// GeoTIFF's keys hold a system's code. One that has none is named in the side file that GDAL and QGIS read.
pub fn name_system(path: &Path, map: Option<MapFrame>, definition: &Definition) -> Result<(), FileError> {
    let has_no_code = map.is_some_and(|map| map.epsg.is_none_or(|code| code > u16::MAX.into()));
    let Some(system) = definition.text.as_ref().filter(|_| has_no_code && file::extension(path).starts_with("tif"))
    else {
        return remove_stale_side_file(path);
    };
    let system = file::printable(system).replace('&', "&amp;").replace('<', "&lt;");
    let side_file = path.with_added_extension("aux.xml");
    write_atomically(&side_file, |out| writeln!(out, "{SIDE_FILE_START}{system}</SRS></PAMDataset>"))
}

/// A side file overrides the raster's own keys, so one that was written for an earlier raster would misplace this one.
fn remove_stale_side_file(path: &Path) -> Result<(), FileError> {
    let side_file = path.with_added_extension("aux.xml");
    if !file::read(&side_file).is_ok_and(|bytes| bytes.starts_with(SIDE_FILE_START.as_bytes())) {
        return Ok(());
    }
    std::fs::remove_file(&side_file).map_err(|error| FileError::new(&side_file, format!("cannot remove: {error}")))
}

fn position(vertex: &MeshVertex, spacing: DVec2) -> Vec3 {
    let ground = (vertex.sample.as_dvec2() * spacing).as_vec2();
    Vec3::new(ground.x, vertex.height, ground.y)
}
