//! Every format of image, whole and damaged, and what is kept of each.

use std::io::Cursor;

use glam::UVec2;
use image::{DynamicImage, ImageFormat};
use serde_json::json;

use super::gltf::{data_uri, edited, gltf};
use super::*;
use crate::scene::mips::MipChain;
use crate::scene::{Magnification, StreamedTexture};

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)).unwrap()
}

fn encoded(image: &DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn noise(width: u32, height: u32) -> DynamicImage {
    let mut rng = fastrand::Rng::with_seed(1);
    Texture::from_fn(width, height, |_, _| rng.u32(..).to_le_bytes().into()).into()
}

fn with_texture(folder: &Folder, name: &str, bytes: &[u8]) -> PathBuf {
    folder.write(name, bytes);
    folder.write("m.mtl", format!("newmtl m\nmap_Kd {name}"));
    folder.write("m.obj", "mtllib m.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3")
}

/// The texture, or the warning.
fn texture_of(name: &str, bytes: &[u8]) -> Result<Texture, String> {
    let Model { scene, warnings, .. } = read(&with_texture(&Folder::new(), name, bytes), Up::Y, &|_| ()).unwrap();
    scene.textures().first().cloned().ok_or_else(|| warnings.concat())
}

fn decoded(bytes: Vec<u8>) -> Result<(), FileError> {
    texture::decode(bytes, Path::new("a"), &mut |_, _| ())
}

#[test]
fn every_kind_of_pixel_is_what_the_image_crate_makes_of_it() {
    let image = noise(37, 5);
    let kinds: [DynamicImage; 6] = [
        image.to_luma8().into(),
        image.to_luma_alpha8().into(),
        image.to_rgb8().into(),
        image.to_rgba8().into(),
        image.to_luma16().into(),
        image.to_rgba16().into(),
    ];
    let others = ["jpg", "bmp", "tga", "webp"].map(|extension| (&kinds[2], extension));
    for (image, extension) in kinds.iter().map(|image| (image, "png")).chain(others) {
        let format = ImageFormat::from_extension(extension).unwrap();
        let bytes = encoded(image, format);
        let expected = image::load_from_memory_with_format(&bytes, format).unwrap().into_rgba8();
        assert!(texture_of(&format!("a.{extension}"), &bytes).unwrap() == expected, "{:?} {extension}", image.color());
    }
    let mut paletted = Vec::new();
    let mut encoder = ::png::Encoder::new(&mut paletted, 3, 1);
    encoder.set_color(::png::ColorType::Indexed);
    encoder.set_depth(::png::BitDepth::Two);
    encoder.set_palette(vec![1, 2, 3, 4, 5, 6]);
    encoder.set_trns(vec![7]);
    encoder.write_header().unwrap().write_image_data(&[0b0100_0100]).unwrap();
    assert_eq!(*texture_of("a.png", &paletted).unwrap(), [4, 5, 6, 255, 1, 2, 3, 7, 4, 5, 6, 255]);
}

/// GDAL wrote them, from this pattern. A sensor's few levels are stretched in a drape, but here they are dark.
#[test]
fn a_tiff_has_its_colours_over_its_whole_range() {
    let colour = |x: u32, y: u32| [10 * x + 20, 10 * y + 30, 200 - 5 * x].map(|level| level as u8);
    for (name, alpha) in [("rgb", 255), ("rgba", 255), ("u16", 255), ("premultiplied", 153)] {
        let texture = texture_of("misnamed.png", &fixture(&format!("photo-{name}.tif"))).unwrap();
        for (x, y, texel) in texture.enumerate_pixels().filter(|(.., texel)| texel[3] > 0) {
            let is_close = colour(x, y).into_iter().zip(texel.0).all(|(right, found)| right.abs_diff(found) <= 1);
            assert!(is_close && texel[3] == alpha, "{name}: {texel:?} at {x}, {y}");
        }
        assert_eq!(texture.pixels().filter(|texel| texel[3] == 0).count(), usize::from(name == "rgba"));
    }
    let dark = texture_of("a.tif", &fixture("photo-sensor.tif")).unwrap();
    assert!(dark.pixels().all(|texel| texel[0] < 64 && texel[3] == 255));
}

#[test]
fn ktx2_is_what_the_reference_transcoder_makes_of_it() {
    for name in ["ramp-etc1s", "ramp-uastc"] {
        let [mut expected, alphas] = ["rgb", "a"]
            .map(|part| image::load_from_memory(&fixture(&format!("{name}-{part}.png"))).unwrap().into_rgba8());
        expected.pixels_mut().zip(alphas.pixels()).for_each(|(texel, alpha)| texel[3] = alpha[0]);
        let model = gltf(&[
            ("/extensionsUsed", json!(["KHR_texture_basisu"])),
            ("/extensionsRequired", json!(["KHR_texture_basisu"])),
            ("/textures/0", json!({"extensions": {"KHR_texture_basisu": {"source": 0}}})),
            ("/images/0/uri", data_uri(&fixture(&format!("{name}.ktx2"))).into()),
        ]);
        let Model { scene, warnings, .. } = model.unwrap();
        assert!(scene.textures() == [expected] && warnings.is_empty(), "{name}: {warnings:?}");
    }
}

#[test]
fn an_image_that_is_not_read_gets_a_warning_that_says_why() {
    let uastc = |at: usize, word: u32| {
        let mut bytes = fixture("ramp-uastc.ktx2");
        bytes[at..][..4].copy_from_slice(&word.to_le_bytes());
        bytes
    };
    for (bytes, cause) in [
        (uastc(12, 43), "Vulkan's format 43"),
        (uastc(32, 3), "several images"),
        (uastc(20, 1 << 30), "cannot decode"),
        (uastc(100, 1 << 20), "damaged"),
        (b"8BPS\0\x01".to_vec(), "Photoshop"),
        (b"DDS |\0\0\0".to_vec(), "Dds"),
    ] {
        let warning = texture_of("a.ktx2", &bytes).unwrap_err();
        assert!(warning.contains(cause) && warning.contains("a.ktx2"), "{warning}");
    }
}

#[test]
fn a_damaged_image_never_panics_and_one_cut_short_is_refused() {
    let png = encoded(&noise(9, 9), ImageFormat::Png);
    for good in [fixture("ramp-etc1s.ktx2"), fixture("ramp-uastc.ktx2"), fixture("photo-rgba.tif"), png] {
        assert!((0..good.len() - 24).step_by(7).all(|length| decoded(good[..length].to_vec()).is_err()));
        let mut rng = fastrand::Rng::with_seed(2);
        let altered = (0..COPIES).map(|_| {
            let mut bytes = good.clone();
            (0..rng.u32(1..4)).for_each(|_| bytes[rng.usize(..good.len())] = rng.u8(..));
            bytes
        });
        let refused = altered.filter(|bytes| decoded(bytes.clone()).is_err()).count();
        assert!(refused > 50, "{refused}");
    }
}

#[test]
fn only_coarse_levels_are_kept_and_the_finer_are_read_again_or_reported_lost() {
    let (folder, image) = (Folder::new(), noise(100, 61));
    let bytes = encoded(&image, ImageFormat::Png);
    let opened = read_with(&with_texture(&folder, "a.png", &bytes), None, Instancing::Keep, 5000, &|_| ()).unwrap();
    let (texture, chain) = (&opened.textures[0], MipChain::new(image.into_rgba8()));
    assert!(opened.model.scene.textures().is_empty() && texture.source.compressed() == Ok(Some(bytes)));
    assert_eq!((texture.size, texture.level()), (UVec2::new(100, 61), 2));
    for level in 0..7 {
        assert!(texture.at_level(level).unwrap().mips.levels() == &chain.levels()[level as usize..]);
    }
    folder.write("a.png", png(&[[0; 4]; 3]));
    assert!(texture.at_level(1).is_err_and(|error| error.cause.contains("size has changed")));
    assert!(
        StreamedTexture::held(Texture::new(0, 0)).source.decode(0, &mut |_, row| assert_eq!(row, [[255; 4]])).is_ok()
    );
}

#[test]
fn an_image_may_be_crisp_on_one_material_and_smooth_on_another() {
    let mut document = edited(&[("/samplers/0/magFilter", json!(9728))]);
    let texture = super::gltf::add(&mut document, "textures", json!({"source": 0}));
    let smooth = json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": texture}}});
    let mut primitive = document["meshes"][0]["primitives"][0].clone();
    primitive["material"] = super::gltf::add(&mut document, "materials", smooth).into();
    super::gltf::add(&mut document["meshes"][0], "primitives", primitive);
    let folder = Folder::new();
    let opened = read_with(&folder.write("a.gltf", document.to_string()), None, Instancing::Keep, 0, &|_| ()).unwrap();
    let filters =
        opened.model.scene.materials().iter().map(|it| opened.textures[it.texture.unwrap() as usize].magnification);
    assert!(filters.eq([Magnification::Nearest, Magnification::Linear]));
}
