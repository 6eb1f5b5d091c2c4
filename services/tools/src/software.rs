//! Which programs and packages an agent's commands find. A command in the real sandbox looks for them.

use std::sync::Arc;

use guildhall_domain::Audience;
use guildhall_proto::common::{ToolCall, ToolStatus};
use guildhall_proto::tools::{InspectSandboxResponse, Software, TrustedCommand};
use serde_json::json;
use tonic::Status;

use crate::call::{Call, placeholder_turn};
use crate::toolbox::Toolbox;
use crate::{catalogue, pipeline};

/// The names travel in the command's environment, whose size the kernel limits.
const MAX_NAME_BYTES: usize = 48_000;
const SECONDS: u32 = 20;

/// Prints a line for each name that is found. It leaves the workspace, whose files would pass for modules.
const PROBE: &str = r#"set -f; cd /usr
for name in $PROGRAMS; do command -v -- "$name" >/dev/null && echo "program $name"; done
[ -z "$MODULES" ] || python3 -c '
import importlib.util, os
for name in os.environ["MODULES"].split():
    try:
        if importlib.util.find_spec(name): print("python", name)
    except Exception: pass
'
[ -z "$PACKAGES" ] || node -e '
for (const name of process.env.PACKAGES.split(" "))
  if ((require.resolve.paths(name) ?? []).some((at) => fs.existsSync(path.join(at, name)))) console.log("node", name)
'
true"#;

pub async fn inspect(
    toolbox: &Arc<Toolbox>,
    agent_id: String,
    skill: String,
    wanted: Software,
) -> Result<InspectSandboxResponse, Status> {
    let lists = [("PROGRAMS", wanted.programs), ("MODULES", wanted.python_modules), ("PACKAGES", wanted.node_packages)];
    let lists = lists.map(|(variable, names)| (variable.to_owned(), names.join(" ")));
    if lists.iter().map(|(_, names)| names.len()).sum::<usize>() > MAX_NAME_BYTES {
        return Err(Status::invalid_argument(format!("ask for at most {MAX_NAME_BYTES} bytes of names at a time")));
    }
    let [has_programs, has_modules, has_packages] = lists.each_ref().map(|(_, names)| !names.is_empty());
    let args = json!({ "command": PROBE, "timeout": SECONDS });
    let asked = ToolCall { name: "exec".to_owned(), arguments_json: args.to_string(), ..ToolCall::default() };
    let mut call = Call::requested(toolbox, None, placeholder_turn(agent_id, Audience::Owner.to_string()), asked)?;
    call.trusted =
        Some(TrustedCommand { env: lists.into_iter().collect(), has_home: true, skill, ..TrustedCommand::default() });

    let failed = |why: String| Status::unavailable(format!("the sandbox could not be looked into: {why}"));
    let exec = catalogue::find(&call).await.map_err(|error| failed(error.to_string()))?;
    let why_off = catalogue::remedy(&exec, &call.settings, call.agent(), &call.tools()).unwrap_or_default();
    if (exec.lacks)(&call.settings, call.agent()).is_some() || !(has_programs || has_modules || has_packages) {
        return Ok(InspectSandboxResponse { found: None, why_off });
    }
    // Python and Node may load what the agent has installed, so that goes in the audit log. The shell alone runs nothing.
    let (status, printed) = if has_modules || has_packages {
        let result = pipeline::execute(call).await?.result.unwrap_or_default();
        (result.status(), result.content)
    } else {
        let output = exec.handler.run(&call, &args).await.map_err(|error| failed(error.to_string()))?;
        (output.status, output.content)
    };
    if status != ToolStatus::Ok {
        return Err(failed(guildhall_text::truncate_start(&printed, 300)));
    }
    let found = |kind: &str| printed.lines().filter_map(|line| line.strip_prefix(kind)).map(str::to_owned).collect();
    let found =
        Software { programs: found("program "), python_modules: found("python "), node_packages: found("node ") };
    Ok(InspectSandboxResponse { found: Some(found), why_off })
}
