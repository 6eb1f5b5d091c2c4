//! `models update`.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use guildhall_config::catalogue::{self, Catalogue, Table};
use serde_json::json;

use crate::{Cli, Exit, Failure, Outcome, progress};

/// About ten times the table's size.
const MAX_SOURCE_BYTES: usize = 64 * 1024 * 1024;
const FETCH_TIME: Duration = Duration::from_secs(120);

#[derive(Args)]
pub struct Arguments {
    /// LiteLLM's table of models, as an address or a file
    #[arg(long, default_value = Table::SOURCE_URL)]
    from: String,
    /// Where to write the catalogue [default: data/models.json in the home]
    #[arg(long)]
    to: Option<PathBuf>,
}

pub async fn run(arguments: &Arguments, cli: &Cli) -> Outcome {
    let from = &arguments.from;
    let unusable = |cause: String| format!("the catalogue is as it was, since {from} can't be used: {cause}");
    let source = progress::during("Fetching the table of models", read(from))
        .await
        .map_err(|cause| Failure::cannot(unusable(cause)))?;
    let catalogue = Catalogue::of(Some(cli.home()));
    let old = catalogue.table();
    let new =
        old.updated(&source, catalogue::today().max(old.date)).map_err(|cause| Failure::refused(unusable(cause)))?;

    let path = std::path::absolute(arguments.to.clone().unwrap_or_else(|| cli.home().catalogue_file()))?;
    let write = || {
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder)?;
        // The services may read it at any moment, and as another user.
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(new.to_json()?.as_bytes())?;
        draft.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
        draft.as_file().sync_all()?;
        draft.persist(&path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|cause| Failure::cannot(format!("can't write {}: {cause}", path.display())))?;

    let differing = new.models.iter().filter(|(name, listing)| old.models.get(*name) != Some(listing));
    let (changed, added): (Vec<&String>, Vec<_>) =
        differing.map(|(name, _)| name).partition(|it| old.models.contains_key(*it));
    cli.show(&json!({ "models": new.models.len(), "added": added, "changed": changed }), || {
        let (all, added, changed) = (new.models.len(), added.len(), changed.len());
        format!("The catalogue has {all} models, of which {added} are new and {changed} have changed.")
    });
    Ok(Exit::Fine)
}

async fn read(from: &str) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    if from.starts_with("https://") || from.starts_with("http://") {
        let fetch = async {
            let mut response = reqwest::Client::new().get(from).timeout(FETCH_TIME).send().await?.error_for_status()?;
            while bytes.len() <= MAX_SOURCE_BYTES
                && let Some(chunk) = response.chunk().await?
            {
                bytes.extend_from_slice(&chunk);
            }
            reqwest::Result::Ok(())
        };
        fetch.await.map_err(|error| {
            format!("{}. Download it elsewhere, and name the file with --from", error.without_url())
        })?;
    } else {
        let file = std::fs::File::open(from).map_err(|error| error.to_string())?;
        file.take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    }
    if bytes.len() > MAX_SOURCE_BYTES { Err("it is over the limit of 64 MiB".to_owned()) } else { Ok(bytes) }
}
