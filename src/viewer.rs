//! The whole viewer as a library: it opens files, moves the camera, and draws to an image or to a texture of yours.
//!
//! ```no_run
#![doc = include_str!("../examples/render_file.rs")]
//! ```

mod tiles;

use std::path::{Path, PathBuf};

use glam::{DVec3, UVec2};
pub use image::RgbaImage;
pub use wgpu;

pub(crate) use self::tiles::Drawn;
use crate::config::Settings;
use crate::formats::FileError;
use crate::formats::tiled::Events;
pub use crate::navigation::{Camera, Input};
pub use crate::render::GpuError;
use crate::render::{Gpu, Output, Renderer, Target};
use crate::stream::Progress;
use crate::world::project::Project;
use crate::world::{Content, Frame, World};

/// Why a [`Viewer`] could not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ViewerError {
    /// A setting's name or value is wrong.
    #[error("{0}")]
    Setting(String),
    /// A file could not be opened.
    #[error(transparent)]
    File(#[from] FileError),
    /// What is open can't be shown any more, as when its file is damaged.
    #[error("{0}")]
    Layer(String),
    /// There is no graphics device, or it has failed.
    #[error(transparent)]
    Gpu(#[from] GpuError),
}

/// Open files, a camera and a renderer.
pub struct Viewer {
    pub(crate) world: World,
    pub(crate) renderer: Renderer,
    /// One for each view of the last frame.
    targets: Vec<Target>,
    blitter: Option<(wgpu::TextureFormat, wgpu::util::TextureBlitter)>,
}

impl Viewer {
    /// Opens terrains and models, or with no files the demo, at a good first view, or a project at its own. `settings`
    /// are names and values as `billod --set` takes them, over the defaults and the project's.
    pub fn open(files: &[impl AsRef<Path>], settings: &[(&str, &str)]) -> Result<Self, ViewerError> {
        let files = paths(files);
        Self::start(&files, parsed(&files, settings)?, &|_| (), Gpu::headless)
    }

    /// As [`Self::open`], on your own device, whose errors stay yours to handle. The default limits are enough.
    pub fn open_on(
        adapter: &wgpu::Adapter,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        files: &[impl AsRef<Path>],
        settings: &[(&str, &str)],
    ) -> Result<Self, ViewerError> {
        let gpu = Gpu::on(adapter.clone(), device.clone(), queue.clone());
        let files = paths(files);
        Self::start(&files, parsed(&files, settings)?, &|_| (), || Ok(gpu))
    }

    /// Reads the files while the device starts. The settings of any project among them are in `settings` already.
    pub(crate) fn start(
        files: &[PathBuf],
        settings: Settings,
        progress: Progress,
        gpu: impl FnOnce() -> Result<Gpu, GpuError> + Send,
    ) -> Result<Self, ViewerError> {
        let project = Project::of(files)?;
        if let Some((file, question)) = project.file.as_ref().zip(project.question(&settings)) {
            let refusal = FileError::new(file, format!("this project {question}"));
            return Err(refusal.advise("To allow that, add --set trust_projects=true").into());
        }
        let (content, renderer) = std::thread::scope(|scope| {
            let renderer = scope.spawn(|| gpu().map(Renderer::new));
            (Content::open_entries(&project.layers, &settings, &Events { progress, preview: None }), renderer.join())
        });
        let mut content = content?;
        content.sources.extend(project.file);
        let renderer = renderer.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let mut viewer = Self::showing(content, settings, renderer);
        if project.camera.is_some() {
            viewer.world.aim_as(project.camera);
        }
        Ok(viewer)
    }

    pub(crate) fn showing(content: Content, settings: Settings, renderer: Renderer) -> Self {
        let mut world = World::headless(settings, content);
        world.draw_cost = renderer.gpu.profile.draw_cost;
        world.largest_texture = renderer.gpu.largest_texture();
        Self { world, renderer, targets: Vec::new(), blitter: None }
    }

    /// What the files asked for and did not get.
    pub fn warnings(&self) -> &[String] {
        &self.world.content().warnings
    }

    /// Changes a setting. Those of how files are read count only when they are opened.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), ViewerError> {
        self.world.settings.set(name, value).map_err(ViewerError::Setting)
    }

    /// To read or to move.
    pub fn camera(&mut self) -> &mut Camera {
        &mut self.world.camera
    }

    /// The view at its final detail, at the size of the setting `window.size`.
    pub fn picture(&mut self) -> Result<RgbaImage, ViewerError> {
        self.world.size = self.world.settings.window.size;
        self.world.side_views.clear();
        let mut pixels = Vec::new();
        self.draw_bands(Output::Picture { antialiased: self.world.settings.is_antialiased() }, |band| {
            pixels.extend(band);
            true
        })?;
        Ok(RgbaImage::from_raw(self.world.size.x, self.world.size.y, pixels).unwrap_or_default())
    }

    /// As [`Self::picture`], and then one from the same eye in each of these directions, all as one frame.
    pub fn pictures(&mut self, directions: &[DVec3]) -> Result<Vec<RgbaImage>, ViewerError> {
        self.world.size = self.world.settings.window.size;
        self.check_single_tile()?;
        self.world.side_views = directions.to_vec();
        let frame = self.world.settle().map_err(ViewerError::Layer)?;
        self.draw(&frame)?;
        Ok(self.targets.iter().map(|target| target.read_picture(&self.renderer.gpu)).collect::<Result<_, _>>()?)
    }

    /// Moves the camera as the window would, and draws what is ready, without waiting for more. `texture` is a render
    /// attachment with one sample and any colour format, on the device that was given to [`Self::open_on`]. A step
    /// lasts a second at most.
    pub fn step(&mut self, input: &Input, seconds: f64, texture: &wgpu::Texture) -> Result<(), ViewerError> {
        self.world.size = UVec2::new(texture.width(), texture.height());
        self.world.side_views.clear();
        let seconds = if seconds > 0.0 { seconds.min(1.0) } else { 0.0 };
        let frame = self.world.step(input, seconds).map_err(ViewerError::Layer)?;
        self.draw(&frame)?;

        let (gpu, format) = (&self.renderer.gpu, texture.format());
        let mut encoder = gpu.encoder("picture to texture");
        let mut picture = self.targets[0].view.clone();
        // The picture is encoded for display. A format that holds linear light must be given it decoded.
        if format.is_srgb() || matches!(format, wgpu::TextureFormat::Rgba16Float | wgpu::TextureFormat::Rgba32Float) {
            let descriptor =
                Gpu::describe_texture("sRGB picture", self.world.size, wgpu::TextureFormat::Rgba8UnormSrgb);
            let copy = gpu.device.create_texture(&descriptor);
            encoder.copy_texture_to_texture(picture.texture().as_image_copy(), copy.as_image_copy(), copy.size());
            picture = copy.create_view(&Default::default());
        }
        self.blitter.take_if(|(old, _)| *old != format);
        let (_, blitter) =
            self.blitter.get_or_insert_with(|| (format, wgpu::util::TextureBlitter::new(&gpu.device, format)));
        blitter.copy(&gpu.device, &mut encoder, &picture, &texture.create_view(&Default::default()));
        gpu.queue.submit([encoder.finish()]);
        Ok(())
    }

    /// Whether the last step showed the final detail, so that another with no input would show the same.
    pub fn is_settled(&self) -> bool {
        self.world.is_settled()
    }

    /// Refuses a picture that only tiles can make.
    pub(crate) fn check_single_tile(&self) -> Result<(), ViewerError> {
        let (largest, world) = (self.renderer.gpu.largest_texture(), &self.world);
        if world.size.max_element() > largest {
            return Err(ViewerError::Setting(format!("only a single picture can be over {largest} pixels a side")));
        }
        if world.projection() != world.settings.picture.projection {
            return Err(ViewerError::Setting("only a single picture can be a panorama or a map".into()));
        }
        Ok(())
    }

    fn draw(&mut self, frame: &Frame) -> Result<(), GpuError> {
        let (size, output) = (self.world.size, Output::Picture { antialiased: self.world.settings.is_antialiased() });
        self.targets.retain(|target| (target.size, target.output) == (size, output));
        self.targets.resize_with(frame.views.len(), || Target::new(&self.renderer.gpu, size, output));
        self.renderer.draw(frame, &Vec::from_iter(&self.targets), None).map(drop)
    }
}

