//! The ground's colours: maps against their formulas and legends, and cover and sea against the place.

use glam::DAffine2;
use image::Rgba;

use super::*;
use crate::terrain::{MapFrame, MapUnit};

fn set(world: &mut World, settings: &str) {
    for (key, value) in settings.split('|').filter_map(|setting| setting.split_once('=')) {
        world.settings.set(key, value).unwrap();
    }
}

/// From so high that the view is a plan, this many metres from top to bottom.
fn look_down(world: &mut World, point: DVec2, metres: f64) {
    world.camera =
        Camera { eye: dvec3(point.x, metres * 30.0, point.y), heading: 0.0, pitch: -std::f64::consts::FRAC_PI_2 };
    world.settings.camera.fov = (1.0_f64 / 30.0).to_degrees();
}

/// A plane that is 500 m high in its middle, seen from above.
fn plane(slope: DVec2, drape: Option<Drape>) -> World {
    let height = |column, row| 500.0 + slope.dot(uvec2(column, row).as_dvec2() * 10.0 - 500.0) as f32;
    let mut world = terrain_world(&Heightfield::from_fn(uvec2(101, 101), DVec2::splat(10.0), height), drape);
    look_down(&mut world, DVec2::splat(500.0), 400.0);
    world
}

fn assert_middle(world: &mut World, expected: [f64; 3], within: f64) {
    let shown = picture(world)[(SIZE.x / 2, SIZE.y / 2)];
    assert!((0..3).all(|i| (f64::from(shown[i]) - expected[i]).abs() <= within), "{shown:?} for {expected:?}");
}

/// At 30 m in UTM zone 32, some columns east of a fixed corner.
fn in_the_alps(first_column: u32, size: UVec2, height: impl Fn(u32, u32) -> f32 + Sync) -> World {
    let mut field = Heightfield::from_fn(size, DVec2::splat(30.0), |column, row| height(first_column + column, row));
    let corner = dvec2(495_000.0 + 30.0 * f64::from(first_column), 5_100_000.0);
    let map_from_sample = DAffine2::from_scale_angle_translation(dvec2(30.0, -30.0), 0.0, corner);
    field.map = Some(MapFrame { map_from_sample, unit: MapUnit::Metres(1.0), epsg: Some(32632) });
    terrain_world(&field, None)
}

#[test]
fn a_hillshade_is_gdaldems() {
    for slope in [DVec2::ZERO, dvec2(0.5, 0.3), dvec2(-0.6, 0.1), dvec2(-0.9, -1.5)] {
        let mut world = plane(slope, None);
        set(&mut world, "style=hillshade|sun_azimuth=315|sun_elevation=45|shadows=off|valley_shading=0");
        // By slope and aspect, as Burrough and McDonnell give it.
        let (steepness, aspect, zenith) = (slope.length().atan(), (-slope.x).atan2(slope.y), 45_f64.to_radians());
        let lit =
            zenith.cos() * steepness.cos() + zenith.sin() * steepness.sin() * (315_f64.to_radians() - aspect).cos();
        assert_middle(&mut world, [1.0 + 254.0 * lit.max(0.0); 3], 2.0);
    }
}

#[test]
fn maps_have_their_legends_colours_and_show_a_drape() {
    let mut level = plane(DVec2::ZERO, None);
    for sun in [5, 30, 80] {
        set(
            &mut level,
            &format!("style=elevation|sun_elevation={sun}|ramp=0 black, 400 #204080, 800 #a0c000, 900 red"),
        );
        assert_middle(&mut level, [64.0, 96.0, 96.0], 2.0);
    }
    let legend = level.settle().unwrap().main().terrains[0].palette.legend(Style::Elevation).unwrap();
    assert_eq!((legend.bar[3], &*legend.labels[2].1), ((1.0, glam::Vec3::X), "400 m"));

    // Classes go by the true slope, however flat it is shown.
    for (degrees, colour) in [(29.0, [0.0, 0.0, 255.0]), (31.0, [0.0, 255.0, 0.0]), (41.0, [255.0, 0.0, 0.0])] {
        let mut world = plane(DVec2::Y * f64::to_radians(degrees).tan(), None);
        set(&mut world, "style=slope|slope_classes=30, 40|ramp=blue, green, red|exaggeration=0.01");
        assert_middle(&mut world, colour, 3.0);
        let legend = world.settle().unwrap().main().terrains[0].palette.legend(Style::Slope).unwrap();
        assert_eq!(legend.labels, [(1.0 / 3.0, "30°".into()), (2.0 / 3.0, "40°".into())]);
    }

    let image = RgbaImage::from_pixel(4, 4, Rgba([200, 0, 200, 255]));
    let mut draped =
        plane(DVec2::ZERO, Some(Drape { image, uv_from_sample: DAffine2::from_scale(DVec2::splat(0.01)) }));
    for style in ["elevation", "slope", "hillshade", "depth"] {
        set(&mut draped, &format!("style={style}|sun_elevation=90"));
        assert_middle(&mut draped, [200.0, 0.0, 200.0], 2.0);
    }
}

