//! The files in `tests/data` are written by GDAL, through `scripts/make-fixtures`. The rest are written here.

mod damage;
mod drapes;
mod formats;
mod geotiff;
mod grids;
mod heights;
mod images;
mod limits;
mod places;
mod points;
mod systems;

use std::path::PathBuf;

use glam::{DVec2, UVec2};
use tempfile::TempDir;

use super::rows::RowWindow;
use super::*;
use crate::formats::assumption::as_important;

const SIZE: UVec2 = UVec2::new(21, 19);
const HOLE: UVec2 = UVec2::new(3, 2);

fn height(at: UVec2) -> f32 {
    (10 + 5 * at.x + 3 * at.y + at.x * at.y % 7) as f32
}

fn holed(at: UVec2) -> f32 {
    if at == HOLE { f32::NAN } else { height(at) }
}

fn grid(size: UVec2) -> impl Iterator<Item = UVec2> {
    (0..size.y).flat_map(move |y| (0..size.x).map(move |x| UVec2::new(x, y)))
}

/// Smooth, and between 0 and 1.
fn hills(at: UVec2) -> f32 {
    0.5 + 0.3 * (at.x as f32 * 0.11).sin() + 0.19 * (at.y as f32 * 0.23).cos()
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

/// Options as the config file spells them, separated by semicolons.
fn try_open(path: &Path, options: &str) -> Result<Elevation, FileError> {
    read(path, &toml::from_str(&options.replace(';', "\n")).unwrap(), &|done| assert!((0.0..=1.0).contains(&done)))
}

#[track_caller]
fn open(path: &Path, options: &str) -> Elevation {
    let elevation = try_open(path, options).unwrap();
    for sentence in &elevation.assumptions {
        let ending: Vec<_> = sentence.rsplit(' ').take(2).collect();
        assert!(sentence.ends_with('.') && ending.iter().any(|word| word.starts_with("--")), "{sentence}");
    }
    elevation
}

#[track_caller]
fn assert_refused(path: &Path, options: &str, parts: &[&str]) {
    let error = try_open(path, options).map(|elevation| elevation.summary).unwrap_err();
    assert!(error.advice.is_some() && parts.iter().all(|part| error.to_string().contains(part)), "{error}");
}

#[track_caller]
fn assert_heights(elevation: &Elevation, size: UVec2, tolerance: f32, expected: impl Fn(UVec2) -> f32) {
    assert_eq!(elevation.field.size, size);
    for at in grid(size) {
        let (found, expected) = (elevation.field.at(at.x, at.y), expected(at));
        assert!(
            (found - expected).abs() <= tolerance || found.is_nan() && expected.is_nan(),
            "{found} ≠ {expected} at {at}"
        );
    }
    assert_eq!(Some(elevation.summary), elevation.field.summary());
}

#[track_caller]
fn assert_spacing(elevation: &Elevation, expected: [f64; 2], tolerance: f64) {
    assert!(elevation.field.spacing.abs_diff_eq(DVec2::from(expected), tolerance), "{}", elevation.field.spacing);
}

/// Whether every command would report it.
fn warns(elevation: &Elevation, text: &str) -> bool {
    elevation.assumptions.iter().filter_map(|sentence| as_important(sentence)).any(|sentence| sentence.contains(text))
}

/// As a terrain too large to hold is read: a few rows at a time.
#[track_caller]
fn assert_streams_alike(path: &Path, whole: &Elevation) {
    let stream =
        ElevationInput::open(&[path.into()], &ReadOptions::default(), &|_| {}).unwrap().stream(&|_| {}, None).unwrap();
    assert_eq!((stream.grid, &stream.assumptions), (whole.field.grid(), &whole.assumptions));
    let mut window = RowWindow::new(stream.rows);
    let size = whole.field.size;
    let heights: Vec<_> =
        (0..size.y).step_by(7).flat_map(|row| window.get(row..size.y.min(row + 7)).unwrap().to_vec()).collect();
    assert_heights(whole, size, 0.0, |at| heights[(at.y * size.x + at.x) as usize]);
}

fn assumes(elevation: &Elevation, text: &str) -> bool {
    elevation.assumptions.iter().any(|sentence| sentence.contains(text))
}

struct RasterFolder(TempDir);

impl RasterFolder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    fn copy(&self, names: &[&str]) -> PathBuf {
        let copies: Vec<_> = names.iter().map(|name| self.file(name, std::fs::read(fixture(name)).unwrap())).collect();
        copies[0].clone()
    }

    fn image(&self, name: &str, image: impl Into<image::DynamicImage>) -> PathBuf {
        image.into().save(self.path(name)).unwrap();
        self.path(name)
    }
}

