//! Meshes a heightfield for a moving camera, and counts what an engine would have to upload.

use std::sync::Arc;

use billod::glam::{DVec2, dvec3, uvec2};
use billod::terrain::{Detail, Goal, Heightfield, HeightfieldError, Mesher, Terrain};

fn main() -> Result<(), HeightfieldError> {
    let hills = |column: u32, row: u32| (column as f32 * 0.02).sin() * (row as f32 * 0.03).cos() * 80.0;
    let terrain = Arc::new(Terrain::try_new(&Heightfield::from_fn(uvec2(2000, 1500), DVec2::splat(4.0), hills))?);

    // One pixel of error, in a picture 1080 high with a 60° field of view.
    let goal = Goal::View { detail: Detail::default(), focal_length: 540.0 / 30_f64.to_radians().tan() };
    let (mut mesher, mut shown) = (Mesher::new(terrain, goal, 1.0), Vec::new());
    for step in 0..5 {
        let patches = mesher.update(dvec3(4000.0 + 10.0 * f64::from(step), 200.0, 3000.0));
        let new = patches.iter().filter(|patch| !shown.iter().any(|old| Arc::ptr_eq(old, patch))).count();
        let triangles: usize = patches.iter().map(|patch| patch.triangles.len()).sum();
        println!("{triangles} triangles in {} patches, {new} of them new", patches.len());
        shown = patches;
    }
    let (patch, vertex) = (&shown[0], shown[0].vertices[0]);
    let place = patch.sample(vertex).as_dvec2() * 4.0;
    println!("the first vertex stands at {:.1}", dvec3(place.x, vertex.height.into(), place.y));
    Ok(())
}
