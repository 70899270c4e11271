//! The lessons' house: two storeys, laid out so that every culling mode gives a different answer.
//!
//! It is 16 m square with storeys of 4 m, so the octree's second level parts the storeys and a quadtree never can. Its
//! walls are off that grid, so the BSP's planes are not the octree's. Every face is seen from inside its room alone,
//! which leaves it open to view from outside, like a doll's house.

use std::f32::consts::{PI, TAU};

use glam::{IVec2, Vec3, ivec2, vec3};

use super::colour::{channels, linear};
use crate::scene::{Material, Mesh, Normal, ObjectId, ObjectRuns, Objects, Scene, Vertex};

const STOREY: i32 = 4;
const DOOR_HEIGHT: i32 = 3;
/// The thickness of the floor between the storeys.
const SLAB: f32 = 0.125;
const STEPS: i32 = 16;

/// Whole metres east and south of the north-west corner.
#[derive(Clone, Copy)]
struct Rectangle(IVec2, IVec2);

const fn rectangle(west: i32, north: i32, east: i32, south: i32) -> Rectangle {
    Rectangle(ivec2(west, north), ivec2(east, south))
}

impl Rectangle {
    fn holds(self, point: IVec2) -> bool {
        (point.cmpge(self.0) & point.cmple(self.1)).all()
    }
}

struct Room {
    name: &'static str,
    plan: Rectangle,
    /// sRGB.
    paint: u32,
    /// Where a globe stands on a pedestal.
    globes: &'static [[f32; 2]],
}

struct Storey {
    name: &'static str,
    rooms: &'static [Room],
    /// Each lies along a wall.
    doors: &'static [Rectangle],
}

const STAIRS: Rectangle = rectangle(14, 8, 16, 14);

#[rustfmt::skip]
const STOREYS: [Storey; 2] = [
    Storey {
        name: "Downstairs",
        rooms: &[
            Room { name: "Hall", plan: rectangle(0, 11, 11, 16), paint: 0xe6dcc4, globes: &[[1.5, 14.5], [5.0, 12.5]] },
            Room { name: "Study", plan: rectangle(0, 5, 5, 11), paint: 0xb7c9ab, globes: &[[1.5, 6.5], [1.5, 9.5]] },
            Room { name: "Gallery", plan: rectangle(5, 5, 11, 11), paint: 0xdcb8a4, globes: &[[9.5, 6.5], [6.0, 10.0]] },
            Room { name: "Library", plan: rectangle(0, 0, 9, 5), paint: 0xabc0d2, globes: &[[1.5, 1.5], [5.5, 1.5]] },
            Room { name: "Kitchen", plan: rectangle(9, 0, 16, 5), paint: 0xe2d59e, globes: &[[10.5, 1.5], [14.5, 1.5]] },
            Room { name: "Stair hall", plan: rectangle(11, 5, 16, 16), paint: 0xcfcac4, globes: &[[12.5, 9.5]] },
        ],
        doors: &[
            rectangle(7, 11, 9, 11), rectangle(1, 11, 3, 11), rectangle(11, 13, 11, 15), rectangle(5, 7, 5, 9),
            rectangle(6, 5, 8, 5), rectangle(2, 5, 4, 5), rectangle(9, 2, 9, 4), rectangle(12, 5, 14, 5),
        ],
    },
    Storey {
        name: "Upstairs",
        rooms: &[
            Room { name: "Ballroom", plan: rectangle(0, 9, 11, 16), paint: 0xd3bcd0, globes: &[[2.5, 13.5], [6.5, 10.5], [9.5, 13.5]] },
            Room { name: "Bedroom", plan: rectangle(0, 0, 6, 9), paint: 0xafcfc8, globes: &[[1.5, 1.5], [2.5, 6.5]] },
            Room { name: "Music room", plan: rectangle(6, 0, 11, 9), paint: 0xe0c49c, globes: &[[7.0, 1.5], [9.5, 5.0]] },
            Room { name: "Nursery", plan: rectangle(11, 0, 16, 5), paint: 0xdcb4b4, globes: &[[14.5, 1.5]] },
            Room { name: "Landing", plan: rectangle(11, 5, 16, 16), paint: 0xcfcac4, globes: &[] },
        ],
        doors: &[
            rectangle(11, 10, 11, 12), rectangle(11, 6, 11, 8), rectangle(12, 5, 14, 5), rectangle(6, 3, 6, 5),
            rectangle(3, 9, 5, 9),
        ],
    },
];

