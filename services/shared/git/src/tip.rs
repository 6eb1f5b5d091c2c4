//! Reading single files of a branch's latest commit.

use std::collections::HashMap;

use crate::error::GitError;
use crate::remote::Remote;
use crate::repository::{Entry, Repository};

/// The commit that a change would be made on. A file's content is fetched only when it is read.
pub struct Tip {
    repository: Repository,
    entries: HashMap<String, Entry>,
}

impl Tip {
    pub async fn of(remote: &Remote) -> Result<Self, GitError> {
        let repository = Repository::open(remote, false).await?;
        Ok(Self { entries: repository.entries().await?, repository })
    }

    /// Empty for a repository that has none.
    pub fn commit(&self) -> &str {
        self.repository.base.as_deref().unwrap_or_default()
    }

    /// Whether an ordinary file is at this path, and not a link or a folder.
    pub fn has_file(&self, path: &str) -> bool {
        matches!(self.entries.get(path), Some(Entry::File(_)))
    }

    /// What names the present content of the ordinary file at this path.
    pub fn content_id(&self, path: &str) -> Option<&str> {
        match self.entries.get(path) {
            Some(Entry::File(id)) => Some(id),
            _ => None,
        }
    }

    /// The paths of all its files and links.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter(|(_, entry)| **entry != Entry::Folder).map(|(path, _)| path.as_str())
    }

    /// Nothing, unless an ordinary file of at most `max_bytes` is at this path.
    pub async fn read(&self, path: &str, max_bytes: usize) -> Result<Option<Vec<u8>>, GitError> {
        match self.entries.get(path) {
            Some(Entry::File(id)) => self.repository.content(id, max_bytes).await,
            _ => Ok(None),
        }
    }
}
