//! The GEO score: an article measured against a rubric, with advice on how to gain points.
//!
//! Everything here is a pure function of the text, the rubric and the day.

mod article;
mod categories;
mod date;
mod fix;
mod frontmatter;
mod notice;
mod outline;
mod padding;
mod page;
mod rubric;
mod score;
mod scoring;
mod text;

#[cfg(test)]
mod tests;

pub use fix::{Fixed, Repair, fix};
pub use outline::{CitedLink, Outline, outline};
pub use rubric::{Rubric, RubricError};
pub use score::{Advice, Category, CategoryScore, Score, Verdict};
pub use scoring::{MAX_ARTICLE_BYTES, Unscorable, score};
pub(crate) use text::{excerpt, normalise, terms};
