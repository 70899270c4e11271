//! What the keys and the toolbar's buttons do. Each says so on screen.

use super::{OpenMode, Output, Purpose, Session};
use crate::app::window::tools::{Tool, ToolEvent, sight_line};
use crate::config::Action;

impl Session {
    pub fn act(&mut self, action: Action) {
        let before = self.world.settings.clone();
        let world = &mut self.world;
        match action {
            Action::Open => self.ask(Purpose::Open(OpenMode::Replace)),
            Action::Add => self.ask(Purpose::Open(OpenMode::Add)),
            Action::SaveProject => self.save_project(),
            Action::SaveProjectAs => self.ask(Purpose::Save(Output::Project)),
            Action::SavePicture => self.ask(Purpose::Save(Output::Picture)),
            Action::Export if world.layers().ground().is_none() => self.tell("There is no terrain to export"),
            Action::Export => self.ask(Purpose::Save(Output::Mesh)),
            Action::Screenshot => self.wants_screenshot = true,
            Action::Bookmark => self.add_bookmark(),
            Action::Reload if self.loading.is_none() => {
                self.tell("Reading the files again");
                self.reload();
            }
            Action::Cancel => return self.cancel(),
            Action::Freeze => {
                world.frozen = world.frozen.xor(Some(world.camera));
                self.notice = None;
                if world.frozen.is_none() {
                    self.tell("Detail and culling follow the camera again");
                }
            }
            Action::ResetView => {
                world.go_home();
                world.controller.grip = None;
                self.glide = None;
                self.tell("Back at the first view");
            }
            Action::Orbit => {
                self.tools.handle(ToolEvent::ToggleOrbit(sight_line(world, world.size.as_dvec2() / 2.0)));
                match (&self.tools.tool, world.settings.walk.walking) {
                    (Tool::Orbit(_), true) => self.tell("Walking"),
                    (Tool::Orbit(_), false) => self.tell("Flying"),
                    _ => self.tell("Orbiting: drag to turn, and click to choose the centre"),
                }
            }
            Action::Walk if world.pivot.is_some() => {
                world.settings.walk.walking = true;
                self.leave_orbit();
                self.tell("Walking: On");
            }
            Action::Viewshed if world.layers().ground().is_none() => self.tell("A viewshed needs a terrain"),
            Action::Viewshed => self.tools.handle(ToolEvent::ToggleViewshed),
            Action::Measure => {
                self.is_placing = false;
                self.tools.handle(ToolEvent::ToggleMeasuring);
            }
            Action::Hide => return self.hide_selection(),
            Action::Isolate => return self.isolate_selection(),
            Action::Place => self.toggle_placing(),
            Action::ShowAll => return self.show_everything(),
            Action::Record | Action::Replay => self.record_or_replay(action),
            Action::Panel if world.settings.window.panel => {
                world.settings.window.panel = false;
                let key = world.settings.keys.words(action).join(" or ");
                return self.tell(format_args!("Panels: Off. {key} brings them back"));
            }
            _ => {
                let chunks = world.layers().models().map(|(_, model)| model.main());
                let deepest =
                    chunks.flat_map(|chunk| chunk.quadtree.iter().chain([&chunk.octree])).map(|tree| tree.depth());
                let deepest = deepest.max().unwrap_or(world.settings.tree.depth);
                if world.settings.apply(action, deepest) && world.settings == before {
                    self.tell(format_args!("{}: no change", Action::TABLE[action as usize].help));
                }
            }
        }
        self.announce(&before);
    }

    /// Neither walking nor orbiting.
    pub fn fly(&mut self) {
        self.world.settings.walk.walking = false;
        self.leave_orbit();
        self.tell("Flying");
    }

    fn leave_orbit(&mut self) {
        if self.world.pivot.is_some() {
            self.tools.handle(ToolEvent::Reset);
        }
    }

    /// One thing at a time, the most pressing first.
    fn cancel(&mut self) {
        if self.prompt.is_some() {
            self.prompt = None;
        } else if self.loading.is_some() {
            self.cancel_loading();
        } else if self.error.is_some() {
            self.error = None;
        } else if !matches!(self.tools.tool, Tool::Fly | Tool::Orbit(_)) {
            self.tools.handle(ToolEvent::Reset);
        } else if self.selection.is_some() || self.is_placing {
            self.is_placing = false;
            self.selection = None;
        } else if self.teaching.is_some() {
            self.leave_lesson();
        } else {
            self.pin = None;
            self.notice = None;
        }
    }

    fn record_or_replay(&mut self, action: Action) {
        let recorder = &mut self.world.controller.recorder;
        match (action, recorder.path.clone()) {
            (Action::Record, Some(path)) if recorder.is_recording() => {
                recorder.stop();
                let earth = self.world.earth().clone();
                self.save_as(None, "path", "toml", move |name| {
                    path.write(name, |camera| earth.ahead_of(camera, 100.0))
                });
            }
            (Action::Record, _) => recorder.record(self.world.camera),
            (_, None) => self.tell("Record a camera path first, or open one"),
            _ if recorder.is_playing() => recorder.stop(),
            _ if !recorder.is_recording() => recorder.play(),
            _ => {}
        }
    }
}
