//! A turn at its limits: the warning before one, and the offer to go on after it.

use guildhall_proto::common::{Button, TurnStatus};
use guildhall_proto::runtime::NearLimit;
use guildhall_store::runtime::budgets::TopUp;
use guildhall_store::{Commit, StoreError, pause_code};
use guildhall_text::{Language, say};

use super::context::{TurnContext, is_stateless};
use super::conversation::Conversation;
use super::ending::Ending;
use super::setup::Setup;
use crate::budget::{Overrun, dollars};
use crate::guard::idle;
use crate::localized::Localized;
use crate::models::NoAnswer;
use crate::notices::OwnerNotice;
use crate::steps;
use crate::text::code_line;

/// A model that is warned has one step to save its state, and one to answer.
const WARNING_STEPS: usize = 2;
const WARNING_ADVICE: &str = "Start nothing new. If the work is unfinished, use one last step to save its state where \
    you keep it. Then reply with what is done and what is left";

pub struct Limits<'a> {
    context: &'a TurnContext<'a>,
    /// The limit that the model has been warned of.
    pub warned_of: Option<NearLimit>,
}

impl<'a> Limits<'a> {
    pub fn new(context: &'a TurnContext<'a>) -> Self {
        Self { context, warned_of: None }
    }

    /// A model is warned once, and only after it has used a tool. Until then it has nothing to save.
    pub fn may_warn(&self, conversation: &Conversation) -> bool {
        !conversation.steps().is_empty() && !self.context.is_upkeep() && self.warned_of.is_none()
    }

    /// Warns the model if only its last steps are left.
    pub fn warn_of_last_steps(&mut self, conversation: &mut Conversation, setup: &Setup) {
        if steps_left(conversation, setup) <= WARNING_STEPS && self.may_warn(conversation) {
            let why = Localized::new(|language| say!(language, "steps-nearly-used", count = setup.max_steps));
            self.warn(conversation, &why, Some(TopUp::TURN_ONLY));
        }
    }

    pub fn warn_of_budget(&mut self, conversation: &mut Conversation, overrun: Overrun) {
        let why =
            Localized::new(|language| say!(language, "budget-nearly-spent", budget = overrun.budget.get(language)));
        self.warn(conversation, &why, overrun.top_up);
    }

    fn warn(&mut self, conversation: &mut Conversation, why: &Localized, top_up: Option<TopUp>) {
        conversation.add_notice(code_line(&format!("You are near a limit: {why}. {WARNING_ADVICE}")));
        let description = why.get(self.context.language).to_owned();
        self.warned_of = Some(NearLimit { description, day_budget_key: top_up.map(String::from) });
    }

    /// If the model was warned, says so under its reply.
    pub fn note_wrap_up(&mut self, ending: Ending, commit: &mut Commit) -> Ending {
        let Some(limit) = self.warned_of.take().filter(|_| !self.context.is_reported()) else { return ending };
        let ending = ending.with_remark(&say!(self.context.language, "wrapped-up", reason = limit.description));
        self.offer_to_continue(ending, TopUp::of(&limit), commit)
    }

    /// Ends a turn that is in a loop, or has used all its steps.
    pub async fn stop_if_reached(
        &self,
        conversation: &Conversation<'_>,
        setup: &Setup,
        commit: &mut Commit,
    ) -> Result<Option<Ending>, StoreError> {
        let (why, top_up) = match steps::looping(conversation.steps()) {
            Some(why) => (why, None),
            None if steps_left(conversation, setup) > 0 => return Ok(None),
            None => {
                let why = Localized::new(|language| say!(language, "stopped-at-steps", count = setup.max_steps));
                (why, Some(TopUp::TURN_ONLY))
            }
        };
        let (context, turn, agent) = (self.context, self.context.id.as_str(), self.context.agent_id.as_str());
        if !context.is_upkeep() {
            let text = Localized::new(|language| {
                say!(language, "owners-turn-at-limit", turn = turn, agent = agent, reply = why.get(language))
            });
            let id = format!("steps:{}:{agent}:{why}", conversation.now.date());
            context.tell_owners(OwnerNotice::new(id, text)).await?;
        }
        let ending = Ending::by_code(TurnStatus::Refused, why.get(context.language).to_owned()).kept();
        Ok(Some(self.offer_to_continue(ending, top_up, commit)))
    }

    /// Ends a turn that no model has answered.
    pub async fn end_unanswered(&self, why: NoAnswer, commit: &mut Commit) -> Result<Ending, StoreError> {
        let ending = |status, text: Localized| Ending::by_code(status, text.get(self.context.language).to_owned());
        let Overrun { refusal, mut notice, top_up, .. } = match why {
            NoAnswer::OverBudget(overrun) | NoAnswer::NearLimit(overrun) => *overrun,
            NoAnswer::NotSetUp(text) => return Ok(ending(TurnStatus::Refused, text)),
            // In the transcript, this message would get every later request rejected too.
            NoAnswer::Rejected(text) => return Ok(ending(TurnStatus::Failed, text)),
            NoAnswer::Unavailable(text) => return Ok(ending(TurnStatus::Failed, text).kept()),
            NoAnswer::Store(error) => return Err(error),
        };
        let ending = ending(TurnStatus::Refused, refusal);
        // The owners are told once. A schedule would tell its room at every run.
        let ending = if idle::is_scheduled(self.context.turn) { ending.unposted() } else { ending.kept() };
        let ending = self.offer_to_continue(ending, top_up, commit);
        notice.buttons.extend(ending.is_paused.then(|| self.button(self.context.config.language_for(None))));
        self.context.tell_owners(notice).await?;
        Ok(ending)
    }

    /// Lets an owner continue the turn. Reported work gets no offer, since the workflow service retries it.
    fn offer_to_continue(&self, ending: Ending, top_up: Option<TopUp>, commit: &mut Commit) -> Ending {
        let (context, turn) = (self.context, self.context.turn);
        // With no reply address, only an owner who asks again from the same session would get the answer.
        let has_reader = turn.reply_address.is_some() || (turn.sender_is_owner && turn.cause.is_none());
        let can_go_on = has_reader && !context.is_reported() && !is_stateless(turn) && !context.is_upkeep();
        let Some(top_up) = top_up.filter(|_| can_go_on && ending.is_kept && ending.status != TurnStatus::Silent) else {
            return ending;
        };
        commit.pause(turn, top_up.into());
        let ending = Ending { is_paused: true, ..ending };
        // In somebody else's private chat no owner would see the offer.
        if !turn.sender_is_owner && !context.audience.is_room() && !context.is_for_an_owner() {
            return ending;
        }
        let offer = say!(context.language, "continue-offer", amount = self.amount_to_continue());
        Ending { buttons: vec![self.button(context.language)], ..ending.with_remark(&offer) }
    }

    fn button(&self, language: Language) -> Button {
        let label = say!(language, "button-continue", amount = self.amount_to_continue());
        Button { label, command: format!("/continue {}", pause_code(self.context.turn)) }
    }

    fn amount_to_continue(&self) -> String {
        dollars(self.context.config.budget(self.context.agent).micro_usd_to_continue())
    }
}

fn steps_left(conversation: &Conversation, setup: &Setup) -> usize {
    (setup.max_steps as usize).saturating_sub(steps::replies(conversation.steps()).count())
}
