//! The guided lessons, as data. Each freezes an eye in a sample, and looks on from outside at what was chosen for it.

use glam::{DVec3, dvec3};

use crate::config::{Background, Settings, typed};
use crate::navigation::Camera;
use crate::world::World;

pub(super) struct Lesson {
    /// For `--lesson`.
    pub name: &'static str,
    pub title: &'static str,
    pub caption: &'static str,
    /// What to try with the control.
    pub exercise: &'static str,
    /// The one setting that matters.
    pub control: &'static str,
    /// Over the defaults, as `--set` takes them. One of them names the sample.
    settings: &'static [(&'static str, &'static str)],
    /// The eye that detail and culling are chosen for, and what it looks at.
    observer: [DVec3; 2],
    /// Where that is watched from.
    onlooker: [DVec3; 2],
}

const ON_A_RIDGE: [DVec3; 2] = [dvec3(6000.0, 1900.0, 11_500.0), dvec3(9000.0, 1000.0, 6000.0)];
const OVER_THE_HILLS: [DVec3; 2] = [dvec3(7000.0, 9000.0, 18_000.0), dvec3(7000.0, 0.0, 11_800.0)];
/// Looking a little down, so that the view passes under the upper storey.
const IN_THE_HALL: [DVec3; 2] = [dvec3(8.6, 1.65, 15.2), dvec3(6.0, -1.2, 4.0)];
const BY_THE_HOUSE: [DVec3; 2] = [dvec3(26.0, 19.0, 34.0), dvec3(8.0, 0.0, 9.0)];
const OVER_THE_HOUSE: [DVec3; 2] = [dvec3(16.5, 30.0, 30.0), dvec3(8.0, -1.5, 9.5)];

