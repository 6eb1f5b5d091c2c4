//! Taking a message in: decide, then store the decision and all that follows from it in one commit.

mod continuation;
mod edits;
mod effects;
mod objections;
mod replies;
mod state;
mod stop;

use guildhall_config::Channels;
use guildhall_domain::MessageId;
use guildhall_proto::common::{Event, PeerKind};
use guildhall_proto::router::{Decision, MessageCopy, MessageRecord, Outcome, RouteResponse};
use guildhall_store::router::messages::{self, MessageState};
use guildhall_store::{Commit, Store, StoreError, metrics, retry_on_conflict, trace};
use guildhall_text::excerpt;
use tonic::Status;
use tracing::{debug, info};

use self::effects::Effects;
pub(crate) use self::state::InboundState;
use crate::Rules;
use crate::decide::{Action, Plan, plan};
use crate::error::CallError;
use crate::router::Router;

/// Ids become parts of keys.
const MAX_ID_BYTES: usize = 512;
const EXCERPT_CHARS: usize = 80;

pub(crate) async fn route(router: &Router, event: &Event) -> Result<RouteResponse, Status> {
    let rules = &*router.rules();
    validate(&rules.config().channels, event)?;
    router.check_room()?;
    // An API call is nearly always new, so its first attempt reads nothing. If it is not new, the commit conflicts.
    let mut assume_new = event.is_api_call();
    let attempt = || {
        let assume_new = std::mem::take(&mut assume_new);
        async move {
            let state =
                if assume_new { InboundState::default() } else { InboundState::read(router, rules, event).await? };
            match decide_and_commit(router, rules, event, state).await {
                Err(StoreError::LaneFull { .. }) => {
                    let mut state = InboundState::read(router, rules, event).await?;
                    state.facts.inbox_full = true;
                    Ok(decide_and_commit(router, rules, event, state).await?)
                }
                routed => routed.map_err(CallError::from),
            }
        }
    };
    Ok(retry_on_conflict(attempt).await?)
}

async fn decide_and_commit(
    router: &Router,
    rules: &Rules,
    event: &Event,
    state: InboundState,
) -> Result<RouteResponse, StoreError> {
    let store = &router.store;
    let mut plan = plan(rules, event, &state.facts);
    let reached = state_after(&plan.action);
    if reached <= state.stored.state && reached > MessageState::Rejected && event.is_edit {
        edits::keep(store, rules, event, &plan, &state.stored).await?;
    }
    if reached <= state.stored.state {
        retry_failed_turns(store, event, state.stored.record.as_ref(), rules.config().inbox_cap()).await?;
        return record_duplicate(store, event, &plan, state.stored.record).await;
    }
    let mut commit = Effects::new(router, rules, event, &state).of(&mut plan).await?;
    let outcome = metrics::label(plan.decision.outcome().as_str_name());
    commit.count(&metrics::MESSAGES, [&outcome, plan.reason.as_str()], 1);
    let record = record_of(event, plan, state.stored.record.as_ref());
    state.stored.replace(&mut commit, &event.id(), &crate::decide::audience(rules.config(), event), &record, reached);
    commit.run(store).await?;
    record.decision.iter().for_each(|decision| log(event, decision));
    Ok(RouteResponse { decision: record.decision, duplicate: false })
}

/// An API caller who repeats a message wants its answer. A platform's repeat is only a second copy.
async fn retry_failed_turns(
    store: &Store,
    event: &Event,
    first: Option<&MessageRecord>,
    inbox_cap: usize,
) -> Result<(), StoreError> {
    let decision = first.filter(|_| event.is_api_call()).and_then(|record| record.decision.as_ref());
    for assignment in decision.into_iter().flat_map(|decision| &decision.assignments) {
        store.retry_if_failed(&assignment.turn_id.as_str().into(), inbox_cap).await?;
    }
    Ok(())
}

/// A copy that changes nothing is only recorded.
async fn record_duplicate(
    store: &Store,
    event: &Event,
    plan: &Plan,
    first: Option<MessageRecord>,
) -> Result<RouteResponse, StoreError> {
    let MessageRecord { event: decider, decision, .. } = first.unwrap_or_default();
    let is_echo = !event.own_account_id.is_empty();
    if !is_echo && decider.is_some_and(|decider| decider.account_id != event.account_id) {
        let was_admitted = state_after(&plan.action) > MessageState::Rejected;
        let (outcome, reason) = match &decision {
            Some(decision) if was_admitted => (decision.outcome, "duplicate".to_owned()),
            _ => (plan.decision.outcome, plan.reason.to_string()),
        };
        let mut commit = Commit::new();
        let copy = MessageCopy { account_id: event.account_id.clone(), outcome, reason };
        messages::add_copy(&mut commit, &event.id(), &copy);
        commit.run(store).await?;
    }
    Ok(RouteResponse { decision, duplicate: true })
}

fn validate(channels: &Channels, event: &Event) -> Result<(), Status> {
    let Event { message_id, channel, account_id, .. } = event;
    let ids = [
        message_id,
        account_id,
        event.peer_id(),
        event.room_id(),
        event.sender_id(),
        &event.room_username,
        &event.private_topic,
    ];
    let problem = if !channels.is_source(channel) {
        &format!("event.channel must be {}", channels.source_names())
    } else if !message_id.parse().is_ok_and(|id: MessageId| id.platform() == channel) {
        "event.message_id must be the channel, a colon and an id"
    } else if event.peer.as_ref().is_none_or(|peer| peer.kind() == PeerKind::Unspecified || peer.id.is_empty()) {
        "event.peer needs a kind and an id"
    } else if event.sender_id().is_empty() {
        "event.sender needs an id"
    } else if ids.iter().any(|id| id.len() > MAX_ID_BYTES) {
        "an id in an event has at most 512 bytes"
    } else if event.is_api_call() != event.api.is_some() || (event.is_api_call() && !event.is_direct()) {
        "event.api goes with the api channel and a direct peer, and with nothing else"
    } else {
        return Ok(());
    };
    Err(Status::invalid_argument(problem))
}

fn state_after(action: &Action) -> MessageState {
    match action {
        Action::Drop | Action::OfferPairing => MessageState::Rejected,
        Action::Remember => MessageState::Remembered,
        Action::Absorb | Action::Refuse | Action::Answer(_) | Action::Command(_) | Action::Claimed(_) => {
            MessageState::Settled
        }
    }
}

/// Keeps what later routing needs of the event: where it was, who wrote it, and which bots are absent.
fn record_of(event: &Event, plan: Plan, earlier: Option<&MessageRecord>) -> MessageRecord {
    let is_dropped = plan.decision.outcome() == Outcome::Drop;
    let words = match event.quotations.first().filter(|_| event.text.is_empty()) {
        Some(quotation) => &format!("> {}", quotation.text),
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
        // `memory forget` finds the files by these.
        attachments: event.attachments.iter().filter(|file| !file.path.is_empty()).cloned().collect(),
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

/// The message's text is never logged, because more people can read the log than the room.
fn log(event: &Event, decision: &Decision) {
    let (message_id, account, reason) = (&*event.message_id, &*event.account_id, &*decision.reason);
    let Some(step) = decision.steps.last().filter(|step| !step.passed && event.own_account_id.is_empty()) else {
        return debug!(message_id, account, reason, "routed a message");
    };
    let what = if decision.outcome() == Outcome::Context { "kept a message as context" } else { "dropped a message" };
    let (rule, config_path, line) = (&*step.rule, &*step.config_path, step.line);
    info!(message_id, account, reason, rule, config_path, line, "{what}: {}. Fix: {}", step.detail, decision.fix);
}
