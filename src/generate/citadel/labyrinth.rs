//! The stairs down from the square, and the maze below. Its only opening is the stairwell.

use std::f32::consts::{FRAC_PI_2, PI};

use fastrand::Rng;
use glam::{IVec2, Vec2, Vec3, ivec2, vec2, vec3};

use super::builder::TownBuilder;
use super::finish::{Finish, WHITE};
use super::{Plot, STAIRWELL, ornament};

/// The part of the stairwell that is open above.
pub const OPENING: Plot = Plot { min: vec2(STAIRWELL.min.x, 19.5), max: STAIRWELL.max };

/// The maze is a square of tiles, each solid or open. Those with two odd coordinates are its rooms.
const TILES: i32 = 23;
const TILE: f32 = 3.0;
const ENTRANCE: IVec2 = ivec2(17, TILES - 1);
const HALL: IVec2 = IVec2::splat(TILES / 2);
const FLOOR: f32 = -6.75;
const HEIGHT: f32 = 3.0;
const STEPS: u32 = 36;
/// The tunnel's ceiling where it starts.
const LINTEL: f32 = -1.25;
/// In the order of [`TownBuilder::sides`].
const NEIGHBOURS: [IVec2; 4] = [IVec2::Y, IVec2::X, IVec2::NEG_Y, IVec2::NEG_X];

/// Returns the way from the top of the stairs to the hall.
pub fn build(builder: &mut TownBuilder, rng: &mut Rng) -> Vec<Vec3> {
    let maze = Maze::dig(rng);
    builder.at(OPENING.centre(), 0.0, pavilion);
    builder.indoors(9.0, |builder| {
        let mut lamps = stairs(builder);
        for tile in (0..TILES * TILES).map(|i| ivec2(i % TILES, i / TILES)).filter(|&tile| maze.is_open(tile)) {
            lamps.extend(maze.build_tile(builder, rng, tile));
        }
        ornament::statue(builder, centre(HALL), 0.0, 0.9, Finish::Gold);
        for (x, z) in [(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)] {
            ornament::column(builder, centre(HALL) + vec3(x, 0.0, z) * 4.5, HEIGHT);
            lamps.push(ornament::flame(builder, centre(HALL) + vec3(x, 0.0, z) * 1.5, 1.2));
        }
        lamps
    });
    let x = STAIRWELL.centre().x;
    let flight = [vec3(x, 0.0, STAIRWELL.max.y + 0.5), vec3(x, FLOOR, STAIRWELL.min.y - 0.5)];
    flight.into_iter().chain(maze.way_in.into_iter().map(centre)).collect()
}

fn centre(tile: IVec2) -> Vec3 {
    let offset = (tile - ENTRANCE).as_vec2() * TILE;
    vec3(STAIRWELL.centre().x + offset.x, FLOOR, STAIRWELL.min.y - TILE * 0.5 + offset.y)
}

fn in_hall(tile: IVec2) -> bool {
    tile.chebyshev_distance(HALL) <= 2
}

struct Maze {
    open: [[bool; TILES as usize]; TILES as usize],
    /// Rooms from the entrance to the first one in the hall.
    way_in: Vec<IVec2>,
}

impl Maze {
    /// A randomised depth-first search, whose stack is the way back to the entrance.
    fn dig(rng: &mut Rng) -> Self {
        let mut maze = Self { open: Default::default(), way_in: Vec::new() };
        let mut stack = vec![ENTRANCE - IVec2::Y];
        maze.clear(ENTRANCE);
        while let Some(&room) = stack.last() {
            maze.clear(room);
            if in_hall(room) && maze.way_in.is_empty() {
                maze.way_in.clone_from(&stack);
            }
            let undug = |&next: &IVec2| next.min_element() > 0 && next.max_element() < TILES && !maze.is_open(next);
            let choices: Vec<_> = NEIGHBOURS.iter().map(|&step| room + 2 * step).filter(undug).collect();
            if choices.is_empty() {
                stack.pop();
            } else {
                let next = super::pick(rng, &choices);
                maze.clear((room + next) / 2);
                stack.push(next);
            }
        }
        (0..25).for_each(|i| maze.clear(HALL + ivec2(i % 5, i / 5) - 2));
        maze
    }

    fn clear(&mut self, tile: IVec2) {
        self.open[tile.y as usize][tile.x as usize] = true;
    }

    /// Beyond the entrance are the stairs, which count as open.
    fn is_open(&self, tile: IVec2) -> bool {
        self.open.get(tile.y as usize).is_none_or(|row| row[tile.x as usize])
    }

