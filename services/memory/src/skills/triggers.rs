//! Which skills a message loads by its words alone.

use super::LocalSkill;
use crate::search::words::{fold, is_spaced};

pub fn triggered<'a>(skills: &[&'a LocalSkill], message: &str) -> Vec<&'a LocalSkill> {
    if skills.is_empty() {
        return Vec::new();
    }
    let message = guildhall_text::one_line(&fold(message));
    let command = message.strip_prefix('/').and_then(|rest| rest.split(' ').next());
    let is_called = |skill: &LocalSkill| skill.manifest.user_invocable && command == Some(&fold(&skill.manifest.name));
    let is_named = |skill: &LocalSkill| skill.triggers.iter().any(|trigger| has_words(&message, &fold(trigger)));
    let mut skills: Vec<_> = skills.iter().copied().filter(|skill| is_called(skill) || is_named(skill)).collect();
    skills.sort_by_key(|skill| !is_called(skill));
    skills
}

/// `design` is not in `designated`, but `보고서` is in `보고서를` and `design` in `design을`.
fn has_words(message: &str, words: &str) -> bool {
    let joins = |a: Option<char>, b: Option<char>| a.is_some_and(is_spaced) && b.is_some_and(is_spaced);
    let stands_alone = |(at, _)| {
        !joins(message[..at].chars().next_back(), words.chars().next())
            && !joins(words.chars().next_back(), message[at + words.len()..].chars().next())
    };
    !words.trim().is_empty() && message.match_indices(words).any(stands_alone)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trigger_takes_korean_endings_and_is_not_part_of_an_english_word() {
        assert!(has_words("보고서를 줘", "보고서") && has_words("새 design을 원해", "design"));
        assert!(!has_words("the designated driver", "design") && !has_words("anything", ""));
    }
}
