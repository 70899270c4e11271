//! GDAL's virtual mosaics, as `gdalbuildvrt` and `gdal_translate -of VRT` write them.
//!
//! A VRT may name only regular files, and no other VRT. Only those that the current rows cross are open.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{DVec2, UVec2};
use rayon::prelude::*;
use roxmltree::{Document, Node};

use super::calibration::Calibration;
use super::raster::{Meaning, Raster, chosen_band};
use super::rows::{RowWindow, Rows};
use super::sidecars::{BandNotes, child_text, gdal_georeference};
use super::source::{RasterFile, Version};
use super::{Band, ReadOptions, SampleType, decode_stored};
use crate::formats::decimal;
use crate::stream::ByteSource;
use crate::stream::file::{self, FileError};

/// Room for about 100,000 files.
const MOST_BYTES: u64 = 1 << 26;

/// Files decoded at once.
const BATCH: usize = 8;
/// So many stay open until their last row. A process may get only 256 files.
const MOST_OPEN: usize = 128;
/// A VRT of more samples than this must have a stored sample for one in [`SPARSEST`] of them.
const SMALL: f64 = (1 << 26) as f64;
const SPARSEST: f64 = 100.0;
/// Of a source, held at once while it is shrunk.
const MOST_WINDOW_SAMPLES: f64 = (1 << 22) as f64;

pub fn recognises(source: &RasterFile) -> bool {
    starts_like_a_vrt(&source.head)
}

fn starts_like_a_vrt(head: &[u8]) -> bool {
    let head = file::text(head);
    head.trim_start().starts_with('<') && head.contains("<VRTDataset")
}

/// Every file that a VRT names, in any band. None, for any other file.
pub fn named_files(path: &Path) -> Vec<PathBuf> {
    let is_vrt = ByteSource::open(path)
        .is_ok_and(|bytes| bytes.read_at(0, bytes.len().min(1024) as usize).is_ok_and(|head| starts_like_a_vrt(&head)));
    let list = || {
        let source = RasterFile::open(path)?;
        let text = text(&source)?;
        let xml = parse(&source, &text)?;
        let names = xml.descendants().filter(|node| node.has_tag_name("SourceFilename"));
        Ok::<_, FileError>(names.filter_map(|name| named_file(&source, name).ok()).collect())
    };
    let mut files: Vec<_> = if is_vrt { list().unwrap_or_default() } else { Vec::new() };
    files.sort();
    files.dedup();
    files
}

fn text(source: &RasterFile) -> Result<String, FileError> {
    if source.name != source.path {
        return Err(source.error("a VRT cannot be read from an archive").advise("Unpack it first"));
    }
    if source.len() > MOST_BYTES {
        return Err(unsupported(source, "is larger than the limit of 64 MiB"));
    }
    Ok(file::text(&source.read_all()?).into_owned())
}

fn parse<'a>(source: &RasterFile, text: &'a str) -> Result<Document<'a>, FileError> {
    Document::parse(text.trim_start()).map_err(|error| source.damaged(format!("its XML is wrong: {error}")))
}

fn unsupported(source: &RasterFile, what: impl std::fmt::Display) -> FileError {
    source.error(format!("this VRT {what}")).advise("Convert it with `gdal_translate FILE out.tif`")
}

fn named_file(source: &RasterFile, name: Node) -> Result<PathBuf, FileError> {
    let text = name.text().unwrap_or_default().trim();
    // GDAL's own file systems, addresses, subdatasets, and Windows's shares and devices.
    let is_elsewhere = ["/vsi", "//", "\\\\"].iter().any(|start| text.starts_with(start))
        || text.contains("://")
        || text.contains(":\"");
    if is_elsewhere {
        return Err(unsupported(
            source,
            format!("names {text:.200}, and billod reads only regular files on this computer"),
        ));
    }
    let target = if source.path.is_symlink() { source.path.canonicalize().ok() } else { None };
    let folder = target.as_ref().unwrap_or(&source.path).with_file_name("");
    // A VRT that was made on Windows has its separators.
    let beside = folder.join(text.replace('\\', "/"));
    let is_relative = name.attribute("relativeToVRT").or(name.attribute("relativetoVRT")) == Some("1");
    Ok(if is_relative { beside } else { text.into() })
}

