//! Taking a message in: decide, then store the decision and all that follows from it in one commit.

mod continuation;
mod effects;
mod known;
mod objections;
mod replies;
mod stop;

use guildhall_proto::common::{Event, PeerKind};
use guildhall_proto::router::{Decision, MessageCopy, MessageRecord, Outcome, RouteResponse};
use guildhall_rpc::store_status;
use guildhall_store::{Commit, StoreError, metrics, trace};
use tonic::Status;
use tracing::{debug, info};

use self::effects::Effects;
pub(crate) use self::known::Known;
use crate::decide::{API, Action, PLATFORMS, Plan, plan};
use crate::records::messages::{self, Standing};
use crate::router::{MAX_ATTEMPTS, Router, too_contended};
use crate::text::excerpt;

/// Ids become parts of keys.
const MAX_ID_BYTES: usize = 512;
const EXCERPT_CHARS: usize = 80;

impl Router {
    pub async fn route(&self, event: &Event) -> Result<RouteResponse, Status> {
        validate(event)?;
        self.check_memory()?;
        let rules = self.rules();
        let mut inbox_full = false;
        for attempt in 0..MAX_ATTEMPTS {
            // An API call is nearly always new, and needs no facts: its commit finds out if it is not.
            let is_fresh_call = event.channel == API && attempt == 0;
            let mut known = if is_fresh_call { Known::default() } else { Known::read(self, &rules, event).await? };
            known.facts.inbox_full = inbox_full;
            let mut plan = plan(&rules, event, &known.facts);
            let standing = standing_of(&plan.action);
            if standing <= known.stored.standing {
                self.retry_failed_turns(event, known.stored.record.as_ref(), rules.config().inbox_cap()).await?;
                return self.note_copy(event, &plan, known.stored.record).await;
            }
            let effects = Effects { router: self, rules: &rules, event, known: &known, commit: Commit::new() };
            let mut commit = effects.of(&mut plan).await.map_err(store_status)?;
            let outcome = metrics::label(plan.decision.outcome().as_str_name());
            commit.count(&metrics::MESSAGES, [&outcome, &plan.decision.reason], 1);
            let record = record_of(event, plan, known.stored.record.as_ref());
            known.stored.replace(&mut commit, &event.message_id, &record, standing);
            match commit.run(&self.store).await {
                Ok(()) => {
                    record.decision.iter().for_each(|decision| log(event, decision));
                    return Ok(RouteResponse { decision: record.decision, duplicate: false });
                }
                Err(StoreError::Conflict { .. }) => {}
                Err(StoreError::LaneFull { .. }) => inbox_full = true,
                Err(error) => return Err(store_status(error)),
            }
        }
        Err(too_contended())
    }

    /// An API caller who repeats a message wants its answer. A platform's repeat is only a second copy.
    async fn retry_failed_turns(&self, event: &Event, first: Option<&MessageRecord>, cap: usize) -> Result<(), Status> {
        let decision = first.filter(|_| event.channel == API).and_then(|record| record.decision.as_ref());
        for assignment in decision.into_iter().flat_map(|decision| &decision.assignments) {
            self.store.retry_if_failed(&assignment.turn_id, cap).await.map_err(store_status)?;
        }
        Ok(())
    }

    /// A copy that changes nothing is only recorded.
    async fn note_copy(
        &self,
        event: &Event,
        plan: &Plan,
        first: Option<MessageRecord>,
    ) -> Result<RouteResponse, Status> {
        let MessageRecord { event: decider, decision, .. } = first.unwrap_or_default();
        let is_echo = !event.own_account_id.is_empty();
        if !is_echo && decider.is_some_and(|decider| decider.account_id != event.account_id) {
            let was_admitted = standing_of(&plan.action) > Standing::TurnedAway;
            let (outcome, reason) = match &decision {
                Some(decision) if was_admitted => (decision.outcome, "duplicate".to_owned()),
                _ => (plan.decision.outcome, plan.decision.reason.clone()),
            };
            let mut commit = Commit::new();
            let copy = MessageCopy { account_id: event.account_id.clone(), outcome, reason };
            messages::add_copy(&mut commit, &event.message_id, &copy);
            commit.run(&self.store).await.map_err(store_status)?;
        }
        Ok(RouteResponse { decision, duplicate: true })
    }
}

