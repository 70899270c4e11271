//! Voids against a flood fill, and masked meshes against every sample.

use super::*;

fn voided(field: Heightfield, is_void: impl Fn(u32, u32) -> bool + Sync) -> Heightfield {
    Heightfield::from_fn(field.size, field.spacing, |x, z| if is_void(x, z) { f32::NAN } else { field.at(x, z) })
}

fn by_chance(share: f32, x: u32, z: u32) -> bool {
    Rng::with_seed(u64::from(x) << 32 | u64::from(z)).f32() < share
}

/// Specks, gaps, a sponge, a corridor, scattered tiles, a ring, and islands on the corners of tiles.
fn shapes() -> Vec<Heightfield> {
    let from_centre = |x: u32, z: u32| uvec2(x, z).as_vec2().distance(glam::Vec2::splat(400.0));
    vec![
        voided(rough(uvec2(300, 280), 1), |x, z| by_chance(0.02, x, z)),
        voided(rough(uvec2(513, 257), 2), |x, z| by_chance(0.15, x / 13, z / 13)),
        voided(rough(uvec2(270, 200), 3), |x, z| by_chance(0.4, x, z)),
        voided(rough(uvec2(1100, 1030), 4), |x, z| x.abs_diff(z) > 20),
        voided(rough(uvec2(1290, 600), 5), |x, z| !by_chance(0.1, x / 90, z / 70)),
        voided(rough(uvec2(800, 801), 6), |x, z| !(370.0..390.0).contains(&from_centre(x, z))),
        voided(rough(uvec2(1025, 513), 7), |x, z| (x + 511) % 512 < 500 || z % 256 > 9),
    ]
}

fn all_fields() -> impl Iterator<Item = Heightfield> {
    shapes().into_iter().chain(fields())
}

/// The heights that a terrain shows.
fn surface(terrain: &Terrain) -> Heightfield {
    let Grid { size, spacing, map } = terrain.grid;
    Heightfield { size, spacing, map, heights: terrain.read(0, IVec2::ZERO, size) }
}

/// Whether each sample is a void that voids join to the border.
fn flooded(field: &Heightfield) -> Vec<bool> {
    let (size, mut is_reached) = (field.size.as_ivec2(), vec![false; field.heights.len()]);
    let across = (0..size.x).flat_map(|x| [IVec2::new(x, 0), IVec2::new(x, size.y - 1)]);
    let mut next: Vec<_> =
        across.chain((0..size.y).flat_map(|y| [IVec2::new(0, y), IVec2::new(size.x - 1, y)])).collect();
    while let Some(at) = next.pop() {
        let i = (at.y * size.x + at.x) as usize;
        if at.min_element() >= 0 && at.cmplt(size).all() && field.heights[i].is_nan() && !is_reached[i] {
            is_reached[i] = true;
            next.extend((0..9).map(|i| at + IVec2::new(i % 3, i / 3) - 1));
        }
    }
    is_reached
}

#[test]
fn exactly_the_enclosed_voids_are_bridged() {
    for field in all_fields() {
        let terrain = Terrain::new(&field).with_voids(Voids::Bridged);
        let (shown, Summary { min, max, .. }) = (surface(&terrain), terrain.summary);
        for (i, is_absent) in (0..).zip(flooded(&field)) {
            let (sample, given) = (uvec2(i % field.size.x, i / field.size.x), field.heights[i as usize]);
            let height = shown.heights[i as usize];
            assert_eq!(height.is_nan(), is_absent, "at {sample} of {}", field.size);
            assert!(is_absent || (min..=max).contains(&height) && (given.is_nan() || given == height));
            if i % 7 == 0 {
                assert_eq!(terrain.height(sample).to_bits(), height.to_bits());
                assert!(
                    terrain.is_bridged_at(sample.as_dvec2() * field.spacing) || !given.is_nan() || {
                        // A bridge's last sample may lie on no triangle that is whole.
                        terrain.height_at(sample.as_dvec2() * field.spacing).is_none()
                    }
                );
            }
        }
    }
}

#[test]
fn a_bridge_follows_the_slope_around_it() {
    let slope = Heightfield::from_fn(uvec2(600, 600), DVec2::ONE, |x, z| x as f32 * 0.3 - z as f32 * 0.4);
    for radius in [0.5, 3.0, 20.0, 200.0] {
        let field = voided(slope.clone(), |x, z| uvec2(x, z).as_vec2().distance(glam::vec2(256.0, 301.0)) < radius);
        let shown = surface(&Terrain::new(&field).with_voids(Voids::Bridged));
        let worst = shown.heights.iter().zip(&slope.heights).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        assert!(worst < 0.1 * radius, "{worst} m off in a void of radius {radius}");
    }
}