pub fn read(source: &Arc<RasterFile>, options: &ReadOptions, calibration: Calibration) -> Result<Band, FileError> {
    let text = text(source)?;
    let xml = parse(source, &text)?;
    let dataset = xml.root_element();
    let side = |name| dataset.attribute(name).and_then(|side| side.trim().parse().ok()).unwrap_or(0);
    let bands: Vec<_> = dataset.children().filter(|node| node.has_tag_name("VRTRasterBand")).collect();
    let mut classes = bands.iter().chain([&dataset]).filter_map(|node| node.attribute("subClass"));
    if let Some(class) = classes.find(|&class| class != "VRTSourcedRasterBand") {
        return Err(unsupported(source, format!("is a {class:.40}, and not a plain mosaic")));
    }
    let size = source.checked_size(side("rasterXSize"), side("rasterYSize"))?;
    let band = bands[chosen_band(source, options, bands.len())?];
    let kind = sample_type(band.attribute("dataType").unwrap_or("Byte"))
        .ok_or_else(|| unsupported(source, "holds samples that are not integers or real numbers"))?;
    let notes = BandNotes::of(band);
    let nodata = options.nodata.or(notes.nodata);

    let mut raster =
        Raster { has_nodata: nodata.is_some(), calibration: notes.calibration, ..Raster::new(source, size, kind) };
    raster.georeference = gdal_georeference(dataset).in_degrees();
    let is_south_up = raster.georeference.map_from_sample.is_some_and(|map| map.y_axis.y > 0.0);
    let parts = band.children().filter(|node| node.tag_name().name().ends_with("Source"));
    let mut members = parts.map(|part| VrtMember::new(source, part, calibration)).collect::<Result<Vec<_>, _>>()?;
    let first = members.first().ok_or_else(|| source.damaged("the VRT names no file"))?;
    if is_south_up && ["xyz", "csv", "txt"].contains(&file::extension(&first.path).as_str()) {
        return Err(source
            .error("this VRT depends on the order of a text file's lines")
            .advise("Open the text files themselves"));
    }
    let covered: f64 = members.iter().map(|member| member.from.size.element_product()).sum();
    if size.as_dvec2().element_product() > SMALL.max(covered * SPARSEST) {
        return Err(source
            .error(format!("its {}×{} samples would be nearly all void", size.x, size.y))
            .advise("Join only neighbouring tiles"));
    }
    // `gdalbuildvrt` leaves out the unit of heights.
    if first.calibration == calibration && raster.georeference.vertical_unit.is_none() {
        raster.georeference.vertical_unit = first.open()?.0.georeference.vertical_unit;
    }
    if raster.georeference.map_from_sample.is_some() {
        raster.meaning = Meaning::Heights;
    }
    raster.state_height_unit(notes.unit);
    let is_alpha = |band: &&Node| child_text(**band, "ColorInterp") == Some("Alpha");
    if options.band.is_none() && bands.len() > 1 + bands.iter().filter(is_alpha).count() {
        raster.assume_first_band(bands.len());
    }
    let void = nodata.map_or(f32::NAN, |nodata| calibration.height(nodata));
    Ok((raster, Rows::new(size, 1, move |first, out| paint(&mut members, size, void, first, out)).can_skip(false)))
}

fn sample_type(name: &str) -> Option<SampleType> {
    Some(match name.to_ascii_lowercase().as_str() {
        "byte" | "uint8" => SampleType::U8,
        "int8" => SampleType::I8,
        "uint16" => SampleType::U16,
        "int16" => SampleType::I16,
        "uint32" => SampleType::U32,
        "int32" => SampleType::I32,
        "uint64" => SampleType::U64,
        "int64" => SampleType::I64,
        "float16" => SampleType::F16,
        "float32" => SampleType::F32,
        "float64" => SampleType::F64,
        _ => return None,
    })
}

