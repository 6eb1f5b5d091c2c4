//! `config patch` and `config rollback`.

use std::io::{IsTerminal, Read, stdin};
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args};
use guildhall_config::{MAX_CONFIG_BYTES, read_text};
use guildhall_proto::router::{ChangeOptions, ChangeOutcome, ConfigChange, PatchConfigRequest, RollbackConfigRequest};
use guildhall_router::versions::patch_file;
use serde_json::Value;
use tonic::{Request, Status};

use super::findings::{difference_json, difference_text, finding_json, findings_text};
use super::{client, running_router};
use crate::json::{merge, shapes};
use crate::{Cli, Exit, Failure, Outcome, output, progress};

/// Patches wait their turn, and each is synced to disk.
const PATCH_WAIT: Duration = Duration::from_secs(120);

#[derive(Args)]
#[command(group(ArgGroup::new("source").required(true)))]
pub struct PatchArguments {
    /// The patch, as JSON5
    #[arg(group = "source")]
    patch: Option<String>,
    /// Read the patch from a file
    #[arg(long, group = "source")]
    file: Option<PathBuf>,
    /// Read the patch from standard input
    #[arg(long, group = "source")]
    stdin: bool,
    #[command(flatten)]
    approval: Approval,
}

#[derive(Args)]
pub struct Approval {
    /// Go ahead even with a mass removal or a new warning
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    safeguards: Safeguards,
}

impl Approval {
    pub fn despite_warnings(self) -> Self {
        Self { yes: true, ..self }
    }
}

#[derive(Args)]
pub struct RollbackArguments {
    /// The version [default: the last good config before the file's present one]
    version: Option<u64>,
    #[command(flatten)]
    safeguards: Safeguards,
}

#[derive(Args)]
struct Safeguards {
    /// Print the diff, and the routes and permissions that would move; change nothing
    #[arg(long)]
    dry_run: bool,
    /// Refuse unless this version still serves
    #[arg(long, value_name = "VERSION", value_parser = clap::value_parser!(u64).range(1..))]
    base_version: Option<u64>,
}

impl Safeguards {
    fn options(&self) -> ChangeOptions {
        ChangeOptions { base_version: self.base_version.unwrap_or(0), dry_run: self.dry_run, ..Default::default() }
    }
}

pub async fn patch(arguments: PatchArguments, cli: &Cli) -> Outcome {
    let patch = match (arguments.patch, &arguments.file) {
        (Some(patch), _) => patch,
        (None, Some(file)) if !file.exists() => {
            return Err(Failure::cannot(format!("there is no file {}", file.display())));
        }
        (None, Some(file)) => read_text(file)?,
        (None, None) => std::io::read_to_string(stdin().take(MAX_CONFIG_BYTES as u64 + 1))?,
    };
    propose(&patch, &arguments.approval, cli).await
}

/// Applies a patch and prints what it moved. One with concerns needs a yes.
pub async fn propose(patch: &str, approval: &Approval, cli: &Cli) -> Outcome {
    let options = ChangeOptions { confirmed: approval.yes, ..approval.safeguards.options() };
    let mut change = submit(patch, options.clone(), cli).await?;
    if change.outcome() == ChangeOutcome::Unconfirmed && !cli.json && stdin().is_terminal() {
        output::line(details(&change));
        if output::confirm(cli.json, &format!("Careful: {}. Apply it?", change.concerns.join(", and ")))? != Some(true)
        {
            return Err(Failure::refused("nothing was changed"));
        }
        // The yes is for the change that was shown, so it holds only against the same version.
        let options = ChangeOptions { confirmed: true, base_version: change.base_version, ..options };
        change = submit(patch, options, cli).await?;
        output::line(verdict(&change));
        return Ok(exit(&change));
    }
    Ok(report(&change, cli))
}

/// With no router running, it changes the file.
async fn submit(patch: &str, options: ChangeOptions, cli: &Cli) -> Result<ConfigChange, Failure> {
    // Only a router knows the versions.
    let router = if options.base_version > 0 { Some(client(cli)?) } else { running_router(cli).await };
    let Some(mut router) = router else {
        return Ok(patch_file(cli.home(), &cli.env()?, patch, &options).map_err(Status::from)?);
    };
    let mut request = Request::new(PatchConfigRequest { patch: patch.to_owned(), options: Some(options) });
    request.set_timeout(PATCH_WAIT);
    Ok(progress::during("Checking and saving the config", router.patch_config(request))
        .await?
        .into_inner()
        .change
        .unwrap_or_default())
}

pub async fn rollback(arguments: &RollbackArguments, cli: &Cli) -> Outcome {
    let request = RollbackConfigRequest {
        version: arguments.version.unwrap_or(0),
        options: Some(arguments.safeguards.options()),
    };
    let change = progress::during("Checking and saving the config", client(cli)?.rollback_config(request))
        .await?
        .into_inner()
        .change
        .unwrap_or_default();
    Ok(report(&change, cli))
}

fn report(change: &ConfigChange, cli: &Cli) -> Exit {
    cli.show_message(change, change_json, || {
        format!("{}\n\n{}", details(change), verdict(change)).trim_start().to_owned()
    });
    exit(change)
}

shapes! {
    fn outcome_json(router::ConfigChange) {
        outcome, base_version or null, version or null, errors => finding_json, new_warnings => finding_json, concerns,
    }
}

fn change_json(change: &ConfigChange) -> Value {
    merge([difference_json(&change.difference.clone().unwrap_or_default()), outcome_json(change)])
}

fn exit(change: &ConfigChange) -> Exit {
    Exit::fine_if(!matches!(change.outcome(), ChangeOutcome::Invalid | ChangeOutcome::Unconfirmed))
}

fn details(change: &ConfigChange) -> String {
    let difference = change.difference.as_ref().map(difference_text).unwrap_or_default();
    let parts = [difference, findings_text(&change.errors), findings_text(&change.new_warnings)];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn verdict(change: &ConfigChange) -> String {
    let concerns = change.concerns.join(", and ");
    match change.outcome() {
        ChangeOutcome::Applied if change.version == 0 => {
            "The file is changed. No router runs, so it serves from the next start.".to_owned()
        }
        ChangeOutcome::Applied => format!("Version {} serves.", change.version),
        ChangeOutcome::Unchanged => "The config already says this.".to_owned(),
        ChangeOutcome::Previewed if concerns.is_empty() => "A dry run: nothing was changed.".to_owned(),
        ChangeOutcome::Previewed => format!("A dry run: nothing was changed. Careful: {concerns}."),
        ChangeOutcome::Unconfirmed => format!("Nothing was changed, as {concerns}. Add --yes to go ahead."),
        ChangeOutcome::Invalid | ChangeOutcome::Unspecified => {
            "Nothing was changed, as the result would be invalid. Line numbers are those of the result.".to_owned()
        }
    }
}
