use std::io::Write;

use glam::dvec2;

use super::*;

const GPX: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<gpx xmlns="http://www.topografix.com/GPX/1/1" xmlns:x="urn:x">
<wpt lat="42.5" lon="1.25"><name>Pic d&apos;É</name><extensions><x:color>#ff102030</x:color></extensions></wpt>
<trk><name>007</name><extensions><x:TrackExtension><x:DisplayColor>Blue</x:DisplayColor></x:TrackExtension></extensions>
<trkseg><trkpt lat="42" lon="1"/><trkpt lat="43" lon="2"><ele>9</ele></trkpt></trkseg><trkseg/></trk>
</gpx>"#;

const KML: &str = r#"<kml><Document>
<Style id="a"><LineStyle><color>ffff0000</color></LineStyle><IconStyle><color>ffff0000</color></IconStyle></Style>
<StyleMap id="m"><Pair><key>highlight</key></Pair><Pair><key>normal</key><styleUrl>#a</styleUrl></Pair></StyleMap>
<Folder><Placemark><name><![CDATA[Pic d'É]]></name><Style><IconStyle><color>ff302010</color></IconStyle></Style>
<Point><coordinates> 1.25, 42.5, 0 </coordinates></Point></Placemark></Folder>
<Placemark><name>007</name><styleUrl>#m</styleUrl>
<gx:Track><gx:coord>1 42 0</gx:coord><gx:coord>2 43 9</gx:coord></gx:Track></Placemark>
</Document></kml>"#;

const GEOJSON: &str = r##"{"type": "FeatureCollection", "features": [
{"type": "Feature", "properties": {"NAME": "Pic d'É", "color": "#102030"},
 "geometry": {"type": "Point", "coordinates": [1.25, 42.5, 3]}},
{"type": "Feature", "properties": null, "geometry": null},
{"type": "Feature", "properties": {"name": "007", "color": "#00f"},
 "geometry": {"type": "MultiLineString", "coordinates": [[[1, 42], [2, 43]]]}}]}"##;

/// The first is the one that is opened.
fn read_files(files: &[(&str, &[u8])]) -> Result<OpenedFeatures, FileError> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    assert!(is_vector(&folder.path().join(files[0].0)));
    read(&folder.path().join(files[0].0), &|_| ())
}

fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A point and a line.
fn shapes([point, start, end]: [DVec2; 3]) -> Vec<u8> {
    let numbers =
        |points: &[DVec2]| Vec::from_iter(points.iter().flat_map(|at| at.to_array()).flat_map(f64::to_le_bytes));
    let counts = [1_u32, 2, 0].map(u32::to_le_bytes).concat();
    let records = [
        [vec![1, 0, 0, 0], numbers(&[point])].concat(),
        [vec![3, 0, 0, 0], vec![0; 32], counts, numbers(&[start, end])].concat(),
    ];
    let mut bytes = [&9994_u32.to_be_bytes()[..], &[0; 96]].concat();
    for (number, record) in (1_u32..).zip(records) {
        bytes.extend([number, record.len() as u32 / 2].map(u32::to_be_bytes).concat().into_iter().chain(record));
    }
    let words = bytes.len() as u32 / 2;
    bytes[24..28].copy_from_slice(&words.to_be_bytes());
    bytes
}

fn table(names: [&[u8]; 2]) -> Vec<u8> {
    let padded = |text: &[u8], length: usize, with: u8| [text, &vec![with; length - text.len()]].concat();
    let column = |title: &[u8]| padded(&[&padded(title, 11, 0)[..], b"C\0\0\0\0\x10"].concat(), 32, 0);
    let row = |name: &[u8], colour: &[u8]| [vec![b' '], padded(colour, 16, b' '), padded(name, 16, b' ')].concat();
    let head = padded(&[3, 0, 0, 0, 2, 0, 0, 0, 97, 0, 33, 0], 32, 0);
    [head, column(b"COLOR"), column(b"Name"), vec![0x0d], row(names[0], b"#102030"), row(names[1], b"blue")].concat()
}

