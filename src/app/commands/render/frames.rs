//! Draws the frames, while other threads encode them.

use std::io::Write;
use std::sync::mpsc::{SyncSender, sync_channel};

use super::super::with_progress;
use super::outputs::Outputs;
use crate::app::{Failure, report};
use crate::config::Projection;
use crate::formats::FileError;
use crate::formats::export::{Band, Bands, Film, PictureHeader};
use crate::navigation::CameraPath;
use crate::render::Output;
use crate::stream::{Progress, file};
use crate::viewer::{Drawn, Viewer};
use crate::world::World;

pub(super) struct FrameWriter<'a> {
    pub outputs: &'a Outputs,
    pub header: &'a PictureHeader,
    pub route: &'a CameraPath,
    pub frames: u32,
    /// Frames a second.
    pub rate: f64,
}

impl FrameWriter<'_> {
    pub fn run(&self, viewer: &mut Viewer) -> Result<(), Failure> {
        self.warn_if_underground(&viewer.world);
        std::thread::scope(|scope| {
            let (to_pictures, pictures) = sync_channel(1);
            let (to_depths, depths) = sync_channel(1);
            let writers = [
                scope.spawn(move || self.write_pictures(&mut pictures.into_iter())),
                scope.spawn(move || self.write_depths(&mut depths.into_iter())),
            ];
            // Whichever side fails, the other finds the channel closed, and stops.
            let drawn = with_progress("Drawing", |progress| self.draw(viewer, [to_pictures, to_depths], progress));
            let [pictures, depths] =
                writers.map(|writer| writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            match drawn? {
                Some(Output::Depth) => Ok(depths?),
                _ => Ok(pictures.and(depths)?),
            }
        })
    }

    fn write_pictures(&self, bands: Bands) -> Result<(), FileError> {
        let Self { outputs: Outputs { pictures, film, .. }, header, frames, rate, .. } = *self;
        match *film {
            Some(format) => Film { format, frame: header, frames, rate }.write(&pictures.name, bands),
            None => (1..=frames).try_for_each(|number| header.write(&pictures.for_frame(number), bands)),
        }
    }

    fn write_depths(&self, bands: Bands) -> Result<(), FileError> {
        let Some(depths) = &self.outputs.depths else { return Ok(()) };
        (1..=self.frames).try_for_each(|number| self.header.write_depth(&depths.for_frame(number), bands))
    }

    /// Returns the output whose writer has failed, if one has.
    fn draw(
        &self,
        viewer: &mut Viewer,
        [to_pictures, to_depths]: [SyncSender<Band>; 2],
        progress: Progress,
    ) -> Result<Option<Output>, Failure> {
        let picture = Output::Picture { antialiased: viewer.world.settings.is_antialiased() };
        let mut passes = vec![(picture, to_pictures)];
        passes.extend(self.outputs.depths.as_ref().map(|_| (Output::Depth, to_depths)));
        let all_bytes =
            self.header.size.as_dvec2().element_product() * 4.0 * f64::from(self.frames) * passes.len() as f64;
        let (mut bytes, mut warned) = (0.0, [false; 2]);
        for (number, camera) in (1..).zip(self.route.frames(self.frames)) {
            viewer.world.camera = camera;
            for (output, writer) in &passes {
                let mut is_taken = true;
                let drawn = viewer.draw_bands(*output, |band| {
                    bytes += band.len() as f64;
                    progress((bytes / all_bytes) as f32);
                    is_taken = writer.send(band).is_ok();
                    is_taken
                })?;
                if !is_taken {
                    return Ok(Some(*output));
                }
                if *output == picture {
                    self.write_stats(viewer, &drawn, number)?;
                    warn_once(&drawn, &mut warned);
                }
            }
        }
        Ok(None)
    }

    fn write_stats(&self, viewer: &Viewer, drawn: &Drawn, number: u32) -> Result<(), FileError> {
        let Some(series) = &self.outputs.stats else { return Ok(()) };
        let (world, Drawn { stats, sent, daylight }) = (&viewer.world, drawn);
        let stats = serde_json::json!({
            "culling": world.settings.scene.culling,
            "culling_used": stats.culling,
            "terrain_triangles": stats.terrain_triangles,
            "scene_triangles": sent.scene_triangles,
            "draw_calls": sent.draw_calls,
            "nodes_tested": stats.nodes_tested,
            "pixel_error": world.settings.detail.pixel_error,
            "pixel_error_guaranteed": stats.unbounded.is_none(),
            "pixel_error_note": stats.unbounded,
            "pixel_error_covers": stats.bound_covers,
            "texture_bytes": stats.texture_bytes,
            "texture_note": stats.blurred,
            "eye": world.camera.eye,
            "look_at": world.earth().ahead_of(world.camera, 100.0),
            "sun": [daylight.sun_azimuth, daylight.sun_elevation],
            "adapter": viewer.renderer.gpu.name(),
        });
        file::write_atomically(&series.for_frame(number), |out| writeln!(out, "{stats:#}"))
    }

    /// Before any drawing, so that a long film can be stopped. A parallel view sees the same from under the ground.
    fn warn_if_underground(&self, world: &World) {
        if matches!(world.settings.picture.projection, Projection::Orthographic | Projection::Map) {
            return;
        }
        let mut buried = (1_u32..).zip(self.route.frames(self.frames)).filter_map(|(number, camera)| {
            let depth = world.layers().read_ground_height(camera.eye)? - camera.eye.y;
            (depth > 0.0).then_some((number, depth))
        });
        let Some((first, depth)) = buried.next() else { return };
        let warning = match self.frames {
            1 => {
                format!("the camera is {depth:.1} m underground. Raise it, or give a place with a height such as ,+50")
            }
            frames => format!(
                "the camera is underground in {} of {frames} frames, first in frame {first}. Raise those views, or give \
                 the path `version = 2` to have it clear the ground",
                1 + buried.count()
            ),
        };
        report("warning", warning);
    }
}

fn warn_once(Drawn { stats, .. }: &Drawn, warned: &mut [bool; 2]) {
    let faults = [("the pixel error is not guaranteed", &stats.unbounded), ("textures are blurred", &stats.blurred)];
    for ((fault, reason), is_told) in faults.into_iter().zip(warned) {
        if let Some(reason) = reason
            && !std::mem::replace(is_told, true)
        {
            report("warning", format_args!("{fault}: {reason}"));
        }
    }
}
