use std::io::Write;
use std::time::Instant;

use super::hosts::MOST_IN_FLIGHT;
use super::*;
use crate::stream::Job;
use crate::testing::{PATIENCE, until};

const LEN: usize = 100_000;
const LOGIN: &str = "\n<!DOCTYPE html><title>Log in</title>";

type Script = fn(&Request) -> Reply;

fn good(request: &Request) -> Reply {
    Reply::file(request, &noise(1, LEN))
}

fn urls(server: &Server, count: usize) -> Vec<Url> {
    (0..count).map(|number| Url::parse(&server.url(&number.to_string())).unwrap()).collect()
}

const PASSING: [(Script, &str); 6] = [
    (|_| Reply::reset(), "cut short"),
    (|request| good(request).cut_at(20_000), "cut short"),
    (|_| Reply::status(429), "429 Too Many Requests"),
    (|_| Reply::status(500), "500 Internal Server Error"),
    (|_| Reply::status(503), "503 Service Unavailable"),
    (|_| Reply::status(7), "not HTTP"),
];

#[test]
fn a_passing_fault_is_tried_again_a_few_times() {
    for (fault, words) in PASSING {
        let server = Server::start(move |request| if request.number % 3 == 2 { good(request) } else { fault(request) });
        assert_all_give(Desk::new().each_way(&server.url("a")), &noise(1, LEN));

        let (server, desk) = (Server::start(fault), Desk::new());
        desk.each_way(&server.url("a?key=SECRET")).into_iter().for_each(|outcome| assert_says(outcome, words));
        assert_eq!((server.requests().len(), desk.cached_bytes()), (3 * client::TRIES as usize, 0), "{words}");
    }
}

#[test]
fn a_lasting_fault_is_told_at_once() {
    let cases: [(Script, &str, usize); 7] = [
        (|_| Reply::status(401), "key or password", 3),
        (|_| Reply::status(403), "403 Forbidden", 3),
        (|_| Reply::ok(LOGIN), "a web page", 3),
        (|_| Reply::ok("<form>").header("Content-Type", "text/html"), "a web page", 3),
        (|_| Reply::status(302).header("Location", "a"), "redirects lead nowhere", 33),
        (|_| Reply::status(302).header("Location", "file:///a"), "redirects lead nowhere", 3),
        (|_| Reply::status(503).header("Retry-After", 3600), "no requests in the next 3", 1),
    ];
    for (fault, words, requests) in cases {
        let (server, desk) = (Server::start(fault), Desk::new());
        desk.each_way(&server.url("a?key=SECRET")).into_iter().for_each(|outcome| assert_says(outcome, words));
        // Only a tile's refusal is kept: its status and a checksum.
        let kept = if words.starts_with("403") { 6 } else { 0 };
        assert_eq!((server.requests().len(), desk.cached_bytes()), (requests, kept), "{words}");
        let refused = desk.web.get_each(&urls(&server, 1), &|_| ()).remove(0).unwrap_err().is_refusal;
        assert_eq!(refused, words.starts_with("403"));
    }
}

#[test]
fn a_wrong_part_is_never_taken() {
    let cases: [(Script, &str); 8] = [
        (|_| Reply::ok(noise(1, LEN)), "ignores the range"),
        (|_| Reply::ok(LOGIN), "a web page"),
        (|_| Reply::status(404), "404"),
        (|request| good(request).header("Content-Range", format!("bytes 0-34463/{LEN}")), "another range"),
        (|request| good(request).header("Content-Encoding", "gzip"), "ignores the range"),
        (|request| good(request).with_body("short"), "not as long as it says"),
        (|request| good(request).endless(), "not as long as it says"),
        (|request| good(request).without("ETag"), "has changed"),
    ];
    for (fault, words) in cases {
        let server = Server::start(move |request| if request.number == 0 { good(request) } else { fault(request) });
        assert_says(Desk::new().read(&server.url("a")), words);
        assert!(server.requests().len() <= 1 + client::TRIES as usize);
    }
}

#[test]
fn odd_but_lawful_replies_give_the_file() {
    let cases: [Script; 3] = [
        |request| good(request).header("Content-Type", "text/html"),
        |_| {
            let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            packer.write_all(&noise(1, LEN)).unwrap();
            Reply::ok(packer.finish().unwrap()).header("Content-Encoding", "gzip")
        },
        |request| match request.header("range") {
            Some("bytes=65536-99999") => {
                let part = good(request).with_body(&noise(1, LEN)[65_536..90_000]);
                part.header("Content-Range", format!("bytes 65536-89999/{LEN}"))
            }
            _ => good(request),
        },
    ];
    for script in cases {
        assert_all_give(Desk::new().each_way(&Server::start(script).url("a")), &noise(1, LEN));
    }
}

#[test]
fn xml_that_quotes_html_is_no_web_page() {
    const KML: &str = "<kml><Placemark><description><![CDATA[<html>Hut</html>]]></description></Placemark></kml>";
    let server = Server::start(|request| Reply::file(request, KML.as_bytes()));
    assert_all_give(Desk::new().each_way(&server.url("a.kml")), KML.as_bytes());
}

