use super::*;

#[test]
fn every_way_of_storing_gives_the_same_terrain() {
    let paths = std::fs::read_dir(fixture("")).unwrap().map(|entry| entry.unwrap().path());
    let is_raster = |path: &PathBuf| EXTENSIONS.contains(&crate::formats::file::extension(path).as_str());
    let paths: Vec<_> = paths.filter(is_raster).filter(|path| path.to_string_lossy().contains("same-")).collect();
    assert_eq!(paths.len(), 27);
    for path in paths {
        println!("{}", path.display());
        let elevation = open(&path, "");
        assert_heights(&elevation, SIZE, 0.0, holed);
        assert_spacing(&elevation, [30.0, 20.0], 0.0);
        let map = elevation.field.map.unwrap();
        assert_eq!(map.map_from_sample.transform_point2(DVec2::ONE), DVec2::new(400_045.0, 4_699_970.0));
        assert_eq!(map.epsg, Some(32631));
    }
}

#[test]
fn tiles_left_out_are_voids() {
    assert_heights(&open(&fixture("sparse.tif"), ""), SIZE, 0.0, |at| if at.x < 16 { height(at) } else { f32::NAN });
}

#[test]
fn spacing_is_in_ground_metres() {
    // At 60° north, a degree of longitude is 55,800 m and one of latitude 111,412 m.
    assert_spacing(&open(&fixture("degrees.tif"), ""), [55.800, 111.412], 1e-3);
    assert_spacing(&open(&fixture("mercator.tif"), ""), [55_800.0 / 1113.195, 111_412.0 / 2226.39], 1e-3);
    assert_spacing(&open(&fixture("mercator-world.tif"), ""), [55_800.0 / 1113.195; 2], 2e-3);
    assert_spacing(&open(&fixture("feet.tif"), ""), [9.144_018, 6.096_012], 1e-6);
    assert_spacing(&open(&fixture("feet-vertical.tif"), ""), [9.144_018, 6.096_012], 1e-6);
    assert_spacing(&open(&fixture("rotated.tif"), ""), [30.0, 20.0], 1e-9);
    assert_spacing(&open(&fixture("moon.tif"), ""), [303.23; 2], 0.01);
}

#[test]
fn heights_are_in_feet_only_where_the_file_says_so() {
    assert_heights(&open(&fixture("feet-band.tif"), ""), SIZE, 1e-5, |at| height(at) * 0.3048);
    assert_heights(&open(&fixture("feet-vertical.tif"), ""), SIZE, 1e-5, |at| height(at) * 1200.0 / 3937.0);
    let unstated = open(&fixture("feet.tif"), "");
    assert_heights(&unstated, SIZE, 0.0, height);
    assert!(assumes(&unstated, "--height-scale 0.3048"));
}

#[test]
fn options_override_the_file_and_leave_nothing_assumed() {
    for name in ["same-bands.tif", "same-planes.tif"] {
        assert!(assumes(&open(&fixture(name), ""), "Band 1 of 2"));
        let second = open(&fixture(name), "band = 2; height_scale = 2; spacing = [4, 5]; nodata = 11");
        assert_heights(&second, SIZE, 0.0, |at| if at == UVec2::ZERO { f32::NAN } else { 2.0 * height(at) + 2.0 });
        assert_spacing(&second, [4.0, 5.0], 0.0);
        assert_eq!(second.assumptions, [""; 0]);
        assert_refused(&fixture(name), "band = 3", &["no band 3", "--band"]);
    }
    assert_heights(&open(&fixture("same-scaled.tif"), "height_scale = 1"), SIZE, 0.0, |at| holed(at) * 4.0 + 300.0);
    assert_eq!(open(&fixture("same-undeclared-void.tif"), "nodata = nan").summary.min, -9999.0);
}

#[test]
fn a_height_range_reaches_real_heights_only_when_they_are_called_grey() {
    let unused = open(&fixture("degrees.tif"), "height_range = [0, 510]");
    assert_heights(&unused, SIZE, 0.0, height);
    assert!(assumes(&unused, "--encoding grey"));
    let grey = open(&fixture("degrees.tif"), "height_range = [0, 510]; encoding = 'grey'");
    assert_heights(&grey, SIZE, 0.0, |at| 2.0 * height(at));
}

#[test]
fn unsupported_files_get_a_way_out() {
    assert_refused(&fixture("lzma.tif"), "", &["LZMA", "gdal_translate"]);
    assert_refused(&fixture("complex.tif"), "", &["gdal_translate"]);
    assert_refused(&fixture("photo-rgb.tif"), "", &["colour picture", "--texture"]);
    assert_refused(&fixture("degrees.tif"), "encoding = 'terrarium'", &["colour image"]);
}
