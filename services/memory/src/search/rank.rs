//! Ranking the passages of several indexes by their words and their meaning together.

use std::ops::DerefMut;

use guildhall_proto::memory::Hit;
use tantivy::Term;
use tantivy::collector::TopDocs;
use tantivy::query::{Bm25StatisticsProvider, BooleanQuery};
use tantivy::schema::Field;

use super::hits::{self, Candidate};
use super::keywords::{self, Keywords};
use super::{Index, words};
use crate::Error;
use crate::embed::QueryEmbedding;

const KEYWORD_CANDIDATES: usize = 100;
/// How fast the keyword score nears 1 as more of the query matches.
const KEYWORD_GAIN: f32 = 0.6;
const ARCHIVE_WEIGHT: f32 = 0.8;
/// Below this, a passage is no hit whatever the caller asks for.
const LEAST_SCORE: f32 = 0.01;
/// Passages looked at for each hit, since neighbours make one hit.
const PASSAGES_PER_HIT: usize = 4;

/// What to find. Either of `words` and `meaning` may be left out.
#[derive(Debug, Clone, Copy)]
pub struct Query<'a> {
    pub words: &'a str,
    pub meaning: Option<&'a QueryEmbedding>,
    pub max_results: usize,
    pub min_score: f32,
}

/// The best passages, best first.
pub fn rank(indexes: &mut [impl DerefMut<Target = Index>], query: Query) -> Result<Vec<Hit>, Error> {
    let mut scores: Vec<Vec<f32>> = indexes.iter_mut().map(|index| by_meaning(index, query)).collect();
    scores.retain(|scores| !scores.is_empty());
    let corpus = Corpus(indexes.iter().filter(|it| it.passages() > 0).filter_map(|it| it.keywords.as_ref()).collect());
    corpus.add_keywords(query.words, &mut scores)?;

    let least = query.min_score.max(LEAST_SCORE);
    let mut best = Vec::new();
    for (collection, (keywords, scores)) in corpus.0.iter().zip(&mut scores).enumerate() {
        for (at, (passage, score)) in keywords.passages.iter().zip(scores).enumerate() {
            *score *= if passage.archived { ARCHIVE_WEIGHT } else { 1.0 };
            best.extend((*score >= least).then_some((*score, collection, at)));
        }
    }
    let wanted = query.max_results * PASSAGES_PER_HIT;
    if best.len() > wanted {
        best.select_nth_unstable_by(wanted, |a, b| b.0.total_cmp(&a.0));
        best.truncate(wanted);
    }
    let candidates = best
        .into_iter()
        .map(|(_, collection, at)| Candidate::new(corpus.0[collection], &scores[collection], collection, at));
    Ok(hits::best(candidates.collect::<tantivy::Result<_>>()?, query.max_results))
}

/// A score from 0 to 1 for each passage.
fn by_meaning(index: &mut Index, query: Query) -> Vec<f32> {
    let passages = index.passages();
    let Some(QueryEmbedding { model, vector, unrelated }) = query.meaning else { return vec![0.0; passages] };
    let Some((_, vectors, rows)) = index.with_vectors(model, Some(vector.len())) else { return Vec::new() };
    let cosines = vectors.cosines(vector);
    // Squared, since an answer is never nearly the same text as its question.
    let score = |cosine: f32| 1.0 - ((1.0 - cosine) / (1.0 - unrelated)).clamp(0.0, 1.0).powi(2);
    rows.iter().map(|row| row.map_or(0.0, |row| score(cosines[row]))).collect()
}

/// Several indexes scored as one, so that a word is as rare in one of them as in the next.
struct Corpus<'a>(Vec<&'a Keywords>);

impl Corpus<'_> {
    /// Raises the scores of the passages that have the query's words.
    ///
    /// BM25 is taken as a share of what a passage with every word would get. A chance match of one word in a long
    /// question then adds little, which fusing by rank could not tell from a real match.
    fn add_keywords(&self, words: &str, scores: &mut [Vec<f32>]) -> tantivy::Result<()> {
        let (passages, mut full_score, mut terms) = (self.total_num_docs()? as f32, 0.0, Vec::new());
        for term in words::query_terms(words).iter().map(|word| keywords::term(word)) {
            let matches = self.doc_freq(&term)? as f32;
            let idf = (1.0 + (passages - matches.max(1.0) + 0.5) / (matches.max(1.0) + 0.5)).ln();
            full_score += idf;
            terms.extend((matches > 0.0).then_some(term));
        }
        if terms.is_empty() {
            return Ok(());
        }
        let query = BooleanQuery::new_multiterms_query(terms);
        let top = TopDocs::with_limit(KEYWORD_CANDIDATES).order_by_score();
        for (keywords, scores) in self.0.iter().zip(scores) {
            for (bm25, address) in keywords.searcher.search_with_statistics_provider(&query, &top, self)? {
                if let Ok(at) = keywords.passages.binary_search_by_key(&address, |passage| passage.address) {
                    scores[at] = 1.0 - (1.0 - scores[at]) * (-KEYWORD_GAIN * bm25 / full_score).exp();
                }
            }
        }
        Ok(())
    }
}

impl Bm25StatisticsProvider for Corpus<'_> {
    fn total_num_tokens(&self, field: Field) -> tantivy::Result<u64> {
        self.0.iter().map(|keywords| keywords.searcher.total_num_tokens(field)).sum()
    }

    fn total_num_docs(&self) -> tantivy::Result<u64> {
        self.0.iter().map(|keywords| keywords.searcher.total_num_docs()).sum()
    }

    fn doc_freq(&self, term: &Term) -> tantivy::Result<u64> {
        self.0.iter().map(|keywords| keywords.searcher.doc_freq(term)).sum()
    }
}
