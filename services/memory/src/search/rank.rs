//! From a question to its hits: a shortlist, the reranker's order for the best of it, and the present fact first.

use std::collections::HashMap;
use std::ops::DerefMut;

use guildhall_encoder::Reranker;
use guildhall_proto::memory::Hit;
use guildhall_text::truncate;

use super::corpus::Corpus;
use super::hits;
use super::index::Index;
use super::passages::SUPERSEDED;
use super::question::Question;
use super::signals::Signals;
use super::succession::{ENOUGH, Succession};
use crate::Error;
use crate::embed::QueryEmbedding;
use crate::time::Period;

/// How many passages the reranker reads. It is most of a search's time.
const RERANKED: usize = 20;
const RERANKED_QUESTION_CHARS: usize = 200;
const RERANKER_WEIGHT: f32 = 0.45;
/// What the reranker gives a passage that is on the subject and does not answer.
const RERANKER_ZERO: f32 = -4.0;
/// How many of the best passages are checked for a successor, and how many times a fact may have changed.
const CHECKED: usize = 3;
const MAX_CHANGES: usize = 3;
/// Each step may give the reranker more to read.
const MAX_STEPS: usize = 5;
/// The most that the reranker adds to the evidence for a change.
const MOST_BY_RERANKER: f32 = 1.75;
/// How far below the best a passage may score and still be checked, and how far below that one its restatement may.
const CHECKED_WITHIN: f32 = 3.0;
const RIVALS_WITHIN: f32 = 2.0;

/// What to find.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub question: &'a Question,
    pub meaning: Option<&'a QueryEmbedding>,
    pub reranker: Option<&'a Reranker>,
    /// The only days to look in.
    pub within: Option<Period>,
    pub max_results: usize,
    pub min_score: f32,
}

/// The best passages, best first.
pub fn rank(indexes: &mut [impl DerefMut<Target = Index>], query: Query) -> Result<Vec<Hit>, Error> {
    let corpus = open(indexes, query.meaning);
    let signals = Signals::new(&corpus, query.question, query.meaning, query.within)?;
    let mut ranked = signals.shortlist();
    sort(&corpus, &mut ranked);
    let reranker = query.reranker.filter(|_| !query.question.is_only_period);
    let mut reranking = Reranking { signals: &signals, reranker, known: HashMap::new() };
    let best: Vec<usize> = ranked.iter().take(RERANKED).map(|(at, _)| *at).collect();
    if let Some(answers) = reranking.scores(&best)? {
        // Those that it has not read stay below all that it has.
        let least = answers.iter().copied().fold(f32::MAX, f32::min);
        for (position, (_, score)) in ranked.iter_mut().enumerate() {
            *score += RERANKER_WEIGHT * (answers.get(position).unwrap_or(&least) - RERANKER_ZERO);
        }
        sort(&corpus, &mut ranked);
    }
    if query.question.asks_present {
        let succession = Succession::new(&signals, query.meaning.map_or(0.0, |meaning| meaning.unrelated));
        put_present_first(&succession, &mut reranking, &mut ranked)?;
        sort(&corpus, &mut ranked);
    }
    Ok(hits::best(&corpus, &ranked, query.max_results, query.min_score)?)
}

/// The notes that are on the same matter as a text, the closest first.
pub fn related(indexes: &mut [impl DerefMut<Target = Index>], query: Query) -> Result<Vec<Hit>, Error> {
    let corpus = open(indexes, query.meaning);
    let signals = Signals::new(&corpus, query.question, query.meaning, None)?;
    let mut ranked = signals.shortlist();
    ranked.retain(|&(at, _)| {
        let (facts, is_close) = (corpus.facts[at], signals.meaning[at].is_some_and(|meaning| meaning >= 0.35));
        !facts.has(SUPERSEDED) && (is_close || signals.words[at] >= 0.2 || facts.topics & query.question.topics != 0)
    });
    sort(&corpus, &mut ranked);
    Ok(hits::best(&corpus, &ranked, query.max_results, 0.0)?)
}

fn open<'a>(indexes: &'a mut [impl DerefMut<Target = Index>], meaning: Option<&QueryEmbedding>) -> Corpus<'a> {
    let model = meaning.map(|meaning| (meaning.model.as_str(), Some(meaning.vector.len())));
    Corpus::new(indexes.iter_mut().filter_map(|index| index.open(model)))
}

