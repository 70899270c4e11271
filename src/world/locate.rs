//! From points and cameras as users give them, which may be places on the planet, to the world's `X,Y,Z`.

use std::f64::consts::FRAC_PI_2;

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::{Earth, Layers, World};
use crate::formats::FileError;
use crate::geo::{Crs, Height, Place, Position};
use crate::navigation::{Aim, Camera, CameraPath, PathFile};
use crate::terrain::{Grid, Terrain};

/// Metres above the ground, for an eye that is given as a place with no height.
pub const STANDING_EYE: f64 = 2.0;

/// The ground that places are found on, as it is shown.
struct Locator<'a> {
    /// `None` if the ground has no place on a planet.
    point_at: Option<&'a dyn Fn(Place) -> Option<DVec3>>,
    height_at: &'a dyn Fn(DVec3) -> Option<f64>,
    exaggeration: f64,
    /// For telling the user where the ground is.
    middle: Option<Place>,
}

impl Locator<'_> {
    /// A place with no height is `clearance` above the ground.
    fn locate(&self, position: Position, clearance: f64) -> Result<DVec3, String> {
        let (place, height) = match position {
            Position::World(point) => return Ok(point),
            Position::Place(place, height) => (place, height),
        };
        let point_at = self.point_at.ok_or_else(|| {
            format!("{place} is a place, and no open terrain has a known coordinate system; give X,Y,Z in metres")
        })?;
        let around = self.middle.map_or(String::new(), |middle| format!(", which is around {middle}"));
        let point =
            point_at(place).ok_or_else(|| format!("{place} is beyond the projection of the terrain{around}"))?;
        let ground = || {
            let no_ground = || {
                format!(
                    "{place} has no ground: it is in a void or off the terrain{around}. Add a height, such as ,3500"
                )
            };
            (self.height_at)(point).ok_or_else(no_ground)
        };
        Ok(point.with_y(match height {
            Height::OnGround => ground()? + clearance,
            Height::AboveGround(metres) => ground()? + metres,
            Height::Absolute(metres) => metres * self.exaggeration,
        }))
    }
}

/// As [`Layers::locate`], for an eye over a terrain that is no layer.
pub fn locate_eye_on(terrain: &Terrain, exaggeration: f64, eye: Position) -> Result<DVec3, String> {
    locate_eye_over(
        &terrain.grid,
        terrain.crs().map(|crs| &**crs),
        &|point| terrain.height_at(point),
        exaggeration,
        eye,
    )
}

/// The same, for any heights on a grid.
pub fn locate_eye_over(
    grid: &Grid,
    crs: Option<&Crs>,
    height_at: &dyn Fn(DVec2) -> Option<f64>,
    exaggeration: f64,
    eye: Position,
) -> Result<DVec3, String> {
    let on_map = crs.zip(grid.map);
    let point_at = |place| {
        let (crs, map) = on_map?;
        let level = map.map_from_sample.inverse().transform_point2(crs.map(place)?) * grid.spacing;
        Some(DVec3::new(level.x, 0.0, level.y))
    };
    let height_at = |point: DVec3| Some(height_at(point.xz())? * exaggeration);
    let middle = on_map.and_then(|(crs, map)| crs.place(map.middle(grid.size)));
    Locator { point_at: on_map.and(Some(&point_at)), height_at: &height_at, exaggeration, middle }
        .locate(eye, STANDING_EYE)
}

impl Layers {
    /// As it is shown. A place with no height is `clearance` above the ground. It may read the disk.
    pub fn locate(&self, position: Position, clearance: f64) -> Result<DVec3, String> {
        self.locate_over(position, clearance, &|point| self.read_surface_height(point))
    }

    pub(super) fn locate_over(
        &self,
        position: Position,
        clearance: f64,
        height_at: &dyn Fn(DVec3) -> Option<f64>,
    ) -> Result<DVec3, String> {
        let (earth, grid) = (self.earth(), self.earth().grid.as_ref());
        let point_at = |place| earth.point(place, 0.0);
        let exaggeration = self.terrains().next().map_or(1.0, |(layer, _)| layer.transform.height_scale());
        let middle = grid.map(|grid| grid.place(grid.middle()));
        Locator { point_at: grid.and(Some(&point_at)), height_at, exaggeration, middle }.locate(position, clearance)
    }

