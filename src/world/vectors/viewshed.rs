//! What can be seen from an observer, as a tint on the terrain that it stands on.

use std::sync::{Arc, Weak};

use glam::{DAffine2, DVec2, DVec3, UVec2, Vec3Swizzles};
use image::RgbaImage;
use rayon::prelude::*;

use crate::analysis::Spot;
use crate::analysis::viewshed::{SEEN, viewshed};
use crate::config::{EarthShape, Observer, Point};
use crate::formats::viewshed::tint;
use crate::stream::{Job, Progress};
use crate::terrain::shading::{DrapePyramid, TexelSource};
use crate::terrain::{Drape, SampleWindow, Terrain};
use crate::world::drapes::OnOtherGrid;
use crate::world::terrain::Ground;
use crate::world::{Layers, World};

/// In samples. Of a larger terrain, this much around the observer is tinted.
const LONGEST_SIDE: u32 = 4097;
/// Of a pyramid, the ground is fetched to so many metres from the observer, in at most so many samples a side.
const FETCHED: (f64, u32) = (25_000.0, 2048);

pub(super) struct Tint {
    terrain: Weak<Terrain>,
    texels: Arc<dyn TexelSource>,
    /// Where the observer stands.
    pub spot: Spot,
    square_metres_seen: f64,
    is_partial: bool,
}

type Request = (Observer, EarthShape);

#[derive(Default)]
pub(super) struct LiveViewshed {
    /// An observer that can't stand where it is asked to is an answer, so that the job goes on.
    job: Option<Job<(Request, Layers), Result<Tint, String>>>,
    asked: Option<Request>,
    answer: Option<Result<Tint, String>>,
}

impl LiveViewshed {
    pub fn is_settled(&self) -> bool {
        self.job.as_ref().is_none_or(Job::is_idle)
    }

    pub fn shown(&self) -> Option<&Tint> {
        self.answer.as_ref()?.as_ref().ok()
    }

    pub fn tint(&self, ground: &Ground) -> Option<Arc<dyn TexelSource>> {
        let own = self.shown().filter(|tint| tint.terrain.as_ptr() == Arc::as_ptr(&ground.terrain));
        own.map(|tint| tint.texels.clone())
    }
}

impl World {
    /// How much is seen, or why that is not known.
    pub fn viewshed_summary(&self) -> Option<String> {
        Some(match self.annotations.viewshed.answer.as_ref()? {
            Ok(Tint { square_metres_seen, is_partial, .. }) => {
                let area = match square_metres_seen {
                    1e5.. => format!("{:.1} km²", square_metres_seen / 1e6),
                    _ => format!("{square_metres_seen:.0} m²"),
                };
                format!("{area} is seen, in yellow{}", if *is_partial { ", of the part that is tinted" } else { "" })
            }
            Err(why) => why.clone(),
        })
    }

    /// If it `is_awaited`, a viewshed that can't be had is an error.
    pub(in crate::world) fn update_viewshed(&mut self, is_awaited: bool) -> Result<(), String> {
        let request = (self.settings.viewshed, self.settings.earth);
        if request.0.observer.is_none() {
            self.revision += u64::from(std::mem::take(&mut self.annotations.viewshed).answer.is_some());
            return Ok(());
        }
        let LiveViewshed { job, asked, answer } = &mut self.annotations.viewshed;
        let job = job.get_or_insert_with(|| {
            Job::start("the viewshed", self.wake.clone(), |((observer, _), layers): (Request, Layers), task| {
                Ok(look_from(observer, &layers, &|share| task.report("Looking", share)))
            })
        });
        if asked.replace(request) != Some(request) {
            job.ask((request, self.content.layers.true_to_scale()));
        }
        if is_awaited {
            job.wait();
        }
        if let Some(new) = job.take()? {
            *answer = Some(new);
            self.revision += 1;
        }
        match answer {
            Some(Err(why)) if is_awaited => Err(format!("viewshed.observer: {why}")),
            _ => Ok(()),
        }
    }
}

/// `layers` have no exaggeration. It may read the disk, and wait for the network.
fn look_from(
    Observer { observer, observer_height }: Observer,
    layers: &Layers,
    progress: Progress,
) -> Result<Tint, String> {
    let point = observer.map(|Point(position)| layers.locate(position, 0.0)).transpose()?.unwrap_or_default();
    let reach = FETCHED.0 / layers.earth().true_scale(point);
    let insets = layers.fetch_insets([point.xz() - reach, point.xz() + reach], FETCHED.1, progress);
    let layers = &layers.with_insets(&insets.map_err(|error| error.to_string())?);
    let under = layers.finest_first().find_map(|(layer, ground)| {
        let own = layers.on_grid(layer, ground, point)?;
        Some((ground, own.with_y(own.y.max(ground.read_height_at(own.xz())?) + observer_height)))
    });
    let (ground, eye) = under.ok_or("The observer is not over any ground")?;
    let point = point.with_y(eye.y - observer_height);
    let (terrain, grid) = (&ground.terrain, ground.terrain.grid);
    let size = grid.size.min(UVec2::splat(LONGEST_SIDE));
    let first = (eye.xz() / grid.spacing).as_uvec2().saturating_sub(size / 2).min(grid.size - size);
    let field = terrain.heights_in(SampleWindow { first, size, lap: None }, terrain.voids());

    let is_curved = layers.surface_of(ground).is_some();
    let surface = terrain.crs().filter(|_| is_curved).and_then(|crs| field.grid().surface(crs));
    let corner = first.as_dvec2() * grid.spacing;
    let curve = surface.as_ref().map(|surface| (surface, layers.earth().refraction()));
    let states = viewshed(&field, eye - DVec3::new(corner.x, 0.0, corner.y), curve, progress)?;

    let mut image = RgbaImage::new(size.x, size.y);
    image.as_chunks_mut().0.par_iter_mut().zip(&states).for_each(|(texel, &state)| *texel = tint(state));
    let uv_from_sample = DAffine2::from_scale(size.as_dvec2().recip())
        * DAffine2::from_translation(DVec2::splat(0.5) - first.as_dvec2());
    let texels = Arc::new(DrapePyramid::new(Drape { image, uv_from_sample }, &grid));
    // Insets come and go, so their tints are kept on their base.
    let (tinted, texels): (_, Arc<dyn TexelSource>) = match &ground.inset {
        Some(inset) => (&inset.base, Arc::new(OnOtherGrid(texels, inset.base_from_own.inverse()))),
        None => (terrain, texels),
    };
    Ok(Tint {
        terrain: Arc::downgrade(tinted),
        texels,
        spot: Spot::on_ground(point),
        square_metres_seen: memchr::memchr_iter(SEEN, &states).count() as f64 * grid.spacing.element_product(),
        is_partial: size != grid.size || ground.inset.is_some(),
    })
}
