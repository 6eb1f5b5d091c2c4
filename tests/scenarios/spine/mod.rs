//! What every service stands on: the APIs, tokens, starting and stopping, traces and backups.

mod backup;
mod clients;
mod compose;
mod http_api;
mod lifecycle;
mod telemetry;
mod tokens;
