//! What to change in a chat request after a failure that a change may fix.

use std::collections::{HashMap, HashSet};

use tracing::warn;

use super::failure::Flaw;
use crate::text::code_line;

/// What is asked of a model that refused our limit on its answer, and the least that is asked of one with a tiny window.
const SAFE_OUTPUT_TOKENS: u32 = 4_096;
const LEAST_OUTPUT_TOKENS: u32 = 1_024;

const NUDGE_EMPTY: &str = "Your last reply was empty, so nobody has seen an answer. Write it now";
const NUDGE_CALL: &str = "Your last tool call could not be read, and was not run. Make it through the tool \
    interface, never as text. Markup that you only want to show goes in a code block";
const NUDGE_CUT: &str = "Your last reply reached the limit of its length, and was thrown away. Think less and write \
    less at once: split a long file into several calls";

/// The changes made so far. A turn keeps them from step to step, so that no failure is met twice.
#[derive(Default)]
pub struct Repairs {
    /// What a conversation may take, once a provider has said that ours was too long.
    pub max_conversation_bytes: Option<usize>,
    /// What code adds to the conversation, after a reply that was of no use.
    pub nudge: String,
    /// Whether a provider has refused the reasoning that we sent back, so that none is sent.
    pub drops_states: bool,
    /// The models that refused the effort setting.
    pub(super) without_effort: HashSet<String>,
    /// The models that refused a request with pictures.
    pub(super) without_pictures: HashSet<String>,
    /// The longest answer that may be asked of a model which refused a longer one.
    pub(super) output_limits: HashMap<String, u32>,
}

/// The request that failed.
pub(super) struct Sent<'a> {
    pub model: &'a str,
    pub has_effort: bool,
    pub output_limit: u32,
    /// The size of its conversation, if that has anything that can be left out.
    pub shrinkable_bytes: Option<usize>,
}

impl Repairs {
    /// False when nothing is left to try.
    pub(super) fn repair(&mut self, flaw: Flaw, sent: &Sent) -> bool {
        match flaw {
            Flaw::OutputLimit if sent.output_limit > SAFE_OUTPUT_TOKENS => self.limit_output(sent, SAFE_OUTPUT_TOKENS),
            Flaw::TooLong | Flaw::OutputLimit => match sent.shrinkable_bytes {
                Some(bytes) => self.max_conversation_bytes = Some(bytes / 2),
                None if sent.output_limit / 2 >= LEAST_OUTPUT_TOKENS => self.limit_output(sent, sent.output_limit / 2),
                None => return false,
            },
            // The provider's words don't always tell these two apart, so each tries the other's repair next.
            Flaw::StaleState if !self.drops_states => self.drops_states = true,
            Flaw::StaleState | Flaw::Effort if sent.has_effort => {
                warn!(model = sent.model, "the model refused `thinkingDefault`, and is asked again without it");
                self.without_effort.insert(sent.model.to_owned());
            }
            Flaw::Effort if !self.drops_states => self.drops_states = true,
            Flaw::StaleState | Flaw::Effort => return false,
            Flaw::Pictures => return self.without_pictures.insert(sent.model.to_owned()),
            Flaw::EmptyReply => self.nudge = code_line(NUDGE_EMPTY),
            Flaw::BadCall => self.nudge = code_line(NUDGE_CALL),
            // An answer that filled its limit twice would do so again, at the highest price that a call can have.
            Flaw::CutOff if self.nudge == code_line(NUDGE_CUT) => return false,
            Flaw::CutOff => self.nudge = code_line(NUDGE_CUT),
        }
        true
    }

    fn limit_output(&mut self, sent: &Sent, tokens: u32) {
        self.output_limits.insert(sent.model.to_owned(), tokens);
    }
}
