//! Pretrained models: fetching their files from a Hugging Face hub, and reading their weights.

mod fetch;
mod weights;

pub use fetch::{ENDPOINT_VARIABLE, FetchError, Model};
pub use weights::Weights;
