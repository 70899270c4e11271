//! One narrow range of directions, swept line by line away from the eye.
//!
//! A *line* is a column to the east and west, and a row to the north and south. A point's *direction* is how far it is
//! across for each metre along, and its *slope* how far up. Straight edges stay straight in those terms.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::skyline::{Piece, Skyline};
use super::{Outlook, WEDGES};
use crate::geometry::lanes::larger;
use crate::terrain::Heightfield;

/// In samples. A line that is nearer to the eye than this hides nothing.
pub(super) const NEAREST_LINE: f64 = 1e-4;
/// A block has up to this many lines, over no more than this many metres.
const BLOCK: (i32, f64) = (32, 20_000.0);
/// Neighbours overlap by this share of their width, so that rounding leaves no sample out.
const OVERLAP: f64 = 1e-4;
/// Ground that grazes the skyline within this slope is seen, so that rounding hides nothing of a plane.
const GRAZING: f64 = 1e-10;

pub(super) struct Wedge<'a> {
    outlook: &'a Outlook<'a>,
    /// The grid's axis that it runs along, and which way.
    axis: usize,
    step: i32,
    directions: [f64; 2],
}

/// Where some lines of a wedge lie: along, up and across from the eye.
struct LineBlock {
    lines: [i32; 2],
    /// The samples of each line that it may need.
    span: [i32; 2],
    /// For the first line, the middle and the last, and likewise across them: the foot and the vertical.
    nodes: [[[DVec3; 2]; 3]; 3],
}

/// What a wedge keeps from line to line: its skyline, and room for one line's samples.
struct Sweep {
    skyline: Skyline,
    heights: Vec<f32>,
    /// From the wedge's first.
    directions: Vec<f64>,
    /// NaN for a void.
    slopes: Vec<f64>,
    /// One that ends at each sample, and one beyond.
    pieces: Vec<Piece>,
    /// The slope of the skyline in front of each sample.
    in_front: Vec<f64>,
    /// The numbers of the samples that show.
    seen: Vec<usize>,
}

impl Sweep {
    fn new(width: f64) -> Self {
        let skyline = Skyline::new(width);
        Self {
            skyline,
            heights: vec![],
            directions: vec![],
            slopes: vec![],
            pieces: vec![],
            in_front: vec![],
            seen: vec![],
        }
    }

    fn make_room(&mut self, samples: usize) {
        if self.pieces.len() <= samples {
            self.heights.resize(2 * samples, 0.0);
            self.directions.resize(2 * samples, 0.0);
            self.slopes.resize(2 * samples, 0.0);
            self.pieces.resize(2 * samples, Piece::nothing(0.0));
            self.in_front.resize(2 * samples, 0.0);
            self.seen.resize(2 * samples, 0);
        }
    }
}

/// The parabola through three evenly spaced values, from 0 at the first to 1 at the last.
#[inline(always)]
fn parabola([first, middle, last]: [DVec3; 3]) -> impl Fn(f64) -> DVec3 + Copy {
    let bend = 2.0 * (first + last) - 4.0 * middle;
    move |share| first + (last - first - bend + bend * share) * share
}

fn share_of(value: i32, [first, last]: [i32; 2]) -> f64 {
    if first == last { 0.0 } else { f64::from(value - first) / f64::from(last - first) }
}

impl<'a> Wedge<'a> {
    pub fn new(outlook: &'a Outlook<'a>, side: u32, number: u32) -> Self {
        let axis = side as usize % 2;
        // The four sides meet along the diagonals of the cell under the eye.
        let sample = outlook.eye.xz() / outlook.field.spacing;
        let cell = DVec2::AXES.map(|step| outlook.foot(sample + step * 0.01)[0].distance(outlook.foot(sample)[0]));
        let widest = cell[1 - axis] / cell[axis] * 1.01;
        let directions = [f64::from(number) - OVERLAP, f64::from(number + 1) + OVERLAP];
        let directions = directions.map(|edge| widest * (2.0 * edge / f64::from(WEDGES) - 1.0));
        Self { outlook, axis, step: if side < 2 { 1 } else { -1 }, directions }
    }

