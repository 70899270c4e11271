//! Every style, mode and overlay, against the reference pictures that `tests/pictures/cases.txt` lists.
//!
//! After a change that is meant to be seen, `BILLOD_RECORD_PICTURES=1 scripts/test pictures` records them anew. Look at
//! them before you commit.
//!
//! `adapter.txt` names the build of llvmpipe that drew them. Other builds draw faces alike but lines differently, so
//! there a picture with lines is held only to a mean.
//!
//! With `BILLOD_PICTURES_TO=FOLDER`, as `scripts/try-adapter` sets it, billod chooses its adapter, every picture is held
//! only to that mean, and all are kept.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{Pixel, RgbImage};

use crate::{Home, asset};

/// In levels of 255, of the channel that differs most.
#[derive(Clone, Copy)]
struct Limits {
    /// Catches a crack.
    pixel: u8,
    /// Catches a tint.
    mean: f64,
}

const STRICT: Limits = Limits { pixel: 12, mean: 0.5 };
const LOOSE: Limits = Limits { pixel: u8::MAX, mean: 3.0 };

fn in_references(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pictures").join(name)
}

fn reference(name: &str) -> Result<RgbImage, String> {
    let read = image::open(in_references(name)).map_err(|error| format!("no reference: {error}"))?;
    Ok(read.into_rgb8())
}

fn compare(actual: &RgbImage, expected: &RgbImage, limits: Limits) -> Result<(), String> {
    if actual.dimensions() != expected.dimensions() {
        return Err(format!("the size is {:?}, not {:?}", actual.dimensions(), expected.dimensions()));
    }
    let pairs = actual.pixels().zip(expected.pixels());
    let differences: Vec<u8> = pairs.map(|(a, b)| a.map2(b, u8::abs_diff).0.into_iter().fold(0, u8::max)).collect();
    let wrong = differences.iter().filter(|&&difference| difference > limits.pixel).count();
    let mean = differences.iter().copied().map(f64::from).sum::<f64>() / differences.len() as f64;
    if wrong > 0 || mean > limits.mean {
        return Err(format!("{wrong} pixels are off by more than {}, and the mean by {mean:.2}", limits.pixel));
    }
    Ok(())
}

/// Returns the picture, and the adapter's name.
fn draw(home: &Home, arguments: &str, adjust: impl FnOnce(&mut Command)) -> Result<(RgbImage, String), String> {
    let mut command = home.billod(&format!("render --size 240x135 -o out.png --stats out.json {arguments}"));
    adjust(&mut command);
    let output = command.output().unwrap();
    if !output.status.success() {
        return Err(format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr).replace('\n', " ")));
    }
    let stats: serde_json::Value = serde_json::from_slice(&home.read("out.json")).unwrap();
    let adapter = stats["adapter"].as_str().unwrap().split(" on ").next().unwrap();
    Ok((home.picture("out.png"), format!("{adapter}\n")))
}

/// Draws with Mesa's software drivers, even where there is a GPU, and under Vulkan's validation layers.
fn check_on_llvmpipe(home: &Home, name: &str, arguments: &str) -> Result<(), String> {
    let backend = if name.starts_with("opengl") { "gl" } else { "vulkan" };
    let (actual, adapter) = draw(home, arguments, |command| {
        command.env("WGPU_BACKEND", backend).env("VK_LOADER_DRIVERS_SELECT", "lvp*").env("LIBGL_ALWAYS_SOFTWARE", "1");
        home.validating()(command);
    })?;
    assert!(adapter.starts_with("llvmpipe"), "the references are llvmpipe's, but {adapter} drew");
    let file_name = format!("{name}.png");
    if std::env::var_os("BILLOD_RECORD_PICTURES").is_some() {
        save(&actual, &in_references(&file_name));
        std::fs::write(in_references("adapter.txt"), &adapter).unwrap();
    }
    if let Some(fault) = (backend == "vulkan").then(|| home.validation_faults().pop()).flatten() {
        return Err(format!("the validation layers say{fault}"));
    }
    let has_lines = ["wireframe", "overlay", "contacts"].iter().any(|word| arguments.contains(word));
    let is_other_build = adapter != std::fs::read_to_string(in_references("adapter.txt")).unwrap();
    let limits = if has_lines && is_other_build { LOOSE } else { STRICT };
    reference(&file_name).and_then(|expected| compare(&actual, &expected, limits)).map_err(|fault| {
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(file_name);
        save(&actual, &kept);
        format!("{fault}; see {}", kept.display())
    })
}

fn check_on_any_adapter(home: &Home, name: &str, arguments: &str, folder: &Path) -> Result<(), String> {
    let (actual, _) = draw(home, arguments, |_| ())?;
    let file_name = format!("{name}.png");
    save(&actual, &folder.join(&file_name));
    compare(&actual, &reference(&file_name)?, LOOSE)
}

fn save(picture: &RgbImage, path: &Path) {
    let file = File::create(path).unwrap();
    picture
        .write_with_encoder(PngEncoder::new_with_quality(file, CompressionType::Best, FilterType::Adaptive))
        .unwrap();
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Mesa's software drivers, which drew the references")]
fn every_picture_matches_its_reference() {
    let home = Home::new();
    home.write("museum.plan", asset("museum.plan"));
    home.copy_files(&in_references("inputs"));

    let cases = std::fs::read_to_string(in_references("cases.txt")).unwrap();
    let mut failures = Vec::new();
    for line in cases.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(arguments) = line.strip_prefix("$ ") {
            home.succeeds(arguments);
            continue;
        }
        let (name, arguments) = line.split_once(':').unwrap();
        let verdict = match std::env::var_os("BILLOD_PICTURES_TO") {
            None => check_on_llvmpipe(&home, name, arguments),
            Some(_) if name.starts_with("opengl") => continue,
            Some(folder) => check_on_any_adapter(&home, name, arguments, folder.as_ref()),
        };
        println!("picture {name}: {}", verdict.as_ref().err().map_or("close", String::as_str));
        failures.extend(verdict.err().map(|fault| format!("{name}: {fault}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_comparison_catches_a_crack_of_one_pixel_and_a_faint_tint() {
    let whole = reference("style-natural.png").unwrap();
    let (sky, ground) = (whole[(2, 50)], whole[(120, 120)]);
    let with_pixel = |colour| {
        let mut picture = whole.clone();
        picture[(120, 120)] = colour;
        compare(&picture, &whole, STRICT)
    };
    assert!(with_pixel(sky).is_err());
    // With antialiasing, the sky may show in only one of the pixel's four samples.
    assert!(with_pixel(ground.map2(&sky, |ground, sky| ground / 4 * 3 + sky / 4)).is_err());
    assert_eq!(with_pixel(ground.map(|level| level + 2)), Ok(()));

    assert!(compare(&image::imageops::brighten(&whole, 1), &whole, STRICT).is_err());
    assert!(reference("never-recorded.png").is_err());
}
