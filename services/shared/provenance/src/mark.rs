//! The mark on a line of a note that was saved while outside text was in view.
//!
//! It stands in the Markdown itself, so that it goes wherever the line goes, and a person lifts it by deleting it.

use crate::links;

/// How far a marked line is believed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    /// Every link in it was received, and may be followed.
    Outside,
    /// The model composed a link in it.
    Composed,
}

impl Mark {
    /// What the two marks begin with.
    pub const START: &str = "[from outside";

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Outside => " [from outside]",
            Self::Composed => " [from outside, composed link]",
        }
    }

    pub fn of(line: &str) -> Option<Self> {
        [Self::Composed, Self::Outside].into_iter().find(|mark| line.contains(mark.as_str().trim_start()))
    }

    /// What a text that is cut at `end` must be followed by, so that its last line keeps its mark.
    pub fn lost_at(text: &str, end: usize) -> &'static str {
        let start = text[..end].rfind('\n').map_or(0, |at| at + 1);
        let line = text[start..].split('\n').next().unwrap_or_default();
        let kept = &text[start..end];
        Self::of(line).filter(|mark| !kept.is_empty() && Self::of(kept) != Some(*mark)).map_or("", Self::as_str)
    }

    /// Marks each line that `is_new`, in place of any mark that it had.
    pub fn lines(text: &str, is_new: impl Fn(&str) -> bool, is_composed: impl Fn(&str) -> bool) -> String {
        // A reader takes a lone carriage return for the end of a line too.
        let marked = text.split_inclusive(['\n', '\r']).map(|whole| {
            let line = whole.trim_end_matches(['\n', '\r']);
            if line.trim().is_empty() || !is_new(line) {
                return whole.to_owned();
            }
            // Its links are judged as they will be stored: taking a mark out can join two halves of one.
            let bare = line.replace(Self::Composed.as_str(), "").replace(Self::Outside.as_str(), "");
            let mark = if links(&bare).any(&is_composed) { Self::Composed } else { Self::Outside };
            [&bare, mark.as_str(), &whole[line.len()..]].concat()
        });
        marked.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_gets_one_mark_and_keeps_it_when_it_is_cut() {
        let marked = Mark::lines("하나 [from outside]\r\n\n둘\r셋", |_| true, |_| true);
        let mark = Mark::Outside.as_str();
        assert_eq!(marked, format!("하나{mark}\r\n\n둘{mark}\r셋{mark}"));
        assert_eq!([3, 12, marked.find('\n').unwrap() + 1].map(|end| Mark::lost_at(&marked, end)), [mark, mark, ""]);
    }

    #[test]
    fn a_mark_inside_a_link_does_not_hide_its_second_half() {
        let marked = Mark::lines("a.test/log [from outside]?d=4417", |_| true, |link| link != "a.test/log");
        assert_eq!(marked, format!("a.test/log?d=4417{}", Mark::Composed.as_str()));
    }
}
