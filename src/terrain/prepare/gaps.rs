//! Exact deltas: the largest gap between a node's triangles and all the samples under them.
//!
//! Going down one column of a node, its surface is at most three straight lines. So each column
//! gets its lines once, and the scan is then the same few operations on whole rows, whatever the
//! node's size. Samples on a triangle's two short edges may be counted for either neighbour: the
//! vertex that splits such an edge covers them, and is nested under both.

use std::ops::Range;

use glam::UVec2;

use crate::geometry::lanes::larger;
use crate::terrain::subgrid::Subgrid;

/// A node's gaps, in metres. Voids are passed over.
#[derive(Clone, Copy, Default)]
pub(super) struct Gaps {
    /// Under the two triangles that its centre splits.
    pub centre: f32,
    /// Under the four triangles around its centre, each of which a side vertex splits.
    pub north: f32,
    pub south: f32,
    pub west: f32,
    pub east: f32,
}

impl Gaps {
    pub fn include(&mut self, other: Self) {
        self.centre = larger(self.centre, other.centre);
        self.north = larger(self.north, other.north);
        self.south = larger(self.south, other.south);
        self.west = larger(self.west, other.west);
        self.east = larger(self.east, other.east);
    }
}

/// Columns scanned together: few enough that their lines stay in the first-level cache.
const STRIP: usize = 256;
/// Samples along the side of a block, which is scanned for all levels while it is in the second-level cache.
pub(super) const BLOCK: u32 = STRIP as u32;
const LANES: usize = 16;
/// Columns are gathered in runs of half a node, up to this many.
const LONGEST_RUN: usize = 8;

#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(align(64))]
struct Columns([f32; STRIP]);

/// A height in each column, as `at + slope × t`, where `t` runs from −1 to 1 down the node.
#[derive(bytemuck::Zeroable)]
struct Lines {
    at: Columns,
    slope: Columns,
}

/// The lines of a strip of columns, and the largest gaps so far. Pairs are north, then south.
#[derive(bytemuck::Zeroable)]
pub(super) struct Strip {
    /// The heights of each column's node: north-west, north-east, south-west, south-east, centre.
    nodes: [Columns; 5],
    halves: [Lines; 2],
    /// The `t` at which the node's own diagonal crosses each column.
    diagonal: Columns,
    caps: [Lines; 2],
    /// The west or east triangle, which holds between the two diagonals.
    flank: Lines,
    /// Under the two caps, the flank and the halves. As bits, which are in the same order and quicker to compare.
    gaps: [[u32; STRIP]; 4],
}

/// Where to scan: `rows` lie within one row of nodes.
struct ScanArea {
    level: u32,
    columns: Range<usize>,
    rows: Range<u32>,
}

impl Strip {
    /// The gaps of each node of `level` that a block touches, from its first sample up to its end. `vertices` are the
    /// heights of those nodes.
    pub fn scan(
        &mut self,
        samples: &Subgrid<f32>,
        vertices: &Subgrid<f32>,
        level: u32,
        [first, end]: [UVec2; 2],
    ) -> Subgrid<Gaps> {
        let first_node = first >> (level + 1);
        let size = ((end - 1) >> (level + 1)) + 1 - first_node;
        let mut gaps = Vec::with_capacity(size.element_product() as usize);
        for top in (first_node.y..first_node.y + size.y).map(|row| row << (level + 1)) {
            let rows = top.max(first.y)..(top + (2 << level)).min(end.y);
            let area = &ScanArea { level, columns: first.x as usize..end.x as usize, rows };
            // Constant runs let the many small nodes be copied and summed with whole vectors.
            match 1 << level {
                2 => scan::<2>(self, samples, vertices, area, &mut gaps),
                4 => scan::<4>(self, samples, vertices, area, &mut gaps),
                _ => scan::<LONGEST_RUN>(self, samples, vertices, area, &mut gaps),
            }
        }
        Subgrid { first: first_node.as_ivec2(), size, values: gaps }
    }
}

