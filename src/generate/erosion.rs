//! Erosion by the stream power law, at its steady state (as in Cordonnier et al. 2016).
//!
//! Where erosion balances uplift, a river's slope falls with a power of the area that it drains. So given the drainage,
//! heights follow by climbing upstream; and given heights, drainage follows by Priority-Flood (Barnes et al. 2014). A
//! few rounds of both on a coarse grid lay out the main valleys, and each doubling of the grid adds their tributaries.

use glam::{FloatExt, IVec2, UVec2, Vec2, ivec2};
use rayon::prelude::*;

use super::noise::Noise;

/// The steepest slope that rock holds for long.
const TALUS: f32 = 1.1;
/// A river's slope falls with this power of the area that it drains.
const CONCAVITY: f32 = 0.43;
/// Added to every area, in km², so that a stream's source is not a cliff.
const HEADWATERS: f32 = 0.012;
/// Of the grid that the first rivers run on.
const FIRST_SIDE: usize = 17;

/// A square grid of heights in metres.
pub(super) struct ErodedGrid {
    pub side: usize,
    pub heights: Vec<f32>,
}

impl ErodedGrid {
    /// `uplift` gives, for a place in the unit square, the slope of a stream that drains 1 km².
    pub fn erode(side: usize, width: f32, noise: Noise, uplift: impl Fn(Vec2) -> f32 + Sync) -> Self {
        let mut eroded = Self { side: FIRST_SIDE, heights: vec![0.0; FIRST_SIDE * FIRST_SIDE] };
        while eroded.side < side {
            eroded = eroded.doubled(width, noise);
            let last = (eroded.side - 1) as f32;
            let uplift: Vec<_> =
                (0..eroded.heights.len()).into_par_iter().map(|i| uplift(eroded.place(i).as_vec2() / last)).collect();
            for _ in 0..(1100 / eroded.side).clamp(2, 6) {
                eroded.settle(width / last, &uplift, noise.fork(eroded.side as u32));
            }
        }
        eroded
    }

    fn place(&self, i: usize) -> IVec2 {
        ivec2((i % self.side) as i32, (i / self.side) as i32)
    }

    /// Twice as fine, with domain warping so that valleys wander, and roughened so that new streams can start.
    fn doubled(&self, width: f32, noise: Noise) -> Self {
        let mut finer = Self { side: self.side * 2 - 1, heights: Vec::new() };
        let last = (self.side - 1) as f32;
        let noise = noise.fork(finer.side as u32 + 1);
        let heights = (0..finer.side * finer.side).into_par_iter().map(|i| {
            let place = finer.place(i).as_vec2() / 2.0;
            let bend = Vec2::from([place / 3.7, place / 3.7 - 500.0].map(|at| noise.smooth(at.x, at.y)));
            let inland = place.min(last - place).min_element().min(1.0);
            let roughness = noise.white(finer.place(i).x, finer.place(i).y) - 0.5;
            self.at(place + bend * inland * 0.9) + inland * roughness * 0.12 * width / last
        });
        finer.heights = heights.collect();
        finer
    }

    fn at(&self, place: Vec2) -> f32 {
        let cell = place.as_uvec2().min(UVec2::splat(self.side as u32 - 2));
        let i = cell.y as usize * self.side + cell.x as usize;
        let t = place - cell.as_vec2();
        let along = |i: usize| self.heights[i].lerp(self.heights[i + 1], t.x);
        along(i).lerp(along(i + self.side), t.y)
    }

    /// Each one's offset in `heights`, and its distance in cells.
    fn neighbours(&self) -> [(isize, f32); 8] {
        [(-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (1, -1), (-1, 1), (1, 1)]
            .map(|(x, z)| (z * self.side as isize + x, ivec2(x as i32, z as i32).as_vec2().length()))
    }

    /// The inner cells from the lowest up, each with the neighbour that it drains into and the distance to that.
    /// A hollow is reached over its lowest rim, so everything drains to the border.
    fn flood(&self, noise: Noise) -> Vec<(u32, u32, f32)> {
        const BUCKETS: usize = 8192;
        let bucket = |i: usize| ((self.heights[i] + 100.0) as usize * 2).min(BUCKETS - 1);
        let inner = 1..self.side as i32 - 1;
        let is_border = |i| !inner.contains(&self.place(i).x) || !inner.contains(&self.place(i).y);
        let mut flooded: Vec<bool> = (0..self.heights.len()).map(is_border).collect();
        let mut reached = flooded.clone();
        // A bucket queue, by height, of the cells that the water has reached.
        let mut shore = vec![Vec::new(); BUCKETS];
        for (a, b) in (1..self.side - 1).flat_map(|along| [(along, 1), (along, self.side - 2)]) {
            for i in [a * self.side + b, b * self.side + a] {
                if !std::mem::replace(&mut reached[i], true) {
                    shore[bucket(i)].push(i as u32);
                }
            }
        }
        let neighbours = self.neighbours();
        let mut order = Vec::with_capacity(self.heights.len());
        for level in 0..BUCKETS {
            let mut next = 0;
            while let Some(&cell) = shore[level].get(next) {
                let i = cell as usize;
                let mut best = (f32::NEG_INFINITY, 0, 0.0);
                for (offset, distance) in neighbours {
                    let other = i.wrapping_add_signed(offset);
                    // Chance keeps streams from running along the grid's eight directions.
                    let pull = (self.heights[i] - self.heights[other]) / distance
                        * (0.25 + noise.white(cell as i32, offset as i32));
                    if flooded[other] && pull > best.0 {
                        best = (pull, other as u32, distance);
                    }
                    if !std::mem::replace(&mut reached[other], true) {
                        shore[bucket(other).max(level)].push(other as u32);
                    }
                }
                flooded[i] = true;
                order.push((cell, best.1, best.2));
                next += 1;
            }
        }
        order
    }

    fn settle(&mut self, spacing: f32, uplift: &[f32], noise: Noise) {
        let order = self.flood(noise);
        let mut square_kilometres = vec![(spacing / 1000.0).powi(2); self.heights.len()];
        for &(cell, outlet, _) in order.iter().rev() {
            square_kilometres[outlet as usize] += square_kilometres[cell as usize];
        }
        let mut balanced = self.heights.clone();
        for &(cell, outlet, distance) in &order {
            let slope = uplift[cell as usize] / (square_kilometres[cell as usize] + HEADWATERS).powf(CONCAVITY);
            balanced[cell as usize] = balanced[outlet as usize] + slope.min(TALUS) * distance * spacing;
        }
        // Two basins meet at different heights; the higher side slides down to the talus slope.
        let neighbours = self.neighbours();
        for &(cell, ..) in &order {
            let i = cell as usize;
            let limits =
                neighbours.map(|(to, distance)| balanced[i.wrapping_add_signed(to)] + TALUS * 1.2 * distance * spacing);
            balanced[i] = limits.into_iter().fold(balanced[i], f32::min);
            self.heights[i] += (balanced[i] - self.heights[i]) * 0.5;
        }
    }
}
