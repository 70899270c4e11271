//! Headers beside bare samples, DTED, USGS DEM, NetCDF and VRT. `scripts/make-fixtures` checks that GDAL reads from
//! each fixture what is expected here.

use super::*;
use crate::terrain::MapUnit;

fn read_text(name: &str) -> String {
    std::fs::read_to_string(fixture(name)).unwrap()
}

#[track_caller]
fn assert_placed(elevation: &Elevation, first: [f64; 2], last: [f64; 2], epsg: Option<u32>) {
    let map = elevation.field.map.unwrap();
    for (sample, expected) in [(UVec2::ZERO, first), (elevation.field.size - 1, last)] {
        let found = map.map_from_sample.transform_point2(sample.as_dvec2());
        assert!(found.abs_diff_eq(expected.into(), 1e-6), "{found}");
    }
    assert_eq!(map.epsg, epsg);
}

#[test]
fn each_interleaving_gives_its_second_band() {
    for name in ["same-esri.bil", "same-envi-bsq.bsq", "same-envi-bil.bil"] {
        assert!(assumes(&open(&fixture(name), ""), "Band 1 of 2"));
        assert_heights(&open(&fixture(name), "band = 2"), SIZE, 0.0, |at| height(at) + 1.0);
    }
    assert_heights(&open(&fixture("same-envi-bip.bip"), "band = 2"), SIZE, 0.0, |at| height(at) / 4.0 - 100.0);
    let rotated = open(&fixture("rotated.bsq"), "");
    assert_heights(&rotated, SIZE, 0.0, height);
    assert_placed(&rotated, [400_021.0, 4_699_997.0], [400_825.0, 4_699_925.0], Some(32631));
}

#[test]
fn esri_headers_read_as_surveys_write_them() {
    let folder = RasterFolder::new();
    let coast = |at| height(at) - 50.0;
    let rows = |padding: usize| -> Vec<u8> {
        let row =
            |y| (0..SIZE.x).flat_map(move |x| (coast(UVec2::new(x, y)) as i16).to_be_bytes()).chain(vec![7; padding]);
        vec![7; padding].into_iter().chain((0..SIZE.y).flat_map(row)).collect()
    };
    let header = "BYTEORDER M\nLAYOUT BIL\nNROWS 19\nNCOLS 21\nNBANDS 1\nNBITS 16\nULXMAP 1000\nULYMAP 2000\nXDIM 2.5\nYDIM 2.5\n";
    for (name, header, padding) in [
        ("a.DEM", header.into(), 0),
        ("a.bil", header.to_lowercase().replace('\n', "\r\n\r\n").replace('.', ",").replace(' ', "\t"), 0),
        ("a.raw", header.replace("BYTEORDER M", "").replace("NBITS 16", ""), 0),
        ("a", header.replace("ULXMAP 1000\nULYMAP 2000", "xllcorner 998.75\nyllcenter 1955"), 0),
        ("a.bil", format!("\u{feff}{header}SKIPBYTES 6\nTOTALROWBYTES 48"), 6),
    ] {
        folder.file("a.hdr", header);
        let elevation = open(&folder.file(name, rows(padding)), "");
        assert_heights(&elevation, SIZE, 0.0, coast);
        assert_placed(&elevation, [1000.0, 2000.0], [1050.0, 1955.0], None);
    }
    let zip = grids::zipped(&[("b/b.bil", &rows(0)), ("b/b.hdr", header.as_bytes())]);
    assert_heights(&open(&folder.file("b.zip", zip), ""), SIZE, 0.0, coast);

    let path = folder.file("a.bil", rows(0));
    for (right, wrong, message) in [
        ("NROWS 19", "NROWS 20", "need 840"),
        ("NROWS 19", "", "has no nrows"),
        ("NROWS 19", "NROWS 2000000", "limit"),
        ("NBANDS 1", "NBANDS 1e18", "bands"),
        ("NBITS 16", "NBITS 4", "4 bits"),
        ("XDIM 2.5", "XDIM 0", "cells of 0"),
        ("XDIM 2.5", "XDIM 2.5.", "not a number"),
        ("LAYOUT BIL", "SKIPBYTES 1e30", "need"),
    ] {
        folder.file("a.hdr", header.replace(right, wrong));
        assert_refused(&path, "", &[message]);
    }
    assert_refused(&folder.path("a.hdr"), "", &["same name beside it"]);
    assert_refused(&folder.file("c.flt", rows(0)), "", &["no .hdr"]);
}

