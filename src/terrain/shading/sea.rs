//! Finds the sea in a terrain of the Earth, where it plainly has one, and draws its shore.
//!
//! A survey gives the sea either as a plain of zeros or by its bed. Ground that is merely low is neither: a polder is
//! shallow and uneven, and a desert basin is enclosed, or is one of the few that the Earth has.

mod inlets;

use glam::{DVec2, IVec2, UVec2, uvec2};

use self::inlets::Inlets;
use super::clipmap::{PAGE_SIDE, Texel};
use super::light::signed_byte;
use super::{Landform, Overview};
use crate::geo::Place;
use crate::terrain::Grid;

/// Metres from zero within which a plain is exactly level, and within which its ragged edge still belongs to it.
const LEVEL: f32 = 0.01;
const NEARLY_LEVEL: f32 = 0.4;
/// Specks of fewer cells than this, and no higher, are flaws in such a plain.
const SPECK: (usize, f32) = (12, 1.5);
/// In metres. Ground below zero along such a plain is the sea's too if it is no wider than this, as a polder is.
const FRINGE: f64 = 300.0;
/// Deeper than any polder, and deeper than any dry land.
const SEA_BED: f32 = -12.0;
const ABYSS: f32 = -450.0;
/// In square metres. A bed this large is a sea's even if its strait is too narrow for the grid.
const INLAND_SEA: f64 = 2.5e10;
/// A plain of zeros is a sea from this share of the ground, or from this many square metres.
const LEAST_PLAIN: (f64, f64) = (0.005, 1e7);
/// The slope that a bed is given where the survey has none.
const SHELF: f32 = 0.04;
/// In metres: the depth that an inlet is given where the survey has no bed.
const INLET_DEPTH: f32 = 2.0;
/// The depth at the top of a texel's range, which goes by the fourth root. `water.wgsl` has the same.
const DEEPEST: f32 = 4000.0;
/// The number of bearings in [`Sea::rim`].
pub const RIM_BEARINGS: usize = 128;

/// The Earth's dry land below sea level: south, north, west and east in degrees, and a height under its floor.
const DEPRESSIONS: [[f32; 5]; 19] = [
    [30.3, 33.3, 35.2, 35.8, -450.0],     // The Jordan valley
    [35.5, 37.1, -117.4, -116.3, -95.0],  // Death Valley
    [32.0, 33.9, -116.4, -115.1, -85.0],  // The Salton Sink
    [28.5, 30.6, 24.3, 31.2, -145.0],     // Qattara, Siwa and Faiyum
    [12.8, 14.7, 39.9, 41.0, -135.0],     // Danakil
    [11.5, 11.8, 42.2, 42.48, -165.0],    // Lake Assal
    [42.3, 43.1, 88.3, 90.1, -165.0],     // Turpan
    [43.0, 44.0, 51.5, 52.2, -140.0],     // Karagiye
    [36.4, 50.5, 44.5, 55.0, -27.9],      // The Caspian's shores
    [40.5, 43.0, 55.0, 59.0, -90.0],      // Akjagaya and Sarygamysh
    [33.6, 34.6, 5.8, 8.3, -45.0],        // The chotts
    [-30.0, -27.5, 136.5, 138.2, -25.0],  // Lake Eyre
    [-49.8, -49.3, -68.8, -68.0, -115.0], // Laguna del Carbón
    [-40.6, -40.1, -65.8, -64.9, -80.0],  // Bajo del Gualicho
    [18.3, 18.65, -72.0, -71.35, -55.0],  // Lake Enriquillo
    [50.8, 51.2, 6.25, 6.7, -350.0],      // The Rhenish lignite pits
    [51.8, 52.2, 4.35, 5.3, -12.0],       // South Holland
    [52.2, 52.9, 4.65, 6.2, -12.0],       // North Holland and Flevoland
    [52.3, 52.75, -0.4, 0.55, -12.0],     // The Fens
];

/// Whether a coarser terrain, which sees more of the surroundings, has sea at a (column, row).
pub type CoarserSea<'a> = &'a dyn Fn(DVec2) -> bool;

