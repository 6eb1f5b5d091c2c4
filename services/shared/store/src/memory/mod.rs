//! What the memory service keeps.
