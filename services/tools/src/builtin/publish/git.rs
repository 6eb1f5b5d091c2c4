//! Publishing as one commit. Git runs outside the sandbox, on a repository that the config names.

use guildhall_config::PublishTarget;
use guildhall_git::{Change, File, GitError, IfPresent, Outcome, Remote};

use super::{Args, TIME_LIMIT};
use crate::call::Call;
use crate::tool::ToolError;

pub async fn publish(
    call: &Call,
    target: &PublishTarget,
    repository: &str,
    slug: &str,
    args: &Args,
) -> Result<String, ToolError> {
    let mut remote = Remote::new(&call.toolbox.home, &call.settings.snapshot.env, repository, target.branch.as_deref());
    remote.time_limit = TIME_LIMIT;
    for (name, secret) in &target.headers {
        remote.headers.push((name.clone(), call.settings.secret(secret)?.into()));
    }
    let path = format!("{}/{slug}.md", target.folder.as_deref().unwrap_or_default().trim_matches('/'));
    let path = path.trim_start_matches('/');
    let article = File { content: args.content.clone().into_bytes(), if_present: IfPresent::KeepIfSame };
    let change = Change {
        files: [(path.to_owned(), article)].into(),
        removals: Vec::new(),
        author_name: call.agent().display_name().to_owned(),
        email: format!("{}@guildhall.invalid", call.agent().id),
        subject: format!("Publish {}", args.title),
        trailer: None,
    };
    match guildhall_git::publish(&remote, &change).await {
        Ok(Outcome::Committed { commit, .. }) => Ok(format!("{path}, in commit {commit}")),
        Ok(Outcome::Unchanged) => Ok(format!("{path} holds this text")),
        Ok(Outcome::PathTaken(taken)) if taken == path => {
            Err(ToolError::refused(format!("{path} holds another article; choose another slug")))
        }
        Ok(Outcome::PathTaken(folder)) => Err(ToolError::refused(format!(
            "{folder} is a file or a link in the repository; an owner must correct this target's `folder`"
        ))),
        Err(GitError::Unconfirmed(cause)) => Err(ToolError::Unknown(cause)),
        Err(error) => Err(ToolError::failed(error)),
    }
}
