//! Who wrote what a model has in view, and so where each address and name that it writes came from.
//!
//! A conversation is exposed while it holds text that neither its person nor an owner wrote. The runtime only states
//! the facts, beside each call in the journal. The tool service judges them.

mod arrival;
mod names;
#[cfg(test)]
mod tests;
mod view;

pub use self::arrival::{inherit, of_turn};
pub use self::view::InView;
