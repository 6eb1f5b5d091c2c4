//! From the best passages to hits.
//!
//! A passage is short, and an answer often runs on into the next. So a neighbour that matches too
//! raises a passage's score, and becomes part of its hit.

use std::collections::HashSet;

use guildhall_proto::memory::Hit;

use super::keywords::{Keywords, StoredPassage};

/// The share of a passage's score that its neighbour needs to be counted.
const MATCHES_TOO: f32 = 0.5;
const NEIGHBOUR_WEIGHT: f32 = 0.15;

pub struct Candidate {
    score: f32,
    collection: usize,
    at: usize,
    /// The passage and its matching neighbours, in the note's order.
    parts: Vec<(usize, StoredPassage)>,
}

impl Candidate {
    pub fn new(keywords: &Keywords, scores: &[f32], collection: usize, at: usize) -> tantivy::Result<Self> {
        let (passage, mut score, mut parts) = (keywords.stored(at)?, scores[at], Vec::new());
        for beside in [at.wrapping_sub(1), at + 1] {
            let Some(its_score) = scores.get(beside).filter(|&&it| it >= scores[at] * MATCHES_TOO) else { continue };
            let neighbour = keywords.stored(beside)?;
            let (first, second) = if beside < at { (&neighbour, &passage) } else { (&passage, &neighbour) };
            if first.path == second.path && first.last_line <= second.first_line {
                score += (1.0 - score) * NEIGHBOUR_WEIGHT * its_score;
                parts.push((beside, neighbour));
            }
        }
        parts.push((at, passage));
        parts.sort_by_key(|(at, _)| *at);
        Ok(Self { score, collection, at, parts })
    }
}

/// No passage is in two hits, and those of one long line make one.
pub fn best(mut candidates: Vec<Candidate>, limit: usize) -> Vec<Hit> {
    // Of equals, the later comes first: logs are indexed in the order of their dates.
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score).then((b.collection, b.at).cmp(&(a.collection, a.at))));
    let (mut hits, mut taken) = (Vec::<Hit>::new(), HashSet::new());
    for Candidate { score, collection, at, parts } in candidates {
        if hits.len() == limit || taken.contains(&(collection, at)) {
            continue;
        }
        let parts = parts.into_iter().filter(|(at, _)| taken.insert((collection, *at)));
        let as_hit = |(_, StoredPassage { path, text, first_line, last_line, .. })| Hit {
            path,
            start_line: first_line,
            end_line: last_line,
            score,
            snippet: text,
        };
        let Some(new) = parts.map(as_hit).reduce(|mut hit, next| {
            let separator = if hit.end_line == next.start_line { " " } else { "\n" };
            join(&mut hit, separator, &next);
            hit
        }) else {
            continue;
        };
        match hits
            .iter_mut()
            .find(|hit| hit.path == new.path && hit.start_line <= new.end_line && new.start_line <= hit.end_line)
        {
            Some(hit) => join(hit, " … ", &new),
            None => hits.push(new),
        }
    }
    hits
}

fn join(hit: &mut Hit, separator: &str, other: &Hit) {
    (hit.start_line, hit.end_line) = (hit.start_line.min(other.start_line), hit.end_line.max(other.end_line));
    hit.snippet.extend([separator, &other.snippet]);
}
