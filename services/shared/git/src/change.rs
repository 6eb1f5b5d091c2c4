//! What is published, and how that can end.

use std::collections::BTreeMap;

/// The files of one commit.
pub struct Change {
    /// By path from the repository's root. Git refuses a path that has `..` or `.git` in it.
    pub files: BTreeMap<String, File>,
    /// Files to take out, each with the id that [`Tip::content_id`](crate::Tip::content_id) gave. One that is gone
    /// already, or is no ordinary file, is left alone. One that has changed since makes its path taken.
    pub removals: Vec<(String, String)>,
    pub author_name: String,
    pub email: String,
    /// The first line of the commit message.
    pub subject: String,
    /// The last line of the message, which no other change has. A repeat finds the first commit by it, even after
    /// the files were changed again. That takes the branch's whole history; without it, only the tip is fetched.
    pub trailer: Option<String>,
}

pub struct File {
    pub content: Vec<u8>,
    pub if_present: IfPresent,
}

/// What to do when the repository has a file at the same path. A link, folder or submodule is never replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IfPresent {
    Replace,
    /// Leaves a file that has the same bytes, and refuses any other.
    KeepIfSame,
    Refuse,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// The branch has this commit, which wrote these paths.
    Committed { commit: String, paths: Vec<String> },
    /// The branch has every file already, and none of those to take out.
    Unchanged,
    /// Something that may not be replaced is at this path. Nothing was pushed.
    PathTaken(String),
}

impl Change {
    pub(crate) fn message(&self) -> String {
        let subject = self.subject.replace(char::is_control, " ");
        match &self.trailer {
            Some(trailer) => format!("{subject}\n\n{trailer}\n"),
            None => format!("{subject}\n"),
        }
    }
}
