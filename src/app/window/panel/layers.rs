//! The list of layers, to show, hide, order and remove, and what was assumed in reading them.

use egui::{RichText, Ui};

use super::icons::Icon;
use super::{ACCENT, FAINT, TEXT, chords, widgets};
use crate::app::window::session::{self, Session};
use crate::config::{Action, Look};
use crate::world::{Content, Layer, LayerData, Stacked};

/// What is asked of one row.
#[derive(Clone, Copy, PartialEq)]
enum Edit {
    Toggle,
    Raise,
    Lower,
    Remove,
    Frame,
}

struct Row<'a> {
    icon: Icon,
    name: &'a str,
    is_shown: bool,
    can_raise: bool,
    can_lower: bool,
    can_remove: bool,
}

/// The top layer comes first.
pub(super) fn show(ui: &mut Ui, session: &mut Session, takes_drops: bool) {
    images(ui, &mut session.world.settings.look);
    let mut stack = session.world.content().stack();
    let mut asked = None;
    for (place, Stacked { layer, is_shown }) in stack.iter().enumerate().rev() {
        let (icon, name, about) = describe(layer);
        let is_own = !layer.files.is_empty();
        let row = Row {
            icon,
            name: &name,
            is_shown: *is_shown,
            can_raise: is_own && place + 1 < stack.len(),
            can_lower: is_own && place > 0,
            can_remove: is_own && stack.len() > 1,
        };
        let about = |ui: &mut Ui| _ = ui.add(egui::Label::new(RichText::new(about).small().weak()).truncate());
        asked = row.show(ui, about).map(|edit| (place, edit)).or(asked);
    }
    match asked {
        Some((place, Edit::Frame)) => session.frame(&stack[place].layer),
        Some((place, Edit::Remove)) => session.remove_layer(place),
        Some((place, edit)) => {
            match edit {
                Edit::Raise => stack.swap(place, place + 1),
                Edit::Lower => stack.swap(place, place - 1),
                _ => stack[place].is_shown ^= true,
            }
            session.restack(stack);
        }
        None => {}
    }

    let (words, action) = match session.world.content().files.is_empty() {
        true => ("Open your own files…", Action::Open),
        false => ("Add a terrain, model, image or route…", Action::Add),
    };
    if widgets::entry(ui, Icon::Plus, words).clicked() {
        session.pressed.push(action);
    }
    if !takes_drops {
        let paste = chords(&session.world.settings.keys, Action::Paste);
        ui.weak(format!("Files can't be dropped here on Wayland. Copy them, and press {paste}."));
    }
}

/// Those that lie on the terrain. One that is hidden has no opacity, and remembers the one that it had.
fn images(ui: &mut Ui, look: &mut Look) {
    let before = look.drape_list();
    let (mut images, mut asked) = (before.clone(), None);
    for (place, (path, opacity)) in images.iter_mut().enumerate().rev() {
        let name = &session::name(std::slice::from_ref(path));
        let (can_raise, can_lower) = (place + 1 < before.len(), place > 0);
        let row = Row { icon: Icon::Image, name, is_shown: *opacity > 0.0, can_raise, can_lower, can_remove: true };
        let edit = row.show(ui, |ui| {
            ui.add_sized(
                [32.0, 14.0],
                egui::Label::new(RichText::new(format!("{:.0}%", *opacity * 100.0)).small().weak()),
            );
            widgets::slider(ui, egui::Slider::new(opacity, 0.0..=1.0).clamping(egui::SliderClamping::Edits), name);
        });
        if edit == Some(Edit::Toggle) {
            let (id, old) = (egui::Id::unique(&*path), *opacity);
            *opacity = if old > 0.0 {
                0.0
            } else {
                ui.data(|data| data.get_temp(id)).filter(|&last| last > 0.0).unwrap_or(1.0)
            };
            ui.data_mut(|data| _ = data.insert_temp(id, old));
        }
        asked = edit.map(|edit| (place, edit)).or(asked);
    }
    match asked {
        Some((place, Edit::Raise)) => images.swap(place, place + 1),
        Some((place, Edit::Lower)) => images.swap(place, place - 1),
        Some((place, Edit::Remove)) => _ = images.remove(place),
        _ => {}
    }
    if images != before {
        look.set_drapes(images);
    }
}

