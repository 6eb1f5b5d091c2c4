//! Agents that nothing reaches, and folders that they share by accident.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use guildhall_config::{Agent, BotAccount, Config, Home};

use super::finding::{self, Finding};

/// Stands for the home, whose real place lint does not need to know.
const HOME: &str = "/~/~/~/~/home";

/// `answering` has the agents that some chat message is for.
pub(super) fn check(config: &Config, answering: &HashSet<String>, in_workflows: &[String]) -> Vec<Finding> {
    let mut findings = unreachable(config, answering, in_workflows);
    findings.extend(shared_workspaces(config));
    if config.agents.list.is_empty() {
        findings.push(finding::warning(
            "no-agents",
            "agents.list",
            "there is no agent, so nobody answers",
            "add { id: \"NAME\" } to agents.list",
        ));
    }
    findings
}

pub(super) fn has_chat(config: &Config) -> bool {
    config.channels.accounts().iter().any(BotAccount::is_enabled)
}

/// What starts this agent's turns with no person there, if anything does.
pub(super) fn unattended_work(config: &Config, agent: &Agent, in_workflows: &[String]) -> Option<String> {
    let is_default = config.default_agent().is_some_and(|default| default.id == agent.id);
    let mut jobs = config.cron.jobs.iter().filter(|job| job.enabled != Some(false) && job.message.is_some());
    let job = jobs.find(|job| job.agent_id.as_ref().map_or(is_default, |id| *id == agent.id));
    let webhook = config.webhooks.iter().find(|(_, hook)| hook.agent(config).is_some_and(|it| it.id == agent.id));
    job.map(|job| format!("the job {}", job.id))
        .or_else(|| webhook.map(|(name, _)| format!("the webhook {name}")))
        .or_else(|| config.heartbeat(agent).map(|_| "its heartbeat".to_owned()))
        .or_else(|| in_workflows.contains(&agent.id).then(|| "a workflow".to_owned()))
}

/// The API reaches every agent, so a team with no bot has no finding.
fn unreachable(config: &Config, answering: &HashSet<String>, in_workflows: &[String]) -> Vec<Finding> {
    if !has_chat(config) {
        return Vec::new();
    }
    let (agents, tasks) = (&config.agents.list, &config.tasks);
    let with_role: Vec<&str> = [&tasks.verifier, &tasks.cross_checker, &tasks.planner]
        .into_iter()
        .flatten()
        .map(String::as_str)
        .chain(config.applications().map(|application| application.agent()))
        .collect();
    let starts_itself = |agent: &&Agent| {
        agent.default
            || answering.contains(&agent.id)
            || with_role.contains(&agent.id.as_str())
            || unattended_work(config, agent, in_workflows).is_some()
    };
    let (mut waiting, mut rest): (Vec<&Agent>, Vec<&Agent>) = agents.iter().partition(starts_itself);
    while let Some(from) = waiting.pop() {
        let is_reached = |to: &mut &Agent| config.edge(&from.id, &to.id).is_some() || config.may_spawn(from, &to.id);
        waiting.extend(rest.extract_if(.., is_reached));
    }
    let findings = rest.into_iter().map(|Agent { id, .. }| {
        let message = format!("no chat message, hand-off or schedule reaches {id}");
        let fix =
            format!("bind it to a bot or room, or add {{ from: \"AGENT\", to: {id:?} }} to tools.agentToAgent.edges");
        finding::warning("unreachable-agent", config.agent_path(id), message, fix)
    });
    findings.collect()
}

fn shared_workspaces(config: &Config) -> Vec<Finding> {
    let (home, agents) = (Home::new(HOME), &config.agents.list);
    let workspaces: Vec<PathBuf> = agents.iter().map(|agent| plain(&home.workspace(agent))).collect();
    let mut findings = Vec::new();
    for (index, (agent, own)) in agents.iter().zip(&workspaces).enumerate() {
        let (id, path) = (&agent.id, format!("agents.list[{index}]"));
        let overlaps =
            |(at, other): &(usize, &PathBuf)| if *other == own { *at < index } else { other.starts_with(own) };
        let message = match workspaces.iter().enumerate().find(overlaps) {
            _ if home.root().starts_with(own) => {
                Some(format!("the workspace of {id} holds the whole home, so it can read .env"))
            }
            Some((at, other)) if other == own => Some(format!(
                "{} and {id} have one workspace, so each reads the other's persona and notes",
                agents[at].id
            )),
            Some((at, _)) => {
                Some(format!("the workspace of {id} holds that of {}, so it can read and rewrite it", agents[at].id))
            }
            None => None,
        };
        let fix = "give each agent a folder of its own, and share files through sharedFolders";
        findings.extend(
            message.map(|message| finding::warning("shared-workspace", format!("{path}.workspace"), message, fix)),
        );
        for (name, folder) in config.shared_folders(agent) {
            let shared = plain(&home.root().join(&folder.path));
            let Some(inside) = workspaces.iter().position(|workspace| workspace.starts_with(&shared)) else { continue };
            let owner = if agent.shared_folders.contains_key(name) { &path } else { "agents.defaults" };
            let message = format!(
                "the shared folder {name} holds the workspace of {}, with its private notes",
                agents[inside].id
            );
            findings.push(finding::warning(
                "shared-workspace",
                format!("{owner}.sharedFolders.{name}"),
                message,
                "share a folder outside the workspaces",
            ));
        }
    }
    findings
}

/// With `.` and `..` worked out.
fn plain(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, component| {
        match component {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
        plain
    })
}
