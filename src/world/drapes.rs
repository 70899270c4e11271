//! The images that lie on each terrain.

use std::path::PathBuf;
use std::sync::Arc;

use glam::{DAffine2, DVec2, UVec2};
use rayon::prelude::*;

use super::Content;
use super::fetching::Fetching;
use super::fetching::imagery::{ImagePyramid, ImageWindows};
use super::fetching::insets::Inset;
use super::fetching::opening::{LocalFile, NamedImage};
use super::terrain::Ground;
use crate::config::{Look, Settings};
use crate::formats::FileError;
use crate::formats::elevation::pyramid::is_remote_or_tiled;
use crate::formats::elevation::{MappedGrid, is_photograph, read_drape, sidecars_of, take_grey_images};
use crate::formats::tiled::open_drapes;
use crate::stream::Progress;
use crate::terrain::shading::{Texel, TexelSource, composite, cropped_composite};
use crate::terrain::{Drape, Terrain};

/// In texels: what nearly any program that takes a mesh can show.
const LONGEST_TEXTURE: u32 = 8192;

#[derive(Clone)]
enum Image {
    Read(Arc<dyn TexelSource>),
    /// A pyramid, whose windows come with each [`DrapeStack`].
    Fetched(Arc<ImagePyramid>),
}

/// One terrain's images, by their files. Their order and opacities are settings, which change with no reading.
#[derive(Clone)]
pub struct Drapes {
    images: Vec<(PathBuf, Image)>,
    terrain: Arc<MappedGrid>,
    /// For an inset, whose images lie on its base: from its own metres to the base's, once for each lap that it touches.
    on_base: Vec<DAffine2>,
}

#[derive(Clone, Default)]
pub struct DrapeStack {
    /// From the bottom up: indices of [`Drapes`] with their opacities, and the windows of those that are pyramids.
    images: Vec<(usize, f32, ImageWindows)>,
    /// These go on top.
    tints: Vec<Arc<dyn TexelSource>>,
    /// In metres.
    least_texel: f64,
}

impl DrapeStack {
    pub fn tinted(self, tints: Vec<Arc<dyn TexelSource>>) -> Self {
        Self { tints, ..self }
    }

    /// With the windows that there are now, as far as texels of `least_texel` metres need them.
    pub(super) fn fetched(mut self, drapes: &Drapes, fetching: &Fetching, least_texel: f64) -> Self {
        for (index, _, windows) in &mut self.images {
            if let Image::Fetched(imagery) = &drapes.images[*index].1 {
                *windows = fetching.windows_of(imagery).map_or(Vec::new(), |all| imagery.down_to(all, least_texel));
            }
        }
        Self { least_texel, ..self }
    }
}

impl PartialEq for DrapeStack {
    fn eq(&self, other: &Self) -> bool {
        let addresses = |stack: &Self| {
            let windows =
                stack.images.iter().flat_map(|(_, _, windows)| windows).map(|window| Arc::as_ptr(window).addr());
            Vec::from_iter(windows.chain(stack.tints.iter().map(|tint| Arc::as_ptr(tint).addr())))
        };
        let listing = |&(index, opacity, _): &(usize, f32, _)| (index, opacity);
        self.images.iter().map(listing).eq(other.images.iter().map(listing))
            && self.least_texel == other.least_texel
            && addresses(self) == addresses(other)
    }
}

/// An image of one grid as it lies on another, such as a pyramid's base and an inset. With it is the way from the
/// second's metres to the first's.
pub(super) struct OnOtherGrid(pub Arc<dyn TexelSource>, pub DAffine2);

impl TexelSource for OnOtherGrid {
    fn size(&self) -> UVec2 {
        self.0.size()
    }

    fn texel_from_world(&self) -> DAffine2 {
        self.0.texel_from_world() * self.1
    }

    fn page(&self, level: u32, first: UVec2) -> Vec<Texel> {
        self.0.page(level, first)
    }
}

