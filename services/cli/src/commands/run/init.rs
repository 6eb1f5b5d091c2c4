//! `guildhall init`. It adds what is missing and never replaces a file.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use clap::Args;
use clap::builder::PossibleValuesParser;
use guildhall_config::{Env, Home};
use include_dir::{Dir, DirEntry, include_dir};
use serde_json::json;

use crate::{Cli, Exit, Failure, Outcome};

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../setup/templates");

const DEFAULT_TEMPLATE: &str = "solo";
/// A template's lines for `.env`.
const TEMPLATE_ENV: &str = "env";
/// A template that has this gets the host's zone in its place.
const TEMPLATE_ZONE: &str = "userTimezone: \"UTC\"";
const SECRETS: [&str; 2] = ["GUILDHALL_TOKEN", "GUILDHALL_REDIS_PASSWORD"];
const PROVIDER_KEYS: &str = "\
# Set one of these, and every agent with no `model` of its own uses it.
#ANTHROPIC_API_KEY=
#OPENAI_API_KEY=
#GEMINI_API_KEY=
#OPENROUTER_API_KEY=
# `guildhall models list` shows the other providers, such as DeepSeek, Kimi and Upstage.
# Or a model of your own. From a container, this computer is http://host.docker.internal:11434.
#OLLAMA_HOST=http://127.0.0.1:11434
#OLLAMA_MODEL=
";

#[derive(Args)]
pub struct Arguments {
    /// The team to start from [default: solo]
    #[arg(long, value_parser = PossibleValuesParser::new(TEMPLATES.dirs().filter_map(|team| team.path().to_str())))]
    template: Option<String>,
}

pub fn run(arguments: &Arguments, cli: &Cli) -> Outcome {
    let home = cli.home();
    let root = home.root().display();
    if arguments.template.is_some() && home.config_file().exists() {
        return Err(Failure::refused(format!(
            "{root} already has a config, which a template never replaces. Move it away, or set GUILDHALL_HOME to a new folder."
        )));
    }
    let created = prepare(home, arguments.template.as_deref())?;
    // Under compose, the container's path would mean nothing to the person who reads this.
    let (root, start) =
        cli.env()?.get("GUILDHALL_HOST_HOME").map_or((root.to_string(), "guildhall up"), |it| (it, "make up"));
    cli.show(&json!({ "home": home.root(), "created": created }), || {
        if created {
            format!("Wrote a home in {root}.\nPut a provider's key in its .env, then run `{start}`.")
        } else {
            format!("{root} is ready.")
        }
    });
    Ok(Exit::Fine)
}

/// Gives a home its secrets and, unless it has a config, a template. Returns whether it wrote the template.
pub fn prepare(home: &Home, template: Option<&str>) -> Result<bool, Failure> {
    let name = template.unwrap_or(DEFAULT_TEMPLATE);
    let template = TEMPLATES.get_dir(name).ok_or_else(|| Failure::cannot(format!("there is no template `{name}`")))?;
    let template = (!home.config_file().exists()).then_some(template);
    let env = Env::load(home)?;
    write(home, &env, template).map_err(|error| {
        let root = home.root().display();
        Failure::cannot(format!("can't write to {root}: {error}. Set GUILDHALL_HOME to a folder of yours."))
    })?;
    Ok(template.is_some())
}

/// 256 random bits, as text that needs no quoting anywhere.
pub fn new_secret() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

fn write(home: &Home, env: &Env, template: Option<&Dir<'_>>) -> io::Result<()> {
    for folder in [home.locks(), home.root().join("workspaces")] {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    let missing = SECRETS.iter().filter(|name| env.get(name).is_none());
    let mut lines: String = missing.map(|name| format!("{name}={}\n", new_secret())).collect();
    if let Some(template) = template {
        let own = template.get_file(template.path().join(TEMPLATE_ENV)).and_then(|file| file.contents_utf8());
        lines = format!("{lines}\n{PROVIDER_KEYS}\n{}", own.unwrap_or_default());
    }
    if !lines.is_empty() {
        let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(home.env_file())?;
        // The file's last line may have no end.
        let length = file.metadata()?.len();
        let gap = if length > 0 { "\n" } else { "" };
        // On a full disk, the first few characters of a token must not stay and become the token.
        let written = file.write_all(format!("{gap}{}\n", lines.trim()).as_bytes()).and_then(|()| file.sync_data());
        written.inspect_err(|_| drop(file.set_len(length)))?;
    }
    template.map_or(Ok(()), |template| copy(template, home.root()))
}

/// Folders go first, so that a home with a config is a whole one.
fn copy(folder: &Dir<'_>, to: &Path) -> io::Result<()> {
    let mut entries: Vec<&DirEntry<'_>> = folder.entries().iter().collect();
    entries.sort_by_key(|entry| entry.as_file().is_some());
    for entry in entries {
        let target = to.join(entry.path().file_name().unwrap_or_default());
        match entry {
            DirEntry::Dir(inner) => std::fs::create_dir_all(&target).and_then(|()| copy(inner, &target))?,
            DirEntry::File(_) if target.exists() || target.ends_with(TEMPLATE_ENV) => {}
            DirEntry::File(file) => {
                // Half a file would stay for good, since none is ever replaced.
                let mut new = File::create_new(&target)?;
                new.write_all(in_host_zone(file.contents_utf8().unwrap_or_default()).as_bytes())
                    .inspect_err(|_| drop(std::fs::remove_file(&target)))?;
            }
        }
    }
    Ok(())
}

fn in_host_zone(text: &str) -> String {
    text.replace(
        TEMPLATE_ZONE,
        &TEMPLATE_ZONE.replace("UTC", jiff::tz::TimeZone::system().iana_name().unwrap_or("UTC")),
    )
}
