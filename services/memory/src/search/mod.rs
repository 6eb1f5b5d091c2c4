//! Search of notes and conversations: keywords and embeddings, weighed with context, speakers and dates, then reranked.
//!
//! `Index` and `rank` block and know nothing of the store or of loading models. [`Retriever`] runs them for the service.

pub mod caches;
mod chunks;
mod collection;
mod corpus;
mod embedding;
mod hits;
mod index;
mod keywords;
mod passages;
mod pool;
mod question;
mod rank;
#[cfg(test)]
mod recall;
mod retriever;
mod signals;
mod statements;
mod succession;
#[cfg(test)]
mod tests;
mod transcripts;
mod vectors;
pub(crate) mod words;

pub use collection::own_paths;
pub use retriever::Retriever;
