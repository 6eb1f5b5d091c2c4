//! `guild_decide`: the approving agent's answer to a request for publication.

use guildhall_config::guild::{Choice, DecideArguments};
use guildhall_proto::common::{CauseKind, Turn};
use guildhall_proto::workflow::guild_service_server::GuildService;
use guildhall_proto::workflow::{ActRequest, DecidePublication, GuildAction, guild_action};
use guildhall_rpc::Caller;
use tonic::{Code, Request, Status};

use crate::Guild;

pub async fn decide(guild: &Guild, arguments_json: &str, turn: &Turn) -> Result<String, Status> {
    let DecideArguments { id, decision, reason } =
        serde_json::from_str(arguments_json).map_err(|error| Status::invalid_argument(error.to_string()))?;
    // Otherwise an author could talk the agent into it in any room, or aim one request's turn at another.
    let is_request =
        turn.channel == "guild" && turn.cause.as_ref().is_some_and(|cause| cause.kind() == CauseKind::Workflow);
    let is_asked = is_request && turn.session_key.ends_with(&format!(":guild:{}", id.trim().to_lowercase()));
    if !is_asked && !turn.sender_is_owner {
        return Err(Status::permission_denied(
            "this answers only the request in hand, by its id and hash, or an owner's order",
        ));
    }
    let choice = DecidePublication { reference: id, approve: decision == Choice::Approve, reason };
    let action = Some(GuildAction { kind: Some(guild_action::Kind::Decide(choice)) });
    let mut request = Request::new(ActRequest { agent_id: turn.agent_id.clone(), action, ..ActRequest::default() });
    request.extensions_mut().insert(Caller::Service);
    match guild.act(request).await {
        Ok(done) => Ok(format!("Recorded for {}.", done.into_inner().submission_id)),
        Err(status) if status.code() == Code::FailedPrecondition => Err(Status::permission_denied(status.message())),
        Err(status) => Err(status),
    }
}
