//! What the services must read alike to agree on whose words a text holds: its addresses, its values and its marks.

mod links;
mod mark;
mod scalars;

pub use links::{Link, begins_with_particle, has_scheme, links};
pub use mark::Mark;
pub use scalars::{is_small_number, number, scalars};
