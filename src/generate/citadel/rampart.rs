//! The town wall with its towers and gate, and the two buildings that rise above it.

use std::f32::consts::{PI, TAU};

use fastrand::Rng;
use glam::{Quat, Vec2, Vec3, vec2, vec3};

use super::builder::TownBuilder;
use super::finish::{Finish, HexColour, WHITE};
use super::{BELFRY, KEEP, between, ornament};

const SIDES: u32 = 12;
/// From the town's centre to the middle of each wall.
const APOTHEM: f32 = 82.0;
const HEIGHT: f32 = 9.0;
const THICKNESS: f32 = 4.0;
const GATE_RADIUS: f32 = 3.2;
const SLIT: HexColour = 0x2a2624;

pub fn encloses(point: Vec2) -> bool {
    (0..SIDES).all(|side| point.dot(Vec2::from_angle(side as f32 * TAU / SIDES as f32)) < APOTHEM)
}

pub fn build(builder: &mut TownBuilder, rng: &mut Rng) {
    let half = APOTHEM * (PI / SIDES as f32).tan();
    for side in 0..SIDES {
        let yaw = side as f32 * TAU / SIDES as f32;
        builder.at(Quat::from_rotation_y(yaw) * Vec3::Z * APOTHEM, yaw, |builder| {
            if side == 0 {
                curtain(builder, -half, -8.0);
                curtain(builder, 8.0, half);
                gatehouse(builder);
            } else {
                curtain(builder, -half, half);
            }
            let roof = (![0, 3, 8, 11].contains(&side)).then_some(Finish::Terracotta);
            let height = between(rng, 12.0, 14.0) + if roof.is_some() { 3.0 } else { 0.0 };
            tower(builder, Vec3::X * half, between(rng, 4.2, 5.0), height, roof);
        });
    }
    builder.at(KEEP.centre(), 0.0, keep);
    builder.at(BELFRY.centre(), 0.0, belfry);
}

fn curtain(builder: &mut TownBuilder, start: f32, end: f32) {
    let (middle, length) = (start.midpoint(end), end - start);
    builder.paint(Finish::Stone, WHITE).block(Vec3::X * middle, vec3(length, HEIGHT, THICKNESS));
    builder.block(vec3(middle, HEIGHT, 0.25 - THICKNESS * 0.5), vec3(length, 0.8, 0.5));
    builder.at(vec3(middle, HEIGHT, THICKNESS * 0.5), 0.0, |builder| battlement(builder, length * 0.5));
    let batter = vec3(0.0, 3.0, -1.0);
    builder.paint(Finish::Stone, 0xd8d2c8).wall(vec3(start, 0.0, THICKNESS * 0.5 + 1.0), Vec3::X * length, batter);
}

/// A parapet on corbels, along x and jutting towards +z.
fn battlement(builder: &mut TownBuilder, half: f32) {
    builder.paint(Finish::Stone, WHITE).block(vec3(0.0, -0.3, 0.15), vec3(2.0 * half, 1.3, 0.7));
    let count = (half / 1.1).round();
    for x in (0..count as u32).map(|i| ((2 * i + 1) as f32 / count - 1.0) * half) {
        builder.paint(Finish::Stone, WHITE).block(vec3(x, 1.0, 0.15), vec3(1.25, 0.9, 0.7));
        builder.paint(Finish::Stone, 0xd0c8bc).block(vec3(x, -1.0, 0.2), vec3(0.45, 0.7, 0.4));
    }
}

fn tower(builder: &mut TownBuilder, foot: Vec3, radius: f32, height: f32, roof: Option<Finish>) {
    let crown = radius + 0.7;
    let shaft = [(radius + 1.2, 0.0), (radius, 4.0), (radius, height * 0.6), (radius, height - 1.2)];
    builder.paint(Finish::Stone, WHITE).lathe(foot, 20, &shaft);
    builder.paint(Finish::Stone, 0xc8bfb2).lathe(foot, 20, &[(radius, height - 1.2), (crown, height)]);
    builder.paint(Finish::Stone, WHITE).lathe(foot, 20, &[(crown, height), (crown, height + 2.0), (0.0, height + 2.0)]);
    for i in 0..10 {
        builder.at(foot, i as f32 * TAU / 10.0, |builder| {
            let level = if i % 2 == 0 { 0.72 } else { 0.45 };
            builder.paint(Finish::Paint, SLIT).block(vec3(0.0, height * level, radius), vec3(0.35, 1.5, 0.08));
            if roof.is_some() {
                builder.block(vec3(0.0, height + 0.6, crown), vec3(0.7, 0.9, 0.08));
            } else {
                builder.paint(Finish::Stone, WHITE).block(vec3(0.0, height + 2.0, crown - 0.45), vec3(1.8, 1.1, 0.6));
            }
        });
    }
    let eaves = foot + Vec3::Y * (height + 1.9);
    let rise = if roof.is_some() { radius * 2.1 } else { 0.0 };
    if let Some(roof) = roof {
        let cone = [(crown + 0.7, 0.0), (crown * 0.72, rise * 0.24), (crown * 0.34, rise * 0.6), (0.0, rise)];
        builder.paint(roof, WHITE).lathe(eaves, 20, &cone);
    }
    ornament::flag(builder, eaves + Vec3::Y * (rise - 0.4));
}

