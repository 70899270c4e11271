//! Colours, type and spacing: dark and quiet, so that the picture is what one sees.

use egui::{Color32, Context, CornerRadius, FontId, Shadow, Stroke, TextStyle, vec2};

pub(super) const ACCENT: Color32 = Color32::from_rgb(255, 200, 87);
pub(super) const ALARM: Color32 = Color32::from_rgb(255, 138, 118);
pub(super) const TEXT: Color32 = Color32::from_rgb(226, 230, 236);
pub(super) const FAINT: Color32 = Color32::from_rgb(160, 169, 182);
const HAIRLINE: Color32 = Color32::from_rgb(52, 58, 68);

pub(in crate::app::window) fn set_style(context: &Context) {
    context.set_theme(egui::Theme::Dark);
    context.options_mut(|options| {
        options.zoom_with_keyboard = false;
        // A click lasts at least a frame, however slow that is.
        options.input_options.max_click_duration = f64::INFINITY;
    });
    context.global_style_mut(|style| {
        for (kind, size) in
            [(TextStyle::Small, 11.0), (TextStyle::Body, 13.0), (TextStyle::Button, 13.0), (TextStyle::Heading, 16.0)]
        {
            style.text_styles.insert(kind, FontId::proportional(size));
        }
        style.spacing.item_spacing = vec2(6.0, 4.0);
        style.spacing.button_padding = vec2(7.0, 3.0);
        style.spacing.interact_size.y = 20.0;
        style.spacing.slider_rail_height = 3.0;
        style.spacing.tooltip_width = 280.0;
        style.spacing.combo_height = 320.0;
        style.interaction.selectable_labels = false;
        // Animations, like a blinking cursor, would keep a still view drawing.
        style.animation_time = 0.0;

        let visuals = &mut style.visuals;
        visuals.text_cursor.blink = false;
        visuals.text_cursor.stroke.color = ACCENT;
        visuals.window_fill = Color32::from_rgba_unmultiplied(24, 28, 35, 248);
        visuals.window_stroke = Stroke::new(1.0, HAIRLINE);
        visuals.window_shadow = Shadow::NONE;
        visuals.popup_shadow = Shadow { offset: [0, 3], blur: 12, spread: 0, color: Color32::from_black_alpha(70) };
        visuals.window_corner_radius = CornerRadius::same(9);
        visuals.menu_corner_radius = CornerRadius::same(8);
        visuals.extreme_bg_color = Color32::from_rgb(14, 17, 22);
        visuals.weak_text_color = Some(FAINT);
        visuals.selection.bg_fill = Color32::from_rgb(74, 63, 40);
        visuals.selection.stroke = Stroke::new(1.0, ACCENT);
        visuals.slider_trailing_fill = true;
        visuals.handle_shape = egui::style::HandleShape::Circle;

        let widgets = &mut visuals.widgets;
        widgets.noninteractive.fg_stroke.color = TEXT;
        widgets.noninteractive.bg_stroke = Stroke::new(1.0, HAIRLINE);
        let (rest, lit) = (Color32::from_rgb(44, 50, 61), Color32::from_rgb(58, 66, 80));
        for (state, fill, ink) in [
            (&mut widgets.inactive, rest, TEXT),
            (&mut widgets.hovered, lit, Color32::WHITE),
            (&mut widgets.active, lit, Color32::WHITE),
            (&mut widgets.open, lit, Color32::WHITE),
        ] {
            state.weak_bg_fill = fill;
            state.bg_fill = lit;
            state.bg_stroke = Stroke::NONE;
            state.fg_stroke.color = ink;
            state.corner_radius = CornerRadius::same(5);
            state.expansion = 0.0;
        }
    });
}
