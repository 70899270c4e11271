//! OpenEXR heightmaps, with one channel of any name or with colours.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use exr::block::{BlockIndex, UncompressedBlock};
use exr::error::Error;
use exr::meta::attribute::SampleType as ExrType;
use exr::prelude::Vec2;
use rayon::prelude::*;

use super::raster::{Raster, chosen_band};
use super::rows::Rows;
use super::samples::Conversion;
use super::source::Source;
use super::{Band, ReadOptions, SampleType, sidecars};
use crate::formats::FileError;

pub fn recognises(source: &Source) -> bool {
    source.head.starts_with(&[0x76, 0x2f, 0x31, 0x01])
}

pub fn read(source: &Arc<Source>, options: &ReadOptions) -> Result<Band, FileError> {
    let meta = exr::block::read(source.reader(), false).map_err(|error| failure(source, error))?.into_meta_data();
    for header in &meta.headers {
        source.check_claim(source.checked_size(header.layer_size.0 as u64, header.layer_size.1 as u64)?)?;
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
    let (conversion, columns) = (Conversion::new(kind, options.nodata), size.x as usize);
    let heights = Channel { source: source.clone(), layer, channel, columns, conversion };
    let run = header.max_block_pixel_size().1.clamp(1, size.y as usize) as u32;
    let decode = move |first, out: &mut [f32]| {
        heights.decode(first as usize, out).map_err(|error| failure(&heights.source, error))
    };
    // Each call reads the whole list of blocks.
    let rows = Rows::new(size, run, decode).can_skip(false);

    let mut raster = Raster::new(source, size, kind);
    raster.georeference = sidecars::complete(raster.georeference, source)?;
    if options.band.is_none() && channels.len() > 1 {
        let names: Vec<_> = channels.iter().map(|(_, channel)| channel.name.to_string()).collect();
        let names = crate::formats::file::printable(&names.join(", "));
        raster.assume(format!(
            "The first of the channels {names} is taken as the heights; choose by number with --band."
        ));
    }
    Ok((raster, rows))
}

struct Channel {
    source: Arc<Source>,
    layer: usize,
    channel: usize,
    columns: usize,
    conversion: Conversion,
}

impl Channel {
    fn decode(&self, first: usize, out: &mut [f32]) -> Result<(), Error> {
        let rows = first..first + out.len() / self.columns;
        let is_wanted = |block: BlockIndex| {
            block.layer == self.layer && block.level == Vec2(0, 0) && rows.contains(&block.pixel_position.1)
        };
        let reader = exr::block::read(self.source.reader(), false)?;
        let meta = reader.meta_data().clone();
        let chunks = reader.filter_chunks(false, |_, _, block| is_wanted(block))?.collect::<Result<Vec<_>, _>>()?;
        let misplaced = || Error::Invalid("list of blocks".into());
        let shared = Mutex::new((out, HashSet::new()));
        chunks.into_par_iter().try_for_each(|chunk| {
            let block = UncompressedBlock::decompress_chunk(chunk, &meta, false)?;
            let (out, seen) = &mut *shared.lock().map_err(|_| Error::Aborted)?;
            if !is_wanted(block.index) || !seen.insert(block.index.pixel_position) {
                return Err(misplaced());
            }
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

fn failure(source: &Source, error: Error) -> FileError {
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
