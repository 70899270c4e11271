//! Whether a triangle keeps every sample under it within the error.

use glam::{I64Vec2, IVec2, UVec2};

use crate::geometry::lanes::larger;

/// Samples are tested this many at a time.
const LANES: usize = 8;
/// Times the error: how far an edge may pass from the ground between two samples.
const TALLEST_FIN: f32 = 2.0;

/// A sample, with its height.
#[derive(Clone, Copy, Default)]
pub(super) struct SamplePoint {
    pub at: IVec2,
    pub height: f32,
}

/// Twice the area, which is above zero if the corners run counter-clockwise from above.
#[inline(always)]
pub(super) fn area(a: IVec2, b: IVec2, c: IVec2) -> i64 {
    (c - a).as_i64vec2().perp_dot((b - a).as_i64vec2())
}

/// The heights, and how far a mesh may be from them.
pub(super) struct Tolerance {
    width: usize,
    /// Row by row, and then a few more, so that the last lanes have something to read.
    heights: Vec<f32>,
    pub error: f32,
}

impl Tolerance {
    pub fn new(size: UVec2, mut heights: Vec<f32>) -> Self {
        heights.extend([0.0; LANES]);
        Self { width: size.x as usize, heights, error: 0.0 }
    }

    #[inline(always)]
    pub fn corner(&self, at: IVec2) -> SamplePoint {
        SamplePoint { at, height: self.heights[at.y as usize * self.width + at.x as usize] }
    }

    /// The corners run counter-clockwise.
    #[inline(always)]
    pub fn holds(&self, [a, b, c]: [SamplePoint; 3]) -> bool {
        let doubled = area(a.at, b.at, c.at);
        // By Pick's theorem, the smallest triangle has no sample but its corners.
        doubled > 0 && (doubled == 1 || self.holds_samples([a, b, c], doubled)) && !self.has_fin([a, b, c], doubled)
    }

    #[inline(always)]
    fn holds_samples(&self, [a, b, c]: [SamplePoint; 3], doubled: i64) -> bool {
        let (to_b, to_c) = ((b.at - a.at).as_dvec2(), (c.at - a.at).as_dvec2());
        let [rise_b, rise_c] = [b, c].map(|corner| f64::from(corner.height) - f64::from(a.height));
        let slope = ((to_c.perp() * rise_b - to_b.perp() * rise_c) / doubled as f64).as_vec2();
        let (low, high) = (a.at.min(b.at).min(c.at), a.at.max(b.at).max(c.at));
        // Less what rounding may hide.
        let error = self.error - slope.abs().dot((high - low).as_vec2()) * 4.0 * f32::EPSILON;

        let [top, middle, bottom] = by_row([a.at, b.at, c.at]);
        let run = |from: IVec2, to: IVec2| f64::from(to.x - from.x) / f64::from((to.y - from.y).max(1));
        let runs = [run(top, bottom), run(top, middle), run(middle, bottom)];
        // The middle is where a triangle most often fails. A row with one corner alone has nothing to test.
        let [first, last] = [top.y + i32::from(top.y < middle.y), bottom.y - i32::from(middle.y < bottom.y)];
        let halfway = ((top.y + middle.y + bottom.y + 1) / 3).min(last).max(first);
        for row in halfway..halfway + (last - first + 1) {
            let row = if row > last { halfway - (row - last) } else { row };
            let long = f64::from(top.x) + runs[0] * f64::from(row - top.y);
            let short = f64::from(middle.x) + runs[if row < middle.y { 1 } else { 2 }] * f64::from(row - middle.y);
            let [left, right] = if long < short { [long, short] } else { [short, long] };
            // An edge passes no nearer to a sample than this, unless it goes through it.
            let (mut column, last_column) = ((left + (1.0 - 1e-7)) as i32, (right + 1e-7) as i32);
            while column <= last_column {
                let level = slope.x * (column - a.at.x) as f32 + slope.y * (row - a.at.y) as f32;
                let heights = &self.heights[row as usize * self.width + column as usize..][..LANES];
                let mut is_off = false;
                for (lane, &height) in (0..).zip(heights) {
                    let off = (height - a.height) - (level + slope.x * lane as f32);
                    is_off |= (off.abs() > error) & (lane <= last_column - column);
                }
                if is_off {
                    return false;
                }
                column += LANES as i32;
            }
        }
        true
    }

    /// Whether its longest edge stands out of the ground or cuts into it. That of a thin triangle can do so between
    /// the samples, while every sample is within the error.
    #[inline(always)]
    fn has_fin(&self, [a, b, c]: [SamplePoint; 3], doubled: i64) -> bool {
        let length = |[from, to]: [SamplePoint; 2]| (to.at - from.at).abs().max_element();
        let steps = length([a, b]).max(length([b, c])).max(length([c, a]));
        if steps < 2 || doubled > i64::from(steps) {
            return false;
        }
        let [from, to] = [[a, b], [b, c]].into_iter().find(|&edge| length(edge) == steps).unwrap_or([c, a]);
        let way = to.at - from.at;
        // In the list of heights: a step along the edge's main axis, and one across it.
        let strides = way.signum().as_i64vec2() * I64Vec2::new(1, self.width as i64);
        let [along, aside] = if way.x.abs() == steps { [strides.x, strides.y] } else { [strides.y, strides.x] };
        let (mut index, mut drift) = (i64::from(from.at.y) * self.width as i64 + i64::from(from.at.x), 0);
        let mut tallest = 0.0;
        for taken in 1..steps {
            drift += way.abs().min_element();
            let has_passed = drift > steps;
            drift -= steps * i32::from(has_passed);
            index += along + aside * i64::from(has_passed);
            let [before, after] = [index, index + aside].map(|index| self.heights[index as usize] - from.height);
            // Times `steps`.
            let off = before * (steps - drift) as f32 + after * drift as f32 - (to.height - from.height) * taken as f32;
            tallest = larger(tallest, off.abs());
        }
        tallest > TALLEST_FIN * self.error * steps as f32
    }
}

#[inline(always)]
fn by_row([a, b, c]: [IVec2; 3]) -> [IVec2; 3] {
    let order = |a: IVec2, b: IVec2| std::hint::select_unpredictable(a.y <= b.y, [a, b], [b, a]);
    let [a, b] = order(a, b);
    let [b, c] = order(b, c);
    let [a, b] = order(a, b);
    [a, b, c]
}

#[cfg(test)]
mod tests {
    use glam::{ivec2, uvec2};

    use super::*;

    #[test]
    fn a_sliver_with_no_sample_under_it_may_not_bridge_a_valley() {
        let holds = |depth: f32| {
            let heights = [0.0, 0.0, -depth, 0.0, 0.0, 0.0].repeat(2);
            let tolerance = Tolerance { error: 1.0, ..Tolerance::new(uvec2(6, 2), heights) };
            tolerance.holds([ivec2(0, 0), ivec2(4, 1), ivec2(5, 1)].map(|at| tolerance.corner(at)))
        };
        assert!(holds(1.9) && !holds(2.1));
    }
}
