//! Faults in the workspaces' files, for `doctor --lint`. This needs no server and writes nothing.

use std::path::PathBuf;
use std::sync::Arc;

use guildhall_config::{Document, Embeddings, Env, Home};
use guildhall_proto::memory::SkillState;
use guildhall_store::Snapshot;

use crate::{View, prompt, skills};

/// Something that an agent's prompt or search will lack.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub code: &'static str,
    pub message: String,
    /// The file at fault, unless it is the config.
    pub file: Option<PathBuf>,
    pub config_path: String,
    pub fix: String,
}

pub fn check_files(home: &Home, document: &Document) -> Vec<Problem> {
    // A skill's requirements are not judged here: this may not be the machine that runs it.
    let snapshot = Arc::new(Snapshot::unstored(document.clone(), Env::default()));
    let mut problems = Vec::new();
    if let Embeddings::Provider(model) = document.config.memory.embeddings()
        && !model.contains('/')
    {
        problems.push(Problem {
            code: "unknown-embeddings",
            message: format!("memory.embeddings is {model:?}, so memory is searched by keywords alone"),
            file: None,
            config_path: "memory.embeddings".to_owned(),
            fix: "write \"local\", \"off\" or \"provider/model\"".to_owned(),
        });
    }
    for view in View::of_each_agent(home, &snapshot) {
        check_agent(&view, &mut problems);
    }
    problems
}

fn check_agent(view: &View, problems: &mut Vec<Problem>) {
    let agent = &view.agent().id;
    let mut add = |code, name: &str, reason: &str, file| {
        let (cause, fix) = reason.rsplit_once("; ").unwrap_or((reason, "fix or remove it"));
        let (message, config_path) = (format!("{agent}: {name} {cause}"), view.config().agent_path(agent));
        problems.push(Problem { code, message, file, config_path, fix: fix.to_owned() });
    };
    for fault in prompt::faults(view) {
        add("prompt-file", &fault.name, &fault.reason, view.locate(&fault.name).ok());
    }
    for path in &view.config().memory.extra_paths {
        if let Err(refusal) = view.locate(path) {
            add("memory-path", "memory.extraPaths:", &refusal.to_string(), None);
        }
    }
    let found = skills::all(view);
    for skill in found.iter().filter(|skill| skill.state == SkillState::Broken) {
        add("broken-skill", &format!("{}:", skill.path), &skill.problem, Some(skill.base_dir.clone()));
    }
    for skill in &found {
        if let Some(fault) = skills::readiness::unread(&skill.manifest) {
            add("broken-skill", &format!("{}:", skill.path), &fault, Some(skill.base_dir.join(&skill.file)));
        }
    }
    for name in skills::listed(view).into_iter().flatten() {
        if !found.iter().any(|skill| skill.manifest.name == *name) {
            let reason = "is in its `skills` but is not installed; put its folder in skills/, or take the name out";
            add("unknown-skill", name, reason, None);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Team;

    #[test]
    fn names_what_a_prompt_would_lack() {
        let codes =
            |team: &Team| check_files(&team.home, &team.snapshot.document).iter().map(|it| it.code).collect::<Vec<_>>();
        assert_eq!(codes(&Team::new("")), [""; 0]);
        let keys = "memory: { embeddings: 'on', extraPaths: ['../x'] }";
        let team = Team::with_defaults("ruleFiles: ['RULES.md'], skills: ['absent']", keys);
        team.write("skills/torn/SKILL.md", "");
        assert_eq!(codes(&team), ["unknown-embeddings", "prompt-file", "memory-path", "broken-skill", "unknown-skill"]);
    }
}
