//! Set-up needs the services. If none run, it runs `guildhall up` for as long as it does itself.

use std::fs::File;
use std::io::{Read, Seek};
use std::process::Stdio;
use std::time::{Duration, Instant};

use guildhall_proto::router::GetConfigRequest;
use guildhall_proto::router::config_service_client::ConfigServiceClient;
use guildhall_rpc::{Addresses, Role};
use guildhall_text::say;
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use super::dialog::Dialog;
use crate::{Cli, Failure, progress};

const START_WAIT: Duration = Duration::from_secs(120);
/// Time for the router to take in a save.
const RELOAD_WAIT: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(50);

/// The services that this command started, if it did. They stop when it ends in any way, since their input closes.
pub struct Services(Option<Child>);

impl Services {
    pub async fn ensure(cli: &Cli, dialog: &Dialog) -> Result<Self, Failure> {
        if is_any_running(cli, dialog).await? {
            return Ok(Self(None));
        }
        cli.document()?;
        if cli.is_under_compose() {
            return Err(Failure::cannot(say!(dialog.language, "compose-not-up")));
        }
        let mut log = tempfile::tempfile()?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["up", "--until-input-ends"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(log.try_clone()?);
        // Ctrl-C would reach them as well as the end of their input, and a second request to stop cuts the drain short.
        command.process_group(0);
        let (mut child, clients) = (command.spawn()?, cli.clients()?);
        let serving = async {
            for &role in Role::ALL {
                while clients.check(role).await.is_err() {
                    tokio::time::sleep(POLL).await;
                }
            }
        };
        // `Child::wait` would close the input.
        let input = child.stdin.take();
        let starting = progress::during(say!(dialog.language, "starting"), tokio::time::timeout(START_WAIT, serving));
        let is_up = tokio::select! {
            served = starting => served.is_ok(),
            _ = child.wait() => false,
        };
        if !is_up {
            return Err(Failure::cannot(say!(dialog.language, "start-failed", cause = last_words(&mut log))));
        }
        child.stdin = input;
        Ok(Self(Some(child)))
    }

    /// After a failure, it waits for the services to stop, so that another try finds their ports free.
    pub async fn unless_failed<T>(&mut self, outcome: Result<T, Failure>) -> Result<T, Failure> {
        if let (Err(_), Some(child)) = (&outcome, &mut self.0) {
            child.wait().await.ok();
        }
        outcome
    }

    /// A person keeps the services until Ctrl-C, since they are about to talk to their bot. A script gets its end.
    pub async fn hand_over(mut self, dialog: &Dialog) -> Result<(), Failure> {
        match &mut self.0 {
            None => Ok(()),
            Some(child) if dialog.is_interactive => {
                dialog.tell(format!("\n{}", say!(dialog.language, "running-here")));
                let _input = child.stdin.take();
                let ended = child.wait().await?;
                if ended.success() { Ok(()) } else { Err(Failure::cannot(say!(dialog.language, "services-ended"))) }
            }
            Some(_) => self.stop(dialog).await,
        }
    }

    pub async fn stop(self, dialog: &Dialog) -> Result<(), Failure> {
        if let Some(mut child) = self.0 {
            child.wait().await?;
            dialog.tell(say!(dialog.language, "not-running"));
        }
        Ok(())
    }
}

/// Whether this home's services run. Another home's at the same address must not be given this one's keys.
pub async fn is_any_running(cli: &Cli, dialog: &Dialog) -> Result<bool, Failure> {
    let address = Addresses::from_env(&cli.env()?).of(Role::Router);
    if TcpStream::connect(&address).await.is_err() {
        return Ok(false);
    }
    let is_served = async || {
        let mut router = ConfigServiceClient::new(cli.clients().ok()?.channel(Role::Router));
        let serving = router.get_config(GetConfigRequest::default()).await.ok()?.into_inner();
        Some(serving.text == cli.document().ok()?.masked_text())
    };
    if cli.home().config_file().exists() {
        cli.document()?;
        let deadline = Instant::now() + RELOAD_WAIT;
        while Instant::now() < deadline {
            if is_served().await == Some(true) {
                return Ok(true);
            }
            tokio::time::sleep(POLL).await;
        }
    }
    Err(Failure::cannot(say!(dialog.language, "other-home", address = address)))
}

/// Why `up` ended: its message, without the log before it.
fn last_words(log: &mut File) -> String {
    let mut text = String::new();
    log.rewind().and_then(|()| log.read_to_string(&mut text)).ok();
    text.rsplit("guildhall: ").next().unwrap_or_default().trim().to_owned()
}
