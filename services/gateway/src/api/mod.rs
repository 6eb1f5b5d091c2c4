//! How programs talk to agents and look after the installation.

mod admin;
mod answer;
mod ask;
mod completions;
mod desk;
mod grpc;
mod http;
mod http_error;
mod openai;

pub use self::admin::Admin;
pub use self::desk::Desk;
pub use self::http::Http;
