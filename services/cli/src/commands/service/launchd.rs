//! A service under launchd: an agent of the user, or a daemon for root.

use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::manager::{Manager, STOP_SECONDS, ask};
use super::unit::Unit;
use crate::Failure;

const LOG_FOLDER: &str = "data/logs";
const POLL: Duration = Duration::from_millis(250);

pub struct Launchd<'a>(pub &'a Unit);

impl Launchd<'_> {
    fn domain(&self) -> String {
        match self.0.system_user {
            Some(_) => "system".to_owned(),
            None => format!("gui/{}", rustix::process::geteuid().as_raw()),
        }
    }

    fn target(&self) -> String {
        format!("{}/{}", self.domain(), self.0.name)
    }

    fn log(&self) -> String {
        format!("{}/{LOG_FOLDER}/service.log", self.0.home)
    }

    /// launchd's description of the service, if it is loaded.
    async fn description(&self) -> Option<String> {
        ask("launchctl", &["print", &self.target()]).await.ok()
    }

    /// `bootout` may return, or fail, while the service still drains, and until then its name can't be loaded again.
    async fn unload(&self) -> Result<(), Failure> {
        if self.description().await.is_none() {
            return Ok(());
        }
        let asked = ask("launchctl", &["bootout", &self.target()]).await;
        let deadline = Instant::now() + Duration::from_secs(STOP_SECONDS + 5);
        while self.description().await.is_some() {
            if Instant::now() > deadline {
                asked?;
                return Err(Failure::cannot(format!(
                    "the service has not stopped; see `launchctl print {}`",
                    self.target()
                )));
            }
            sleep(POLL).await;
        }
        Ok(())
    }

    /// launchd makes the log, but not its folder. Under sudo, that folder must still be the home's owner's.
    fn make_log_folder(&self) -> std::io::Result<()> {
        let home = Path::new(&self.0.home);
        let owner = home.metadata()?;
        for folder in [home.join("data"), home.join(LOG_FOLDER)].iter().filter(|folder| !folder.exists()) {
            std::fs::create_dir(folder)?;
            lchown(folder, Some(owner.uid()), None)?;
        }
        Ok(())
    }
}

impl Manager for Launchd<'_> {
    fn file(&self) -> PathBuf {
        let folder = match self.0.system_user {
            Some(_) => PathBuf::from("/Library/LaunchDaemons"),
            None => self.0.user_folder.join("Library/LaunchAgents"),
        };
        folder.join(format!("{}.plist", self.0.name))
    }

    fn text(&self) -> String {
        let Unit { name, program, variables, system_user, .. } = self.0;
        let [name, program, log] = [name, program, &self.log()].map(|text| string(text));
        let variables: String =
            variables.iter().map(|(name, value)| format!("    <key>{name}</key>{}\n", string(value))).collect();
        let user =
            system_user.as_ref().map(|user| format!("  <key>UserName</key>{}\n", string(user))).unwrap_or_default();
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- Written by `guildhall service install`, which replaces it. -->
<plist version="1.0">
<dict>
  <key>Label</key>{name}
  <key>ProgramArguments</key><array>{program}<string>up</string></array>
{user}  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>ExitTimeOut</key><integer>{STOP_SECONDS}</integer>
  <key>StandardOutPath</key>{log}
  <key>StandardErrorPath</key>{log}
</dict>
</plist>
"#
        )
    }

    async fn check(&self) -> Result<(), Failure> {
        ask("launchctl", &["print", &self.domain()]).await.map(drop).map_err(|why| {
            Failure::cannot(format!(
                "launchd does not run here, or you are not logged in at the screen. On a Mac that nobody logs in to, run \
                 `sudo GUILDHALL_HOME={} guildhall service install`.\n{why}",
                shell_word(&self.0.home)
            ))
        })
    }

    async fn is_running(&self) -> bool {
        self.description().await.is_some_and(|it| it.lines().any(|line| line.trim_start().starts_with("pid = ")))
    }

    async fn start(&self) -> Result<String, Failure> {
        self.make_log_folder()?;
        self.unload().await?;
        // A service that was once disabled can't be loaded until it is enabled.
        ask("launchctl", &["enable", &self.target()]).await?;
        ask("launchctl", &["bootstrap", &self.domain(), &self.file().to_string_lossy()]).await?;
        Ok(match &self.0.system_user {
            Some(user) => format!("It starts at boot, and runs as {user}."),
            None => "It runs while you are logged in and the Mac is awake.".to_owned(),
        })
    }

    async fn remove(&self) -> Result<(), Failure> {
        self.unload().await?;
        Ok(std::fs::remove_file(self.file())?)
    }

    fn logs_command(&self) -> String {
        format!("tail -f {}", shell_word(&self.log()))
    }

    fn restart_command(&self) -> String {
        format!("launchctl kickstart -k {}", self.target())
    }
}

fn string(text: &str) -> String {
    format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}

/// A path as a person would paste it into a shell.
fn shell_word(path: &str) -> String {
    let is_plain = path.chars().all(|character| character.is_alphanumeric() || "/._-".contains(character));
    if is_plain { path.to_owned() } else { format!("'{}'", path.replace('\'', r"'\''")) }
}
