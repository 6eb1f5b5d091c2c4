//! The files that a turn takes in and gives out with no tool call: its attachments, and those that its reply names.

use std::sync::Arc;

use guildhall_config::Tier;
use guildhall_policy::Mode;
use guildhall_proto::common::{ToolCall, ToolResult, ToolStatus, Turn};
use guildhall_proto::tools::{ReadChatFileRequest, TurnFile};
use guildhall_rpc::store_status;
use guildhall_store::Commit;
use serde_json::json;
use tokio::task::block_in_place;
use tonic::Status;

use crate::audit;
use crate::call::{Call, placeholder_turn};
use crate::output::ToolError;
use crate::plan::{Plan, Subject};
use crate::provenance::is_attachment;
use crate::tiers::ToolRules;
use crate::toolbox::Toolbox;

const READ: &str = "read";

/// The turn's own `read` of a file, and the file's path.
pub async fn as_read(toolbox: &Arc<Toolbox>, file: Option<TurnFile>) -> Result<(Call, String), Status> {
    let TurnFile { turn_id, path } = file.unwrap_or_default();
    let turn = toolbox.store.turn_alone(&turn_id.as_str().into()).await.map_err(store_status)?;
    let turn = turn.ok_or_else(|| Status::failed_precondition(format!("the turn {turn_id} is no longer stored")))?;
    read_by(toolbox, turn, path)
}

/// A file that a conversation shows. A conversation outlasts the records of its turns, whose agent then stands in.
pub async fn for_chat(toolbox: &Arc<Toolbox>, request: ReadChatFileRequest) -> Result<Vec<u8>, Status> {
    let TurnFile { turn_id, path } = request.file.unwrap_or_default();
    let turn = toolbox.store.turn_alone(&turn_id.as_str().into()).await.map_err(store_status)?;
    let (call, path) = read_by(toolbox, turn.unwrap_or(placeholder_turn(request.agent_id, request.audience)), path)?;
    let unusable = |why: ToolError| Status::failed_precondition(why.to_string());
    if request.is_attachment {
        return attachment(&call, &path).map_err(unusable);
    }
    let content = for_reply(&call, &path).map_err(unusable)?;
    record_sending(&call).await.map(|()| content)
}

fn read_by(toolbox: &Arc<Toolbox>, turn: Turn, path: String) -> Result<(Call, String), Status> {
    let asked = ToolCall {
        name: READ.to_owned(),
        arguments_json: json!({ "path": path, "send": true }).to_string(),
        ..ToolCall::default()
    };
    Ok((Call::requested(toolbox, None, turn, asked)?, path))
}

/// What came with a message is part of that message, so the agent needs no tool for it.
pub fn attachment(call: &Call, path: &str) -> Result<Vec<u8>, ToolError> {
    let files = call.files();
    match is_attachment(&files.name(path, Mode::Read)?) {
        true => block_in_place(|| files.media(path)),
        false => Err(ToolError::refused(format!("{path} is not an attachment"))),
    }
}

pub fn for_reply(call: &Call, path: &str) -> Result<Vec<u8>, ToolError> {
    let name = freely_readable(call, path, "the message tool can ask an owner")?;
    without_secrets(call, path, block_in_place(|| call.files().media(&name))?)
}

/// The name of a file to send. Sending it gives away no more than reading it out would, so the rules on `read` decide.
pub fn freely_readable(call: &Call, path: &str, remedy: &str) -> Result<String, ToolError> {
    call.tools().check(READ)?;
    let name = call.files().given(path, Mode::Read)?;
    let (rules, plan, args) =
        (ToolRules::of(call, READ), Plan::showing(Subject::Path(name.clone())), json!({ "path": path }));
    if rules.rule(&plan, &args).tier > Tier::Green || !rules.limits_on(&plan, &args).is_empty() {
        return Err(ToolError::refused(format!("a rule of the config guards {path}; {remedy}")));
    }
    Ok(name)
}

/// A file goes out as it is, so a secret in it can't be masked.
pub fn without_secrets(call: &Call, path: &str, content: Vec<u8>) -> Result<Vec<u8>, ToolError> {
    match block_in_place(|| call.settings.redactor.is_in(&String::from_utf8_lossy(&content).into())) {
        _ if content.is_empty() => {
            Err(ToolError::failed(format!("{path} is empty, and platforms refuse an empty file")))
        }
        true => Err(ToolError::refused(format!("{path} holds one of the team's secrets"))),
        false => Ok(content),
    }
}

pub async fn record_sending(call: &Call) -> Result<(), Status> {
    let (result, mut commit) =
        (ToolResult { tool: READ.to_owned(), status: ToolStatus::Ok.into(), ..ToolResult::default() }, Commit::new());
    audit::add(&mut commit, audit::of_call(call, &result, ""));
    commit.run(call.store()).await.map_err(store_status)
}
