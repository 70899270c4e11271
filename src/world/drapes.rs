//! The images that lie on each terrain.

use std::path::PathBuf;
use std::sync::Arc;

use glam::{DVec2, UVec2};
use rayon::prelude::*;

use super::{Content, LayerData};
use crate::config::{Look, Settings};
use crate::formats::FileError;
use crate::formats::elevation::{MappedGrid, is_photograph, read_drape, sidecars_of};
use crate::formats::tiled::open_drapes;
use crate::stream::Progress;
use crate::terrain::shading::{TexelSource, composite};
use crate::terrain::{Drape, Terrain};

/// In texels: what nearly any program that takes a mesh can show.
const LONGEST_TEXTURE: u32 = 8192;

/// One terrain's images, by their files. Their order and opacities are settings, which change with no reading.
#[derive(Clone, Default)]
pub struct Drapes {
    images: Vec<(PathBuf, Arc<dyn TexelSource>)>,
    /// Of the terrain, in metres.
    extent: DVec2,
}

/// From the bottom up: indices of [`Drapes`] with their opacities, and then any tints.
#[derive(Clone, Default)]
pub struct DrapeStack(Vec<(usize, f32)>, Vec<Arc<dyn TexelSource>>);

impl DrapeStack {
    pub fn tinted(self, tints: Vec<Arc<dyn TexelSource>>) -> Self {
        Self(self.0, tints)
    }
}

impl PartialEq for DrapeStack {
    fn eq(&self, other: &Self) -> bool {
        let address = |tint: &Arc<dyn TexelSource>| Arc::as_ptr(tint).addr();
        self.0 == other.0 && self.1.iter().map(address).eq(other.1.iter().map(address))
    }
}

impl Drapes {
    #[cfg(test)]
    pub fn of(source: Arc<dyn TexelSource>, grid: &crate::terrain::Grid) -> Self {
        Self { images: vec![(PathBuf::new(), source)], extent: grid.extent() }
    }

    /// An image that the settings don't list was opened as a file, and goes underneath.
    pub fn stack(&self, look: &Look) -> DrapeStack {
        let paths = || self.images.iter().map(|(path, _)| path);
        let unlisted =
            paths().enumerate().filter(|(_, path)| !look.texture.contains(path)).map(|(index, _)| (index, 1.0));
        let listed =
            look.drapes().filter_map(|(path, opacity)| Some((paths().position(|own| own == path)?, opacity as f32)));
        DrapeStack(unlisted.chain(listed).collect(), Vec::new())
    }

    pub fn sizes(&self) -> impl Iterator<Item = UVec2> {
        self.images.iter().map(|(_, image)| image.size())
    }

    pub fn composite(&self, DrapeStack(stack, tints): &DrapeStack) -> Option<Arc<dyn TexelSource>> {
        let images = stack.iter().map(|&(index, opacity)| (self.images[index].1.clone(), opacity));
        composite(images.chain(tints.iter().map(|tint| (tint.clone(), 1.0))).collect(), self.extent)
    }

    /// Gives each terrain the images that touch it, and lists the assumptions made in placing them.
    pub fn open(
        paths: &[PathBuf],
        terrains: &[MappedGrid],
        settings: &Settings,
        progress: Progress,
    ) -> Result<(Vec<Self>, Vec<String>), FileError> {
        // A globe's last cell is beyond its last sample.
        let bare = |MappedGrid { grid, .. }: &MappedGrid| Self {
            images: Vec::new(),
            extent: grid.extent() + DVec2::X * grid.spacing,
        };
        let (mut all, mut assumptions) = (Vec::from_iter(terrains.iter().map(bare)), Vec::new());
        let mut memory = settings.memory.for_tiles();
        memory.budget_bytes /= paths.len().div_ceil(2).max(1);
        for (done, path) in paths.iter().enumerate() {
            let progress = |share: f32| progress((done as f32 + share) / paths.len() as f32);
            let opened = open_drapes(path, terrains, &memory, &progress)?;
            for (drapes, source) in all.iter_mut().zip(opened.sources) {
                drapes.images.extend(source.map(|source| (path.clone(), source)));
            }
            assumptions.extend(opened.assumptions);
        }
        Ok((all, assumptions))
    }

    /// The settings' images as one, for a mesh's texture, with the assumptions made in placing them.
    pub fn read_as_one(terrain: &Terrain, settings: &Settings) -> Result<Option<(Drape, Vec<String>)>, FileError> {
        let look = &settings.look;
        if let [(only, 1.0)] = Vec::from_iter(look.drapes())[..] {
            return read_drape(only, terrain).map(Some);
        }
        let (all, assumptions) = Self::open(&look.texture, &[terrain.into()], settings, &|_| {})?;
        let source = all[0].composite(&all[0].stack(look));
        Ok(source.map(|source| (Drape::flattened(&*source, &terrain.grid, LONGEST_TEXTURE), assumptions)))
    }
}

/// Takes the photographs out of the files that are not models, if a terrain is left to drape them on.
pub(super) fn take_photographs(rasters: &mut Vec<PathBuf>, settings: &Settings) -> Vec<PathBuf> {
    let are_all_heights = settings.elevation.encoding.is_some() || settings.elevation.band.is_some();
    if rasters.len() < 2 || are_all_heights {
        return Vec::new();
    }
    let (photographs, others): (Vec<_>, Vec<_>) = rasters.par_iter().cloned().partition(|file| is_photograph(file));
    if others.is_empty() {
        return Vec::new();
    }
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
        self.sources.extend(paths.iter().flat_map(|path| [vec![path.clone()], sidecars_of(path)].concat()));
        let mut all = all.into_iter();
        for layer in &mut self.layers.0 {
            if let LayerData::Terrain(ground) = &mut layer.data {
                ground.drapes = all.next().unwrap_or_default();
            }
        }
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