pub(super) const LESSONS: &[Lesson] = &[
    Lesson {
        name: "height-test",
        title: "BilLOD: the height test",
        caption: "Each square is a node of the terrain's quadtree, coloured by its size. A node splits while the height that its triangles \
            leave out would look larger than the pixel error from the white dot. So rough ground splits, and smooth \
            ground stays coarse even near by.",
        exercise: "Lower the pixel error, and see the ridges split first.",
        control: "detail.pixel_error",
        settings: &[
            ("sample", "hills"),
            ("style", "nodes"),
            ("culling", "none"),
            ("normal_test", "false"),
            ("pixel_error", "24"),
        ],
        observer: ON_A_RIDGE,
        onlooker: OVER_THE_HILLS,
    },
    Lesson {
        name: "normal-test",
        title: "BilLOD: the normal test",
        caption: "All the ground near the white dot is at full detail. Farther out, a node splits only where it \
            bends away from its parent, and the sharper the bend, the farther out it splits. This test keeps \
            creases, but bounds no error.",
        exercise: "Raise the far threshold, and see detail run out along ridges and valleys.",
        control: "detail.far",
        settings: &[
            ("sample", "hills"),
            ("style", "nodes"),
            ("culling", "none"),
            ("height_test", "false"),
            ("near", "10"),
            ("far", "100"),
        ],
        observer: ON_A_RIDGE,
        onlooker: OVER_THE_HILLS,
    },
    Lesson {
        name: "quadtree",
        title: "The quadtree",
        caption: "The ground plan is quartered again and again, and each column is tested against the view from the \
            white dot. One test drops a whole column. But a column runs from floor to roof, so the rooms upstairs are \
            drawn too, although the view passes under them.",
        exercise: "Deepen the tree: there are more tests, and fewer triangles.",
        control: "tree.depth",
        settings: &[("sample", "house"), ("culling", "quadtree"), ("overlay", "on"), ("depth", "2"), ("fov", "40")],
        observer: IN_THE_HALL,
        onlooker: BY_THE_HOUSE,
    },
    Lesson {
        name: "octree",
        title: "The octree",
        caption: "Each cell is halved in height as well, into eight cubes. With the same view as the quadtree had, the \
            whole upper storey is now dropped. Neither tree knows of walls: the rooms behind them are still drawn.",
        exercise: "Change between the octree and the quadtree, and compare the triangles.",
        control: "scene.culling",
        settings: &[("sample", "house"), ("culling", "octree"), ("overlay", "on"), ("depth", "2"), ("fov", "40")],
        observer: IN_THE_HALL,
        onlooker: BY_THE_HOUSE,
    },
    Lesson {
        name: "bsp",
        title: "The BSP",
        caption: "Space is split along the planes of the walls, and each arrow points to a plane's front. Nothing \
            beyond a plane can hide anything on the eye's side of it. So taking the eye's side first, at every node, \
            gives the regions in order from near to far.",
        exercise: "Show one level at a time, and follow the order in the tree.",
        control: "scene.planes_shown",
        settings: &[
            ("sample", "house"),
            ("culling", "bsp"),
            ("overlay", "on"),
            ("fov", "40"),
            // The globes' many faces would offer slanted planes, and one storey's regions are easier to tell apart.
            ("isolate", "Downstairs"),
            ("hide_materials", r#"["Brass", "Marble"]"#),
            ("leaf_faces", "60"),
            ("candidates", "256"),
        ],
        observer: IN_THE_HALL,
        onlooker: OVER_THE_HOUSE,
    },
    Lesson {
        name: "portals",
        title: "Portals",
        caption: "Sight starts in the room of the white dot, and leaves it only through doorways. Each doorway narrows \
            the view, and the next room is tested against what is left. Rooms that sight never reaches cost nothing.",
        exercise: "Change between portals and the octree, and compare the triangles.",
        control: "scene.culling",
        settings: &[("sample", "house"), ("culling", "portal"), ("overlay", "on"), ("fov", "40")],
        observer: IN_THE_HALL,
        onlooker: OVER_THE_HOUSE,
    },
];

impl Lesson {
    pub fn named(name: &str) -> Result<&'static Self, String> {
        LESSONS.iter().find(|lesson| typed::name(lesson.name) == typed::name(name)).ok_or_else(|| {
            let names = Vec::from_iter(LESSONS.iter().map(|lesson| lesson.name));
            format!("the lessons are {}", names.join(", "))
        })
    }

    /// Of the user's settings it keeps the keys, the mouse and the window, and nothing that changes the picture.
    pub fn settings(&self, user: &Settings) -> Settings {
        let Settings { keys, window, memory, camera, .. } = user.clone();
        let mut settings = Settings { keys, window, memory, ..Settings::default() };
        settings.camera.mouse_sensitivity = camera.mouse_sensitivity;
        settings.camera.invert_mouse = camera.invert_mouse;
        // Shadows, haze and a sky would only hide what there is to see.
        settings.light.background = Background::Black;
        settings.light.shadows = false;
        settings.light.haze = 0.0;
        for (name, value) in self.settings {
            settings.set(name, value).expect("the lessons' settings are valid");
        }
        settings
    }

    /// Freezes its eye in a world that shows its sample. Unless the camera `is_aimed`, it looks on from its own place.
    pub fn freeze(&self, world: &mut World, is_aimed: bool) {
        if !is_aimed {
            let [eye, target] = self.onlooker;
            world.aim(Some(eye), Some(target));
        }
        let [eye, target] = self.observer;
        world.frozen = Some(Camera::looking_at(eye, target));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Culling, guide};
    use crate::world::{Content, Stats};

    fn world_of(lesson: &Lesson) -> World {
        let settings = lesson.settings(&Settings::default());
        let content = Content::open(&[], &settings, &|_| ()).unwrap();
        let mut world = World::headless(settings, content);
        lesson.freeze(&mut world, false);
        world
    }

    fn stats(world: &mut World) -> Stats {
        world.settle().unwrap().main().stats.clone()
    }

    #[test]
    fn each_lessons_control_changes_what_is_shown() {
        for (lesson, other) in LESSONS.iter().zip(["4", "1500", "3", "quadtree", "2", "octree"]) {
            let world = &mut world_of(lesson);
            let setting = guide::find(lesson.control).unwrap();
            assert!((setting.control.applies)(&world.settings), "{} has no control", lesson.name);
            let shown = |world: &mut World| {
                let frame = world.settle().unwrap();
                let Stats { terrain_triangles, scene_triangles, .. } = frame.main().stats;
                (terrain_triangles + scene_triangles, frame.main().debug.bsp_leaves.len())
            };
            let before = shown(world);
            world.settings.set(lesson.control, other).unwrap();
            assert!(before.0 > 0 && shown(world) != before, "{}: {before:?}", lesson.name);
        }
    }

    #[test]
    fn in_the_house_each_mode_draws_less_than_the_last() {
        let world = &mut world_of(Lesson::named("Octree").unwrap());
        let triangles = [Culling::None, Culling::Quadtree, Culling::Octree, Culling::Portal].map(|culling| {
            world.settings.scene.culling = culling;
            let stats = stats(world);
            assert_eq!(stats.culling, culling);
            stats.scene_triangles
        });
        let [all, quadtree, octree, portals] = triangles;
        assert!(quadtree < all * 9 / 10 && octree < quadtree * 6 / 10 && portals < octree / 4, "{triangles:?}");

        // As the captions say, the quadtree draws the upper storey and the octree none of it.
        for (culling, draws_upstairs) in [(Culling::Quadtree, true), (Culling::Octree, false)] {
            world.settings.scene.culling = culling;
            let frame = world.settle().unwrap();
            let meshes = frame.main().models[0].meshes.iter();
            let mut corners = meshes.flat_map(|mesh| mesh.triangles.clone().flat_map(|i| mesh.scene.corners(i)));
            assert_eq!(corners.any(|corner| corner.y > 4.5), draws_upstairs, "{culling:?}");
        }
    }

    #[test]
    fn the_houses_rooms_are_found_although_its_walls_are_open_from_behind() {
        let world = &mut world_of(Lesson::named("portals").unwrap());
        let lines = world.settle().unwrap().main().debug.lines.len();
        let model = crate::world::tests::first_model(world);
        let rooms = model.main().rooms.as_ref().unwrap().rooms();
        let has_room = |low: [f32; 3], high: [f32; 3]| {
            rooms.iter().any(|room| room.min.abs_diff_eq(low.into(), 0.2) && room.max.abs_diff_eq(high.into(), 0.2))
        };
        assert!(has_room([0.0, 0.0, 5.0], [5.0, 4.0, 11.0]) && has_room([0.0, 4.0, 0.0], [6.0, 8.0, 9.0]), "{rooms:?}");
        let roomy = rooms.iter().filter(|room| room.size().min_element() > 2.0).count();
        assert!((10..=12).contains(&roomy) && (120..250).contains(&lines), "{roomy} rooms, {lines} lines");
    }

    #[test]
    fn the_bsps_regions_are_numbered_from_the_eyes_own_outwards() {
        let world = &mut world_of(Lesson::named("bsp").unwrap());
        let eye = world.frozen.unwrap().eye.as_vec3();
        let model = world.settle().map(|_| crate::world::tests::first_model(world)).unwrap();
        let root = &model.main().bsp.as_ref().unwrap().dividers(1)[0];
        let is_behind = |point: glam::Vec3| root.normal.dot(point - root.polygon[0]) < 0.0;
        let regions = world.settle().unwrap().main().debug.bsp_leaves.clone();
        assert!(regions.len() > 4 && regions.iter().filter_map(|region| region.order).is_sorted());
        assert!(regions.iter().all(|region| region.centre.is_none_or(|centre| is_behind(centre) == region.path[0])));
        assert!(regions.is_sorted_by_key(|region| region.path[0] != is_behind(eye)));
    }
}
