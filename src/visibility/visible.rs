//! What every culling mode answers with.

use std::ops::Range;

/// The triangles to draw, each once, and the work that it took to find them. Reuse it from frame to frame.
///
/// A query that cares about order calls [`push`](Self::push). One that doesn't, or that may meet a triangle
/// twice, calls [`mark`](Self::mark) and then [`push_marked`](Self::push_marked), which makes the fewest ranges.
#[derive(Clone, Debug, Default)]
pub struct Visible {
    ranges: Vec<Range<u32>>,
    /// A bit for each triangle up to the last one marked.
    marks: Vec<u64>,
    /// How many boxes and polygons the query tested.
    pub nodes_tested: u32,
    /// How many leaves or cells were not culled.
    pub leaves_drawn: u32,
}

impl Visible {
    /// Empties it, and keeps its memory.
    pub fn clear(&mut self) {
        self.ranges.clear();
        self.marks.clear();
        self.nodes_tested = 0;
        self.leaves_drawn = 0;
    }

    /// Appends triangles that are not yet listed, joined to the last range if they follow it.
    #[inline]
    pub fn push(&mut self, triangles: Range<u32>) {
        match self.ranges.last_mut() {
            _ if triangles.is_empty() => {}
            Some(last) if last.end == triangles.start => last.end = triangles.end,
            _ => self.ranges.push(triangles),
        }
    }

    /// Notes triangles for [`Self::push_marked`], however often they were noted before.
    #[inline]
    pub fn mark(&mut self, triangles: Range<u32>) {
        if triangles.is_empty() {
            return;
        }
        let (first, last) = (triangles.start as usize, triangles.end as usize - 1);
        if self.marks.len() <= last / 64 {
            self.marks.resize(last / 64 + 1, 0);
        }
        let (head, tail) = (u64::MAX << (first % 64), u64::MAX >> (63 - last % 64));
        match &mut self.marks[first / 64..=last / 64] {
            [only] => *only |= head & tail,
            [start, middle @ .., end] => {
                *start |= head;
                middle.fill(u64::MAX);
                *end |= tail;
            }
            [] => {}
        }
    }

    /// Since the marks were last pushed.
    pub fn is_marked(&self, triangle: u32) -> bool {
        self.marks.get(triangle as usize / 64).is_some_and(|word| word >> (triangle % 64) & 1 != 0)
    }

    /// Appends the marked triangles in rising order, and forgets the marks.
    pub fn push_marked(&mut self) {
        let mut marks = std::mem::take(&mut self.marks);
        marks.push(0);
        let mut start = 0;
        let mut previous = 0;
        for (base, word) in (0_u32..).step_by(64).zip(marks.drain(..)) {
            // A bit wherever a range starts or ends. The zero word that was pushed ends the last one.
            let mut changes = word ^ (word << 1 | previous);
            previous = word >> 63;
            while changes != 0 {
                let bit = changes.trailing_zeros();
                if word >> bit & 1 != 0 {
                    start = base + bit;
                } else {
                    self.push(start..base + bit);
                }
                changes &= changes - 1;
            }
        }
        self.marks = marks;
    }

    /// Closes the smallest gaps until at most `limit` ranges remain, for when a draw costs more than a few hidden
    /// triangles. Ranges that are not in rising order are left as they are.
    pub fn limit_draws(&mut self, limit: usize) {
        let surplus = self.ranges.len().saturating_sub(limit.max(1));
        if surplus == 0 || !self.ranges.is_sorted_by(|a, b| a.end <= b.start) {
            return;
        }
        let mut gaps: Vec<_> = self.ranges.windows(2).map(|pair| (pair[1].start - pair[0].end, pair[0].end)).collect();
        let widest = *gaps.select_nth_unstable(surplus - 1).1;
        self.ranges.dedup_by(|next, kept| {
            let close = (next.start - kept.end, kept.end) <= widest;
            if close {
                kept.end = next.end;
            }
            close
        });
    }

    /// Of the scene's triangles, in the order to draw them. A range may span several passes.
    pub fn ranges(&self) -> &[Range<u32>] {
        &self.ranges
    }

    /// The parts of the ranges that lie in one pass, in their order.
    pub fn within(&self, pass: Range<u32>) -> impl DoubleEndedIterator<Item = Range<u32>> {
        let clip = move |range: &Range<u32>| range.start.max(pass.start)..range.end.min(pass.end);
        self.ranges.iter().map(clip).filter(|range| !range.is_empty())
    }

    /// How many there are in all the ranges.
    pub fn triangles(&self) -> usize {
        self.ranges.iter().map(Range::len).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_become_the_fewest_ranges() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut visible = Visible::default();
        for _ in 0..300 {
            let mut expected = std::collections::BTreeSet::new();
            visible.clear();
            for _ in 0..rng.u32(..12) {
                // Coarse steps often land on the borders between words.
                let step = if rng.bool() { 32 } else { 1 };
                let start = rng.u32(..1000 / step) * step;
                let range = start..start + rng.u32(..200 / step) * step;
                expected.extend(range.clone());
                visible.mark(range);
            }
            assert!((0..1300).all(|triangle| visible.is_marked(triangle) == expected.contains(&triangle)));
            visible.push_marked();
            assert!(visible.ranges().iter().cloned().flatten().eq(expected));
            assert!(visible.ranges().windows(2).all(|pair| pair[0].end < pair[1].start));
        }
    }

    #[test]
    fn limiting_draws_closes_the_smallest_gaps() {
        let mut visible = Visible::default();
        [0..5, 6..10, 50..60, 62..70, 100..101].into_iter().for_each(|range| visible.push(range));
        visible.limit_draws(3);
        assert_eq!(visible.ranges(), [0..10, 50..70, 100..101]);
        assert!(visible.within(8..55).eq([8..10, 50..55]));
    }
}
