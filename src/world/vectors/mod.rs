//! What is drawn on the ground and over it: vector layers, what is measured, viewsheds and the heights of contours.
//!
//! Lines and labels are made for one eye, all round it, by a job. Areas and viewsheds are drapes.

mod contours;
mod lines;
mod opening;
mod placed;
mod profile;
mod sight;
#[cfg(test)]
pub mod tests;
mod tint;
mod viewshed;
mod worker;

use std::sync::Arc;

use glam::{DAffine3, DVec3};

pub use self::lines::Segment;
pub use self::placed::PlacedFeatures;
use self::sight::AllRoundView;
use self::viewshed::LiveViewshed;
use self::worker::{Answer, Request, Worker};
use super::terrain::{Ground, Palette};
use super::{Layers, LocalSpace, ViewFrame, World};
use crate::analysis::Measurement;
use crate::sheet::{Colour, INK};
use crate::stream::Job;
use crate::terrain::shading::TexelSource;

/// Of what is measured.
const MEASURED: Colour = [255, 176, 46, 255];
/// In points: under the profile, which the window's status strip needs.
const FOOT_ROOM: f64 = 46.0;

/// Lines on the ground, ready to draw.
pub struct LineDraw {
    pub segments: Arc<Vec<Segment>>,
    /// To offsets from the eye, before they are lifted as a [`crate::geo::LevelFrame`] says.
    pub offset_from_own: DAffine3,
    pub lift: f64,
    pub pixels_per_point: f64,
    /// How many pixels the ground's mesh may be from them.
    pub pixel_error: f64,
}

#[derive(Default)]
pub(super) struct Annotations {
    /// Started once there is something to draw.
    job: Option<Job<(Request, Layers), Answer>>,
    asked: Option<Request>,
    answer: Option<Answer>,
    viewshed: LiveViewshed,
}

impl Annotations {
    pub fn is_settled(&self) -> bool {
        self.job.as_ref().is_none_or(Job::is_idle) && self.viewshed.is_settled()
    }

    /// For when the ground has changed under the lines.
    pub fn follow_ground(&mut self) {
        self.asked = None;
    }

    /// What tints one terrain, from the bottom up.
    pub fn tints(&self, layers: &Layers, ground: &Ground) -> Vec<Arc<dyn TexelSource>> {
        layers.vectors().filter_map(|(_, features)| features.tint(ground)).chain(self.viewshed.tint(ground)).collect()
    }
}

impl Layers {
    /// Along a line that passes within `reach` metres of a point. It may read the disk.
    pub fn measure_track_near(&self, point: DVec3, reach: f64) -> Option<Measurement> {
        let layers = Vec::from_iter(self.vectors());
        layers.into_iter().rev().find_map(|(_, features)| features.measure(features.track_near(point, reach)?, self))
    }
}

impl World {
    fn pixels_per_point(&self) -> f64 {
        self.settings.picture.scale(self.size)
    }

    /// Waits for the answer if it `is_awaited`.
    pub(super) fn update_annotations(&mut self, is_awaited: bool) -> Result<(), String> {
        let (layers, look) = (&self.content.layers, &self.settings.look);
        let labelled = layers.ground().zip(layers.height_span()).filter(|_| look.contours && look.contour_labels);
        let contour_interval = labelled.map(|(ground, span)| Palette::new(ground, span, look).contour_interval.into());
        if layers.vectors().next().is_none() && self.measured.is_none() && contour_interval.is_none() {
            self.revision += u64::from(self.annotations.answer.take().is_some());
            self.annotations.job = None;
            self.annotations.asked = None;
            return Ok(());
        }
        let request = Request {
            sight: AllRoundView::of(self),
            exaggeration: look.exaggeration,
            earth: self.settings.earth,
            shows_sea: look.shows_sea(),
            labels: self.settings.vectors.labels,
            profile: self.settings.vectors.profile,
            contour_interval,
            measured: self.measured.clone().map(worker::Same),
        };
        let Annotations { job, asked, answer, .. } = &mut self.annotations;
        let job = job.get_or_insert_with(|| {
            let mut worker = Worker::default();
            Job::start("the routes' worker", self.wake.clone(), move |(request, layers), task| {
                Ok(worker.answer(&request, &layers, &|share| task.report("Laying routes", share)))
            })
        });
        if asked.as_ref() != Some(&request) {
            job.ask((asked.insert(request).clone(), layers.clone()));
        }
        if is_awaited {
            job.wait();
        }
        if let Some(new) = job.take()? {
            *answer = Some(new);
            self.revision += 1;
        }
        Ok(())
    }

    /// Labels keep clear of what is already on the frame's sheet.
    pub(super) fn annotate(&self, space: &LocalSpace, frame: &mut ViewFrame) {
        let (view, scale, look) = (frame.view, self.pixels_per_point(), self.settings.vectors);
        let (size, pixel) = (view.size.as_dvec2(), self.projector());
        let stops = self.measured.iter().flat_map(|measured| &measured.stops);
        for &spot in stops.chain(self.annotations.viewshed.shown().map(|tint| &tint.spot)) {
            let Some(at) = pixel(self.layers().shown(spot)) else { continue };
            frame.sheet.disc(at.round(), 6.0 * scale, INK);
            frame.sheet.disc(at.round(), 4.5 * scale, MEASURED);
        }

        let Some(answer) = &self.annotations.answer else { return };
        // Segments that were made on a round Earth mean nothing on a flat one.
        if !answer.segments.is_empty() && answer.is_on_planet == space.frame().is_some() {
            let eye = space.frame().map_or(space.eye, |level| level.eye);
            frame.lines = Some(LineDraw {
                segments: answer.segments.clone(),
                offset_from_own: DAffine3::from_mat3(space.local_from_planet())
                    * DAffine3::from_translation(answer.anchor - eye),
                lift: space.frame().map_or(0.0, |level| level.lift),
                pixels_per_point: scale * look.line_scale,
                pixel_error: self.settings.detail.pixel_error * self.motion_bias,
            });
        }
        if let Some((card, card_size)) = answer.card.as_deref() {
            let scale = scale.min(size.x * 0.94 / card_size.x);
            let corner = glam::dvec2((size.x - card_size.x * scale) / 2.0, size.y - (card_size.y + FOOT_ROOM) * scale);
            frame.sheet.paste(card, corner.round(), scale);
        }
        frame.sheet.label(&answer.labels, &answer.line_points, view.size, scale * look.label_scale, pixel);
    }
}
