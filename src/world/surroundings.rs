//! The layers as the camera meets them, from what is in memory alone.

use glam::{DAffine3, DMat3, DVec2, DVec3, UVec2, Vec3Swizzles};

use super::terrain::Ground;
use super::{Layer, LayerData, Layers, LocalSpace};
use crate::collision::{Collider, Heights, Obstacles, Search, Sweep};
use crate::geometry::WorldBox;
use crate::navigation::{Camera, Surroundings};

/// Near a pole, columns are taken to be this share of their usual distance apart at least.
const NARROWEST_COLUMN: f64 = 1e-5;

/// The layers in one eye's local space.
pub struct Nearby<'a> {
    pub layers: &'a Layers,
    pub space: LocalSpace,
}

impl Layers {
    pub fn around(&self, eye: DVec3) -> Nearby<'_> {
        Nearby { layers: self, space: self.earth().around(eye) }
    }
}

impl Nearby<'_> {
    fn world(&self, local: DVec3) -> DVec3 {
        self.space.world(local).unwrap_or(self.space.eye)
    }

    /// A sweep is short, so the grid is taken to be flat and even around its start.
    fn search_ground<S: Search>(&self, layer: &Layer, ground: &Ground, sweep: Sweep, search: &mut S) {
        let Some(own) = self.layers.on_grid(layer, ground, self.world(sweep.from)) else { return };
        let has_joins = self.layers.has_several_terrains() && ground.closed_grid() == ground.terrain.grid;
        let among = has_joins.then_some(self.layers);
        let (spacing, shows_sea) = (ground.terrain.grid.spacing, self.layers.earth().shows_sea);
        let mut heights = ScaledHeights { ground, spacing, layer, among, shows_sea };
        let mut place = DAffine3::from_translation(layer.transform.origin());
        if let Some(surface) = self.layers.surface_of(ground) {
            let sample = ground.within_poles(own.xz()) / surface.spacing;
            let [x, z] = surface.tangents(sample).map(|tangent| self.space.local_from_planet() * tangent);
            let scale = DVec2::new(x.length(), z.length()).max(DVec2::splat(NARROWEST_COLUMN));
            heights.spacing *= scale;
            let along_z = z.with_y(0.0).normalize_or(DVec3::Z);
            let along_x = if scale.x > NARROWEST_COLUMN { x.with_y(0.0).normalize() } else { DVec3::Y.cross(along_z) };
            let (axes, start) = (DMat3::from_cols(along_x, DVec3::Y, along_z), sample * heights.spacing);
            place = DAffine3::from_mat3_translation(axes, sweep.from - axes * DVec3::new(start.x, own.y, start.y));
        }
        place *= DAffine3::from_translation(-heights.spacing.extend(0.0).xzy() * f64::from(heights.margin()));
        Obstacles { scene: None, terrain: Some(&heights) }.search_at(place, sweep, search);
    }
}

impl Surroundings for Nearby<'_> {
    fn bounds(&self) -> WorldBox {
        self.layers.bounds()
    }

    fn model_bounds(&self) -> impl Iterator<Item = WorldBox> {
        self.layers.models().map(|(layer, model)| WorldBox::around(layer.placement(&self.space), model.bounds))
    }

    fn ground_height(&self, point: DVec3) -> Option<f64> {
        let in_world = self.space.world(point)?;
        Some(self.layers.surface_height(in_world)? + (point.y - in_world.y))
    }

    /// Straight down, or to the side where no ground is below.
    fn ground_distance(&self, point: DVec3) -> Option<f64> {
        let in_world = self.world(point);
        let distances = self.layers.terrains().filter_map(|(layer, ground)| {
            let (grid, lowest) = (&ground.terrain.grid, ground.terrain.robust_range()[0].into());
            let own = self.layers.on_grid(layer, ground, in_world)?;
            let beside = own.xz().clamp(DVec2::ZERO, grid.extent());
            let height = ground.resident_height_at(beside).unwrap_or(lowest) * layer.transform.height_scale();
            let height = self.layers.afloat(in_world, height);
            Some(own.distance(DVec3::new(beside.x, height, beside.y)).max(2.0 * grid.mean_spacing()))
        });
        distances.reduce(f64::min)
    }

    fn is_loaded_around(&self, eye: DVec3, radius: f64) -> bool {
        self.layers.0.iter().all(|layer| match &layer.data {
            LayerData::Terrain(ground) => {
                let own = self.layers.on_grid(layer, ground, self.world(eye));
                own.is_none_or(|own| ground.is_resident_at(own.xz()) && ground.is_fetched_for(own))
            }
            LayerData::Vector(_) => true,
            LayerData::Model(model) => {
                let own = layer.placement(&self.space).inverse().transform_point3(eye);
                model.is_resident_around(own, radius / layer.transform.scale)
            }
        })
    }

    fn local(&self, point: DVec3) -> DVec3 {
        self.space.local(point)
    }

    fn in_world(&self, moved: Camera, keeps_level: bool) -> Camera {
        self.space.camera(moved, keeps_level)
    }
}

impl Collider for Nearby<'_> {
    fn search<S: Search>(&self, sweep: Sweep, search: &mut S) {
        for layer in self.layers.all() {
            match &layer.data {
                LayerData::Model(model) => model.search_at(layer.placement(&self.space), sweep, search),
                LayerData::Terrain(ground) if !self.layers.is_covered(ground, || self.world(sweep.from)) => {
                    self.search_ground(layer, ground, sweep, search);
                }
                LayerData::Terrain(_) | LayerData::Vector(_) => {}
            }
        }
    }
}

struct ScaledHeights<'a> {
    layer: &'a Layer,
    ground: &'a Ground,
    spacing: DVec2,
    /// If it may have joins.
    among: Option<&'a Layers>,
    shows_sea: bool,
}

impl ScaledHeights<'_> {
    /// The samples that are added all round, for its joins.
    fn margin(&self) -> u32 {
        self.among.is_some().into()
    }
}

impl Heights for ScaledHeights<'_> {
    fn size(&self) -> UVec2 {
        self.ground.closed_grid().size + 2 * self.margin()
    }

    fn spacing(&self) -> DVec2 {
        self.spacing
    }

    fn height(&self, column: u32, row: u32) -> f32 {
        let sample = UVec2::new(column, row).as_ivec2() - self.margin() as i32;
        let within = UVec2::try_from(sample).ok().filter(|at| at.cmplt(self.ground.closed_grid().size).all());
        let own = within.map_or(f32::NAN, |sample| self.ground.resident_height(sample));
        if self.shows_sea && self.ground.is_under_sea(sample.as_dvec2() * self.ground.terrain.grid.spacing, own.into())
        {
            return 0.0;
        }
        match self.among.filter(|_| own.is_nan()) {
            Some(layers) => layers.height_beside(self.layer, self.ground, sample).unwrap_or(f64::NAN) as f32,
            None => (f64::from(own) * self.layer.transform.height_scale()) as f32,
        }
    }
}
