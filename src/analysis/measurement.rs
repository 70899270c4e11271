//! Lengths, climbs and the ground's profile, along clicked points or a track.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::{GroundHeight, Spot};
use crate::geo::{Geodesic, Surface};

/// The ground is sampled this many metres apart, but at no fewer or more stations than these.
const STATION_STEP: f64 = 10.0;
const STATIONS: [f64; 2] = [1024.0, 100_000.0];
/// In metres. Up to here, a chord of the ellipsoid is as long as its geodesic to a micrometre.
const LONGEST_CHORD: f64 = 500.0;

/// In metres, with no exaggeration.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measurement {
    /// Of a track.
    pub name: Option<String>,
    /// The points that were clicked, or a track's two ends.
    pub stops: Vec<Spot>,
    /// The stretches that were followed, on the map. None if a stop is off the ground.
    pub way: Vec<Vec<DVec2>>,
    /// Distances along the way, with the ground's heights. `None` over a void, and between stretches.
    pub profile: Vec<Option<DVec2>>,
    /// On the map: over the ellipsoid, if the ground has a place.
    pub level_distance: f64,
    /// Straight from each stop to the next.
    pub direct_distance: f64,
    /// Up and down the profile, with voids left out.
    pub ground_distance: f64,
    pub ascent: f64,
    pub descent: f64,
    /// From the first stop to the second, in degrees clockwise from true north or, with no place, from the grid's.
    pub bearing: f64,
}

/// The grid that points are on, if it has a place.
#[derive(Clone, Copy)]
struct Map<'a>(Option<&'a Surface>);

impl Map<'_> {
    fn in_space(self, point: DVec3) -> DVec3 {
        self.0.map_or(point, |grid| grid.point(point.xz() / grid.spacing, point.y))
    }

    fn geodesic(self, ends: [DVec2; 2]) -> Option<Geodesic> {
        let grid = self.0?;
        let [start, end] = ends.map(|point| grid.place(point / grid.spacing));
        Some(Geodesic::new(grid.ellipsoid, start, end))
    }

    fn length(self, ends: [DVec2; 2]) -> f64 {
        let [from, to] = ends.map(|end| self.in_space(at_height(end, 0.0)));
        let chord = from.distance(to);
        if chord <= LONGEST_CHORD { chord } else { self.geodesic(ends).map_or(chord, |geodesic| geodesic.length) }
    }

    /// The points after the first, close enough for straight lines between them to follow the geodesic.
    fn leg(self, ends @ [from, to]: [DVec2; 2]) -> Vec<DVec2> {
        let Some((grid, geodesic)) = self.0.zip(self.geodesic(ends)) else { return vec![to] };
        let count = (geodesic.length / LONGEST_CHORD).clamp(1.0, STATIONS[0]).ceil() as u32;
        let places = (1..count).map(|i| geodesic.place(f64::from(i) / f64::from(count)));
        let points = places.filter_map(|place| Some(grid.flat_point(place, 0.0)?.xz())).chain([to]);
        let mut last = from;
        Vec::from_iter(points.map(|point| {
            last = grid.nearest_lap(point, last);
            last
        }))
    }
}

fn at_height(point: DVec2, height: f64) -> DVec3 {
    DVec3::new(point.x, height, point.y)
}

impl Measurement {
    /// Through two stops or more. `grid` is the one that they are on, if it has a place: each leg is then a geodesic.
    pub fn new(stops: impl Into<Vec<Spot>>, grid: Option<&Surface>, ground: GroundHeight) -> Self {
        let (stops, map) = (stops.into(), Map(grid));
        let mut way = vec![stops[0].point.xz()];
        for stop in &stops[1..] {
            way.extend(map.leg([way[way.len() - 1], stop.point.xz()]));
        }
        // Between points on a model, the terrain below says nothing.
        let is_on_ground = stops.iter().all(Spot::is_on_ground);
        let measured = Self::of(stops, vec![way], map, if is_on_ground { ground } else { &|_| None });
        if is_on_ground { measured } else { Self { way: Vec::new(), profile: Vec::new(), ..measured } }
    }

    /// The gaps between its stretches don't count. `None` if it has no ground under it.
    pub fn of_track(
        name: Option<String>,
        way: Vec<Vec<DVec2>>,
        grid: Option<&Surface>,
        ground: GroundHeight,
    ) -> Option<Self> {
        let spot = |&point: &DVec2| Some(Spot::on_ground(at_height(point, ground(at_height(point, 0.0))?)));
        let ends = vec![way.iter().flatten().find_map(spot)?, way.iter().flatten().rev().find_map(spot)?];
        Some(Self { name: Some(name.unwrap_or_default()), ..Self::of(ends, way, Map(grid), ground) })
    }

