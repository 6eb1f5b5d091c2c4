//! The config schema, its loading, and the layout of a home.
