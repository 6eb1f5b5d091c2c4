//! Small XLM-RoBERTa encoders on the CPU: one that embeds a text, and one that scores a passage against a question.
//!
//! It is a crate of its own so that every build optimises it.

mod dots;
mod linear;
mod models;
mod network;
mod threads;

pub use dots::dots;
pub use models::{Embedder, Reranker};
pub use threads::Priority;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