#[test]
fn dted_has_negative_heights_voids_and_checksums() {
    let (size, expected) = (UVec2::new(21, 121), |at| holed(at) - 50.0);
    let elevation = open(&fixture("arctic.dt0"), "");
    assert_heights(&elevation, size, 0.0, expected);
    assert_placed(&elevation, [-31.0, 83.0], [-30.0, 82.0], Some(4326));
    assert_streams_alike(&fixture("arctic.dt0"), &elevation);
    assert!(!assumes(&elevation, "checksums"));

    let (folder, mut bytes) = (RasterFolder::new(), std::fs::read(fixture("arctic.dt0")).unwrap());
    // The north-west sample, in two's complement.
    bytes[3428 + 8 + 2 * 120..][..2].copy_from_slice(&(-40_i16).to_be_bytes());
    let altered = open(&folder.file("a.dt1", [&b"VOL".repeat(27)[..80], &bytes].concat()), "");
    assert_heights(&altered, size, 0.0, expected);
    assert!(warns(&altered, "checksums of 1 columns"));
}

#[test]
fn usgs_profiles_come_to_their_rows_however_the_blocks_end() {
    let in_degrees = open(&fixture("degrees.dem"), "");
    assert_heights(&in_degrees, SIZE, 0.0, holed);
    assert_placed(&in_degrees, [10.0, 60.0], [10.0 + 20.0 / 1200.0, 60.0 - 18.0 / 1200.0], Some(4326));

    let (folder, text) = (RasterFolder::new(), read_text("quadrangle.dem"));
    let blocks = || (0..text.len()).step_by(1024).map(|start| &text[start..start + 1024]);
    let ended = |end: &str| blocks().map(|block| block.to_owned() + end).collect();
    let trimmed = blocks().map(|block| block.trim_end().to_owned() + "\n").collect();
    for text in [text.clone(), ended("\n"), ended("\r\n"), trimmed] {
        let elevation = open(&folder.file("a.dem", text), "");
        assert_heights(&elevation, SIZE, 0.0, |at| if at.y > 18 - at.x % 3 { f32::NAN } else { holed(at) });
        assert_placed(&elevation, [400_020.0, 4_699_980.0], [400_620.0, 4_699_620.0], Some(26912));
    }
    assert_refused(&folder.file("a.dem", &text[..20 * 1024 + 200]), "", &["profile 20", "cut short"]);
    assert_refused(&folder.file("a.dem", text.replace("4.699975", "9.699975")), "", &["cannot hold"]);
}

#[test]
fn netcdf_heights_are_found_among_variables_layers_and_axes() {
    let path = fixture("layered.nc");
    let elevation = try_open(&path, "").unwrap();
    assert_heights(&elevation, SIZE, 0.0, height);
    assert_placed(&elevation, [10.0, 60.009], [10.02, 59.991], Some(4326));
    assert!(warns(&elevation, "variables depth, count"));

    assert!(warns(&elevation, "first layer") && assumes(&elevation, "depths"));
    assert_streams_alike(&path, &elevation);
    assert_heights(&try_open(&path, "band = 2").unwrap(), SIZE, 0.0, |at| height(at) + 1.0);

    let old = open(&fixture("gmt.grd"), "");
    assert_heights(&old, SIZE, 0.0, height);
    assert_placed(&old, [400_015.0, 4_699_990.0], [400_615.0, 4_699_630.0], None);

    let mut bytes = std::fs::read(fixture("same-classic.nc")).unwrap();
    let easting = memchr::memmem::find(&bytes, &400_045_f64.to_be_bytes()).unwrap();
    bytes[easting..][..8].copy_from_slice(&400_060_f64.to_be_bytes());
    assert_refused(&RasterFolder::new().file("a.nc", bytes), "", &["not evenly spaced", "gdalwarp"]);
}

