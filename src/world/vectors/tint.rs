//! Areas as a drape, whose pages are painted as they are needed: by scan lines, with the even-odd rule.

use glam::{DAffine2, DVec2, UVec2, Vec4};

use crate::terrain::shading::{PAGE_SIDE, Texel, TexelSource};
use crate::vector::{self, Colour, Polyline};
use crate::world::terrain::Ground;

/// Texels across a middling area, and at the least and the most across one of the terrain's cells.
const TEXELS_ACROSS: f64 = 512.0;
const TEXELS_IN_A_CELL: [f64; 2] = [4.0, 64.0];
const LONGEST_SIDE: f64 = (1 << 28) as f64;
/// For smooth edges.
const SCANS_IN_A_ROW: usize = 4;

pub(super) struct Area {
    rings: Vec<Polyline>,
    bounds: [DVec2; 2],
    /// Premultiplied, from 0 to 255.
    colour: Vec4,
}

impl Area {
    /// From rings on the ground's own grid. `None` if it would not show.
    pub fn new(mut rings: Vec<Vec<DVec2>>, ground: &Ground, colour: Colour) -> Option<Self> {
        for ring in &mut rings {
            for index in 1..ring.len() {
                ring[index] =
                    ground.surface.as_ref().map_or(ring[index], |grid| grid.nearest_lap(ring[index], ring[index - 1]));
            }
            ring.extend(ring.first().copied());
        }
        let rings = Vec::from_iter(rings.into_iter().filter_map(Polyline::new));
        let bounds = vector::bounds(rings.iter().flat_map(|ring| &ring.bounds)).filter(|_| colour[3] > 0)?;
        let straight = Vec4::from(colour.map(f32::from));
        Some(Self { rings, bounds, colour: straight.with_w(255.0) * straight.w / 255.0 })
    }
}

pub(super) struct AreaTexels {
    /// From the bottom up.
    areas: Vec<Area>,
    /// In metres: the first texel's place, and each one's side.
    origin: DVec2,
    texel: f64,
    size: UVec2,
    /// Where the map repeats, an area may be a lap from where it is seen.
    shifts: Vec<DVec2>,
}

fn overlap([low, high]: [DVec2; 2], [first, last]: [DVec2; 2]) -> bool {
    low.cmple(last).all() && high.cmpge(first).all()
}

impl AreaTexels {
    /// `cell` is the metres between the finest samples under them. `None` if none of them reaches the ground.
    pub fn new(mut areas: Vec<Area>, ground: &Ground, cell: f64) -> Option<Self> {
        let whole = [DVec2::ZERO, ground.closed_grid().extent()];
        let lap = ground.surface.as_ref().and_then(|grid| Some(DVec2::X * grid.lap? * grid.spacing));
        let shifts = lap.map_or(vec![DVec2::ZERO], |lap| vec![DVec2::ZERO, lap, -lap]);
        let shown = |area: &Area| {
            let copies = shifts.iter().map(|&shift| area.bounds.map(|corner| corner + shift));
            Vec::from_iter(copies.filter(|&bounds| overlap(bounds, whole)).flatten())
        };
        areas.retain(|area| !shown(area).is_empty());
        let [low, high] = vector::bounds(&Vec::from_iter(areas.iter().flat_map(shown)))?;
        let [low, high] = [low.max(whole[0]), high.min(whole[1])];

        let mut sizes = Vec::from_iter(areas.iter().map(|area| area.bounds[0].distance(area.bounds[1])));
        sizes.sort_by(f64::total_cmp);
        let [coarsest, finest] = TEXELS_IN_A_CELL.map(|count| cell / count);
        let texel = (sizes[sizes.len() / 2] / TEXELS_ACROSS)
            .clamp(finest, coarsest)
            .max((high - low).max_element() / LONGEST_SIDE);
        Some(Self { areas, origin: low, texel, size: ((high - low) / texel).ceil().as_uvec2() + 2, shifts })
    }
}

impl TexelSource for AreaTexels {
    fn size(&self) -> UVec2 {
        self.size
    }

    fn texel_from_world(&self) -> DAffine2 {
        DAffine2::from_scale(DVec2::splat(self.texel.recip())) * DAffine2::from_translation(-self.origin)
    }

    fn page(&self, level: u32, first: UVec2) -> Vec<Texel> {
        const SIDE: usize = PAGE_SIDE as usize;
        let step = self.texel * f64::from(1_u32 << level);
        let mut sums = vec![Vec4::ZERO; SIDE * SIDE];
        let mut crossings = Vec::new();
        for (area, shift) in self.areas.iter().flat_map(|area| self.shifts.iter().map(move |shift| (area, shift))) {
            let corner = self.origin + (first.as_dvec2() - 0.5) * step - shift;
            let page = [corner, corner + step * SIDE as f64];
            if !overlap(area.bounds, page) {
                continue;
            }
            crossings.clear();
            area.rings
                .iter()
                .filter(|ring| overlap(ring.bounds, page))
                .for_each(|ring| cross(ring, page, step, &mut crossings));
            crossings.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            for of_row in crossings.chunk_by(|a, b| a.0 / SCANS_IN_A_ROW == b.0 / SCANS_IN_A_ROW) {
                let (mut covered, mut touched) = ([0.0; SIDE], [SIDE, 0]);
                for &[(_, left), (_, right)] in of_row.as_chunks().0 {
                    let columns = left as usize..(right.ceil() as usize).min(SIDE);
                    touched = [touched[0].min(columns.start), touched[1].max(columns.end)];
                    columns.for_each(|x| covered[x] += right.min(x as f32 + 1.0) - left.max(x as f32));
                }
                let row = &mut sums[of_row[0].0 / SCANS_IN_A_ROW * SIDE..];
                for x in touched[0]..touched[1] {
                    let ink = area.colour * (covered[x] / SCANS_IN_A_ROW as f32);
                    row[x] = ink + row[x] * (1.0 - ink.w / 255.0);
                }
            }
        }
        sums.into_iter().map(|sum| (sum + 0.5).to_array().map(|level| level as u8)).collect()
    }
}

/// Adds each scan line that a ring crosses, with where in texels it does. A closed ring crosses each an even number of
/// times. A part of it that is off the page counts as its chord, which crosses as often, give or take a pair.
fn cross(ring: &Polyline, page: [DVec2; 2], step: f64, crossings: &mut Vec<(usize, f32)>) {
    let side = f64::from(PAGE_SIDE);
    let in_scans = |point: DVec2| (point - page[0]) / step * DVec2::new(1.0, SCANS_IN_A_ROW as f64) - DVec2::Y * 0.5;
    let is_enough = |[from, to]: [DVec2; 2], deviation: f64| {
        deviation < step / 4.0 || !overlap([from.min(to) - deviation, from.max(to) + deviation], page)
    };
    let mut from = in_scans(ring.points()[0]);
    ring.walk(&is_enough, &mut |point| {
        let to = in_scans(point);
        let [first, end] =
            [from.y.min(to.y), from.y.max(to.y)].map(|y| y.ceil().clamp(0.0, side * SCANS_IN_A_ROW as f64) as usize);
        let x = |scan: usize| from.x + (to.x - from.x) * (scan as f64 - from.y) / (to.y - from.y);
        crossings.extend((first..end).map(|scan| (scan, x(scan).clamp(0.0, side) as f32)));
        from = to;
    });
}
