//! What every service stands on: the APIs, tokens, starting and stopping, traces and backups.

mod backup;
mod bursts;
pub mod clients;
mod coder;
mod compose;
mod crowding;
mod http_api;
pub mod lifecycle;
mod redis_tls;
mod slow_callers;
mod telemetry;
mod tokens;