    /// With its places as `X,Y,Z`. It may read the disk.
    pub fn locate_aim(&self, aim: Aim) -> Result<Aim, String> {
        let located = |position: Option<Position>, clearance| {
            position.map(|position| self.locate(position, clearance).map(Position::World)).transpose()
        };
        Ok(Aim { eye: located(aim.eye, STANDING_EYE)?, look_at: located(aim.look_at, 0.0)?, ..aim })
    }

    /// `usual` gives the eye if `aim` has none. It may read the disk, for a place.
    fn camera(&self, aim: Aim, usual: impl FnOnce() -> Camera) -> Result<Camera, String> {
        let earth = self.earth();
        let start = match aim.eye {
            Some(eye) => Camera { eye: self.locate(eye, STANDING_EYE)?, heading: 0.0, pitch: 0.0 },
            None => usual(),
        };
        if aim.has_angles() {
            let true_north = earth.true_north(start.eye);
            let heading = aim
                .heading
                .or(aim.eye.and(Some(0.0)))
                .map_or(start.heading, |degrees| degrees.to_radians() + true_north);
            return Ok(Camera { heading, pitch: aim.pitch.map_or(start.pitch, f64::to_radians), ..start });
        }
        let target = aim.look_at.map(|target| self.locate(target, 0.0)).transpose()?;
        let planet = earth.surface().filter(|grid| grid.goes_round()).map(|grid| grid.ellipsoid.equatorial);
        Ok(match (target, planet) {
            // A planet's middle is nothing to look at, so the camera faces north, with the horizon well up in its picture.
            (None, Some(radius)) => {
                let dip = (radius / (radius + start.eye.y.max(0.0))).acos();
                Camera { heading: earth.true_north(start.eye), pitch: -(dip * 1.4 + 0.1).min(FRAC_PI_2), ..start }
            }
            _ => earth.looking_at(start.eye, target.unwrap_or(self.subject().centre())),
        })
    }

    /// It may read the disk.
    pub fn locate_path(&self, file: &PathFile) -> Result<CameraPath, FileError> {
        let (earth, ground) = (self.earth(), |point| self.read_surface_height(point));
        if let Some(flight) =
            file.follow(&ground, |place| earth.point(place, 0.0), |eye, at| earth.looking_at(eye, at))?
        {
            return Ok(flight);
        }
        let mut last_eye = None;
        file.resolve(&ground, |aim| {
            let mut camera = self.camera(aim, Camera::default)?;
            if let (Some(Position::Place(..)), Some(last_eye)) = (aim.eye, last_eye) {
                camera.eye = nearest_lap(self.earth(), camera.eye, last_eye);
            }
            last_eye = Some(camera.eye);
            Ok(camera)
        })
    }
}

/// The same place, by the shorter way round the planet from another point.
fn nearest_lap(earth: &Earth, point: DVec3, other: DVec3) -> DVec3 {
    earth.surface().map_or(point, |grid| point.with_x(grid.nearest_lap(point.xz(), other.xz()).x))
}