#[test]
fn silence_a_trickle_and_an_endless_body_all_end() {
    let timing = Timing { timeout: Duration::from_millis(150), down: PATIENCE, ..QUICK };
    let cases: [Script; 2] = [|_| Reply::silence(), |_| Reply::status(200).dripping(Duration::from_millis(20))];
    for fault in cases {
        let (server, started) = (Server::start(fault), Instant::now());
        for outcome in Desk::timed(timing).web.get_each(&urls(&server, 100), &|_| ()) {
            assert_says(outcome.map_err(|tile| tile.error), "took too long");
        }
        // Once a few have timed out, the rest are not tried.
        assert!(server.requests().len() <= 3 * MOST_IN_FLIGHT && started.elapsed() < Duration::from_secs(9));
    }
    let server = Server::start(|_| Reply::status(200).endless());
    assert_says(Desk::new().get(&server.url("a")), "more than 32 MB");
}

#[test]
fn retry_after_holds_back_every_request_to_that_server() {
    let server = Server::start(|request| match request.number {
        0 => Reply::status(429).header("Retry-After", 1),
        _ => Reply::ok("tile").after(Duration::from_millis(100)),
    });
    let desk = Desk::new();
    assert!(desk.web.get_each(&urls(&server, 40), &|_| ()).iter().all(Result::is_ok));
    // Those that were already under way aside.
    let requests = server.requests();
    let is_early = |request: &&Request| request.time - requests[0].time < Duration::from_secs(1);
    assert!(requests.iter().filter(is_early).count() <= 2 * MOST_IN_FLIGHT && requests.len() == 41);
}

#[test]
fn a_connection_serves_again_after_a_missing_tile_or_a_redirect() {
    let server = Server::start(|request| match &*request.target {
        "/missing" => Reply::status(404).with_body("No such tile"),
        "/moved" => Reply::status(302).header("Location", "here").with_body("Moved"),
        _ => good(request),
    });
    let desk = Desk::new();
    assert!(["missing", "moved", "here", "here"].iter().all(|name| desk.get(&server.url(name)).is_ok()));
    assert_eq!(server.connections(), 1);
}

#[test]
fn requests_overlap_up_to_a_bound_and_come_back_in_order() {
    let server = Server::start(|request| Reply::ok(&request.target).after(Duration::from_millis(200)));
    let (desk, urls) = (Desk::new(), urls(&server, 12));
    let fetch = || Vec::from_iter(desk.web.get_each(&urls, &|_| ()).into_iter().map(|tile| tile.unwrap().unwrap()));
    std::thread::scope(|scope| {
        scope.spawn(fetch);
        assert_eq!(fetch(), Vec::from_iter((0..12).map(|number| format!("/{number}").into_bytes())));
    });
    assert!((MOST_IN_FLIGHT / 2..=MOST_IN_FLIGHT).contains(&server.most_at_once()));
}

#[test]
fn a_cancelled_job_ends_without_its_replies_and_asks_for_no_more() {
    let (release, gate) = crossbeam_channel::bounded::<()>(0);
    let server = Server::start(move |_| {
        _ = gate.recv();
        Reply::ok("tile")
    });
    let (desk, urls) = (Desk::new(), urls(&server, 100));
    let (web, (held, ended)) = (desk.web.clone(), crossbeam_channel::bounded::<()>(0));
    let job = Job::once("fetching", Arc::new(|| ()), move |task| {
        let _held = held;
        Ok(web.get_each(&urls, &|share| task.report("Fetching", share)).len())
    });
    until(|| (server.requests().len() == MOST_IN_FLIGHT).then_some(()));
    drop(job);
    assert!(ended.recv_timeout(Duration::from_secs(30)).unwrap_err().is_disconnected());
    drop(release);
    until(|| (Arc::strong_count(&desk.web.client) == 1).then_some(()));
    assert_eq!(server.requests().len(), MOST_IN_FLIGHT);
}

#[test]
fn a_password_goes_to_no_other_server() {
    let other = Server::start(good);
    let location = other.url("b");
    let first = Server::start(move |_| Reply::status(307).header("Location", &location));
    assert_all_give(Desk::new().each_way(&first.url("a").replace("//", "//me:SECRET@")), &noise(1, LEN));
    assert!(other.requests().iter().all(|request| request.header("authorization").is_none()));
}

#[test]
fn requests_go_through_the_proxy() {
    let proxy =
        Server::start(|request| if request.target.starts_with("http") { good(request) } else { Reply::status(403) });
    let address = proxy.url("");
    let proxies = Proxies::from_variables(|name| (name == "all_proxy").then(|| address.clone()));
    let desk = Desk::with(Client::new(proxies, RootCerts::new_with_certs(&[]), QUICK));
    assert_all_give(desk.each_way("http://tiles.invalid/a"), &noise(1, LEN));
    assert_says(desk.get("https://tiles.invalid/a?key=SECRET"), "the proxy refuses");
    let requests = proxy.requests();
    assert_eq!(
        [&requests[0].target, &requests.last().unwrap().target],
        ["http://tiles.invalid/a", "tiles.invalid:443"]
    );
}
