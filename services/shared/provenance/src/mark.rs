//! The mark on a line of a note that was saved while outside text was in view.
//!
//! It stands in the Markdown itself, so that it goes wherever the line goes, and a person lifts it by deleting it.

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

    /// Marks each line for which `mark_for` gives one, in place of any that it had.
    pub fn lines(text: &str, mark_for: impl Fn(&str) -> Option<Self>) -> String {
        // A reader takes a lone carriage return for the end of a line too.
        let marked = text.split_inclusive(['\n', '\r']).map(|whole| {
            let line = whole.trim_end_matches(['\n', '\r']);
            let Some(mark) = mark_for(line).filter(|_| !line.trim().is_empty()) else { return whole.to_owned() };
            let bare = line.replace(Self::Composed.as_str(), "").replace(Self::Outside.as_str(), "");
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
        let marked = Mark::lines("하나 [from outside]\r\n\n둘\r셋", |_| Some(Mark::Composed));
        let mark = Mark::Composed.as_str();
        assert_eq!(marked, format!("하나{mark}\r\n\n둘{mark}\r셋{mark}"));
        assert_eq!([3, 12, marked.find('\n').unwrap() + 1].map(|end| Mark::lost_at(&marked, end)), [mark, mark, ""]);
    }
}
