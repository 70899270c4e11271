use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use super::*;
use crate::stream::cache;

/// Also tells whether it was compiled anew.
fn open_cached(path: &Path, options: &ReadOptions, memory: &TileBudget) -> (Opened, bool) {
    let worked = AtomicBool::new(false);
    let progress = |share| _ = worked.fetch_or(share < 1.0, Ordering::Relaxed);
    let opened = open(&[path.to_owned()], options, memory, &Events { progress: &progress, preview: None }).unwrap();
    (opened, worked.into_inner())
}

fn age(path: &Path, seconds: u64) {
    let time = SystemTime::now() - Duration::from_secs(seconds);
    fs::File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
}

#[test]
fn only_what_does_not_fit_is_cached_and_only_until_it_changes() {
    let (desk, mut field, options) = (Desk::new(), land(uvec2(140, 90)), ReadOptions::default());
    let path = desk.field("a.tif", &field);
    age(&path, 100);
    desk.whole(std::slice::from_ref(&path), &options);
    describe(std::slice::from_ref(&path), &options, &desk.tiny()).unwrap();
    assert!(!desk.cache().exists());
    let default = TileBudget { budget_bytes: 1024 << 20, ..desk.tiny() };
    assert!(default.holds_whole(UVec2::splat(4097)) && !default.holds_whole(UVec2::splat(10_001)));

    let compiles = |options: &ReadOptions| open_cached(&path, options, &desk.tiny()).1;
    assert_eq!([compiles(&options), compiles(&options)], [true, false]);
    desk.whole(std::slice::from_ref(&path), &options);
    desk.file("a.prj", "");
    assert_eq!([compiles(&options), compiles(&options)], [true, false]);
    field.heights[0] = 5000.0;
    desk.field("a.tif", &field);
    assert_eq!(desk.open(&path).unwrap().terrain.summary.max, 5000.0);
    assert_eq!(cache::list(&desk.cache()).len(), 1);
    let doubled = ReadOptions { height_scale: Some(2.0), ..options.clone() };
    assert_eq!(open_cached(&path, &doubled, &desk.tiny()).0.terrain.summary.max, 10_000.0);
    assert!(!compiles(&options));

    let (opened, _) = open_cached(&path, &options, &TileBudget { cache_folder: None, ..desk.tiny() });
    assert!(opened.terrain.is_paged() && heights(&opened.terrain) == bits(&field.heights));
}

#[test]
fn the_cap_drops_the_least_recently_used_and_never_other_files() {
    let (desk, field, options) = (Desk::new(), land(uvec2(140, 90)), ReadOptions::default());
    let [a, b, c] = ["a.tif", "b.tif", "c.tif"].map(|name| desk.field(name, &field).canonicalize().unwrap());
    let sources = || cache::list(&desk.cache()).into_iter().map(|entry| entry.source).collect::<Vec<_>>();
    let others = [".billod-notes", "billod-mine.tiles", "own.billod"];
    others.iter().for_each(|name| _ = desk.file(&format!("cache/{name}"), "mine"));
    let age_all = |seconds| names_in(&desk.cache()).iter().for_each(|name| age(&desk.cache().join(name), seconds));

    desk.open(&a).unwrap();
    let memory = TileBudget { cache_cap_bytes: cache::list(&desk.cache())[0].bytes * 5 / 2, ..desk.tiny() };
    open_cached(&b, &options, &memory);
    age_all(100);
    open_cached(&a, &options, &memory);
    let (opened, _) = open_cached(&c, &options, &memory);
    assert!(sources().len() == 2 && sources().contains(&a) && sources().contains(&c));

    let (too_large, _) = open_cached(&b, &options, &TileBudget { cache_cap_bytes: 100, ..desk.tiny() });
    assert!(too_large.assumptions.last().unwrap().contains("cap") && sources().is_empty());
    desk.open(&a).unwrap();
    cache::clear(&desk.cache()).unwrap();
    assert_eq!(names_in(&desk.cache()), others);
    assert!([opened, too_large].iter().all(|opened| heights(&opened.terrain) == bits(&field.heights)));
}

#[test]
fn two_viewers_may_compile_one_source_at_once() {
    let (desk, field) = (Desk::new(), land(uvec2(200, 300)));
    let (files, interrupted) = ([desk.field("a.tif", &field)], AtomicBool::new(false));
    // The second runs from start to finish, and clears the cache, while the first is half way.
    let progress = |share: f32| {
        if share > 0.3 && !interrupted.swap(true, Ordering::Relaxed) {
            assert!(share < 1.0);
            cache::clear(&desk.cache()).unwrap();
            assert!(heights(&desk.open(&files[0]).unwrap().terrain) == bits(&field.heights));
        }
    };
    let first = open(&files, &ReadOptions::default(), &desk.tiny(), &Events { progress: &progress, preview: None });
    assert!(heights(&first.unwrap().terrain) == bits(&field.heights));
    assert_eq!(names_in(&desk.cache()).len(), 1);
}
