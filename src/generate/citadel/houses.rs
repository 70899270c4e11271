//! Rings of houses, no two alike, with gardens where a house doesn't fit.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use fastrand::Rng;
use glam::{Vec2, Vec3, vec2, vec3};

use super::builder::TownBuilder;
use super::finish::{Finish, HexColour, WHITE};
use super::{AVENUE, BELFRY, KEEP, PRECINCT, SQUARE, between, on_ground, ornament, pick};

const STOREY: f32 = 3.0;
const PLASTERS: [HexColour; 10] =
    [0xfbf1dc, 0xf7d98c, 0xf2b880, 0xeea592, 0xfdf8ee, 0xc4dbe4, 0xf6e3b4, 0xd3dfb4, 0xe89a6a, 0xfbf1dc];
const SHUTTERS: [HexColour; 5] = [0x3f8062, 0x3d6fa3, 0x8a5a36, 0xa8423a, 0x5fa0a4];
const BEAM: HexColour = 0x6a4830;
/// Each ring's radius, whether it faces the centre, and its houses' fewest and most storeys.
const RINGS: [(f32, bool, [u32; 2]); 4] =
    [(71.0, true, [2, 3]), (57.5, false, [2, 4]), (48.5, true, [2, 4]), (35.0, false, [3, 4])];

pub fn build(builder: &mut TownBuilder, rng: &mut Rng) {
    for (radius, inward, [fewest, most]) in RINGS {
        let mut along = 6.0;
        let end = radius * TAU - 6.0;
        while end - along > 5.5 {
            let left = end - along;
            let width = if left < 11.0 { left } else { between(rng, 6.0, 9.5) };
            let half = vec2(width * 0.5 * (1.0 - 3.0 / radius), between(rng, 3.5, 4.4));
            let yaw = (along + width * 0.5) / radius;
            let outward = vec2(yaw.sin(), yaw.cos());
            let centre = outward * radius;
            let corners =
                [-1.0, 1.0].map(|x| [-1.0, 1.0].map(|z| centre + outward.perp() * half.x * x + outward * half.y * z));
            let fits = corners.as_flattened().iter().all(|&corner| is_clear(corner, 0.2)) && is_clear(centre, 4.0);
            if fits && rng.f32() < 0.93 {
                let house = House::new(rng, half, fewest..=most);
                builder.at(on_ground(centre), yaw + if inward { PI } else { 0.0 }, |builder| house.build(builder, rng));
            } else if is_clear(centre, 1.5) {
                ornament::tree(builder, rng, on_ground(centre));
            }
            along += width + if rng.f32() < 0.2 { 3.0 } else { 0.0 };
        }
    }
}

fn is_clear(point: Vec2, margin: f32) -> bool {
    [AVENUE, SQUARE, PRECINCT, KEEP, BELFRY].iter().all(|plot| plot.distance(point) > margin)
}

/// Its front faces +z.
struct House {
    half: Vec2,
    storeys: u32,
    plaster: HexColour,
    shutters: HexColour,
    stone_base: bool,
    timbered: bool,
}

impl House {
    fn new(rng: &mut Rng, half: Vec2, storeys: std::ops::RangeInclusive<u32>) -> Self {
        let timbered = rng.f32() < 0.25;
        Self {
            half,
            storeys: rng.u32(storeys),
            plaster: if timbered { PLASTERS[0] } else { pick(rng, &PLASTERS) },
            shutters: pick(rng, &SHUTTERS),
            stone_base: timbered || rng.f32() < 0.4,
            timbered,
        }
    }

    fn build(&self, builder: &mut TownBuilder, rng: &mut Rng) {
        builder.sides(Vec3::ZERO, self.half, |builder, side, half| {
            for storey in 0..self.storeys {
                let floor = Vec3::Y * STOREY * storey as f32;
                builder.at(floor, 0.0, |builder| self.facade(builder, rng, side, storey, half));
            }
        });
        let eaves = Vec3::Y * STOREY * self.storeys as f32;
        let (yaw, half) = if rng.bool() { (0.0, self.half) } else { (FRAC_PI_2, vec2(self.half.y, self.half.x)) };
        builder.at(eaves, yaw, |builder| self.roof(builder, rng, half));
    }

    fn facade(&self, builder: &mut TownBuilder, rng: &mut Rng, side: usize, storey: u32, half: f32) {
        let in_stone = self.stone_base && storey == 0;
        let (finish, tint) = if in_stone { (Finish::Stone, WHITE) } else { (Finish::Plaster, self.plaster) };
        builder.paint(finish, tint).panel(Vec3::NEG_X * half, Vec3::X * 2.0 * half, Vec3::Y * STOREY, [2, 1]);
        let bays = if side.is_multiple_of(2) { (half / 1.2) as u32 } else { 2 };
        let bay = 2.0 * half / bays as f32;
        if self.timbered && !in_stone {
            builder.paint(Finish::Wood, BEAM).decal(Vec3::Z * 0.04, vec2(2.0 * half, 0.28), 4.0);
            if storey + 1 == self.storeys {
                builder.decal(vec3(0.0, STOREY - 0.28, 0.04), vec2(2.0 * half, 0.28), 4.0);
            }
            for post in 0..=bays {
                let x = (post as f32 * bay - half) * (1.0 - 0.1 / half);
                builder.decal(vec3(x, 0.0, 0.03), vec2(0.24, STOREY), 0.1);
            }
        }
        for i in 0..bays {
            builder.at(Vec3::X * ((i as f32 + 0.5) * bay - half), 0.0, |builder| match (side, storey) {
                (0, 0) if i == bays / 2 => self.door(builder),
                (0, 1..) if i == bays / 2 && !self.timbered && rng.f32() < 0.4 => balcony(builder),
                (1 | 3, _) if rng.f32() < 0.3 => {}
                _ => self.window(builder, rng, side.is_multiple_of(2)),
            });
        }
    }