    /// A pair along and across as a column and a row, or the other way round.
    fn on_grid<T>(&self, [along, across]: [T; 2]) -> [T; 2] {
        if self.axis == 0 { [along, across] } else { [across, along] }
    }

    fn foot(&self, line: f64, across: f64) -> [DVec3; 2] {
        self.outlook.foot(self.on_grid([line, across]).into()).map(|vector| {
            let [along, across] = self.on_grid([vector.x, vector.z]);
            DVec3::new(along * f64::from(self.step), vector.y, across)
        })
    }

    /// Where a line crosses a direction, by Newton's method from a guess.
    fn crossing(&self, line: i32, direction: f64, guess: f64) -> f64 {
        let miss = |across: f64| self.foot(line.into(), across)[0].dot(DVec3::new(-direction, 0.0, 1.0));
        let here = miss(guess);
        guess - here / (miss(guess + 1.0) - here)
    }

    pub fn sweep(&self, mark: &impl Fn(usize)) {
        let field = self.outlook.field;
        let [eye, eye_across] = self.on_grid((self.outlook.eye.xz() / field.spacing).to_array());
        let [last_line, last_across] = self.on_grid((field.size - 1).as_ivec2().to_array());
        let length = ((BLOCK.1 / field.spacing.max_element()) as i32).clamp(1, BLOCK.0);
        let mut first = match self.step {
            1 => ((eye + NEAREST_LINE).ceil() as i32).max(0),
            _ => ((eye - NEAREST_LINE).floor() as i32).min(last_line),
        };
        let mut sweep = Sweep::new(self.directions[1] - self.directions[0]);
        let mut edges = [eye_across; 2];
        while (0..=last_line).contains(&first) {
            let lines = [first, (first + (length - 1) * self.step).clamp(0, last_line)];
            first = lines[1] + self.step;
            let [near, far] = lines.map(|line| {
                edges = [0, 1].map(|edge| self.crossing(line, self.directions[edge], edges[edge]));
                edges
            });
            // One more sample each side covers what Newton's one step and the wedge's curve leave.
            let span = [near[0].min(far[0]).floor() - 1.0, near[1].max(far[1]).ceil() + 1.0];
            let span = [(span[0] as i32).max(0), (span[1] as i32).min(last_across)];
            if span[0] > span[1] {
                continue;
            }
            let thirds = |[first, last]: [i32; 2]| [first.into(), f64::from(first + last) / 2.0, last.into()];
            let nodes = thirds(lines).map(|line| thirds(span).map(|across| self.foot(line, across)));
            if nodes[0][1][0].xz().length() > self.outlook.range {
                return;
            }
            let block = LineBlock { lines, span, nodes };
            let lowest = sweep.skyline.lowest() - GRAZING;
            if self.steepest_in(&block) < lowest {
                continue;
            }
            for line in (0..=lines[0].abs_diff(lines[1]) as i32).map(|number| lines[0] + number * self.step) {
                let edge = |edge: usize| near[edge] + (far[edge] - near[edge]) * share_of(line, lines);
                // From very far away, a wedge is wider than an `i32` can count.
                let [low, high] = [0, 1].map(|side| edge(side).clamp(-1e9, 1e9) as i32);
                let own = [(low - 1).max(span[0]), (high + 2).min(span[1])];
                let seen = raise(self, &block, line, own, lowest, &mut sweep);
                let (start, stride) = (self.index(line, own[0]), self.index(0, 1));
                sweep.seen[..seen].iter().for_each(|number| mark(start + number * stride));
            }
        }
    }

    #[inline(always)]
    fn index(&self, line: i32, across: i32) -> usize {
        let [column, row] = self.on_grid([line, across]);
        row as usize * self.outlook.field.size.x as usize + column as usize
    }

