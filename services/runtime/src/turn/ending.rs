//! How a turn ends.

use guildhall_proto::common::{Button, Provenance, ProviderState, TurnStatus};
use tracing::info;

use super::context::TurnContext;
use crate::guard::idle;
use crate::models::Reply;
use crate::reply;
use crate::text::paragraphs;

pub struct Ending {
    pub status: TurnStatus,
    /// The model's words.
    pub reply: String,
    /// Code's words, after the model's or in their place.
    pub remark: String,
    pub model: String,
    /// What the provider wants back with the reply.
    pub state: Option<ProviderState>,
    pub buttons: Vec<Button>,
    /// Whether an owner may continue the turn.
    pub is_paused: bool,
    pub is_posted: bool,
    /// Whether the transcript gets it, so that the model sees it in later turns.
    pub is_kept: bool,
    /// The size of the system prompt and the tools, if the model was asked.
    pub fixed_bytes: Option<usize>,
    /// Verdicts that have waited for this caller.
    pub untold: Vec<String>,
    pub provenance: Option<Provenance>,
    /// What outside text the model had in view, if that is known. It is empty if there was none.
    pub reply_provenance: Option<Provenance>,
}

impl Ending {
    pub fn by_code(status: TurnStatus, remark: String) -> Self {
        let (reply, model, state, buttons, is_paused) = Default::default();
        Self {
            status,
            reply,
            remark,
            model,
            state,
            buttons,
            is_paused,
            is_posted: true,
            is_kept: false,
            fixed_bytes: None,
            untold: Vec::new(),
            provenance: None,
            reply_provenance: None,
        }
    }

    /// `reply` is what a person may see. An empty one means that the model chose to say nothing.
    pub fn replied(reply: String, model: String) -> Self {
        let status = if reply.is_empty() { TurnStatus::Silent } else { TurnStatus::Answered };
        Self { reply, model, ..Self::by_code(status, String::new()).kept() }
    }

    /// For a model's reply that has no tool calls.
    pub fn of_reply(context: &TurnContext, reply: Reply, model: String) -> Self {
        let mut shown = reply::visible(&reply.text);
        if idle::is_scheduled(context.turn) && reply::is_all_clear(&reply.text) {
            info!(turn = context.turn.id, "a scheduled turn gave its all-clear, which is not posted");
            shown.clear();
        }
        let cut_off = reply.cut_off.as_ref().map_or("", |note| note.get(context.language));
        let ending = Self::replied(shown, model).with_remark(cut_off);
        Self { state: reply.state.filter(|_| !ending.reply.is_empty()), ..ending }
    }

    /// For a turn that was stopped or interrupted. It posts nothing, since the later message gets its own answer.
    pub fn cancelled(why: String) -> Self {
        Self::by_code(TurnStatus::Refused, why).kept().unposted()
    }

    /// Whether it is known that the model had no outside text in view.
    pub fn is_unexposed(&self) -> bool {
        self.reply_provenance.as_ref().is_some_and(|provenance| provenance.exposed_by.is_empty())
    }

    pub fn went_well(&self) -> bool {
        matches!(self.status, TurnStatus::Answered | TurnStatus::Silent)
    }

    pub fn kept(self) -> Self {
        Self { is_kept: true, ..self }
    }

    pub fn unposted(self) -> Self {
        Self { is_posted: false, ..self }
    }

    /// Adds words by code, unless the model chose to say nothing.
    pub fn with_remark(self, more: &str) -> Self {
        if self.status == TurnStatus::Silent {
            self
        } else {
            Self { remark: paragraphs([self.remark.as_str(), more]), ..self }
        }
    }
}