pub struct Sea {
    /// Whether the terrain holds its bed, rather than its surface.
    pub has_bed: bool,
    /// For each cell of the overview: 0 on land, and else at least 1. With no bed, this is the depth as texels hold it.
    cells: Vec<u8>,
    /// The wet samples that have no wet cell around them.
    inlets: Inlets,
    /// The middle of the ground, in its own metres.
    pub centre: DVec2,
    /// Evenly round from +x towards +z: the metres from the centre to the last ground, and whether that is sea.
    pub rim: [(f32, bool); RIM_BEARINGS],
}

/// The overview's cells, by their indices.
struct Cells<'a> {
    heights: &'a [f32],
    width: usize,
    spacing: DVec2,
}

impl<'a> Cells<'a> {
    fn of(overview: &'a Overview, grid: &Grid) -> Self {
        let spacing = grid.spacing * f64::from(1 << overview.level);
        Self { heights: &overview.heights, width: overview.size.x as usize, spacing }
    }

    /// Those that touch a cell, even at a corner. At the border, the cell itself stands in.
    #[inline(always)]
    fn around(&self, cell: usize) -> [usize; 8] {
        let x = cell % self.width;
        let (left, right) = (usize::from(x > 0), usize::from(x + 1 < self.width));
        let above = cell.checked_sub(self.width).unwrap_or(cell);
        let below = if cell + self.width < self.heights.len() { cell + self.width } else { cell };
        [cell - left, cell + right, above, below, above - left, above + right, below - left, below + right]
    }

    fn is_at_edge(&self, cell: usize) -> bool {
        self.around(cell).into_iter().any(|other| other == cell || self.heights[other].is_nan())
    }

    /// Each connected set of the cells that are `wanted`, which are used up.
    fn for_each_region(&self, wanted: &mut [bool], mut visit: impl FnMut(&[u32])) {
        let mut region = Vec::new();
        for seed in 0..wanted.len() {
            if std::mem::take(&mut wanted[seed]) {
                region.clear();
                region.push(seed as u32);
                let mut done = 0;
                while let Some(&cell) = region.get(done) {
                    for other in self.around(cell as usize) {
                        if std::mem::take(&mut wanted[other]) {
                            region.push(other as u32);
                        }
                    }
                    done += 1;
                }
                visit(&region);
            }
        }
    }

    /// The sea, if it is given by its bed. `floor` is the height above which a cell is known to be dry.
    fn bed(&self, floor: impl Fn(usize) -> f32, is_coarser_sea: impl Fn(usize) -> bool) -> Vec<u8> {
        let is_wet = |(cell, &height): (usize, &f32)| height < ABYSS || height < 0.0 && height < floor(cell);
        let (mut wet, mut sea) =
            (Vec::from_iter(self.heights.iter().enumerate().map(is_wet)), vec![0; self.heights.len()]);
        self.for_each_region(&mut wet, |region| {
            // A few stray samples don't count.
            let is_deeper_than = |depth: f32| {
                region.iter().filter(|&&cell| self.heights[cell as usize] < depth).count() > 3 + region.len() / 50
            };
            let is_large = region.len() as f64 * self.spacing.element_product() > INLAND_SEA;
            let is_open = || region.iter().any(|&cell| self.is_at_edge(cell as usize));
            // Shallows that run on beyond the border can't be told from a polder here.
            let is_known = || region.iter().filter(|&&cell| is_coarser_sea(cell as usize)).count() > region.len() / 2;
            if is_deeper_than(ABYSS) || is_deeper_than(SEA_BED) && (is_large || is_open()) || is_known() && is_open() {
                region.iter().for_each(|&cell| sea[cell as usize] = 1);
            }
        });
        sea
    }

