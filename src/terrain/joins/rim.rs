//! A rim as triangles: ribbons that join two grounds, and the sides of a block where nothing lies beyond.
//!
//! A ribbon runs from bank to bank at their exact heights. The meshes there are off by up to the pixel error, so past
//! each bank it has a flap, which ends in a hem from that far above the ground to below it.

use bytemuck::{Pod, Zeroable};
use glam::{DVec2, DVec3, IVec2, Vec3, Vec3Swizzles, Vec4};

use super::placed::PlacedTerrain;
use super::station::{Bank, Crossing, Station};
use super::{JoinView, PixelScale};

/// How far a flap laps over a mesh, in pixels: more than a mask or a cut can be off.
const FLAP_PIXELS: f64 = 3.0;
/// A flap rises at least this many pixels, for what the stations leave out.
const LEAST_RISE: f64 = 0.5;
/// In pixels: no step along one bank is as long.
const LONGEST_STEP: f64 = 140.0;
/// Back-facing sides are kept up to the angle with this sine, since the eye moves on while they are shown.
const BACK_FACE_MARGIN: f64 = 0.3;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RimVertex {
    /// From the rim's origin.
    pub offset: Vec3,
    /// Columns from the rim's sample, the height as shown, and rows.
    pub steps: Vec3,
    /// On ground, the grid's tangent. On a side, its normal and how far down it this is, from 0 to 1.
    pub shading: [f32; 4],
    /// From the ground that it is shaded as. Seen from orbit, a flap's one pixel would rise out of the air.
    pub rise: Vec3,
}

/// Its triangles are counter-clockwise from above, or from outside.
#[derive(Default)]
pub struct Rim {
    /// The eye that it was made for, and that eye's nearest sample.
    pub origin: DVec3,
    pub sample: IVec2,
    /// None of it is nearer to its origin than this.
    pub clearance: f32,
    pub vertices: Vec<RimVertex>,
    /// Shaded as ground.
    pub ribbons: Vec<[u32; 3]>,
    /// Shaded as ground too, along the top of the sides.
    pub copings: Vec<[u32; 3]>,
    pub sides: Vec<[u32; 3]>,
}

/// What runs from one station to the next.
#[derive(Clone, Copy, PartialEq)]
enum Span {
    Nothing,
    Ribbon,
    Seam,
    Side,
}

struct RimBuilder<'a> {
    rim: Rim,
    scale: &'a PixelScale,
    /// Of a flap, in pixels.
    rise: f64,
    base: Option<f64>,
    keeps_back_faces: bool,
    /// Taken off the seam's columns, to count them from the side of it that the eye is on.
    seam_shift: f64,
}

impl Rim {
    pub(super) fn along(stretches: &[&[Station]], own: &PlacedTerrain, view: &JoinView, scale: &PixelScale) -> Self {
        let place = own.place_of(view.eye, 1).unwrap_or_default();
        let sample = place.clamp(DVec2::ZERO, own.last()).round().as_ivec2();
        let mut builder = RimBuilder {
            rim: Self { origin: view.eye, sample, ..Self::default() },
            scale,
            rise: view.pixel_error.max(LEAST_RISE),
            base: view.base,
            keeps_back_faces: view.is_parallel,
            seam_shift: own.lap().filter(|lap| place.x < lap / 2.0).unwrap_or_default(),
        };
        stretches.iter().for_each(|stations| builder.add(stations));
        let rim = builder.rim;
        let distances = rim.ribbons.iter().chain(&rim.copings).chain(&rim.sides).map(|corners| {
            let [a, b, c] = corners.map(|corner| rim.vertices[corner as usize].offset);
            Vec3::ZERO.clamp(a.min(b).min(c), a.max(b).max(c)).length_squared()
        });
        Self { clearance: distances.fold(f32::INFINITY, f32::min).sqrt(), ..rim }
    }

    /// Whether any side faces the way `to_eye` from it, and has a ball around it that `is_in_view`. Points are from the
    /// rim's origin.
    pub fn shows_sides(&self, to_eye: impl Fn(Vec3) -> Vec3, is_in_view: impl Fn(Vec3, f32) -> bool) -> bool {
        self.sides.iter().any(|corners| {
            let [a, b, c] = corners.map(|corner| self.vertices[corner as usize].offset);
            let centre = (a + b + c) / 3.0;
            let radius = || centre.distance(a).max(centre.distance(b)).max(centre.distance(c));
            (b - a).cross(c - a).dot(to_eye(a)) > 0.0 && is_in_view(centre, radius())
        })
    }
}

