//! A card with a measurement's figures and the ground's profile.

use glam::{DVec2, dvec2};

use crate::analysis::{Measurement, metres};
use crate::sheet::{Colour, INK, Sheet, TextStyle, Typesetter};
use crate::world::terrain::palette::round_number;

const PAPER: Colour = [252, 251, 247, 240];
const FAINT_INK: Colour = [96, 98, 104, 255];
const RULE: Colour = [0, 0, 0, 40];
/// In points.
const LEAST_WIDTH: f64 = 440.0;
const MARGIN: f64 = 12.0;
const ROW: f64 = 19.0;
const PLOT_HEIGHT: f64 = 84.0;
const AXIS_WIDTH: f64 = 46.0;
/// More would not be seen.
const MOST_PLOTTED: usize = 1500;

/// In points from its top left, with its size.
pub(super) fn card(measured: &Measurement, colour: Colour, typesetter: &mut Typesetter) -> (Sheet, DVec2) {
    let rows =
        Vec::from_iter(figures(measured).iter().zip([14.0, 12.5]).map(|(row, size)| (typesetter.set(row), size)));
    let heights = measured.profile.iter().flatten().map(|station| [station.y; 2]);
    let range = heights.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).filter(|_| measured.level_distance > 0.0);
    let widest = rows.iter().map(|(row, size)| row.width * size + 2.0 * MARGIN).fold(LEAST_WIDTH, f64::max);
    let top = MARGIN + ROW * rows.len() as f64;
    let size =
        dvec2(widest.ceil(), top + if range.is_some() { PLOT_HEIGHT + ROW + 1.5 * MARGIN } else { MARGIN / 2.0 });

    let mut sheet = Sheet::default();
    sheet.fill(&[DVec2::ZERO, size.with_y(0.0), size, size.with_x(0.0)], PAPER);
    for (number, (row, size)) in rows.iter().enumerate() {
        let style =
            TextStyle { anchor: DVec2::ZERO, ..TextStyle::new(*size, if number == 0 { INK } else { FAINT_INK }) };
        sheet.text(row, dvec2(MARGIN, MARGIN - 2.0 + ROW * number as f64), style);
    }
    if let Some(range) = range {
        let corners = [dvec2(MARGIN + AXIS_WIDTH, top + MARGIN + PLOT_HEIGHT), dvec2(size.x - MARGIN, top + MARGIN)];
        plot(&mut sheet, measured, range, corners, colour, typesetter);
    }
    (sheet, size)
}

/// One row or two.
fn figures(measured: &Measurement) -> Vec<String> {
    let Measurement { stops, bearing, .. } = measured;
    let [level, direct, over_ground] =
        [measured.level_distance, measured.direct_distance, measured.ground_distance].map(metres);
    let rise = stops[stops.len() - 1].point.y - stops[0].point.y;
    let climb =
        format!("{} up, {} down, {over_ground} over the ground", metres(measured.ascent), metres(measured.descent));
    let first = match &measured.name {
        Some(name) if name.is_empty() => level,
        Some(name) => format!("{name}: {level}"),
        None if stops.len() == 2 => {
            format!("{level} on the map at {bearing:.1}°, {direct} direct, {rise:+.1} m in height")
        }
        None => format!("{level} on the map in {} legs, {direct} direct, {rise:+.1} m in height", stops.len() - 1),
    };
    let has_ground = measured.profile.iter().any(Option::is_some);
    [first].into_iter().chain(has_ground.then_some(climb)).collect()
}

/// `origin` is the plot's bottom left, and `far` its top right.
fn plot(
    sheet: &mut Sheet,
    measured: &Measurement,
    [lowest, highest]: [f64; 2],
    [origin, far]: [DVec2; 2],
    colour: Colour,
    typesetter: &mut Typesetter,
) {
    let round = |at_least: f64| f64::from(round_number(at_least.max(0.01) as f32));
    let step = dvec2(round(measured.level_distance / 7.0), round((highest - lowest) / 4.0));
    let low = (lowest / step.y).floor() * step.y;
    let span = dvec2(measured.level_distance, (highest - low).max(step.y));
    let place = |station: DVec2| origin + (far - origin) * (station - DVec2::Y * low) / span;
    let ticks = |step: f64, span: f64| (0..=(span / step) as u32).map(move |number| f64::from(number) * step);
    let mut write = |sheet: &mut Sheet, value: f64, unit: &str, at: DVec2, anchor: DVec2| {
        let lettering = typesetter.set(&format!("{}{unit}", super::contours::wording(value)));
        sheet.text(&lettering, at, TextStyle { anchor, ..TextStyle::new(10.5, FAINT_INK) });
    };
    for height in ticks(step.y, span.y).map(|rise| low + rise) {
        let left = place(dvec2(0.0, height));
        sheet.stroke(&[left, left.with_x(far.x)], 0.7, RULE);
        write(sheet, height, " m", left - DVec2::X * 5.0, dvec2(1.0, 0.5));
    }
    let (unit, name) = if step.x >= 500.0 { (1000.0, " km") } else { (1.0, " m") };
    for distance in ticks(step.x, span.x) {
        let foot = place(dvec2(distance, low));
        sheet.stroke(&[foot, foot + DVec2::Y * 3.0], 0.7, FAINT_INK);
        let anchor = dvec2(if far.x - foot.x < MARGIN { 0.8 } else { 0.5 }, 0.0);
        write(sheet, distance / unit, if distance == 0.0 { "" } else { name }, foot + DVec2::Y * 4.0, anchor);
    }

    let every = measured.profile.len().div_ceil(MOST_PLOTTED);
    for run in measured.profile.split(Option::is_none).filter(|run| run.len() > 1) {
        let mut tops =
            Vec::from_iter(run.iter().step_by(every).chain(run.last()).flatten().map(|&station| place(station)));
        let count = tops.len();
        tops.extend([tops[count - 1].with_y(origin.y), tops[0].with_y(origin.y)]);
        sheet.fill(&tops, [colour[0], colour[1], colour[2], 60]);
        sheet.stroke(&tops[..count], 1.6, colour);
    }
}
