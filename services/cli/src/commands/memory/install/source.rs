//! What a person means by a skill's source: a path, or an address as they copy it from a browser or from git.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use url::Url;

use crate::Failure;

const ARCHIVES: [&str; 5] = [".tar.gz", ".tgz", ".tar", ".zip", ".skill"];
/// What GitHub, GitLab and Gitea put between a repository and one of its branches.
const BEFORE_PLACE: [&str; 10] = [
    "/-/tree/",
    "/-/blob/",
    "/tree/",
    "/blob/",
    "/src/branch/",
    "/src/tag/",
    "/src/commit/",
    "/releases/tag/",
    "/-/commit/",
    "/commit/",
];

#[derive(Debug, PartialEq, Eq)]
pub enum Source {
    Folder(PathBuf),
    Archive(PathBuf),
    Download(Url),
    /// `place` is a branch, tag or commit and then perhaps a folder. Empty, it is the default branch.
    Git {
        repository: String,
        place: String,
    },
}

impl Source {
    pub fn parse(written: &str) -> Result<Self, Failure> {
        let path = Path::new(written);
        if let Ok(real) = path.canonicalize() {
            return Ok(match real.parent() {
                _ if real.is_dir() => Self::Folder(real),
                Some(folder) if is_manifest(path) => Self::Folder(folder.to_owned()),
                _ => Self::Archive(real),
            });
        }
        let is_for_ssh = written.split_once(':').is_some_and(|(host, _)| host.contains('@') && !host.contains('/'));
        if is_for_ssh && !written.starts_with('-') {
            return Ok(Self::Git { repository: written.to_owned(), place: String::new() });
        }
        let has_forge = ["github.com/", "gitlab.com/", "codeberg.org/"].iter().any(|it| written.starts_with(it));
        match Url::parse(&if has_forge { format!("https://{written}") } else { written.to_owned() }) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Self::on_the_web(url)),
            Ok(url) if matches!(url.scheme(), "ssh" | "file") => {
                Ok(Self::Git { repository: url.into(), place: String::new() })
            }
            _ => Err(Failure::cannot(format!(
                "there is no file or folder {written}; give one, or a whole address such as https://github.com/OWNER/REPOSITORY"
            ))),
        }
    }

    fn on_the_web(mut url: Url) -> Self {
        let path = url.path().trim_end_matches('/').to_owned();
        if ARCHIVES.iter().any(|ending| path.ends_with(ending)) || path.ends_with("/download") {
            return Self::Download(url);
        }
        // An owner or a repository may itself be named `tree`.
        let second_end = path.match_indices('/').nth(2).map_or(path.len(), |(at, _)| at);
        let (head, rest) = path.split_at(second_end);
        let marks = BEFORE_PLACE.iter().filter_map(|mark| Some((rest.find(mark)?, mark.len())));
        let (repository, place) = match marks.min() {
            _ if url.host_str() == Some("raw.githubusercontent.com") => {
                url.set_host(Some("github.com")).ok();
                (head, rest.trim_start_matches('/').trim_start_matches("refs/heads/"))
            }
            Some((at, length)) => (&path[..second_end + at], &rest[at + length..]),
            None => (path.as_str(), ""),
        };
        let place = place.rsplit_once('/').filter(|_| is_manifest(place.as_ref())).map_or(place, |(folder, _)| folder);
        url.set_path(repository);
        url.set_query(None);
        url.set_fragment(None);
        Self::Git { repository: url.into(), place: percent_decode_str(place).decode_utf8_lossy().into_owned() }
    }

    /// Its last word, which names a skill that lies at its top and has no name of its own.
    pub fn name(&self) -> String {
        let whole = match self {
            Self::Folder(path) | Self::Archive(path) => path.to_string_lossy(),
            Self::Download(url) => percent_decode_str(url.path()).decode_utf8_lossy(),
            Self::Git { repository, .. } => repository.into(),
        };
        let last = whole.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
        ARCHIVES.iter().chain(&[".git"]).find_map(|ending| last.strip_suffix(ending)).unwrap_or(last).to_owned()
    }
}

pub fn is_manifest(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_as_people_copy_it() {
        for (written, repository, place) in [
            ("https://github.com/a/b?tab=readme-ov-file#use", "https://github.com/a/b", ""),
            ("github.com/a/b.git", "https://github.com/a/b.git", ""),
            (
                "https://github.com/a/tree/tree/main/skills/%EB%82%A0%EC%94%A8/",
                "https://github.com/a/tree",
                "main/skills/날씨",
            ),
            ("https://github.com/a/b/blob/v1/pdf/SKILL.md?plain=1", "https://github.com/a/b", "v1/pdf"),
            (
                "https://raw.githubusercontent.com/a/b/refs/heads/main/pdf/SKILL.md",
                "https://github.com/a/b",
                "main/pdf",
            ),
            ("https://gitlab.com/a/group/b/-/tree/main/pdf?ref_type=heads", "https://gitlab.com/a/group/b", "main/pdf"),
            ("git@github.com:a/b.git", "git@github.com:a/b.git", ""),
        ] {
            assert_eq!(
                Source::parse(written).unwrap(),
                Source::Git { repository: repository.into(), place: place.into() }
            );
        }
        assert!(matches!(Source::parse("https://github.com/a/b/archive/main.zip"), Ok(Source::Download(_))));
        for written in ["skils/pdf", "ext::sh -c id", "--upload-pack=a@b:c"] {
            assert!(Source::parse(written).is_err(), "{written}");
        }
    }
}
