//! Where a grid lies on its ellipsoid: a smooth map from (column, row) to the vertical there.
//!
//! A projection is too slow to run for every vertex, so verticals are interpolated by cubics from a table that is
//! refined until it is true to a small part of a sample. Verticals have no seam and no pole, so one table serves every
//! projection.

use std::sync::Arc;

use glam::{DAffine2, DMat2, DMat3, DVec2, DVec3, DVec4, UVec2, Vec3Swizzles, uvec2};
use rayon::prelude::*;

use super::{Crs, Ellipsoid, Place};

/// The table is true to this part of a sample's spacing, within these metres.
const TOLERANCE: (f64, [f64; 2]) = (1e-4, [1e-3, 0.25]);
/// Along each axis. A map that needs more is torn, or runs off the planet.
const MOST_CELLS: u32 = 1536;
/// In metres: the step of numerical derivatives.
const BASELINE: f64 = 10.0;

pub struct Surface {
    pub ellipsoid: Ellipsoid,
    /// Columns and rows.
    pub size: UVec2,
    /// The metres between samples that the grid claims, which are true at best in its middle.
    pub spacing: DVec2,
    /// How many columns go once round the planet, if its rows are parallels.
    pub lap: Option<f64>,
    pub distortion: Distortion,
    /// Whether the spacing is about right. A user may have given another.
    pub is_true_to_scale: bool,
    crs: Arc<Crs>,
    map_from_sample: DAffine2,
    table: VerticalTable,
}

/// The most that a [`Surface`] departs from a plane, anywhere on its grid.
#[derive(Clone, Copy, Debug, Default)]
pub struct Distortion {
    /// The radians that the vertical turns over a cell's diagonal.
    pub turn: f64,
    /// The second derivatives of the vertical by column and row, summed as they are in a Taylor series.
    pub bend: f64,
    /// Of [`Surface::least_scale`]: its largest value, and its fastest change for a metre travelled.
    pub largest_scale: DVec2,
    pub scale_gradient: DVec2,
}

/// Four nodes along one axis, and the weight of each.
#[derive(Clone, Copy, Default)]
struct Stencil {
    first: usize,
    weights: DVec4,
}

struct VerticalTable {
    cells: UVec2,
    cells_a_sample: DVec2,
    /// Row by row, with one more each way than there are cells.
    nodes: Vec<DVec3>,
}

impl VerticalTable {
    fn new(size: UVec2, cells: UVec2, vertical: impl Fn(DVec2) -> Option<DVec3> + Sync) -> Option<Self> {
        let last = (size - 1).as_dvec2();
        let node = |i: u32| vertical(uvec2(i % (cells.x + 1), i / (cells.x + 1)).as_dvec2() / cells.as_dvec2() * last);
        let nodes = (0..(cells + 1).element_product()).into_par_iter().with_min_len(512).map(node);
        Some(Self { cells, cells_a_sample: cells.as_dvec2() / last, nodes: nodes.collect::<Option<_>>()? })
    }

    /// Lagrange's cubic. Beyond the table it goes straight on, for the triangles that run past a border.
    fn stencil(&self, axis: usize, sample: f64) -> Stencil {
        let cells = f64::from(self.cells[axis]);
        let at = sample * self.cells_a_sample[axis];
        let within = at.clamp(0.0, cells);
        let first = (within.floor() - 1.0).clamp(0.0, cells - 3.0);
        let [a, b, c, d] = [0.0, 1.0, 2.0, 3.0].map(|node| within - first - node);
        let values = DVec4::new(b * c * d, a * c * d, a * b * d, a * b * c);
        let slopes = DVec4::new(b * c + (b + c) * d, a * c + (a + c) * d, a * b + (a + b) * d, a * b + (a + b) * c);
        let weights = (values + slopes * (at - within)) * DVec4::new(-1.0 / 6.0, 0.5, -0.5, 1.0 / 6.0);
        Stencil { first: first as usize, weights }
    }

    /// Four columns of nodes, each interpolated to a row.
    #[inline(always)]
    fn along_row(&self, row: Stencil, first_column: usize) -> [DVec3; 4] {
        let stride = self.cells.x as usize + 1;
        let node = |x: usize, y: usize| self.nodes[(row.first + y) * stride + first_column + x];
        std::array::from_fn(|x| weighted(std::array::from_fn(|y| node(x, y)), row.weights))
    }

