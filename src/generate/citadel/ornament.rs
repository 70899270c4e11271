//! Trees, flags, columns, flames and statues.

use std::f32::consts::{PI, TAU};

use fastrand::Rng;
use glam::{Quat, Vec2, Vec3, vec2, vec3};

use super::builder::{TownBuilder, on_sphere};
use super::finish::{Finish, HexColour, WHITE};
use super::{between, pick};

const CRIMSON: HexColour = 0xc22b33;
const BARK: HexColour = 0x6b5038;

pub fn tree(builder: &mut TownBuilder, rng: &mut Rng, foot: Vec3) {
    if rng.f32() < 0.3 {
        return cypress(builder, rng, foot);
    }
    let colour = pick(rng, &[0x6c9c3e, 0x5a8f3c, 0x86a840, 0x4e8442, 0x6c9c3e, 0xd8a83a, 0xf2b4c4]);
    builder.scaled(foot, rng.f32() * TAU, between(rng, 0.8, 1.25), |builder| {
        builder.paint(Finish::Wood, BARK).lathe(Vec3::ZERO, 6, &[(0.36, 0.0), (0.22, 0.7), (0.17, 3.4)]);
        builder.paint(Finish::Leaves, colour);
        crown(builder, rng, Vec3::Y * 5.0, Vec3::splat(1.8));
        for bough in 0..3 {
            let centre = Quat::from_rotation_y(bough as f32 * TAU / 3.0) * vec3(1.25, between(rng, 3.5, 4.2), 0.0);
            crown(builder, rng, centre, vec3(1.5, 1.2, 1.5));
        }
    });
}

fn crown(builder: &mut TownBuilder, rng: &mut Rng, centre: Vec3, radii: Vec3) {
    let phase = rng.f32() * TAU;
    builder.surface([8, 5], vec2(7.5, 4.0), |u, v| {
        let out = on_sphere(u, v);
        centre + radii * out * (1.0 + 0.06 * (out * 5.0 + phase).map(f32::sin).element_sum())
    });
}

pub fn cypress(builder: &mut TownBuilder, rng: &mut Rng, foot: Vec3) {
    builder.scaled(foot, 0.0, between(rng, 0.85, 1.2), |builder| {
        builder.paint(Finish::Wood, BARK).lathe(Vec3::ZERO, 6, &[(0.2, 0.0), (0.16, 0.9)]);
        let outline = [(0.0, 0.7), (0.8, 1.2), (1.1, 2.6), (1.0, 4.6), (0.6, 7.0), (0.0, 9.2)];
        builder.paint(Finish::Leaves, 0x42763f).lathe(Vec3::ZERO, 9, &outline);
    });
}

pub fn flag(builder: &mut TownBuilder, foot: Vec3) {
    builder.paint(Finish::Gold, WHITE).lathe(foot, 5, &[(0.09, 0.0), (0.06, 4.2), (0.18, 4.35), (0.0, 4.7)]);
    // One wind blows on the whole town, however the tower is turned.
    let yaw = builder.yaw();
    builder.at(foot, -yaw, |builder| {
        builder.paint(Finish::Paint, CRIMSON).surface([8, 2], Vec2::ONE, |u, v| {
            vec3(3.4 * u, 3.4 - 0.3 * u * u + (v - 0.5) * (1.4 - 1.2 * u), 0.4 * u * (9.0 * u + yaw).sin())
        });
    });
}

/// It hangs from `top`, facing +z.
pub fn banner(builder: &mut TownBuilder, top: Vec3) {
    let cloth = [(-0.7, 0.0), (-0.7, -2.8), (0.0, -3.5), (0.7, -2.8), (0.7, 0.0)];
    builder.paint(Finish::Paint, CRIMSON).polygon(&cloth.map(|(x, y)| top + vec3(x, y, 0.0)));
    let device = [(0.0, -0.9), (-0.4, -1.6), (0.0, -2.3), (0.4, -1.6)];
    builder.paint(Finish::Gold, WHITE).polygon(&device.map(|(x, y)| top + vec3(x, y, 0.03)));
}

pub fn column(builder: &mut TownBuilder, foot: Vec3, height: f32) {
    builder.scaled(foot, 0.0, height / 10.0, |builder| {
        let base = [(0.85, 0.0), (0.85, 0.3), (0.64, 0.55)];
        let shaft = [(0.62, 3.2), (0.5, 9.0), (0.6, 9.1), (0.82, 9.65)];
        builder.paint(Finish::Marble, WHITE).lathe(Vec3::ZERO, 14, &[&base[..], &shaft].concat());
        builder.block(Vec3::Y * 9.65, vec3(1.75, 0.35, 1.75));
    });
}

