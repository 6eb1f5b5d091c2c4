//! A temporary clone, read and written through git's plumbing commands.

use std::collections::HashMap;

use crate::change::Change;
use crate::command::Git;
use crate::error::GitError;
use crate::remote::Remote;

const COMMITTER: &str = "Guildhall";
/// What git prints when a push was refused, and not cut off.
const REFUSALS: [&str; 5] =
    ["rejected]", "denied", "Authentication failed", "could not read Username", "returned error: 4"];

/// What a tree has at a path.
#[derive(PartialEq, Eq)]
pub enum Entry {
    Folder,
    /// An ordinary file, with the id of its content.
    File(String),
    /// A symbolic link or a submodule.
    Link,
}

pub struct Repository {
    git: Git,
    /// The tip of the branch, or else of the default branch. An empty repository has none.
    pub base: Option<String>,
    pub has_branch: bool,
}

impl Repository {
    /// Fetches as little as the change needs: no file's content, and the history only to look for a trailer.
    pub async fn clone_from(remote: &Remote, change: &Change) -> Result<Self, GitError> {
        let mut repository = Self::open(remote, change.trailer.is_some()).await?;
        let git = &mut repository.git;
        // Git refuses a name that is all punctuation.
        let has_name = change.author_name.contains(char::is_alphanumeric);
        git.set("GIT_AUTHOR_NAME", if has_name { &change.author_name } else { COMMITTER });
        git.set("GIT_AUTHOR_EMAIL", &change.email);
        git.set("GIT_COMMITTER_NAME", COMMITTER);
        git.set("GIT_COMMITTER_EMAIL", &change.email);
        Ok(repository)
    }

    pub async fn open(remote: &Remote, with_history: bool) -> Result<Self, GitError> {
        let mut git = Git::new(remote).await?;
        let reference = format!("refs/heads/{}", remote.branch);
        let listed = git.run(&["ls-remote", "--", &remote.address, &reference]).await?;
        let has_branch = listed.split_whitespace().any(|name| name == reference);

        let mut clone = vec!["clone", "--quiet", "--bare", "--no-local", "--template=", "--origin=origin"];
        clone.extend(["--single-branch", "--no-tags", "--filter=blob:none"]);
        if has_branch {
            clone.extend(["--branch", &remote.branch]);
        }
        clone.extend((!with_history).then_some("--depth=1"));
        clone.extend(["--", &remote.address, "."]);
        git.run(&clone).await?;
        git.use_folder_as_repository();
        let base = git.look_up(&["rev-parse", "--quiet", "--verify", "HEAD"]).await?;
        Ok(Self { git, base, has_branch })
    }

    /// The newest commit whose message has exactly this line.
    pub async fn find_commit(&self, line: &str) -> Result<Option<String>, GitError> {
        let Some(base) = &self.base else { return Ok(None) };
        let found = self.git.run(&["rev-list", "--format=%B%x00", "--fixed-strings", "--grep", line, base]).await?;
        Ok(found.split('\0').find_map(|record| {
            let (commit, message) = record.trim_start().strip_prefix("commit ")?.split_once('\n')?;
            message.lines().any(|it| it == line).then(|| commit.to_owned())
        }))
    }

    pub async fn paths_changed_by(&self, commit: &str) -> Result<Vec<String>, GitError> {
        let listed =
            self.git.run(&["diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only", commit]).await?;
        Ok(listed.split_terminator('\0').map(str::to_owned).collect())
    }

    /// Everything at the tip, by path.
    pub async fn entries(&self) -> Result<HashMap<String, Entry>, GitError> {
        let Some(base) = &self.base else { return Ok(HashMap::new()) };
        let listed = self.git.run(&["ls-tree", "-r", "-t", "-z", base]).await?;
        let read = |line: &str| {
            let (facts, path) = line.split_once('\t')?;
            let entry = match facts.split(' ').collect::<Vec<_>>()[..] {
                [_, "tree", _] => Entry::Folder,
                ["100644" | "100755", _, id] => Entry::File(id.to_owned()),
                _ => Entry::Link,
            };
            Some((path.to_owned(), entry))
        };
        Ok(listed.split_terminator('\0').filter_map(read).collect())
    }

    /// The content that has this id, unless it is longer than `max_bytes`.
    pub async fn content(&self, id: &str, max_bytes: usize) -> Result<Option<Vec<u8>>, GitError> {
        let size = self.git.run(&["cat-file", "-s", id]).await?;
        if !size.parse().is_ok_and(|size: usize| size <= max_bytes) {
            return Ok(None);
        }
        self.git.output(&["cat-file", "blob", id], &[]).await.map(Some)
    }

    /// Stores the bytes as they are, and returns their id.
    pub async fn store(&self, content: &[u8]) -> Result<String, GitError> {
        self.git.run_with_input(&["hash-object", "-w", "--no-filters", "--stdin"], content).await
    }

    /// `files` and `removals` are paths, each with the id of its content.
    pub async fn commit(
        &self,
        files: &[(String, String)],
        removals: &[(String, String)],
        change: &Change,
    ) -> Result<String, GitError> {
        self.git.run(&["read-tree", self.base.as_deref().unwrap_or("--empty")]).await?;
        for (path, blob) in files {
            self.git.run(&["update-index", "--add", "--cacheinfo", "100644", blob, path]).await?;
        }
        for (path, blob) in removals {
            // The mode 0 takes an entry out. The options that say so in words need a working tree.
            let entry = format!("0 {blob}\t{path}\0");
            self.git.run_with_input(&["update-index", "-z", "--index-info"], entry.as_bytes()).await?;
        }
        let tree = self.git.run(&["write-tree", "--missing-ok"]).await?;
        let parent = self.base.iter().flat_map(|base| ["-p", base]);
        let arguments: Vec<&str> = ["commit-tree", "--no-gpg-sign", &tree].into_iter().chain(parent).collect();
        self.git.run_with_input(&arguments, change.message().as_bytes()).await
    }

    /// It is never forced, so of two pushes from one base only one is accepted.
    pub async fn push(&self, commit: &str, branch: &str) -> Result<(), GitError> {
        let target = format!("{commit}:refs/heads/{branch}");
        let Err(error) = self.git.run(&["push", "--quiet", "--no-thin", "origin", &target]).await else {
            return Ok(());
        };
        match &error {
            GitError::Failed { cause, .. } if REFUSALS.iter().any(|words| cause.contains(words)) => Err(error),
            _ => Err(GitError::Unconfirmed(error.to_string())),
        }
    }
}
