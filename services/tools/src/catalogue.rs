//! Which tools there are, and which of them a turn holds.

use std::sync::{Arc, LazyLock};

use guildhall_config::{Agent, Config, nearest};
use guildhall_domain::ToolProperties;
use guildhall_domain::tool::canonical_tool;
use guildhall_policy::{ToolPolicy, ToolRule, TurnTools};
use guildhall_proto::tools::{ExplainToolsResponse, ListToolsResponse, Occasion, Source, Tool, ToolStanding};

use crate::call::Call;
use crate::mcp::RemoteTool;
use crate::settings::Settings;
use crate::tool::{Entry, ToolError};
use crate::toolbox::Toolbox;
use crate::{application, builtin, remote, sandbox, tiers};

static BUILTIN: LazyLock<Vec<Arc<Entry>>> = LazyLock::new(|| builtin::tools().into_iter().map(Arc::new).collect());

/// Any turn may call it, and one whose agent has a waiting call is offered it.
static WITHDRAW: LazyLock<Arc<Entry>> = LazyLock::new(|| Arc::new(Entry::of(crate::approvals::Withdraw)));

/// Only the workflow service calls it, outside any turn.
static QUESTION: LazyLock<Arc<Entry>> = LazyLock::new(|| Arc::new(Entry::of(crate::steps::question::Question)));

/// What people commonly ask of an assistant, by the tool that it takes.
const ABILITIES: [(&str, &str); 6] = [
    ("write", "Writing files"),
    ("exec", "Running commands"),
    ("web_search", "Searching the web"),
    ("web_fetch", "Opening links"),
    ("cron", "Reminders and schedules"),
    ("tts", "Speaking aloud"),
];

/// The built-in tools and the applications'.
fn own_tools(config: &Config) -> impl Iterator<Item = Arc<Entry>> {
    BUILTIN.iter().cloned().chain(application::tools(config).map(Arc::new))
}

fn with_remote(config: &Config, remote: Vec<Arc<RemoteTool>>) -> impl Iterator<Item = Arc<Entry>> {
    own_tools(config).chain(remote.into_iter().map(remote::entry).map(Arc::new))
}

/// The properties of the tool that has this name, whether or not a turn holds it.
pub fn properties_of(settings: &Settings, name: &str) -> ToolProperties {
    let name = canonical_tool(name);
    let entry = own_tools(settings.config()).chain([WITHDRAW.clone()]).find(|entry| entry.name == name);
    entry.map_or(ToolProperties::UNKNOWN, |entry| entry.properties)
}

/// The tool that a call names, if its turn holds it.
pub async fn find(call: &Call) -> Result<Arc<Entry>, ToolError> {
    let (name, allowed) = (canonical_tool(&call.request.name), call.tools());
    if let Some(entry) = own_tools(call.config()).find(|entry| entry.name == name) {
        if call.trusted.is_none() {
            allowed.check(&name)?;
        }
        return Ok(entry);
    }
    if name == WITHDRAW.name {
        return Ok(WITHDRAW.clone());
    }
    if name == QUESTION.name && call.turn.id.is_empty() {
        return Ok(QUESTION.clone());
    }
    if name.contains("__") {
        allowed.check(&name)?;
        return Ok(remote::entry(call.toolbox.mcp.find(&call.toolbox.home, &call.settings, &name).await?).into());
    }
    let held: Vec<_> = own_tools(call.config()).filter(|entry| allowed.check(&entry.name).is_ok()).collect();
    let nearest = nearest(&name, held.iter().map(|entry| entry.name.as_str()));
    let hint = nearest.map(|tool| format!("; did you mean {tool}?")).unwrap_or_default();
    Err(ToolError::refused(format!("there is no tool {name:?}{hint}")))
}