    fn of(stops: Vec<Spot>, way: Vec<Vec<DVec2>>, map: Map, ground: GroundHeight) -> Self {
        let lengths = |stretch: &[DVec2]| Vec::from_iter(stretch.windows(2).map(|edge| map.length([edge[0], edge[1]])));
        let lengths = Vec::from_iter(way.iter().map(|stretch| lengths(stretch)));
        let level_distance: f64 = lengths.iter().flatten().sum();
        let step = (level_distance / (level_distance / STATION_STEP).clamp(STATIONS[0], STATIONS[1])).max(1e-9);
        let station = |distance, point| Some(DVec2::new(distance, ground(at_height(point, 0.0))?));
        let (mut profile, mut start) = (Vec::new(), 0.0);
        for (stretch, lengths) in way.iter().zip(&lengths) {
            profile.extend([None, station(start, stretch[0])]);
            let mut next = start + step;
            for (edge, length) in stretch.windows(2).zip(lengths) {
                while next < start + length {
                    profile.push(station(next, edge[0].lerp(edge[1], (next - start) / length)));
                    next += step;
                }
                start += length;
            }
            profile.push(station(start, stretch[stretch.len() - 1]));
        }

        let steps = || profile.windows(2).filter_map(|pair| Some(pair[1]? - pair[0]?));
        let direct = |leg: &[Spot]| map.in_space(leg[0].point).distance(map.in_space(leg[1].point));
        let [from, to] = [0, 1].map(|index| stops[index].point.xz());
        let on_grid = (to.x - from.x).atan2(from.y - to.y).to_degrees().rem_euclid(360.0);
        // Ground that is high on a planet is longer than its map.
        let radius = map.0.map_or(f64::INFINITY, |grid| grid.ellipsoid.radius_at(grid.place(from / grid.spacing)));
        let over_ground = profile.windows(2).filter_map(|pair| {
            let (from, to) = pair[0].zip(pair[1])?;
            Some(((to.x - from.x) * (1.0 + from.y / radius)).hypot(to.y - from.y))
        });
        Self {
            name: None,
            level_distance,
            direct_distance: stops.windows(2).map(direct).sum(),
            ground_distance: over_ground.sum(),
            ascent: steps().fold(0.0, |sum, step| sum + step.y.max(0.0)),
            descent: steps().fold(0.0, |sum, step| sum - step.y.min(0.0)),
            bearing: map.geodesic([from, to]).map_or(on_grid, |geodesic| geodesic.bearing),
            stops,
            way,
            profile,
        }
    }

    /// Through the same places on other ground. `None` for a track, or if a stop was on a model or has no ground now.
    pub fn moved_to(&self, grid: Option<&Surface>, ground: GroundHeight) -> Option<Self> {
        let stops: Option<Vec<_>> = self.stops.iter().map(|stop| stop.moved_to(ground)).collect();
        Some(Self::new(stops.filter(|_| self.name.is_none())?, grid, ground))
    }
}

/// A length, to as many figures as are worth reading.
pub fn metres(length: f64) -> String {
    match length.abs() {
        10_000.0.. => format!("{:.1} km", length / 1000.0),
        100.0.. => format!("{length:.0} m"),
        _ => format!("{length:.2} m"),
    }
}

#[cfg(test)]
mod tests {
    use glam::dvec2;

    use super::*;

    /// A ridge 100 m high along x = 0, whose sides slope by one in ten. It has a void beyond x = 2000.
    fn ridge(point: DVec3) -> Option<f64> {
        (point.x <= 2000.0).then(|| (100.0 - point.x.abs() / 10.0).max(0.0))
    }

    #[test]
    fn legs_add_up_and_gaps_and_voids_do_not_count() {
        let stops = [[-1000.0, 0.0], [500.0, 0.0], [500.0, 300.0], [0.0, 300.0]].map(DVec2::from);
        let stops = stops.map(|at| Spot::on_ground(at_height(at, ridge(at_height(at, 0.0)).unwrap())));
        let measured = Measurement::new(stops, None, &ridge);
        assert_eq!((measured.level_distance, measured.bearing), (2300.0, 90.0));
        assert!((measured.ascent - 150.0).abs() < 0.3 && (measured.descent - 50.0).abs() < 0.3);
        assert!((measured.ground_distance - 300.0 - 2000.0 * 1.01_f64.sqrt()).abs() < 0.1);

        let way = vec![vec![dvec2(-1000.0, 0.0), dvec2(-500.0, 0.0)], vec![dvec2(0.0, 0.0), dvec2(3000.0, 0.0)]];
        let track = Measurement::of_track(None, way, None, &ridge).unwrap();
        assert!(track.level_distance == 3500.0 && (track.ground_distance - 2507.5).abs() < 4.0);
        assert!((track.ascent - 50.0).abs() < 1e-6 && (track.descent - 100.0).abs() < 1e-6);
    }
}
