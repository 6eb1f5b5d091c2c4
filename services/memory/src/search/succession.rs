//! Which later passage has taken the place of an earlier one, whether or not anybody said so.
//!
//! The old fact is often worded just as the question is, and the new one not at all. So it is found from the old one:
//! it is later, it is on the same matter and about the same person, and it says that something has changed, or else
//! says the same thing anew.

use super::passages::{ANNOUNCES_CHANGE, BY_AGENT, FROM_OUTSIDE, Facts, LASTING, ONLY_ASKS, SPOKEN, SUPERSEDED};
use super::signals::Signals;
use super::statements;
use super::words::{self, shared_share};

/// How many changes are weighed for one passage.
const WEIGHED: usize = 4;
/// Of a large memory, so many changes are looked at, and each is compared with so many earlier passages.
const MAX_ANNOUNCEMENTS: usize = 1000;
const MAX_COMPARED: usize = 5000;
/// The evidence at which a change counts.
pub const ENOUGH: f32 = 1.6;

pub struct Succession<'a> {
    signals: &'a Signals<'a>,
    unrelated: f32,
    /// The passages that announce a change, and bear most on the question.
    announcements: Vec<usize>,
}

impl<'a> Succession<'a> {
    pub fn new(signals: &'a Signals<'a>, unrelated: f32) -> Self {
        let Signals { corpus, question, meaning, words, .. } = signals;
        let mut announcements: Vec<usize> =
            (0..words.len()).filter(|&at| corpus.facts[at].has(ANNOUNCES_CHANGE)).collect();
        if announcements.len() > MAX_ANNOUNCEMENTS {
            let shares_topic = |at: usize| f32::from(corpus.facts[at].topics & question.topics != 0);
            let bearing = |at: usize| meaning[at].unwrap_or(0.0) + words[at] + shares_topic(at);
            announcements.select_nth_unstable_by(MAX_ANNOUNCEMENTS, |&a, &b| bearing(b).total_cmp(&bearing(a)));
            announcements.truncate(MAX_ANNOUNCEMENTS);
            announcements.sort_unstable();
        }
        Self { signals, unrelated, announcements }
    }

    /// The passage that the person has said replaces this one.
    pub fn named(&self, old: usize) -> Option<usize> {
        let facts = &self.signals.corpus.facts;
        let id = Some(facts[old].successor).filter(|id| *id != 0)?;
        let copies = (0..facts.len()).filter(|&new| facts[new].note == id && new != old && self.signals.is_within(new));
        copies.min_by_key(|&new| facts[new].has(SUPERSEDED))
    }

    /// The later passages that may announce a change of this one, each with the evidence for that.
    pub fn changes(&self, old: usize) -> tantivy::Result<Vec<(usize, f32)>> {
        let (Signals { corpus, question, .. }, facts) = (self.signals, self.signals.corpus.facts[old]);
        let topics = if question.topics == 0 { facts.topics } else { question.topics };
        let at_a_glance = |new: usize, to_old: Option<f32>| {
            let by_meaning = to_old.zip(self.signals.meaning[new]).map_or(0.0, |(old, asked)| 3.8 * old + 2.0 * asked);
            let by_topic = match (corpus.facts[new].topics & topics != 0, corpus.facts[new].has(SPOKEN)) {
                (true, _) => 2.5,
                // In talk, words such as "new" and "now" mostly announce nothing.
                (false, true) => -2.5,
                (false, false) => 0.0,
            };
            let is_anothers = self.signals.is_about_another(new) && corpus.facts[new].subject != facts.subject;
            // Most things that have changed once have not changed again.
            let is_settled = facts.has(ANNOUNCES_CHANGE);
            by_meaning + by_topic - f32::from(is_settled) + 2.0 * self.signals.words[new].min(1.0)
                - f32::from(is_anothers)
        };
        let later: Vec<usize> = self.announcements.iter().copied().filter(|&new| self.may_follow(old, new)).collect();
        let all = later.iter().zip(self.closeness(old, &later)).map(|(&new, to_old)| (new, at_a_glance(new, to_old)));
        let mut likely: Vec<(usize, f32)> = all.filter(|it| it.1 > -0.5).collect();
        likely.sort_by(|a, b| b.1.total_cmp(&a.1));

        let old_words = corpus.stored(old)?.words();
        let (mut weighed, old_terms) = (Vec::new(), words::query_terms(&old_words));
        for (new, evidence) in likely.into_iter().take(2 * WEIGHED) {
            let new_words = corpus.stored(new)?.words();
            let Some(fit) = fit(&question.text, &old_words, statements::change(&new_words).unwrap_or(&new_words))
            else {
                continue;
            };
            // "Dropped French" names what it ends.
            let is_telling =
                |term: &String| old_terms.contains(term) && !question.terms.contains(term) && corpus.is_rare(term);
            let evidence = evidence + fit + f32::from(words::query_terms(&new_words).iter().any(is_telling));
            if evidence > 0.0 && weighed.len() < WEIGHED {
                weighed.push((new, evidence));
            }
        }
        Ok(weighed)
    }

