//! Lays lines on the ground, as finely as the eye can tell and no more.
//!
//! A line is halved, at a vertex while it has any and then anywhere, until each piece is straight to a fraction of a
//! pixel, both on the map and over the ground.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use glam::{DVec3, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use super::placed::{Line, Pen};
use super::sight::{Foot, Surveyor};
use crate::sheet::Colour;
use crate::stream::Progress;
use crate::vector::Polyline;

/// In pixels: how far a piece may stray, and how long it may be where the ground's samples are closer than that.
const TOLERANCE: f64 = 0.4;
const LONGEST: f64 = 6.0;
/// Beyond this many, all the lines are laid more coarsely.
const MOST_SEGMENTS: usize = 500_000;

#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Segment {
    pub ends: [Vec3; 2],
    pub colour: Colour,
    /// In points. Negative for one that nothing hides.
    pub width: f32,
}

impl Segment {
    fn new(ends: [DVec3; 2], pen: Pen) -> Self {
        Self { ends: ends.map(|end| end.as_vec3()), colour: pen.colour, width: pen.width }
    }

    pub(super) fn over_everything(ends: [DVec3; 2], pen: Pen) -> Self {
        Self::new(ends, Pen { width: -pen.width, ..pen })
    }
}

/// From the surveyor's eye, in the lines' order. It may read the disk.
pub(super) fn drape(lines: &[&Line], surveyor: &Surveyor, progress: Progress) -> Vec<Segment> {
    let mut coarseness = 1.0;
    loop {
        let count = AtomicUsize::new(0);
        let laid = lines.par_chunks(64).map(|lines| {
            let mut draping = Draping { surveyor, coarseness, progress, count: &count, segments: Vec::new() };
            lines.iter().try_for_each(|line| draping.lay(line))?;
            count.fetch_add(draping.segments.len(), Ordering::Relaxed);
            Some(draping.segments)
        });
        match laid.collect::<Option<Vec<_>>>() {
            Some(parts) => return parts.concat(),
            None => coarseness *= 2.0,
        }
    }
}

/// Its methods give `None` once there are too many segments.
struct Draping<'a> {
    surveyor: &'a Surveyor<'a>,
    /// Multiplies the size of a pixel.
    coarseness: f64,
    progress: Progress<'a>,
    /// Of the segments that have been laid by others.
    count: &'a AtomicUsize,
    segments: Vec<Segment>,
}

impl Draping<'_> {
    fn lay(&mut self, line: &Line) -> Option<()> {
        let ([low, high], whole) = (line.path.bounds, line.path.whole());
        let (middle, size) = (low.midpoint(high), low.distance(high));
        let rough = DVec3::new(middle.x, self.surveyor.bounds.centre().y, middle.y);
        let nearest = self.surveyor.in_space(rough).distance(self.surveyor.eye) - self.surveyor.bounds.size().y - size;
        // What is smaller than a pixel would only be a speck.
        if size < self.surveyor.pixel(nearest) * self.coarseness || size == 0.0 {
            return Some(());
        }
        let ends = [whole.start, whole.end]
            .map(|end| self.surveyor.foot_of(line.path.points()[end], self.surveyor.pixel(nearest), line.floats));
        self.lay_piece(line, whole, ends)
    }

    /// `range` has the vertices that the piece runs between.
    fn lay_piece(&mut self, line: &Line, range: Range<usize>, ends @ [from, to]: [Foot; 2]) -> Option<()> {
        let ([start, end], deviation) = (ends.map(|foot| foot.point.xz()), line.path.deviation(&range));
        if !self.surveyor.may_have_ground([start.min(end) - deviation, start.max(end) + deviation]) {
            return Some(());
        }
        let length = start.distance(end);
        let pixel = self.surveyor.pixel(from.distance.min(to.distance) - length / 2.0 - deviation) * self.coarseness;
        let is_straight_on_map = deviation <= TOLERANCE * pixel;
        if is_straight_on_map && length <= pixel {
            return self.add(ends, line.pen);
        }
        let vertex = Polyline::middle(&range);
        let halfway = vertex.map_or(start.midpoint(end), |index| line.path.points()[index]);
        let middle = self.surveyor.foot_of(halfway, pixel, line.floats);
        let spacings = [from, middle, to].map(|foot| foot.spacing);
        if is_straight_on_map && length <= (LONGEST * pixel).max(spacings[1].unwrap_or(self.surveyor.spacing) / 2.0) {
            let along = (to.in_space - from.in_space).normalize_or_zero();
            let is_straight =
                (middle.in_space - from.in_space).reject_from_normalized(along).length() <= TOLERANCE * pixel;
            if spacings == [None; 3] || (is_straight && !spacings.contains(&None)) {
                return self.add(ends, line.pen);
            }
        }
        let [first, second] =
            vertex.map_or([range.clone(), range.clone()], |index| [range.start..index, index..range.end]);
        self.lay_piece(line, first, [from, middle])?;
        self.lay_piece(line, second, [middle, to])
    }

    /// Unless an end has no ground.
    fn add(&mut self, ends: [Foot; 2], pen: Pen) -> Option<()> {
        if ends.iter().all(|foot| foot.spacing.is_some()) {
            if self.segments.len().is_multiple_of(1024) {
                (self.progress)(0.3);
            }
            self.segments.push(Segment::new(ends.map(|foot| foot.in_space - self.surveyor.eye), pen));
        }
        (self.count.load(Ordering::Relaxed) + self.segments.len() <= MOST_SEGMENTS).then_some(())
    }
}
