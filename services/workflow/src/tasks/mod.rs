//! Delegated work, which is done only when the facts say so.
//!
//! ```text
//! queued -> [planning] -> working -> checking -> [reviewing] -> verified
//!                            ^----------+-------------+-------> unverified
//!                              once, with the differences
//! ```

mod admission;
mod attempts;
mod audit;
mod briefing;
mod cancel;
mod ending;
mod evidence;
mod facts;
mod harness;
mod hold;
mod machine;
mod records;
mod reviews;
mod service;
mod step;
mod summary;
mod turns;
mod verification;

pub use admission::{gate_class, new_task};
pub use machine::advance;
pub use records::add;
pub use reviews::unmeetable_gates;
pub use service::Tasks;
pub use summary::summary;
