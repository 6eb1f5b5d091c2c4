//! What a call acts on, and whether a pattern fits it.

use wildmatch::WildMatch;

use super::shell;
use crate::text::folded;

/// Something that a call acts on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subject {
    /// In its simplest form, as the file tools write it.
    Path(String),
    Host(String),
    Recipient(String),
    /// Its environment variables are written before it, in shell syntax.
    Command(String),
}

/// How a pattern is matched. In both modes, an unclear case counts against the call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MatchMode {
    /// To let a call through: a command must be all that the pattern says, with nothing chained to it.
    Narrow,
    /// To hold a call back: any part of a command is enough.
    Wide,
}

impl Subject {
    pub fn text(&self) -> &str {
        let (Self::Path(text) | Self::Host(text) | Self::Recipient(text) | Self::Command(text)) = self;
        text
    }

    pub fn fits(&self, pattern: &str, mode: MatchMode) -> bool {
        match self {
            Self::Command(line) => {
                let wild = WildMatch::new(pattern);
                match mode {
                    MatchMode::Narrow => line == pattern || wild.matches(line) && shell::words(line).is_some(),
                    MatchMode::Wide => wild.matches(line) || shell::parts(line).any(|part| wild.matches(&part)),
                }
            }
            other => WildMatch::new(&folded(pattern.trim_start_matches("./"))).matches(&folded(other.text())),
        }
    }
}
