//! `guild_decide`: the approving agent's answer to a request for publication.

use guildhall_proto::common::CauseKind;
use guildhall_proto::workflow::guild_service_client::GuildServiceClient;
use guildhall_proto::workflow::{ActRequest, DecidePublication, GuildAction, guild_action};
use guildhall_rpc::Role;
use schemars::JsonSchema;
use serde::Deserialize;
use tonic::Code;

use crate::call::Call;
use crate::tool::{Entry, Output, Tool, ToolError};

pub fn tools() -> Vec<Entry> {
    vec![Entry::of(GuildDecide)]
}

struct GuildDecide;

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// The request's id with its hash, such as SUB-001@1a2b3c4d.
    id: String,
    decision: Decision,
    /// Why. The author reads it after a rejection.
    #[serde(default)]
    reason: String,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Decision {
    Approve,
    Reject,
}

impl Tool for GuildDecide {
    type Args = Args;
    const NAME: &str = "guild_decide";
    const DESCRIPTION: &str = "Approve or reject a pending request to publish.";
    const IS_EFFECT: bool = true;

    async fn run(call: &Call, Args { id, decision, reason }: Args) -> Result<Output, ToolError> {
        // Otherwise an author could talk the agent into it in any room, or aim one request's turn at another.
        let turn = &call.turn;
        let is_request =
            turn.channel == "guild" && turn.cause.as_ref().is_some_and(|cause| cause.kind() == CauseKind::Workflow);
        let is_asked = is_request && turn.session_key.ends_with(&format!(":guild:{}", id.trim().to_lowercase()));
        if !is_asked && !turn.sender_is_owner {
            return Err(ToolError::refused(
                "this answers only the request in hand, by its id and hash, or an owner's order",
            ));
        }
        let choice = DecidePublication { reference: id, approve: decision == Decision::Approve, reason };
        let request = ActRequest {
            request_id: String::new(),
            as_member: String::new(),
            agent_id: turn.agent_id.clone(),
            action: Some(GuildAction { kind: Some(guild_action::Kind::Decide(choice)) }),
        };
        match GuildServiceClient::new(call.clients().channel(Role::Workflow)).act(request).await {
            Ok(done) => Ok(Output::text(format!("Recorded for {}.", done.into_inner().submission_id))),
            Err(status) if status.code() == Code::FailedPrecondition => Err(ToolError::refused(status.message())),
            Err(status) => Err(status.into()),
        }
    }
}
