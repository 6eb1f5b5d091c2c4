//! How an agent finds its skills: a list in the prompt while they fit, and a search by words past that.

use std::collections::HashSet;

use guildhall_proto::memory::{Hit, SearchResponse, SkillState};
use guildhall_text::truncate;

use super::{LocalSkill, MANIFEST};
use crate::search::words::{note_analyzer, query_terms};

/// The list's part of a prompt.
pub const MAX_CHARS: usize = 18_000;
/// A shorter description would not say when to use the skill.
const LEAST_DESCRIPTION_CHARS: usize = 80;
const MATCH_DESCRIPTION_CHARS: usize = 300;
const USUAL_MATCHES: usize = 8;
const MAX_MATCHES: usize = 30;
/// Only the start of a long message is matched.
const MAX_MESSAGE_BYTES: usize = 2000;
const ADVICE: &str = "When a task matches one of these skills, first read its SKILL.md, then follow it.";

/// Every skill with its description. The longest descriptions are cut to make room, if that is enough.
pub fn described(skills: &[&LocalSkill]) -> Option<String> {
    let heads: usize = skills.iter().map(|skill| head(skill).chars().count()).sum();
    let mut room = MAX_CHARS.checked_sub(ADVICE.len() + heads)?;
    let mut lengths: Vec<usize> = skills.iter().map(|skill| skill.manifest.description.chars().count()).collect();
    lengths.sort_unstable();
    // Each description that is shorter than its share leaves the rest to the others.
    let share = lengths.iter().enumerate().find_map(|(at, length)| {
        let share = room / (lengths.len() - at);
        room = room.saturating_sub(*length);
        (*length > share).then_some(share)
    });
    let chars = share.unwrap_or(MAX_CHARS);
    (chars >= LEAST_DESCRIPTION_CHARS).then(|| lines(skills.iter().copied(), chars))
}

fn head(skill: &LocalSkill) -> String {
    format!("\n- {} ({}): ", skill.manifest.name, skill.manifest_path())
}

fn lines<'a>(skills: impl Iterator<Item = &'a LocalSkill>, chars: usize) -> String {
    skills.fold(ADVICE.to_owned(), |list, skill| list + &head(skill) + &truncate(&skill.manifest.description, chars))
}

/// How to search them, and as many of their folders as fit.
pub fn named(skills: &[&LocalSkill]) -> String {
    let mut list = format!(
        "You have {} skills, too many to describe here. Before a task that one may suit, look for it: call memory_search \
         with `skills:` and a few words, such as `skills: pdf forms`. Most skills are described in English. \
         Then read its SKILL.md, and follow it.",
        skills.len()
    );
    let (mut chars, mut last_place) = (list.len(), None);
    for (at, skill) in skills.iter().enumerate() {
        let (parent, folder) = skill.path.rsplit_once('/').unwrap_or_default();
        let lead = if last_place.replace(parent) == Some(parent) {
            ", ".to_owned()
        } else {
            format!("\nAs {parent}/NAME/{MANIFEST}: ")
        };
        let entry = if skill.file == MANIFEST { lead + folder } else { format!("{lead}{folder} (its {})", skill.file) };
        chars += entry.chars().count();
        // What is left is for the last words.
        if chars > MAX_CHARS - 100 {
            return format!("{list}\nThere are {} more, which the search finds too.", skills.len() - at);
        }
        list += &entry;
    }
    list
}

/// The skills that share the most words with a message, for that turn's prompt.
pub fn matching(skills: &[&LocalSkill], message: &str) -> Option<String> {
    let best = best(skills, message, USUAL_MATCHES);
    (!best.is_empty()).then(|| lines(best.into_iter().map(|(_, skill)| skill), MATCH_DESCRIPTION_CHARS))
}

/// The words of a query that is for skills, and not for notes.
pub fn asked_for(query: &str) -> Option<&str> {
    let (lead, words) = query.split_once(':')?;
    ["skills", "skill"].iter().any(|it| lead.trim().eq_ignore_ascii_case(it)).then_some(words)
}

pub fn search(skills: &[LocalSkill], words: &str, max_results: u32) -> SearchResponse {
    let offered: Vec<_> =
        skills.iter().filter(|it| it.state == SkillState::Ready && it.manifest.model_invocable).collect();
    let count = if max_results == 0 { USUAL_MATCHES } else { MAX_MATCHES.min(max_results as usize) };
    let hit = |(score, skill): (f32, &LocalSkill)| Hit {
        path: skill.manifest_path(),
        start_line: 1,
        end_line: skill.manifest.body.lines().count().max(1) as u32,
        score,
        snippet: format!("{}: {}", skill.manifest.name, skill.manifest.description),
        ..Hit::default()
    };
    let hits: Vec<_> = best(&offered, words, count).into_iter().map(hit).collect();
    let notice = hits.is_empty().then(|| format!("None of the {} skills has these words; try others.", offered.len()));
    SearchResponse { hits, notice: notice.unwrap_or_default() }
}

/// A score is the share of the words that the skill has, in which rare words count most.
fn best<'a>(skills: &[&'a LocalSkill], words: &str, count: usize) -> Vec<(f32, &'a LocalSkill)> {
    if skills.is_empty() {
        return Vec::new();
    }
    let weigh = |term: String| {
        let holders = skills.iter().filter(|skill| terms(skill).contains(&term)).count();
        (term, (1.0 + skills.len() as f32 / holders.max(1) as f32).ln())
    };
    let weights: Vec<_> =
        query_terms(guildhall_text::first_bytes(words, MAX_MESSAGE_BYTES)).into_iter().map(weigh).collect();
    let whole: f32 = weights.iter().map(|(_, weight)| weight).sum();
    let score =
        |skill| weights.iter().filter(|(term, _)| terms(skill).contains(term)).map(|it| it.1).sum::<f32>() / whole;
    let mut scored: Vec<_> =
        skills.iter().map(|skill| (score(skill), *skill)).filter(|(score, _)| *score > 0.0).collect();
    // Of two with the same words, the one that says less besides is more surely about them.
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(terms(a.1).len().cmp(&terms(b.1).len())));
    scored.truncate(count);
    scored
}

fn terms(skill: &LocalSkill) -> &HashSet<String> {
    skill.terms.get_or_init(|| {
        let (manifest, folder) = (&skill.manifest, super::folder_name(&skill.path));
        let text = format!("{} {folder} {} {}", manifest.name, manifest.description, skill.triggers.join(" "));
        let mut terms = HashSet::new();
        note_analyzer().token_stream(&text).process(&mut |token| terms.extend([token.text.clone()]));
        terms
    })
}
