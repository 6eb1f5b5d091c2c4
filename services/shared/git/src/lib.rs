//! Publishes files to a git repository as one commit, and fetches the files of one.
//!
//! Each attempt works in a new, bare clone. Nothing is checked out, so the repository's filters and links have no
//! effect, and an attempt that was cut off leaves nothing behind. A push is never forced.

mod change;
mod command;
mod error;
mod export;
mod remote;
mod repository;
#[cfg(test)]
mod tests;
mod tip;

pub use self::change::{Change, File, IfPresent, Outcome};
pub use self::error::GitError;
pub use self::export::{Export, export};
pub use self::remote::{Remote, Ssh};
use self::repository::{Entry, Repository};
pub use self::tip::Tip;

/// A push that loses a race with someone else's is made again, on top of theirs.
const ATTEMPTS: usize = 3;

/// Commits the change and pushes it. It is safe to repeat, also after [`GitError::Unconfirmed`].
pub async fn publish(remote: &Remote, change: &Change) -> Result<Outcome, GitError> {
    let mut unconfirmed = None;
    let mut attempts = 0;
    let failure = loop {
        attempts += 1;
        match attempt(remote, change).await {
            Ok(outcome) => return Ok(outcome),
            Err(error @ GitError::Unconfirmed(_)) if attempts < ATTEMPTS => unconfirmed = Some(error),
            Err(GitError::Failed { .. }) if attempts < ATTEMPTS => {}
            Err(error) => break error,
        }
    };
    // A push that got no answer may still arrive, whatever a later one was told.
    let failure = unconfirmed.unwrap_or(failure);
    if !matches!(failure, GitError::Unconfirmed(_)) {
        return Err(failure);
    }
    match async { plan(&Repository::clone_from(remote, change).await?, change).await }.await {
        Ok(Plan::Done(outcome)) => Ok(outcome),
        _ => Err(failure),
    }
}

/// The path at which [`publish`] would now find something that it may not replace. Nothing is pushed.
pub async fn obstacle(remote: &Remote, change: &Change) -> Result<Option<String>, GitError> {
    Ok(match plan(&Repository::clone_from(remote, change).await?, change).await? {
        Plan::Done(Outcome::PathTaken(path)) => Some(path),
        _ => None,
    })
}

enum Plan {
    /// There is nothing to push.
    Done(Outcome),
    /// The paths to write and to take out, each with the id of its content.
    Write { files: Vec<(String, String)>, removals: Vec<(String, String)> },
}

async fn attempt(remote: &Remote, change: &Change) -> Result<Outcome, GitError> {
    let repository = Repository::clone_from(remote, change).await?;
    let (files, removals) = match plan(&repository, change).await? {
        Plan::Done(outcome) => return Ok(outcome),
        Plan::Write { files, removals } => (files, removals),
    };
    let commit = repository.commit(&files, &removals, change).await?;
    repository.push(&commit, &remote.branch).await?;
    Ok(Outcome::Committed { commit, paths: files.into_iter().map(|(path, _)| path).collect() })
}

async fn plan(repository: &Repository, change: &Change) -> Result<Plan, GitError> {
    if let Some(trailer) = &change.trailer
        && let Some(commit) = repository.find_commit(trailer).await?
    {
        let mut paths = repository.paths_changed_by(&commit).await?;
        paths.retain(|path| change.files.contains_key(path));
        return Ok(Plan::Done(Outcome::Committed { commit, paths }));
    }
    let entries = repository.entries().await?;
    let taken = |path: &str| Ok(Plan::Done(Outcome::PathTaken(path.to_owned())));
    let mut files = Vec::new();
    for (path, file) in &change.files {
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        if let Some(blocked) = folders.find(|folder| entries.get(*folder).is_some_and(|it| *it != Entry::Folder)) {
            return taken(blocked);
        }
        let blob = repository.store(&file.content).await?;
        match (entries.get(path), file.if_present) {
            (None, _) | (Some(Entry::File(_)), IfPresent::Replace) => files.push((path.clone(), blob)),
            (Some(Entry::File(present)), IfPresent::KeepIfSame) if *present == blob => {}
            _ => return taken(path),
        }
    }
    let mut removals = Vec::new();
    for (path, expected) in &change.removals {
        match entries.get(path) {
            Some(Entry::File(blob)) if blob == expected => removals.push((path.clone(), blob.clone())),
            Some(Entry::File(_)) => return taken(path),
            _ => {}
        }
    }
    // A new branch needs a commit, even if the default branch has every file.
    let is_done = files.is_empty() && removals.is_empty() && repository.has_branch;
    Ok(if is_done { Plan::Done(Outcome::Unchanged) } else { Plan::Write { files, removals } })
}
