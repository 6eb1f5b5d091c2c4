//! What a turn asks of the memory, tool and workflow services.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use guildhall_proto::common::{ToolResult, Turn};
use guildhall_proto::memory::{GetPromptRequest, GetPromptResponse, Scope};
use guildhall_proto::tools::{ListToolsRequest, RunCallRequest};
use guildhall_proto::workflow::task_service_client::TaskServiceClient;
use guildhall_proto::workflow::{HoldTurnRequest, WatchTurnRequest};
use guildhall_rpc::{Channel, Clients, Role};
use parking_lot::Mutex;
use prost::Message;
use tonic::{Code, Request, Response, Status};

use crate::prompt::Toolset;

const CALL_TIME: Duration = Duration::from_secs(15 * 60);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// About 20 seconds: time for a service to restart.
const RETRIES_WHILE_DOWN: u32 = 14;
/// Under a second: time for a service to catch up with a config that we already have.
const RETRIES_WHILE_BEHIND: u32 = 3;
const TOOLSETS_KEPT: usize = 4096;

/// A config version, and an encoded request.
type ToolsetKey = (u64, Vec<u8>);

pub struct Peers {
    clients: Clients,
    toolsets: Mutex<HashMap<ToolsetKey, Arc<Toolset>>>,
}

impl Peers {
    pub fn new(clients: Clients) -> Self {
        Self { clients, toolsets: Mutex::default() }
    }

    /// The workspace's part of the prompt, as it is on disk now.
    pub async fn prompt_files(&self, turn: &Turn, text: &str, explain: bool) -> Result<GetPromptResponse, Status> {
        let scope = Some(Scope { agent_id: turn.agent_id.clone(), audience: turn.audience.clone() });
        let request = GetPromptRequest { scope, message_text: text.to_owned(), explain };
        patiently(|| async { self.clients.memory().get_prompt(request.clone()).await }).await
    }

    pub async fn toolset(&self, turn: &Turn, config_version: u64) -> Result<Arc<Toolset>, Status> {
        let request = ListToolsRequest {
            agent_id: turn.agent_id.clone(),
            room_config_path: turn.room_config_path.clone(),
            // Private conversations hold the same tools, and so share one list.
            audience: if turn.room_config_path.is_empty() { String::new() } else { turn.audience.clone() },
            tool_limit: turn.tool_limit.clone(),
            sub_agent: turn.cause.as_ref().is_some_and(|cause| cause.spawn_depth > 0),
        };
        let key = (config_version, request.encode_to_vec());
        if let Some(known) = self.toolsets.lock().get(&key) {
            return Ok(known.clone());
        }
        let listed = patiently(|| async { self.clients.tools().list_tools(request.clone()).await }).await?;
        let toolset = Arc::new(Toolset::listed(&listed.tools));
        if listed.config_version == config_version && !listed.partial {
            let mut toolsets = self.toolsets.lock();
            toolsets.retain(|(version, _), _| *version >= config_version);
            if toolsets.len() < TOOLSETS_KEPT {
                toolsets.insert(key, toolset.clone());
            }
        }
        Ok(toolset)
    }

    /// Safe to repeat: the tool service runs a journalled call once.
    pub async fn run_call(&self, call: RunCallRequest) -> Result<ToolResult, Status> {
        let send = || async {
            let mut request = Request::new(call.clone());
            request.set_timeout(CALL_TIME);
            self.clients.tools().run_call(request).await
        };
        patiently(send).await?.result.ok_or_else(|| Status::data_loss("the tool service gave no result"))
    }

    /// Has the state of the agent's files noted, for a stop gate to compare with.
    pub async fn watch_turn(&self, turn_id: &str) -> Result<(), Status> {
        let request = WatchTurnRequest { turn_id: turn_id.to_owned() };
        patiently(|| async { self.tasks().watch_turn(request.clone()).await }).await.map(drop)
    }

    /// What to say while a stop gate holds the reply. Empty when it does not.
    pub async fn hold_turn(&self, turn_id: &str, reply: String) -> Result<String, Status> {
        let request = HoldTurnRequest { turn_id: turn_id.to_owned(), reply };
        Ok(patiently(|| async { self.tasks().hold_turn(request.clone()).await }).await?.notice)
    }

    fn tasks(&self) -> TaskServiceClient<Channel> {
        TaskServiceClient::new(self.clients.channel(Role::Workflow))
    }
}

/// Whether the service is away or overloaded, as opposed to refusing.
pub fn is_outage(status: &Status) -> bool {
    use Code::{Cancelled, DeadlineExceeded, Internal, ResourceExhausted, Unavailable, Unknown};
    matches!(status.code(), Unavailable | ResourceExhausted | DeadlineExceeded | Cancelled | Unknown | Internal)
}

async fn patiently<T, Call>(call: impl Fn() -> Call) -> Result<T, Status>
where
    Call: Future<Output = Result<Response<T>, Status>>,
{
    let (mut retries, mut pause) = (0, FIRST_PAUSE);
    loop {
        let status = match call().await {
            Ok(response) => return Ok(response.into_inner()),
            Err(status) => status,
        };
        let allowed = match status.code() {
            _ if is_outage(&status) => RETRIES_WHILE_DOWN,
            Code::NotFound => RETRIES_WHILE_BEHIND,
            _ => 0,
        };
        if retries >= allowed {
            return Err(status);
        }
        tokio::time::sleep(pause).await;
        (retries, pause) = (retries + 1, LONGEST_PAUSE.min(pause * 2));
    }
}
