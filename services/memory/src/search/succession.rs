//! Which later passage has taken the place of an earlier one, whether or not anybody said so.
//!
//! The old fact is often worded just as the question is, and the new one not at all. So it is found from the old one:
//! it is later, it is on the same matter and about the same person, and it says that something has changed, or else
//! says the same thing anew.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::passages::{ANNOUNCES_CHANGE, BY_AGENT, Facts, LASTING, ONLY_ASKS, SUPERSEDED};
use super::signals::{Signals, closeness, w};
use super::{statements, words};
use crate::Error;

/// How many changes are weighed for one passage.
const WEIGHED: usize = 4;

type Closeness = Rc<Vec<Option<f32>>>;

pub struct Succession<'a> {
    signals: &'a Signals<'a>,
    unrelated: f32,
    /// For each of some passages, how close all the others are to it.
    closeness: RefCell<HashMap<usize, Closeness>>,
}

impl<'a> Succession<'a> {
    pub fn new(signals: &'a Signals<'a>, unrelated: f32) -> Self {
        Self { signals, unrelated, closeness: RefCell::default() }
    }

    /// `rivals` answer the question about as well as `old`. `rerank` gives how well passages do, if there is a reranker.
    pub fn successor(
        &self,
        old: usize,
        rivals: &[usize],
        rerank: &mut impl FnMut(&[usize]) -> Result<Option<Vec<f32>>, Error>,
    ) -> Result<Option<usize>, Error> {
        let (Signals { corpus, question, .. }, facts) = (self.signals, self.signals.corpus.facts[old]);
        let may_follow = |new: usize| {
            let is_statement = !corpus.facts[new].has(BY_AGENT | ONLY_ASKS | SUPERSEDED);
            is_statement && is_later((old, facts), (new, corpus.facts[new])) && self.signals.is_within(new)
        };
        let named = |&new: &usize| facts.successor != 0 && corpus.facts[new].note == facts.successor && new != old;
        if let Some(new) = (0..corpus.facts.len()).find(named) {
            return Ok(Some(new).filter(|&new| self.signals.is_within(new)));
        }
        let (old_words, to_old) = (corpus.stored(old)?.words(), self.closeness_to(old));
        let topics = if question.topics == 0 { facts.topics } else { question.topics };
        let rough = |new: usize| {
            let by_meaning = match (to_old[new], self.signals.meaning[new]) {
                (Some(to_old), Some(to_question)) => w("sp", 3.8) * to_old + w("sc", 2.0) * to_question,
                _ => 0.0,
            };
            let shares_topic = corpus.facts[new].topics & topics != 0;
            by_meaning + w("sw", 2.0) * self.signals.words[new].min(1.0) + if shares_topic { w("st", 2.5) } else { 0.0 }
        };
        let changes = (0..corpus.facts.len()).filter(|&new| corpus.facts[new].has(ANNOUNCES_CHANGE) && may_follow(new));
        let mut changes: Vec<(usize, f32)> = changes.map(|new| (new, rough(new))).filter(|it| it.1 > 0.5).collect();
        changes.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut weighed = Vec::new();
        for &(new, rough) in changes.iter().take(2 * WEIGHED) {
            let new_words = corpus.stored(new)?.words();
            let fit = fit(&question.text, &old_words, statements::change(&new_words).unwrap_or(&new_words));
            weighed.extend(fit.map(|fit| (new, rough + fit)).filter(|_| weighed.len() < WEIGHED));
        }
        let answers = rerank(&weighed.iter().map(|(new, _)| *new).collect::<Vec<_>>())?;
        for (at, (new, evidence)) in weighed.iter_mut().enumerate() {
            *evidence += w("sn", 6.0) * self.doubt(old, *new) + answers.as_ref().map_or(0.0, |it| w("sr", 0.35) * (it[at].min(2.0) + 3.0));
            if std::env::var("W_debug").is_ok() { println!("      {evidence:.1} rough {:.1} doubt {:.2} r {:?} {} <- {old_words}", rough(*new), self.doubt(old, *new), answers.as_ref().map(|it| it[at]), corpus.stored(*new)?.words()); }
        }
        let least = if to_old[old].is_some() { w("sl", 2.0) } else { 1.4 };
        if let Some((new, _)) = weighed.into_iter().filter(|it| it.1 >= least).max_by(|a, b| a.1.total_cmp(&b.1)) {
            return Ok(Some(new));
        }
        // A line that people keep by hand, with no date, may well be newer than any log.
        let is_ordered = |new: usize| (facts.day > 0 && corpus.facts[new].day > 0) || corpus.facts[new].file == facts.file;
        for &new in rivals.iter().filter(|&&new| may_follow(new) && is_ordered(new)) {
            let new_words = corpus.stored(new)?.words();
            let is_alike = to_old[new].map_or_else(|| shared_share(&old_words, &new_words) >= 0.5, |it| it >= w("sa", 0.5));
            if is_alike && fit(&question.text, &old_words, &new_words).is_some_and(|fit| fit >= 0.0) {
                return Ok(Some(new));
            }
        }
        Ok(None)
    }

