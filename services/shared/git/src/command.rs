//! Runs git in a temporary folder, with a time limit.

use std::collections::HashMap;
use std::ffi::OsString;
use std::process::Stdio;
use std::time::Duration;

use guildhall_text::{one_line, truncate_start};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::error::GitError;
use crate::remote::{Remote, SSH};

const MAX_CAUSE_CHARS: usize = 1000;

pub struct Git {
    folder: TempDir,
    variables: HashMap<String, OsString>,
    time_limit: Duration,
}

impl Git {
    pub async fn new(remote: &Remote) -> Result<Self, GitError> {
        let variables = remote.variables().into_iter().collect();
        let mut git = Self { folder: TempDir::new()?, variables, time_limit: remote.time_limit };
        // Otherwise git would use the config of a repository that the temporary folder happens to be in.
        git.set("GIT_CEILING_DIRECTORIES", git.folder.path().parent().unwrap_or(git.folder.path()).to_owned());
        if !git.variables.contains_key("GIT_SSH_COMMAND")
            && git.look_up(&["config", "core.sshCommand"]).await?.is_none()
        {
            git.set("GIT_SSH_COMMAND", SSH);
        }
        Ok(git)
    }

    pub fn set(&mut self, variable: &str, value: impl Into<OsString>) {
        self.variables.insert(variable.to_owned(), value.into());
    }

    pub fn folder(&self) -> &std::path::Path {
        self.folder.path()
    }

    /// Says that the folder is now a bare repository. Git can be set not to look for one by itself.
    pub fn use_folder_as_repository(&mut self) {
        self.set("GIT_DIR", self.folder.path().to_owned());
    }

    pub async fn run(&self, arguments: &[&str]) -> Result<String, GitError> {
        self.run_with_input(arguments, &[]).await
    }

    /// Runs a command that fails without a message when it finds nothing.
    pub async fn look_up(&self, arguments: &[&str]) -> Result<Option<String>, GitError> {
        match self.run(arguments).await {
            Err(GitError::Failed { cause, .. }) if cause.is_empty() => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn run_with_input(&self, arguments: &[&str], input: &[u8]) -> Result<String, GitError> {
        Ok(String::from_utf8_lossy(&self.output(arguments, input).await?).trim_end().to_owned())
    }

    /// What a command prints, byte for byte.
    pub async fn output(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, GitError> {
        let step = arguments[0].to_owned();
        let mut command = Command::new("git");
        command.args(arguments).current_dir(self.folder.path()).env_clear().envs(&self.variables).kill_on_drop(true);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let stdin = child.stdin.take();
        let feed = async move { stdin?.write_all(input).await.ok() };
        let ended = async { tokio::join!(feed, child.wait_with_output()).1 };
        let Ok(output) = tokio::time::timeout(self.time_limit, ended).await else {
            return Err(GitError::TimedOut { step, seconds: self.time_limit.as_secs() });
        };
        let output = output?;
        if !output.status.success() {
            // Git says how it ended last, after whatever the repository's hooks printed.
            let cause = truncate_start(&one_line(&String::from_utf8_lossy(&output.stderr)), MAX_CAUSE_CHARS);
            return Err(GitError::Failed { step, cause });
        }
        Ok(output.stdout)
    }
}