fn paths(files: &[impl AsRef<Path>]) -> Vec<PathBuf> {
    files.iter().map(|file| file.as_ref().to_owned()).collect()
}

fn parsed(files: &[PathBuf], pairs: &[(&str, &str)]) -> Result<Settings, ViewerError> {
    let mut settings = Settings::default();
    settings.put_all(Project::of(files)?.settings).map_err(ViewerError::Setting)?;
    pairs.iter().try_for_each(|(name, value)| settings.set(name, value)).map_err(ViewerError::Setting)?;
    Ok(settings)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::until;

    const DEMO: &[&str] = &[];
    const SMALL: &[(&str, &str)] = &[("size", "128x72")];

    #[test]
    fn the_views_of_one_frame_are_those_of_separate_frames() {
        let mut viewer = Viewer::open(DEMO, SMALL).unwrap();
        let directions = [DVec3::X, DVec3::new(-1.0, -0.5, 0.2)];
        let together = viewer.pictures(&directions).unwrap();
        assert!(together.len() == 3 && together[0] == viewer.picture().unwrap() && together[1] != together[2]);
        for (direction, picture) in directions.into_iter().zip(&together[1..]) {
            let eye = viewer.camera().eye;
            *viewer.camera() = Camera::looking_at(eye, eye + direction);
            assert!(*picture == viewer.picture().unwrap());
        }
        assert!(matches!(viewer.set("stile", "slope"), Err(ViewerError::Setting(_))));
        assert!(matches!(Viewer::open(&["absent.tif"], SMALL), Err(ViewerError::File(_))));
    }

    #[test]
    fn steps_end_with_the_same_picture_in_the_callers_texture_whatever_its_encoding() {
        let gpu = Gpu::headless().unwrap();
        let mut viewer = Viewer::open_on(&gpu.adapter, &gpu.device, &gpu.queue, DEMO, SMALL).unwrap();
        let expected = viewer.picture().unwrap();
        for format in [wgpu::TextureFormat::Rgba8Unorm, wgpu::TextureFormat::Rgba8UnormSrgb] {
            let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC;
            let mut target = Target::new(&gpu, viewer.world.size, Output::Picture { antialiased: false });
            let descriptor = wgpu::TextureDescriptor { usage, ..Gpu::describe_texture("own", target.size, format) };
            target.view = gpu.device.create_texture(&descriptor).create_view(&Default::default());
            until(|| {
                viewer.step(&Input::default(), 0.1, target.view.texture()).unwrap();
                viewer.is_settled().then_some(())
            });
            let found = target.read_picture(&gpu).unwrap();
            assert!(found.iter().zip(expected.iter()).all(|(a, b)| a.abs_diff(*b) <= 1), "{format:?}");
        }
    }
}
