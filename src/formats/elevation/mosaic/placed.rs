//! Tiles that say where they are on a map. They are never resampled, so they must lie on one grid.

use std::collections::HashMap;

use glam::{DAffine2, DVec2, I64Vec2};

use super::super::numbers::brief;
use super::MosaicFile;
use crate::formats::FileError;
use crate::terrain::MapUnit;

/// In samples: room for coordinates that were printed with few digits.
const TOLERANCE: f64 = 0.05;
/// Such files open together as layers, so only the commands that write one terrain refuse them.
const RESAMPLE: &str =
    "This command takes one grid: name its tiles alone, or bring all onto one with `gdalwarp FILES out.tif`";

pub fn place_of(piece: &MosaicFile) -> Result<DAffine2, FileError> {
    piece.raster.georeference.map_from_sample.ok_or_else(|| {
        FileError::new(&piece.raster.path, "cannot be joined to the others: nothing says where it lies")
            .advise("Give every tile a place on the map, or name them all like land_x0_y0.png")
    })
}

/// Each piece's first sample, counted from the first piece's.
pub fn corners(pieces: &[MosaicFile]) -> Result<Vec<I64Vec2>, FileError> {
    let mut places = pieces.iter().map(place_of).collect::<Result<Vec<_>, _>>()?;
    let (first, system) = (&pieces[0], &pieces[0].raster.georeference);
    if system.unit == Some(MapUnit::Degrees) {
        unwrap_longitudes(&mut places);
    }
    let sample_from_map = places[0].inverse();
    let corner = |(piece, place): (&MosaicFile, &DAffine2)| {
        let (own, relative) = (&piece.raster.georeference, sample_from_map * *place);
        let refuse = |cause: String| Err(piece.mismatch(first, cause).advise(RESAMPLE));
        if let Some((own, other)) = own.epsg.zip(system.epsg).filter(|(own, other)| own != other) {
            return refuse(format!("it is in EPSG:{own} and that one is in EPSG:{other}"));
        }
        let are_uncoded = own.epsg.is_none() && system.epsg.is_none();
        let differ = own.definition.as_ref().zip(system.definition.as_ref()).is_some_and(|(own, other)| own != other);
        let are_worlds_apart = own.unit.and(system.unit).is_some() && own.globe != system.globe;
        if (are_uncoded && differ) || are_worlds_apart {
            return refuse("they are in different coordinate systems".into());
        }
        if own.unit.zip(system.unit).is_some_and(|(own, other)| own != other) {
            return refuse("their map coordinates are in different units".into());
        }
        let sides = [DVec2::X, DVec2::Y].map(|axis| axis * piece.raster.size.as_dvec2());
        if !sides.iter().all(|&side| relative.transform_vector2(side).abs_diff_eq(side, TOLERANCE)) {
            let step =
                |place: &DAffine2| format!("{} by {}", brief(place.x_axis.length()), brief(place.y_axis.length()));
            return refuse(match (step(place), step(&places[0])) {
                (own, other) if own == other => "their rows and columns do not run alike".into(),
                (own, other) => format!("its samples are {own} map units apart and that one's are {other}"),
            });
        }
        let corner = relative.translation.round();
        if !corner.abs_diff_eq(relative.translation, TOLERANCE) {
            let shift = (relative.translation - corner).abs().max_element();
            return refuse(format!("its samples lie between that one's, off by {shift:.2} of a step"));
        }
        Ok(corner.as_ivec2().as_i64vec2())
    };
    pieces.iter().zip(&places).map(corner).collect()
}

/// Two pieces of one size in one place are an error, as one would hide the other.
pub fn refuse_duplicates(pieces: &[MosaicFile], corners: &[I64Vec2]) -> Result<(), FileError> {
    let mut taken = HashMap::new();
    for (MosaicFile { raster, .. }, corner) in pieces.iter().zip(corners) {
        if let Some(twin) = taken.insert((*corner, raster.size), &raster.path) {
            return Err(FileError::new(&raster.path, format!("it covers the same ground as {}", twin.display()))
                .advise("Leave one of them out"));
        }
    }
    Ok(())
}

/// Counts longitudes on past 180° if that brings the tiles closer together.
fn unwrap_longitudes(places: &mut [DAffine2]) {
    let span = |longitude: fn(f64) -> f64| {
        let all = || places.iter().map(|place| longitude(place.translation.x));
        all().fold(f64::MIN, f64::max) - all().fold(f64::MAX, f64::min)
    };
    if span(|east| east.rem_euclid(360.0)) < span(|east| east) - 1.0 {
        places.iter_mut().for_each(|place| place.translation.x = place.translation.x.rem_euclid(360.0));
    }
}
