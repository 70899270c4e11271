//! The panel and the other things painted over the picture.

#[allow(dead_code)]
mod controls;
mod figures;
#[allow(dead_code)]
mod icons;
mod instruments;
mod map;
mod marks;
mod plan;
#[allow(dead_code)]
mod widgets;

use std::time::Duration;

use egui::{Align2, Color32, Context, RichText, Ui};

use self::map::OverviewMap;
use super::session::{self, Session};
use super::tools::Tool;
use crate::config::control::Page;
use crate::config::{Action, Keys};
use crate::render::Sent;
use crate::stream::Step;
use crate::world::{Frame, World};

const WIDTH: f32 = 272.0;
const MARGIN: f32 = 10.0;
/// How far from the window's left edge the panel reaches, with a gap.
pub(super) const REACH: f32 = WIDTH + 4.0 * MARGIN;
const ACCENT: Color32 = Color32::from_rgb(255, 200, 87);
const ALARM: Color32 = Color32::from_rgb(255, 138, 118);
const TEXT: Color32 = Color32::from_rgb(226, 230, 236);
const FAINT: Color32 = Color32::from_rgb(156, 165, 178);

/// What the panel shows that the session doesn't know.
pub(super) struct FrameReport<'a> {
    pub frame: &'a Frame,
    pub sent: Sent,
    pub has_cursor: bool,
    pub adapter: String,
    /// Since the last frame, unless the view was at rest.
    pub elapsed: Option<Duration>,
}

#[derive(Default)]
pub(super) struct Panel {
    pub shows_help: bool,
    /// Smoothed over the last frames in motion.
    frame_seconds: Option<f32>,
    map: OverviewMap,
}

pub(super) fn set_style(context: &Context) {
    context.set_theme(egui::Theme::Dark);
    context.global_style_mut(|style| {
        let visuals = &mut style.visuals;
        visuals.window_fill = Color32::from_rgba_unmultiplied(20, 24, 31, 232);
        visuals.window_stroke = egui::Stroke::NONE;
        visuals.window_shadow = egui::Shadow::NONE;
        visuals.widgets.noninteractive.fg_stroke.color = Color32::from_gray(205);
        visuals.widgets.inactive.fg_stroke.color = Color32::from_gray(225);
        visuals.selection.bg_fill = Color32::from_rgb(58, 110, 165);
        visuals.slider_trailing_fill = true;
        // A blinking cursor would keep a still view drawing.
        visuals.text_cursor.blink = false;
        style.spacing.slider_width = 78.0;
        style.interaction.selectable_labels = false;
    });
}

/// A rounded card held against a corner or an edge.
fn card(context: &Context, name: &str, anchor: Align2, contents: impl FnOnce(&mut Ui)) {
    let area = egui::Area::new(egui::Id::unique(name)).anchor(anchor, -anchor.to_sign() * MARGIN).fade_in(false);
    area.show(context, |ui| egui::Frame::window(ui.style()).inner_margin(9.0).show(ui, contents));
}

fn metres(length: f64) -> String {
    match length.abs() {
        10_000.0.. => format!("{:.1} km", length / 1000.0),
        100.0.. => format!("{length:.0} m"),
        _ => format!("{length:.2} m"),
    }
}

impl Panel {
    pub fn show(&mut self, context: &Context, session: &mut Session, report: &FrameReport) {
        if let Some(seconds) = report.elapsed.map(|elapsed| elapsed.as_secs_f32()) {
            self.frame_seconds = Some(self.frame_seconds.map_or(seconds, |mean| mean * 0.8 + seconds * 0.2));
        }
        let Session { world, tools, .. } = session;
        marks::paint(context, world, &tools.tool);
        if world.settings.window.panel && !world.layers().0.is_empty() {
            card(context, "panel", Align2::LEFT_TOP, |ui| self.settings(ui, world, report));
            instruments::compass(context, world);
            instruments::legend(context, world, report.frame);
            instruments::readout(context, world, tools, report.has_cursor && !context.is_pointer_over_egui());
            if world.settings.window.map {
                self.map.show(context, world, &report.frame.main().debug);
            }
        }
        if self.shows_help {
            card(context, "help", Align2::CENTER_CENTER, |ui| help(ui, &world.settings.keys));
        }
        notices(context, session);
    }