/// Of equals, the later comes first.
fn sort(corpus: &Corpus, ranked: &mut [(usize, f32)]) {
    let time = |at: usize| (corpus.facts[at].day, corpus.facts[at].minute, at);
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(time(b.0).cmp(&time(a.0))));
}

/// Lifts whatever has taken the place of one of the best passages to just above it.
fn put_present_first(
    succession: &Succession,
    reranking: &mut Reranking,
    ranked: &mut Vec<(usize, f32)>,
) -> Result<(), Error> {
    let near = |score: f32, margin: f32| ranked.iter().copied().take_while(move |it| it.1 >= score - margin);
    let best = ranked.first().map_or(0.0, |(_, score)| *score);
    let (mut lifted, mut steps) = (Vec::new(), 0..MAX_STEPS);
    for (first, score) in near(best, CHECKED_WITHIN).take(CHECKED) {
        let rivals: Vec<usize> = near(score, RIVALS_WITHIN).take(RERANKED).map(|(at, _)| at).collect();
        let (mut chain, mut least) = (vec![first], 0.0);
        while let Some(&old) = chain.last().filter(|_| chain.len() <= MAX_CHANGES && steps.next().is_some()) {
            let new = successor(succession, reranking, old, least, &rivals)?;
            let Some((new, evidence)) = new.filter(|(new, _)| !chain.contains(new)) else { break };
            // A doubtful step must not undo a sure one.
            least = evidence - 1.75;
            lifted.push((new, score + 0.1 * chain.len() as f32));
            chain.push(new);
        }
    }
    for (new, score) in lifted {
        match ranked.iter_mut().find(|(at, _)| *at == new) {
            Some((_, own)) => *own = own.max(score),
            None => ranked.push((new, score)),
        }
    }
    Ok(())
}

/// What has taken a passage's place, with the evidence for that if it is a guess. A guess needs at least `least`.
fn successor(
    succession: &Succession,
    reranking: &mut Reranking,
    old: usize,
    least: f32,
    rivals: &[usize],
) -> Result<Option<(usize, f32)>, Error> {
    if let Some(new) = succession.named(old) {
        return Ok(Some((new, 0.0)));
    }
    let mut changes = succession.changes(old)?;
    changes.retain(|(_, evidence)| evidence + MOST_BY_RERANKER >= least.max(ENOUGH));
    let answers = reranking.scores(&changes.iter().map(|(new, _)| *new).collect::<Vec<_>>())?.unwrap_or_default();
    // A change should answer the question at least a little.
    changes
        .iter_mut()
        .zip(answers)
        .for_each(|((_, evidence), answer)| *evidence += MOST_BY_RERANKER.min(0.35 * (answer + 3.0)));
    changes.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut best = None::<(usize, f32)>;
    for (new, evidence) in changes {
        let needed = best.map_or(least.max(ENOUGH), |(_, evidence)| evidence);
        let after_doubt = (evidence >= needed).then(|| evidence - succession.doubt(old, new));
        best = after_doubt.filter(|evidence| *evidence >= needed).map(|evidence| (new, evidence)).or(best);
    }
    match best {
        None => Ok(succession.restatement(old, rivals)?.map(|new| (new, 0.0))),
        best => Ok(best),
    }
}

/// The reranker's scores for one question, each worked out once.
struct Reranking<'a> {
    signals: &'a Signals<'a>,
    reranker: Option<&'a Reranker>,
    known: HashMap<usize, f32>,
}

impl Reranking<'_> {
    fn scores(&mut self, passages: &[usize]) -> Result<Option<Vec<f32>>, Error> {
        let Some(reranker) = self.reranker else { return Ok(None) };
        let new: Vec<usize> = passages.iter().copied().filter(|at| !self.known.contains_key(at)).collect();
        let texts = new
            .iter()
            .map(|&at| Ok(self.signals.corpus.stored(at)?.with_context()))
            .collect::<Result<Vec<_>, Error>>()?;
        let scores = reranker.score(&truncate(&self.signals.question.text, RERANKED_QUESTION_CHARS), &texts);
        let scores = scores.map_err(|error| {
            Error::Precondition(format!("the reranker failed ({error}); set memory.rerank to false"))
        })?;
        self.known.extend(new.into_iter().zip(scores));
        Ok(passages.iter().map(|at| self.known.get(at).copied()).collect())
    }
}
