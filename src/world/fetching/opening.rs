//! Opens what a user has named by a URL or a template.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::imagery::ImagePyramid;
use crate::config::Settings;
use crate::formats::FileError;
use crate::formats::elevation::is_photograph;
use crate::formats::elevation::pyramid::{Pyramid, Resolved, TiledSource, resolve};
use crate::stream::url::shown;
use crate::stream::{Download, Progress, Url, file};
use crate::terrain::Terrain;
use crate::world::terrain::Ground;
use crate::world::{Content, LayerData};

/// A file that is read from the disk, where it may have been downloaded to.
#[derive(Clone)]
pub struct LocalFile {
    /// As the user named it.
    name: PathBuf,
    download: Option<Arc<Download>>,
}

impl LocalFile {
    fn new(name: &Path, is_remote: bool, settings: &Settings, progress: Progress) -> Result<Self, FileError> {
        let download = || settings.memory.for_tiles().web().download(&Url::of(name)?, progress).map(Arc::new);
        Ok(Self { name: name.into(), download: is_remote.then(download).transpose()? })
    }

    pub fn path(&self) -> &Path {
        self.download.as_ref().map_or(&self.name, |download| download.path())
    }

    /// The user's name for a path, if that is one of these.
    pub fn name_among(files: &[Self], path: &Path) -> PathBuf {
        files.iter().find(|file| file.path() == path).map_or(path, |file| &file.name).to_owned()
    }

    /// With the user's name for its file.
    pub fn blame(files: &[Self], error: FileError) -> FileError {
        FileError { path: shown(&Self::name_among(files, &error.path)), ..error }
    }
}

/// One of the files that a user has named.
pub enum Named {
    Heights(Box<Pyramid<f32>>),
    /// A pyramid of colours, which is opened with the drapes.
    Photograph(PathBuf),
    File(LocalFile),
}

impl Named {
    /// It waits for the network. If it `may_be_photograph`, that is what it is unless it plainly holds heights.
    pub fn open(
        name: &Path,
        may_be_photograph: bool,
        settings: &Settings,
        progress: Progress,
    ) -> Result<Self, FileError> {
        let is_remote = match resolve(name, &settings.memory.for_tiles().web(), progress)? {
            Resolved::Tiled(source) if may_be_photograph && source.is_photograph(&settings.elevation) => {
                return Ok(Self::Photograph(name.into()));
            }
            Resolved::Tiled(source) => match source.heights(&settings.elevation, progress)? {
                Some(pyramid) => return Ok(Self::Heights(pyramid.into())),
                None => true,
            },
            Resolved::Remote => true,
            Resolved::Local => false,
        };
        LocalFile::new(name, is_remote, settings, progress).map(Self::File)
    }

    /// It may read a whole file, or wait for the network. What must be downloaded whole is judged by its name.
    pub fn is_photograph(name: &Path, settings: &Settings) -> bool {
        match resolve(name, &settings.memory.for_tiles().web(), &|_| ()) {
            Ok(Resolved::Tiled(source)) => source.is_photograph(&settings.elevation),
            Ok(Resolved::Remote) => matches!(file::extension(name).as_str(), "jpg" | "jpeg"),
            Ok(Resolved::Local) => is_photograph(name),
            Err(_) => false,
        }
    }
}

/// One of the images that a user has named.
pub enum NamedImage {
    Pyramid(Arc<ImagePyramid>),
    File(LocalFile),
}

impl NamedImage {
    /// It waits for the network.
    pub fn open(name: &Path, settings: &Settings, progress: Progress) -> Result<Self, FileError> {
        let is_remote = match resolve(name, &settings.memory.for_tiles().web(), progress)? {
            Resolved::Tiled(source) => match source.colours(progress)? {
                Some(pyramid) => return Ok(Self::Pyramid(ImagePyramid::new(pyramid, progress)?.into())),
                None => true,
            },
            Resolved::Remote => true,
            Resolved::Local => false,
        };
        LocalFile::new(name, is_remote, settings, progress).map(Self::File)
    }
}

impl Content {
    /// Its base, as a layer.
    pub(in crate::world) fn add_pyramid(
        &mut self,
        pyramid: Pyramid<f32>,
        settings: &Settings,
        progress: Progress,
    ) -> Result<(), FileError> {
        let (head, overview) = (&pyramid.head, pyramid.overview(progress)?);
        let terrain = Terrain::try_new(&overview).map_err(|error| FileError::new(&head.path, error))?;
        let terrain = terrain.with_definition(head.definition.clone()).with_voids(settings.look.voids);
        let files = [head.path.clone()];
        self.assume(pyramid.assumptions());
        self.sources.extend(files.iter().filter(|file| file.is_file()).cloned());
        let mut ground = Ground::new(terrain, settings.memory.budget_bytes());
        ground.pyramid = Some(pyramid.into());
        self.add(&files, settings, LayerData::Terrain(ground));
        self.place_last_terrain()
    }

    /// Stands in for a lone COG on the disk while it is being compiled, with all of its detail near the eye.
    pub fn streamed_preview(files: &[PathBuf], settings: &Settings, progress: Progress) -> Option<Self> {
        let [file] = files else { return None };
        let pyramid = TiledSource::local_tiff(file)?.heights(&settings.elevation, progress).ok()??;
        let mut content = Self { files: files.to_vec(), ..Self::default() };
        content.add_pyramid(pyramid, settings, progress).ok()?;
        // Until it is whole, there is nothing to watch.
        content.sources.clear();
        Some(content)
    }

    /// Gives the layers the names that the user gave, in place of those of their copies in the cache.
    pub(in crate::world) fn keep_downloads(&mut self, files: Vec<LocalFile>) {
        let downloads = Vec::from_iter(files.into_iter().filter(|file| file.download.is_some()));
        for layer in &mut self.layers.0 {
            layer.files = layer.files.iter().map(|path| LocalFile::name_among(&downloads, path)).collect();
        }
        for text in self.warnings.iter_mut().chain(&mut self.assumptions) {
            for file in &downloads {
                *text = text.replace(&*file.path().to_string_lossy(), &shown(&file.name).to_string_lossy());
            }
        }
        self.sources.retain(|path| downloads.iter().all(|file| path.parent() != file.path().parent()));
        self.downloads.extend(downloads);
    }
}
