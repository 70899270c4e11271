//! Procedural textures that tile. Most are nearly grey, and take their colour from materials and vertices.

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3, Vec4, vec2, vec3};
use rayon::prelude::*;

use crate::scene::Texture;

const SIZE: u32 = 256;

#[derive(Clone, Copy)]
pub enum Pattern {
    Ashlar,
    Cobbles,
    Slabs,
    Foliage,
    Plaster,
    Tiles,
    Planks,
    Veins,
    Mosaic,
    Panes,
    Ironwork,
    Ripples,
}

/// In the enum's order.
pub fn all() -> Vec<Texture> {
    use Pattern::*;
    let noise = NoiseTile::new();
    let patterns = [Ashlar, Cobbles, Slabs, Foliage, Plaster, Tiles, Planks, Veins, Mosaic, Panes, Ironwork, Ripples];
    let paint = |pattern: &Pattern| {
        Texture::from_fn(SIZE, SIZE, |x, y| {
            let colour = pattern.colour((vec2(x as f32, y as f32) + 0.5) / SIZE as f32, &noise);
            (colour * 255.0).to_array().map(|channel| channel as u8).into()
        })
    };
    patterns.par_iter().map(paint).collect()
}

impl Pattern {
    fn colour(self, uv: Vec2, noise: &NoiseTile) -> Vec4 {
        let (cloud, grain) = (noise.at(uv), noise.at(uv * 5.0));
        let grey = |value: f32| Vec3::splat(value);
        let colour = match self {
            Self::Ashlar => {
                let stone = Course::at(uv, [4, 8]);
                stone.tint(0.14) * (0.68 + 0.26 * ramp(stone.edge * 90.0 + grain) + 0.09 * cloud + 0.07 * grain)
            }
            Self::Cobbles => {
                let stone = Course::at(uv + 0.02 * vec2(cloud, noise.at(uv + 0.37)), [9, 12]);
                stone.tint(0.2) * (0.62 + 0.36 * ramp(stone.edge * 50.0) + 0.06 * grain)
            }
            Self::Slabs => {
                let stone = Course::at(uv, [4, 6]);
                stone.tint(0.1) * (0.72 + 0.23 * ramp(stone.edge * 160.0) + 0.07 * cloud + 0.04 * grain)
            }
            Self::Foliage => grey(0.8 + 0.3 * grain) + vec3(0.2, 0.12, 0.0) * cloud,
            Self::Plaster => grey(0.94 + 0.08 * cloud + 0.04 * grain),
            Self::Tiles => {
                let (across, down) = ((uv.x * 10.0).fract(), (uv.y * 8.0).fract());
                let tile = Course { edge: 0.0, id: (uv.x * 10.0) as u32 + 16 * (uv.y * 8.0) as u32 };
                let curve = 0.66 + 0.34 * (across * PI).sin();
                tile.tint(0.2) * (curve * (0.7 + 0.3 * ramp(down * 4.0)) + 0.1 * cloud + 0.04)
            }
            Self::Planks => {
                let plank = Course::at(vec2(uv.y, uv.x), [1, 8]);
                plank.tint(0.15) * (0.6 + 0.33 * ramp(plank.edge * 110.0) + 0.16 * noise.at(uv * vec2(8.0, 1.0)))
            }
            Self::Veins => {
                grey(0.9 + 0.06 * ramp(((uv.x + uv.y) * TAU + 9.0 * cloud).sin().abs() * 3.0) + 0.04 * grain)
            }
            Self::Mosaic => {
                let offset = ((uv * 2.0).fract() - 0.5).abs();
                let colour = match offset.element_sum() {
                    ..0.12 => vec3(0.9, 0.7, 0.3),
                    0.2..0.42 => vec3(0.2, 0.45, 0.6),
                    0.8.. => vec3(0.7, 0.33, 0.24),
                    _ => vec3(0.93, 0.9, 0.82),
                };
                colour * (0.96 + 0.1 * grain)
            }
            Self::Panes => {
                let pane = ((uv - 0.08) / 0.84 * vec2(2.0, 3.0)).fract_gl();
                let in_frame = (uv - 0.5).abs().max_element() > 0.42 || (pane - 0.5).abs().max_element() > 0.45;
                let glass = vec3(0.42, 0.56, 0.68).lerp(vec3(0.1, 0.14, 0.2), ramp(uv.y + 0.3 * uv.x));
                if in_frame { vec3(0.93, 0.9, 0.84) } else { glass }
            }
            Self::Ironwork => {
                let bar = (uv.x * 4.0).fract() - 0.5;
                let ring = (vec2(bar, (uv.y - 0.2) * 4.0).length() - 0.42).abs() < 0.09;
                let solid = ring || !(0.08..0.94).contains(&uv.y) || (bar.abs() < 0.11 && uv.y > 0.3);
                return Vec3::ONE.extend(solid.into());
            }
            Self::Ripples => grey(0.86 + 0.14 * ramp(1.0 - (noise.at(uv * 2.0) * 9.0).abs())),
        };
        colour.extend(1.0)
    }
}

/// A point in rows of stones, each row shifted by half a stone.
struct Course {
    /// The distance to the nearest joint, in uv.
    edge: f32,
    id: u32,
}

impl Course {
    fn at(uv: Vec2, [columns, rows]: [u32; 2]) -> Self {
        let counts = vec2(columns as f32, rows as f32);
        let mut at = (uv + 1.0) * counts;
        at.x += 0.5 * (at.y as u32 % 2) as f32;
        let cell = at.as_uvec2();
        let within = at - cell.as_vec2();
        Self { edge: (within.min(1.0 - within) / counts).min_element(), id: cell.x % columns + 16 * (cell.y % rows) }
    }

    /// Each stone is a little darker or warmer than the next.
    fn tint(&self, variety: f32) -> Vec3 {
        1.0 - variety * (random(self.id) + vec3(0.0, 0.12, 0.3) * random(self.id + 999))
    }
}

/// One tile of fractal value noise about zero, which all the patterns share.
struct NoiseTile(Vec<f32>);

impl NoiseTile {
    fn new() -> Self {
        let mut values = vec![0.0; (SIZE * SIZE) as usize];
        for (cells, weight) in [(4, 0.5), (8, 0.35), (16, 0.25), (32, 0.18), (64, 0.12)] {
            let lattice: Vec<_> = (0..cells * cells).map(|i| (random(i + cells * 7919) - 0.5) * weight).collect();
            let span = SIZE / cells;
            let place =
                |texel: u32| (texel / span, (texel / span + 1) % cells, ramp((texel % span) as f32 / span as f32));
            let places: Vec<_> = (0..SIZE).map(place).collect();
            for (row, &(top, bottom, down)) in values.chunks_mut(SIZE as usize).zip(&places) {
                for (value, &(left, right, across)) in row.iter_mut().zip(&places) {
                    let column =
                        |x: u32| vec2(lattice[(top * cells + x) as usize], lattice[(bottom * cells + x) as usize]);
                    *value += column(left).lerp(column(right), across).dot(vec2(1.0 - down, down));
                }
            }
        }
        Self(values)
    }

    fn at(&self, uv: Vec2) -> f32 {
        let texel = (uv * SIZE as f32).as_uvec2() % SIZE;
        self.0[(texel.y * SIZE + texel.x) as usize]
    }
}

fn random(seed: u32) -> f32 {
    fastrand::Rng::with_seed(seed.into()).f32()
}

/// Smoothstep, from 0 at 0 to 1 at 1.
fn ramp(value: f32) -> f32 {
    let value = value.clamp(0.0, 1.0);
    value * value * (3.0 - 2.0 * value)
}
