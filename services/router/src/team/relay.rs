//! `sessions_send`: a running turn writes to another agent, out of sight of the room.

use guildhall_config::nearest;
use guildhall_proto::common::Turn;
use guildhall_proto::router::{Chain, RelayRequest};
use guildhall_rpc::store_status;
use guildhall_store::{Commit, StoreError};
use tonic::Status;

use super::chain::{Change, Pass, Post};
use super::gate::{Stop, Way};
use super::{StoredChain, first_turn_id, forms};
use crate::Rules;
use crate::router::{MAX_ATTEMPTS, Router, too_contended};

const MAX_TEXT_BYTES: usize = 256 * 1024;
const MAX_KEY_BYTES: usize = 512;

/// Gives the id of the turn that the message starts.
pub(crate) async fn relay(router: &Router, request: &RelayRequest) -> Result<String, Status> {
    let (rules, store) = (router.rules(), &router.store);
    let to = recipient(&rules, request)?;
    let Some(record) = store.turn(&request.turn_id).await.map_err(store_status)? else {
        return Err(Status::invalid_argument("only a running turn can write to another agent"));
    };
    let asking = record.turn;
    for _ in 0..MAX_ATTEMPTS {
        let stored = StoredChain::read(store, first_turn_id(&asking)).await.map_err(store_status)?;
        let mut earlier = stored.chain.hand_offs.iter().filter(|earlier| !earlier.turn_id.is_empty());
        if let Some(same) = earlier.find(|same| same.from_turn_id == asking.id && same.request_id == request.request_id)
        {
            return Ok(same.turn_id.clone());
        }
        if record.result.is_some() {
            return Err(Status::invalid_argument("that turn has ended, and can't write to another agent"));
        }
        let mut change = Change::new(&rules, &stored.chain);
        let sent = send(&mut change, &rules, &asking, to, request);
        let mut commit = Commit::new();
        stored.replace(&mut commit, &change.chain);
        for next in change.next {
            commit.queue_turn(&Turn { create_time: Some(guildhall_proto::now()), ..next.turn });
        }
        match commit.run(store).await {
            Ok(()) => {
                stored.log_stops(&change.chain, &asking.message_id);
                return sent.map_err(|stop| refusal(&stop));
            }
            Err(StoreError::Conflict { .. }) => {}
            Err(error) => return Err(store_status(error)),
        }
    }
    Err(too_contended())
}

pub(super) fn send(
    change: &mut Change,
    rules: &Rules,
    asking: &Turn,
    to: &str,
    request: &RelayRequest,
) -> Result<String, Box<Stop>> {
    let passed = pass(rules, &change.chain, asking, to, request);
    let turn_id = change.hand_off(asking, to, &request.request_id, passed)?;
    // The name that a stranger chose is their words too.
    let senders = change.next.iter_mut().filter_map(|next| next.turn.sender.as_mut());
    senders.filter(|_| !request.form.is_empty()).for_each(|sender| sender.name.clear());
    Ok(turn_id)
}

fn pass(rules: &Rules, chain: &Chain, asking: &Turn, to: &str, request: &RelayRequest) -> Result<Pass, Box<Stop>> {
    let way = Way::find(rules, &asking.agent_id, to)?;
    let bad_form = |detail| {
        let fix = "send a message that fits the edge".to_owned();
        Stop::new(rules, "form", format!("{}.forms", way.path), detail, fix)
    };
    let text = match &way.edge.forms {
        _ if request.form.is_empty() => way.check_free_text(rules).map(|()| request.text.clone())?,
        Some(_) if !request.text.trim().is_empty() => return Err(bad_form("a form goes with no free text".to_owned())),
        Some(forms) => forms::render(forms, &request.form, &request.fields_json).map_err(bad_form)?,
        None => return Err(bad_form(format!("{to} takes no forms from you; send plain text"))),
    };
    // The same conversation, as the other agent has it. A key is free text, so a form's sender can't choose one.
    let session_key = match asking.session_key.strip_prefix(&format!("agent:{}:", asking.agent_id)) {
        _ if !request.session_key.is_empty() && request.form.is_empty() => request.session_key.clone(),
        conversation => format!("agent:{to}:{}", conversation.unwrap_or(&asking.session_key)),
    };
    let post = Post { session_key, reply_address: None, room_config_path: asking.room_config_path.clone() };
    Ok(Pass { post, text, step: way.check_limits(rules, chain, asking)? })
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

fn refusal(stop: &Stop) -> Status {
    let message = stop.step.detail.clone();
    match stop.step.rule.as_str() {
        "form" => Status::invalid_argument(message),
        "ping-pong" | "hops" => Status::resource_exhausted(message),
        _ => Status::permission_denied(message),
    }
}
