//! Floor plans and compiled models.