    /// The sea, if it is given as zeros.
    fn plain(&self) -> Vec<u8> {
        let heights = self.heights;
        // Zeros among lower ground are a polder's.
        let is_open = |cell: usize| {
            heights[cell].abs() <= NEARLY_LEVEL
                && !self.around(cell).iter().any(|&other| heights[other] < -NEARLY_LEVEL)
        };
        let (mut open, mut sea) = (Vec::from_iter((0..heights.len()).map(is_open)), vec![0; heights.len()]);
        let ground = heights.iter().filter(|height| !height.is_nan()).count() as f64;
        let least = (LEAST_PLAIN.0 * ground).min(LEAST_PLAIN.1 / self.spacing.element_product()).max(9.0) as usize;
        let low_shore = (0.3 * self.spacing.max_element() as f32).max(30.0);
        self.for_each_region(&mut open, |region| {
            let (mut level, mut shore, mut low) = (0, 0, 0);
            for around in region.iter().map(|&cell| self.around(cell as usize).map(|other| heights[other])) {
                level += usize::from(around.iter().all(|height| height.abs() <= LEVEL));
                let highest = around.into_iter().fold(0.0, f32::max);
                shore += usize::from(highest > NEARLY_LEVEL);
                low += usize::from(highest > NEARLY_LEVEL && highest < low_shore);
            }
            // Zeros under a wall all round only fill the corners of a survey.
            if level >= least && level * 4 >= region.len() && low * 20 >= shore {
                for &cell in region {
                    for other in self.around(cell as usize).into_iter().chain([cell as usize]) {
                        sea[other] |= u8::from(heights[other] <= NEARLY_LEVEL);
                    }
                }
            }
        });
        if sea.contains(&1) {
            // Resampling leaves a trough at the foot of a cliff.
            self.flood(&mut sea, NEARLY_LEVEL, |region, sea| {
                let is_by_sea = |&&cell: &&u32| self.around(cell as usize).iter().any(|&other| sea[other] > 0);
                region.len() as f64 * self.spacing.max_element()
                    <= region.iter().filter(is_by_sea).count() as f64 * FRINGE
            });
            self.flood(&mut sea, SPECK.1, |region, _| {
                let is_afloat = |&cell: &u32| self.around(cell as usize).iter().all(|&other| heights[other] <= SPECK.1);
                region.len() < SPECK.0 && region.iter().all(is_afloat)
            });
        }
        sea
    }

    /// Adds to the sea each region of land, no higher than `highest`, that `is_sea` judges by the sea so far.
    fn flood(&self, sea: &mut [u8], highest: f32, is_sea: impl Fn(&[u32], &[u8]) -> bool) {
        let mut low = Vec::from_iter(sea.iter().zip(self.heights).map(|(&sea, &height)| sea == 0 && height <= highest));
        self.for_each_region(&mut low, |region| {
            if is_sea(region, sea) {
                region.iter().for_each(|&cell| sea[cell as usize] = 1);
            }
        });
    }

    /// Gives each cell of a sea with no bed a depth that grows with its distance from the shore.
    fn add_depths(&self, sea: &mut [u8]) {
        let is_land = |(&sea, height): (&u8, &f32)| sea == 0 && !height.is_nan();
        let mut metres =
            Vec::from_iter(sea.iter().zip(self.heights).map(|cell| if is_land(cell) { 0.0_f32 } else { 6e3 }));
        let (along, down, across) = (self.spacing.x as f32, self.spacing.y as f32, self.spacing.length() as f32);
        // A chamfer transform: once from the first cell, and once from the last.
        for _ in 0..2 {
            for cell in 0..metres.len() {
                if metres[cell] > 0.0 {
                    let [left, _, above, _, above_left, above_right, ..] = self.around(cell).map(|other| metres[other]);
                    metres[cell] =
                        metres[cell].min(left + along).min(above + down).min(above_left.min(above_right) + across);
                }
            }
            metres.reverse();
        }
        for (sea, metres) in sea.iter_mut().zip(metres).filter(|(sea, _)| **sea > 0) {
            *sea = ((depth_code((metres - along.min(down) / 2.0) * SHELF) * 255.0) as u8).max(1);
        }
    }
}

