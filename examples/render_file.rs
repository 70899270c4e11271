//! Draws files from two headings.

use billod::viewer::Viewer;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Any terrains and models. With none, the demo.
    let files: Vec<_> = std::env::args_os().skip(1).collect();
    let mut viewer = Viewer::open(&files, &[("size", "640x360"), ("look.contours", "on")])?;
    viewer.picture()?.save("first.png")?;

    viewer.camera().heading += 30_f64.to_radians();
    viewer.picture()?.save("turned.png")?;
    Ok(())
}
