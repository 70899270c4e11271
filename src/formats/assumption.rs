//! Marks the assumptions that change the picture greatly, so that every command can report those.
//!
//! The mark is part of the sentence, and so is kept wherever the sentence is: in a compiled file, or in the cache.

const MARK: &str = "Important: ";

pub fn important(sentence: impl std::fmt::Display) -> String {
    format!("{MARK}{sentence}")
}

/// The sentence without its mark, if it has one.
pub fn as_important(assumption: &str) -> Option<&str> {
    assumption.strip_prefix(MARK)
}
