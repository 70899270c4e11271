//! A draw can sample only one texture, but a scene's triangles are in spatial order, whatever their textures.
//!
//! So the GPU's copy of the triangles is grouped by texture, and keeps the scene's order within each group. Any range
//! of the scene is then one range in each group. Glass has to keep its order, and is drawn run by run.

use std::collections::HashMap;
use std::ops::Range;

use super::materials::SlotId;

/// Triangles that one draw can cover.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct TextureRun {
    pub slot: SlotId,
    pub triangles: Range<u32>,
}

/// A range of triangles, as the GPU has it.
pub(super) struct TextureGroups {
    first: u32,
    /// The old number of each triangle from the first on. Empty if none has moved.
    order: Vec<u32>,
    pub runs: Vec<TextureRun>,
}

impl TextureGroups {
    pub fn uniform(triangles: Range<u32>, slot: SlotId) -> Self {
        Self { first: triangles.start, order: Vec::new(), runs: vec![TextureRun { slot, triangles }] }
    }

    pub fn in_order(triangles: Range<u32>, slot_of: impl Fn(u32) -> SlotId) -> Self {
        let first = triangles.start;
        let mut runs = Vec::new();
        triangles.for_each(|triangle| extend(&mut runs, slot_of(triangle), triangle..triangle + 1));
        Self { first, order: Vec::new(), runs }
    }

    /// The groups come in the order of their first triangles.
    pub fn sorted(triangles: Range<u32>, slot_of: impl Fn(u32) -> SlotId) -> Self {
        let Self { first, mut runs, .. } = Self::in_order(triangles, slot_of);
        gather(&mut runs, |run| run.slot);
        let (mut order, mut groups) = (Vec::new(), Vec::new());
        for TextureRun { slot, triangles } in runs {
            let start = first + order.len() as u32;
            extend(&mut groups, slot, start..start + triangles.len() as u32);
            order.extend(triangles);
        }
        Self { first, order: if order.is_sorted() { Vec::new() } else { order }, runs: groups }
    }

    pub fn moves_any(&self) -> bool {
        !self.order.is_empty()
    }

    /// `grouped` starts as a copy of `triangles`.
    pub fn reorder(&self, triangles: &[[u32; 3]], grouped: &mut [[u32; 3]]) {
        let places = grouped[self.first as usize..].iter_mut().zip(&self.order);
        places.for_each(|(place, &old)| *place = triangles[old as usize]);
    }

    /// The draws for some ranges of the old order, which don't overlap, in the order of those ranges.
    pub fn split(&self, ranges: &[Range<u32>]) -> Vec<TextureRun> {
        if self.moves_any() {
            return self.split_moved(ranges);
        }
        let mut parts = Vec::new();
        for range in ranges {
            let first = self.runs.partition_point(|run| run.triangles.end <= range.start);
            for TextureRun { slot, triangles } in
                self.runs[first..].iter().take_while(|it| it.triangles.start < range.end)
            {
                extend(&mut parts, *slot, triangles.start.max(range.start)..triangles.end.min(range.end));
            }
        }
        parts
    }

    /// Each group and the ranges are both sorted, so each side skips ahead to the other by binary search. Parts that
    /// follow each other are joined until they are as long as a range may be, which saves most of the added draws.
    fn split_moved(&self, ranges: &[Range<u32>]) -> Vec<TextureRun> {
        let longest = ranges.iter().map(Range::len).max().unwrap_or_default();
        let mut sorted = Vec::from_iter(ranges.iter().enumerate());
        sorted.sort_unstable_by_key(|(_, range)| range.start);
        let mut parts: Vec<(usize, TextureRun)> = Vec::new();
        for &TextureRun { slot, ref triangles } in &self.runs {
            let mut members = &self.order[(triangles.start - self.first) as usize..][..triangles.len()];
            let mut ahead = &sorted[..];
            while let Some(&next) = members.first() {
                ahead = &ahead[ahead.partition_point(|(_, range)| range.end <= next)..];
                let Some(&(rank, range)) = ahead.first() else { break };
                let place = |old: u32| members.partition_point(|&member| member < old);
                let (start, end) = (place(range.start), place(range.end));
                let base = triangles.end - members.len() as u32;
                let part = base + start as u32..base + end as u32;
                members = &members[end..];
                match parts.last_mut() {
                    _ if part.is_empty() => {}
                    Some((last_rank, last))
                        if last.slot == slot && last.triangles.end == part.start && last.triangles.len() < longest =>
                    {
                        last.triangles.end = part.end;
                        *last_rank = rank.min(*last_rank);
                    }
                    _ => parts.push((rank, TextureRun { slot, triangles: part })),
                }
            }
        }
        parts.sort_by_key(|&(rank, _)| rank);
        parts.into_iter().map(|(_, part)| part).collect()
    }
}

/// Brings together the items of each slot, where the first of them stands.
pub(super) fn gather<T>(items: &mut [T], slot_of: impl Fn(&T) -> SlotId) {
    let mut ranks = HashMap::<_, _, foldhash::fast::RandomState>::default();
    items.sort_by_cached_key(|item| {
        let next = ranks.len() as u32;
        *ranks.entry(slot_of(item)).or_insert(next)
    });
}

fn extend(runs: &mut Vec<TextureRun>, slot: SlotId, triangles: Range<u32>) {
    match runs.last_mut() {
        Some(last) if last.slot == slot && last.triangles.end == triangles.start => last.triangles.end = triangles.end,
        _ => runs.push(TextureRun { slot, triangles }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_draws_cover_just_the_ranges_with_the_right_textures_and_glass_keeps_its_order() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let (first, end, kinds) = (rng.u32(..5), rng.u32(5..200), rng.u32(1..9));
            let slots = Vec::from_iter((0..end).map(|_| SlotId(rng.u32(..kinds))));
            let mut cuts = Vec::from_iter((0..rng.u32(2..30)).map(|_| rng.u32(first..=end)));
            cuts.sort_unstable();
            cuts.dedup();
            let mut ranges = Vec::from_iter(cuts.windows(2).map(|pair| pair[0]..pair[1]).filter(|_| rng.u8(..4) > 0));
            rng.shuffle(&mut ranges);
            let drawn = |groups: TextureGroups| {
                let triangles = Vec::from_iter((0..end).map(|number| [number; 3]));
                let mut grouped = triangles.clone();
                groups.reorder(&triangles, &mut grouped);
                let mut drawn = Vec::new();
                for TextureRun { slot, triangles } in groups.split(&ranges) {
                    let numbers = triangles.map(|place| grouped[place as usize][0]);
                    drawn.extend(numbers.inspect(|&number| assert_eq!(slots[number as usize], slot)));
                }
                drawn
            };
            let slot_of = |triangle: u32| slots[triangle as usize];
            let mut expected = Vec::from_iter(ranges.iter().cloned().flatten());
            assert_eq!(drawn(TextureGroups::in_order(first..end, slot_of)), expected);
            let mut solid = drawn(TextureGroups::sorted(first..end, slot_of));
            solid.sort_unstable();
            expected.sort_unstable();
            assert_eq!(solid, expected);
        }
    }
}
