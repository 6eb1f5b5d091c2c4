//! Shows the import's patch, and applies it only if the person accepts it.

use std::io::{IsTerminal, stdin};

use guildhall_proto::router::{ChangeOptions, ChangeOutcome, ConfigChange, ConfigDifference};
use guildhall_report::Finding;
use guildhall_router::versions::patch_file;
use tonic::Status;

use super::home::{HAND_OFF_PATCH, PATCH};
use super::summary::worth_telling;
use crate::commands::config::findings::{difference_text, findings_text};
use crate::{Cli, Failure, output};

pub enum Verdict {
    Applied,
    /// It waits in the home for this command.
    Waiting(String),
}

pub fn review(patch: &str, is_accepted: bool, cli: &Cli) -> Result<Verdict, Failure> {
    let (home, env) = (cli.home(), cli.env()?);
    // The home is new, so a router that answers at the usual address is another team's. Only the file is changed.
    let submit = |dry_run| -> Result<ConfigChange, Failure> {
        let options = ChangeOptions { dry_run, confirmed: true, ..ChangeOptions::default() };
        Ok(patch_file(home, &env, patch, &options).map_err(Status::from)?)
    };
    let preview = submit(true)?;
    let is_valid = preview.outcome() != ChangeOutcome::Invalid;
    let asks = !is_accepted && !cli.json && stdin().is_terminal();
    if !cli.json {
        // The patch says what the diff would, and also why.
        let moves = ConfigDifference { diff: patch.to_owned(), ..preview.difference.clone().unwrap_or_default() };
        let warnings: Vec<Finding> = preview.new_warnings.iter().cloned().map(Into::into).collect();
        let parts = [
            (asks || is_accepted).then(|| difference_text(&moves)),
            (!is_valid).then(|| findings_text(&preview.errors)),
            // After an acceptance, they are among the findings that follow.
            worth_telling(&warnings).filter(|_| !is_accepted).map(|text| format!("With the patch applied:\n{text}")),
        ];
        parts.into_iter().flatten().for_each(|part| output::line(format!("{part}\n")));
    }
    let is_wanted = is_valid && (is_accepted || output::confirm(!asks, "Apply this patch?")? == Some(true));
    if is_wanted && submit(false)?.outcome() == ChangeOutcome::Applied {
        // Applied later, either would undo what has been changed since.
        for name in [PATCH, HAND_OFF_PATCH] {
            std::fs::remove_file(home.root().join(name)).ok();
        }
        return Ok(Verdict::Applied);
    }
    let file = home.root().join(PATCH).display().to_string();
    let is_plain = file.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte));
    let file = if is_plain { file } else { format!("'{}'", file.replace('\'', r"'\''")) };
    let yes = if preview.concerns.is_empty() { "" } else { " --yes" };
    Ok(Verdict::Waiting(format!("{} config patch --file {file}{yes}", cli.own_name())))
}
