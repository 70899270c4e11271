//! Thinned meshes, against every sample.

use super::*;

fn fitter(field: &Heightfield, exaggeration: f64) -> MeshFitter {
    MeshFitter::new(Terrain::new(field).into(), exaggeration, usize::MAX)
}

fn worst_error(field: &Heightfield, mesh: &Mesh, exaggeration: f64) -> f64 {
    let mut worst = 0.0_f64;
    for_each_covered(mesh, |sample, shown| {
        let truth = f64::from(field.at(sample.x, sample.y)) * exaggeration;
        assert!(!truth.is_nan(), "a void at {sample} is covered");
        worst = worst.max((shown - truth).abs());
    });
    worst
}

#[test]
fn a_thinned_mesh_keeps_its_error_and_its_outline_with_far_fewer_triangles() {
    let mut triangles = [0, 0];
    for (number, field) in fields().iter().enumerate() {
        let exaggeration = [1.0, 2.0][number % 2];
        let (mut fitter, whole) = (fitter(field, exaggeration), outline(full_detail(field)));
        for error in [0.0, 1.0, 12.0].into_iter().skip(usize::from(field.heights.len() > 100_000)) {
            let mesh = fitter.within(error, &|_| ()).unwrap();
            let worst = worst_error(field, &mesh, exaggeration);
            let quadtree = fitter.quadtree(Goal::HeightError(error), DVec3::ZERO).unwrap();
            // With no error allowed, the quadtree may be off by the last bit of a height.
            let allowed = if error == 0.0 { worst_error(field, &quadtree, exaggeration) } else { error };
            assert!(worst <= allowed + 1e-9, "{worst} m in terrain {number}, for {error}");
            assert!(outline(corners(&mesh)) == whole, "terrain {number}, for {error}");
            if error > 0.0 {
                triangles[0] += quadtree.triangles.len();
                triangles[1] += mesh.triangles.len();
            }
        }
    }
    assert!(triangles[1] * 5 < triangles[0] * 2, "{triangles:?}");
}

#[test]
fn a_budget_of_triangles_is_all_but_used_up_and_its_error_is_true() {
    let field = rough(uvec2(200, 150), 5);
    let count = |mesh: &Mesh| mesh.triangles.len();
    for most in [300, 5000] {
        let (mesh, error) = fitter(&field, 1.0).at_most(most, count, &|_| ()).unwrap();
        assert!((most * 9 / 10..=most).contains(&count(&mesh)), "{} of {most}", count(&mesh));
        assert!((error * 0.98..=error).contains(&worst_error(&field, &mesh, 1.0)));
        assert_eq!(fitter(&field, 1.0).within(error, &|_| ()).unwrap().triangles, mesh.triangles);
    }
    assert_eq!(fitter(&field, 1.0).at_most(1_000_000, count, &|_| ()).unwrap().1, 0.0);
    let holed = with_voids(field, 1);
    assert!(matches!(fitter(&holed, 1.0).at_most(10, count, &|_| ()), Err(FittingError::TooFew(11..))));
}
