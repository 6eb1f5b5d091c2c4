//! Writes the new home, whole or not at all.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use guildhall_config::Home;

use super::convert::Team;
use super::source::Source;
use super::workspaces::Files;
use crate::Failure;
use crate::commands::run::init;

pub const HAND_OFF_PATCH: &str = "hand-offs.patch.json5";
/// What an import makes. The config is last, so that a home with a config is a whole one.
const PARTS: [&str; 5] = ["workspaces", "skills", HAND_OFF_PATCH, ".env", "guildhall.json5"];

pub fn check_vacant(home: &Home, source: &Source) -> Result<(), Failure> {
    let root = home.root();
    if let Some(part) = PARTS.iter().find(|part| root.join(part).symlink_metadata().is_ok()) {
        return Err(Failure::refused(format!(
            "{} already has {part}, and an import never overwrites a home. Set GUILDHALL_HOME to a new folder.",
            root.display()
        )));
    }
    let nearest = root.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
    if source.is_folder && nearest.is_some_and(|nearest| nearest.starts_with(&source.folder)) {
        return Err(Failure::refused(format!(
            "{} is inside the source, which an import never changes. Set GUILDHALL_HOME to another folder.",
            root.display()
        )));
    }
    Ok(())
}

pub fn write(home: &Home, team: &Team, files: &Files) -> Result<(), Failure> {
    let root = home.root();
    let failure = |error| Failure::cannot(format!("can't write to {}: {error}. Nothing was imported.", root.display()));
    DirBuilder::new().recursive(true).mode(0o700).create(root).map_err(failure)?;
    let draft = tempfile::Builder::new().prefix(".import").tempdir_in(root).map_err(failure)?;
    fill(draft.path(), team, files).map_err(failure)?;
    for part in PARTS.iter().filter(|part| draft.path().join(part).exists()) {
        fs::rename(draft.path().join(part), root.join(part)).map_err(failure)?;
    }
    init::prepare(home, None)?;
    Ok(())
}

fn fill(root: &Path, team: &Team, files: &Files) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(root.join("workspaces"))?;
    for (to, from) in files {
        let to = root.join(to);
        fs::create_dir_all(to.parent().unwrap_or(root))?;
        fs::copy(from, to).map_err(|error| io::Error::other(format!("copying {}: {error}", from.display())))?;
    }
    if let Some(patch) = &team.hand_off_patch {
        fs::write(root.join(HAND_OFF_PATCH), patch)?;
    }
    let lines = team.variables.iter().map(|(name, value)| match value {
        Some(value) => format!("{name}={}\n", quoted(value)),
        None => format!("#{name}=\n"),
    });
    let mut env = OpenOptions::new().write(true).create_new(true).mode(0o600).open(root.join(".env"))?;
    env.write_all(lines.collect::<String>().as_bytes())?;
    fs::write(root.join("guildhall.json5"), &team.config_text)
}

fn quoted(value: &str) -> String {
    if value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/@+=".contains(&byte)) {
        return value.to_owned();
    }
    let escaped = value.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$").replace('\n', "\\n");
    format!("\"{escaped}\"")
}