/// A depth from 0 to 1, as texels hold it.
fn depth_code(metres: f32) -> f32 {
    (metres.max(0.0) / DEEPEST).sqrt().sqrt()
}

impl Sea {
    /// `place` is that of a (column, row).
    pub fn find(
        overview: &Overview,
        grid: &Grid,
        place: impl Fn(DVec2) -> Option<Place>,
        coarser: Option<CoarserSea>,
    ) -> Option<Self> {
        let samples = f64::from(1 << overview.level);
        let cells = Cells::of(overview, grid);
        let zeros = cells.heights.iter().filter(|height| height.abs() <= LEVEL).count();
        let wet = |sea: &Vec<u8>| sea.iter().filter(|&&cell| cell > 0).count();
        let sample = |cell: usize| DVec2::new((cell % cells.width) as f64, (cell / cells.width) as f64) * samples;
        let floor = |cell: usize| place(sample(cell)).map_or(0.0, dry_floor);
        let is_coarser_sea = |cell: usize| coarser.is_some_and(|has_sea| has_sea(sample(cell)));
        let shallowest = if coarser.is_some() { 0.0 } else { SEA_BED };
        let bed = cells.heights.iter().any(|&height| height < shallowest).then(|| cells.bed(floor, is_coarser_sea));
        // Where zeros far outnumber it, the bed is only a flaw in a plain.
        let bed = bed.filter(|bed| wet(bed) > zeros / 2);
        let has_bed = bed.is_some();
        let mut sea = bed.or_else(|| (zeros > 0).then(|| cells.plain()).filter(|plain| wet(plain) > 0))?;
        if !has_bed {
            cells.add_depths(&mut sea);
        }
        let (centre, rim) = rim(&cells, overview.size, &sea);
        Some(Self { has_bed, cells: sea, inlets: Inlets::default(), centre, rim })
    }

    /// Whether it reaches a cell of the overview that touches a (column, row).
    pub fn is_near(&self, overview: &Overview, sample: DVec2) -> bool {
        overview.corners(sample).iter().any(|&(cell, _)| self.cells[cell] > 0)
    }

    /// Whether a sample of this height is on its bed, below its surface.
    pub fn is_over(&self, overview: &Overview, sample: DVec2, height: f32) -> bool {
        self.has_bed && self.depth(overview, sample, height).is_some()
    }

    /// How deep it is over a sample of this height, as texels hold it, if it covers that.
    #[inline(always)]
    pub(super) fn depth(&self, overview: &Overview, sample: DVec2, height: f32) -> Option<f32> {
        let is_low = if self.has_bed { height < 0.0 } else { height <= SPECK.1 };
        if !is_low {
            return None;
        }
        let corners = overview.corners(sample).map(|(cell, weight)| (self.cells[cell], weight));
        let wet_corners = corners.iter().filter(|(cell, _)| *cell > 0).count();
        if wet_corners == 0 {
            let metres = if self.has_bed { -height } else { INLET_DEPTH };
            return self.inlets.contains(&sample.round().as_ivec2()).then(|| depth_code(metres));
        }
        if wet_corners < 4 && height > NEARLY_LEVEL {
            return None;
        }
        let shelf: f32 = corners.iter().map(|&(cell, weight)| f32::from(cell) / 255.0 * weight).sum();
        Some(if self.has_bed { depth_code(-height) } else { shelf })
    }

