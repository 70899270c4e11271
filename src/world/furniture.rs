//! What a cartographer prints over a picture: a legend, a scale bar, a north arrow and a panorama's bearings.
//!
//! Each is drawn in points on a sheet of its own, and then enlarged into its corner.

use glam::{DVec2, Vec3, dvec2};

use super::terrain::palette::Legend;
use super::{ViewFrame, World, cached};
use crate::config::Projection;
use crate::sheet::{Colour, INK, Sheet, TextStyle, Typesetter};

const PAPER: Colour = [255, 255, 255, 255];
const CARD: Colour = [255, 255, 255, 215];
/// All in points.
const MARGIN: f64 = 16.0;
const PADDING: f64 = 9.0;
const TEXT: f64 = 12.0;
const LEGEND_BAR: DVec2 = dvec2(14.0, 170.0);
const LONGEST_SCALE_BAR: f64 = 220.0;
const BEARINGS_HEIGHT: f64 = 30.0;
const COMPASS_POINTS: [&str; 8] = ["N", "NE", "E", "SE", "S", "SW", "W", "NW"];

/// What is kept from frame to frame.
#[derive(Default)]
pub(super) struct Furniture {
    typesetter: Typesetter,
    /// It has many marks, which would otherwise all be painted anew.
    legend: Option<(Legend, Sheet)>,
}

impl World {
    pub(super) fn furnish(&mut self, frame: &mut ViewFrame) {
        let (picture, projection) = (self.settings.picture, self.projection());
        let scale = picture.scale(self.size);
        let mut room = self.size.as_dvec2() / scale;
        if projection == Projection::Panorama {
            room.y -= BEARINGS_HEIGHT;
            let north = self.panorama_column(self.earth().true_north(self.camera.eye)) / scale;
            let bearings = bearings(&mut self.furniture.typesetter, room.x, north);
            frame.sheet.paste(&bearings, (dvec2(0.0, room.y) * scale).round(), scale);
        }
        let metres_a_pixel = match projection {
            Projection::Map => Some(self.map_pixel().x),
            _ => frame.view.parallel.map(|parallel| parallel.pixel.x),
        };
        let north = (picture.north_arrow && projection != Projection::Panorama).then(|| self.north_in_picture());
        let palette = frame.terrains.first().filter(|_| picture.legend).map(|terrain| &terrain.palette);

        let mut add_card = |contents: &Sheet, corner: DVec2| {
            let Some([first, last]) = contents.bounds() else { return };
            let size = last - first + 2.0 * PADDING;
            let at = MARGIN + (room - 2.0 * MARGIN - size) * corner;
            frame.sheet.fill(&rectangle((at * scale).round(), (size * scale).round()), CARD);
            frame.sheet.paste(contents, ((at + PADDING - first) * scale).round(), scale);
        };
        let Furniture { typesetter, legend: kept } = &mut self.furniture;
        if let Some(metres) = metres_a_pixel.filter(|_| picture.scale_bar) {
            add_card(&scale_bar(typesetter, metres * scale, LONGEST_SCALE_BAR.min(room.x / 3.0)), DVec2::Y);
        }
        if let Some(north) = north {
            add_card(&north_arrow(typesetter, north), DVec2::X);
        }
        if let Some(colours) = palette.and_then(|palette| palette.legend(self.settings.look.style)) {
            add_card(cached(kept, colours.clone(), || legend(typesetter, &colours)), DVec2::ONE);
        }
    }

    /// As on a compass that lies in the picture's plane. On a map, it holds in the middle.
    fn north_in_picture(&self) -> DVec2 {
        let towards = |heading: f64| dvec2(heading.sin(), -heading.cos());
        match self.projection() {
            Projection::Map => (towards(-self.earth().convergence(self.map_middle())) / self.map_pixel()).normalize(),
            _ => towards(self.earth().true_north(self.camera.eye) - self.camera.heading),
        }
    }
}

/// Closed, so that it can be stroked.
fn rectangle(first: DVec2, size: DVec2) -> [DVec2; 5] {
    [DVec2::ZERO, DVec2::X, DVec2::ONE, DVec2::Y, DVec2::ZERO].map(|corner| first + corner * size)
}

fn anchored(anchor: DVec2) -> TextStyle {
    TextStyle { anchor, ..TextStyle::new(TEXT, INK) }
}

