//! One level of a pyramid, and rectangles of its samples.

use glam::{DAffine2, DVec2, IVec2, UVec2, ivec2};

/// A rectangle of a level's samples. Round the planet, it may run past either end of a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area {
    pub first: IVec2,
    pub size: UVec2,
}

impl Area {
    /// `end` is just past its last sample.
    pub(super) fn spanning(first: IVec2, end: IVec2) -> Self {
        Self { first, size: (end - first).max(IVec2::ZERO).as_uvec2() }
    }

    fn end(self) -> IVec2 {
        self.first + self.size.as_ivec2()
    }

    pub fn samples(self) -> usize {
        self.size.as_u64vec2().element_product() as usize
    }

    pub fn overlap(self, other: Self) -> Self {
        Self::spanning(self.first.max(other.first), self.end().min(other.end()))
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self::spanning(self.first.min(other.first), self.end().max(other.end()))
    }

    /// Copies those of its `samples` that lie in another area.
    pub(super) fn copy<T: Copy>(self, samples: &[T], other: Self, into: &mut [T]) {
        let shared = self.overlap(other);
        let width = shared.size.x as usize;
        for row in shared.first.y..shared.end().y {
            let start = |area: Self| {
                (row - area.first.y) as usize * area.size.x as usize + (shared.first.x - area.first.x) as usize
            };
            into[start(other)..][..width].copy_from_slice(&samples[start(self)..][..width]);
        }
    }
}

#[derive(Clone, Debug)]
pub struct Level {
    /// For messages, such as "zoom 12".
    pub name: String,
    /// Where it has samples. They are counted from the corner of its first tile.
    pub bounds: Area,
    /// The columns and rows of each tile.
    pub tile: UVec2,
    /// From its samples to those of the pyramid's grid. It only scales and shifts.
    pub grid_from_own: DAffine2,
    /// Whether its columns go just once round the planet.
    pub goes_round: bool,
}

impl Level {
    /// Windows move by this many samples, which is a web tile or half of a COG's.
    pub const STRIDE: u32 = 256;

    /// The grid's samples from one of its own to the next.
    pub fn step(&self) -> DVec2 {
        DVec2::new(self.grid_from_own.x_axis.x, self.grid_from_own.y_axis.y)
    }

    /// From the samples of an area, counted from its first.
    pub fn grid_from_area(&self, area: Area) -> DAffine2 {
        self.grid_from_own * DAffine2::from_translation(area.first.as_dvec2())
    }

    /// Its own sample at one of the grid's.
    pub fn under(&self, sample: DVec2) -> DVec2 {
        (sample - self.grid_from_own.translation) / self.step()
    }

    /// About `side` samples each way, around one of the grid's or as near to it as the bounds allow.
    pub fn window(&self, sample: DVec2, side: u32) -> Area {
        let (stride, bounds) = (f64::from(Self::STRIDE), self.bounds);
        let centred = ((self.under(sample) - f64::from(side) / 2.0) / stride).round() * stride;
        let latest = ((bounds.end().as_dvec2() - f64::from(side)) / stride).ceil() * stride;
        let first = centred.min(latest).max(bounds.first.as_dvec2()).as_ivec2();
        let mut window = Area { first, size: UVec2::splat(side) }.overlap(bounds);
        if self.goes_round && side < bounds.size.x {
            window.first.x = centred.x as i32;
            window.size.x = side;
        }
        // A level that is no larger than a window is taken whole.
        for axis in (0..2).filter(|&axis| bounds.size[axis] <= side) {
            window.first[axis] = bounds.first[axis];
            window.size[axis] = bounds.size[axis];
        }
        window
    }

    /// The least area that holds two of its own samples and all between, as far as it goes. It is never empty.
    pub fn between(&self, [low, high]: [DVec2; 2]) -> Area {
        let (mut first, mut last) = (self.bounds.first.as_dvec2(), (self.bounds.end() - 1).as_dvec2());
        let lap = f64::from(self.bounds.size.x);
        if self.goes_round && high.x - low.x < lap - 2.0 {
            first.x = -lap;
            last.x = 2.0 * lap - 2.0;
        }
        // A corner that is on a sample but for rounding takes in no more.
        let [low, high] = [(low + 1e-6).floor(), (high - 1e-6).ceil()].map(|at| at.clamp(first, last).as_ivec2());
        Area::spanning(low, high.max(low) + 1)
    }

    /// The tiles that an area touches: each one's own area, and its column and row.
    pub(super) fn tiles_over(&self, area: Area) -> impl Iterator<Item = (Area, UVec2)> {
        let (tile, lap) = (self.tile.as_ivec2(), self.bounds.size.x as i32);
        let laps =
            if self.goes_round { area.first.x.div_euclid(lap)..=(area.end().x - 1).div_euclid(lap) } else { 0..=0 };
        // The last tile of a row may overhang the seam, so the next lap comes later and is copied over it.
        laps.flat_map(move |laps| {
            let shift = IVec2::X * laps * lap;
            let part = Area { first: area.first - shift, ..area }.overlap(self.bounds);
            let [first, last] = [part.first, part.end() - 1].map(|sample| sample.div_euclid(tile));
            let indices = (first.y..=last.y).flat_map(move |y| (first.x..=last.x).map(move |x| ivec2(x, y)));
            indices.map(move |index| (Area { first: index * tile + shift, size: self.tile }, index.as_uvec2()))
        })
    }
}
