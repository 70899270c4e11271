use std::collections::HashMap;

use glam::DAffine2;

use super::*;
use crate::terrain::{MapFrame, MapUnit};

fn placed(corner: UVec2, size: UVec2, epsg: u32, step: f64) -> Heightfield {
    let origin = dvec2(5e5, 4e6) + corner.as_dvec2() * dvec2(2.0, -2.0);
    let map_from_sample = DAffine2::from_scale_angle_translation(dvec2(step, -step), 0.0, origin);
    let map = Some(MapFrame { map_from_sample, unit: MapUnit::Metres(1.0), epsg: Some(epsg) });
    Heightfield { map, ..Heightfield::from_fn(size, DVec2::splat(step), |x, z| height(corner.x + x, corner.y + z)) }
}

/// An edge that only one triangle has must lie on the border.
fn assert_watertight(terrain: Terrain) {
    let (last, mesh, mut edges) = (terrain.grid.size - 1, mesh(&terrain.into()), HashMap::new());
    for [a, b, c] in mesh.triangles {
        [[a, b], [b, c], [c, a]].into_iter().for_each(|[a, b]| *edges.entry([a.min(b), a.max(b)]).or_insert(0) += 1);
    }
    for (edge, count) in edges {
        let [a, b] = edge.map(|vertex| mesh.vertices[vertex as usize].sample);
        let is_border = (a.cmpeq(b) & (a.cmpeq(UVec2::ZERO) | a.cmpeq(last))).any();
        assert_eq!(count, if is_border { 1 } else { 2 }, "from {a} to {b}");
    }
}

#[test]
fn named_tiles_are_the_heightmap_that_they_were_cut_from() {
    let options = ReadOptions::default();
    for (shared, y_counts_north, side) in [(1, false, 65), (0, false, 65), (1, true, 100), (0, true, 64)] {
        let (desk, counts, step) = (Desk::new(), uvec2(3, 4), side - shared);
        grey(counts * step + shared, level).save(desk.path("whole.png")).unwrap();
        for (x, y) in (0..counts.x).flat_map(|x| (0..counts.y).map(move |y| (x, y))) {
            let name = format!("tiles/Land_X{}_Y{:02}.png", x + 9, if y_counts_north { counts.y - y } else { y });
            grey(UVec2::splat(side), |column, row| level(x * step + column, y * step + row))
                .save(desk.path(&name))
                .unwrap();
        }
        desk.file("tiles/photo.jpg", "");
        let (tiles, whole) = ([desk.path("tiles")], || desk.whole(&[desk.path("whole.png")], &options).terrain);
        assert_same(desk.whole(&tiles, &options).terrain, whole());
        assert_same(desk.streamed(&tiles, &options).terrain, whole());
        let opened = desk.streamed(&tiles, &options);
        assert!(opened.sources.len() == 12 && opened.assumptions[0].contains("photo.jpg"));
        assert_watertight(opened.terrain);
    }
}

#[test]
fn georeferenced_tiles_are_the_whole_with_voids_for_gaps() {
    let (desk, options, mut whole) =
        (Desk::new(), ReadOptions::default(), placed(UVec2::ZERO, uvec2(300, 330), 32631, 2.0));
    let parts = [[150, 140, 150, 190], [0, 0, 170, 140], [150, 0, 150, 141], [0, 140, 150, 190]];
    let part = |[x, z, columns, rows]: [u32; 4]| {
        desk.field(&format!("{x} {z}.tif"), &placed(uvec2(x, z), uvec2(columns, rows), 32631, 2.0))
    };
    let files = parts.map(part);
    assert_same(desk.streamed(&files, &options).terrain, Terrain::new(&whole));
    assert_watertight(desk.streamed(&files, &options).terrain);

    whole.heights.chunks_mut(300).skip(140).for_each(|row| row[..150].fill(f32::NAN));
    assert_same(desk.streamed(&files[..3], &options).terrain, Terrain::new(&whole));
    assert_same(desk.whole(&files[..3], &options).terrain, Terrain::new(&whole));
}

