//! ESRI's shapefile: the shapes of the `.shp`, the names of the `.dbf` and the system of the `.prj`.

use glam::DVec2;

use super::{Companion, Reading, System, dbf};
use crate::formats::elevation::prj;
use crate::stream::file::{self, FileError};
use crate::terrain::MapUnit;
use crate::vector::{Shape, Style};

pub const COMPANIONS: [&str; 10] = ["shx", "dbf", "prj", "cpg", "qpj", "qmd", "qix", "sbn", "sbx", "xml"];
const SIGNATURE: [u8; 4] = 9994_u32.to_be_bytes();
const HEADER_BYTES: usize = 100;
const BOX_BYTES: usize = 32;

pub fn read(bytes: &[u8], companion: Companion, reading: &mut Reading) -> Result<System, FileError> {
    let path = reading.path;
    if !bytes.starts_with(&SIGNATURE) || bytes.len() < HEADER_BYTES {
        return Err(FileError::damaged(path, "it does not start as a shapefile does"));
    }
    let rows = match companion("dbf")? {
        Some(table) => dbf::read(&table, companion("cpg")?.as_deref(), &path.with_extension("dbf"))?,
        None => {
            reading.assumptions.push(format!("{} has no .dbf beside it, so it has no names.", super::file_name(path)));
            Vec::new()
        }
    };
    let words = |field: &[u8]| 2 * u32::from_be_bytes([field[0], field[1], field[2], field[3]]) as usize;
    let stated_length = words(&bytes[24..]);
    // Some programs leave rubbish after the length that they state.
    let end = if stated_length >= HEADER_BYTES { stated_length } else { bytes.len() };
    let (mut at, mut number) = (HEADER_BYTES, 0);
    while at < end {
        let row = rows.get(number);
        number += 1;
        let damaged = |cause: &str| FileError::damaged(path, cause).at(format!("shape {number}"));
        let record = bytes.get(at..at + 8).and_then(|header| bytes[at + 8..].get(..words(&header[4..])));
        let record = record.ok_or_else(|| damaged("the file ends within it"))?;
        at += 8 + record.len();
        let mut fields = Fields(record);
        let shape = match fields.count() {
            Some(0) => continue,
            // Each has two more kinds, which add heights and measures at the end.
            Some(1 | 11 | 21) => fields.points(1).map(|point| (Shape::Point, vec![point])),
            Some(8 | 18 | 28) => fields.several_points().map(|points| (Shape::Point, vec![points])),
            Some(3 | 13 | 23) => fields.parts().map(|parts| (Shape::Line, parts)),
            Some(5 | 15 | 25) => fields.parts().map(|parts| (Shape::Area, parts)),
            Some(31) => {
                let error =
                    FileError::new(path, "it holds multipatches, which are solids").at(format!("shape {number}"));
                return Err(error.advise("Convert them to a model, or to polygons with ogr2ogr -nlt MULTIPOLYGON"));
            }
            _ => return Err(damaged("its kind is unknown")),
        };
        let (shape, parts) = shape.ok_or_else(|| damaged("its counts or coordinates are impossible"))?;
        if row.is_none_or(|row| !row.is_deleted) {
            let style = row.map_or_else(Style::default, |row| Style {
                marker: row.colour,
                stroke: row.colour,
                ..Style::default()
            });
            reading.push(row.map(|row| row.name.as_str()), style, shape, parts);
        }
    }
    let Some(text) = companion("prj")?.filter(|text| !text.trim_ascii().is_empty()) else {
        return Ok(System::Unstated);
    };
    let stated = prj::read(&file::text(&text)).ok_or_else(|| {
        FileError::new(&path.with_extension("prj"), "it is not a coordinate system that can be read")
            .advise("Write it again with ogr2ogr -a_srs EPSG:CODE")
    })?;
    let metres_per_unit = if let Some(MapUnit::Metres(unit)) = stated.unit { Some(unit) } else { None };
    Ok(System::Stated { epsg: stated.epsg, definition: stated.definition(), metres_per_unit })
}

/// What is left of a record. Each method gives `None` if that is too short, or makes no sense.
struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn count(&mut self) -> Option<usize> {
        Some(u32::from_le_bytes(self.0.split_off(..4)?.try_into().ok()?) as usize)
    }

    fn points(&mut self, count: usize) -> Option<Vec<DVec2>> {
        let numbers = self.0.split_off(..count.checked_mul(16)?)?.as_chunks::<8>().0;
        let points = numbers.as_chunks::<2>().0.iter().map(|pair| DVec2::from(pair.map(f64::from_le_bytes)));
        points.map(|point| point.is_finite().then_some(point)).collect()
    }

    fn several_points(&mut self) -> Option<Vec<DVec2>> {
        self.0.split_off(..BOX_BYTES)?;
        let count = self.count()?;
        self.points(count)
    }

    fn parts(&mut self) -> Option<Vec<Vec<DVec2>>> {
        self.0.split_off(..BOX_BYTES)?;
        let (part_count, point_count) = (self.count()?, self.count()?);
        let mut starts: Vec<_> = (0..part_count).map(|_| self.count()).collect::<Option<_>>()?;
        starts.push(point_count);
        let points = self.points(point_count)?;
        starts.is_sorted().then(|| starts.windows(2).map(|ends| points[ends[0]..ends[1]].to_vec()).collect())
    }
}
