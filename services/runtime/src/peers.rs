//! What a turn asks of the memory, tool and workflow services.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use guildhall_domain::{FailureKind, JobId, TurnId};
use guildhall_policy::audiences::may_read_config;
use guildhall_proto::common::{Attachment, ToolResult, Turn};
use guildhall_proto::memory::{
    Change, GetPromptRequest, GetPromptResponse, ListChangesRequest, Scope, UndoChangeRequest,
};
use guildhall_proto::runtime::Image;
use guildhall_proto::tools::{
    FitPictureRequest, FitPictureResponse, HandOnAttachmentsRequest, HearRecordingRequest, ListToolsRequest, Occasion,
    ReadReplyFileRequest, RunCallRequest, TurnFile,
};
use guildhall_proto::workflow::task_service_client::TaskServiceClient;
use guildhall_proto::workflow::{HoldTurnRequest, WatchTurnRequest};
use guildhall_rpc::{Channel, Clients, Role, failure_kind};
use guildhall_store::{RetryPolicy, Snapshot};
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use prost::Message;
use sha2::{Digest, Sha256};
use tonic::{Code, Request, Response, Status};

use crate::prompt::Toolset;

const CALL_TIME: Duration = Duration::from_secs(15 * 60);
/// About 20 seconds: time for a service to restart.
const WHILE_DOWN: RetryPolicy = RetryPolicy::new(Duration::from_millis(100), Duration::from_secs(2)).attempts(15);
/// Under a second: time for a service to load a config that we already have.
const WHILE_BEHIND: RetryPolicy = WHILE_DOWN.attempts(4);
const TOOLSETS_KEPT: u64 = 4096;
/// This is what removes the lists of old config versions.
const UNUSED_TOOLSET_KEPT: Duration = Duration::from_secs(60 * 60);

const PICTURE_BYTES_KEPT: u64 = 64 << 20;
const UNUSED_PICTURE_KEPT: Duration = Duration::from_secs(10 * 60);

/// A config version, and an encoded request.
type ToolsetKey = (u64, Vec<u8>);

pub struct Peers {
    clients: Clients,
    /// Each with the digest of the listing that it was made from.
    toolsets: Cache<ToolsetKey, (Vec<u8>, Arc<Toolset>)>,
    /// By agent, audience and path. A picture goes with several turns, and its file never changes.
    pictures: Cache<[String; 3], Arc<Image>>,
}

fn scope(turn: &Turn) -> Option<Scope> {
    Some(Scope { agent_id: turn.agent_id.clone(), audience: turn.audience.clone() })
}

impl Peers {
    pub fn new(clients: Clients) -> Self {
        let toolsets = Cache::builder().max_capacity(TOOLSETS_KEPT).time_to_idle(UNUSED_TOOLSET_KEPT);
        let size = |_: &_, picture: &Arc<Image>| picture.content.len() as u32;
        let pictures =
            Cache::builder().weigher(size).max_capacity(PICTURE_BYTES_KEPT).time_to_idle(UNUSED_PICTURE_KEPT).build();
        Self { clients, pictures, toolsets: toolsets.eviction_policy(EvictionPolicy::lru()).build() }
    }

    /// The workspace's part of the prompt, as it is on disk now. A workflow's step has its version's persona.
    pub async fn prompt_files(
        &self,
        turn: &Turn,
        text: &str,
        explain: bool,
        mut stand_ins: HashMap<String, String>,
    ) -> Result<GetPromptResponse, Status> {
        for file in turn.pinned.iter().flat_map(|pinned| &pinned.files) {
            stand_ins.entry(file.name.clone()).or_insert_with(|| file.text.clone());
        }
        // A step's message is its data, which must not choose what instructions are loaded.
        let message_text = if turn.pinned.is_some() { String::new() } else { text.to_owned() };
        let request = GetPromptRequest { scope: scope(turn), message_text, explain, stand_ins };
        with_retries(|| async { self.clients.memory().get_prompt(request.clone()).await }).await
    }

    /// The latest first.
    pub async fn memory_changes(&self, turn: &Turn) -> Result<Vec<Change>, Status> {
        let request = ListChangesRequest { scope: scope(turn) };
        Ok(with_retries(|| async { self.clients.memory().list_changes(request.clone()).await }).await?.changes)
    }

    /// With a `number` of zero it is the latest change, which is looked up first so that a retry undoes no second one.
    pub async fn undo_memory_change(&self, turn: &Turn, number: u32) -> Result<Change, Status> {
        let is_meant = |change: &Change| if number == 0 { !change.is_undone } else { change.number == number };
        let change = self.memory_changes(turn).await?.into_iter().find(is_meant);
        let number = change.ok_or_else(|| Status::not_found("there is no such change"))?.number;
        let request = UndoChangeRequest { scope: scope(turn), number };
        let undone = with_retries(|| async { self.clients.memory().undo_change(request.clone()).await }).await?;
        Ok(undone.change.unwrap_or_default())
    }

