//! The two languages that reports are written in.

/// The language of an article, and so of its report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    English,
    Korean,
}

impl Language {
    /// The ISO 639-1 code.
    pub fn code(self) -> &'static str {
        match self {
            Self::English => "en",
            Self::Korean => "ko",
        }
    }
}

/// Formats the English or the Korean wording, which are kept side by side so that neither drifts.
macro_rules! say {
    ($language:expr, $english:literal, $korean:literal $(,)?) => {
        match $language {
            $crate::geo::Language::English => format!($english),
            $crate::geo::Language::Korean => format!($korean),
        }
    };
}
pub(crate) use say;

/// The English plural ending for `count` things.
pub(super) fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}
