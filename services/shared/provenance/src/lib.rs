//! What the services must read alike to agree on whose words a text holds: its addresses, its values and its marks.

mod korean;
mod links;
mod mark;
mod quotes;
mod scalars;
mod search;

pub use korean::begins_with_particle;
pub use links::{Link, has_scheme, links};
pub use mark::Mark;
pub use quotes::{has_quoted_lines, runs};
pub use scalars::{is_small_number, names_in, number, scalars};
pub use search::{Address, Text};