impl World {
    /// As [`Self::aim`], for a camera that a user has given. It may read the disk, for a place.
    pub fn follow_aim(&mut self, aim: Aim) -> Result<(), String> {
        self.aim(None, None);
        if aim.is_given() {
            self.home = Some(self.layers().camera(aim, || self.camera)?);
            self.go_home();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use glam::{DAffine2, DVec2, UVec2, dvec3};

    use super::super::tests::content_of;
    use super::*;
    use crate::analysis::{Measurement, Spot};
    use crate::config::{Settings, typed};
    use crate::terrain::{Heightfield, MapFrame, MapUnit};

    /// 20 km of UTM zone 31N, rising to the east. By PROJ, its middle is at 42.43 N, 1.2 E.
    fn world(settings: &[(&str, &str)]) -> World {
        let mut field = Heightfield::from_fn(UVec2::splat(21), DVec2::splat(1000.0), |x, _| 100.0 * x as f32);
        let map_from_sample = DAffine2::from_cols_array(&[1000.0, 0.0, 0.0, -1000.0, EASTING - 1e4, NORTHING + 1e4]);
        field.map = Some(MapFrame { map_from_sample, unit: MapUnit::Metres(1.0), epsg: Some(32631) });
        let mut all = Settings::default();
        settings.iter().for_each(|(name, value)| all.set(name, value).unwrap());
        World::headless(all, content_of(&field, None))
    }

    const EASTING: f64 = 351_933.88;
    const NORTHING: f64 = 4_699_089.90;

    fn position(text: &str) -> Position {
        typed::position(&[text]).unwrap()
    }

    #[test]
    fn places_are_found_on_the_ground_above_it_or_at_a_height() {
        let world = world(&[("exaggeration", "2")]);
        let terrain = &world.layers().ground().unwrap().terrain;
        for (text, height) in [("42.43N,1.2E", 2002.0), ("42.43N,1.2E,+50", 2050.0), ("42.43N,1.2E,3500", 7000.0)] {
            for eye in
                [world.layers().locate(position(text), STANDING_EYE), locate_eye_on(terrain, 2.0, position(text))]
            {
                assert!(eye.unwrap().abs_diff_eq(dvec3(1e4, height, 1e4), 0.05), "{text}");
            }
        }
        let readout = world.layers().ground().unwrap().map_place(dvec3(1e4, 0.0, 1e4)).unwrap();
        assert_eq!(readout, format!("42.43000° N, 1.20000° E (E {EASTING:.1}, N {NORTHING:.1})"));
        let error = world.layers().locate(position("43N,1.2E"), 0.0).unwrap_err();
        assert!(error.contains("no ground") && error.contains("around 42.43000° N, 1.20000° E"), "{error}");
        assert!(world.layers().locate(position("43N,1.2E,900"), 0.0).is_ok());
        assert!(Layers::default().locate(position("43N,1.2E"), 0.0).unwrap_err().contains("give X,Y,Z"));
    }

    /// The bearing and the distance are PROJ's, and the sun is pvlib's.
    #[test]
    fn bearings_distances_and_the_sun_are_true_whether_the_earth_is_round_or_flat() {
        for curved in ["true", "false"] {
            let mut world = world(&[("earth.curved", curved), ("time", "2027-06-21T09:00+02:00")]);
            let [from, to] = ["42.43N,1.2E", "42.5N,1.3E"].map(position);
            world.follow_aim(Aim { eye: Some(from), heading: Some(46.5727), ..Aim::default() }).unwrap();
            let points = [from, to].map(|end| world.layers().locate(end, 0.0).unwrap());
            assert!((world.pixel(points[1]).unwrap().x - 640.0).abs() < 0.2);

            let ground = |point| world.layers().read_ground_height(point);
            let measured = Measurement::new(points.map(Spot::on_ground), world.earth().true_grid(), &ground);
            assert!((measured.level_distance - 11_318.33).abs() < 0.05 && (measured.bearing - 46.5727).abs() < 1e-3);
            assert!((measured.ground_distance - measured.direct_distance).abs() < 0.5);

            let light = world.earth().daylight(&world.settings.light, world.camera.eye);
            assert!(DVec2::new(light.sun_azimuth, light.sun_elevation).abs_diff_eq(DVec2::new(81.921, 26.895), 0.05));
            // The picture has the sun where a camera at that bearing looks.
            let towards = Aim {
                eye: Some(from),
                heading: Some(light.sun_azimuth),
                pitch: Some(light.sun_elevation),
                look_at: None,
            };
            world.follow_aim(towards).unwrap();
            assert!(world.settle().unwrap().main().sun.abs_diff_eq(world.camera.forward(), 1e-5));
        }
    }

    #[test]
    fn a_path_may_have_places_and_names_the_line_of_one_with_no_ground() {
        let (world, file) = (world(&[]), tempfile::NamedTempFile::new().unwrap());
        let read = |text: &str| {
            std::fs::write(&file, text).unwrap();
            world.layers().locate_path(&PathFile::read(file.path()).unwrap())
        };
        let path = read(
            "[[view]]\neye = 42.43N, 1.2E\nheading = 90\n[[view]]\neye = [1e4, 3002, 1e4]\nlook_at = \"42.43N,1.2E\"",
        )
        .unwrap();
        assert!(path.at(0.5).eye.abs_diff_eq(dvec3(1e4, 2002.0, 1e4), 0.05));
        assert!(path.at(0.0).forward().abs_diff_eq(DVec3::X, 1e-9) && path.at(1.0).pitch < -1.57);
        assert!(read("\n[[view]]\neye = 1N,1E\npitch = 0").unwrap_err().to_string().contains("line 3: 1.00000° N"));
    }
}
