//! Keeps what the eye needs of terrains and images that are pyramids, which are never read whole.
//!
//! A job for each pyramid fetches [`windows`] around the eye. Those of heights become [`insets`], and those of
//! [`imagery`] become drapes. Insets change all at once, when every terrain has its joins with the new ones, so that no
//! frame has a gap.

mod credits;
pub(super) mod imagery;
pub(super) mod insets;
pub(super) mod opening;
pub(super) mod part;
#[cfg(test)]
mod tests;
mod windows;

use std::sync::Arc;

use glam::{DVec2, DVec3, Vec3Swizzles};

use self::credits::Credits;
use self::imagery::{ImagePyramid, ImageWindows};
use self::insets::{FetchedArea, HeightPyramid};
use self::windows::{Follower, Need, WIDEST_SAMPLE, Window, are_same};
use super::compose::Outlook;
use super::terrain::{Ground, TerrainLayer, TerrainSet};
use super::{Layers, World};
use crate::formats::elevation::pyramid::{Level, Pyramid, Sample};
use crate::navigation::Surroundings;
use crate::stream::Wake;

/// A window reaches at least this many focal lengths from the eye, in its own samples, if the budget allows. Beyond
/// it, the next level's samples are then no more than 2.5 pixels apart.
const REACH: f64 = 0.8;
/// With its clipmaps and its mesh, on the CPU and the GPU.
pub(super) const INSET_BYTES_A_SAMPLE: usize = 56;
/// Of the levels between the horizon and the eye's feet, about as many as any pyramid has.
const MOST_WINDOWS: usize = 10;
/// In metres: the height of the mountains that are looked for beyond the horizon.
const FAR_SUMMITS: f64 = 6000.0;

/// The insets that are to be shown, once they and the terrains that stay are all ready.
struct Swap {
    insets: Vec<Arc<Window<Ground>>>,
    fetched: Vec<Option<FetchedArea>>,
    layers: Layers,
    /// For those that are not shown yet.
    arrivals: Vec<TerrainLayer>,
}

#[derive(Default)]
pub(super) struct Fetching {
    /// In the order of their bases.
    terrains: Vec<Follower<HeightPyramid>>,
    images: Vec<Follower<ImagePyramid>>,
    shown: Vec<Arc<Window<Ground>>>,
    swap: Option<Swap>,
    credits: Credits,
}

impl Fetching {
    /// For new layers, which are given the insets of any pyramid that was shown before.
    pub fn follow(&mut self, layers: &mut Layers, wake: &Wake) {
        let (mut old_terrains, mut old_images) = (std::mem::take(&mut self.terrains), std::mem::take(&mut self.images));
        layers.set_insets([]);
        for (_, ground) in layers.terrains() {
            if let Some(pyramid) = ground.pyramid.clone() {
                let mut old = old_terrains.extract_if(.., |old| Arc::ptr_eq(&old.source.pyramid, &pyramid));
                let new =
                    || Follower::start(HeightPyramid { base: ground.clone(), pyramid: pyramid.clone() }.into(), wake);
                self.terrains.push(old.next().unwrap_or_else(new));
            }
            for imagery in ground.drapes.pyramids() {
                let is_same = |follower: &Follower<ImagePyramid>| Arc::ptr_eq(&follower.source, imagery);
                if !self.images.iter().any(is_same) {
                    let old = old_images.extract_if(.., |old| is_same(old)).next();
                    self.images.push(old.unwrap_or_else(|| Follower::start(imagery.clone(), wake)));
                }
            }
        }
        self.swap = None;
        self.shown = self.newest();
        layers.set_insets(self.shown.iter().map(|window| &window.data));
        layers.set_fetched(self.terrains.iter().map(Follower::fetched));
    }

    fn newest(&self) -> Vec<Arc<Window<Ground>>> {
        self.terrains.iter().flat_map(|follower| follower.windows.clone()).collect()
    }

    pub fn is_settled(&self) -> bool {
        let is_shown = self.swap.is_none() && are_same(&self.shown, &self.newest());
        is_shown && self.terrains.iter().all(Follower::is_settled) && self.images.iter().all(Follower::is_settled)
    }

    pub fn windows_of(&self, imagery: &Arc<ImagePyramid>) -> Option<&ImageWindows> {
        self.images.iter().find(|follower| Arc::ptr_eq(&follower.source, imagery)).map(|follower| &follower.windows)
    }

