//! How a skill is printed.

use guildhall_proto::memory::{Skill, SkillState};
use serde_json::{Value, json};

use crate::json::{merge, shapes};

shapes! {
    fn fields_json(memory::Skill) {
        name, description, path, version, state, problem or null, triggers, trusted, hosts, lacks,
        needs { scripts, programs, python_packages, node_packages, variables, given_variables, hosts },
    }
}

pub fn skill_json(agent: &str, skill: &Skill) -> Value {
    merge([json!({ "agent": agent }), fields_json(skill)])
}

pub fn short_version(skill: &Skill) -> String {
    format!("{:.12}", skill.version)
}

/// All that a person should know before they trust a skill. `more` are further facts about it.
pub fn summary(skill: &Skill, more: &[(&str, &str)]) -> String {
    let needs = skill.needs.clone().unwrap_or_default();
    let mut hosts: Vec<&str> = skill.hosts.iter().map(String::as_str).collect();
    hosts.extend(hosts.is_empty().then_some("no host"));
    let about = [
        ("Name", skill.name.as_str()),
        ("About", &skill.description),
        ("Folder", &skill.base_dir),
        ("Version", &skill.version),
    ];
    let lists = [
        ("Triggers", skill.triggers.join(", ")),
        ("Scripts", needs.scripts.join(", ")),
        ("Programs", needs.programs.join(", ")),
        ("Python", needs.python_packages.join(", ")),
        ("Node", needs.node_packages.join(", ")),
        ("Variables", needs.variables.join(", ")),
        ("Is given", needs.given_variables.join(", ")),
        ("Reaches", hosts.join(", ")),
        ("State", crate::output::word(skill.state().as_str_name())),
    ];
    let facts =
        about.into_iter().chain(more.iter().copied()).chain(lists.iter().map(|(label, fact)| (*label, fact.as_str())));
    let facts = facts.chain(problems(skill).into_iter().map(|problem| ("Problem", problem)));
    facts.filter(|(_, fact)| !fact.is_empty()).map(|(label, fact)| format!("{label:<11}{fact}\n")).collect()
}

pub fn problems(skill: &Skill) -> Vec<&str> {
    let all = if skill.lacks.is_empty() { std::slice::from_ref(&skill.problem) } else { &skill.lacks };
    all.iter().map(String::as_str).filter(|problem| !problem.is_empty()).collect()
}

/// What follows the news that a skill is installed or trusted.
pub fn outcome(skill: &Skill) -> &'static str {
    if skill.state() == SkillState::Ready { "" } else { " It can't run yet; `guildhall skills list` says why." }
}
