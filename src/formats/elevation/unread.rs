//! Names the formats that billod does not read as terrain, and the command that converts each.

use super::EXTENSIONS;
use super::source::RasterFile;
use crate::formats::FileError;

const TRANSLATE: &str = "Convert it with `gdal_translate FILE out.tif`";
const GRID_POINTS: &str =
    "Make a grid of it with `pdal translate FILE out.tif --writers.gdal.resolution=1 --writers.gdal.output_type=min`";
const RASTERISE: &str = "Draw it with `gdal_rasterize -burn 255 -ot Byte -a_nodata 0 -ts 2048 2048 -l LAYER FILE out.tif`, for a layer that `ogrinfo FILE` lists, and drape that with --texture";
const UNPACK: &str = "Unpack it first";

/// Extensions, how the content starts if that is sure, the format, and the way out.
const FORMATS: [(&[&str], &[u8], &str, &str); 26] = [
    (&["las", "laz"], b"LASF", "a LAS or LAZ point cloud", GRID_POINTS),
    (&["e57"], b"ASTM-E57", "an E57 point cloud", GRID_POINTS),
    (&[], b"EHFA_HEADER_TAG", "an ERDAS Imagine image", TRANSLATE),
    (&[], b"PDS_VERSION_ID", "a PDS image", TRANSLATE),
    (&["lbl"], b"", "a PDS label", TRANSLATE),
    (&["cub"], b"", "an ISIS cube", TRANSLATE),
    (&["jp2", "j2k"], b"\0\0\0\x0cjP  ", "a JPEG 2000 image", TRANSLATE),
    (&["ecw"], b"", "an ECW image", TRANSLATE),
    (&["sid"], b"msid", "a MrSID image", TRANSLATE),
    (&["adf"], b"", "an ArcInfo binary grid", TRANSLATE),
    (&["gpkg", "mbtiles"], b"SQLite format 3", "a GeoPackage or MBTiles database", TRANSLATE),
    (&["hdf"], b"\x0e\x03\x13\x01", "an HDF4 file", TRANSLATE),
    (&["grb", "grib", "grb2", "grib2"], b"", "a GRIB file", TRANSLATE),
    (&[], b"DSAA", "a Surfer grid", TRANSLATE),
    (&[], b"DSBB", "a Surfer grid", TRANSLATE),
    (&[], b"DSRB", "a Surfer grid", TRANSLATE),
    (&["sdat"], b"", "a SAGA grid", TRANSLATE),
    (&["rst"], b"", "an Idrisi raster", TRANSLATE),
    (&["bt"], b"binterr", "a VTP binary terrain", TRANSLATE),
    (&["ter"], b"TERRAGEN", "a Terragen terrain", TRANSLATE),
    (&["ddf"], b"", "an SDTS transfer", TRANSLATE),
    (&["gpx"], b"", "a GPX track", RASTERISE),
    (&["kml", "kmz"], b"", "a KML map", RASTERISE),
    (&["geojson"], b"", "a GeoJSON map", RASTERISE),
    (&["shp"], b"", "a shapefile", RASTERISE),
    (&["7z", "rar", "tar", "tgz", "bz2", "xz"], b"", "an archive other than .zip or .gz", UNPACK),
];

/// The name and the way out. Content comes before the extension.
fn format(source: &RasterFile) -> Option<(&'static str, &'static str)> {
    let extension = source.extension();
    let by_content = FORMATS.iter().find(|(_, start, ..)| !start.is_empty() && source.head.starts_with(start));
    let found = by_content.or_else(|| FORMATS.iter().find(|(extensions, ..)| extensions.contains(&extension.as_str())));
    found.map(|&(.., name, advice)| (name, advice))
}

pub fn recognises(source: &RasterFile) -> bool {
    format(source).is_some()
}

/// For a file that no reader takes.
pub fn refusal(source: &RasterFile) -> FileError {
    if let Some((name, advice)) = format(source) {
        return source.error(format!("this is {name}, which billod does not read")).advise(advice);
    }
    match source.extension().as_str() {
        "hdr" if source.head.starts_with(b"#?") => source.error("this is a Radiance picture, which billod does not read").advise("Save it as EXR"),
        "hdr" | "prj" | "tfw" | "pgw" | "jgw" | "wld" => source.error("this only describes a raster").advise("Open the file of the same name beside it"),
        "bil" | "bip" | "bsq" | "flt" => source.error("there is no .hdr beside it that gives its size").advise("Put that file there, or give --raw-type and --raw-width"),
        "xyz" | "csv" | "tsv" | "txt" => source.error("it does not start with lines of three plain numbers").advise(super::xyz::ADVICE),
        known if EXTENSIONS.contains(&known) => source.damaged(format!("its content is not that of a .{known} file")),
        _ => source.error("not a kind of elevation file that billod reads").advise(
            "If GDAL reads it, convert it with `gdal_translate FILE out.tif`. If it holds bare samples, give their --raw-type",
        ),
    }
}