    /// Fills in the last two bytes of a page of [`LightTexels`](super::LightTexels).
    pub(super) fn paint(
        &self,
        Landform { terrain, overview, .. }: &Landform,
        level: u32,
        first: UVec2,
        texels: &mut [Texel],
    ) {
        const WIDE: usize = PAGE_SIDE as usize + 2;
        let corner = first.as_ivec2() - 1;
        let heights = overview.read(terrain, level, corner, UVec2::splat(WIDE as u32));
        let sample =
            |i: usize| (corner + IVec2::new((i % WIDE) as i32, (i / WIDE) as i32)).as_dvec2() * f64::from(1 << level);
        let depths =
            Vec::from_iter(heights.iter().enumerate().map(|(i, &height)| self.depth(overview, sample(i), height)));
        if depths.iter().all(Option::is_none) {
            return;
        }
        for (i, texel) in texels.iter_mut().enumerate() {
            let own = (i / PAGE_SIDE as usize + 1) * WIDE + i % PAGE_SIDE as usize + 1;
            // The sea goes a texel beyond the data, or where one terrain is joined to the next would be a beach.
            let around = || [1, WIDE - 1, WIDE, WIDE + 1].into_iter().flat_map(|offset| [own - offset, own + offset]);
            if heights[own].is_nan()
                && let Some(depth) = around().find_map(|other| depths[other])
            {
                [texel[2], texel[3]] = [depth, 1.0].map(signed_byte);
                continue;
            }
            let is_wet = depths[own].is_some();
            // Of the neighbours across the shore: their weight in a 1-2-1 filter, and the largest step to one.
            let (mut across, mut step) = (0.0_f32, 0.0_f32);
            for (offset, weight) in [(1, 0.125), (WIDE, 0.125), (WIDE - 1, 0.0625), (WIDE + 1, 0.0625)] {
                for other in [own - offset, own + offset] {
                    if depths[other].is_some() != is_wet && !heights[other].is_nan() {
                        across += weight;
                        step = step.max((heights[other] - heights[own]).abs());
                    }
                }
            }
            // Over a bed, the shore is where the heights cross zero. A plain's is its outline, with the corners rounded.
            let from_zero = if step > 0.0 { (heights[own].abs() / step).clamp(0.02, 1.0) } else { 1.0 };
            let seaward = match (self.has_bed, is_wet) {
                (true, true) => from_zero,
                (true, false) => -from_zero,
                (false, true) => (1.0 - 2.6 * across).max(0.06),
                (false, false) => (1.6 * across - 1.0).min(-0.3),
            };
            texel[3] = signed_byte(seaward);
            if let Some(depth) = depths[own] {
                texel[2] = signed_byte(depth);
            }
        }
    }
}

/// The height above which a place is dry, whatever it adjoins.
fn dry_floor(Place { latitude, longitude }: Place) -> f32 {
    let holds = |[south, north, west, east, _]: &&[f32; 5]| {
        (*south..=*north).contains(&(latitude as f32)) && (*west..=*east).contains(&(longitude as f32))
    };
    DEPRESSIONS.iter().find(holds).map_or(0.0, |depression| depression[4])
}

/// [`Sea::centre`] and [`Sea::rim`], which say where the sea goes on beyond the terrain.
fn rim(cells: &Cells, size: UVec2, sea: &[u8]) -> (DVec2, [(f32, bool); RIM_BEARINGS]) {
    let ground = (0..size.element_product()).step_by(7).filter(|&cell| !cells.heights[cell as usize].is_nan());
    let (sum, count) = ground.fold((DVec2::ZERO, 0.0), |(sum, count), cell| {
        (sum + uvec2(cell % size.x, cell / size.x).as_dvec2(), count + 1.0)
    });
    let centre = sum / f64::max(count, 1.0);
    let rim = std::array::from_fn(|index| {
        let towards =
            DVec2::from_angle((index as f64 + 0.5) / RIM_BEARINGS as f64 * std::f64::consts::TAU) / cells.spacing;
        let step = towards / towards.abs().max_element();
        let cell = |count: u32| {
            let at = UVec2::try_from((centre + step * f64::from(count)).round().as_ivec2()).ok()?;
            at.cmplt(size).all().then(|| (count, (at.y * size.x + at.x) as usize))
        };
        let last = (0..).map_while(cell).filter(|&(_, cell)| !cells.heights[cell].is_nan()).last();
        last.map_or((0.0, false), |(count, cell)| {
            ((f64::from(count) * (step * cells.spacing).length()) as f32, sea[cell] > 0)
        })
    });
    (centre * cells.spacing, rim)
}

#[cfg(test)]
mod tests;
