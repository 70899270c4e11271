//! A coordinate system as text: OGC's and ESRI's well-known text, or ArcInfo's older list of names and values.
//!
//! Only the units, the globe and the EPSG code are wanted. They are taken from their own places in the tree, since
//! parameters, datum shifts and base systems have units and codes too.

use proj4wkt::parser::{Attribute, Processor};

use super::georeference::{Georeference, SURVEY_FOOT, WGS_84, mercator_code, other_globe};
use super::numbers::is_positive;
use crate::formats::decimal::parse as number;
use crate::terrain::MapUnit;

const PLANAR: [&str; 6] = ["PROJCS", "PROJCRS", "PROJECTEDCRS", "LOCAL_CS", "ENGCRS", "ENGINEERINGCRS"];
const GEOGRAPHIC: [&str; 5] = ["GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEODCRS", "GEODETICCRS"];
const VERTICAL: [&str; 4] = ["VERT_CS", "VERTCS", "VERTCRS", "VERTICALCRS"];
/// The parser recurses without a limit of its own. Real systems have up to about 200.
const MOST_NODES: usize = 500;

pub fn read(text: &str) -> Option<Georeference> {
    let text = text.trim_start().to_uppercase();
    if text.starts_with("PROJECTION") {
        return arc_info(&text);
    }
    // The parser takes one root and square brackets only. ESRI lists a vertical system after the horizontal one.
    let text = format!("ALL[{}]", text.trim_end_matches('\0').replace('(', "[").replace(')', "]"));
    if text.matches('[').count() > MOST_NODES {
        return None;
    }
    well_known(&proj4wkt::parser::parse(&text, &WktTreeBuilder).ok()?)
}

fn well_known(all: &WktNode) -> Option<Georeference> {
    let system = all.find(&[&PLANAR[..], &GEOGRAPHIC].concat())?;
    let name = system.values.first().copied().unwrap_or_default();
    let code = || {
        let mut codes = system.all(&["AUTHORITY", "ID"]);
        codes.find(|code| code.values.first() == Some(&"EPSG"))?.values.get(1)?.parse().ok()
    };
    let vertical_unit = all.find(&VERTICAL).and_then(|vertical| {
        let is_depth = vertical.children.iter().any(|part| match part.values[..] {
            ["DIRECTION", sign] => sign.starts_with('-'),
            _ => part.keyword == "AXIS" && part.values.get(1) == Some(&"DOWN"),
        });
        vertical.unit().map(|metres| if is_depth { -metres } else { metres })
    });
    let mut found = Georeference { vertical_unit, ..Default::default() };
    if PLANAR.contains(&system.keyword) {
        let metres = system.unit()?;
        let by_name = || {
            let (datum, zone) = name.split_once("UTM").filter(|_| metres == 1.0)?;
            let zone = zone.trim_start_matches(|c: char| !c.is_ascii_digit());
            utm_code(datum, zone.strip_suffix(['N', 'S'])?, zone.ends_with('N'))
        };
        found.unit = Some(MapUnit::Metres(metres));
        found.epsg = mercator_code(name).or_else(code).or_else(by_name);
    } else {
        let radius = |globe: &WktNode| Some(number(globe.values.get(1)?)? * globe.unit().unwrap_or(1.0));
        found.globe = system.find(&["SPHEROID", "ELLIPSOID"]).and_then(radius).and_then(other_globe);
        found.degrees_per_unit = system.unit().map(f64::to_degrees);
        found.unit = Some(MapUnit::Degrees);
        found.epsg = code().or(is_wgs_84(name).then_some(WGS_84));
    }
    Some(found)
}

fn arc_info(text: &str) -> Option<Georeference> {
    let value = |name| text.split_whitespace().skip_while(|&word| word != name).nth(1);
    let length = |name| match value(name)? {
        "METERS" => Some(1.0),
        "FEET" => Some(SURVEY_FOOT),
        in_a_metre => number(in_a_metre).map(f64::recip).filter(is_positive),
    };
    let datum = value("DATUM").unwrap_or_default();
    let mut found = Georeference { vertical_unit: length("ZUNITS"), ..Default::default() };
    if value("PROJECTION")? == "GEOGRAPHIC" {
        found.degrees_per_unit = (value("UNITS") == Some("DS")).then_some(1.0 / 3600.0);
        found.unit = Some(MapUnit::Degrees);
        found.epsg = is_wgs_84(datum).then_some(WGS_84);
    } else {
        let is_shifted = ["XSHIFT", "YSHIFT"].into_iter().filter_map(value).any(|shift| number(shift) != Some(0.0));
        let is_utm = value("PROJECTION")? == "UTM" && length("UNITS")? == 1.0 && !is_shifted;
        found.epsg = value("ZONE").filter(|_| is_utm).and_then(|zone| utm_code(datum, zone, true));
        found.unit = Some(MapUnit::Metres(length("UNITS")?));
    }
    Some(found)
}

fn bare(name: &str) -> String {
    name.replace([' ', '_', '/'], "")
}

fn is_wgs_84(name: &str) -> bool {
    ["WGS84", "WGS1984"].iter().any(|spelling| bare(name).contains(spelling))
}

/// ESRI writes no codes, but names such as `WGS_1984_UTM_Zone_31N` say enough.
fn utm_code(datum: &str, zone: &str, is_north: bool) -> Option<u32> {
    let (before_first, zones) = match (bare(datum).as_str(), is_north) {
        ("WGS1984" | "WGS84", true) => (32600, 1..=60),
        ("WGS1984" | "WGS84", false) => (32700, 1..=60),
        ("NAD1983" | "NAD83", true) => (26900, 1..=23),
        ("ETRS1989" | "ETRS89", true) => (25800, 28..=38),
        _ => return None,
    };
    zone.parse().ok().filter(|zone| zones.contains(zone)).map(|zone: u32| before_first + zone)
}

/// `KEYWORD["name", 1.5, CHILD[…]]`.
struct WktNode<'a> {
    keyword: &'a str,
    values: Vec<&'a str>,
    children: Vec<WktNode<'a>>,
}

/// The library's own tree has no vertical units, no local systems and no code for a projected one.
struct WktTreeBuilder;

impl<'a> Processor<'a> for WktTreeBuilder {
    type Err = std::io::Error;
    type Output = WktNode<'a>;

    fn process<I>(&self, keyword: &'a str, _: usize, attributes: I) -> std::io::Result<WktNode<'a>>
    where
        I: Iterator<Item = Attribute<'a, WktNode<'a>>>,
    {
        let mut node = WktNode { keyword, values: Vec::new(), children: Vec::new() };
        for attribute in attributes {
            match attribute {
                Attribute::Keyword(_, child) => node.children.push(child),
                Attribute::Quoted(value) | Attribute::Number(value) | Attribute::Label(value) => {
                    node.values.push(value)
                }
            }
        }
        Ok(node)
    }
}

impl WktNode<'_> {
    fn all(&self, keywords: &[&str]) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(|child| keywords.contains(&child.keyword))
    }

    /// The first in the text, at any depth.
    fn find(&self, keywords: &[&str]) -> Option<&Self> {
        if keywords.contains(&self.keyword) {
            return Some(self);
        }
        self.children.iter().find_map(|child| child.find(keywords))
    }

    /// In metres or radians: its own, or that of its axes.
    fn unit(&self) -> Option<f64> {
        let own = self.all(&["UNIT", "LENGTHUNIT", "ANGLEUNIT"]).find_map(|unit| number(unit.values.get(1)?));
        own.filter(is_positive).or_else(|| self.all(&["AXIS"]).find_map(Self::unit))
    }
}