const DEGREES: [DVec2; 3] = [dvec2(1.25, 42.5), dvec2(1.0, 42.0), dvec2(2.0, 43.0)];

#[test]
fn every_format_and_encoding_gives_the_same_names_colours_and_places() {
    let latin = |text: &str| encoding_rs::WINDOWS_1252.encode(text).0.into_owned();
    let wide = Vec::from_iter(format!("\u{feff}{GPX}").encode_utf16().flat_map(u16::to_le_bytes));
    let (shp, dbf) = (shapes(DEGREES), table([&latin("Pic d'É"), b"007"]));
    let all: [&[(&str, &[u8])]; 9] = [
        &[("a.gpx", GPX.as_bytes())],
        &[("a.GPX", &wide)],
        &[("a.gpx", &latin(&format!("\n{}", GPX.replace("UTF-8", "ISO-8859-1"))))],
        &[("a.kml", KML.as_bytes())],
        &[("a.kmz", &zipped(&[("files/icon.png", b""), ("doc.kml", KML.as_bytes())]))],
        &[("a.geojson", GEOJSON.as_bytes())],
        &[("a.json", &latin(GEOJSON))],
        &[("a.shp", &shp), ("a.dbf", &dbf)],
        &[("a.zip", &zipped(&[("__MACOSX/._a.shp", b""), ("x/a.shp", &shp), ("x/A.DBF", &dbf)]))],
    ];
    for files in all {
        let Features { list, is_in_degrees } = read_files(files).unwrap().features;
        let [point, line] = &list[..] else { panic!("{list:?}") };
        assert!(is_in_degrees && point.shape == Shape::Point && line.shape == Shape::Line, "{}", files[0].0);
        assert_eq!([&point.name, &line.name].map(Option::as_deref), [Some("Pic d'É"), Some("007")]);
        assert_eq!([point.style.marker, line.style.stroke], [Some([16, 32, 48, 255]), Some([0, 0, 255, 255])]);
        assert_eq!([&point.parts[..], &line.parts[..]].concat().concat(), DEGREES);
    }
}

/// PROJ has 42.43 N, 1.2 E at this easting and northing in UTM zone 31N.
#[test]
fn a_stated_system_is_converted_and_a_code_page_is_honoured() {
    const PRJ: &[u8] = br#"PROJCS["WGS_1984_UTM_Zone_31N",GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137.0,298.257223563]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",500000.0],PARAMETER["False_Northing",0.0],PARAMETER["Central_Meridian",3.0],PARAMETER["Scale_Factor",0.9996],PARAMETER["Latitude_Of_Origin",0.0],UNIT["Meter",1.0]]"#;
    let (shp, name) = (shapes([dvec2(351_933.88, 4_699_089.90); 3]), encoding_rs::WINDOWS_1251.encode("Эльбрус").0);
    let set =
        read_files(&[("a.shp", &shp), ("a.dbf", &table([&name, b""])), ("a.cpg", b"ANSI 1251\r\n"), ("a.prj", PRJ)])
            .unwrap();
    assert_eq!((set.features.list[0].name.as_deref(), set.sources.len()), (Some("Эльбрус"), 4));
    let json = br#"{"type": "Point", "coordinates": [351933.88, 4699089.90], "crs": {"properties": {"name": "urn:ogc:def:crs:EPSG::32631"}}}"#;
    for opened in [set, read_files(&[("a.geojson", json)]).unwrap()] {
        assert!(
            opened.features.is_in_degrees && opened.features.list[0].parts[0][0].abs_diff_eq(dvec2(1.2, 42.43), 1e-6)
        );
    }
    let bare = read_files(&[("a.shp", &shp)]).unwrap();
    assert!(!bare.features.is_in_degrees && bare.assumptions[1].contains("the terrain's"));
}

