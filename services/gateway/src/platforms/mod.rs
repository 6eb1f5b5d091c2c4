//! The chat platforms. A platform's folder is all that knows it.

pub mod discord;
pub mod slack;
pub mod telegram;
