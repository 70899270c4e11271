//! Draws a picture of any size and projection in tiles, and hands it over a band of rows at a time.

use glam::UVec2;

use super::{Viewer, ViewerError};
use crate::config::{Daylight, Projection};
use crate::formats::export::Band;
use crate::navigation::Tile;
use crate::render::{OCCLUSION_MARGIN, Output, Sent, Target};
use crate::world::Stats;

/// What a pixel of a tile takes: four samples of colour and depth, the picture, and its copies on the way back.
const TILE_PIXEL_BYTES: usize = 48;
/// Tiles start at multiples of this, so that the patterns of the shaders and the blocks of a JPEG run on across them.
const ALIGNMENT: u32 = 48;

/// What went into a picture. Counts are sums over its tiles.
pub(crate) struct Drawn {
    pub stats: Stats,
    pub sent: Sent,
    pub daylight: Daylight,
}

impl Viewer {
    /// At its final detail. Stops early if `take` returns false.
    pub(crate) fn draw_bands(&mut self, output: Output, take: impl FnMut(Band) -> bool) -> Result<Drawn, ViewerError> {
        let camera = self.world.camera;
        let drawn = self.draw_tiles(output, take);
        self.world.show_tile(None);
        self.world.camera = camera;
        drawn
    }

    fn draw_tiles(&mut self, output: Output, mut take: impl FnMut(Band) -> bool) -> Result<Drawn, ViewerError> {
        let (size, margin) = (self.world.size, self.margin(output));
        let step = self.tile_size(margin);
        let mut drawn = Drawn { stats: Stats::default(), sent: Sent::default(), daylight: self.world.settings.light };
        for top in (0..size.y).step_by(step.y as usize) {
            let mut band = Band::new();
            for left in (0..size.x).step_by(step.x as usize) {
                let first = UVec2::new(left, top);
                let kept = Tile { first, size: step.min(size - first) };
                let tile = kept.grown(margin, size);
                let pixels = self.draw_tile(tile, output, &mut drawn)?;
                if tile == kept && kept.size.x == size.x {
                    band = pixels;
                    continue;
                }
                band.resize(size.x as usize * kept.size.y as usize * 4, 0);
                let inset = (first - tile.first).to_array().map(|pixels| pixels as usize);
                let length = kept.size.x as usize * 4;
                let rows = pixels.chunks(tile.size.x as usize * 4).skip(inset[1]);
                for (to, from) in band.chunks_mut(size.x as usize * 4).zip(rows) {
                    to[left as usize * 4..][..length].copy_from_slice(&from[inset[0] * 4..][..length]);
                }
            }
            if !take(band) {
                break;
            }
        }
        Ok(drawn)
    }

    fn draw_tile(&mut self, tile: Tile, output: Output, drawn: &mut Drawn) -> Result<Vec<u8>, ViewerError> {
        self.world.show_tile(Some(tile));
        let frame = self.world.settle().map_err(ViewerError::Layer)?;
        let gpu = self.renderer.gpu.clone();
        self.targets.retain(|target| target.output != output || target.size == tile.size);
        let place = self.targets.iter().position(|target| target.output == output).unwrap_or_else(|| {
            self.targets.push(Target::new(&gpu, tile.size, output));
            self.targets.len() - 1
        });
        let target = &self.targets[place];
        let sent = self.renderer.draw(&frame, &[target], None)?;

        let (own, before) = (frame.main().stats.clone(), std::mem::take(&mut drawn.stats));
        drawn.stats = Stats {
            terrain_triangles: before.terrain_triangles + own.terrain_triangles,
            nodes_tested: before.nodes_tested.saturating_add(own.nodes_tested),
            texture_bytes: before.texture_bytes.max(own.texture_bytes),
            unbounded: before.unbounded.or(own.unbounded),
            blurred: before.blurred.or(own.blurred),
            ..own
        };
        drawn.sent.draw_calls = drawn.sent.draw_calls.saturating_add(sent.draw_calls);
        drawn.sent.scene_triangles += sent.scene_triangles;
        drawn.daylight = frame.daylight;

        if output == Output::Depth {
            return Ok(bytemuck::cast_slice(&target.read_depth(&gpu, frame.main().view.far)?).to_vec());
        }
        let mut picture = target.read_picture(&gpu)?;
        if self.world.projection() == Projection::Map {
            // The ground ends at its last samples, but in a GIS each stands for its whole cell.
            picture.pixels_mut().filter(|pixel| pixel[3] > 0).for_each(|pixel| pixel[3] = u8::MAX);
        }
        Ok(picture.into_raw())
    }

    /// How far beyond a pixel its shading looks.
    fn margin(&self, output: Output) -> u32 {
        let settings = &self.world.settings;
        let has_occlusion = output != Output::Depth
            && settings.picture.projection == Projection::Perspective
            && settings.light.ambient_occlusion > 0.0
            && self.world.layers().models().next().is_some();
        if has_occlusion { OCCLUSION_MARGIN.next_multiple_of(ALIGNMENT) } else { 0 }
    }

    /// Without its margin. A picture that fits in half the budget is drawn whole. Otherwise a tile takes an eighth, and
    /// so do the three bands that are being drawn, queued and encoded.
    fn tile_size(&self, margin: u32) -> UVec2 {
        let (size, settings) = (self.world.size, &self.world.settings);
        let (budget, largest) = (settings.memory.budget_bytes(), self.renderer.gpu.largest_texture());
        let fits = size.x as usize * size.y as usize <= budget / 2 / TILE_PIXEL_BYTES && size.max_element() <= largest;
        let aligned = |side: usize| (side.min((largest - 2 * margin) as usize) as u32 / ALIGNMENT).max(1) * ALIGNMENT;
        let wanted = match settings.picture.tile_size {
            Some(side) => UVec2::splat(aligned(side as usize)),
            None if fits => size,
            None => {
                let pixels = budget / 8 / TILE_PIXEL_BYTES;
                let rows = aligned(pixels.isqrt().min(budget / 8 / 3 / (4 * size.x as usize)));
                UVec2::new(aligned(pixels / (rows + 2 * margin) as usize), rows)
            }
        };
        wanted.min(self.world.largest_tile())
    }
}
