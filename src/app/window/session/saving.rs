//! Saves projects, pictures, meshes and camera paths, each by an errand.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use glam::UVec2;
use image::RgbaImage;

use super::{Loading, Output, Purpose, Session, name};
use crate::app::commands::{Exported, write_terrain};
use crate::app::options::arguments_for;
use crate::app::print;
use crate::formats::FileError;
use crate::formats::elevation::pyramid::shareable;
use crate::formats::export::PictureHeader;
use crate::stream::file;
use crate::world::project::Project;
use crate::world::{LayerEntry, PyramidPart};

impl Session {
    /// All that is open, as it stands.
    pub(super) fn project(&self) -> Project {
        let project = Project::of_world(&self.world, &self.configuration.saved);
        Project {
            file: self.project_file.clone(),
            layers: self.entries(),
            bookmarks: self.bookmarks.clone(),
            ..project
        }
    }

    pub(super) fn save_project(&mut self) {
        match self.project_file.clone() {
            Some(file) => self.save(Output::Project, file),
            None => self.ask(Purpose::Save(Output::Project)),
        }
    }

    /// The size of the window in logical pixels, which is what opens it again as large.
    fn logical_size(&self) -> UVec2 {
        let scale = self.window.upgrade().map_or(1.0, |window| window.scale_factor());
        (self.world.size.as_dvec2() / scale).round().as_uvec2().max(UVec2::ONE)
    }

    pub(super) fn save(&mut self, output: Output, path: PathBuf) {
        match output {
            // The layers are the new files' already, but the project's name and its bookmarks are still the old ones.
            Output::Project if self.loading.as_ref().is_some_and(Loading::shows_preview) => {
                self.tell("The project can be saved once the files are open");
            }
            Output::Project => {
                self.world.settings.window.size = self.logical_size();
                let project = self.project();
                let mut names = self.world.content().files.iter().chain(&self.world.settings.look.texture);
                let holds_keys = names.any(|name| shareable(name).as_os_str() != name.as_os_str());
                let errand = self.errand(
                    move || Ok(project.write(&path).map(|()| path)?),
                    move |session, path| {
                        session.tell_saved(&path);
                        if holds_keys {
                            session.tell(format_args!("Saved {}, with the keys in its URLs", path.display()));
                        }
                        session.remember(vec![path.clone()]);
                        session.project_file = Some(path);
                    },
                );
                errand.must_finish = true;
            }
            Output::Picture => {
                self.picture_name = Some(path);
                self.wants_screenshot = true;
            }
            Output::Mesh | Output::MeshForView => self.export(path, output == Output::MeshForView),
        }
    }

    fn export(&mut self, path: PathBuf, is_for_view: bool) {
        let Some((layer, ground)) = self.world.layers().terrains().next() else { return };
        let (terrain, pyramid) = (ground.terrain.clone(), ground.pyramid.clone());
        let eye = is_for_view.then_some(self.world.camera.eye);
        let source = layer.files.first().cloned().unwrap_or("the demo".into());
        let mut settings = self.world.settings.clone();
        settings.window.size = self.world.size;
        let activity = format!("Exporting {}", name(std::slice::from_ref(&path)));
        let errand = self.errand(
            move || {
                let part = pyramid.map(|pyramid| PyramidPart::fetch(&pyramid, &settings, &|_| ())).transpose()?;
                let eye = eye.map(|eye| part.as_ref().map_or(eye, |part| part.own(eye, part.field.spacing)));
                let exported = part.map_or(Exported::whole(terrain), |part| Exported::of_part(&part, &mut settings));
                let outcome = write_terrain(exported, &source, &settings, eye, None, &path, &|_| ())?;
                print(&outcome).map(|()| outcome)
            },
            |session, outcome| session.tell(format_args!("Exported {outcome}")),
        );
        errand.activity = Some(activity);
    }

    pub fn save_screenshot(&mut self, picture: RgbaImage) {
        let chosen = self.picture_name.take();
        let dpi = self.world.settings.picture.dpi;
        let header = PictureHeader { size: picture.dimensions().into(), dpi, has_alpha: true, map: None };
        self.save_as(chosen, "screenshot", "png", move |name| {
            header.write(name, &mut std::iter::once(picture.into_raw()))
        });
    }

    /// With no name chosen, in the working folder, under the first number that is free.
    pub(super) fn save_as(
        &mut self,
        chosen: Option<PathBuf>,
        what: &'static str,
        extension: &'static str,
        write: impl FnOnce(&Path) -> Result<(), FileError> + Send + 'static,
    ) {
        /// Held from finding a free name until it is taken.
        static NUMBERING: Mutex<()> = Mutex::new(());
        let work = move || {
            let _alone = NUMBERING.lock().unwrap_or_else(PoisonError::into_inner);
            let mut names = (1_u32..).map(|number| PathBuf::from(format!("billod-{what}-{number}.{extension}")));
            let name = chosen.or_else(|| names.find(|name| name.symlink_metadata().is_err())).unwrap_or_default();
            write(&name)?;
            print(name.display()).map(|()| name)
        };
        self.errand(work, |session, name| session.tell_saved(&name)).must_finish = true;
    }

    fn tell_saved(&mut self, name: &Path) {
        self.tell(format_args!("Saved {}", std::path::absolute(name).unwrap_or(name.into()).display()));
    }

    /// A command line that opens this view. It is printed too.
    pub fn copy_view(&mut self) -> String {
        let camera = self.world.camera;
        let mut settings = self.world.settings.clone();
        settings.window.size = self.logical_size();
        // A time may be left over from other files, and `--time` is refused where it has no effect.
        settings.light.time.take_if(|_| !self.world.earth().keeps_time());
        let point = |point: glam::DVec3| format!("{:.3},{:.3},{:.3}", point.x, point.y, point.z);
        let content = self.world.content();
        // Even a hidden terrain gives the coordinates their meaning.
        let left_out = content
            .hidden
            .iter()
            .filter(|(_, layer)| content.first_terrain().is_none_or(|first| first.files != layer.files));
        let left_out =
            LayerEntry::files_of(&Vec::from_iter(left_out.map(|(_, layer)| LayerEntry::of(layer.files.to_vec()))));
        let mut words = vec!["billod".to_owned()];
        words.extend(
            content
                .files
                .iter()
                .filter(|file| !left_out.contains(file))
                .map(|file| shareable(file).display().to_string()),
        );
        words.extend([
            "--eye".into(),
            point(camera.eye),
            "--look-at".into(),
            point(self.world.earth().ahead_of(camera, 100.0)),
        ]);
        if self.configuration.has_files {
            words.push("--no-config".into());
        }
        words.extend(arguments_for(&settings));
        let line = words.iter().map(|word| shell_escape::escape(word.into())).collect::<Vec<_>>().join(" ");
        _ = print(file::printable(&line));
        self.tell("Copied this view as a command line");
        line
    }
}
