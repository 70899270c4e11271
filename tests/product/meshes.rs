//! Prints, crops and viewsheds, as commands.

use crate::{Home, assert_fails, gdal};

/// `hills.asc`, in UTM zone 31N.
fn placed_hills() -> Home {
    let home = Home::with_hills();
    home.write("hills.prj", "EPSG:32631");
    home
}

fn bounds(home: &Home, file: &str) -> Vec<f64> {
    let bounds = home.json(&format!("info {file} --json"))["bounds"].clone();
    bounds
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|corner| corner.as_array().unwrap())
        .map(|it| it.as_f64().unwrap())
        .collect()
}

#[test]
fn a_print_is_as_wide_as_asked_and_stands_on_its_base_at_the_origin() {
    let home = Home::with_hills();
    let said = home.succeeds(
        "export hills.asc --crop 100,50,400,250 --print-width 150 --print-base 4 --max-triangles 900 -o a.stl",
    );
    let faces = home.read("a.stl").split_off(84);
    assert!((800..=900).contains(&(faces.len() / 50)) && said.contains("150.0 × 100.0 ×"), "{said}");
    let corners = faces.chunks(50).flat_map(|face| face[12..48].chunks(12));
    let corners = Vec::from_iter(corners.map(|corner| glam::Vec3::from_array(bytemuck::pod_read_unaligned(corner))));
    let [low, high] = [glam::Vec3::min, glam::Vec3::max].map(|pick| corners.iter().copied().reduce(pick).unwrap());
    assert!(
        low == glam::Vec3::ZERO && (high.x, high.y) == (150.0, 100.0) && (high.z - 44.0).abs() < 0.5,
        "{low} {high}"
    );
    assert_eq!(corners.iter().map(|corner| corner.z).filter(|&z| z > 0.0).reduce(f32::min), Some(4.0));

    assert_fails(&mut home.billod("export hills.asc --print-width 150 -o a.obj"), 2, ".stl");
    assert_fails(&mut home.billod("export hills.asc --style slope -o b.stl"), 2, "no colours");
    assert_fails(&mut home.billod("export hills.asc --crop 900,900,990,990 -o b.stl"), 2, "none of the terrain");
}

#[test]
fn a_crop_keeps_its_coordinates_and_a_glb_its_place_on_another_grid() {
    let home = placed_hills();
    home.succeeds("export hills.asc --crop 100,50,400,250 -o part.glb");
    let part = bounds(&home, "part.glb");
    assert_eq!([part[0], part[2], part[3], part[5]], [100.0, 50.0, 400.0, 250.0]);

    // Raised by 100 m over a part that starts at (200, 100), it is 50 m under an eye that would miss it on its own grid.
    home.succeeds("compile hills.asc --crop 200,100,590,490 -o corner.billod");
    home.succeeds("export hills.asc --crop 300,200,320,220 --exaggeration 3 -o roof.glb");
    home.succeeds("compile roof.glb -o roof.billod");
    for roof in ["roof.glb", "roof.billod"] {
        let sees_roof = |eye: &str| {
            home.stats(&format!("corner.billod {roof} --eye {eye} --pitch -90 --fov 5"))["scene_triangles"] != 0
        };
        assert!(sees_roof("110,500,110") && !sees_roof("310,500,210"), "{roof}");
    }
}

#[test]
fn a_crop_through_a_bridged_void_has_no_notch() {
    let home = Home::new();
    let height = |i: u32| if (i % 9).abs_diff(4) < 2 && (i / 9).abs_diff(4) < 2 { "-9 " } else { "7 " };
    let header = "ncols 9\nnrows 9\nxllcorner 0\nyllcorner 0\ncellsize 10\nnodata_value -9\n";
    home.write("lake.asc", header.to_owned() + &String::from_iter((0..81).map(height)));
    let area = |more: &str| {
        home.succeeds(&format!("export lake.asc --crop 0,0,40,80 -o part.obj{more}"));
        home.json("info part.obj --json")["area"].as_f64().unwrap()
    };
    assert!((area("") - 3200.0).abs() < 1.0 && area(" --set voids=holes") < 2600.0);
}

