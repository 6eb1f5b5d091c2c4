//! From an empty home to a first answer.
