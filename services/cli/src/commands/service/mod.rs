//! `guildhall service`: has systemd or launchd keep `guildhall up` running for this home.

mod launchd;
mod manager;
mod systemd;
mod unit;
mod variables;

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use clap::{Args, Subcommand, ValueEnum};
use futures::future::join_all;
use guildhall_config::{Document, Env};
use guildhall_rpc::{Addresses, Clients, Role};
use serde_json::json;
use tokio::time::{Instant, sleep};

use self::launchd::Launchd;
use self::manager::Manager;
use self::systemd::Systemd;
use self::unit::Unit;
use crate::commands::run::roles::Ports;
use crate::{Cli, Exit, Failure, Outcome, output, progress};

/// Longer than `up` gives its Redis to load a large store.
const START_WAIT: Duration = Duration::from_secs(150);
/// A manager may take a moment to report a process that it has just been told to start.
const SPAWN_WAIT: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(250);

#[derive(Subcommand)]
pub enum Command {
    /// Install a service that runs `guildhall up` for this home, and start it. Run it again to restart after an upgrade
    Install {
        #[command(flatten)]
        place: Place,
        /// Print the service's file, and change nothing
        #[arg(long, visible_alias = "print")]
        dry_run: bool,
    },
    /// Stop this home's service, and remove it. The home stays
    Uninstall {
        #[command(flatten)]
        place: Place,
    },
}

#[derive(Args)]
pub struct Place {
    /// The service manager [default: launchd on macOS, else systemd]
    #[arg(long, value_enum)]
    manager: Option<Kind>,
    /// Use your own user's manager even as root, who otherwise gets a service of the system
    #[arg(long)]
    user: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Systemd,
    Launchd,
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    if cli.is_under_compose() {
        return Err(Failure::refused(
            "under compose no service is needed: after `make up`, Docker restarts the containers, also at boot.",
        ));
    }
    let (Command::Install { place, .. } | Command::Uninstall { place }) = &command;
    let unit = Unit::of(cli.home(), place.user).await?;
    match place.manager.unwrap_or(if cfg!(target_os = "macos") { Kind::Launchd } else { Kind::Systemd }) {
        Kind::Systemd => carry_out(&command, &unit, &Systemd(&unit), cli).await,
        Kind::Launchd => carry_out(&command, &unit, &Launchd(&unit), cli).await,
    }
}

async fn carry_out(command: &Command, unit: &Unit, manager: &impl Manager, cli: &Cli) -> Outcome {
    match command {
        Command::Install { dry_run, .. } => install(unit, manager, *dry_run, cli).await,
        Command::Uninstall { .. } => uninstall(unit, manager, cli).await,
    }
}

async fn install(unit: &Unit, manager: &impl Manager, is_dry_run: bool, cli: &Cli) -> Outcome {
    let (home, name, file) = (cli.home(), &unit.name, manager.file());
    if !home.config_file().exists() {
        return Err(Failure::refused(format!(
            "{} has no config. Run `guildhall setup` first, or set GUILDHALL_HOME, which sudo does not pass on.",
            home.root().display()
        )));
    }
    let (shell, env) = (cli.env()?, Env::load_under(home, unit.variables.iter().cloned().collect())?);
    // A service with a config that can't load would only restart for ever.
    let mut notes = variables::check(home, &shell, &Document::load(home, &env)?)?;
    let text = manager.text();
    if is_dry_run {
        notes.iter().for_each(output::note);
        output::note(format!("A dry run: this would be written to {}.", file.display()));
        cli.show(&json!({ "name": name, "file": file, "text": text, "notes": notes }), || text.trim_end().to_owned());
        return Ok(Exit::Fine);
    }

    manager.check().await?;
    if env.redis_url().is_none() && unit.on_path("redis-server").is_none() {
        return Err(Failure::refused(
            "redis-server is not on the PATH. Install Redis 7 or later, or set GUILDHALL_REDIS_URL in the home's .env.",
        ));
    }
    if !manager.is_running().await {
        refuse_if_ports_are_held(&env).await?;
    }
    write(&file, &text).map_err(|error| Failure::cannot(format!("can't write {}: {error}", file.display())))?;
    let start = async { Ok::<_, Failure>((manager.start().await?, comes_up(manager, &env).await?)) };
    let (lifetime, is_up) = progress::during("Starting the service", start).await?;
    notes.insert(0, lifetime);
    let logs = manager.logs_command();
    cli.show(&json!({ "name": name, "file": file, "running": is_up, "logs": logs, "notes": notes }), || {
        let state = if is_up { "is running" } else { "is installed, but has not come up. Its log says why" };
        let lines = [
            format!("Wrote {}.", file.display()),
            format!("The service {name} {state}."),
            "  Check    guildhall status".to_owned(),
            format!("  Log      {logs}"),
            format!("  Restart  {}", manager.restart_command()),
            "  Remove   guildhall service uninstall".to_owned(),
        ];
        [&lines[..], &notes].concat().join("\n")
    });
    Ok(Exit::fine_if(is_up))
}

async fn uninstall(unit: &Unit, manager: &impl Manager, cli: &Cli) -> Outcome {
    let (name, file) = (&unit.name, manager.file());
    let is_installed = file.exists();
    if is_installed {
        manager.check().await?;
        progress::during("Letting the work in hand finish", manager.remove()).await?;
    }
    cli.show(&json!({ "name": name, "file": file, "removed": is_installed }), || match is_installed {
        true => format!("Stopped the service {name}, and removed {}. The home is as it was.", file.display()),
        false => format!("This home has no service: there is no {}.", file.display()),
    });
    Ok(Exit::Fine)
}

async fn refuse_if_ports_are_held(env: &Env) -> Result<(), Failure> {
    let addresses = Addresses::from_env(env);
    for &role in Role::ALL {
        Ports::open(role, &addresses.of(role), &role.address_variable(), env).await.map_err(|error| {
            Failure::refused(format!(
                "nothing was installed. If `guildhall up` is running, stop it first. A second home needs addresses of its \
                 own in its .env.\n{error}"
            ))
        })?;
    }
    Ok(())
}

/// Whether every role answers before the service ends or the wait does.
async fn comes_up(manager: &impl Manager, env: &Env) -> Result<bool, Failure> {
    let (clients, began) = (Clients::new(&Addresses::from_env(env), "")?, Instant::now());
    while began.elapsed() < START_WAIT && (began.elapsed() < SPAWN_WAIT || manager.is_running().await) {
        if join_all(Role::ALL.iter().map(|&role| clients.check(role))).await.iter().all(Result::is_ok) {
            return Ok(true);
        }
        sleep(POLL).await;
    }
    Ok(false)
}

/// The file appears whole, so that a full disk can't leave the manager half of one.
fn write(file: &Path, text: &str) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().set_permissions(PermissionsExt::from_mode(0o644))?;
    draft.as_file().sync_all()?;
    draft.persist(file).map(drop).map_err(|error| error.error)
}
