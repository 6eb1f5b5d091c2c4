//! Text for people and models: cutting it, quoting it, reading its tables, and saying a thing in Korean and English.

mod cut;
mod hidden;
mod language;
pub mod markdown;
mod phrases;
pub mod table;

pub use cut::{excerpt, first_bytes, last_bytes, one_line, truncate, truncate_bytes, truncate_start};
pub use hidden::is_hidden;
pub use language::Language;
pub use phrases::{Argument, Phrases, Value};
