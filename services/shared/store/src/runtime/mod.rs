//! What the runtime keeps.
