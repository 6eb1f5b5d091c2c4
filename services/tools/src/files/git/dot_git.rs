//! The spellings of `.git`.

use std::path::Path;

/// Whether a path's last name is `.git` on any file system that a person may open it from.
pub fn is_dot_git(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // HFS+ leaves these characters out when it compares names.
    let is_ignored = |c: &char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let is = |wanted: &str| {
        let stem = name.split(':').next().unwrap_or_default().trim_end_matches(['.', ' ']);
        stem.chars().filter(|c| !is_ignored(c)).map(|c| c.to_ascii_lowercase()).eq(wanted.chars())
    };
    is(".git") || is("git~1")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_dot_git_is_known() {
        for name in ["a/.git", ".GiT", ".git. ", "GIT~1", ".g\u{200c}it", ".git::$INDEX_ALLOCATION"] {
            assert!(is_dot_git(Path::new(name)), "{name}");
        }
        for name in [".gitignore", ".github", "app.git", "git"] {
            assert!(!is_dot_git(Path::new(name)), "{name}");
        }
    }
}
