//! One call, and whom it is for. A tool learns who is calling from here alone.

use std::sync::Arc;

use guildhall_config::{Agent, Config, Tier};
use guildhall_domain::{AgentId, Audience};
use guildhall_policy::{Access, TurnTools};
use guildhall_proto::common::{ToolCall, Turn};
use guildhall_proto::memory::Scope;
use guildhall_proto::tools::TrustedCommand;
use guildhall_rpc::Clients;
use guildhall_store::Store;
use tonic::Status;

use crate::files::{Files, TaskFolder};
use crate::settings::Settings;
use crate::toolbox::Toolbox;

/// The id of a call that no turn made begins with this.
const REQUEST: &str = "request:";

/// After this many turns in one chain, no call may start another.
pub const MAX_HOPS: u32 = 64;

/// An agent and an audience, which together have a network and a browser.
pub type Holder = (String, String);

#[derive(Clone)]
pub struct Call {
    /// The same for every repeat of this call.
    pub id: String,
    /// The turn that made it. For the operator's own call, one with no id.
    pub turn: Turn,
    pub audience: Audience,
    /// The tool's name and arguments, as the model wrote them.
    pub request: ToolCall,
    /// The highest tier that an owner's decision covers.
    pub approved_tier: Tier,
    /// Whether an owner approved it as a call that must be asked about each time.
    pub has_explicit_approval: bool,
    /// What the approval that it runs under was about.
    pub approved_subjects: Vec<String>,
    /// Whether a new turn gets its result, if it has to wait.
    pub resumes_turn: bool,
    /// Set for an `exec` that code or the config wrote.
    pub trusted: Option<TrustedCommand>,
    pub toolbox: Arc<Toolbox>,
    pub settings: Arc<Settings>,
    task_folder: Arc<TaskFolder>,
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
            audience: turn.audience().map_err(|error| Status::invalid_argument(format!("{error}")))?,
            agent_index: agent_index(settings.config(), &turn.agent_id)?,
            task_folder: TaskFolder::new(&turn.cwd).into(),
            turn,
            request,
            approved_tier: Tier::Green,
            has_explicit_approval: false,
            approved_subjects: Vec::new(),
            resumes_turn: false,
            trusted: None,
            files_agent_index: None,
            toolbox: toolbox.clone(),
            settings,
        })
    }

    /// A call that the operator or a service asks for directly. Calls with the same `key` run once.
    pub fn requested(
        toolbox: &Arc<Toolbox>,
        key: Option<String>,
        turn: Turn,
        request: ToolCall,
    ) -> Result<Self, Status> {
        let key = key.unwrap_or_else(|| uuid::Uuid::new_v4().simple().to_string());
        Self::new(toolbox, format!("{REQUEST}{key}"), turn, request)
    }

    /// Whether it was asked for directly, and is part of no turn.
    pub fn is_operators(&self) -> bool {
        self.turn.id.is_empty() && self.id.starts_with(REQUEST)
    }

    /// Runs it on another agent's files. An empty id changes nothing.
    pub fn on_files_of(mut self, agent_id: &str) -> Result<Self, Status> {
        if !agent_id.is_empty() && agent_id != self.turn.agent_id {
            self.files_agent_index = Some(agent_index(self.config(), agent_id)?);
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

    pub fn agent_id(&self) -> AgentId {
        self.turn.agent_id.as_str().into()
    }

    pub fn holder(&self) -> Holder {
        (self.turn.agent_id.clone(), self.audience.to_string())
    }

    pub fn clients(&self) -> &Clients {
        &self.toolbox.clients
    }

    pub fn store(&self) -> &Store {
        &self.toolbox.store
    }

    pub fn files(&self) -> Files {
        let access = Access::new(&self.toolbox.home, self.config(), self.files_agent(), &self.audience);
        Files::in_task(access, self.task_folder.clone())
    }

    pub fn scope(&self) -> Option<Scope> {
        Some(Scope { agent_id: self.turn.agent_id.clone(), audience: self.turn.audience.clone() })
    }

    pub fn tools(&self) -> TurnTools {
        let sub_agent = self.turn.cause.as_ref().is_some_and(|cause| cause.spawn_depth > 0);
        let limit = self.turn.tool_limit.as_ref();
        let room = self.config().room_now(&self.turn.room_config_path, &self.turn.audience);
        TurnTools::new(self.config(), self.agent(), &room, limit, sub_agent)
    }

    /// The first turn of the chain that this call is part of.
    pub fn task_id(&self) -> &str {
        let first = self.turn.cause.as_ref().map(|cause| cause.budget_turn_id.as_str());
        first.filter(|id| !id.is_empty()).unwrap_or(&self.turn.id)
    }
}

pub fn agent_index(config: &Config, id: &str) -> Result<usize, Status> {
    let ids = || config.agents.list.iter().map(|agent| agent.id.as_str());
    ids().position(|known| known == id).ok_or_else(|| {
        Status::not_found(format!("there is no agent {id:?}; agents.list has {}", ids().collect::<Vec<_>>().join(", ")))
    })
}

/// Takes the place of a turn for a call that has none.
pub fn placeholder_turn(agent_id: String, audience: String) -> Turn {
    Turn { agent_id, audience, ..Turn::default() }
}
