//! One narrow range of directions, swept line by line away from the eye.
//!
//! A *line* is a column to the east and west, and a row to the north and south. A point's *direction* is how far it is
//! across for each metre along, and its *slope* how far up. Straight edges stay straight in those terms.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::skyline::{NOTHING, Skyline};
use super::{Outlook, WEDGES};

/// In samples. A line that is nearer to the eye than this hides nothing.
pub(super) const NEAREST_LINE: f64 = 1e-4;
/// A block has up to this many lines, over no more than this many metres.
const BLOCK: (i32, f64) = (16, 20_000.0);
/// Neighbours overlap by this share of their width, so that rounding leaves no sample out.
const OVERLAP: f64 = 1e-4;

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
        let (mut skyline, mut points) = (Skyline::new(self.directions), Vec::new());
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
            if self.steepest_in(&block) < skyline.lowest {
                continue;
            }
            for line in (0..=lines[0].abs_diff(lines[1]) as i32).map(|number| lines[0] + number * self.step) {
                let edge = |edge: usize| near[edge] + (far[edge] - near[edge]) * share_of(line, lines);
                let own = [(edge(0) as i32 - 1).max(span[0]), (edge(1) as i32 + 2).min(span[1])];
                raise(self, &block, line, own, &mut skyline, &mut points, mark);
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
        let row = |row: i32| &self.outlook.field.row(row as u32)[columns[0] as usize..=columns[1] as usize];
        let highest = (rows[0]..=rows[1]).map(|number| highest(row(number))).fold(f32::MIN, f32::max);
        let tops = nodes.map(|line| line.map(|[foot, up]| foot + up * f64::from(highest)));
        let [low, high] =
            [DVec3::min, DVec3::max].map(|pick| tops.into_iter().flatten().reduce(pick).unwrap_or_default());
        // Between the nodes the ground bulges by less than it does over the whole block.
        let bulge = tops[1][1].y - (tops[0][0].y + tops[0][2].y + tops[2][0].y + tops[2][2].y) / 4.0;
        let top = high.y + bulge.abs() + self.outlook.lift() * low.abs().max(high.abs()).xz().length_squared();
        top / if top > 0.0 { low.x.max(f64::MIN_POSITIVE) } else { high.x }
    }
}

/// Voids are passed over.
#[inline(always)]
fn highest(heights: &[f32]) -> f32 {
    heights.iter().fold(f32::MIN, |highest, &height| crate::geometry::lanes::larger(highest, height))
}

/// Takes one line's samples from `first` to `last` into the skyline, and marks those that show.
#[multiversion::multiversion(targets = "simd")]
fn raise(
    wedge: &Wedge,
    block: &LineBlock,
    line: i32,
    own: [i32; 2],
    skyline: &mut Skyline,
    points: &mut Vec<DVec2>,
    mark: &impl Fn(usize),
) {
    let [first, last] = own;
    if first > last {
        return;
    }
    let along = share_of(line, block.lines);
    let on_line = |part: usize| parabola([0, 1, 2].map(|i| parabola(block.nodes.map(|nodes| nodes[i][part]))(along)));
    let (foot, up, lift) = (on_line(0), on_line(1), wedge.outlook.lift());
    let per_sample = share_of(block.span[0] + 1, block.span);
    let mut steepest = NOTHING;
    // With room for the drop to nothing at each end.
    points.clear();
    points.resize(2, DVec2::ZERO);
    points.extend((first..last + 1).map(|across| {
        let share = f64::from(across - block.span[0]) * per_sample;
        let height = f64::from(wedge.outlook.field.heights[wedge.index(line, across)]);
        let (foot, up) = (foot(share), up(share));
        let point = foot + up * height;
        let slope = (point.y + lift * point.xz().length_squared()) / point.x;
        let slope = if slope > NOTHING { slope } else { NOTHING };
        steepest = if slope > steepest { slope } else { steepest };
        DVec2::new(foot.z / foot.x, slope)
    }));
    if steepest < skyline.lowest - 1e-9 {
        return;
    }
    let [start, end] = [points[2].x.next_down(), points[points.len() - 1].x.next_up()];
    points[0] = DVec2::new(start.min(wedge.directions[0]) - 1.0, NOTHING);
    points[1] = DVec2::new(start, NOTHING);
    points.extend([end, end.max(wedge.directions[1]) + 1.0].map(|direction| DVec2::new(direction, NOTHING)));
    skyline.raise(points, |number| mark(wedge.index(line, first + number as i32 - 2)));
}
