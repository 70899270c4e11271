//! Part of a terrain, as a terrain of its own.

use glam::{DAffine2, IVec2, UVec2};

use super::{Heightfield, MapFrame, Terrain, Voids};

/// A rectangle of a grid's samples. Round a globe, it may run on past the last column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct SampleWindow {
    pub first: UVec2,
    pub size: UVec2,
    /// After how many columns the grid comes round again, if it does.
    pub lap: Option<u32>,
}

impl SampleWindow {
    pub fn whole(size: UVec2) -> Self {
        Self { first: UVec2::ZERO, size, lap: None }
    }

    pub fn bytes(self) -> usize {
        self.size.as_u64vec2().element_product() as usize * size_of::<f32>()
    }
}

impl Terrain {
    /// With the voids as `voids` shows them, and in its true place on the map.
    pub(crate) fn heights_in(&self, SampleWindow { first, size, lap }: SampleWindow, voids: Voids) -> Heightfield {
        let mut heights = self.read_with(voids, 0, first.as_ivec2(), size);
        if let Some(lap) = lap.filter(|&lap| first.x + size.x > lap) {
            let before = (lap - first.x) as usize;
            let rest = self.read_with(voids, 0, IVec2::Y * first.y as i32, size.with_x(size.x - before as u32));
            for (row, rest) in heights.chunks_mut(size.x as usize).zip(rest.chunks(size.x as usize - before)) {
                row[before..].copy_from_slice(rest);
            }
        }
        let shift = DAffine2::from_translation(first.as_dvec2());
        let map = self.grid.map.map(|map| MapFrame { map_from_sample: map.map_from_sample * shift, ..map });
        Heightfield { size, heights, spacing: self.grid.spacing, map }
    }

    /// Bridges become ground, since a void that the window cuts through would no longer be enclosed.
    pub(crate) fn cropped(&self, window: SampleWindow) -> Self {
        let shown = self.heights_in(window, self.voids());
        Self::new(&shown).with_definition(self.definition().clone()).with_voids(Voids::Holes)
    }
}
