//! Stating where a turn's calls and reply came from, for the tool service and for the turns that follow.

use guildhall_domain::tool::canonical_tool;
use guildhall_proto::common::{CauseKind, Provenance, ToolCall, Turn};
use guildhall_store::{Store, StoreError};

use super::setting::Setting;
use super::{Run, is_stateless};
use crate::guard::provenance::InView;
use crate::prompt::system::is_room;

/// What the turns before this one had in view. `None` if none came before it.
pub(super) async fn trail(store: &Store, turn: &Turn) -> Result<Option<Vec<Provenance>>, StoreError> {
    match turn.cause.as_ref().filter(|cause| cause.kind() != CauseKind::Schedule) {
        Some(_) => store.trail(turn).await.map(Some),
        None => Ok(None),
    }
}

impl Run<'_> {
    pub(super) fn in_view<'v>(&'v self, setting: &'v Setting) -> InView<'v> {
        let exchanges = self.transcript.exchanges.iter().chain([&self.exchange]);
        InView::new(self.snapshot.config(), self.turn, &setting.system, &self.transcript.summary, exchanges)
    }

    /// The trail goes into the commit that journals the calls, so no work is handed on without it.
    pub(super) fn trace_calls(&mut self, setting: &Setting, calls: &mut [ToolCall]) {
        let (view, mut handed_on) = (self.in_view(setting), Vec::new());
        for call in calls {
            call.provenance = view.of_call(call);
            match canonical_tool(&call.name).as_str() {
                "cron" => call.provenance = call.provenance.take().map(|it| view.with_own_words(it)),
                "sessions_spawn" | "sessions_send" => {
                    handed_on.extend(call.provenance.clone().map(|it| view.with_own_words(it)));
                }
                _ => {}
            }
        }
        handed_on.iter().for_each(|provenance| _ = self.commit.leave_trail(self.turn, provenance));
    }

    /// Only a reply that another turn may read, and can't find in its own transcript, needs this.
    pub(super) fn trace_reply(&mut self, setting: &Setting, reply: &str) -> Option<Provenance> {
        let may_resume = is_stateless(self.turn) && !self.exchange.steps.is_empty();
        if !is_room(self.turn) && self.turn.cause.is_none() && !may_resume {
            return None;
        }
        let view = self.in_view(setting);
        let provenance = view.of_texts([reply])?;
        let handed_on = view.with_own_words(provenance.clone());
        self.commit.leave_trail(self.turn, &handed_on);
        Some(provenance)
    }
}
