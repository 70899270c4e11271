//! Coordinate systems in `.prj` files, cut down to the parts that could mislead.

use super::*;
use crate::terrain::MapUnit::{self, Degrees, Metres};

const SURVEY_FOOT: f64 = 1200.0 / 3937.0;
const BASE: &str = r#"GEOGCS["WGS 84",UNIT["degree",0.01745329],AUTHORITY["EPSG","4326"]]"#;

/// Heights of 1, at steps of 0.001 around (0, `north`).
fn open_in(system: &str, north: f64) -> Elevation {
    let folder = RasterFolder::new();
    folder.file("a.prj", system.replace("BASE", BASE));
    let corner = north - 0.001;
    open(&folder.file("a.asc", format!("ncols 2 nrows 2 xllcorner 0 yllcorner {corner} cellsize 0.001 1 1 1 1")), "")
}

#[test]
fn units_and_codes_are_the_system_s_own() {
    let cases: [(&str, MapUnit, Option<u32>); 14] = [
        (r#"PROJCS["a",BASE,UNIT["m",1,AUTHORITY["EPSG","9001"]]]"#, Metres(1.0), None),
        (r#"PROJCS["a",BASE,UNIT["m",1],AUTHORITY["EPSG","9040"]]"#, Metres(1.0), Some(9040)),
        (
            "projcs (\r\n\t\"a\" , unit ( \"m, \"\"]\" , 2 ) ,\r\n authority(\"epsg\", \"2154\"))",
            Metres(2.0),
            Some(2154),
        ),
        (r#"COMPD_CS["c",PROJCS["a",BASE,UNIT["m",1],ID["EPSG",2154]],ID["EPSG",5698]]"#, Metres(1.0), Some(2154)),
        (
            r#"BOUNDCRS[SOURCECRS[PROJCRS["a",CONVERSION["b",PARAMETER["c",0,LENGTHUNIT["m",1]]],
               AXIS["x",east,LENGTHUNIT["yard",0.9144]]]],TARGETCRS[GEOGCRS["b",ANGLEUNIT["d",0.017],ID["EPSG",4326]]]]"#,
            Metres(0.9144),
            None,
        ),
        (r#"GEODCRS["a",AXIS["lat",north,ANGLEUNIT["d",0.0174533]],ID["EPSG",4258]]"#, Degrees, Some(4258)),
        (r#"GEOGCS["GCS_WGS_1984",UNIT["Degree",0.0174533]]"#, Degrees, Some(4326)),
        (r#"GEOGCS["GCS_WGS_1972",UNIT["Degree",0.0174533]]"#, Degrees, None),
        (r#"PROJCS["WGS_1984_World_Mercator",BASE,UNIT["Meter",1.0]]"#, Metres(1.0), Some(3395)),
        (r#"PROJCS["WGS_1984_UTM_Zone_7S",BASE,UNIT["Meter",1.0]]"#, Metres(1.0), Some(32707)),
        // 26959 is a part of Florida.
        (r#"PROJCS["NAD_1983_UTM_Zone_59N",BASE,UNIT["Meter",1.0]]"#, Metres(1.0), None),
        (
            "Projection UTM\nZone 12\nDatum NAD83\nZunits NO\nUnits METERS\nYshift 0.0\nParameters",
            Metres(1.0),
            Some(26912),
        ),
        ("Projection UTM\nZone 12\nDatum WGS84\nUnits METERS\nYshift 10000000.0", Metres(1.0), None),
        ("Projection STATEPLANE\r\nFipszone 1101\r\nUnits FEET\r\n", Metres(SURVEY_FOOT), None),
    ];
    for (system, unit, epsg) in cases {
        let frame = open_in(system, 45.0).field.map.unwrap();
        assert_eq!((frame.unit, frame.epsg), (unit, epsg), "{system}");
        assert_eq!(frame.map_from_sample.x_axis.x, 0.001);
    }
}

#[test]
fn angles_become_metres_in_their_own_unit_and_on_their_own_globe() {
    // At 60° north, a degree of longitude is 55,800 m and one of latitude 111,412 m.
    let grads = open_in(r#"GEOGCS["a",UNIT["Grad",0.0157079632679489]]"#, 60.0 / 0.9);
    assert_spacing(&grads, [0.9 * 55.8, 0.9 * 111.412], 1e-3);
    assert_spacing(&open_in("Projection GEOGRAPHIC\nUnits DS", 216_000.0), [55.8 / 3600.0, 111.412 / 3600.0], 1e-6);
    let moon = open_in(r#"GEOGCS["a",DATUM["b",SPHEROID["c",1737400.0,0.0]],UNIT["Degree",0.0174533]]"#, 0.0);
    assert_spacing(&moon, [30.323; 2], 1e-3);
}

#[test]
fn heights_take_the_vertical_unit_and_direction() {
    for (system, metres) in [
        (r#"BASE,VERTCS["a",PARAMETER["Direction",1.0],UNIT["ft",0.3048]]"#, 0.3048),
        (r#"BASE,VERTCS["a",PARAMETER["Direction",-1.0],UNIT["m",1.0]]"#, -1.0),
        (r#"COMPD_CS["a",BASE,VERT_CS["b",UNIT["ft",0.3048],AXIS["Depth",DOWN]]]"#, -0.3048),
        (r#"COMPOUNDCRS["a",BASE,VERTCRS["b",AXIS["depth (D)",down,LENGTHUNIT["m",1]]]]"#, -1.0),
        (r#"BASE,VERTCS["a",UNIT["none",0]]"#, 1.0),
        ("Projection GEOGRAPHIC\nZunits FEET\nUnits DD", SURVEY_FOOT as f32),
    ] {
        assert_eq!(open_in(system, 45.0).summary.max, metres, "{system}");
    }
}

#[test]
fn a_system_that_cannot_be_read_leaves_the_unit_to_be_guessed() {
    for system in [r#"PROJCS["a",UNIT["m",nan]]"#, "PROJCS[\"a", "Projection", &"A[".repeat(100_000)] {
        assert!(assumes(&open_in(system, 45.0), "no stated unit"));
    }
}

/// The places are PROJ's.
#[test]
fn a_system_with_no_code_gives_places_however_the_terrain_is_opened() {
    use crate::formats::tiled::{self, Events, TileBudget};
    use crate::geo::{Geodesic, Place};

    let nad_27 = r#"GEOGCS["GCS_North_American_1927",DATUM["D_North_American_1927",SPHEROID["Clarke_1866",6378206.4,294.9786982]],PRIMEM["Greenwich",0],UNIT["Degree",0.0174532925199433]]"#;
    let mars = r#"GEOGCS["Mars",DATUM["D_Mars_2000",SPHEROID["Mars",3396190,169.8944472236118]],PRIMEM["Airy",0],UNIT["Degree",0.0174532925199433]]"#;
    let projected = format!(
        r#"PROJCS["a",{nad_27},PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",500000],PARAMETER["Central_Meridian",-81],PARAMETER["Scale_Factor",0.9996],UNIT["Meter",1]]"#
    );
    for (system, [x, y], [latitude, longitude], polar_radius) in [
        (&*projected, [482048.9, 4028123.6], [36.4, -81.2], 6_356_752.3),
        (nad_27, [-81.2001847, 36.3999174], [36.4, -81.2], 6_356_752.3),
        (mars, [226.2, 18.65], [18.65, -133.8], 3_376_200.0),
    ] {
        let folder = RasterFolder::new();
        folder.file("a.prj", system);
        let files = [folder.file("a.asc", format!("ncols 2 nrows 2 xllcenter {x} yllcenter {y} cellsize 0.5 1 1 1 1"))];
        let compiled = [files[0].with_extension("billod")];
        tiled::compile(&files, &ReadOptions::default(), &compiled[0], &|_| {}).unwrap();
        let check = |terrain: crate::terrain::Terrain| {
            let crs = terrain.crs().unwrap();
            let place = crs.place(DVec2::new(x, y)).unwrap();
            assert!(Geodesic::new(crs.ellipsoid(), place, Place { latitude, longitude }).length < 1.0, "{place}");
            assert!((crs.ellipsoid().polar - polar_radius).abs() < 0.1);
        };
        for (files, budget_bytes) in [(&files, 1 << 30), (&files, 1), (&compiled, 1 << 30)] {
            let memory = TileBudget { budget_bytes, cache_folder: None, cache_cap_bytes: 0 };
            let events = Events { progress: &|_| {}, preview: Some(&check) };
            let opened = tiled::open(files, &ReadOptions::default(), &memory, &events).unwrap();
            assert_eq!(
                opened.assumptions.iter().any(|sentence| sentence.contains("accurate to about")),
                system != mars
            );
            check(opened.terrain);
        }
    }
}

#[test]
fn the_older_paris_meridian_is_in_degrees_though_its_system_is_in_grads() {
    let text = r#"GEOGCS["a",DATUM["b",SPHEROID["Plessis 1817",6376523,308.64]],PRIMEM["Paris RGS",2.33720833333333],UNIT["grad",0.0157079632679489]]"#;
    let definition = prj::read(text).unwrap().definition.unwrap();
    assert!(definition.contains("+pm=2.3372"), "{definition}");
}