#[derive(Clone, Copy)]
enum Finish {
    Plaster,
    Boards,
    Marble,
    Brass,
}

const FINISHES: [(&str, u32); 4] =
    [("Plaster", 0xffffff), ("Boards", 0xb9a48a), ("Marble", 0xeeeeea), ("Brass", 0xd2a04a)];
const UNTINTED: u32 = 0xffffff;

/// Its north-west corner is at the origin.
pub fn generate() -> Scene {
    let mut house = HouseBuilder::default();
    for (storey, floor) in STOREYS.iter().zip([0, STOREY]) {
        for room in storey.rooms {
            let name = format!("{}/{}", storey.name, room.name);
            house.floor_and_ceiling(room.plan, floor);
            house.walls(room, floor, storey.doors);
            house.end_object(name.clone());
            for (number, &[x, z]) in (1..).zip(room.globes) {
                house.globe(vec3(x, floor as f32, z));
                house.end_object(format!("{name}/Globe {number}"));
            }
        }
    }
    house.stairs();
    house.end_object("Stairs".into());

    let material = |(name, colour): (&str, u32)| Material {
        name: name.into(),
        colour: linear(colour),
        two_sided: false,
        ..Material::default()
    };
    let mesh = Mesh { materials: FINISHES.map(material).into(), ..house.mesh };
    Scene::of_objects(mesh, Objects { names: house.names.into(), triangles: house.objects })
}

fn at_height(place: IVec2, height: f32) -> Vec3 {
    vec3(place.x as f32, height, place.y as f32)
}

#[derive(Default)]
struct HouseBuilder {
    mesh: Mesh,
    names: Vec<Box<str>>,
    objects: ObjectRuns,
}

impl HouseBuilder {
    /// Names all that has been built since the last object.
    fn end_object(&mut self, name: String) {
        self.objects.extend_to(self.mesh.triangles.len(), Some(ObjectId(self.names.len() as u32)));
        self.names.push(name.into());
    }

    /// Each corner has a position and a normal.
    fn quad(&mut self, corners: [(Vec3, Vec3); 4], finish: Finish, tint: u32) {
        let first = self.mesh.vertices.len() as u32;
        self.mesh.vertices.extend(corners.map(|(position, normal)| Vertex {
            normal: Normal::new(normal),
            colour: channels(tint),
            material: finish as u32,
            ..Vertex::at(position)
        }));
        self.mesh.triangles.extend([[0, 1, 2], [0, 2, 3]].map(|corners| corners.map(|corner| first + corner)));
    }

    /// A parallelogram that faces along `across` × `up`.
    fn panel(&mut self, corner: Vec3, across: Vec3, up: Vec3, finish: Finish, tint: u32) {
        let corners = [corner, corner + across, corner + across + up, corner + up];
        self.quad(corners.map(|corner| (corner, across.cross(up))), finish, tint);
    }

