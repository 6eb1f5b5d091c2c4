//! Which tools there are, and which of them a turn holds.

use std::sync::{Arc, LazyLock};

use guildhall_config::{Agent, Config, RoomNow, nearest};
use guildhall_domain::ToolProperties;
use guildhall_domain::tool::canonical_tool;
use guildhall_policy::ToolPolicy;
use guildhall_proto::common::ToolLimit;
use guildhall_proto::tools::{ExplainToolsResponse, ListToolsResponse, Source, Tool, ToolStanding};
use tonic::Status;

use crate::call::Call;
use crate::tool::{Entry, ToolError};
use crate::toolbox::{Settings, Toolbox};
use crate::{builtin, sandbox, tiers};

/// They would let a sub-agent act beyond its task, or after it.
const NOT_FOR_SUB_AGENTS: [&str; 3] = ["gateway", "cron", "sessions_send"];

static BUILTIN: LazyLock<Vec<Arc<Entry>>> = LazyLock::new(|| builtin::tools().into_iter().map(Arc::new).collect());

/// Any turn may call it, and one whose agent has a waiting call is offered it.
static WITHDRAW: LazyLock<Arc<Entry>> = LazyLock::new(|| Arc::new(Entry::of(crate::approvals::Withdraw)));

pub fn agent_index(config: &Config, id: &str) -> Result<usize, Status> {
    let ids = || config.agents.list.iter().map(|agent| agent.id.as_str());
    ids().position(|known| known == id).ok_or_else(|| {
        Status::not_found(format!("there is no agent {id:?}; agents.list has {}", ids().collect::<Vec<_>>().join(", ")))
    })
}

/// The tools that one turn may call.
pub struct Holdings {
    policy: ToolPolicy,
    sub_agent: bool,
}

impl Holdings {
    pub fn new(config: &Config, agent: &Agent, room: &RoomNow, limit: Option<&ToolLimit>, sub_agent: bool) -> Self {
        let mut policy = ToolPolicy::new(config, agent).in_room_now(config, room);
        if let Some(limit) = limit {
            policy = policy.granting(&limit.grant);
            if limit.narrowed {
                policy = policy.limited_to(&limit.allow);
            }
        }
        Self { policy, sub_agent }
    }

    pub fn check(&self, tool: &str) -> Result<(), ToolError> {
        match self.policy.verdict(tool) {
            verdict if !verdict.allowed => Err(ToolError::refused(format!("you may not use {tool}: {verdict}"))),
            _ if self.sub_agent && NOT_FOR_SUB_AGENTS.contains(&tool) => {
                Err(ToolError::refused(format!("a sub-agent may not use {tool}")))
            }
            _ => Ok(()),
        }
    }
}

/// The built-in tools and the applications'.
fn own_tools(settings: &Settings) -> impl Iterator<Item = &Arc<Entry>> {
    BUILTIN.iter().chain(&settings.application_tools)
}

/// The properties of the tool that has this name, whether or not a turn holds it.
pub fn properties_of(settings: &Settings, name: &str) -> ToolProperties {
    let name = canonical_tool(name);
    let entry = own_tools(settings).chain([&*WITHDRAW]).find(|entry| entry.name == name);
    entry.map_or(ToolProperties::UNKNOWN, |entry| entry.properties)
}

/// The tool that a call names, if its turn holds it.
pub async fn find(call: &Call) -> Result<Arc<Entry>, ToolError> {
    let (name, holdings) = (canonical_tool(&call.request.name), call.holdings());
    if let Some(entry) = own_tools(&call.settings).find(|entry| entry.name == name) {
        return if call.trusted.is_some() { Ok(()) } else { holdings.check(&name) }.map(|()| entry.clone());
    }
    if name == WITHDRAW.name {
        return Ok(WITHDRAW.clone());
    }
    if name.contains("__") {
        holdings.check(&name)?;
        return call.toolbox.mcp.find(&call.toolbox.home, &call.settings, &name).await;
    }
    let held = own_tools(&call.settings).map(|entry| entry.name.as_str()).filter(|tool| holdings.check(tool).is_ok());
    let hint = nearest(&name, held).map(|tool| format!("; did you mean {tool}?")).unwrap_or_default();
    Err(ToolError::refused(format!("there is no tool {name:?}{hint}")))
}

pub async fn list(
    toolbox: &Toolbox,
    settings: &Arc<Settings>,
    agent: &Agent,
    holdings: &Holdings,
) -> ListToolsResponse {
    let offer = toolbox.mcp.offer(&toolbox.home, settings, &holdings.policy).await;
    let held = own_tools(settings).chain(&offer.tools).filter(|entry| holdings.check(&entry.name).is_ok());
    let may_withdraw = holdings.policy.verdict(&WITHDRAW.name).rule == guildhall_policy::ToolRule::TurnGrant;
    let tools = held.chain(may_withdraw.then(|| &*WITHDRAW)).map(|entry| Tool {
        properties: Some(entry.properties.into()),
        name: entry.name.clone(),
        description: entry.description.clone() + &entry.handler.note(settings.config(), agent),
        schema_json: entry.signature.schema().to_string(),
    });
    let partial = !offer.problems.is_empty();
    ListToolsResponse { tools: tools.collect(), config_version: settings.snapshot.version, partial }
}

pub async fn explain(toolbox: &Toolbox, settings: &Arc<Settings>, agent: &Agent, room: &str) -> ExplainToolsResponse {
    let config = settings.config();
    let policy = ToolPolicy::new(config, agent).in_room(config, room);
    let source = |config_path: String| Source {
        line: settings.snapshot.document.line_of(&config_path).unwrap_or(0),
        config_path,
    };
    let mut offer = toolbox.mcp.survey(&toolbox.home, settings, &policy).await;
    let tools = own_tools(settings).chain(&offer.tools).map(|entry| {
        let (verdict, (tier, tier_path)) =
            (policy.verdict(&entry.name), guildhall_policy::tier_of(config, agent, &entry.name));
        let is_written = settings.snapshot.document.has(&verdict.config_path);
        ToolStanding {
            name: entry.name.clone(),
            allowed: verdict.allowed,
            allowed_by: Some(if is_written { source(verdict.config_path) } else { Source::default() }),
            tier: tiers::to_proto(tier).into(),
            tier_by: Some(tier_path.map(source).unwrap_or_default()),
            conditions: tiers::Rulebook::new(config, agent, &entry.name).paths().map(source).collect(),
        }
    });
    let tools = tools.collect();
    offer
        .problems
        .extend(sandbox::available().err().filter(|_| policy.allows("exec")).map(|why| format!("exec: {why}")));
    ExplainToolsResponse { tools, problems: offer.problems }
}

#[cfg(test)]
mod tests {
    use guildhall_domain::tool::{BUILTIN_TOOLS, DEFAULT_TOOLS};

    use super::*;

    #[test]
    fn the_table_of_properties_and_the_tools_agree() {
        assert_eq!(BUILTIN.len(), BUILTIN_TOOLS.len());
        for entry in BUILTIN.iter() {
            assert_eq!(ToolProperties::of_builtin(&entry.name), Some(entry.properties), "{}", entry.name);
            assert!(jsonschema::validator_for(entry.signature.schema()).is_ok(), "{}", entry.name);
        }
    }

    #[test]
    fn the_default_tools_take_little_of_a_request() {
        let default = BUILTIN.iter().filter(|entry| DEFAULT_TOOLS.contains(&entry.name.as_str()));
        let bytes: usize = default.map(|tool| tool.description.len() + tool.signature.schema().to_string().len()).sum();
        assert!(bytes < 1200, "{bytes}");
    }
}
