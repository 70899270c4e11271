//! Arithmetic for loops that must vectorise.

/// The larger of two values, ignoring a NaN in `other`. One instruction, unlike `f32::max`.
#[inline(always)]
pub fn larger(so_far: f32, other: f32) -> f32 {
    if other > so_far { other } else { so_far }
}

#[inline(always)]
pub fn smaller(so_far: f32, other: f32) -> f32 {
    if other < so_far { other } else { so_far }
}