#[test]
fn a_sparse_mosaic_is_the_whole_with_voids_between_its_files() {
    let (desk, options) = (Desk::new(), ReadOptions::default());
    let parts = [[0, 0, 150, 190], [140, 100, 200, 100], [2000, 30, 70, 300], [1900, 2000, 333, 201]];
    let mut whole = placed(UVec2::ZERO, uvec2(2233, 2201), 32631, 2.0);
    for (i, height) in (0..).zip(&mut whole.heights) {
        let (x, z): (u32, u32) = (i % 2233, i / 2233);
        if !parts
            .iter()
            .any(|&[west, north, columns, rows]| x.wrapping_sub(west) < columns && z.wrapping_sub(north) < rows)
        {
            *height = f32::NAN;
        }
    }
    let tiles = parts.map(|[x, z, columns, rows]| placed(uvec2(x, z), uvec2(columns, rows), 32631, 2.0));
    let files: Vec<_> = (0..).zip(&tiles).map(|(i, tile)| desk.field(&format!("{i}.tif"), tile)).collect();
    assert_same(open(&files, &options, &desk.ample(), &QUIET).unwrap().terrain, Terrain::new(&whole));
    assert_eq!(describe(&files, &options, &desk.tiny()).unwrap().summary.voids, whole.summary().unwrap().voids);

    // The same, in files that run from the south-east.
    let turned = (0..).zip(&tiles).map(|(i, tile)| {
        let last = tile.size - 1;
        let corner = tile.map.unwrap().map_from_sample.transform_point2(last.as_dvec2());
        desk.file(&format!("{i}.pgw"), format!("-2 0 0 2 {} {}", corner.x, corner.y));
        let level = |x, z| tile.at(last.x - x, last.y - z).abs() as u16;
        grey(tile.size, level).save(desk.path(&format!("{i}.png"))).unwrap();
        desk.path(&format!("{i}.png"))
    });
    let turned = open(&turned.collect::<Vec<_>>(), &options, &desk.ample(), &QUIET).unwrap().terrain;
    assert!(heights(&turned) == bits(&whole.heights.iter().map(|height| height.abs().floor()).collect::<Vec<_>>()));
}

#[test]
fn a_sparse_mosaic_of_bytes_is_smoothed_as_its_whole_grid_is() {
    let (desk, options) = (Desk::new(), ReadOptions { height_range: Some([0.0, 500.0]), ..Default::default() });
    let files = [(0, 0), (1, 0), (1, 1), (20, 20)].map(|(x, y)| {
        let path = desk.path(&format!("land_x{x}_y{y}.png"));
        let byte = |column, row| [(level(x * 100 + column, y * 100 + row) / 1000) as u8].into();
        image::GrayImage::from_fn(100, 100, byte).save(&path).unwrap();
        path
    });
    let input = ElevationInput::open(&files, &options, QUIET.progress).unwrap();
    assert!(input.is_sparse());
    let whole = input.read(QUIET.progress).unwrap();
    let sparse = open(&files, &options, &desk.ample(), &QUIET).unwrap();
    assert!(heights(&sparse.terrain) == bits(&whole.field.heights));
    assert_eq!(sparse.assumptions, whole.assumptions);
}

#[test]
fn files_far_apart_cost_no_more_than_their_samples() {
    let (desk, size) = (Desk::new(), uvec2(200, 200));
    let corners = [UVec2::ZERO, uvec2(900_000, 1_000_000)];
    // No real system is true to scale across such a distance, and this code names none.
    let files = corners.map(|corner| desk.field(&format!("{}.tif", corner.x), &placed(corner, size, 1000, 2.0)));
    let terrain = open(&files, &ReadOptions::default(), &desk.ample(), &QUIET).unwrap().terrain;
    for corner in corners {
        assert!(terrain.read(0, corner.as_ivec2(), size) == placed(corner, size, 32631, 2.0).heights);
    }
    assert!(
        crate::stream::cache::list(&desk.cache())[0].bytes < 2_000_000 && terrain.height(UVec2::splat(5000)).is_nan()
    );
    let patches = Mesher::new(terrain.into(), Goal::HeightError(0.0), 1.0).update(glam::DVec3::ZERO);
    assert!(patches.iter().map(|patch| patch.triangles.len()).sum::<usize>() > 2 * 199 * 199);
}

#[test]
fn srtm_tiles_share_their_edges_even_across_the_date_line() {
    let desk = Desk::new();
    for (name, corner) in [("S17E179", uvec2(0, 0)), ("S17W180", uvec2(120, 0)), ("S18W180", uvec2(120, 120))] {
        let levels = grey(UVec2::splat(121), |x, z| level(corner.x + x, corner.y + z) / 10);
        desk.file(&format!("fiji/{name}.hgt"), levels.iter().flat_map(|level| level.to_be_bytes()).collect::<Vec<_>>());
    }
    let terrain = desk.streamed(&[desk.path("fiji")], &ReadOptions::default()).terrain;
    let ground = |x, z| if x < 120 && z > 120 { f32::NAN } else { (level(x, z) / 10).into() };
    assert!(heights(&terrain) == bits(&Heightfield::from_fn(UVec2::splat(241), DVec2::ONE, ground).heights));
    assert!(terrain.grid.map.unwrap().map_from_sample.translation.abs_diff_eq(dvec2(179.0, -16.0), 1e-9));
}

