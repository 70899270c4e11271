//! A rail of tabs, and the page of the one that is chosen. Choosing it again folds the page away.

use egui::{Align2, Context, Rect, RichText, Ui, vec2};

use super::icons::Icon;
use super::{FrameReport, MARGIN, card_in, controls, figures, layers, lessons, views, widgets};
use crate::app::window::session::Session;
use crate::config::control::Page;

pub(super) const RAIL_WIDTH: f32 = 54.0;
const PAGE_WIDTH: f32 = 268.0;
/// The demo shows its views unasked in a window at least this wide.
const ROOM_FOR_WELCOME: f32 = 900.0;

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Layers,
    Views,
    Look,
    Light,
    Detail,
    Lessons,
    Settings,
}

const TABS: [(Tab, Icon, &str); 7] = [
    (Tab::Layers, Icon::Layers, "Layers"),
    (Tab::Views, Icon::Pin, "Views"),
    (Tab::Look, Icon::Look, "Look"),
    (Tab::Light, Icon::Sun, "Light"),
    (Tab::Detail, Icon::Mesh, "Detail"),
    (Tab::Lessons, Icon::Book, "Lessons"),
    (Tab::Settings, Icon::Sliders, "Settings"),
];

#[derive(Default)]
pub(super) struct Sidebar {
    chosen: Option<Tab>,
    has_begun: bool,
    /// Of the page, as it was last scrolled.
    scrolled_by: f32,
    /// Smoothed over the last frames in motion.
    frame_seconds: Option<f32>,
}

impl Sidebar {
    /// Returns how far to the right it reaches.
    pub fn show(&mut self, context: &Context, session: &mut Session, report: &FrameReport, room: Rect) -> f32 {
        if let Some(seconds) = report.elapsed.map(|elapsed| elapsed.as_secs_f32()) {
            self.frame_seconds = Some(self.frame_seconds.map_or(seconds, |mean| mean * 0.8 + seconds * 0.2));
        }
        if !self.has_begun && !session.world.layers().0.is_empty() {
            self.has_begun = true;
            let has_views = !session.world.sights().is_empty() || !session.bookmarks.is_empty();
            self.chosen = self.chosen.or((has_views && room.width() >= ROOM_FOR_WELCOME).then_some(Tab::Views));
        }
        let rail = card_in(context, "rail", Align2::LEFT_TOP, room, 4.0, |ui| self.rail(ui, room.height()));
        let Some(&(tab, _, title)) = TABS.iter().find(|(tab, ..)| Some(*tab) == self.chosen) else {
            return rail.right();
        };
        let room = room.with_min_x(rail.right() + MARGIN * 0.6);
        let page = card_in(context, "page", Align2::LEFT_TOP, room, 12.0, |ui| {
            ui.set_width(PAGE_WIDTH);
            widgets::line(
                ui,
                |ui| _ = ui.label(RichText::new(title).heading().strong()),
                |ui| {
                    if widgets::icon_button(ui, Icon::Cross, "Fold this page away").clicked() {
                        self.chosen = None;
                    }
                },
            );
            self.scroll(ui, title, room.bottom() - 14.0 - ui.cursor().top(), |ui, frame_seconds| {
                page(ui, tab, session, report, frame_seconds)
            });
        });
        page.right()
    }

    fn rail(&mut self, ui: &mut Ui, height: f32) {
        ui.spacing_mut().item_spacing.y = 2.0;
        let each = ((height - 10.0) / TABS.len() as f32 - 2.0).clamp(22.0, 48.0).floor();
        for (tab, icon, name) in TABS {
            if widgets::tab(ui, icon, name, self.chosen == Some(tab), vec2(RAIL_WIDTH, each)).clicked() {
                self.chosen = (self.chosen != Some(tab)).then_some(tab);
                self.scrolled_by = 0.0;
            }
        }
    }

    /// A page that is scrolled stays where it is when rows go from its end, so nothing slides under the pointer.
    fn scroll(&mut self, ui: &mut Ui, name: &str, height: f32, contents: impl FnOnce(&mut Ui, Option<f32>)) {
        let height = height.max(40.0);
        let area = egui::ScrollArea::vertical().id_salt(name).max_height(height).min_scrolled_height(height);
        let area = area.vertical_scroll_offset(self.scrolled_by).auto_shrink([false, true]);
        let shown = area.show(ui, |ui| {
            if self.scrolled_by > 0.0 {
                ui.set_min_height(self.scrolled_by + height);
            }
            contents(ui, self.frame_seconds);
        });
        self.scrolled_by = shown.state.clamped_offset().y;
    }
}

fn page(ui: &mut Ui, tab: Tab, session: &mut Session, report: &FrameReport, frame_seconds: Option<f32>) {
    let settings =
        |ui: &mut Ui, session: &mut Session, page| controls::page(ui, &mut session.world, page, report.is_software);
    match tab {
        Tab::Layers => {
            layers::show(ui, session, report.takes_drops);
            settings(ui, session, Page::Layers);
            layers::notes(ui, session.world.content());
        }
        Tab::Views => views::show(ui, session),
        Tab::Look => settings(ui, session, Page::Look),
        Tab::Light => settings(ui, session, Page::Light),
        Tab::Detail => {
            settings(ui, session, Page::Detail);
            widgets::fold(ui, "Statistics", false, |ui| figures::show(ui, &session.world, report, frame_seconds));
            figures::caveats(ui, &session.world, report);
        }
        Tab::Lessons => lessons::list(ui, session),
        Tab::Settings => settings(ui, session, Page::Settings),
    }
}
