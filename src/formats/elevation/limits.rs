//! How large a raster may be, on disk and in memory.

use std::path::Path;

use glam::UVec2;

use crate::formats::FileError;

/// Shaders place a texel in an `f32`, which this far from the corner is good to a sixteenth of a sample.
pub const LONGEST_SIDE: u64 = (1 << 20) + 1;
/// 46,340², which takes 8 GiB as heights or colours.
const MOST_HELD_SAMPLES: u64 = 1 << 31;

/// The size, if it is within the limit.
pub fn within_sides(path: &Path, columns: u64, rows: u64) -> Result<UVec2, FileError> {
    if columns.max(rows) > LONGEST_SIDE {
        return Err(too_large(
            path,
            format!("it has {columns}×{rows} samples, and the limit is {LONGEST_SIDE} each way"),
        ));
    }
    Ok(UVec2::new(columns as u32, rows as u32))
}

/// Refuses a size that no terrain can have.
pub fn check_terrain_size(path: &Path, size: UVec2) -> Result<(), FileError> {
    if size.min_element() < 2 {
        let cause = format!("it has {}×{} samples, and a terrain needs at least 2×2", size.x, size.y);
        return Err(FileError::new(path, cause).advise("Choose a larger area"));
    }
    within_sides(path, size.x.into(), size.y.into()).map(drop)
}

/// Refuses what is too large to be in memory at once.
pub fn check_held(path: &Path, size: UVec2) -> Result<(), FileError> {
    if size.as_u64vec2().element_product() > MOST_HELD_SAMPLES {
        let limit = format!("the limit of {MOST_HELD_SAMPLES} samples in memory");
        return Err(too_large(path, format!("{}×{} is more than {limit}", size.x, size.y)));
    }
    Ok(())
}

/// Zeroes, whose pages cost nothing until they are written.
pub fn allocate<T: bytemuck::Zeroable>(path: &Path, size: UVec2) -> Result<Vec<T>, FileError> {
    check_held(path, size)?;
    bytemuck::try_zeroed_vec(size.x as usize * size.y as usize)
        .map_err(|()| too_large(path, format!("not enough memory for {}×{} samples", size.x, size.y)))
}

fn too_large(path: &Path, cause: String) -> FileError {
    FileError::new(path, cause).advise("Crop or shrink it, as with `gdal_translate -outsize 50% 50%`")
}
