//! Joins, seams and poles, against every terrain's own triangles in double precision.

use glam::{DAffine2, IVec2, ivec2};

use super::*;
use crate::config::Projection;
use crate::geo::{Ellipsoid, LevelFrame, Place};
use crate::terrain::{MapFrame, MapUnit, Terrain};
use crate::world::LayerData;
use crate::world::terrain::Ground;

const METRES_A_DEGREE: f64 = 111_200.0;

fn in_degrees(first: DVec2, step: DVec2, size: UVec2, height: impl Fn(DVec2) -> f64 + Sync) -> Heightfield {
    let map_from_sample = DAffine2::from_scale_angle_translation(step * dvec2(1.0, -1.0), 0.0, first);
    let middle = map_from_sample.transform_point2((size - 1).as_dvec2() / 2.0);
    let spacing = step * dvec2(middle.y.to_radians().cos(), 1.0) * METRES_A_DEGREE;
    let at = |column, row| height(map_from_sample.transform_point2(uvec2(column, row).as_dvec2())) as f32;
    let map = Some(MapFrame { map_from_sample, unit: MapUnit::Degrees, epsg: Some(4326) });
    Heightfield { map, ..Heightfield::from_fn(size, spacing, at) }
}

fn world_with(fields: &[Heightfield]) -> World {
    let mut content = Content::default();
    for field in fields {
        content.add(&[], &Settings::default(), LayerData::Terrain(Ground::new(Terrain::new(field), usize::MAX)));
    }
    let mut world = world_of(content);
    world.size = uvec2(160, 90);
    world
}

/// One terrain's triangles. Those of a globe close its seam and its poles.
struct Triangles {
    field: Heightfield,
    terrain: Terrain,
    points: Vec<DVec3>,
    /// Columns round the planet.
    lap: Option<i32>,
}

impl Triangles {
    fn new(field: &Heightfield) -> Self {
        let (terrain, map) = (Terrain::new(field), field.map.unwrap());
        let point = |(pixel, &height): (DVec2, &f32)| {
            let place = terrain.crs().unwrap().place(map.map_from_sample.transform_point2(pixel - 0.5)).unwrap();
            Ellipsoid::WGS_84.point(place, height.into())
        };
        let points = centres(field.size).zip(&field.heights).map(point).collect();
        let lap = (360.0 / map.map_from_sample.x_axis.x).round() as i32;
        let lap = (map.unit == MapUnit::Degrees && field.size.x as i32 >= lap).then_some(lap);
        Self { field: field.clone(), terrain, points, lap }
    }

    fn vertex(&self, sample: IVec2) -> DVec3 {
        let size = self.field.size.as_ivec2();
        let at = sample.with_x(self.lap.map_or(sample.x, |lap| sample.x.rem_euclid(lap)));
        if at.cmpge(IVec2::ZERO).all() && at.cmplt(size).all() {
            return self.points[(at.y * size.x + at.x) as usize];
        }
        // The globes here are at height zero on average round their poles.
        if self.lap.is_some() {
            DVec3::Z * Ellipsoid::WGS_84.polar * if at.y < 0 { 1.0 } else { -1.0 }
        } else {
            DVec3::NAN
        }
    }

    /// How far a point is above them, as they appear.
    fn clearance(&self, frame: &LevelFrame, offset: DVec3) -> Option<f64> {
        let (place, height) = frame.locate(offset);
        let up = frame.offset(frame.ellipsoid.point(place, height + 1.0)) - offset;
        let map = self.terrain.crs()?.map(place)?;
        let middle = self.field.map?.map_from_sample.inverse().transform_point2(map).floor().as_ivec2();
        let cells = [4, 0, 1, 2, 3, 5, 6, 7, 8].map(|i| middle + ivec2(i % 3 - 1, i / 3 - 1));
        cells.into_iter().find_map(|cell| {
            let [nw, ne, sw, se] = [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE]
                .map(|step| frame.offset(self.vertex(cell + step)) - offset);
            let halves =
                if (cell.x + cell.y) % 2 == 0 { [[nw, ne, se], [nw, se, sw]] } else { [[nw, ne, sw], [ne, se, sw]] };
            halves.into_iter().find_map(|[a, b, c]| {
                let weights = dvec3(b.cross(c).dot(up), c.cross(a).dot(up), a.cross(b).dot(up));
                let weights = weights / weights.element_sum();
                weights
                    .cmpge(DVec3::splat(-1e-9))
                    .all()
                    .then(|| -(a * weights.x + b * weights.y + c * weights.z).dot(up))
            })
        })
    }
}

/// The terrains, the finest first.
struct Truth(Vec<Triangles>);

