use super::*;

/// Written by `scripts/make-labelled-archive`, with the PMTiles project's own library.
const LABELLED: &[u8] = include_bytes!("../../../tests/data/labelled.pmtiles");

/// It has a twin in that script.
fn label(TileAddress { zoom, x, y }: TileAddress) -> Option<Vec<u8>> {
    match (zoom, x, y) {
        (4, 8.., _) => Some("sea".into()),
        (..=4, ..) if (x + 2 * y) % 7 == 3 => None,
        (..=4, ..) | (19, 273_301, 186_518) | (31, 0x7fff_ffff, 12_345) => Some(format!("{zoom}/{x}/{y}").into()),
        _ => None,
    }
}

fn addresses() -> Vec<TileAddress> {
    let level = |zoom: u8| (0..1_u32 << (2 * zoom)).map(move |at| (zoom, at >> zoom, at % (1 << zoom)));
    let deep = [(19, 273_301, 186_518), (19, 186_518, 273_301), (31, 0x7fff_ffff, 12_345), (32, 0, 0), (200, 0, 0)];
    (0..=5).flat_map(level).chain(deep).map(|(zoom, x, y)| TileAddress { zoom, x, y }).collect()
}

fn assert_reads_every_tile(source: ByteSource) {
    let archive = PmTiles::open(Path::new("labelled.pmtiles"), source).unwrap();
    assert!(!archive.header.leaves.is_empty());
    assert_eq!(archive.tiles(&addresses(), &|_| ()).unwrap(), Vec::from_iter(addresses().into_iter().map(label)));
    assert_eq!(archive.tiles(&[TileAddress { zoom: 1, x: 2, y: 0 }], &|_| ()).unwrap(), [None]);
    let Header { tile_type, zooms, south_west, north_east, .. } = archive.header.clone();
    assert_eq!((tile_type, zooms), (TileType::Webp, 0..=31));
    assert_eq!([south_west, north_east], [DVec2::new(-179.5, -60.25), DVec2::new(170.0, 85.0)]);
    assert_eq!(archive.attribution().unwrap(), "© Zürich & others");
}

#[test]
fn every_tile_is_found_through_leaves_and_runs() {
    assert_reads_every_tile(LABELLED.to_vec().into());
}

#[cfg(all(feature = "network", target_os = "linux"))]
#[test]
fn an_archive_reads_the_same_from_nginx() {
    let nginx = crate::testing::servers::Nginx::serving(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data"));
    let url = crate::stream::Url::parse(&nginx.url("labelled.pmtiles")).unwrap();
    assert_reads_every_tile(crate::stream::Web::new(None, 0).open(&url, &|_| ()).unwrap());
}

#[test]
fn a_cut_or_altered_archive_gives_an_error_and_no_panic() {
    assert!((0..LABELLED.len()).step_by(17).all(|len| exercise(LABELLED[..len].into()).is_err()));
    let altered = |at: usize, byte: u8| exercise([&LABELLED[..at], &[byte], &LABELLED[at + 1..]].concat());
    for (at, byte, words) in [(0, b'X', "not a PMTiles"), (7, 4, "version 3"), (97, 3, "Brotli"), (101, 40, "zoom")] {
        assert!(altered(at, byte).unwrap_err().cause.contains(words));
    }
    (0..HEADER_BYTES).for_each(|at| [0, 1, 4, 255].into_iter().for_each(|byte| _ = altered(at, byte)));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let bytes = Vec::from_iter((0..random.usize(..24)).map(|_| [0, 1, 2, 0x7f, 0xff][random.usize(..5)]));
        _ = Directory::parse(&bytes).map(|directory| directory.find(random.u64(..300)));
    }
}

#[test]
fn a_directory_that_names_itself_is_refused() {
    let mut bytes = [&LABELLED[..HEADER_BYTES], &[1, 0, 0, 5, 1]].concat();
    bytes[8..72].copy_from_slice([127_u64, 5, 0, 0, 127, 5, 0, 0].map(u64::to_le_bytes).as_flattened());
    bytes[97] = 1;
    assert!(exercise(bytes).unwrap_err().cause.contains("nested"));
}

#[test]
fn attributions_become_one_plain_line() {
    assert_eq!(plain_text("<a href='x'>A&#38;B</a><br/>&#xA9;\n1 < 2, R&D; \x1b&é <i"), "A&B © 1 < 2, R&D; &é");
}
