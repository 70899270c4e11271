use std::io::Write;
use std::sync::Mutex;

use super::super::codec;
use super::*;
use crate::terrain::{Mark, TileParts};

#[track_caller]
fn assert_streams(desk: &Desk, path: PathBuf, options: &ReadOptions) {
    println!("{}", path.display());
    let files = [path];
    let (streamed, whole) = (desk.streamed(&files, options), desk.whole(&files, options));
    let described = describe(&files, options, &desk.ample()).unwrap();
    assert_eq!([&streamed.assumptions, &described.assumptions], [&whole.assumptions; 2]);
    assert_eq!((described.grid, described.summary.max), (whole.terrain.grid, whole.terrain.summary.max));
    assert_same(streamed.terrain, whole.terrain);
}

#[test]
fn a_compiled_terrain_is_the_one_in_memory() {
    let desk = Desk::new();
    for size in [uvec2(2, 2), uvec2(130, 3), uvec2(257, 257), uvec2(300, 701), uvec2(1100, 140)] {
        let field = land(size);
        let (source, out) = (desk.field("a.tif", &field), desk.path("a.billod"));
        assert_same(desk.open(&desk.field("b.billod", &field)).unwrap().terrain, Terrain::new(&field));
        compile(std::slice::from_ref(&source), &ReadOptions::default(), &out, QUIET.progress).unwrap();
        assert!(is_terrain(&out) && !is_terrain(&source));
        let compiled = open(&[out], &ReadOptions::default(), &desk.ample(), &QUIET).unwrap().terrain;
        assert!(compiled.is_paged() && heights(&compiled) == bits(&field.heights));
        assert_same(compiled, desk.whole(&[source], &ReadOptions::default()).terrain);
    }
    assert!(!desk.cache().exists());
}

#[test]
fn a_generated_row_is_made_once() {
    let (field, made) = (land(uvec2(300, 520)), Mutex::new(0));
    let fill = |row, heights: &mut [f32]| {
        *made.lock().unwrap() += 1;
        heights.copy_from_slice(field.row(row));
    };
    write_rows(&Desk::new().path("a.billod"), &field.grid(), &fill, QUIET.progress).unwrap();
    assert_eq!(made.into_inner().unwrap(), 520);
}

#[test]
fn every_test_file_streams() {
    let (desk, names) = (Desk::new(), names_in(&fixture("")));
    let is_terrain =
        |name: &&String| name.starts_with("same-") && [".tif", ".asc", ".png"].iter().any(|end| name.ends_with(end));
    assert!(names.iter().filter(is_terrain).count() > 20);
    for name in names.iter().filter(is_terrain) {
        assert_streams(&desk, fixture(name), &ReadOptions::default());
    }
}

#[test]
fn every_format_streams_across_many_bands() {
    let (desk, size, options) = (Desk::new(), uvec2(301, 301), ReadOptions::default());
    let field = land(size);
    let words: String =
        field.heights.iter().map(|height| format!("{} ", if height.is_nan() { -9999.0 } else { *height })).collect();
    let text = format!("ncols 301\nnrows 301\ncellsize 2\n{words}");
    let bare: Vec<_> = grey(size, level).iter().flat_map(|level| level.to_be_bytes()).collect();
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(format!("{text}{}", " ".repeat(1 << 20)).as_bytes()).unwrap();
    let pixel = |x, y| (height(x as u32, y as u32), 0.0_f32, 0.0_f32);
    exr::prelude::write_rgb_file(desk.path("a.exr"), 301, 301, pixel).unwrap();
    grey(size, level).save(desk.path("turned.png")).unwrap();
    desk.file("turned.pgw", "-2 0 0 3 5000 7000");
    let colour = |x, y| {
        let [_, red, green, blue] = ((height(x, y) * 10.0 + 1e5) as u32).to_be_bytes();
        [red, green, blue].into()
    };
    image::RgbImage::from_fn(301, 301, colour).save(desk.path("packed.png")).unwrap();
    for path in [
        desk.field("a.tif", &field),
        desk.field("a.png", &field),
        desk.file("a.asc", &text),
        desk.file("b.asc.gz", packed.finish().unwrap()),
        desk.file("a.r16", &bare),
        desk.file("N10E010.hgt", &bare),
        desk.path("a.exr"),
        desk.path("turned.png"),
        desk.path("packed.png"),
    ] {
        assert_streams(&desk, path, &options);
    }
    for name in ["a.tif", "b.asc.gz"] {
        assert!(heights(&desk.streamed(&[desk.path(name)], &options).terrain) == bits(&field.heights));
    }
    let expected = Heightfield::from_fn(size, DVec2::ONE, height);
    assert!(heights(&desk.streamed(&[desk.path("a.exr")], &options).terrain) == bits(&expected.heights));
}