/// Later files are painted over earlier ones, wherever they have ground.
fn paint(members: &mut [VrtMember], size: UVec2, void: f32, first: u32, out: &mut [f32]) -> Result<(), FileError> {
    let rows = first..first + (out.len() / size.x as usize) as u32;
    let (mut crossed, others): (Vec<_>, Vec<_>) =
        members.iter_mut().partition(|member| !member.covers(1, rows.clone()).is_empty());
    others.into_iter().for_each(|member| member.window = None);
    out.fill(f32::NAN);
    for (number, batch) in crossed.chunks_mut(BATCH).enumerate() {
        let parts: Vec<_> =
            batch.par_iter_mut().map(|member| member.read(size.x, rows.clone())).collect::<Result<_, _>>()?;
        for (member, values) in batch.iter_mut().zip(parts) {
            let columns = member.covers(0, 0..size.x);
            let own_rows = member.covers(1, rows.clone());
            let targets = out.par_chunks_mut(size.x as usize).skip((own_rows.start - first) as usize);
            targets.zip(values.par_chunks(columns.len().max(1))).for_each(|(row, values)| {
                for (joined, &value) in row[columns.start as usize..].iter_mut().zip(values) {
                    *joined = if value.is_nan() || value == void { *joined } else { value };
                }
            });
            if number >= MOST_OPEN / BATCH || own_rows.end < rows.end {
                member.window = None;
            }
        }
    }
    Ok(())
}

/// In samples, from the outer corner of the first.
#[derive(Clone, Copy)]
struct VrtRect {
    corner: DVec2,
    size: DVec2,
}

/// A part of one file, and where it goes.
struct VrtMember {
    path: PathBuf,
    version: Version,
    options: ReadOptions,
    calibration: Calibration,
    from: VrtRect,
    to: VrtRect,
    /// With the file's size.
    window: Option<(RowWindow<'static, f32>, UVec2)>,
}

impl VrtMember {
    fn new(vrt: &RasterFile, part: Node, after: Calibration) -> Result<Self, FileError> {
        let child = |name: &str| part.children().find(|child| child.has_tag_name(name));
        let kind = part.tag_name().name();
        if !["SimpleSource", "ComplexSource"].contains(&kind) {
            return Err(unsupported(vrt, format!("has a {kind:.40}")));
        }
        if let Some(feature) = ["LUT", "Exponent", "ColorTableComponent"].into_iter().find(|name| child(name).is_some())
        {
            return Err(unsupported(vrt, format!("changes values by a {feature}")));
        }
        let path =
            named_file(vrt, child("SourceFilename").ok_or_else(|| vrt.damaged("a source in the VRT has no name"))?)?;
        file::open(&path).map_err(|error| FileError {
            cause: format!("{}, though {} names it", error.cause, vrt.path.display()),
            ..error
        })?;

        let number = |name| child_text(part, name).and_then(decimal::parse);
        let band =
            child_text(part, "SourceBand").map_or(Some(1), |band| band.trim().parse().ok().filter(|&band| band > 0));
        let band = band.ok_or_else(|| unsupported(vrt, "takes its values from a mask"))?;
        let own = Calibration::stated(number("ScaleRatio"), number("ScaleOffset"));
        let Calibration { scale, offset } = own.unwrap_or(Calibration::NONE);
        let calibration = Calibration { scale: scale * after.scale, offset: offset * after.scale + after.offset };
        let options = ReadOptions { band: Some(band), nodata: number("NODATA"), ..Default::default() };
        let nothing = VrtRect { corner: DVec2::ZERO, size: DVec2::ZERO };
        let mut member =
            Self { version: Version::of(&path), path, options, calibration, from: nothing, to: nothing, window: None };

        let rect = |node: Node| {
            let pair = |names: [&str; 2]| {
                Some(DVec2::new(decimal::parse(node.attribute(names[0])?)?, decimal::parse(node.attribute(names[1])?)?))
            };
            let rect = || Some(VrtRect { corner: pair(["xOff", "yOff"])?, size: pair(["xSize", "ySize"])? });
            let is_usable =
                |rect: &VrtRect| rect.corner.is_finite() && rect.size.is_finite() && rect.size.min_element() > 0.0;
            rect().filter(is_usable).ok_or_else(|| vrt.damaged("a rectangle in the VRT has no size or no place"))
        };
        member.from = match child("SrcRect") {
            Some(node) => rect(node)?,
            None => VrtRect { size: member.open()?.0.size.as_dvec2(), ..nothing },
        };
        member.to = child("DstRect").map_or(Ok(VrtRect { size: member.from.size, ..nothing }), rect)?;
        let is_resized = !member.from.size.abs_diff_eq(member.to.size, 0.01);
        if let Some(method) = part.attribute("resampling").filter(|method| is_resized && !method.starts_with("near")) {
            return Err(unsupported(vrt, format!("resamples by the {method:.40} method")));
        }
        Ok(member)
    }

