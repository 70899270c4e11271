//! Gridded XYZ.

use super::*;

fn lines(size: UVec2, line: impl Fn(f64, f64, f32) -> String) -> Vec<String> {
    let ground = grid(size).filter(|&at| at != HOLE);
    ground
        .map(|at| line(400_000.25 + f64::from(at.x) * 0.5, 4_700_000.0 - f64::from(at.y) * 2.0, height(at) / 4.0))
        .collect()
}

#[track_caller]
fn assert_points(elevation: &Elevation, size: UVec2) {
    assert_heights(elevation, size, 0.0, |at| holed(at) / 4.0);
    assert_spacing(elevation, [0.5, 2.0], 0.0);
    assert_eq!(elevation.field.map.unwrap().map_from_sample.translation, DVec2::new(400_000.25, 4_700_000.0));
}

#[test]
fn points_read_the_same_however_they_were_saved() {
    let by_gdal = open(&fixture("points.xyz"), "");
    assert_heights(&by_gdal, SIZE, 0.0, height);
    assert_spacing(&by_gdal, [30.0, 20.0], 0.0);

    let folder = RasterFolder::new();
    let plain = lines(SIZE, |x, y, z| format!("{x} {y} {z}\n")).concat();
    let with_void = |void| format!("400001.75 4699996 {void}\n{plain}");
    let utf16 =
        format!("\u{feff}X\tY\tZ\n{}", plain.replace(' ', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin = [&b"Rechtswert;Hochwert;H\xf6he\r\n"[..], plain.replace(' ', ";").as_bytes()].concat();
    let spellings = [
        plain.clone(),
        plain.replace(' ', "   ").replace('\n', " \r"),
        format!("\u{feff}x,y,z\r\n{}", plain.replace(' ', ", ").replace('\n', "\r\n")),
        format!("sep=;\nSurvey 12 of 2024;;\n;;\nX;Y;Z\n{};;\n", plain.replace(' ', ";").replace('.', ",")),
        format!("# From 2 surveys\n{}# The end\n\u{1a}", plain.replace('.', ",")),
        format!("x y z\n{plain}x y z\n{plain}"),
        with_void("NaN"),
        with_void("-9999"),
        with_void("").replace(' ', ","),
        lines(SIZE, |x, y, z| format!("\"{x}\"|\"{y}\"|\"{z}\"\n").replace('.', ",").replace('|', ",")).concat(),
        lines(SIZE, |x, y, z| format!("P1,{x:e},{y:e},{z},255,open ground\n")).concat(),
        "id\tElevation (m)\tNorthing\tEasting\n".to_owned()
            + &lines(SIZE, |x, y, z| format!("7\t{z}\t{y}\t{x}\n")).concat(),
    ];
    for bytes in spellings.into_iter().map(String::into_bytes).chain([utf16, latin]) {
        println!("{:?}", String::from_utf8_lossy(&bytes[..100]));
        assert_points(&open(&folder.file("a.csv", bytes), ""), SIZE);
    }
    for name in ["a.asc", "a.txt", "a.dat"] {
        assert_points(&open(&folder.file(name, &plain), ""), SIZE);
    }
    assert_points(&open(&folder.file("a.xyz.gz", grids::gzipped(plain.as_bytes())), ""), SIZE);
    let in_feet = open(&folder.file("a.xyz", format!("X (ft) Y (ft) Z (ft)\n{plain}")), "");
    assert_heights(&in_feet, SIZE, 1e-5, |at| holed(at) / 4.0 * 0.3048);
    assert_spacing(&in_feet, [0.1524, 0.6096], 1e-9);
}

#[test]
fn points_may_come_in_any_order_over_many_pieces() {
    let (folder, size) = (RasterFolder::new(), UVec2::new(400, 330));
    let by_rows = lines(size, |x, y, z| format!("{x:.2} {y:.2} {z:.2}\n"));
    let [mut from_the_south, mut by_columns, mut shuffled] = [(); 3].map(|()| by_rows.clone());
    from_the_south.reverse();
    by_columns.sort();
    fastrand::Rng::with_seed(3).shuffle(&mut shuffled);
    for lines in [by_rows, from_the_south, by_columns, shuffled] {
        let path = folder.file("a.xyz", lines.concat());
        let elevation = open(&path, "");
        assert_points(&elevation, size);
        assert_streams_alike(&path, &elevation);
    }
}

#[test]
fn a_grid_is_found_despite_gaps_and_rounding() {
    let (folder, size) = (RasterFolder::new(), UVec2::new(120, 40));
    let is_kept =
        |at: UVec2| !(30..90).contains(&at.x) && at.y != 1 && (at.x < 5 || !at.x.is_multiple_of(7) || at.x == 119);
    let degrees = |at: UVec2| DVec2::new(139.0, 60.0) + at.as_dvec2() * DVec2::new(1.0, -1.0) / 3600.0;
    let list = |line: fn(DVec2) -> String| {
        grid(size)
            .filter(|&at| is_kept(at))
            .map(|at| format!("{} {}\n", line(degrees(at)), height(at)))
            .collect::<String>()
    };
    for text in [
        list(|at| format!("{:.5} {:.5}", at.x, at.y)),
        list(|at| format!("{} {}", at.x + at.y * 1e-11, at.y)),
        list(|at| format!("{:.7} {:.7}", at.y, at.x)),
        format!("lat lon elevation\n{}", list(|at| format!("{:.7} {:.7}", at.y, at.x))),
    ] {
        let elevation = try_open(&folder.file("a.xyz", text), "").unwrap();
        assert_heights(&elevation, size, 0.0, |at| if is_kept(at) { height(at) } else { f32::NAN });
        assert_spacing(&elevation, [15.5, 30.95], 0.02);
    }
}

#[test]
fn faults_in_lists_of_points_are_named() {
    let folder = RasterFolder::new();
    let list = "0 0 1\n10 0 2\n20 0 3\n0 10 4\n10 10 5\n20 10 6\n";
    for (right, wrong, message) in [
        ("10 10 5", "10 1o 5", "line 5: \"1o\" is not a number"),
        ("0 0 1", "0 0 l", "line 1: \"l\" is not a number"),
        ("0 0 1", "o 0 1", "line 1: \"o\" is not a number"),
        ("10 10 5", "#REF! 10 5", "line 5: \"#REF!\""),
        ("10 0 2", "10 0 z", "line 2: \"z\" is not a number"),
        ("20 10 6", "20 1", "line 6: \"20 1\" has too few fields"),
        ("20 10 6", "20 10 6\n0 0 9", "line 7: \"9\" is a second height"),
        ("20 10 6", "20 10 1,250", "thousands"),
        ("20 10 6", "23.1 10 6", "regular grid"),
        ("20 10 6", "2e300 10 6", "regular grid"),
        (list, "x y z\n", "does not start with lines"),
    ] {
        assert_refused(&folder.file("a.xyz", list.replacen(right, wrong, 1)), "", &[message]);
    }
    let mut random = fastrand::Rng::with_seed(5);
    let cloud: String = (0..5000).map(|_| format!("{:.2} {:.2} 1\n", random.f64() * 9.0, random.f64() * 9.0)).collect();
    assert_refused(&folder.file("a.xyz", cloud), "", &["regular grid", "gdal_grid"]);
    assert_refused(&folder.file("a.xyz", format!("{list}{}", "1 ".repeat(1 << 18))), "", &["line 7", "4096 bytes"]);
}
