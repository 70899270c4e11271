//! Which account of a raster's place counts, and the ground metres that follow.

use tiff_reader::TagValue;

use super::geotiff::{doubles, keys, long, tiff_file};
use super::*;
use crate::terrain::MapUnit;

fn placed(step: f64, [x, y]: [f64; 2], system: (u16, TagValue)) -> Vec<(u16, TagValue)> {
    vec![doubles(33550, &[step, step, 0.0]), doubles(33922, &[0.0, 0.0, 0.0, x, y, 0.0]), system]
}

fn utm() -> (u16, TagValue) {
    keys(&[[1024, 1], [3072, 32631]])
}

#[test]
fn an_aux_xml_comes_before_tags_and_tags_before_a_world_file() {
    let folder = RasterFolder::new();
    let tiff = folder.file("a.tif", tiff_file(&[1; 4], placed(10.0, [5e5, 4e6], utm())));
    let picture = folder.image("a.png", image::GrayImage::new(2, 2));
    let text = folder.file("a.asc", "ncols 2 nrows 2 xllcorner 5e5 yllcorner 4e6 cellsize 10 1 1 1 1");
    let spacings = || [&tiff, &picture, &text].map(|path| open(path, "").field.spacing.x);
    folder.file("a.wld", "5 0 0 -5 500000 4000000");
    assert_eq!(spacings(), [10.0, 5.0, 10.0]);
    let correction = "<PAMDataset><SRS>EPSG:32632</SRS><GeoTransform>6e5,2,0,41e5,0,-2</GeoTransform></PAMDataset>";
    for name in ["a.tif", "a.png", "a.asc"] {
        folder.file(&format!("{name}.aux.xml"), correction);
    }
    assert_eq!(spacings(), [2.0, 2.0, 10.0]);
    assert_eq!(open(&tiff, "").field.map.unwrap().epsg, Some(32632));

    folder.file("a.tif.aux.xml", &correction[..50]);
    assert!(warns(&open(&tiff, ""), ".aux.xml is damaged"));
    let scaled = folder.copy(&["same-scaled.tif"]);
    let band = r#"<PAMRasterBand band="1"><Offset>-200</Offset><Scale>0.5</Scale></PAMRasterBand>"#;
    folder.file("same-scaled.tif.aux.xml", format!("<PAMDataset>{band}</PAMDataset>"));
    assert_heights(&open(&scaled, ""), SIZE, 0.0, |at| 2.0 * holed(at));
}

#[test]
fn an_external_mask_serves_any_format_and_imagery() {
    let folder = RasterFolder::new();
    let mask = std::fs::read(fixture("same-outer-mask.tif.msk")).unwrap();
    let picture = folder.image("a.png", images::colours(|at| [height(at) as u8; 3]));
    let beside = folder.file("a.png.msk", &mask);
    let elevation = open(&picture, "encoding = 'metres'");
    assert_heights(&elevation, SIZE, 0.0, holed);
    assert_eq!(sidecars_of(&picture), [beside]);
    let (drape, _) = read_drape(&picture, &elevation.field.grid()).unwrap();
    assert!(grid(SIZE).all(|at| (drape.image[(at.x, at.y)][3] == 0) == (at == HOLE)));
    let zip = grids::zipped(&[("b.png", &std::fs::read(&picture).unwrap()), ("b.png.msk", &mask)]);
    assert_heights(&open(&folder.file("b.zip", zip), "encoding = 'metres'"), SIZE, 0.0, holed);
    assert_refused(&folder.image("a.png", image::GrayImage::new(4, 4)), "", &[".msk has 21×19"]);
}

#[test]
fn a_citation_gives_the_unit_that_no_key_does() {
    let folder = RasterFolder::new();
    let open_cited = |key: u16, citation: &str, others: &[u16]| {
        let directory =
            [&[1, 1, 0, 9, 1024, 0, 1, 1, 3072, 0, 1, 32631, key, 34737, citation.len() as u16 + 1, 0], others]
                .concat();
        let mut tags = placed(10.0, [5e5, 4e6], (34735, TagValue::Short(directory)));
        tags.push((34737, TagValue::Ascii(format!("{citation}|"))));
        open(&folder.file("a.tif", tiff_file(&[1; 4], tags)), "")
    };
    let erdas = "IMAGINE GeoTIFF Support\nProjection Name = UTM\nUnits = international_feet\nGeoTIFF Units = feet";
    assert_spacing(&open_cited(1026, erdas, &[]), [3.048; 2], 1e-9);
    assert_spacing(&open_cited(1026, erdas, &[3076, 0, 1, 9001]), [10.0; 2], 0.0);
    assert_spacing(&open_cited(3073, "PCS Name = Site|LUnits = US survey foot", &[]), [3.048_006; 2], 1e-6);
    assert_spacing(&open_cited(3073, "Foothills (draft)", &[]), [10.0; 2], 0.0);
    assert_eq!(open_cited(4097, "NAVD88 - Geoid12B (Feet)", &[]).summary.max, 0.3048);
}

