//! The skill that a command runs as, and the variables that it has from it.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use guildhall_config::Skills;
use guildhall_policy::Mode;
use guildhall_proto::memory::skill_service_client::SkillServiceClient;
use guildhall_proto::memory::{CheckSkillRequest, GetSkillRequest, Skill};
use guildhall_rpc::Role;
use guildhall_workspace::Opened;
use tokio::task::block_in_place;

use super::home::DATA_FOLDERS;
use super::{Args, network};
use crate::call::Call;
use crate::files::Files;
use crate::net::proxy::{Keys, SkillReach};
use crate::plan::shell;
use crate::sandbox::Level;
use crate::tool::ToolError;

const INTERPRETERS: [&str; 5] = ["sh", "bash", "python3", "python", "node"];
const INSTALLERS: [&str; 4] = ["pip install ", "pip3 install ", "npm install -g ", "npm i -g "];

/// A skill at the version that the owner installed.
pub struct Used {
    pub skill: Skill,
    /// The command to run, if it does nothing but start one of the skill's scripts.
    pub script: Option<String>,
    /// Whether that script lies where nothing that it saves in the skill's folder could be taken for one of its modules.
    pub may_keep_data: bool,
    /// Whether it has the skill's own home: it is a script that is given a variable, or it installs packages for one.
    pub is_apart: bool,
    has_hosts: bool,
}

/// What a command has from its skill.
#[derive(Default)]
pub struct Given {
    pub reach: Option<SkillReach>,
    pub stand_ins: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, String>,
    /// The names of the variables that it goes without.
    pub withheld: Vec<String>,
}

pub async fn of(call: &Call, args: &Args, workdir: &str, level: Level) -> Result<Option<Used>, ToolError> {
    if call.host().is_some() || call.trusted.is_some() {
        return Ok(None);
    }
    // A variable such as PYTHONPATH would choose what code runs.
    let plain = args.env.as_ref().is_none_or(|env| env.is_empty()).then(|| args.command.trim().replace(" \\\n", " "));
    let used = |skill: Skill, script: Option<String>, may_keep_data| {
        let has_hosts = network::is_listed(call, level) && !skill.hosts.is_empty();
        let is_apart = call.config().skills.has_own_home(&skill.name, &skill.primary_env);
        Used { skill, script, may_keep_data: may_keep_data && level == Level::OwnRoot, is_apart, has_hosts }
    };
    if let Some(command) = &plain
        && let Some((skill, script, may_keep_data)) = of_script(call, command, workdir).await
    {
        return Ok(Some(used(skill, Some(script), may_keep_data)));
    }
    let Some(name) = &args.skill else { return Ok(None) };
    match get(call, name).await? {
        skill if skill.trusted => {
            let installs =
                |it: &String| INSTALLERS.iter().any(|start| it.starts_with(start)) && shell::words(it).is_some();
            let used = used(skill, None, false);
            // Only scripts run in a skill's own home, so a package that is put there for a skill with none is never found.
            let is_apart = used.is_apart && plain.as_ref().is_some_and(installs) && has_scripts(call, name).await?;
            Ok(Some(Used { is_apart, ..used }))
        }
        Skill { problem, name, .. } if problem.is_empty() => Err(ToolError::refused(format!(
            "the skill {name} has changed since it was installed; an owner must run `guildhall skills trust {name}`"
        ))),
        Skill { problem, name, .. } => Err(ToolError::refused(format!("the skill {name} can't be used: {problem}"))),
    }
}

async fn get(call: &Call, name: &str) -> Result<Skill, ToolError> {
    let request = GetSkillRequest { agent_id: call.turn.agent_id.clone(), name: name.to_owned() };
    let found = SkillServiceClient::new(call.clients().channel(Role::Memory)).get_skill(request).await?;
    Ok(found.into_inner().skill.unwrap_or_default())
}

async fn has_scripts(call: &Call, name: &str) -> Result<bool, ToolError> {
    let request =
        CheckSkillRequest { agent_id: call.turn.agent_id.clone(), name: name.to_owned(), as_confirmed: false };
    let checked = SkillServiceClient::new(call.clients().channel(Role::Memory)).check_skill(request).await?;
    Ok(checked.into_inner().skill.and_then(|skill| skill.needs).is_some_and(|needs| !needs.scripts.is_empty()))
}