fn gatehouse(builder: &mut TownBuilder) {
    const TOP: f32 = 13.0;
    const SPRING: f32 = 4.2;
    const DEPTH: f32 = 7.0;
    builder.paint(Finish::Stone, WHITE).arch(Vec3::Y * SPRING, GATE_RADIUS, TOP - SPRING, DEPTH);
    builder.block(Vec3::Y * TOP, vec3(16.0, 0.3, DEPTH));
    for (side, yaw) in [(-1.0, 0.0), (1.0, PI)] {
        builder.paint(Finish::Stone, WHITE).block(Vec3::X * side * (GATE_RADIUS + 2.4), vec3(4.8, TOP, DEPTH));
        tower(builder, vec3(side * 8.8, 0.0, 1.5), 3.8, 18.0, Some(Finish::Slate));
        builder.at(Vec3::ZERO, yaw, |builder| {
            builder.at(vec3(0.0, TOP + 0.3, DEPTH * 0.5), 0.0, |builder| battlement(builder, 6.0));
            for x in [-2.6, 0.0, 2.6] {
                ornament::banner(builder, vec3(x, 11.8, DEPTH * 0.5 + 0.1));
            }
        });
    }
    builder.paint(Finish::Railing, WHITE).decal(vec3(0.0, 5.0, 2.5), vec2(2.0 * GATE_RADIUS, 2.5), 3.0);
}

fn keep(builder: &mut TownBuilder) {
    const TOP: f32 = 24.0;
    let half = (KEEP.max - KEEP.min) * 0.5 - 1.5;
    builder.paint(Finish::Stone, WHITE).block(Vec3::ZERO, vec3(2.0 * half.x, TOP, 2.0 * half.y));
    builder.paint(Finish::Slate, WHITE).roof(Vec3::Y * (TOP + 0.1), half - 0.6, 10.0, half.x - 3.0);
    builder.sides(Vec3::ZERO, half, |builder, side, half| {
        builder.at(Vec3::Y * TOP, 0.0, |builder| battlement(builder, half));
        tower(builder, Vec3::X * half, 2.4, if side == 1 { 36.0 } else { 28.0 }, Some(Finish::Slate));
        for (x, y) in [-2.8, 0.0, 2.8].into_iter().flat_map(|x| [8.0, 13.0, 18.0].map(|y| (x, y))) {
            builder.paint(Finish::Window, WHITE).decal(vec3(x, y, 0.05), vec2(1.3, 2.6), 1.0);
        }
        if side == 0 {
            builder.paint(Finish::Wood, 0x7a5233).block(Vec3::ZERO, vec3(3.0, 4.4, 0.2));
        }
    });
}

fn belfry(builder: &mut TownBuilder) {
    const TOP: f32 = 32.0;
    let half = (BELFRY.max - BELFRY.min) * 0.5 - 0.5;
    let square = |extra: f32, height: f32| vec3(2.0 * half.x + extra, height, 2.0 * half.y + extra);
    builder.paint(Finish::Stone, 0xf4b294).block(Vec3::ZERO, square(0.0, TOP));
    builder.paint(Finish::Marble, WHITE);
    for height in [0.0, 11.0, 22.0, TOP, TOP + 6.2] {
        builder.block(Vec3::Y * height, square(0.8, 0.7));
    }
    builder.paint(Finish::Copper, WHITE).roof(Vec3::Y * (TOP + 6.9), half + 0.2, 11.0, half.x + 0.2);
    builder.paint(Finish::Gold, WHITE).ellipsoid(Vec3::Y * (TOP + 18.0), Vec3::splat(0.55), 12);
    builder.lathe(Vec3::Y * (TOP + 2.6), 16, &[(1.3, 0.0), (0.9, 0.6), (0.7, 1.7), (0.1, 2.2), (0.1, 3.6)]);
    builder.sides(Vec3::ZERO, half, |builder, _, half| {
        builder.paint(Finish::Marble, WHITE).block(vec3(half - 0.6, TOP + 0.7, -0.6), vec3(1.2, 5.5, 1.2));
        builder.arch(vec3(0.0, TOP + 3.6, -0.6), half - 1.2, 2.6, 1.0);
        let dial = |radius: f32, z: f32| -> [Vec3; 20] {
            std::array::from_fn(|i| (Vec2::from_angle(i as f32 * TAU / 20.0) * radius).extend(z) + Vec3::Y * 27.5)
        };
        builder.paint(Finish::Gold, WHITE).polygon(&dial(2.0, 0.05));
        builder.block(vec3(0.0, 27.4, 0.15), vec3(0.16, 1.5, 0.05));
        builder.block(vec3(0.55, 27.42, 0.15), vec3(0.94, 0.16, 0.05));
        builder.paint(Finish::Paint, 0x27477a).polygon(&dial(1.7, 0.1));
        for height in [6.0, 15.5] {
            builder.paint(Finish::Paint, SLIT).decal(vec3(0.0, height, 0.05), vec2(0.7, 2.4), 1.0);
        }
    });
}
