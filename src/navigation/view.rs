//! The picture that a camera takes: in perspective or in parallel, whole or a tile at a time.

use glam::{DAffine3, DMat4, DQuat, DVec2, DVec3, DVec4, UVec2, Vec3Swizzles, dvec2};

use super::Camera;
use crate::geometry::{Aabb, Frustum, Lens, Plane};

/// A parallel view's detail is made this much finer than its pixels, so that a clipmap with a texel for each is sharp.
const SHARPENING: f64 = 1.15;
/// A lens that stands in for a parallel view is this many times as far away as its subject is large.
const LONG_LENS: f64 = 30.0;

/// A rectangle of a picture's pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    pub first: UVec2,
    pub size: UVec2,
}

impl Tile {
    pub fn whole(size: UVec2) -> Self {
        Self { first: UVec2::ZERO, size }
    }

    pub fn centre(self) -> DVec2 {
        self.first.as_dvec2() + self.size.as_dvec2() / 2.0
    }

    /// Clockwise from the top left.
    pub fn corners(self) -> [DVec2; 4] {
        [UVec2::ZERO, UVec2::X, UVec2::ONE, UVec2::Y].map(|corner| (self.first + corner * self.size).as_dvec2())
    }

    /// With a margin, as far as a picture of `size` has one.
    pub fn grown(self, margin: u32, size: UVec2) -> Self {
        let first = self.first.saturating_sub(UVec2::splat(margin));
        Self { first, size: (self.first + self.size + margin).min(size) - first }
    }
}

/// What a parallel projection has in place of a field of view.
///
/// Detail everywhere is chosen by distance from a point. Here that point is the `focus`, and the focal length is one
/// that gives enough detail even at the `radius`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parallel {
    /// Its width and height in metres.
    pub pixel: DVec2,
    /// From the eye to the middle of what may be seen.
    pub focus: DVec3,
    pub radius: f64,
}

/// A camera with its image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    pub camera: Camera,
    /// Of the whole picture, in pixels.
    pub size: UVec2,
    /// Vertical, in degrees.
    pub fov: f64,
    /// A parallel view sees behind its eye too, so there it may be negative.
    pub near: f64,
    /// May be infinite, in perspective.
    pub far: f64,
    /// Turns the camera's level frame into the space that this view is in. Only [`Self::within`] sets it.
    pub tilt: DQuat,
    /// The part that is culled and drawn, if not all. Detail and shading stay those of the whole.
    pub part: Option<Tile>,
    /// In pixels, from the middle of the picture to where the view axis meets it.
    pub shift: DVec2,
    pub parallel: Option<Parallel>,
}

impl View {
    /// The same view, in a space that is moved, turned and evenly scaled from its own by `placement`.
    pub fn within(&self, placement: DAffine3) -> Self {
        let (scale, turn, _) = placement.to_scale_rotation_translation();
        let camera = Camera { eye: placement.inverse().transform_point3(self.camera.eye), ..self.camera };
        let parallel = self.parallel.map(|Parallel { pixel, focus, radius }| Parallel {
            pixel: pixel / scale.x,
            focus: turn.inverse() * focus / scale.x,
            radius: radius / scale.x,
        });
        let tilt = turn.inverse() * self.tilt;
        Self { camera, near: self.near / scale.x, far: self.far / scale.x, tilt, parallel, ..*self }
    }

    /// In place of a parallel view, a very long lens that sees as much of a box, and as finely.
    pub fn in_perspective(&self, subject: Aabb) -> Self {
        let Some(Parallel { pixel, .. }) = self.parallel else { return *self };
        let (tile, forward) = (self.tile(), self.world_from_view() * DVec3::NEG_Z);
        let metres = tile.size.as_dvec2() * pixel;
        let reach = f64::from(subject.size().length()).max(metres.length());
        let middle = self.start(tile.centre());
        let distance = reach * LONG_LENS;
        let eye = middle + forward * ((subject.centre().as_dvec3() - middle).dot(forward) - distance);
        let focal_length = (distance + reach) / pixel.min_element();
        let size = ((metres + reach * 1e-4) / (distance - reach) * focal_length).ceil().as_uvec2() + 2;
        Self {
            camera: Camera { eye, ..self.camera },
            size,
            fov: Self::fov_for(size, focal_length),
            near: distance / 2.0,
            far: f64::INFINITY,
            tilt: self.tilt,
            part: None,
            shift: DVec2::ZERO,
            parallel: None,
        }
    }

    pub fn world_from_view(&self) -> DQuat {
        self.tilt * self.camera.world_from_view()
    }

    pub fn tile(&self) -> Tile {
        self.part.unwrap_or(Tile::whole(self.size))
    }