    /// Why coarser tiles stand in for some that the view needs, if any do that should not.
    pub fn shortfall(&self) -> Option<String> {
        let refusals = self.terrains.iter().map(|follower| follower.source.pyramid.refusal());
        let refusal =
            refusals.chain(self.images.iter().map(|follower| follower.source.pyramid.refusal())).flatten().next();
        let cause = self.failure().map(String::from).or(refusal.map(ToString::to_string))?;
        Some(format!("coarser tiles stand in for some. {}", cause.trim_end_matches('.')))
    }

    fn failure(&self) -> Option<&str> {
        self.terrains.iter().find_map(Follower::failure).or(self.images.iter().find_map(Follower::failure))
    }

    /// What the pixel error is measured from, if that is not all of every terrain.
    pub fn bound_covers(&self) -> Option<String> {
        (!self.terrains.is_empty()).then(|| Vec::from_iter(self.terrains.iter().map(Follower::describe)).join("; "))
    }
}

impl World {
    /// Why tiles that the view needs could not be had, if some could not.
    pub fn fetch_failure(&self) -> Option<&str> {
        self.fetching.failure()
    }

    /// Whether tiles are on their way.
    pub fn is_fetching(&self) -> bool {
        !self.fetching.is_settled()
    }

    /// If it `is_awaited`, the insets that the eye needs are shown when this returns.
    pub(super) fn update_pyramids(&mut self, outlook: &Outlook, is_awaited: bool) -> Result<(), String> {
        if self.fetching.terrains.is_empty() && self.fetching.images.is_empty() {
            return Ok(());
        }
        let layers = self.layers();
        let bases = layers.terrains().filter_map(|(layer, ground)| Some((layer, ground, ground.pyramid.as_ref()?)));
        let needs = Vec::from_iter(bases.map(|(layer, ground, pyramid)| {
            let eye = layers.on_grid(layer, ground, outlook.focus)?;
            Some(self.need(pyramid, eye.xz() / ground.terrain.grid.spacing, outlook, self.fetching.terrains.len()))
        }));
        for (follower, need) in self.fetching.terrains.iter_mut().zip(needs) {
            need.map_or(Ok(()), |need| follower.update(need, is_awaited))?;
        }
        self.finish_swap(is_awaited, outlook)?;

        let (insets, fetched) =
            (self.fetching.newest(), Vec::from_iter(self.fetching.terrains.iter().map(Follower::fetched)));
        let is_shown = are_same(&insets, &self.fetching.shown);
        let is_swapping = self.fetching.swap.is_some();
        if is_shown && !is_swapping {
            self.take_as_fetched(fetched.clone(), outlook);
        }
        let mut layers = self.layers().clone();
        // A swap would delay the first picture, so that is drawn with no insets.
        if is_shown || is_swapping || self.is_blank() && !is_awaited {
            return self.update_images(&layers, outlook, is_awaited);
        }
        layers.set_insets(insets.iter().map(|window| &window.data));
        self.update_images(&layers, outlook, is_awaited)?;
        self.start_swap(Swap { insets, fetched, layers, arrivals: Vec::new() }, outlook);
        self.finish_swap(is_awaited, outlook)
    }

    fn update_images(&mut self, layers: &Layers, outlook: &Outlook, is_awaited: bool) -> Result<(), String> {
        if self.fetching.images.is_empty() {
            return Ok(());
        }
        // Slopes beside the eye may be nearer than the ground under it.
        let below = layers.around(outlook.focus).ground_distance(outlook.focus).unwrap_or_default() * 0.7;
        for index in 0..self.fetching.images.len() {
            let pyramid = &self.fetching.images[index].source.pyramid;
            let sample = layers.earth().place(outlook.focus).and_then(|place| pyramid.surface.as_ref()?.sample(place));
            if let Some(need) = sample.map(|sample| self.need(pyramid, sample, outlook, 1)) {
                self.fetching.images[index]
                    .update(Need { distance: need.distance.or(Some(below)), ..need }, is_awaited)?;
            }
        }
        Ok(())
    }