#[test]
fn exact_meshes_cover_the_surface_and_nothing_else() {
    let mut random = Rng::with_seed(4);
    for (field, voids) in shapes().iter().flat_map(|field| [(field, Voids::Holes), (field, Voids::Bridged)]) {
        let (terrain, eye) = (Arc::new(Terrain::new(field).with_voids(voids)), random_eye(field, &mut random));
        let shown = surface(&terrain);
        let mesh =
            Mesh::weld(&terrain.grid, &Mesher::new(terrain.clone(), height_test_alone(3.0), 1.0).update(eye), 1.0);
        assert!(worst_pixel_error(&shown, &mesh, 1.0, eye) <= 3.0, "{voids:?} on {}", field.size);
        assert!(outline(corners(&mesh)) == outline(full_detail(&shown)), "{voids:?} on {}", field.size);
    }
}

#[test]
fn masked_meshes_keep_the_pixel_error_with_no_crack_and_tell_which_blocks_have_holes() {
    let mut random = Rng::with_seed(5);
    for field in all_fields() {
        for (voids, pixel_error, normal_test) in [(Voids::Holes, 1.0, true), (Voids::Bridged, 6.0, false)] {
            let (terrain, eye) = (Arc::new(Terrain::new(&field).with_voids(voids)), random_eye(&field, &mut random));
            let shown = surface(&terrain);
            let goal = view(Detail { pixel_error, normal_test, ..Detail::default() });
            let patches = Mesher::masked(terrain.clone(), goal, 2.0).update(eye);
            let mesh = Mesh::weld(&terrain.grid, &patches, 2.0);
            let case = format!("{voids:?} on {} from {eye}", field.size);

            let mut unmet = shown.heights.clone();
            for_each_covered(&mesh, |sample, height| {
                if sample.cmplt(field.size).all() && !shown.at(sample.x, sample.y).is_nan() {
                    let (truth, place) =
                        (f64::from(shown.at(sample.x, sample.y)) * 2.0, sample.as_dvec2() * field.spacing);
                    let error = (height - truth).abs() * FOCAL_LENGTH / eye.distance(dvec3(place.x, truth, place.y));
                    assert!(error <= pixel_error, "{error} px at {sample}, {case}");
                    unmet[(sample.y * field.size.x + sample.x) as usize] = f32::NAN;
                }
            });
            // The far side of an open edge is no part of the surface.
            let (open, _) = outline(corners(&mesh));
            for [a, b, c] in full_detail(&shown) {
                assert!(
                    [a, b, c].iter().all(|at| unmet[(at.y * field.size.x as i32 + at.x) as usize].is_nan()),
                    "{case}"
                );
                assert!([[b, a], [c, b], [a, c]].iter().all(|edge| !open.contains(&edge.map(Into::into))), "{case}");
            }
            for block in patches.iter().flat_map(|patch| &patch.blocks).filter(|block| block.cover != Cover::Holed) {
                let [first, last] = [block.bounds.min, block.bounds.max].map(|corner| corner.xz().as_uvec2());
                let mut rows = (first.y..=last.y).map(|row| &shown.row(row)[first.x as usize..=last.x as usize]);
                assert!(rows.all(|row| row.iter().all(|height| !height.is_nan())), "a hole at {first}, {case}");
            }
        }
    }
}

#[test]
fn masked_updates_give_the_mesh_that_a_fresh_start_does() {
    let mut random = Rng::with_seed(6);
    let terrain = Arc::new(Terrain::new(&shapes()[4]));
    let fresh = || Mesher::masked(terrain.clone(), height_test_alone(4.0), 1.0);
    let (mut mesher, mut eye) = (fresh(), dvec3(1000.0, 300.0, 1000.0));
    for _ in 0..100 {
        eye += (dvec3(random.f64(), random.f64(), random.f64()) - 0.5) * 2_f64.powf(random.f64() * 11.0 - 3.0);
        let (updated, fresh) = (mesher.update(eye), fresh().update(eye));
        assert!(updated.len() == fresh.len() && updated.iter().zip(&fresh).all(|(a, b)| a.has_same_mesh(b)), "{eye}");
    }
}

