//! `persona`: the one way for an agent to change its own name or rules. An owner approves each change, as a diff.

use std::path::Path;

use guildhall_policy::audiences::may_read_config;
use guildhall_workspace::{FileError, Folder, WriteLock};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::task::block_in_place;

use super::{edit, gateway};
use crate::call::Call;
use crate::files::file_error;
use crate::plan::TierReason;
use crate::tool::{Occasion, Output, Plan, Tool, ToolError};

pub struct Persona;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Args {
    /// Your new name
    #[schemars(length(min = 1, max = 64))]
    name: Option<String>,
    /// Default: SOUL.md
    file: Option<File>,
    /// Text that is in the file exactly once. Leave it out to add to the file
    #[schemars(length(min = 1))]
    old_text: Option<String>,
    new_text: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
enum File {
    #[serde(rename = "SOUL.md")]
    Soul,
    #[serde(rename = "AGENTS.md")]
    Agents,
    #[serde(rename = "IDENTITY.md")]
    Identity,
}

impl Args {
    fn path(&self) -> &'static str {
        match self.file {
            None | Some(File::Soul) => "SOUL.md",
            Some(File::Agents) => "AGENTS.md",
            Some(File::Identity) => "IDENTITY.md",
        }
    }

    /// The file's new text, if the call changes the file.
    fn rewritten(&self, call: &Call) -> Result<Option<String>, ToolError> {
        let (files, path) = (call.files(), self.path());
        let before = if files.bytes(path)?.is_some() { files.text(path)? } else { String::new() };
        match (&self.old_text, self.new_text.as_deref()) {
            (None, None) => Ok(None),
            (None, Some(more)) => Ok(Some(format!("{}\n{}\n", before.trim_end(), more.trim()).trim_start().to_owned())),
            (Some(old), new) => edit::replace(&before, old, new.unwrap_or_default())
                .map(Some)
                .map_err(|why| ToolError::failed(format!("oldText {why} {path}; give text that is there once"))),
        }
    }

    async fn rename(&self, call: &Call, dry_run: bool) -> Result<(), ToolError> {
        let Some(name) = &self.name else { return Ok(()) };
        let mut agent = json!({ "identity": { "name": name } });
        if call.agent().name.is_some() {
            agent["name"] = json!(name);
        }
        let patch = json!({ "agents": { "list": { &call.agent().id: agent } } });
        gateway::patch(call, Some(patch.to_string()), None, dry_run).await.map(drop)
    }
}

impl Tool for Persona {
    type Args = Args;
    const NAME: &str = "persona";
    const DESCRIPTION: &str = "Change your name, your manner or your standing rules, when your owner asks. They approve \
        the change, so put all of it in one call.";

    fn suits(occasion: Occasion) -> bool {
        occasion.is_owners_own
    }

    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        if !may_read_config(call.config(), &call.audience, &call.turn) {
            return Err(ToolError::refused("only an owner can have your persona changed, in private"));
        }
        if block_in_place(|| args.rewritten(call))?.is_none() && args.name.is_none() {
            return Err(ToolError::refused("give name or newText"));
        }
        args.rename(call, true).await?;
        Ok(Plan::always_ask(vec![TierReason::PersonaChange]))
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        let (home, path) = (&call.toolbox.home, args.path());
        let workspace = home.workspace(call.agent());
        let failed = |error: FileError| file_error(path, error);
        block_in_place(|| {
            let _lock = WriteLock::on(home, [workspace.join(path)]).map_err(|error| failed(error.into()))?;
            let Some(text) = args.rewritten(call)? else { return Ok(()) };
            std::fs::create_dir_all(&workspace).map_err(|error| failed(error.into()))?;
            Folder::open(&workspace).and_then(|root| root.replace(Path::new(path), text.as_bytes())).map_err(failed)
        })?;
        args.rename(call, false).await?;
        Ok(Output::text("Changed. It holds from your next turn on."))
    }
}