    fn settings(&self, ui: &mut Ui, world: &mut World, report: &FrameReport) {
        ui.set_width(WIDTH);
        ui.horizontal(|ui| {
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                ui.weak(format!("{} for keys", chords(&world.settings.keys, Action::Help)));
                ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
                    ui.add(
                        egui::Label::new(RichText::new(session::name(&world.content().files)).strong().size(15.0))
                            .truncate(),
                    );
                });
            });
        });
        figures::show(ui, world, report, self.frame_seconds);
        if let Some(Step { name, share }) = world.building() {
            ui.add(egui::ProgressBar::new(share).desired_height(14.0).text(RichText::new(name).small()));
        }
        ui.separator();
        let height = (ui.ctx().content_rect().bottom() - ui.cursor().top() - 3.0 * MARGIN).max(40.0);
        egui::ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, |ui| {
            for page in [Page::Look, Page::Light, Page::Detail, Page::Settings, Page::Layers] {
                controls::page(ui, world, page, false);
            }
        });
    }
}

fn chords(keys: &Keys, action: Action) -> String {
    let chords = keys.chords(&Action::TABLE[action as usize]).iter();
    chords.map(|chord| chord.to_string().replace("Arrow", "")).collect::<Vec<_>>().join(" or ")
}

fn help(ui: &mut Ui, keys: &Keys) {
    let mouse =
        [("Drag", "Look around"), ("Wheel", "Speed, or zoom in orbit"), ("Drop a file", "Open it, or drape a JPEG")];
    let bound = Action::TABLE.iter().map(|row| (chords(keys, row.action), row.help));
    let rows: Vec<_> = mouse.into_iter().map(|(input, does)| (input.to_owned(), does)).chain(bound).collect();
    let half = rows.len().div_ceil(2);
    egui::Grid::new("keys").spacing([14.0, 3.0]).show(ui, |ui| {
        for row in 0..half {
            for (input, does) in rows.iter().skip(row).step_by(half) {
                ui.colored_label(ACCENT, input);
                ui.label(*does);
            }
            ui.end_row();
        }
    });
}

/// Progress, messages and what the tool in hand is waiting for.
fn notices(context: &Context, session: &mut Session) {
    let world = &session.world;
    let hint = match session.tools.tool {
        _ if world.controller.recorder.is_recording() => Some(("Recording the camera", Action::Record)),
        Tool::Orbit(_) => Some(("Drag to orbit, and click to choose the centre", Action::Orbit)),
        Tool::Measuring(None) => Some(("Click the first point", Action::Measure)),
        Tool::Measuring(Some(_)) => Some(("Click the second point", Action::Measure)),
        _ if world.frozen.is_some() => Some(("Detail and culling are frozen", Action::Freeze)),
        _ => None,
    };
    let hint = hint.map(|(text, ends)| format!("{text}. {} ends it.", chords(&world.settings.keys, ends)));
    if hint.is_none() && session.loading.is_none() && session.message.is_none() {
        return;
    }
    card(context, "notices", Align2::CENTER_TOP, |ui| {
        ui.set_max_width(460.0);
        if let Some(loading) = &session.loading {
            let bar = egui::ProgressBar::new(loading.share()).desired_width(320.0);
            let bar = bar.text(format!("Opening {}", session::name(&loading.files)));
            ui.horizontal(|ui| {
                ui.add(bar);
                if ui.button("Cancel").clicked() {
                    session.cancel_loading();
                }
            });
        }
        if let Some(hint) = hint {
            ui.colored_label(ACCENT, hint);
        }
        session.message.take_if(|message| match message.until {
            Some(_) => ui.label(&message.text).clicked(),
            None => ui.colored_label(ALARM, &message.text).clicked() | ui.button("Dismiss").clicked(),
        });
    });
}