fn validate(event: &Event) -> Result<(), Status> {
    let Event { message_id, channel, account_id, .. } = event;
    let ids = [message_id, account_id, event.peer_id(), event.room_id(), event.sender_id(), &event.room_username];
    let problem = if channel != API && !PLATFORMS.contains(&channel.as_str()) {
        "event.channel must be discord, telegram, slack or api"
    } else if !message_id.split_once(':').is_some_and(|(prefix, id)| prefix == channel && !id.is_empty()) {
        "event.message_id must be the channel, a colon and an id"
    } else if event.peer.as_ref().is_none_or(|peer| peer.kind() == PeerKind::Unspecified || peer.id.is_empty()) {
        "event.peer needs a kind and an id"
    } else if event.sender_id().is_empty() {
        "event.sender needs an id"
    } else if ids.iter().any(|id| id.len() > MAX_ID_BYTES) {
        "an id in an event has at most 512 bytes"
    } else if (channel == API) != event.api.is_some() || (channel == API && !event.is_direct()) {
        "event.api goes with the api channel and a direct peer, and with nothing else"
    } else {
        return Ok(());
    };
    Err(Status::invalid_argument(problem))
}

fn standing_of(action: &Action) -> Standing {
    match action {
        Action::Drop | Action::OfferPairing => Standing::TurnedAway,
        Action::Remember => Standing::Remembered,
        Action::Refuse | Action::Answer(_) | Action::Command(_) | Action::Claimed => Standing::Settled,
    }
}

/// Keeps what later routing needs of the event: where it was, who wrote it, and which bots are absent.
fn record_of(event: &Event, plan: Plan, earlier: Option<&MessageRecord>) -> MessageRecord {
    let is_dropped = plan.decision.outcome() == Outcome::Drop;
    let words = match event.quotations.first().filter(|_| event.text.is_empty()) {
        Some(passed_on) => &format!("> {}", passed_on.text),
        None => &event.text,
    };
    let kept = Event {
        message_id: event.message_id.clone(),
        channel: event.channel.clone(),
        account_id: event.account_id.clone(),
        peer: event.peer.clone(),
        parent_peer: event.parent_peer.clone(),
        guild_id: event.guild_id.clone(),
        roles: event.roles.clone(),
        team_id: event.team_id.clone(),
        sender: event.sender.clone(),
        text: if is_dropped { String::new() } else { excerpt(words, EXCERPT_CHARS) },
        absent_accounts: event.absent_accounts.clone(),
        ..Event::default()
    };
    MessageRecord {
        event: Some(kept),
        decision: Some(plan.decision),
        create_time: earlier.and_then(|earlier| earlier.create_time).or_else(|| Some(guildhall_proto::now())),
        trace_id: trace::trace_id(),
        conversation: plan.new_thread.or_else(|| event.peer.clone()),
    }
}

/// Never the text: a log is read by more people than a room is.
fn log(event: &Event, decision: &Decision) {
    let (message_id, account, reason) = (&*event.message_id, &*event.account_id, &*decision.reason);
    let Some(step) = decision.steps.last().filter(|step| !step.passed && event.own_account_id.is_empty()) else {
        return debug!(message_id, account, reason, "routed a message");
    };
    let what = if decision.outcome() == Outcome::Context { "kept a message as context" } else { "dropped a message" };
    let (rule, config_path, line) = (&*step.rule, &*step.config_path, step.line);
    info!(message_id, account, reason, rule, config_path, line, "{what}: {}. Fix: {}", step.detail, decision.fix);
}
