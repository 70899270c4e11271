//! Reads files, or generates the demo, and makes them ready to show.

use std::path::{Path, PathBuf};

use super::content::Content;
use super::ground::Ground;
use super::model::Model;
use super::{demo, placement};
use crate::config::Settings;
use crate::formats::level::{self, LodFile, Structures, Totals};
use crate::formats::tiled::{self, Events};
use crate::formats::{FileError, elevation, model};
use crate::scene::Scene;
use crate::stream::container::{CompiledKind, compiled_kind};
use crate::stream::file;
use crate::terrain::{Heightfield, Terrain};

/// Hears the share of the work that is done.
pub type Progress<'a> = &'a (dyn Fn(f32) + Sync);

/// Whether a file is read as a model, and not as a terrain.
pub fn is_model(path: &Path) -> Result<bool, FileError> {
    Ok(match file::extension(path).as_str() {
        "billod" => compiled_kind(path)? == CompiledKind::Model,
        extension => extension == "plan" || model::EXTENSIONS.contains(&extension),
    })
}

/// A model of any format, and the facts of it. Of a compiled model with levels of detail, the scene is the coarsest.
pub fn read_model(path: &Path, settings: &Settings, progress: Progress) -> Result<(model::Model, Totals), FileError> {
    let (read, _, file) = begin_model(path, settings, progress)?;
    let facts = file.map_or_else(|| Totals::of(&read.scene), |file| file.facts);
    Ok((read, facts))
}

/// A model with the structures that its file holds or, if it has levels of detail, the coarsest and the open file.
fn begin_model(
    path: &Path,
    settings: &Settings,
    progress: Progress,
) -> Result<(model::Model, Structures, Option<LodFile>), FileError> {
    let whole = |model, bsp, rooms| (model, Structures { bsp, rooms, levels: None }, None);
    match file::extension(path).as_str() {
        "billod" => level::read_compiled(path).map(|read| (read.model, read.structures, read.file)),
        "plan" => {
            level::read_plan(path, settings.model.wall_height).map(|read| whole(read.model, None, Some(read.rooms)))
        }
        _ => Ok(whole(model::read(path, settings.model.up, progress)?, None, None)),
    }
}

impl Content {
    /// With no files, the demo.
    pub fn open(files: &[PathBuf], settings: &Settings, progress: Progress) -> Result<Self, FileError> {
        Self::open_with(files, settings, &Events { progress, preview: None })
    }

    pub fn open_with(files: &[PathBuf], settings: &Settings, events: &Events) -> Result<Self, FileError> {
        let mut content = Self { files: files.to_vec(), ..Self::default() };
        if files.is_empty() {
            let demo = demo::generate();
            content.add_ground(Terrain::new(&demo.field), settings)?;
            content.add_model(demo.scene, Structures::default(), None, settings);
            return Ok(Self { route: demo.route, ..content });
        }
        let (mut terrains, mut models) = (Vec::new(), Vec::new());
        for file in files {
            if is_model(file)? { &mut models } else { &mut terrains }.push(file.clone());
        }
        let terrain_share = terrains.len() as f32 / files.len() as f32;
        if !terrains.is_empty() {
            let events = Events { progress: &|share| (events.progress)(share * terrain_share), ..*events };
            let opened = tiled::open(&terrains, &settings.elevation, &settings.memory.for_tiles(), &events)?;
            (content.assumptions, content.sources) = (opened.assumptions, opened.sources);
            content.add_ground(opened.terrain, settings)?;
        } else if settings.look.texture.is_some() {
            content.warnings.push("There is no terrain to drape the texture on.".into());
        }
        content.open_models(&models, settings, &|share| {
            (events.progress)(terrain_share + share * (1.0 - terrain_share))
        })?;
        Ok(content)
    }

    /// Stands in for `files` while they are being compiled.
    pub fn preview(files: &[PathBuf], coarse: &Heightfield) -> Self {
        Self {
            files: files.to_vec(),
            ground: Some(Ground::new(Terrain::new(coarse), None, usize::MAX).into()),
            ..Self::default()
        }
    }

    fn add_ground(&mut self, terrain: Terrain, settings: &Settings) -> Result<(), FileError> {
        let drape = settings.look.texture.as_deref().map(|texture| {
            self.sources.push(texture.into());
            let (drape, assumptions) =
                tiled::open_drape(texture, &terrain.grid, &settings.memory.for_tiles(), &|_| ())?;
            for assumption in assumptions {
                // On a heightmap that is what is meant. On a map, the image has more likely lost its world file.
                let is_doubtful = assumption == elevation::UNPLACED_IMAGE && terrain.grid.map.is_some();
                if is_doubtful { &mut self.warnings } else { &mut self.assumptions }.push(assumption);
            }
            Ok(drape)
        });
        self.ground = Some(Ground::new(terrain, drape.transpose()?, settings.memory.budget_bytes()).into());
        Ok(())
    }

    fn open_models(&mut self, files: &[PathBuf], settings: &Settings, progress: Progress) -> Result<(), FileError> {
        let (mut scenes, mut structures, mut streamed) = (Vec::new(), Structures::default(), None);
        let grid = self.ground.as_ref().map(|ground| ground.terrain.grid);
        for (done, file) in files.iter().enumerate() {
            let (mut read, mut built, detailed) =
                begin_model(file, settings, &|share| progress((done as f32 + share) / files.len() as f32))?;
            if let Some(detailed) = detailed {
                let is_too_large = detailed.whole_bytes() > self.model_budget(&read.scene, settings);
                let keeps_shape = || grid.is_none() || placement::place(read.scene.clone(), grid.as_ref()).is_rigid;
                if is_too_large && files.len() == 1 && keeps_shape() {
                    streamed = Some(detailed);
                } else {
                    self.warnings.extend(is_too_large.then(|| {
                        let name = file::printable(&file.display().to_string());
                        format!("{name} is read whole, past the memory budget, to be merged or turned onto the map.")
                    }));
                    (read.scene, built) = detailed.whole(read.scene)?;
                }
            }
            let placed = placement::place(read.scene, grid.as_ref());
            self.assumptions.extend(read.assumptions.into_iter().chain(placed.assumption));
            self.warnings.extend(read.warnings);
            self.sources.extend(read.files);
            scenes.push(placed.scene);
            if placed.is_rigid && files.len() == 1 {
                structures = built;
            }
        }
        if !scenes.is_empty() {
            self.add_model(Scene::merge(scenes), structures, streamed, settings);
        }
        Ok(())
    }

    fn add_model(&mut self, scene: Scene, built: Structures, streamed: Option<LodFile>, settings: &Settings) {
        let terrain = self.ground.as_ref().map(|ground| &*ground.terrain);
        let model = Model::new(scene, built.bsp, built.rooms, terrain, settings);
        self.model = Some(model.with_levels(built.levels).streamed_from(streamed).into());
    }

    /// Whether files opened with `old` must be read again for `new`.
    pub fn depends_on_change(old: &Settings, new: &Settings) -> bool {
        let inputs = |all: &Settings| {
            (all.elevation.clone(), all.look.texture.clone(), all.model, all.tree.limits(), all.bsp.clone())
        };
        inputs(old) != inputs(new)
    }
}
