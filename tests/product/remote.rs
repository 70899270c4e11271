//! Data by URL, from a real nginx and from a server that misbehaves, held to what the same data gives from the disk.

mod cogs;
mod secrecy;
mod tiles;
mod window;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use image::RgbImage;

use crate::{Home, gdal};

/// Of `land.tif`, whose samples are 10 m apart. Its coarsest overview that is used has 400.
const SIDE: usize = 3200;
/// A view across it, from just above one of its samples.
const VIEW: &str = "--eye 12000,1500,14000 --look-at 16000,900,17000";

/// A folder with two COGs by GDAL: `land.tif`, and `photo.tif` of the same ground.
static SURVEY: LazyLock<PathBuf> = LazyLock::new(|| {
    let (home, folder) = (Home::new(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("survey"));
    let cog = "gdal_translate -q -of COG -co BLOCKSIZE=256 -co COMPRESS=DEFLATE -co LEVEL=1 -co RESAMPLING=AVERAGE \
               -a_srs EPSG:32631 -a_ullr 350000 4740000 382000 4708000";
    let heights = (0..SIDE * SIDE).flat_map(|i| land_height(i % SIDE, i / SIDE).to_le_bytes());
    home.write("land.bil", Vec::from_iter(heights));
    home.write("land.hdr", format!("nrows {SIDE}\nncols {SIDE}\nnbits 16\npixeltype signedint\nbyteorder I\n"));
    gdal(&home, &format!("{cog} -co PREDICTOR=YES -mo TIFFTAG_COPYRIGHT=Surveyors land.bil land.tif"));
    let colour = |x: u32, y: u32| [40 + x / 50 % 2 * 180, 40 + y / 50 % 2 * 180, 40 + x / 8].map(|level| level as u8);
    RgbImage::from_fn(1600, 1600, |x, y| colour(x, y).into()).save(home.path("photo.bmp")).unwrap();
    gdal(&home, &format!("{cog} photo.bmp photo.tif"));
    std::fs::create_dir_all(&folder).unwrap();
    for name in ["land.tif", "photo.tif"] {
        std::fs::copy(home.path(name), folder.join(name)).unwrap();
    }
    folder
});

/// Hills, with ripples that the overviews lose.
fn land_height(column: usize, row: usize) -> i16 {
    let wave = |at: usize, length: usize| 1.0 - (2.0 * (at % length) as f32 / length as f32 - 1.0).powi(2);
    (600.0 + 500.0 * wave(column, 410) * wave(row, 530) + 12.0 * wave(column + row / 3, 23) * wave(row, 17)) as i16
}

/// With `land.tif` and `photo.tif`.
fn home_with_survey() -> Home {
    let home = Home::new();
    home.copy_files(&SURVEY);
    home
}

fn picture(home: &Home, arguments: &str) -> RgbImage {
    home.stats(arguments);
    home.picture("out.png")
}

/// The share of pixels that plainly differ.
fn unlike(a: &RgbImage, b: &RgbImage) -> f64 {
    assert_eq!(a.dimensions(), b.dimensions());
    let differs = |(a, b): &(&image::Rgb<u8>, &image::Rgb<u8>)| (0..3).any(|i| a[i].abs_diff(b[i]) > 24);
    a.pixels().zip(b.pixels()).filter(differs).count() as f64 / a.pixels().len() as f64
}