impl Drapes {
    #[cfg(test)]
    pub fn of(source: Arc<dyn TexelSource>, grid: &crate::terrain::Grid) -> Self {
        Self { images: vec![(PathBuf::new(), Image::Read(source))], ..Self::bare(grid.into()) }
    }

    pub(super) fn bare(terrain: MappedGrid) -> Self {
        Self { images: Vec::new(), terrain: terrain.into(), on_base: Vec::new() }
    }

    /// The same images as these of a `base`.
    pub(super) fn on_inset(&self, base: &Ground, terrain: &Terrain, inset: &Inset) -> Self {
        let [west, east] =
            [DVec2::ZERO, terrain.grid.extent()].map(|corner| inset.base_from_own.transform_point2(corner).x);
        let lap =
            base.surface.as_ref().filter(|grid| grid.goes_round()).and_then(|grid| Some(grid.lap? * grid.spacing.x));
        let shifts = [Some(0.0), lap.filter(|_| west < 0.0), lap.filter(|&lap| east > lap).map(|lap| -lap)];
        let shifted = |shift: f64| DAffine2::from_translation(DVec2::X * shift) * inset.base_from_own;
        let on_base = shifts.into_iter().flatten().map(shifted).collect();
        Self { images: self.images.clone(), on_base, ..Self::bare(terrain.into()) }
    }

    /// An image that lies on this terrain or on its base, as it lies on this.
    pub(super) fn own(&self, image: &Arc<dyn TexelSource>) -> Arc<dyn TexelSource> {
        self.on_base.first().map_or(image.clone(), |&base_from_own| Arc::new(OnOtherGrid(image.clone(), base_from_own)))
    }

    pub(super) fn pyramids(&self) -> impl Iterator<Item = &Arc<ImagePyramid>> {
        self.images.iter().filter_map(|(_, image)| match image {
            Image::Fetched(imagery) => Some(imagery),
            Image::Read(_) => None,
        })
    }

    /// An image that the settings don't list was opened as a file, and goes underneath.
    pub fn stack(&self, look: &Look) -> DrapeStack {
        let paths = || self.images.iter().map(|(path, _)| path);
        let unlisted =
            paths().enumerate().filter(|(_, path)| !look.texture.contains(path)).map(|(index, _)| (index, 1.0));
        let listed =
            look.drapes().filter_map(|(path, opacity)| Some((paths().position(|own| own == path)?, opacity as f32)));
        let images = unlisted.chain(listed).map(|(index, opacity)| (index, opacity, Vec::new())).collect();
        DrapeStack { images, ..DrapeStack::default() }
    }

    pub fn sizes(&self) -> impl Iterator<Item = UVec2> {
        self.images.iter().map(|(_, image)| match image {
            Image::Read(source) => source.size(),
            Image::Fetched(_) => UVec2::splat(LONGEST_TEXTURE),
        })
    }

    pub fn composite(&self, stack: &DrapeStack) -> Option<Arc<dyn TexelSource>> {
        let (terrain, mut layers) = (&self.terrain, Vec::new());
        let copies = |source: &Arc<dyn TexelSource>| match &self.on_base[..] {
            [] => vec![source.clone()],
            all => all.iter().map(|&shift| Arc::new(OnOtherGrid(source.clone(), shift)) as _).collect(),
        };
        for (index, opacity, windows) in &stack.images {
            let sources = match &self.images[*index].1 {
                Image::Read(source) => copies(source),
                Image::Fetched(imagery) => Vec::from_iter(imagery.on(terrain, windows, stack.least_texel)),
            };
            layers.extend(sources.into_iter().map(|source| (source, *opacity)));
        }
        layers.extend(stack.tints.iter().flat_map(copies).map(|tint| (tint, 1.0)));
        // A globe's last cell is beyond its last sample.
        let extent = terrain.grid.extent() + DVec2::X * terrain.grid.spacing;
        // An image of the base may be far larger and finer than an inset can show.
        let is_of_base = |(index, ..): &(usize, _, _)| matches!(self.images[*index].1, Image::Read(_));
        if !self.on_base.is_empty() && (!stack.tints.is_empty() || stack.images.iter().any(is_of_base)) {
            return cropped_composite(layers, extent, stack.least_texel);
        }
        composite(layers, extent)
    }

