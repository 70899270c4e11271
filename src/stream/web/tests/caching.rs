use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use super::*;

const LEN: usize = 200_000;

/// Serves `noise(version)`, with a `Cache-Control` that the query gives.
fn changing() -> (Server, Arc<AtomicU64>) {
    let version = Arc::new(AtomicU64::new(0));
    let shared = version.clone();
    let server = Server::start(move |request| {
        let reply = Reply::file(request, &noise(shared.load(SeqCst), LEN));
        reply.header("Cache-Control", request.target.split_once('?').unwrap_or_default().1)
    });
    (server, version)
}

#[test]
fn a_changed_file_is_never_mixed_with_its_old_parts() {
    let (desk, (server, version)) = (Desk::new(), changing());
    let url = server.url("a?max-age=1000");
    let old = desk.open(&url).unwrap();
    assert!(read(&old, 90_000..100_000).unwrap() == noise(0, LEN)[90_000..100_000]);
    version.store(1, SeqCst);
    assert_says(read(&old, 90_000..150_000), "has changed on the server");
    assert!(desk.read(&url).unwrap() == noise(1, LEN));
    // The cache now has those bytes, but of another version.
    assert_says(read(&old, 140_000..150_000), "has changed on the server");
    assert!(desk.cached_bytes() < LEN as u64 + 1000);
}

#[test]
fn cache_headers_decide_what_is_asked_again_and_what_works_offline() {
    for (directives, requests_again, bytes_again, works_offline) in [
        ("", 3, 0, true),
        ("max-age=1000", 2, 0, true),
        ("no-cache", 3, 0, false),
        ("max-age=0,must-revalidate", 3, 0, false),
        ("no-store", 4, 3 * LEN as u64, false),
    ] {
        let (desk, (server, _)) = (Desk::new(), changing());
        let url = server.url(&format!("a?{directives}"));
        assert_all_give(desk.each_way(&url), &noise(0, LEN));
        assert_all_give(desk.each_way(&url), &noise(0, LEN));
        let again = (server.requests().len() - 4, server.bytes_served() - 3 * LEN as u64);
        assert_eq!(again, (requests_again, bytes_again), "{directives}");
        assert_eq!(desk.cached_bytes() == 0, directives == "no-store");
        drop(server);
        match works_offline {
            true => assert_all_give(desk.each_way(&url), &noise(0, LEN)),
            false => desk.each_way(&url).into_iter().for_each(|outcome| assert_says(outcome, "cannot reach")),
        }
    }
}

#[test]
fn what_is_stale_is_replaced_and_a_missing_tile_is_remembered() {
    let (desk, (server, version)) = (Desk::new(), changing());
    assert_all_give(desk.each_way(&server.url("a")), &noise(0, LEN));
    version.store(1, SeqCst);
    assert_all_give(desk.each_way(&server.url("a")), &noise(1, LEN));

    let server = Server::start(|request| Reply::status(request.target[1..].parse().unwrap()));
    let urls = ["204", "404", "410"].map(|name| server.url(name));
    assert!(urls.iter().all(|url| desk.get(url) == Ok(None)));
    assert_says(desk.open(&urls[1]), "404 Not Found");
    assert_says(desk.download(&urls[1]), "404 Not Found");
    let [refused, unasked] = ["403", "400"].map(|name| server.url(name));
    assert_says(desk.get(&refused), "403 Forbidden");
    drop(server);
    assert!(urls.iter().all(|url| desk.get(url) == Ok(None)));
    assert_says(desk.get(&refused), "403 Forbidden");
    assert_says(desk.get(&unasked), "cannot reach");
}

