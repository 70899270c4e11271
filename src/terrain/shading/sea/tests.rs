use glam::dvec2;

use super::*;
use crate::terrain::{Heightfield, Terrain};
use crate::testing::sample_data;

/// Whether each sample of the middle row is at sea, on a square of 200 samples around a place.
fn section(latitude: f64, longitude: f64, height: impl Fn(u32, u32) -> f32 + Sync) -> Vec<bool> {
    let terrain = Terrain::new(&Heightfield::from_fn(UVec2::splat(200), DVec2::splat(90.0), height));
    let overview = Overview::new(&terrain, 100_000);
    let place = |_: DVec2| Some(Place { latitude, longitude });
    let sea = Sea::find(&overview, &terrain.grid, place, None).map(|sea| sea.with_inlets(&overview, &terrain, place));
    let is_wet =
        |at: UVec2| sea.as_ref().is_some_and(|sea| sea.depth(&overview, at.as_dvec2(), terrain.height(at)).is_some());
    (0..200).map(|column| is_wet(uvec2(column, 100))).collect()
}

fn west_of(shore: usize) -> Vec<bool> {
    (0..200).map(|column| column < shore).collect()
}

#[test]
fn zeros_and_beds_are_sea_and_low_land_is_not() {
    let noise = |column: u32, row: u32| fastrand::Rng::with_seed((column * 1000 + row).into()).f32();
    // A polder in whole metres, which touches the sea.
    let polder = |column, row| if column < 61 { 0.0 } else { (noise(column, row) * 6.0 - 5.0).round() };
    let wet = section(0.0, 0.0, polder);
    assert!(wet[..58].iter().all(|&wet| wet) && !wet[66..].contains(&true));
    assert_eq!(section(0.0, 0.0, |column, _| (column as f32 - 60.0).max(0.0) * 5.0), west_of(61));
    // The trough that resampling leaves under a cliff.
    let cliff = |column: u32, _| [0.0, -3.0, 25.0][usize::from(column > 58) + usize::from(column > 60)];
    assert_eq!(section(0.0, 0.0, cliff), west_of(61));

    // A bed, and a basin behind the coast range.
    let coast = |column: u32, row: u32| {
        let in_basin = uvec2(column, row).as_vec2().distance([150.0, 100.0].into()) < 30.0;
        if in_basin { -80.0 } else { column as f32 - 70.5 }
    };
    assert_eq!(section(0.0, 0.0, coast), west_of(71));
    // The same slope is Death Valley's side, if it lies there.
    assert_eq!(section(36.3, -116.8, coast), west_of(0));
    // A survey of level fields, and zeros that fill the corners of one of mountains.
    assert_eq!(section(0.0, 0.0, |column, row| noise(column, row) * 0.6 - 0.3), west_of(0));
    assert_eq!(section(0.0, 0.0, |column, _| if column < 50 { 0.0 } else { 1500.0 }), west_of(0));
}

#[test]
fn an_inlet_between_the_overviews_samples_is_sea_and_a_closed_ditch_is_not() {
    // The overview has the even columns and rows. The inlet runs east and then south, and the ditch beside that.
    let is_dug = |column: u32, row: u32| {
        row == 51 && column <= 121 || (column == 121 || column == 161) && (51..150).contains(&row)
    };
    // A plain of zeros, and a bed.
    for (lowest, channel) in [(0.0, 0.0), (-100.0, -2.0)] {
        let coast = |column: u32, row: u32| {
            let ground = ((column as f32 - 60.5) * 5.0).max(lowest);
            if is_dug(column, row) { ground.min(channel) } else { ground }
        };
        let mut expected = west_of(61);
        expected[121] = true;
        assert_eq!(section(0.0, 0.0, coast), expected);
    }
}

#[test]
#[ignore = "needs the sample data"]
fn real_seas_are_found_and_real_basins_stay_dry() {
    let check = |file: &str, places: &[(f64, f64, bool)]| {
        let field = crate::formats::read_elevation(&sample_data(file), &Default::default(), &|_| ()).unwrap().field;
        let (terrain, map) = (Terrain::new(&field), field.map.unwrap().map_from_sample);
        let overview = Overview::new(&terrain, usize::MAX);
        let place = |sample: DVec2| {
            let DVec2 { x, y } = map.transform_point2(sample);
            Some(Place { latitude: y, longitude: (x + 180.0).rem_euclid(360.0) - 180.0 })
        };
        let sea = Sea::find(&overview, &terrain.grid, place, None).unwrap().with_inlets(&overview, &terrain, place);
        for &(latitude, longitude, is_sea) in places {
            let sample = map.inverse().transform_point2(dvec2(longitude, latitude)).round();
            assert_eq!(
                sea.depth(&overview, sample, terrain.height(sample.as_uvec2())).is_some(),
                is_sea,
                "{latitude}, {longitude}"
            );
        }
    };
    check("elevation/N48W125.hgt.zip", &[(48.2, -124.9, true), (48.35, -124.2, true), (48.1, -124.3, false)]);
    check(
        "world/san_francisco.tif",
        &[(37.82, -122.478, true), (37.8, -122.39, true), (37.75, -122.515, true), (37.76, -122.45, false)],
    );
    let seas = [(0.0, 330.0), (43.0, 34.0), (57.0, 20.0), (27.0, 51.0), (39.0, 51.0), (60.0, 275.0), (20.0, 38.5)];
    let dry = [(29.6, 27.0), (31.2, 35.4), (36.25, 243.2), (52.5, 5.6), (47.3, 48.5), (42.7, 89.3), (-28.4, 137.3)];
    let places =
        seas.map(|(north, east)| (north, east, true)).into_iter().chain(dry.map(|(north, east)| (north, east, false)));
    check("world/etopo5.tif", &Vec::from_iter(places));
}
