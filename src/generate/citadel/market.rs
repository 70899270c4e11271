//! The square, with its stalls and fountain, and the statues along the way to it.

use std::f32::consts::{FRAC_PI_2, PI};

use fastrand::Rng;
use glam::{Vec2, Vec3, vec3};

use super::builder::TownBuilder;
use super::finish::{Finish, HexColour, WHITE};
use super::{between, ornament, pick};

const TIMBER: HexColour = 0xc89a68;
const DYES: [HexColour; 6] = [0xd23c3c, 0x2f74c0, 0xf0b030, 0x3c9a62, 0x8e4fb0, 0xee7a30];

pub fn build(builder: &mut TownBuilder, rng: &mut Rng) {
    builder.at(vec3(0.0, 0.0, 17.0), 0.0, fountain);
    let rows = [(-23.0, FRAC_PI_2), (-15.5, -FRAC_PI_2), (-11.5, FRAC_PI_2), (24.0, -FRAC_PI_2)];
    for ((x, yaw), i) in rows.into_iter().flat_map(|row| (0..5).map(move |i| (row, i))) {
        let turn = yaw + between(rng, -0.08, 0.08);
        builder.at(vec3(x, 0.0, 7.0 + 5.0 * i as f32), turn, |builder| stall(builder, rng));
    }
    for z in [38.0, 47.0, 56.0, 65.0, 74.0] {
        bunting(builder, rng, Vec3::Z * z);
    }
    for side in [-1.0, 1.0] {
        ornament::statue(builder, vec3(side * 7.5, 0.0, 93.5), 0.0, 2.0, Finish::Marble);
    }
}

/// A string of pennants across the avenue, between two poles.
fn bunting(builder: &mut TownBuilder, rng: &mut Rng, middle: Vec3) {
    const PENNANTS: u32 = 15;
    const HALF: f32 = 4.2;
    let string = |along: f32| middle + vec3(HALF * along, 5.2 + 0.8 * along * along, 0.0);
    builder.paint(Finish::Wood, 0x6a4830);
    builder.limb([string(-1.0), middle + Vec3::Y * 4.4, string(1.0)], [0.015; 2], [3, 10]);
    for side in [-1.0, 1.0] {
        builder.lathe(middle + Vec3::X * side * HALF, 6, &[(0.09, 0.0), (0.06, 6.1), (0.0, 6.3)]);
    }
    for i in 0..PENNANTS {
        let [left, right] = [0.1, 0.9].map(|part| string(2.0 * (i as f32 + part) / PENNANTS as f32 - 1.0));
        let tip = left.midpoint(right) + vec3(0.0, -0.6, between(rng, -0.15, 0.15));
        builder.paint(Finish::Paint, DYES[i as usize % DYES.len()]).polygon(&[left, tip, right]);
    }
}

fn fountain(builder: &mut TownBuilder) {
    let basin = [(5.2, 0.0), (5.0, 0.55), (5.2, 0.75), (4.6, 0.75), (4.6, 0.1)];
    builder.paint(Finish::Marble, WHITE).lathe(Vec3::ZERO, 32, &basin);
    builder.lathe(Vec3::ZERO, 20, &[(1.5, 0.1), (0.9, 0.8), (0.8, 1.5), (2.4, 2.2), (2.5, 2.45), (0.0, 2.3)]);
    builder.paint(Finish::Mosaic, WHITE).lathe(Vec3::ZERO, 32, &[(4.6, 0.1), (0.0, 0.1)]);
    builder.paint(Finish::Water, WHITE).lathe(Vec3::ZERO, 32, &[(4.6, 0.58), (0.0, 0.58)]);
    for jet in 0..8 {
        builder.at(Vec3::ZERO, jet as f32 * PI / 4.0, |builder| {
            builder.limb([vec3(0.0, 2.35, 2.4), vec3(0.0, 2.7, 3.4), vec3(0.0, 0.55, 3.7)], [0.05, 0.09], [5, 6]);
        });
    }
    ornament::statue(builder, Vec3::Y * 2.3, 0.0, 1.8, Finish::Gold);
}

/// It faces +z.
fn stall(builder: &mut TownBuilder, rng: &mut Rng) {
    const STRIPES: u32 = 9;
    const WIDTH: f32 = 3.8;
    builder.paint(Finish::Wood, TIMBER).block(Vec3::Z * 0.6, vec3(3.2, 0.9, 1.0));
    for (x, z) in [(-1.7, -1.1), (1.7, -1.1), (-1.7, 1.2), (1.7, 1.2)] {
        builder.block(vec3(x, 0.0, z), vec3(0.1, 2.5, 0.1));
    }
    builder.block(vec3(between(rng, -1.2, 0.0), 0.0, -0.7), Vec3::splat(0.7));
    builder.lathe(vec3(1.1, 0.0, -0.6), 10, &[(0.3, 0.0), (0.38, 0.3), (0.38, 0.6), (0.3, 0.9), (0.0, 0.88)]);

    let dye = pick(rng, &DYES);
    let width = WIDTH / STRIPES as f32;
    for stripe in 0..STRIPES {
        let left = stripe as f32 * width - 0.5 * WIDTH;
        builder.paint(Finish::Awning, if stripe % 2 == 0 { dye } else { 0xfaf3e4 });
        for yaw in [0.0, PI] {
            builder.at(Vec3::ZERO, yaw, |builder| {
                builder.panel(vec3(left, 2.4, 1.6), Vec3::X * width, vec3(0.0, 0.75, -1.6), [1, 1]);
                let fringe = [(0.0, 2.4), (0.0, 2.22), (0.5, 2.1), (1.0, 2.22), (1.0, 2.4)];
                builder.polygon(&fringe.map(|(x, y)| vec3(left + x * width, y, 1.6)));
            });
        }
    }
    for x in [-1.05, 0.0, 1.05] {
        builder.paint(Finish::Wood, 0xd8b884).block(vec3(x, 0.9, 0.6), vec3(0.9, 0.1, 0.8));
        builder.paint(Finish::Paint, pick(rng, &[0xe03a2a, 0xff9a20, 0xf5d840, 0x7fb83c, 0x7a3a8a]));
        for fruit in 0..6 {
            let place = Vec2::new((fruit % 3) as f32 - 1.0, (fruit / 3) as f32 - 0.5) * 0.27;
            builder.ellipsoid(vec3(x + place.x, 1.1, 0.6 + place.y), Vec3::splat(0.13), 6);
        }
    }
}
