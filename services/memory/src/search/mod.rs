//! Hybrid search: BM25 on tantivy, fused with embeddings.
//!
//! [`Shelf`], [`Index`] and [`rank`] block and know nothing of models; `Finder` runs them for the service.

mod chunks;
mod finder;
mod hits;
mod index;
mod keywords;
mod library;
mod rank;
#[cfg(test)]
mod recall;
mod shelf;
#[cfg(test)]
mod tests;
mod vectors;
pub(crate) mod words;

pub(crate) use finder::Finder;
pub use index::Index;
pub use rank::{Meaning, Query, rank};
pub use shelf::Shelf;
