//! Calls to one running server, and noticing that it has hung.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientRequest, ContentBlock, PingRequest, ReadResourceRequestParams,
};
use rmcp::{Peer, RoleClient, ServiceError};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::time::timeout;
use tracing::warn;

use super::failure::{Failure, plainly};
use super::life_cycle::{Client, Session};

/// How long a server that left a call unanswered has to show that it is alive.
const PING_TIME: Duration = Duration::from_secs(5);
/// A server can answer pings while its tools are stuck behind one lock.
const MOST_UNANSWERED_IN_A_ROW: u32 = 3;

pub struct Link {
    server: String,
    session: Session,
    time_limit: Duration,
    /// The process group of a server that we started.
    group: Option<Pid>,
    unanswered_in_a_row: AtomicU32,
    has_hung: AtomicBool,
    is_signed_out: AtomicBool,
    has_resources: AtomicBool,
}

/// The errors by which a proxy says that the server behind it closed the connection, or did not answer in time.
const OUTCOME_LOST: [i32; 2] = [-32000, -32001];

pub enum CallError {
    /// The server answered with an error.
    Answered(String),
    /// It did not run, because we are not signed in as the server wants.
    NotSignedIn(String),
    /// No answer came, so the call may have taken effect.
    Unanswered(String),
}

impl Link {
    pub fn new(server: &str, session: Session, time_limit: Duration, process: Option<u32>) -> Self {
        Self {
            server: server.to_owned(),
            session,
            time_limit,
            group: process.and_then(|id| Pid::from_raw(id.try_into().ok()?)),
            unanswered_in_a_row: AtomicU32::new(0),
            has_hung: AtomicBool::new(false),
            is_signed_out: AtomicBool::new(false),
            has_resources: AtomicBool::new(false),
        }
    }

    pub fn server(&self) -> &str {
        &self.server
    }

    pub fn peer(&self) -> &Peer<RoleClient> {
        self.session.peer()
    }

    pub fn client(&self) -> &Client {
        self.session.service()
    }

    pub fn has_handshake(&self) -> bool {
        self.peer().peer_info().is_none_or(|info| info.protocol_version.has_initialize())
    }

    pub fn announces_changes(&self) -> bool {
        self.peer().peer_info().and_then(|info| info.capabilities.tools.as_ref()?.list_changed) == Some(true)
    }

    fn serves_resources(&self) -> bool {
        self.peer().peer_info().is_some_and(|info| info.capabilities.resources.is_some())
    }

    /// Whether it has listed a resource, or linked to one. Many servers declare the ability and have none.
    pub fn has_resources(&self) -> bool {
        self.has_resources.load(Ordering::Relaxed)
    }

    pub async fn look_for_resources(&self) {
        if self.serves_resources() {
            let (fixed, templates) =
                tokio::join!(self.peer().list_resources(None), self.peer().list_resource_templates(None));
            let has_any = fixed.is_ok_and(|it| !it.resources.is_empty())
                || templates.is_ok_and(|it| !it.resource_templates.is_empty());
            self.has_resources.store(has_any, Ordering::Relaxed);
        }
    }

    /// Notes that a result has linked to a resource, and says whether the server can be asked for it.
    pub fn note_link(&self) -> bool {
        if self.serves_resources() && !self.has_resources.swap(true, Ordering::Relaxed) {
            self.client().note_change();
        }
        self.has_resources()
    }

    /// Whether its next user must start it, or dial it, again.
    pub fn has_ended(&self) -> bool {
        self.has_hung.load(Ordering::Relaxed)
            || self.is_signed_out.load(Ordering::Relaxed)
            || self.session.is_closed()
            || self.peer().is_transport_closed()
    }

    /// A server that has stopped taking our token is dialled again, so that its tools give way to the remedy.
    pub fn end_if_signed_out(&self, failure: &Failure) {
        self.is_signed_out.fetch_or(matches!(failure, Failure::SignIn { scope: None }), Ordering::Relaxed);
    }

    pub async fn call(&self, request: CallToolRequestParams) -> Result<CallToolResult, CallError> {
        self.ask(self.session.call_tool(request)).await
    }

    /// Gives a resource as a tool would.
    pub async fn read(&self, uri: &str) -> Result<CallToolResult, CallError> {
        let read = self.ask(self.session.read_resource(ReadResourceRequestParams::new(uri))).await?;
        Ok(CallToolResult::success(read.contents.into_iter().map(ContentBlock::resource).collect()))
    }

    async fn ask<T>(&self, request: impl Future<Output = Result<T, ServiceError>>) -> Result<T, CallError> {
        let answer = match timeout(self.time_limit, request).await {
            Ok(Ok(result)) => Ok(result),
            Ok(Err(ServiceError::McpError(error))) if OUTCOME_LOST.contains(&error.code.0) => {
                Err(CallError::Unanswered(format!(
                    "the MCP server {} lost the call, with error {}",
                    self.server, error.code.0
                )))
            }
            Ok(Err(ServiceError::McpError(error))) => Err(CallError::Answered(error.message.into_owned())),
            Ok(Err(error)) => match Failure::of_access(&error) {
                Some(failure) => {
                    self.end_if_signed_out(&failure);
                    Err(CallError::NotSignedIn(failure.describe(&self.server)))
                }
                None => return Err(self.unanswered(format!("did not answer: {}", plainly(&error))).await),
            },
            Err(_) => return Err(self.unanswered(format!("took over {} s", self.time_limit.as_secs())).await),
        };
        self.unanswered_in_a_row.store(0, Ordering::Relaxed);
        answer
    }

    /// The server is judged before the call returns, so that the agent's next call does not go to a hung one.
    async fn unanswered(&self, why: String) -> CallError {
        let in_a_row = self.unanswered_in_a_row.fetch_add(1, Ordering::Relaxed) + 1;
        let why = format!("the MCP server {} {why}", self.server);
        if self.has_ended() || (in_a_row < MOST_UNANSWERED_IN_A_ROW && self.answers_a_ping().await) {
            return CallError::Unanswered(why);
        }
        self.end();
        CallError::Unanswered(format!(
            "{why}. It has hung, so the next call starts afresh: the server restarts, and loses whatever it had open"
        ))
    }

    /// A server that does not know `ping` says so, which is an answer too.
    async fn answers_a_ping(&self) -> bool {
        let ping = self.peer().send_request(ClientRequest::PingRequest(PingRequest::default()));
        matches!(timeout(PING_TIME.min(self.time_limit), ping).await, Ok(Ok(_) | Err(ServiceError::McpError(_))))
    }

    /// A polite shutdown begins by closing the server's input, which waits for ever on one that no longer reads it.
    fn end(&self) {
        // Until the transport closes the process has not been reaped, so its id is still its own.
        let is_running = !self.peer().is_transport_closed();
        if !self.has_hung.swap(true, Ordering::Relaxed) {
            warn!("the MCP server {} has hung, and will be started again", self.server);
            if let Some(group) = self.group.filter(|_| is_running) {
                kill_process_group(group, Signal::KILL).ok();
            }
        }
    }
}
