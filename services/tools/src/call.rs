//! One call, and whom it is for. A tool learns who is calling from here alone.

use std::sync::Arc;

use guildhall_config::{Agent, Config, Tier};
use guildhall_domain::Audience;
use guildhall_policy::Access;
use guildhall_proto::common::{ToolCall, Turn};
use guildhall_proto::memory::Scope;
use guildhall_proto::tools::TrustedCommand;
use guildhall_rpc::Clients;
use guildhall_store::Store;
use tonic::Status;

use crate::catalogue::{self, Holdings};
use crate::files::Files;
use crate::toolbox::{Settings, Toolbox};

pub struct Call {
    /// The same for every repeat of this call.
    pub id: String,
    /// The turn that made it. For the operator's own call, one with no id.
    pub turn: Turn,
    pub audience: Audience,
    /// The tool's name and arguments, as the model wrote them.
    pub request: ToolCall,
    /// The highest tier that an owner's decision has cleared it for.
    pub cleared: Tier,
    /// Whether the owner who approved it was told that it is of the kind that is asked about each time.
    pub shown_as_grave: bool,
    /// Whether a new turn is to hear how it ends, should it have to wait.
    pub resumes_turn: bool,
    /// Set for an `exec` that code or the config wrote.
    pub trusted: Option<TrustedCommand>,
    pub toolbox: Arc<Toolbox>,
    pub settings: Arc<Settings>,
    agent_index: usize,
    /// Another agent, whose work this call checks.
    files_agent_index: Option<usize>,
}

impl Call {
    pub fn new(toolbox: &Arc<Toolbox>, id: String, mut turn: Turn, request: ToolCall) -> Result<Self, Status> {
        let settings = toolbox.settings();
        // The operator's own call has the rights of the person whose audience it names.
        turn.sender_is_owner |= turn.id.is_empty() && settings.config().names_an_owner(&turn.audience);
        Ok(Self {
            id,
            audience: turn.audience.parse().map_err(|error| Status::invalid_argument(format!("{error}")))?,
            agent_index: catalogue::agent_index(settings.config(), &turn.agent_id)?,
            turn,
            request,
            cleared: Tier::Green,
            shown_as_grave: false,
            resumes_turn: false,
            trusted: None,
            files_agent_index: None,
            toolbox: toolbox.clone(),
            settings,
        })
    }

    /// Runs it on another agent's files. An empty id changes nothing.
    pub fn on_files_of(mut self, agent_id: &str) -> Result<Self, Status> {
        if !agent_id.is_empty() && agent_id != self.turn.agent_id {
            self.files_agent_index = Some(catalogue::agent_index(self.config(), agent_id)?);
        }
        Ok(self)
    }

    /// The agent whose files it sees, when that is not the caller.
    pub fn host(&self) -> Option<&Agent> {
        self.files_agent_index.map(|index| &self.config().agents.list[index])
    }

    pub fn files_agent(&self) -> &Agent {
        self.host().unwrap_or(self.agent())
    }

    pub fn config(&self) -> &Config {
        self.settings.config()
    }

    pub fn agent(&self) -> &Agent {
        &self.config().agents.list[self.agent_index]
    }

    pub fn clients(&self) -> &Clients {
        &self.toolbox.clients
    }

    pub fn store(&self) -> &Store {
        &self.toolbox.store
    }

    pub fn files(&self) -> Files {
        Files::new(Access::new(&self.toolbox.home, self.config(), self.files_agent(), &self.audience))
    }

    pub fn scope(&self) -> Option<Scope> {
        Some(Scope { agent_id: self.turn.agent_id.clone(), audience: self.turn.audience.clone() })
    }

    pub fn holdings(&self) -> Holdings {
        let sub_agent = self.turn.cause.as_ref().is_some_and(|cause| cause.spawn_depth > 0);
        let limit = self.turn.tool_limit.as_ref();
        let room = self.config().room_now(&self.turn.room_config_path, &self.turn.audience);
        Holdings::new(self.config(), self.agent(), &room, limit, sub_agent)
    }

    /// The first turn of the chain that this call is part of.
    pub fn task_id(&self) -> &str {
        let first = self.turn.cause.as_ref().map(|cause| cause.budget_turn_id.as_str());
        first.filter(|id| !id.is_empty()).unwrap_or(&self.turn.id)
    }
}
