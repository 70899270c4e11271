//! A line that can be walked at any level of detail.
//!
//! It is a strip tree: each range of vertices is halved at its middle one, which records how far the range strays from
//! its chord. So a walk costs what it yields, however many vertices it passes over.

use std::ops::Range;

use glam::DVec2;

pub struct Polyline {
    points: Vec<DVec2>,
    /// For the range that each vertex is the middle of.
    deviations: Vec<f32>,
    pub bounds: [DVec2; 2],
}

impl Polyline {
    /// `None` with no points.
    pub fn new(points: Vec<DVec2>) -> Option<Self> {
        let mut line = Self { bounds: super::bounds(&points)?, deviations: vec![0.0; points.len()], points };
        line.measure(line.whole());
        Some(line)
    }

    fn measure(&mut self, range: Range<usize>) {
        let Some(middle) = Self::middle(&range) else { return };
        let chord = [self.points[range.start], self.points[range.end]];
        let distances = self.points[range.clone()].iter().map(|&point| distance_to_segment(point, chord));
        self.deviations[middle] = (distances.fold(0.0, f64::max) as f32).next_up();
        self.measure(range.start..middle);
        self.measure(middle..range.end);
    }

    pub fn points(&self) -> &[DVec2] {
        &self.points
    }

    /// A range runs from one vertex to another, and has both.
    pub fn whole(&self) -> Range<usize> {
        0..self.points.len() - 1
    }

    /// `None` if it has no vertex between its ends.
    pub fn middle(range: &Range<usize>) -> Option<usize> {
        (range.len() > 1).then(|| range.start.midpoint(range.end))
    }

    pub fn deviation(&self, range: &Range<usize>) -> f64 {
        Self::middle(range).map_or(0.0, |middle| self.deviations[middle].into())
    }

    /// Visits the vertices after the first. If `is_enough` accepts a range's chord and deviation, the vertices between
    /// its ends are skipped.
    pub fn walk(&self, is_enough: &impl Fn([DVec2; 2], f64) -> bool, visit: &mut impl FnMut(DVec2)) {
        self.walk_range(self.whole(), is_enough, visit);
    }

    fn walk_range(
        &self,
        range: Range<usize>,
        is_enough: &impl Fn([DVec2; 2], f64) -> bool,
        visit: &mut impl FnMut(DVec2),
    ) {
        let chord = [self.points[range.start], self.points[range.end]];
        match Self::middle(&range).filter(|_| !is_enough(chord, self.deviation(&range))) {
            Some(middle) => {
                self.walk_range(range.start..middle, is_enough, visit);
                self.walk_range(middle..range.end, is_enough, visit);
            }
            None => visit(chord[1]),
        }
    }

    /// Whether it comes within `reach` of a point.
    pub fn is_near(&self, point: DVec2, reach: f64) -> bool {
        let (mut last, mut is_near) = (self.points[0], false);
        self.walk(&|chord, deviation| distance_to_segment(point, chord) > reach + deviation, &mut |next| {
            is_near |= distance_to_segment(point, [last, next]) <= reach;
            last = next;
        });
        is_near
    }
}

fn distance_to_segment(point: DVec2, [from, to]: [DVec2; 2]) -> f64 {
    let share = (point - from).dot(to - from) / from.distance_squared(to).max(f64::MIN_POSITIVE);
    point.distance(from.lerp(to, share.clamp(0.0, 1.0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_walk_stays_within_its_tolerance_of_every_vertex_and_nearness_is_exact() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut step = || DVec2::new(random.f64() - 0.3, random.f64() - 0.5);
        let points = Vec::from_iter(std::iter::successors(Some(DVec2::ZERO), |last| Some(last + step())).take(3000));
        let distance = |point, line: &[DVec2]| {
            line.windows(2).map(|pair| distance_to_segment(point, [pair[0], pair[1]])).fold(f64::MAX, f64::min)
        };
        let line = Polyline::new(points.clone()).unwrap();
        let mut kept = vec![points[0]];
        line.walk(&|_, deviation| deviation <= 5.0, &mut |point| kept.push(point));
        assert!(kept.len() < 200 && points.iter().all(|&point| distance(point, &kept) <= 5.0));
        for probe in points.iter().step_by(30).map(|point| point + step() * 12.0) {
            assert_eq!(line.is_near(probe, 1.5), distance(probe, &points) <= 1.5);
        }
    }
}