impl Truth {
    /// Which terrain counts under a point, and how far the point is above it.
    fn clearance(&self, frame: &LevelFrame, offset: DVec3) -> Option<(usize, f64)> {
        self.0.iter().enumerate().find_map(|(index, triangles)| Some((index, triangles.clearance(frame, offset)?)))
    }

    /// Puts the eye so many metres over the ground at a place, and has it look at the ground at another.
    fn aim(&self, world: &mut World, [from, to]: [Place; 2], metres: f64) {
        let over = |place: Place, metres: f64| {
            let frame = LevelFrame::new(Ellipsoid::WGS_84, place, 0.0, world.settings.earth.refraction);
            world.earth().point(place, metres - self.clearance(&frame, DVec3::ZERO).unwrap().1).unwrap()
        };
        world.camera = world.earth().looking_at(over(from, metres), over(to, 0.0));
    }

    /// The pixels that show a point off the ground, or whose rays have gone under it, and the terrains seen. Within
    /// `band` metres and a few pixels of a join, any height between its two sides is ground. Heights may be `slack`
    /// metres off.
    fn check(&self, world: &mut World, band: f64, slack: f64) -> (Vec<String>, Vec<usize>) {
        let depths = depth_of(&world.settle().unwrap());
        let (view, space) = (world.view(), world.earth().around(world.camera.eye));
        let (frame, mut seen) = (space.frame().unwrap(), vec![0; self.0.len()]);
        // The least and the most that a point may be above the ground.
        let clearances = |offset: DVec3| {
            let pixel = offset.length() / view.focal_length();
            let (owner, own) = self.clearance(frame, offset)?;
            let mut range = [own, own];
            if own.abs() > 1.5 * pixel + slack {
                let reach = band + 5.0 * pixel;
                let ring = (0..48).map(|i| DVec2::from_angle(f64::from(i) * 2.4) * reach * f64::from(i + 1) / 48.0);
                let around =
                    Vec::from_iter(ring.filter_map(|step| self.clearance(frame, offset + step.extend(0.0).xzy())));
                if around.iter().any(|&(other, _)| other != owner) {
                    range = around.iter().fold(range, |[low, high], &(_, other)| [low.min(other), high.max(other)]);
                }
            }
            Some((owner, [range[0] - 2.0 * pixel - slack, range[1] + 2.0 * pixel + slack]))
        };
        let (width, mut wrong) = (view.size.x as usize, Vec::new());
        for (i, (pixel, &depth)) in centres(view.size).zip(&depths).enumerate() {
            let (ray, depth) = (view.ray(pixel), f64::from(depth));
            let neighbours = [i + 1, i + width, i.wrapping_sub(1), i.wrapping_sub(width)];
            let nearest =
                neighbours.iter().filter_map(|&i| depths.get(i)).fold(depth, |least, &own| least.min(own.into()));
            let is_jump = depth > nearest * 1.05;
            if depth.is_finite() && (is_jump || i % 7 == 0) {
                let found = clearances(ray * depth);
                found.iter().for_each(|&(owner, _)| seen[owner] += 1);
                wrong.extend(
                    found
                        .is_some_and(|(_, [least, most])| least > 0.0 || most < 0.0)
                        .then(|| format!("{pixel} at {depth} m is off by {found:?}")),
                );
            }
            // A ray that slips through a gap goes much farther than its neighbour's.
            let passed =
                [1.02, 1.1, 1.3, 2.0, 4.0].into_iter().map(|times| nearest * times).filter(|&at| is_jump && at < depth);
            let mut under = passed.filter_map(|at| clearances(ray * at));
            wrong.extend(
                under.any(|(_, [_, most])| most < 0.0).then(|| format!("{pixel} slips from {nearest} to {depth} m")),
            );
        }
        assert!(depths.iter().filter(|depth| depth.is_finite()).count() > 200, "from {:?}", world.camera);
        (wrong, seen)
    }
}

fn assert_culling_changes_nothing(world: &mut World) {
    let [all, culled] = [Culling::None, Culling::Auto].map(|culling| {
        world.settings.scene.culling = culling;
        depth_of(&world.settle().unwrap())
    });
    assert!(all == culled, "from {:?}", world.camera);
}