fn legend(typesetter: &mut Typesetter, Legend { title, bar, labels }: &Legend) -> Sheet {
    let mut sheet = Sheet::default();
    sheet.text(&typesetter.set(title), dvec2(0.0, -TEXT), anchored(DVec2::Y));
    // Each strip runs on to the bottom, so that no seam shows between them.
    for row in (0..LEGEND_BAR.y as u32).map(f64::from) {
        let colour = colour_at(bar, (1.0 - (row + 0.5) / LEGEND_BAR.y) as f32).extend(1.0) * 255.0;
        let strip = rectangle(dvec2(0.0, row), LEGEND_BAR.with_y((LEGEND_BAR.y - row).min(3.0)));
        sheet.fill(&strip, colour.round().to_array().map(|level| level as u8));
    }
    sheet.stroke(&rectangle(DVec2::ZERO, LEGEND_BAR), 0.8, INK);
    for (place, label) in labels {
        let at = LEGEND_BAR * dvec2(1.0, 1.0 - f64::from(*place));
        sheet.stroke(&[at, at + DVec2::X * 3.0], 0.8, INK);
        sheet.text(&typesetter.set(label), at + DVec2::X * 7.0, anchored(dvec2(0.0, 0.5)));
    }
    sheet
}

fn colour_at(stops: &[(f32, Vec3)], place: f32) -> Vec3 {
    let next = stops.partition_point(|&(own, _)| own < place);
    match (stops[..next].last(), stops.get(next)) {
        (Some(&(low, below)), Some(&(high, above))) => below.lerp(above, (place - low) / (high - low)),
        (before, after) => before.or(after).map_or(Vec3::ONE, |&(_, colour)| colour),
    }
}

/// The longest that fits of 1, 2 and 5 times a power of ten.
fn scale_bar(typesetter: &mut Typesetter, metres_a_point: f64, longest: f64) -> Sheet {
    let most = metres_a_point * longest;
    let power = 10_f64.powi(most.log10().floor() as i32);
    let (digit, parts) = [(5.0, 5), (2.0, 4)].into_iter().find(|(digit, _)| digit * power <= most).unwrap_or((1.0, 5));
    let (metres, length) = (digit * power, digit * power / metres_a_point);
    let mut sheet = Sheet::default();
    let size = dvec2(length / f64::from(parts), 5.0);
    for part in 0..parts {
        let colour = if part % 2 == 0 { INK } else { PAPER };
        sheet.fill(&rectangle(dvec2(f64::from(part) * size.x, 0.0), size), colour);
    }
    sheet.stroke(&rectangle(DVec2::ZERO, size.with_x(length)), 0.8, INK);
    let whole = if metres < 1000.0 { format!("{} m", metres as f32) } else { format!("{} km", metres / 1000.0) };
    for (text, x) in [("0", 0.0), (&whole, length)] {
        sheet.text(&typesetter.set(text), dvec2(x, -3.0), anchored(dvec2(0.5, 1.0)));
    }
    sheet
}

fn north_arrow(typesetter: &mut Typesetter, north: DVec2) -> Sheet {
    let mut sheet = Sheet::default();
    let [tip, notch] = [18.0, -8.0].map(|along| north * along);
    let [left, right] = [-9.0, 9.0].map(|aside| north * -15.0 + north.perp() * aside);
    sheet.fill(&[tip, notch, left], INK);
    sheet.fill(&[tip, notch, right], PAPER);
    sheet.stroke(&[tip, left, notch, right, tip], 1.0, INK);
    sheet.text(&typesetter.set("N"), north * 29.0, TextStyle::new(TEXT * 1.25, INK));
    sheet
}

/// A ruler once round, with north so many points from its left end.
fn bearings(typesetter: &mut Typesetter, width: f64, north: f64) -> Sheet {
    let mut sheet = Sheet::default();
    sheet.fill(&rectangle(dvec2(-1.0, 0.0), dvec2(width + 2.0, BEARINGS_HEIGHT + 1.0)), PAPER);
    let degree = width / 360.0;
    let every = |steps: &[u32], room: f64| steps.iter().copied().find(|&step| f64::from(step) * degree >= room);
    let [ticks, labels] = [every(&[1, 5, 15], 6.0), every(&[5, 15, 45], 56.0)].map(|step| step.unwrap_or(90));
    for bearing in (0..360).step_by(ticks as usize) {
        let x = (north + f64::from(bearing) * degree + 0.5).rem_euclid(width) - 0.5;
        let is_labelled = bearing % labels == 0;
        sheet.stroke(&[dvec2(x, 0.0), dvec2(x, if is_labelled { 9.0 } else { 4.5 })], 1.0, INK);
        if is_labelled {
            let (text, size) = match bearing % 45 {
                0 => (COMPASS_POINTS[bearing as usize / 45].into(), TEXT * 1.3),
                _ => (format!("{bearing}°"), TEXT),
            };
            sheet.text(&typesetter.set(&text), dvec2(x.max(TEXT).min(width - TEXT), 19.0), TextStyle::new(size, INK));
        }
    }
    sheet
}
