//! The practical floor for a mesh of right triangles: split one only if its true pixel error is too large.

use billod::terrain::Heightfield;
use glam::{DVec3, IVec2, ivec2};

struct Greedy<'a> {
    field: &'a Heightfield,
    eye: DVec3,
    /// Focal length ÷ pixel error.
    strictness: f64,
    side: i32,
    /// For each sample, whether it is a vertex of the mesh.
    on: Vec<bool>,
    grew: bool,
}

/// Triangles that hold both ground and void, or cross the border, always split, and the rest are dropped.
pub fn triangles(field: &Heightfield, eye: DVec3, strictness: f64) -> usize {
    let side = 1 << field.grid().depth();
    let mut greedy = Greedy { field, eye, strictness, side, on: vec![false; (side as usize + 1).pow(2)], grew: true };
    let (nw, ne, sw, se) = (IVec2::ZERO, ivec2(side, 0), ivec2(0, side), IVec2::splat(side));
    let mut count = 0;
    // Forcing a neighbour to split makes new triangles, which may in turn be too wrong.
    while std::mem::take(&mut greedy.grew) {
        count = greedy.refine(nw, se, ne) + greedy.refine(se, nw, sw);
    }
    count
}

impl Greedy<'_> {
    fn height(&self, at: IVec2) -> f64 {
        if at.as_uvec2().cmplt(self.field.size).all() {
            self.field.at(at.x as u32, at.y as u32).into()
        } else {
            f64::NAN
        }
    }

    fn slot(&mut self, at: IVec2) -> &mut bool {
        &mut self.on[at.y as usize * (self.side as usize + 1) + at.x as usize]
    }

    /// The hypotenuse runs from `a` to `b`.
    fn refine(&mut self, a: IVec2, b: IVec2, apex: IVec2) -> usize {
        let middle = (a + b) / 2;
        if (a - b).abs().max_element() > 1 && (*self.slot(middle) || self.is_too_wrong([a, b, apex])) {
            self.turn_on(middle);
            return self.refine(apex, a, middle) + self.refine(b, apex, middle);
        }
        usize::from([a, b, apex].iter().all(|&corner| !self.height(corner).is_nan()))
    }

    /// With the two vertices that it depends on, so that the mesh has no cracks.
    fn turn_on(&mut self, at: IVec2) {
        let level = (at.x | at.y).trailing_zeros().min(31);
        if at.min_element() < 0
            || at.max_element() > self.side
            || level >= self.side.ilog2()
            || std::mem::replace(self.slot(at), true)
        {
            return;
        }
        self.grew = true;
        let steps = at >> level;
        let to_apex = match (steps.x & 1, steps.y & 1) {
            (1, 1) if (steps.x / 2 + steps.y / 2) % 2 == 0 => ivec2(1, -1),
            (1, 1) => IVec2::ONE,
            (1, _) => IVec2::Y,
            _ => IVec2::X,
        } << level;
        self.turn_on(at + to_apex);
        self.turn_on(at - to_apex);
    }

    fn is_too_wrong(&self, corners @ [a, b, c]: [IVec2; 3]) -> bool {
        let low = a.min(b).min(c);
        let high = a.max(b).max(c);
        let last = self.field.size.as_ivec2() - 1;
        if low.cmpge(last).any() || high.cmpgt(last).any() {
            return low.cmplt(last).all();
        }
        let area = f64::from((b - a).perp_dot(c - a));
        let heights = corners.map(|corner| self.height(corner));
        (low.y..=high.y).flat_map(|z| (low.x..=high.x).map(move |x| ivec2(x, z))).any(|at| {
            let weights = [(b, c), (c, a), (a, b)].map(|(from, to)| f64::from((from - at).perp_dot(to - at)) / area);
            let truth = self.height(at);
            let place = at.as_dvec2() * self.field.spacing;
            let gap = (0..3).map(|i| weights[i] * heights[i]).sum::<f64>() - truth;
            let is_wrong = gap.abs() * self.strictness > self.eye.distance(DVec3::new(place.x, truth, place.y));
            weights.iter().all(|&weight| weight >= 0.0) && (is_wrong || truth.is_nan() != heights[0].is_nan())
        })
    }
}
