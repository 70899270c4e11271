//! Fills the polygon that is left when a vertex is taken out of a mesh.

use glam::DVec2;

use super::fit::{SamplePoint, Tolerance, area};

pub(super) const MOST_CORNERS: usize = 16;

/// For each corner, a bit for each other that it is joined to across the hole.
pub(super) type Diagonals = [u16; MOST_CORNERS];

/// Its corners run counter-clockwise.
#[derive(Default)]
pub(super) struct Hole {
    pub vertices: [u32; MOST_CORNERS],
    pub corners: [SamplePoint; MOST_CORNERS],
    pub len: usize,
    /// The vertex was on the outline, which now goes straight from the last corner to the first.
    pub is_open: bool,
}

/// What is known of the part of a hole between two corners, on the side that runs from the first to the second.
#[derive(Clone, Copy, PartialEq)]
enum Pocket {
    Unknown,
    Impossible,
    /// Its diagonal makes a triangle with this corner.
    FilledBy(u8),
}

struct HoleSearch<'a> {
    hole: &'a Hole,
    tolerance: &'a Tolerance,
    parts: [[Pocket; MOST_CORNERS]; MOST_CORNERS],
}

impl Hole {
    #[inline(always)]
    pub fn push(&mut self, vertex: u32, corner: SamplePoint) {
        self.vertices[self.len] = vertex;
        self.corners[self.len] = corner;
        self.len += 1;
    }

    #[inline(always)]
    fn after(&self, corner: usize) -> usize {
        if corner + 1 == self.len { 0 } else { corner + 1 }
    }

    /// Any triangulation that keeps every sample within the error, by dynamic programming (Klincsek 1980). The
    /// `lost` vertex is the sample most likely to be off, so the triangle over it is found first.
    #[inline(always)]
    pub fn triangulate(&self, lost: SamplePoint, tolerance: &Tolerance) -> Option<Diagonals> {
        let mut search = HoleSearch { hole: self, tolerance, parts: [[Pocket::Unknown; MOST_CORNERS]; MOST_CORNERS] };
        let mut around = [(DVec2::ZERO, 0.0); MOST_CORNERS];
        for (seen, corner) in around.iter_mut().zip(&self.corners[..self.len]) {
            *seen = ((corner.at - lost.at).as_dvec2(), f64::from(corner.height - lost.height));
        }
        let turn = |from: usize, to: usize| around[to].0.perp_dot(around[from].0);
        for a in 0..self.len {
            for b in a + 1..self.len {
                let ab = turn(a, b);
                if ab < 0.0 {
                    break;
                }
                for c in b + 1..self.len {
                    let (bc, ca) = (turn(b, c), turn(c, a));
                    let off = bc * around[a].1 + ca * around[b].1 + ab * around[c].1;
                    let is_near =
                        (bc >= 0.0) & (ca >= 0.0) & (off.abs() <= f64::from(tolerance.error) * (ab + bc + ca));
                    let sides = [[a, b], [b, c], [c, a]];
                    if is_near
                        && sides.iter().all(|&[from, to]| search.parts[from][to] != Pocket::Impossible)
                        && tolerance.holds([a, b, c].map(|corner| self.corners[corner]))
                        && sides.iter().all(|&[from, to]| search.can_fill(from, to))
                    {
                        let mut diagonals = Diagonals::default();
                        sides.iter().for_each(|&[from, to]| search.collect(from, to, &mut diagonals));
                        if self.is_open {
                            diagonals[0] |= 1 << (self.len - 1);
                            diagonals[self.len - 1] |= 1;
                        }
                        return Some(diagonals);
                    }
                }
            }
        }
        None
    }

    /// Whether a fan from `middle` fills it. The search starts at the side that last `failed`, which it updates.
    #[inline(always)]
    pub fn is_filled_from(&self, middle: SamplePoint, tolerance: &Tolerance, failed: &mut usize) -> bool {
        let triangle = |side: usize| [middle, self.corners[side], self.corners[self.after(side)]];
        if (0..self.len).map(triangle).any(|[a, b, c]| area(a.at, b.at, c.at) <= 0) {
            return false;
        }
        for _ in 0..self.len {
            if !tolerance.holds(triangle(*failed)) {
                return false;
            }
            *failed = self.after(*failed);
        }
        true
    }
}

impl HoleSearch<'_> {
    #[inline(always)]
    fn can_fill(&mut self, from: usize, to: usize) -> bool {
        self.hole.after(from) == to
            || match self.parts[from][to] {
                Pocket::Unknown => fill(self, from, to),
                known => known != Pocket::Impossible,
            }
    }

    fn collect(&self, from: usize, to: usize, diagonals: &mut Diagonals) {
        if let Pocket::FilledBy(apex) = self.parts[from][to] {
            diagonals[from] |= 1 << to;
            diagonals[to] |= 1 << from;
            self.collect(from, apex.into(), diagonals);
            self.collect(apex.into(), to, diagonals);
        }
    }
}

/// Triangles that all run counter-clockwise, and share their inner edges, cover a polygon exactly once.
#[multiversion::multiversion(targets = "simd")]
fn fill(search: &mut HoleSearch, from: usize, to: usize) -> bool {
    let (hole, mut apex) = (search.hole, search.hole.after(from));
    while apex != to {
        if search.parts[from][apex] != Pocket::Impossible
            && search.parts[apex][to] != Pocket::Impossible
            && search.tolerance.holds([from, apex, to].map(|corner| hole.corners[corner]))
            && search.can_fill(from, apex)
            && search.can_fill(apex, to)
        {
            search.parts[from][to] = Pocket::FilledBy(apex as u8);
            return true;
        }
        apex = hole.after(apex);
    }
    search.parts[from][to] = Pocket::Impossible;
    false
}
