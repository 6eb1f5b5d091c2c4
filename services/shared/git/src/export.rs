//! Fetches the files of one commit as a tar archive. Nothing is checked out, so no link or filter has any effect.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use crate::command::Git;
use crate::error::GitError;
use crate::remote::Remote;

const LOOK_EVERY: Duration = Duration::from_millis(200);
const ARCHIVE: &str = "export.tar";
/// So that the repository can't leave files out of its archive, or have them changed.
const AS_COMMITTED: &str = "* -export-ignore -export-subst -filter -ident -text -working-tree-encoding\n";

pub struct Export {
    pub commit: String,
    /// What was left of the place after the name of a branch or tag. The archive holds only that folder.
    pub folder: String,
    pub tar: File,
}

/// `place` is a branch, tag or commit and then perhaps a folder, as in `feature/a/docs`. Empty, it is the default branch.
pub async fn export(remote: &Remote, place: &str, max_bytes: u64) -> Result<Export, GitError> {
    let mut git = Git::new(remote).await?;
    // No header is sent, so a repository that has been renamed can be followed.
    git.set("GIT_CONFIG_PARAMETERS", "'http.followRedirects=initial' 'maintenance.auto=false'");
    git.run(&["init", "--quiet", "--bare", "--template="]).await?;
    git.use_folder_as_repository();
    fs::create_dir_all(git.folder().join("info"))?;
    fs::write(git.folder().join("info/attributes"), AS_COMMITTED)?;
    let overrun = async {
        while size(git.folder()) <= max_bytes {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    };
    tokio::select! {
        export = fetch(&git, &remote.address, place) => export,
        () = overrun => {
            let cause = format!("the repository takes over {} MiB", max_bytes >> 20);
            Err(GitError::Failed { step: "fetch".to_owned(), cause })
        }
    }
}

async fn fetch(git: &Git, address: &str, place: &str) -> Result<Export, GitError> {
    let listed = if place.contains('/') {
        git.run(&["ls-remote", "--heads", "--tags", "--", address]).await?
    } else {
        String::new()
    };
    let (reference, folder) = split(place, &listed);
    git.run(&["fetch", "--quiet", "--depth=1", "--no-tags", "--", address, reference]).await?;
    let commit = git.run(&["rev-parse", "--verify", "FETCH_HEAD^{commit}"]).await?;
    git.run(&["archive", "--format=tar", "--output", ARCHIVE, &format!("{commit}:{folder}")]).await?;
    Ok(Export { commit, folder: folder.to_owned(), tar: File::open(git.folder().join(ARCHIVE))? })
}

/// A branch's name may hold slashes, so only the repository's list says where the folder begins.
fn split<'a>(place: &'a str, listed: &str) -> (&'a str, &'a str) {
    let names = listed.lines().filter_map(|line| line.splitn(3, '/').nth(2));
    let begins_place = |name: &&str| place.strip_prefix(name).is_some_and(|it| it.is_empty() || it.starts_with('/'));
    let end = names.filter(begins_place).map(str::len).max().or(place.find('/')).unwrap_or(place.len());
    (if end == 0 { "HEAD" } else { &place[..end] }, place[end..].trim_matches('/'))
}

fn size(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| size(&entry.path())).sum(),
        Err(_) => fs::metadata(path).map_or(0, |file| file.len()),
    }
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn a_place_is_split_after_the_name_of_a_branch() {
        let listed = "1\trefs/heads/main\n2\trefs/heads/feature/a\n3\trefs/tags/feat";
        assert_eq!(split("feature/a/skills/pdf", listed), ("feature/a", "skills/pdf"));
        assert_eq!(split("feature/a", listed), ("feature/a", ""));
        assert_eq!(split("4d0d3ec7/skills", listed), ("4d0d3ec7", "skills"));
        assert_eq!(split("", ""), ("HEAD", ""));
    }
}
