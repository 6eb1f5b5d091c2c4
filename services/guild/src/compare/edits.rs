//! Whether a text is a small fix of another, and where the two differ.

use std::ops::Range;
use std::time::Instant;

use guildhall_proto::workflow::{SmallFix, TextEdit};
use guildhall_text::{first_bytes, is_hidden, last_bytes, one_line};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::markup;
use super::prose::Prose;

/// The approver is shown every edit, and would not read more.
const MAX_EDITS: usize = 30;
/// A fix changes at most one part in this many, so that it can't rewrite a short text.
const PARTS: usize = 10;
const SURROUNDING_BYTES: usize = 40;
const MAX_CHAR_BYTES: usize = 4;

/// At the deadline the comparison gets coarser, which can only make a change look larger.
pub fn small_fix(reviewed: &str, text: &str, limit: usize, deadline: Instant) -> Option<SmallFix> {
    let [old, new] = [reviewed, text].map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
    let limit = limit.min(old.chars().count() / PARTS);
    if limit == 0 || old.len().abs_diff(new.len()) > limit * MAX_CHAR_BYTES {
        return None;
    }
    let [old_words, new_words] = [&old, &new].map(|text| text.split_inclusive(char::is_whitespace).collect::<Vec<_>>());
    let bytes = |words: &[&str], range: Range<usize>| {
        let length = |words: &[&str]| words.iter().map(|word| word.len()).sum::<usize>();
        length(&words[..range.start])..length(&words[..range.end])
    };
    let mut steps = capture_diff_slices_deadline(Algorithm::Myers, &old_words, &new_words, Some(deadline));
    steps.retain(|step| step.tag() != DiffTag::Equal);
    if steps.len() > MAX_EDITS {
        return None;
    }
    let (mut characters, mut edits) = (0, Vec::new());
    for step in steps {
        let (gone, added) = (bytes(&old_words, step.old_range()), bytes(&new_words, step.new_range()));
        let (start, end) = shared_ends(&old[gone.clone()], &new[added.clone()]);
        let (gone, added) = (gone.start + start..gone.end - end, added.start + start..added.end - end);
        characters += old[gone.clone()].chars().count().max(new[added.clone()].chars().count());
        let is_unseen =
            new[added.clone()].contains(is_hidden) || touches_html(&old, &gone) || touches_html(&new, &added);
        if characters > limit || is_unseen {
            return None;
        }
        let line = new[..added.start].matches('\n').count() as u32 + 1;
        edits.push(TextEdit { line, before: surrounded(&old, gone), after: surrounded(&new, added) });
    }
    // An edit beside a tag, to a backtick, a backslash or an indent, can bring it to life.
    if markup::of(&old)? != markup::of(&new)? {
        return None;
    }
    // A few marks can hide a whole passage, or bring a hidden one to light.
    let shown = |text: &str| Prose::of(text).letters.chars().count();
    (shown(&old).abs_diff(shown(&new)) <= limit).then(|| SmallFix {
        reviewed: String::new(),
        characters: characters as u32,
        edits,
    })
}

/// How many bytes the two share at their start, and how many others at their end.
fn shared_ends(old: &str, new: &str) -> (usize, usize) {
    let shared = |(one, other): (char, char)| (one == other).then(|| one.len_utf8());
    let start: usize = old.chars().zip(new.chars()).map_while(shared).sum();
    (start, old[start..].chars().rev().zip(new[start..].chars().rev()).map_while(shared).sum())
}

/// One letter of a tag can run a script or show what was hidden, so such an edit is never small.
/// This also holds where the site's parser sees a tag and ours does not.
fn touches_html(text: &str, edit: &Range<usize>) -> bool {
    let opens_tag = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || matches!(c, '/' | '!'));
    let last_opening = text[..edit.start].rfind('<');
    let is_inside = last_opening.is_some_and(|at| !text[at..edit.start].contains('>') && opens_tag(&text[at + 1..]));
    is_inside || text[edit.clone()].contains('<')
}

fn surrounded(text: &str, edit: Range<usize>) -> String {
    let before = last_bytes(&text[..edit.start], SURROUNDING_BYTES);
    let after = first_bytes(&text[edit.end..], SURROUNDING_BYTES);
    one_line(&[before, &text[edit], after].concat())
}
