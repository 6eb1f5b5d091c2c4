//! How well each passage answers a question, from its words, its meaning, its neighbours, its speaker and its date.
//!
//! A score is a sum of weighted signals, in units of log odds. docs/memory.md says what the weights were chosen on.

use super::corpus::{Corpus, Matches};
use super::passages::{
    ANNOUNCES_CHANGE, ARCHIVED, BEGINS_ITEM, BY_AGENT, CONTINUES, ENDS_WITH_QUESTION, Facts, ONLY_ASKS, SPOKEN,
    SUPERSEDED,
};
use super::question::Question;
use crate::embed::QueryEmbedding;
use crate::time::Period;

/// So many passages, and their neighbours, are scored in full.
const SHORTLIST: usize = 200;
/// How many passages on each side count as near, and as the same stretch of talk.
const NEAR: usize = 2;
const STRETCH: usize = 12;
/// The length of a usual remark, in terms.
const USUAL_LENGTH: f32 = 25.0;

struct Weights {
    /// Of the passage, the mean of those near it, the best in its stretch, and the question that it answers.
    meaning: [f32; 4],
    /// Of the words in the passage, near it, and in its stretch.
    words: [f32; 3],
}

const IN_DIALOGUE: Weights = Weights { meaning: [6.3, 2.6, 4.4, 2.9], words: [1.9, 4.7, 2.8] };
const IN_PROSE: Weights = Weights { meaning: [18.0, 3.0, 0.0, 0.0], words: [2.0, 2.2, 0.0] };
const ALONE: Weights = Weights { meaning: [15.0, 0.0, 0.0, 0.0], words: [5.0, 0.0, 0.0] };

pub struct Signals<'a> {
    pub corpus: &'a Corpus<'a>,
    pub question: &'a Question,
    /// The only days to look in.
    within: Option<(i32, i32)>,
    period: Option<(i32, i32)>,
    terms: Vec<Matches>,
    /// For each passage, the share of the question's words that it has.
    pub words: Vec<f32>,
    /// For each passage that is embedded: 0 for an unrelated text, and 1 for the question's own.
    pub meaning: Vec<Option<f32>>,
    /// The one speaker that the question names.
    speaker: Option<u32>,
}

impl<'a> Signals<'a> {
    pub fn new(
        corpus: &'a Corpus<'a>,
        question: &'a Question,
        embedding: Option<&QueryEmbedding>,
        within: Option<Period>,
    ) -> tantivy::Result<Self> {
        let (terms, mut words) = (corpus.matches(&question.terms)?, vec![0.0; corpus.facts.len()]);
        terms.iter().flat_map(|term| &term.passages).for_each(|&(at, score)| words[at] += score);
        let mut meaning = vec![None; words.len()];
        if let Some(QueryEmbedding { vector, nameless, unrelated, .. }) = embedding.filter(|_| !question.is_only_period)
        {
            let is_nameless = |at: &usize| nameless.is_some() && corpus.facts[*at].has(SPOKEN);
            let (spoken, others): (Vec<usize>, Vec<usize>) = (0..words.len()).partition(is_nameless);
            for (vector, passages) in [(vector, others)].into_iter().chain(nameless.iter().zip([spoken])) {
                passages
                    .iter()
                    .zip(corpus.closeness(vector, *unrelated, &passages))
                    .for_each(|(&at, it)| meaning[at] = it);
            }
        }
        let mut named = question.names.iter().filter(|name| corpus.has_speaker(**name));
        let speaker = named.next().copied().filter(|first| named.all(|name| name == first));
        let [within, period] = [within, question.period].map(|period| period.map(Period::numbers));
        Ok(Self { corpus, question, within, period, terms, words, meaning, speaker })
    }

    /// The passages that are worth a closer look, with their scores, in no order.
    pub fn shortlist(&self) -> Vec<(usize, f32)> {
        let rough = |at: usize| 18.0 * self.meaning_of(at) + 10.0 * self.words[at] + self.alone(at);
        let mut best: Vec<_> = (0..self.words.len()).filter(|&at| self.matches(at)).map(|at| (at, rough(at))).collect();
        if best.len() > SHORTLIST {
            // Of equals, the later stay.
            let key = |&(at, score): &(usize, f32)| (score, self.corpus.facts[at].day, at);
            best.select_nth_unstable_by(SHORTLIST, |a, b| {
                key(b).partial_cmp(&key(a)).unwrap_or(std::cmp::Ordering::Equal)
            });
            best.truncate(SHORTLIST);
        }
        // An answer need not repeat a word of the question before it.
        let beside = |&(at, _): &(usize, f32)| self.corpus.around(at, usize::from(self.corpus.facts[at].has(SPOKEN)));
        let mut all: Vec<usize> = best.iter().flat_map(beside).filter(|&at| self.is_within(at)).collect();
        all.sort_unstable();
        all.dedup();
        all.into_iter().map(|at| (at, self.score(at))).collect()
    }

    pub fn is_within(&self, at: usize) -> bool {
        self.within.is_none_or(|days| falls_in(self.corpus.facts[at], days))
    }