#[test]
fn files_on_several_grids_make_a_terrain_for_each() {
    let (desk, size, options) = (Desk::new(), uvec2(20, 20), ReadOptions::default());
    let tile = |name, column, epsg, step| desk.field(name, &placed(uvec2(column, 0), size, epsg, step));
    let files = [
        tile("all/a.tif", 0, 32631, 5.0),
        tile("all/b.tif", 0, 32631, 2.0),
        tile("all/c.tif", 20, 32632, 2.0),
        tile("all/d.tif", 20, 32631, 2.0),
        tile("e.billod", 40, 32631, 2.0),
        tile("f.tif", 1_100_000, 32631, 2.0),
    ];
    let given = [files[4].clone(), desk.path("all"), files[5].clone()];
    let expected =
        [&[4][..], &[0], &[1, 3], &[2], &[5]].map(|group| Vec::from_iter(group.iter().map(|&i| files[i].clone())));
    let (opened, described) = (
        open_all(&given, &options, &desk.ample(), &QUIET).unwrap(),
        describe_all(&given, &options, &desk.tiny()).unwrap(),
    );
    assert_eq!(Vec::from_iter(opened.iter().map(|(files, _)| files.clone())), expected);
    for ((files, opened), (_, description)) in opened.into_iter().zip(described) {
        assert_eq!(description.grid, opened.terrain.grid);
        assert_same(opened.terrain, open(&files, &options, &desk.ample(), &QUIET).unwrap().terrain);
    }

    let unplaced = desk.field("plain.png", &land(size));
    for (other, cause) in [(unplaced, "nothing says where"), (tile("twin.tif", 0, 32631, 2.0), "same ground")] {
        let error = describe_all(&[files[0].clone(), files[1].clone(), other], &options, &desk.tiny()).unwrap_err();
        assert!(error.cause.contains(cause), "{error}");
    }
}

#[test]
fn files_that_cannot_be_joined_say_why() {
    let (desk, size) = (Desk::new(), uvec2(20, 20));
    let (east, first) = (uvec2(20, 0), desk.field("first.tif", &placed(UVec2::ZERO, size, 32631, 2.0)));
    let mut shifted = placed(east, size, 32631, 2.0);
    shifted.map.as_mut().unwrap().map_from_sample.translation.x += 0.6;
    let png = |name, size| grey(size, level).save(desk.path(name)).map(|()| desk.path(name)).unwrap();
    let named = png("a_x0_y0.png", size);
    image::GrayImage::new(20, 20).save(desk.path("a_x2_y0.png")).unwrap();
    for (one, other, cause) in [
        (&first, desk.field("zone.tif", &placed(east, size, 32632, 2.0)), "EPSG:32632"),
        (&first, desk.field("coarse.tif", &placed(east, size, 32631, 5.0)), "5 by 5 map units"),
        (&first, desk.field("shifted.tif", &shifted), "off by 0.30"),
        (&first, desk.field("twin.tif", &placed(UVec2::ZERO, size, 32631, 2.0)), "same ground"),
        (&first, desk.field("far.tif", &placed(uvec2(1_100_000, 0), size, 32631, 2.0)), "the limit is 1048577"),
        (&first, desk.field("done.billod", &land(size)), "compiled terrain cannot be joined"),
        (&first, named.clone(), "one height scale"),
        (&named, png("plain.png", size), "nothing says where"),
        (&named, png("b_x1_y0.png", size), "names differ"),
        (&named, png("a_x1_y0.png", uvec2(20, 21)), "in one row"),
        (&named, desk.path("a_x2_y0.png"), "u8 and that one's are u16"),
    ] {
        let error = describe(&[one.clone(), other], &ReadOptions::default(), &desk.tiny()).unwrap_err();
        assert!(error.cause.contains(cause) && error.advice.is_some(), "{error}");
    }
    let empty = desk.path("empty/").to_owned();
    fs::create_dir_all(&empty).unwrap();
    assert!(desk.open(&empty).err().unwrap().cause.contains("no elevation file"));
}

#[test]
fn impossible_options_are_refused_for_several_files_as_for_one() {
    let desk = Desk::new();
    let files = ["a.r8", "b.r8"].map(|name| desk.file(name, [0; 16]));
    let options = ReadOptions { raw_width: Some(0), ..Default::default() };
    assert!(describe_all(&files, &options, &desk.tiny()).unwrap_err().cause.contains("--raw-width"));
}
