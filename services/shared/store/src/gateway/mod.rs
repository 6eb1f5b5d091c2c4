//! What the gateway keeps.