#[test]
fn netcdf_follows_the_conventions_for_missing_values_depths_and_projections() {
    let bed = try_open(&fixture("conventions.nc"), "").unwrap();
    assert_heights(&bed, SIZE, 0.0, |at| if at.y == 0 && at.x < 4 { f32::NAN } else { height(at) });
    // PROJ's place for 1,000 km east and 100 km north in EPSG:3031.
    let memory = crate::formats::tiled::TileBudget { budget_bytes: 1 << 28, cache_folder: None, cache_cap_bytes: 0 };
    let described =
        crate::formats::tiled::describe(&[fixture("conventions.nc")], &ReadOptions::default(), &memory).unwrap();
    let surface = described.grid.surface(&described.grid.crs(&described.definition).unwrap().into()).unwrap();
    let place = surface.place(surface.middle());
    assert!(
        DVec2::new(place.latitude, place.longitude).abs_diff_eq(DVec2::new(-80.769645, 84.289407), 1e-5),
        "{place}"
    );

    let mut bytes = std::fs::read(fixture("conventions.nc")).unwrap();
    let name = memchr::memmem::find(&bytes, b"polar_stereographic").unwrap();
    bytes[name..][..7].copy_from_slice(b"rotated");
    assert_refused(&RasterFolder::new().file("a.nc", bytes), "", &["rotated pole", "gdalwarp"]);
}

#[test]
fn a_vrt_crops_and_resizes_by_nearest_samples() {
    let window = open(&fixture("window.vrt"), "");
    assert_heights(&window, UVec2::new(18, 2), 0.0, |at| holed(UVec2::new(2 + at.x / 2, 2 + 3 * at.y)));
    assert_spacing(&window, [15.0, 60.0], 1e-9);
    assert_eq!(window.field.map.unwrap().unit, MapUnit::Metres(1.0));
}

#[test]
fn a_vrt_names_only_regular_files_and_lists_them_all() {
    let folder = RasterFolder::new();
    let path = folder.copy(&["same-mosaic.vrt", "part-east.tif", "part-west.tif"]);
    folder.file("part-east.tif.aux.xml", "<PAMDataset/>");
    let listed = ["part-east.tif.aux.xml", "part-east.tif", "part-west.tif"].map(|name| folder.path(name));
    assert_eq!(sidecars_of(&path), listed);

    let text = read_text("same-mosaic.vrt");
    let scaled = folder.file("a.vrt", text.replace("<NODATA>", "<ScaleRatio>2</ScaleRatio><NODATA>"));
    assert_heights(&open(&scaled, ""), SIZE, 0.0, |at| 2.0 * holed(at));
    folder.path("folder/inside");
    for (right, wrong, message) in [
        ("part-east.tif", "absent.tif", "a.vrt names it"),
        ("part-east.tif", "folder", "not a regular file"),
        ("part-east.tif", "a.vrt", "cannot name another"),
        ("part-east.tif", "/vsizip/b.zip/c.tif", "only regular files"),
        ("part-east.tif", "file://part-east.tif", "only regular files"),
        ("band=\"1\"", "subClass=\"VRTDerivedRasterBand\"", "not a plain mosaic"),
        ("<NODATA>", "<LUT>0:1</LUT><NODATA>", "LUT"),
        ("rasterXSize=\"21\" rasterYSize=\"19\"", "rasterXSize=\"90000\" rasterYSize=\"90000\"", "nearly all void"),
        ("</VRTDataset>", "", "XML is wrong"),
    ] {
        assert_refused(&folder.file("a.vrt", text.replace(right, wrong)), "", &[message]);
    }
}

#[test]
fn what_is_not_read_is_named_with_the_command_that_converts_it() {
    let folder = RasterFolder::new();
    for (name, start, parts) in [
        ("a.laz", "LASF", ["point cloud", "pdal translate"]),
        ("a.img", "EHFA_HEADER_TAG", ["ERDAS", "gdal_translate"]),
        ("a.grd", "DSAA\n3 3\n1 2 3\n1 2 3\n", ["Surfer", "gdal_translate"]),
        ("a.jp2", "?", ["JPEG 2000", "gdal_translate"]),
        ("a.gpx", "<gpx>", ["GPX track", "gdal_rasterize"]),
    ] {
        assert_refused(&folder.file(name, start), "", &parts);
    }
}
