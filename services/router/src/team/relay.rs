//! `sessions_send`: a running turn writes to another agent, out of sight of the room.

use guildhall_config::nearest;
use guildhall_domain::TurnId;
use guildhall_proto::common::Turn;
use guildhall_proto::router::{Chain, RelayRequest};
use guildhall_rpc::store_status;
use guildhall_store::router::chains::StoredChain;
use guildhall_store::{Commit, Store, TurnRecord, retry_on_conflict};
use tonic::Status;

use super::calls::Destination;
use super::chain::{AllowedHandOff, ChainUpdate};
use super::gate::{ConfiguredEdge, Refusal};
use super::{first_turn_id, forms, log_refusals};
use crate::Rules;
use crate::error::CallError;
use crate::router::Router;

const MAX_TEXT_BYTES: usize = 256 * 1024;
const MAX_KEY_BYTES: usize = 512;

/// Gives the id of the turn that the message starts.
pub(crate) async fn relay(router: &Router, request: &RelayRequest) -> Result<TurnId, Status> {
    let (rules, store) = (router.rules(), &router.store);
    let to = recipient(&rules, request)?;
    let Some(record) = store.turn(&request.turn_id.as_str().into()).await.map_err(store_status)? else {
        return Err(Status::invalid_argument("only a running turn can write to another agent"));
    };
    Ok(retry_on_conflict(|| send_and_commit(store, &rules, &record, to, request)).await?)
}

async fn send_and_commit(
    store: &Store,
    rules: &Rules,
    record: &TurnRecord,
    to: &str,
    request: &RelayRequest,
) -> Result<TurnId, CallError> {
    let asking = &record.turn;
    let stored = StoredChain::read(store, &first_turn_id(asking)).await?;
    let mut earlier = stored.chain.hand_offs.iter().filter(|earlier| !earlier.turn_id.is_empty());
    if let Some(same) = earlier.find(|same| same.from_turn_id == asking.id && same.request_id == request.request_id) {
        return Ok(same.turn_id.as_str().into());
    }
    if record.result.is_some() {
        return Err(Status::invalid_argument("that turn has ended, and can't write to another agent").into());
    }
    let mut change = ChainUpdate::new(rules, &stored.chain);
    let sent = send(&mut change, rules, asking, to, request);
    let mut commit = Commit::new();
    stored.replace(&mut commit, &change.chain);
    for next in change.next {
        commit.queue_turn(&Turn { create_time: Some(guildhall_proto::now()), ..next.turn });
    }
    commit.run(store).await?;
    log_refusals(&stored.chain, &change.chain, &asking.message_id);
    Ok(sent.map_err(|refusal| status_of(&refusal))?.into())
}

pub(super) fn send(
    change: &mut ChainUpdate,
    rules: &Rules,
    asking: &Turn,
    to: &str,
    request: &RelayRequest,
) -> Result<String, Box<Refusal>> {
    let passed = pass(rules, &change.chain, asking, to, request);
    let turn_id = change.hand_off(asking, to, &request.request_id, passed)?;
    // A form carries no free text, and a sender's display name is free text.
    let senders = change.next.iter_mut().filter_map(|next| next.turn.sender.as_mut());
    senders.filter(|_| !request.form.is_empty()).for_each(|sender| sender.name.clear());
    Ok(turn_id)
}

fn pass(
    rules: &Rules,
    chain: &Chain,
    asking: &Turn,
    to: &str,
    request: &RelayRequest,
) -> Result<AllowedHandOff, Box<Refusal>> {
    let edge = ConfiguredEdge::find(rules, &asking.agent_id, to)?;
    let bad_form = |detail| {
        let fix = "send a message that fits the edge".to_owned();
        Refusal::new(rules, "form", format!("{}.forms", edge.path), detail, fix)
    };
    let text = match &edge.config.forms {
        _ if request.form.is_empty() => edge.check_free_text(rules).map(|()| request.text.clone())?,
        Some(_) if !request.text.trim().is_empty() => return Err(bad_form("a form goes with no free text".to_owned())),
        Some(forms) => forms::render(forms, &request.form, &request.fields_json).map_err(bad_form)?,
        None => return Err(bad_form(format!("{to} takes no forms from you; send plain text"))),
    };
    // The same conversation, as the other agent has it. A key is free text, so a form's sender can't choose one.
    let session_key = match asking.session_key.strip_prefix(&format!("agent:{}:", asking.agent_id)) {
        _ if !request.session_key.is_empty() && request.form.is_empty() => request.session_key.clone(),
        conversation => format!("agent:{to}:{}", conversation.unwrap_or(&asking.session_key)),
    };
    let destination = Destination {
        session_key: session_key.into(),
        reply_address: None,
        room_config_path: asking.room_config_path.clone(),
    };
    Ok(AllowedHandOff { destination, text, step: edge.check_limits(rules, chain, asking)? })
}

fn recipient<'a>(rules: &'a Rules, request: &RelayRequest) -> Result<&'a str, Status> {
    let RelayRequest { request_id, agent_id, session_key, text, form, fields_json, .. } = request;
    let in_key = session_key.strip_prefix("agent:").and_then(|rest| rest.split_once(':')).map(|(agent, _)| agent);
    let name = if agent_id.is_empty() { in_key.unwrap_or_default() } else { agent_id.trim_start_matches('@') };
    let agents = &rules.config().agents.list;
    let problem = match agents.iter().find(|agent| agent.id.eq_ignore_ascii_case(name)) {
        _ if request_id.is_empty() || request_id.len() > MAX_KEY_BYTES => "give a request_id of up to 512 bytes".into(),
        _ if text.len() + fields_json.len() > MAX_TEXT_BYTES => "a message to an agent has at most 256 KiB".into(),
        _ if text.trim().is_empty() && form.is_empty() => "give a message, or a form".into(),
        None => match nearest(name, agents.iter().map(|agent| &agent.id)) {
            Some(id) => format!("there is no such agent; did you mean {id:?}?"),
            None => "name an agent of the team, or one of its sessions".into(),
        },
        Some(agent) if !session_key.is_empty() && (in_key != Some(&agent.id) || session_key.len() > MAX_KEY_BYTES) => {
            format!("that is not one of the sessions of {0}, which begin with agent:{0}:", agent.id)
        }
        Some(agent) => return Ok(&agent.id),
    };
    Err(Status::invalid_argument(problem))
}

fn status_of(refusal: &Refusal) -> Status {
    let message = refusal.step.detail.clone();
    match refusal.step.rule.as_str() {
        "form" => Status::invalid_argument(message),
        "ping-pong" | "hops" => Status::resource_exhausted(message),
        _ => Status::permission_denied(message),
    }
}
