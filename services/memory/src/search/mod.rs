//! Hybrid search: BM25 on tantivy, fused with embeddings.
//!
//! [`Collection`], [`Index`] and [`rank`] block and know nothing of models; `Retriever` runs them for the service.

mod chunks;
mod collection;
mod hits;
mod index;
mod keywords;
mod pool;
mod rank;
#[cfg(test)]
mod recall;
mod retriever;
#[cfg(test)]
mod tests;
mod vectors;
pub(crate) mod words;

pub use index::Index;
pub use rank::{Query, rank};
pub(crate) use retriever::Retriever;

pub use crate::embed::QueryEmbedding;
pub use collection::Collection;
