//! What was clicked, and hiding, isolating or placing it. Those only change settings.

use std::path::PathBuf;
use std::sync::Arc;

use glam::DVec2;

use super::Session;
use crate::app::window::tools::{Tool, ToolEvent, sight_line};
use crate::config::Cutaway;
use crate::stream::file;
use crate::world::model::Part;
use crate::world::{Layer, World};

#[derive(Clone)]
pub(in crate::app::window) struct Selection {
    pub part: Part,
    /// They name its layer.
    files: Arc<[PathBuf]>,
}

impl Selection {
    /// `None` once that has been hidden or removed.
    pub fn layer<'a>(&self, world: &'a World) -> Option<&'a Layer> {
        world.layers().models().map(|(layer, _)| layer).find(|layer| layer.files == self.files)
    }
}

impl Session {
    /// It goes to the tool in hand. With none, it selects what is under it, or nothing.
    pub fn click(&mut self, pixel: DVec2) {
        if let Some(footprint) = self.world.footprint().filter(|_| self.is_placing) {
            return self.world.stand_model_under(pixel, &footprint);
        }
        let [eye, direction] = sight_line(&self.world, pixel);
        self.tools.handle(ToolEvent::Click([eye, direction]));
        if !matches!(self.tools.tool, Tool::Fly | Tool::Orbit(_)) || self.world.layers().models().next().is_none() {
            return;
        }
        let layers = self.world.layers().clone();
        let pick = move || {
            let found = layers.pick_part(eye, direction);
            Ok(found.map(|(layer, part)| Selection { part, files: layer.files.clone() }))
        };
        self.errand(pick, |session, selection| session.selection = selection);
    }

    /// A part with no name of its own can be hidden only by its material.
    pub fn hide_selection(&mut self) {
        match self.selection.as_ref().map(|selection| selection.part.object.clone()) {
            None => self.tell("Click a part of a model first"),
            Some(None) => self.hide_material(),
            Some(Some(name)) => {
                self.tell(format_args!("Hid {}", file::printable(&name)));
                self.world.settings.cutaway.hide.push(name);
                self.selection = None;
            }
        }
    }

    pub fn hide_material(&mut self) {
        match self.selection.take() {
            Some(Selection { part, .. }) if !part.material.is_empty() => {
                self.tell(format_args!("Hid all that is made of {}", file::printable(&part.material)));
                self.world.settings.cutaway.hide_materials.push(part.material);
            }
            _ => self.tell("The file gives that part no name to hide it by"),
        }
    }

    /// A second time, it shows the others again.
    pub fn isolate_selection(&mut self) {
        let object = self.selection.as_ref().and_then(|selection| selection.part.object.clone());
        let isolated = &mut self.world.settings.cutaway.isolate;
        match object.filter(|name| isolated[..] != [name.clone()]) {
            Some(name) => {
                *isolated = vec![name.clone()];
                self.tell(format_args!("Showing only {}", file::printable(&name)));
            }
            None if isolated.is_empty() => self.tell("Click a named object first"),
            None => {
                isolated.clear();
                self.tell("Showing the other objects again");
            }
        }
    }

    pub fn toggle_placing(&mut self) {
        if self.world.footprint().is_none() {
            return self.tell("Open a model to place first");
        }
        self.is_placing ^= true;
        self.selection = None;
        if !matches!(self.tools.tool, Tool::Fly | Tool::Orbit(_)) {
            self.tools.handle(ToolEvent::Reset);
        }
    }

    pub fn show_everything(&mut self) {
        self.world.settings.cutaway = Cutaway::default();
        self.tell("Nothing is hidden or cut away");
    }
}
