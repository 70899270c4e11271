//! Checking and rounding the numbers that go into sentences.

/// Whether this can be the size of a unit.
pub fn is_positive(value: &f64) -> bool {
    value.is_normal() && *value > 0.0
}

/// Rounded to this many significant digits.
pub fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// As precise as a sentence needs.
pub fn brief(value: f64) -> f64 {
    rounded(value, 4)
}