/// Any doubt leaves the command an ordinary one.
async fn of_script(call: &Call, command: &str, workdir: &str) -> Option<(Skill, String, bool)> {
    let files = call.files();
    let (script, command) = script(&spelled_plainly(&files, command))?;
    let path = Path::new(workdir).join(script);
    // The shell would follow a link before `..`, where the file tools go by the names alone.
    let path = path.to_str().filter(|_| path.components().all(|part| part != Component::ParentDir))?;
    let real = files.access.resolve(path, Mode::Read).ok()?.path();
    let is_in_skills = files.access.skill_dirs().iter().any(|skills| real.starts_with(&skills.path));
    if !is_in_skills || !matches!(block_in_place(|| files.open(path)), Ok(Some(Opened::File(_)))) {
        return None;
    }
    let skill = get(call, real.to_str()?).await.ok().filter(|it| it.trusted && real.starts_with(&it.base_dir))?;
    let top = real.parent()?.strip_prefix(&skill.base_dir).ok()?.iter().next();
    let may_keep_data = top.is_some_and(|top| DATA_FOLDERS.iter().all(|name| top != *name));
    Some((skill, command, may_keep_data))
}

/// With the real path in place of a script's path under `~`. The links there are any command's to change.
fn spelled_plainly(files: &Files, command: &str) -> String {
    let real = command.split_whitespace().find(|word| word.contains('/')).and_then(|word| {
        let name =
            files.access.spelled_out(Path::new(&word.replacen("$HOME", "~", 1))).filter(|it| it.is_relative())?;
        let real = files.access.resolve(name, Mode::Read).ok()?.path();
        Some((word, format!("'{}'", real.to_str().filter(|real| !real.contains('\''))?)))
    });
    real.map_or_else(|| command.to_owned(), |(word, real)| command.replacen(word, &real, 1))
}

/// The script that a command starts, and the command as it is to be run.
fn script(command: &str) -> Option<(String, String)> {
    let (script, command) = match (shell::words(command)?.as_slice(), command.strip_prefix("uv run ")) {
        // uv would take a project, its settings and its Python from the working folder, which the agent writes.
        ([_, _, script, ..], Some(rest)) => {
            (script.clone(), format!("uv run --no-project --no-config --python \"$(command -v python3)\" {rest}"))
        }
        ([first, script, ..], _) if INTERPRETERS.contains(&first.as_str()) => (script.clone(), command.to_owned()),
        (words, _) => (words.first().filter(|first| first.contains('/'))?.clone(), command.to_owned()),
    };
    (!script.starts_with(['-', '+']) && !script.contains(['*', '?', '[', '='])).then_some((script, command))
}

impl Used {
    /// Only the skill's own script is ever given a value itself.
    pub fn give(&self, call: &Call) -> Result<Given, ToolError> {
        let (Skill { name, primary_env, hosts, .. }, skills) = (&self.skill, &call.config().skills);
        if self.is_apart && self.script.is_none() {
            return Ok(Given::default());
        }
        let holds_keys = self.script.is_some() && skills.entries.get(name).is_some_and(|entry| entry.holds_keys);
        let (mut given, mut keys) = (Given::default(), Keys::new(self.script.is_some()));
        for (variable, secret) in skills.script_env(name, primary_env) {
            if self.has_hosts && !holds_keys && Skills::is_key(variable, primary_env) {
                given.stand_ins.insert(variable.to_owned(), keys.add(call.settings.secret(secret)?));
            } else if self.script.is_some() {
                given.secrets.insert(variable.to_owned(), call.settings.secret(secret)?);
            } else {
                given.withheld.push(variable.to_owned());
            }
        }
        Ok(Given {
            reach: (self.has_hosts || self.is_apart).then(|| SkillReach { hosts: hosts.clone(), keys }),
            ..given
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_script_started_plainly_is_one() {
        for line in ["python3 skills/a/run.py --topic '한글; ok'", "skills/a/run.py", "uv run skills/a/run.py 1"] {
            assert_eq!(script(line).unwrap().0, "skills/a/run.py");
        }
        for line in ["sh -c skills/a/run.sh", "sh skills/a/run.sh; id", "sh skills/a/.*/x", "A=skills/a/x id"]
            .into_iter()
            .chain(["cat skills/a/x", "uv run --with evil skills/a/run.py", "python3"])
        {
            assert_eq!(script(line), None, "{line}");
        }
    }
}
