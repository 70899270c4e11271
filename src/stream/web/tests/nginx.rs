use std::io::{Read, Seek, SeekFrom};

use super::*;
use crate::testing::servers::Nginx;

fn site(bytes: &[u8]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a b.bin"), bytes).unwrap();
    std::fs::write(folder.path().join("empty"), "").unwrap();
    folder
}

fn trusting(nginx: &Nginx) -> Desk {
    let authority = ureq::tls::Certificate::from_pem(&std::fs::read(nginx.authority()).unwrap()).unwrap();
    Desk::with(Client::new(Proxies::from_variables(|_| None), RootCerts::new_with_certs(&[authority]), QUICK))
}

#[test]
fn any_ranges_match_the_file_and_no_byte_is_fetched_twice() {
    let bytes = noise(1, 3_000_001);
    let (site, mut random) = (site(&bytes), fastrand::Rng::with_seed(2));
    let nginx = Nginx::serving(site.path());
    let (desk, url) = (trusting(&nginx), nginx.tls_url("a b.bin"));
    assert!(read(&desk.open(&url).unwrap(), 1_000_000..1_000_010).unwrap() == bytes[1_000_000..1_000_010]);
    assert_eq!(nginx.bytes_served(), 5 << 14);

    for _ in 0..20 {
        let source = desk.open(&url).unwrap();
        let mut any_range = |_| {
            let (start, longest) = (random.u64(..=source.len()), 1 << random.u32(..18));
            start..source.len().min(start + random.u64(..longest))
        };
        let ranges = Vec::from_iter((0..6).map(&mut any_range));
        let expected = ranges.iter().map(|range| &bytes[range.start as usize..range.end as usize]);
        assert!(source.read_ranges(&ranges, &|_| ()).unwrap().iter().eq(expected));
    }
    let (mut reader, mut rest) = (desk.open(&url).unwrap().reader(), Vec::new());
    reader.seek(SeekFrom::Start(7)).unwrap();
    reader.read_to_end(&mut rest).unwrap();
    assert!(rest == bytes[7..]);
    assert_eq!(nginx.bytes_served(), bytes.len() as u64);

    assert_all_give(desk.each_way(&nginx.url("empty")), &[]);
    drop(nginx);
    assert!(desk.read(&url).unwrap() == bytes);
}

#[test]
fn certificates_are_checked_and_https_never_leads_to_http() {
    let bytes = noise(1, 100_000);
    let site = site(&bytes);
    let redirects =
        "location = /down { return 302 $plain/a%20b.bin?key=SECRET; } location = /on { return 301 a%20b.bin; }";
    let nginx = Nginx::with(site.path(), redirects);
    let (desk, url) = (trusting(&nginx), nginx.tls_url("a b.bin?key=SECRET"));
    assert_says(Desk::new().get(&url), "no authority that this system trusts");
    // Nor does the system know this test's authority.
    assert_says(Web::new(None, 0).open(&Url::parse(&url).unwrap(), &|_| ()), "no secure connection");
    assert_says(desk.get(&url.replace("127.0.0.1", "localhost")), "not valid for name");
    assert_eq!(nginx.served(), []);

    desk.each_way(&nginx.tls_url("down")).into_iter().for_each(|outcome| assert_says(outcome, "from https to http"));
    assert!(nginx.served().iter().all(|served| served.target == "/down"));
    assert_all_give(desk.each_way(&nginx.tls_url("on")), &bytes);
    assert_all_give(desk.each_way(&nginx.url("down")), &bytes);
}

#[test]
fn a_server_that_ignores_ranges_or_vouches_for_none_is_downloaded() {
    let bytes = noise(1, 300_000);
    let site = site(&bytes);
    for directives in ["max_ranges 0;", "etag off; add_header Last-Modified '';"] {
        let (nginx, desk) = (Nginx::with(site.path(), directives), Desk::new());
        let url = nginx.url("a b.bin");
        assert!(desk.read(&url).unwrap() == bytes);
        assert_eq!(nginx.served().last().map(|served| (served.status, served.bytes)), Some((200, 300_000)));
        drop(nginx);
        assert!(desk.read(&url).unwrap() == bytes);
    }
    std::fs::File::create(site.path().join("huge")).unwrap().set_len(1 << 30).unwrap();
    let nginx = Nginx::with(site.path(), "max_ranges 0;");
    assert_says(Desk::new().open(&nginx.url("huge")), "can't send parts of this file");
    assert!(nginx.bytes_served() < 50 << 20);
}

#[test]
fn without_etags_dates_tell_versions_apart_even_an_older_one() {
    let (old, new) = (noise(1, 200_000), noise(2, 200_000));
    let site = site(&old);
    let put = |bytes: &[u8], age: u64| {
        let path = site.path().join("a b.bin");
        std::fs::write(&path, bytes).unwrap();
        let time = std::time::SystemTime::now() - Duration::from_secs(age);
        std::fs::File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
    };
    let nginx = Nginx::with(site.path(), "etag off; if_modified_since before; expires 0;");
    let (desk, url) = (Desk::new(), nginx.url("a b.bin"));
    put(&old, 100);
    assert_all_give(desk.each_way(&url), &old);
    assert_all_give(desk.each_way(&url), &old);
    assert_eq!(nginx.bytes_served(), 600_000);
    put(&new, 500);
    assert_all_give(desk.each_way(&url), &new);
}
