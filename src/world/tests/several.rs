//! Terrains that are opened together, from their files.

use std::path::{Path, PathBuf};

use glam::DVec2;

use super::*;
use crate::collision::{Collider, Sweep};
use crate::testing::sample_data;

/// Level ground of 20 × 20 samples, in no known system.
fn level(folder: &Path, name: &str, south_west: DVec2, spacing: f64, height: f64) -> PathBuf {
    let DVec2 { x, y } = south_west;
    let header = format!("ncols 20\nnrows 20\nxllcenter {x}\nyllcenter {y}\ncellsize {spacing}\n");
    std::fs::write(folder.join(name), header + &format!("{}\n", format!("{height} ").repeat(20)).repeat(20)).unwrap();
    folder.join(name)
}

/// As large as a [`level`] at 50 m, and falling from 1,000 m in the north to 2,800 m below the sea.
pub(super) fn coast(folder: &Path) -> PathBuf {
    let rows = String::from_iter((0..20).map(|row| format!("{} ", 1000 - 200 * row).repeat(20)));
    let text = format!("ncols 20 nrows 20 xllcenter 5000 yllcenter 5000 cellsize 50 {rows}");
    std::fs::write(folder.join("coast.asc"), text).unwrap();
    folder.join("coast.asc")
}

fn opened(files: &[PathBuf]) -> Result<World, String> {
    let content = Content::open(files, &Settings::default(), &|_| ()).map_err(|error| error.to_string())?;
    Ok(World::headless(Settings::default(), content))
}

/// Where a small ball stops, going from a point.
fn swept(world: &World, from: DVec3, motion: DVec3) -> Option<DVec3> {
    let hit = world.layers().around(from).sweep_onto(Sweep { from, motion, radius: 0.1 }, f64::NEG_INFINITY)?;
    Some(from + motion * hit.fraction)
}

#[test]
fn a_finer_terrain_is_the_ground_and_its_steps_are_solid() {
    let folder = tempfile::tempdir().unwrap();
    let coarse = level(folder.path(), "coarse.asc", dvec2(5000.0, 5000.0), 50.0, 100.0);
    for height in [60.0, 140.0] {
        // From x = 300 to 338, and from z = 512 to 550.
        let fine = level(folder.path(), "fine.asc", dvec2(5300.0, 5400.0), 2.0, height);
        let world = opened(&[coarse.clone(), fine]).unwrap();
        let layers = world.layers();
        assert_eq!(layers.height_span().unwrap().range, [height.min(100.0) as f32, height.max(100.0) as f32]);
        for (x, expected) in [(299.0, 100.0), (301.0, height), (337.0, height), (345.0, 100.0)] {
            let above = dvec3(x - 3.0 * f64::from(x < 300.0), 200.0, 530.0);
            let picked = layers.pick(above, DVec3::NEG_Y).unwrap().point.y;
            let landed = swept(&world, above, DVec3::NEG_Y * 200.0).unwrap().y - 0.1;
            let found = [layers.ground_height(above).unwrap(), picked, landed];
            assert!(found.iter().all(|found| (found - expected).abs() < 0.01), "{found:?} at {x}");
        }
        // Halfway up the step at its west border, from the open side.
        let (from, direction) = if height > 100.0 { (280.0, DVec3::X) } else { (320.0, DVec3::NEG_X) };
        let from = dvec3(from, height.midpoint(100.0), 530.0);
        let stops = [layers.pick(from, direction).unwrap().point, swept(&world, from, direction * 30.0).unwrap()];
        assert!(stops.iter().all(|stop| (stop.x - 300.0).abs() < 1.2), "{stops:?}");
    }
}

#[test]
fn a_terrain_inland_has_the_colours_of_the_one_around_it_that_has_a_sea() {
    let folder = tempfile::tempdir().unwrap();
    let coast = coast(folder.path());
    let mut world = opened(&[level(folder.path(), "inland.asc", dvec2(5300.0, 5850.0), 2.0, 700.0), coast]).unwrap();
    world.settings.set("style", "elevation").unwrap();
    let frame = world.settle().unwrap();
    let [inland, coast] = [0, 1].map(|index| &frame.main().terrains[index]);
    assert!(inland.nature.sea.is_none() && coast.nature.sea.is_some());
    assert_eq!(inland.palette.stops, coast.palette.stops);
}