    /// In tiles of a metre, so that a cell's contents hardly reach out of it.
    fn floor_and_ceiling(&mut self, Rectangle(low, high): Rectangle, floor: i32) {
        for tile in (low.y..high.y).flat_map(|z| (low.x..high.x).map(move |x| ivec2(x, z))) {
            let is_stairwell = STAIRS.holds(tile) && STAIRS.holds(tile + 1);
            if floor == 0 || !is_stairwell {
                let tint = if tile.element_sum() % 2 == 0 { UNTINTED } else { 0xeeeeee };
                self.panel(at_height(tile, floor as f32), Vec3::Z, Vec3::X, Finish::Boards, tint);
            }
            if floor > 0 || !is_stairwell {
                self.panel(
                    at_height(tile, (floor + STOREY) as f32 - SLAB),
                    Vec3::X,
                    Vec3::Z,
                    Finish::Plaster,
                    UNTINTED,
                );
            }
        }
    }

    fn walls(&mut self, room: &Room, floor: i32, doors: &[Rectangle]) {
        for [from, to] in metres_around(room.plan) {
            let is_door = doors.iter().any(|door| door.holds(from) && door.holds(to));
            for row in if is_door { DOOR_HEIGHT } else { 0 }..STOREY {
                let corner = at_height(from, (floor + row) as f32);
                self.panel(corner, at_height(to - from, 0.0), Vec3::Y, Finish::Plaster, room.paint);
            }
        }
    }

    /// A box with no underside.
    fn block(&mut self, low: Vec3, size: Vec3, finish: Finish) {
        let [x, y, z] = Vec3::AXES.map(|axis| axis * size);
        for (corner, across) in [(low + z, x), (low + z + x, -z), (low + x, -x), (low, z)] {
            self.panel(corner, across, y, finish, UNTINTED);
        }
        self.panel(low + y, z, x, finish, UNTINTED);
    }

    fn globe(&mut self, foot: Vec3) {
        const SIDES: u32 = 14;
        const RINGS: u32 = 8;
        self.block(foot - vec3(0.25, 0.0, 0.25), vec3(0.5, 0.9, 0.5), Finish::Marble);
        let point = |[side, ring]: [u32; 2]| {
            let (sin, cos) = (TAU * (side % SIDES) as f32 / SIDES as f32).sin_cos();
            let (radius, down) = (PI * ring as f32 / RINGS as f32).sin_cos();
            let normal = vec3(radius.max(0.0) * sin, -down, radius.max(0.0) * cos);
            (foot + Vec3::Y * 1.28 + normal * 0.4, normal)
        };
        for (side, ring) in (0..RINGS).flat_map(|ring| (0..SIDES).map(move |side| (side, ring))) {
            let corners = [[side, ring], [side + 1, ring], [side + 1, ring + 1], [side, ring + 1]];
            self.quad(corners.map(point), Finish::Brass, UNTINTED);
        }
    }

    /// They rise to the north.
    fn stairs(&mut self) {
        let Rectangle(low, high) = STAIRS;
        let (tread, riser) = ((high.y - low.y) as f32 / STEPS as f32, STOREY as f32 / STEPS as f32);
        for step in 0..STEPS {
            let size = vec3((high.x - low.x) as f32, (STEPS - step) as f32 * riser, tread);
            self.block(at_height(low, 0.0) + Vec3::Z * tread * step as f32, size, Finish::Marble);
        }
        // The edge of the stairwell, which closes the gap between the ceiling and the floor above.
        for [from, to] in metres_around(STAIRS).filter(|[from, to]| from.x.min(to.x) < high.x) {
            let corner = at_height(from, STOREY as f32 - SLAB);
            self.panel(corner, at_height(to - from, 0.0), Vec3::Y * SLAB, Finish::Plaster, UNTINTED);
        }
    }
}

/// Each metre of its outline, clockwise from above, so that a panel on it faces in.
fn metres_around(Rectangle(low, high): Rectangle) -> impl Iterator<Item = [IVec2; 2]> {
    let corners = [low, ivec2(high.x, low.y), high, ivec2(low.x, high.y), low];
    (0..4).flat_map(move |side| {
        let (from, along) = (corners[side], corners[side + 1] - corners[side]);
        (0..along.abs().max_element()).map(move |metre| [metre, metre + 1].map(|end| from + along.signum() * end))
    })
}
