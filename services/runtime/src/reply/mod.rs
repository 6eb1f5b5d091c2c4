//! The part of a model's text that a person may see.

pub mod directives;
pub mod markup;

use crate::text::plain;

/// A whole reply that means "say nothing".
pub const NO_REPLY: &str = "NO_REPLY";
const HEARTBEAT_OK: &str = "HEARTBEAT_OK";
const SILENCES: [&str; 2] = [NO_REPLY, HEARTBEAT_OK];
/// A Korean sentence often has no full stop.
const SENTENCE_ENDS: [char; 9] = ['.', '!', '?', '。', ')', '다', '요', '음', '✅'];
const PARTICLES: [&str; 7] = ["은", "는", "이", "가", "을", "를", "라는"];
/// The longest remark that still belongs to an all-clear. OpenClaw has the same limit, so prompts are written for it.
const ALL_CLEAR_CHARS: usize = 300;

/// The reply without the model's reasoning or its control words. Empty when it chose to say nothing.
pub fn visible(text: &str) -> String {
    let answer = markup::answer(text);
    let mut text = answer.trim();
    loop {
        let length = text.len();
        for without in [after_control_word, before_control_word] {
            while let Some(rest) = without(text) {
                text = rest.trim();
            }
        }
        if text.len() == length {
            return plain(text);
        }
    }
}

/// Whether a scheduled turn's reply only says that nothing needs attention.
pub fn is_all_clear(text: &str) -> bool {
    let shown = visible(text);
    markup::answer(text).contains(HEARTBEAT_OK)
        && !shown.contains(HEARTBEAT_OK)
        && shown.chars().count() <= ALL_CLEAR_CHARS
}

/// The start of an unfinished text that [`visible`] will keep, however it goes on.
pub fn settled(text: &str) -> String {
    let answer = markup::answer_so_far(text);
    let mut text = answer.trim();
    let opening = text.trim_start_matches(is_decoration);
    if SILENCES.iter().any(|silence| opening.get(..silence.len()).is_some_and(|it| it.eq_ignore_ascii_case(silence))) {
        return String::new();
    }
    while !text.is_empty() {
        let (before, word) = text.rsplit_once(char::is_whitespace).unwrap_or(("", text));
        let word = word.trim_start_matches(is_decoration);
        let begins = |silence: &&str| silence.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        if !is_silence(word) && !SILENCES.iter().any(begins) {
            break;
        }
        text = before.trim_end();
    }
    text.to_owned()
}

/// The reply without any whole post that the turn's tools have already made in the same place.
pub fn not_yet_posted<'a>(reply: &str, posted: impl Iterator<Item = &'a str>) -> String {
    let gist = |text: &str| text.to_lowercase().replace(|it: char| it.is_whitespace() || "*_`.!".contains(it), "");
    posted.fold(reply.to_owned(), |reply, post| {
        let mut paragraphs = Vec::from_iter(reply.split("\n\n"));
        // A gist has no line break, so one can mark the edges of each paragraph, and a plain search finds a run of them.
        let outline = |text: &str| text.split("\n\n").fold("\n".to_owned(), |all, it| all + &gist(it) + "\n");
        let (whole, length) = (outline(&reply), post.split("\n\n").count());
        match whole.find(&outline(post)).map(|start| whole[..start].matches('\n').count()) {
            _ if gist(&reply) == gist(post) => paragraphs.clear(),
            // Taking a paragraph out of a block of code would change the code.
            Some(at) if !reply.contains("```") => drop(paragraphs.drain(at..at + length)),
            _ => {}
        }
        paragraphs.join("\n\n")
    })
}

/// What follows a control word that opens the text, unless it is the subject of the first sentence.
fn after_control_word(text: &str) -> Option<&str> {
    // The line is read no further than one word, since a model can repeat that word for a megabyte.
    let after = text.trim_start_matches(is_decoration_in_line).trim_start_matches(is_in_control_word);
    let after = after.trim_start_matches(is_decoration_in_line);
    if (after.is_empty() || after.starts_with('\n')) && is_silence(&text[..text.len() - after.len()]) {
        return Some(after);
    }
    let (word, rest) = text.split_once(char::is_whitespace)?;
    let has_particle = rest.split_whitespace().next().is_some_and(|next| PARTICLES.contains(&next));
    let goes_on = has_particle || rest.starts_with(|next: char| next.is_ascii_lowercase());
    let is_subject = goes_on && !word.ends_with(['.', ':', '!']);
    (is_bare(word) && !is_subject).then(|| rest.trim_start_matches([' ', '-', '–', '—', ':']))
}