fn describe(layer: &Layer) -> (Icon, String, String) {
    let name = |in_demo: &str| if layer.files.is_empty() { in_demo.into() } else { session::name(&layer.files) };
    match &layer.data {
        LayerData::Terrain(ground) if let Some(pyramid) = &ground.pyramid => {
            (Icon::Terrain, name(""), pyramid.head.kind.clone())
        }
        LayerData::Terrain(ground) => {
            let grid = &ground.terrain.grid;
            let spacing = crate::config::control::rounded(grid.mean_spacing());
            (
                Icon::Terrain,
                name("The mountains"),
                format!("{} × {} heights, {spacing} m apart", grid.size.x, grid.size.y),
            )
        }
        LayerData::Vector(features) => (Icon::Route, name(""), features.summary.clone()),
        LayerData::Model(model) => (
            Icon::Model,
            name("The citadel"),
            format!("{} triangles", super::figures::count(model.triangle_count as usize)),
        ),
    }
}

impl Row<'_> {
    /// `about` adds a second line.
    fn show(&self, ui: &mut Ui, about: impl FnOnce(&mut Ui)) -> Option<Edit> {
        let (mut at_left, mut at_right) = (None, None);
        let name = self.name;
        let left = |ui: &mut Ui| {
            let (eye, verb) = if self.is_shown { (Icon::Shown, "Hide") } else { (Icon::Hidden, "Show") };
            if widgets::icon_button(ui, eye, &format!("{verb} {name}")).clicked() {
                at_left = Some(Edit::Toggle);
            }
            let words = RichText::new(name).color(if self.is_shown { TEXT } else { FAINT });
            let label = ui.add(egui::Label::new(words).truncate().sense(egui::Sense::click()));
            if self.icon != Icon::Image && label.on_hover_text("Click to see all of it").clicked() {
                at_left = Some(Edit::Frame);
            }
        };
        let right = |ui: &mut Ui| {
            ui.spacing_mut().item_spacing.x = 0.0;
            let buttons = [
                (Edit::Remove, Icon::Cross, "Remove", self.can_remove),
                (Edit::Lower, Icon::Down, "Lower", self.can_lower),
                (Edit::Raise, Icon::Up, "Raise", self.can_raise),
            ];
            // Those that can't be used keep their places.
            for (edit, icon, verb, can) in buttons.into_iter().filter(|_| buttons.iter().any(|button| button.3)) {
                if ui
                    .add_enabled_ui(can, |ui| widgets::icon_button(ui, icon, &format!("{verb} {name}")))
                    .inner
                    .clicked()
                {
                    at_right = Some(edit);
                }
            }
        };
        widgets::line(ui, left, right);
        ui.add_space(-7.0);
        ui.horizontal(|ui| {
            ui.add_space(28.0);
            let place = ui.allocate_space(egui::Vec2::splat(11.0)).1;
            self.icon.paint(ui.painter(), place, FAINT);
            about(ui);
        });
        at_left.or(at_right)
    }
}

pub(super) fn notes(ui: &mut Ui, content: &Content) {
    /// More than this many would slow every frame.
    const MOST: usize = 100;
    if !content.warnings.is_empty() {
        widgets::fold(ui, "Warnings", true, |ui| {
            content.warnings.iter().take(MOST).for_each(|warning| _ = ui.colored_label(ACCENT, warning))
        });
    }
    if !content.assumptions.is_empty() {
        widgets::fold(ui, "What was assumed", false, |ui| {
            content.assumptions.iter().take(MOST).for_each(|assumption| _ = ui.label(assumption))
        });
    }
}