impl RimBuilder<'_> {
    fn span(&self, [from, to]: &[Station; 2]) -> Span {
        let is_open = |station: &Station| station.crossing.is_none() && !station.is_covered;
        let is_seen = |Station { near, normal, .. }: &Station| {
            let to_eye = self.scale.eye - near.point;
            let faces_eye = self.keeps_back_faces || to_eye.dot(*normal) > -BACK_FACE_MARGIN * to_eye.length();
            faces_eye && self.base.is_some_and(|base| near.height > base)
        };
        match (from.crossing, to.crossing) {
            _ if from.is_covered && to.is_covered => Span::Nothing,
            (Some(Crossing { fold: Some(_), .. }), Some(Crossing { fold: Some(_), .. })) => Span::Seam,
            (Some(_), Some(_)) => Span::Ribbon,
            _ if (is_open(from) || is_open(to)) && (is_seen(from) || is_seen(to)) => Span::Side,
            _ => Span::Nothing,
        }
    }

    fn add(&mut self, stations: &[Station]) {
        let spans: Vec<_> = stations.array_windows().map(|pair| self.span(pair)).collect();
        let mut first = 0;
        for alike in spans.chunk_by(|a, b| a == b) {
            let run = &stations[first..=first + alike.len()];
            first += alike.len();
            match alike[0] {
                Span::Nothing => {}
                Span::Ribbon => self.add_ribbon(run, |_| None),
                Span::Seam => self.add_ribbon(run, |crossing| crossing.fold),
                Span::Side => self.add_side(run),
            }
        }
    }

    fn add_ribbon(&mut self, run: &[Station], fold: fn(Crossing) -> Option<Bank>) {
        let first = self.rim.vertices.len();
        for (near, crossing) in run.iter().filter_map(|station| Some((station.near, station.crossing?))) {
            let shift = if fold(crossing).is_some() { self.seam_shift } else { 0.0 };
            let shifted = |bank: Bank| Bank { place: bank.place - DVec2::X * shift, ..bank };
            let (near, far) = (shifted(near), shifted(crossing.far));
            let ([near_top, near_hem], [far_top, far_hem]) = (self.flap(near), self.flap(far));
            // The far flap is shaded as this terrain's edge, so it keeps under the other's mesh until its end.
            let across = [near_hem, near_top, near].into_iter().chain(fold(crossing).map(shifted));
            across.chain([far, far_hem, far_top]).for_each(|bank| self.push(bank, bank.tangent));
        }
        // Each step has two triangles for each band across, of which the last two bands are the far flap.
        let triangles = Vec::from_iter(strip(first, self.rim.vertices.len(), run.len()));
        for (ends, step) in run.array_windows().zip(triangles.chunks(triangles.len() / (run.len() - 1))) {
            let left_out = if self.leaps(ends) { 4 } else { 0 };
            self.rim.ribbons.extend(&step[..step.len() - left_out]);
        }
    }

    /// Whether the far bank leaps from one ground to another, as from a pole to the seam. No mesh ends along that line,
    /// and a flap that suited its ends would be a wall in its middle.
    fn leaps(&self, [from, to]: &[Station; 2]) -> bool {
        let Some((Crossing { far: from, .. }, Crossing { far: to, .. })) = from.crossing.zip(to.crossing) else {
            return false;
        };
        let step = to.point - from.point;
        let share = (self.scale.eye - from.point).dot(step) / step.length_squared().max(f64::MIN_POSITIVE);
        let pixel = self.scale.pixel_at(from.point + step * share.clamp(0.0, 1.0));
        step.reject_from_normalized(from.up).length() > LONGEST_STEP * pixel
    }

    fn add_side(&mut self, run: &[Station]) {
        let first = self.rim.vertices.len();
        for station in run {
            let [top, _] = self.flap(station.near);
            [top, station.near].into_iter().for_each(|bank| self.push(bank, bank.tangent));
        }
        self.rim.copings.extend(strip(first, self.rim.vertices.len(), run.len()));
        self.add_wall(run.iter().map(|station| (station.near, station.normal)));

        // The side goes on under the end of a ribbon.
        for [from, to] in run.array_windows() {
            let ends = match (from.crossing, to.crossing) {
                (Some(crossing), _) => [crossing.far, from.near],
                (_, Some(crossing)) => [to.near, crossing.far],
                _ => continue,
            };
            if let Some(normal) = (ends[1].point - ends[0].point).cross(ends[0].up).try_normalize() {
                self.add_wall(ends.into_iter().map(|bank| (bank, -normal)));
            }
        }
    }

    /// Down to the base, from banks that each have a normal.
    fn add_wall(&mut self, tops: impl ExactSizeIterator<Item = (Bank, DVec3)>) {
        let (first, count) = (self.rim.vertices.len(), tops.len());
        for (top, normal) in tops {
            let drop = self.base.map_or(0.0, |base| (top.height - base).max(0.0));
            self.push(top, normal.as_vec3().extend(0.0));
            self.push(Bank { point: top.point - top.up * drop, ..top }, normal.as_vec3().extend(1.0));
        }
        self.rim.sides.extend(strip(first, self.rim.vertices.len(), count));
    }

    /// Its top and its hem.
    fn flap(&self, bank: Bank) -> [Bank; 2] {
        let pixel = self.scale.pixel_at(bank.point);
        let inland = bank.point + bank.inland * FLAP_PIXELS * pixel;
        let place = bank.place + bank.inland_steps * FLAP_PIXELS * pixel;
        let height = bank.height + (inland - bank.point).dot(bank.up);
        let rises = [self.rise, -self.rise - FLAP_PIXELS / 2.0];
        rises.map(|rise| Bank { point: inland, place, height, rise: rise * pixel, ..bank })
    }

    fn push(&mut self, bank: Bank, shading: Vec4) {
        self.rim.vertices.push(RimVertex {
            offset: (bank.point + bank.up * bank.rise - self.rim.origin).as_vec3(),
            steps: (bank.place - self.rim.sample.as_dvec2()).extend(bank.height).xzy().as_vec3(),
            shading: shading.into(),
            rise: (bank.up * bank.rise).as_vec3(),
        });
    }
}

/// The triangles between `sections` cross-sections, which share out the vertices from `first` up to `end`.
fn strip(first: usize, end: usize, sections: usize) -> impl Iterator<Item = [u32; 3]> {
    let width = (end - first) / sections;
    let corners = (first..end - width).filter(move |corner| (corner - first) % width < width - 1);
    corners
        .flat_map(move |a| [[a, a + width, a + 1], [a + width, a + width + 1, a + 1]].map(|all| all.map(|i| i as u32)))
}