#[test]
#[ignore = "needs the sample data"]
fn real_files_give_the_values_that_gdal_does() {
    let folder = crate::testing::sample_data("elevation");
    let (srtm1, mackay) = ([-13.0, 1095.0, 97.450], [1732.61, 3645.33, 2258.536]);
    let (levels, tile) = ([7378.0, 65535.0, 31086.645], [794.0, 3100.0, 2072.177]);
    for (name, size, spacing, statistics, voids) in [
        ("pyrenees.tif", [1201, 1201], [68.5, 92.6], [349.0, 3100.0, 1373.748], 0),
        ("N42E001.hgt", [1201, 1201], [68.5, 92.6], [349.0, 3100.0, 1372.519], 7652),
        ("N48W125.hgt.zip", [3601, 3601], [20.5, 30.9], srtm1, 6_483_876),
        ("srtm1_lzw_tile.tif", [3601, 3601], [20.5, 30.9], srtm1, 6_483_876),
        ("pyrenees_utm_f32_lzw_p3.tif", [935, 1251], [90.0; 2], [349.82, 3089.08, 1372.289], 46_936),
        ("mackay.tif", [738, 919], [30.0; 2], mackay, 0),
        ("mackay_sparse.tif", [1400, 1600], [30.0; 2], mackay, 1_561_778),
        ("mackay_Y.exr", [738, 919], [1.0; 2], mackay, 0),
        ("example_lcp.tif", [502, 515], [30.0; 2], [964.0, 2794.0, 1662.259], 0),
        ("srtmgl3_colorado.asc", [240, 144], [71.0, 92.5], [1943.0, 3286.0, 2547.078], 0),
        ("pyrenees_1025_16bit.png", [1025, 1025], [1.0; 2], levels, 0),
        ("pyrenees_1025.r16", [1025, 1025], [1.0; 2], levels, 0),
        ("pyrenees_terrain_rgb.png", [256, 256], [1.0; 2], tile, 0),
        ("pyrenees_terrarium.png", [256, 256], [1.0; 2], tile, 0),
    ] {
        let unplaced = if spacing == [1.0; 2] { "spacing = [1, 1];" } else { "" };
        let unitless = if statistics == levels { "height_range = [0, 65535]" } else { "" };
        let elevation = open(&folder.join(name), &format!("{unplaced}{unitless}"));
        let Summary { min, max, mean, .. } = elevation.summary;
        assert_eq!((elevation.field.size.to_array(), elevation.summary.voids), (size, voids), "{name}");
        assert!(glam::dvec3(min.into(), max.into(), mean).abs_diff_eq(statistics.into(), 0.005), "{name}");
        assert_spacing(&elevation, spacing, 0.05);
    }
}

#[test]
#[ignore = "needs the sample data"]
fn the_sample_cases_read_right() {
    let case = |name: &str| open(&crate::testing::sample_data("cases").join(name), "");
    for (name, spacing) in [
        ("leading_comma.asc", [50.0; 2]),
        ("citation_feet.tif", [0.1524; 2]),
        ("equirectangular_60n.tif", [100.0, 200.0]),
        ("metres_labelled_degrees.tif", [30.0; 2]),
        ("sidecar_wins.tif", [2.0; 2]),
    ] {
        assert_spacing(&case(name), spacing, spacing[0] * 1e-4);
    }
    assert!(warns(&case("metres_labelled_degrees.tif"), "cannot be"));
    assert_eq!(case("external_mask.tif").summary.voids, 400);
    let walled = case("untagged_32767.tif").summary;
    assert_eq!((walled.voids, walled.max), (8, 900.0));
    let radii = case("lunar_radii.tif");
    let distinct: std::collections::HashSet<_> = radii.field.heights.iter().map(|height| height.to_bits()).collect();
    assert_eq!((distinct.len(), radii.summary.max - radii.summary.min), (64, 0.5));
    let tile = case("gsi_tile.png").summary;
    assert_eq!((tile.min, tile.max), (20.0, 150.0));

    let path = crate::testing::sample_data("cases/terraces.png");
    let [smooth, stored] = ["height_range = [0, 255]", "encoding = 'metres'"].map(|options| open(&path, options));
    assert_heights(&smooth, stored.field.size, 0.5, |at| stored.field.at(at.x, at.y));
    assert!(heights::roughness(&smooth) * 10.0 < heights::roughness(&stored));
    let (drape, _) =
        read_drape(&crate::testing::sample_data("cases/short_last_tile.tif"), &smooth.field.grid()).unwrap();
    assert_eq!((drape.image.dimensions(), drape.image.pixels().map(|pixel| pixel[0]).max()), ((35, 37), Some(70)));

    let world = open(&crate::testing::sample_data("world/etopo20.nc"), "");
    let Summary { min, max, mean, .. } = world.summary;
    assert!(glam::dvec3(min.into(), max.into(), mean).abs_diff_eq([-9026.6, 6228.8, -1894.699].into(), 0.05));
    assert_eq!(world.field.map.unwrap().unit, crate::terrain::MapUnit::Degrees);
}
