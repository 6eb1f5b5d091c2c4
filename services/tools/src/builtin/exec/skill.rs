//! Commands that do nothing but start a script of a skill that the owner installed.

use std::path::{Component, Path};

use guildhall_proto::memory::skill_service_client::SkillServiceClient;
use guildhall_proto::memory::{GetSkillRequest, Skill};
use guildhall_rpc::Role;
use guildhall_workspace::Opened;
use tokio::task::block_in_place;

use super::Args;
use crate::call::Call;
use crate::plan::shell;

const INTERPRETERS: [&str; 5] = ["sh", "bash", "python3", "python", "node"];

/// The skill, if it is at the version that the owner installed. Any doubt leaves the command an ordinary one.
pub async fn trusted(call: &Call, args: &Args) -> Option<Skill> {
    // A variable such as PYTHONPATH would choose what code runs.
    let is_plain = call.host().is_none() && args.env.as_ref().is_none_or(|env| env.is_empty());
    let script = script(&args.command).filter(|_| is_plain)?;
    let path = Path::new(&call.files().workdir(args.workdir.as_deref()).ok()?).join(script);
    // The shell would follow a link before `..`, where the file tools go by the names alone.
    let path = path.to_str().filter(|_| path.components().all(|part| part != Component::ParentDir))?;
    let files = call.files();
    let real = files.access.resolve(path, guildhall_policy::Mode::Read).ok()?.path();
    let is_in_skills = files.access.skill_dirs().iter().any(|skills| real.starts_with(&skills.path));
    if !is_in_skills || !matches!(block_in_place(|| files.open(path)), Ok(Some(Opened::File(_)))) {
        return None;
    }
    let request = GetSkillRequest { agent_id: call.turn.agent_id.clone(), name: real.to_str()?.to_owned() };
    let found = SkillServiceClient::new(call.clients().channel(Role::Memory)).get_skill(request).await.ok()?;
    found.into_inner().skill.filter(|skill| skill.trusted && real.starts_with(&skill.base_dir))
}

fn script(command: &str) -> Option<String> {
    let mut words = shell::words(command.trim())?.into_iter();
    let first = words.next()?;
    let script = if INTERPRETERS.contains(&first.as_str()) { words.next()? } else { first };
    (script.contains('/') && !script.contains(['*', '?', '[', '='])).then_some(script)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_script_started_plainly_is_one() {
        assert_eq!(script("python3 skills/a/run.py --topic '한글; ok'").unwrap(), "skills/a/run.py");
        assert_eq!(script("./skills/a/run.sh").unwrap(), "./skills/a/run.sh");
        for line in
            ["sh -c skills/a/run.sh", "sh skills/a/run.sh; id", "sh skills/a/.*/x", "A=skills/a/x id", "cat skills/a/x"]
        {
            assert_eq!(script(line), None, "{line}");
        }
    }
}