/// A survey in UTM that is far above the ground around it in the east and far below in the west, with a ragged corner
/// and a hole.
fn survey_in_hills() -> [Heightfield; 2] {
    let hills = |at: DVec2| 500.0 + 40.0 * (at.x * 400.0).sin() * (at.y * 500.0).cos();
    let survey = Heightfield::from_fn(uvec2(150, 131), DVec2::splat(4.0), |column, row| {
        let is_void = column + 2 * row < 70 + row % 5 || column.abs_diff(80).pow(2) + row.abs_diff(70).pow(2) < 200;
        if is_void {
            f32::NAN
        } else {
            420.0 + column as f32 + 3.0 * (column as f32 * 0.3).sin() * (row as f32 * 0.2).cos()
        }
    });
    let map_from_sample = DAffine2::from_scale_angle_translation(dvec2(4.0, -4.0), 0.0, dvec2(368_000.0, 4_725_000.0));
    let map = Some(MapFrame { map_from_sample, unit: MapUnit::Metres(1.0), epsg: Some(32631) });
    [Heightfield { map, ..survey }, in_degrees(dvec2(1.29, 42.76), DVec2::splat(0.001), uvec2(200, 190), hills)]
}

#[test]
fn the_finer_terrain_wins_and_its_joins_have_no_gap() {
    let (fields, mut random) = (survey_in_hills(), Rng::with_seed(1));
    let truth = Truth(fields.iter().map(Triangles::new).collect());
    let mut worlds = [world_with(&fields), world_with(&[fields[1].clone(), fields[0].clone()])];
    let surface = worlds[0].layers().ground().unwrap().surface.clone().unwrap();
    let on_outline =
        [(0.0, 90.0), (149.0, 40.0), (149.0, 130.0), (0.0, 130.0), (30.0, 20.0), (70.0, 0.0), (94.0, 70.0)];
    let mut seen = [0, 0];
    for (turn, target) in on_outline.into_iter().cycle().take(28).enumerate() {
        let (world, metres) = (&mut worlds[turn % 2], 3000_f64.powf(random.f64()));
        let from = DVec2::from(target) + DVec2::from_angle(random.f64() * 7.0) * (1.0 + metres * random.f64());
        truth.aim(world, [from, target.into()].map(|sample| surface.place(sample)), metres);
        let (wrong, own) = truth.check(world, 3.0, 0.01);
        assert!(wrong.is_empty(), "{wrong:?} at turn {turn}, from {metres} m");
        assert_culling_changes_nothing(world);
        seen = [seen[0] + own[0], seen[1] + own[1]];
    }
    assert!(seen[0] > 5000 && seen[1] > 5000, "{seen:?}");
}

#[test]
fn terrains_shaded_from_their_depths_look_as_they_do_shaded_on_their_meshes() {
    let mut direct = renderer_within(wgpu::Limits::default());
    direct.gpu.profile.reads_depths = false;
    let mut world = world_with(&survey_in_hills());
    world.settings.set("style", "elevation").unwrap();
    let centre = world.layers().terrains().next().unwrap().0.bounds().centre();
    world.camera = Camera::looking_at(centre + dvec3(200.0, 300.0, 500.0), centre);
    // The flaps of the rim are shaded a little apart.
    for (antialiased, by, most) in [(false, 6, 100), (true, 24, 150)] {
        let mut shared = renderer();
        let [deferred, forward] = [&mut *shared, &mut direct].map(|own| drawn_by(own, &mut world, antialiased).0);
        assert!(shared.gpu.uses_stencil && !direct.gpu.uses_stencil);
        let changed = pixels_changed(&deferred, &forward, by);
        assert!(changed <= most, "{changed}, antialiased: {antialiased}");
    }
}

#[test]
fn picks_and_heights_are_those_of_the_finer_terrain_even_where_it_is_the_lower() {
    let (fields, mut random) = (survey_in_hills(), Rng::with_seed(2));
    let (truth, world) =
        (Truth(fields.iter().map(Triangles::new).collect()), world_with(&[fields[1].clone(), fields[0].clone()]));
    let surface = world.layers().terrains().last().unwrap().1.surface.clone().unwrap();
    for _ in 0..200 {
        let place = surface.place(dvec2(random.f64(), random.f64()) * 190.0 - 20.0);
        let eye = world.earth().point(place, 900.0).unwrap();
        let height = 900.0 - truth.clearance(world.earth().around(eye).frame().unwrap(), DVec3::ZERO).unwrap().1;
        let found =
            [world.layers().ground_height(eye).unwrap(), world.layers().pick(eye, DVec3::NEG_Y).unwrap().point.y];
        assert!(found.iter().all(|found| (found - height).abs() < 0.02), "{found:?} for {height} at {place:?}");
    }
}

