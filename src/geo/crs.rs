//! A map's coordinate system.

use glam::DVec2;
use proj4rs::Proj;
use proj4rs::adaptors::transform_vertex_2d;

use super::{Ellipsoid, Place};

pub struct Crs {
    own: Proj,
    degrees: Proj,
}

impl Crs {
    pub fn by_code(epsg: u32) -> Option<Self> {
        Some(Self { own: Proj::from_epsg_code(epsg.try_into().ok()?).ok()?, degrees: Proj::from_epsg_code(4326).ok()? })
    }

    pub fn ellipsoid(&self) -> Ellipsoid {
        Ellipsoid::WGS_84
    }

    pub fn place(&self, map: DVec2) -> Option<Place> {
        if self.own.is_latlong() {
            return Some(Place { latitude: map.y, longitude: map.x });
        }
        let (longitude, latitude) = transform_vertex_2d(&self.own, &self.degrees, map.into()).ok()?;
        Some(Place { latitude: latitude.to_degrees(), longitude: longitude.to_degrees() })
    }

    pub fn map(&self, Place { latitude, longitude }: Place) -> Option<DVec2> {
        if self.own.is_latlong() {
            return Some(DVec2::new(longitude, latitude));
        }
        Some(transform_vertex_2d(&self.degrees, &self.own, (longitude.to_radians(), latitude.to_radians())).ok()?.into())
    }
}
