//! Reads files, or generates the demo, and makes layers of them.

use std::path::PathBuf;
use std::sync::Arc;

use glam::DVec3;

use super::beside::place_beside;
use super::drapes::take_photographs;
use super::fetching::opening::{LocalFile, Named};
use super::layers::LayerTransform;
use super::model::{LodModel, placement};
use super::terrain::Ground;
use super::{Layer, LayerData, LayerOptions, Layers};
use crate::config::{Sample, Settings};
use crate::formats::any_model::{OpenedModel, is_model};
use crate::formats::assumption::as_important;
use crate::formats::elevation::pyramid::Pyramid;
use crate::formats::tiled::{self, Events};
use crate::formats::{FileError, Model, vector};
use crate::generate::{citadel, demo, house};
use crate::navigation::Camera;
use crate::stream::{Progress, file};
use crate::terrain::Terrain;

/// The textures' coarse levels are always resident. This much is enough for most first views, with no second decoding.
const MOST_COARSE_TEXTURE_BYTES: usize = 128_000_000;

/// All that came of opening some files.
#[derive(Clone, Default)]
pub struct Content {
    /// Those that are shown.
    pub layers: Layers,
    /// The others, each with its place in the list of them all.
    pub hidden: Vec<(usize, Layer)>,
    /// As the user named them. None for the demo.
    pub files: Vec<PathBuf>,
    /// Those of them that are draped on the others.
    pub photographs: Vec<PathBuf>,
    /// Every file that was read.
    pub sources: Vec<PathBuf>,
    /// Views that suit it, with no exaggeration, if it has its own. The first is the one to start from.
    pub route: Vec<Camera>,
    pub assumptions: Vec<String>,
    pub warnings: Vec<String>,
    /// The copies of those files that are URLs, which last as long as they are kept here.
    pub downloads: Vec<LocalFile>,
}

impl Content {
    /// With no files, the demo.
    pub fn open(files: &[PathBuf], settings: &Settings, progress: Progress) -> Result<Self, FileError> {
        Self::open_with(files, settings, &Events { progress, preview: None })
    }

    pub fn open_with(files: &[PathBuf], settings: &Settings, events: &Events) -> Result<Self, FileError> {
        let mut content = Self { files: files.to_vec(), ..Self::default() };
        if files.is_empty() && settings.model.sample == Sample::House {
            content.add_model(&[], Model::from(house::generate()).into(), settings, events.progress);
            return Ok(content);
        }
        if files.is_empty() && settings.model.sample == Sample::Hills {
            return Self::of_terrain(Terrain::new(&demo::hills()).into(), settings, events.progress);
        }
        if files.is_empty() {
            let demo = demo::generate();
            // Its void is the stairwell, which stays a hole whatever the settings say.
            let mut content = Self::of_terrain(Terrain::new(&demo.field).into(), settings, events.progress)?;
            let town = OpenedModel { optics: citadel::optics(), ..Model::from(demo.scene).into() };
            content.add_model(&[], town, settings, events.progress);
            content.route = demo.route.into_iter().map(|[eye, target]| Camera::looking_at(eye, target)).collect();
            return Ok(content);
        }
        let (mut pyramids, mut local) = (Vec::new(), Vec::new());
        for (place, file) in files.iter().enumerate() {
            let progress = |share: f32| (events.progress)((place as f32 + share) / files.len() as f32);
            match Named::open(file, files.len() > 1, settings, &progress)? {
                Named::Heights(pyramid) => pyramids.push((local.len(), *pyramid)),
                Named::Photograph(name) => content.photographs.push(name),
                Named::File(file) => local.push(file),
            }
        }
        content.open_named(pyramids, &local, settings, events).map_err(|error| LocalFile::blame(&local, error))?;
        content.keep_downloads(local);
        Ok(content)
    }

