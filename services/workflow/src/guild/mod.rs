//! The creator guild's pipeline.