#[test]
fn a_globe_is_closed_at_its_seam_and_its_poles() {
    let relief = |at: DVec2| 1500.0 * (at.x * 24.0).to_radians().sin() * (at.y * 31.0).to_radians().cos();
    let rough = |at: DVec2| {
        relief(at + DVec2::X * 3.0) * (90.0 - at.y.abs()).min(1.0) + 500.0 * at.y.to_radians().cos().powi(2)
    };
    // Cell centres, samples on the poles with a cell left at the seam, and a repeated edge.
    let layouts = [((-179.75, 89.75), (720, 360)), ((0.0, 90.0), (720, 361)), ((-180.0, 90.0), (721, 361))];
    let (mut random, mut faults) = (Rng::with_seed(3), Vec::new());
    for (first, size) in layouts {
        let field = in_degrees(first.into(), DVec2::splat(0.5), size.into(), rough);
        let (truth, mut world) = (Truth(vec![Triangles::new(&field)]), world_with(&[field]));
        for turn in 0..18 {
            let metres = [2.0, 50.0, 3000.0, 1e5, 2e6, 2e7][turn / 3];
            let seam = [first.0, first.0 - 0.5, first.0 - 0.2][random.usize(..3)];
            let target = match turn % 3 {
                0 => Place { latitude: if random.bool() { first.1 } else { -90.0 }, longitude: seam },
                _ => Place { latitude: random.f64() * 160.0 - 80.0, longitude: seam },
            };
            let aside = DVec2::from_angle(random.f64() * 7.0) * (metres * 2.0_f64).min(2e6);
            let from = LevelFrame::new(Ellipsoid::WGS_84, target, 0.0, 0.0).locate(aside.extend(0.0).xzy()).0;
            truth.aim(&mut world, [from, target], metres);
            let (wrong, _) = truth.check(&mut world, 0.0, 0.3);
            faults.extend(wrong.iter().map(|wrong| format!("{wrong}, of {first:?} at {target:?}, from {metres} m")));
            assert_culling_changes_nothing(&mut world);
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn tiles_a_cell_apart_are_one_landscape_with_nothing_coarser_between_them() {
    let hills = |at: DVec2| 300.0 + 50.0 * (at.x * 300.0).sin() + 2000.0 * (at.y - 50.0);
    let step = 1.0 / 1200.0;
    let south = in_degrees(dvec2(8.0, 50.0), DVec2::splat(step), uvec2(120, 60), hills);
    let north = in_degrees(dvec2(8.0, 50.0 + 60.0 * step), dvec2(1.5 * step, step), uvec2(80, 60), hills);
    let whole = in_degrees(dvec2(8.0, 50.05), DVec2::splat(step / 2.0), uvec2(240, 240), hills);
    let under =
        [-2000.0, 2000.0].map(|height| in_degrees(dvec2(7.0, 51.0), DVec2::splat(0.1), uvec2(21, 21), |_| height));
    let (truth, mut random) = (Truth(vec![Triangles::new(&whole)]), Rng::with_seed(4));
    for under in [&[][..], &under[..1], &under[1..]] {
        let mut world = world_with(&[&[south.clone(), north.clone()], under].concat());
        for metres in [3.0, 30.0, 300.0] {
            let place = Place { latitude: 50.0 + step * random.f64(), longitude: 8.03 + 0.04 * random.f64() };
            truth.aim(&mut world, [place; 2], metres);
            world.camera.pitch = -1.4;
            let (wrong, _) = truth.check(&mut world, 0.0, 1.5);
            assert!(
                wrong.is_empty() && depth_of(&world.settle().unwrap()).iter().all(|depth| depth.is_finite()),
                "{wrong:?}"
            );
        }
    }
}

#[test]
fn sides_reach_down_from_the_border_and_from_voids_but_are_not_measured() {
    let field = Heightfield::from_fn(uvec2(61, 50), DVec2::splat(10.0), |column, row| match column > 30 && row > 30 {
        true => f32::NAN,
        false => 100.0 + (column as f32 * 0.4).sin() * 10.0 - 100.0 * f32::from(row < 5),
    });
    let mut world = terrain_world(&field, None);
    world.camera = Camera::looking_at(dvec3(400.0, 160.0, 1100.0), dvec3(300.0, 50.0, 300.0));
    for projection in [Projection::Perspective, Projection::Orthographic] {
        world.settings.picture.projection = projection;
        let [with, without] = [true, false].map(|sides| {
            world.settings.look.sides = sides;
            (picture(&mut world), depth_of(&world.settle().unwrap()))
        });
        assert!(with.1 == without.1);
        let differs = |x: f64, y: f64, z: f64| {
            let [x, y] = world.pixel(dvec3(x, y, z)).unwrap().as_uvec2().to_array();
            (0..3).any(|channel| with.0[(x, y)][channel].abs_diff(without.0[(x, y)][channel]) > 4)
        };
        for x in (20..580).step_by(7).map(f64::from).filter(|x| (x - 300.0).abs() > 20.0) {
            let z = if x < 300.0 { 490.0 } else { 300.0 };
            assert_eq!([-80.0, 50.0, 200.0].map(|y| differs(x, y, z)), [false, true, false], "{projection:?} at {x}");
        }
    }
}