    /// Below zero if a change is closer to some other earlier passage than to `old`, and so is likely about that one.
    fn doubt(&self, old: usize, new: usize) -> f32 {
        let (facts, to_new) = (&self.signals.corpus.facts, self.closeness_to(new));
        let is_other = |at: &usize| facts[*at].day < facts[new].day && !facts[*at].has(ANNOUNCES_CHANGE | BY_AGENT | ONLY_ASKS);
        let closest = (0..facts.len()).filter(is_other).filter_map(|at| to_new[at]).fold(f32::MIN, f32::max);
        to_new[old].map_or(0.0, |to_old| (to_old - closest).clamp(w("sd", -0.25), 0.0))
    }

    fn closeness_to(&self, at: usize) -> Closeness {
        let corpus = self.signals.corpus;
        let measure = || match corpus.vector(at) {
            Some(vector) => closeness(corpus.cosines(&vector), self.unrelated),
            None => vec![None; corpus.facts.len()],
        };
        self.closeness.borrow_mut().entry(at).or_insert_with(|| Rc::new(measure())).clone()
    }
}

/// Whether `new` may have been written after `old`, and by the same person if both were spoken.
fn is_later((old_at, old): (usize, &Facts), (new_at, new): (usize, &Facts)) -> bool {
    let is_anothers = old.speaker != new.speaker && old.speaker != 0 && new.speaker != 0 && !old.has(BY_AGENT);
    let is_later = match (old.day, new.day) {
        _ if old.file == new.file && (old.day == new.day || new.day == 0) => new_at > old_at && new.note != old.note,
        (_, 0) => new.has(LASTING),
        (old_day, new_day) if old_day == new_day => new.minute == 0 || new.minute >= old.minute,
        (old_day, new_day) => new_day > old_day,
    };
    is_later && !is_anothers
}

/// What it adds to the evidence that a new sentence is about the same person or thing. `None` if it is not.
fn fit(question: &str, old: &str, new: &str) -> Option<f32> {
    let known = words::query_terms(&format!("{question} {old}"));
    let is_known = |subject: &str| words::query_terms(subject).iter().any(|term| known.contains(term));
    let asked_of = statements::relative(question).or_else(|| statements::subject(old).and_then(|it| statements::relative(&it)));
    match (statements::subject(new), asked_of) {
        (Some(subject), _) if is_known(&subject) => Some(w("sk", 0.5)),
        (Some(subject), _) if statements::relative(&subject).is_some() => None,
        // It may be the name of whoever is asked about.
        (Some(_), _) => Some(w("su", -1.0)),
        (None, Some(relative)) => new.to_lowercase().contains(&relative).then_some(0.0),
        (None, None) => Some(0.0),
    }
}

/// The share of the shorter text's terms that the other has too.
fn shared_share(a: &str, b: &str) -> f32 {
    let (a, b) = (words::query_terms(a), words::query_terms(b));
    a.iter().filter(|term| b.contains(term)).count() as f32 / a.len().min(b.len()).max(1) as f32
}
