//! Questions about the ground at full detail: its height at a point, and where a ray meets it.

use glam::{DVec2, DVec3, UVec2, Vec3Swizzles, uvec2};

use super::bounds::DELTA;
use super::grid::{Grid, SQUARE};
use super::pyramid::Terrain;
use super::voids::Voids;

/// As [`Terrain::height_at`], for any heights on the grid.
pub fn surface_height(grid: &Grid, point: DVec2, height: impl Fn(UVec2) -> f32) -> Option<f64> {
    let place = point / grid.spacing;
    if !(place.cmpge(DVec2::ZERO) & place.cmple((grid.size - 1).as_dvec2())).all() {
        return None;
    }
    let [first, second] = cell_triangles(place.as_uvec2().min(grid.size - 2), height);
    // Each triangle starts at its right angle, and holds the points within one step of it.
    let [corner, along_x, along_z] = if (place - first[0].xz()).abs().element_sum() <= 1.0 { first } else { second };
    let steps = (place - corner.xz()).abs();
    Some(corner.y + (along_x.y - corner.y) * steps.x + (along_z.y - corner.y) * steps.y).filter(|y| !y.is_nan())
}

/// In (column, height, row). The diagonals alternate, as the finest nodes draw them.
fn cell_triangles(cell: UVec2, height: impl Fn(UVec2) -> f32) -> [[DVec3; 3]; 2] {
    let [nw, ne, sw, se] = SQUARE.map(|corner| {
        let sample = cell + corner;
        DVec3::new(sample.x.into(), height(sample).into(), sample.y.into())
    });
    if (cell.x + cell.y).is_multiple_of(2) { [[ne, nw, se], [sw, se, nw]] } else { [[nw, ne, sw], [se, sw, ne]] }
}

impl Terrain {
    /// The height at a point (x, z) in metres. `None` over a void and beyond the border.
    pub fn height_at(&self, point: DVec2) -> Option<f64> {
        surface_height(&self.grid, point, |sample| self.height(sample))
    }

    /// Whether the surface at a point is a bridge, whose height is no measurement.
    pub(crate) fn is_bridged_at(&self, point: DVec2) -> bool {
        let measured = surface_height(&self.grid, point, |sample| self.height_with(Voids::Holes, sample));
        measured.is_none() && self.height_at(point).is_some()
    }

    /// The least `t ≥ 0` at which `origin + t × direction` is on the ground as it is shown.
    pub fn cast_ray(&self, origin: DVec3, direction: DVec3, exaggeration: f64) -> Option<f64> {
        self.cast_ray_within(origin, direction, exaggeration, f64::INFINITY)
    }

    /// As [`Self::cast_ray`], for `t` up to `limit`.
    pub(crate) fn cast_ray_within(
        &self,
        origin: DVec3,
        direction: DVec3,
        exaggeration: f64,
        limit: f64,
    ) -> Option<f64> {
        let scale = self.grid.scale(exaggeration);
        let ray = GridRay { origin: origin / scale, direction: direction / scale, limit };
        (ray.origin + ray.direction).is_finite().then(|| self.cast_in_node(ray, self.grid.depth() - 1, UVec2::ZERO))?
    }

    fn cast_in_node(&self, ray: GridRay, level: u32, index: UVec2) -> Option<f64> {
        if index.cmpge(self.grid.nodes(level)).any() {
            return None;
        }
        let (centre, mark) = self.centre(level, index)?;
        let is_empty = mark.shown(self.voids(), centre.height).is_nan() && !mark.is_near_edge(self.voids());
        let (low, high) = if { centre.roughness }.delta() == DELTA.top {
            // The first version of the format has no bounds where the border cuts a node.
            (self.summary.min, self.summary.max)
        } else if is_empty {
            return None;
        } else {
            let (span, corners) = (centre.span(), SQUARE.map(|corner| self.height((index + corner) << (level + 1))));
            (corners.into_iter().fold(span.low, f32::min), corners.into_iter().fold(span.high, f32::max))
        };
        let [first, last] = [index, index + 1].map(|corner| (corner << (level + 1)).as_dvec2());
        if !ray.meets_box(DVec3::new(first.x, low.into(), first.y), DVec3::new(last.x, high.into(), last.y)) {
            return None;
        }
        // In this order the ray meets the quarters front to back.
        let flip = uvec2((ray.direction.x < 0.0).into(), (ray.direction.z < 0.0).into());
        SQUARE.into_iter().map(|quarter| index * 2 + (quarter ^ flip)).find_map(|child| match level.checked_sub(1) {
            Some(level) => self.cast_in_node(ray, level, child),
            None => cell_triangles(child, |sample| self.height(sample))
                .into_iter()
                .filter_map(|triangle| ray.hit(triangle))
                .reduce(f64::min),
        })
    }
}

/// In samples: keeps a ray along an edge from slipping between the two sides.
const SLACK: f64 = 1e-7;

#[derive(Clone, Copy)]
struct GridRay {
    origin: DVec3,
    direction: DVec3,
    limit: f64,
}

impl GridRay {
    fn meets_box(self, low: DVec3, high: DVec3) -> bool {
        let [a, b] = [low - SLACK, high + SLACK].map(|corner| (corner - self.origin) / self.direction);
        a.min(b).max_element().max(0.0) <= a.max(b).min_element().min(self.limit)
    }

    fn hit(self, [corner, along_x, along_z]: [DVec3; 3]) -> Option<f64> {
        let (to_x, to_z) = (along_x - corner, along_z - corner);
        let normal = to_x.cross(to_z);
        let t = normal.dot(corner - self.origin) / normal.dot(self.direction);
        let steps = (self.origin + self.direction * t - corner).xz() * DVec2::new(to_x.x, to_z.z);
        ((0.0..=self.limit).contains(&t) && steps.min_element() >= -SLACK && steps.element_sum() <= 1.0 + SLACK)
            .then_some(t)
    }
}