#[test]
fn cover_depends_on_the_place_alone() {
    // Forest to snow within the first 200 columns, and far higher ground beyond.
    let height = |column: u32, row: u32| 900.0 + column as f32 * 8.0 + (row as f32 * 0.15).sin() * 50.0;
    let seen = |first_column: u32, columns: u32, settings: &str| {
        let mut world = in_the_alps(first_column, uvec2(columns, 160), height);
        look_down(&mut world, dvec2(f64::from(130 - first_column) * 30.0, 2400.0), 2600.0);
        set(&mut world, &format!("sun_elevation=90|valley_shading=0|haze=0|{settings}"));
        picture(&mut world)
    };
    let snow = |picture: &RgbaImage| Vec::from_iter(picture.pixels().map(|pixel| pixel[2] > 190));
    let differing = |a: &RgbaImage, b: &RgbaImage| snow(a).iter().zip(snow(b)).filter(|(a, b)| **a != *b).count();
    let whole = seen(0, 700, "");
    assert!((3000..20_000).contains(&snow(&whole).iter().filter(|&&is_snow| is_snow).count()));
    assert!(whole.pixels().all(|pixel| pixel.0[..3] != [255; 3]), "the snow is blown out");
    assert!(pixels_changed(&whole, &seen(32, 200, ""), 12) < 200);
    assert!(differing(&whole, &seen(0, 700, "pixel_error=6|normal_test=off")) < 150);
    assert!(differing(&whole, &seen(0, 700, "exaggeration=0.8")) < 350);

    let bare = seen(0, 700, "tree_line=500");
    assert!(pixels_changed(&whole, &bare, 12) > 3000 && differing(&whole, &bare) < 350);
}

#[test]
fn the_sea_reaches_the_horizon_and_is_in_no_map() {
    let mut world = in_the_alps(0, uvec2(200, 200), |column, _| (column as f32 - 100.0).max(0.0) * 3.0);
    let is_blue = |pixel: Rgba<u8>| pixel[2] > pixel[1] && pixel[1] > pixel[0];
    look_down(&mut world, DVec2::splat(3000.0), 3000.0);
    let plan = picture(&mut world);
    assert!(is_blue(plan[(40, 70)]) && !is_blue(plan[(210, 70)]));

    world.settings = Settings::default();
    world.camera = Camera { eye: dvec3(1500.0, 300.0, 3000.0), heading: -std::f64::consts::FRAC_PI_2, pitch: 0.0 };
    let depths = depth_of(&world.settle().unwrap());
    let wet = picture(&mut world);
    set(&mut world, "sea=off");
    let dry = picture(&mut world);
    assert_eq!(depths, depth_of(&world.settle().unwrap()));
    // From near the horizon to the foot of the picture, with no step at the border.
    let column = Vec::from_iter((78..SIZE.y).map(|y| wet[(SIZE.x / 2, y)]));
    assert!(depths[(80 * SIZE.x) as usize].is_infinite() && column.iter().all(|&pixel| is_blue(pixel)));
    assert!(wet[(SIZE.x / 2, 85)][0] + 10 < dry[(SIZE.x / 2, 85)][0] && !is_blue(dry[(SIZE.x / 2, 135)]));
    assert!(column.array_windows().all(|[above, below]| above[1].abs_diff(below[1]) < 25));

    set(&mut world, "style=elevation");
    let map = picture(&mut world);
    set(&mut world, "sea=on");
    assert!(map == picture(&mut world));
}

#[test]
fn a_splat_map_paints_materials_and_textures() {
    let folder = tempfile::tempdir().unwrap();
    let [heights, splat, texture] = ["level.asc", "splat.png", "blue.png"].map(|name| folder.path().join(name));
    std::fs::write(
        &heights,
        format!("ncols 3\nnrows 3\nxllcorner 0\nyllcorner 0\ncellsize 500\n{}", "90 90 91\n".repeat(3)),
    )
    .unwrap();
    // Alpha is a weight like the others, so it must not dim them.
    let weights = |x: u32, _| Rgba([[255, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 255]][x as usize / 10]);
    RgbaImage::from_fn(30, 30, weights).save(&splat).unwrap();
    RgbaImage::from_pixel(8, 8, Rgba([0, 0, 200, 255])).save(&texture).unwrap();
    let mut settings = Settings::default();
    settings.look.splat_map = Some(splat);
    settings.look.splat_red = Some(texture);
    let mut world = world_of(Content::open(std::slice::from_ref(&heights), &settings, &|_| ()).unwrap());
    look_down(&mut world, DVec2::splat(500.0), 500.0);
    set(&mut world, "haze=0");
    let shown = picture(&mut world);
    let [own, natural, snow] = [30, 125, 220].map(|x| shown[(x, 70)]);
    assert!(own[2] > 150 && own[0] < 60 && natural[1] > natural[2] && snow[0] > 190, "{own:?} {natural:?} {snow:?}");

    settings.look.splat_green = Some("gravel".into());
    assert!(Content::open(&[heights], &settings, &|_| ()).err().unwrap().to_string().contains("scree"));
}
