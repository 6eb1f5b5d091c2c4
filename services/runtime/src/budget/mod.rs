//! Budgets. The most that a call can cost is held before the call and settled after it, so replicas can't overshoot.

mod hold;
mod payer;
mod price;
mod reserve;
pub mod usage;

pub use self::hold::{Hold, sweep_abandoned_holds};
pub use self::payer::{Overrun, Payer};
pub use self::price::{Tokens, add_usage, dollars, input_ceiling, price};
pub use self::reserve::{Bound, Reservation, reserve, reserve_ahead};
