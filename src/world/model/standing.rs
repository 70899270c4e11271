//! Where a model stands: at its own coordinates, in the middle of the terrain, or where the settings put it.

use glam::{DMat3, DVec3, Vec3Swizzles};

use crate::config::{Placement, Point};
use crate::geo::Position;
use crate::geometry::{Aabb, WorldBox};
use crate::world::layers::LayerTransform;
use crate::world::{Content, LayerData, Layers};

/// Metres from the origin beyond which coordinates are a map's.
const MAP_COORDINATES: f64 = 1e5;
/// Steps each way from a terrain's middle, in looking for ground.
const SEARCH_STEPS: i32 = 16;

/// For the one model that the settings place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stance {
    /// Where the middle of its base is if they don't say, with no exaggeration.
    home: DVec3,
    applied: Placement,
}

/// The middle of its bottom.
fn base(bounds: WorldBox) -> DVec3 {
    bounds.centre().with_y(bounds.min.y)
}

impl Content {
    /// Stands the model that has just been added. `is_placed` says that its coordinates are known to be the terrain's.
    pub(in crate::world) fn stand_model(&mut self, is_placed: bool, placement: Placement) -> Result<(), String> {
        let layers = self.layers.true_to_scale();
        let Some((layer, model)) = layers.models().last() else { return Ok(()) };
        let is_first = layers.models().count() == 1;
        let placement = if is_first { placement } else { Placement::default() };
        let own = WorldBox::at(model.scene.origin(), model.bounds);
        let mut home = base(own);
        if !is_placed
            && !layers.is_modelled_in_place(own)
            && let Some(middle) = layers.middle_ground()
        {
            let stands = "so it stands in the middle of the terrain; place it with --at.";
            match placement.at {
                Some(_) => {}
                None if home.length() > MAP_COORDINATES => {
                    self.warnings.push(format!("The model's coordinates miss the terrain's map, {stands}"))
                }
                None => self.assumptions.push(format!("The model has no place, {stands}")),
            }
            home = middle;
        }
        let mut transform =
            layers.stood(layer.transform, model.bounds, home, placement, &|point| layers.read_ground_height(point))?;
        transform.stance = is_first.then_some(Stance { home, applied: placement });
        if let Some(layer) = self.layers.0.last_mut() {
            layer.transform = transform;
        }
        Ok(())
    }
}

impl Layers {
    /// Moves the model if its settings have changed. It stays where it is if they name a place that can't be found.
    pub(in crate::world) fn follow_placement(&mut self, placement: Placement) {
        for index in 0..self.0.len() {
            let (transform, LayerData::Model(model)) = (self.0[index].transform, &self.0[index].data) else { continue };
            let Some(stance) = transform.stance.filter(|stance| stance.applied != placement) else { continue };
            let layers = self.true_to_scale();
            let stood =
                layers.stood(transform, model.bounds, stance.home, placement, &|point| layers.ground_height(point));
            self.0[index].transform = stood.unwrap_or(transform);
            self.0[index].transform.stance = Some(Stance { applied: placement, ..stance });
        }
    }

    /// These layers are true to scale.
    fn stood(
        &self,
        mut transform: LayerTransform,
        bounds: Aabb,
        home: DVec3,
        placement: Placement,
        ground_height: &dyn Fn(DVec3) -> Option<f64>,
    ) -> Result<LayerTransform, String> {
        let ground_height = &|point| Some(self.afloat(point, ground_height(point)?));
        let (foot, grid_north) = match placement.at {
            None => (home, 0.0),
            Some(Point(Position::World(point))) => (point, 0.0),
            Some(Point(place)) => {
                let foot = self.locate_over(place, 0.0, ground_height)?;
                (foot, self.earth().convergence(foot))
            }
        };
        transform.turn = placement.rotate.to_radians() - grid_north;
        transform.scale = placement.scale;
        transform.place =
            foot - DMat3::from_rotation_y(-transform.turn) * base(WorldBox::at(DVec3::ZERO, bounds)) * transform.scale;
        transform.footing = Some(ground_height(foot).unwrap_or_default());
        Ok(transform)
    }

    /// Whether a model with these bounds was made for where it is on the terrain. Most are made around the origin,
    /// which is a terrain's corner.
    fn is_modelled_in_place(&self, own: WorldBox) -> bool {
        let Some(ground) = self.ground() else { return true };
        let (width, extent) = (own.size().xz().max_element(), ground.terrain.grid.extent());
        let middle = own.centre().xz();
        if middle.min_element() < 0.0 || middle.cmpgt(extent).any() {
            return false;
        }
        if middle.length() > 2.0 * own.size().max_element() {
            return true;
        }
        let is_inside = own.min.xz().min_element() > -0.1 * width;
        let near_ground = own.min.y - own.size().y..=own.max.y + own.size().y;
        let meets_ground = self.read_ground_height(own.centre()).is_none_or(|height| near_ground.contains(&height));
        // A level may lie in the corner of its heightmap, but hardly in the corner of a survey.
        let may_be_level = self.earth().place(own.centre()).is_none() || width > extent.min_element() / 2.0;
        is_inside && meets_ground && may_be_level
    }

