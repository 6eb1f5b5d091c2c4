//! Several indexes read as one, so that a word is as rare in one of them as in the next.

use std::ops::RangeInclusive;

use super::index::Opened;
use super::passages::{CONTINUES, Facts, Passage};

/// BM25's usual constants.
const K1: f32 = 1.2;
const B: f32 = 0.75;
/// The usual cosine is the mean over at most this many passages, with the model's own figure counted as `PRIOR` more.
const SAMPLE: usize = 2000;
const PRIOR: usize = 20;

/// A passage is named by its position in all the indexes together.
pub struct Corpus<'a> {
    /// Each with the position of its first passage.
    parts: Vec<(usize, Opened<'a>)>,
    pub facts: Vec<&'a Facts>,
    pub lengths: Vec<u32>,
}

/// Where one term of a query stands.
pub struct Matches {
    /// The passages that have it, in order, each with its BM25 as a share of what all the terms would get.
    pub passages: Vec<(usize, f32)>,
    /// Its share of the whole query.
    pub share: f32,
}

impl Matches {
    pub fn best_in(&self, range: &RangeInclusive<usize>) -> f32 {
        let from = &self.passages[self.passages.partition_point(|(at, _)| at < range.start())..];
        from.iter().take_while(|(at, _)| at <= range.end()).fold(0.0, |best, (_, score)| score.max(best))
    }
}

impl<'a> Corpus<'a> {
    pub fn new(indexes: impl IntoIterator<Item = Opened<'a>>) -> Self {
        let mut corpus = Self { parts: Vec::new(), facts: Vec::new(), lengths: Vec::new() };
        for opened in indexes {
            corpus.parts.push((corpus.facts.len(), opened));
            corpus.facts.extend(&opened.keywords.facts);
            corpus.lengths.extend(&opened.keywords.lengths);
        }
        corpus
    }

    pub fn stored(&self, at: usize) -> tantivy::Result<Passage> {
        let (start, opened) = self.part(at);
        opened.keywords.stored(at - start)
    }

    pub fn has_speaker(&self, name: u32) -> bool {
        self.parts.iter().any(|(_, opened)| opened.keywords.speakers.contains(&name))
    }

    /// Whether so few passages have a term that two which share it are likely on one matter.
    pub fn is_rare(&self, term: &str) -> bool {
        let counts = self.parts.iter().map(|(_, opened)| opened.keywords.postings(term).map_or(0, |it| it.len()));
        counts.sum::<usize>() <= 2 + self.facts.len() / 500
    }

    /// BM25 is taken as a share of what a passage with every word would get. A chance match of one word in a long
    /// question then adds little, which fusing by rank could not tell from a real match.
    pub fn matches(&self, terms: &[String]) -> tantivy::Result<Vec<Matches>> {
        let count = self.facts.len() as f32;
        let mean_length = (self.lengths.iter().map(|&it| u64::from(it)).sum::<u64>() as f32 / count).max(1.0);
        let mut all = Vec::new();
        for term in terms {
            let mut passages = Vec::new();
            for (start, opened) in &self.parts {
                passages.extend(opened.keywords.postings(term)?.into_iter().map(|(at, times)| {
                    let (times, length) = (times as f32, self.lengths[start + at] as f32 / mean_length);
                    (start + at, times * (K1 + 1.0) / (times + K1 * (1.0 - B + B * length)))
                }));
            }
            let found = passages.len().max(1) as f32;
            all.push(Matches { passages, share: (1.0 + (count - found + 0.5) / (found + 0.5)).ln() });
        }
        let whole: f32 = all.iter().map(|term| term.share).sum();
        for Matches { passages, share } in &mut all {
            *share /= whole;
            passages.iter_mut().for_each(|(_, score)| *score *= *share);
        }
        Ok(all)
    }

    /// How close each of these passages, which are in order, is to `vector`, if it has been embedded.
    ///
    /// It is the cosine, stretched so that a usual passage has 0 and the same text has 1. Models and languages differ
    /// in what is usual. `unrelated` is the model's own figure, which counts while there are few passages.
    pub fn closeness(&self, vector: &[f32], unrelated: f32, passages: &[usize]) -> Vec<Option<f32>> {
        let sample: Vec<usize> = (0..self.facts.len()).step_by(self.facts.len() / SAMPLE + 1).collect();
        let usual: Vec<f32> = self.cosines(vector, &sample).into_iter().flatten().chain([unrelated; PRIOR]).collect();
        let mean = (usual.iter().sum::<f32>() / usual.len() as f32).min(0.9);
        let mut all = self.cosines(vector, passages);
        all.iter_mut().flatten().for_each(|cosine| *cosine = (*cosine - mean) / (1.0 - mean));
        all
    }

    fn cosines(&self, vector: &[f32], passages: &[usize]) -> Vec<Option<f32>> {
        let mut all = Vec::with_capacity(passages.len());
        for (start, opened) in &self.parts {
            let end = passages.partition_point(|&at| at < start + opened.keywords.facts.len());
            if let Some((vectors, rows)) = opened.vectors {
                let rows = passages[all.len()..end].iter().map(|at| rows[at - start]);
                let mut cosines = vectors.cosines(vector, &rows.clone().flatten().collect::<Vec<_>>()).into_iter();
                all.extend(rows.map(|row| row.and_then(|_| cosines.next())));
            }
            all.resize(end, None);
        }
        all
    }

    pub fn vector(&self, at: usize) -> Option<Vec<f32>> {
        let (start, opened) = self.part(at);
        opened.vectors.and_then(|(vectors, rows)| Some(vectors.vector(rows[at - start]?)))
    }

    /// A passage, with up to `reach` on each side that run on into it or from it.
    pub fn around(&self, at: usize, reach: usize) -> RangeInclusive<usize> {
        let continues = |at: &usize| {
            self.facts.get(*at).is_some_and(|it| *at > 0 && it.has(CONTINUES) && it.file == self.facts[at - 1].file)
        };
        at - (0..=at).rev().take(reach).take_while(continues).count()
            ..=at + (at + 1..).take(reach).take_while(continues).count()
    }

    fn part(&self, at: usize) -> (usize, Opened<'a>) {
        self.parts[self.parts.partition_point(|(start, _)| *start <= at) - 1]
    }
}
