//! What stored values mean: voids that nothing declares, datums, packings, spacings and terraces.

use image::{GrayImage, Luma};

use super::images::{colours, packed};
use super::*;

fn text_grid(west: u32, value: impl Fn(UVec2) -> f64) -> String {
    let values: String = grid(SIZE).map(|at| format!("{} ", value(at))).collect();
    format!("ncols 21 nrows 19 xllcorner {west} yllcorner 4000000 cellsize 10\n{values}")
}

#[test]
fn several_undeclared_marks_are_voids_at_either_end() {
    let folder = RasterFolder::new();
    for marks in
        [&[32767.0][..], &[-32768.0, -9999.0], &[-32768.0, -999.0, 9999.0, 65535.0, 1e20], &[-2_147_483_648.0, 99999.0]]
    {
        let mark = |at: UVec2| marks.get(at.x as usize).filter(|_| at.y == at.x);
        let path = folder.file("a.asc", text_grid(500_000, |at| mark(at).copied().unwrap_or(height(at).into())));
        let elevation = open(&path, "");
        assert_heights(&elevation, SIZE, 0.0, |at| if mark(at).is_some() { f32::NAN } else { height(at) });
        assert!(marks.iter().all(|&mark| warns(&elevation, &(mark as f32).to_string())));
        assert_streams_alike(&path, &elevation);
        assert_eq!(open(&path, "nodata = nan").summary.voids, 0);
    }
    // Ground that merely reaches such a value keeps it.
    for lowest in [-999.0, 9999.0 - 161.0] {
        let slope = |at: UVec2| lowest + f64::from(at.x * 8 + at.y.min(1));
        assert_eq!(open(&folder.file("a.asc", text_grid(500_000, slope)), "").summary.voids, 0);
    }
}

