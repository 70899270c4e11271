//! The part of a pyramid that a crop takes, for work that needs all of its heights at once.

use glam::{DAffine2, DVec2, DVec3, UVec2, Vec3Swizzles};

use crate::config::Settings;
use crate::formats::FileError;
use crate::formats::elevation::pyramid::{Area, Pyramid};
use crate::geo::Definition;
use crate::stream::Progress;
use crate::terrain::{Grid, Heightfield};

/// Web tiles are taken from a coarser zoom than would give more samples than this, which is 256 small tiles.
const MOST_WEB_SAMPLES: usize = 1 << 24;
/// The heights, and what is made of them.
const BYTES_A_SAMPLE: usize = 12;
const GIVE_CROP: &str = "Take a part of it, as with --crop 45.9N,7.5E,46.1N,7.8E";

pub struct PyramidPart {
    pub field: Heightfield,
    /// Such as "zoom 12".
    pub level: String,
    pub definition: Definition,
    /// For a part of a COG: the grid of all of it, and its own first sample on that.
    pub within: Option<(Grid, UVec2)>,
    /// From the pyramid's X and Z to its own samples.
    sample_from_world: DAffine2,
}

impl PyramidPart {
    /// The level and the samples that the crop takes. That is the finest level, or for web tiles, the finest that is
    /// not too much to ask for. It waits for the network.
    pub fn choose(pyramid: &Pyramid<f32>, settings: &Settings, progress: Progress) -> Result<(usize, Area), FileError> {
        let (head, grid, surface) = (&pyramid.head, &pyramid.head.grid, pyramid.surface.as_ref());
        let refuse = |cause: &str, advice: &str| FileError::new(&head.path, cause).advise(advice);
        let corners = match settings.export.crop {
            Some(crop) => crop.corners(grid, surface).map_err(|cause| refuse(&cause, "Change the crop"))?,
            None if head.is_worldwide() => return Err(refuse("it goes round the planet", GIVE_CROP)),
            None => [-1.0, 1.0].map(|side| (grid.size.as_dvec2() + 1.0) * side),
        };
        let area = |level: usize| head.levels[level].between(corners.map(|corner| head.levels[level].under(corner)));
        let affordable = settings.memory.budget_bytes() / BYTES_A_SAMPLE;
        let mut level = head.levels.len() - 1;
        if area(level).size.min_element() < 2 {
            return Err(refuse("the crop holds none of it", "Check its corners against `billod info`"));
        }
        if !head.is_complete {
            let whole = (grid.size - 1).as_dvec2();
            let [low, high] = corners.map(|corner| corner.with_y(corner.y.clamp(0.0, whole.y)));
            let middle = if settings.export.crop.is_some() { low.midpoint(high) } else { whole / 2.0 };
            let fits = |&level: &usize| area(level).samples() <= affordable.min(MOST_WEB_SAMPLES);
            level = (0..=pyramid.finest_at(middle, progress)?).rfind(fits).unwrap_or(0);
        }
        Ok((level, area(level)))
    }

    /// It waits for the network.
    pub fn fetch(pyramid: &Pyramid<f32>, settings: &Settings, progress: Progress) -> Result<Self, FileError> {
        let (head, (level, area)) = (&pyramid.head, Self::choose(pyramid, settings, progress)?);
        let refuse = |cause: &str, advice: &str| FileError::new(&head.path, cause).advise(advice);
        if area.samples() > settings.memory.budget_bytes() / BYTES_A_SAMPLE {
            let advice = format!("{GIVE_CROP}, or raise memory.budget");
            return Err(refuse("so much of it would not fit in the memory budget", &advice));
        }
        let field = pyramid.field(level, area, progress)?;
        let has_ground = |field: &Heightfield| field.size.min_element() > 1 && field.summary().is_some();
        let mut field =
            field.filter(has_ground).ok_or_else(|| refuse("it has no ground within the crop", "Change the crop"))?;
        let within = pyramid.full_grid().zip(UVec2::try_from(area.first).ok());
        field.spacing = within.map_or(field.spacing, |(full, _)| full.spacing);
        Ok(Self {
            field,
            level: head.levels[level].name.clone(),
            definition: head.definition.clone(),
            within,
            sample_from_world: head.levels[level].grid_from_area(area).inverse() * head.grid.sample_from_world(),
        })
    }

    /// A point that is given in the pyramid's `X,Y,Z`, in its own if it has this `spacing`.
    pub fn own(&self, point: DVec3, spacing: DVec2) -> DVec3 {
        (self.sample_from_world.transform_point2(point.xz()) * spacing).extend(point.y).xzy()
    }
}