    pub async fn toolset(&self, turn: &Turn, snapshot: &Snapshot) -> Result<Arc<Toolset>, Status> {
        let (config, config_version) = (snapshot.config(), snapshot.version);
        let occasion = Occasion {
            is_from_owner: turn.sender_is_owner,
            is_owners_own: turn.audience().is_ok_and(|audience| may_read_config(config, &audience, turn)),
            is_task: matches!(turn.job(), Some(JobId::Task(_))),
            is_in_chat: turn.reply_address.is_some(),
        };
        let request = ListToolsRequest {
            agent_id: turn.agent_id.clone(),
            room_config_path: turn.room_config_path.clone(),
            // Private conversations hold the same tools, and so share one list.
            audience: if turn.room_config_path.is_empty() { String::new() } else { turn.audience.clone() },
            tool_limit: turn.tool_limit.clone(),
            sub_agent: turn.cause.as_ref().is_some_and(|cause| cause.spawn_depth > 0),
            occasion: Some(occasion),
        };
        let key = (config_version, request.encode_to_vec());
        let known = self.toolsets.get(&key);
        if let Some((_, toolset)) = known.as_ref().filter(|(_, toolset)| !toolset.may_change) {
            return Ok(toolset.clone());
        }
        let listed = with_retries(|| async { self.clients.tools().list_tools(request.clone()).await }).await?;
        let digest = Sha256::digest(listed.encode_to_vec()).to_vec();
        if let Some((_, toolset)) = known.filter(|(known, _)| *known == digest) {
            return Ok(toolset);
        }
        let toolset = Arc::new(Toolset::listed(&listed));
        if listed.config_version == config_version {
            self.toolsets.insert(key, (digest, toolset.clone()));
        }
        Ok(toolset)
    }

    /// Safe to repeat: the tool service runs a journalled call once.
    pub async fn run_call(&self, call: RunCallRequest) -> Result<ToolResult, Status> {
        let send = || async { self.clients.tools().run_call(slow(call.clone())).await };
        with_retries(send).await?.result.ok_or_else(|| Status::data_loss("the tool service gave no result"))
    }

    pub async fn picture(&self, turn: &Turn, path: &str) -> Result<Arc<Image>, Status> {
        let key = [&turn.agent_id, &turn.audience, path].map(str::to_owned);
        if let Some(known) = self.pictures.get(&key) {
            return Ok(known);
        }
        let fit =
            || async { self.clients.tools().fit_picture(slow(FitPictureRequest { file: file(turn, path) })).await };
        let FitPictureResponse { media_type, content } = with_retries(fit).await?;
        let picture = Arc::new(Image { media_type, content });
        self.pictures.insert(key, picture.clone());
        Ok(picture)
    }

    pub async fn transcript(&self, turn: &Turn, path: &str) -> Result<String, Status> {
        let hear = || async {
            self.clients.tools().hear_recording(slow(HearRecordingRequest { file: file(turn, path) })).await
        };
        Ok(with_retries(hear).await?.text)
    }

    pub async fn handed_attachments(&self, turn: &Turn) -> Result<Vec<Attachment>, Status> {
        let request = HandOnAttachmentsRequest { turn_id: turn.id.clone() };
        let hand_on = || async { self.clients.tools().hand_on_attachments(slow(request.clone())).await };
        Ok(with_retries(hand_on).await?.attachments)
    }

    /// Fails if the file can't go with the turn's reply.
    pub async fn check_reply_file(&self, turn: &Turn, path: &str) -> Result<(), Status> {
        let request = ReadReplyFileRequest { file: file(turn, path), check_only: true };
        with_retries(|| async { self.clients.tools().read_reply_file(request.clone()).await }).await.map(drop)
    }

    /// Has the workflow service record the state of the agent's files, for a stop gate to compare with.
    pub async fn watch_turn(&self, turn_id: &TurnId) -> Result<(), Status> {
        let request = WatchTurnRequest { turn_id: turn_id.to_string() };
        with_retries(|| async { self.tasks().watch_turn(request.clone()).await }).await.map(drop)
    }

    /// What to say while a stop gate holds the reply. Empty when it does not.
    pub async fn hold_turn(&self, turn_id: &TurnId, reply: String) -> Result<String, Status> {
        let request = HoldTurnRequest { turn_id: turn_id.to_string(), reply };
        Ok(with_retries(|| async { self.tasks().hold_turn(request.clone()).await }).await?.notice)
    }

    fn tasks(&self) -> TaskServiceClient<Channel> {
        TaskServiceClient::new(self.clients.channel(Role::Workflow))
    }
}

fn slow<T>(message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.set_timeout(CALL_TIME);
    request
}

fn file(turn: &Turn, path: &str) -> Option<TurnFile> {
    Some(TurnFile { turn_id: turn.id.clone(), path: path.to_owned() })
}

/// Whether the service is down or overloaded, so that the same call may work later.
pub fn is_outage(status: &Status) -> bool {
    match status.code() {
        // These services refuse load with this code, and have no quota.
        Code::ResourceExhausted => true,
        // The lease has passed on, or the answer can't be read. Both would happen again.
        Code::Aborted | Code::DataLoss | Code::OutOfRange => false,
        _ => failure_kind(status).is_transient(),
    }
}

async fn with_retries<T, Call>(call: impl Fn() -> Call) -> Result<T, Status>
where
    Call: Future<Output = Result<Response<T>, Status>>,
{
    let (mut while_down, mut while_behind) = (WHILE_DOWN.backoff(), WHILE_BEHIND.backoff());
    loop {
        let status = match call().await {
            Ok(response) => return Ok(response.into_inner()),
            Err(status) => status,
        };
        let backoff = match status.code() {
            _ if is_outage(&status) => &mut while_down,
            Code::NotFound => &mut while_behind,
            _ => return Err(status),
        };
        tokio::time::sleep(backoff.after(FailureKind::Unavailable).ok_or(status)?).await;
    }
}
