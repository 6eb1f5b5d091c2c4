//! `write`.

use guildhall_policy::Mode;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::builtin::changes;
use crate::call::Call;
use crate::files::{Change, Files};
use crate::tool::{Output, Plan, Tool, ToolError};

pub struct Write;

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    path: String,
    content: String,
}

impl Args {
    fn changes(&self, files: &Files) -> Result<Vec<Change>, ToolError> {
        Ok(vec![Change::new(files, &files.given(&self.path, Mode::Write)?, Some(self.content.clone()))?])
    }
}

impl Tool for Write {
    type Args = Args;
    const NAME: &str = "write";
    const DESCRIPTION: &str = "Create or replace a file of your workspace, with any folders above it.";
    const ALIASES: &[(&str, &str)] = &[("file_path", "path")];

    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        changes::plan(call, |files| args.changes(files)).await
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        changes::apply(call, |files| args.changes(files)).await
    }
}