/// A bowl of fire on `foot`, `size` metres tall. Returns the middle of the flame.
pub fn flame(builder: &mut TownBuilder, foot: Vec3, size: f32) -> Vec3 {
    builder.scaled(foot, 0.0, size, |builder| {
        let bowl = [(0.0, 0.0), (0.05, 0.02), (0.05, 0.35), (0.24, 0.55), (0.0, 0.5)];
        builder.paint(Finish::Paint, 0x4a3b2e).lathe(Vec3::ZERO, 8, &bowl);
        let fire = [(0.1, 0.5), (0.16, 0.64), (0.07, 0.82), (0.0, 1.05)];
        builder.paint(Finish::Paint, 0xffc040).lathe(Vec3::ZERO, 6, &fire);
    });
    foot + Vec3::Y * 0.7 * size
}

/// A winged figure in a robe who holds up a torch, on a plinth. At scale 1 she is as tall as a person.
pub fn statue(builder: &mut TownBuilder, foot: Vec3, yaw: f32, scale: f32, finish: Finish) {
    builder.scaled(foot, yaw, scale, |builder| {
        builder.paint(Finish::Marble, 0xe6ded2);
        for (height, width, thickness) in [(0.0, 1.0, 0.16), (0.16, 0.8, 0.62), (0.78, 0.94, 0.12)] {
            builder.block(Vec3::Y * height, vec3(width, thickness, width));
        }
        builder.at(Vec3::Y * 0.9, 0.0, |builder| figure(builder.paint(finish, WHITE)));
    });
}

fn figure(builder: &mut TownBuilder) {
    /// Half the body's width, at even steps from the hem to the neck.
    const WIDTHS: [f32; 13] = [0.34, 0.29, 0.26, 0.24, 0.235, 0.235, 0.22, 0.17, 0.135, 0.17, 0.195, 0.19, 0.045];
    builder.surface([48, 24], Vec2::ONE, |u, v| {
        let (sin, cos) = (u * TAU).sin_cos();
        let width = WIDTHS[(v * 12.0).floor() as usize].midpoint(WIDTHS[(v * 12.0).ceil() as usize]);
        let folds = 1.0 + (0.13 - 0.12 * v) * (12.0 * u * TAU + 5.0 * v).sin();
        vec3(width * folds * sin + 0.035 * (v * TAU).sin().min(0.5), 1.5 * v, 0.75 * width * folds * cos)
    });
    builder.limb([Vec3::Y * 1.46, Vec3::Y * 1.53, vec3(0.0, 1.6, 0.01)], [0.05, 0.042], [10, 2]);
    builder.ellipsoid(vec3(0.0, 1.66, 0.02), vec3(0.085, 0.115, 0.098), 18);
    builder.ellipsoid(vec3(0.0, 1.69, -0.015), vec3(0.097, 0.1, 0.1), 12);
    builder.ellipsoid(vec3(0.0, 1.68, -0.13), Vec3::splat(0.055), 9);
    builder.ellipsoid(vec3(0.0, 1.655, 0.113), vec3(0.013, 0.028, 0.018), 6);
    let (raised, lowered) = (vec3(-0.33, 1.93, 0.14), vec3(0.22, 0.98, 0.24));
    builder.limb([vec3(-0.13, 1.37, 0.0), vec3(-0.36, 1.52, 0.03), raised], [0.06, 0.028], [10, 8]);
    builder.limb([vec3(0.13, 1.41, 0.0), vec3(0.36, 1.12, -0.05), lowered], [0.06, 0.028], [10, 8]);
    for (side, hand) in [(-1.0, raised), (1.0, lowered)] {
        builder.ellipsoid(hand, Vec3::splat(0.042), 8);
        let (root, wrist) = (vec3(side * 0.07, 1.3, -0.1), vec3(side * 0.5, 1.85, -0.3));
        for along in (0..11).map(|feather| feather as f32 / 10.0) {
            let quill = root.lerp(wrist, along);
            let (sin, cos) = (0.15 + along * along * 0.72 * PI).sin_cos();
            let vane = vec3(side * sin, -cos, -0.2) * (0.5 + 0.15 * along);
            let (edge, flat) = (vec3(cos, side * sin, 0.0) * 0.075, Vec3::Z * 0.02);
            builder.surface([6, 5], Vec2::ONE, |u, v| {
                let point = on_sphere(u, v);
                quill + vane * (0.45 - 0.55 * point.y) + edge * point.x + flat * point.z
            });
        }
    }
    let torch = [(0.0, -0.14), (0.02, 0.1), (0.07, 0.16), (0.04, 0.17), (0.065, 0.24), (0.0, 0.42)];
    builder.paint(Finish::Gold, WHITE).lathe(raised, 10, &torch);
}
