//! A domed temple on a podium in a pool, with a closed hall that has one door.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use glam::{Vec2, Vec3, vec2, vec3};

use super::builder::TownBuilder;
use super::finish::{Finish, WHITE};
use super::{POOL, ornament};

const CENTRE: Vec3 = vec3(0.0, 0.0, -28.5);
const PODIUM: Vec2 = vec2(13.0, 15.0);
const FLOOR: f32 = 2.0;
/// Half the hall's width, inside and outside. It is square.
const HALL: f32 = 7.5;
const SHELL: f32 = 8.5;
const HEIGHT: f32 = 10.5;
/// Half the door's width, and its height.
const DOOR: Vec2 = vec2(1.5, 6.0);

pub fn build(builder: &mut TownBuilder) {
    pool(builder);
    builder.paint(Finish::Marble, 0xeee6d8).block(CENTRE, vec3(2.0 * PODIUM.x, FLOOR - 0.05, 2.0 * PODIUM.y));
    builder.at(CENTRE + Vec3::Y * FLOOR, 0.0, |builder| {
        colonnade(builder);
        builder.at(Vec3::Y * HEIGHT, 0.0, roof);
        builder.paint(Finish::Plaster, 0xf0c9a0).sides(Vec3::ZERO, Vec2::splat(SHELL), |builder, side, half| {
            wall(builder, half, side == 0);
        });
        doorway(builder);
        builder.indoors(16.0, hall);
    });
}

fn pool(builder: &mut TownBuilder) {
    let size = POOL.max - POOL.min;
    builder.paint(Finish::Water, WHITE).wall(vec3(POOL.min.x, 0.3, POOL.min.y), Vec3::Z * size.y, Vec3::X * size.x);
    builder.paint(Finish::Marble, WHITE).sides(POOL.centre(), size * 0.5, |builder, _, half| {
        builder.block(Vec3::X * 0.4, vec3(2.0 * half, 0.42, 0.8));
    });
    // A causeway, then a flight of steps.
    let (front, shore) = (CENTRE.z + PODIUM.y, POOL.max.y + 1.0);
    builder.block(Vec3::Z * (shore + 0.3), vec3(8.0, 0.24, 0.6));
    builder.block(Vec3::Z * front.midpoint(shore), vec3(8.0, 0.48, shore - front));
    for step in 0..7 {
        let foot = vec3(0.0, 0.48, front + 0.25 + 0.5 * step as f32);
        builder.block(foot, vec3(8.0, (FLOOR - 0.55) * (7 - step) as f32 / 7.0, 0.5));
    }
    for side in [-1.0, 1.0] {
        ornament::statue(builder, vec3(side * 6.5, 0.0, shore + 1.2), 0.0, 2.3, Finish::Marble);
    }
}

fn colonnade(builder: &mut TownBuilder) {
    builder.sides(Vec3::Y * -0.05, PODIUM - 1.3, |builder, side, half| {
        let bays = if side % 2 == 0 { 7 } else { 8 };
        for i in 0..bays {
            ornament::column(builder, Vec3::X * half * (2.0 * i as f32 / bays as f32 - 1.0), HEIGHT + 0.05);
        }
    });
}

fn roof(builder: &mut TownBuilder) {
    const RISE: f32 = 4.2;
    let slab = |extra: f32, height: f32| vec3(2.0 * PODIUM.x + extra, height, 2.0 * PODIUM.y + extra);
    builder.paint(Finish::Marble, WHITE).block(Vec3::Y * 0.001, slab(-1.0, 0.7));
    builder.paint(Finish::Plaster, 0x3f6fa8).block(Vec3::Y * 0.7, slab(-1.3, 0.8));
    builder.paint(Finish::Marble, WHITE).block(Vec3::Y * 1.5, slab(0.2, 0.4));
    builder.at(Vec3::Y * 1.9, FRAC_PI_2, |builder| {
        builder.paint(Finish::Terracotta, WHITE).roof(Vec3::ZERO, vec2(PODIUM.y, PODIUM.x), RISE, 0.0);
    });
    for yaw in [0.0, PI] {
        builder.at(Vec3::Y * 1.9, yaw, |builder| {
            let gable = |scale: f32, z: f32| {
                [(-PODIUM.x, -1.3), (PODIUM.x, -1.3), (0.0, RISE - 1.3)]
                    .map(|(x, y)| vec3(x * scale, y * scale + 1.3, PODIUM.y + z))
            };
            builder.paint(Finish::Marble, WHITE).polygon(&gable(1.0, -0.3));
            builder.paint(Finish::Plaster, 0x3f6fa8).polygon(&gable(0.7, -0.25));
            builder.paint(Finish::Gold, WHITE).ellipsoid(vec3(0.0, 1.6, PODIUM.y - 0.25), vec3(1.0, 1.0, 0.25), 15);
        });
    }
    builder.at(Vec3::Y * 3.0, 0.0, dome);
}

