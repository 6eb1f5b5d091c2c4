//! The part of a model's text that a person may see.

use crate::text::plain;

/// A whole reply that means "say nothing".
pub const NO_REPLY: &str = "NO_REPLY";
const SILENCES: [&str; 2] = [NO_REPLY, "HEARTBEAT_OK"];
const THINK: &str = "<think>";

/// The reply without the model's thinking or its marks of silence. Empty when it chose to say nothing.
pub fn visible(text: &str) -> String {
    let mut text = after_thinking(text).trim_end();
    if let Some((_, rest)) = text.split_once('\n').filter(|(first, _)| is_silence(first)) {
        text = rest.trim_start();
    }
    if let Some((rest, _)) = text.rsplit_once('\n').filter(|(_, last)| is_silence(last)) {
        text = rest.trim_end();
    }
    if is_silence(text) { String::new() } else { plain(text) }
}

/// The start of an unfinished text that [`visible`] will keep, however it goes on.
pub fn settled(text: &str) -> &str {
    let text = after_thinking(text).trim_end();
    let first = text.lines().next().unwrap_or_default();
    if THINK.starts_with(text) || is_silence(first) {
        return "";
    }
    let last_line = text.rfind('\n').map_or(0, |newline| newline + 1);
    let word = text[last_line..].trim_start_matches(is_decoration);
    let begins = |silence: &&str| silence.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    if is_silence(word) || SILENCES.iter().any(begins) { text[..last_line].trim_end() } else { text }
}

/// Some open models write their thinking into the reply.
fn after_thinking(text: &str) -> &str {
    match text.trim_start().strip_prefix(THINK) {
        Some(thinking) => thinking.split_once("</think>").map_or("", |(_, reply)| reply.trim_start()),
        None => text.trim_start(),
    }
}

fn is_silence(line: &str) -> bool {
    SILENCES.iter().any(|silence| line.trim_matches(is_decoration).eq_ignore_ascii_case(silence))
}

fn is_decoration(character: char) -> bool {
    character.is_ascii_punctuation() || character.is_whitespace()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const CASES: [(&str, &str); 9] = [
        ("NO_REPLY", ""),
        (" **no_reply**.\n", ""),
        ("HEARTBEAT_OK", ""),
        ("NO_REPLY\nOn second thought, yes.", "On second thought, yes."),
        ("배포했습니다.\n\nNO_REPLY", "배포했습니다."),
        ("Reply with NO_REPLY to stay silent.", "Reply with NO_REPLY to stay silent."),
        ("No.\nNot today", "No.\nNot today"),
        ("<think>they want 4</think>\n4", "4"),
        ("<think>never finished", ""),
    ];

    #[test]
    fn silence_and_thinking_are_never_shown() {
        for (written, shown) in CASES {
            assert_eq!(visible(written), shown);
        }
    }

    #[test]
    fn a_preview_shows_nothing_that_the_reply_will_not() {
        for (written, shown) in CASES {
            for end in (0..=written.len()).filter(|&end| written.is_char_boundary(end)) {
                assert!(shown.starts_with(settled(&written[..end])), "{:?}", &written[..end]);
            }
        }
        assert_eq!(settled("Hello the"), "Hello the");
    }

    proptest! {
        #[test]
        fn whatever_is_written_a_preview_is_the_start_of_the_reply(
            written in "(NO_REPLY|NO|HEARTBEAT_OK|<think>|</think>|[\n *가a]){0,8}",
        ) {
            let shown = visible(&written);
            for (end, _) in written.char_indices() {
                prop_assert!(shown.starts_with(settled(&written[..end])), "{:?}", &written[..end]);
            }
        }
    }
}
