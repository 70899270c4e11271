//! OpenEXR heightmaps, with one channel of any name or with colours.

use std::io::Cursor;

use exr::meta::MetaData;
use exr::prelude::{FlatSamples, ReadChannels, ReadLayers};
use rayon::prelude::*;

use super::raster::{Raster, chosen_band};
use super::samples::Conversion;
use super::source::Source;
use super::{Progress, ReadOptions, SampleType, sidecars};
use crate::formats::FileError;

pub fn recognises(source: &Source) -> bool {
    source.head.starts_with(&[0x76, 0x2f, 0x31, 0x01])
}

pub fn read(source: &Source, options: &ReadOptions, progress: Progress) -> Result<Raster, FileError> {
    let failed = |error| match error {
        exr::error::Error::NotSupported(what) => source
            .error(format!("this EXR is not supported: {what}"))
            .advise("Save it flat, with ZIP or PIZ compression"),
        _ => source.damaged(format!("cannot decode the EXR: {error}")),
    };
    let bytes = source.read_all()?;
    for header in MetaData::read_from_buffered(&bytes[..], false).map_err(failed)?.headers {
        let size = source.checked_size(header.layer_size.0 as u64, header.layer_size.1 as u64)?;
        source.check_claim(size)?;
    }
    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().all_channels().first_valid_layer();
    let reader = reader.all_attributes().on_progress(|done| progress(done as f32));
    let layer = reader.from_buffered(Cursor::new(&bytes)).map_err(failed)?.layer_data;
    let size = source.checked_size(layer.size.0 as u64, layer.size.1 as u64)?;

    let mut channels = layer.channel_data.list.into_vec();
    channels.sort_by_key(|channel| rank(&channel.name.to_string()));
    let channel = &channels[chosen_band(source, options, channels.len())?];
    let (kind, stored): (_, &[u8]) = match &channel.sample_data {
        FlatSamples::F16(samples) => (SampleType::F16, bytemuck::cast_slice(samples)),
        FlatSamples::F32(samples) => (SampleType::F32, bytemuck::cast_slice(samples)),
        FlatSamples::U32(samples) => (SampleType::U32, bytemuck::cast_slice(samples)),
    };
    let (mut values, columns) = (source.allocate(size)?, size.x as usize);
    let rows = values.par_chunks_mut(columns).zip(stored.par_chunks(columns * kind.bytes()));
    rows.for_each(|(values, stored)| Conversion::new(kind, options.nodata).apply(stored, values));

    let mut raster = Raster::new(size, values, kind);
    raster.georeference = sidecars::complete(raster.georeference, source)?;
    if options.band.is_none() && channels.len() > 1 {
        let names: Vec<_> = channels.iter().map(|channel| channel.name.to_string()).collect();
        let names = crate::formats::file::printable(&names.join(", "));
        raster.assume(format!(
            "The first of the channels {names} is taken as the heights; choose by number with --band."
        ));
    }
    Ok(raster)
}

/// The file lists channels alphabetically. Bands are numbered with the likeliest heights first and alpha last.
fn rank(name: &str) -> usize {
    let name = name.rsplit('.').next().unwrap_or(name).to_lowercase();
    let likely = ["height", "elevation", "y", "r", "g", "b"];
    likely.iter().position(|likely| *likely == name).unwrap_or(likely.len() + usize::from(name == "a"))
}