    /// Gives each terrain the images that touch it, and lists the assumptions made in placing them.
    pub fn open(
        paths: &[PathBuf],
        terrains: &[MappedGrid],
        settings: &Settings,
        progress: Progress,
    ) -> Result<(Vec<Self>, Vec<String>), FileError> {
        let (mut all, mut assumptions) = (Vec::from_iter(terrains.iter().cloned().map(Self::bare)), Vec::new());
        let mut memory = settings.memory.for_tiles();
        memory.budget_bytes /= paths.len().div_ceil(2).max(1);
        for (done, path) in paths.iter().enumerate() {
            let progress = |share: f32| progress((done as f32 + share) / paths.len() as f32);
            let images = match NamedImage::open(path, settings, &progress)? {
                NamedImage::Pyramid(imagery) => {
                    assumptions.extend(imagery.pyramid.head.assumptions.iter().cloned());
                    let touched = imagery.pyramid.touched(terrains)?.into_iter();
                    Vec::from_iter(touched.map(|is_touched| is_touched.then(|| Image::Fetched(imagery.clone()))))
                }
                NamedImage::File(file) => {
                    let opened = open_drapes(file.path(), terrains, &memory, &progress);
                    let opened = opened.map_err(|error| LocalFile::blame(&[file], error))?;
                    assumptions.extend(opened.assumptions);
                    opened.sources.into_iter().map(|source| source.map(Image::Read)).collect()
                }
            };
            for (drapes, image) in all.iter_mut().zip(images) {
                drapes.images.extend(image.map(|image| (path.clone(), image)));
            }
        }
        Ok((all, assumptions))
    }

    /// The settings' images as one, for a mesh's texture, with the assumptions made in placing them.
    pub fn read_as_one(terrain: &Terrain, settings: &Settings) -> Result<Option<(Drape, Vec<String>)>, FileError> {
        let (look, mapped) = (&settings.look, MappedGrid::from(terrain));
        if let [(only, 1.0)] = Vec::from_iter(look.drapes())[..]
            && !is_remote_or_tiled(only)
        {
            return read_drape(only, terrain).map(Some);
        }
        let (all, assumptions) = Self::open(&look.texture, std::slice::from_ref(&mapped), settings, &|_| {})?;
        let mut stack = all[0].stack(look);
        for (index, _, windows) in &mut stack.images {
            if let Image::Fetched(imagery) = &all[0].images[*index].1 {
                *windows = imagery.window_over(&mapped, LONGEST_TEXTURE / 2, &|_| {})?;
            }
        }
        let source = all[0].composite(&stack);
        Ok(source.map(|source| (Drape::flattened(&*source, &terrain.grid, LONGEST_TEXTURE), assumptions)))
    }
}

/// Takes the photographs out of the files that are not models, if a terrain is left to drape them on.
pub(super) fn take_photographs(rasters: &mut Vec<PathBuf>, has_terrain: bool, settings: &Settings) -> Vec<PathBuf> {
    let are_all_heights = settings.elevation.encoding.is_some() || settings.elevation.band.is_some();
    if !has_terrain && (rasters.len() < 2 || are_all_heights) {
        return Vec::new();
    }
    let (mut photographs, mut others): (Vec<_>, Vec<_>) =
        rasters.par_iter().cloned().partition(|file| is_photograph(file));
    if others.is_empty() && !has_terrain {
        return Vec::new();
    }
    photographs.extend(take_grey_images(&mut others));
    *rasters = others;
    photographs
}

