//! `apply_patch`. Every file's new text is worked out before any is written, so a patch that does not fit changes nothing.

mod patch;

use guildhall_policy::Mode;
use schemars::JsonSchema;
use serde::Deserialize;

use self::patch::Step;
use crate::builtin::changes;
use crate::call::Call;
use crate::files::{Change, Files};
use crate::tool::{Output, Plan, Tool, ToolError};

/// The new texts of all of a patch's files are held at once.
const MAX_TOTAL_BYTES: usize = 32 << 20;

pub struct ApplyPatch;

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    input: String,
}

impl Args {
    fn changes(&self, files: &Files) -> Result<Vec<Change>, ToolError> {
        let mut changes: Vec<Change> = Vec::new();
        let fresh = |path: &str, text: String| match files.bytes(path)? {
            None => Change::new(files, path, Some(text)),
            Some(_) => Err(ToolError::failed(format!("{path} exists already; update it instead"))),
        };
        for (path, step) in patch::parse(&self.input).map_err(ToolError::Failed)? {
            let path = &files.given(path, Mode::Write)?;
            let removal = Change::new(files, path, None)?;
            match step {
                Step::Add(text) => changes.push(fresh(path, text)?),
                Step::Delete => changes.push(files.existing(path).map(|_| removal)?),
                Step::Update { move_to, hunks } => {
                    let text = patch::apply(&files.text(path)?, &hunks);
                    let text = text.map_err(|why| ToolError::failed(format!("{path}: {why}")))?;
                    match move_to {
                        Some(new_path) => changes.extend([fresh(&files.given(new_path, Mode::Write)?, text)?, removal]),
                        None => changes.push(Change::new(files, path, Some(text))?),
                    }
                }
            }
            if changes.iter().flat_map(|change| &change.content).map(String::len).sum::<usize>() > MAX_TOTAL_BYTES {
                return Err(ToolError::refused("the patch's files come to over 32 MiB; patch fewer at a time"));
            }
        }
        match changes.iter().enumerate().find(|(at, change)| changes[..*at].iter().any(|it| it.path == change.path)) {
            Some((_, twice)) => Err(ToolError::failed(format!("{} is in the patch twice; join its parts", twice.path))),
            None => Ok(changes),
        }
    }
}

impl Tool for ApplyPatch {
    type Args = Args;
    const NAME: &str = "apply_patch";
    const DESCRIPTION: &str = "Change several files at once. Between the lines `*** Begin Patch` and `*** End Patch`: \
        `*** Add File: PATH` and its +lines; `*** Delete File: PATH`; or `*** Update File: PATH`, an optional \
        `*** Move to: PATH`, and hunks that open with `@@` and hold context, -old and +new lines.";
    const ALIASES: &[(&str, &str)] = &[("patch", "input")];

    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        changes::plan(call, |files| args.changes(files)).await
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        changes::apply(call, |files| args.changes(files)).await
    }
}
