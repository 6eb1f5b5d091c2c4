//! A turn that the operator starts directly, without the router.

use guildhall_domain::{Audience, PersonId, TurnId};
use guildhall_proto::common::{Sender, Turn};
use guildhall_proto::runtime::{RunTurnRequest, RunTurnResponse};
use guildhall_rpc::store_status;
use guildhall_store::{Commit, TurnWatch, session_lane};
use tonic::Status;

use crate::Runtime;

const MAX_TEXT_BYTES: usize = 256 * 1024;
const MAX_NAME_BYTES: usize = 256;

pub async fn run(runtime: &Runtime, watch: &TurnWatch, request: RunTurnRequest) -> Result<RunTurnResponse, Status> {
    let RunTurnRequest { agent_id, text, session_key, request_id } = request;
    let snapshot = runtime.feed.current();
    super::agent(snapshot.config(), &agent_id)?;
    if text.trim().is_empty() || text.len() > MAX_TEXT_BYTES {
        return Err(Status::invalid_argument("give a text that is not empty, and at most 256 KiB long"));
    }
    if session_key.len().max(request_id.len()) > MAX_NAME_BYTES {
        return Err(Status::invalid_argument("session_key and request_id may have at most 256 bytes"));
    }
    let prefix = format!("agent:{agent_id}:");
    let name = if session_key.is_empty() { "main" } else { session_key.strip_prefix(&prefix).unwrap_or(&session_key) };
    let request_id = if request_id.is_empty() { uuid::Uuid::now_v7().simple().to_string() } else { request_id };
    let operator = PersonId::from(PersonId::OPERATOR);
    let turn = Turn {
        id: TurnId::of_message(&format!("run:{request_id}"), &agent_id).into(),
        session_key: format!("{prefix}{name}"),
        agent_id,
        audience: Audience::Owner.to_string(),
        channel: operator.platform().to_owned(),
        sender: Some(Sender { id: operator.local_id().into(), name: operator.local_id().into(), ..Sender::default() }),
        sender_is_owner: true,
        text,
        config_version: snapshot.version,
        create_time: Some(guildhall_proto::now()),
        ..Turn::default()
    };
    let mut listener = watch.listen(&turn.turn_id());
    let cap = snapshot.config().inbox_cap();
    let mut commit = Commit::new();
    commit.queue_turn(&turn).expect_room(&session_lane(&turn), cap);
    if !commit.run_unless_done(&runtime.store).await.map_err(store_status)? {
        runtime.store.retry_if_failed(&turn.turn_id(), cap).await.map_err(store_status)?;
        listener.joined_late();
    }
    Ok(RunTurnResponse { turn_id: turn.id, result: Some(listener.result().await) })
}