#[test]
fn voids_and_odd_borders_add_at_most_a_quarter_to_the_triangles() {
    let whole = rough(uvec2(1025, 1025), 8);
    let fields = [
        whole.clone(),
        voided(whole.clone(), |x, z| by_chance(0.01, x, z)),
        voided(whole.clone(), |x, z| by_chance(0.12, x / 13, z / 13)),
        voided(whole.clone(), |x, z| by_chance(0.5, x / 5, z / 5)),
        voided(whole.clone(), |x, z| x + z % 90 > 950),
        Heightfield::from_fn(uvec2(1024, 1022), whole.spacing, |x, z| whole.at(x, z)),
    ];
    for voids in [Voids::Bridged, Voids::Holes] {
        let terrains = fields.each_ref().map(|field| Arc::new(Terrain::new(field).with_voids(voids)));
        for eye in [dvec3(1500.0, 2000.0, 7000.0), dvec3(2800.0, 500.0, 2500.0)] {
            let counts = terrains.each_ref().map(|terrain| {
                let patches = Mesher::masked(terrain.clone(), view(Detail::default()), 1.0).update(eye);
                patches.iter().map(|patch| patch.triangles.len()).sum::<usize>()
            });
            assert!(counts.iter().all(|&count| count * 4 <= counts[0] * 5), "{counts:?} with {voids:?} from {eye}");
        }
    }
}

#[test]
fn rays_meet_bridges_and_pass_through_holes() {
    let mut random = Rng::with_seed(7);
    for (field, voids) in shapes().iter().flat_map(|field| [(field, Voids::Holes), (field, Voids::Bridged)]) {
        let terrain = Terrain::new(field).with_voids(voids);
        for _ in 0..2000 {
            let place = dvec2(random.f64(), random.f64()) * terrain.grid.extent();
            let hit = terrain.cast_ray(dvec3(place.x, 5000.0, place.y), DVec3::NEG_Y, 1.0).map(|t| 5000.0 - t);
            let ground = terrain.height_at(place);
            assert!(hit.zip(ground).map_or(hit == ground, |(hit, ground)| (hit - ground).abs() < 1e-6), "at {place}");
        }
    }
}

#[test]
fn only_tiles_with_a_surface_are_held() {
    let hills = rough(uvec2(100, 100), 9);
    let field = Heightfield::from_fn(uvec2(3000, 3000), DVec2::ONE, |x, z| match (x / 100, z / 100) {
        (0, 0) | (20, 20) => hills.at(x % 100, z % 100),
        _ => f32::NAN,
    });
    let terrain = Terrain::new(&field);
    assert!(terrain.tiles.count() < 40, "{} tiles", terrain.tiles.count());
    assert_eq!(terrain.footprint(), [UVec2::ZERO, UVec2::splat(2099)]);
    let [low, high] = terrain.subject();
    assert!((90.0..100.0).contains(&(high - low).xz().max_element()), "{low} to {high}");
    assert!(terrain.height_at((low + high).xz() / 2.0).is_some());
}

#[test]
fn a_strip_has_a_part_as_its_subject_and_a_square_has_all() {
    let [low, high] = Terrain::new(&rough(uvec2(20_000, 60), 1)).subject();
    assert!(high.x - low.x < 2000.0 && low.x > 20_000.0 && high.z - low.z > 280.0, "{low} to {high}");
    let square = Terrain::new(&rough(uvec2(200, 300), 1));
    let [low, high] = square.subject();
    assert_eq!(((high - low).xz(), high.y), (square.grid.extent(), square.summary.max.into()));
}

#[test]
fn a_stray_sample_is_left_out_of_the_robust_range_and_a_peak_is_not() {
    let mut field = rough(uvec2(300, 200), 2);
    let Summary { min, max, .. } = field.summary().unwrap();
    assert_eq!(Terrain::new(&field).robust_range(), [min, max]);
    for (at, stray) in [(0, 32_767.0), (128 * 300 + 128, -9000.0), (128 * 300 + 129, -9000.0), (777, 1e30)] {
        field.heights[at] = stray;
    }
    let terrain = Terrain::new(&field);
    let [low, high] = terrain.robust_range();
    assert!((low - min).abs().max((high - max).abs()) < 0.05 * (max - min), "{low} to {high} for {min} to {max}");
    assert_eq!([terrain.summary.min, terrain.summary.max], [-9000.0, 1e30]);

    let cone = |x, z| (500.0 - 20.0 * uvec2(x, z).as_vec2().distance(glam::vec2(101.0, 77.0))).max(0.0);
    assert_eq!(Terrain::new(&Heightfield::from_fn(uvec2(900, 900), DVec2::ONE, cone)).robust_range(), [0.0, 500.0]);
}
