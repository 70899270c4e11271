//! Opens the input as a terrain, with the files that lie beside it. Anything but a result or an error is a fault.
//!
//! The first byte picks the name and the second the options. The rest is parts, with `@@@@` between them: the raster
//! and then its sidecars, or a compiled terrain's footer and then its tiles, which are given right checksums here.
//!
//! `fuzz/seed && cargo fuzz run --sanitizer none terrains -- -dict=fuzz/terrains.dict`

#![no_main]

use std::fs;
use std::sync::LazyLock;

use billod::formats::{ByteOrder, Encoding, ReadOptions, SampleType};

const NAMES: [&str; 16] = [
    "a.tif", "a.asc", "a.billod", "N00E000.hgt", "a.raw", "a.png", "a.jpg", "a.exr", "a.zip", "a.asc.gz", "a.bil",
    "a.xyz", "a.nc", "a.dt0", "a.dem", "a.vrt",
];
/// The last is the raster that a VRT may name, as `a.member`.
const SIDECARS: [&str; 6] = ["prj", "wld", "*.aux.xml", "hdr", "*.msk", "member"];
const SEPARATOR: &[u8] = b"@@@@";

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [kind, choice, contents @ ..] = input else { return };
    let (name, parts) = (NAMES[usize::from(*kind) % NAMES.len()], split(contents));
    let path = FOLDER.path().join(name);
    if name.ends_with(".billod") {
        fs::write(&path, compiled(parts[0], &parts[1..])).unwrap();
    } else {
        fs::write(&path, parts[0]).unwrap();
        for (index, extension) in SIDECARS.iter().enumerate() {
            let sidecar = path.with_extension(extension.replace('*', name.rsplit('.').next().unwrap()));
            match parts.get(index + 1).filter(|part| !part.is_empty()) {
                Some(part) => fs::write(sidecar, part).unwrap(),
                None => _ = fs::remove_file(sidecar),
            }
        }
    }
    let is_streamed = choice & 0x80 != 0;
    billod::formats::exercise(&[path], &options(choice & 0x7f), if is_streamed { 0 } else { 1 << 28 });
});

fn split(mut bytes: &[u8]) -> Vec<&[u8]> {
    let mut parts = Vec::new();
    while let Some(end) = memchr::memmem::find(bytes, SEPARATOR) {
        parts.push(&bytes[..end]);
        bytes = &bytes[end + SEPARATOR.len()..];
    }
    parts.push(bytes);
    parts
}

fn options(choice: u8) -> ReadOptions {
    let plain = ReadOptions::default();
    match choice {
        1 => ReadOptions { band: Some(1), ..plain },
        2 => ReadOptions { band: Some(2), nodata: Some(0.0), ..plain },
        3 => ReadOptions { encoding: Some(Encoding::Grey), spacing: Some([2.0, 3.0]), ..plain },
        4 => ReadOptions { encoding: Some(Encoding::Terrarium), ..plain },
        5 => ReadOptions { height_range: Some([-5.0, 900.0]), raw_width: Some(3), ..plain },
        6 => ReadOptions { raw_type: Some(SampleType::F64), byte_order: Some(ByteOrder::Big), ..plain },
        7 => ReadOptions { height_scale: Some(1e9), ..plain },
        _ => plain,
    }
}

/// As docs/compiled-files.md lays it out. The footer's `seal` must be 0.
fn compiled(footer: &[u8], tiles: &[&[u8]]) -> Vec<u8> {
    const HEADER_BYTES: usize = 32;
    let (mut body, mut index) = (Vec::new(), Vec::new());
    for (number, tile) in (0..).zip(tiles) {
        index.extend(((HEADER_BYTES + body.len()) as u64).to_le_bytes());
        index.extend([tile.len() as u32, crc32fast::hash(tile) ^ number].map(u32::to_le_bytes).as_flattened());
        body.extend(*tile);
    }
    let checksum = crc32fast::hash(footer).to_le_bytes();
    body.extend([&index, footer, &(footer.len() as u32).to_le_bytes(), &checksum].concat());
    let header = [&b"\x89billod\n\x01\0\0\0\x02\0\0\0"[..], &(body.len() as u64).to_le_bytes(), &checksum].concat();
    [&header, &crc32fast::hash(&header).to_le_bytes()[..], &body].concat()
}
