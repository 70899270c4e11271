//! Where a terrain has a surface. Places are (column, row), and those beyond the border count as the nearest on it.

use glam::{DVec2, IVec2, UVec2, dvec2, ivec2, uvec2};

use crate::terrain::{Terrain, Voids};

/// In cells: keeps a place on an edge to one side of it.
const EDGE_EPSILON: f64 = 1e-9;

/// Of something, within a rectangle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Nowhere,
    /// Or not known.
    Partly,
    Everywhere,
}

impl Presence {
    /// Within a rectangle that is made of these.
    pub(super) fn of_parts(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = parts.into_iter();
        let first = parts.next().unwrap_or(Self::Nowhere);
        if first != Self::Partly && parts.all(|part| part == first) { first } else { Self::Partly }
    }

    pub(super) fn uniform(is_present: bool) -> Self {
        if is_present { Self::Everywhere } else { Self::Nowhere }
    }
}

/// The corners of the triangle that a place is in, and their weights there. The cells' diagonals alternate.
pub(super) fn triangle_at(place: DVec2) -> [(IVec2, f64); 3] {
    let cell = place.floor().as_ivec2();
    let mut within = place - place.floor();
    // Mirrored, every diagonal runs from the first corner to the last.
    let is_mirrored = (cell.x + cell.y) & 1 == 1;
    if is_mirrored {
        within.x = 1.0 - within.x;
    }
    let corner = |x: i32, y: i32| cell + ivec2(if is_mirrored { 1 - x } else { x }, y);
    let middle = if within.x > within.y { corner(1, 0) } else { corner(0, 1) };
    let (more, less) = (within.max_element(), within.min_element());
    [(corner(0, 0), 1.0 - more), (middle, more - less), (corner(1, 1), less)]
}

/// Which samples of one level are ground, within a rectangle.
pub(super) struct GroundMask {
    level: u32,
    /// The grid's last sample, at level 0.
    border: DVec2,
    first: IVec2,
    last: IVec2,
    /// Empty for a terrain with no voids.
    heights: Vec<f32>,
}

impl GroundMask {
    /// `first` and `last` count the level's own samples.
    pub fn read(terrain: &Terrain, voids: Voids, level: u32, [first, last]: [IVec2; 2]) -> Self {
        let [first, last] = [first, last].map(|end| end.clamp(IVec2::ZERO, terrain.grid.size_at(level).as_ivec2() - 1));
        let size = (last - first + 1).as_uvec2();
        let heights = if terrain.summary.voids > 0 { terrain.read_with(voids, level, first, size) } else { Vec::new() };
        Self { level, border: (terrain.grid.size - 1).as_dvec2(), first, last, heights }
    }

    /// Enough to answer [`Self::covers`] between two places.
    pub fn between(terrain: &Terrain, level: u32, corners: [DVec2; 2]) -> Self {
        let border = (terrain.grid.size - 1).as_dvec2();
        let [first, last] = corners.map(|at| (at.clamp(DVec2::ZERO, border) / f64::from(1 << level)).as_ivec2());
        Self::read(terrain, terrain.voids(), level, [first - 1, last + 1])
    }

    pub fn is_full(&self) -> bool {
        self.heights.iter().all(|height| !height.is_nan())
    }

    pub fn has(&self, sample: IVec2) -> bool {
        let at = sample.clamp(self.first, self.last) - self.first;
        self.heights.get((at.y * (self.last.x - self.first.x + 1) + at.x) as usize).is_none_or(|own| !own.is_nan())
    }

    pub fn has_all(&self, first: IVec2, last: IVec2) -> bool {
        (first.y..=last.y).all(|y| (first.x..=last.x).all(|x| self.has(ivec2(x, y))))
    }

    pub fn covers(&self, place: DVec2) -> bool {
        let place = place.clamp(DVec2::splat(EDGE_EPSILON), self.border - EDGE_EPSILON) / f64::from(1 << self.level);
        self.heights.is_empty() || triangle_at(place).iter().all(|&(corner, _)| self.has(corner))
    }
}

/// Of ground in a node of the quadtree, from its mark alone.
pub(super) fn presence_in_node(terrain: &Terrain, voids: Voids, level: u32, index: UVec2) -> Presence {
    if terrain.summary.voids == 0 {
        return Presence::Everywhere;
    }
    match terrain.centre(level, index) {
        Some((_, mark)) if mark.is_near_edge(voids) => Presence::Partly,
        Some((_, mark)) => Presence::uniform(!mark.is_hidden(voids)),
        None => Presence::Nowhere,
    }
}

/// Of ground between two places.
pub(super) fn presence_between(terrain: &Terrain, corners: [DVec2; 2]) -> Presence {
    let border = (terrain.grid.size - 1).as_dvec2();
    let [low, high] = corners.map(|corner| corner.clamp(DVec2::splat(EDGE_EPSILON), border - EDGE_EPSILON));
    let squares = |side: u32| {
        let [first, last] = [low, high].map(|corner| corner.as_uvec2() / side);
        (first.y..=last.y).flat_map(move |y| (first.x..=last.x).map(move |x| uvec2(x, y)))
    };
    let extent = (high - low).max_element();
    if extent > 2.0 {
        let level = ((extent / 4.0).max(1.0) as u32).ilog2().min(terrain.grid.depth() - 1);
        let nodes = squares(2 << level);
        return Presence::of_parts(nodes.map(|node| presence_in_node(terrain, terrain.voids(), level, node)));
    }
    // Marks reach a cell or two from an edge. A rectangle within a cell has a corner in each triangle that it meets.
    let mask = GroundMask::between(terrain, 0, [low, high]);
    let corners = squares(1).flat_map(|cell| {
        let (low, high) = (low.max(cell.as_dvec2() + EDGE_EPSILON), high.min((cell + 1).as_dvec2() - EDGE_EPSILON));
        [low, dvec2(low.x, high.y), dvec2(high.x, low.y), high]
    });
    Presence::of_parts(corners.map(|corner| Presence::uniform(mask.covers(corner))))
}
