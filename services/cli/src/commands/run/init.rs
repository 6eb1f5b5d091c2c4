//! `guildhall init`. It adds what is missing and never replaces a file.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};

use clap::Args;
use clap::builder::PossibleValuesParser;
use guildhall_config::{Env, Home};
use guildhall_setup::templates::{self, Template};
use serde_json::json;

use crate::{Cli, Exit, Failure, Outcome};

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
    #[arg(long, value_parser = PossibleValuesParser::new(templates::NAMES))]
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
        cli.env()?.get("GUILDHALL_HOST_HOME").map_or((root.to_string(), "guildhall setup"), |it| (it, "make up"));
    cli.show(&json!({ "home": home.root(), "created": created }), || {
        if created {
            format!("Wrote a home in {root}.\nRun `{start}` next, which leads to a model and a bot.")
        } else {
            format!("{root} is ready.")
        }
    });
    Ok(Exit::Fine)
}

/// Gives a home its secrets and, unless it has a config, a template. Returns whether it wrote the template.
pub fn prepare(home: &Home, template: Option<&str>) -> Result<bool, Failure> {
    let name = template.unwrap_or(templates::DEFAULT);
    let template = Template::named(name).ok_or_else(|| Failure::cannot(format!("there is no template `{name}`")))?;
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

fn write(home: &Home, env: &Env, template: Option<Template>) -> io::Result<()> {
    for folder in [home.locks(), home.root().join("workspaces")] {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    let missing = SECRETS.iter().filter(|name| env.get(name).is_none());
    let mut lines: String = missing.map(|name| format!("{name}={}\n", new_secret())).collect();
    if let Some(template) = template {
        lines = format!("{lines}\n{PROVIDER_KEYS}\n{}", template.env());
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
    template.map_or(Ok(()), |template| copy(template, home))
}

/// The config goes last, so that a home with a config is a whole one.
fn copy(template: Template, home: &Home) -> io::Result<()> {
    let files = template.files().into_iter().map(|(path, text)| (home.root().join(path), text));
    for (target, text) in files.chain([(home.config_file(), template.config())]).filter(|(path, _)| !path.exists()) {
        std::fs::create_dir_all(target.parent().unwrap_or(home.root()))?;
        // Half a file would stay for good, since none is ever replaced.
        File::create_new(&target)?.write_all(text.as_bytes()).inspect_err(|_| drop(std::fs::remove_file(&target)))?;
    }
    Ok(())
}
