//! Files that were stored in each version of the format.

use super::*;

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(name)
}

/// What `terrain-voids-1.billod` and `terrain-2.billod` were compiled from: a lake, a speck, and a missing corner.
fn with_voids(grid: Grid) -> Heightfield {
    let field = Heightfield::from_fn(uvec2(150, 140), DVec2::splat(10.0), |x, z| {
        let is_void = x.abs_diff(128).pow(2) + z.abs_diff(100).pow(2) < 80 || x + z < 30 || (x, z) == (64, 64);
        if is_void { f32::NAN } else { (100 + x / 3 - z / 4 + x * z % 5) as f32 }
    });
    Heightfield { map: grid.map, spacing: grid.spacing, ..field }
}

#[test]
fn a_first_version_with_voids_opens_as_its_source_does_and_is_migrated_once() {
    let (desk, old) = (Desk::new(), stored("terrain-voids-1.billod"));
    let terrain = desk.open(&old).unwrap().terrain;
    let field = with_voids(terrain.grid);
    assert_same(terrain, Terrain::new(&field));

    let progress = |share| assert_eq!(share, 1.0, "it is migrated again");
    let events = Events { progress: &progress, preview: None };
    let again = open(std::slice::from_ref(&old), &ReadOptions::default(), &desk.ample(), &events).unwrap();
    assert_same(again.terrain, Terrain::new(&field));

    let out = desk.path("new.billod");
    compile(&[old], &ReadOptions::default(), &out, QUIET.progress).unwrap();
    assert_same(desk.open(&out).unwrap().terrain, Terrain::new(&field));
}

#[test]
fn a_first_version_with_voids_opens_whole_where_there_is_no_cache_for_it() {
    let (desk, files) = (Desk::new(), [stored("terrain-voids-1.billod")]);
    let unwritable = TileBudget { cache_folder: Some(desk.file("file", "").join("cache")), ..desk.ample() };
    for memory in [unwritable, TileBudget { cache_cap_bytes: 1000, ..desk.ample() }] {
        let Opened { terrain, assumptions, .. } = open(&files, &ReadOptions::default(), &memory, &QUIET).unwrap();
        assert!(heights(&terrain) == bits(&with_voids(terrain.grid).heights));
        assert_eq!(assumptions.last().unwrap(), NOT_MIGRATED);
    }
}

#[test]
fn a_first_version_without_voids_is_read_as_it_is() {
    let desk = Desk::new();
    let terrain = Arc::new(desk.open(&stored("terrain-whole-1.billod")).unwrap().terrain);
    let field = Heightfield::from_fn(uvec2(134, 11), DVec2::ONE, |x, z| (x * z % 7 + x) as f32);
    assert!(heights(&terrain) == bits(&field.heights) && !desk.cache().exists());
    let full = Goal::View { detail: Detail { pixel_error: 0.0, ..Detail::default() }, focal_length: 1.0 };
    let patches = Mesher::masked(terrain.clone(), full, 1.0).update(glam::DVec3::ZERO);
    assert_eq!(patches.iter().map(|patch| patch.triangles.len()).sum::<usize>(), 2 * 133 * 10);
    let place = dvec2(133.0, 10.0) * terrain.grid.spacing - 1e-9;
    let hit = terrain.cast_ray(dvec3(place.x, 500.0, place.y), glam::DVec3::NEG_Y, 1.0);
    assert!((hit.unwrap() - (500.0 - 133.0)).abs() < 1e-3);
}

#[test]
fn the_second_version_is_read_as_it_is() {
    let desk = Desk::new();
    let terrain = desk.open(&stored("terrain-2.billod")).unwrap().terrain;
    assert!(heights(&terrain) == bits(&with_voids(terrain.grid).heights) && !desk.cache().exists());
    let bridged = Arc::new(terrain.with_voids(Voids::Bridged));
    assert!(bridged.height(uvec2(128, 100)).is_finite() && bridged.height(UVec2::ONE).is_nan());
    assert!(mesh(&bridged).vertices.iter().all(|vertex| vertex.sample.element_sum() >= 30));
}

#[test]
fn a_damaged_first_version_is_an_error_and_no_migration() {
    let desk = Desk::new();
    let mut bytes = fs::read(stored("terrain-voids-1.billod")).unwrap();
    bytes[200] ^= 1;
    let error = desk.open(&desk.file("old.billod", bytes)).err().unwrap().to_string();
    assert!(error.contains("damaged") && error.matches("old.billod").count() == 1, "{error}");
    assert!(names_in(&desk.cache()).is_empty());
}