pub async fn list(
    toolbox: &Toolbox,
    settings: &Arc<Settings>,
    agent: &Agent,
    allowed: &TurnTools,
    occasion: Option<Occasion>,
) -> ListToolsResponse {
    let listing = toolbox.mcp.list(&toolbox.home, settings, allowed.policy()).await;
    let held = with_remote(settings.config(), listing.tools).filter(|entry| allowed.check(&entry.name).is_ok());
    let suits = |entry: &Arc<Entry>| occasion.is_none_or(entry.suits);
    let switched_off =
        BUILTIN.iter().filter(|entry| suits(entry)).filter_map(|entry| why_off(entry, settings, agent, allowed));
    let switched_off = switched_off.chain(listing.sign_ins).collect();
    let held = held.filter(|entry| suits(entry) && (entry.lacks)(settings, agent).is_none());
    let tools = held.chain(allowed.is_granted(&WITHDRAW.name).then(|| WITHDRAW.clone())).map(|entry| Tool {
        properties: Some(entry.properties.into()),
        name: entry.name.clone(),
        description: entry.description.clone() + &entry.handler.note(settings.config(), agent),
        schema_json: entry.signature.schema().to_string(),
    });
    let partial = !listing.problems.is_empty();
    let (config_version, may_change) = (settings.snapshot.version, listing.has_servers);
    ListToolsResponse { tools: tools.collect(), config_version, partial, switched_off, may_change }
}

/// The line that tells an agent of an ability which it lacks, so that it can say what would give it that.
fn why_off(entry: &Entry, settings: &Settings, agent: &Agent, allowed: &TurnTools) -> Option<String> {
    let (_, ability) = ABILITIES.iter().find(|(tool, _)| *tool == entry.name)?;
    Some(format!("{ability}: {}", remedy(entry, settings, agent, allowed)?))
}

/// What would give an agent a tool that it lacks.
pub fn remedy(entry: &Entry, settings: &Settings, agent: &Agent, allowed: &TurnTools) -> Option<String> {
    let (verdict, name) = (allowed.policy().verdict(&entry.name), &entry.name);
    Some(match verdict.rule {
        _ if verdict.allowed => (entry.lacks)(settings, agent)?,
        ToolRule::TurnLimit => return None,
        ToolRule::Deny => format!("remove {}", verdict.config_path),
        ToolRule::Allow => format!("add {name} to {}", verdict.config_path),
        _ => format!("add {name} to {}.tools.alsoAllow", settings.config().agent_path(&agent.id)),
    })
}

pub async fn explain(toolbox: &Toolbox, settings: &Arc<Settings>, agent: &Agent, room: &str) -> ExplainToolsResponse {
    let config = settings.config();
    let policy = ToolPolicy::new(config, agent).in_room(config, room);
    let source = |config_path: String| Source {
        line: settings.snapshot.document.line_of(&config_path).unwrap_or(0),
        config_path,
    };
    let mut listing = toolbox.mcp.list_all(&toolbox.home, settings, &policy).await;
    let tools = with_remote(config, listing.tools).map(|entry| {
        let (verdict, (tier, tier_path)) =
            (policy.verdict(&entry.name), guildhall_policy::tier_of(config, agent, &entry.name));
        let is_written = settings.snapshot.document.has(&verdict.config_path);
        ToolStanding {
            name: entry.name.clone(),
            allowed: verdict.allowed,
            allowed_by: Some(if is_written { source(verdict.config_path) } else { Source::default() }),
            tier: tiers::to_proto(tier).into(),
            tier_by: Some(tier_path.map(source).unwrap_or_default()),
            conditions: tiers::ToolRules::new(config, agent, &entry.name).paths().map(source).collect(),
        }
    });
    let tools = tools.collect();
    let held = BUILTIN.iter().filter(|entry| policy.allows(&entry.name));
    let mut unusable = Vec::new();
    for (entry, lack) in held.filter_map(|entry| Some((entry, (entry.lacks)(settings, agent)?))) {
        // A key that was never set is a choice. A sandbox that can't be made is a fault.
        let list = if entry.properties.runs_commands { &mut listing.problems } else { &mut unusable };
        list.push(format!("{}: {lack}", entry.name));
    }
    let confinement = policy.allows("exec").then(|| sandbox::probe(&settings.home.workspace(agent)).ok()).flatten();
    unusable.extend(confinement.and_then(|it| it.shortfall).map(|lack| format!("exec: {lack}")));
    ExplainToolsResponse { tools, problems: listing.problems, unusable }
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
        assert!(bytes < 1600, "{bytes}");
    }
}