    /// No slope in the block is more than this.
    fn steepest_in(&self, LineBlock { lines, span, nodes }: &LineBlock) -> f64 {
        let [columns, rows] = self.on_grid([[lines[0].min(lines[1]), lines[0].max(lines[1])], *span]);
        let highest = highest(self.outlook.field, columns, rows);
        let tops = nodes.map(|line| line.map(|[foot, up]| foot + up * f64::from(highest)));
        let [low, high] =
            [DVec3::min, DVec3::max].map(|pick| tops.into_iter().flatten().reduce(pick).unwrap_or_default());
        // Between the nodes the ground bulges by less than it does over the whole block.
        let bulge = tops[1][1].y - (tops[0][0].y + tops[0][2].y + tops[2][0].y + tops[2][2].y) / 4.0;
        let top = high.y + bulge.abs() + self.outlook.lift() * low.abs().max(high.abs()).xz().length_squared();
        top / if top > 0.0 { low.x.max(f64::MIN_POSITIVE) } else { high.x }
    }
}

/// From the first column and row to the last. Voids are passed over.
#[multiversion::multiversion(targets = "simd")]
fn highest(field: &Heightfield, columns: [i32; 2], rows: [i32; 2]) -> f32 {
    let mut lanes = [f32::MIN; 8];
    for row in rows[0]..=rows[1] {
        let (groups, rest) = field.row(row as u32)[columns[0] as usize..=columns[1] as usize].as_chunks::<8>();
        for group in groups {
            lanes = std::array::from_fn(|lane| larger(lanes[lane], group[lane]));
        }
        lanes[0] = rest.iter().fold(lanes[0], |highest, &height| larger(highest, height));
    }
    lanes.into_iter().fold(f32::MIN, larger)
}

/// Takes a line's `own` samples into the skyline, unless they are all below `lowest`. Returns how many of them show.
#[multiversion::multiversion(targets = "simd")]
fn raise(wedge: &Wedge, block: &LineBlock, line: i32, own: [i32; 2], lowest: f64, sweep: &mut Sweep) -> usize {
    let Ok(count @ 1..) = usize::try_from(own[1] - own[0] + 1) else { return 0 };
    sweep.make_room(count);
    let Sweep { skyline, heights, directions, slopes, pieces, in_front, seen } = sweep;
    let (heights, directions, slopes) = (&mut heights[..count], &mut directions[..count], &mut slopes[..count]);
    let (ground, stride) = (&wedge.outlook.field.heights[wedge.index(line, own[0])..], wedge.index(0, 1));
    for (k, height) in heights.iter_mut().enumerate() {
        *height = ground[k * stride];
    }

    let along = share_of(line, block.lines);
    let on_line = |part: usize| parabola([0, 1, 2].map(|i| parabola(block.nodes.map(|nodes| nodes[i][part]))(along)));
    let (foot, up, lift) = (on_line(0), on_line(1), wedge.outlook.lift());
    let per_sample = share_of(block.span[0] + 1, block.span);
    let mut may_show = false;
    for k in 0..count {
        let share = f64::from(own[0] - block.span[0] + k as i32) * per_sample;
        let (foot, up) = (foot(share), up(share));
        let point = foot + up * f64::from(heights[k]);
        slopes[k] = (point.y + lift * point.xz().length_squared()) / point.x;
        directions[k] = foot.z / foot.x - wedge.directions[0];
        may_show |= slopes[k] >= lowest;
    }
    if !may_show {
        return 0;
    }

    let pieces = &mut pieces[..count + 1];
    pieces[0] = Piece::nothing(directions[0]);
    for k in 1..count {
        pieces[k] = Piece::between([directions[k - 1], directions[k]], [slopes[k - 1], slopes[k]]);
    }
    pieces[count] = Piece::nothing(f64::INFINITY);
    // They are listed with no branch, which would often be mispredicted.
    let mut shown = 0;
    for k in skyline.raise(pieces, in_front) {
        seen[shown] = k;
        shown += usize::from(slopes[k] >= in_front[k] - GRAZING);
    }
    shown
}