    /// The first of `rivals`, which answer the question about as well, that says the same thing later.
    pub fn restatement(&self, old: usize, rivals: &[usize]) -> tantivy::Result<Option<usize>> {
        let Signals { corpus, question, .. } = self.signals;
        let (facts, old_words) = (corpus.facts[old], corpus.stored(old)?.words());
        // A line that people keep by hand, with no date, may well be newer than any log.
        let is_ordered =
            |new: usize| (facts.day > 0 && corpus.facts[new].day > 0) || corpus.facts[new].file == facts.file;
        for &new in rivals.iter().filter(|&&new| self.may_follow(old, new) && is_ordered(new)) {
            let new_words = corpus.stored(new)?.words();
            let is_alike =
                self.closeness(old, &[new])[0].unwrap_or_else(|| shared_share(&old_words, &new_words)) >= 0.5;
            if is_alike && fit(&question.text, &old_words, &new_words).is_some_and(|fit| fit >= 0.0) {
                return Ok(Some(new));
            }
        }
        Ok(None)
    }

    fn may_follow(&self, old: usize, new: usize) -> bool {
        let facts = &self.signals.corpus.facts;
        let is_statement = !facts[new].has(BY_AGENT | ONLY_ASKS | SUPERSEDED);
        // A stranger's "my account has changed" is no news of the person's.
        let is_believed = !facts[new].has(FROM_OUTSIDE) || facts[old].has(FROM_OUTSIDE);
        is_statement && is_believed && is_later((old, facts[old]), (new, facts[new])) && self.signals.is_within(new)
    }

    /// What it takes from the evidence that a change is closer to some other earlier passage than to `old`, and so is
    /// likely about that one. This compares it with thousands, so it is asked last.
    pub fn doubt(&self, old: usize, new: usize) -> f32 {
        let facts = &self.signals.corpus.facts;
        let is_other =
            |at: &usize| facts[*at].day < facts[new].day && !facts[*at].has(ANNOUNCES_CHANGE | BY_AGENT | ONLY_ASKS);
        let mut others: Vec<usize> = (0..facts.len()).rev().filter(is_other).take(MAX_COMPARED).collect();
        others.reverse();
        let closest = self.closeness(new, &others).into_iter().flatten().fold(f32::MIN, f32::max);
        self.closeness(new, &[old])[0].map_or(0.0, |to_old| 6.0 * (closest - to_old).clamp(0.0, 0.25))
    }

    fn closeness(&self, to: usize, passages: &[usize]) -> Vec<Option<f32>> {
        match self.signals.corpus.vector(to) {
            Some(vector) => self.signals.corpus.closeness(&vector, self.unrelated, passages),
            None => vec![None; passages.len()],
        }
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
    let asked_of =
        statements::relative(question).or_else(|| statements::subject(old).and_then(|it| statements::relative(&it)));
    match (statements::subject(new), asked_of) {
        (Some(subject), _) if is_known(&subject) => Some(0.5),
        (Some(subject), _) if statements::relative(&subject).is_some() => None,
        // It may be the name of whoever is asked about.
        (Some(_), _) => Some(-1.0),
        // It may leave the relative out, and name the matter that is asked about.
        (None, Some(relative)) => {
            (new.to_lowercase().contains(&relative) || shared_share(question, new) >= 0.3).then_some(0.0)
        }
        (None, None) => Some(0.0),
    }
}
