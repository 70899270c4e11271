//! All that is painted over the picture: the toolbar along the top, the sidebar at the left, the instruments at the
//! right, the status strip along the foot, and whatever must be said or asked.

mod controls;
mod figures;
mod flight;
mod handles;
mod help;
mod icons;
mod inspector;
mod instruments;
mod layers;
mod lessons;
mod map;
mod marks;
mod notices;
mod overlay_key;
mod plan;
mod prompt;
mod sidebar;
mod status;
mod theme;
mod toolbar;
mod views;
mod widgets;

use std::time::Duration;

use egui::{Align2, Context, Pos2, Rect, Ui, vec2};
use glam::DVec2;

use self::map::OverviewMap;
use self::sidebar::Sidebar;
pub(super) use self::theme::set_style;
use self::theme::{ACCENT, ALARM, FAINT, TEXT};
use self::toolbar::Toolbar;
use super::session::Session;
use crate::analysis::metres;
use crate::config::{Action, Keys};
use crate::render::Sent;
use crate::world::Frame;

const MARGIN: f32 = 10.0;
/// How far in from each side a first view keeps clear.
pub(super) const REACH: f32 = sidebar::RAIL_WIDTH + 3.0 * MARGIN;

/// What the panel shows that the session doesn't know.
pub(super) struct FrameReport<'a> {
    pub frame: &'a Frame,
    pub sent: Sent,
    pub has_cursor: bool,
    pub is_dragging: bool,
    pub takes_drops: bool,
    pub adapter: String,
    pub is_software: bool,
    /// Since the last frame, unless the view was at rest.
    pub elapsed: Option<Duration>,
}

#[derive(Default)]
pub(super) struct Panel {
    pub shows_help: bool,
    pub toolbar: Toolbar,
    sidebar: Sidebar,
    map: OverviewMap,
}

impl Panel {
    pub fn show(&mut self, context: &Context, session: &mut Session, report: &FrameReport) {
        marks::paint(context, session, report.is_dragging);
        inspector::outline(context, session);
        session.is_placing &= session.world.footprint().is_some();
        if session.is_placing {
            handles::show(context, &mut session.world);
        }
        // What the toolbar and the sidebar leave.
        let mut free = within_margins(context);
        if session.world.settings.window.panel {
            free.min.y = self.toolbar.show(context, session).bottom() + MARGIN;
            let reach = self.sidebar.show(context, session, report, free) + MARGIN;
            free.min.x = reach.min(free.right() - notices::WIDTH).max(free.left());
            status::show(context, session, report.has_cursor && !context.is_pointer_over_egui());
            if !session.world.layers().0.is_empty() {
                self.instruments(context, session, report, free);
            }
        }
        notices::show(context, session, free);
        prompt::show(context, session);
        if self.shows_help {
            self.shows_help = help::show(context, &session.world.settings.keys, report.takes_drops);
        }
    }

    fn instruments(&mut self, context: &Context, session: &mut Session, report: &FrameReport, free: Rect) {
        instruments::compass(context, session);
        let mut column = within_margins(context);
        column.min.y += instruments::COMPASS_HEIGHT + MARGIN;
        if session.is_placing {
            card_in(context, "placing", Align2::RIGHT_TOP, column, 10.0, |ui| handles::card(ui, session));
        } else if inspector::is_open(session) {
            card_in(context, "inspector", Align2::RIGHT_TOP, column, 10.0, |ui| inspector::show(ui, session));
        } else if overlay_key::is_shown(&session.world, report.frame) {
            let show = |ui: &mut Ui| overlay_key::show(ui, &session.world, report.frame);
            card_in(context, "overlay key", Align2::RIGHT_TOP, column, 10.0, show);
        } else {
            instruments::legend(context, report.frame, column);
        }
        if let Some(lesson) = session.teaching.as_ref().map(|teaching| teaching.lesson) {
            let caption = |ui: &mut Ui| lessons::caption(ui, session, lesson, report.frame, free.width() - 24.0);
            card_in(context, "caption", Align2::CENTER_BOTTOM, free, 12.0, caption);
        }
        if session.world.settings.window.map && session.teaching.is_none() {
            self.map.show(context, &mut session.world, &report.frame.main().debug);
        }
    }
}

/// The window, less the status strip and a margin.
fn within_margins(context: &Context) -> Rect {
    let inner = context.content_rect().shrink(MARGIN);
    Rect::from_min_size(inner.min, (inner.size() - vec2(0.0, status::HEIGHT)).max(vec2(1.0, 1.0)))
}

/// From a pixel of the picture to egui's points.
fn to_points(context: &Context, pixel: DVec2) -> Pos2 {
    Pos2::from(pixel.as_vec2().to_array()) / context.pixels_per_point()
}

/// A rounded card held against a corner or an edge of `room`. Returns what it covers.
fn card_in(
    context: &Context,
    name: &str,
    anchor: Align2,
    room: Rect,
    padding: f32,
    contents: impl FnOnce(&mut Ui),
) -> Rect {
    let area = area(name, anchor, room);
    area.show(context, |ui| egui::Frame::window(ui.style()).inner_margin(padding).show(ui, contents)).response.rect
}

fn area(name: &str, anchor: Align2, room: Rect) -> egui::Area {
    let area = egui::Area::new(egui::Id::unique(name)).pivot(anchor).fixed_pos(anchor.pos_in_rect(&room));
    area.constrain(false).fade_in(false)
}

fn chords(keys: &Keys, action: Action) -> String {
    keys.words(action).join(" or ")
}