/// What stands before a control word that is the text's last line or its last sentence.
fn before_control_word(text: &str) -> Option<&str> {
    let before = text.trim_end_matches(is_decoration_in_line).trim_end_matches(is_in_control_word);
    let alone = Some(text.split_at(before.trim_end_matches(is_decoration_in_line).len()))
        .filter(|(before, line)| before.ends_with('\n') && is_silence(line));
    let is_sentence = |(before, word): &(&str, &str)| is_bare(word) && before.trim_end().ends_with(SENTENCE_ENDS);
    alone.or_else(|| text.rsplit_once(char::is_whitespace).filter(is_sentence)).map(|(rest, _)| rest)
}

/// Among other words a control word counts only in capitals, and outside quotes.
fn is_bare(word: &str) -> bool {
    SILENCES.contains(&word.trim_matches(is_decoration)) && !word.contains(['`', '"', '\''])
}

fn is_silence(line: &str) -> bool {
    SILENCES.iter().any(|silence| line.trim_matches(is_decoration).eq_ignore_ascii_case(silence))
}

fn is_decoration(character: char) -> bool {
    character.is_ascii_punctuation() || character.is_whitespace()
}

fn is_decoration_in_line(character: char) -> bool {
    character != '\n' && is_decoration(character)
}

fn is_in_control_word(character: char) -> bool {
    character.is_ascii_alphabetic() || character == '_'
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const CASES: [(&str, &str); 16] = [
        ("NO_REPLY", ""),
        (" **no_reply**.\n", ""),
        ("HEARTBEAT_OK", ""),
        ("NO_REPLY\nOn second thought, yes.", "On second thought, yes."),
        ("배포했습니다.\n\nNO_REPLY", "배포했습니다."),
        ("이상 없습니다 HEARTBEAT_OK", "이상 없습니다"),
        ("HEARTBEAT_OK - all quiet.", "all quiet."),
        ("Reply with NO_REPLY to stay silent.", "Reply with NO_REPLY to stay silent."),
        ("NO_REPLY is a word, as is `HEARTBEAT_OK`.", "NO_REPLY is a word, as is `HEARTBEAT_OK`."),
        ("To keep it quiet, have it answer NO_REPLY.", "To keep it quiet, have it answer NO_REPLY."),
        ("NO_REPLY, in capitals, is silence.", "NO_REPLY, in capitals, is silence."),
        ("NO_REPLY 는 침묵입니다.", "NO_REPLY 는 침묵입니다."),
        ("No.\nNot today", "No.\nNot today"),
        ("<think>they want 4</think>\n4", "4"),
        ("<think>hm <final>4</final>", "4"),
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
                assert!(shown.starts_with(&settled(&written[..end])), "{:?}", &written[..end]);
            }
        }
        assert_eq!(settled("Hello the"), "Hello the");
    }

    #[test]
    fn an_all_clear_may_have_a_short_remark_but_no_report() {
        assert!(is_all_clear("Nothing needs attention. HEARTBEAT_OK") && is_all_clear("HEARTBEAT_OK - all quiet."));
        assert!(!is_all_clear(&format!("{}HEARTBEAT_OK", "The disk is full. ".repeat(20))));
        assert!(!is_all_clear("The disk is full.") && !is_all_clear("The disk is full, so I can't say HEARTBEAT_OK."));
    }

    #[test]
    fn what_a_tool_has_posted_is_not_posted_again() {
        let rest = |reply| not_yet_posted(reply, ["**Server A**\n\nDown."].into_iter());
        assert_eq!([rest("Server A down!"), rest("Server A\n\nDown.\n\nSee the log.")], ["", "See the log."]);
        assert_eq!(rest("Server B\n\nDown."), "Server B\n\nDown.");
    }

    proptest! {
        #[test]
        fn whatever_is_written_a_preview_is_the_start_of_the_reply(
            written in "(<think>[a\n]{0,2}(</think>)?)?(NO_REPLY|NO|HEARTBEAT_OK|\n<think>a</think>|[\n *가a]){0,8}",
        ) {
            let shown = visible(&written);
            for (end, _) in written.char_indices() {
                prop_assert!(shown.starts_with(&settled(&written[..end])), "{:?}", &written[..end]);
            }
        }
    }

    #[test]
    fn fuzz_what_a_model_writes() {
        let samples = [
            "<think>hm `a`</think>\n[THINK]b[/THINK]<final>NO_REPLY - 됐다.\n\nDone. HEARTBEAT_OK.\n**NO_REPLY**</final>",
            "NO_REPLY NO_REPLY\nA\n\nB\n\n```\n<tool_call>{\"name\": \"read\", \"arguments\": {}}</tool_call>\n``` NO_REPLY",
        ];
        guildhall_fuzz::fuzz(&samples, |text| {
            let shown = visible(text);
            assert!(!is_silence(&shown) && settled(text).len() <= text.len());
            markup::written_calls(text, |_| true);
            let post = &text[text.ceil_char_boundary(text.len() / 2)..];
            assert!(not_yet_posted(&shown, [post].into_iter()).len() <= shown.len());
        });
    }
}
