//! OpenEXR heightmaps, with one channel of any name or with colours.

use std::io::Seek;
use std::sync::{Arc, Mutex};

use exr::block::UncompressedBlock;
use exr::block::chunk::Chunk;
use exr::error::Error;
use exr::io::PeekRead;
use exr::meta::MetaData;
use exr::meta::attribute::SampleType as ExrType;
use exr::prelude::Vec2;
use rayon::prelude::*;

use super::limits::check_held;
use super::raster::{Raster, band_names, chosen_band};
use super::rows::Rows;
use super::samples::Conversion;
use super::source::{DENSEST, RasterFile};
use super::{Band, ReadOptions, SampleType, sidecars};
use crate::formats::FileError;

pub fn recognises(source: &RasterFile) -> bool {
    source.head.starts_with(&[0x76, 0x2f, 0x31, 0x01])
}

pub fn read(source: &Arc<RasterFile>, options: &ReadOptions) -> Result<Band, FileError> {
    let meta = exr::block::read(source.bytes.reader(), false).map_err(|error| failure(source, error))?.into_meta_data();
    for header in &meta.headers {
        source.check_claim(source.checked_size(header.layer_size.0 as u64, header.layer_size.1 as u64)?, DENSEST)?;
    }
    let flat = meta.headers.iter().enumerate().find(|(_, header)| !header.deep);
    let (layer, header) = flat.ok_or_else(|| failure(source, Error::NotSupported("deep data".into())))?;
    let size = source.checked_size(header.layer_size.0 as u64, header.layer_size.1 as u64)?;

    let mut channels: Vec<_> = header.channels.list.iter().enumerate().collect();
    channels.sort_by_key(|(_, channel)| rank(&channel.name.to_string()));
    let (channel, description) = channels[chosen_band(source, options, channels.len())?];
    let kind = match description.sample_type {
        ExrType::F16 => SampleType::F16,
        ExrType::F32 => SampleType::F32,
        ExrType::U32 => SampleType::U32,
    };
    let offsets = block_offsets(source, &meta, layer).map_err(|error| failure(source, error))?;
    let block = header.max_block_pixel_size().min(header.layer_size).max(Vec2(1, 1));
    check_held(&source.path, size.with_y(block.1 as u32))?;
    let conversion = Conversion::new(kind, options.nodata);
    let columns = size.x as usize;
    let heights =
        ExrChannel { source: source.clone(), meta: meta.clone(), layer, channel, columns, block, offsets, conversion };
    let decode = move |first, out: &mut [f32]| {
        heights.decode(first as usize, out).map_err(|error| failure(&heights.source, error))
    };
    // Most of its codecs are slow.
    let rows = Rows::new(size, block.1 as u32, decode).can_skip(false);

    let mut raster = Raster::new(source, size, kind);
    raster.georeference = sidecars::complete(raster.georeference, source)?;
    if options.band.is_none() && channels.len() > 1 {
        let names = band_names(channels.iter().map(|(_, channel)| channel.name.to_string()));
        raster.assume(format!(
            "The first of the channels {names} is taken as the heights; choose by number with --band."
        ));
    }
    Ok((raster, rows))
}

/// Where a layer's blocks are, row by row from the top, with the full-size image first.
///
/// The library's own reader goes through this whole list for each part that it is asked for.
fn block_offsets(source: &RasterFile, meta: &MetaData, layer: usize) -> Result<Vec<u64>, Error> {
    let mut reader = source.bytes.reader();
    MetaData::read_from_buffered(&mut reader, false)?;
    let offsets = MetaData::read_offset_tables(&mut PeekRead::new(reader), &meta.headers)?.swap_remove(layer);
    if offsets.iter().all(|offset| (1..source.len()).contains(offset)) { Ok(offsets) } else { Err(misplaced()) }
}

fn misplaced() -> Error {
    Error::Invalid("list of blocks".into())
}

struct ExrChannel {
    source: Arc<RasterFile>,
    meta: MetaData,
    layer: usize,
    channel: usize,
    columns: usize,
    /// The columns and rows of a full block.
    block: Vec2<usize>,
    offsets: Vec<u64>,
    conversion: Conversion,
}

impl ExrChannel {
    fn decode(&self, first: usize, out: &mut [f32]) -> Result<(), Error> {
        let Self { meta, block: Vec2(wide, tall), .. } = self;
        let (across, end) = (self.columns.div_ceil(*wide), first + out.len() / self.columns);
        let mut reader = self.source.bytes.reader();
        let read = |number: usize| {
            // A relative seek keeps what is buffered.
            let gap = *self.offsets.get(number).ok_or_else(misplaced)? as i64 - reader.stream_position()? as i64;
            reader.seek_relative(gap)?;
            Ok((Vec2(number % across * wide, number / across * tall), Chunk::read(&mut reader, meta)?))
        };
        let chunks: Result<Vec<_>, Error> = (first / tall * across..end.div_ceil(*tall) * across).map(read).collect();
        let out = Mutex::new(out);
        chunks?.into_par_iter().try_for_each(|(corner, chunk)| {
            let block = UncompressedBlock::decompress_chunk(chunk, meta, false)?;
            if (block.index.layer, block.index.level, block.index.pixel_position) != (self.layer, Vec2(0, 0), corner) {
                return Err(misplaced());
            }
            let mut out = out.lock().map_err(|_| Error::Aborted)?;
            let lines = block.lines(&meta.headers[self.layer].channels);
            for line in lines.filter(|line| line.location.channel == self.channel) {
                let start = (line.location.position.1 - first) * self.columns + line.location.position.0;
                let values = out.get_mut(start..start + line.location.sample_count).ok_or_else(misplaced)?;
                self.conversion.apply(line.value, values);
            }
            Ok(())
        })
    }
}

fn failure(source: &RasterFile, error: Error) -> FileError {
    match error {
        Error::NotSupported(what) => source
            .error(format!("this EXR is not supported: {what}"))
            .advise("Save it flat, with ZIP or PIZ compression"),
        _ => source.damaged(format!("cannot decode the EXR: {error}")),
    }
}

/// The file lists channels alphabetically. Bands are numbered with the likeliest heights first and alpha last.
fn rank(name: &str) -> usize {
    let name = name.rsplit('.').next().unwrap_or(name).to_lowercase();
    let likely = ["height", "elevation", "y", "r", "g", "b"];
    likely.iter().position(|likely| *likely == name).unwrap_or(likely.len() + usize::from(name == "a"))
}