    /// Each pyramid comes with the number of the `local` files that were named before it.
    fn open_named(
        &mut self,
        mut pyramids: Vec<(usize, Pyramid<f32>)>,
        local: &[LocalFile],
        settings: &Settings,
        events: &Events,
    ) -> Result<(), FileError> {
        let files = &Vec::from_iter(local.iter().map(|file| file.path().to_owned()));
        let (mut terrains, mut models) = (Vec::new(), Vec::new());
        let others = files.iter().filter(|file| !vector::is_companion(file, files));
        let (vectors, others): (Vec<_>, Vec<_>) = others.cloned().partition(|file| vector::is_vector(file));
        for file in &others {
            if is_model(file)? { &mut models } else { &mut terrains }.push(file.clone());
        }
        let photographs = take_photographs(&mut terrains, !pyramids.is_empty(), settings);
        self.photographs.extend(photographs.iter().map(|path| LocalFile::name_among(local, path)));
        self.photographs.sort_by_key(|name| self.files.iter().position(|file| file == name));

        // The terrain that was named first gives X,Y,Z.
        let first_terrain = files.iter().position(|file| terrains.contains(file)).unwrap_or(usize::MAX);
        let later = pyramids.split_off(pyramids.partition_point(|(before, _)| *before <= first_terrain));
        let (terrain_share, waiting) = (terrains.len() as f32 / files.len().max(1) as f32, |_| (events.progress)(0.0));
        pyramids.into_iter().try_for_each(|(_, pyramid)| self.add_pyramid(pyramid, settings, &waiting))?;
        if !terrains.is_empty() {
            let preview = events.preview.filter(|_| self.layers.ground().is_none());
            let events = Events { progress: &|share| (events.progress)(share * terrain_share), preview };
            self.open_terrains(&terrains, settings, &events)?;
        }
        later.into_iter().try_for_each(|(_, pyramid)| self.add_pyramid(pyramid, settings, &waiting))?;
        self.drape(settings, events.progress)?;
        self.paint(settings)?;
        let progress = |share: f32| (events.progress)(terrain_share + share * (1.0 - terrain_share));
        self.open_models(&models, settings, &progress)?;
        self.open_vectors(&vectors, settings, &progress)
    }

    /// A terrain that is open already, with what the settings lay on it.
    pub fn of_terrain(terrain: Arc<Terrain>, settings: &Settings, progress: Progress) -> Result<Self, FileError> {
        let mut content = Self::default();
        content.add_terrain(&[], terrain, settings);
        content.drape(settings, progress)?;
        content.paint(settings)?;
        Ok(content)
    }

    #[cfg(test)]
    pub fn preview(files: &[PathBuf], coarse: &crate::terrain::Heightfield, settings: &Settings) -> Self {
        Self::preview_of(files, Terrain::new(coarse), settings)
    }

    /// Stands in for `files` while they are being compiled.
    pub fn preview_of(files: &[PathBuf], coarse: Terrain, settings: &Settings) -> Self {
        let mut content = Self { files: files.to_vec(), ..Self::default() };
        let terrain = coarse.with_voids(settings.look.voids);
        content.add(files, settings, LayerData::Terrain(Ground::new(terrain, usize::MAX)));
        content
    }

    /// A model stands on the ground under its middle, so any terrain comes first.
    pub fn add(&mut self, files: &[PathBuf], settings: &Settings, data: LayerData) {
        let transform = match &data {
            LayerData::Terrain(_) | LayerData::Vector(_) => LayerTransform::new(DVec3::ZERO, None),
            LayerData::Model(model) => {
                let middle = model.scene.origin() + model.bounds.centre().as_dvec3();
                let footing = self.layers.read_ground_height(middle);
                LayerTransform::new(model.scene.origin(), Some(footing.unwrap_or_default()))
            }
        };
        self.layers.follow_sea(settings);
        self.layers.push(Layer { files: files.into(), options: Arc::new(settings.into()), transform, data });
    }

    /// A layer for each grid.
    fn open_terrains(&mut self, files: &[PathBuf], settings: &Settings, events: &Events) -> Result<(), FileError> {
        let all = tiled::open_all(files, &settings.elevation, &settings.memory.for_tiles(), events)?;
        for (files, mut opened) in all {
            self.assume(opened.assumptions);
            self.sources.append(&mut opened.sources);
            self.add_terrain(&files, opened.terrain.with_voids(settings.look.voids), settings);
            self.place_last_terrain()?;
        }
        Ok(())
    }

