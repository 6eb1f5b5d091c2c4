//! Routing decisions and findings, worded once for the CLI, the console and the chat.
//!
//! A report holds finished words in one language. It has a plain-text form for the terminal, and the console lays its
//! fields out as HTML. [`explain_in_markdown`] is the short form for a chat.

mod decision;
mod finding;
mod markdown;
mod shortage;
mod step;

pub use decision::DecisionReport;
pub use finding::{CONFIG_FILE, Checkup, Depth, Finding, Severity};
pub use markdown::explain_in_markdown;
pub use shortage::{Shortage, shortages};
pub use step::{KeyLocation, StepReport};

guildhall_text::phrases!();