    fn door(&self, builder: &mut TownBuilder) {
        builder.paint(Finish::Stone, WHITE).block(Vec3::Z * 0.05, vec3(1.7, 2.5, 0.16));
        builder.paint(Finish::Wood, self.shutters).decal(Vec3::Z * 0.15, vec2(1.2, 2.2), 1.0);
        builder.paint(Finish::Terracotta, WHITE);
        builder.panel(vec3(-1.1, 2.5, 0.8), Vec3::X * 2.2, vec3(0.0, 0.4, -0.8), [1, 1]);
    }

    fn window(&self, builder: &mut TownBuilder, rng: &mut Rng, on_street: bool) {
        builder.paint(Finish::Window, WHITE).decal(vec3(0.0, 1.0, 0.04), vec2(0.95, 1.4), 1.0);
        if !self.timbered {
            for x in [-0.7, 0.7] {
                builder.paint(Finish::Wood, self.shutters).decal(vec3(x, 1.0, 0.06), vec2(0.45, 1.4), 0.375);
            }
        }
        if on_street && rng.f32() < 0.3 {
            let flowers = pick(rng, &[0xe8485a, 0xf58ab4, 0x6fa844, 0xf2c440]);
            builder.paint(Finish::Leaves, flowers).block(vec3(0.0, 0.8, 0.15), vec3(1.05, 0.28, 0.28));
        }
    }

    fn roof(&self, builder: &mut TownBuilder, rng: &mut Rng, half: Vec2) {
        const OVERHANG: f32 = 0.55;
        let pitch = if self.timbered { between(rng, 0.95, 1.2) } else { between(rng, 0.5, 0.8) };
        let rise = half.y * pitch;
        let hipped = !self.timbered && rng.f32() < 0.4;
        let finish = if rng.f32() < 0.16 { Finish::Slate } else { Finish::Terracotta };
        let tint = pick(rng, &[WHITE, 0xe8dcd4, 0xd8b8b0, 0xfff0d0, 0xc8b4a8]);
        let drop = OVERHANG * pitch;
        let hip = if hipped { half.min_element() + OVERHANG } else { 0.0 };
        builder.paint(finish, tint).roof(Vec3::Y * (0.05 - drop), half + OVERHANG, rise + drop, hip);
        let cornice = half + OVERHANG - 0.08;
        builder.paint(Finish::Wood, 0xb08860).sides(Vec3::Y * (-0.14 - drop), cornice, |builder, side, half| {
            if hipped || side % 2 == 0 {
                builder.decal(Vec3::ZERO, vec2(2.0 * half, 0.22), 4.0);
            }
        });
        if !hipped {
            builder.paint(finish, tint);
            builder.block(Vec3::Y * (rise - 0.06), vec3(2.0 * (half.x + OVERHANG), 0.2, 0.3));
            builder.sides(Vec3::ZERO, half, |builder, side, half| {
                if side % 2 == 1 {
                    let gable = [Vec3::NEG_X * half, Vec3::X * half, Vec3::Y * rise];
                    builder.paint(Finish::Plaster, self.plaster).polygon(&gable);
                    builder.paint(Finish::Window, WHITE).decal(vec3(0.0, 0.2 * rise, 0.04), vec2(0.7, 0.9), 1.0);
                }
            });
        }
        let chimney = vec3(between(rng, -0.5, 0.5) * half.x, 0.1, pick(rng, &[-0.35, 0.35]) * half.y);
        builder.paint(Finish::Stone, 0xf0d8c8).block(chimney, vec3(0.7, rise + 0.5, 0.7));
        builder.paint(Finish::Paint, 0x8a6a58).block(chimney + Vec3::Y * (rise + 0.5), vec3(0.9, 0.16, 0.9));
    }
}

fn balcony(builder: &mut TownBuilder) {
    builder.paint(Finish::Window, WHITE).decal(vec3(0.0, 0.2, 0.04), vec2(1.1, 2.2), 1.0);
    builder.paint(Finish::Stone, WHITE).block(vec3(0.0, 0.04, 0.45), vec3(2.0, 0.16, 0.9));
    builder.paint(Finish::Railing, WHITE).sides(vec3(0.0, 0.2, 0.43), vec2(0.95, 0.43), |builder, side, half| {
        if side != 2 {
            builder.decal(Vec3::ZERO, vec2(2.0 * half, 0.95), (2.0 * half).round());
        }
    });
}
