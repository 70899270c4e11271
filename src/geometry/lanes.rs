//! Arithmetic for loops that must vectorise.

/// The larger of two values, passing over a NaN that comes second. One instruction, unlike `f32::max`.
#[inline(always)]
pub fn larger(so_far: f32, other: f32) -> f32 {
    if other > so_far { other } else { so_far }
}

#[inline(always)]
pub fn smaller(so_far: f32, other: f32) -> f32 {
    if other < so_far { other } else { so_far }
}
