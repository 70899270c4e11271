//! Faces of any number of corners, as OBJ, PLY and text STL have them.

use glam::DVec3;

use super::Flaw;
use crate::geometry::Triangulator;

/// Cutting a face that crosses itself into triangles takes time that grows with the square of its corners.
const MAX_CORNERS: usize = 50_000;

#[derive(Default)]
pub struct Polygons {
    /// The vertices of one face after another.
    pub corners: Vec<u32>,
    /// How many corners each face has.
    pub sizes: Vec<u32>,
}

pub fn check_size(corners: usize) -> Result<u32, Flaw> {
    if corners > MAX_CORNERS {
        return Err(format!("a face has {corners} corners, and the limit is {MAX_CORNERS}"));
    }
    Ok(corners as u32)
}

/// Three corners to a triangle, with no copy.
pub fn triangles_of(mut corners: Vec<u32>) -> Vec<[u32; 3]> {
    corners.shrink_to_fit();
    bytemuck::allocation::try_cast_vec(corners).unwrap_or_else(|(_, corners)| corners.as_chunks().0.to_vec())
}

impl Polygons {
    /// About how many they will make, counting at least one for each.
    pub fn triangles(&self) -> usize {
        self.corners.len().saturating_sub(2 * self.sizes.len()).max(self.sizes.len())
    }

    /// Adds their triangles to `out`, and returns how many polygons had no area.
    pub fn triangulate(self, position: impl Fn(u32) -> DVec3, out: &mut Vec<[u32; 3]>) -> usize {
        if out.is_empty() && self.sizes.iter().all(|&size| size == 3) {
            *out = triangles_of(self.corners);
            return 0;
        }
        self.triangulate_each(position, out, |_, _| ())
    }

    /// The same, and `done` hears of each polygon that is not a triangle, with the length of `out` after it.
    pub fn triangulate_each(
        self,
        position: impl Fn(u32) -> DVec3,
        out: &mut Vec<[u32; 3]>,
        mut done: impl FnMut(usize, usize),
    ) -> usize {
        let Self { corners, sizes } = self;
        let mut triangulator = Triangulator::default();
        let mut points = Vec::new();
        let mut degenerate = 0;
        let mut rest = corners.as_slice();
        for (polygon, size) in sizes.into_iter().enumerate() {
            let corners = rest.split_off(..size as usize).unwrap_or_default();
            if let &[a, b, c] = corners {
                out.push([a, b, c]);
                continue;
            }
            points.clear();
            points.extend(corners.iter().map(|&corner| position(corner)));
            let triangles = triangulator.triangles(&points);
            degenerate += usize::from(triangles.is_empty());
            out.extend(triangles.iter().map(|triangle| triangle.map(|i| corners[i as usize])));
            done(polygon, out.len());
        }
        degenerate
    }
}
