//! What the mouse and every key do, under headings.

use egui::{Context, RichText, Ui, vec2};

use super::icons::Icon;
use super::{ACCENT, chords, widgets};
use crate::config::{Action, Keys};

const COLUMN_WIDTH: f32 = 420.0;
const INPUT_WIDTH: f32 = 156.0;

type Group = (&'static str, Vec<(String, &'static str)>);

/// Returns whether it stays open.
pub(super) fn show(context: &Context, keys: &Keys, takes_drops: bool) -> bool {
    let window = context.content_rect().size();
    let columns = if window.x >= 2.0 * COLUMN_WIDTH + 80.0 { 2 } else { 1 };
    let mut is_closed = false;
    let modal = widgets::modal(context, "help").show(context, |ui| {
        ui.set_width((COLUMN_WIDTH * columns as f32).min(window.x - 60.0).max(100.0));
        widgets::line(
            ui,
            |ui| _ = ui.label(RichText::new("Mouse and keys").heading().strong()),
            |ui| is_closed = widgets::icon_button(ui, Icon::Cross, "Close the help").clicked(),
        );
        let height = (window.y - 110.0).max(40.0);
        egui::ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, |ui| {
            let groups = groups(keys, takes_drops);
            let total: usize = groups.iter().map(|(_, rows)| rows.len()).sum();
            ui.columns(columns, |sides| {
                let mut done = 0;
                for group in &groups {
                    show_group(&mut sides[(done + group.1.len() / 2) * columns / total], group);
                    done += group.1.len();
                }
            });
        });
    });
    !is_closed && !modal.should_close()
}

fn groups(keys: &Keys, takes_drops: bool) -> Vec<Group> {
    let orbit = if cfg!(target_os = "macos") { "Cmd+drag, middle drag" } else { "Ctrl+drag, middle drag" };
    let drop = if takes_drops { "Open them. With Shift, add them" } else { "Not on Wayland: copy and paste them" };
    let mouse = [
        ("Drag", "Look around, or turn an orbit"),
        ("Wheel, pinch", "Zoom to the pointer"),
        ("Shift+drag", "Pan"),
        (orbit, "Orbit the point under the pointer"),
        ("Double-click", "Go there"),
        ("Right button, W A S D", "Look and fly. Q sinks and E rises"),
        ("Wheel, while moving", "Change the speed"),
        ("Drop files", drop),
    ];
    let bound = Action::TABLE.chunk_by(|a, b| a.group == b.group).map(|rows| {
        let named = rows.iter().map(|row| (chords(keys, row.action), row.help));
        (rows[0].group, named.filter(|(input, _)| !input.is_empty()).collect())
    });
    let mut groups: Vec<Group> = vec![("Mouse", mouse.map(|(input, does)| (input.to_owned(), does)).into())];
    groups.extend(bound);
    // An empty group at the end would be put beyond the last column.
    groups.retain(|(_, rows)| !rows.is_empty());
    groups
}

fn show_group(ui: &mut Ui, (heading, rows): &Group) {
    ui.add_space(10.0);
    ui.label(RichText::new(*heading).size(14.0).strong());
    ui.spacing_mut().item_spacing.y = 3.0;
    for (input, does) in rows {
        ui.horizontal_top(|ui| {
            ui.allocate_ui(vec2(INPUT_WIDTH, 0.0), |ui| {
                ui.set_width(INPUT_WIDTH);
                ui.add(egui::Label::new(RichText::new(input).color(ACCENT)).truncate());
            });
            ui.add(egui::Label::new(*does).wrap());
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Settings;

    #[test]
    fn a_heading_whose_keys_are_all_unbound_is_left_out() {
        let mut settings = Settings::default();
        for row in Action::TABLE.iter().filter(|row| row.group == "Window") {
            settings.set(&format!("keys.{}", row.name), "[]").unwrap();
        }
        assert_eq!(groups(&settings.keys, true).last().unwrap().0, "Files");
    }
}