#[test]
fn a_viewshed_lies_on_its_grid_and_is_the_same_from_any_form_of_it() {
    let home = placed_hills();
    let states = |arguments: &str| {
        home.succeeds(&format!("viewshed {arguments} --eye 305,150,245 -o seen.tif"));
        home.read("seen.tif").split_off(16)
    };
    let whole = states("hills.asc");
    let [seen, hills] = ["seen.tif", "hills.asc"].map(|file| home.json(&format!("info {file} --json")));
    assert!(["width", "height", "spacing"].iter().all(|key| seen[key] == hills[key]), "{seen}");
    assert!(seen["min"] == 0.0 && seen["max"] == 1.0, "{seen}");

    home.succeeds("compile hills.asc -o hills.billod");
    assert!(states("hills.billod") == whole);
    let part = states("hills.asc --crop 100,50,400,350");
    assert!((0..31).all(|row| part[row * 31..][..31] == whole[(row + 5) * 60 + 10..][..31]));
    assert_fails(&mut home.billod("viewshed hills.asc --eye 305,0,245 -o a.tif"), 2, "under the ground");
    assert_fails(&mut home.billod("viewshed hills.asc -o a.tif"), 2, "--eye");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs GDAL")]
fn a_viewshed_and_a_hillshade_that_are_opened_with_their_terrain_drape() {
    let home = placed_hills();
    let map = |arguments: &str| {
        home.succeeds(&format!("render {arguments} --projection map --style hillshade -o map.png"));
        home.picture("map.png")
    };
    home.succeeds("viewshed hills.asc --eye 305,150,245 -o seen.tif");
    let (states, tinted) = (home.read("seen.tif").split_off(16), map("hills.asc seen.tif"));
    let yellow = Vec::from_iter(tinted.pixels().map(|pixel| u8::from(pixel[0] > pixel[2])));
    let wrong = yellow.iter().zip(&states).filter(|(shown, state)| shown != state).count();
    assert!(wrong < yellow.len() / 50 && yellow.contains(&0) && yellow.contains(&1), "{wrong}");

    gdal(&home, "gdal_translate -q -a_srs EPSG:32631 hills.asc hills.tif");
    gdal(&home, "gdaldem hillshade -q -az 90 hills.tif shade.tif");
    let draped = map("hills.tif --texture shade.tif");
    assert!(map("hills.tif shade.tif") == draped && map("shade.tif hills.tif") == draped && map("hills.tif") != draped);

    // A neighbour of 8 bits is more ground.
    gdal(&home, "gdal_translate -q -srcwin 0 0 30 40 hills.tif west.tif");
    gdal(&home, "gdal_translate -q -srcwin 29 0 31 40 -ot Byte hills.tif east.tif");
    assert_eq!(map("west.tif east.tif").width(), 60);
}

#[test]
fn a_baked_style_is_that_part_of_the_map() {
    let home = Home::with_hills();
    let look = "--style elevation --set light.sun_azimuth=300 --set light.sun_elevation=40";
    home.succeeds(&format!("render hills.asc --projection map {look} -o map.png"));
    home.succeeds(&format!("export hills.asc --crop 100,50,400,250 {look} -o part.obj"));
    let [map, part] =
        ["map.png", "part.obj.png"].map(|name| image::load_from_memory(&home.read(name)).unwrap().to_rgb8());
    assert_eq!(part.dimensions(), (31, 21));
    let differences = |shift: u32| -> u32 {
        let pairs =
            part.enumerate_pixels().flat_map(|(x, y, pixel)| pixel.0.into_iter().zip(map[(x + shift, y + 5)].0));
        pairs.map(|(baked, mapped)| u32::from(baked.abs_diff(mapped))).sum()
    };
    let [aligned, shifted] = [10, 11].map(differences);
    assert!(aligned < 2 * 3 * 31 * 21 && aligned * 2 < shifted, "{aligned} {shifted}");

    // Its shading is not lit a second time.
    home.succeeds(&format!("export hills.asc {look} -o whole.glb"));
    let [lit, unlit] = [60, 5].map(|sun| {
        home.succeeds(&format!(
            "render whole.glb --size 64x64 --eye 300,600,250 --pitch -90 --set light.sun_elevation={sun} -o seen.png"
        ));
        home.picture("seen.png")[(32, 32)]
    });
    assert_eq!(lit, unlit);
}
