//! Publishing as one commit. Git runs outside the sandbox, on a fresh index of a repository that the config names.

use std::path::Path;
use std::process::Stdio;

use guildhall_config::PublishTarget;
use tokio::process::Command;

use super::{Args, PATIENCE};
use crate::call::Call;
use crate::text;
use crate::tool::ToolError;

/// A push is tried again when someone else's came first.
const ATTEMPTS: usize = 3;
/// What git needs to find the operator's own keys and certificates.
const INHERITED: [&str; 6] = ["PATH", "HOME", "SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "GIT_SSL_CAINFO", "HTTPS_PROXY"];

struct Git<'a> {
    folder: &'a Path,
    env: Vec<(String, String)>,
}

pub async fn publish(
    call: &Call,
    target: &PublishTarget,
    repository: &str,
    slug: &str,
    args: &Args,
) -> Result<String, ToolError> {
    let folder = tempfile::tempdir().map_err(ToolError::failed)?;
    let git = Git { folder: folder.path(), env: environment(call, target)? };
    let branch = format!("refs/heads/{}", target.branch.as_deref().unwrap_or("main"));
    let path = format!("{}/{slug}.md", target.folder.as_deref().unwrap_or_default().trim_matches('/'));
    let path = path.trim_start_matches('/');
    let in_home = call.toolbox.home.root().join(repository);
    let repository = if repository.contains(':') { repository } else { in_home.to_str().unwrap_or(repository) };

    tokio::fs::write(folder.path().join("article"), &args.content).await.map_err(ToolError::failed)?;
    git.run(&["init", "--quiet"]).await?;
    let blob = git.run(&["hash-object", "-w", "--no-filters", "article"]).await?;
    let mut last_push: Option<ToolError> = None;
    for attempt in 0..=ATTEMPTS {
        let has_branch = match (git.fetch(repository, &branch).await, last_push.as_ref()) {
            (Err(_), Some(ToolError::Unknown(why))) => return Err(ToolError::Unknown(why.clone())),
            (fetched, _) => fetched?,
        };
        let mut parent = Vec::new();
        if has_branch {
            parent = vec!["-p", "FETCH_HEAD"];
            match git.run(&["rev-parse", "--verify", "--quiet", &format!("FETCH_HEAD:{path}")]).await {
                // A push that seemed to fail may have arrived.
                Ok(there) if there == blob => return Ok(format!("{path} holds this text")),
                Ok(_) => return Err(ToolError::refused(format!("{path} holds another article; choose another slug"))),
                Err(_) => {}
            }
        }
        // The last round only looks.
        if attempt == ATTEMPTS {
            break;
        }
        git.run(&["update-index", "--add", "--cacheinfo", "100644", &blob, path]).await?;
        let (tree, subject) =
            (git.run(&["write-tree"]).await?, format!("Publish {}", args.title.replace(char::is_control, " ")));
        let commit = git.run(&[&["commit-tree", &tree, "-m", &subject], parent.as_slice()].concat()).await?;
        match git.run(&["push", "--quiet", "--", repository, &format!("{commit}:{branch}")]).await {
            Ok(_) => return Ok(format!("{path}, in commit {commit}")),
            // One that is in doubt may still land, whatever a later one is told.
            Err(error) => last_push = last_push.filter(|it| matches!(it, ToolError::Unknown(_))).or(Some(error)),
        }
    }
    Err(last_push.unwrap_or_else(|| ToolError::failed("nothing was pushed")))
}

/// Whether git's words show that a push was turned away, as opposed to cut off.
fn is_turned_away(said: &str) -> bool {
    ["rejected]", "denied", "Authentication failed", "could not read Username", "returned error: 4"]
        .iter()
        .any(|words| said.contains(words))
}

fn environment(call: &Call, target: &PublishTarget) -> Result<Vec<(String, String)>, ToolError> {
    let agent = call.agent();
    let mut settings = vec![
        ("user.name", agent.display_name().to_owned()),
        ("user.email", format!("{}@guildhall.invalid", agent.id)),
        ("http.followRedirects", "false".to_owned()),
    ];
    for (name, secret) in &target.headers {
        settings.push(("http.extraHeader", format!("{name}: {}", call.settings.secret(secret)?)));
    }
    let inherited =
        INHERITED.iter().filter_map(|name| Some(((*name).to_owned(), call.settings.snapshot.env.get(name)?)));
    let mut env: Vec<_> = inherited.collect();
    env.extend([("GIT_TERMINAL_PROMPT".into(), "0".into()), ("GIT_CONFIG_COUNT".into(), settings.len().to_string())]);
    for (at, (key, value)) in settings.into_iter().enumerate() {
        env.extend([(format!("GIT_CONFIG_KEY_{at}"), key.to_owned()), (format!("GIT_CONFIG_VALUE_{at}"), value)]);
    }
    Ok(env)
}

impl Git<'_> {
    /// Brings the branch into `FETCH_HEAD` and the index, and says whether there is such a branch.
    async fn fetch(&self, repository: &str, branch: &str) -> Result<bool, ToolError> {
        if self.run(&["ls-remote", "--", repository, branch]).await?.is_empty() {
            return Ok(false);
        }
        self.run(&["fetch", "--quiet", "--depth=1", "--", repository, branch]).await?;
        self.run(&["read-tree", "FETCH_HEAD"]).await.map(|_| true)
    }

    async fn run(&self, arguments: &[&str]) -> Result<String, ToolError> {
        let (mut git, step) = (Command::new("git"), arguments[0]);
        git.args(arguments)
            .current_dir(self.folder)
            .env_clear()
            .envs(self.env.clone())
            .stdin(Stdio::null())
            .kill_on_drop(true);
        let late = format!("git {step} took over a minute");
        let ran = tokio::time::timeout(PATIENCE, git.output()).await;
        let ran = ran.map_err(|_| if step == "push" { ToolError::Unknown(late) } else { ToolError::Failed(late) })?;
        let ran = ran.map_err(|error| ToolError::failed(format!("git can't be started: {error}")))?;
        let said = format!("git {step}: {}", text::head(String::from_utf8_lossy(&ran.stderr).trim(), 1000));
        match ran.status.success() {
            true => Ok(String::from_utf8_lossy(&ran.stdout).trim().to_owned()),
            false if step == "push" && !is_turned_away(&said) => Err(ToolError::Unknown(said)),
            false => Err(ToolError::Failed(said)),
        }
    }
}