#[test]
fn the_gap_between_two_tiles_is_ground() {
    let folder = tempfile::tempdir().unwrap();
    let west = level(folder.path(), "west.asc", dvec2(5000.0, 5000.0), 10.0, 100.0);
    let east = level(folder.path(), "east.asc", dvec2(5200.0, 5000.0), 15.0, 110.0);
    let under = level(folder.path(), "under.asc", dvec2(4000.0, 4000.0), 200.0, 150.0);
    for files in [&[west.clone(), east.clone()][..], &[west, east, under]] {
        let world = opened(files).unwrap();
        for (x, expected) in [(192.0, 102.0), (195.0, 105.0), (199.0, 109.0)] {
            let above = dvec3(x, 130.0, 95.0);
            let picked = world.layers().pick(above, DVec3::NEG_Y).unwrap().point.y;
            let landed = swept(&world, above, DVec3::NEG_Y * 100.0).unwrap().y;
            let found = [world.layers().ground_height(above).unwrap(), picked, landed];
            assert!(found.iter().all(|found| (found - expected).abs() < 0.2), "{found:?} at {x}");
        }
    }
}

#[test]
fn terrains_that_cannot_lie_together_say_why() {
    let folder = tempfile::tempdir().unwrap();
    let in_system = |name: &str, spacing: f64, radius: u32| {
        let system = format!(
            r#"GEOGCS["g",DATUM["d",SPHEROID["s",{radius},0]],PRIMEM["p",0],UNIT["Degree",0.0174532925199433]]"#
        );
        std::fs::write(folder.path().join(name).with_extension("prj"), system).unwrap();
        level(folder.path(), name, dvec2(10.0, 20.0), spacing, 100.0)
    };
    let (mars, moon) = (in_system("mars.asc", 0.01, 3_396_190), in_system("moon.asc", 0.02, 1_737_400));
    let unknown = level(folder.path(), "site.asc", dvec2(5000.0, 5000.0), 10.0, 100.0);
    let unplaced = folder.path().join("hills.png");
    image::GrayImage::from_fn(20, 20, |x, y| [(x + y) as u8].into()).save(&unplaced).unwrap();
    for (other, cause) in
        [(moon, "different planets"), (unknown, "system is not known"), (unplaced, "says where it lies")]
    {
        let error = opened(&[mars.clone(), other.clone()]).err().unwrap();
        assert!(error.starts_with(other.to_str().unwrap()) && error.contains(cause), "{error}");
    }
}

#[test]
fn a_small_terrain_leaves_a_large_one_nearly_all_of_the_budget() {
    let mut content = content_of(&Heightfield::from_fn(uvec2(1025, 1025), DVec2::ONE, |x, _| x as f32), None);
    content.layers.0.extend(content_of(&Heightfield::from_fn(uvec2(50, 50), DVec2::ONE, |_, _| 0.0), None).layers.0);
    assert!((90_000_000..100_000_000).contains(&content.layers.share_of(100_000_000)));
}

#[test]
#[ignore = "needs the sample data"]
fn tiles_with_two_spacings_have_ground_between_them() {
    let world =
        opened(&["n49", "n50"].map(|name| sample_data("cases").join(format!("two_spacings_{name}.tif")))).unwrap();
    let [low, high] = world.layers().height_span().unwrap().range.map(f64::from);
    assert_eq!(world.layers().terrains().count(), 2);
    for latitude in (0..100).map(|step| 49.5 + f64::from(step) / 100.0) {
        let point = world.earth().point(crate::geo::Place { latitude, longitude: 8.4 }, 0.0).unwrap();
        assert!(
            world.layers().read_ground_height(point).is_some_and(|height| (low..=high).contains(&height)),
            "{latitude}"
        );
    }
}
