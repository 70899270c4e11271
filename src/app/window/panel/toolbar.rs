//! The file menu, the ways of moving, the tools and the go-to box.

use egui::{Align2, Context, Rect, Ui, vec2};

use super::icons::Icon;
use super::{card_in, chords, widgets, within_margins};
use crate::app::window::session::{self, OpenMode, Output, Purpose, Session};
use crate::app::window::tools::Tool;
use crate::config::Action;

/// In a window narrower than this, the buttons go without their names.
const ROOM_FOR_NAMES: f32 = 994.0;

#[derive(Default)]
pub(in crate::app::window) struct Toolbar {
    /// Whether the go-to box should take the keyboard.
    pub wants_place: bool,
    place: String,
}

impl Toolbar {
    pub(super) fn show(&mut self, context: &Context, session: &mut Session) -> Rect {
        let room = within_margins(context);
        let has_names = room.width() >= ROOM_FOR_NAMES;
        card_in(context, "toolbar", Align2::LEFT_TOP, room, 4.0, |ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            ui.horizontal(|ui| {
                let menu = widgets::tool_button(ui, Icon::Menu, "File", false, has_names);
                egui::Popup::menu(&menu).gap(9.0).show(|ui| file_menu(ui, session));
                button(ui, session, (Icon::Folder, "Open"), Action::Open, false, has_names);
                ui.separator();
                ways_of_moving(ui, session, has_names);
                ui.separator();
                let is_measuring = matches!(session.tools.tool, Tool::Measuring(_) | Tool::Measured(_));
                button(ui, session, (Icon::Ruler, "Measure"), Action::Measure, is_measuring, has_names);
                if session.world.layers().ground().is_some() {
                    let is_looking = matches!(session.tools.tool, Tool::Viewshed(_));
                    button(ui, session, (Icon::Shown, "Viewshed"), Action::Viewshed, is_looking, false);
                }
                if session.world.footprint().is_some() {
                    button(ui, session, (Icon::Model, "Place"), Action::Place, session.is_placing, has_names);
                }
                button(ui, session, (Icon::Camera, "Picture"), Action::SavePicture, false, has_names);
                ui.add_space(4.0);
                self.go_to_box(ui, session, (room.width() - 508.0).clamp(60.0, 170.0));
                button(ui, session, (Icon::Help, "Help"), Action::Help, false, false);
            });
        })
    }

    fn go_to_box(&mut self, ui: &mut Ui, session: &mut Session, width: f32) {
        // Before the box is drawn, so that it takes what has been typed since the key that asked for it.
        let id = egui::Id::unique("go to");
        if std::mem::take(&mut self.wants_place) {
            self.place.clear();
            ui.memory_mut(|memory| memory.request_focus(id));
        }
        let has_keyboard = ui.memory(|memory| memory.has_focus(id));
        let field = egui::TextEdit::singleline(&mut self.place).id(id).hint_text("Go to…").margin(vec2(8.0, 5.0));
        let response = ui.add(field.desired_width(width)).accessible_name("Go to");
        if has_keyboard && ui.input(|input| input.key_pressed(egui::Key::Enter)) && !self.place.trim().is_empty() {
            session.go_to(&self.place);
        }
        response.on_hover_text("A place such as 42.6669, 1.3978, a point as X,Y,Z, or the name of a view");
    }
}

/// It does what the action's key does, and its tip names that key.
fn button(
    ui: &mut Ui,
    session: &mut Session,
    (icon, name): (Icon, &str),
    action: Action,
    is_chosen: bool,
    has_name: bool,
) {
    let tip = format!("{}   {}", Action::TABLE[action as usize].help, chords(&session.world.settings.keys, action));
    if widgets::tool_button(ui, icon, name, is_chosen, has_name).on_hover_text(tip).clicked() {
        session.pressed.push(action);
    }
}

fn ways_of_moving(ui: &mut Ui, session: &mut Session, has_names: bool) {
    let is_orbiting = session.world.pivot.is_some();
    let is_walking = session.world.settings.walk.walking && !is_orbiting;
    let fly = widgets::tool_button(ui, Icon::Fly, "Fly", !is_orbiting && !is_walking, has_names);
    if fly.on_hover_text("Fly: drag to look, and move with the arrows").clicked() {
        session.fly();
    }
    button(ui, session, (Icon::Orbit, "Orbit"), Action::Orbit, is_orbiting, has_names);
    button(ui, session, (Icon::Walk, "Walk"), Action::Walk, is_walking, has_names);
}

fn file_menu(ui: &mut Ui, session: &mut Session) {
    ui.set_min_width(270.0);
    ui.spacing_mut().button_padding = vec2(8.0, 4.0);
    ui.spacing_mut().item_spacing.y = 1.0;
    item(ui, session, "Open…", Action::Open);
    if ui.button("Open a folder of tiles…").clicked() {
        session.ask(Purpose::OpenFolder);
    }
    item(ui, session, "Add to what is open…", Action::Add);
    if ui.button("Open the demo").clicked() {
        session.open_files(Vec::new());
    }
    ui.add_enabled_ui(!session.recent.is_empty(), |ui| ui.menu_button("Open recent", |ui| recent(ui, session)));
    item(ui, session, "Read the files again", Action::Reload);
    ui.separator();
    item(ui, session, "Save the project", Action::SaveProject);
    item(ui, session, "Save the project as…", Action::SaveProjectAs);
    item(ui, session, "Save the picture…", Action::SavePicture);
    if session.world.layers().ground().is_some() {
        item(ui, session, "Export the terrain…", Action::Export);
        if ui.button("Export it with this view's detail…").clicked() {
            session.ask(Purpose::Save(Output::MeshForView));
        }
    }
    item(ui, session, "Copy the view as a command", Action::CopyView);
    ui.separator();
    item(ui, session, "Quit", Action::Quit);
}

fn item(ui: &mut Ui, session: &mut Session, name: &str, action: Action) {
    let key = session.world.settings.keys.words(action).into_iter().next().unwrap_or_default();
    if ui.add(egui::Button::new(name).shortcut_text(key)).accessible_name(name).clicked() {
        session.pressed.push(action);
    }
}

fn recent(ui: &mut Ui, session: &mut Session) {
    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
    ui.spacing_mut().button_padding = vec2(8.0, 4.0);
    for files in session.recent.clone() {
        let folder = files.first().and_then(|file| file.parent()).map(|folder| folder.display().to_string());
        if ui.button(session::name(&files)).on_hover_text(folder.unwrap_or_default()).clicked() {
            session.take_files(files, OpenMode::Replace);
        }
    }
    ui.separator();
    if ui.button("Forget these").clicked() {
        session.forget_recent();
    }
}
