//! A turn at its limits: the warning before one, and the offer to go on after it.

use guildhall_proto::common::{Button, Continuation, TurnStatus};
use guildhall_proto::runtime::NearLimit;
use guildhall_store::pause_code;

use super::ending::Ending;
use super::{Run, Setback, compaction, is_stateless};
use crate::budget::{Overrun, dollars};
use crate::guard::idle;
use crate::notices::{ask_owners, tell_owners};
use crate::prompt::input;
use crate::prompt::system::is_room;
use crate::text::{code_line, cut, paragraphs};

const WARNING: &str = "You are near a limit";
const WARNING_ADVICE: &str = "Start nothing new. If the work is unfinished, use one last step to save its state where \
    you keep it. Then reply with what is done and what is left";
const REQUEST_BYTES: usize = 300;

impl Run<'_> {
    /// Only a turn that is at work has anything to save.
    pub(super) fn awaits_warning(&self) -> bool {
        !self.exchange.steps.is_empty() && self.turn.command != compaction::COMMAND && self.near_limit.is_none()
    }

    /// `day_budget_key` is as in [`Overrun`].
    pub(super) fn warn(&mut self, what: &str, day_budget_key: Option<String>) {
        self.tell_model(code_line(&format!("{WARNING}: {what}. {WARNING_ADVICE}")));
        self.near_limit = Some(NearLimit { description: what.to_owned(), day_budget_key });
    }

    /// Says under a reply that the model was told to wrap it up.
    pub(super) fn after_warning(&mut self, ending: Ending) -> Ending {
        let Some(NearLimit { description: what, day_budget_key }) =
            self.near_limit.take().filter(|_| self.turn.report_to.is_empty())
        else {
            return ending;
        };
        self.offering(ending.remarking(&format!("(I had to wrap up: {what}.)")), day_budget_key).0
    }

    pub(super) async fn over_budget(&mut self, overrun: Overrun) -> Result<Ending, Setback> {
        let ending = Ending::by_code(TurnStatus::Refused, overrun.refusal);
        // The owners are told once. A schedule would tell its room at every run.
        let ending = if idle::is_scheduled(self.turn) { ending.unposted() } else { ending.kept() };
        let (ending, button) = self.offering(ending, overrun.day_budget_key);
        let (id, text) = overrun.notice;
        ask_owners(&self.runtime.store, id, text, Vec::from_iter(button)).await?;
        Ok(ending)
    }

    /// Ends a turn that is in a loop, or out of steps.
    pub(super) async fn stop_at_limit(&mut self, why: String, may_go_on: bool) -> Result<Ending, Setback> {
        if self.turn.command != compaction::COMMAND {
            let text = format!("Turn `{}` of {} ended at a limit. {why}", self.turn.id, self.agent.id);
            tell_owners(&self.runtime.store, format!("steps:{}:{}:{why}", self.now.date(), self.agent.id), text)
                .await?;
        }
        Ok(self.offering(Ending::by_code(TurnStatus::Refused, why).kept(), may_go_on.then(String::new)).0)
    }

    /// Lets an owner continue the turn, and returns the button for it. Work that is reported is retried by its workflow.
    fn offering(&mut self, ending: Ending, day_budget_key: Option<String>) -> (Ending, Option<Button>) {
        let turn = self.turn;
        // With no place to post to, only an owner who asks again from the same session would get the answer.
        let has_reader = turn.reply_address.is_some() || (turn.sender_is_owner && turn.cause.is_none());
        let can_go_on =
            has_reader && turn.report_to.is_empty() && !is_stateless(turn) && turn.command != compaction::COMMAND;
        let Some(day_budget_key) =
            day_budget_key.filter(|_| can_go_on && ending.is_kept && ending.status != TurnStatus::Silent)
        else {
            return (ending, None);
        };
        self.commit.pause(turn, day_budget_key);
        let ending = Ending { is_paused: true, ..ending };
        let more = dollars(self.snapshot.config().budget(self.agent).micro_usd_to_continue());
        let button =
            Button { label: format!("Continue for {more} more"), command: format!("/continue {}", pause_code(turn)) };
        // In somebody else's private chat no owner would see the offer.
        if !turn.sender_is_owner && !is_room(turn) && !self.snapshot.config().names_an_owner(&turn.audience) {
            return (ending, Some(button));
        }
        let remark =
            paragraphs([ending.remark.as_str(), &format!("An owner can let me go on for {more} more with /continue.")]);
        (Ending { remark, buttons: vec![button.clone()], ..ending }, Some(button))
    }

    /// Tells the model to go on with the turn that stopped, whose steps or summary it is shown. False if both are gone.
    pub(super) fn hear_continuation(&mut self, continuation: &Continuation) -> bool {
        let mut earlier = self.transcript.exchanges.iter().rev();
        let which = match earlier.position(|exchange| exchange.turn_ids.contains(&continuation.turn_id)) {
            Some(0) => "your last turn".to_owned(),
            None if self.transcript.summary.is_empty() => return false,
            _ => format!("the request {:?}", cut(&self.turn.text, REQUEST_BYTES)),
        };
        let more = dollars(continuation.micro_usd);
        let line = format!(
            "An owner allows {more} more for {which}. Go on from where you stopped, and repeat nothing that is done"
        );
        self.exchange.inputs = input::question(code_line(&line)).inputs;
        true
    }
}
