//! The console's sign-ins.

pub mod links;
pub mod sessions;