/// Works on runs of `RUN` columns, each within the west or the east half of one node.
#[multiversion::multiversion(targets = "simd")]
fn scan<const RUN: usize>(
    strip: &mut Strip,
    samples: &Subgrid<f32>,
    vertices: &Subgrid<f32>,
    area: &ScanArea,
    out: &mut Vec<Gaps>,
) {
    let level = if RUN < LONGEST_RUN { RUN.ilog2() } else { area.level };
    let (start, width) = (area.columns.start, STRIP.min(area.columns.len()));
    let (half, node_row) = (1_u32 << level, area.rows.start >> (level + 1));
    let step = 1.0 / half as f32;

    let [upper, middle, lower] = [0, 1, 2].map(|down| {
        let (mut local, row) = ([0.0; STRIP / 2 + 1], vertices.row(node_row as i32 * 2 + down));
        local[..row.len()].copy_from_slice(row);
        local
    });
    for (columns, row) in strip.nodes.iter_mut().zip([&upper[..], &upper[2..], &lower[..], &lower[2..], &middle[1..]]) {
        for (run, i) in columns.0.as_chunks_mut::<RUN>().0.iter_mut().zip(0..) {
            *run = [row[((i * RUN) >> (level + 1)) * 2]; RUN];
        }
    }
    for i in 0..width.next_multiple_of(LANES).min(STRIP) {
        let [nw, ne, sw, se, centre] = &strip.nodes;
        let (nw, ne, sw, se, centre) = (nw.0[i], ne.0[i], sw.0[i], se.0[i], centre.0[i]);
        let column = (start + i) as u32;
        let u = (column & (2 * half - 1)) as i32 as f32 * step - 1.0;
        let falls_east = ((column >> (level + 1)) + node_row) & 1 == 0;
        let (north, south) = (nw + (ne - nw) * (u * 0.5 + 0.5), sw + (se - sw) * (u * 0.5 + 0.5));
        let (west_slope, east_slope) = ((sw - nw) * 0.5, (se - ne) * 0.5);
        let set = |[upper, lower]: &mut [Lines; 2], (down, up): (f32, f32)| {
            (upper.at.0[i], upper.slope.0[i], lower.at.0[i], lower.slope.0[i]) = (north + down, down, south - up, up);
        };
        set(&mut strip.halves, if falls_east { (east_slope, west_slope) } else { (west_slope, east_slope) });
        set(&mut strip.caps, (centre - (nw + ne) * 0.5, (sw + se) * 0.5 - centre));
        strip.diagonal.0[i] = if falls_east { u } else { -u };
        let (corner, slope) = if u < 0.0 { (nw, west_slope) } else { (ne, east_slope) };
        (strip.flank.at.0[i], strip.flank.slope.0[i]) = (centre + (corner + slope - centre) * u.abs(), slope);
    }

    strip.gaps = bytemuck::Zeroable::zeroed();
    let [north_gap, south_gap, flank_gap, half_gap] = &mut strip.gaps;
    for row in area.rows.clone() {
        let t = (row & (2 * half - 1)) as f32 * step - 1.0;
        let (cap, cap_gap) =
            if t > 0.0 { (&strip.caps[1], &mut *south_gap) } else { (&strip.caps[0], &mut *north_gap) };
        let (whole, rest) =
            samples.row(row as i32)[(start as i32 - samples.first.x) as usize..][..width].as_chunks::<LANES>();
        let last = (!rest.is_empty()).then(|| std::array::from_fn(|i| rest.get(i).copied().unwrap_or(f32::NAN)));
        for (chunk, heights) in (0..STRIP / LANES).zip(whole.iter().chain(&last)) {
            for (lane, &height) in heights.iter().enumerate() {
                let i = chunk * LANES + lane;
                let on = |lines: &Lines| lines.at.0[i] + lines.slope.0[i] * t;
                let gap = |surface: f32| larger(0.0, (height - surface).abs()).to_bits();
                let (upper, lower, on_cap, on_flank) =
                    (on(&strip.halves[0]), on(&strip.halves[1]), on(cap), on(&strip.flank));
                let in_cap = t.abs() >= strip.diagonal.0[i].abs();
                let fan_gap = gap(if in_cap { on_cap } else { on_flank });
                half_gap[i] = half_gap[i].max(gap(if t < strip.diagonal.0[i] { upper } else { lower }));
                cap_gap[i] = cap_gap[i].max(if in_cap { fan_gap } else { 0 });
                flank_gap[i] = flank_gap[i].max(if in_cap { 0 } else { fan_gap });
            }
        }
    }

    // A strip that is narrower than its node lies all in the west or all in the east.
    let across = STRIP.min(2 << level);
    let western = if across > half as usize || start & half as usize == 0 { across.min(half as usize) } else { 0 };
    let first = out.len();
    out.resize(first + width.div_ceil(across), Gaps::default());
    for (node, gaps) in (0..STRIP / across).zip(&mut out[first..]) {
        let largest = |kind: usize, columns: Range<usize>| {
            f32::from_bits(strip.gaps[kind][node * across..][columns].iter().fold(0, |largest, &gap| gap.max(largest)))
        };
        let [north, south, centre] = [largest(0, 0..across), largest(1, 0..across), largest(3, 0..across)];
        *gaps = Gaps { centre, north, south, west: largest(2, 0..western), east: largest(2, western..across) };
    }
}
