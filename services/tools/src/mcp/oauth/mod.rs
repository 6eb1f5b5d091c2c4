//! Signing in to a server with OAuth, and staying signed in.

mod account;
mod client;
mod service;
mod sign_in;
mod vault;

pub use self::account::Account;
pub use self::client::SigningClient;
pub use self::service::service;
