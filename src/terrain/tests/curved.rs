//! Meshes on the ellipsoid, against each sample's true position.

use super::*;
use crate::terrain::samples::{Truth, eyes_over, in_every_system};

#[test]
fn the_pixel_error_holds_on_the_ellipsoid_and_meshes_are_watertight() {
    let mut random = Rng::with_seed(8);
    for (number, field) in in_every_system().iter().enumerate() {
        let (terrain, truth) = (Arc::new(Terrain::new(field)), Truth::new(field.map.unwrap()));
        let (surface, exaggeration) = (Arc::new(terrain.surface().unwrap()), [1.0, 6.0][number % 2]);
        let samples = (0..field.size.y).flat_map(|row| (0..field.size.x).map(move |column| uvec2(column, row)));
        let points = samples.map(|at| truth.point(at.as_dvec2(), f64::from(field.at(at.x, at.y)) * exaggeration));
        let points = Vec::from_iter(points);
        let true_point = |sample: IVec2| points[(sample.y * field.size.x as i32 + sample.x) as usize];
        let whole = outline(full_detail(field));

        let new_mesher = || {
            Mesher::new(terrain.clone(), height_test_alone(1.0), exaggeration).curved(
                surface.clone(),
                exaggeration,
                0.0,
            )
        };
        let (mut mesher, mut worst, mut fewest) = (new_mesher(), 0.0_f64, usize::MAX);
        for (turn, eye) in eyes_over(field, 15, &mut random).into_iter().enumerate() {
            let eye = eye.with_y(eye.y * exaggeration);
            let mesh = Mesh::weld(&terrain.grid, &mesher.update(eye), exaggeration);
            let true_eye = truth.point(eye.xz() / field.spacing, eye.y);
            for corners in corners(&mesh) {
                for_each_under(corners, |sample, weights| {
                    let shown: DVec3 = (0..3).map(|i| true_point(corners[i]) * weights[i]).sum();
                    let error =
                        shown.distance(true_point(sample)) * FOCAL_LENGTH / true_eye.distance(true_point(sample));
                    assert!(error <= 1.0, "{error} px at {sample} of terrain {number}, from {eye}");
                    worst = worst.max(error);
                });
            }
            fewest = fewest.min(mesh.triangles.len());
            if turn % 3 == 0 {
                assert!(outline(corners(&mesh)) == whole, "terrain {number}, from {eye}");
                let fresh = Mesh::weld(&terrain.grid, &new_mesher().update(eye), exaggeration);
                assert_eq!(fresh.triangles.len(), mesh.triangles.len());
            }
        }
        // The bound is not met by simply drawing everything.
        assert!(worst > 0.4 && fewest < points.len() / 4, "terrain {number}: {worst} px, {fewest} triangles");
    }
}

#[test]
fn a_surface_is_where_its_projection_says_and_finds_its_samples_again() {
    let mut random = Rng::with_seed(9);
    for (number, field) in in_every_system().iter().enumerate() {
        let (surface, truth) = (Terrain::new(field).surface().unwrap(), Truth::new(field.map.unwrap()));
        assert_eq!([surface.goes_round(), surface.is_globe()], [number == 1 || number == 5, number == 1]);
        assert_eq!(surface.is_wide(), ![0, 3, 4].contains(&number), "terrain {number}");
        for _ in 0..300 {
            let sample = dvec2(random.f64(), random.f64()) * (field.size - 1).as_dvec2();
            let point = surface.point(sample, 0.0);
            assert!(point.distance(truth.point(sample, 0.0)) < (field.spacing.x * 2e-4).clamp(2e-3, 0.5));
            let found = surface.sample(surface.place(sample)).unwrap();
            assert!(surface.point(found, 0.0).distance(point) < 1e-4, "{sample} of terrain {number} is at {found}");
        }
    }
}

#[test]
fn neighbouring_patches_get_the_same_bits_for_the_vertices_that_they_share() {
    for field in in_every_system() {
        let surface = Terrain::new(&field).surface().unwrap();
        let mut coarse = surface.lattice(UVec2::ZERO, 2, 129);
        let mut fine = surface.lattice(uvec2(128, 0), 1, 129);
        for step in 0..=64 {
            for [x, y] in [[0, step], [step, 64], [step, 0]] {
                assert_eq!(coarse.foot([64 + x, y]), fine.foot([2 * x, 2 * y]));
            }
        }
    }
}