    /// Returns its torch, if it has one.
    fn build_tile(&self, builder: &mut TownBuilder, rng: &mut Rng, tile: IVec2) -> Option<Vec3> {
        let (x, z, up) = (Vec3::X * TILE, Vec3::Z * TILE, Vec3::Y * HEIGHT);
        let corner = centre(tile) - (x + z) * 0.5;
        let floor = if in_hall(tile) { Finish::Mosaic } else { Finish::Flagstones };
        builder.paint(floor, WHITE).panel(corner, z, x, [2, 2]);
        builder.paint(Finish::Stone, 0xd8d0c8).panel(corner + up, x, z, [2, 2]);
        let is_room = tile % 2 == IVec2::ONE;
        let mut torch = None;
        let wants_torch = is_room && rng.f32() < 0.7;
        for step in NEIGHBOURS.into_iter().filter(|&step| !self.is_open(tile + step)) {
            let out = vec3(step.x as f32, 0.0, step.y as f32);
            let middle = centre(tile) + out * TILE * 0.5;
            let across = out.cross(Vec3::Y) * TILE;
            builder.paint(Finish::Stone, WHITE).panel(middle - across * 0.5, across, up, [2, 2]);
            if wants_torch && torch.is_none() {
                torch = Some(ornament::flame(builder, middle - out * 0.1 + Vec3::Y * 1.7, 0.7) - out * 0.2);
            }
        }
        if !is_room && !in_hall(tile) {
            builder.at(centre(tile), if tile.x % 2 == 0 { FRAC_PI_2 } else { 0.0 }, |builder| {
                builder.paint(Finish::Stone, 0xf0e0d0).arch(Vec3::Y * 1.55, 1.25, HEIGHT - 1.55, 0.5);
                for x in [-1.375, 1.375] {
                    builder.block(Vec3::X * x, vec3(0.25, HEIGHT, 0.5));
                }
            });
        }
        torch
    }
}

/// Returns its lamps, which include the daylight at the top.
fn stairs(builder: &mut TownBuilder) -> Vec<Vec3> {
    let Plot { min: Vec2 { x: west, y: bottom }, max: Vec2 { x: east, y: top } } = STAIRWELL;
    let across = Vec3::X * (east - west);
    let mouth = OPENING.min.y;
    let nose = |step: u32| vec3(west, 0.0, top).lerp(vec3(west, FLOOR, bottom), step as f32 / STEPS as f32);
    for (upper, lower) in (0..STEPS).map(|step| (nose(step), nose(step + 1))) {
        let heel = upper.with_y(lower.y);
        builder.paint(Finish::Flagstones, 0xd0c8c0).polygon(&[upper, upper + across, heel + across, heel]);
        builder.paint(Finish::Flagstones, WHITE).polygon(&[lower, heel, heel + across, lower + across]);
    }
    builder.paint(Finish::Stone, WHITE);
    let (lintel, ceiling) = (vec3(west, LINTEL, mouth), vec3(west, FLOOR + HEIGHT, bottom));
    builder.panel(lintel, across, Vec3::NEG_Y * LINTEL, [2, 1]);
    builder.panel(ceiling, across, lintel - ceiling, [2, 2]);
    let open = [(FLOOR, top), (FLOOR, mouth), (LINTEL, mouth), (0.0, mouth), (0.0, top)];
    let covered = [(FLOOR, mouth), (FLOOR, bottom), (ceiling.y, bottom), (LINTEL, mouth)];
    for outline in [&open[..], &covered] {
        builder.polygon(&Vec::from_iter(outline.iter().map(|&(y, z)| vec3(west, y, z))));
        builder.polygon(&Vec::from_iter(outline.iter().rev().map(|&(y, z)| vec3(east, y, z))));
    }
    let x = west.midpoint(east);
    let torch = ornament::flame(builder, vec3(west + 0.1, -3.6, 17.0), 0.7);
    vec![vec3(x, 1.5, top - 1.0), vec3(x, 0.5, mouth + 3.0), torch]
}

/// A roof on columns over the opening, with a railing on three sides.
fn pavilion(builder: &mut TownBuilder) {
    let half = (OPENING.max - OPENING.min) * 0.5 + 0.6;
    builder.sides(Vec3::ZERO, half, |builder, side, half| {
        ornament::column(builder, Vec3::X * half, 3.6);
        builder.block(vec3(0.25, 3.6, 0.0), vec3(2.0 * half, 0.5, 0.5));
        if side != 0 {
            builder.block(Vec3::ZERO, vec3(2.0 * half, 0.25, 0.4));
            builder.paint(Finish::Railing, WHITE).decal(Vec3::Y * 0.25, vec2(2.0 * half, 1.0), (2.0 * half).round());
        }
        if side % 2 == 1 {
            ornament::column(builder, Vec3::ZERO, 3.6);
        }
    });
    builder.at(Vec3::Y * 4.0, PI * 0.5, |builder| {
        builder.paint(Finish::Copper, WHITE).roof(Vec3::ZERO, vec2(half.y, half.x) + 0.6, 1.6, half.x + 0.6);
    });
}