#[test]
fn geojson_is_projected_or_in_degrees_as_a_whole() {
    let read = |crs: &str, end: &str| {
        let json = format!(r#"{{"type": "LineString", "coordinates": [[50, 200], {end}]{crs}}}"#);
        read_files(&[("a.geojson", json.as_bytes())])
    };
    let local = read("", "[8000, 9000]").unwrap().features;
    assert!(!local.is_in_degrees && local.list[0].parts == [[dvec2(50.0, 200.0), dvec2(8000.0, 9000.0)]]);
    let degrees = r#", "crs": {"properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}}"#;
    for (crs, end) in [("", "[1, 2]"), (degrees, "[1, 2]"), (degrees, "[8000, 9000]")] {
        assert!(read(crs, end).unwrap_err().cause.contains("latitude 200 are off the globe"));
    }
}

#[test]
fn a_kml_reads_nothing_else() {
    let linking = r#"<!DOCTYPE kml [<!ENTITY other SYSTEM "b.txt">]><kml><NetworkLink><Link><href>b.kml</href></Link></NetworkLink></kml>"#;
    let read = |text: &str| read_files(&[("a.kml", text.as_bytes()), ("b.kml", KML.as_bytes()), ("b.txt", b"text")]);
    assert!(read(linking).unwrap_err().to_string().contains("not followed"));
    let inner = linking.split_once("]>").unwrap().1.as_bytes();
    let kmz = read_files(&[("a.kmz", &zipped(&[("doc.kml", inner), ("b.kml", KML.as_bytes())]))]).unwrap();
    assert!(kmz.features.list.len() == 2 && kmz.warnings.is_empty());
    let named = "<Placemark><name>&other;</name><Point><coordinates>1,2</coordinates></Point></Placemark></kml>";
    assert!(read(&linking.replace("</kml>", named)).unwrap_err().to_string().contains("entity"));
}

fn features_of(name: &str, text: &str) -> Vec<Feature> {
    read_files(&[(name, text.as_bytes())]).unwrap().features.list
}

#[test]
fn a_placemark_is_shown_if_its_folders_are_and_a_tour_adds_none() {
    let mark =
        |name: &str| format!("<Placemark><name>{name}</name><Point><coordinates>1,2</coordinates></Point></Placemark>");
    let hidden = format!("<Folder><visibility>0</visibility><Folder>{}</Folder></Folder>", mark("hidden"));
    let tour =
        format!("<Tour><AnimatedUpdate><Update><Change>{}</Change></Update></AnimatedUpdate></Tour>", mark("moved"));
    let model = "<Placemark><name>hut</name><Model><Location><longitude>3</longitude><latitude>4</latitude></Location></Model></Placemark>";
    let all = read_files(&[("a.kml", format!("<kml>{hidden}{tour}{model}</kml>").as_bytes())]).unwrap();
    let [hut] = &all.features.list[..] else { panic!("{all:?}") };
    assert!(hut.parts == [[dvec2(3.0, 4.0)]] && all.warnings[0].contains("1 of its placemarks as hidden"));
    assert_eq!(features_of("a.kml", &format!("<kml>{hidden}</kml>"))[0].name.as_deref(), Some("hidden"));
}

#[test]
fn styles_follow_each_format_s_own_rules() {
    let polygon = "<Polygon><LinearRing><coordinates>0,0 1,0 1,1</coordinates></LinearRing></Polygon>";
    let kml = format!(
        r#"<kml><Style id="a"><LineStyle><width>4</width></LineStyle><PolyStyle><outline>0</outline></PolyStyle></Style>
        <Placemark><styleUrl>doc.kml#a</styleUrl><MultiGeometry>{polygon}{polygon}
        <LineString><coordinates>0,0 1,0</coordinates></LineString></MultiGeometry></Placemark></kml>"#
    );
    assert_eq!(Vec::from_iter(features_of("a.kml", &kml).iter().map(|it| it.style.width)), [0.0, 0.0, 4.0].map(Some));

    let osmand = GPX.replace("Blue", "").replace("</gpx>", "<extensions><x:color>#4e4eff</x:color></extensions></gpx>");
    assert_eq!(features_of("a.gpx", &osmand)[1].style.stroke, Some([0x4e, 0x4e, 255, 255]));

    let properties = r#""name": "", "depth": NaN, "title": "\"NaN", "stroke": "rgb(1, 2, 3)", "fill-opacity": 0"#;
    let lake = &features_of("a.json", &GEOJSON.replace(r##""name": "007", "color": "#00f""##, properties))[1];
    assert_eq!((lake.name.as_deref(), lake.style.stroke), (Some("\"NaN"), Some([1, 2, 3, 255])));
    assert_eq!(lake.style.fill, Some([0; 4]));
}

#[test]
fn a_fault_is_named_with_its_place() {
    let shp = shapes(DEGREES);
    let swollen = format!(r#"<!DOCTYPE kml [<!ENTITY a "{}">]><kml>{}</kml>"#, "a".repeat(9999), "&a;".repeat(9999));
    let [opened, closed] = ["<Folder>", "</Folder>"].map(|tag| tag.repeat(100_000));
    let cases = [
        ("a.kml", swollen.into_bytes(), "", "entities"),
        ("a.gpx", GPX.replace("\"43\"", "\"4x\"").into_bytes(), "line 5", "\"4x\" is not a latitude"),
        ("a.gpx", GPX.replace("<ele>", "\n<ele>").replace("<trkseg/>", "</a>").into_bytes(), "line 6", "XML"),
        ("a.gpx", GPX.replace("\"43\"", "\"93\"").into_bytes(), "line 5", "off the globe"),
        ("a.gpx", GPX.replace("lon=\"1.25\"", "").into_bytes(), "line 3", "both lat and lon"),
        ("a.gpx", GPX.replace("</gpx>", "").into_bytes(), "line 5", "XML"),
        ("a.kml", KML.replace("1.25, 42.5", "\n1,25,42,5").into_bytes(), "line 6", "longitude,latitude"),
        ("a.geojson", GEOJSON.replace("[2, 43]", "[2]").into_bytes(), "feature 3 (007)", "[2] is not a position"),
        ("a.geojson", GEOJSON.replace("[2, 43]", "[43, 120]").into_bytes(), "feature 3 (007)", "longitude first"),
        ("a.geojson", GEOJSON.replace("null}", "nul}").into_bytes(), "line 4", "JSON"),
        ("a.shp", shp[..shp.len() - 1].to_vec(), "shape 2", "ends within"),
        ("a.kml", format!("<kml>{opened}").into_bytes(), "line 1", "XML"),
        ("a.kml", format!("<kml>{opened}{closed}</kml>").into_bytes(), "", "nested"),
    ];
    for (name, bytes, place, cause) in cases {
        let error = read_files(&[(name, &bytes)]).unwrap_err().to_string();
        assert!(error.contains(place) && error.contains(cause), "{error}");
    }
}

#[test]
fn cut_and_altered_files_give_a_result_or_an_error() {
    let (mut random, shp, dbf) = (fastrand::Rng::with_seed(5), shapes(DEGREES), table([b"a", b"b"]));
    let sound = [
        ("a.gpx", GPX.as_bytes()),
        ("a.kml", KML.as_bytes()),
        ("a.json", GEOJSON.as_bytes()),
        ("a.shp", &shp),
        ("a.dbf", &dbf),
    ];
    let mut refused = 0;
    for (name, bytes) in sound.repeat(300) {
        let mut bytes = bytes[..if random.bool() { bytes.len() } else { random.usize(1..bytes.len()) }].to_vec();
        let at = random.usize(..bytes.len());
        bytes[at] = random.u8(..);
        let files = if name == "a.dbf" { vec![("a.shp", &shp[..]), (name, &bytes)] } else { vec![(name, &bytes[..])] };
        refused += usize::from(read_files(&files).is_err());
    }
    assert!((700..1450).contains(&refused), "{refused}");
}
