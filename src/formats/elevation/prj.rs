//! A coordinate system as text: OGC's and ESRI's well-known text, ArcInfo's older list of names and values, or a code.
//!
//! The units, the globe and the EPSG code are taken from their own places in the tree, since parameters, datum
//! shifts and base systems have units and codes too.

use proj4wkt::parser::{Attribute, Processor};

use super::georeference::{Georeference, SURVEY_FOOT, other_globe};
use super::numbers::is_positive;
use crate::formats::decimal::parse as number;
use crate::geo::epsg::{WGS_84, geographic_code, mercator_code, utm_code};
use crate::geo::{Datum, Definition};
use crate::terrain::MapUnit;

const PLANAR: [&str; 6] = ["PROJCS", "PROJCRS", "PROJECTEDCRS", "LOCAL_CS", "ENGCRS", "ENGINEERINGCRS"];
const GEOGRAPHIC: [&str; 5] = ["GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEODCRS", "GEODETICCRS"];
const VERTICAL: [&str; 4] = ["VERT_CS", "VERTCS", "VERTCRS", "VERTICALCRS"];
/// The parser recurses without a limit of its own. Real systems have up to about 200.
const MOST_NODES: usize = 500;

pub fn read(text: &str) -> Option<Georeference> {
    let text = text.trim_start();
    let capitals = text.to_ascii_uppercase();
    if capitals.starts_with("PROJECTION") {
        return arc_info(&capitals);
    }
    if capitals.starts_with("EPSG:") || text.starts_with('+') {
        return by_code_or_definition(text.trim_end());
    }
    // The parser takes one root and square brackets only. ESRI lists a vertical system after the horizontal one.
    let all = format!("ALL[{}]", capitals.trim_end_matches('\0').replace('(', "[").replace(')', "]"));
    if all.matches('[').count() > MOST_NODES {
        return None;
    }
    let found = well_known(&proj4wkt::parser::parse(&all, &WktTreeBuilder).ok()?)?;
    let keywords = if found.unit == Some(MapUnit::Degrees) { &GEOGRAPHIC[..] } else { &PLANAR };
    Some(Georeference { definition: definition(text, keywords), ..found })
}

/// `EPSG:32631` or `+proj=…`, as people write in these files by hand.
fn by_code_or_definition(text: &str) -> Option<Georeference> {
    let epsg = text.to_uppercase().strip_prefix("EPSG:").and_then(|code| code.parse().ok());
    let definition = Definition { text: epsg.is_none().then(|| text.into()), datum: None };
    let unit = definition.projection(epsg)?.metres_per_unit().map_or(MapUnit::Degrees, MapUnit::Metres);
    Some(Georeference { unit: Some(unit), epsg, definition: definition.text, ..Default::default() })
}

/// The horizontal system as a PROJ string. It is cut out first, as the library refuses some of what may surround it.
fn definition(text: &str, keywords: &[&str]) -> Option<String> {
    let text = &text[keywords.iter().filter_map(|keyword| text.find(keyword)).min()?..];
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        c == ']' && depth == 0
    })?;
    let system = &text[..=end];
    // GDAL adds its own string where the rest would mislead, as for Web Mercator's sphere.
    if let Some((_, own)) = system.split_once(r#"EXTENSION["PROJ4",""#) {
        return own.split('"').next().map(String::from);
    }
    // GDAL and ESRI give a meridian in degrees though the system counts in grads. The library knows that only of Paris
    // proper, and not of the older meridian that is a metre and a half from it.
    let older = ["PRIMEM[\"Paris RGS\"", "PRIMEM[\"Paris_RGS\""].iter().find_map(|start| system.split_once(start));
    let mended = older.and_then(|(before, rest)| {
        let after = rest.strip_prefix(",2.3372")?.trim_start_matches(|digit: char| digit.is_ascii_digit());
        Some(format!("{before}PRIMEM[\"Paris\",2.33722917{after}"))
    });
    let definition = proj4wkt::wkt_to_projstring(mended.as_deref().unwrap_or(system)).ok()?;
    // The library turns no axes of Krovak's.
    let is_turned =
        definition.starts_with("+proj=krovak") && !definition.contains("+axis") && system.contains(",SOUTH]");
    Some(if is_turned { definition + " +axis=swu" } else { definition })
}