    /// Beside the first, unless it is the first.
    pub(super) fn place_last_terrain(&mut self) -> Result<(), FileError> {
        let mut terrains = self.layers.terrains().map(|(layer, ground)| (layer.files[0].as_path(), ground));
        if let Some((first, later)) = terrains.next().zip(terrains.last()) {
            let (place, last) = (place_beside(first, later)?, self.layers.0.len() - 1);
            self.layers.0[last].transform.place += place;
        }
        Ok(())
    }

    fn add_terrain(&mut self, files: &[PathBuf], terrain: impl Into<Arc<Terrain>>, settings: &Settings) {
        self.add(files, settings, LayerData::Terrain(Ground::new(terrain, settings.memory.budget_bytes())));
    }

    /// Those that change the picture greatly are warnings.
    pub(super) fn assume(&mut self, assumptions: Vec<String>) {
        for assumption in assumptions {
            match as_important(&assumption) {
                Some(warning) => self.warnings.push(warning.into()),
                None => self.assumptions.push(assumption),
            }
        }
    }

    /// They become one layer, so that a level in several files has one set of rooms.
    pub(super) fn open_models(
        &mut self,
        files: &[PathBuf],
        settings: &Settings,
        progress: Progress,
    ) -> Result<(), FileError> {
        let grid = self.layers.ground().map(|ground| ground.terrain.grid);
        let budget = settings.memory.budget_bytes() / (self.layers.0.len() + 1);
        let texture_bytes = (budget / 8).min(MOST_COARSE_TEXTURE_BYTES) / files.len().max(1);
        let (mut models, mut is_on_map) = (Vec::new(), false);
        for (done, path) in files.iter().enumerate() {
            let progress = |share: f32| progress((done as f32 + share) / files.len() as f32);
            let mut opened =
                OpenedModel::open(path, settings.model.up, settings.model.wall_height, texture_bytes, &progress)?;
            let on_map =
                placement::by_control_points(&opened, self.layers.earth()).or_else(|| placement::find(&opened, &grid?));
            let room = LodModel::room_for_triangles(&opened.textures, budget);
            let is_too_large = opened.file.as_ref().is_some_and(|file| file.whole_bytes() > room);
            let can_stream = files.len() == 1 && on_map.is_none_or(|on_map| on_map.is_rigid());
            if is_too_large && !can_stream {
                let name = file::printable(&path.display().to_string());
                self.warnings.push(format!(
                    "{name} is read whole, past the memory budget, to be merged or turned onto the map."
                ));
            }
            if !(is_too_large && can_stream) {
                opened = opened.whole()?;
            }
            if let Some(on_map) = on_map {
                opened = on_map.apply(opened);
                is_on_map = true;
            }
            self.assumptions.append(&mut opened.model.assumptions);
            self.warnings.append(&mut opened.model.warnings);
            self.sources.append(&mut opened.model.files);
            models.push(opened);
        }
        if let Some(merged) = placement::merge(models) {
            self.add_model(files, merged, settings, &|_| progress(1.0));
            self.stand_model(is_on_map, settings.placement).map_err(|cause| FileError::new(&files[0], cause))?;
        }
        if let Some((_, model)) = self.layers.models().last()
            && let needed = model.resident_bytes()
            && needed > budget
            && self.warnings.iter().all(|warning| !warning.contains("memory budget"))
        {
            self.warnings.push(format!(
                "The model takes about {} MB, past the memory budget. `billod compile` makes a file that is streamed.",
                needed / 1_000_000
            ));
        }
        Ok(())
    }

    fn add_model(&mut self, files: &[PathBuf], opened: OpenedModel, settings: &Settings, progress: Progress) {
        let model = LodModel::new(opened, LayerOptions::from(settings).tree, progress);
        self.warnings.extend(model.check_names(&settings.cutaway));
        self.add(files, settings, LayerData::Model(model.into()));
    }
}
