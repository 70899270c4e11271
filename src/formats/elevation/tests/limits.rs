//! Files that are too large, or that claim to be.

use tiff_reader::TagValue;

use super::geotiff::{long, tiff_file};
use super::grids::{gzipped, zipped};
use super::*;

#[test]
fn a_tiff_cannot_claim_more_than_its_codec_packs() {
    let folder = RasterFolder::new();
    // None, PackBits, deflate, LZW, Zstandard, LERC and JPEG.
    for (compression, side) in [(1, 11), (32773, 81), (8, 322), (5, 523), (50000, 1811), (34887, 8193), (7, 8193)] {
        let tiff = tiff_file(&[0; 100], [long(256, side), long(257, side), long(259, compression)]);
        assert_refused(&folder.file("a.tif", tiff), "", &["strip 1", &format!("100 bytes cannot hold {side}×{side}")]);
    }
    // A tile that reaches far below the image.
    let tile = [(259, 8), (322, 1 << 10), (323, 1 << 20), (324, 8), (325, 100)].map(|(code, value)| long(code, value));
    assert_refused(&folder.file("a.tif", tiff_file(&[0; 100], tile)), "", &["tile 1", "cannot hold 1024×1048576"]);
}

#[test]
fn a_row_of_huge_tiles_that_are_left_out_is_not_held() {
    let offsets = TagValue::Long((0..200).map(|tile| if tile == 0 { 8 } else { 0 }).collect());
    let sizes = [(256, 200 * 4096), (257, 4096), (259, 50000), (322, 4096), (323, 4096)];
    let tags = sizes.map(|(code, value)| long(code, value)).into_iter();
    let tiff = tiff_file(&[0; 600], tags.chain([(324, offsets), (325, TagValue::Long(vec![600; 200]))]));
    assert_refused(&RasterFolder::new().file("a.tif", tiff), "", &["819200×4096", "smaller tiles"]);
}

#[test]
fn an_exr_of_one_huge_tile_is_not_held() {
    use ::exr::prelude::{AnyChannel, AnyChannels, Blocks, Encoding, Image, Vec2, WritableImage};
    let channels = AnyChannels::sort(vec![AnyChannel::new("Y", images::floats(height))].into());
    let encoding = Encoding { blocks: Blocks::Tiles(Vec2(64, 64)), ..Encoding::UNCOMPRESSED };
    let mut file = std::io::Cursor::new(Vec::new());
    let image = Image::from_encoded_channels((SIZE.x as usize, SIZE.y as usize), encoding, channels);
    image.write().to_buffered(&mut file).unwrap();
    let mut bytes = file.into_inner();
    // After an attribute's name and type come its length, and then its numbers.
    for (name, skipped, value) in [("dataWindow\0box2i\0", 12, 49_999_u32), ("tiles\0tiledesc\0", 4, 50_000)] {
        let at = memchr::memmem::find(&bytes, name.as_bytes()).unwrap() + name.len() + skipped;
        bytes[at..][..8].copy_from_slice(&value.to_le_bytes().repeat(2));
    }
    bytes.resize(200_000, 0);
    let folder = RasterFolder::new();
    let error =
        ElevationInput::open(&[folder.file("a.exr", bytes)], &ReadOptions::default(), &|_| {}).map(drop).unwrap_err();
    assert!(error.cause.contains("samples in memory"), "{error}");
}

#[test]
fn tags_cannot_hold_many_copies_of_a_tiff() {
    let mut tiff = b"II*\0\x08\0\0\0\x90\x01".to_vec();
    for code in 1000..1400_u16 {
        // Each is 100,000 bytes from the start of the file.
        tiff.extend([&code.to_le_bytes()[..], &[1, 0], &100_000_u32.to_le_bytes(), &[0; 4]].concat());
    }
    tiff.resize(100_000, 0);
    assert_refused(&RasterFolder::new().file("a.tif", tiff), "", &["budget", "damaged"]);
}

#[test]
fn a_picture_cannot_claim_more_than_its_codec_packs() {
    let folder = RasterFolder::new();
    assert_refused(&folder.file("a.pgm", "P5 400 400 255 abc"), "", &["cannot hold 400×400"]);

    // The decoder would make up the rest.
    let mut jpeg = std::fs::read(fixture("photo.jpg")).unwrap();
    let frame = memchr::memmem::find(&jpeg, &[0xff, 0xc0]).unwrap();
    jpeg[frame + 5..][..4].copy_from_slice(&[4, 0, 4, 0]);
    assert_refused(&folder.file("a.jpg", jpeg), "band = 1", &["cannot hold 1024×1024"]);

    let mut png = std::fs::read(fixture("same-image.png")).unwrap();
    png[16..24].copy_from_slice(&[0, 0, 2, 0, 0, 0, 2, 0]);
    let checksum = crc32fast::hash(&png[12..29]);
    png[29..33].copy_from_slice(&checksum.to_be_bytes());
    assert_refused(&folder.file("a.png", png), "", &["cannot hold 512×512"]);
}

#[test]
fn a_side_beyond_the_limit_is_refused_however_few_the_samples() {
    let (folder, parts) = (RasterFolder::new(), ["1048578×2", "limit", "gdal_translate"]);
    assert_refused(&folder.file("a.asc", "ncols 1048578 nrows 2 1 2"), "", &parts);
    assert_refused(&folder.file("a.tif", tiff_file(&[0; 4], [long(256, 1_048_578)])), "", &parts);
    assert_refused(&folder.file("a.r8", vec![0; 2 * 1_048_578]), "raw_width = 1048578", &parts);
    assert_eq!(open(&folder.file("a.r8", vec![0; 2 * 1_048_577]), "raw_width = 1048577").field.size.x, 1_048_577);
}

#[test]
fn text_with_no_end_to_a_word_or_no_header_is_refused() {
    let folder = RasterFolder::new();
    let endless = format!("ncols 2 nrows 2 1 2 3\n{}", "0".repeat(1 << 19));
    assert_refused(&folder.file("a.asc", endless), "", &["line 2", "not a number"]);
    assert_refused(&folder.file("a.asc", [0xff; 1 << 17]), "", &["no ncols"]);
    // Decoded, the stray bytes fill more than a header may.
    assert_refused(&folder.file("a.asc", [&[0xff; 30_000][..], b" ncols 2"].concat()), "", &["no ncols"]);
}

#[test]
fn an_archive_cannot_unpack_to_far_more_than_itself() {
    let folder = RasterFolder::new();
    let mut zip = zipped(&[("a.raw", &[0; 100])]);
    let listing = memchr::memmem::rfind(&zip, b"PK\x01\x02").unwrap();
    zip[listing + 24..][..4].copy_from_slice(&(1_u32 << 30).to_le_bytes());
    assert_refused(&folder.file("a.zip", &zip), "", &["128 times its size", "Unpack it"]);
    zip[listing + 24..][..4].copy_from_slice(&16_u32.to_le_bytes());
    assert_refused(&folder.file("a.zip", &zip), "", &["cannot unpack"]);

    // Only unpacking tells the size of a gzip, which may be many joined.
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    std::io::Write::write_all(&mut packer, &vec![0; 1 << 22]).unwrap();
    let bomb = packer.finish().unwrap().repeat(100);
    assert_refused(&folder.file("a.raw.gz", bomb), "", &["128 times its size"]);
    assert_eq!(open(&folder.file("a.r8.gz", gzipped(&vec![0; 1 << 22])), "").field.size, UVec2::splat(2048));
}
