use glam::DAffine2;
use image::RgbaImage;

use super::*;
use crate::terrain::shading::{PAGE_SIDE, PAGE_STEP, Texel, TexelSource};
use crate::terrain::{MapFrame, MapUnit};

/// Every page that a pager may ask for.
fn pages(source: &dyn TexelSource, levels: u32) -> Vec<Vec<Texel>> {
    let of_level = |level| {
        let counts = (source.size() - 1).map(|steps| steps.div_ceil(PAGE_STEP << level).max(1));
        (0..counts.element_product()).map(move |i| source.page(level, uvec2(i % counts.x, i / counts.x) * PAGE_STEP))
    };
    (0..levels).flat_map(of_level).collect()
}

fn both_ways(desk: &Desk, path: &Path, grid: &Grid) -> [Arc<dyn TexelSource>; 2] {
    let [(held, assumed), (paged, also_assumed)] = [desk.ample(), desk.tiny()].map(|memory| {
        let mut opened = open_drapes(path, &[grid.into()], &memory, QUIET.progress).unwrap();
        (opened.sources.remove(0).unwrap(), opened.assumptions)
    });
    assert_eq!((held.size(), held.texel_from_world(), assumed), (paged.size(), paged.texel_from_world(), also_assumed));
    [held, paged]
}

#[test]
fn cached_pages_are_those_in_memory() {
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(5));
    let grid = Grid { size: uvec2(50, 40), spacing: dvec2(2.0, 3.0), map: None };
    for (count, (columns, rows, levels)) in (1..).zip([(1, 300, 3), (129, 128, 2), (256, 257, 3), (1300, 1030, 5)]) {
        let path = desk.path(&format!("{columns}.png"));
        RgbaImage::from_fn(columns, rows, |_, _| random.u32(..).to_le_bytes().into()).save(&path).unwrap();
        // The second time, the pages are found in the cache.
        both_ways(&desk, &path, &grid);
        let [held, paged] = both_ways(&desk, &path, &grid);
        assert!(pages(&*held, levels) == pages(&*paged, levels), "{columns}×{rows}");
        assert_eq!(crate::stream::cache::list(&desk.cache()).len(), count);
    }
    for name in ["photo-palette.tif", "photo-sensor.tif", "photo-rgba.tif", "photo.jpg"] {
        let [held, paged] = both_ways(&desk, &fixture(name), &grid);
        assert!(pages(&*held, 1) == pages(&*paged, 1), "{name}");
    }

    let [held, paged] = both_ways(&desk, &desk.path("256.png"), &grid);
    names_in(&desk.cache()).iter().for_each(|name| fs::write(desk.cache().join(name), "").unwrap());
    assert_eq!(paged.page(0, UVec2::ZERO), vec![[0; 4]; held.page(0, UVec2::ZERO).len()]);
}

#[test]
fn pages_are_warped_as_the_whole_image_is() {
    let (desk, colour) = (Desk::new(), |x, y| [(x / 2) as u8, (y / 2) as u8, 90, 255].into());
    RgbaImage::from_fn(512, 512, colour).save(desk.path("a.png")).unwrap();
    desk.file("a.pgw", "0.05 0 0 -0.125 -20 72");
    let map_from_sample = DAffine2::from_cols_array(&[1e5, 0.0, 0.0, -3e5, -2e6, 1e7]);
    let map = Some(MapFrame { map_from_sample, unit: MapUnit::Metres(1.0), epsg: Some(3857) });
    let grid = Grid { size: uvec2(21, 19), spacing: dvec2(1e5, 3e5), map };
    let [held, paged] = both_ways(&desk, &desk.path("a.png"), &grid);
    assert!(held.size() != UVec2::splat(512) && held.size().min_element() > PAGE_STEP);
    for (level, first) in [(0, UVec2::ZERO), (0, UVec2::splat(PAGE_STEP)), (1, UVec2::ZERO)] {
        let size = held.size() >> level;
        let (held, paged) = (held.page(level, first), paged.page(level, first));
        let is_inside = |&at: &u32| (first + uvec2(at % PAGE_SIDE, at / PAGE_SIDE)).cmplt(size).all();
        let inside = || (0..PAGE_SIDE * PAGE_SIDE).filter(is_inside).map(|at| (held[at as usize], paged[at as usize]));
        assert!(inside().count() > 1000 && inside().all(|(held, _)| held[3] == 255));
        assert!(inside().all(|(held, paged)| (0..4).all(|i| held[i].abs_diff(paged[i]) <= 1)), "{level} {first}");
    }
}
