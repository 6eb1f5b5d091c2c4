//! What the workflow service keeps.