    /// Whether the passage before it is a question, to which it is the answer.
    fn is_answer(&self, at: usize) -> bool {
        self.corpus.facts[at].has(SPOKEN)
            && *self.corpus.around(at, 1).start() < at
            && self.corpus.facts[at - 1].has(ENDS_WITH_QUESTION)
    }

    /// Whether the person asks about themselves, and the passage is about somebody else.
    pub fn is_about_another(&self, at: usize) -> bool {
        let subject = self.corpus.facts[at].subject;
        let is_another = || !self.question.names.contains(&subject) && !self.corpus.has_speaker(subject);
        subject != 0 && self.question.is_about_self && is_another()
    }

    pub fn score(&self, at: usize) -> f32 {
        let (near, stretch) = (self.corpus.around(at, NEAR), self.corpus.around(at, STRETCH));
        let own = self.meaning_of(at);
        let beside: Vec<f32> = near.clone().filter(|&it| it != at).map(|it| self.meaning_of(it)).collect();
        let beside = if beside.is_empty() { own } else { beside.iter().sum::<f32>() / beside.len() as f32 };
        let in_stretch = stretch.clone().map(|it| self.meaning_of(it)).fold(own, f32::max);
        let asked = if self.is_answer(at) { self.meaning_of(at - 1) } else { 0.0 };
        let words_near: f32 = self.terms.iter().map(|term| term.best_in(&near)).sum();
        let words_in_stretch: f32 =
            self.terms.iter().filter(|term| term.best_in(&stretch) > 0.0).map(|it| it.share).sum();
        let weights = match self.corpus.facts[at].has(SPOKEN) {
            true => IN_DIALOGUE,
            false if near.start() < near.end() => IN_PROSE,
            false => ALONE,
        };
        let by_meaning = [own, beside, in_stretch, asked].into_iter().zip(weights.meaning);
        let by_words = [self.words[at], words_near, words_in_stretch].into_iter().zip(weights.words);
        by_meaning.chain(by_words).map(|(signal, weight)| signal * weight).sum::<f32>() + self.alone(at)
    }

    /// Whether anything in the passage itself speaks for it.
    fn matches(&self, at: usize) -> bool {
        let facts = self.corpus.facts[at];
        let is_dated = self.period.is_some_and(|days| falls_in(facts, days));
        let is_alike =
            self.meaning[at].is_some_and(|meaning| meaning > 0.0) || facts.topics & self.question.topics != 0;
        (self.words[at] > 0.0 || is_alike || is_dated) && self.is_within(at)
    }

    /// Until a passage is embedded, its words stand in for its meaning. So what was just said is not outranked.
    fn meaning_of(&self, at: usize) -> f32 {
        self.meaning[at].unwrap_or(0.5 * self.words[at].min(1.0))
    }

    /// The signals that need neither the question's words nor the passage's neighbours.
    fn alone(&self, at: usize) -> f32 {
        let (facts, question) = (self.corpus.facts[at], self.question);
        let length = (self.corpus.lengths[at] as f32 / USUAL_LENGTH).ln().clamp(-1.5, 0.7);
        let spoken = [
            (true, 0.7 * length),
            (self.speaker == Some(facts.speaker), 1.1),
            (facts.has(ENDS_WITH_QUESTION), -0.8),
            // The same question, asked before, matches best of all and says nothing.
            (facts.has(ONLY_ASKS) && !question.is_only_period, -10.0),
            // What opens a talk is often its news.
            (!facts.has(CONTINUES), 0.9),
            // The agent repeats what people have told it, and at length.
            (facts.has(BY_AGENT), -2.0),
            (question.is_only_period, if facts.has(BEGINS_ITEM) { -1.5 } else { -4.0 }),
        ];
        let any = [
            (question.asks_when && facts.mentions.0 != 0, 1.8),
            (facts.topics & question.topics != 0 && !facts.has(SPOKEN), 1.5),
            (question.asks_history && facts.has(ANNOUNCES_CHANGE) && !facts.has(SPOKEN), -3.5),
            (self.is_about_another(at), -6.0),
            (facts.has(SUPERSEDED) && !question.asks_history, -3.0),
            (facts.has(ARCHIVED), -0.1),
        ];
        let all = spoken.into_iter().filter(|_| facts.has(SPOKEN)).chain(any);
        all.filter(|(holds, _)| *holds).map(|(_, weight)| weight).sum::<f32>() + self.by_date(facts)
    }

    fn by_date(&self, facts: &Facts) -> f32 {
        match self.period {
            Some(days) if falls_in(facts, days) && self.question.is_only_period => 12.0,
            Some(days) if falls_in(facts, days) => 6.0,
            // People tell of a thing in the days after it.
            Some((_, last)) if facts.day > last => 2.0 * ((last - facts.day) as f32 / 7.0).exp(),
            _ => 0.0,
        }
    }
}

/// Whether a passage was written in these days, or speaks of them. "Last month" does not speak of each of its days.
fn falls_in(facts: &Facts, (first, last): (i32, i32)) -> bool {
    let (from, to) = facts.mentions;
    (first..=last).contains(&facts.day) || (from <= last && to >= first && to - from <= (last - first).max(1) * 2)
}
