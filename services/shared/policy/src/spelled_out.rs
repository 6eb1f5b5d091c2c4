//! Paths that begin at a home or at `/tmp`, as skills write them.

use std::path::{Path, PathBuf};

use guildhall_config::normalize;

use crate::commands::{HOME_ALIASES, SANDBOX_HOME};
use crate::files::{Access, Located, check_form};

/// What follows the home in a path, and whether that home is `~`. `/root`, `/home/NAME` and `/Users/NAME` stand for it
/// only before one of [`HOME_ALIASES`].
fn beneath_a_home(path: &Path) -> Option<(PathBuf, bool)> {
    let after = |count| normalize(&path.iter().skip(count).collect::<PathBuf>());
    match () {
        () if path.starts_with("~") => Some((after(1)?, true)),
        () if path.starts_with(SANDBOX_HOME) => Some((after(3)?, true)),
        () if path.starts_with("/root") => Some((after(2)?, false)),
        () if path.starts_with("/home") || path.starts_with("/Users") => Some((after(3)?, false)),
        () => None,
    }
}

impl Access {
    /// What a path stands for that begins at a home or at `/tmp`: a name in the workspace, or the real path of
    /// something that commands keep. `None` for any other path, and for the real path of a file of the workspace.
    pub fn spelled_out(&self, path: &Path) -> Option<PathBuf> {
        if path.is_absolute() && self.name_of(path).is_some() {
            return None;
        }
        if let Ok(rest) = path.strip_prefix("/tmp") {
            return normalize(rest).filter(|_| !self.is_the_teams(path)).map(|rest| self.temp_dir().join(rest));
        }
        let (rest, is_our_home) = beneath_a_home(path)?;
        let aliased = |(alias, name): &(&str, &str)| Some(Path::new(name).join(rest.strip_prefix(alias).ok()?));
        HOME_ALIASES.iter().find_map(aliased).or_else(|| is_our_home.then(|| self.home_dir().join(&rest)))
    }

    /// Where a real path in the commands' home or temporary folder leads. The caller must refuse links.
    pub fn kept_by_commands(&self, path: &Path) -> Option<Located> {
        check_form(path).ok().filter(|()| path.starts_with(self.commands_dir()))?;
        [self.home_dir(), self.temp_dir()].into_iter().find_map(|root| {
            let rest = normalize(path.strip_prefix(&root).ok()?)?;
            Some(Located::new(root, &rest))
        })
    }
}