    /// The pixel that the view axis goes through.
    pub fn axis(&self) -> DVec2 {
        self.size.as_dvec2() / 2.0 + self.shift
    }

    /// In pixels.
    pub fn focal_length(&self) -> f64 {
        match self.parallel {
            // Rounded, so that it stays the very same while the view zooms.
            Some(Parallel { pixel, radius, .. }) => (SHARPENING * radius / pixel.element_product().sqrt()).round(),
            None => Self::focal_length_for(self.size, self.fov),
        }
    }

    pub fn focal_length_for(size: UVec2, fov: f64) -> f64 {
        f64::from(size.y) / 2.0 / (fov.to_radians() / 2.0).tan()
    }

    pub fn fov_for(size: UVec2, focal_length: f64) -> f64 {
        2.0 * (f64::from(size.y) / 2.0 / focal_length).atan().to_degrees()
    }

    /// A pixel's width and height in metres, one metre along the view axis.
    pub fn pixel_size(&self) -> DVec2 {
        self.parallel.map_or_else(|| DVec2::splat(self.focal_length().recip()), |parallel| parallel.pixel)
    }

    /// Metres to the right of the view axis and above it, one metre along it.
    pub fn off_axis(&self, pixel: DVec2) -> DVec2 {
        (pixel - self.axis()) * self.pixel_size() * dvec2(1.0, -1.0)
    }

    /// The narrowest lens on the view axis that holds the tile, in perspective.
    pub fn lens(&self) -> Lens {
        let [first, _, last, _] = self.tile().corners().map(|corner| (corner - self.axis()).abs());
        let spread = first.max(last) / Self::focal_length_for(self.size, self.fov);
        Lens { spread: spread.as_vec2(), near: self.near as f32, far: self.far as f32 }
    }

    /// Of the tile, in a space whose origin is at `origin`, which keeps single precision enough.
    pub fn frustum(&self, origin: DVec3) -> Frustum {
        let (turn, forward) = (self.world_from_view(), self.world_from_view() * DVec3::NEG_Z);
        let plane = |point: DVec3, normal: DVec3| Plane::through((point - origin).as_vec3(), normal.as_vec3());
        let [first, _, last, _] = self.tile().corners();
        let sides = [(first, DVec3::NEG_Y), (last, DVec3::Y), (last, DVec3::X), (first, DVec3::NEG_X)]
            .map(|(corner, edge)| plane(self.start(corner), (turn * edge).cross(self.ray(corner))));
        let near = plane(self.camera.eye + forward * self.near, forward);
        let far = self.far.is_finite().then(|| plane(self.camera.eye + forward * self.far, -forward));
        Frustum::from_planes(sides.into_iter().chain([near]).chain(far))
    }

    /// From an offset from the eye to the tile's clip space. Depth is reversed, and in perspective has no far plane.
    pub fn clip_from_offset(&self) -> DMat4 {
        let tile = self.tile();
        let scale = 2.0 / (tile.size.as_dvec2() * self.pixel_size());
        let centre = self.off_axis(tile.centre()) * scale;
        let per_depth = (self.far - self.near).recip();
        let [z, w] = match self.parallel {
            Some(_) => [DVec4::Z * per_depth, (-centre).extend(self.far * per_depth).extend(1.0)],
            None => [centre.extend(0.0).extend(-1.0), DVec4::Z * self.near],
        };
        DMat4::from_cols(DVec4::X * scale.x, DVec4::Y * scale.y, z, w)
            * DMat4::from_quat(self.world_from_view().inverse())
    }

    /// Where the ray through a point of the image is level with the eye. In perspective, that is the eye itself.
    pub fn start(&self, pixel: DVec2) -> DVec3 {
        match self.parallel {
            Some(_) => self.camera.eye + self.world_from_view() * self.off_axis(pixel).extend(0.0),
            None => self.camera.eye,
        }
    }

    /// The direction through a point of the image, scaled to advance one metre along the view axis.
    pub fn ray(&self, pixel: DVec2) -> DVec3 {
        let aside = if self.parallel.is_some() { DVec2::ZERO } else { self.off_axis(pixel) };
        self.world_from_view() * aside.extend(-1.0)
    }

    /// The rays through the tile's corners, clockwise from the top left.
    pub fn corner_rays(&self) -> [DVec3; 4] {
        self.tile().corners().map(|corner| self.ray(corner))
    }

    /// Where a point appears in the whole image. `None` behind the eye, in perspective.
    pub fn pixel(&self, point: DVec3) -> Option<DVec2> {
        let seen = self.world_from_view().inverse() * (point - self.camera.eye);
        let depth = if self.parallel.is_some() { 1.0 } else { -seen.z };
        (depth > 0.0).then(|| self.axis() + seen.xy() * dvec2(1.0, -1.0) / depth / self.pixel_size())
    }
}
