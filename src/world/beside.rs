//! Which terrains can be opened together.

use std::path::Path;

use glam::{DVec3, Vec3Swizzles};

use super::terrain::Ground;
use crate::formats::FileError;
use crate::stream::url::shown;
use crate::terrain::MapUnit;

/// Where a later terrain's first sample lies in the world, if it can be opened with the `first`. On a planet, each has
/// its own place, and this is zero.
pub(super) fn place_beside(
    (first_path, first): (&Path, &Ground),
    (path, later): (&Path, &Ground),
) -> Result<DVec3, FileError> {
    let (surfaces, first, later) =
        ([first, later].map(|ground| ground.surface.as_ref()), &first.terrain, &later.terrain);
    let refuse = |path: &Path, other: &Path, cause: &str, advice: &str| {
        Err(FileError::new(path, format!("cannot be opened with {}: {cause}", shown(other).display())).advise(advice))
    };
    let (unplaced, give_place) = ("nothing says where it lies", "Give it a place on the map, or open it by itself");
    let (anchor, own) = match (first.grid.map, later.grid.map) {
        (Some(anchor), Some(own)) => (anchor, own),
        (None, _) => return refuse(first_path, path, unplaced, give_place),
        (_, None) => return refuse(path, first_path, unplaced, give_place),
    };
    let (unknown, give_system) = (
        "its coordinate system is not known, or does not hold all of it",
        "Give it one with a .prj file or `gdal_edit -a_srs`",
    );
    match surfaces {
        [Some(a), Some(b)] if (a.ellipsoid.equatorial / b.ellipsoid.equatorial - 1.0).abs() > 0.01 => {
            return refuse(path, first_path, "they lie on different planets", "Open them one at a time");
        }
        [Some(_), Some(_)] => return Ok(DVec3::ZERO),
        [None, Some(_)] => return refuse(first_path, path, unknown, give_system),
        [Some(_), None] => return refuse(path, first_path, unknown, give_system),
        [None, None] => {}
    }
    let sample_from_own = anchor.map_from_sample.inverse() * own.map_from_sample;
    let metres_from_own = first.grid.sample_from_world().inverse() * sample_from_own;
    let is_alike = own.unit == anchor.unit
        && own.unit != MapUnit::Degrees
        && own.epsg.zip(anchor.epsg).is_none_or(|(a, b)| a == b);
    let far_corner = (later.grid.size - 1).as_dvec2();
    let is_aligned = metres_from_own
        .transform_vector2(far_corner)
        .abs_diff_eq(later.grid.extent(), later.grid.mean_spacing() * 0.05);
    match (is_alike, is_aligned) {
        (false, _) => refuse(path, first_path, "their coordinate systems differ, and neither is known", give_system),
        (_, false) => refuse(
            path,
            first_path,
            "with no coordinate system, their grids must run alike and keep their own spacings",
            give_system,
        ),
        _ => Ok(metres_from_own.translation.extend(0.0).xzy()),
    }
}
