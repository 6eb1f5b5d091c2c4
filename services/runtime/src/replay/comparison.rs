//! A turn beside its replay.

use std::time::{Duration, Instant};

use guildhall_proto::common::JournalEntry;
use guildhall_proto::instant;
use guildhall_proto::runtime::{ComparedCall, ReplayTurnResponse, TurnAccount};
use guildhall_text::truncate_bytes;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::rerun::Replayed;
use super::scene::Scene;
use crate::steps;
use crate::text::paragraphs;

const MAX_ARGUMENT_BYTES: usize = 8 * 1024;
/// After this the diff is still true, but coarser.
const DIFF_TIME: Duration = Duration::from_millis(200);

pub fn of(scene: Scene, replayed: Replayed) -> ReplayTurnResponse {
    let message = paragraphs(scene.opening().inputs.iter().map(|input| input.text.as_str()));
    let Scene { turn, result, exchange, caveats, .. } = scene;
    let Replayed { account, steps, matches: [of_original, of_replay], .. } = replayed;
    let time = instant(result.end_time).duration_since(instant(turn.create_time));
    ReplayTurnResponse {
        diff: word_diff(&exchange.reply, &account.reply),
        original: Some(TurnAccount {
            status: result.status,
            calls: calls(&exchange.steps, of_original),
            reply: exchange.reply,
            remark: exchange.remark,
            model: result.model,
            usage: result.usage,
            milliseconds: time.as_millis().try_into().unwrap_or(0),
        }),
        replayed: Some(TurnAccount { calls: calls(&steps, of_replay), ..account }),
        turn_id: turn.id,
        agent_id: turn.agent_id,
        session_key: turn.session_key,
        audience: turn.audience,
        create_time: turn.create_time,
        message,
        caveats,
    }
}

/// A turn that was stopped may end with calls that have no result, and so no match.
fn calls(journal: &[JournalEntry], matches: Vec<bool>) -> Vec<ComparedCall> {
    let calls = steps::replies(journal).flat_map(|reply| &reply.tool_calls);
    let calls = calls.zip(matches.into_iter().chain(std::iter::repeat(false)));
    calls
        .map(|(call, is_matched)| ComparedCall {
            tool: call.name.clone(),
            arguments_json: truncate_bytes(&compact(&call.arguments_json), MAX_ARGUMENT_BYTES),
            is_matched,
        })
        .collect()
}

/// Some providers write every Korean letter as an escape, and each spaces its JSON in its own way.
fn compact(json: &str) -> String {
    serde_json::from_str::<serde_json::Value>(json).map_or_else(|_| json.to_owned(), |value| value.to_string())
}

/// By word, since a reply is often one long line. Empty when only the spacing differs.
fn word_diff(old: &str, new: &str) -> String {
    let (old, new) = (spaced_words(old), spaced_words(new));
    let [old_words, new_words] = [&old, &new].map(|words| words.iter().map(|it| it.trim()).collect::<Vec<_>>());
    if old_words == new_words {
        return String::new();
    }
    let mut diff = String::new();
    let mut add = |open: &str, words: &[&str], close: &str| {
        let text = words.concat();
        let (words, space) = text.split_at(text.trim_end().len());
        if !words.is_empty() {
            diff.extend([open, words, close, if space.is_empty() { " " } else { space }]);
        }
    };
    for change in
        capture_diff_slices_deadline(Algorithm::Myers, &old_words, &new_words, Some(Instant::now() + DIFF_TIME))
    {
        let (tag, in_old, in_new) = change.as_tag_tuple();
        if tag == DiffTag::Equal {
            add("", &new[in_new], "");
        } else {
            add("[-", &old[in_old], "-]");
            add("{+", &new[in_new], "+}");
        }
    }
    diff.trim_end().to_owned()
}

/// Each word with all the space that follows it.
fn spaced_words(text: &str) -> Vec<&str> {
    let (mut rest, mut words) = (text.trim_start(), Vec::new());
    while !rest.is_empty() {
        let next = rest.trim_start_matches(|it: char| !it.is_whitespace()).trim_start();
        words.push(&rest[..rest.len() - next.len()]);
        rest = next;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::word_diff;

    #[test]
    fn a_diff_marks_runs_of_words_and_keeps_the_lines() {
        assert_eq!(
            word_diff("배포는 금요일 오후\n\n끝", "배포는 월요일 아침\n\n끝"),
            "배포는 [-금요일 오후-]\n\n{+월요일 아침+}\n\n끝"
        );
        assert_eq!(word_diff("yes", "yes indeed"), "yes {+indeed+}");
        assert_eq!(word_diff("gone", ""), "[-gone-]");
        assert_eq!(word_diff("a  b\n", "a b"), "");
    }
}
