use std::path::Path;

use glam::{DVec3, uvec2};

use crate::config::Settings;
use crate::world::{Content, World};

#[test]
fn a_local_cog_is_previewed_with_its_exact_heights_near_the_eye() {
    let files = [Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/long-cog.tif")];
    let mut settings = Settings::default();
    settings.window.size = uvec2(200, 150);
    let whole = Content::open(&files, &settings, &|_| ()).unwrap();
    let mut world = World::headless(settings.clone(), Content::streamed_preview(&files, &settings, &|_| ()).unwrap());
    let span = world.layers().height_span();
    for east in [3000.0, 22_000.0] {
        world.camera.eye = DVec3::new(east, 250.0, 200.0);
        world.settle().unwrap();
        assert_eq!(world.layers().height_span(), span, "the colours have shifted");
        for step in 0..200 {
            let point = DVec3::new(east + f64::from(step) * 7.3, 0.0, 100.0 + f64::from(step));
            let [shown, exact] = [world.layers().ground_height(point), whole.layers.read_ground_height(point)];
            assert!((shown.unwrap() - exact.unwrap()).abs() < 0.01, "{point}: {shown:?} for {exact:?}");
        }
    }
}

#[cfg(feature = "network")]
mod from_a_server {
    use std::io::Cursor;
    use std::sync::{Arc, RwLock};

    use glam::{DVec2, IVec2, ivec2, uvec2};

    use super::super::imagery::ImagePyramid;
    use super::super::opening::NamedImage;
    use super::super::windows::{Follower, Need};
    use crate::config::Settings;
    use crate::formats::elevation::pyramid::Area;
    use crate::geo::Place;
    use crate::stream::Wake;
    use crate::testing::servers::{Reply, Request, Server};
    use crate::world::{Content, World};

    /// Each pixel has its tile's zoom and column, and its own column in that.
    fn tile(request: &Request) -> Reply {
        let numbers = Vec::from_iter(request.target.split(['/', '.']).filter_map(|part| part.parse::<u8>().ok()));
        png(&image::RgbImage::from_fn(256, 256, |x, _| [numbers[0], numbers[1], x as u8].into()))
    }

    fn png(picture: &image::RgbImage) -> Reply {
        let mut png = Cursor::new(Vec::new());
        picture.write_to(&mut png, image::ImageFormat::Png).unwrap();
        Reply::ok(png.get_ref())
    }

    fn imagery(server: &Server) -> Arc<ImagePyramid> {
        let mut settings = Settings::default();
        settings.memory.cache_size = 0.0;
        match NamedImage::open(server.url("{z}/{x}/{y}.png").as_ref(), &settings, &|_| ()).unwrap() {
            NamedImage::Pyramid(imagery) => imagery,
            NamedImage::File(_) => panic!("a template is no file"),
        }
    }

    /// Over the equator, at a share of the way round it. From 20,000 km it needs zoom 4, and from 1e9 m only zoom 1.
    fn need(east: f64, distance: f64) -> Need {
        let (sample, distance) = (DVec2::new(east * 512.0, 256.0), Some(distance));
        Need { sample, height: 0.0, height_scale: 1.0, distance, focal_length: 2000.0, horizon: 1.0, side: 1024 }
    }

    #[test]
    fn shallows_are_sea_in_windows_that_hold_no_deep_water_and_a_polder_is_not() {
        // A bed that rises by a metre in 10 km to a shore at Greenwich, and east of that a hollow behind dunes.
        let height = |east: f64, north: f64| match east {
            ..0.0 => east / 1e4,
            _ if DVec2::new(east - 6e3, north).length() < 4e3 => -3.0,
            _ => 5.0,
        };
        let server = Server::start(move |request| {
            let numbers = Vec::from_iter(request.target.split(['/', '.']).filter_map(|part| part.parse::<u32>().ok()));
            let metres = |tile: u32, pixel: u32| {
                ((f64::from(tile) + (f64::from(pixel) + 0.5) / 256.0) / f64::from(1 << numbers[0]) - 0.5) * 40_075e3
            };
            let terrarium = |x, y| {
                let code = (height(metres(numbers[1], x), metres(numbers[2], y)) + 32_768.0) * 256.0;
                let [_, colour @ ..] = (code as u32).to_be_bytes();
                colour.into()
            };
            if numbers[0] > 12 { Reply::status(404) } else { png(&image::RgbImage::from_fn(256, 256, terrarium)) }
        });
        let mut settings = Settings::default();
        settings.memory.cache_size = 0.0;
        settings.window.size = uvec2(100, 60);
        settings.set("encoding", "terrarium").unwrap();
        let content = Content::open(&[server.url("{z}/{x}/{y}.png").into()], &settings, &|_| ()).unwrap();
        let mut world = World::headless(settings, content);
        let at = |world: &World, longitude| world.earth().point(Place { latitude: 0.0, longitude }, 100.0).unwrap();
        world.camera.eye = at(&world, 0.0);
        world.settle().unwrap();
        let [bay, polder] = [-0.045, 0.054].map(|longitude| at(&world, longitude));
        assert!((world.layers().ground_height(bay).unwrap() + 0.5).abs() < 0.02);
        assert_eq!(world.layers().surface_height(bay), Some(0.0));
        assert!((world.layers().surface_height(polder).unwrap() + 3.0).abs() < 0.02);
    }

    #[test]
    fn a_window_goes_on_across_the_date_line() {
        let server = Server::start(tile);
        let pyramid = &imagery(&server).pyramid;
        let area = pyramid.head.levels[2].window(DVec2::new(1.0, 256.0), 512);
        assert_eq!(area, Area { first: ivec2(-256, 768), size: uvec2(512, 512) });
        let texel = |i: i32| {
            let column = (area.first + IVec2::X * (i % 512)).x.rem_euclid(2048);
            [3, (column / 256) as u8, column as u8, 255]
        };
        assert!(pyramid.read(2, area, &|_| ()).unwrap().unwrap() == Vec::from_iter((0..512 * 512).map(texel)));
    }

    #[test]
    fn tiles_that_the_eye_has_left_are_not_waited_for_or_asked_for() {
        let gate = Arc::new(RwLock::new(()));
        let server = Server::start({
            let gate = gate.clone();
            move |request| gate.read().map(|_| tile(request)).unwrap()
        });
        let mut follower = Follower::start(imagery(&server), &(Arc::new(|| ()) as Wake));
        let (before, held) = (server.requests().len(), gate.write().unwrap());
        follower.update(need(0.2, 2e7), false).unwrap();
        while server.requests().len() == before {
            std::thread::yield_now();
        }
        follower.update(need(0.7, 1e9), true).unwrap();
        assert!(follower.windows.is_empty());

        drop(held);
        follower.update(need(0.7, 2e7), true).unwrap();
        assert_eq!(Vec::from_iter(follower.windows.iter().map(|window| window.level)), [3]);
        // Each window has 16 tiles, of which only 8 can have been in flight.
        assert!(server.requests().len() <= before + 8 + 16);
    }
}
