//! Which tools an agent has, and which of them wait for a person.

use axum::Form;
use guildhall_config::{Agent, Config};
use guildhall_domain::tool::canonical_tool;
use guildhall_policy::{ToolPolicy, tier_of};
use guildhall_proto::tools::{ExplainToolsRequest, ExplainToolsResponse, Source, Tier, ToolStanding};
use guildhall_report::CONFIG_FILE;
use tonic::Status;

use super::{find, frame};
use crate::fields::Fields;
use crate::pages::settings::draft::{Draft, of_agent};
use crate::pages::settings::review;
use crate::reader::{phrase_for, t};
use crate::ui::*;
use crate::visit::{Visit, ask};

const FIELD: &str = "tool.";
const OFF: &str = "off";

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let agent = find(&visit, &query.get("agent"))?;
    let request = ExplainToolsRequest { agent_id: agent.id.clone(), ..Default::default() };
    let explained = ask(visit.clients.tools().explain_tools(request)).await;
    Ok(frame(&visit, &agent.id, "/agents/tools", panel(explained.map(|explained| view(agent, &explained)))))
}

fn view(agent: &Agent, explained: &ExplainToolsResponse) -> Html {
    let problems: Html = explained.problems.iter().map(|problem| notice(Tone::Warn, ticked(problem))).collect();
    let unusable = list(explained.unusable.iter().map(|lack| ticked(lack)));
    let (held, others): (Vec<&ToolStanding>, Vec<_>) = explained.tools.iter().partition(|tool| tool.allowed);
    let mut choices = sheet("/agents/tools").in_rows().hidden("agent", &agent.id);
    for (title, tools) in [(t!("tools-held"), &held), (t!("tools-not-allowed"), &others)] {
        if !tools.is_empty() {
            choices = tools.iter().fold(choices.heading(title), |form, tool| choice(form, tool));
        }
    }
    let rules = explained.tools.iter().map(|tool| {
        let conditions = list(tool.conditions.iter().map(|condition| source(Some(condition))));
        let tier_by = tool.allowed.then(|| source(tool.tier_by.as_ref()));
        row![strong(&tool.name), source(tool.allowed_by.as_ref()), tier_by, conditions]
    });
    html![
        problems,
        folded(t!("tools-lacking", count = explained.unusable.len()), unusable),
        choices.review(),
        folded(t!("tool-rules"), table([t!("tool"), t!("allowed-by"), t!("tier-set-by"), t!("further-rules")], rules)),
    ]
}

fn choice(form: FormView, tool: &ToolStanding) -> FormView {
    let options = vec![
        (OFF, t!("tier-off")),
        ("green", t!("tier-green")),
        ("yellow", t!("tier-yellow")),
        ("red", t!("tier-red")),
    ];
    let chosen = match tool.tier() {
        _ if !tool.allowed => OFF,
        Tier::Green => "green",
        Tier::Yellow => "yellow",
        _ => "red",
    };
    let form = form.select(&format!("{FIELD}{}", tool.name), tool.name.clone(), options, chosen);
    form.help(phrase_for("does", &tool.name).unwrap_or_default())
}

fn source(source: Option<&Source>) -> Html {
    let key = source.map(|source| location(&source.config_path, CONFIG_FILE, (source.line > 0).then_some(source.line)));
    aside(Html::from(key).or(html![t!("built-in-default")]))
}

pub async fn change(visit: Visit, Form(fields): Form<Fields>) -> Shown {
    let (config, mut draft, agent) = (visit.config(), Draft::of(&visit), find(&visit, &fields.get("agent"))?);
    let written = |key: &str| {
        let keys = of_agent(&agent.id, &["tools", key]);
        draft.get(&keys).is_array().then(|| draft.texts(&keys))
    };
    let mut before = agent.clone();
    let tools = &mut before.tools;
    (tools.allow, tools.also_allow, tools.deny) =
        (written("allow"), written("alsoAllow"), written("deny").unwrap_or_default());
    let (mut after, team_additions) = (before.clone(), draft.texts(&["tools", "alsoAllow"]));
    let changes = fields.changes_under(FIELD);
    for (tool, _) in changes.iter().filter(|(_, choice)| choice == OFF) {
        take_away(config, &mut after, tool);
    }
    let tiered =
        |(tool, choice): &(String, String)| Some((tool.clone(), serde_json::from_value(choice.as_str().into()).ok()?));
    let given: Vec<(String, guildhall_config::Tier)> = changes.iter().filter_map(tiered).collect();
    for (tool, _) in &given {
        give(config, &mut after, tool, &team_additions)?;
    }
    // A tool with no tier may take another's, which this form can change too. So each is looked at a second time.
    for (tool, tier) in given.iter().chain(&given) {
        if tier_of(config, &after, tool).0 != *tier {
            after.tools.tiers.insert(tool.clone(), *tier);
            draft.set(&of_agent(&agent.id, &["tools", "tiers", tool]), fields.get(&format!("{FIELD}{tool}")));
        }
    }
    let lists =
        |agent: Agent| [agent.tools.allow, agent.tools.also_allow, Some(agent.tools.deny).filter(|it| !it.is_empty())];
    for ((key, before), after) in ["allow", "alsoAllow", "deny"].into_iter().zip(lists(before)).zip(lists(after)) {
        if before != after {
            draft.set(&of_agent(&agent.id, &["tools", key]), after);
        }
    }
    review::of_patch(&visit, draft.into_patch(), &href("/agents/tools", &[("agent", &agent.id)])).await
}

/// Takes the tool out of the agent's own lists, and denies it only if a profile or a group still gives it.
fn take_away(config: &Config, agent: &mut Agent, tool: &str) {
    for entries in [&mut agent.tools.allow, &mut agent.tools.also_allow].into_iter().flatten() {
        entries.retain(|entry| canonical_tool(entry) != tool);
    }
    if ToolPolicy::new(config, agent).allows(tool) {
        agent.tools.deny.push(tool.to_owned());
    }
}

/// An agent's own `alsoAllow` replaces the team's, so a new one starts with `team_additions`.
fn give(config: &Config, agent: &mut Agent, tool: &str, team_additions: &[String]) -> Result<(), Status> {
    agent.tools.deny.retain(|entry| canonical_tool(entry) != tool);
    if !ToolPolicy::new(config, agent).allows(tool) {
        let has_profile = agent.tools.profile.or(config.tools.profile).is_some();
        // Under a profile, `allow` only narrows.
        let entries = match &mut agent.tools.allow {
            Some(allow) if !has_profile => allow,
            Some(_) => agent.tools.also_allow.get_or_insert_default(),
            None => agent.tools.also_allow.get_or_insert_with(|| team_additions.to_vec()),
        };
        entries.push(tool.to_owned());
    }
    let verdict = ToolPolicy::new(config, agent).verdict(tool);
    if verdict.allowed {
        return Ok(());
    }
    Err(Status::failed_precondition(t!("tool-kept-off", tool = tool, key = verdict.config_path)))
}