    /// Not quite of unit length.
    fn vertical(&self, sample: DVec2) -> DVec3 {
        let column = self.stencil(0, sample.x);
        weighted(self.along_row(self.stencil(1, sample.y), column.first), column.weights)
    }
}

#[inline(always)]
fn weighted([a, b, c, d]: [DVec3; 4], weights: DVec4) -> DVec3 {
    a * weights.x + b * weights.y + c * weights.z + d * weights.w
}

impl Surface {
    /// `None` if part of the grid is off the planet, or the projection is torn across it.
    pub fn new(crs: Arc<Crs>, map_from_sample: DAffine2, size: UVec2, spacing: DVec2) -> Option<Self> {
        let ellipsoid = crs.ellipsoid();
        let place = |sample: DVec2| crs.place(map_from_sample.transform_point2(sample));
        let vertical = |sample: DVec2| Some(place(sample)?.up()).filter(|up| up.is_finite());
        let tolerance = (spacing.min_element() * TOLERANCE.0).clamp(TOLERANCE.1[0], TOLERANCE.1[1]);
        let mut table = VerticalTable::new(size, UVec2::splat(3), vertical)?;
        loop {
            let errors = [0, 1].map(|axis| table_error(&table, axis, vertical) * ellipsoid.equatorial);
            if errors.iter().all(|&error| error <= tolerance) {
                break;
            }
            // A cubic's error falls with the fourth power of its step.
            let growth = errors.map(|error| if error > tolerance { 1.2 * (error / tolerance).powf(0.25) } else { 1.0 });
            let cells = (table.cells.as_dvec2() * DVec2::from(growth).min(DVec2::splat(8.0))).ceil().as_uvec2();
            if cells.max_element() > MOST_CELLS {
                return None;
            }
            table = VerticalTable::new(size, cells, vertical)?;
        }
        let lap = crs.lap(map_from_sample);
        let distortion = Distortion::default();
        let mut surface =
            Self { ellipsoid, size, spacing, lap, distortion, is_true_to_scale: false, crs, map_from_sample, table };
        surface.is_true_to_scale = surface.tangents(surface.middle()).iter().all(|it| (it.length() - 1.0).abs() < 0.02);
        surface.distortion = surface.measure_distortion();
        (surface.distortion.turn > 0.0).then_some(surface)
    }

    /// Whether its east border meets its west, or comes within a cell of it.
    pub fn goes_round(&self) -> bool {
        self.lap.is_some_and(|lap| f64::from(self.size.x) > lap - 0.5)
    }

    /// Whether it goes round, and comes within a cell of both poles.
    pub fn is_globe(&self) -> bool {
        let is_polar = |row: u32| self.up(DVec2::Y * f64::from(row)).xy().length() < self.distortion.turn;
        self.goes_round() && is_polar(0) && is_polar(self.size.y - 1)
    }

    /// Whether its axes turn or stretch by more than a few percent from one side to the other.
    pub fn is_wide(&self) -> bool {
        self.distortion.bend / self.distortion.turn * f64::from(self.size.max_element()) > 0.15
    }

    pub fn middle(&self) -> DVec2 {
        (self.size - 1).as_dvec2() / 2.0
    }

    fn contains(&self, sample: DVec2) -> bool {
        sample.cmpge(DVec2::ZERO).all() && sample.cmple((self.size - 1).as_dvec2()).all()
    }

    /// The same place as a point of the flat grid, by the shorter way round the planet from another.
    pub fn nearest_lap(&self, point: DVec2, other: DVec2) -> DVec2 {
        let lap = self.lap.map(|lap| lap * self.spacing.x);
        lap.map_or(point, |lap| point.with_x(point.x + ((other.x - point.x) / lap).round() * lap))
    }

    /// Whether a point of the flat grid, in its own metres, is over the grid.
    pub fn holds_level(&self, point: DVec3) -> bool {
        self.contains(point.xz() / self.spacing)
    }

    /// The vertical at a (column, row), which may be beyond the border.
    pub fn up(&self, sample: DVec2) -> DVec3 {
        let projected = if self.contains(sample) { None } else { self.projected(sample) };
        projected.map_or_else(|| self.table.vertical(sample).normalize(), Place::up)
    }