    /// The ground that is nearest to the middle of the first terrain.
    fn middle_ground(&self) -> Option<DVec3> {
        let (layer, ground) = self.terrains().next()?;
        let (middle, size) = (layer.transform.to_world(ground.subject.centre()), ground.subject.size());
        let steps = || -SEARCH_STEPS..=SEARCH_STEPS;
        let mut offsets = Vec::from_iter(steps().flat_map(|z| steps().map(move |x| glam::ivec3(x, 0, z))));
        offsets.sort_by_key(|offset| offset.length_squared());
        let points = offsets.into_iter().map(|offset| middle + offset.as_dvec3() * size / f64::from(2 * SEARCH_STEPS));
        points.into_iter().find_map(|point| Some(point.with_y(self.read_surface_height(point)?)))
    }
}

#[cfg(test)]
mod tests {
    use glam::dvec3;

    use super::*;
    use crate::config::Settings;
    use crate::world::World;

    /// A slope of 1 in 1 that is 1 km across, and a wedge of 4 by 3 by 2 m from `corner`.
    fn open(corner: [f64; 3], settings: &[(&str, &str)]) -> World {
        let folder = tempfile::tempdir().unwrap();
        let files = ["a.asc", "a.obj"].map(|name| folder.path().join(name));
        std::fs::write(&files[0], "ncols 2 nrows 2 xllcorner 0 yllcorner 0 cellsize 1000 100 100 1100 1100").unwrap();
        let [x, y, z] = corner;
        let corners = format!("v {x} {y} {z}\nv {} {y} {z}\nv {x} {} {}\nf 1 2 3", x + 4.0, y + 3.0, z + 2.0);
        std::fs::write(&files[1], corners).unwrap();
        let mut all = Settings::default();
        settings.iter().for_each(|(name, value)| all.set(name, value).unwrap());
        World::headless(all.clone(), Content::open(&files, &all, &|_| {}).unwrap())
    }

    #[track_caller]
    fn assert_stands(world: &World, foot: DVec3, size: DVec3) {
        let bounds = world.layers().models().next().unwrap().0.bounds();
        assert!(
            bounds.centre().with_y(bounds.min.y).abs_diff_eq(foot, 1e-3) && bounds.size().abs_diff_eq(size, 1e-3),
            "{bounds:?}"
        );
    }

    #[test]
    fn a_model_with_no_place_stands_in_the_middle_and_in_view() {
        for corner in [[-2.0, -1.5, -1.0], [0.0; 3], [-500.0, 0.0, 70.0]] {
            let world = open(corner, &[]);
            let foot = dvec3(500.0, 600.0, 500.0);
            assert_stands(&world, foot, dvec3(4.0, 3.0, 2.0));
            let eye = world.camera.eye;
            assert!(eye.distance(foot) < 20.0 && eye.y > world.layers().ground_height(eye).unwrap());
        }
    }

    #[test]
    fn an_orthographic_first_view_is_filled_by_the_model() {
        let world = open([0.0; 3], &[("picture.projection", "orthographic")]);
        let (layer, model) = world.layers().models().next().unwrap();
        let pixels = model.bounds.corners().map(|corner| world.pixel(layer.transform.to_world(corner.into())).unwrap());
        let ([low, high], size) = (crate::vector::bounds(&pixels).unwrap(), world.size.as_dvec2());
        assert!(low.midpoint(high).distance(size / 2.0) < 1.0 && ((high.y - low.y) * 1.1 - size.y).abs() < 1.0);
    }

    #[test]
    fn a_model_that_was_made_for_its_heightmap_stays() {
        for corner in [[0.0, 100.0, 0.0], [300.0, -40.0, 700.0]] {
            assert_stands(&open(corner, &[]), DVec3::from(corner) + dvec3(2.0, 0.0, 1.0), dvec3(4.0, 3.0, 2.0));
        }
    }

    #[test]
    fn settings_move_turn_and_scale_a_model_as_they_change() {
        let mut world = open([0.0; 3], &[("at", "10,20,30"), ("scale", "2"), ("rotate", "90")]);
        assert_stands(&world, dvec3(10.0, 20.0, 30.0), dvec3(4.0, 6.0, 8.0));
        // Clockwise from above, east turns to south.
        let (layer, _) = world.layers().models().next().unwrap();
        assert!(layer.transform.world_from_own().transform_vector3(DVec3::X).abs_diff_eq(DVec3::Z * 2.0, 1e-9));
        world.settings.placement = Placement::default();
        world.settle().unwrap();
        assert_stands(&world, dvec3(500.0, 600.0, 500.0), dvec3(4.0, 3.0, 2.0));
    }
}