#[test]
fn large_values_keep_their_detail_across_tiles() {
    let folder = RasterFolder::new();
    let detail = |at| f64::from(height(at)) / 1024.0;
    let west = folder.file("a.asc", text_grid(500_000, |at| 1_735_400.0 + detail(at)));
    let alone = open(&west, "");
    assert_heights(&alone, SIZE, 0.0, |at| detail(at) as f32);
    assert!(warns(&alone, "counted from 1735400 m"));
    assert_streams_alike(&west, &alone);
    assert_eq!(open(&west, "encoding = 'metres'").summary.min, 1_735_400.0);
    assert!((open(&west, "height_scale = 0.001").summary.min - 1735.4).abs() < 0.001);

    let east = folder.file("b.asc", text_grid(500_210, |at| 1_735_600.0 + detail(at)));
    let joined =
        ElevationInput::open(&[west.clone(), east], &ReadOptions::default(), &|_| {}).unwrap().read(&|_| {}).unwrap();
    assert_heights(&joined, UVec2::new(42, 19), 0.0, |at| (f64::from(at.x / 21 * 200) + detail(at % SIZE)) as f32);

    folder.file("a.prj", r#"PROJCS["a",GEOGCS["b",DATUM["c",SPHEROID["Moon",1737400,0]]],UNIT["m",1]]"#);
    assert_heights(&open(&west, ""), SIZE, 0.0, |at| detail(at) as f32);
    let rugged = folder.file("a.asc", text_grid(500_000, |at| 1_735_400.0 + f64::from(height(at))));
    assert_heights(&open(&rugged, ""), SIZE, 0.0, |at| height(at) - 2000.0);

    // Radii are also published as small integers with a large offset.
    let scaled = folder.copy(&["same-scaled.tif"]);
    let band = r#"<PAMRasterBand band="1"><Offset>3396000</Offset><Scale>0.001</Scale></PAMRasterBand>"#;
    folder.file("same-scaled.tif.aux.xml", format!("<PAMDataset>{band}</PAMDataset>"));
    assert_heights(&open(&scaled, ""), SIZE, 1e-6, |at| (holed(at) * 4.0 + 400.0) / 1000.0);
}

#[test]
fn gsi_tiles_are_told_from_terrain_rgb() {
    let folder = RasterFolder::new();
    let tile = |name, base: f32, has_void: bool| {
        let centimetres = |at| (base + height(at)) * 100.0;
        let pixel =
            |at| if has_void && at == HOLE { [128, 0, 0] } else { packed(centimetres(at).rem_euclid(16_777_216.0)) };
        open(&folder.image(name, colours(pixel)), "")
    };
    for (name, base, has_void) in [
        ("a.png", 0.0, false),
        ("a.png", -30.0, false),
        ("a.png", 1200.0, true),
        ("a.png", 3000.0, false),
        ("dem5a_png/14/14505/6469.png", 1200.0, false),
    ] {
        let elevation = tile(name, base, has_void);
        assert_heights(&elevation, SIZE, 0.0, |at| base + if has_void { holed(at) } else { height(at) });
        assert!(warns(&elevation, "GSI"));
    }
    assert!(warns(&tile("a.png", 1200.0, false), "Terrain-RGB"));

    // 1,200 m in GSI's code, and 2,000 m as Terrain-RGB.
    let pixels = [[1, 212, 192, 255]; 4];
    let metres = |url: &str| {
        colour::packing_of_tiles(std::iter::once(&pixels[..]), Path::new(url)).unwrap().metres(&pixels[0]).round()
    };
    assert_eq!(["https://a.org/gsi/{z}", "https://a.org/{z}?key=1gsi2"].map(metres), [1200.0, 2000.0]);
}

#[test]
fn heights_with_no_spacing_get_one_that_is_not_absurd() {
    let folder = RasterFolder::new();
    let open_ramp = |rise: f32, options| {
        let ramp: Vec<_> = grid(UVec2::splat(33)).flat_map(|at| (100.0 + at.x as f32 * rise).to_le_bytes()).collect();
        open(&folder.file("a.r32", ramp), options)
    };
    let steep = open_ramp(18.0, "");
    assert_spacing(&steep, [30.0; 2], 0.0);
    assert!(warns(&steep, "30 m apart"));
    assert_spacing(&open_ramp(2.0, ""), [1.0; 2], 0.0);
    assert_spacing(&open_ramp(18.0, "spacing = [2, 2]"), [2.0; 2], 0.0);
    assert_spacing(&open_ramp(18.0, "encoding = 'grey'"), [1.0; 2], 0.0);
}

/// The mean size of second differences along rows and down columns, away from the edges.
pub fn roughness(elevation: &Elevation) -> f32 {
    let at = |at: UVec2| elevation.field.at(at.x, at.y);
    let inner = elevation.field.size - 8;
    let bends = grid(inner).flat_map(|from| {
        UVec2::AXES.map(|axis| (at(from + 4 - axis) + at(from + 4 + axis) - 2.0 * at(from + 4)).abs())
    });
    bends.sum::<f32>() / (2 * inner.element_product()) as f32
}

#[test]
fn terraces_are_smoothed_within_half_a_level_and_cliffs_kept() {
    let folder = RasterFolder::new();
    // Larger than a block each way.
    let size = UVec2::new(300, 280);
    let truth = |at: UVec2| 128.0 + 20.0 * (at.x as f32 / 50.0).sin() * (at.y as f32 / 65.0).cos() + at.x as f32 / 20.0;
    let path =
        folder.image("a.png", GrayImage::from_fn(size.x, size.y, |x, y| Luma([truth(UVec2::new(x, y)).round() as u8])));
    let [smooth, stored] = ["height_range = [0, 255]", "encoding = 'metres'"].map(|options| open(&path, options));
    assert_heights(&stored, size, 0.0, |at| truth(at).round());
    assert_heights(&smooth, size, 0.5, |at| truth(at).round());
    assert!(roughness(&smooth) * 20.0 < roughness(&stored), "{}", roughness(&smooth));
    let error = |read: &Elevation| grid(size).map(|at| (read.field.at(at.x, at.y) - truth(at)).abs()).sum::<f32>();
    assert!(error(&smooth) * 5.0 < error(&stored), "{} {}", error(&smooth), error(&stored));
    assert_streams_alike(&path, &open(&path, ""));

    let mesa = |at: UVec2| if at.x < 30 { 0.0 } else { 200.0 };
    let path = folder.image("b.png", GrayImage::from_fn(60, 9, |x, y| Luma([mesa(UVec2::new(x, y)) as u8])));
    let with_voids = open(&path, "height_range = [0, 255]; nodata = 200");
    assert_heights(&open(&path, "height_range = [0, 255]"), UVec2::new(60, 9), 0.0, mesa);
    assert_heights(&with_voids, UVec2::new(60, 9), 0.0, |at| if at.x < 30 { 0.0 } else { f32::NAN });
}
