//! What a home's service is, whichever manager runs it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use guildhall_config::Home;
use sha2::{Digest, Sha256};

use super::manager::ask;
use super::variables;
use crate::Failure;

const FOLDER_NAME_CHARS: usize = 32;

pub struct Unit {
    pub name: String,
    pub program: String,
    pub home: String,
    /// All that the service gets from the shell. None is a secret.
    pub variables: Vec<(String, String)>,
    /// Whom a service of the system runs as: the home's owner. A user's own service has none.
    pub system_user: Option<String>,
    /// The home folder of the user who installs it.
    pub user_folder: PathBuf,
}

impl Unit {
    pub async fn of(home: &Home, is_for_user: bool) -> Result<Self, Failure> {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let user_folder =
            std::env::home_dir().ok_or_else(|| Failure::cannot("this user has no home folder; set HOME"))?;
        let (root, me) = (real(home.root()), rustix::process::geteuid());
        let owner = root.metadata().map_or(me.as_raw(), |found| found.uid());
        let is_usual = root == real(&user_folder.join(".guildhall")) && owner == me.as_raw();
        let (home, program) = (as_text(&root)?, std::env::current_exe()?);
        let system_user = match me.is_root() && !is_for_user {
            true => Some(ask("id", &["-un", &owner.to_string()]).await.map_err(|_| {
                Failure::refused(format!("{home} belongs to the id {owner}, which is no user here; chown it to one"))
            })?),
            false => None,
        };
        let name = if is_usual { "guildhall".to_owned() } else { name_for(&home) };
        let variables = variables::carried(&home, |name| std::env::var(name).ok())?;
        let mut unit = Self { name, program: as_text(&program)?, home, variables, system_user, user_folder };
        // A package manager's link outlasts an upgrade, and the versioned path behind it does not.
        if let Some(link) = unit.on_path("guildhall").filter(|link| real(link) == real(&program)) {
            unit.program = as_text(&link)?;
        }
        Ok(unit)
    }

    /// Where the service would find a program.
    pub fn on_path(&self, program: &str) -> Option<PathBuf> {
        let (_, folders) = self.variables.iter().find(|(name, _)| name == "PATH")?;
        std::env::split_paths(folders).map(|folder| folder.join(program)).find(|path| path.is_file())
    }
}

/// The folder's name is for people, and the hash tells two folders of one name apart.
fn name_for(home: &str) -> String {
    let folder = home.rsplit('/').next().unwrap_or_default().chars();
    let folder: String = folder.filter(char::is_ascii_alphanumeric).take(FOLDER_NAME_CHARS).collect();
    let hash = hex::encode(&Sha256::digest(home)[..4]);
    format!("guildhall-{folder}-{hash}").replace("--", "-")
}

fn as_text(path: &Path) -> Result<String, Failure> {
    path.to_str().filter(|text| !text.contains(char::is_control)).map(str::to_owned).ok_or_else(|| {
        Failure::refused(format!("a service's file can't hold the path {path:?}; rename it with printable characters"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn homes_of_one_name_get_different_names_that_any_manager_takes() {
        let [first, second, korean] = ["/srv/a/my team", "/srv/b/my team", "/srv/길드"].map(name_for);
        assert!(first.starts_with("guildhall-myteam-") && first != second, "{first} {second}");
        assert_eq!(korean.len(), "guildhall-".len() + 8);
    }
}