    fn projected(&self, sample: DVec2) -> Option<Place> {
        self.crs.place(self.map_from_sample.transform_point2(sample))
    }

    pub fn place(&self, sample: DVec2) -> Place {
        let up = self.up(sample);
        // At a pole, only the projection knows the longitude.
        let at_pole = if up.xy().length() < 1e-10 { self.projected(sample) } else { None };
        at_pole.unwrap_or(Place::under(up))
    }

    /// In planet space.
    pub fn point(&self, sample: DVec2, height: f64) -> DVec3 {
        let up = self.up(sample);
        self.ellipsoid.foot(up) + up * height
    }

    /// The (column, row) of a place, which may be beyond the border. `None` where the projection doesn't reach.
    pub fn sample(&self, place: Place) -> Option<DVec2> {
        let mut sample = self.map_from_sample.inverse().transform_point2(self.crs.map(place)?);
        if let Some(lap) = self.lap {
            // Round a globe, the cell that closes the seam comes after the last column.
            let first = if self.goes_round() { 0.0 } else { self.middle().x - lap / 2.0 };
            sample.x = (sample.x - first + 1e-9).rem_euclid(lap) + first - 1e-9;
        }
        if self.contains(sample) {
            // One of Newton's steps takes the projection's answer to the table's.
            let ([x, z], miss) = (self.tangents(sample), self.ellipsoid.point(place, 0.0) - self.point(sample, 0.0));
            let metric = DMat2::from_cols_array(&[x.dot(x), x.dot(z), x.dot(z), z.dot(z)]);
            let step = metric.inverse() * DVec2::new(x.dot(miss), z.dot(miss)) / self.spacing;
            if step.length() < 0.01 {
                sample += step;
            }
        }
        sample.is_finite().then_some(sample)
    }

    /// A place and a height as a point of the flat grid, in its own metres.
    pub fn flat_point(&self, place: Place, height: f64) -> Option<DVec3> {
        let level = self.sample(place)? * self.spacing;
        Some(DVec3::new(level.x, height, level.y))
    }

    /// The grid's x, the vertical and the grid's z, as a rotation into planet space.
    pub fn axes(&self, sample: DVec2) -> DMat3 {
        let ([_, along_z], up) = (self.tangents(sample), self.up(sample));
        let x = up.cross(along_z).normalize_or(up.any_orthonormal_vector());
        DMat3::from_cols(x, up, x.cross(up))
    }

    /// In planet space, the way that the ellipsoid goes for one of the grid's own metres, along x and along z.
    pub fn tangents(&self, sample: DVec2) -> [DVec3; 2] {
        let is_inside = self.contains(sample);
        let foot = |at: DVec2| self.ellipsoid.foot(if is_inside { self.table.vertical(at) } else { self.up(at) });
        DVec2::AXES.map(|axis| {
            let step = axis * BASELINE / self.spacing;
            (foot(sample + step) - foot(sample - step)) / (2.0 * BASELINE)
        })
    }

    /// The metres between samples around one, unless a user has given the grid another size.
    pub fn true_spacing(&self, sample: DVec2) -> DVec2 {
        let scale = DVec2::from(self.tangents(sample).map(DVec3::length));
        // Survey grids such as UTM keep their round spacings.
        if self.is_true_to_scale && !scale.abs_diff_eq(DVec2::ONE, 0.002) { self.spacing * scale } else { self.spacing }
    }

    /// True metres for each of the grid's own, along x and z, less what a skew could take off a diagonal.
    pub fn least_scale(&self, sample: DVec2) -> DVec2 {
        let [x, z] = self.tangents(sample);
        let lengths = DVec2::new(x.length(), z.length());
        let skew = x.dot(z).abs() / lengths.element_product().max(1e-3);
        lengths * (1.0 - skew).max(0.0).sqrt()
    }

    /// How far a flat triangle within a square of `side` cells can be from the ground that it stands for, if that
    /// ground's heights are linear across it and lie within `heights`.
    pub fn sag(&self, side: f64, [low, high]: [f64; 2]) -> f64 {
        let Distortion { turn, bend, .. } = self.distortion;
        let largest_radius = self.ellipsoid.equatorial.powi(2) / self.ellipsoid.polar;
        // The second term is the lean of the verticals that the heights stand on.
        (largest_radius + high.max(0.0)) * bend * side * side / 8.0 + (high - low) * turn * side / 4.0
    }

