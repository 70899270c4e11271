//! Floor plans: lines of text, checked for meaning and extruded into walls and floors.
//!
//! The plan says which rooms there are. What hides what is then found from the walls, as for any model, so a wrong or
//! missing `link` can't hide anything that is in view.

mod extrude;
mod layout;
mod syntax;

use std::fmt::Display;
use std::ops::ControlFlow;
use std::path::Path;

use crate::formats::model::{Model, read_within};
use crate::stream::file::{self, FileError};
use crate::visibility::indoor::Rooms;

/// In metres.
pub const DEFAULT_WALL_HEIGHT: f32 = 3.0;
/// The lowest and the highest wall, in metres.
const WALL_HEIGHTS: std::ops::RangeInclusive<f32> = 0.01..=10_000.0;
const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug)]
pub struct FloorPlan {
    pub model: Model,
    pub rooms: Rooms,
}

/// A line's number, from 1.
#[derive(Clone, Copy, Debug)]
struct PlanLine(usize);

impl PlanLine {
    /// The file's name is filled in by [`read_plan`].
    fn fault(self, cause: String, advice: impl Display) -> FileError {
        FileError::new(Path::new(""), cause).at(format!("line {}", self.0)).advise(advice)
    }
}

pub fn read_plan(path: &Path, wall_height: f32) -> Result<FloorPlan, FileError> {
    if !WALL_HEIGHTS.contains(&wall_height) {
        let advice = format!("Set a wall height from {} to {}", WALL_HEIGHTS.start(), WALL_HEIGHTS.end());
        return Err(FileError::new(path, format!("walls cannot be {wall_height} m high")).advise(advice));
    }
    let in_file = |fault| FileError { path: path.to_owned(), ..fault };
    let statements = syntax::parse(&file::text(&read_within(path, MAX_BYTES, "a floor plan")?));
    let layout = statements.and_then(|statements| layout::resolve(&statements)).map_err(in_file)?;
    let (scene, boxes) = extrude::extrude(&layout, wall_height);
    if scene.triangles().is_empty() {
        return Err(
            FileError::new(path, "it has no rooms and no walls").advise("Add `vertex`, `polygon` and `room` lines")
        );
    }
    let rooms = Rooms::build_authored(&scene, &boxes, |_| ControlFlow::Continue(())).expect("it is never cancelled");
    let assumptions = vec![format!("Walls are {wall_height} m high, and the plan's Y is the world's z")];
    let warnings = layout.warnings.into_iter().map(|fault| in_file(fault).to_string()).collect();
    Ok(FloorPlan { model: Model { scene, assumptions, warnings, files: vec![path.to_owned()] }, rooms })
}