fn dome(builder: &mut TownBuilder) {
    const RADIUS: f32 = 7.4;
    const DRUM: f32 = 9.0;
    let drum = [(8.3, 0.0), (8.3, 3.6), (7.0, 3.6), (7.0, 8.2), (8.3, 8.2), (8.4, DRUM), (RADIUS, DRUM)];
    builder.paint(Finish::Marble, WHITE).lathe(Vec3::ZERO, 32, &drum);
    let curve = |v: f32| Vec2::from_angle(v * 1.42) * vec2(RADIUS, 1.2 * RADIUS);
    let profile: Vec<_> = (0..=10).map(|i| curve(i as f32 / 10.0).into()).collect();
    builder.paint(Finish::Copper, WHITE).lathe(Vec3::Y * DRUM, 32, &profile);
    for i in 0..16 {
        builder.at(Vec3::ZERO, i as f32 * TAU / 16.0, |builder| {
            ornament::column(builder, vec3(0.0, 3.6, 7.8), 4.6);
            builder.paint(Finish::Gold, WHITE).surface([2, 10], Vec2::ONE, |u, v| {
                let out = curve(v) * (1.025 - 0.05 * (u - 0.5).abs());
                vec3((u - 0.5) * 0.4, DRUM + out.y, out.x)
            });
        });
        builder.at(Vec3::ZERO, (i as f32 + 0.5) * TAU / 16.0, |builder| {
            builder.paint(Finish::Window, WHITE).decal(vec3(0.0, 4.4, 7.05), vec2(1.2, 2.8), 1.0);
        });
    }
    let top = Vec3::Y * (DRUM + curve(1.0).y - 0.2);
    builder.paint(Finish::Marble, WHITE).lathe(top, 12, &[(1.6, 0.0), (1.6, 0.4), (1.1, 0.4), (1.1, 2.2), (1.5, 2.4)]);
    builder.paint(Finish::Gold, WHITE).lathe(top, 12, &[(1.5, 2.4), (1.1, 3.2), (0.25, 3.9), (0.0, 6.5)]);
}

/// A wall that faces +z, in panels that meet the door's edges at their corners.
fn wall(builder: &mut TownBuilder, half: f32, has_door: bool) {
    let (columns, rows) = ([-half, -4.5, -DOOR.x, DOOR.x, 4.5, half], [0.0, 3.0, DOOR.y, HEIGHT]);
    for (x, y) in columns.windows(2).flat_map(|x| rows.windows(2).map(move |y| (x, y))) {
        if !(has_door && x[0] == -DOOR.x && y[1] <= DOOR.y) {
            builder.panel(vec3(x[0], y[0], 0.0), Vec3::X * (x[1] - x[0]), Vec3::Y * (y[1] - y[0]), [1, 1]);
        }
    }
}

fn doorway(builder: &mut TownBuilder) {
    let (through, across, up) = (Vec3::Z * (SHELL - HALL), Vec3::X * 2.0 * DOOR.x, Vec3::Y * DOOR.y);
    let corner = vec3(-DOOR.x, 0.0, HALL);
    builder.paint(Finish::Marble, WHITE).wall(corner + through, -through, up);
    builder.wall(corner + across, through, up);
    builder.wall(corner + up, across, through);
    builder.wall(corner, through, across);
    builder.paint(Finish::Gold, WHITE).block(vec3(0.0, DOOR.y + 0.1, SHELL + 0.1), vec3(4.4, 0.6, 0.3));
    for x in [-4.6, 4.6] {
        ornament::banner(builder, vec3(x, 7.5, SHELL + 0.05));
    }
}

fn hall(builder: &mut TownBuilder) -> Vec<Vec3> {
    let corner = vec3(-HALL, 0.0, -HALL);
    let (x, z) = (Vec3::X * 2.0 * HALL, Vec3::Z * 2.0 * HALL);
    builder.paint(Finish::Mosaic, WHITE).wall(corner, z, x);
    builder.paint(Finish::Mosaic, 0xc0c8e0).wall(corner + Vec3::Y * (HEIGHT - 0.05), x, z);
    builder.sides(Vec3::ZERO, Vec2::splat(HALL), |builder, side, half| {
        builder.at(Vec3::ZERO, PI, |builder| {
            wall(builder.paint(Finish::Plaster, 0xd9765a), half, side == 0);
            for x in [-3.0, 3.0] {
                ornament::banner(builder, vec3(x, 8.0, 0.05));
            }
        });
    });
    ornament::statue(builder, vec3(0.0, 0.0, -4.2), 0.0, 2.8, Finish::Gold);
    let mut lamps = vec![vec3(0.0, 5.0, 3.0)];
    for x in [-1.0, 1.0] {
        for z in [-5.0, 0.0, 5.0] {
            ornament::column(builder, vec3(x * 5.4, 0.0, z), HEIGHT - 0.05);
        }
        lamps.push(ornament::flame(builder, vec3(x * 3.0, 0.0, -1.5), 1.8));
    }
    lamps
}
