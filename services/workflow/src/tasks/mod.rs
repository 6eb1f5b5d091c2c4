//! Delegated work, which is done only when the facts say so.
//!
//! ```text
//! queued -> [planning] -> working -> checking -> [reviewing] -> verified
//!                            ^----------+-------------+-------> unverified
//!                              once, with the differences
//! ```

mod account;
mod admission;
mod audit;
mod briefing;
mod cancel;
mod evidence;
mod facts;
mod harness;
mod hold;
mod machine;
mod records;
mod reviews;
mod service;
mod turns;

pub use account::account;
pub use admission::{gate_class, new_task};
pub use machine::advance;
pub use records::{add, load};
pub use reviews::unmeetable_gates;
pub use service::Tasks;
