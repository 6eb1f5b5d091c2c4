//! A service under systemd.

use std::path::PathBuf;

use super::manager::{Manager, STOP_SECONDS, ask};
use super::unit::Unit;
use crate::Failure;

pub struct Systemd<'a>(pub &'a Unit);

impl Systemd<'_> {
    fn scope(&self) -> &'static str {
        if self.0.system_user.is_some() { "--system" } else { "--user" }
    }

    fn file_name(&self) -> String {
        format!("{}.service", self.0.name)
    }

    async fn systemctl(&self, arguments: &[&str]) -> Result<String, Failure> {
        ask("systemctl", &[&[self.scope()], arguments].concat()).await
    }
}

impl Manager for Systemd<'_> {
    fn file(&self) -> PathBuf {
        if self.0.system_user.is_some() {
            return PathBuf::from("/etc/systemd/system").join(self.file_name());
        }
        let chosen = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        chosen.unwrap_or_else(|| self.0.user_folder.join(".config")).join("systemd/user").join(self.file_name())
    }

    fn text(&self) -> String {
        let Unit { program, home, variables, system_user, .. } = self.0;
        let (home, command) = (home.replace('%', "%%"), command_line(program));
        let variables: String = variables
            .iter()
            .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
            .collect();
        // A user's manager has no network-online.target.
        let (network, user, target) = match system_user {
            Some(user) => (
                "Wants=network-online.target\nAfter=network-online.target\n",
                format!("User={}\n", user.replace('%', "%%")),
                "multi-user.target",
            ),
            None => ("", String::new(), "default.target"),
        };
        format!(
            "# Written by `guildhall service install`, which replaces it. Put changes of your own in `systemctl edit`.
[Unit]
Description=Guildhall ({home})
{network}StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart={command}
{user}{variables}Restart=always
RestartSec=5
# SIGTERM goes to Guildhall alone, which needs its Redis until the work in hand is stored.
KillMode=mixed
TimeoutStopSec={STOP_SECONDS}
# An agent's command that runs out of memory must not stop the team.
OOMPolicy=continue

[Install]
WantedBy={target}
"
        )
    }

    async fn check(&self) -> Result<(), Failure> {
        self.systemctl(&["show", "--property=Version"]).await.map(drop).map_err(|why| {
            Failure::cannot(format!(
                "systemd does not run here, or not for this session. If you came by su or sudo -u, log in as the user \
                 instead. Without systemd, have your supervisor run `guildhall up`.\n{why}"
            ))
        })
    }

    async fn is_running(&self) -> bool {
        self.systemctl(&["is-active", &self.file_name()]).await.is_ok()
    }

    async fn start(&self) -> Result<String, Failure> {
        self.systemctl(&["daemon-reload"]).await?;
        self.systemctl(&["enable", &self.file_name()]).await?;
        self.systemctl(&["restart", &self.file_name()]).await?;
        if let Some(user) = &self.0.system_user {
            return Ok(format!("It starts at boot, and runs as {user}."));
        }
        let me = rustix::process::geteuid().as_raw().to_string();
        let lingers =
            ask("loginctl", &["show-user", &me, "--property=Linger"]).await.is_ok_and(|it| it == "Linger=yes");
        Ok(if lingers {
            "It starts at boot, and goes on after you log out.".to_owned()
        } else if ask("loginctl", &["--no-ask-password", "enable-linger", &me]).await.is_ok() {
            "Lingering is now on for your user, so it starts at boot, and goes on after you log out.".to_owned()
        } else {
            "Careful: it stops when you log out. To keep it running, run `sudo loginctl enable-linger $USER`."
                .to_owned()
        })
    }

    async fn remove(&self) -> Result<(), Failure> {
        self.systemctl(&["disable", "--now", &self.file_name()]).await?;
        std::fs::remove_file(self.file())?;
        self.systemctl(&["daemon-reload"]).await.map(drop)
    }

    fn logs_command(&self) -> String {
        let option = if self.0.system_user.is_some() { "--unit" } else { "--user-unit" };
        format!("journalctl {option} {} --follow", self.0.name)
    }

    fn restart_command(&self) -> String {
        let user = if self.0.system_user.is_some() { "" } else { "--user " };
        format!("systemctl {user}restart {}", self.0.name)
    }
}

/// systemd refuses a program whose path has a quote or a backslash, and reads a `$` there in two ways. It takes them
/// in an argument, so a shell starts such a program.
fn command_line(program: &str) -> String {
    if program.contains(['"', '\'', '\\', '$']) {
        format!("/bin/sh -c 'exec \"$$0\" up' {}", quoted(program).replace('$', "$$"))
    } else {
        format!("{} up", quoted(program))
    }
}

/// One word, by the rules of systemd.syntax(7), with no specifier in it.
fn quoted(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%"))
}
