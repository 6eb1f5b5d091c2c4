//! How programs talk to agents and look after the installation.

mod admin;
mod answer;
mod completions;
mod dispatcher;
mod grpc;
mod http;
mod http_error;
mod message;
mod openai;

pub use self::admin::Admin;
pub use self::dispatcher::Dispatcher;
pub use self::grpc::service;
pub use self::http::Http;