    /// `sample` is under the eye, on the pyramid's grid. So many pyramids are `sharing` the budget.
    fn need<T: Sample>(&self, pyramid: &Pyramid<T>, sample: DVec2, outlook: &Outlook, sharing: usize) -> Need {
        let (settings, height_scale) = (&self.settings, self.settings.look.exaggeration);
        // The same samples shade the ground, so a larger pixel error takes none away.
        let focal_length = outlook.focal_length / settings.detail.pixel_error.clamp(0.25, 1.0);
        let windows = (pyramid.head.levels.len() - 1).clamp(1, MOST_WINDOWS) * sharing;
        let affordable =
            (settings.memory.budget_bytes() / windows / INSET_BYTES_A_SAMPLE).isqrt() as u32 / Level::STRIDE;
        // A parallel view needs its finest level all over, and that may have more samples than the view has pixels.
        let across = match outlook.parallel_pixel {
            Some(_) => f64::from(self.view().tile().size.max_element()) * 2.0 / WIDEST_SAMPLE,
            None => 2.0 * REACH * focal_length,
        };
        let wanted = (across / f64::from(Level::STRIDE)).ceil() as u32 + 1;

        let distance = outlook.parallel_pixel.map(|metres| metres * outlook.focal_length);
        let planet =
            self.earth().surface().map(|grid| grid.ellipsoid.equatorial / (1.0 - self.earth().refraction()).max(0.0));
        let to_horizon = |height: f64| (2.0 * planet.unwrap_or(f64::INFINITY) * height.max(1.0)).sqrt();
        Need {
            sample,
            height: outlook.focus.y,
            height_scale,
            distance,
            focal_length,
            horizon: distance.unwrap_or_else(|| to_horizon(outlook.focus.y) + to_horizon(FAR_SUMMITS * height_scale)),
            side: wanted.min(affordable).clamp(2, 32) * Level::STRIDE,
        }
    }

    fn start_swap(&mut self, mut swap: Swap, outlook: &Outlook) {
        let set = TerrainSet::of(&swap.layers);
        for ((_, ground), (request, stack)) in swap.layers.terrains().zip(self.terrain_requests(&swap.layers, outlook))
        {
            let shown = match self.terrains.iter_mut().find(|shown| shown.shows(ground)) {
                Some(stays) => stays,
                None => swap.arrivals.push_mut(TerrainLayer::start(ground, &set, &self.wake)),
            };
            shown.rejoin(&set, request, stack);
        }
        self.fetching.swap = Some(swap);
    }

    /// Does nothing until all are ready, unless that `is_awaited`.
    fn finish_swap(&mut self, is_awaited: bool, outlook: &Outlook) -> Result<(), String> {
        let Some(swap) = &mut self.fetching.swap else { return Ok(()) };
        let mut are_ready = true;
        for terrain in self.terrains.iter_mut().chain(&mut swap.arrivals) {
            are_ready &= terrain.has_rejoined(is_awaited)?;
        }
        let Some(Swap { insets, fetched, layers, arrivals }) = self.fetching.swap.take_if(|_| are_ready) else {
            return Ok(());
        };
        let mut all = Vec::from_iter(self.terrains.drain(..).chain(arrivals));
        for (_, ground) in layers.terrains() {
            self.terrains.extend(all.extract_if(.., |terrain| terrain.shows(ground)));
        }
        self.content.layers.set_insets(insets.iter().map(|window| &window.data));
        for (terrain, ground) in self.terrains.iter_mut().zip(self.content.layers.grounds_mut()) {
            terrain.show_rejoined(ground);
        }
        self.fetching.shown = insets;
        self.take_as_fetched(fetched, outlook);
        self.annotations.follow_ground();
        self.revision += 1;
        Ok(())
    }

    /// A walker who has waited for the ground is stood on it.
    fn take_as_fetched(&mut self, fetched: Vec<Option<FetchedArea>>, outlook: &Outlook) {
        let is_loaded = |layers: &Layers, eye: DVec3| layers.around(eye).is_loaded_around(eye, 0.0);
        let was_loaded = is_loaded(self.layers(), self.camera.eye);
        // The windows of a parallel or frozen view are not around the camera, and never will be.
        let is_elsewhere = outlook.parallel_pixel.is_some() || self.frozen.is_some();
        self.content
            .layers
            .set_fetched(fetched.into_iter().map(|own| is_elsewhere.then_some(FetchedArea::EVERYWHERE).or(own)));
        if !was_loaded && is_loaded(self.layers(), self.camera.eye) {
            self.controller.find_footing();
        }
    }
}
