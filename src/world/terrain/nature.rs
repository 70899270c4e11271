//! What a terrain's place says about its look: its climate, its sea, and whether anything lives there.

use std::sync::Arc;

use glam::{DVec2, Vec3};

use crate::terrain::Terrain;
use crate::terrain::shading::{Climate, ClimateMap, CoarserSea, Overview, Sea};

/// In metres, as planets are told apart.
const MARS_RADII: std::ops::Range<f64> = 3.3e6..3.5e6;

pub struct Nature {
    pub climate: ClimateMap,
    pub sea: Option<Arc<Sea>>,
    /// The albedo of another planet's bare ground.
    pub soil: Option<Vec3>,
}

impl Nature {
    pub fn new(terrain: &Terrain, overview: &Overview, coarser: Option<CoarserSea>) -> Self {
        let on_map = terrain.crs().zip(terrain.grid.map);
        let place =
            |sample: DVec2| on_map.and_then(|(crs, map)| crs.place(map.map_from_sample.transform_point2(sample)));
        let planet = terrain.crs().map(|crs| crs.ellipsoid());
        let soil = planet.filter(|planet| !planet.is_earth()).map(|planet| {
            if MARS_RADII.contains(&planet.equatorial) {
                Vec3::new(0.33, 0.17, 0.085)
            } else {
                Vec3::new(0.2, 0.195, 0.185)
            }
        });
        // A map whose system is not known is of the Earth.
        let may_have_sea = terrain.grid.map.is_some() && soil.is_none();
        let sea = may_have_sea.then(|| Sea::find(overview, &terrain.grid, place, coarser)).flatten();
        Self {
            climate: ClimateMap::new(&terrain.grid, |sample| place(sample).map_or(Climate::TEMPERATE, Climate::at)),
            sea: sea.map(|sea| sea.with_inlets(overview, terrain, place).into()),
            soil,
        }
    }
}
