//! The line at the foot of a picture that says whose data it shows.

use glam::{DVec2, dvec2};

use crate::sheet::{Lettering, TextStyle, Typesetter};
use crate::stream::file::printable;
use crate::world::{ViewFrame, World, cached};

/// All in points.
const TEXT: f64 = 10.0;
const PADDING: DVec2 = dvec2(5.0, 1.5);
const MOST_LETTERS: usize = 300;

/// What is kept from frame to frame.
#[derive(Default)]
pub(super) struct Credits {
    typesetter: Typesetter,
    set: Option<(String, Lettering)>,
}

impl World {
    /// The user's own, and those of the sources that are shown.
    pub fn attribution(&self) -> Option<String> {
        let of_terrains = self.fetching.terrains.iter().map(|follower| &follower.source.pyramid.head.attribution);
        let of_images = self.fetching.images.iter().map(|follower| &follower.source.pyramid.head.attribution);
        let mut all = Vec::<&str>::new();
        for credit in [&self.settings.look.attribution].into_iter().chain(of_terrains).chain(of_images).flatten() {
            if !all.contains(&credit.as_str()) {
                all.push(credit);
            }
        }
        (!all.is_empty()).then(|| printable(&all.join(" · ")).chars().take(MOST_LETTERS).collect())
    }

    pub(in crate::world) fn credit(&mut self, frame: &mut ViewFrame) {
        let Some(text) = self.attribution() else { return };
        let Credits { typesetter, set } = &mut self.fetching.credits;
        let lettering = cached(set, text.clone(), || typesetter.set(&text));
        let (end, size) = (self.size.as_dvec2(), lettering.size() * TEXT + 2.0 * PADDING);
        let scale = self.settings.picture.scale(self.size).min(end.x / size.x);
        let first = (end - size * scale).floor();
        frame.sheet.fill(&[first, first.with_x(end.x), end, first.with_y(end.y)], [255, 255, 255, 190]);
        let style = TextStyle { anchor: DVec2::ZERO, ..TextStyle::new(TEXT * scale, [28, 30, 34, 255]) };
        frame.sheet.text(lettering, first + PADDING * scale, style);
    }
}
