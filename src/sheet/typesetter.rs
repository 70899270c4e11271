//! A line of text as one outline, in any script and either direction.

use glam::DVec2;
use kurbo::{BezPath, Point};
use skrifa::MetadataProvider;
use skrifa::instance::{LocationRef, Size};
use skrifa::outline::{DrawSettings, OutlinePen};

use super::Lettering;
use super::fonts::{Face, Fonts};

/// In ems below a line's top. Capitals and figures are then in its middle.
const BASELINE: f64 = 0.95;

#[derive(Default)]
pub struct Typesetter {
    fonts: Fonts,
}

impl Typesetter {
    /// It reads the disk for a character that the built-in face lacks. That has Latin, Greek and Cyrillic.
    pub fn set(&mut self, text: &str) -> Lettering {
        let text = text.replace(char::is_control, " ");
        let mut pen = Pen { path: BezPath::new(), origin: DVec2::ZERO, scale: 1.0 };
        let mut width = 0.0;
        let bidi = unicode_bidi::ParagraphBidiInfo::new(&text, None);
        let (levels, runs) = if text.is_empty() { Default::default() } else { bidi.visual_runs(0..text.len()) };
        for run in runs {
            let is_reversed = levels[run.start].is_rtl();
            let mut pieces = self.fonts.pieces(&text[run]);
            if is_reversed {
                pieces.reverse();
            }
            for (face, piece) in pieces {
                width += pen.write(self.fonts.face(face), piece, is_reversed, width).unwrap_or_default();
            }
        }
        Lettering { width, outline: pen.path.into() }
    }

    /// Whether some font has every character. It may read the disk.
    pub fn can_set(&mut self, text: &str) -> bool {
        text.chars().all(|character| character.is_ascii() || self.fonts.find(character).is_some())
    }
}

/// Takes a glyph from its font's units to its place in the line.
struct Pen {
    path: BezPath,
    origin: DVec2,
    scale: f64,
}

impl Pen {
    /// Returns how far the line has grown, or `None` if the font is damaged.
    fn write(&mut self, face: &Face, text: &str, is_reversed: bool, start: f64) -> Option<f64> {
        let font = face.font()?;
        let mut glyphs = harfrust::Buffer::new();
        glyphs.push_str(text);
        glyphs.set_direction(match is_reversed {
            true => harfrust::Direction::RightToLeft,
            false => harfrust::Direction::LeftToRight,
        });
        glyphs.guess_segment_properties();
        harfrust::shape(&harfrust::ShaperFont::new(&face.shaper), &mut glyphs, harfrust::ShapeOptions::new()).ok()?;

        self.scale = f64::from(font.metrics(Size::unscaled(), LocationRef::default()).units_per_em.max(1)).recip();
        let (outlines, mut advance) = (font.outline_glyphs(), 0.0);
        for (glyph, position) in glyphs.glyph_infos().iter().zip(glyphs.glyph_positions()) {
            let offset = DVec2::new(position.x_offset.into(), -f64::from(position.y_offset));
            self.origin = DVec2::new(start + advance, BASELINE) + offset * self.scale;
            if let Some(outline) = outlines.get(glyph.glyph_id.into()) {
                outline.draw(DrawSettings::unhinted(Size::unscaled(), LocationRef::default()), self).ok()?;
            }
            advance += f64::from(position.x_advance) * self.scale;
        }
        Some(advance)
    }

    fn point(&self, x: f32, y: f32) -> Point {
        Point::new(self.origin.x + f64::from(x) * self.scale, self.origin.y - f64::from(y) * self.scale)
    }
}

impl OutlinePen for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.path.move_to(self.point(x, y));
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.path.line_to(self.point(x, y));
    }

    fn quad_to(&mut self, x0: f32, y0: f32, x: f32, y: f32) {
        self.path.quad_to(self.point(x0, y0), self.point(x, y));
    }

    fn curve_to(&mut self, x0: f32, y0: f32, x1: f32, y1: f32, x: f32, y: f32) {
        self.path.curve_to(self.point(x0, y0), self.point(x1, y1), self.point(x, y));
    }

    fn close(&mut self) {
        self.path.close_path();
    }
}
