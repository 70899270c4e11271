//! The highest ground met so far in each direction of a wedge, kept exactly, as a polyline.

use glam::DVec2;

/// Lower than any ground. A line drops to this at a void and at the border.
pub(super) const NOTHING: f64 = -1e12;
/// Ground that grazes the skyline within this slope is seen, so that rounding hides nothing of a plane.
const GRAZING: f64 = 1e-10;

/// Each point is a direction, and the slope from the eye at which ground is seen there. Directions rise.
pub(super) struct Skyline {
    points: Vec<DVec2>,
    spare: Vec<DVec2>,
    /// No point is below this.
    pub lowest: f64,
}

#[inline(always)]
fn slope_at(direction: f64, from: DVec2, to: DVec2) -> f64 {
    let share = (direction - from.x) / (to.x - from.x);
    from.y * (1.0 - share) + to.y * share
}

impl Skyline {
    pub fn new(directions: [f64; 2]) -> Self {
        Self { points: directions.map(|x| DVec2::new(x, NOTHING)).into(), spare: Vec::new(), lowest: NOTHING }
    }

    /// Takes in ground that lies behind all before it, and tells `seen` the number of each of its points that shows.
    /// `line` starts before the wedge and ends after it.
    #[inline(always)]
    pub fn raise(&mut self, line: &[DVec2], mut seen: impl FnMut(usize)) {
        let (old, new) = (&self.points, &mut self.spare);
        new.clear();
        let (mut i, mut j) = (1, line.partition_point(|point| point.x <= old[0].x));
        // The last direction that was looked at, with the slopes there of the skyline and of the line.
        let (mut last, mut behind) = (old[0].x, [old[0].y, slope_at(old[0].x, line[j - 1], line[j])]);
        new.push(DVec2::new(last, behind[0].max(behind[1])));
        while i < old.len() {
            let is_own = old[i].x < line[j].x;
            let (direction, here) = if is_own {
                (old[i].x, [old[i].y, slope_at(old[i].x, line[j - 1], line[j])])
            } else {
                (line[j].x, [slope_at(line[j].x, old[i - 1], old[i]), line[j].y])
            };
            let rises = [behind[1] - behind[0], here[1] - here[0]];
            if (rises[0] > 0.0) != (rises[1] > 0.0) {
                // Of the two lines that cross, the less steep gives the truer slope.
                let share = rises[0] / (rises[0] - rises[1]);
                let gentler = usize::from((here[1] - behind[1]).abs() < (here[0] - behind[0]).abs());
                let slope = behind[gentler] + (here[gentler] - behind[gentler]) * share;
                push(new, DVec2::new(last + (direction - last) * share, slope));
            }
            if !is_own && here[1] > NOTHING && rises[1] >= -GRAZING {
                seen(j);
            }
            let is_both = old[i].x == line[j].x;
            if is_own != (rises[1] > 0.0) || is_both || is_own && i + 1 == old.len() {
                push(new, DVec2::new(direction, here[0].max(here[1])));
            }
            i += usize::from(is_own | is_both);
            j += usize::from(!is_own);
            last = direction;
            behind = here;
        }
        std::mem::swap(&mut self.points, &mut self.spare);
        self.lowest = self.points.iter().fold(f64::INFINITY, |lowest, point| point.y.min(lowest));
    }
}

/// Keeps directions strictly rising. A cliff that is too sheer for that becomes as sheer as can be.
#[inline(always)]
fn push(points: &mut Vec<DVec2>, point: DVec2) {
    let least = points.last().map_or(point.x, |last| last.x.next_up());
    points.push(point.with_x(point.x.max(least)));
}