#[test]
#[ignore = "needs the sample data"]
fn real_files_stream() {
    let folder = crate::testing::sample_data("elevation");
    for name in ["pyrenees_utm_f32_lzw_p3.tif", "mackay_sparse.tif", "mackay_Y.exr", "pyrenees_1025_16bit.png"] {
        assert_streams(&Desk::new(), folder.join(name), &ReadOptions::default());
    }
}

#[test]
fn previews_span_the_terrain_and_come_before_the_work_where_rows_can_be_skipped() {
    let (desk, size) = (Desk::new(), uvec2(41, 4097));
    let bare: Vec<_> = grey(size, level).iter().flat_map(|level| level.to_le_bytes()).collect();
    grey(size, level).save(desk.path("a.png")).unwrap();
    let options = ReadOptions {
        raw_width: Some(41),
        height_range: Some([0.0, 65535.0]),
        spacing: Some([2.0, 3.0]),
        ..Default::default()
    };
    for (path, count) in [(desk.file("a.r16", bare), 1), (desk.path("a.png"), 8)] {
        let (previews, done) = (Mutex::new(Vec::new()), Mutex::new(0.0));
        let progress = |share| assert!(std::mem::replace(&mut *done.lock().unwrap(), share) <= share);
        let preview = |field| previews.lock().unwrap().push((field, *done.lock().unwrap()));
        let events = Events { progress: &progress, preview: Some(&preview) };
        let terrain = open(&[path], &options, &desk.tiny(), &events).unwrap().terrain;
        let previews: Vec<(Terrain, f32)> = previews.into_inner().unwrap();
        assert!(previews.len() == count && previews[0].1 <= (count - 1) as f32 * 0.02);
        let (last, _) = &previews[count - 1];
        assert!(last.grid.extent().abs_diff_eq(terrain.grid.extent(), 1e-9));
        let expected = Heightfield::from_fn(uvec2(11, 1025), DVec2::ONE, |x, z| level(4 * x, 4 * z).into());
        assert!(heights(last) == bits(&expected.heights));
    }
}

#[test]
fn an_overview_serves_as_the_preview() {
    let (desk, previews) = (Desk::new(), Mutex::new(Vec::new()));
    let preview = |field| previews.lock().unwrap().push(field);
    let events = Events { preview: Some(&preview), ..QUIET };
    let terrain = open(&[fixture("same-cog.tif")], &ReadOptions::default(), &desk.tiny(), &events).unwrap().terrain;
    let previews: Vec<Terrain> = previews.into_inner().unwrap();
    let [preview] = &previews[..] else { panic!("{} previews", previews.len()) };
    assert!(preview.grid == terrain.grid && heights(preview) != heights(&terrain));
    assert!((preview.summary.mean - terrain.summary.mean).abs() < 5.0);
}

#[test]
fn any_heights_survive_the_codec() {
    let mut random = fastrand::Rng::with_seed(3);
    let kinds: [fn(&mut fastrand::Rng) -> f32; 7] = [
        |_| 0.0,
        |random| random.i16(..).into(),
        |random| random.f32() - 0.5,
        |random| 1000.0 + random.f32(),
        |random| [-0.0, 0.0, 1.0][random.usize(..3)],
        |random| f32::from_bits(random.u32(..1 << 24)),
        |random| Some(f32::from_bits(random.u32(..))).filter(|height| height.is_finite()).unwrap_or(f32::MAX),
    ];
    for (kind, voids) in kinds.into_iter().flat_map(|kind| [0.0, 0.3, 1.0].map(|voids| (kind, voids))) {
        let size = uvec2(random.u32(2..=65), random.u32(2..=65));
        let count = 3 * size.element_product();
        let heights = (0..count).map(|_| if random.f32() < voids { f32::NAN } else { kind(&mut random) }).collect();
        let bounds = (0..count).map(|_| [(); 3].map(|()| random.u8(..))).collect();
        let marks = (0..if voids > 0.0 { count } else { 0 }).map(|_| Mark(random.u8(..16))).collect();
        let parts = TileParts { size, heights, bounds, marks, spans: std::array::from_fn(|_| random.u8(..)) };
        let mut bytes = codec::encode(&parts);
        let back = codec::decode(&bytes, size).unwrap();
        assert!(
            bits(&back.heights) == bits(&parts.heights) && back.bounds == parts.bounds && back.spans == parts.spans
        );

        assert!(back.marks == parts.marks);

        // What no checksum would let through must still not panic.
        let cut = codec::decode(&bytes[..random.usize(..bytes.len())], size);
        assert!(cut.is_none_or(|cut| cut.marks != parts.marks));
        for _ in 0..20 {
            let at = random.usize(..bytes.len());
            bytes[at] = random.u8(..);
            assert!(
                codec::decode(&bytes, size)
                    .is_none_or(|parts| !parts.heights.iter().any(|height| height.is_infinite()))
            );
        }
    }
}
