//! The highest ground met so far in each direction of a wedge, kept exactly, as straight pieces.

use std::ops::Range;

/// Lower than any ground. It is the slope of a void, and of all beyond the border.
const NOTHING: f64 = -1e12;

/// The slope from the eye at which an edge is seen, in the directions from the last piece's end to its own.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    end: f64,
    /// In direction zero.
    intercept: f64,
    gradient: f64,
}

impl Piece {
    pub const fn nothing(end: f64) -> Self {
        Self { end, intercept: NOTHING, gradient: 0.0 }
    }

    /// Between two samples. It is nothing if either slope is NaN.
    #[inline(always)]
    pub fn between([start, end]: [f64; 2], slopes: [f64; 2]) -> Self {
        let gradient = (slopes[1] - slopes[0]) / (end - start);
        let intercept = slopes[1] - gradient * end;
        if intercept.is_nan() { Self::nothing(end) } else { Self { end, intercept, gradient } }
    }

    #[inline(always)]
    fn at(&self, direction: f64) -> f64 {
        self.intercept + self.gradient * direction
    }
}

/// Its directions run from zero to the wedge's width.
pub(super) struct Skyline {
    /// Only the first `count` are in use.
    pieces: Vec<Piece>,
    count: usize,
    spare: Vec<Piece>,
}

impl Skyline {
    pub fn new(width: f64) -> Self {
        Self { pieces: vec![Piece::nothing(width)], count: 1, spare: Vec::new() }
    }

    /// No part of it is below this.
    pub fn lowest(&self) -> f64 {
        let (mut start, mut lowest) = (0.0, f64::INFINITY);
        for piece in &self.pieces[..self.count] {
            lowest = lowest.min(piece.at(start).min(piece.at(piece.end)));
            start = piece.end;
        }
        lowest
    }

    /// Takes in a line of ground that lies behind all before it, and that ends beyond the wedge. `in_front` gets the
    /// slope that the skyline had at the end of each of its pieces. Returns the numbers of those that end in the wedge.
    #[inline(always)]
    pub fn raise(&mut self, line: &[Piece], in_front: &mut [f64]) -> Range<usize> {
        let (old, in_front) = (&self.pieces[..self.count], &mut in_front[..line.len()]);
        let most = 2 * (old.len() + line.len());
        if self.spare.len() < most {
            self.spare.resize(2 * most, Piece::nothing(0.0));
        }
        let mut envelope = Envelope { pieces: &mut self.spare, count: 0, start: 0.0, is_far: false, is_open: false };
        let first = line.iter().take_while(|piece| piece.end <= 0.0).count();
        let mut next = first;
        for (number, near) in old.iter().enumerate() {
            while line[next].end <= near.end {
                let far = &line[next];
                in_front[next] = near.at(far.end);
                // At the edge of a void the skyline jumps, and a line of sight along that edge meets the higher side.
                if near.end == far.end && number + 1 < old.len() {
                    in_front[next] = in_front[next].max(old[number + 1].at(far.end));
                }
                envelope.extend(near, far, true);
                next += 1;
            }
            envelope.extend(near, &line[next], false);
        }
        self.count = envelope.count + usize::from(envelope.is_open);
        std::mem::swap(&mut self.pieces, &mut self.spare);
        first..next
    }
}

/// The upper envelope of a near line and a far one, as far as it has been made.
struct Envelope<'a> {
    pieces: &'a mut [Piece],
    /// Of its finished pieces.
    count: usize,
    /// The direction that it has reached.
    start: f64,
    /// Whether the far line is the higher there.
    is_far: bool,
    /// Whether the piece after the finished ones is still growing.
    is_open: bool,
}

impl Envelope<'_> {
    /// To the end of the far piece, or else of the near one.
    #[inline(always)]
    fn extend(&mut self, near: &Piece, far: &Piece, far_ends_first: bool) {
        let end = if far_ends_first { far.end } else { near.end };
        let rise = Piece { end, intercept: far.intercept - near.intercept, gradient: far.gradient - near.gradient };
        let (before, after) = (rise.at(self.start), rise.at(end));
        if (before > 0.0) != self.is_far {
            // One of them has jumped, at the edge of a void.
            std::hint::cold_path();
            self.count += usize::from(self.is_open);
            self.is_far = !self.is_far;
        }
        // A branch for each case lets the processor learn each one's odds.
        match (self.is_far, after > 0.0) {
            (true, true) => self.follow(far, end, far_ends_first),
            (false, false) => self.follow(near, end, !far_ends_first),
            (true, false) => {
                self.follow(far, self.crossing(end, before, after), true);
                self.follow(near, end, !far_ends_first);
                self.is_far = false;
            }
            (false, true) => {
                self.follow(near, self.crossing(end, before, after), true);
                self.follow(far, end, far_ends_first);
                self.is_far = true;
            }
        }
        self.start = end;
    }

    #[inline(always)]
    fn crossing(&self, end: f64, before: f64, after: f64) -> f64 {
        let crossing = self.start + (end - self.start) * before / (before - after);
        if crossing < end { crossing } else { end }
    }

    #[inline(always)]
    fn follow(&mut self, piece: &Piece, end: f64, is_finished: bool) {
        self.pieces[self.count] = Piece { end, ..*piece };
        self.count += usize::from(is_finished);
        self.is_open = !is_finished;
    }
}
