//! `skills install`: fetches a skill, shows what it needs and may reach, and has the memory service write it.

mod source;
mod unpack;

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use guildhall_git::Remote;
use guildhall_proto::memory::{InstallSkillRequest, SkillFile};
use serde_json::json;
use url::Url;

use self::source::Source;
use self::unpack::Tree;
use super::skill::{outcome, short_version, skill_json, summary};
use super::{AgentArgument, skill_client};
use crate::json::merge;
use crate::{Cli, Exit, Failure, Outcome, output, progress};

const MAX_DOWNLOAD_BYTES: u64 = 256 << 20;
/// The repository's last commit, and the archive that is made of it.
const MAX_GIT_BYTES: u64 = 1 << 30;
const FETCH_TIME: Duration = Duration::from_mins(5);
const LEAST_PIN_CHARS: usize = 12;

#[derive(Args)]
pub struct Arguments {
    /// A git address, also of a folder or branch as a browser shows it; a zip or tar.gz, by path or address; or a folder
    source: String,
    /// The skill's folder, where the source has several skills
    #[arg(long)]
    path: Option<PathBuf>,
    /// The branch, tag or commit of a git source
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// Refuse any version but this one: its hash, or at least the first 12 characters
    #[arg(long, value_name = "VERSION")]
    pin: Option<String>,
    /// Take the place of another version, and of any file that was added to its folder
    #[arg(long)]
    replace: bool,
    /// Trust it with its hosts without being asked
    #[arg(long, short)]
    yes: bool,
    /// Only show what it needs and may reach
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    #[command(flatten)]
    agent: AgentArgument,
}

pub async fn run(arguments: Arguments, cli: &Cli) -> Outcome {
    let (agent_id, mut client) = (arguments.agent.one(cli)?, skill_client(cli)?);
    let (folder, files, commit) = progress::during("Fetching the skill", fetch(&arguments, cli)).await?;
    let request = InstallSkillRequest { agent_id, folder, files, validate_only: true, replace: arguments.replace };
    let trial = progress::during("Reading the skill", client.install_skill(request.clone())).await?.into_inner();
    let skill = trial.skill.unwrap_or_default();
    if let Some(pin) = arguments.pin.filter(|pin| pin.len() < LEAST_PIN_CHARS || !skill.version.starts_with(pin)) {
        return Err(Failure::refused(format!(
            "{} is at {}, and --pin is {pin}; nothing was installed",
            skill.name, skill.version
        )));
    }
    let agent_id = request.agent_id.clone();
    let report =
        |skill, installed| merge([skill_json(&agent_id, skill), json!({ "commit": commit, "installed": installed })]);
    if !cli.json {
        output::line(summary(&skill, &[("Commit", commit.as_deref().unwrap_or_default())]));
    }
    let refusal = if trial.replaces && !arguments.replace {
        Some(format!("{} is there already, with other files; give --replace to lose them", skill.path))
    } else if arguments.yes || arguments.dry_run {
        None
    } else {
        match output::confirm(cli.json, &format!("Install it for {agent_id}, and trust its scripts and hosts?"))? {
            Some(is_confirmed) => (!is_confirmed).then(|| "nothing was installed".to_owned()),
            None => Some("nothing was installed, since nobody is here to ask; give --yes to install it".to_owned()),
        }
    };
    if refusal.is_some() || arguments.dry_run {
        if cli.json {
            output::json(&report(&skill, false));
        }
        return refusal.map_or(Ok(Exit::Fine), |why| Err(Failure::refused(why)));
    }
    let installed = client.install_skill(InstallSkillRequest { validate_only: false, ..request });
    let installed = progress::during("Installing the skill", installed).await?;
    let skill = installed.into_inner().skill.unwrap_or_default();
    cli.show(&report(&skill, true), || {
        format!("{} is installed for {agent_id} at {}.{}", skill.name, short_version(&skill), outcome(&skill))
    });
    Ok(Exit::Fine)
}

/// The name of the skill's folder, its files, and the commit that they are from.
async fn fetch(arguments: &Arguments, cli: &Cli) -> Result<(String, Vec<SkillFile>, Option<String>), Failure> {
    let source = Source::parse(&arguments.source)?;
    let (mut name, mut commit) = (source.name(), None);
    let tree = match (source, &arguments.reference) {
        (Source::Git { place, .. }, Some(_)) if !place.is_empty() => {
            return Err(Failure::cannot("the address names a branch already; leave out --ref"));
        }
        (Source::Git { repository, place }, reference) => {
            let mut remote = Remote::new(cli.home(), &cli.env()?, &repository, None);
            remote.time_limit = FETCH_TIME;
            let export = guildhall_git::export(&remote, reference.as_ref().unwrap_or(&place), MAX_GIT_BYTES).await;
            let export = export.map_err(|why| {
                Failure::cannot(format!("{why}. Check the address, or clone it yourself and install the folder"))
            })?;
            name = export.folder.rsplit('/').find(|it| !it.is_empty()).map_or(name, str::to_owned);
            commit = Some(export.commit);
            Tree::Archive(export.tar)
        }
        (_, Some(_)) => {
            return Err(Failure::cannot("--ref is for a git address; write a local repository as file:///PATH"));
        }
        (Source::Folder(folder), None) => Tree::Folder(folder),
        (Source::Archive(file), None) => Tree::Archive(File::open(file)?),
        (Source::Download(url), None) => Tree::Archive(download(url).await?),
    };
    let (folder, files) = unpack::skill(&tree, arguments.path.as_deref())
        .map_err(|why| Failure::refused(format!("nothing was installed from {name}: {why}")))?;
    Ok((folder.file_name().map_or(name, |it| it.to_string_lossy().into_owned()), files, commit))
}

async fn download(url: Url) -> Result<File, Failure> {
    // An address may hold a token.
    let failed = |error: reqwest::Error| {
        Failure::cannot(format!(
            "the download failed: {}. Fetch it yourself, and install the file",
            error.without_url()
        ))
    };
    let sent = reqwest::Client::new().get(url).header("user-agent", "guildhall").timeout(FETCH_TIME).send().await;
    let mut response = sent.and_then(reqwest::Response::error_for_status).map_err(failed)?;
    let (mut file, mut bytes) = (tempfile::tempfile()?, 0);
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        bytes += chunk.len() as u64;
        if bytes > MAX_DOWNLOAD_BYTES {
            return Err(Failure::refused("the download is over 256 MiB; give an archive of the skill alone"));
        }
        file.write_all(&chunk)?;
    }
    Ok(file)
}
