//! Orbiting, measuring, viewsheds and the readout under the cursor. A ray may have to read tiles, so a job follows it.

use std::collections::VecDeque;
use std::sync::Arc;

use glam::{DVec2, DVec3};

use crate::analysis::{Measurement, Spot};
use crate::config::Point;
use crate::geo::Position;
use crate::stream::{Job, Wake};
use crate::world::{Layers, World};

/// How near to a track a click must be, in radians: a few pixels.
const NEAR_A_TRACK: f64 = 0.006;

/// What a drag and a click do.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Tool {
    Fly,
    Orbit(Spot),
    /// Waiting for the second point, or with none, for the first.
    Measuring(Option<Spot>),
    /// Each click adds a leg.
    Measured(Arc<Measurement>),
    /// From a point, or with none, from under the cursor.
    Viewshed(Option<Spot>),
}

/// A start and a direction.
pub(super) type SightLine = [DVec3; 2];

pub(super) fn sight_line(world: &World, pixel: DVec2) -> SightLine {
    world.sight_line(pixel).into()
}

pub(super) enum ToolEvent {
    Click(SightLine),
    /// With the middle of the view.
    ToggleOrbit(SightLine),
    OrbitAbout(Spot),
    ToggleMeasuring,
    ToggleViewshed,
    /// The same files were read again.
    Reloaded,
    Reset,
}

impl Tool {
    fn after(self, event: ToolEvent, layers: &Layers) -> Self {
        let true_to_scale = layers.true_to_scale();
        let ground = &|point| true_to_scale.read_shown_height(point);
        let grid = layers.earth().true_grid();
        match (event, self) {
            (ToolEvent::Reset, _)
            | (ToolEvent::ToggleOrbit(_), Self::Orbit(_))
            | (ToolEvent::ToggleViewshed, Self::Viewshed(_))
            | (ToolEvent::ToggleMeasuring, Self::Measuring(_) | Self::Measured(_)) => Self::Fly,
            (ToolEvent::ToggleOrbit([eye, direction]), _) => {
                Self::Orbit(layers.pick(eye, direction).unwrap_or(Spot::on_ground(true_to_scale.bounds().centre())))
            }
            (ToolEvent::OrbitAbout(pivot), _) => Self::Orbit(pivot),
            (ToolEvent::ToggleViewshed, _) => Self::Viewshed(None),
            (ToolEvent::ToggleMeasuring, _) => Self::Measuring(None),
            (ToolEvent::Reloaded, Self::Measured(old)) => {
                old.moved_to(grid, ground).map_or(Self::Measuring(None), |moved| Self::Measured(moved.into()))
            }
            (ToolEvent::Reloaded, Self::Measuring(Some(start))) => Self::Measuring(start.moved_to(ground)),
            (ToolEvent::Reloaded, tool) => tool,
            (ToolEvent::Click([eye, direction]), tool) => match (layers.pick(eye, direction), tool) {
                (Some(spot), Self::Viewshed(_)) => Self::Viewshed(Some(spot)),
                (Some(spot), Self::Orbit(_)) => Self::Orbit(spot),
                (Some(spot), Self::Measuring(Some(start))) => {
                    Self::Measured(Measurement::new([start, spot], grid, ground).into())
                }
                (Some(spot), Self::Measured(old)) if old.name.is_none() => {
                    Self::Measured(Measurement::new([&old.stops[..], &[spot]].concat(), grid, ground).into())
                }
                (Some(spot), Self::Measuring(None) | Self::Measured(_)) => {
                    let distance = layers.earth().around(eye).local(layers.shown(spot)).distance(eye);
                    let track = layers.measure_track_near(spot.point, distance * NEAR_A_TRACK);
                    track.map_or(Self::Measuring(Some(spot)), |track| Self::Measured(track.into()))
                }
                (_, tool) => tool,
            },
        }
    }
}

fn observe_from(world: &mut World, spot: Spot) {
    world.settings.viewshed.observer = Some(Point(Position::World(spot.point)));
}

pub(super) struct Tools {
    pub tool: Tool,
    /// The surface under the cursor.
    pub hovered: Option<Spot>,
    /// Whether that is a bridge across a void.
    pub is_on_bridge: bool,
    /// They are done in order, one at a time.
    events: VecDeque<ToolEvent>,
    job: Job<(Tool, ToolEvent, Layers), Tool>,
    hover_job: Job<(SightLine, Layers), (Option<Spot>, bool)>,
    /// With the world's revision.
    hover_asked: Option<(SightLine, u64)>,
}

impl Tools {
    pub fn new(wake: &Wake) -> Self {
        let apply = |(tool, event, layers): (Tool, ToolEvent, Layers), _: &_| Ok(tool.after(event, &layers));
        let pick = |([eye, direction], layers): (SightLine, Layers), _: &_| {
            let spot = layers.pick(eye, direction);
            Ok((spot, spot.is_some_and(|spot| layers.is_on_bridge(spot))))
        };
        Self {
            tool: Tool::Fly,
            hovered: None,
            is_on_bridge: false,
            events: VecDeque::new(),
            job: Job::start("the tool", wake.clone(), apply),
            hover_job: Job::start("the readout", wake.clone(), pick),
            hover_asked: None,
        }
    }