    fn open(&self) -> Result<Band, FileError> {
        let source = RasterFile::open(&self.path)?;
        if source.version != self.version {
            return Err(source.changed());
        }
        if recognises(&source) {
            return Err(source.error("a VRT cannot name another").advise("Give `gdalbuildvrt` the rasters themselves"));
        }
        decode_stored(&source, &self.options, self.calibration, &|_| {})
    }

    /// The VRT's columns or rows, among `within`, whose centres lie in this part.
    fn covers(&self, axis: usize, within: Range<u32>) -> Range<u32> {
        let edge = |at: f64| ((at - 0.5).ceil() as u32).clamp(within.start, within.end);
        edge(self.to.corner[axis])..edge(self.to.corner[axis] + self.to.size[axis])
    }

    /// The file's column or row that is nearest to one of the VRT's, which may be beyond the file.
    fn nearest(&self, axis: usize, at: u32) -> i64 {
        let share = (f64::from(at) + 0.5 - self.to.corner[axis]) * self.from.size[axis] / self.to.size[axis];
        (self.from.corner[axis] + share + 1e-9).floor() as i64
    }

    /// The samples that it covers in these rows of a VRT of `width` columns.
    fn read(&mut self, width: u32, rows: Range<u32>) -> Result<Vec<f32>, FileError> {
        let columns: Vec<_> = self.covers(0, 0..width).map(|column| self.nearest(0, column)).collect();
        let rows: Vec<_> = self.covers(1, rows).map(|row| self.nearest(1, row)).collect();
        let (mut window, size) = match self.window.take() {
            Some(open) => open,
            None => self.open().map(|(raster, rows)| (RowWindow::new(rows), raster.size))?,
        };
        let mut values = vec![f32::NAN; columns.len() * rows.len()];
        let together = (MOST_WINDOW_SAMPLES / f64::from(size.x) * self.to.size.y / self.from.size.y)
            .clamp(1.0, MOST_WINDOW_SAMPLES) as usize;
        for (rows, values) in rows.chunks(together).zip(values.chunks_mut(columns.len().max(1) * together)) {
            let held = rows[0].clamp(0, size.y.into())..rows[rows.len() - 1].saturating_add(1).clamp(0, size.y.into());
            if held.is_empty() {
                continue;
            }
            let stored = window.get(held.start as u32..held.end as u32)?;
            for (row, values) in rows.iter().zip(values.chunks_mut(columns.len())).filter(|(row, _)| held.contains(row))
            {
                let row = &stored[(row - held.start) as usize * size.x as usize..][..size.x as usize];
                values
                    .iter_mut()
                    .zip(&columns)
                    .for_each(|(value, &column)| *value = row.get(column as usize).copied().unwrap_or(f32::NAN));
            }
        }
        self.window = Some((window, size));
        Ok(values)
    }
}
