//! What the router keeps.
