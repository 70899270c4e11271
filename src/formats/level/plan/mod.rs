//! Floor plans: lines of text, checked for meaning and extruded into walls and floors.
//!
//! The plan says which rooms there are. What hides what is then found from the walls, as for any model, so a wrong or
//! missing `link` can't hide anything that is in view.

mod extrude;
mod layout;
mod syntax;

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
pub struct Plan {
    pub model: Model,
    pub rooms: Rooms,
}

/// Something wrong on one line.
#[derive(Debug)]
struct Fault {
    line: usize,
    cause: String,
    advice: String,
}

impl Fault {
    fn new(line: usize, cause: String, advice: impl Into<String>) -> Self {
        Self { line, cause, advice: advice.into() }
    }

    fn in_file(self, path: &Path) -> FileError {
        FileError::new(path, self.cause).at(format!("line {}", self.line)).advise(self.advice)
    }
}

pub fn read_plan(path: &Path, wall_height: f32) -> Result<Plan, FileError> {
    let refuse = |cause: String, advice: &str| Err(FileError::new(path, cause).advise(advice));
    if !WALL_HEIGHTS.contains(&wall_height) {
        return refuse(
            format!("walls cannot be {wall_height} m high"),
            &format!("Set a wall height from {} to {}", WALL_HEIGHTS.start(), WALL_HEIGHTS.end()),
        );
    }
    let statements = syntax::parse(&file::text(&read_within(path, MAX_BYTES, "a floor plan")?));
    let layout = statements.and_then(|statements| layout::resolve(&statements)).map_err(|fault| fault.in_file(path))?;
    let (scene, boxes) = extrude::extrude(&layout, wall_height);
    if scene.triangles().is_empty() {
        return refuse("it has no rooms and no walls".into(), "Add `vertex`, `polygon` and `room` lines");
    }
    let rooms = Rooms::build_authored(&scene, &boxes, |_| ControlFlow::Continue(())).expect("it is never cancelled");
    let assumptions = vec![format!("Walls are {wall_height} m high, and the plan's Y is the world's z")];
    let warnings = layout.warnings.into_iter().map(|fault| fault.in_file(path).to_string()).collect();
    Ok(Plan { model: Model { scene, assumptions, warnings, files: vec![path.to_owned()] }, rooms })
}
