//! What the tools service keeps.