#[test]
fn spacing_is_that_on_the_ground_in_any_projection() {
    #[derive(serde::Deserialize)]
    struct ProjectionFacts {
        middle: [f64; 2],
        spacing: [f64; 2],
        texts: Vec<String>,
    }
    let all: std::collections::BTreeMap<String, ProjectionFacts> =
        serde_json::from_slice(&std::fs::read(fixture("scales.json")).unwrap()).unwrap();
    assert_eq!(all.len(), 11);
    let folder = RasterFolder::new();
    for (name, ProjectionFacts { middle: [x, y], spacing, texts }) in all {
        println!("{name}");
        assert_spacing(&open(&fixture(&format!("scale-{name}.tif")), ""), spacing, 0.01);
        let text = format!("ncols 2 nrows 2 xllcorner {} yllcorner {} cellsize 100 1 2 3 4", x - 100.0, y - 100.0);
        for system in texts {
            println!("{system}");
            folder.file("a.prj", system);
            assert_spacing(&open(&folder.file("a.asc", &text), ""), spacing, 0.01);
        }
    }
    let with_zone_in_front = folder.file("a.tif", tiff_file(&[1; 4], placed(10.0, [3.5e6 + 1e6, 4e6], utm())));
    assert_spacing(&open(&with_zone_in_front, ""), [10.0; 2], 0.0);
}

#[test]
fn a_label_that_cannot_be_true_is_set_aside() {
    let folder = RasterFolder::new();
    let degrees = || keys(&[[1024, 2], [2048, 4326]]);
    let open_placed = |step, corner, system, levels: [u8; 4]| {
        open(&folder.file("a.tif", tiff_file(&levels, placed(step, corner, system))), "")
    };
    let in_metres = open_placed(30.0, [5e5, 47e5], degrees(), [1; 4]);
    assert_spacing(&in_metres, [30.0; 2], 0.0);
    assert!(warns(&in_metres, "labelled as degrees") && in_metres.field.map.unwrap().epsg.is_none());
    let in_degrees = open_placed(0.001, [10.0, 60.001], utm(), [10, 20, 30, 40]);
    assert_spacing(&in_degrees, [55.8, 111.412], 1e-3);
    assert!(warns(&in_degrees, "taken as degrees"));
    assert!(warns(&open_placed(0.001, [35.0, 139.0], degrees(), [1; 4]), "swapped"));

    // These may be true: a second lap of the globe, and a fine scan on a local grid.
    assert_eq!(open_placed(1.0, [379.0, 90.5], degrees(), [1; 4]).field.map.unwrap().unit, MapUnit::Degrees);
    assert_spacing(&open_placed(0.001, [10.0, 60.0], keys(&[[3076, 9001]]), [1; 4]), [0.001; 2], 0.0);

    // Imagery likewise.
    let terrain = open_placed(30.0, [5e5, 47e5], utm(), [1; 4]).field.grid();
    for (step, corner, system) in [(30.0, [5e5, 47e5], degrees()), (0.001, [2.9995, 42.453], utm())] {
        let image = folder.file("b.tif", tiff_file(&[9; 4], placed(step, corner, system)));
        assert!(
            describe_drape(&image, &MappedGrid::from(&terrain))
                .unwrap()
                .iter()
                .any(|sentence| as_important(sentence).is_some())
        );
    }
}

#[test]
fn a_last_tile_without_the_rows_below_the_image_drapes() {
    let stored: Vec<_> = grid(UVec2::new(16, 3)).flat_map(|at| [at.x as u8, at.y as u8, 200]).collect();
    let sizes = [(256, 5), (257, 3), (262, 2), (277, 3), (322, 16), (323, 16), (324, 8), (325, stored.len() as u32)];
    let tags = sizes.map(|(code, value)| long(code, value)).into_iter().chain([(258, TagValue::Short(vec![8; 3]))]);
    let folder = RasterFolder::new();
    let terrain = open(&fixture("sparse.tif"), "").field.grid();
    let (drape, _) = read_drape(&folder.file("a.tif", tiff_file(&stored, tags)), &terrain).unwrap();
    assert!(grid(UVec2::new(5, 3)).all(|at| drape.image[(at.x, at.y)].0 == [at.x as u8, at.y as u8, 200, 255]));
}
