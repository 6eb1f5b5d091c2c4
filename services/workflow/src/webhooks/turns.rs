//! The turn that a genuine request starts, and the delivery of its reply.

use guildhall_config::Webhook;
use guildhall_domain::{Audience, MessageId, Reason, TurnId, is_plain_id};
use guildhall_proto::common::{Cause, CauseKind, Event, Outbound, Quotation, Sender, Turn, TurnStatus};
use guildhall_proto::router::{Assignment, Decision, Outcome, Step};
use guildhall_proto::workflow::ReceiveWebhookResponse;
use guildhall_store::refusals::{self, CHANNEL, request_event};
use guildhall_store::workflow::inbox::InboxLane;
use guildhall_store::workflow::webhooks;
use guildhall_store::{Commit, Job, Snapshot, StoreError, TurnRecord};
use guildhall_text::say;
use tonic::Status;

use super::Request;
use super::payload::Payload;
use super::settings::Settings;
use crate::destination::{Destination, notify_owners};
use crate::engine::{Engine, Result};
use crate::names::digest;
use crate::{journal, unattended};

const MAX_DELIVERY_ID_BYTES: usize = 100;
const SECONDS_AN_HOUR: i64 = 60 * 60;

/// `key` is what the signature vouches for. One commit takes the delivery, records it and queues its turn.
pub async fn start(
    request: &Request<'_>,
    snapshot: &Snapshot,
    webhook: &Webhook,
    key: String,
    payload: Payload,
) -> Result<ReceiveWebhookResponse> {
    let (engine, name, now) = (request.engine, request.name, request.engine.clock.now());
    let Ok(Settings { agent_id, audience, to }) = Settings::of(snapshot.config(), name, webhook) else {
        return Err(request.refuse(refusals::Cause::NotReady, "this webhook's entry in the config has a fault").await);
    };
    // The sender's own id lets an owner go from the sender's list of deliveries to `explain`.
    let plain_id = request.delivery_id().filter(|id| id.len() <= MAX_DELIVERY_ID_BYTES && is_plain_id(id));
    let message_id = MessageId::new(CHANNEL, &format!("{name}:{}", plain_id.unwrap_or(&key)));
    let mut marks: Vec<String> = request.delivery_id().map(|id| digest(["id", id])).into_iter().chain([key]).collect();
    marks.dedup();
    if webhooks::was_taken(&engine.store, name, &marks).await? {
        return request.repeat().await;
    }
    if engine.store.room(engine.home.root()).await?.is_full() {
        return Err(Status::unavailable("Redis or the disk is nearly full; send this again later").into());
    }
    let sender = Sender { id: name.to_owned(), name: name.to_owned(), is_bot: true, ..Sender::default() };
    let event = Event { text: payload.event.clone(), ..request_event(&message_id, &request.address(), sender) };
    let (mut commit, mut decision) = (Commit::new(), decide(snapshot, name, webhook, &payload));
    if decision.outcome() == Outcome::Answer {
        let id = TurnId::of_message(&message_id, &agent_id).to_string();
        let turn = Turn {
            message_id: message_id.to_string(),
            agent_id: agent_id.to_string(),
            session_key: format!("agent:{agent_id}:{message_id}"),
            audience: audience.to_string(),
            channel: if let Destination::Address(address) = to { address.channel } else { CHANNEL.to_owned() },
            text: webhook.message.clone(),
            quotations: vec![Quotation { author: name.to_owned(), text: payload.for_model(), ..Quotation::default() }],
            config_version: snapshot.version,
            create_time: Some(guildhall_proto::now()),
            cause: Some(Cause { kind: CauseKind::Webhook.into(), budget_turn_id: id.clone(), ..Cause::default() }),
            model: webhook.model.clone().unwrap_or_default(),
            report_to: InboxLane::Webhook(name.to_owned()).to_string(),
            id,
            ..Turn::default()
        };
        webhooks::count_turn(&mut commit, name, &webhook.rate_limit(), now);
        commit.queue_turn(&turn);
        let Turn { id: turn_id, agent_id, session_key, audience, .. } = turn;
        decision.assignments.push(Assignment { agent_id, session_key, audience, turn_id, ..Assignment::default() });
    }
    webhooks::take(&mut commit, name, &marks, now);
    match commit.record_request(event, &audience, decision).run_unless_done(&engine.store).await {
        Ok(true) => Ok(ReceiveWebhookResponse { message_id: message_id.into(), ..ReceiveWebhookResponse::default() }),
        Ok(false) => request.repeat().await,
        Err(StoreError::LaneFull { .. }) => {
            let limit = webhook.rate_limit();
            let detail =
                format!("it has started its {} turns of these {} seconds", limit.messages, limit.window_seconds);
            Err(request.refuse(refusals::Cause::RateLimit, &detail).await)
        }
        Err(error) => Err(error.into()),
    }
}

