//! The router's own keys in Redis.

pub(crate) mod history;
pub(crate) mod lists;
pub(crate) mod messages;