impl Content {
    /// Lays its `photographs` and the settings' images on its terrains.
    pub(super) fn drape(&mut self, settings: &Settings, progress: Progress) -> Result<(), FileError> {
        let mut paths = Vec::new();
        for path in self.photographs.iter().chain(&settings.look.texture) {
            if !paths.contains(path) {
                paths.push(path.clone());
            }
        }
        let terrains = Vec::from_iter(self.layers.terrains().map(|(_, ground)| MappedGrid::from(&*ground.terrain)));
        if terrains.is_empty() && !paths.is_empty() {
            self.warnings.push("There is no terrain to drape the texture on.".into());
            return Ok(());
        }
        let (all, assumptions) = Drapes::open(&paths, &terrains, settings, progress)?;
        self.assume(assumptions);
        let on_disk = paths.iter().filter(|path| path.is_file());
        self.sources.extend(on_disk.flat_map(|path| [vec![path.clone()], sidecars_of(path)].concat()));
        self.layers.grounds_mut().zip(all).for_each(|(ground, drapes)| ground.drapes = drapes);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use glam::{DAffine2, UVec2};
    use image::RgbImage;

    use super::*;
    use crate::terrain::{Grid, MapFrame, MapUnit};
    use crate::world::World;

    fn image(folder: &Path, name: &str, colour: [u8; 3], world_file: Option<&str>) -> PathBuf {
        let path = folder.join(name);
        RgbImage::from_pixel(8, 8, colour.into()).save(&path).unwrap();
        world_file.into_iter().for_each(|text| std::fs::write(path.with_extension("pgw"), text).unwrap());
        path
    }

    #[test]
    fn each_terrain_gets_the_images_that_touch_it() {
        let folder = tempfile::tempdir().unwrap();
        let terrains = [0.0, 1000.0].map(|east| {
            let map_from_sample = DAffine2::from_cols_array(&[10.0, 0.0, 0.0, -10.0, 5e5 + east, 47e5]);
            let map = Some(MapFrame { map_from_sample, unit: MapUnit::Metres(1.0), epsg: Some(32631) });
            MappedGrid::from(&Grid { size: UVec2::splat(11), spacing: DVec2::splat(10.0), map })
        });
        let paths = [
            image(folder.path(), "unplaced.png", [0; 3], None),
            image(folder.path(), "both.png", [0; 3], Some("200 0 0 -200 499900 4700100")),
            image(folder.path(), "second.png", [0; 3], Some("5 0 0 -5 501020 4699990")),
            image(folder.path(), "neither.png", [0; 3], Some("5 0 0 -5 500500 4699990")),
        ];
        let open = |paths| Drapes::open(paths, &terrains, &Settings::default(), &|_| {}).map(|(all, _)| all);
        let names = |drapes: &Drapes| Vec::from_iter(drapes.images.iter().map(|(path, _)| path.clone()));
        assert_eq!(Vec::from_iter(open(&paths[..3]).unwrap().iter().map(names)), [&paths[..2], &paths[1..3]]);
        assert!(open(&paths).is_err_and(|error| error.path == paths[3] && error.cause.contains("misses")));
    }

    #[test]
    fn a_photograph_beside_a_terrain_drapes_and_opacities_change_with_no_reading() {
        let folder = tempfile::tempdir().unwrap();
        let terrain = folder.path().join("a.asc");
        std::fs::write(&terrain, "ncols 2 nrows 2 xllcorner 0 yllcorner 0 cellsize 10 1 2 3 4").unwrap();
        let mut settings = Settings::default();
        settings.look.texture = vec![image(folder.path(), "top.png", [0, 200, 0], None)];
        let files = [image(folder.path(), "photograph.png", [200, 40, 80], None), terrain];
        let mut world = World::headless(settings.clone(), Content::open(&files, &settings, &|_| {}).unwrap());
        drop(folder);
        for (opacity, colour) in [(1.0, [0, 200, 0, 255]), (0.5, [100, 120, 40, 255]), (0.0, [200, 40, 80, 255])] {
            world.settings.look.texture_opacity = vec![opacity];
            let frame = world.settle().unwrap();
            assert_eq!(frame.main().terrains[0].shading.drape.as_ref().unwrap().pages[0].texels[262], colour);
        }
    }
}
