//! The scripts and templates that a workflow's file names, which are part of its version.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path};

use guildhall_config::ConfigError;
use guildhall_proto::tools::ScriptFile;
use unicode_normalization::UnicodeNormalization;

use super::file::{FOLDER, File};

/// Where a workflow's cases are, inside the folder of its name.
pub const CASES: &str = "cases";
const MAX_FILES: usize = 200;
const MAX_BYTES: u64 = 4 << 20;
const MAX_DEPTH: usize = 8;
/// A word that ends in one of these is meant as a file.
const SCRIPT_ENDINGS: [&str; 8] = [".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".pl", ".jq"];

/// Editors, file systems and Python leave these beside the real files.
pub fn is_litter(name: &str) -> bool {
    name.starts_with('.') || name.ends_with('~') || ["__pycache__", "Thumbs.db", "desktop.ini"].contains(&name)
}

/// A path as a version lists it.
pub fn plain(path: &str) -> String {
    path.trim_start_matches("./").nfc().collect()
}

/// Each word that may be a path, with its key in the file and whether it must be one.
fn mentioned(file: &File) -> Vec<(String, &str, bool)> {
    let steps = file.steps.iter().enumerate().map(|(index, step)| (format!("steps[{index}]"), step));
    let of_steps = steps.clone().map(|(path, step)| (path, &step.command));
    let of_validators =
        file.validators.iter().enumerate().map(|(index, it)| (format!("validators[{index}]"), &it.command));
    let mut all = Vec::new();
    for (path, command) in of_steps.chain(of_validators) {
        let words = command.iter().flat_map(|it| it.split(|c: char| c.is_whitespace() || "'\"=;|&<>()".contains(c)));
        // Only what the command starts can be known to be a file. A later word may be a name that it writes.
        let is_started = |at: usize, word: &str| at < 2 && SCRIPT_ENDINGS.iter().any(|it| word.ends_with(it));
        let words = words.filter(|word| !word.is_empty()).enumerate().filter(|(_, word)| !word.starts_with('/'));
        all.extend(words.map(|(at, word)| (format!("{path}.command"), word, is_started(at, word))));
    }
    all.extend(
        steps.filter_map(|(path, step)| Some((format!("{path}.templateFile"), step.template_file.as_deref()?, true))),
    );
    all
}

/// Each file that is named, with the whole of the folder that it is in, apart from the cases.
pub fn read(folder: &Path, file: &File) -> Result<Vec<ScriptFile>, ConfigError> {
    let mut tops = BTreeSet::new();
    for (key, word, must_exist) in mentioned(file) {
        let path = Path::new(word.trim_start_matches("./"));
        let is_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
        match path.iter().next().filter(|_| is_inside && folder.join(path).is_file()) {
            Some(top) => _ = tops.insert(top.to_string_lossy().into_owned()),
            None if must_exist => {
                let fix = format!("put it there; a path is written from {FOLDER}/, and can't leave that folder");
                return Err(
                    ConfigError::new("invalid-workflow", format!("there is no file {FOLDER}/{word}"), fix).at(key)
                );
            }
            None => {}
        }
    }
    let (mut files, mut room) = (Vec::new(), MAX_BYTES);
    let mut unread: Vec<(String, usize)> = tops.into_iter().map(|top| (top, 0)).collect();
    while let Some((path, depth)) = unread.pop() {
        let unreadable = |error: std::io::Error| {
            ConfigError::new("unreadable", format!("can't read {FOLDER}/{path}: {error}"), "let this user read it")
                .at("steps")
        };
        let found = std::fs::metadata(folder.join(&path)).map_err(unreadable)?;
        room = room.saturating_sub(if found.is_file() { found.len() } else { 0 });
        if room == 0 || depth > MAX_DEPTH || files.len() + unread.len() >= MAX_FILES {
            let message = format!("its scripts and templates pass {MAX_FILES} files or 4 MiB at {FOLDER}/{path}");
            return Err(
                ConfigError::new("too-large", message, "keep packages outside, in tools.exec.readPaths").at("steps")
            );
        }
        if found.is_file() {
            let content = std::fs::read(folder.join(&path)).map_err(unreadable)?;
            files.push(ScriptFile { path: plain(&path), content, executable: found.permissions().mode() & 0o100 != 0 });
            continue;
        }
        for entry in std::fs::read_dir(folder.join(&path)).map_err(unreadable)? {
            let name = entry.map_err(unreadable)?.file_name().to_string_lossy().into_owned();
            if !(is_litter(&name) || depth == 0 && name == CASES) {
                unread.push((format!("{path}/{name}"), depth + 1));
            }
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

/// A template's text.
pub fn text(files: &[ScriptFile], path: &str) -> Result<String, String> {
    let file = files
        .iter()
        .find(|file| file.path == plain(path))
        .ok_or_else(|| format!("there is no file {FOLDER}/{path}"))?;
    let text = std::str::from_utf8(&file.content)
        .map_err(|_| format!("{FOLDER}/{path} is not UTF-8 text; save it as that"))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}