fn well_known(all: &WktNode) -> Option<Georeference> {
    let system = all.find(&[&PLANAR[..], &GEOGRAPHIC].concat())?;
    let name = system.values.first().copied().unwrap_or_default();
    let vertical_unit = all.find(&VERTICAL).and_then(|vertical| {
        let is_depth = vertical.children.iter().any(|part| match part.values[..] {
            ["DIRECTION", sign] => sign.starts_with('-'),
            _ => part.keyword == "AXIS" && part.values.get(1) == Some(&"DOWN"),
        });
        vertical.unit().map(|metres| if is_depth { -metres } else { metres })
    });
    let radius = |globe: &WktNode| Some(number(globe.values.get(1)?)? * globe.unit().unwrap_or(1.0));
    let globe = system.find(&["SPHEROID", "ELLIPSOID"]).and_then(radius).and_then(other_globe);
    let mut found = Georeference { vertical_unit, globe, ..Default::default() };
    if PLANAR.contains(&system.keyword) {
        let metres = system.unit()?;
        // ESRI writes no codes, but names such as `WGS_1984_UTM_Zone_31N` say enough.
        let by_name = || {
            let (datum, zone) = name.split_once("UTM").filter(|_| metres == 1.0)?;
            let zone = zone.trim_start_matches(|c: char| !c.is_ascii_digit());
            utm_code(datum, zone.strip_suffix(['N', 'S'])?.parse().ok()?, zone.ends_with('N'))
        };
        found.unit = Some(MapUnit::Metres(metres));
        found.epsg = mercator_code(name).or_else(|| system.code()).or_else(by_name);
    } else {
        found.degrees_per_unit = system.unit().map(f64::to_degrees);
        found.unit = Some(MapUnit::Degrees);
        found.epsg = system.code().or(is_wgs_84(name).then_some(WGS_84));
    }
    let datum = system.find(&["DATUM", "GEODETICDATUM", "ENSEMBLE"]);
    found.datum = datum.and_then(|datum| datum.code().or_else(|| Datum::code_for_name(datum.values.first()?)));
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
        found.epsg = geographic_code(datum);
    } else {
        let is_shifted = ["XSHIFT", "YSHIFT"].into_iter().filter_map(value).any(|shift| number(shift) != Some(0.0));
        let is_utm = value("PROJECTION")? == "UTM" && length("UNITS")? == 1.0 && !is_shifted;
        if is_utm {
            found.epsg = value("ZONE").and_then(|zone| utm_code(datum, zone.parse().ok()?, true));
        }
        found.unit = Some(MapUnit::Metres(length("UNITS")?));
    }
    Some(found)
}

fn is_wgs_84(name: &str) -> bool {
    ["WGS84", "WGS1984"].iter().any(|spelling| name.replace([' ', '_'], "").contains(spelling))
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

    /// Its own, in the EPSG register.
    fn code(&self) -> Option<u32> {
        let mut codes = self.all(&["AUTHORITY", "ID"]);
        codes.find(|code| code.values.first() == Some(&"EPSG"))?.values.get(1)?.parse().ok()
    }

    /// In metres or radians: its own, or that of its axes.
    fn unit(&self) -> Option<f64> {
        let own = self.all(&["UNIT", "LENGTHUNIT", "ANGLEUNIT"]).find_map(|unit| number(unit.values.get(1)?));
        own.filter(is_positive).or_else(|| self.all(&["AXIS"]).find_map(Self::unit))
    }
}
