//! The chat commands that the router answers itself.

use guildhall_config::Config;
use guildhall_domain::Audience;
use guildhall_proto::common::{DeliveryStatus, Event, TurnStatus};
use guildhall_proto::router::{ExplainResponse, ListMessagesRequest, Outcome, Step, TurnReport};
use guildhall_store::{Store, StoreError};

use crate::decide::{EventExt, is_from_owner};
use crate::records::lists;
use crate::{explain, links};

/// The ids that the config needs, ready to copy.
pub(super) fn who_am_i(config: &Config, event: &Event) -> String {
    let standing = if is_from_owner(config, event) { "an owner" } else { "not an owner" };
    let mut lines = vec![format!("You are `{}`, {standing}.", event.person())];
    if event.is_direct() && config.is_owner(&event.person()) && config.audience_of(&event.person()) != Audience::Owner {
        lines.push("Your notes and conversations are your own, apart from the first owner's.".to_owned());
    }
    let (room, thread) = match event.parent_id() {
        _ if event.is_direct() => ("", ""),
        Some(room) => (room, event.peer_id()),
        None => (event.peer_id(), ""),
    };
    let (roles, account) = (event.roles.join(", "), if event.api.is_some() { "" } else { &event.account_id });
    let ids = [
        ("Room", room),
        ("Thread", thread),
        ("Server", &event.guild_id),
        ("Workspace", &event.team_id),
        ("Your roles", &roles),
        ("Bot account", account),
    ];
    lines.extend(ids.iter().filter(|(_, id)| !id.is_empty()).map(|(what, id)| format!("{what}: `{id}`")));
    lines.join("\n")
}

/// Explains the message named; else, in a room, its latest, and in private the latest unanswered one anywhere.
pub(super) async fn why(store: &Store, event: &Event, pasted: &str) -> Result<String, StoreError> {
    let message_id = match pasted {
        "" => latest(store, event).await?,
        _ => match links::message_id(store, pasted).await {
            Ok(id) => id,
            Err(status) => return Ok(format!("I can't explain that: {}.", status.message())),
        },
    };
    // Everyone in a room reads the answer, so there it covers that room alone.
    let is_open = |found: &ExplainResponse| {
        event.is_direct() || found.message.as_ref().is_some_and(|message| message.room == event.room_name())
    };
    Ok(match explain::stored(store, &message_id).await?.filter(is_open) {
        Some(found) => describe(&message_id, &found),
        None if event.is_direct() => "No such message is stored. `guildhall explain --recent` lists them.".to_owned(),
        None => "No such message has reached me from this room. For another room's, ask me in private.".to_owned(),
    })
}

async fn latest(store: &Store, event: &Event) -> Result<String, StoreError> {
    let room = if event.is_direct() { String::new() } else { event.room_name() };
    let request = ListMessagesRequest { room, unanswered: event.is_direct(), ..ListMessagesRequest::default() };
    let mut messages = lists::page(store, &request).await?.messages.into_iter();
    Ok(messages.find(|message| message.reason != "command").map(|message| message.message_id).unwrap_or_default())
}

fn describe(message_id: &str, found: &ExplainResponse) -> String {
    let decision = found.decision.clone().unwrap_or_default();
    let outcome = match decision.outcome() {
        Outcome::Answer => format!("went to {}", crate::answering(&decision).collect::<Vec<_>>().join(" and ")),
        Outcome::Context => "was kept as context, with no answer".to_owned(),
        Outcome::Workflow => "was handled by code".to_owned(),
        Outcome::Drop | Outcome::Unspecified => "was dropped".to_owned(),
    };
    let mut lines = vec![format!("Message `{message_id}` {outcome} (`{}`).", decision.reason)];
    let deciding = decision.steps.iter().rfind(|step| !step.passed || step.rule != "rate-limit");
    lines.extend(deciding.map(|step| format!("Why: {}", rule(step))));
    lines.extend(fix(&decision.fix));
    lines.extend(found.turns.iter().filter_map(trouble));
    for stop in found.hand_offs.iter().filter(|hand_off| hand_off.turn_id.is_empty()) {
        let why = stop.step.as_ref().map(rule).unwrap_or_default();
        lines.push(format!("The hand-off from {} to {} was stopped: {why}", stop.from_agent_id, stop.to_agent_id));
        lines.extend(fix(&stop.fix));
    }
    lines.join("\n")
}

fn rule(step: &Step) -> String {
    match (step.config_path.as_str(), step.line) {
        ("", _) => format!("{}.", step.detail),
        (path, 0) => format!("{} (`{path}`).", step.detail),
        (path, line) => format!("{} (`{path}`, line {line}).", step.detail),
    }
}

/// As code, or Markdown would eat each `*`.
fn fix(edit: &str) -> Option<String> {
    (!edit.is_empty()).then(|| format!("Fix: `{}`", edit.replace('`', "'")))
}

fn trouble(turn: &TurnReport) -> Option<String> {
    let is_dead = turn.delivery.as_ref().is_some_and(|delivery| delivery.status() == DeliveryStatus::Dead);
    let what = match turn.result.as_ref().map(|result| result.status()) {
        None => "has not ended yet",
        Some(TurnStatus::Silent) => "chose to say nothing",
        Some(TurnStatus::Failed) => "failed: no model answered",
        Some(TurnStatus::Refused) => "was stopped by a limit or a command",
        Some(_) if is_dead => "ended, but its reply could not be posted",
        Some(_) => return None,
    };
    Some(format!("The turn of {} {what}.", turn.agent_id))
}