#[test]
fn the_cache_holds_no_key_and_tells_keys_apart() {
    let server = Server::start(|request| Reply::file(request, &noise(request.target.len() as u64, LEN)));
    let desk = Desk::new();
    for key in ["SECRET", "SECRET2"] {
        let target = format!("set/3/a.tif?key={key}");
        let url = server.url(&target).replace("//", "//me:SECRET%21@");
        assert_all_give(desk.each_way(&url), &noise(target.len() as u64 + 1, LEN));
        assert_eq!(desk.download(&url).unwrap().path().file_name().unwrap(), "a.tif");
    }
    let is_named_and_allowed = |request: &Request| {
        request.header("user-agent").unwrap().starts_with("billod/")
            && request.header("authorization") == Some("Basic bWU6U0VDUkVUIQ==")
    };
    assert!(server.requests().iter().all(is_named_and_allowed));
    for file in desk.cached_files() {
        assert!(!format!("{file:?} {}", String::from_utf8_lossy(&std::fs::read(&file).unwrap())).contains("SECRET"));
    }
    let mut listed = Vec::from_iter(cache::list(desk.folder.path()).into_iter().map(|entry| entry.source));
    listed.sort();
    listed.dedup();
    assert_eq!(listed, ["set/", "set/3/a.tif?key=***"].map(|name| PathBuf::from(server.url(name))));
    cache::clear(desk.folder.path()).unwrap();
    assert!(desk.cached_files().is_empty());
}

#[test]
fn the_cap_holds_and_spares_what_is_in_use() {
    let (mut desk, (server, _)) = (Desk::new(), changing());
    desk.web.store.cap = LEN as u64 * 9 / 2;
    let download = desk.download(&server.url("whole")).unwrap();
    let tile = |number: u32| server.url(&format!("{number}/0?max-age=1000"));
    for number in 0..10 {
        desk.get(&tile(number)).unwrap();
        assert!(desk.cached_bytes() <= desk.web.store.cap + LEN as u64 + 1000);
        // Longer than a tick of the file system's clock.
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(std::fs::read(download.path()).unwrap() == noise(0, LEN));
    drop(download);
    for number in [10, 9, 8] {
        desk.get(&tile(number)).unwrap();
    }
    assert!(desk.cached_bytes() <= desk.web.store.cap && server.requests().len() == 12);

    for (folder, cap) in [(None, 1 << 30), (Some(desk.folder.path().join("other")), 0)] {
        desk.web.store = Store { folder, cap };
        assert_all_give(desk.each_way(&server.url("a")), &noise(0, LEN));
        let path = desk.download(&server.url("a")).unwrap().path().to_owned();
        assert!(!path.exists() && cache::list(&desk.folder.path().join("other")).is_empty());
    }
}

#[test]
fn a_damaged_cache_is_fetched_again() {
    let (desk, (server, _)) = (Desk::new(), changing());
    let url = server.url("a?max-age=1000");
    desk.each_way(&url).into_iter().for_each(|outcome| _ = outcome.unwrap());
    for file in desk.cached_files() {
        let mut bytes = std::fs::read(&file).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        std::fs::write(file, bytes).unwrap();
    }
    assert_all_give(desk.each_way(&url), &noise(0, LEN));
}

#[test]
fn a_file_that_changes_under_one_weak_etag_can_be_opened_again() {
    for dates_its_304 in [true, false] {
        let version = Arc::new(AtomicU64::new(0));
        let shared = version.clone();
        let server = Server::start(move |request| {
            let version = shared.load(SeqCst);
            let date = format!("Mon, 01 Jan 2001 00:00:0{version} GMT");
            let reply = match request.header("if-none-match") {
                Some(_) if dates_its_304 => Reply::status(304).header("Last-Modified", date),
                Some(_) => Reply::status(304),
                None => Reply::file(request, &noise(version, LEN)).header("Last-Modified", date),
            };
            reply.header("ETag", "W/\"same\"")
        });
        let (desk, url) = (Desk::new(), server.url("a"));
        desk.open(&url).unwrap();
        version.store(1, SeqCst);
        if !dates_its_304 {
            assert_says(desk.read(&url), "has changed on the server");
        }
        assert!(desk.read(&url).unwrap() == noise(1, LEN));
    }
}