    /// The points of a square lattice of samples, to be had quickly and in any order.
    pub fn lattice(&self, first: UVec2, step: u32, count: u32) -> Lattice<'_> {
        let stencils = |axis: usize| {
            Vec::from_iter((0..count).map(|i| self.table.stencil(axis, f64::from(first[axis]) + f64::from(i * step))))
        };
        let rows = stencils(1).into_iter().map(|row| (row, usize::MAX, [DVec3::ZERO; 4])).collect();
        Lattice { surface: self, columns: stencils(0), rows }
    }

    /// From probes, with a margin for what lies between them.
    fn measure_distortion(&self) -> Distortion {
        const PROBES: u32 = 16;
        let last = (self.size - 1).as_dvec2();
        let step = (last / f64::from(8 * PROBES)).max(BASELINE / self.spacing).min(last / 2.0);
        let mut most = Distortion::default();
        for probe in (0..=PROBES).flat_map(|y| (0..=PROBES).map(move |x| uvec2(x, y))) {
            let at = step + probe.as_dvec2() / f64::from(PROBES) * (last - 2.0 * step);
            let up = |x: f64, y: f64| self.table.vertical(at + step * DVec2::new(x, y)).normalize();
            let second = |[x, y]: [f64; 2]| (up(x, y) + up(-x, -y) - 2.0 * up(0.0, 0.0)).length();
            let mixed = (up(1.0, 1.0) + up(-1.0, -1.0) - up(1.0, -1.0) - up(-1.0, 1.0)).length() / 4.0;
            let bend = second([1.0, 0.0]) / step.x.powi(2)
                + second([0.0, 1.0]) / step.y.powi(2)
                + 2.0 * mixed / step.element_product();
            let turns = DVec2::new(up(1.0, 0.0).distance(up(-1.0, 0.0)), up(0.0, 1.0).distance(up(0.0, -1.0))) / 2.0;
            most.turn = most.turn.max(1.1 * (turns / step).length());
            most.bend = most.bend.max(1.1 * bend);

            let scale = self.least_scale(at);
            let change = |axis: usize| {
                let moved = self.least_scale(at + DVec2::AXES[axis] * step / 2.0);
                (moved - scale).abs() / (turns[axis] / 2.0 * self.ellipsoid.polar).max(BASELINE)
            };
            most.largest_scale = most.largest_scale.max(scale);
            most.scale_gradient = most.scale_gradient.max(1.1 * (change(0) + change(1)));
        }
        most
    }
}

/// The largest error in the middle of a cell's side along one axis, over a sample of the cells.
fn table_error(table: &VerticalTable, axis: usize, vertical: impl Fn(DVec2) -> Option<DVec3>) -> f64 {
    let mut last = table.cells;
    last[axis] -= 1;
    let probes = last.min(UVec2::splat(12));
    let cells = (0..=probes.y).flat_map(|y| (0..=probes.x).map(move |x| uvec2(x, y) * last / probes));
    let errors = cells.map(|cell| {
        let sample = (cell.as_dvec2() + DVec2::AXES[axis] / 2.0) / table.cells_a_sample;
        let on_grid = sample.min(table.cells.as_dvec2() / table.cells_a_sample * (1.0 - 1e-15));
        vertical(on_grid).map_or(f64::INFINITY, |up| up.distance(table.vertical(on_grid).normalize()))
    });
    errors.fold(0.0, f64::max)
}

/// Samples at even steps. A point has the same bits in every lattice that it is in, so that meshes meet exactly.
pub struct Lattice<'a> {
    surface: &'a Surface,
    columns: Vec<Stencil>,
    /// Each with the first of the four columns of nodes that it was last asked for, and those.
    rows: Vec<(Stencil, usize, [DVec3; 4])>,
}

impl Lattice<'_> {
    /// On the ellipsoid, in planet space.
    #[inline(always)]
    pub fn foot(&mut self, [x, y]: [usize; 2]) -> DVec3 {
        let column = self.columns[x];
        let (row, first, nodes) = &mut self.rows[y];
        if *first != column.first {
            *first = column.first;
            *nodes = self.surface.table.along_row(*row, column.first);
        }
        self.surface.ellipsoid.foot(weighted(*nodes, column.weights))
    }
}
