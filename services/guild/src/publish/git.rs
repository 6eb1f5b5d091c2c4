//! The site's repository, through git's plumbing. Nothing is checked out, so none of its hooks, filters or links take effect.

use std::ffi::OsString;
use std::process::Stdio;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use guildhall_config::guild::GuildPublish;
use guildhall_config::{Env, Home, SecretError};
use secrecy::ExposeSecret;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

const DEADLINE: Duration = Duration::from_secs(180);
const MAX_CAUSE_CHARS: usize = 400;
/// What git needs of our environment. It gets none of our secrets.
const INHERITED: [&str; 10] = [
    "PATH",
    "HOME",
    "SSH_AUTH_SOCK",
    "HTTPS_PROXY",
    "https_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "GIT_SSL_CAINFO",
];
/// A shell reads this, so the paths come by variable. A host's key is learned once, and a changed one is refused.
const SSH: &str =
    r#"ssh -o BatchMode=yes -o StrictHostKeyChecking=accept-new -o "UserKnownHostsFile=\"$KNOWN_HOSTS\"""#;
const SSH_KEY: &str = r#" -o IdentitiesOnly=yes -i "$SSH_KEY""#;

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("git can't be run ({0}); install it where the workflow service runs")]
    Run(#[from] std::io::Error),
    #[error("guild.publish.token: {0}")]
    Token(#[from] SecretError),
    #[error("git {0} took more than {limit} seconds", limit = DEADLINE.as_secs())]
    Slow(String),
    #[error("git {step} failed: {cause}")]
    Failed { step: String, cause: String },
}

/// A fresh clone of the history without the files' contents. A try that was cut off thus leaves nothing behind to trip on.
pub struct Repository {
    folder: TempDir,
    variables: Vec<(&'static str, OsString)>,
    branch: String,
    /// The branch's tip; for a new branch, the default one's; nothing in an empty repository.
    base: Option<String>,
}

impl Repository {
    pub async fn fetch(home: &Home, env: &Env, target: &GuildPublish) -> Result<Self, GitError> {
        let branch = format!("refs/heads/{}", target.branch.as_deref().unwrap_or("main"));
        let mut repository =
            Self { folder: TempDir::new()?, variables: variables(home, env, target)?, branch, base: None };
        let local = home.root().join(&target.repository).to_string_lossy().into_owned();
        let address = if target.repository.contains(':') { &target.repository } else { &local };
        repository
            .git(&["clone", "--quiet", "--bare", "--no-local", "--template=", "--filter=blob:none", "--", address, "."])
            .await?;
        for name in [repository.branch.clone(), "HEAD".into()] {
            if repository.base.is_none() {
                repository.base = repository.git(&["rev-parse", "--quiet", "--verify", &name]).await.ok();
            }
        }
        repository.variables.push(("GIT_DIR", repository.folder.path().into()));
        Ok(repository)
    }

    pub async fn commit_saying(&self, line: &str) -> Result<Option<String>, GitError> {
        let Some(base) = &self.base else { return Ok(None) };
        let found = self.git(&["rev-list", "--max-count=1", "--fixed-strings", "--grep", line, base]).await?;
        Ok(Some(found).filter(|commit| !commit.is_empty()))
    }

    pub async fn paths_changed_by(&self, commit: &str) -> Result<Vec<String>, GitError> {
        let listed = self.git(&["diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only", commit]).await?;
        Ok(listed.split_terminator('\0').map(str::to_owned).collect())
    }

    pub async fn object_at(&self, path: &str) -> Result<Option<String>, GitError> {
        let Some(base) = &self.base else { return Ok(None) };
        Ok(self.git(&["ls-tree", base, "--", path]).await?.split_whitespace().nth(2).map(str::to_owned))
    }

    pub async fn store(&self, bytes: &[u8]) -> Result<String, GitError> {
        self.run(&["hash-object", "-w", "--no-filters", "--stdin"], bytes, &[]).await
    }

    /// `entries` are paths and the ids of their stored contents.
    pub async fn commit(&self, entries: &[(String, String)], author: &str, message: &str) -> Result<String, GitError> {
        self.git(&["read-tree", self.base.as_deref().unwrap_or("--empty")]).await?;
        for (path, blob) in entries {
            self.git(&["update-index", "--add", "--cacheinfo", "100644", blob, path]).await?;
        }
        let tree = self.git(&["write-tree", "--missing-ok"]).await?;
        let parent = self.base.iter().flat_map(|base| ["-p", base]);
        let arguments: Vec<&str> = ["commit-tree", "--no-gpg-sign", &tree].into_iter().chain(parent).collect();
        // Git refuses a name that is all punctuation.
        let author = if author.contains(char::is_alphanumeric) { author } else { "Guildhall" };
        self.run(&arguments, message.as_bytes(), &[("GIT_AUTHOR_NAME", author)]).await
    }

    /// Never forced, so of two tries from one base only one can land.
    pub async fn push(&self, commit: &str) -> Result<(), GitError> {
        self.git(&["push", "--quiet", "--no-thin", "origin", &format!("{commit}:{}", self.branch)]).await.map(drop)
    }

    async fn git(&self, arguments: &[&str]) -> Result<String, GitError> {
        self.run(arguments, &[], &[]).await
    }

    async fn run(&self, arguments: &[&str], input: &[u8], variables: &[(&str, &str)]) -> Result<String, GitError> {
        let step = arguments[0].to_owned();
        let mut command = Command::new("git");
        command.args(arguments).current_dir(self.folder.path()).kill_on_drop(true);
        command.env_clear().envs(self.variables.iter().cloned()).envs(variables.iter().copied());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let stdin = child.stdin.take();
        let feed = async move { stdin?.write_all(input).await.ok() };
        let ended = tokio::time::timeout(DEADLINE, async { tokio::join!(feed, child.wait_with_output()).1 }).await;
        let output = ended.map_err(|_| GitError::Slow(step.clone()))??;
        if !output.status.success() {
            let said = guildhall_text::one_line(&String::from_utf8_lossy(&output.stderr));
            return Err(GitError::Failed { step, cause: said.chars().take(MAX_CAUSE_CHARS).collect() });
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
    }
}

/// The token goes by variable, so it shows in no command line and no file.
fn variables(home: &Home, env: &Env, target: &GuildPublish) -> Result<Vec<(&'static str, OsString)>, GitError> {
    let data = home.data().join("guild");
    std::fs::create_dir_all(&data)?;
    let email = target.email.as_deref().unwrap_or("guild@guildhall.invalid");
    let ssh = format!("{SSH}{}", if target.ssh_key.is_some() { SSH_KEY } else { "" });
    let mut variables = vec![
        ("GIT_TERMINAL_PROMPT", "0".into()),
        ("GIT_LITERAL_PATHSPECS", "1".into()),
        ("GIT_ALLOW_PROTOCOL", "ssh:https:http:file".into()),
        ("GIT_COMMITTER_NAME", "Guildhall".into()),
        ("GIT_COMMITTER_EMAIL", email.into()),
        ("GIT_AUTHOR_EMAIL", email.into()),
        ("GIT_SSH_COMMAND", ssh.into()),
        ("KNOWN_HOSTS", data.join("known_hosts").into()),
    ];
    variables.extend(INHERITED.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    variables.extend(target.ssh_key.iter().map(|key| ("SSH_KEY", home.root().join(key).into())));
    if let Some(token) = &target.token {
        let user = target.username.as_deref().unwrap_or("x-access-token");
        let login = STANDARD.encode(format!("{user}:{}", env.resolve(token)?.expose_secret()));
        variables.extend([
            ("GIT_CONFIG_COUNT", "2".into()),
            ("GIT_CONFIG_KEY_0", "http.extraHeader".into()),
            ("GIT_CONFIG_VALUE_0", format!("Authorization: Basic {login}").into()),
            // A redirect would take the header along to another host.
            ("GIT_CONFIG_KEY_1", "http.followRedirects".into()),
            ("GIT_CONFIG_VALUE_1", "false".into()),
        ]);
    }
    Ok(variables)
}