fn decide(snapshot: &Snapshot, name: &str, webhook: &Webhook, payload: &Payload) -> Decision {
    let step = |rule: &str, key: &str, passed: bool, detail: String| {
        let (config_path, document) = (format!("webhooks.{name}.{key}"), &snapshot.document);
        let (line, is_default) = (document.line_of(&config_path).unwrap_or(0), !document.has(&config_path));
        Step { rule: rule.to_owned(), passed, config_path, line, detail, is_default }
    };
    let (is_listed, detail) = match webhook.events.as_ref().map(|events| events.iter().any(|it| payload.is(it))) {
        None => (true, "every event starts a turn".to_owned()),
        Some(true) => (true, format!("the event {:?} is listed", payload.event)),
        Some(false) => (false, format!("the event {:?} is not listed", payload.event)),
    };
    let (outcome, reason, fix) = match is_listed {
        true => (Outcome::Answer, Reason::Webhook, String::new()),
        false => (Outcome::Drop, Reason::EventNotListed, format!("add {:?} to webhooks.{name}.events", payload.event)),
    };
    Decision {
        outcome: outcome.into(),
        reason: reason.to_string(),
        steps: vec![
            step("signature", "secret", true, "it is signed with this secret".to_owned()),
            step("event", "events", is_listed, detail),
        ],
        fix,
        config_version: snapshot.version,
        ..Decision::default()
    }
}

/// Delivers a request's turn, or a later one that an approval or a task's verdict started.
pub async fn turn_ended(engine: &Engine, entry: &Job, name: &str, ended: &TurnRecord) -> Result<()> {
    let (snapshot, mut commit) = (engine.snapshot(), Commit::new());
    let (config, language) = (snapshot.config(), engine.team_language());
    let audience = ended.turn.audience().unwrap_or(Audience::Owner);
    // If the entry has changed since, its new target may have no right to what the turn has read.
    let settings = config.webhooks.get(name).and_then(|webhook| Settings::of(config, name, webhook).ok());
    let to = settings.filter(|settings| settings.audience == audience).map_or(Destination::Owners, |it| it.to);
    if let Some(post) = unattended::post(ended, language) {
        let text = unattended::signed(&to, &post, name);
        to.post(&mut commit, &audience, Outbound { text, ..post });
    }
    // The runtime itself tells the owners of a turn that reached a limit.
    let has_failed = ended.result.as_ref().is_some_and(|result| result.status() == TurnStatus::Failed);
    if let (true, Err(reason)) = (has_failed, journal::reply(ended)) {
        let id = format!("webhook-failed:{name}:{}", engine.clock.now().as_second() / SECONDS_AN_HOUR);
        let text = say!(language, "webhook-turn-failed", name = name, reason = reason, id = ended.turn.message_id);
        notify_owners(&mut commit, &id, &text);
    }
    Ok(commit.finish(entry).run(&engine.store).await?)
}
