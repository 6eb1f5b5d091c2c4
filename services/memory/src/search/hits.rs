//! From the best passages to hits.
//!
//! A remark makes sense only with those around it, and an answer in prose often runs on into the next passage. So a hit
//! takes in its neighbours. A note in a list stands alone.

use std::collections::{HashMap, HashSet};

use guildhall_proto::memory::Hit;

use super::corpus::Corpus;
use super::passages::{BEGINS_ITEM, FROM_OUTSIDE, Passage, SPOKEN, SUPERSEDED};

/// The share of a passage's score that its neighbour in prose needs to be taken in.
const MATCHES_TOO: f32 = 0.5;
/// Below this, a passage is no hit whatever the caller asks for.
const LEAST_SCORE: f32 = 0.01;
/// The log odds at which a hit's score is 0.63.
const SCALE: f32 = 8.0;

/// `ranked` has positions and log odds, the best first. No passage is in two hits, and those of one long line make one.
pub fn best(corpus: &Corpus, ranked: &[(usize, f32)], limit: usize, min_score: f32) -> tantivy::Result<Vec<Hit>> {
    let scores: HashMap<usize, f32> = ranked.iter().map(|&(at, odds)| (at, score(odds))).collect();
    let (mut hits, mut taken) = (Vec::<Hit>::new(), HashSet::new());
    for (at, score) in
        ranked.iter().map(|(at, _)| (*at, scores[at])).take_while(|(_, score)| *score >= min_score.max(LEAST_SCORE))
    {
        if hits.len() == limit || taken.contains(&at) {
            continue;
        }
        let (facts, Passage { path, date, speaker, .. }) = (corpus.facts[at], corpus.stored(at)?);
        let mut new = Hit { path, score, date, speaker, is_superseded: facts.has(SUPERSEDED), ..Hit::default() };
        for beside in corpus.around(at, 1) {
            let matches_too = scores.get(&beside).is_some_and(|its_score| *its_score >= score * MATCHES_TOO);
            let is_alike = corpus.facts[beside].has(SUPERSEDED) == facts.has(SUPERSEDED);
            let passage = corpus.stored(beside)?;
            // Outside text would expose the conversation, so it comes only as a hit of its own.
            let is_safe = facts.has(FROM_OUTSIDE) || !corpus.facts[beside].has(FROM_OUTSIDE);
            if (facts.has(SPOKEN) || matches_too) && is_alike && is_safe && taken.insert(beside) {
                append(&mut new, &passage, facts.has(SPOKEN) && !corpus.facts[beside].has(BEGINS_ITEM));
            }
        }
        let shares_line =
            |hit: &&mut Hit| hit.path == new.path && hit.start_line <= new.end_line && new.start_line <= hit.end_line;
        match hits.iter_mut().find(shares_line) {
            Some(hit) => {
                (hit.start_line, hit.end_line) = (hit.start_line.min(new.start_line), hit.end_line.max(new.end_line));
                hit.snippet.extend(["\n", &new.snippet]);
            }
            None => hits.push(new),
        }
    }
    Ok(hits)
}

/// `is_inside` says that the passage begins in the middle of what somebody said, and must not pass for another's line.
fn append(hit: &mut Hit, passage: &Passage, is_inside: bool) {
    let separator = match (hit.snippet.is_empty(), is_inside) {
        (true, true) => "… ",
        (true, false) => "",
        _ if hit.end_line == passage.first_line => " ",
        (false, true) => "\n  ",
        (false, false) => "\n",
    };
    hit.start_line = if hit.snippet.is_empty() { passage.first_line } else { hit.start_line };
    hit.end_line = passage.last_line;
    hit.snippet.extend([separator, &passage.text]);
}

/// From 0 to 1, in the same order as the log odds.
fn score(odds: f32) -> f32 {
    1.0 - (-odds.min(60.0).exp().ln_1p() / SCALE).exp()
}