    pub fn handle(&mut self, event: ToolEvent) {
        self.events.push_back(event);
    }

    /// Whether an event has yet to take effect, so that a drag would still mean the old thing.
    pub fn is_busy(&self) -> bool {
        !self.events.is_empty() || !self.job.is_idle()
    }

    /// Takes in what the jobs have found, and gives them what is next. Never waits.
    pub fn poll(&mut self, world: &mut World, cursor: Option<DVec2>) -> Result<(), String> {
        if let Some(tool) = self.job.take()? {
            world.pivot = if let Tool::Orbit(pivot) = tool { Some(pivot) } else { None };
            world.measured = if let Tool::Measured(measured) = &tool { Some(measured.clone()) } else { None };
            match (&tool, &self.tool) {
                (Tool::Viewshed(Some(spot)), _) => observe_from(world, *spot),
                (Tool::Viewshed(None), _) => {}
                (_, Tool::Viewshed(_)) => world.settings.viewshed.observer = None,
                _ => {}
            }
            self.tool = tool;
        }
        if self.job.is_idle()
            && let Some(event) = self.events.pop_front()
        {
            self.job.ask((self.tool.clone(), event, world.layers().clone()));
        }
        let wanted = cursor.map(|pixel| (sight_line(world, pixel), world.revision()));
        if let Some((line, _)) = wanted.filter(|&wanted| self.hover_asked != Some(wanted)) {
            self.hover_job.ask((line, world.layers().clone()));
        }
        self.hover_asked = wanted;
        if let Some(found) = self.hover_job.take()? {
            (self.hovered, self.is_on_bridge) = found;
        }
        if let (Tool::Viewshed(None), Some(spot)) = (&self.tool, self.hovered) {
            observe_from(world, spot);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use glam::{UVec2, dvec2};

    use super::*;
    use crate::navigation::Input;
    use crate::terrain::Heightfield;
    use crate::testing::until;
    use crate::world::tests::{content_of, world};

    fn use_tools(tools: &mut Tools, world: &mut World, events: impl IntoIterator<Item = ToolEvent>) -> Tool {
        events.into_iter().for_each(|event| tools.handle(event));
        until(|| {
            tools.poll(world, None).unwrap();
            (!tools.is_busy()).then(|| tools.tool.clone())
        })
    }

    #[test]
    fn clicks_orbit_and_measure_what_is_under_them() {
        let (world, tools) = (&mut world(), &mut Tools::new(&(Arc::new(|| ()) as Wake)));
        world.settings.look.exaggeration = 1.2;
        world.step(&Input::default(), 0.1).unwrap();
        let pixel = dvec2(900.0, 600.0);
        let [left, right] = [dvec2(400.0, 600.0), pixel].map(|pixel| sight_line(world, pixel));
        let events = [ToolEvent::ToggleMeasuring, ToolEvent::Click(left), ToolEvent::Click(right)];
        let Tool::Measured(measured) = use_tools(tools, world, events) else { panic!("nothing measured") };
        let [from, to] = [0, 1].map(|end| measured.stops[end].point);
        assert!((to.y - from.y - (to.x - from.x) / 4.0).abs() <= 2.0 && measured.ground_distance >= from.distance(to));
        assert_eq!(until(|| tools.poll(world, Some(pixel)).ok().and(tools.hovered)), measured.stops[1]);
        let Tool::Measured(back) = use_tools(tools, world, [ToolEvent::Click(left)]) else { panic!("no second leg") };
        assert!(back.level_distance == 2.0 * measured.level_distance && (back.ascent - back.descent).abs() < 1e-6);
        assert_eq!(world.measured, Some(back));

        for (event, spot) in
            [(ToolEvent::ToggleViewshed, Some(to)), (ToolEvent::Click(left), Some(from)), (ToolEvent::Reset, None)]
        {
            use_tools(tools, world, [event]);
            assert_eq!(world.settings.viewshed.observer, spot.map(Position::World).map(Point));
        }

        use_tools(tools, world, [ToolEvent::ToggleOrbit(left), ToolEvent::Click(right)]);
        let drag = Input { drag: dvec2(70.0, 50.0), wheel: -2.0, ..Input::default() };
        for (exaggeration, input) in [(1.2, drag), (1.5, Input::default())] {
            world.settings.look.exaggeration = exaggeration;
            world.step(&input, 0.1).unwrap();
            assert!(world.view().pixel(to.with_y(to.y * exaggeration)).unwrap().distance(pixel) < 1e-6);
        }

        // Reloaded as level ground, and then as too little to reach the points.
        tools.tool = Tool::Measured(measured);
        let [level, small] = [600, 9].map(|side| {
            world.show(content_of(&Heightfield::from_fn(UVec2::splat(side), DVec2::splat(4.0), |_, _| 7.0), None));
            assert!(world.is_blank());
            use_tools(tools, world, [ToolEvent::Reloaded])
        });
        let Tool::Measured(again) = level else { panic!("not measured again") };
        assert_eq!([0, 1].map(|end| again.stops[end].point), [from, to].map(|at| at.with_y(7.0)));
        assert_eq!(small, Tool::Measuring(None));
    }
}
